//! What a client needs to import or export a file: a model's columns, and a check of rows that changes nothing.

mod history;

pub use history::ImportedFile;
pub(crate) use history::{history, note};

use crate::catalog::{Action, Derivation, Model, Tool, Verb};
use crate::pipeline::{self, Access, Output, Plan, Rehearsal, authorize};
use crate::value::{Kind, Param, Value};
use crate::{Code, Error, Name, Result, suggest};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Serialize, Deserialize)]
pub struct Layout {
    /// The fields that the caller may see.
    pub fields: Vec<Column>,
    /// The inputs of each create command that the caller can run, by its tool's code.
    pub commands: BTreeMap<Name, Vec<Column>>,
    /// Why the caller can run none, if there is one.
    pub refusal: Option<Error>,
    pub in_vault: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Column {
    pub code: Name,
    /// As in definitions.
    #[serde(rename = "type")]
    pub kind: Name,
    /// A caller must give it.
    pub required: bool,
    /// Aura sets it.
    pub is_own: bool,
    pub choices: Vec<Name>,
    /// The decimal places that it holds, if it says.
    pub scale: Option<u32>,
    pub target: Option<Target>,
}

/// What a reference names.
#[derive(Clone, Serialize, Deserialize)]
pub struct Target {
    pub model: Name,
    pub in_vault: bool,
    /// Those of its unique fields that the caller may see, each with its type.
    pub unique: Vec<(Name, Name)>,
}

/// What would become of one row.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Checked {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    /// An earlier call had its `idempotency_key`. With `needs_approval`, that call is still held.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_done: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub needs_approval: bool,
    /// A fingerprint of each unique value that it takes, with the error for a second row that takes the same.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<(String, String)>,
}

fn creates(tool: &Tool) -> bool {
    matches!(&tool.action, Action::Write(command) if command.verb == Verb::Create)
}

fn named_command<'a>(access: &Access<'a>, arguments: &Value) -> Result<&'a Tool> {
    match arguments.get("action_id").text().and_then(|code| access.catalog().tool(code)) {
        Some(tool) if creates(tool) => Ok(tool),
        _ => Err(Error::invalid("`action_id` must be a command that creates a record.")),
    }
}

pub(crate) fn describe(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let (catalog, code) = (access.catalog(), arguments.get("model").text().unwrap_or_default());
    let codes = catalog.models.iter().map(|model| model.code.as_str());
    let model =
        catalog.model_named(code).ok_or_else(|| Code::NotFound.because(suggest::unknown("model", code, codes)))?;
    let permit = |tool| authorize::permit_somewhere(access.caller, tool, &access.call.narrowing);
    let readable = |model: &Model| catalog.tool(&format!("list:{}", model.code)).map(permit);
    let target = |model: &Model| {
        let reader = readable(model).and_then(Result::ok);
        let alone = model.derived.iter().filter_map(|derived| match &derived.kind {
            Derivation::Unique(parts) if parts.len() == 1 => model.field_at(parts.first()?.slot),
            _ => None,
        });
        let seen = alone.filter(|field| reader.as_ref().is_some_and(|reader| reader.holds_all(&field.needs)));
        let unique = seen.map(|field| (field.code().into(), field.kind().name().into())).collect();
        Target { model: model.code.clone(), in_vault: model.in_vault(), unique }
    };
    let column = |param: &Param, is_own| Column {
        code: param.code.clone(),
        kind: param.kind().name().into(),
        required: param.required && param.default.is_none(),
        is_own,
        choices: if let Kind::Enum(choices) = param.kind() { choices.clone() } else { Vec::new() },
        scale: if let Kind::Decimal { scale } = param.kind() { *scale } else { None },
        target: if let Kind::Reference(id) = param.kind() { catalog.model(*id).ok().map(target) } else { None },
    };
    let mut layout =
        Layout { fields: Vec::new(), commands: BTreeMap::new(), refusal: None, in_vault: model.in_vault() };
    for tool in catalog.tools.iter().filter(|tool| tool.model() == Some(model.id) && creates(tool)) {
        match permit(tool) {
            Ok(_) => drop(
                layout
                    .commands
                    .insert(tool.code.clone(), tool.inputs.iter().map(|param| column(param, false)).collect()),
            ),
            Err(refusal) => layout.refusal = Some(refusal),
        }
    }
    let reader = readable(model)
        .transpose()
        .or_else(|refusal| if layout.commands.is_empty() { Err(refusal) } else { Ok(None) })?;
    let seen = model.fields.iter().filter(|field| {
        !field.slot.is_declared() || reader.as_ref().is_some_and(|reader| reader.holds_all(&field.needs))
    });
    layout.fields = seen.map(|field| column(&field.param, !field.slot.is_declared())).collect();
    Output::new(format!("The columns of {code}.")).with("layout", &layout).map(Plan::answering)
}

pub(crate) async fn check(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let tool = named_command(access, arguments)?;
    let mut rows = Vec::new();
    for row in arguments.get("rows").items() {
        let Value::Json(text) = row else { continue };
        rows.push(
            match pipeline::rehearse(access, &tool.code, serde_json::from_str(text).map_err(Error::internal)?).await {
                Ok(Rehearsal::Planned(plan)) => {
                    let claim = |(key, taken): (&crate::store::Key, &Error)| {
                        let digest = access.aura.keyring().digest(&[key.partition.name.as_bytes(), &key.sort].concat());
                        (format!("{:.24}", blake3::Hash::from(digest).to_hex()), taken.message.clone())
                    };
                    let needs_approval = access.catalog().settings.holds(plan.risk);
                    Checked {
                        needs_approval,
                        claims: plan.transaction.claims().map(claim).collect(),
                        ..Checked::default()
                    }
                }
                Ok(Rehearsal::Repeat { is_held }) => {
                    Checked { is_done: true, needs_approval: is_held, ..Checked::default() }
                }
                Err(error) if error.is_transient() => return Err(error),
                Err(error) => Checked { error: Some(error), ..Checked::default() },
            },
        );
    }
    Output::new(format!("Checked {} rows. Nothing has changed.", rows.len())).with("rows", &rows).map(Plan::answering)
}
