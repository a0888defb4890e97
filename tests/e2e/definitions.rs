//! What the compiler says of wrong definitions.

use crate::harness::{CRM, LAB, SHOP, edited};
use aura_core::definition::{Source, validate};
use serde_json::json;

/// The files, named `0.yaml`, `1.yaml` and so on.
fn sources(files: &[impl AsRef<str>]) -> Vec<Source> {
    let mut sources = Vec::new();
    for (position, text) in files.iter().enumerate() {
        sources.push(Source {
            path: format!("{position}.yaml"),
            text: text.as_ref().into(),
        });
    }
    sources
}

/// A line for each problem, and so nothing for a valid app.
fn problems(files: &[impl AsRef<str>]) -> String {
    match validate(&sources(files)) {
        Ok(_) => String::new(),
        Err(problems) => problems
            .iter()
            .map(|problem| format!("{problem}\n"))
            .collect(),
    }
}

#[test]
fn all_problems_are_reported_at_once() {
    insta::assert_snapshot!(problems(&[include_str!("apps/wrong.yaml")]));
}

#[test]
fn a_file_that_does_not_parse_is_pointed_at() {
    assert!(problems(&["models:\n  - code: [a\nroles: []"]).starts_with("0.yaml:3:"));
    assert!(problems(&["roles: []\nroles: []"]).starts_with("0.yaml:2:1: duplicate"));
    assert_eq!(
        problems(&["just words"]),
        "0.yaml:1:1: expected keys and values here\n"
    );
}

#[test]
fn aliases_that_multiply_are_refused() {
    let mut file = String::from("a0: &a0 [x]\n");
    for level in 1..12 {
        let aliases = format!("*a{},", level - 1).repeat(9);
        file += &format!("a{level}: &a{level} [{aliases}]\n");
    }
    assert!(problems(&[file]).starts_with("0.yaml:"));
}

#[test]
fn endless_nesting_is_refused() {
    assert!(problems(&["[".repeat(100_000)]).starts_with("0.yaml:1:"));
}

/// The same file as different editors and habits would save it.
fn ways_to_save(clean: &str) -> Vec<String> {
    let mut ways = vec![
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        format!("\n\n{}", clean.trim_end()),
    ];
    let is_json = clean.starts_with('{');
    if is_json {
        ways.push(clean.replace("  ", "\t"));
    } else {
        ways.push(format!("---\n{clean}\n---\n"));
    }
    ways
}

#[test]
fn files_as_people_save_them_mean_the_same() {
    let compiled = |text: &str| validate(&sources(&[text, CRM[0]])).unwrap();
    for clean in [LAB[0], CRM[1]] {
        for saved in ways_to_save(clean) {
            assert_eq!(compiled(&saved), compiled(clean));
        }
    }
}

#[test]
fn a_word_is_read_as_its_key_needs() {
    let capitals = edited(
        CRM,
        "name, type: string, required: true",
        "name, type: String, required: Yes",
    );
    assert_eq!(problems(&capitals), "");
    let odd_choices = edited(CRM, "[open, won, lost]", "[open, won, no, 007, 1.50]");
    assert_eq!(problems(&odd_choices), "");
}

#[test]
fn a_byte_order_mark_takes_no_column() {
    let found = problems(&["\u{feff}models: [{ code: é }]"]);
    assert!(
        found.starts_with("0.yaml:1:19: `é` cannot be a code"),
        "{found}"
    );
}

#[test]
fn no_edit_of_a_good_app_makes_the_compiler_panic() {
    let mut random = fastrand::Rng::with_seed(3);
    let words: Vec<_> = LAB[0].split_inclusive([' ', ',', '\n']).collect();
    let mut refused = 0;
    for _ in 0..300 {
        let mut changed = words.clone();
        changed[random.usize(..words.len())] = words[random.usize(..words.len())];
        if !problems(&[changed.concat()]).is_empty() {
            refused += 1;
        }
    }
    assert!(refused > 100);
}

#[test]
fn a_model_has_a_bounded_number_of_indexes() {
    let with_indexes = |count: usize| {
        let fields: Vec<_> = (0..count)
            .map(|n| json!({ "code": format!("f{n}"), "type": "integer", "indexed": true }))
            .collect();
        let model = json!({ "code": "wide", "read_permission": "x.wide.read", "fields": fields });
        problems(&[format!("models: [{model}]")])
    };
    // Every model has one more, on `updated_at`.
    assert_eq!(with_indexes(99), "");
    let refusal = with_indexes(100);
    assert!(refusal.contains("has 101 indexes"), "{refusal}");
}

#[test]
fn a_wrong_effect_is_one_problem() {
    let wrong = [
        (
            "create: shop_line",
            "create: shop_lines",
            "did you mean `shop_line`?",
        ),
        (
            "by: order }",
            "by: product }",
            "unknown reference `product`",
        ),
        (", price: $item.product.price }", " }", "never sets `price`"),
        (
            "order: $record.id",
            "order: $item.product",
            "reference to shop_product, and reference to shop_order is needed",
        ),
        (
            "quantity: $item.quantity,",
            "quantity: $target.stock,",
            "unknown value `$target.stock`",
        ),
        (
            "number: { sequence: \"SO-{yyyy}-{seq}\" }",
            "number: $input.door_code",
            "set from a sensitive value",
        ),
    ];
    for (from, to, message) in wrong {
        let found = problems(&edited(SHOP, from, to));
        assert!(found.contains(message), "{found}");
        assert_eq!(found.lines().count(), 1, "{found}");
    }
}
