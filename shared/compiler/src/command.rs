//! Compiles commands.

use crate::compiler::Compiler;
use crate::definition::{Entry, Status};
use crate::expression::Context;
use crate::input::{Inputs, Use};
use crate::node::Node;
use crate::service::Call;
use crate::table::Table;
use aura_catalog::sequence;
use aura_catalog::{
    Action, Assignment, Command, Derivation, Each, Model, Precondition, Query, Risk, Tool, Verb,
};
use aura_types::value::condition::{Condition, Op};
use aura_types::value::expression::{Expression, Root};
use aura_types::value::{Kind, Param};
use aura_types::{ModelId, Slot};

const LEVELS: [(&str, Risk); 5] = [
    ("L0", Risk::L0),
    ("L1", Risk::L1),
    ("L2", Risk::L2),
    ("L3", Risk::L3),
    ("L4", Risk::L4),
];

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Query,
    Create,
    Update,
    Delete,
    Transition,
    Http,
}

const TYPES: [(&str, Type); 6] = [
    ("query", Type::Query),
    ("create", Type::Create),
    ("update", Type::Update),
    ("delete", Type::Delete),
    ("state_transition", Type::Transition),
    ("http", Type::Http),
];

impl<'a> Compiler<'a> {
    pub(super) fn commands(&mut self, entries: Vec<Entry<'a>>) {
        let mut compiled = Vec::new();
        for mut entry in entries {
            let (at, status, reported) = (
                entry.code,
                entry.definition.status,
                self.problems.reported(),
            );
            if let Some(todo) = entry.table.take("todo") {
                self.problems.require(
                    todo,
                    status == Status::Draft,
                    "a command that has `todo` must be a draft",
                );
            } else if let Some(tool) = self.command_tool(entry) {
                // An input that failed to compile would look like one that is missing.
                compiled.push((at, status, tool, self.problems.reported() == reported));
            }
        }
        let (counted, mut models) = (self.counted.take(), std::mem::take(&mut self.models));
        for model in &mut models {
            for (_, by) in counted.range((model.id, Slot::ID)..=(model.id, Slot(u16::MAX))) {
                self.derive(model, Derivation::Watch(*by));
            }
        }
        self.models = models;
        for (at, status, tool, is_sound) in compiled {
            if let (Action::Write(command), true) = (&tool.action, is_sound) {
                self.check_writes(at, command);
                if self.is_new_apply {
                    self.check_fit(at, &tool);
                }
                self.check_side(at, &tool, command);
            }
            self.check_clashes(at, &tool);
            if status == Status::Published {
                self.add_tool(at, tool);
            }
        }
    }

