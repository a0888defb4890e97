//! JSON Schemas for arguments. Clients get a plain one that all of them accept, and Aura enforces the full rules.

use crate::outline::Outline;
use crate::plain::{self, Reducer};
use aura_types::limits;
use aura_types::stack::on_deep_stack;
use aura_types::value::expression::Expression;
use aura_types::value::{Json, Kind, Lazy, Param, Rule, coerce};
use jsonschema::{PatternOptions, ValidationError, Validator};
use serde::{Deserialize, Serialize};
use serde_json::{Map, json};
use std::borrow::Cow;
use std::collections::HashMap;

/// A command's own `input_schema`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Declared(Lazy<Compiled>);

/// More than this many are of no help to the caller, or worth repairing.
const FAULTS: usize = 20;
const REPAIRS: usize = 100;

#[derive(Debug)]
struct Compiled {
    schema: Json,
    outline: Outline,
    validator: Validator,
}

impl Compiled {
    fn new(source: &str) -> Result<Self, String> {
        on_deep_stack(|| Self::build(source))?
    }

    fn build(source: &str) -> Result<Self, String> {
        let schema = serde_json::from_str(source).map_err(|error| error.to_string())?;
        let outline = Outline::of(&schema)?;
        // The regex engine runs in linear time, so no pattern can stall a call.
        let options = jsonschema::options()
            .should_validate_formats(true)
            .with_pattern_options(PatternOptions::regex());
        let validator = options.build(&schema).map_err(|error| error.to_string())?;
        Ok(Self {
            schema,
            outline,
            validator,
        })
    }

    /// The first `most` ways in which `arguments` break the schema, or a sentence on why they cannot be given.
    fn errors<'a>(
        &'a self,
        arguments: &'a Json,
        most: usize,
    ) -> Result<Vec<ValidationError<'a>>, String> {
        let steps = self.outline.steps(arguments)?;
        if self.validator.is_valid(arguments) {
            Ok(Vec::new())
        } else if steps > limits::EXPLAINED_SCHEMA_STEPS {
            Err("The arguments break the schema, and are too large to say where. Try a smaller call.".into())
        } else {
            Ok(self.validator.iter_errors(arguments).take(most).collect())
        }
    }
}

/// What becomes of a `null` or `""` inside an argument, where the schema does not allow it.
#[derive(Clone, Copy, PartialEq)]
pub enum Blanks {
    /// It is taken for padding.
    Drop,
    /// It stays, and so the call is refused.
    Keep,
}

impl Declared {
    /// It is compiled on first use. One that does not compile refuses every call.
    pub fn new(schema: &Json) -> Self {
        Self(Lazy::new(&schema.to_string()))
    }

    /// Tests that it compiles, and gives about how much memory its patterns take.
    pub fn check(&self) -> Result<usize, String> {
        Compiled::new(&self.0.source).map(|compiled| compiled.outline.pattern_bytes)
    }

    fn compiled(&self) -> Result<&Compiled, String> {
        self.0.get(Compiled::new)
    }

