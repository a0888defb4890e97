//! The names of the two tables, and the check that they can be read.

use crate::retry::Failure;
use crate::{DynamoStore, item, unavailable};
use aura_core::store::{StoreError, Table};
use aws_sdk_dynamodb::types::KeysAndAttributes;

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

impl TableError {
    pub(crate) fn new(table: &str, cause: impl ToString) -> Self {
        Self {
            table: table.to_owned(),
            cause: cause.to_string(),
        }
    }
}

impl Tables {
    pub fn named(prefix: &str) -> Self {
        Self {
            data: format!("{prefix}-data"),
            audit: format!("{prefix}-audit"),
        }
    }

    pub(crate) fn both(&self) -> [&str; 2] {
        [&self.data, &self.audit]
    }

    pub(crate) fn called(&self, name: &str) -> Table {
        if name == self.audit {
            Table::Audit
        } else {
            Table::Data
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
        let tables = self.tables.both();
        if self.probe(&tables).await.is_ok() {
            return Ok(());
        }
        // DynamoDB does not say which table a batch failed on.
        for table in tables {
            if let Err(error) = self.probe(&[table]).await {
                return Err(TableError::new(table, error));
            }
        }
        Ok(())
    }

    /// Reads a key that does not exist from each table, and fails only if DynamoDB refuses.
    async fn probe(&self, tables: &[&str]) -> Result<(), StoreError> {
        let mut request = self.client.batch_get_item();
        for table in tables {
            let key = item::primary_key(format!("/probe#{}", fastrand::u32(..)), &[0]);
            let read = KeysAndAttributes::builder().keys(key).build();
            request = request.request_items(*table, read.map_err(unavailable)?);
        }
        match request.send().await.map_err(Failure::from) {
            Err(Failure::Refused(error)) => Err(error),
            _ => Ok(()),
        }
    }
}
