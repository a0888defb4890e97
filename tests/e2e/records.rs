//! Commands: what they store, what they refuse, and how they race.

use crate::harness::{Backend, CRM, Fault, LAB, TestApp, User, column};
use futures_util::future::join_all;
use serde_json::{Value, json};
use std::collections::BTreeSet;

on_every_store!(
    every_type_comes_back_as_given,
    bad_arguments_are_named_and_change_nothing,
    text_in_any_script_is_found_as_typed,
    a_long_text_is_searchable_even_after_a_crash,
    commands_test_their_preconditions_and_compute,
    sequences_follow_the_tenants_calendar_and_never_repeat,
    racing_writes_lose_nothing,
    a_delete_and_a_new_reference_cannot_both_win,
    a_dry_run_and_a_repeat_change_nothing,
);

async fn every_type_comes_back_as_given(backend: Backend) {
    let app = TestApp::start(backend, LAB).await;
    let bench = app
        .admin
        .call("cmd:bench.create", json!({ "name": "A" }))
        .await
        .id();
    let keeper = app.user("kay", &[]).await.id();
    let text = format!(
        r#"{{ "label": " a\u0000b ", "notes": "a\nb", "count": 9223372036854775807, "mass": "123456789012345678.901", "sealed": true,
        "taken_on": "2028-02-29", "taken_at": "2027-01-31T09:30:00.123456789Z", "state": "stored", "contact": "Åsa@Example.com",
        "extra": {{ "z": [1.10, 12345678901234567890123], "a": null }}, "bench": "{bench}", "keeper": "{keeper}", "tag": "AB-1", "pin": "$user" }}"#
    );
    let given: Value = serde_json::from_str(&text).unwrap();
    let id = app
        .admin
        .call("cmd:sample.create", given.clone())
        .await
        .id();
    let record = app.admin.call("get:sample", json!({ "id": id })).await.ok()["record"].take();
    given
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(name, value)| assert_eq!(record[name].to_string(), value.to_string()));
    assert_eq!(
        [&record["version"], &record["created_by"]],
        [&json!(1), &json!(app.admin.id())]
    );

    let exact: Value =
        serde_json::from_str(r#"{ "mass": 123456789012345678.9, "taken_at": "2027-07-01 12:00" }"#)
            .unwrap();
    let record = app.admin.call("cmd:sample.create", exact).await.ok()["record"].take();
    assert_eq!(
        [&record["mass"], &record["taken_at"]],
        ["123456789012345678.900", "2027-07-01T11:00:00Z"]
    );
}

