//! The customers that Aura and its peer both hold, and the five calls that are measured on them.

use crate::load::Expected;

/// How many customers share a word of their names.
const CUSTOMERS_PER_WORD: usize = 10;
const ROWS_PER_PAGE: usize = 20;
const STATUSES: usize = 2;

pub struct Customer {
    pub name: String,
    pub status: &'static str,
    pub email: String,
    pub city: &'static str,
    pub notes: &'static str,
}

impl Customer {
    pub fn nth(n: usize, count: usize) -> Self {
        let status = if n.is_multiple_of(STATUSES) {
            "active"
        } else {
            "archived"
        };
        Self {
            name: format!("Acme {} Ltd", Self::word(n, count)),
            status,
            email: format!("c{n}@example.com"),
            city: "Lisbon",
            notes: "Renewal due in spring",
        }
    }

    /// A word that ten customers share, and that begins no other word.
    pub fn word(n: usize, count: usize) -> String {
        let words = count / CUSTOMERS_PER_WORD;
        format!("w{:07}", n % words)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Work {
    Get,
    List,
    Search,
    Count,
    Create,
}

impl Work {
    /// Creates come last, so that both sides hold the same records for the rest.
    pub const ALL: [Self; 5] = [
        Self::Get,
        Self::List,
        Self::Search,
        Self::Count,
        Self::Create,
    ];

    /// What the answer holds when this is done on the `n`th of `count` customers.
    pub fn expected(self, n: usize, count: usize) -> Expected {
        let customer = Customer::nth(n, count);
        match self {
            Self::Get => Expected::once(customer.email),
            Self::List => Expected::times(ROWS_PER_PAGE, customer.status),
            Self::Search => Expected::times(CUSTOMERS_PER_WORD, customer.name),
            Self::Count => Expected::times(STATUSES, format!(":{}", count / STATUSES)),
            Self::Create => Expected::once(customer.name),
        }
    }
}
