//! Commands that call an outside service, and the credentials that those take.

mod auth;
mod credential;
mod deadline;
mod dispatch;
mod request;
mod response;
mod secrets;

pub use dispatch::plan;
pub use secrets::{
    CredentialState, ListSecrets, OneSecret, ServiceSecret, SetSecret, StoredSecret,
};
