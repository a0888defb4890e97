//! Puts ids in place of the keys and emails among a call's arguments, so that every later step sees only ids.
//!
//! Which operands of a `where` are ids is known only once it is compiled, so the query resolves those itself.

use aura_catalog::{Action, Added, Alias, Model};
use aura_engine::access::Access;
use aura_engine::aliases::{self, Resolved};
use aura_engine::call::Call;
use aura_engine::record::not_found;
use aura_types::value::{Json, Kind, Rule, Value, coerce};
use aura_types::{Code, Error, Id, Name, Result};

/// What has become of a call's aliases. It is empty for a call that has none.
#[derive(Default)]
pub(super) struct Aliased {
    /// The call as approvals and the trail keep it. Only an unknown alias stays as it was sent.
    pub call: Option<Call>,
    /// The arguments to check, where an unknown alias is the nil id, which nothing has.
    arguments: Option<Json>,
    /// Each argument that has an alias in it, as it was sent.
    sent: Vec<(Name, Value)>,
    refusal: Option<Error>,
}

impl Aliased {
    pub fn arguments(&self) -> Option<&Json> {
        self.arguments.as_ref()
    }

    pub fn as_sent(&self, argument: &str) -> Option<&Value> {
        let (_, value) = self.sent.iter().find(|(name, _)| name == argument)?;
        Some(value)
    }

    /// It is left until a call is known to be no repeat, since the first may have done away with the key.
    pub fn refuse_unknown(&self) -> Result<()> {
        match &self.refusal {
            Some(refusal) => Err(refusal.clone()),
            None => Ok(()),
        }
    }
}

/// An alias, and where it is in the arguments.
struct Found<'t> {
    alias: Alias,
    argument: &'t Name,
    within: Vec<Step<'t>>,
}

#[derive(Clone, Copy)]
enum Step<'t> {
    Member(&'t str),
    Item(usize),
}

pub(super) async fn replace(access: &Access<'_>) -> Result<Aliased> {
    let found = find(access);
    if found.is_empty() {
        return Ok(Aliased::default());
    }
    let wanted = found.iter().map(|found| found.alias.clone()).collect();
    let resolved = Box::pin(aliases::resolve(access, wanted)).await?;
    with_ids(access, &found, &resolved)
}

fn with_ids(access: &Access<'_>, found: &[Found<'_>], resolved: &Resolved) -> Result<Aliased> {
    let mut aliased = Aliased::default();
    let mut call = access.call().clone();
    let mut arguments = call.arguments.clone();
    // To a query, an unknown alias is a value that no record has.
    let is_query = matches!(access.tool().action, Action::Query(_));
    for found in found {
        if aliased.as_sent(found.argument).is_none()
            && let Some(mut sent) = call.arguments.get(found.argument.as_str()).cloned()
        {
            sent.sort_all_objects();
            let sent = Value::Json(sent.to_string());
            aliased.sent.push((found.argument.clone(), sent));
        }
        let id = resolved.get(&found.alias).copied();
        found.put(&mut arguments, id.unwrap_or_default());
        match id {
            Some(id) => found.put(&mut call.arguments, id),
            None if is_query || aliased.refusal.is_some() => {}
            None => aliased.refusal = Some(found.unknown(access)?),
        }
    }
    aliased.call = Some(call);
    aliased.arguments = Some(arguments);
    Ok(aliased)
}

fn find<'t>(access: &Access<'t>) -> Vec<Found<'t>> {
    let tool = access.tool();
    let mut found = Vec::new();
    let Some(model) = tool.model() else {
        return found;
    };
    for param in tool.params() {
        let Some(given) = access.call().arguments.get(param.code.as_str()) else {
            continue;
        };
        let mut search = Search {
            models: &access.catalog().models,
            argument: &param.code,
            within: Vec::new(),
            found: &mut found,
        };
        if *param.kind() == Kind::Id && param.code == Added::Target.name() {
            search.look_at(&Kind::Reference(model), given);
        } else {
            search.look_in(&param.rule, given);
        }
    }
    found
}

/// Goes through one argument. What is malformed is passed over, and left for the next step to refuse.
struct Search<'s, 't> {
    models: &'t [Model],
    argument: &'t Name,
    within: Vec<Step<'t>>,
    found: &'s mut Vec<Found<'t>>,
}

impl<'t> Search<'_, 't> {
    fn look_in(&mut self, rule: &'t Rule, given: &Json) {
        if !matches!(rule.kind, Kind::List(_) | Kind::Object(_)) {
            return self.look_at(&rule.kind, given);
        }
        let spelled = coerce(given, rule.kind.json_type());
        match (&rule.kind, spelled.as_ref().unwrap_or(given)) {
            (Kind::List(item), Json::Array(items))
                if rule.max_length.is_none_or(|most| items.len() <= most) =>
            {
                for (position, json) in items.iter().enumerate() {
                    self.step(Step::Item(position), item, json);
                }
            }
            (Kind::Object(params), Json::Object(members)) => {
                for param in params {
                    if let Some(json) = members.get(param.code.as_str()) {
                        self.step(Step::Member(&param.code), &param.rule, json);
                    }
                }
            }
            _ => {}
        }
    }

    fn step(&mut self, step: Step<'t>, rule: &'t Rule, given: &Json) {
        self.within.push(step);
        self.look_in(rule, given);
        self.within.pop();
    }

    fn look_at(&mut self, kind: &Kind, given: &Json) {
        if let Some(alias) = Alias::read(self.models, kind, given) {
            self.found.push(Found {
                alias,
                argument: self.argument,
                within: self.within.clone(),
            });
        }
    }
}

impl Found<'_> {
    fn put(&self, arguments: &mut Json, id: Id) {
        if let Some(json) = self.place_in(arguments) {
            *json = id.to_string().into();
        }
    }

    /// A list or an object on the way that was sent as text becomes what it spells.
    fn place_in<'j>(&self, arguments: &'j mut Json) -> Option<&'j mut Json> {
        let mut json = arguments.get_mut(self.argument.as_str())?;
        for step in &self.within {
            if let Some(spelled) = coerce(json, "object") {
                *json = spelled;
            }
            json = match *step {
                Step::Member(name) => json.get_mut(name)?,
                Step::Item(position) => json.get_mut(position)?,
            };
        }
        Some(json)
    }

    fn unknown(&self, access: &Access<'_>) -> Result<Error> {
        let mut place = self.argument.to_string();
        for step in &self.within {
            match step {
                Step::Member(name) => place += &format!(".{name}"),
                Step::Item(position) => place += &format!("[{position}]"),
            }
        }
        Ok(match self.alias {
            Alias::Key(model, _) => not_found(access.catalog().model(model)?, &place),
            Alias::Email(_) | Alias::Me => Code::NotFound
                .because(format!("No account has the email given as `{place}`."))
                .about([place]),
        })
    }
}
