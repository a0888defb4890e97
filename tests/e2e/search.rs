//! `search`: words, ranking, snippets and plain phrases.

use crate::harness::{Backend, CONTACTS, TestApp, User, column};
use crate::vaults::Member;
use serde_json::{Value, json};
use std::collections::BTreeSet;

on_every_store!(
    words_are_found_and_ranked,
    phrases_stand_for_queries,
    what_is_hidden_changes_no_answer
);

async fn titles(member: &Member, query: &str) -> Value {
    column(&member.search(query).await["results"], "title")
}

async fn words_are_found_and_ranked(backend: Backend) {
    let app = TestApp::start(backend, CONTACTS).await;
    let ana = Member::founding(&app, "ana").await;
    let jose = json!({ "first_name": "José", "last_name": "Rosenberg", "email": "j.silva@example.com", "phone": "+351 (912) 345-678" });
    let contact = ana.add("contact", jose).await;
    ana.add(
        "contact",
        json!({ "first_name": "Rose", "phone": "+4420794601" }),
    )
    .await;
    let filler: String = (0..7000)
        .map(|n| format!("w{} ", n * 37 % 1500 + 100_000))
        .collect();
    ana.add("note", json!({ "contact": contact, "title": "Garden", "body": format!("A rose. {filler}Zanzibar") }))
        .await;
    ana.add(
        "task",
        json!({ "label": "Order roses for the 東京オフィス" }),
    )
    .await;

    assert_eq!(
        titles(&ana, "ROSE").await,
        json!(["Rose", "Order roses for the 東京オフィス", "Garden", "José"])
    );
    let hit = ana.search("zanzibar").await["results"][0].take();
    assert!(
        filler.len() > 50_000
            && hit["snippet"].as_str().unwrap().starts_with('…')
            && hit["snippet"].as_str().unwrap().ends_with(" Zanzibar")
    );
    for query in [
        "jose ros",
        "silva",
        "j.silva@example",
        "example.com",
        "912345678",
        "345 678",
        "5678",
        "+351912",
    ] {
        assert_eq!(titles(&ana, query).await, json!(["José"]), "{query}");
    }
    for (query, count) in [
        ("20 7946", 1),
        ("オフィス", 1),
        ("jose zanzibar", 0),
        ("rose OR jose", 0),
        ("\"rose\" -garden*", 1),
        ("' OR 1=1 --", 0),
    ] {
        assert_eq!(
            titles(&ana, query).await.as_array().unwrap().len(),
            count,
            "{query}"
        );
    }
    for query in ["", "?!…", &"a ".repeat(40), &"a".repeat(5000)] {
        assert!(
            ana.user
                .call("search", ana.with(json!({ "query": query })))
                .await
                .error("invalid_arguments")
                .contains("`query`")
        );
    }
    assert_eq!(
        ana.user
            .call("search", json!({ "query": "rose" }))
            .await
            .ok()["results"],
        json!([])
    );
}

async fn phrases_stand_for_queries(backend: Backend) {
    let app = TestApp::start(
        backend,
        &[CONTACTS[0], "settings: { time_zone: Asia/Tokyo }"],
    )
    .await;
    let mut ana = Member::founding(&app, "ana").await;
    let (kim, li) = (
        ana.add("contact", json!({ "first_name": "Kim" })).await,
        ana.add("contact", json!({ "first_name": "李娜" })).await,
    );
    for (contact, label, kind, date) in [
        (&kim, "January", "birthday", "1990-01-31"),
        (&li, "Leap", "birthday", "2000-02-29"),
        (&li, "Wedding", "anniversary", "2010-02-01"),
    ] {
        ana.add(
            "important_date",
            json!({ "contact": contact, "label": label, "kind": kind, "date": date }),
        )
        .await;
    }
    for (contact, label, due_on) in [
        (&kim, "Call", "2098-12-31"),
        (&li, "Write", "2098-06-01"),
        (&kim, "Visit", "2099-01-01"),
    ] {
        ana.add(
            "task",
            json!({ "contact": contact, "label": label, "due_on": due_on }),
        )
        .await;
    }
    // Tokyo is nine hours ahead, so it is there the last day of 2098, the first of 2099, and 31 January.
    let days = [
        ("2098-12-31T14:00:00Z", "January", 1),
        ("2098-12-31T15:00:00Z", "Leap", 2),
        ("2099-01-31T00:00:00Z", "Leap", 3),
    ];
    for (now, birthday, overdue) in days {
        app.clock.set(now);
        ana.user = User::sign_in(&app.url, "acme", &ana.user.email).await;
        let found = ana.search("Next month’s birthdays?").await;
        assert_eq!(
            [&found["matched_query"], &column(&found["results"], "title")],
            [&json!("nq:birthdays_next_month"), &json!([birthday])]
        );
        assert_eq!(
            titles(&ana, "overdue tasks").await,
            json!(["Write", "Call", "Visit"][..overdue])
        );
    }
    ana.add(
        "note",
        json!({ "contact": kim, "title": "Late tasks policy", "body": "Kim loves tea" }),
    )
    .await;
    for (query, expected) in [
        (
            "list overdue tasks please",
            json!(["Write", "Call", "Visit"]),
        ),
        ("显示逾期任务", json!(["Write", "Call", "Visit"])),
        ("Will’s overdue tasks", json!([])),
        ("娜李的逾期任务", json!([])),
        ("Late tasks policy", json!(["Late tasks policy"])),
        ("Kim's tea", json!(["Late tasks policy"])),
        ("show me Kim's overdue tasks", json!(["Call", "Visit"])),
        ("late tasks visit", json!(["Visit"])),
        ("李娜的逾期任务", json!(["Write"])),
        ("下个月生日 kim", json!([])),
    ] {
        assert_eq!(titles(&ana, query).await, expected, "{query}");
    }
    assert_eq!(
        ana.search("overdue tasks").await["results"][0]["snippet"],
        "contact_title: 李娜, due_on: 2098-06-01, status: open"
    );
    assert_eq!(
        ana.search("translate tasks").await["matched_query"],
        Value::Null
    );
}

