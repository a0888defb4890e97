//! What a client needs to import or export a file: a model's columns, a check of rows, and what it imported before.

mod check;
mod columns;
mod command;
mod earlier;
mod history;
mod row_key;
mod target;

pub use check::{CheckImport, Checked, Claim};
pub use columns::{Column, DescribeImport, Described, Layout};
pub use earlier::{Earlier, Relation};
pub use history::{ImportHistory, ImportedFile, ImportedFiles, NoteImport, Noted};
pub use row_key::RowIdentity;
pub use target::{Target, UniqueField};
