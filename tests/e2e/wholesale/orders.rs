//! Prices, stock and totals of orders.

use super::{ACME, Firm, count, lines};
use crate::harness::{Backend, column};
use crate::undo_rules::undo;
use futures_util::future::join_all;
use serde_json::json;

on_every_store!(
    an_order_has_its_prices_its_total_and_its_deadline,
    a_long_order_is_refused_at_its_item_or_placed_whole,
    callers_at_once_sell_no_more_than_there_is,
);

async fn an_order_has_its_prices_its_total_and_its_deadline(backend: Backend) {
    let firm = Firm::open(backend).await;
    let ann = &firm.ann;
    let agreed = json!({ "customer": ACME, "product": "P-1", "amount": "2.00" });
    ann.call("cmd:agreed_price.create", agreed).await.ok();

    // Berlin's clocks go forward in the night to the 28th.
    firm.app.clock.set("2027-03-26T09:00:00Z");
    let ann = &crate::harness::User::sign_in(&firm.app.url, "acme", &ann.email).await;
    let order = json!({ "customer": ACME, "lines": lines(&[("P-0", 2), ("P-1", 3), ("P-0", 1)]) });
    let placed = ann.call("cmd:order.place", order.clone()).await.ok()["record"].clone();
    assert_eq!(placed["number"], "SO-2027-1");
    assert_eq!(placed["total"], "13.50");
    assert!(
        placed["ship_by"]
            .as_str()
            .unwrap()
            .starts_with("2027-03-29T08:00"),
        "{placed}"
    );
    let mut urgent = order;
    urgent["urgent"] = true.into();
    let urgent = ann.call("cmd:order.place", urgent).await.ok()["record"].clone();
    assert!(
        urgent["ship_by"]
            .as_str()
            .unwrap()
            .starts_with("2027-03-26T13:00"),
        "{urgent}"
    );
    let stock = async || {
        column(
            &ann.rows("list:product", json!({ "sort": ["sku"] })).await,
            "stock",
        )
    };
    assert_eq!(stock().await, json!([4, 4, 10]));

    let drop = json!({ "id": "SO-2027-1", "product": "P-0" });
    let dropped = ann.call("cmd:order.drop_product", drop).await.ok();
    assert_eq!(dropped["record"]["total"], "6.00");
    assert_eq!(stock().await, json!([7, 4, 10]));
    assert_eq!(count(ann, "order_line").await, 4);
    let undone = undo(ann, &dropped).await.ok();
    assert_eq!(stock().await, json!([4, 4, 10]));
    assert_eq!(count(ann, "order_line").await, 6);
    undo(ann, &undone).await.ok();
    assert_eq!(count(ann, "order_line").await, 4);

    ann.administer("cmd:order.delete", json!({ "id": "SO-2027-2" }))
        .await
        .ok();
    assert_eq!(stock().await, json!([10, 7, 10]));
    ann.call("cmd:order.ship", json!({ "id": "SO-2027-1" }))
        .await
        .ok();
    let late = ann.call(
        "cmd:order.drop_product",
        json!({ "id": "SO-2027-1", "product": "P-1" }),
    );
    assert_eq!(
        late.await.error("precondition_failed"),
        r#"Only an open order can be changed. Here `status` is "shipped"."#
    );
}

async fn a_long_order_is_refused_at_its_item_or_placed_whole(backend: Backend) {
    let firm = Firm::open(backend).await;
    firm.add_products(3..200).await;
    let skus: Vec<_> = (0..200).map(|n| format!("P-{n}")).collect();
    let mut lines: Vec<_> = skus.iter().map(|sku| (sku.as_str(), 2)).collect();
    lines[198].1 = 11;
    let refused = firm.app.unchanged_by(firm.order(&lines)).await;
    let call_id = refused.json["call_id"].clone();
    assert_eq!(
        refused.error("precondition_failed"),
        "Item 199 (`lines[198]`): There is not enough in stock. \
         Here `$item.product.stock` is 10, and `$item.quantity` is 11."
    );
    // Whoever reads the trail may see less than the caller did.
    let row = firm.ann.audit(json!({ "call": call_id })).await;
    assert_eq!(
        row[0]["error"]["message"],
        "Item 199 (`lines[198]`): There is not enough in stock."
    );

    lines[198].1 = 10;
    let placed = firm.order(&lines).await.ok();
    assert_eq!(placed["record"]["total"], "1020.00");
    assert_eq!(firm.product("P-198").await["stock"], 0);
    assert_eq!(count(&firm.ann, "order_line").await, 200);
    assert_eq!(count(&firm.bob, "order_line").await, 0);
    undo(&firm.ann, &placed).await.ok();
    assert_eq!(firm.product("P-198").await["stock"], 10);
    assert_eq!(count(&firm.app.admin, "order_line").await, 0);
}

async fn callers_at_once_sell_no_more_than_there_is(backend: Backend) {
    let firm = Firm::open(backend).await;
    let elsewhere = firm.clerk.at(&firm.app.second_instance().await);
    let order = json!({ "customer": ACME, "lines": lines(&[("P-0", 2), ("P-1", 1), ("P-0", 1)]) });
    let callers = [&firm.ann, &elsewhere].into_iter().cycle().take(6);
    let answers = join_all(callers.map(|user| user.call("cmd:order.place", order.clone()))).await;
    let (placed, refused): (Vec<_>, Vec<_>) = answers
        .into_iter()
        .partition(|answer| answer.json["error"].is_null());
    assert_eq!(placed.len(), 3);
    for answer in refused {
        assert!(
            answer
                .error("precondition_failed")
                .starts_with("Item 1 (`lines[0]`)")
        );
    }
    assert_eq!(firm.product("P-0").await["stock"], 1);
    let sold = firm.clerk.rows("nq:best_sellers", json!({})).await;
    assert_eq!(column(&sold, "units"), json!([9, 3]));
}
