//! What the compiler says of wrong definitions.

use crate::harness::{CRM, LAB, edited};
use aura_core::definition::{Source, validate};

fn problems(files: &[impl AsRef<str>]) -> String {
    let sources: Vec<_> = files
        .iter()
        .enumerate()
        .map(|(at, text)| Source {
            path: format!("{at}.yaml"),
            text: text.as_ref().into(),
        })
        .collect();
    validate(&sources)
        .err()
        .unwrap_or_default()
        .iter()
        .map(|problem| format!("{problem}\n"))
        .collect()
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
    let bomb: String = (1..12)
        .map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)))
        .collect();
    assert!(problems(&[format!("a0: &a0 [x]\n{bomb}")]).starts_with("0.yaml:"));
    assert!(problems(&["[".repeat(100_000)]).starts_with("0.yaml:1:"));
}

#[test]
fn files_as_people_save_them_mean_the_same() {
    let compiled = |text: &str| {
        validate(&[
            Source {
                path: "a".into(),
                text: text.into(),
            },
            Source {
                path: "b".into(),
                text: CRM[0].into(),
            },
        ])
    };
    for clean in [LAB[0], CRM[1]] {
        let tabbed = if clean.starts_with('{') {
            clean.replace("  ", "\t")
        } else {
            format!("---\n{clean}\n---\n")
        };
        for saved in [
            format!("\u{feff}{clean}"),
            clean.replace('\n', "\r\n"),
            format!("\n\n{}", clean.trim_end()),
            tabbed,
        ] {
            assert_eq!(compiled(&saved).unwrap(), compiled(clean).unwrap());
        }
    }
    assert_eq!(
        problems(&edited(
            CRM,
            "name, type: string, required: true",
            "name, type: String, required: Yes"
        )),
        ""
    );
    assert_eq!(
        problems(&edited(
            CRM,
            "[open, won, lost]",
            "[open, won, no, 007, 1.50]"
        )),
        ""
    );
    assert!(
        problems(&["\u{feff}models: [{ code: é }]"])
            .starts_with("0.yaml:1:19: `é` cannot be a code")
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
        refused += usize::from(!problems(&[changed.concat()]).is_empty());
    }
    assert!(refused > 100);
}

#[test]
fn effects_are_checked_and_counted() {
    let shop = crate::harness::SHOP;
    assert_eq!(problems(shop), "");
    let too_long = problems(&edited(shop, "max: 10", "max: 50"));
    assert!(
        too_long.contains("a commit holds 100; give its lists `max: 17`"),
        "{too_long}"
    );
    assert_eq!(problems(&edited(shop, "max: 10", "max: 17")), "");
    let wrong = [
        (
            "create: shop_line",
            "create: shop_lines",
            "did you mean `shop_line`?",
        ),
        (
            "by: order }",
            "by: product }",
            "`product` is no reference to shop_order",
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
        let found = problems(&edited(shop, from, to));
        assert!(
            found.contains(message) && found.lines().count() == 1,
            "{found}"
        );
    }
}
