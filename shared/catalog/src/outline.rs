//! How the parts of a JSON Schema lead to each other.
//!
//! The validator recurses and repeats itself as a schema tells it to, and cannot be stopped. So its work is counted here
//! first: for the schema alone when it is compiled, and for each call's arguments before they are checked.

use aura_types::limits;
use aura_types::value::Json;
use aura_types::value::pattern::{self, PatternSize};
use referencing::{Draft, Registry, Resolver};
use serde_json::Map;
use std::collections::HashMap;

/// The validator's own base for a schema that has no `$id`.
const BASE_URI: &str = "json-schema:///";
/// Reading or copying this many bytes counts as one step.
const STEP_BYTES: usize = 64;
/// Trying this many characters of a pattern counts as one step.
const STEP_MATCHES: usize = limits::PATTERN_STEPS / limits::SCHEMA_STEPS;
/// What a JSON value weighs, besides its text.
const VALUE_BYTES: usize = 16;
/// To find what is "unevaluated", the validator goes over a part's other keywords again.
const UNEVALUATED_PASSES: usize = 3;

/// A place in `Outline::parts`.
type PartId = usize;

#[derive(Debug)]
pub struct Outline {
    /// The root is first.
    parts: Vec<Part>,
    /// About how much memory its patterns take when compiled.
    pub pattern_bytes: usize,
}

/// One subschema, with those that it applies. Where that depends on the value, it has all that it may apply.
#[derive(Debug, Default)]
struct Part {
    to_same_value: Vec<PartId>,
    to_named_member: HashMap<String, PartId>,
    to_other_members: Vec<PartId>,
    to_every_member: Vec<PartId>,
    to_every_name: Vec<PartId>,
    to_first_items: Vec<PartId>,
    to_other_items: Vec<PartId>,
    to_every_item: Vec<PartId>,
    /// What it compares a value with, and copies into an error.
    own_bytes: usize,
    text_positions: usize,
    name_positions: usize,
    has_unevaluated: bool,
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
        let mut reader = Reader::default();
        reader.enter(
            schema,
            &Context {
                resolver: registry.resolver(base),
                draft,
            },
        )?;
        let mut parts = Vec::new();
        while let Some((schema, context)) = reader.found.get(parts.len()).cloned() {
            parts.push(match schema.as_object() {
                Some(keywords) => reader.part(keywords, &context)?,
                None => Part::default(),
            });
        }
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

    /// At most how many steps it takes to check `arguments`.
    pub fn steps(&self, arguments: &Json) -> Result<usize, String> {
        check_numbers(arguments).map_err(|fault| format!("In the arguments, {fault}."))?;
        let mut count = Count {
            outline: self,
            steps: 0,
        };
        count.visit(
            0,
            arguments,
            Way {
                depth: 0,
                passes: 1,
                path_bytes: 0,
            },
        )?;
        Ok(count.steps)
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
        for next in self
            .parts
            .get(id)
            .iter()
            .flat_map(|part| &part.to_same_value)
        {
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
    chain: usize,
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
                    limits::SCHEMA_PATTERN_BYTES >> 20
                ));
            }
            positions += size.positions;
        }
        self.patterns.insert(source, positions);
        Ok(positions)
    }
}

/// How the validator comes to a part and a value.
#[derive(Clone, Copy)]
struct Way {
    depth: usize,
    /// How often it may come this way.
    passes: usize,
    /// An error has a copy of the value's path.
    path_bytes: usize,
}

struct Count<'o> {
    outline: &'o Outline,
    steps: usize,
}

impl Count<'_> {
    fn visit(&mut self, id: PartId, value: &Json, mut way: Way) -> Result<(), String> {
        let Some(part) = self.outline.parts.get(id) else {
            return Ok(());
        };
        way.depth += 1;
        if way.depth > limits::SCHEMA_DEPTH {
            return Err(format!(
                "The arguments lead more than {} parts deep into the schema.",
                limits::SCHEMA_DEPTH
            ));
        }
        if part.has_unevaluated {
            way.passes = way.passes.saturating_mul(UNEVALUATED_PASSES);
        }
        self.add(part.steps(value, way).saturating_mul(way.passes))?;
        self.visit_all(&part.to_same_value, value, way)?;
        match value {
            Json::Object(members) => {
                for (name, member) in members {
                    let way = Way {
                        path_bytes: way.path_bytes + name.len(),
                        ..way
                    };
                    match part.to_named_member.get(name) {
                        Some(named) => self.visit(*named, member, way)?,
                        None => self.visit_all(&part.to_other_members, member, way)?,
                    }
                    self.visit_all(&part.to_every_member, member, way)?;
                    for id in &part.to_every_name {
                        self.visit(*id, &Json::from(name.as_str()), way)?;
                    }
                }
            }
            Json::Array(items) => {
                for (at, item) in items.iter().enumerate() {
                    match part.to_first_items.get(at) {
                        Some(first) => self.visit(*first, item, way)?,
                        None => self.visit_all(&part.to_other_items, item, way)?,
                    }
                    self.visit_all(&part.to_every_item, item, way)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn visit_all(&mut self, ids: &[PartId], value: &Json, way: Way) -> Result<(), String> {
        for id in ids {
            self.visit(*id, value, way)?;
        }
        Ok(())
    }

    fn add(&mut self, steps: usize) -> Result<(), String> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > limits::SCHEMA_STEPS {
            let most = limits::SCHEMA_STEPS;
            return Err(format!(
                "Checking the arguments against the schema would take more than {most} steps."
            ));
        }
        Ok(())
    }
}

impl Part {
    /// Those of its own keywords, without the parts that it applies.
    fn steps(&self, value: &Json, way: Way) -> usize {
        let matches = match value {
            Json::String(text) => text.len().saturating_mul(self.text_positions),
            Json::Object(members) => members
                .keys()
                .map(String::len)
                .sum::<usize>()
                .saturating_mul(self.name_positions),
            _ => 0,
        };
        1 + (self.own_bytes + way.path_bytes + weight(value)) / STEP_BYTES + matches / STEP_MATCHES
    }
}

/// About how many bytes it takes to copy or compare.
pub fn weight(json: &Json) -> usize {
    let content = match json {
        Json::String(text) => text.len(),
        Json::Array(items) => items.iter().map(weight).sum(),
        Json::Object(members) => members
            .iter()
            .map(|(name, member)| name.len() + weight(member))
            .sum(),
        Json::Number(digits) => digits.as_str().len(),
        Json::Null | Json::Bool(_) => 0,
    };
    VALUE_BYTES + content
}

/// The validator computes exactly, and would spell out `1e999999` to do so.
fn check_numbers(json: &Json) -> Result<(), String> {
    match json {
        Json::Array(items) => items.iter().try_for_each(check_numbers),
        Json::Object(members) => members.values().try_for_each(check_numbers),
        Json::Number(number) => {
            let most = limits::SCHEMA_DIGITS;
            let (digits, exponent) = number
                .as_str()
                .split_once(['e', 'E'])
                .unwrap_or((number.as_str(), "0"));
            let is_moderate = exponent
                .parse::<isize>()
                .is_ok_and(|exponent| exponent.unsigned_abs() <= most);
            if is_moderate && digits.len() <= most {
                Ok(())
            } else {
                Err(format!(
                    "a number has at most {most} digits, and an exponent of at most {most}"
                ))
            }
        }
        _ => Ok(()),
    }
}