async fn bad_arguments_are_named_and_change_nothing(backend: Backend) {
    let app = TestApp::start(backend, LAB).await;
    let id = app
        .admin
        .call("cmd:sample.create", json!({ "contact": "a@example.com" }))
        .await
        .id();
    let (create, update, invalid) = (
        "cmd:sample.create",
        "cmd:sample.update",
        "invalid_arguments",
    );
    let filter = |field, op, value: Value| json!({ "where": [{ "field": field, "op": op, "value": value }] });
    let cases = [
        (
            create,
            json!({ "lable": "a" }),
            invalid,
            "unknown argument `lable`; did you mean `label`?",
        ),
        (
            create,
            json!({ "tenant": "other" }),
            invalid,
            "unknown argument `tenant`",
        ),
        (
            create,
            json!({ "label": 7, "sealed": 1 }),
            invalid,
            "`label` must be a string\n`sealed` must be true or false",
        ),
        (
            create,
            json!({ "label": "é".repeat(41) }),
            invalid,
            "`label` must have at most 40 characters",
        ),
        (
            create,
            json!({ "count": 1.5 }),
            invalid,
            "`count` must be a whole number",
        ),
        (
            create,
            json!({ "count": -1001 }),
            invalid,
            "`count` must be at least -1000",
        ),
        (
            create,
            json!({ "count": "9223372036854775808" }),
            invalid,
            "`count` must fit in 64 bits",
        ),
        (
            create,
            json!({ "mass": "0.0001" }),
            invalid,
            "`mass` must have at most 3 decimal places",
        ),
        (
            create,
            json!({ "mass": "1,5" }),
            invalid,
            "`mass` must be a decimal number",
        ),
        (
            create,
            json!({ "taken_on": "2027-02-29" }),
            invalid,
            "`taken_on` must be a date",
        ),
        (
            create,
            json!({ "taken_on": "2027-02-01T10:00" }),
            invalid,
            "`taken_on` must be a date",
        ),
        (
            create,
            json!({ "taken_at": "2027-10-31T01:30" }),
            invalid,
            "`taken_at` needs an offset",
        ),
        (
            create,
            json!({ "state": "Fresh" }),
            invalid,
            "did you mean `fresh`?",
        ),
        (
            create,
            json!({ "contact": "A <a@example.com>" }),
            invalid,
            "`contact` must be an email address",
        ),
        (
            create,
            json!({ "tag": "ab-1" }),
            invalid,
            "`tag` must match the pattern",
        ),
        (
            create,
            json!({ "bench": id }),
            "not_found",
            "No bench that you can see has the id given as `bench`.",
        ),
        (
            create,
            json!({ "keeper": id }),
            "not_found",
            "No account has the id given as `keeper`.",
        ),
        (
            create,
            json!({ "contact": "A@EXAMPLE.com" }),
            "conflict",
            "Another sample already has this `contact`.",
        ),
        (
            create,
            json!({ "notes": "x".repeat(103_000) }),
            "too_large",
            "at most 100 KB",
        ),
        (
            "cmd:bench.create",
            json!({ "name": " " }),
            invalid,
            "`name` is required",
        ),
        (
            "cmd:sample.register",
            json!({ "label": "ab" }),
            invalid,
            "`label` is shorter than 3 characters",
        ),
        (
            "cmd:sample.register",
            json!({ "label": "abc", "mass": "0" }),
            invalid,
            "`mass` is less than or equal to",
        ),
        (
            "cmd:sample.register",
            json!({ "label": "abc", "mass": 1.2345 }),
            invalid,
            "at most 3 decimal places",
        ),
        (
            "cmd:sample.register",
            json!({ "label": "abc", "count": 3 }),
            invalid,
            "`count` is not valid",
        ),
        (
            update,
            json!({ "id": id, "label": "a", "expected_version": 2 }),
            "conflict",
            "at version 1, not 2",
        ),
        (update, json!({ "id": id }), invalid, "Nothing to change"),
        (
            update,
            json!({ "id": id, "clear": ["serial"] }),
            invalid,
            "unknown field to clear `serial`",
        ),
        (
            update,
            json!({ "id": id, "clear": ["label"], "label": "a" }),
            invalid,
            "both given and cleared",
        ),
        (
            "cmd:sample.draw",
            json!({ "id": id, "portions": [{ "size": "x" }] }),
            invalid,
            "`portions[0].size` must be a whole number",
        ),
        (
            "list:sample",
            filter("cuont", "eq", json!(1)),
            invalid,
            "did you mean `count`?",
        ),
        (
            "list:sample",
            filter("count", "gtee", json!(1)),
            invalid,
            "did you mean `gte`?",
        ),
        (
            "list:sample",
            filter("count", "contains", json!(1)),
            invalid,
            "does not apply to a field of type integer",
        ),
        (
            "list:sample",
            filter("count", "between", json!([1])),
            invalid,
            "takes two `values`",
        ),
        (
            "list:sample",
            filter("taken_on", "lt", json!("$today")),
            invalid,
            "must be a date",
        ),
        (
            "list:sample",
            json!({ "limit": 201 }),
            invalid,
            "`limit` must be at most 200",
        ),
        (
            "list:sample",
            json!({ "keyword": "?!" }),
            invalid,
            "punctuation is not searched",
        ),
        (
            "list:sample",
            json!({ "cursor": "abc" }),
            invalid,
            "`cursor` is not from this query",
        ),
    ];
    for (tool, arguments, code, words) in cases {
        let message = app
            .unchanged_by(app.admin.call(tool, arguments))
            .await
            .error(code);
        assert!(message.contains(words), "`{words}` is not in: {message}");
    }
}

async fn found(user: &User, keyword: &str) -> Value {
    column(
        &user
            .rows("cmd:customer.query", json!({ "keyword": keyword }))
            .await,
        "name",
    )
}

async fn text_in_any_script_is_found_as_typed(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let long_word = "x".repeat(60);
    let cases = [
        (
            "Bäckerei Straße",
            vec!["backerei", "STRASSE", "Ba\u{308}ck"],
        ),
        ("ΟΔΥΣΣΕΥΣ", vec!["οδυσσευς"]),
        ("ООО «Ёлка»", vec!["ёлка", "елка"]),
        ("北京烤鸭有限公司", vec!["烤鸭", "有限公司", "司"]),
        ("東京タワーのカフェ", vec!["タワー", "ｶﾌｪ"]),
        ("삼성전자 주식회사", vec!["전자"]),
        ("บริษัทไทยจำกัด", vec!["ไทย"]),
        ("شَرِكَة النور", vec!["شركة"]),
        ("भारतीय स्टेट बैंक", vec!["बैंक"]),
        ("İstanbul Çay", vec!["istanbul cay"]),
        ("Łódź Søren Đặng", vec!["lodz soren dang"]),
        ("Party 🎉 \"Co\" OR *", vec!["🎉", "\"co\" or"]),
        (&long_word, vec![&long_word[..40]]),
    ];
    for (name, _) in &cases {
        assert_eq!(
            app.admin
                .call("cmd:customer.create", json!({ "name": name }))
                .await
                .ok()["record"]["name"],
            *name
        );
    }
    for (name, keywords) in &cases {
        for keyword in keywords.iter().chain([name]) {
            assert_eq!(found(&app.admin, keyword).await, json!([name]), "{keyword}");
        }
    }
    for keyword in ["北烤", "ckerei", &"x".repeat(61)] {
        assert_eq!(found(&app.admin, keyword).await, json!([]), "{keyword}");
    }
}

