//! Works out a command's arguments from `input_fields`, `parameters` and `input_schema`.

use crate::compiler::Compiler;
use crate::node::Node;
use crate::table::Table;
use aura_catalog::{Declared, Field, Model, Tool};
use aura_types::value::expression::Expression;
use aura_types::value::{Kind, Param};
use aura_types::{Name, Slot};

#[derive(Default)]
pub struct Inputs {
    pub params: Vec<Param>,
    /// The arguments that are named for a field.
    pub fields: Vec<(Name, Slot)>,
    pub declared: Option<Declared>,
}

/// What a command does with an argument that is named for a field.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Filter,
    Create,
    Change,
}

impl<'a> Compiler<'a> {
    pub(super) fn inputs(
        &self,
        config: &mut Table<'a>,
        schema: Option<&'a Node>,
        model: &Model,
        used: Use,
    ) -> Inputs {
        let listed: Vec<_> = config
            .list("input_fields")
            .iter()
            .chain(config.list("inputFields"))
            .collect();
        let parameters = self.parameters(config.list("parameters"));
        let properties = schema
            .and_then(|schema| schema.member("properties"))
            .map_or(&[][..], Node::members);
        let is_parameter = |node: &Node| {
            parameters
                .iter()
                .any(|param| Some(param.code.as_str()) == node.text())
        };
        let is_listed = |node: &Node| listed.iter().any(|other| other.text() == node.text());
        let from_schema = properties
            .iter()
            .map(|(name, _)| name)
            .filter(|name| !is_parameter(name) && !is_listed(name));

        let mut inputs = Inputs::default();
        for node in listed.iter().copied().chain(from_schema) {
            if used == Use::Filter && node.text() == Some("keyword") {
                inputs.params.push(Param::optional(
                    "keyword",
                    Kind::String,
                    "Words, or their beginnings, to search for.",
                ));
                continue;
            }
            let field = if used == Use::Filter {
                self.field(node, model)
            } else {
                self.writable(node, model)
            };
            let Some(field) = field else { continue };
            if self.reserve(node, copy_bytes(&field.param)).is_none() {
                continue;
            }
            if used != Use::Filter && !listed.is_empty() && !is_listed(node) {
                self.problems.add(
                    node,
                    format!(
                        "`{}` is in `input_schema` but not in `input_fields`",
                        field.code()
                    ),
                );
            }
            let is_new =
                !is_parameter(node) && inputs.fields.iter().all(|(_, slot)| *slot != field.slot);
            self.problems.require(
                node,
                is_new,
                format!("`{}` is an input twice", field.code()),
            );
            inputs.params.push(argument(field, used));
            inputs.fields.push((field.param.code.clone(), field.slot));
        }
        inputs.params.extend(parameters);
        if let Some(node) = schema {
            inputs.declared = self.declared(node, &mut inputs.params);
        }
        inputs
    }

    pub(super) fn declared(&self, node: &Node, params: &mut [Param]) -> Option<Declared> {
        let is_object = node
            .member("type")
            .map_or(!node.members().is_empty(), |kind| {
                kind.text() == Some("object")
            });
        self.problems
            .require(node, is_object, "`input_schema` must describe an object")?;
        for name in node.member("required").map_or(&[][..], Node::items) {
            match params
                .iter_mut()
                .find(|param| Some(param.code.as_str()) == name.text())
            {
                Some(param) => (param.required, param.default) = (true, None),
                None => self.problems.unknown(
                    name,
                    "input",
                    name.text()?,
                    params.iter().map(|param| param.code.as_str()),
                ),
            }
        }
        let declared = Declared::new(&node.json());
        if self.is_new_apply {
            // An app that is too large already is not worth compiling another schema for.
            self.reserve(node, 0)?;
            let checked = declared
                .check()
                .map_err(|fault| format!("this is not a valid JSON Schema: {fault}"));
            self.reserve(node, self.problems.at(node, checked)?)?;
        }
        Some(declared)
    }

    /// Reports the inputs that share a name with an argument that Aura adds.
    pub(super) fn check_clashes(&self, at: &Node, tool: &Tool) {
        if !self.is_new_apply {
            return;
        }
        for param in tool
            .inputs
            .iter()
            .filter(|input| tool.added_as(&input.code).is_some())
        {
            let message = format!(
                "the input `{}` clashes with an argument that Aura adds",
                param.code
            );
            self.problems
                .advise(at, message, "rename it, or leave it out");
        }
    }
}

/// Each command that takes a field has a copy of its definition.
fn copy_bytes(param: &Param) -> usize {
    let choices = if let Kind::Enum(choices) = param.kind() {
        choices.as_slice()
    } else {
        &[]
    };
    let texts = choices
        .iter()
        .chain(&param.description)
        .map(|text| size_of::<Name>() + text.len());
    let pattern = param
        .rule
        .pattern
        .as_ref()
        .map_or(0, |pattern| pattern.source.len());
    let default = if let Some(Expression::Literal(value)) = &param.default {
        value.weight()
    } else {
        0
    };
    size_of::<Param>() + texts.sum::<usize>() + pattern + default
}

fn argument(field: &Field, used: Use) -> Param {
    let optional = Param {
        required: false,
        default: None,
        ..field.param.clone()
    };
    match used {
        Use::Create => field.param.clone(),
        Use::Change => optional,
        Use::Filter => Param {
            rule: field.kind().clone().into(),
            permission: field.needs.first().cloned(),
            ..optional
        },
    }
}
