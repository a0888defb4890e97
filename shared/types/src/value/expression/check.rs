//! The conditions of a command. Unlike a query's, they can test any value, and not only a field.

use super::{Expression, Referrers, Scope, operand_values};
use crate::Result;
use crate::value::condition::Op;
use serde::{Deserialize, Serialize};
use std::sync::atomic::AtomicUsize;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Check {
    Compare {
        subject: Expression,
        op: Op,
        operands: Vec<Expression>,
        /// Emails are equal whatever their case.
        caseless: bool,
    },
    /// There is such a record.
    Has(Box<Referrers>),
    All(Vec<Self>),
    Any(Vec<Self>),
    /// Not all of these hold.
    Not(Vec<Self>),
}

impl Check {
    pub fn holds(&self, scope: &Scope<'_>) -> Result<bool> {
        let steps = AtomicUsize::new(0);
        let scope = &Scope {
            steps: scope.steps.or(Some(&steps)),
            ..*scope
        };
        match self {
            Self::Compare {
                subject,
                op,
                operands,
                caseless,
            } => {
                let operands = operand_values(operands, scope)?;
                let subject = subject.evaluate(scope)?;
                Ok(op.holds(&subject, &operands, *caseless, scope.zone))
            }
            Self::Has(referrers) => Ok(!referrers.ids(scope)?.is_empty()),
            Self::All(parts) => Self::all_hold(parts, scope),
            Self::Not(parts) => Ok(!Self::all_hold(parts, scope)?),
            Self::Any(parts) => {
                for part in parts {
                    if part.holds(scope)? {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
        }
    }

    pub fn all_hold<'c>(
        checks: impl IntoIterator<Item = &'c Self>,
        scope: &Scope<'_>,
    ) -> Result<bool> {
        for check in checks {
            if !check.holds(scope)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
