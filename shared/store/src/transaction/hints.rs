//! Entries that go with a commit, but take none of its room.
//!
//! A hint must be there whenever its commit has landed, and may also be there when it should not. So if the commit is
//! full, new hints are written before it and old ones are removed after it.

use crate::{Action, Expect, Item, Key, Stamp, Store, StoreError, Write};
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub(super) enum Hint {
    Add,
    Remove,
}

/// A commit changes fewer records than it has items, so those of either kind fit one commit of their own.
#[derive(Default)]
pub(super) struct Hints(pub BTreeMap<Key, Hint>);

impl Hints {
    pub fn into_writes(self) -> impl Iterator<Item = Write> {
        self.0.into_iter().map(|(key, hint)| match hint {
            Hint::Add => addition(key),
            Hint::Remove => removal(key, Expect::Anything),
        })
    }

    /// Writes the new hints, and gives the writes that remove the old ones once the commit has landed.
    pub async fn write_ahead(self, store: &dyn Store) -> Result<Vec<Write>, StoreError> {
        let mut additions = Vec::new();
        let mut old = Vec::new();
        for (key, hint) in self.0 {
            match hint {
                Hint::Add => additions.push(addition(key)),
                Hint::Remove => old.push(key),
            }
        }
        if !additions.is_empty() {
            store.commit(additions.into()).await?;
        }
        if old.is_empty() {
            return Ok(Vec::new());
        }
        // The next commit may add the same hint again before it is removed, and that one must stay.
        let items = store.get(&old).await?;
        let mut removals = Vec::new();
        for (key, item) in old.into_iter().zip(items) {
            if let Some(item) = item {
                removals.push(removal(key, Expect::Stamp(item.stamp)));
            }
        }
        Ok(removals)
    }
}

fn addition(key: Key) -> Write {
    let item = Item {
        stamp: Stamp::fresh(),
        body: Vec::new(),
    };
    Write {
        key,
        expect: Expect::Anything,
        action: Action::Put {
            item,
            expires: None,
        },
    }
}

fn removal(key: Key, expect: Expect) -> Write {
    Write {
        key,
        expect,
        action: Action::Delete,
    }
}
