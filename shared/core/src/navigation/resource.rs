//! Records and vaults by their URIs.

use crate::account::vaults;
use crate::catalog::{Catalog, Model};
use crate::pipeline::{Access, Plan};
use crate::value::Value;
use crate::{Code, Error, Id, Result, query, suggest};

pub enum Uri<'c> {
    Vault(Id),
    Record(&'c Model, Id),
}

impl<'c> Uri<'c> {
    pub fn parse(catalog: &'c Catalog, uri: &str) -> Result<Self> {
        let parts = uri.strip_prefix("aura://").and_then(|rest| rest.split_once('/'));
        let (code, id) = parts.and_then(|(code, id)| Some((code, id.parse().ok()?))).ok_or_else(|| {
            Error::invalid("`uri` must be aura://<model>/<id> or aura://vault/<id>, as `search` gives it.")
        })?;
        match catalog.model_named(code) {
            Some(model) => Ok(Self::Record(model, id)),
            None if code == "vault" => Ok(Self::Vault(id)),
            None => Err(Code::NotFound.because(suggest::unknown(
                "model",
                code,
                catalog.models.iter().map(|model| model.code.as_str()),
            ))),
        }
    }
}

pub async fn fetch(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    match Uri::parse(access.catalog(), arguments.get("uri").text().unwrap_or_default())? {
        Uri::Vault(_) => vaults::read(access).await,
        Uri::Record(model, id) => {
            access.permit_reading(model)?;
            query::get(access, model.id, Some(id)).await
        }
    }
}
