//! Commands that call an outside service.

mod auth;
mod credential;
mod deadline;
mod receipt;
mod request;
mod response;

pub use credential::{Deposit, list_secrets, set_secret};
pub use receipt::Receipt;
pub use request::is_header_value;

use crate::audit::Change;
use crate::catalog::{Http, Permission};
use crate::outbound::{Request, Unanswered};
use crate::pipeline::{Access, Outcome, Plan};
use crate::shares::Permit;
use crate::value::Value;
use crate::{Aura, Code, Id, Result, TenantId, limits};
use auth::Proof;
use jiff::Timestamp;
use serde_json::json;

/// A request that is ready, but for its credential.
pub struct Dispatch {
    http: Http,
    request: Request,
    proof: Proof,
    requester: Id,
    permissions: Vec<Permission>,
    tenant: TenantId,
    /// Its place among the calls that wait on services, once it has one.
    permit: Option<Permit>,
}

pub async fn plan(access: &Access<'_>, http: &Http, arguments: &Value) -> Result<Plan> {
    let service = access.catalog().service(&http.service)?;
    let request = request::build(access, service, http, arguments)?;
    access.aura.outbound.services.permit(&request.url)?;
    let (proof, permissions) = (Proof::find(access, service).await?, access.tool.permissions.clone());
    let dispatch = Some(Box::new(Dispatch {
        http: http.clone(),
        request,
        proof,
        requester: access.caller.id(),
        permissions,
        tenant: access.tenant().clone(),
        permit: None,
    }));
    if !access.tool.writes() {
        return Ok(Plan { dispatch, ..Plan::default() });
    }
    let request = json!({ "method": http.method, "url": format!("{}{}", service.base_url, http.path) });
    Ok(Plan {
        dispatch,
        changes: vec![Change::between("aura.request", &service.code, None, Some(&request))],
        approver_permission: http.approver_permission.clone(),
        ..Plan::writing(Outcome::sent(access.id))
    })
}

impl Dispatch {
    pub fn is_write(&self) -> bool {
        self.request.is_write
    }

    /// Takes a place among the calls that wait on the service, and attaches the credential.
    pub async fn prepare(&mut self, aura: &Aura, deadline: Timestamp) -> Result<()> {
        let service = &self.http.service;
        self.permit = aura.service_calls.try_take((self.tenant.clone(), service.clone()), 1);
        if self.permit.is_none() {
            return Err(Code::Unavailable.because(format!(
                "Nothing was sent to {service}: at most {} calls can wait on one service, and {} on all. \
                 Try again shortly.",
                limits::SERVICE_CALLS_EACH,
                limits::SERVICE_CALLS
            )));
        }
        self.proof.attach(aura, &mut self.request, deadline).await
    }

    pub async fn send(mut self, aura: &Aura, deadline: Timestamp) -> Receipt {
        let service = &self.http.service;
        let sent = deadline::send_by(aura, &mut self.request, deadline).await;
        let has_left = sent.as_ref().map_or_else(|unanswered| unanswered.has_left, |_| true);
        let answer = match sent {
            Ok(response) => {
                if response.status == 401 {
                    self.proof.forget(aura);
                }
                response::read(&self.http, self.request.is_write, response, &self.proof.secrets())
            }
            Err(Unanswered { reason, has_left: false }) => {
                Err(Code::UpstreamFailed.because(format!("Nothing was sent to {service}: {reason}.")))
            }
            Err(Unanswered { reason, .. }) if self.request.is_write => Err(Code::OutcomeUnknown.because(format!(
                "The request went to {service}, but {reason}. It may have been carried out: look before you repeat it."
            ))),
            Err(Unanswered { reason, .. }) => {
                Err(Code::UpstreamFailed.because(format!("The request went to {service}, but {reason}.")))
            }
        };
        Receipt { requester: self.requester, permissions: self.permissions, has_left, answer }
    }
}