    fn command_tool(&mut self, entry: Entry<'a>) -> Option<Tool> {
        let Entry {
            definition,
            code: at,
            mut table,
        } = entry;
        self.problems.require(
            at,
            !definition.code.starts_with("aura."),
            "codes that start with `aura.` are Aura's own",
        );
        table.take("$schema");
        let hint = self.hint(&mut table);
        let declared_risk = table.choice("cmd_risk_level", &LEVELS);
        let schema = table.take("input_schema");
        let mut config = Table::of(table.require("execution_config")?, self.problems)?;
        let named = config.list("permissions");
        let is_http = config
            .node
            .member("type")
            .and_then(Node::text)
            .is_some_and(|kind| kind.eq_ignore_ascii_case("http"));
        let model = if is_http {
            None
        } else {
            self.model_of(&mut table)
        };
        let in_vault = model.as_ref().is_some_and(Model::in_vault);
        let mut permissions: Vec<_> = named
            .iter()
            .filter_map(|node| self.permission(node, in_vault))
            .collect();
        if named.is_empty() {
            self.problems.advise(
                at,
                "the command names no permission",
                "list them under `execution_config.permissions`",
            );
        }
        let kind = match config.take("type") {
            None if declared_risk == Some(Risk::L0) => Type::Query,
            _ => self
                .problems
                .choice(config.require("type")?, "type", &TYPES)?,
        };
        let (code, level) = (
            format!("cmd:{}", definition.code),
            table.node.member("cmd_risk_level").unwrap_or(at),
        );
        if kind == Type::Http {
            let Call {
                action,
                params,
                declared,
                usual_risk,
            } = self.http(&mut table, &mut config, schema)?;
            let risk = declared_risk.unwrap_or(usual_risk);
            if risk == Risk::L0 && usual_risk != Risk::L0 {
                self.problems.advise(
                    level,
                    "a command that writes cannot be L0",
                    "if it only reads, say `read_only: true`",
                );
            }
            config.finish();
            table.finish();
            let description = hint.unwrap_or_else(|| format!("Run {}.", definition.code));
            return Some(Tool {
                inputs: params,
                declared,
                ..Tool::new(&code, description, risk, permissions, action)
            });
        }
        let model = model?;
        let (used, usual_risk) = match kind {
            Type::Query => (Use::Filter, Risk::L0),
            Type::Create => (Use::Create, Risk::L1),
            Type::Delete => (Use::Change, Risk::L3),
            _ => (Use::Change, Risk::L1),
        };
        let has_effects = config
            .node
            .member("effects")
            .is_some_and(|effects| !effects.items().is_empty());
        let usual_risk = if has_effects && usual_risk == Risk::L1 {
            Risk::L2
        } else {
            usual_risk
        };
        let risk = declared_risk.unwrap_or(usual_risk);
        let message = if kind == Type::Query {
            "a query is always L0"
        } else {
            "a command that writes cannot be L0"
        };
        self.problems
            .require(level, (risk == Risk::L0) == (kind == Type::Query), message);

        let mut inputs = self.inputs(&mut config, schema, &model, used);
        let action = if kind == Type::Query {
            permissions.push(model.read_permission.clone());
            self.search(at, &model, &mut inputs)
                .map(|query| Action::Query(Box::new(query)))
        } else {
            self.write(kind, (&mut table, &mut config), &model, &mut inputs)
                .map(|command| Action::Write(Box::new(command)))
        };
        config.finish();
        table.finish();
        let description =
            hint.unwrap_or_else(|| format!("Run {} on {}.", definition.code, model.code));
        let tool = Tool::new(&code, description, risk, permissions, action?);
        Some(Tool {
            inputs: inputs.params,
            declared: inputs.declared,
            ..tool
        })
    }

    pub(super) fn hint(&self, table: &mut Table<'a>) -> Option<String> {
        let description = table.text("description");
        table.text("agent_hint").or(description).map(String::from)
    }

    /// A command of type `query`: `keyword` searches, and each other argument must equal its field.
    fn search(&self, at: &Node, model: &Model, inputs: &mut Inputs) -> Option<Query> {
        if inputs.params.is_empty() && model.words().is_some() {
            inputs.params.push(Param::optional(
                "keyword",
                Kind::String,
                "Words, or their beginnings, to search for.",
            ));
        }
        let mut query = Query {
            model: model.id,
            joins: vec![],
            conditions: vec![],
            searches: false,
            phrases: vec![],
            grouping: None,
            sort: vec![],
            columns: None,
        };
        for param in &mut inputs.params {
            if param.code == "keyword" {
                query.searches = true;
                self.problems.require(
                    at,
                    model.words().is_some(),
                    "`keyword` needs a field that is `searchable`",
                )?;
                continue;
            }
            let field = self.field_named(at, model, &param.code)?;
            self.problems.at(at, Op::Eq.operand_kind(field.kind(), 1))?;
            self.problems.require(
                at,
                field.kind().accepts(param.kind()),
                format!("`{}` differs in type from its field", param.code),
            )?;
            param.sensitive |= field.param.sensitive;
            let argument = Expression::Path {
                root: Root::Input(param.code.clone()),
                through: Vec::new(),
            };
            query.conditions.push(Condition::new(
                field.slot,
                field.kind(),
                Op::Eq,
                vec![argument],
            ));
        }
        Some(query)
    }

