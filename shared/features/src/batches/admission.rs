//! Admits one call of a batch as if it came alone.

use super::tool::{BatchCall, ForEach};
use super::{earlier, vault};
use aura_catalog::{Added, Model, Tool};
use aura_engine::access::{Access, Invocation, permit_somewhere};
use aura_engine::call::batch;
use aura_types::value::Json;
use aura_types::{Code, Error, Id, Name, Result, suggest};
use serde_json::{Map, json};

/// One call of the batch, which may be planned.
pub struct Admitted<'a> {
    /// One for each record of a `for_each`, and otherwise one.
    pub invocations: Vec<Invocation<'a>>,
    /// The call with its records named by their ids, as an approval keeps it.
    pub fixed: BatchCall,
}

/// `stand_ins` has one for each call of the batch.
pub async fn admit<'a>(
    access: &Access<'a>,
    position: usize,
    call: BatchCall,
    stand_ins: &[Option<Id>],
) -> Result<Admitted<'a>> {
    let place = format!("calls[{position}]");
    let (tool, model) = command_of(access, &call).map_err(|error| error.within_call(&place))?;
    let (earlier, rest) = stand_ins.split_at(position);
    let admission = Admission {
        label: format!("{place} ({})", tool.code),
        tool,
        model,
        earlier,
        stand_in: rest.first().copied().flatten(),
    };
    let admitted = admission.admit(access, call).await;
    admitted.map_err(|error| error.within_call(&admission.label))
}

fn command_of<'a>(access: &Access<'a>, call: &BatchCall) -> Result<(&'a Tool, &'a Model)> {
    let catalog = access.catalog();
    let Some(tool) = catalog.tool(&call.action_id) else {
        let may_run = |tool: &&Tool| {
            tool.command().is_some()
                && permit_somewhere(access.caller(), tool, &access.call().narrowing).is_ok()
        };
        let codes = catalog
            .tools
            .iter()
            .filter(may_run)
            .map(|tool| tool.code.as_str());
        return Err(Code::NotFound.because(suggest::unknown("command", &call.action_id, codes)));
    };
    let Some(command) = tool.command() else {
        return Err(Error::invalid(format!(
            "A batch takes only commands that change records, and `{}` is none. Call it on its own.",
            tool.code
        )));
    };
    Ok((tool, catalog.model(command.model)?))
}

struct Admission<'s> {
    /// What an error calls it.
    label: String,
    tool: &'s Tool,
    model: &'s Model,
    earlier: &'s [Option<Id>],
    stand_in: Option<Id>,
}

impl Admission<'_> {
    async fn admit<'a>(&self, access: &Access<'a>, call: BatchCall) -> Result<Admitted<'a>> {
        let mut arguments = arguments_of(call.arguments)?;
        vault::require_same(access.caller(), self.model, &arguments)?;
        let sent_id = arguments.get(Added::Target.name()).cloned();
        earlier::put_stand_ins(self.tool, &mut arguments, self.earlier)?;
        if let Some(for_each) = call.for_each {
            return self
                .admit_for_each(access, arguments, &for_each, call.expected_count)
                .await;
        }
        if call.expected_count.is_some() {
            return Err(Error::invalid("`expected_count` goes with `for_each`."));
        }
        let admitted = access
            .pipeline()
            .admit(access, &self.tool.code, arguments)
            .await;
        let (mut invocation, arguments) = admitted.map_err(|error| self.with_advice(error))?;
        invocation.stand_in = self.stand_in;
        invocation.label = Some(match (invocation.target, sent_id) {
            (Some(id), Some(Json::String(sent))) if sent == id.to_string() => self.on(&sent),
            (Some(id), Some(Json::String(key))) => {
                self.on(&format!("{} ({id})", json!(suggest::shown(&key))))
            }
            (Some(_), Some(sent)) => self.on(suggest::shown(&sent.to_string())),
            _ => self.label.as_str().into(),
        });
        Ok(Admitted {
            invocations: vec![invocation],
            fixed: self.fixed(arguments, None)?,
        })
    }

    /// The call is admitted once, with an id that is then replaced by each record's.
    async fn admit_for_each<'a>(
        &self,
        access: &Access<'a>,
        mut arguments: Json,
        for_each: &ForEach,
        expected: Option<usize>,
    ) -> Result<Admitted<'a>> {
        let id = Added::Target.name();
        let vault_id = Added::Vault.name();
        let is_given = |name| {
            arguments
                .get(name)
                .is_some_and(|given| !given.is_null() && given != "")
        };
        if !self.tool.takes(Added::Target) {
            return Err(Error::invalid(
                "`for_each` needs a command that takes a record's `id`.",
            ));
        }
        if is_given(id) || is_given(Added::ExpectedVersion.name()) {
            return Err(Error::invalid(
                "With `for_each`, `arguments` has no `id` and no `expected_version`.",
            ));
        }
        let vault = access.caller().vault;
        set(&mut arguments, id, Some(json!(Id::default())));
        if vault.is_some() {
            set(&mut arguments, vault_id, None);
        }
        let (template, mut arguments) = access
            .pipeline()
            .admit(access, &self.tool.code, arguments)
            .await?;
        set(&mut arguments, id, None);
        if vault.is_some() {
            set(&mut arguments, vault_id, Some(json!(vault)));
        }

        let mut invocations = Vec::new();
        let mut ids = Vec::new();
        for target in for_each.targets(access, self.model, expected).await? {
            let mut invocation = template.clone();
            invocation.target = Some(target.id);
            invocation.matched_version = target.version;
            invocation.label = Some(self.on(&target.name));
            invocations.push(invocation);
            ids.push(target.id.to_string());
        }
        let fixed = self.fixed(arguments, Some(ids))?;
        Ok(Admitted { invocations, fixed })
    }

    /// A key that names nothing may be that of a record which an earlier call makes.
    fn with_advice(&self, mut error: Error) -> Error {
        if error.code == Code::NotFound && !self.earlier.is_empty() {
            error.message +=
                r#" The record of an earlier call is {"$call": n}, and has no key yet."#;
        }
        error
    }

    fn on(&self, record: &str) -> Name {
        format!("{}, on the {} {record}", self.label, self.model.code).into()
    }

    fn fixed(&self, mut arguments: Json, ids: Option<Vec<String>>) -> Result<BatchCall> {
        earlier::take_stand_ins(self.tool, &mut arguments, self.earlier)?;
        let by_ids = |ids| ForEach {
            ids: Some(ids),
            ..ForEach::default()
        };
        Ok(BatchCall {
            action_id: self.tool.code.to_string(),
            arguments: Some(arguments),
            for_each: ids.map(by_ids),
            expected_count: None,
        })
    }
}

fn arguments_of(given: Option<Json>) -> Result<Json> {
    let Some(given) = given else {
        return Ok(Map::new().into());
    };
    match batch::spelled(&given, "object").into_owned() {
        object @ Json::Object(_) => Ok(object),
        _ => Err(Error::invalid("`arguments` must be an object.")),
    }
}

/// With no `value`, it takes the argument out.
fn set(arguments: &mut Json, name: &str, value: Option<Json>) {
    if let Json::Object(members) = arguments {
        match value {
            Some(value) => members.insert(name.into(), value),
            None => members.shift_remove(name),
        };
    }
}
