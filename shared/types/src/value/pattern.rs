//! Patterns, with a bound on the memory and the time that each can take.

use crate::limits;
use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};

/// What the engine keeps for any pattern, and for each character or range of characters in it.
const BASE_BYTES: usize = 4096;
const RANGE_BYTES: usize = 64;

#[derive(Debug)]
pub struct Pattern {
    regex: Regex,
    positions: usize,
}

/// The size of a pattern once its repetitions are spelt out. It is known before the pattern is compiled.
#[derive(Clone, Copy, Default)]
pub struct PatternSize {
    /// The characters that it names. At worst, each is tried on each byte of a text.
    pub positions: usize,
    ranges: usize,
}

impl Pattern {
    pub fn compile(source: &str) -> Result<Self, String> {
        let positions = PatternSize::of(source)?.positions;
        Ok(Self {
            regex: Regex::new(source).map_err(invalid)?,
            positions,
        })
    }

    /// The error completes a sentence that starts with the text's name.
    pub fn check(&self, text: &str) -> Result<(), String> {
        let longest = limits::PATTERN_STEPS / self.positions.max(1);
        if text.len() > longest {
            Err(format!(
                "must have at most {longest} bytes, to be tested against so large a pattern"
            ))
        } else if self.regex.is_match(text) {
            Ok(())
        } else {
            Err(format!("must match the pattern {}", self.regex.as_str()))
        }
    }
}

impl PatternSize {
    pub fn of(source: &str) -> Result<Self, String> {
        check_length(source)?;
        Self::of_translated(source)
    }

    /// For a pattern whose length was checked before it was translated from another syntax.
    pub fn of_translated(source: &str) -> Result<Self, String> {
        regex_syntax::parse(source)
            .map(|parsed| Self::measure(&parsed))
            .map_err(invalid)
    }

    /// About how much memory it takes when compiled.
    pub fn bytes(self) -> usize {
        self.ranges
            .saturating_mul(RANGE_BYTES)
            .saturating_add(BASE_BYTES)
    }

    // The parser limits the nesting.
    fn measure(parsed: &Hir) -> Self {
        match parsed.kind() {
            HirKind::Empty | HirKind::Look(_) => Self {
                positions: 1,
                ranges: 1,
            },
            HirKind::Literal(literal) => Self {
                positions: literal.0.len(),
                ranges: literal.0.len(),
            },
            HirKind::Class(Class::Unicode(class)) => Self {
                positions: 1,
                ranges: class.ranges().len(),
            },
            HirKind::Class(Class::Bytes(class)) => Self {
                positions: 1,
                ranges: class.ranges().len(),
            },
            HirKind::Capture(capture) => Self::measure(&capture.sub),
            HirKind::Repetition(repetition) => {
                let once = Self::measure(&repetition.sub);
                let times = repetition.max.unwrap_or(repetition.min).max(1) as usize;
                Self {
                    positions: once.positions.saturating_mul(times),
                    ranges: once.ranges.saturating_mul(times),
                }
            }
            HirKind::Concat(parts) | HirKind::Alternation(parts) => {
                let mut total = Self::default();
                for part in parts.iter().map(Self::measure) {
                    total.positions = total.positions.saturating_add(part.positions);
                    total.ranges = total.ranges.saturating_add(part.ranges);
                }
                total
            }
        }
    }
}

pub fn check_length(source: &str) -> Result<(), String> {
    if source.len() > limits::PATTERN_BYTES {
        return Err(format!(
            "a pattern has at most {} bytes",
            limits::PATTERN_BYTES
        ));
    }
    Ok(())
}

/// The engine's message draws the whole pattern before it gives the cause.
fn invalid(error: impl ToString) -> String {
    let message = error.to_string();
    let cause = match message.rsplit_once("error: ") {
        Some((_, cause)) => cause,
        None => &message,
    };
    format!("this is not a valid pattern: {cause}")
}