    /// `given`, with the parts of its JSON arguments that break the schema repaired where that loses nothing: text that
    /// spells a number is that number.
    pub fn repaired<'g>(
        &self,
        inputs: &[Param],
        given: &'g Map<String, Json>,
        blanks: Blanks,
    ) -> Cow<'g, Map<String, Json>> {
        let mut nested = inputs
            .iter()
            .filter(|param| *param.kind() == Kind::Json)
            .peekable();
        let Some(Ok(compiled)) = nested.peek().map(|_| self.compiled()) else {
            return Cow::Borrowed(given);
        };
        let mut arguments = Json::Object(given.clone());
        let Ok(errors) = compiled.errors(&arguments, REPAIRS) else {
            return Cow::Borrowed(given);
        };
        let faulty: Vec<_> = errors
            .into_iter()
            .map(|error| error.instance_path().as_str().to_owned())
            .collect();
        let mut listed = HashMap::new();
        for place in faulty {
            let Some((parent, name)) = place.rsplit_once('/') else {
                continue;
            };
            let Some(param) = nested
                .clone()
                .find(|param| place.split('/').nth(1) == Some(&param.code))
            else {
                continue;
            };
            if blanks == Blanks::Drop
                && arguments
                    .pointer(&place)
                    .is_some_and(|json| json.is_null() || json == "")
            {
                arguments
                    .pointer_mut(parent)
                    .and_then(Json::as_object_mut)
                    .map(|members| members.shift_remove(name));
                continue;
            }
            let listed = listed.entry(&param.code).or_insert_with(|| {
                let declared = property(&compiled.schema, &param.code).unwrap_or(&Json::Null);
                Json::from(Reducer::new(&compiled.schema).plain(declared, "object"))
            });
            let wanted = place
                .split('/')
                .skip(2)
                .try_fold(&*listed, |at, step| at.get("items").or(property(at, step)));
            wanted
                .zip(arguments.pointer_mut(&place))
                .into_iter()
                .for_each(|(wanted, json)| plain::conform(wanted, json));
        }
        Cow::Owned(if let Json::Object(members) = arguments {
            members
        } else {
            Map::new()
        })
    }

    /// A sentence for each way in which the declared arguments among `given` break the schema.
    pub fn faults(&self, inputs: &[Param], given: &Map<String, Json>) -> Vec<String> {
        let compiled = match self.compiled() {
            Ok(compiled) => compiled,
            Err(fault) => {
                return vec![format!(
                    "This tool cannot be called until its `input_schema` is mended: {fault}."
                )];
            }
        };
        let argument = |param: &Param| {
            let json = given
                .get(param.code.as_str())
                .filter(|json| !param.rule.means_absent(json))?;
            let declared_type = property(&compiled.schema, &param.code)
                .and_then(|property| property.get("type")?.as_str());
            let typed = match (declared_type.unwrap_or(param.kind().json_type()), json) {
                ("string", Json::Number(digits)) if param.kind().is_number() => {
                    Some(digits.as_str().into())
                }
                (wanted, json) => coerce(json, wanted),
            };
            Some((
                param.code.to_string(),
                typed.unwrap_or_else(|| json.clone()),
            ))
        };
        let arguments = Json::Object(inputs.iter().filter_map(argument).collect());
        let sentence = |error: ValidationError<'_>| {
            let path = error
                .instance_path()
                .as_str()
                .trim_start_matches('/')
                .replace('/', ".");
            error
                .masked_with(if path.is_empty() {
                    "the input".to_owned()
                } else {
                    format!("`{path}`")
                })
                .to_string()
        };
        match compiled.errors(&arguments, FAULTS) {
            Ok(errors) => errors.into_iter().map(sentence).collect(),
            Err(fault) => vec![fault],
        }
    }

    /// Adds what the declaration says, as far as it is plain, to a derived schema.
    pub fn refine(&self, derived: &mut Json) {
        let Ok(schema) = serde_json::from_str::<Json>(&self.0.source) else {
            return;
        };
        let mut reducer = Reducer::new(&schema);
        for (name, listed) in derived
            .get_mut("properties")
            .and_then(Json::as_object_mut)
            .into_iter()
            .flatten()
        {
            let (Some(declared), Some(listed)) = (property(&schema, name), listed.as_object_mut())
            else {
                continue;
            };
            let derived_type = listed
                .get("type")
                .and_then(Json::as_str)
                .unwrap_or_default();
            let is_open = derived_type == "object" && !listed.contains_key("properties");
            let mut declared = reducer.plain(declared, derived_type);
            let is_scalar = declared
                .get("type")
                .is_some_and(|kind| kind != "object" && kind != "array");
            declared.retain(|key, _| {
                is_open
                    || is_scalar
                    || !matches!(key.as_str(), "type" | "items" | "properties" | "required")
            });
            listed.extend(declared);
        }
    }
}

fn property<'a>(schema: &'a Json, name: &str) -> Option<&'a Json> {
    schema.get("properties")?.get(name)
}

pub fn object<'p>(params: impl Iterator<Item = &'p Param>) -> Json {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for param in params {
        let mut schema = rule(&param.rule);
        schema.extend(
            param
                .description
                .as_ref()
                .map(|text| ("description".to_owned(), text.as_str().into())),
        );
        if let Some(Expression::Literal(value)) = &param.default {
            schema.insert("default".into(), value.shown(param.kind()).json());
        }
        if param.required && param.default.is_none() {
            required.push(param.code.as_str());
        }
        properties.insert(param.code.to_string(), schema.into());
    }
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

fn rule(of: &Rule) -> Map<String, Json> {
    let mut schema = Map::from_iter([("type".to_owned(), of.kind.json_type().into())]);
    let mut set =
        |key: &str, value: Option<Json>| schema.extend(value.map(|value| (key.to_owned(), value)));
    let (shortest, longest) = if let Kind::List(_) = of.kind {
        ("minItems", "maxItems")
    } else {
        ("minLength", "maxLength")
    };
    set(shortest, of.min_length.map(Json::from));
    set(longest, of.max_length.map(Json::from));
    set(
        "pattern",
        of.pattern
            .as_ref()
            .map(|pattern| pattern.source.as_ref().into()),
    );
    match &of.kind {
        Kind::Integer => {
            set(
                "minimum",
                of.min.as_ref().map(|min| min.shown(&of.kind).json()),
            );
            set(
                "maximum",
                of.max.as_ref().map(|max| max.shown(&of.kind).json()),
            );
        }
        Kind::Enum(choices) => set(
            "enum",
            Some(choices.iter().map(|choice| choice.as_str()).collect()),
        ),
        Kind::Date => set("format", Some("date".into())),
        Kind::Datetime => set("format", Some("date-time".into())),
        Kind::Email => set("format", Some("email".into())),
        Kind::List(item) => set("items", Some(rule(item).into())),
        Kind::Object(params) => {
            if let Json::Object(members) = object(params.iter()) {
                return members;
            }
        }
        _ => {}
    }
    schema
}
