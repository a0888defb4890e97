//! What a tool does when it is called.

use crate::{Builtin, Command, Http, Query};
use aura_types::ModelId;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Action {
    List(ModelId),
    Get(ModelId),
    /// A named query, or a command of type `query`.
    Query(Box<Query>),
    Write(Box<Command>),
    Http(Box<Http>),
    Builtin(Builtin),
}