async fn a_long_text_is_searchable_even_after_a_crash(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let text = |letter: &str| {
        (0..400)
            .map(|n| format!("{letter}{n}x "))
            .collect::<String>()
    };
    let id = app
        .admin
        .call(
            "cmd:customer.create",
            json!({ "name": "A", "notes": text("a") }),
        )
        .await
        .id();
    assert_eq!(found(&app.admin, "a399x a0x").await, json!(["A"]));

    for (old, new) in [("a", "b"), ("b", "c")] {
        // The record commits, and so does the first batch of its words. Then the store fails.
        let catching_up = if old == "a" { 0 } else { 10 };
        app.store.inject(
            (0..catching_up + 2)
                .map(|_| Fault::None)
                .chain([Fault::Refused]),
        );
        app.admin
            .call(
                "cmd:customer.update",
                json!({ "id": id, "notes": text(new) }),
            )
            .await
            .ok();
        assert_eq!(found(&app.admin, &format!("{new}399x")).await, json!(["A"]));
        assert_eq!(found(&app.admin, &format!("{old}399x")).await, json!([]));
    }
    let writes = app.store.data_writes();
    app.aura.maintain().await.unwrap();
    assert!(app.store.data_writes() > writes + 700);
    app.unchanged_by(app.aura.maintain()).await.unwrap();
    assert_eq!(found(&app.admin, "c399x").await, json!(["A"]));
}

async fn commands_test_their_preconditions_and_compute(backend: Backend) {
    let app = TestApp::start(backend, &[CRM[0], LAB[0]]).await;
    let admin = &app.admin;
    let private = admin
        .call("cmd:bench.create", json!({ "name": "B", "public": false }))
        .await
        .id();
    let draw = async |sample: Value| {
        let id = admin.call("cmd:sample.create", sample).await.id();
        admin
            .call(
                "cmd:sample.draw",
                json!({ "id": id, "portions": [{ "size": 3 }, {}] }),
            )
            .await
    };
    assert_eq!(
        draw(json!({ "count": 10 })).await.ok()["record"]["count"],
        2
    );
    assert_eq!(
        draw(json!({ "sealed": true }))
            .await
            .error("precondition_failed"),
        "Break the seal first."
    );
    assert_eq!(
        draw(json!({ "bench": private }))
            .await
            .error("precondition_failed"),
        "This needs `bench.public` ne false."
    );
    assert_eq!(
        draw(json!({ "count": -999 }))
            .await
            .error("invalid_arguments"),
        "`count` must be at least -1000"
    );

    let customer = admin
        .call(
            "cmd:customer.create",
            json!({ "name": "A", "status": "archived" }),
        )
        .await
        .id();
    let deal = admin
        .call(
            "cmd:deal.create",
            json!({ "title": "T", "customer": customer, "amount": 1 }),
        )
        .await
        .id();
    assert_eq!(
        admin
            .call("cmd:deal.win", json!({ "id": deal, "expected_version": 1 }))
            .await
            .ok()["record"]["stage"],
        "won"
    );
    let again = app
        .unchanged_by(admin.call("cmd:deal.win", json!({ "id": deal })))
        .await;
    assert_eq!(
        again.error("precondition_failed"),
        r#"`stage` must be "open", and it is "won"."#
    );
    assert!(
        app.unchanged_by(admin.call("cmd:customer.delete", json!({ "id": customer })))
            .await
            .error("conflict")
            .contains("crm_deal")
    );
}