    fn write(
        &mut self,
        kind: Type,
        tables: (&mut Table<'a>, &mut Table<'a>),
        model: &Model,
        inputs: &mut Inputs,
    ) -> Option<Command> {
        let (table, config) = tables;
        let approver_permission =
            self.permission_under(table, "approver_permission", model.in_vault());
        let context = Context {
            inputs: Some(&inputs.params),
            record: Some(model),
            target: None,
            item: None,
            follows: true,
        };
        let risk_when = table
            .list("risk_when")
            .iter()
            .filter_map(|node| self.risk_rule(node, model, context))
            .collect();
        let preconditions = config
            .list("preconditions")
            .iter()
            .filter_map(|node| self.precondition(node, context))
            .collect();
        let effects = config
            .list("effects")
            .iter()
            .filter_map(|node| self.effect(node, model, context))
            .collect();
        let set_node = if kind == Type::Delete {
            None
        } else {
            config.take("set")
        };
        let set = set_node
            .map(|node| self.assignments(node, model, context))
            .unwrap_or_default();
        let verb = match kind {
            Type::Create => Verb::Create,
            Type::Delete => Verb::Delete,
            Type::Transition => self.transition(config, model)?,
            _ => Verb::Update,
        };
        let at = table.node.member("code").unwrap_or(table.node);
        let command = Command {
            model: model.id,
            verb,
            input_fields: inputs.fields.clone(),
            preconditions,
            set,
            effects,
            risk_when,
            approver_permission,
        };
        self.guard_sensitive(at, &command, &mut inputs.params);
        Some(command)
    }

    fn transition(&self, config: &mut Table<'a>, model: &Model) -> Option<Verb> {
        let (field, from, to) = (
            config.require("state_field"),
            config.require("from_states"),
            config.require("to_state"),
        );
        let field = self.writable(field?, model)?;
        let to = self.literal(to?, field.kind());
        let states: Vec<_> = from?
            .items()
            .iter()
            .map(|node| self.literal(node, field.kind()))
            .collect();
        self.problems
            .require(from?, !states.is_empty(), "name at least one state");
        Some(Verb::Transition {
            slot: field.slot,
            from: states.into_iter().collect::<Option<_>>()?,
            to: to?,
        })
    }

