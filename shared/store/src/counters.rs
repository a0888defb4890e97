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
