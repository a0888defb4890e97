//! Mistakes that a planner cannot make, because they do not compile.
//!
//! Stable rustdoc ignores the error code of a `compile_fail` example, so a typo would pass too. Each is therefore
//! followed by a twin that compiles, and differs only in taking the way that is open.
//!
//! # Another tenant
//!
//! A planner's readers refuse other tenants' keys. It cannot take the store out of one:
//!
//! ```compile_fail,E0624
//! # use aura_engine::access::Access;
//! fn plan(access: &Access<'_>) {
//!     let _ = access.reader().store();
//! }
//! ```
//!
//! ```
//! # use aura_engine::access::Access;
//! fn plan(access: &Access<'_>) {
//!     let _ = access.reader().tears_commits();
//! }
//! ```
//!
//! Nor out of the instance:
//!
//! ```compile_fail,E0616
//! # use aura_engine::access::Access;
//! fn plan(access: &Access<'_>) {
//!     let _ = &access.instance().shared;
//! }
//! ```
//!
//! ```
//! # use aura_engine::access::Access;
//! fn plan(access: &Access<'_>) {
//!     let _ = &access.instance().reader();
//! }
//! ```
//!
//! It cannot lift the instance's bounds, except through the method that asks for the instance admin:
//!
//! ```compile_fail,E0624
//! # use aura_engine::access::Access;
//! fn plan(access: &Access<'_>) {
//!     let _ = access.instance().unconfined();
//! }
//! ```
//!
//! ```
//! # use aura_engine::access::Access;
//! fn plan(access: &Access<'_>) {
//!     let _ = access.whole_instance();
//! }
//! ```
//!
//! Nor read past a reader's:
//!
//! ```compile_fail,E0624
//! # use aura_engine::access::Access;
//! # use aura_store::Key;
//! fn plan(access: &Access<'_>, keys: Vec<Key>) {
//!     let _ = access.reader().get_anywhere(keys);
//! }
//! ```
//!
//! ```
//! # use aura_engine::access::Access;
//! # use aura_store::Key;
//! fn plan(access: &Access<'_>, keys: Vec<Key>) {
//!     let _ = access.reader().get(keys);
//! }
//! ```
//!
//! # Another tool or caller
//!
//! It cannot make an `Access` without being authorized:
//!
//! ```compile_fail,E0624
//! # use aura_engine::{access::Access, authorize::authorize};
//! # use aura_catalog::Tool;
//! fn plan(access: &Access<'_>, tool: &Tool) {
//!     let _ = Access::new(access.attempt(), tool);
//! }
//! ```
//!
//! ```
//! # use aura_engine::{access::Access, authorize::authorize};
//! # use aura_catalog::Tool;
//! fn plan(access: &Access<'_>, tool: &Tool) {
//!     let _ = authorize(access.attempt(), tool);
//! }
//! ```
//!
//! Nor put someone else into the one that it has:
//!
//! ```compile_fail,E0451
//! # use aura_engine::{access::{Access, Member}, identity::Caller};
//! # use std::borrow::Cow;
//! fn plan(access: &Access<'_>, other: &Caller) {
//!     let _ = Member { outer: access, caller: Cow::Borrowed(other) };
//! }
//! ```
//!
//! ```
//! # use aura_engine::{access::{Access, Member}, identity::Caller};
//! # use std::borrow::Cow;
//! fn plan(access: &Access<'_>, other: &Caller) {
//!     let _: Option<Member<'_>> = access.member_at(other.vault);
//! }
//! ```
//!
//! # An unscreened record
//!
//! A view does not show one:
//!
//! ```compile_fail,E0308
//! # use aura_engine::call::Output;
//! # use aura_engine::record::{ScreenedRecord, View};
//! # use aura_types::value::Record;
//! fn plan(view: &View<'_>, record: Record) {
//!     let _ = view.show(record, Output::default());
//! }
//! ```
//!
//! ```
//! # use aura_engine::call::Output;
//! # use aura_engine::record::{ScreenedRecord, View};
//! # use aura_types::value::Record;
//! fn plan(view: &View<'_>, record: ScreenedRecord) {
//!     let _ = view.show(record, Output::default());
//! }
//! ```
//!
//! An answer does not take one:
//!
//! ```compile_fail,E0277
//! # use aura_engine::call::Output;
//! # use aura_types::value::Record;
//! fn plan(record: Record) {
//!     let _ = Output::default().with("record", &record);
//! }
//! ```
//!
//! ```
//! # use aura_engine::call::Output;
//! # use aura_types::value::Record;
//! fn plan(record: Record) {
//!     let _ = Output::default().with("record", &record.id());
//! }
//! ```
//!
//! And it cannot be passed off as screened:
//!
//! ```compile_fail,E0624
//! # use aura_engine::record::{ScreenedRecord, View};
//! # use aura_types::value::Record;
//! fn plan(view: &View<'_>, record: Record) {
//!     let _ = ScreenedRecord::new(record);
//! }
//! ```
//!
//! ```
//! # use aura_engine::record::{ScreenedRecord, View};
//! # use aura_types::value::Record;
//! fn plan(view: &View<'_>, record: Record) {
//!     let _ = view.screen(vec![record]);
//! }
//! ```
