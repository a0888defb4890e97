//! As many of a call's changes as fit an answer, and counts of the rest.

use super::{Change, Verb};
use aura_types::{Name, Result, limits};
use serde::{Deserialize, Serialize};

/// Changes of one kind that an answer does not spell out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LeftOut {
    pub model: Name,
    pub action: Verb,
    pub count: usize,
}

#[derive(Default)]
pub struct Excerpt {
    pub changes: Vec<Change>,
    /// All that follow `changes`.
    pub left_out: Vec<LeftOut>,
    bytes: usize,
}

impl Excerpt {
    pub fn of(changes: impl IntoIterator<Item = Change>) -> Result<Self> {
        let mut excerpt = Self::default();
        for change in changes {
            excerpt.push(change)?;
        }
        Ok(excerpt)
    }

    pub fn is_cut(&self) -> bool {
        !self.left_out.is_empty()
    }

    /// The first change is kept whatever its size, so that each can be read.
    pub fn push(&mut self, change: Change) -> Result<()> {
        if !self.is_cut() && !change.is_outline {
            self.bytes += change.json()?.len();
            if self.changes.is_empty() || self.bytes <= limits::SHOWN_CHANGES_BYTES {
                self.changes.push(change);
                return Ok(());
            }
        }
        self.leave_out(&change);
        Ok(())
    }

    pub fn leave_out(&mut self, change: &Change) {
        let is_alike =
            |kind: &&mut LeftOut| kind.model == change.model && kind.action == change.action;
        match self.left_out.iter_mut().find(is_alike) {
            Some(kind) => kind.count += 1,
            None => self.left_out.push(LeftOut {
                model: change.model.clone(),
                action: change.action,
                count: 1,
            }),
        }
    }
}
