//! A write's result, kept apart from how it is shown: whoever reads it later sees what they may see then.

use super::{Access, Output};
use crate::catalog::{Model, ModelId, Slot};
use crate::keyring::Secret;
use crate::record::{Record, View};
use crate::store::codec::{Encoding, Stored};
use crate::value::Json;
use crate::{Id, Name, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Outcome {
    summary: String,
    subject: Subject,
    /// A new credential. It is never stored, so only the answer of the call that made it shows it.
    #[serde(skip)]
    secret: Option<(&'static str, Secret)>,
    /// False once it has been stored, and its record may have changed.
    #[serde(skip)]
    is_fresh: bool,
}

#[derive(Clone, Serialize, Deserialize)]
enum Subject {
    Record(ModelId, #[serde(with = "crate::record::nested")] Record),
    /// A member of the answer, and its JSON text.
    Plain(Name, String),
    /// A vault, and its JSON text.
    Vault(Id, String),
    /// The call that sent a request. What came of it is in its receipt.
    Sent(Id),
}

impl Stored for Outcome {
    const ENCODING: Encoding = Encoding::Postcard;
}

impl Outcome {
    pub fn record(summary: String, model: ModelId, record: Record) -> Self {
        Self { summary, subject: Subject::Record(model, record), secret: None, is_fresh: true }
    }

    pub fn plain(summary: String, member: &str, value: &Json) -> Self {
        Self { summary, subject: Subject::Plain(member.into(), value.to_string()), secret: None, is_fresh: true }
    }

    pub fn in_vault(summary: String, vault: Id, shown: &Json) -> Self {
        Self { summary, subject: Subject::Vault(vault, shown.to_string()), secret: None, is_fresh: true }
    }

    pub fn sent(call: Id) -> Self {
        Self { summary: String::new(), subject: Subject::Sent(call), secret: None, is_fresh: true }
    }

    pub fn with_secret(self, member: &'static str, secret: Secret) -> Self {
        Self { secret: Some((member, secret)), ..self }
    }

    pub async fn show(self, access: &Access<'_>) -> Result<Output> {
        let output = self
            .secret
            .iter()
            .try_fold(Output::new(self.summary), |output, (member, secret)| output.with(member, secret))?;
        let (model, record) = match self.subject {
            Subject::Plain(member, json) => return Ok(output.with_raw(&member, json.as_bytes())),
            // A vault that the call creates is not among the caller's yet.
            Subject::Vault(id, json) if access.caller.role_in(id).is_some() || id > access.id => {
                return Ok(output.with_raw("record", json.as_bytes()));
            }
            Subject::Vault(id, _) => return output.with("record", &serde_json::json!({ "id": id })),
            Subject::Sent(_) if self.is_fresh => return Ok(output),
            Subject::Sent(call) => return crate::service::Receipt::recall(access, call).await,
            Subject::Record(model, record) => (model, record),
        };
        let receipt = (record.id(), record.version());
        if let Some((model, caller)) =
            Model::among(&access.catalog().models, model).zip(access.caller.at(record.get(Slot::VAULT).id()))
            && caller.holds(&model.read_permission)
        {
            let access = access.as_member(&caller);
            let view = View::of(&access, model)?;
            let is_hidden_now =
                !self.is_fresh && caller.is_restricted(model) && view.visible([record.id()]).await?.is_empty();
            if let Some(record) = view.screen(vec![record]).await?.pop().filter(|_| !is_hidden_now) {
                return view.show(record, output).await;
            }
        }
        // Someone may write what they cannot read.
        output.with("record", &serde_json::json!({ "id": receipt.0, "version": receipt.1 }))
    }
}
