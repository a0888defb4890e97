//! What each kind of read costs, roughly. The ratios are those of SQLite's time, and near those of DynamoDB's read units.

/// An item that a scan passes.
pub const SCANNED: usize = 1;
/// An entry of a range that is read in order.
pub const ENTRY: usize = 2;
/// An item that is read by its key.
pub const GET: usize = 20;
/// Asking for a range, whatever it holds, unless the store says otherwise.
pub const RANGE: usize = 40;
