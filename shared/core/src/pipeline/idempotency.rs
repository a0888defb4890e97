//! Makes a write safe to repeat: its key is stored in its own commit, and a repeat gets the first result.

use super::{Access, Call, Outcome, Plan, options};
use crate::approval::Fate;
use crate::audit::Status;
use crate::catalog::{Added, Catalog};
use crate::store::codec::{self, Encoding, Stored};
use crate::store::{self, Expect, Stamp, Witness, layout};
use crate::value::Value;
use crate::{Code, Error, Id, Name, Result, approval, limits};
use serde::{Deserialize, Serialize};

pub(super) fn is_keyed(call: &Call, catalog: &Catalog) -> bool {
    options::unchecked(&call.arguments, Added::IdempotencyKey).is_some()
        && catalog.tool(&call.tool).is_some_and(|tool| tool.takes(Added::IdempotencyKey))
}

/// A call's key, and what tells its repeats from other calls with that key.
#[derive(Debug)]
pub(crate) struct Request {
    pub key: Name,
    digest: [u8; 32],
}

impl Request {
    /// `arguments` still have their options, and no defaults yet: one such as `$now` would differ between repeats.
    pub(super) fn new(access: &Access<'_>, key: &str, arguments: &Value) -> Result<Self> {
        let mut sent = Vec::new();
        for param in access.tool.params() {
            let value = arguments.get(&param.code);
            if !value.is_empty() && access.tool.added_as(&param.code) != Some(Added::DryRun) {
                sent.push((&param.code, value));
            }
        }
        let digest = access.aura.keyring().digest(&codec::packed(&(access.caller.id(), &access.tool.code, sent))?);
        Ok(Self { key: key.into(), digest })
    }
}

pub(super) struct Key {
    stored_at: store::Key,
    stamp: Option<Stamp>,
    request: [u8; 32],
    first: Option<First>,
    /// In a batch: the first call is still waiting for its approval.
    pub is_held: bool,
}

/// What the first call with a key did. It is stored encrypted, as a record may hold sensitive values.
#[derive(Serialize, Deserialize)]
pub(super) struct First {
    call: Id,
    request: [u8; 32],
    expires: jiff::Timestamp,
    /// None if the call was held, under an approval that has the call's id.
    outcome: Option<Outcome>,
}

impl Stored for First {
    const ENCODING: Encoding = Encoding::Postcard;
}

impl Key {
    /// The call's key, if it has one. Keys are private to an account, and a dry run ignores them.
    pub async fn read(access: &Access<'_>) -> Result<Option<Self>> {
        let (given, request) = match &access.options.idempotency {
            Some(request) if !access.options.dry_run => (request.key.as_str(), request.digest),
            _ => return Ok(None),
        };
        let keyring = access.aura.keyring();
        // A service gets the key as it is, and would give one person the result of another who chose the same.
        let owner = access.tool.http().map_or_else(|| access.caller.id().to_string(), |http| http.service.to_string());
        let stored_at = layout::idempotency(access.tenant(), keyring.digest(&codec::packed(&(owner, given))?));

        let item = access.reader.item(stored_at.clone()).await?;
        let open = |body| {
            keyring.decrypt(&stored_at.sort, body).ok_or_else(|| Error::internal("a stored result does not decrypt"))
        };
        let first = item.as_ref().map(|item| First::decode(&open(&item.body)?)).transpose()?;
        let mut first = first.filter(|first| first.expires > access.now());
        if first.as_ref().is_some_and(|first| first.request != request) {
            return Err(Code::Conflict.because("This idempotency_key was used for another call. Use a new key."));
        }
        // A batch is sent again to take up what did not land, so there a held call that never ran gives up its key.
        let mut is_held = false;
        if access.call.is_batched
            && let Some(First { call, outcome: None, .. }) = first
        {
            match approval::fate(access, call).await? {
                Fate::Waiting => is_held = true,
                Fate::Ran => {}
                Fate::NeverRan => first = None,
            }
        }
        Ok(Some(Self { stamp: item.map(|item| item.stamp), stored_at, request, first, is_held }))
    }

    pub fn first(&self) -> Option<&First> {
        self.first.as_ref()
    }

    pub fn remember(&self, access: &Access<'_>, plan: &mut Plan) -> Result<()> {
        let expires =
            access.now() + if access.call.is_batched { limits::IMPORT_LIFE } else { limits::IDEMPOTENCY_LIFE };
        // A held call is known by its approval, which an earlier call may have opened.
        let call = plan.approval.unwrap_or(access.id);
        let first = First { call, request: self.request, expires, outcome: plan.outcome.take() };
        let body = access.aura.keyring().encrypt(&self.stored_at.sort, &first.encode()?)?;
        plan.remembered = Some(self.stored_at.clone());
        plan.transaction.put_bytes(self.stored_at.clone(), Expect::unchanged(self.stamp), body, Some(expires));
        Ok(())
    }
}

impl First {
    pub async fn replay(&self, access: &Access<'_>) -> Result<Plan> {
        let mut output = match &self.outcome {
            Some(outcome) => outcome.clone().show(access).await?,
            None => {
                // The store may show the key before the approval that was stored with it.
                let approval = Witness::new(layout::approvals(access.tenant()).key(self.call.bytes()), None);
                Witness::wait_for(access.reader, &[approval]).await?;
                approval::replay(access, self.call).await?
            }
        };
        output.is_replay = true;
        Ok(Plan { status: Status::Replayed, ..Plan::answering(output.with("replay_of", &self.call)?) })
    }
}
