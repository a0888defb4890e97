use super::{Searchable, Sought, contains};
use crate::value::strategies::seeded;
use crate::value::text;
use proptest::prelude::*;

fn finds(stored: &str, keyword: &str) -> bool {
    Sought::parse(keyword)
        .unwrap()
        .is_in(&[Searchable::of(stored)])
}

fn finds_near(stored: &str, keyword: &str) -> bool {
    let near = Sought::parse(keyword).unwrap().or_near();
    near.is_some_and(|near| near.is_in(&[Searchable::of(stored)]))
}

/// Each way to write one thing finds each other way.
#[track_caller]
fn assert_all_alike(spellings: &[&str]) {
    for stored in spellings {
        for asked in spellings {
            assert!(finds(stored, asked), "keyword {asked} in {stored}");
            assert!(contains(stored, asked), "{stored} contains {asked}");
        }
    }
}

#[test]
fn a_phone_is_found_with_any_spacing_and_prefix() {
    assert_all_alike(&[
        "+33612345678",
        "+33 6 12 34 56 78",
        "0033 612-345-678",
        "+33 (0)6 12 34 56 78",
        "33612345678",
        "06.12.34.56.78",
        "0612345678",
        "612 345 678",
        "06\u{a0}12\u{a0}34\u{2011}56\u{2013}78",
    ]);
    assert_all_alike(&[
        "(415) 555-2671",
        "+1 415 555 2671",
        "1-415-555-2671",
        "4155552671",
    ]);
    assert_all_alike(&["+351 912 345 678", "912345678", "(+351) 912345678"]);
    assert!(finds("Call 0612 345 678 / 0698 765 432", "06 98 76 54 32"));
    assert!(finds("DE89 3704 0044 0532 0130 00", "3704 0044 0532"));
    assert!(finds("75011 Paris, customer 448812", "448812 75011"));
    for other in [
        "+44 612 345 678",
        "+33 7 12 34 56 78",
        "07 12 34 56 78",
        "12345678",
    ] {
        assert!(!finds(other, "+33612345678"), "{other}");
        assert!(!contains(other, "+33612345678"), "{other}");
    }
}

#[test]
fn apostrophes_ligatures_and_digraphs_make_no_difference() {
    assert_all_alike(&["O'Neil", "ONeil", "O’Neil", "oʼneil", "O´Neil", "O`Neil"]);
    assert_all_alike(&["McDonald's", "McDonalds"]);
    assert_all_alike(&["Cœur", "coeur", "CŒUR"]);
    assert_all_alike(&["Ærø", "Aeroe"]);
    assert_all_alike(&["Straße", "STRASSE", "STRAẞE"]);
    assert_all_alike(&["Sanitär", "Sanita\u{308}r", "Sanitaer"]);
    assert_all_alike(&["Sanitär", "Sanitar"]);
    assert_all_alike(&["Århus", "Aarhus"]);
    assert_all_alike(&["D'Hölz", "dhoelz"]);
    assert!(finds("Pat O Neil", "O'Neil"));
    assert!(finds("Pat O'Neil", "neil"));
    assert!(finds("Mueller Koln", "Müller Köln"));
    assert!(!finds("John", "Joe"));
    assert!(!contains("Müller", "ell"));
    assert!(!contains("Søn", "øe"));
    assert!(!contains("Sam", "'s"));
    assert!(!contains("Sam", "'"));
}

#[test]
fn a_compound_is_found_with_or_without_its_marks() {
    for [marked, closed] in [
        ["Anne-Marie", "Annemarie"],
        ["AC/DC", "ACDC"],
        ["AT&T", "att"],
        ["I.B.M.", "IBM"],
        ["Jörg-Uwe", "Joerguwe"],
    ] {
        assert!(finds(marked, closed), "{closed}");
        assert!(finds(closed, marked), "{marked}");
    }
    assert!(finds("Marie Anne", "Anne-Marie"));
    assert!(finds("Anne-Marie", "marie"));
    assert!(!finds("example.com", "examplecom"));
}

#[test]
fn a_near_spelling_is_one_slip_from_a_whole_word() {
    for (stored, keyword) in [
        ("John Smith", "Jhon Smith"),
        ("John Smith", "jon smyth"),
        ("Catherine", "Katherine"),
        ("Pump", "pumps"),
        ("Battery box", "batteries boxes"),
        ("Sanitaer", "Sanitar"),
        ("Москва", "Масква"),
    ] {
        assert!(finds_near(stored, keyword), "{keyword}");
    }
    for (stored, keyword) in [
        ("Pumpkin", "pumps"),
        ("ten", "tea"),
        ("John Smith", "Jhon Jones"),
        ("AB1234", "AB1235"),
        ("北京烤鸭", "北京烤鸡"),
    ] {
        assert!(!finds_near(stored, keyword), "{keyword}");
    }
}

#[test]
fn only_the_known_signs_are_encodings_of_ascii() {
    for c in '\u{80}'..=char::MAX {
        let canonical = text::canonical(c.encode_utf8(&mut [0; 4])).into_owned();
        assert!(!text::has_one_encoding(&canonical), "{c:?}");
    }
}

fn texts() -> impl Strategy<Value = String> {
    let pieces = "a|e|ä|a\u{308}|œ|s|o|ab|'|’| | |-|.|/|+|(0)|0|33|612|3456|78|中|文|ß|İ|´";
    let pieces = prop::sample::select(pieces.split('|').collect::<Vec<_>>());
    prop::collection::vec(pieces, 1..9).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_text_finds_itself_in_any_encoding(stored in texts()) {
        let decomposed = text::decomposed(&stored);
        prop_assert!(contains(&stored, &decomposed));
        if let Some(sought) = Sought::parse(&decomposed) {
            prop_assert!(sought.is_in(&[Searchable::of(&stored)]));
        }
    }

    #[test]
    fn each_list_of_lookups_covers_every_match(shared in texts(), before in texts(), after in texts()) {
        let Some(exact) = Sought::parse(&shared) else { return Ok(()) };
        let stored = [Searchable::of(&format!("{before}{shared}{after}"))];
        for sought in exact.or_near().iter().chain([&exact]) {
            for part in sought.parts().iter().filter(|part| part.is_in(&stored)) {
                for lookups in part.other_lookups().into_iter().chain([part.lookups()]) {
                    let covering = |own| lookups.iter().filter(|lookup| lookup.covers(text::term(own))).count();
                    prop_assert_eq!(stored[0].beginnings().map(covering).max(), Some(1));
                }
            }
        }
    }
}
