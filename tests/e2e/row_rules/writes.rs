//! Writes, previews, approvals, undo and the trail under a compound row rule.

use super::Firm;
use crate::harness::{Backend, column};
use serde_json::{Value, json};

on_every_store!(
    a_write_names_only_what_its_caller_sees,
    a_result_shows_what_its_caller_sees_afterwards,
    an_approver_must_see_the_record,
    the_trail_and_undo_follow_a_share,
);

async fn a_write_names_only_what_its_caller_sees(backend: Backend) {
    let firm = Firm::start(backend).await;
    let customers = firm.add_one_of_each().await;
    let ann = &firm.ann;
    for id in customers.seen() {
        let renamed = json!({ "id": id, "name": "Renamed" });
        let result = ann.call("cmd:customer.update", renamed).await.ok();
        assert_eq!(result["record"]["name"], "Renamed");
    }
    for hidden in [customers.hidden.as_str(), "hidden@example.com"] {
        for (tool, arguments) in [
            (
                "cmd:customer.update",
                json!({ "id": hidden, "owner": "me" }),
            ),
            (
                "cmd:share.create",
                json!({ "customer": hidden, "person": "me" }),
            ),
            ("cmd:order.place", json!({ "customer": hidden })),
        ] {
            let refused = firm.app.unchanged_by(ann.call(tool, arguments)).await;
            refused.error("not_found");
        }
    }
}

async fn a_result_shows_what_its_caller_sees_afterwards(backend: Backend) {
    let firm = Firm::start(backend).await;
    let customers = firm.add_one_of_each().await;
    let ann = &firm.ann;
    let bob = &firm.bob.email;
    let shown = async |command: &str, arguments: Value| {
        let result = ann.call(&format!("cmd:{command}"), arguments).await.ok();
        result["record"].as_object().unwrap().len() > 2
    };
    let previewed = async |command: &str, mut arguments: Value| {
        arguments["dry_run"] = true.into();
        let preview = ann.call(&format!("cmd:{command}"), arguments).await.ok();
        column(&preview["changes"], "model")
    };

    let order = json!({ "customer": customers.shared, "lines": [{ "quantity": 1 }] });
    assert_eq!(
        previewed("order.place", order).await,
        json!(["order", "line"])
    );
    assert!(shown("customer.create", json!({})).await);
    assert!(!shown("customer.create", json!({ "owner": bob })).await);
    assert!(
        shown(
            "customer.create",
            json!({ "owner": bob, "team": customers.led })
        )
        .await
    );

    // She keeps it in sight by a share that the same call creates.
    let to_bob = json!({ "id": customers.owned, "owner": bob });
    assert_eq!(
        previewed("customer.hand_over", to_bob.clone()).await,
        json!(["customer", "share"])
    );
    assert!(shown("customer.hand_over", to_bob).await);

    // She loses it by a change of the share, and the preview still tells her what she does.
    let passed_on = json!({ "id": customers.share, "person": bob });
    assert_eq!(
        previewed("share.pass_on", passed_on.clone()).await,
        json!(["share"])
    );
    assert!(!shown("share.pass_on", passed_on).await);
    assert!(shown("customer.delete", json!({ "id": customers.owned })).await);
}

async fn an_approver_must_see_the_record(backend: Backend) {
    let firm = Firm::start(backend).await;
    let customers = firm.add_one_of_each().await;
    let promote = json!({ "id": customers.shared });
    let held = firm.ann.call("cmd:customer.promote", promote).await.held();

    let refused = firm.bob.decide("approve", &held).await;
    assert!(!refused.json.to_string().contains("gold"), "{refused:?}");
    refused.error("forbidden");
    firm.share(&customers.shared, &firm.bob).await;
    let approved = firm.bob.decide("approve", &held).await.ok();
    assert_eq!(approved["result"]["record"]["tier"], "gold");

    // A held call runs as its requester stands then.
    let promote = json!({ "id": customers.of_team });
    let held = firm.ann.call("cmd:customer.promote", promote).await.held();
    let moved = json!({ "id": customers.member, "team": customers.led });
    let admin = &firm.app.admin;
    admin.rest("cmd:member.move", moved).await.ok();
    admin.decide("approve", &held).await;
    let customer = admin.call("get:customer", json!({ "id": customers.of_team }));
    assert_eq!(customer.await.ok()["record"]["tier"], "basic");
}

async fn the_trail_and_undo_follow_a_share(backend: Backend) {
    let firm = Firm::start(backend).await;
    let customers = firm.add_one_of_each().await;
    let ann = &firm.ann;
    let bob = &firm.bob;
    let admin = &firm.app.admin;
    let undo = |call: &Value| json!({ "call_id": call["call_id"] });
    let rename = json!({ "id": customers.shared, "name": "Secret" });
    let renamed = admin.call("cmd:customer.update", rename).await.ok();
    let tells_secret = async |reader: &crate::harness::User| {
        json!(reader.audit(json!({})).await)
            .to_string()
            .contains("Secret")
    };
    assert!(tells_secret(ann).await);
    assert!(!tells_secret(bob).await);
    bob.call("cmd:aura.undo", undo(&renamed))
        .await
        .error("not_found");

    let revoke = json!({ "id": customers.share });
    let revoked = admin.call("cmd:share.delete", revoke).await.ok();
    assert!(!tells_secret(ann).await);
    // Nobody wins back a share by undoing its removal.
    ann.call("cmd:aura.undo", undo(&revoked))
        .await
        .error("not_found");
    admin.administer("cmd:aura.undo", undo(&revoked)).await.ok();

    // She saw it by a share that went with it, so she can bring both back. Bob never saw it.
    let target = json!({ "id": customers.shared });
    let deleted = ann.call("cmd:customer.delete", target.clone()).await.ok();
    assert!(tells_secret(ann).await);
    assert!(!tells_secret(bob).await);
    bob.call("cmd:aura.undo", undo(&deleted))
        .await
        .error("not_found");
    ann.administer("cmd:aura.undo", undo(&deleted)).await.ok();
    ann.call("get:customer", target).await.ok();
}
