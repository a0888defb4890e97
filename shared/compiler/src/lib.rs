//! Compiles an app's files to a catalog, or reports everything that is wrong with them.

mod command;
mod computed;
mod effect;
mod expression;
mod field;
mod ids;
mod input;
mod model;
mod node;
mod problem;
mod query;
mod role;
mod sensitive;
mod service;
mod size;
mod table;

pub use ids::{AppIds, ModelIds, RoleIds};
pub use problem::Problem;

use aura_catalog::Builtins;
use aura_catalog::{Catalog, Model, Rename, Risk, Service, Settings, Tool};
use aura_types::{Error, ModelId, Name, Permission, Slot, suggest};
use jiff::tz::TimeZone;
use node::Node;
use problem::Problems;
use serde::{Deserialize, Serialize};
use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use table::Table;

/// One file of an app.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub path: String,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DefinitionKind {
    Settings,
    Model,
    Command,
    Query,
    Role,
    Service,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Published,
    Draft,
}

/// One definition, with a fingerprint of its content that ignores layout and comments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Definition {
    pub kind: DefinitionKind,
    pub code: Name,
    pub status: Status,
    pub fingerprint: String,
}

pub struct App {
    pub catalog: Catalog,
    pub definitions: Vec<Definition>,
}

/// Checks an app on its own, and gives its definitions.
pub fn validate(sources: &[Source], builtins: Builtins) -> Result<Vec<Definition>, Vec<Problem>> {
    compile(sources, &AppIds::default(), Occasion::Apply, builtins).map(|app| app.definitions)
}

/// Why an app is compiled.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Apply,
    /// An earlier version's files become a new version. The ids come with the codes that they had then.
    Restore,
    /// A stored app's catalog is needed, and no cached one is at hand.
    Reopen,
}

/// Compiles a stored app to the catalog that it had, but for an unfinished apply.
pub fn reopen(sources: &[Source], ids: &AppIds, builtins: Builtins) -> aura_types::Result<Catalog> {
    let broken = |problems: Vec<Problem>| {
        Error::internal(format!("a stored app does not compile: {problems:?}"))
    };
    let mut catalog = compile(sources, ids, Occasion::Reopen, builtins)
        .map_err(broken)?
        .catalog;
    for model in &mut catalog.models {
        // No record would have its entries under a new id, so queries would miss them all.
        let Some(stored) = ids.model(model.id).filter(|stored| stored.covers(model)) else {
            return Err(Error::internal(format!(
                "the stored model {} would need ids that it lacks",
                model.code
            )));
        };
        // The defaults that an apply gives to stored records cannot be told from the sources.
        model.derived = stored.derived.clone();
    }
    Ok(Catalog {
        version: ids.version,
        abandoned: ids.abandoned.clone(),
        ..catalog
    })
}

/// Models, fields and derived data that `previous` already has keep their ids, and so their stored data.
pub fn compile(
    sources: &[Source],
    previous: &AppIds,
    occasion: Occasion,
    builtins: Builtins,
) -> Result<App, Vec<Problem>> {
    match aura_types::stack::on_deep_stack(|| {
        compile_sources(sources, previous, occasion, builtins)
    }) {
        Ok(compiled) => compiled,
        Err(message) => {
            let file = sources
                .first()
                .map_or_else(String::new, |source| source.path.clone());
            Err(vec![Problem {
                file,
                line: 1,
                column: 1,
                span: 0..0,
                message,
                help: None,
            }])
        }
    }
}

