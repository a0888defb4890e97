//! Describes each model, field, tool and service of an app as a list of facts.

use super::identity;
use super::wording::Wording;
use aura_catalog::{
    Action, Assignment, Auth, Catalog, Command, CompoundRule, Derivation, Each, Effect, Field,
    Http, Model, Query, Selection, Service, Tool, Verb,
};
use aura_store::codec;
use aura_types::value::Param;
use aura_types::value::expression::Expression;
use aura_types::value::filter::Filter;
use aura_types::{ModelId, Name, Result, Slot};
use serde::Serialize;
use std::collections::BTreeMap;

/// What makes a part the same one in two versions of an app.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum PartId {
    Service(Name),
    Model(ModelId),
    Field(ModelId, Slot),
    Tool(Name),
}

pub type Parts = BTreeMap<PartId, Part>;

pub struct Part {
    /// Such as "command `cmd:deal.win`".
    pub name: String,
    /// The model that it is a field of.
    pub model: Option<ModelId>,
    pub holds_data: bool,
    pub facts: Vec<Fact>,
}

pub struct Fact {
    /// It is made of ids and slots, so that a rename changes the text but not the fact.
    pub identity: Vec<u8>,
    /// It completes a sentence that starts with "It".
    pub text: String,
    pub bearing: Bearing,
    /// For a condition of a row rule: the identities of the ways in which a record can meet it.
    pub alternatives: Vec<Vec<u8>>,
}

