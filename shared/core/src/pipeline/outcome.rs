//! A write's result, kept apart from how it is shown: whoever reads it later sees what they may see then.

use super::{Access, Output};
use crate::catalog::{Model, ModelId};
use crate::keyring::Secret;
use crate::record::{Record, View};
use crate::store::codec::Stored;
use crate::value::Json;
use crate::{Name, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Outcome {
    summary: String,
    subject: Subject,
    /// A new credential. It is never stored, so only the answer of the call that made it shows it.
    #[serde(skip)]
    token: Option<Secret>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Subject {
    Record(ModelId, Record),
    /// A member of the answer, and its JSON text.
    Plain(Name, String),
}

impl Stored for Outcome {
    const PACKED: bool = true;
}

impl Outcome {
    pub fn record(summary: String, model: ModelId, record: Record) -> Self {
        Self { summary, subject: Subject::Record(model, record), token: None }
    }

    pub fn plain(summary: String, member: &str, value: &Json) -> Self {
        Self { summary, subject: Subject::Plain(member.into(), value.to_string()), token: None }
    }

    pub fn with_token(self, token: Secret) -> Self {
        Self { token: Some(token), ..self }
    }

    pub async fn show(self, access: &Access<'_>) -> Result<Output> {
        let output =
            self.token.iter().try_fold(Output::new(self.summary), |output, token| output.with("token", token))?;
        let (model, record) = match self.subject {
            Subject::Plain(member, json) => return Ok(output.with_raw(&member, json.as_bytes())),
            Subject::Record(model, record) => (model, record),
        };
        let receipt = (record.id(), record.version());
        if let Some(model) =
            Model::among(&access.catalog().models, model).filter(|m| access.caller.holds(&m.read_permission))
        {
            let view = View::of(access, model)?;
            if let Some(record) = view.screen(vec![record]).await?.first() {
                return output.with("record", &record.shown(&view.columns()));
            }
        }
        // Someone may write what they cannot read.
        output.with("record", &serde_json::json!({ "id": receipt.0, "version": receipt.1 }))
    }
}
