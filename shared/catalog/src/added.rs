//! The arguments that Aura adds to those that a definition declares.

use aura_types::limits;
use aura_types::value::{Kind, Param, Rule};
use std::sync::OnceLock;

const FIELD_NAMES: usize = 1000;
const IDEMPOTENCY_KEY_LENGTH: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Added {
    Target,
    ExpectedVersion,
    Clear,
    DryRun,
    IdempotencyKey,
    Where,
    Keyword,
    Sort,
    Fields,
    GroupBy,
    Aggregates,
    Having,
    Include,
    Limit,
    Cursor,
    WithTotal,
    Vault,
    /// An id tells its record's vault, and a key does not.
    VaultOfKey,
}

impl Added {
    pub fn name(self) -> &'static str {
        &self.param().code
    }

    /// Together they are the query that a caller sends.
    pub const QUERY_PARTS: [Self; 8] = [
        Self::Where,
        Self::Keyword,
        Self::Sort,
        Self::Fields,
        Self::GroupBy,
        Self::Aggregates,
        Self::Having,
        Self::Include,
    ];

    pub fn is_query_part(self) -> bool {
        Self::QUERY_PARTS.contains(&self)
    }

    /// A sentence that shows how a part of a query is written, for an error in it.
    pub fn form(self) -> Option<String> {
        let example = match self {
            Self::Where => {
                r#"[{"field": "customer.country", "op": "eq", "value": "Brazil"}, {"any": [...]}, {"not": [...]}, {"has": {"model": "invoice", "where": [...]}}]"#
            }
            Self::Fields => r#"["name", "customer.name"]"#,
            Self::Sort => r#"["-total", "customer.name"]"#,
            Self::GroupBy => r#"["customer.country", "day:month"]"#,
            Self::Aggregates => {
                r#"{"orders": "count", "revenue": {"sum": {"multiply": ["price", "quantity"]}}}"#
            }
            Self::Having => r#"[{"field": "orders", "op": "gt", "value": 3}]"#,
            Self::Include => {
                r#"[{"model": "invoice", "where": [...], "fields": ["total"], "sort": ["-day"], "limit": 3}]"#
            }
            _ => return None,
        };
        Some(format!("The form of `{}` is: {example}", self.name()))
    }

    pub fn param(self) -> &'static Param {
        // Each place in the code where this is used has a cell of its own.
        macro_rules! once {
            ($param:expr) => {{
                static PARAM: OnceLock<Param> = OnceLock::new();
                PARAM.get_or_init(|| $param)
            }};
        }
        let names = |most| Rule::list_of(Kind::String, most);
        let parts = |most| Rule::list_of(Kind::QueryPart, most);
        match self {
            Self::Target => once!(Param::required("id", Kind::Id, "The record's id.")),
            Self::ExpectedVersion => once!(Param::optional(
                "expected_version",
                Rule::integer(1, None),
                "Refuse if the record's version is another."
            )),
            Self::Clear => once!(Param::optional(
                "clear",
                names(FIELD_NAMES),
                "Fields to empty."
            )),
            Self::DryRun => {
                once!(Param::optional(
                    "dry_run",
                    Kind::Boolean,
                    "Only preview the changes."
                ))
            }
            Self::IdempotencyKey => once!(Param::optional(
                "idempotency_key",
                Rule {
                    max_length: Some(IDEMPOTENCY_KEY_LENGTH),
                    ..Kind::String.into()
                },
                "A retry with this key runs once."
            )),
            Self::Where => once!(Param::optional(
                "where",
                parts(limits::CONDITIONS),
                "All must hold."
            )),
            Self::Keyword => once!(Param::optional(
                "keyword",
                Kind::String,
                "Words or their beginnings, all in the searchable text."
            )),
            Self::Sort => once!(Param::optional(
                "sort",
                names(limits::SORT_KEYS),
                "-name sorts descending."
            )),
            Self::Fields => once!(Param::optional(
                "fields",
                names(FIELD_NAMES),
                "Names or paths."
            )),
            Self::GroupBy => once!(Param::optional(
                "group_by",
                names(limits::GROUP_KEYS),
                "Fields or paths. Dates take :year, :quarter, :month, :week, :day."
            )),
            Self::Aggregates => once!(Param::optional(
                "aggregates",
                Kind::Json,
                "Like {n:count, revenue:{sum:total}}; also avg, min, max, count_distinct."
            )),
            Self::Having => once!(Param::optional(
                "having",
                parts(limits::CONDITIONS),
                "Filters the groups."
            )),
            Self::Include => once!(Param::optional(
                "include",
                parts(limits::SUBQUERIES),
                "Referring records: {model,by,as,where,fields,sort,limit}."
            )),
            Self::Limit => once!(Param::optional(
                "limit",
                Rule::integer(1, Some(limits::PAGE_ROWS as u64)),
                &format!("Default {}.", limits::DEFAULT_PAGE_ROWS)
            )),
            Self::Cursor => once!(Param::optional(
                "cursor",
                Kind::String,
                "The last next_cursor."
            )),
            Self::WithTotal => once!(Param::optional(
                "with_total",
                Kind::Boolean,
                "Count all matches."
            )),
            Self::Vault => once!(Param::required(
                "vault_id",
                Kind::Id,
                "The vault to work in."
            )),
            Self::VaultOfKey => once!(Param::optional(
                "vault_id",
                Kind::Id,
                "The record's vault, unless it is named by its id."
            )),
        }
    }
}
