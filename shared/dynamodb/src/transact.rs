//! Sends items as one transaction or, at half the cost, as one `PutItem`.

use crate::DynamoStore;
use crate::item::LockedItem;
use crate::retry::{Failure, Retries};
use aura_core::store::StoreError;
use aws_sdk_dynamodb::operation::put_item::PutItemError;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::{CancellationReason, Put, TransactWriteItem};

pub const TRANSACTION_BYTES: usize = 4 * 1024 * 1024;

pub enum Outcome {
    Done,
    /// Nothing was written, as staged commits hold these items.
    Locked(Vec<LockedItem>),
}

impl DynamoStore {
    pub(crate) async fn transact(
        &self,
        items: &[TransactWriteItem],
        retries: &mut Retries,
    ) -> Result<Outcome, StoreError> {
        // With the same token, DynamoDB carries out a repeated transaction only once.
        let token = format!("{:032x}", fastrand::u128(..));
        let mut may_have_landed = false;
        while let Err(failure) = self.send(items, &token).await {
            match failure {
                Failure::Locked(met) if !may_have_landed => return Ok(Outcome::Locked(met)),
                Failure::Uncertain(_) => may_have_landed = true,
                _ => {}
            }
            match retries.wait_after(failure).await {
                Ok(()) => {}
                // Even a refusal may now be down to the earlier try.
                Err(error) if may_have_landed => {
                    return Err(StoreError::Unknown(error.to_string()));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(Outcome::Done)
    }

    async fn send(&self, items: &[TransactWriteItem], token: &str) -> Result<(), Failure> {
        match items {
            [TransactWriteItem { put: Some(put), .. }] => self.send_put(put.clone()).await,
            _ => self.send_transaction(items, token).await,
        }
    }

    async fn send_put(&self, put: Put) -> Result<(), Failure> {
        let request = self
            .client
            .put_item()
            .table_name(put.table_name)
            .set_item(Some(put.item))
            .set_condition_expression(put.condition_expression)
            .set_expression_attribute_values(put.expression_attribute_values)
            .set_return_values_on_condition_check_failure(
                put.return_values_on_condition_check_failure,
            );
        let Err(error) = request.send().await else {
            return Ok(());
        };
        match error.as_service_error() {
            Some(PutItemError::ConditionalCheckFailedException(failed)) => {
                match failed.item().and_then(LockedItem::of) {
                    Some(item) => Err(Failure::Locked(vec![item])),
                    None => Err(Failure::Refused(StoreError::Unexpected(0))),
                }
            }
            _ => Err(error.into()),
        }
    }

    async fn send_transaction(
        &self,
        items: &[TransactWriteItem],
        token: &str,
    ) -> Result<(), Failure> {
        let request = self
            .client
            .transact_write_items()
            .set_transact_items(Some(items.to_vec()))
            .client_request_token(token);
        let Err(error) = request.send().await else {
            return Ok(());
        };
        match error.as_service_error() {
            Some(TransactWriteItemsError::TransactionCanceledException(cancelled)) => {
                Err(cancellation(cancelled.cancellation_reasons()))
            }
            _ => Err(error.into()),
        }
    }
}

/// There is a reason for each item, in order. The first item that failed decides, as the port
/// promises.
fn cancellation(reasons: &[CancellationReason]) -> Failure {
    for (position, reason) in reasons.iter().enumerate() {
        match reason.code() {
            None | Some("None") => {}
            Some("ConditionalCheckFailed") if locked_item(reason).is_some() => {
                return Failure::Locked(reasons.iter().filter_map(locked_item).collect());
            }
            Some("ConditionalCheckFailed") => {
                return Failure::Refused(StoreError::Unexpected(position));
            }
            Some("TransactionConflict") => return Failure::Refused(StoreError::Contended),
            Some("ThrottlingError" | "ProvisionedThroughputExceeded") => {
                return Failure::Throttled(messages(reasons));
            }
            Some(_) => break,
        }
    }
    let cause = format!("the transaction was cancelled: {}", messages(reasons));
    Failure::Refused(StoreError::Unavailable(cause))
}

fn locked_item(reason: &CancellationReason) -> Option<LockedItem> {
    LockedItem::of(reason.item()?)
}

fn messages(reasons: &[CancellationReason]) -> String {
    let messages: Vec<_> = reasons
        .iter()
        .filter_map(CancellationReason::message)
        .collect();
    messages.join(" ")
}
