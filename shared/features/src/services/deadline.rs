//! Holds all the requests of one call to one deadline, so that together they cannot outlast a function.

use aura_engine::instance::Instance;
use aura_engine::outbound::{Request, Response, Unanswered};
use aura_types::limits;
use jiff::Timestamp;
use std::time::Duration;

pub async fn send_by(
    instance: &Instance,
    request: &mut Request,
    deadline: Timestamp,
) -> Result<Response, Unanswered> {
    let Ok(left) = Duration::try_from(deadline.duration_since(instance.now())) else {
        let reason = format!(
            "the call had used up its {} seconds",
            limits::SERVICE_DEADLINE.as_secs()
        );
        return Err(Unanswered {
            reason,
            has_left: false,
        });
    };
    request.timeout = request.timeout.min(left);
    instance.outbound().services.send(request).await
}
