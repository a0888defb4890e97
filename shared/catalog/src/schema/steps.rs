//! Counts the work that the validator would do on a call's arguments, before it starts.

use super::outline::{Outline, Part, PartId, ROOT};
use super::weight::{check_numbers, weight};
use aura_types::limits;
use aura_types::value::Json;
use serde_json::Map;

/// Reading or copying this many bytes counts as one step.
const STEP_BYTES: usize = 64;
/// Trying this many characters of a pattern counts as one step.
const STEP_MATCHES: usize = limits::PATTERN_STEPS / limits::SCHEMA_STEPS;
/// To find what is "unevaluated", the validator goes over a part's other keywords again.
const UNEVALUATED_PASSES: usize = 3;

impl Outline {
    /// At most how many steps it takes to check `arguments`.
    pub fn steps(&self, arguments: &Json) -> Result<usize, String> {
        check_numbers(arguments).map_err(|fault| format!("In the arguments, {fault}."))?;
        let mut count = Count {
            outline: self,
            steps: 0,
        };
        let start = Way {
            depth: 0,
            passes: 1,
            path_bytes: 0,
        };
        count.visit(ROOT, arguments, start)?;
        Ok(count.steps)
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
            Json::Object(members) => self.visit_members(part, members, way),
            Json::Array(items) => self.visit_items(part, items, way),
            _ => Ok(()),
        }
    }

    fn visit_members(
        &mut self,
        part: &Part,
        members: &Map<String, Json>,
        outer: Way,
    ) -> Result<(), String> {
        for (name, member) in members {
            let way = Way {
                path_bytes: outer.path_bytes + name.len(),
                ..outer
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
        Ok(())
    }

    fn visit_items(&mut self, part: &Part, items: &[Json], way: Way) -> Result<(), String> {
        for (index, item) in items.iter().enumerate() {
            match part.to_first_items.get(index) {
                Some(first) => self.visit(*first, item, way)?,
                None => self.visit_all(&part.to_other_items, item, way)?,
            }
            self.visit_all(&part.to_every_item, item, way)?;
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