fn compile_sources(
    sources: &[Source],
    previous: &AppIds,
    occasion: Occasion,
    builtins: Builtins,
) -> Result<App, Vec<Problem>> {
    let problems = Problems::new(sources);
    let documents: Vec<Node> = sources
        .iter()
        .enumerate()
        .flat_map(|(at, source)| node::parse(at, source, &problems))
        .collect();
    // A file that does not parse would make every name that it defines look unknown.
    problems.finish()?;

    let mut compiler = Compiler {
        problems: &problems,
        previous,
        builtins,
        is_new_apply: occasion != Occasion::Reopen,
        follows_renames: occasion == Occasion::Apply,
        renames: Vec::new(),
        last_id: previous.last_id,
        settings: Settings::default(),
        models: Vec::new(),
        services: Vec::new(),
        counted: RefCell::default(),
        reserved: Cell::new(0),
        broken: BTreeSet::new(),
        used_permissions: BTreeSet::new(),
        tools: HashMap::new(),
        model_nodes: Vec::new(),
    };
    let mut entries = compiler.entries(&documents);
    if entries.is_empty() && problems.reported() == 0 {
        problems.add(
            &Node {
                file: 0,
                span: 0..0,
                shape: node::Shape::Null,
            },
            "the app defines nothing",
        );
    }
    let definitions = entries
        .iter()
        .map(|entry| entry.definition.clone())
        .collect();
    let mut take = |kind| {
        entries
            .extract_if(.., |entry| entry.definition.kind == kind)
            .collect::<Vec<_>>()
    };
    take(DefinitionKind::Settings)
        .into_iter()
        .for_each(|entry| compiler.settings(entry.table));
    compiler.models(take(DefinitionKind::Model));
    // Queries come first, as the running totals that they add are part of what a command writes.
    take(DefinitionKind::Query)
        .into_iter()
        .for_each(|entry| compiler.query(entry));
    take(DefinitionKind::Service)
        .into_iter()
        .for_each(|entry| compiler.service(entry));
    compiler.commands(take(DefinitionKind::Command));
    let roles = compiler.roles(take(DefinitionKind::Role));
    problems.finish()?;

    let Compiler {
        last_id,
        settings,
        models,
        services,
        tools,
        renames,
        ..
    } = compiler;
    let mut tools: Vec<_> = tools.into_values().collect();
    tools.sort_by(|a, b| a.name.cmp(&b.name));
    let (version, epoch) = (previous.version + 1, previous.epoch);
    Ok(App {
        catalog: Catalog {
            version,
            epoch,
            last_id,
            settings,
            models,
            tools,
            roles,
            services,
            renames,
            builtins,
            ..Catalog::default()
        },
        definitions,
    })
}

/// Its methods are spread over this folder, a file for each kind of definition. One that gives `None` has
/// reported why.
struct Compiler<'a> {
    problems: &'a Problems<'a>,
    previous: &'a AppIds,
    builtins: Builtins,
    /// A stored app must always compile again, so a check that an earlier build lacked is made only if this is set.
    is_new_apply: bool,
    /// Unset if `previous` already has the codes that the sources use.
    follows_renames: bool,
    renames: Vec<Rename>,
    last_id: u32,
    settings: Settings,
    models: Vec<Model>,
    services: Vec<Service>,
    /// The references by which some command counts or adds up records.
    counted: RefCell<BTreeSet<(ModelId, Slot)>>,
    /// The memory that `reserve` has counted.
    reserved: Cell<usize>,
    /// Models and fields (`model.field`) that have an error already, so that their uses get no second one.
    broken: BTreeSet<String>,
    used_permissions: BTreeSet<Permission>,
    tools: HashMap<Name, Tool>,
    /// Where each model's code is written.
    model_nodes: Vec<(ModelId, &'a Node)>,
}

/// A definition whose code and status have been read, with the rest of its keys.
struct Entry<'a> {
    definition: Definition,
    code: &'a Node,
    table: Table<'a>,
}

