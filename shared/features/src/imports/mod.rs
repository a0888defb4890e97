//! What a client needs to import or export a file: a model's columns, a check of rows, and what it imported before.

mod check;
mod columns;
mod command;
mod earlier;
mod history;

pub use check::{CheckImport, Checked};
pub use columns::{Column, DescribeImport, Described, Layout, Target};
pub use earlier::{Earlier, Relation};
pub use history::{ImportHistory, ImportedFile, ImportedFiles, NoteImport, Noted};