/// Compares what a viewer gets with a naive model, then changes only what they cannot see, and compares again.
async fn what_is_hidden_changes_no_answer(backend: Backend) {
    const WORDS: [&str; 6] = ["tea", "team", "teak", "ink", "inkwell", "oak"];
    let app = TestApp::start(backend, CONTACTS).await;
    let (ana, other) = (
        Member::founding(&app, "ana").await,
        Member::founding(&app, "bo").await,
    );
    let (vic, mut random) = (
        ana.invite(&app, "vic", "viewer").await,
        fastrand::Rng::with_seed(21),
    );
    let mut fill = async |owner: &Member, listed: bool| {
        let mut made = Vec::new();
        for _ in 0..4 {
            let mut text = || format!("{} {}", WORDS[random.usize(..6)], WORDS[random.usize(..6)]);
            let name = text();
            let contact = owner.add("contact", json!({ "first_name": name })).await;
            made.push((format!("aura://contact/{contact}"), name));
            for _ in 0..3 {
                let (label, title, body) = (text(), text(), text());
                made.push((
                    format!(
                        "aura://task/{}",
                        owner.add("task", json!({ "contact": contact, "label": label, "due_on": "2020-01-01" })).await
                    ),
                    label,
                ));
                let note = owner
                    .add(
                        "note",
                        json!({ "contact": contact, "title": title, "body": body }),
                    )
                    .await;
                made.push((format!("aura://note/{note}"), format!("{title} {body}")));
            }
            owner
                .user
                .call(
                    "cmd:contact.set_listed",
                    json!({ "id": contact, "listed": listed }),
                )
                .await
                .ok();
        }
        made
    };
    fill(&ana, false).await;
    let visible = fill(&ana, true).await;

    let observe = async || {
        let mut seen = Vec::new();
        for (at, query) in [
            "tea",
            "team",
            "ink te",
            "oak oak",
            "inkwell teak",
            "overdue tasks tea",
        ]
        .into_iter()
        .enumerate()
        {
            let matches = |text: &str| {
                query
                    .split(' ')
                    .all(|word| text.split(' ').any(|own| own.starts_with(word)))
            };
            let expected = |kind: &str| {
                visible
                    .iter()
                    .filter(|(uri, text)| uri.contains(kind) && matches(text))
                    .map(|(uri, _)| uri.clone())
                    .collect::<BTreeSet<_>>()
            };
            let uris = |list: &Value, member: &str, prefix: &str| {
                list.as_array()
                    .unwrap()
                    .iter()
                    .map(|item| format!("{prefix}{}", item[member].as_str().unwrap()))
                    .collect()
            };
            let (results, notes) = (
                vic.search(query).await["results"].take(),
                vic.user
                    .rows(
                        "list:note",
                        vic.with(json!({ "keyword": query, "limit": at + 1 })),
                    )
                    .await,
            );
            if !query.starts_with("overdue") {
                assert_eq!(
                    (expected(""), expected("note")),
                    (
                        uris(&results, "uri", ""),
                        uris(&notes, "id", "aura://note/")
                    ),
                    "{query}"
                );
            }
            let top = vic
                .user
                .call("search", vic.with(json!({ "query": query, "limit": 3 })))
                .await
                .ok();
            seen.push(json!([results, notes, top["results"], top["more"]]));
        }
        let overdue = vic
            .user
            .rows("nq:overdue_tasks", vic.with(json!({ "limit": 5 })))
            .await;
        assert_eq!(overdue.as_array().unwrap().len(), 12);
        (seen, overdue)
    };
    let before = observe().await;
    fill(&ana, false).await;
    fill(&other, true).await;
    assert_eq!(observe().await, before);
}
