//! The two tables: checking that they can be read, and making them for development.

use crate::DynamoStore;
use crate::item::{self, EXPIRES, PARTITION, SORT};
use crate::retry::Failure;
use aura_core::store::Table;
use aws_sdk_dynamodb::client::Waiters;
use aws_sdk_dynamodb::error::DisplayErrorContext;
use aws_sdk_dynamodb::types::{
    AttributeDefinition, BillingMode, KeySchemaElement, KeyType, KeysAndAttributes,
    ScalarAttributeType, Tag, TimeToLiveSpecification,
};
use std::time::Duration;

const DEV_TAG: (&str, &str) = ("created-by", "aura-dev");

/// The trail has a table of its own, so that roles can be kept from updating or deleting its items.
#[derive(Clone, Debug)]
pub struct Tables {
    pub data: String,
    pub audit: String,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot use the table {table}: {cause}")]
pub struct TableError {
    table: String,
    cause: String,
}

impl Tables {
    pub fn named(prefix: &str) -> Self {
        Self {
            data: format!("{prefix}-data"),
            audit: format!("{prefix}-audit"),
        }
    }

    pub(crate) fn name(&self, table: Table) -> &str {
        match table {
            Table::Data => &self.data,
            Table::Audit => &self.audit,
        }
    }
}

impl DynamoStore {
    /// Fails if a table is missing or closed to us, and not if DynamoDB is only busy or down.
    /// At init, this also opens the connection that the first call will use.
    pub async fn check_tables(&self) -> Result<(), TableError> {
        let refusal = async |tables: &[&String]| {
            let key = || item::key(format!("/probe#{}", fastrand::u32(..)), &[0]);
            let keys = |table: &&String| {
                Some((
                    table.to_string(),
                    KeysAndAttributes::builder().keys(key()).build().ok()?,
                ))
            };
            let request = self
                .client
                .batch_get_item()
                .set_request_items(tables.iter().map(keys).collect());
            if let Err(Failure::Refused(error)) = request.send().await.map_err(Failure::from) {
                Some(error)
            } else {
                None
            }
        };
        let tables = [&self.tables.data, &self.tables.audit];
        // DynamoDB does not say which table a batch failed on.
        for table in if refusal(&tables).await.is_some() {
            tables.as_slice()
        } else {
            &[]
        } {
            if let Some(error) = refusal(&[table]).await {
                return Err(TableError {
                    table: table.to_string(),
                    cause: error.to_string(),
                });
            }
        }
        Ok(())
    }

    /// Creates the tables if they are missing, and refuses any that were made in another way.
    pub async fn create_dev_tables(&self) -> Result<(), TableError> {
        let mut missing = Vec::new();
        for table in [&self.tables.data, &self.tables.audit] {
            let failed = |cause| TableError {
                table: table.clone(),
                cause,
            };
            match self
                .is_for_dev(table)
                .await
                .map_err(|error| failed(DisplayErrorContext(&*error).to_string()))?
            {
                Some(true) => {}
                Some(false) => {
                    return Err(failed("it exists, and `aura dev` did not create it".into()));
                }
                None => missing.push(table),
            }
        }
        for table in missing {
            self.create(table).await.map_err(|error| TableError {
                table: table.clone(),
                cause: DisplayErrorContext(&*error).to_string(),
            })?;
        }
        Ok(())
    }

    /// `None` if there is no such table.
    async fn is_for_dev(&self, table: &str) -> Result<Option<bool>, Cause> {
        let described = match self.client.describe_table().table_name(table).send().await {
            Err(error)
                if error
                    .as_service_error()
                    .is_some_and(|error| error.is_resource_not_found_exception()) =>
            {
                return Ok(None);
            }
            described => described?,
        };
        let tags = self
            .client
            .list_tags_of_resource()
            .set_resource_arn(described.table.and_then(|table| table.table_arn));
        Ok(Some(
            tags.send()
                .await?
                .tags()
                .iter()
                .any(|tag| (tag.key(), tag.value()) == DEV_TAG),
        ))
    }

    async fn create(&self, table: &str) -> Result<(), Cause> {
        let mut request = self
            .client
            .create_table()
            .table_name(table)
            .billing_mode(BillingMode::PayPerRequest);
        for (name, kind, role) in [
            (PARTITION, ScalarAttributeType::S, KeyType::Hash),
            (SORT, ScalarAttributeType::B, KeyType::Range),
        ] {
            request = request
                .attribute_definitions(
                    AttributeDefinition::builder()
                        .attribute_name(name)
                        .attribute_type(kind)
                        .build()?,
                )
                .key_schema(
                    KeySchemaElement::builder()
                        .attribute_name(name)
                        .key_type(role)
                        .build()?,
                );
        }
        request
            .tags(Tag::builder().key(DEV_TAG.0).value(DEV_TAG.1).build()?)
            .send()
            .await?;
        self.client
            .wait_until_table_exists()
            .table_name(table)
            .wait(Duration::from_secs(120))
            .await?;
        let expiry = TimeToLiveSpecification::builder()
            .enabled(true)
            .attribute_name(EXPIRES)
            .build()?;
        self.client
            .update_time_to_live()
            .table_name(table)
            .time_to_live_specification(expiry)
            .send()
            .await?;
        Ok(())
    }
}

type Cause = Box<dyn std::error::Error + Send + Sync>;