async fn sequences_follow_the_tenants_calendar_and_never_repeat(backend: Backend) {
    let app = TestApp::start(backend, LAB).await;
    // Already 31 August in Lisbon.
    app.clock.set("2099-08-30T23:30:00Z");
    let admin = User::sign_in(&app.url, "acme", &app.admin.email).await;
    admin
        .call(
            "cmd:sample.register",
            json!({ "label": "abc", "dry_run": true }),
        )
        .await
        .ok();
    let first = admin
        .call("cmd:sample.register", json!({ "label": "abc" }))
        .await
        .ok()["record"]
        .take();
    assert_eq!(
        [&first["serial"], &first["due_on"], &first["keeper"]],
        ["S9908-001", "2099-09-30", &admin.id()]
    );

    let instances = [admin.at(&app.second_instance().await), admin];
    let answers = join_all(
        (0..40).map(|n| instances[n % 2].call("cmd:sample.register", json!({ "label": "abc" }))),
    )
    .await;
    let serials: BTreeSet<_> = answers
        .into_iter()
        .map(|answer| answer.ok()["record"]["serial"].to_string())
        .collect();
    assert_eq!(serials.len(), 40);
}

async fn racing_writes_lose_nothing(backend: Backend) {
    let app = TestApp::start(backend, LAB).await;
    let creates = join_all((0..16).map(|_| {
        app.admin.call(
            "cmd:sample.create",
            json!({ "contact": "a@example.com", "count": 100 }),
        )
    }))
    .await;
    let (mut won, lost): (Vec<_>, Vec<_>) = creates
        .into_iter()
        .partition(|answer| answer.json["error"].is_null());
    assert_eq!(lost.len(), 15);
    lost.into_iter()
        .for_each(|answer| _ = answer.error("conflict"));

    let id = won.pop().unwrap().id();
    join_all((0..16).map(|_| {
        app.admin
            .call("cmd:sample.draw", json!({ "id": id, "portions": [{}] }))
    }))
    .await
    .into_iter()
    .for_each(|a| drop(a.ok()));
    let record = app.admin.call("get:sample", json!({ "id": id })).await.ok()["record"].take();
    assert_eq!([&record["count"], &record["version"]], [68, 17]);

    app.admin
        .call(
            "cmd:sample.update",
            json!({ "id": id, "contact": "b@example.com" }),
        )
        .await
        .ok();
    app.admin
        .call("cmd:sample.create", json!({ "contact": "a@example.com" }))
        .await
        .ok();
}

async fn a_delete_and_a_new_reference_cannot_both_win(backend: Backend) {
    let app = TestApp::start(backend, LAB).await;
    let bench = async || {
        app.admin
            .call("cmd:bench.create", json!({ "name": "A" }))
            .await
            .id()
    };
    let delete = async |id: &str| {
        app.admin
            .call("cmd:bench.delete", json!({ "id": id }))
            .await
    };
    let refer = async |id: &str| {
        app.admin
            .call("cmd:sample.create", json!({ "bench": id }))
            .await
    };
    let (first, second) = (bench().await, bench().await);

    let (deleted, referred) = app.store.overtake(delete(&first), refer(&first)).await;
    deleted.error("conflict");
    let sample = referred.id();
    let (referred, deleted) = app.store.overtake(refer(&second), delete(&second)).await;
    referred.error("not_found");
    deleted.ok();

    app.admin
        .call("cmd:sample.delete", json!({ "id": sample }))
        .await
        .ok();
    delete(&first).await.ok();
}

async fn a_dry_run_and_a_repeat_change_nothing(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let create = async |arguments: &Value| {
        app.admin
            .call("cmd:customer.create", arguments.clone())
            .await
    };
    let preview = app
        .unchanged_by(create(&json!({ "name": "A", "dry_run": true })))
        .await
        .ok();
    let fields =
        json!({ "name": { "from": null, "to": "A" }, "status": { "from": null, "to": "active" } });
    assert_eq!(
        [&preview["risk"], &preview["changes"][0]["fields"]],
        [&json!("L1"), &fields]
    );

    let keyed = json!({ "name": "A", "email": "a@example.com", "idempotency_key": "k" });
    let (slow, quick) = app.store.overtake(create(&keyed), create(&keyed)).await;
    let (first, repeat) = (quick.ok(), slow.ok());
    assert_eq!(
        [&repeat["record"], &repeat["replay_of"]],
        [&first["record"], &first["call_id"]]
    );
    assert_eq!(
        app.unchanged_by(create(&keyed)).await.ok()["record"],
        first["record"]
    );
    assert!(
        create(&json!({ "name": "B", "idempotency_key": "k" }))
            .await
            .error("conflict")
            .contains("idempotency_key")
    );
    create(&json!({ "name": "B", "email": "a@example.com", "dry_run": true }))
        .await
        .error("conflict");

    app.clock.advance("24h 1m");
    assert_eq!(
        create(&json!({ "name": "B", "idempotency_key": "k" }))
            .await
            .ok()["record"]["name"],
        "B"
    );
}
