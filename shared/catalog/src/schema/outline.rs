//! How the parts of a JSON Schema lead to each other.
//!
//! The validator recurses and repeats itself as a schema tells it to, and cannot be stopped. So its work is counted
//! first: here for the schema alone when it is compiled, and in `steps` for each call's arguments.

use super::weight::{check_numbers, weight};
use aura_types::limits;
use aura_types::value::Json;
use aura_types::value::pattern::{self, PatternSize};
use referencing::{Draft, Registry, Resolver};
use serde_json::Map;
use std::collections::HashMap;

/// The validator's own base for a schema that has no `$id`.
const BASE_URI: &str = "json-schema:///";
const MEGABYTE: usize = 1 << 20;

/// A place in `Outline::parts`.
pub type PartId = usize;

pub const ROOT: PartId = 0;

#[derive(Debug)]
pub struct Outline {
    pub parts: Vec<Part>,
    /// About how much memory its patterns take when compiled.
    pub pattern_bytes: usize,
}

/// One subschema, with those that it applies. Where that depends on the value, it has all that it may apply.
#[derive(Debug, Default)]
pub struct Part {
    pub to_same_value: Vec<PartId>,
    pub to_named_member: HashMap<String, PartId>,
    pub to_other_members: Vec<PartId>,
    pub to_every_member: Vec<PartId>,
    pub to_every_name: Vec<PartId>,
    pub to_first_items: Vec<PartId>,
    pub to_other_items: Vec<PartId>,
    pub to_every_item: Vec<PartId>,
    /// What it compares a value with, and copies into an error.
    pub own_bytes: usize,
    /// The size of the pattern that a text must match.
    pub text_positions: usize,
    /// The size of the patterns that each member's name is matched with.
    pub name_positions: usize,
    pub has_unevaluated: bool,
}

impl Outline {
    pub fn of(schema: &Json) -> Result<Self, String> {
        check_numbers(schema)?;
        let draft = Draft::default().detect(schema);
        let registry = Registry::new()
            .add(BASE_URI, draft.create_resource_ref(schema))
            .and_then(|registry| {
                registry
                    .draft(draft)
                    .retrieve_known_draft_meta_schemas(true)
                    .prepare()
            })
            .map_err(|error| error.to_string())?;
        let base = referencing::uri::from_str(BASE_URI).map_err(|error| error.to_string())?;
        let root = Context {
            resolver: registry.resolver(base),
            draft,
        };
        let mut reader = Reader::default();
        reader.enter(schema, &root)?;
        let parts = reader.read_parts()?;
        // With two, where a reference leads would depend on the way to it.
        if reader.dynamic_anchors > 1 {
            return Err("it has more than one dynamic anchor".into());
        }
        let outline = Self {
            parts,
            pattern_bytes: reader.pattern_bytes,
        };
        let mut known = HashMap::new();
        for id in 0..outline.parts.len() {
            outline.spread(id, 0, &mut known)?;
        }
        Ok(outline)
    }

    /// How far a part leads on one and the same value. `above` parts lead to it, so a cycle ends as a long chain.
    fn spread(
        &self,
        id: PartId,
        above: usize,
        known: &mut HashMap<PartId, Spread>,
    ) -> Result<Spread, String> {
        let too_long = || {
            format!(
                "its `$ref`s and combinations form a cycle, or a chain of more than {} parts",
                limits::SCHEMA_CHAIN
            )
        };
        if let Some(spread) = known.get(&id) {
            return Ok(*spread);
        }
        if above == limits::SCHEMA_CHAIN {
            return Err(too_long());
        }
        let mut spread = Spread { chain: 1, parts: 1 };
        let applied = self
            .parts
            .get(id)
            .map_or(&[][..], |part| &part.to_same_value);
        for next in applied {
            let next = self.spread(*next, above + 1, known)?;
            spread.chain = spread.chain.max(next.chain + 1);
            spread.parts += next.parts;
        }
        if spread.chain > limits::SCHEMA_CHAIN {
            return Err(too_long());
        }
        if spread.parts > limits::SCHEMA_PARTS {
            return Err(format!(
                "its `$ref`s multiply to more than {} parts for one value",
                limits::SCHEMA_PARTS
            ));
        }
        known.insert(id, spread);
        Ok(spread)
    }
}

#[derive(Clone, Copy)]
struct Spread {
    /// The longest row of parts that each lead to the next.
    chain: usize,
    /// How many parts are applied in all.
    parts: usize,
}

/// What the references in a subschema are resolved against.
#[derive(Clone)]
struct Context<'s> {
    resolver: Resolver<'s>,
    draft: Draft,
}

/// Finds the parts with a list of work, as a chain of references can be longer than the stack is deep.
#[derive(Default)]
struct Reader<'s> {
    found: Vec<(&'s Json, Context<'s>)>,
    ids: HashMap<*const Json, PartId>,
    patterns: HashMap<&'s str, usize>,
    pattern_bytes: usize,
    dynamic_anchors: usize,
}

impl<'s> Reader<'s> {
    /// Reading a part finds those that it leads to, so this goes on until all that are found are read.
    fn read_parts(&mut self) -> Result<Vec<Part>, String> {
        let mut parts = Vec::new();
        while let Some((schema, context)) = self.found.get(parts.len()).cloned() {
            let part = match schema.as_object() {
                Some(keywords) => self.part(keywords, &context)?,
                None => Part::default(),
            };
            parts.push(part);
        }
        Ok(parts)
    }

