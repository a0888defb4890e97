//! Creates, revokes and lists the caller's own API tokens.

use aura_catalog::{Disclosure, Risk, Traits};
use aura_engine::access::Access;
use aura_engine::builtin::Rows;
use aura_engine::builtin::{BuiltinTool, Planned};
use aura_engine::identity::{Account, ApiToken, token};
use aura_engine::keyring::Secret;
use aura_engine::plan::Effects;
use aura_engine::trail::Change;
use aura_store::codec::Stored;
use aura_store::layout;
use aura_types::{Code, Id, Name, limits, suggest};
use aura_types::{Permission, Result};
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MODEL: &str = "aura.token";
const NAME_CHARS: usize = 64;
const LONGEST_DAYS: u64 = 3650;

/// Create an API token for your account.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct CreateToken {
    #[schemars(length(max = NAME_CHARS))]
    pub name: String,
    pub read_only: Option<bool>,
    /// In any one hour.
    #[schemars(range(min = 1))]
    pub max_writes: Option<u64>,
    #[schemars(range(min = 1, max = LONGEST_DAYS), description = format!("Default {}.", limits::API_TOKEN_DAYS))]
    pub expires_in_days: Option<u64>,
}

impl BuiltinTool for CreateToken {
    const CODE: &'static str = "cmd:aura.token.create";
    const RISK: Risk = Risk::L3;
    const PERMISSION: Option<Permission> = None;
    const TRAIL: Disclosure = Disclosure::Everything;
    const TRAITS: Traits = Traits {
        is_personal: true,
        ..Traits::NONE
    };
    type Answer = OneToken;

    async fn plan(self, access: &Access<'_>) -> Result<Planned<Self::Answer>> {
        let days = self.expires_in_days.unwrap_or(limits::API_TOKEN_DAYS);
        let secret = token::mint_api(access.tenant(), access.caller().id())?;
        let token = ApiToken {
            id: *access.id(),
            name: self.name.into(),
            hash: token::hash(&secret).to_string(),
            expires_at: access.now() + SignedDuration::from_hours(24 * days.cast_signed()),
            read_only: self.read_only == Some(true),
            max_writes: self.max_writes,
        };
        let api_token = ShownToken::of(&token);
        let transaction = access
            .change_own_account(|account| add(account, token, access.now()))
            .await?;
        let changes = vec![Change::created(MODEL, access.id(), &api_token)?];
        Planned::write_with_secret(
            "Created the token. It is shown only once.",
            &OneToken {
                token: None,
                api_token,
            },
            ("token", secret),
            Effects::new(transaction, changes),
        )
    }
}

fn add(account: &mut Account, token: ApiToken, now: Timestamp) -> Result<()> {
    let tokens = &mut account.tokens;
    tokens.retain(|other| other.expires_at > now);
    if tokens.iter().any(|other| other.name == token.name) {
        return Err(Code::Conflict
            .because("You have a token by this name. Revoke it first, or choose another name."));
    }
    if tokens.len() >= limits::API_TOKENS {
        return Err(Code::TooLarge.because(format!(
            "An account has at most {} tokens. Revoke one first.",
            limits::API_TOKENS
        )));
    }
    tokens.push(token);
    Ok(())
}

/// Revoke one of your API tokens.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RevokeToken {
    #[schemars(length(max = NAME_CHARS))]
    pub name: String,
}

impl BuiltinTool for RevokeToken {
    const CODE: &'static str = "cmd:aura.token.revoke";
    const RISK: Risk = Risk::L1;
    const PERMISSION: Option<Permission> = None;
    const TRAIL: Disclosure = Disclosure::Everything;
    const TRAITS: Traits = Traits {
        is_unmetered: true,
        ..Traits::NONE
    };
    type Answer = OneToken;

    async fn plan(self, access: &Access<'_>) -> Result<Planned<Self::Answer>> {
        let tokens = &access.caller().account.tokens;
        let Some(token) = tokens.iter().find(|token| token.name == self.name) else {
            let names = tokens.iter().map(|token| token.name.as_str());
            return Err(Code::NotFound.because(suggest::unknown("token", &self.name, names)));
        };
        access.caller().credential.permit_revoking(token.id)?;
        let remove = |account: &mut Account| {
            account.tokens.retain(|other| other.id != token.id);
            Ok(())
        };
        let transaction = access.change_own_account(remove).await?;
        let api_token = ShownToken::of(token);
        let changes = vec![Change::deleted(MODEL, token.id, &api_token)?];
        Planned::write(
            "Revoked the token.",
            &OneToken {
                token: None,
                api_token,
            },
            Effects::new(transaction, changes),
        )
    }
}

/// List your API tokens.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListTokens {}

impl BuiltinTool for ListTokens {
    const CODE: &'static str = "cmd:aura.token.list";
    const RISK: Risk = Risk::L0;
    const PERMISSION: Option<Permission> = None;
    const TRAIL: Disclosure = Disclosure::Everything;
    type Answer = Rows<ListedToken>;

    async fn plan(self, access: &Access<'_>) -> Result<Planned<Self::Answer>> {
        let tokens = &access.caller().account.tokens;
        let keys = tokens
            .iter()
            .map(|token| layout::token_use(access.tenant(), token.id))
            .collect();
        let mut rows = Vec::new();
        for (token, last_use) in tokens.iter().zip(access.reader().get(keys).await?) {
            let last_used_at = last_use
                .map(|item| Timestamp::decode(&item.body))
                .transpose()?;
            rows.push(ListedToken {
                token: ShownToken::of(token),
                last_used_at,
            });
        }
        Planned::rows("tokens", rows)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct OneToken {
    /// Only in the answer of the call that made it.
    #[serde(skip_serializing)]
    pub token: Option<Secret>,
    pub api_token: ShownToken,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ListedToken {
    #[serde(flatten)]
    pub token: ShownToken,
    pub last_used_at: Option<Timestamp>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ShownToken {
    pub id: Id,
    pub name: Name,
    pub read_only: bool,
    pub max_writes: Option<u64>,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
}

impl ShownToken {
    fn of(token: &ApiToken) -> Self {
        Self {
            id: token.id,
            name: token.name.clone(),
            read_only: token.read_only,
            max_writes: token.max_writes,
            created_at: token.id.time(),
            expires_at: token.expires_at,
        }
    }
}
