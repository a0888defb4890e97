//! Describes, for one caller, the tools that they can run.

use aura_catalog::{Action, Catalog, Field, Model, Risk, Tool, schema};
use aura_engine::access::permit_somewhere;
use aura_engine::call::Narrowing;
use aura_engine::identity::Caller;
use aura_types::value::{Json, Kind, Param};
use aura_types::{Name, Result, limits};

/// Which of a caller's tools to describe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Listing {
    /// All of them or, if they are more than clients can take, as `Compact`.
    #[default]
    Fitting,
    All,
    /// The navigation tools alone.
    Compact,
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
    /// Whether it calls an outside service.
    pub open_world: bool,
}

impl Listing {
    pub fn of(self, caller: &Caller, narrowing: &Narrowing) -> Result<Vec<Listed>> {
        narrowing.check(&caller.catalog)?;
        let permitted = |tool| Some((permit_somewhere(caller, tool, narrowing).ok()?, tool));
        let most = if self == Self::All {
            usize::MAX
        } else {
            limits::LISTED_TOOLS + 1
        };
        let mut tools: Vec<_> = caller
            .catalog
            .tools
            .iter()
            .filter_map(permitted)
            .take(most)
            .collect();
        if self == Self::Compact || tools.len() == most {
            tools.clear();
        }
        let builtins = caller.catalog.builtins.tools().iter();
        tools.extend(
            builtins
                .filter(|tool| tool.traits().is_listed)
                .filter_map(permitted),
        );
        tools
            .iter()
            .map(|(caller, tool)| describe(caller, tool))
            .collect()
    }
}

pub(crate) fn describe(caller: &Caller, tool: &Tool) -> Result<Listed> {
    let givable = |param: &&Param| caller.holds_all(&param.permission);
    let mut input_schema = schema::object(tool.params().filter(givable));
    let mut description = tool.description.clone();
    if let Some(declared) = &tool.declared {
        declared.refine(&mut input_schema);
    }
    match &tool.action {
        Action::List(model) => {
            description +=
                &describe_fields(caller, caller.catalog.model(*model)?, &mut input_schema)
        }
        Action::Write(_) => {
            let clearable = tool
                .inputs
                .iter()
                .filter(givable)
                .filter(|param| !param.required);
            offer(
                &mut input_schema,
                "/properties/clear/items",
                clearable.map(|param| param.code.to_string()),
            );
        }
        _ => {}
    }
    if caller.catalog.settings.holds(tool.risk) && !tool.traits().is_immediate {
        description += " A person must approve the call before it runs.";
    }
    Ok(Listed {
        code: tool.code.clone(),
        name: tool.name.clone(),
        description,
        input_schema,
        risk: tool.risk,
        read_only: !tool.writes(),
        destructive: tool.is_destructive(),
        open_world: tool.http().is_some(),
    })
}

/// Offers a list tool's fields in its schema, and gives a sentence on their types.
fn describe_fields(caller: &Caller, model: &Model, schema: &mut Json) -> String {
    let fields = || {
        model
            .fields
            .iter()
            .filter(|field| caller.holds_all(&field.needs))
    };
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
    let typed: Vec<_> = fields()
        .filter(|field| field.slot.is_declared())
        .map(|field| typed(&caller.catalog, field))
        .collect();
    format!(" Fields: {}.", typed.join(", "))
}

fn typed(catalog: &Catalog, field: &Field) -> String {
    let kind = match field.kind() {
        Kind::Enum(choices) => choices.join(" | "),
        Kind::Reference(model) => format!(
            "id of a {}",
            catalog.model(*model).map_or("record", |model| &model.code)
        ),
        kind => kind.name().to_owned(),
    };
    format!("{} ({kind})", field.code())
}

fn offer(schema: &mut Json, pointer: &str, choices: impl Iterator<Item = String>) {
    let choices: Vec<_> = choices.collect();
    if let Some(Json::Object(property)) =
        schema.pointer_mut(pointer).filter(|_| !choices.is_empty())
    {
        property.insert("enum".into(), choices.into());
    }
}
