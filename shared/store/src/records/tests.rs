//! A record reads back as it was written, in each version of its layout.

use super::{Projection, VERSION, decode, encode};
use crate::codec::Encoding;
use crate::strategies::{ids, scalars, seeded};
use aura_types::value::{EMPTY, Record, Value};
use aura_types::{CallId, DerivedId, Id, Slot};
use proptest::prelude::*;

prop_compose! {
    fn records()(
        id in ids(),
        values in prop::collection::vec(scalars(), 0..12),
        derived_to in any::<u32>(),
        long_text in any::<bool>(),
        last_call in ids(),
        approved_call in prop::option::of(ids()),
    ) -> Record {
        let mut record = Record::from(values);
        record.set(Slot::ID, Value::Id(id));
        record.derived_to = DerivedId(derived_to);
        record.long_text = long_text;
        record.last_call = CallId(last_call);
        record.approved_call = approved_call.map(CallId);
        record
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_record_reads_back(record in records()) {
        prop_assert_eq!(decode(&encode(&record)?)?, record);
    }

    #[test]
    fn a_record_of_the_first_version_reads_back(mut record in records()) {
        // The layout is spelt out here, so that a change to `Version1` fails the test.
        let members = (record.values(), record.derived_to.0, record.long_text, record.last_call);
        let bytes = Encoding::Postcard.encode(1, &members)?;
        record.approved_call = None;
        prop_assert_eq!(decode(&bytes)?, record);
    }

    #[test]
    fn a_projection_reads_the_wanted_values_and_no_others(
        record in records(),
        wanted in prop::collection::vec(0..14_u16, 0..6),
    ) {
        let first_version = (record.values(), 0, false, record.last_call);
        let projection = Projection::of(wanted.iter().copied().map(Slot));
        for bytes in [encode(&record)?, Encoding::Postcard.encode(1, &first_version)?] {
            let part = projection.decode(&bytes)?;
            for slot in 0..14 {
                let expected = if wanted.contains(&slot) { record.get(Slot(slot)) } else { &EMPTY };
                prop_assert_eq!(part.get(Slot(slot)), expected);
            }
        }
    }

    #[test]
    fn a_record_that_is_cut_short_is_an_error(record in records(), cut: prop::sample::Index) {
        let mut bytes = encode(&record)?;
        bytes.truncate(cut.index(bytes.len()));
        prop_assert!(decode(&bytes).is_err());
    }
}

#[test]
fn a_record_of_a_later_version_is_an_error() {
    let record = Record::from(vec![Value::Id(Id::default())]);
    let mut bytes = encode(&record).unwrap();
    assert!(decode(&bytes).is_ok());
    bytes[0] = VERSION + 1;
    assert!(decode(&bytes).is_err());
}

#[test]
fn a_record_without_an_id_is_an_error() {
    let bytes = encode(&Record::default()).unwrap();
    assert!(decode(&bytes).is_err());
}
