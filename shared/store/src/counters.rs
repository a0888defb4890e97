//! The body of an item that [`Action::Add`](super::Action::Add) keeps: a row of whole numbers.

pub fn encode(counters: &[i128]) -> Vec<u8> {
    counters
        .iter()
        .flat_map(|counter| counter.to_le_bytes())
        .collect()
}

pub fn decode(body: &[u8]) -> Vec<i128> {
    let (counters, _) = body.as_chunks();
    counters
        .iter()
        .map(|bytes| i128::from_le_bytes(*bytes))
        .collect()
}

/// Values have at most 29 digits, which leaves room for a billion of them in one counter.
pub fn add(counters: &mut Vec<i128>, amounts: &[i128]) {
    counters.resize(counters.len().max(amounts.len()), 0);
    for (counter, amount) in counters.iter_mut().zip(amounts) {
        *counter = counter.saturating_add(*amount);
    }
}

#[cfg(test)]
mod tests {
    use super::{add, decode, encode};
    use crate::strategies::seeded;
    use proptest::collection::vec;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn counters_read_back(counters in vec(any::<i128>(), 0..6)) {
            prop_assert_eq!(decode(&encode(&counters)), counters);
        }

        #[test]
        fn rows_of_any_length_add_up_by_position(rows in vec(vec(-99..99_i128, 0..4), 1..5)) {
            let mut sums = Vec::new();
            for row in &rows {
                add(&mut sums, row);
            }
            prop_assert_eq!(Some(sums.len()), rows.iter().map(Vec::len).max());
            for (position, sum) in sums.into_iter().enumerate() {
                let column = rows.iter().filter_map(|row| row.get(position));
                prop_assert_eq!(sum, column.sum::<i128>());
            }
        }
    }
}