impl<'a> Compiler<'a> {
    fn entries(&self, documents: &'a [Node]) -> Vec<Entry<'a>> {
        use DefinitionKind::{Command, Model, Query, Role, Service, Settings};
        let mut nodes = Vec::new();
        for document in documents {
            if document.member("code").is_some() {
                nodes.push((Command, document));
                continue;
            }
            let Some(mut file) = Table::of(document, self.problems) else {
                continue;
            };
            nodes.extend(file.take("settings").map(|node| (Settings, node)));
            for (key, kind) in [
                ("models", Model),
                ("commands", Command),
                ("queries", Query),
                ("roles", Role),
                ("services", Service),
            ] {
                nodes.extend(file.list(key).iter().map(|node| (kind, node)));
            }

            file.take("$schema");
            file.finish();
        }
        let mut first: HashMap<(DefinitionKind, Name), &Node> = HashMap::new();
        let mut entries: Vec<_> = nodes
            .into_iter()
            .filter_map(|(kind, node)| self.entry(kind, node))
            .collect();
        entries.retain(|entry| {
            let Definition { kind, code, .. } = &entry.definition;
            let earlier = *first.entry((*kind, code.clone())).or_insert(entry.code);
            let is_first = std::ptr::eq(earlier, entry.code);
            if !is_first {
                let help = format!("the first is at {}", self.problems.place(earlier));
                self.problems
                    .advise(entry.code, format!("`{code}` is defined twice"), help);
            }
            is_first
        });
        entries
    }

    fn entry(&self, kind: DefinitionKind, node: &'a Node) -> Option<Entry<'a>> {
        if self.is_new_apply {
            self.check_lengths(node)?;
        }
        let mut table = Table::of(node, self.problems)?;
        let (code_node, code) = match kind {
            DefinitionKind::Settings => (node, "settings".into()),
            DefinitionKind::Model | DefinitionKind::Service => table
                .require("code")
                .and_then(|node| Some((node, self.problems.identifier(node)?)))?,
            _ => table
                .require("code")
                .and_then(|node| Some((node, self.problems.dotted_code(node)?)))?,
        };
        let statuses = [("published", Status::Published), ("draft", Status::Draft)];
        let status = match kind {
            DefinitionKind::Command | DefinitionKind::Query => table.choice("status", &statuses),
            _ => None,
        };
        let mut content = node.json();
        content.sort_all_objects();
        let fingerprint = blake3::hash(content.to_string().as_bytes())
            .to_hex()
            .chars()
            .take(32)
            .collect();
        let definition = Definition {
            kind,
            code,
            status: status.unwrap_or(Status::Published),
            fingerprint,
        };
        Some(Entry {
            definition,
            code: code_node,
            table,
        })
    }

    fn settings(&mut self, mut table: Table<'a>) {
        if let Some((node, name)) = table
            .take("time_zone")
            .and_then(|node| Some((node, self.problems.text(node)?)))
        {
            match TimeZone::get(name) {
                Ok(zone) => self.settings.zone = zone,
                Err(_) => {
                    let zones: Vec<_> = jiff::tz::db()
                        .available()
                        .map(|zone| zone.to_string())
                        .collect();
                    let nearest = suggest::nearest(name, zones.iter().map(String::as_str))
                        .unwrap_or("Europe/Lisbon");
                    self.problems.advise(
                        node,
                        format!("unknown time zone `{name}`"),
                        format!("use a name such as `{nearest}`"),
                    );
                }
            }
        }
        let levels = [("L1", Risk::L1), ("L2", Risk::L2), ("L3", Risk::L3)];
        self.settings.approval_from = table.choice("approval_from", &levels).unwrap_or(Risk::L3);
        self.settings.require_verified_email = table.flag("require_verified_email");
        table.finish();
    }

    /// `in_vault` if it is asked for by a vault's model, or by a command or query on one.
    fn permission(&mut self, node: &Node, in_vault: bool) -> Option<Permission> {
        let code = self.problems.text(node)?;
        let Some(permission) = Permission::exact(code) else {
            self.problems.advise(
                node,
                format!("`{code}` is not a permission"),
                "write it as <module>.<resource>.<action>",
            );
            return None;
        };
        self.used_permissions.insert(permission.clone());
        Some(permission.in_vault(in_vault))
    }

    fn add_tool(&mut self, at: &Node, tool: Tool) {
        if let Some(other) = self
            .tools
            .get(&tool.name)
            .or_else(|| self.builtins.named(&tool.name))
        {
            let message = format!(
                "`{}` and `{}` would both be listed as `{}`",
                tool.code, other.code, tool.name
            );
            return self.problems.advise(at, message, "rename one of them");
        }
        self.tools.insert(tool.name.clone(), tool);
    }

    fn next_id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }
}
