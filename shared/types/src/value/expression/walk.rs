//! Finds what an expression or a check could read, without working it out.

use super::{Check, Expression, Referrers, Root};
use crate::{ModelId, Slot};

/// A place where stored data or an argument comes into a value.
#[derive(Clone, Copy)]
pub enum Source<'e> {
    Path(&'e Root, &'e [(ModelId, Slot)]),
    List(&'e Referrers),
}

pub trait HasSources {
    /// One is listed as often as it is written.
    fn add_sources<'e>(&'e self, found: &mut Vec<Source<'e>>);

    fn sources(&self) -> Vec<Source<'_>> {
        let mut found = Vec::new();
        self.add_sources(&mut found);
        found
    }

    /// Whether it has a path that `test` accepts.
    fn reads(&self, test: &impl Fn(&Root, &[(ModelId, Slot)]) -> bool) -> bool {
        self.sources()
            .into_iter()
            .any(|source| matches!(source, Source::Path(root, through) if test(root, through)))
    }

    fn reads_input(&self, name: &str) -> bool {
        self.reads(&|root, _| matches!(root, Root::Input(input) if input == name))
    }
}

impl<T: HasSources> HasSources for [T] {
    fn add_sources<'e>(&'e self, found: &mut Vec<Source<'e>>) {
        for part in self {
            part.add_sources(found);
        }
    }
}

impl HasSources for Expression {
    fn add_sources<'e>(&'e self, found: &mut Vec<Source<'e>>) {
        match self {
            Self::Literal(_) | Self::User | Self::UserEmail | Self::Now | Self::Today => {}
            Self::Path { root, through } => found.push(Source::Path(root, through)),
            Self::StartOf(inner) | Self::Round(inner, _) => inner.add_sources(found),
            Self::Arithmetic(_, operands) | Self::Coalesce(operands) => operands.add_sources(found),
            Self::Referrers(list) | Self::First(list) => list.add_sources(found),
            Self::Shift { start, by, .. } => {
                start.add_sources(found);
                by.add_sources(found);
            }
            Self::Total { of, over, .. } => {
                of.add_sources(found);
                over.add_sources(found);
            }
            Self::If {
                checks,
                then,
                otherwise,
            } => {
                checks.add_sources(found);
                then.add_sources(found);
                otherwise.add_sources(found);
            }
            Self::Join(parts) => {
                for (part, _) in parts {
                    part.add_sources(found);
                }
            }
        }
    }
}

impl HasSources for Check {
    fn add_sources<'e>(&'e self, found: &mut Vec<Source<'e>>) {
        match self {
            Self::Compare {
                subject, operands, ..
            } => {
                subject.add_sources(found);
                operands.add_sources(found);
            }
            Self::Has(list) => list.add_sources(found),
            Self::All(parts) | Self::Any(parts) | Self::Not(parts) => parts.add_sources(found),
        }
    }
}

impl HasSources for Referrers {
    fn add_sources<'e>(&'e self, found: &mut Vec<Source<'e>>) {
        found.push(Source::List(self));
        self.parent.add_sources(found);
        for condition in &self.conditions {
            condition.operands.add_sources(found);
        }
        self.checks.add_sources(found);
        for key in &self.sort {
            key.value.add_sources(found);
        }
    }
}
