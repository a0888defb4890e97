//! Which rows of the trail a caller asks for, of those that they may read.

use super::Row;
use crate::catalog::{Slot, own};
use crate::pipeline::Access;
use crate::store::{Range, layout};
use crate::value::condition::{Condition, Op};
use crate::value::{Json, Kind, Value};
use crate::{Id, Result};
use jiff::SignedDuration;

pub struct Filter<'a> {
    access: &'a Access<'a>,
    given: &'a Value,
    user: Option<String>,
    until: Option<Condition>,
    pub reads_all: bool,
}

impl<'a> Filter<'a> {
    pub fn new(access: &'a Access<'a>, given: &'a Value) -> Result<Self> {
        let (caller, user) = (access.caller, given.get("user").text().map(str::to_lowercase));
        let user = user.map(|user| if user == "me" { caller.id().to_string() } else { user });
        if user.as_ref().is_some_and(|user| *user != caller.account.email && *user != caller.id().to_string()) {
            caller.require("Reading other people's calls", [&own::AUDIT_READ])?;
        }
        let until = access.call.arguments.get("until");
        let until = until.and_then(|until| Kind::Datetime.parse_operand(until, access.zone()).ok());
        let until = until.map(|until| Condition::new(Slot::CREATED_AT, &Kind::Datetime, Op::Lte, vec![until]));
        Ok(Self { access, given, user, until, reads_all: caller.holds(&own::AUDIT_READ) })
    }

    /// Where the rows are, newest first.
    pub fn range(&self) -> Range {
        let (trail, first_key) = (layout::audit(self.access.tenant()), |time| Id::first_at(time).bytes().to_vec());
        if let Some(call) = self.given.get("call").id() {
            return trail.starting_with(call.bytes().to_vec()).reversed();
        }
        let latest = self.until.as_ref().and_then(|until| until.in_times(self.access.zone())?.operands.first()?.time());
        let end = latest.and_then(|latest| latest.checked_add(SignedDuration::from_millis(1)).ok()).map(first_key);
        Range { start: self.given.get("since").time().map(first_key).unwrap_or_default(), end, ..trail.all() }
            .reversed()
    }

    pub fn matches(&self, row: &Row) -> bool {
        let given = |name| self.given.get(name);
        let is = |name, fact: bool| given(name).is_empty() || given(name).is_true() == fact;
        (self.reads_all || row.user_id == self.access.caller.id())
            && given("call").id().is_none_or(|call| row.id == call)
            && given("command_code").text().is_none_or(|code| row.command_code == code || row.tool_code() == code)
            && self.user.as_ref().is_none_or(|user| row.user_email == *user || user.parse() == Ok(row.user_id))
            && given("token").text().is_none_or(|name| row.token.as_deref() == Some(name))
            && is("success", row.success)
            && is("mcp", row.phase_reached == super::Phase::McpTool)
            && is("page_view", row.page_view)
            && given("since").time().is_none_or(|since| row.time >= since)
            && self.until.as_ref().is_none_or(|until| until.holds(&Value::Time(row.time), self.access.zone()))
            && self.concerns(row)
    }

    pub fn concerns(&self, row: &Row) -> bool {
        self.given.get("record").id().is_none_or(|id| {
            let target = row.arguments.get("id").and_then(Json::as_str);
            let mut named = row.changes.iter().map(|change| change.id.as_str()).chain(target);
            row.returned_ids.contains(&id) || named.any(|text| text.parse() == Ok(id))
        })
    }
}
