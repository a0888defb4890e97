//! Errors as text or JSON, and as exit codes.

use crate::app::Invalid;
use crate::print::{Printer, harmless};
use aura_core::{Code, Error};
use serde_json::{Value as Json, json};
use std::process::ExitCode;

/// A deployment's refusal, with its whole answer.
#[derive(Debug, thiserror::Error)]
#[error("{error}")]
pub struct Refused {
    pub error: Error,
    pub answer: Json,
}

/// A failure that the command's output has already shown. It only sets the exit code.
#[derive(Debug, thiserror::Error)]
#[error("see above")]
pub struct Reported(pub Code);

pub fn report(error: &anyhow::Error, printer: Printer) -> ExitCode {
    if let Some(Reported(code)) = error.downcast_ref() {
        return exit_code(Some(*code));
    }
    let (refused, invalid) = (
        error.downcast_ref::<Refused>(),
        error.downcast_ref::<Invalid>(),
    );
    let code = refused
        .map(|refused| &refused.error)
        .or(error.downcast_ref::<Error>())
        .map(|error| error.code);
    let code = code.or(invalid.map(|_| Code::InvalidArguments));
    if printer.json {
        let mut answer = json!({ "error": { "code": code.map_or(json!("failed"), |code| json!(code)), "message": format!("{error:#}") } });
        answer.as_object_mut().into_iter().for_each(|answer| {
            answer.extend(invalid.map(|app| ("problems".into(), json!(app.problems))))
        });
        printer.line(
            &refused
                .map_or(&answer, |refused| &refused.answer)
                .to_string(),
        );
    } else {
        explain(error);
    }
    exit_code(code)
}

fn exit_code(code: Option<Code>) -> ExitCode {
    ExitCode::from(match code {
        None | Some(Code::UpstreamFailed | Code::OutcomeUnknown) => 1,
        Some(Code::InvalidArguments | Code::TooLarge) => 2,
        Some(Code::Unauthenticated | Code::Forbidden) => 3,
        Some(Code::NotFound | Code::UnknownTool) => 4,
        Some(Code::Conflict | Code::PreconditionFailed) => 5,
        Some(Code::RateLimited | Code::Unavailable) => 6,
    })
}

/// Writes an error to standard error, for a person.
pub fn explain(error: &anyhow::Error) {
    error
        .downcast_ref::<Invalid>()
        .into_iter()
        .for_each(|invalid| eprint!("{}", invalid.render()));
    eprintln!("error: {}", harmless(&format!("{error:#}")));
}