    fn part(
        &mut self,
        keywords: &'s Map<String, Json>,
        context: &Context<'s>,
    ) -> Result<Part, String> {
        let mut part = Part::default();
        for (keyword, value) in keywords {
            if matches!(
                keyword.as_str(),
                "enum" | "const" | "not" | "required" | "dependentRequired" | "dependencies"
            ) {
                part.own_bytes += weight(value);
            }
            part.has_unevaluated |= keyword.starts_with("unevaluated");
            match (keyword.as_str(), value) {
                ("$ref" | "$dynamicRef" | "$recursiveRef", Json::String(reference)) => {
                    part.to_same_value.push(self.follow(reference, context)?);
                }
                ("$dynamicAnchor" | "$recursiveAnchor", _) => self.dynamic_anchors += 1,
                ("allOf" | "anyOf" | "oneOf", Json::Array(schemas)) => {
                    part.to_same_value.extend(self.enter_all(schemas, context)?);
                }
                ("dependentSchemas" | "dependencies", Json::Object(schemas)) => {
                    part.to_same_value
                        .extend(self.enter_all(schemas.values(), context)?);
                }
                ("not" | "if" | "then" | "else", _) => {
                    part.to_same_value.push(self.enter(value, context)?)
                }
                ("properties", Json::Object(schemas)) => {
                    for (name, schema) in schemas {
                        part.to_named_member
                            .insert(name.clone(), self.enter(schema, context)?);
                    }
                }
                ("patternProperties", Json::Object(schemas)) => {
                    for (pattern, schema) in schemas {
                        part.name_positions += self.positions(pattern)?;
                        part.to_every_member.push(self.enter(schema, context)?);
                    }
                }
                ("additionalProperties" | "unevaluatedProperties", _) => {
                    part.to_other_members.push(self.enter(value, context)?);
                }
                ("propertyNames", _) => part.to_every_name.push(self.enter(value, context)?),
                ("prefixItems" | "items", Json::Array(schemas))
                    if part.to_first_items.is_empty() =>
                {
                    part.to_first_items = self.enter_all(schemas, context)?;
                }
                ("prefixItems" | "items", Json::Array(schemas)) => {
                    part.to_every_item.extend(self.enter_all(schemas, context)?);
                }
                ("additionalItems", _) => part.to_other_items.push(self.enter(value, context)?),
                ("items" | "contains" | "unevaluatedItems", _) => {
                    part.to_every_item.push(self.enter(value, context)?)
                }
                ("pattern", Json::String(pattern)) => {
                    part.text_positions = self.positions(pattern)?;
                    part.own_bytes += pattern.len();
                }
                _ => {}
            }
        }
        Ok(part)
    }

    fn follow(&mut self, reference: &str, context: &Context<'s>) -> Result<PartId, String> {
        let (schema, resolver, draft) = context
            .resolver
            .lookup(reference)
            .map_err(|error| error.to_string())?
            .into_inner();
        self.add(schema, Context { resolver, draft })
    }

    fn enter(&mut self, schema: &'s Json, outer: &Context<'s>) -> Result<PartId, String> {
        let draft = outer.draft.detect(schema);
        let resolver = outer
            .resolver
            .in_subresource(draft.create_resource_ref(schema));
        self.add(
            schema,
            Context {
                resolver: resolver.map_err(|error| error.to_string())?,
                draft,
            },
        )
    }

    fn enter_all(
        &mut self,
        schemas: impl IntoIterator<Item = &'s Json>,
        outer: &Context<'s>,
    ) -> Result<Vec<PartId>, String> {
        schemas
            .into_iter()
            .map(|schema| self.enter(schema, outer))
            .collect()
    }

    fn add(&mut self, schema: &'s Json, context: Context<'s>) -> Result<PartId, String> {
        let next = self.found.len();
        let id = *self.ids.entry(std::ptr::from_ref(schema)).or_insert(next);
        if id == next {
            self.found.push((schema, context));
        }
        if self.found.len() > limits::SCHEMA_PARTS {
            return Err(format!("it has more than {} parts", limits::SCHEMA_PARTS));
        }
        Ok(id)
    }

    fn positions(&mut self, source: &'s str) -> Result<usize, String> {
        if let Some(positions) = self.patterns.get(source) {
            return Ok(*positions);
        }
        pattern::check_length(source)?;
        // The validator decides whether a pattern is valid, and takes some lookaheads that the engine does not.
        let pieces = jsonschema_regex::split_leading_lookaheads(source)
            .unwrap_or_else(|| vec![source.to_owned()]);
        let mut positions = 0;
        for piece in pieces {
            let translated = jsonschema_regex::to_rust_regex(&piece)
                .map_err(|()| format!("`{source}` is not a valid pattern"))?;
            let size = PatternSize::of_translated(&translated)?;
            self.pattern_bytes = self.pattern_bytes.saturating_add(size.bytes());
            if self.pattern_bytes > limits::SCHEMA_PATTERN_BYTES {
                return Err(format!(
                    "its patterns would take more than {} MB",
                    limits::SCHEMA_PATTERN_BYTES / MEGABYTE
                ));
            }
            positions += size.positions;
        }
        self.patterns.insert(source, positions);
        Ok(positions)
    }
}
