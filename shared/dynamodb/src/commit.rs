//! A commit as one transaction or, at half the cost, as one `PutItem`.

use crate::DynamoStore;
use crate::item::{self, Attributes, BODY, EXPIRES, PARTITION, STAMP};
use crate::retry::{Failure, Retries};
use aura_core::store::{Action, Expect, StoreError, Write};
use aws_sdk_dynamodb::error::BuildError;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::{
    CancellationReason, ConditionCheck, Delete, Put, TransactWriteItem, Update,
};

impl DynamoStore {
    pub(crate) async fn write(&self, writes: &[Write]) -> Result<(), StoreError> {
        let items = writes
            .iter()
            .map(|write| self.request(write))
            .collect::<Result<Vec<_>, _>>()
            .map_err(malformed)?;
        // With the same token, DynamoDB carries out a repeated transaction only once.
        let token = format!("{:032x}", fastrand::u128(..));
        let (mut retries, mut may_have_landed) = (Retries::new(), false);
        loop {
            let Err(failure) = self.send(&items, &token).await else {
                return Ok(());
            };
            may_have_landed |= matches!(failure, Failure::Uncertain(_));
            match retries.after(failure).await {
                Ok(()) => {}
                // Even a refusal may now be down to the earlier try.
                Err(error) if may_have_landed => {
                    return Err(StoreError::Unknown(error.to_string()));
                }
                Err(error) => return Err(error),
            }
        }
    }

    async fn send(&self, items: &[TransactWriteItem], token: &str) -> Result<(), Failure> {
        if let [TransactWriteItem { put: Some(put), .. }] = items {
            let Put {
                table_name,
                item,
                condition_expression,
                expression_attribute_values,
                ..
            } = put.clone();
            let request = self
                .client
                .put_item()
                .table_name(table_name)
                .set_item(Some(item));
            let request = request
                .set_condition_expression(condition_expression)
                .set_expression_attribute_values(expression_attribute_values);
            return Ok(request.send().await.map(drop)?);
        }
        let request = self
            .client
            .transact_write_items()
            .set_transact_items(Some(items.to_vec()))
            .client_request_token(token);
        request
            .send()
            .await
            .map(drop)
            .map_err(|error| match error.as_service_error() {
                Some(TransactWriteItemsError::TransactionCanceledException(cancelled)) => {
                    cancellation(cancelled.cancellation_reasons())
                }
                _ => error.into(),
            })
    }

    fn request(&self, write: &Write) -> Result<TransactWriteItem, BuildError> {
        let (table, request) = (
            self.tables.name(write.key.partition.table),
            TransactWriteItem::builder(),
        );
        let mut key = item::key(item::place(&write.key), &write.key.sort);
        let (condition, values) = match write.expect {
            Expect::Anything => (None, None),
            Expect::Absent => (Some(format!("attribute_not_exists({PARTITION})")), None),
            Expect::Present => (Some(format!("attribute_exists({PARTITION})")), None),
            Expect::Stamp(stamp) => (
                Some(format!("{STAMP} = :stamp")),
                Some(Attributes::from([(":stamp".into(), item::number(stamp.0))])),
            ),
        };
        let request = match &write.action {
            Action::Put { item, expires } => {
                key.extend([
                    (STAMP.into(), item::number(item.stamp.0)),
                    (BODY.into(), item::bytes(&item.body)),
                ]);
                key.extend(expires.map(|time| (EXPIRES.into(), item::number(time.as_second()))));
                let put = Put::builder().table_name(table).set_item(Some(key));
                request.put(
                    put.set_condition_expression(condition)
                        .set_expression_attribute_values(values)
                        .build()?,
                )
            }
            Action::Delete => {
                let delete = Delete::builder().table_name(table).set_key(Some(key));
                request.delete(
                    delete
                        .set_condition_expression(condition)
                        .set_expression_attribute_values(values)
                        .build()?,
                )
            }
            Action::Check => {
                let check = ConditionCheck::builder()
                    .table_name(table)
                    .set_key(Some(key));
                request.condition_check(
                    check
                        .set_condition_expression(condition)
                        .set_expression_attribute_values(values)
                        .build()?,
                )
            }
            Action::Add(amounts) => {
                let names = || (0..amounts.len()).map(item::counter);
                let additions: Vec<_> = names().map(|name| format!("{name} :{name}")).collect();
                let values = names()
                    .zip(amounts)
                    .map(|(name, amount)| (format!(":{name}"), item::number(amount)))
                    .collect();
                let update = Update::builder().table_name(table).set_key(Some(item::key(
                    item::any_place(&write.key),
                    &write.key.sort,
                )));
                request.update(
                    update
                        .update_expression(format!("ADD {}", additions.join(", ")))
                        .set_expression_attribute_values(Some(values))
                        .build()?,
                )
            }
        };
        Ok(request.build())
    }
}

/// The reasons come one for each item, in order. The first item that failed decides, as the port promises.
fn cancellation(reasons: &[CancellationReason]) -> Failure {
    let mut codes = reasons
        .iter()
        .enumerate()
        .filter_map(|(at, reason)| Some((at, reason.code()?)));
    let cause = || {
        reasons
            .iter()
            .filter_map(CancellationReason::message)
            .collect::<Vec<_>>()
            .join(" ")
    };
    match codes.find(|(_, code)| *code != "None") {
        Some((at, "ConditionalCheckFailed")) => Failure::Refused(StoreError::Unexpected(at)),
        Some((_, "TransactionConflict")) => Failure::Refused(StoreError::Contended),
        Some((_, "ThrottlingError" | "ProvisionedThroughputExceeded")) => {
            Failure::Throttled(cause())
        }
        _ => Failure::Refused(StoreError::Unavailable(format!(
            "the transaction was cancelled: {}",
            cause()
        ))),
    }
}

pub fn malformed(error: BuildError) -> StoreError {
    StoreError::Unavailable(error.to_string())
}