    pub(super) fn assignments(
        &self,
        node: &'a Node,
        model: &Model,
        context: Context<'_>,
    ) -> Vec<(Slot, Assignment)> {
        let assignment = |(name, value): &'a (Node, Node)| {
            let field = self.writable(name, model)?;
            if value.member("sequence").is_none() {
                return Some((
                    field.slot,
                    Assignment::Value(self.assignable(value, &field.param.rule, context)?),
                ));
            }
            let mut table = Table::of(value, self.problems)?;
            let pattern = table.text("sequence")?;
            table.finish();
            let example = self.problems.at(
                value,
                sequence::format(&pattern, 1, jiff::civil::Date::ZERO),
            )?;
            let parses = field.kind().parse(&example.into(), &self.settings.zone);
            self.problems.at(
                value,
                parses.map_err(|fault| format!("`{}` {fault}", field.code())),
            )?;
            Some((field.slot, Assignment::Sequence(pattern)))
        };
        Table::of(node, self.problems)
            .map(|_| node.members().iter().filter_map(assignment).collect())
            .unwrap_or_default()
    }

    pub(super) fn precondition(
        &self,
        node: &'a Node,
        context: Context<'_>,
    ) -> Option<Precondition> {
        let mut table = Table::of(node, self.problems)?;
        let field = table.require("field");
        let computed = field.filter(|node| !node.members().is_empty());
        let path = field
            .filter(|_| computed.is_none())
            .and_then(|node| Some((node, self.problems.text(node)?)));
        let subject = path.and_then(|(node, path)| {
            self.variable(
                node,
                &if path.starts_with('$') {
                    path.to_owned()
                } else {
                    format!("$record.{path}")
                },
                context,
            )
        });
        let subject = computed.map_or(subject, |node| self.computed(node, context));
        let condition = self.condition(
            &mut table,
            subject.as_ref().map(|(_, kind)| (Slot::ID, kind.clone())),
            context,
        );
        let message = table.text("message").map(String::from);
        table.finish();
        let (condition, path) = (
            condition?,
            path.map_or(field?.json().to_string(), |(_, path)| path.to_owned()),
        );
        let operands = node
            .member("value")
            .or(node.member("values"))
            .map(|operands| format!(" {}", operands.json()));
        let message = message.unwrap_or_else(|| {
            format!(
                "This needs `{path}` {}{}.",
                condition.op.name(),
                operands.unwrap_or_default()
            )
        });
        Some(Precondition {
            subject: subject?.0,
            condition,
            message,
        })
    }

    fn risk_rule(
        &self,
        node: &'a Node,
        model: &Model,
        context: Context<'_>,
    ) -> Option<(Condition<Expression>, Risk)> {
        let mut table = Table::of(node, self.problems)?;
        let condition = self.own_condition(&mut table, model, context);
        let level = table
            .require("level")
            .and_then(|node| self.problems.choice(node, "level", &LEVELS));
        table.finish();
        condition.zip(level)
    }

    /// A command outside vaults has none to read or write in.
    fn check_side(&self, at: &Node, tool: &Tool, command: &Command) {
        let in_vault = |id: ModelId| Model::among(&self.models, id).is_some_and(Model::in_vault);
        let named = tool
            .inputs
            .iter()
            .flat_map(|param| param.kind().references());
        let looped = command.effects.iter().filter_map(|effect| {
            if let Each::Stored { model, .. } = effect.each {
                Some(model)
            } else {
                None
            }
        });
        let reaches = command
            .effects
            .iter()
            .map(|effect| effect.model)
            .chain(named)
            .chain(looped)
            .any(in_vault);
        self.problems.require(
            at,
            in_vault(command.model) || !reaches,
            "a command on a model outside vaults cannot reach into one",
        );
    }

    /// Reports a command that could never succeed, or that would ignore one of its inputs.
    fn check_writes(&self, at: &Node, command: &Command) {
        let state = if let Verb::Transition { slot, .. } = command.verb {
            Some(slot)
        } else {
            None
        };
        let slots =
            |set: &[(Slot, Assignment)]| set.iter().map(|(slot, _)| *slot).collect::<Vec<_>>();
        let own: Vec<_> = command
            .input_fields
            .iter()
            .map(|(_, slot)| *slot)
            .chain(slots(&command.set))
            .chain(state)
            .collect();
        self.problems.require(
            at,
            command.verb != Verb::Delete || own.is_empty(),
            "a delete takes no `input_fields`",
        );
        let effects = command
            .effects
            .iter()
            .map(|effect| (effect.model, effect.update.is_none(), slots(&effect.set)));
        for (model, creates, written) in
            effects.chain([(command.model, command.verb == Verb::Create, own)])
        {
            for field in Model::among(&self.models, model)
                .into_iter()
                .flat_map(Model::declared)
            {
                let (code, times) = (
                    field.code(),
                    written.iter().filter(|slot| **slot == field.slot).count(),
                );
                self.problems.require(
                    at,
                    times <= 1,
                    format!("the command gives `{code}` a value twice"),
                );
                if creates && times == 0 && field.param.required && field.param.default.is_none() {
                    self.problems.advise(
                        at,
                        format!("the command never sets `{code}`, which is required"),
                        "add it to `input_fields` or `set`",
                    );
                }
            }
        }
    }
}
