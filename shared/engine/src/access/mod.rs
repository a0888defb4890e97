//! The way to a tenant's data, for a caller who may run a tool.

mod attempt;
mod encrypted;
mod invocation;
mod member;
mod options;
mod own_account;
mod permit;
mod rule_cache;

pub use attempt::{Attempt, CompoundRules, Pipeline, Rehearsal};
pub use invocation::Invocation;
pub use member::Member;
pub use options::{IdempotencyKey, Options, PageOptions};
pub(crate) use permit::permit;
pub use permit::permit_somewhere;
pub use rule_cache::RuleCache;
pub(crate) use rule_cache::{HasKey, KnownParents};

use crate::call::Call;
use crate::identity::Caller;
use crate::instance::Instance;
use aura_catalog::{Catalog, Model, Risk, Tool};
use aura_store::Reader;
use aura_types::value::expression::Scope;
use aura_types::{CallId, Code, Error, Result, TenantId};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use std::sync::LazyLock;

static NO_OPTIONS: LazyLock<Options> = LazyLock::new(Options::default);

/// Proof that a caller may run a tool. It starts only in [`authorize`](crate::authorize::authorize).
///
/// Its reader and its handle on the instance are confined to the caller's tenant.
pub struct Access<'a> {
    attempt: Attempt<'a>,
    tool: &'a Tool,
    options: &'a Options,
}

impl<'a> Access<'a> {
    pub(crate) fn new(attempt: Attempt<'a>, tool: &'a Tool) -> Self {
        Self {
            attempt,
            tool,
            options: &NO_OPTIONS,
        }
    }

    pub fn with_options(self, options: &'a Options) -> Self {
        Self { options, ..self }
    }

    /// The same call, with ids in place of the keys and emails among its arguments.
    pub fn with_call(self, call: &'a Call) -> Self {
        let attempt = Attempt {
            call,
            ..self.attempt
        };
        Self { attempt, ..self }
    }

    pub fn attempt(&self) -> Attempt<'a> {
        self.attempt
    }

    pub fn instance(&self) -> &'a Instance {
        self.attempt.instance
    }

    /// The one way to read beyond the caller's tenant. Only the instance admin has it, in a tool that is for them.
    pub fn whole_instance(&self) -> Result<Instance> {
        if !self.tool.traits().is_for_instance_admin || !self.caller().account.instance_admin {
            return Err(Error::internal("a tool asked for the whole instance"));
        }
        Ok(self.attempt.instance.unconfined())
    }

    pub fn pipeline(&self) -> &'a dyn Pipeline {
        self.attempt.pipeline
    }

    pub fn call(&self) -> &'a Call {
        self.attempt.call
    }

    /// The id of the call, and of its audit row.
    pub fn id(&self) -> CallId {
        self.attempt.id
    }

    pub fn caller(&self) -> &'a Caller {
        self.attempt.caller
    }

    pub fn tool(&self) -> &'a Tool {
        self.tool
    }

    /// Empty until the arguments have been checked.
    pub fn options(&self) -> &'a Options {
        self.options
    }

    pub fn reader(&self) -> &'a Reader<'a> {
        self.attempt.reader
    }

    pub fn tenant(&self) -> &'a TenantId {
        &self.caller().tenant
    }

    pub fn catalog(&self) -> &'a Catalog {
        &self.caller().catalog
    }

    pub fn zone(&self) -> &'a TimeZone {
        &self.catalog().settings.zone
    }

    /// One moment for the whole call.
    pub fn now(&self) -> Timestamp {
        self.id().time()
    }

    pub fn scope(&self) -> Scope<'a> {
        Scope::new(
            self.caller().id(),
            &self.caller().account.email,
            self.now(),
            self.zone(),
        )
    }

    pub fn is_approved(&self) -> bool {
        self.attempt.is_approved
    }

    /// Whether a write of this risk is about to be held, or has been.
    pub fn involves_approval(&self, risk: Risk) -> bool {
        self.is_approved() || self.catalog().settings.holds(risk)
    }

    /// For a tool that reads whichever models it is asked to.
    pub fn permit_reading(&self, model: &Model) -> Result<()> {
        self.caller().require(
            format_args!("Reading {}", model.code),
            [&model.read_permission],
        )?;
        let named = &self.call().narrowing.models;
        if named.is_empty() || named.iter().any(|code| *code == model.code) {
            return Ok(());
        }
        Err(Code::Forbidden.because(format!(
            "{} is outside the models that this connection is limited to.",
            model.code
        )))
    }
}
