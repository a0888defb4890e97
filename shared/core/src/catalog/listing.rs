//! Describes, for one caller, the tools that they can run.

use super::{Action, Catalog, Field, Model, Risk, Tool, schema};
use crate::account::Caller;
use crate::pipeline::{Narrowing, authorize};
use crate::value::{Json, Kind, Param};
use crate::{Code, Name, Result, limits};

/// Which of a caller's tools to describe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Listing {
    /// All of them, unless they are more than clients can take.
    #[default]
    Fitting,
    All,
}

#[derive(Debug)]
pub struct Listed {
    pub code: Name,
    pub name: Name,
    pub description: String,
    pub input_schema: Json,
    pub risk: Risk,
    pub read_only: bool,
    pub destructive: bool,
}

impl Listing {
    pub(crate) fn of(self, caller: &Caller, narrowing: &Narrowing) -> Result<Vec<Listed>> {
        narrowing.check(&caller.catalog)?;
        let listed = |tool: &&Tool| tool.builtin().is_none_or(|builtin| builtin.is_listed());
        let tools = caller.catalog.all_tools().filter(listed);
        let tools: Vec<_> = tools.filter(|tool| authorize::permit(caller, tool, narrowing).is_ok()).collect();
        if self == Self::Fitting && tools.len() > limits::LISTED_TOOLS {
            return Err(Code::TooLarge.because(format!(
                "You can run {} tools, and clients stop at 128. Add ?model=a,b to the URL to choose, or ?tools=all.",
                tools.len()
            )));
        }
        tools.into_iter().map(|tool| describe(caller, tool)).collect()
    }
}

fn describe(caller: &Caller, tool: &Tool) -> Result<Listed> {
    let givable = |param: &&Param| caller.holds_all(&param.permission);
    let mut input_schema = schema::object(tool.params().filter(givable));
    let mut description = tool.description.clone();
    if let Some(declared) = &tool.declared {
        declared.refine(&mut input_schema);
    }
    match &tool.action {
        Action::List(model) => {
            description += &describe_fields(caller, caller.catalog.model(*model)?, &mut input_schema)
        }
        Action::Write(_) => {
            let clearable = tool.inputs.iter().filter(givable).filter(|param| !param.required);
            offer(&mut input_schema, "/properties/clear/items", clearable.map(|param| param.code.to_string()));
        }
        _ => {}
    }
    if tool.risk >= caller.catalog.settings.approval_from {
        description += " A person must approve the call before it runs.";
    }
    Ok(Listed {
        code: tool.code.clone(),
        name: tool.name.clone(),
        description,
        input_schema,
        risk: tool.risk,
        read_only: !tool.writes(),
        destructive: tool.risk >= Risk::L2,
    })
}

/// Offers a list tool's fields in its schema, and gives a sentence on their types.
fn describe_fields(caller: &Caller, model: &Model, schema: &mut Json) -> String {
    let fields = || model.fields.iter().filter(|field| caller.holds_all(&field.needs));
    let codes = || fields().map(|field| field.code().to_owned());
    let sortable = fields().filter(|field| field.kind().is_ordered());
    offer(schema, "/properties/where/items/properties/field", codes());
    offer(schema, "/properties/fields/items", codes());
    offer(
        schema,
        "/properties/sort/items",
        sortable.flat_map(|field| [field.code().into(), format!("-{}", field.code())]),
    );
    if let (None, Some(Json::Object(properties))) = (model.words(), schema.get_mut("properties")) {
        properties.shift_remove("keyword");
    }
    let typed: Vec<_> =
        fields().filter(|field| field.slot.is_declared()).map(|field| typed(&caller.catalog, field)).collect();
    format!(" Fields: {}.", typed.join(", "))
}

fn typed(catalog: &Catalog, field: &Field) -> String {
    let kind = match field.kind() {
        Kind::Enum(choices) => choices.join(" | "),
        Kind::Reference(model) => format!("id of a {}", catalog.model(*model).map_or("record", |model| &model.code)),
        kind => kind.name().to_owned(),
    };
    format!("{} ({kind})", field.code())
}

fn offer(schema: &mut Json, pointer: &str, choices: impl Iterator<Item = String>) {
    let choices: Vec<_> = choices.collect();
    if let Some(Json::Object(property)) = schema.pointer_mut(pointer).filter(|_| !choices.is_empty()) {
        property.insert("enum".into(), choices.into());
    }
}
