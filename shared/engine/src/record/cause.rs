//! Which part of a call made an edit, so that a refusal of that edit can name it.

use aura_types::{Error, Name};

#[derive(Clone, Default)]
pub struct Cause {
    /// In a batch, its call.
    pub call: Option<Name>,
    /// The list argument that an effect goes through, and the position in it.
    pub item: Option<(Name, usize)>,
    /// The record is that of the command itself, and not of one of its effects.
    pub is_own: bool,
}

impl Cause {
    pub fn blame(&self, error: Error) -> Error {
        self.name_call(self.name_item(error))
    }

    pub fn name_item(&self, error: Error) -> Error {
        match &self.item {
            Some((list, position)) => {
                error.within(format_args!("Item {} (`{list}[{position}]`)", position + 1))
            }
            None => error,
        }
    }

    pub fn name_call(&self, error: Error) -> Error {
        match &self.call {
            Some(call) => error.within_call(call),
            None => error,
        }
    }
}
