//! A schema that a definition declares: it checks arguments, repairs them, and adds to what is listed.

use super::merge::Schema;
use super::outline::Outline;
use super::plain::Reducer;
use aura_types::json::at;
use aura_types::stack::on_deep_stack;
use aura_types::value::{Json, Kind, Lazy, Param, coerce};
use aura_types::{Fault, limits};
use jsonschema::{PatternOptions, ValidationError, Validator};
use serde::{Deserialize, Serialize};
use serde_json::Map;
use std::borrow::Cow;
use std::collections::HashMap;

/// A command's own `input_schema`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Declared(Lazy<Compiled>);

/// More than this many are of no help to the caller, or worth repairing.
const FAULTS: usize = 20;
const REPAIRS: usize = 100;
/// The keywords that give the structure of a list or an object.
const STRUCTURE: [&str; 4] = ["type", "items", "properties", "required"];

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

    /// JSON pointers to the parts of `arguments` that are worth repairing.
    fn faulty_places(&self, arguments: &Json) -> Result<Vec<String>, String> {
        let errors = self.errors(arguments, REPAIRS)?;
        Ok(errors
            .iter()
            .map(|error| error.instance_path().as_str().to_owned())
            .collect())
    }

    /// The plain schema of a JSON argument.
    fn plain(&self, name: &str) -> Json {
        let declared = property(&self.schema, name).unwrap_or(&Json::Null);
        Reducer::new(&self.schema).plain(declared, "object").into()
    }

    /// An argument in the type that the schema wants for it, if it can be read as that.
    fn typed(&self, param: &Param, json: &Json) -> Json {
        let declared = property(&self.schema, &param.code).unwrap_or(&Json::Null);
        let wanted = at(declared, "type")
            .as_str()
            .unwrap_or(param.kind().json_type());
        match json {
            Json::Number(digits) if wanted == "string" && param.kind().is_number() => {
                digits.as_str().into()
            }
            _ => coerce(json, wanted).unwrap_or_else(|| json.clone()),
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
        let json_inputs = || inputs.iter().filter(|param| *param.kind() == Kind::Json);
        if json_inputs().next().is_none() {
            return Cow::Borrowed(given);
        }
        let Ok(compiled) = self.compiled() else {
            return Cow::Borrowed(given);
        };
        let mut arguments = Json::Object(given.clone());
        let Ok(places) = compiled.faulty_places(&arguments) else {
            return Cow::Borrowed(given);
        };
        let mut plain_schemas = HashMap::new();
        for place in places {
            // A pointer starts with a slash, and its first step is the argument.
            let mut steps = place.split('/').skip(1);
            let argument = steps.next();
            let Some(param) = json_inputs().find(|param| argument == Some(&param.code)) else {
                continue;
            };
            if blanks == Blanks::Drop && arguments.pointer(&place).is_some_and(is_blank) {
                remove_member(&mut arguments, &place);
                continue;
            }
            let plain = plain_schemas
                .entry(&param.code)
                .or_insert_with(|| compiled.plain(&param.code));
            if let Some(wanted) = part_at(plain, steps)
                && let Some(json) = arguments.pointer_mut(&place)
            {
                conform(wanted, json);
            }
        }
        match arguments {
            Json::Object(members) => Cow::Owned(members),
            _ => Cow::Borrowed(given),
        }
    }

    /// A sentence for each way in which the declared arguments among `given` break the schema.
    pub fn faults(&self, inputs: &[Param], given: &Map<String, Json>) -> Vec<Fault> {
        let compiled = match self.compiled() {
            Ok(compiled) => compiled,
            Err(fault) => {
                return vec![Fault::general(format!(
                    "This tool cannot be called until its `input_schema` is mended: {fault}."
                ))];
            }
        };
        let mut arguments = Map::new();
        for param in inputs {
            if let Some(json) = given.get(param.code.as_str())
                && !param.rule.means_absent(json)
            {
                arguments.insert(param.code.to_string(), compiled.typed(param, json));
            }
        }
        let arguments = Json::Object(arguments);
        match compiled.errors(&arguments, FAULTS) {
            Ok(errors) => errors.iter().map(sentence).collect(),
            Err(fault) => vec![Fault::general(fault)],
        }
    }

    /// Adds what the declaration says, as far as it is plain, to a derived schema.
    pub fn refine(&self, derived: &mut Json) {
        let Ok(schema) = serde_json::from_str::<Json>(&self.0.source) else {
            return;
        };
        let Some(Json::Object(properties)) = derived.get_mut("properties") else {
            return;
        };
        let mut reducer = Reducer::new(&schema);
        for (name, listed) in properties {
            if let Some(declared) = property(&schema, name)
                && let Json::Object(listed) = listed
            {
                refine_property(listed, declared, &mut reducer);
            }
        }
    }
}

fn refine_property<'a>(listed: &mut Schema, declared: &'a Json, reducer: &mut Reducer<'a>) {
    let Some(Json::String(derived_type)) = listed.get("type") else {
        return;
    };
    let is_open = derived_type == "object" && !listed.contains_key("properties");
    let mut plain = reducer.plain(declared, derived_type);
    let is_scalar = plain
        .get("type")
        .is_some_and(|kind| kind != "object" && kind != "array");
    // The structure that a parameter gives is kept.
    if !is_open && !is_scalar {
        plain.retain(|key, _| !STRUCTURE.contains(&key.as_str()));
    }
    listed.extend(plain);
}

fn property<'a>(schema: &'a Json, name: &str) -> Option<&'a Json> {
    schema.get("properties")?.get(name)
}

/// Names the place of an error, and leaves out the value there.
fn sentence(error: &ValidationError<'_>) -> Fault {
    let path = error
        .instance_path()
        .as_str()
        .trim_start_matches('/')
        .replace('/', ".");
    if path.is_empty() {
        return Fault::general(error.masked_with("the input").to_string());
    }
    Fault::of(&path, error.masked_with(format!("`{path}`")).to_string())
}

fn is_blank(json: &Json) -> bool {
    json.is_null() || json == ""
}

/// Does nothing if `place` is an item of a list.
fn remove_member(arguments: &mut Json, place: &str) {
    if let Some((parent, name)) = place.rsplit_once('/')
        && let Some(Json::Object(members)) = arguments.pointer_mut(parent)
    {
        members.shift_remove(name);
    }
}

/// The part of a plain schema that describes the value at the end of `steps`.
fn part_at<'a, 's>(plain: &'a Json, steps: impl Iterator<Item = &'s str>) -> Option<&'a Json> {
    let mut part = plain;
    for step in steps {
        part = part.get("items").or(property(part, step))?;
    }
    Some(part)
}

/// Reads the text in `given` as what `plain` wants there.
fn conform(plain: &Json, given: &mut Json) {
    let kind = at(plain, "type").as_str().unwrap_or("string");
    if let Some(spelled) = coerce(given, kind) {
        *given = spelled;
    } else if kind == "string"
        && let Json::Number(digits) = given
    {
        *given = digits.as_str().into();
    }
    match given {
        Json::Array(items) => {
            if let Some(schema) = plain.get("items") {
                for item in items {
                    conform(schema, item);
                }
            }
        }
        Json::Object(members) => {
            for (name, member) in members {
                if let Some(schema) = property(plain, name) {
                    conform(schema, member);
                }
            }
        }
        _ => {}
    }
}
