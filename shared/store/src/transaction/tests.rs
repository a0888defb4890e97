//! Holds the one write that several writes of an item become against a model that takes them one by one.

use super::Transaction;
use crate::codec::Stored;
use crate::strategies::seeded;
use crate::{Action, Expect, Key, Stamp, layout};
use aura_types::{Code, Result};
use proptest::prelude::*;

const STORED: Stamp = Stamp(1);
const OTHER: Stamp = Stamp(2);

#[derive(Clone, Copy, Debug)]
enum Step {
    Put(Expect),
    Delete(Expect),
    Check(Expect),
    Claim,
    Release,
    Add(i128),
}

#[derive(Debug, PartialEq)]
enum End {
    Unchanged,
    Deleted,
    /// It has the body of the step at this position.
    Written(u64),
    Added(i128),
    Failed,
}

fn step() -> impl Strategy<Value = Step> {
    let expectations = [
        Expect::Absent,
        Expect::Present,
        Expect::Stamp(STORED),
        Expect::Stamp(OTHER),
    ];
    let condition = proptest::sample::select(expectations.to_vec());
    let expect = prop_oneof![Just(Expect::Anything), condition.clone()];
    prop_oneof![
        expect.clone().prop_map(Step::Put),
        expect.prop_map(Step::Delete),
        condition.prop_map(Step::Check),
        Just(Step::Claim),
        Just(Step::Release),
        (-2..3_i128).prop_map(Step::Add),
    ]
}

fn key() -> Key {
    layout::founded()
}

fn gather(steps: &[Step]) -> Result<Transaction> {
    let mut transaction = Transaction::default();
    for (at, step) in (0_u64..).zip(steps) {
        match *step {
            Step::Put(expect) => _ = transaction.put(key(), expect, &at)?,
            Step::Delete(expect) => transaction.delete(key(), expect),
            Step::Check(expect) => transaction.check(key(), expect),
            Step::Claim => transaction.claim(key(), &at, Code::Conflict.because("taken"))?,
            Step::Release => transaction.release(key()),
            Step::Add(amount) => transaction.add(key(), vec![amount]),
        }
    }
    Ok(transaction)
}

/// What a store would make of the transaction.
fn merged(steps: &[Step], stored: Option<Stamp>) -> Result<End> {
    let transaction = gather(steps)?;
    if transaction.stale_item()?.is_some() {
        return Ok(End::Failed);
    }
    let Some(write) = transaction.writes.get(&key()) else {
        return Ok(End::Unchanged);
    };
    if !write
        .condition()
        .is_ok_and(|(expect, _)| expect.holds(stored))
    {
        return Ok(End::Failed);
    }
    Ok(match &write.action {
        Action::Put { item, .. } => End::Written(u64::decode(&item.body)?),
        Action::Delete => End::Deleted,
        Action::Check => End::Unchanged,
        Action::Add(amounts) => End::Added(amounts.iter().sum()),
    })
}

fn one_by_one(steps: &[Step], stored: Option<Stamp>) -> End {
    let mut end = End::Unchanged;
    let mut is_claimed = false;
    // A claim of a stored key waits for the owner to release it.
    let mut awaits_release = false;
    for (at, step) in (0_u64..).zip(steps) {
        if let Step::Put(expect) | Step::Delete(expect) | Step::Check(expect) = step
            && !expect.holds(stored)
        {
            return End::Failed;
        }
        let is_claimed_before = is_claimed;
        if !matches!(step, Step::Check(_) | Step::Release) {
            is_claimed = matches!(step, Step::Claim);
        }
        end = match (*step, end) {
            (Step::Add(amount), End::Added(sum)) if sum + amount != 0 => End::Added(sum + amount),
            (Step::Add(_), End::Added(_)) => End::Unchanged,
            (Step::Add(amount), End::Unchanged) => End::Added(amount),
            (Step::Add(_), _) | (_, End::Added(_)) | (Step::Claim, End::Written(_)) => {
                return End::Failed;
            }
            (Step::Check(_), end) => end,
            (Step::Release, end) if is_claimed_before => {
                awaits_release = false;
                end
            }
            (Step::Claim, End::Unchanged) => {
                awaits_release = stored.is_some();
                End::Written(at)
            }
            (Step::Put(_) | Step::Claim, _) => End::Written(at),
            (Step::Delete(_) | Step::Release, _) => End::Deleted,
        };
    }
    if awaits_release { End::Failed } else { end }
}

/// Whether the steps may be refused outright: they put twice, or use a counter as an item.
fn may_be_refused(steps: &[Step]) -> bool {
    let puts = steps
        .iter()
        .filter(|step| matches!(step, Step::Put(_) | Step::Claim))
        .count();
    let adds = steps
        .iter()
        .filter(|step| matches!(step, Step::Add(_)))
        .count();
    puts > 1 || (adds > 0 && adds < steps.len())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20_000, ..seeded() })]

    #[test]
    fn merged_writes_do_what_the_steps_do_or_are_refused(
        steps in proptest::collection::vec(step(), 1..5),
        stored in proptest::option::of(Just(STORED)),
    ) {
        match merged(&steps, stored) {
            Ok(end) => prop_assert_eq!(end, one_by_one(&steps, stored)),
            Err(_) => prop_assert!(may_be_refused(&steps)),
        }
    }
}

#[test]
fn a_delete_after_a_put_deletes() {
    assert_eq!(
        merged(
            &[Step::Put(Expect::Anything), Step::Delete(Expect::Anything)],
            None
        ),
        Ok(End::Deleted)
    );
}

#[test]
fn a_second_conditional_put_is_an_error() {
    let put = Step::Put(Expect::Stamp(STORED));
    assert!(merged(&[put, put], Some(STORED)).is_err());
}

#[test]
fn a_unique_value_passes_to_another_owner_in_either_order() {
    assert_eq!(
        merged(&[Step::Release, Step::Claim], Some(STORED)),
        Ok(End::Written(1))
    );
    assert_eq!(
        merged(&[Step::Claim, Step::Release], Some(STORED)),
        Ok(End::Written(0))
    );
}
