//! Sends a commit as one transaction or, at half the cost, as one `PutItem`.

use crate::retry::{Failure, Retries};
use crate::{DynamoStore, transact_item, unavailable};
use aura_core::store::{StoreError, Write};
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::{CancellationReason, Put, TransactWriteItem};

impl DynamoStore {
    pub(crate) async fn write(&self, writes: &[Write]) -> Result<(), StoreError> {
        let mut items = Vec::with_capacity(writes.len());
        for write in writes {
            let table = self.tables.name(write.key.partition.table);
            items.push(transact_item::build(table, write).map_err(unavailable)?);
        }
        // With the same token, DynamoDB carries out a repeated transaction only once.
        let token = format!("{:032x}", fastrand::u128(..));
        let mut retries = Retries::new();
        let mut may_have_landed = false;
        while let Err(failure) = self.send(&items, &token).await {
            if matches!(failure, Failure::Uncertain(_)) {
                may_have_landed = true;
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
        Ok(())
    }

    async fn send(&self, items: &[TransactWriteItem], token: &str) -> Result<(), Failure> {
        match items {
            [TransactWriteItem { put: Some(put), .. }] => self.send_put(put.clone()).await,
            _ => self.send_transaction(items, token).await,
        }
    }

    async fn send_put(&self, put: Put) -> Result<(), Failure> {
        self.client
            .put_item()
            .table_name(put.table_name)
            .set_item(Some(put.item))
            .set_condition_expression(put.condition_expression)
            .set_expression_attribute_values(put.expression_attribute_values)
            .send()
            .await?;
        Ok(())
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

fn messages(reasons: &[CancellationReason]) -> String {
    let messages: Vec<_> = reasons
        .iter()
        .filter_map(CancellationReason::message)
        .collect();
    messages.join(" ")
}
