//! Compiles `sequence` values.

use crate::compiler::Compiler;
use crate::node::Node;
use crate::table::Table;
use aura_catalog::sequence::{self, Sequence};
use aura_catalog::{Command, Field, FieldId};
use aura_types::value::Period;
use jiff::civil::{Date, date};
use std::collections::BTreeMap;

const RESTARTS: [(&str, Period); 3] = [
    ("year", Period::Year),
    ("month", Period::Month),
    ("day", Period::Day),
];
const SOME_DAY: Date = date(2027, 1, 1);
/// Each differs from `SOME_DAY` in one part.
const OTHER_DAYS: [(Date, &str); 3] = [
    (date(2028, 1, 1), "{yyyy}"),
    (date(2027, 2, 1), "{MM}"),
    (date(2027, 1, 2), "{dd}"),
];

/// How the commands so far count the numbers of each field: whether without gaps, and when they restart.
pub type Counting = BTreeMap<FieldId, (bool, Option<Period>)>;

impl<'a> Compiler<'a> {
    pub(super) fn sequence(&self, node: &'a Node, field: &Field) -> Option<Sequence> {
        let mut table = Table::of(node, self.problems)?;
        let sequence = Sequence {
            pattern: table.text("sequence")?,
            is_gapless: table.flag("gapless"),
            restart: table.choice("restart", &RESTARTS),
        };
        table.finish();
        let first_on = |day| sequence::format(&sequence.pattern, 1, day);
        let example = self.problems.at(node, first_on(Date::ZERO))?;
        if let Err(fault) = field.kind().parse(&example.into(), &self.settings.zone) {
            return self
                .problems
                .refuse(node, format!("`{}` {fault}", field.code()));
        }
        for (day, part) in OTHER_DAYS {
            if let Some(period) = sequence.restart
                && period.start(day) != period.start(SOME_DAY)
                && first_on(day) == first_on(SOME_DAY)
            {
                let message = "the sequence would give the same numbers again after it restarts";
                self.problems
                    .advise(node, message, format!("put {part} in its pattern"));
                return None;
            }
        }
        Some(sequence)
    }

    /// All commands draw on one count for a field, so they must agree on how it is kept.
    pub(super) fn check_counting(&self, at: &Node, command: &Command, so_far: &mut Counting) {
        for (field, sequence) in command.sequences() {
            let counting = (sequence.is_gapless, sequence.restart);
            if *so_far.entry(field).or_insert(counting) != counting {
                let message = "another sequence of the same field is counted in another way";
                let help = "give both the same `gapless` and `restart`";
                self.problems.advise(at, message, help);
            }
        }
    }

    /// A number that is given by hand would leave a gap, or be in the way of the next one.
    pub(super) fn check_numbers_stay(&self, at: &Node, command: &Command, counting: &Counting) {
        let mut written = command.updated_fields();
        written.extend(
            command
                .input_fields
                .iter()
                .map(|(_, slot)| (command.model, *slot)),
        );
        for (model, set) in command.sets() {
            written.extend(set.iter().map(|(slot, _)| (model, *slot)));
        }
        for field in &written - &command.numbered_fields() {
            if counting
                .get(&field)
                .is_some_and(|(is_gapless, _)| *is_gapless)
            {
                self.problems.add(at, "the command writes a field whose numbers are gapless, and only its `sequence` may");
            }
        }
    }
}
