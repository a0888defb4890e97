//! Pins the order of variants that are stored by position. A failure here means that old data would be misread: add
//! variants at the end.

use crate::accounts::Purpose;
use aura_engine::trail::{Phase, Source, Status};
use aura_store::codec::packed;
use serde::Serialize;

#[test]
fn the_variants_in_audit_rows_and_links_keep_their_positions() {
    use Phase::{Authorize, Commit, Gate, McpTool, Plan, Resolve, Validate};
    use Status::{Executed, Failed, Held, Previewed, Replayed, Sending, Unfinished};
    assert_in_order(&[Resolve, Authorize, Validate, Plan, Gate, Commit, McpTool]);
    assert_in_order(&[Source::Witnessed, Source::Reported]);
    assert_in_order(&[
        Executed, Held, Previewed, Replayed, Unfinished, Sending, Failed,
    ]);
    assert_in_order(&[Purpose::Invitation, Purpose::Verification, Purpose::Reset]);
}

fn assert_in_order(variants: &[impl Serialize]) {
    for (position, variant) in (0..).zip(variants) {
        assert_eq!(packed(variant).unwrap(), [position]);
    }
}
