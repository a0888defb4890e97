//! Mistakes that a planner cannot make, because they do not compile. The first example compiles, and shows the way that is open.
//!
//! ```
//! # use aura_engine::{access::Access, call::Output, record::View};
//! # use aura_types::{Result, value::Record};
//! async fn plan(access: &Access<'_>, view: &View<'_>, record: Record) -> Result<Output> {
//!     let _reader = access.instance().reader();
//!     let screened = view.screen(vec![record]).await?.remove(0);
//!     view.show(screened, Output::default()).await
//! }
//! ```
//!
//! # Another tenant
//!
//! A planner's readers refuse other tenants' keys. It cannot take the store out of one:
//!
//! ```compile_fail,E0624
//! fn plan(access: &aura_engine::access::Access<'_>) {
//!     let _store = access.reader().store();
//! }
//! ```
//!
//! Nor out of the instance:
//!
//! ```compile_fail,E0616
//! fn plan(access: &aura_engine::access::Access<'_>) {
//!     let _shared = &access.instance().shared;
//! }
//! ```
//!
//! It cannot lift the instance's bounds:
//!
//! ```compile_fail,E0624
//! fn plan(access: &aura_engine::access::Access<'_>) {
//!     let _whole = access.instance().unconfined();
//! }
//! ```
//!
//! Nor read past a reader's:
//!
//! ```compile_fail,E0624
//! fn plan(access: &aura_engine::access::Access<'_>, keys: Vec<aura_store::Key>) {
//!     let _items = access.reader().get_anywhere(keys);
//! }
//! ```
//!
//! # Another tool
//!
//! It cannot make an `Access` without being authorized:
//!
//! ```compile_fail,E0624
//! # use aura_engine::access::Access;
//! fn plan(access: &Access<'_>, tool: &aura_catalog::Tool) {
//!     let _other = Access::new(access.attempt(), tool);
//! }
//! ```
//!
//! # An unscreened record
//!
//! A view does not show one:
//!
//! ```compile_fail,E0308
//! # use aura_engine::{call::Output, record::View};
//! fn plan(view: &View<'_>, record: aura_types::value::Record) {
//!     let _answer = view.show(record, Output::default());
//! }
//! ```
//!
//! An answer does not take one:
//!
//! ```compile_fail,E0277
//! fn plan(record: aura_types::value::Record) {
//!     let _answer = aura_engine::call::Output::default().with("record", &record);
//! }
//! ```
//!
//! And it cannot be passed off as screened:
//!
//! ```compile_fail,E0624
//! fn plan(record: aura_types::value::Record) {
//!     let _screened = aura_engine::record::ScreenedRecord::new(record);
//! }
//! ```