impl Fact {
    /// Whether both are conditions of a row rule, and this one shows no record that `other` hides.
    pub fn is_within(&self, other: &Self) -> bool {
        let mut alternatives = self.alternatives.iter();
        !self.alternatives.is_empty() && alternatives.all(|way| other.alternatives.contains(way))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Bearing {
    /// Access is wider without it.
    Guard,
    /// Access is wider with it.
    Grant,
    /// It has records deleted.
    Deletion,
    /// It says which values are accepted, or which is taken by default. Another may allow more.
    Limit,
    Neutral,
}

pub fn parts(catalog: &Catalog) -> Result<Parts> {
    let mut parts = Parts::new();
    for service in &catalog.services {
        parts.insert(
            PartId::Service(service.code.clone()),
            service_part(service)?,
        );
    }
    for model in &catalog.models {
        parts.insert(PartId::Model(model.id), model_part(catalog, model)?);
        for field in model.declared() {
            parts.insert(
                PartId::Field(model.id, field.slot),
                field_part(catalog, model, field)?,
            );
        }
    }
    // A model's `list:` and `get:` follow from the model.
    for tool in catalog
        .tools
        .iter()
        .filter(|tool| !matches!(tool.action, Action::List(_) | Action::Get(_)))
    {
        parts.insert(PartId::Tool(tool.code.clone()), tool_part(catalog, tool)?);
    }
    Ok(parts)
}

impl Part {
    fn new(name: String) -> Self {
        Self {
            name,
            model: None,
            holds_data: false,
            facts: Vec::new(),
        }
    }

    /// `identity` starts with a word for the kind of fact.
    fn add(&mut self, bearing: Bearing, identity: impl Serialize, text: String) -> Result<()> {
        self.facts.push(Fact {
            identity: codec::packed(&identity)?,
            text,
            bearing,
            alternatives: Vec::new(),
        });
        Ok(())
    }

    /// For one of the conditions that a row rule lists. `selection` has its paths and its `has`.
    fn add_row_condition(
        &mut self,
        wording: &Wording<'_>,
        selection: &Selection,
        filter: &Filter<Expression>,
    ) -> Result<()> {
        let mut alternatives = identity::alternatives(selection, filter)?;
        alternatives.sort();
        let condition = wording.filter(selection, filter);
        self.facts.push(Fact {
            identity: codec::packed(&("where", &alternatives))?,
            text: format!("shows only the records where {condition}"),
            bearing: Bearing::Guard,
            alternatives,
        });
        Ok(())
    }

    /// For a fact whose text has no name that a rename could change.
    fn add_text(&mut self, bearing: Bearing, text: String) -> Result<()> {
        self.add(bearing, ("text", text.clone()), text)
    }
}

fn service_part(service: &Service) -> Result<Part> {
    let mut part = Part::new(format!("service `{}`", service.code));
    part.add_text(
        Bearing::Grant,
        format!("is reached at {}", service.base_url),
    )?;
    let proof = match &service.auth {
        Auth::None => "gets no credential".to_owned(),
        Auth::Bearer => "gets its credential as a bearer token".to_owned(),
        Auth::Header(name) => format!("gets its credential in the header `{name}`"),
        Auth::Query(name) => format!("gets its credential in the URL, as `{name}`"),
        Auth::Basic => "gets its credential by basic authentication".to_owned(),
        Auth::ClientCredentials {
            token_url,
            scope: None,
            ..
        } => format!("has its credential sent to {token_url}"),
        Auth::ClientCredentials {
            token_url,
            scope: Some(scope),
            ..
        } => {
            format!("has its credential sent to {token_url}, for the scope `{scope}`")
        }
        Auth::Caller => "gets a signed token that names the caller".to_owned(),
    };
    part.add(Bearing::Grant, ("auth", &service.auth), proof)?;
    for (name, value) in &service.headers {
        // The value may be a key, which an approver has no need of.
        part.add(
            Bearing::Grant,
            ("header", name, value),
            format!("gets a fixed value in the header `{name}`"),
        )?;
    }
    Ok(part)
}

fn model_part(catalog: &Catalog, model: &Model) -> Result<Part> {
    let mut part = Part {
        holds_data: true,
        ..Part::new(format!("model `{}`", model.code))
    };
    part.add_text(
        Bearing::Guard,
        format!("needs `{}` to be read", model.read_permission),
    )?;
    if model.in_vault() {
        part.add_text(Bearing::Guard, "keeps its records in vaults".into())?;
    }
    if let Some(key) = model.key_field() {
        let text = format!("takes its key `{}` in place of an id", key.code());
        part.add(Bearing::Limit, ("key", key.slot), text)?;
    }
    let wording = Wording::new(catalog, model.id);
    if let Some(rule) = &model.visible {
        for condition in &rule.conditions {
            let filter = Filter::Field(condition.clone());
            part.add_row_condition(&wording, &Selection::of(model.id), &filter)?;
        }
        if let Some(CompoundRule { selection, .. }) = &rule.compound {
            for filter in &selection.filter {
                part.add_row_condition(&wording, selection, filter)?;
            }
        }
        if let Some(via) = rule.via {
            let text = format!(
                "shows a record only to those who see its `{}`",
                wording.field(model.id, via)
            );
            part.add(Bearing::Guard, ("via", via), text)?;
        }
        if let Some(exempt) = &rule.unless {
            part.add_text(
                Bearing::Grant,
                format!("shows all its records to holders of `{exempt}`"),
            )?;
        }
    }
    for derived in &model.derived {
        if let Derivation::Unique(parts) = &derived.kind {
            part.add(
                Bearing::Limit,
                ("unique", parts),
                format!("keeps {} unique", model.names(parts)),
            )?;
        }
    }
    Ok(part)
}

fn field_part(catalog: &Catalog, model: &Model, field: &Field) -> Result<Part> {
    let name = format!("field `{}.{}`", model.code, field.code());
    let mut part = Part {
        model: Some(model.id),
        holds_data: true,
        ..Part::new(name)
    };
    let wording = Wording::new(catalog, model.id);
    let param = &field.param;
    part.add(
        Bearing::Limit,
        ("rule", &param.rule, param.required, &param.default),
        format!("holds {}", wording.param(param)),
    )?;
    for permission in &field.needs {
        part.add_text(Bearing::Guard, format!("needs `{permission}` to be seen"))?;
    }
    if let Some(permission) = &param.permission {
        part.add_text(
            Bearing::Guard,
            format!("needs `{permission}` to be written"),
        )?;
    }
    if param.sensitive {
        part.add_text(Bearing::Guard, "stays out of the audit trail".into())?;
    }
    if field.cascades {
        part.add_text(
            Bearing::Deletion,
            "has its record deleted with the one that it refers to".into(),
        )?;
    }
    Ok(part)
}

fn tool_part(catalog: &Catalog, tool: &Tool) -> Result<Part> {
    let kind = if matches!(tool.action, Action::Query(_)) {
        "query"
    } else {
        "command"
    };
    let mut part = Part::new(format!("{kind} `{}`", tool.code));
    match &tool.action {
        Action::Write(command) => {
            add_command(&mut part, &Wording::new(catalog, command.model), command)?
        }
        Action::Http(http) => add_request(&mut part, http)?,
        Action::Query(query) => {
            let text = query_text(&Wording::new(catalog, query.selection.model), query);
            part.add(
                Bearing::Neutral,
                ("query", &query.selection, &text),
                text.clone(),
            )?;
        }
        Action::List(_) | Action::Get(_) | Action::Builtin(_) => {}
    }
    // A change of level is told apart, so this shows only on a tool that is new.
    if tool.writes() {
        part.add(Bearing::Neutral, "risk", format!("is {:?}", tool.risk))?;
    }
    for permission in &tool.permissions {
        part.add_text(Bearing::Guard, format!("needs `{permission}`"))?;
    }
    add_inputs(&mut part, catalog, tool)?;
    part.add_text(
        Bearing::Neutral,
        format!("tells agents \"{}\"", tool.description),
    )?;
    Ok(part)
}

fn add_inputs(part: &mut Part, catalog: &Catalog, tool: &Tool) -> Result<()> {
    let is_field = |input: &Param| match &tool.action {
        Action::Write(command) => command
            .input_fields
            .iter()
            .any(|(name, _)| *name == input.code),
        _ => false,
    };
    for input in tool.inputs.iter().filter(|input| !is_field(input)) {
        let text = format!(
            "takes `{}`, {}",
            input.code,
            Wording::without_record(catalog).param(input)
        );
        part.add(
            Bearing::Limit,
            (
                "input",
                &input.code,
                &input.rule,
                input.required,
                &input.default,
            ),
            text,
        )?;
        if input.sensitive {
            part.add_text(
                Bearing::Guard,
                format!("keeps `{}` out of the audit trail", input.code),
            )?;
        }
    }
    if let Some(schema) = &tool.declared {
        let text = format!(
            "checks its arguments with the schema {:08x}",
            codec::fingerprint(schema)? as u32
        );
        part.add_text(Bearing::Guard, text)?;
    }
    Ok(())
}

fn query_text(wording: &Wording<'_>, query: &Query) -> String {
    let columns = match &query.columns {
        Some(columns) => columns
            .iter()
            .map(|column| format!("`{}`", column.label))
            .collect::<Vec<_>>()
            .join(", "),
        None => "every field".into(),
    };
    let selection = &query.selection;
    let mut text = format!("reads {columns} of `{}`", wording.model(selection.model));
    for filter in &selection.filter {
        text += &format!(", where {}", wording.filter(selection, filter));
    }
    for include in &query.includes {
        text += &format!(", and for each {}", query_text(wording, &include.query));
    }
    text
}

fn add_request(part: &mut Part, http: &Http) -> Result<()> {
    part.add_text(
        Bearing::Grant,
        format!("sends {} {} to `{}`", http.method, http.path, http.service),
    )?;
    if !http.select.is_empty() {
        part.add_text(
            Bearing::Guard,
            format!("shows only {} of the response", http.select.join(", ")),
        )?;
    }
    for name in &http.sensitive {
        part.add_text(
            Bearing::Guard,
            format!("keeps `{name}` out of the audit trail"),
        )?;
    }
    for (argument, encoding) in &http.encodings {
        if let Some(name) = &encoding.name {
            part.add_text(Bearing::Grant, format!("sends `{argument}` as `{name}`"))?;
        }
    }
    if let Some(permission) = &http.approver_permission {
        part.add_text(
            Bearing::Guard,
            format!("needs an approver with `{permission}`"),
        )?;
    }
    Ok(())
}

fn add_command(part: &mut Part, wording: &Wording<'_>, command: &Command) -> Result<()> {
    let own = command.model;
    let model = wording.model(own);
    let action = match &command.verb {
        Verb::Create => format!("creates a `{model}`"),
        Verb::Update => format!("updates a `{model}`"),
        Verb::Delete => format!("deletes a `{model}`"),
        Verb::Transition { slot, from, to } => {
            let from: Vec<_> = from.iter().map(Wording::literal).collect();
            let field = wording.field(own, *slot);
            format!(
                "moves the `{field}` of a `{model}` from {} to {}",
                from.join(" or "),
                Wording::literal(to)
            )
        }
    };
    part.add(Bearing::Grant, ("verb", own, &command.verb), action)?;
    for (_, slot) in &command.input_fields {
        part.add(
            Bearing::Grant,
            ("field", own, slot),
            format!("lets its caller set `{}`", wording.field(own, *slot)),
        )?;
    }
    for (slot, value) in &command.set {
        part.add(
            Bearing::Grant,
            ("set", own, slot, value),
            format!("sets {}", assignment(wording, own, *slot, value)),
        )?;
    }
    for effect in &command.effects {
        // A condition's message may name a field, and so change with a rename.
        let conditions: Vec<_> = effect
            .when
            .iter()
            .map(|when| (&when.subject, &when.condition))
            .collect();
        let identity = (
            "effect",
            effect.model,
            &effect.update,
            &effect.each,
            &effect.set,
            conditions,
        );
        part.add(
            Bearing::Grant,
            identity,
            effect_text(&wording.in_effect(effect.model), effect),
        )?;
    }
    for precondition in &command.preconditions {
        let text = format!("requires that {}", wording.precondition(precondition));
        part.add(
            Bearing::Guard,
            (
                "precondition",
                &precondition.subject,
                &precondition.condition,
            ),
            text,
        )?;
    }
    for (condition, level) in &command.risk_when {
        let text = format!(
            "is {level:?} when {}",
            wording.field_condition(own, condition)
        );
        part.add(Bearing::Guard, ("risk_when", condition, level), text)?;
    }
    if let Some(permission) = &command.approver_permission {
        part.add_text(
            Bearing::Guard,
            format!("needs an approver with `{permission}`"),
        )?;
    }
    Ok(())
}

fn effect_text(wording: &Wording<'_>, effect: &Effect) -> String {
    let model = wording.model(effect.model);
    let mut text = match &effect.update {
        Some(target) => format!(
            "also updates the `{model}` at {}",
            wording.expression(target)
        ),
        None => format!("also creates a `{model}`"),
    };
    match &effect.each {
        Each::Once => {}
        Each::Given(list) => text += &format!(" for each item of {}", wording.expression(list)),
        Each::Stored { model, by } => {
            text += &format!(
                " for each `{}` by `{}`",
                wording.model(*model),
                wording.field(*model, *by)
            );
        }
    }
    for condition in &effect.when {
        text += &format!(", if {}", wording.precondition(condition));
    }
    let set: Vec<_> = effect
        .set
        .iter()
        .map(|(slot, value)| assignment(wording, effect.model, *slot, value))
        .collect();
    format!("{text}, setting {}", set.join(", "))
}

fn assignment(
    wording: &Wording<'_>,
    model: ModelId,
    slot: Slot,
    assignment: &Assignment,
) -> String {
    let value = match assignment {
        Assignment::Value(expression) => wording.expression(expression),
        Assignment::Sequence(pattern) => format!("the next number in {pattern}"),
    };
    format!("`{}` to {value}", wording.field(model, slot))
}
