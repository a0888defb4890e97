//! What a keyword asks for: parts that must all be found, each in any of its forms.

use super::phone::{self, Phone};
use super::searchable::Searchable;
use super::{near, spelling};
use crate::limits;
use crate::value::text;
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// A number with this many digits, in groups no longer than this, is sought only as one. Each group alone would begin
/// too many other numbers.
const ONE_NUMBER_DIGITS: usize = 9;
const SHORT_GROUP_DIGITS: usize = 4;
/// A long word in a script without spaces would have one for each character.
const OTHER_LOOKUPS: usize = 8;

#[derive(Clone, Debug)]
pub struct Sought {
    /// The longest first, and otherwise as they were typed.
    parts: Vec<Part>,
    /// Its plain words in a row, if it has several.
    pub phrase: Option<String>,
}

/// A word, or the words of a compound or a phone number.
#[derive(Clone, Debug)]
pub struct Part {
    forms: Vec<Form>,
}

#[derive(Clone, Debug, PartialEq)]
enum Form {
    /// Each of these begins a word.
    Beginnings(Vec<String>),
    /// The same phone number, without its country's code.
    Line(Phone),
    /// One of these is a whole word.
    Near(BTreeSet<String>),
}

/// Terms of a word list: one, or all that start with it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lookup {
    pub term: String,
    pub is_whole: bool,
}

impl Lookup {
    fn starting_with(word: &str) -> Self {
        Self {
            term: text::term(word).to_owned(),
            is_whole: false,
        }
    }

    /// `lookups` are in order, and no two overlap.
    pub fn any_covers(lookups: &[Self], term: &str) -> bool {
        let past = lookups.partition_point(|lookup| lookup.term.as_str() <= term);
        let (candidates, _) = lookups.split_at(past);
        candidates.last().is_some_and(|lookup| lookup.covers(term))
    }

    pub fn covers(&self, term: &str) -> bool {
        if self.is_whole {
            term == self.term
        } else {
            term.starts_with(&self.term)
        }
    }
}

impl Sought {
    /// `None` if it has no word, or too many.
    pub fn parse(given: &str) -> Option<Self> {
        let plain = spelling::plain(given);
        let words: Vec<_> = text::words(&plain)
            .filter(|word| !is_possessive(&plain, word))
            .take(limits::KEYWORDS + 1)
            .collect();
        if !(1..=limits::KEYWORDS).contains(&words.len()) {
            return None;
        }
        let spelled = spelling::with_digraphs(given);
        let mut spelled_pieces = pieces(spelled.as_deref().unwrap_or(&plain)).into_iter();
        let mut sized = Vec::new();
        for piece in pieces(&plain) {
            let mut part = Part { forms: Vec::new() };
            if phone::is_run(piece) {
                part.add_number(piece, Phone::of(&plain, piece));
            } else {
                part.add_word(piece);
            }
            if let Some(other) = spelled_pieces.next()
                && other != piece
            {
                part.add_word(other);
            }
            sized.push((piece.len(), part));
        }
        sized.sort_by_key(|(bytes, _)| Reverse(*bytes));
        let phrase = if words.len() > 1 {
            Some(words.join(" "))
        } else {
            None
        };
        Some(Self {
            parts: sized.into_iter().map(|(_, part)| part).collect(),
            phrase,
        })
    }

    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The same with the near spellings of each word, if any word has some.
    pub fn or_near(&self) -> Option<Self> {
        let mut widened = self.clone();
        for part in &mut widened.parts {
            let mut spellings = BTreeSet::new();
            for form in &part.forms {
                if let Form::Beginnings(words) = form
                    && let [word] = words.as_slice()
                {
                    spellings.append(&mut near::spellings(word));
                }
            }
            if !spellings.is_empty() {
                part.forms.push(Form::Near(spellings));
            }
        }
        if widened.parts.iter().any(Part::is_approximate) {
            Some(widened)
        } else {
            None
        }
    }

    pub fn is_in(&self, texts: &[Searchable]) -> bool {
        self.parts.iter().all(|part| part.is_in(texts))
    }

    /// Whether something that is sought is at this beginning of a text.
    pub fn is_at(&self, beginning: &str) -> bool {
        let mut forms = self.parts.iter().flat_map(|part| &part.forms);
        forms.any(|form| match form {
            Form::Beginnings(words) => words.iter().any(|word| beginning.starts_with(word)),
            Form::Line(phone) => phone
                .split()
                .is_some_and(|(_, national)| beginning == national),
            Form::Near(spellings) => spellings.contains(beginning),
        })
    }
}

fn pieces(plain: &str) -> Vec<&str> {
    text::joined_words(plain, |word, gap, next| {
        spelling::is_compound(word, gap, next) || phone::continues(word, gap, next)
    })
}

/// Whether `word`, a slice of `plain`, is the `s` of "Kim's".
fn is_possessive(plain: &str, word: &str) -> bool {
    let (before, _) = plain.split_at(text::offset_in(plain, word));
    word == "s" && before.ends_with('\'')
}

impl Part {
    fn add_word(&mut self, piece: &str) {
        self.add_beginnings(text::words(piece).filter(|word| !is_possessive(piece, word)));
        self.add_beginnings(text::words(&spelling::closed_up(piece)));
    }

    fn add_number(&mut self, run: &str, phone: Option<Phone>) {
        let digits: String = text::words(run).collect();
        let is_one_number = phone.is_some()
            && digits.len() >= ONE_NUMBER_DIGITS
            && text::words(run).all(|group| group.len() <= SHORT_GROUP_DIGITS);
        if !is_one_number {
            self.add_beginnings(text::words(run));
        }
        self.add_beginnings([digits.as_str()]);
        let Some(phone) = phone else { return };
        for spelling in phone.spellings() {
            self.add_beginnings([spelling]);
        }
        if phone.split().is_some() {
            self.forms.push(Form::Line(phone));
        }
    }

    fn add_beginnings<'w>(&mut self, words: impl IntoIterator<Item = &'w str>) {
        let form = Form::Beginnings(words.into_iter().map(str::to_owned).collect());
        if !self.forms.contains(&form) {
            self.forms.push(form);
        }
    }

    pub fn is_approximate(&self) -> bool {
        matches!(self.forms.last(), Some(Form::Near(_)))
    }

    pub fn is_in(&self, texts: &[Searchable]) -> bool {
        self.forms.iter().any(|form| match form {
            Form::Beginnings(words) => words
                .iter()
                .all(|word| beginnings(texts).any(|own| own.starts_with(word))),
            Form::Line(phone) => has_line(texts, phone),
            Form::Near(spellings) => beginnings(texts).any(|own| spellings.contains(own)),
        })
    }

    /// Whether it is there as whole words, and not only as their beginnings or near spellings.
    pub fn is_whole_in(&self, texts: &[Searchable]) -> bool {
        self.forms.iter().any(|form| match form {
            Form::Beginnings(words) => words
                .iter()
                .all(|word| beginnings(texts).any(|own| own == word)),
            Form::Line(phone) => has_line(texts, phone),
            Form::Near(_) => false,
        })
    }

    /// Lookups in order, of which no two overlap. Every text that has the part has a term that one of them covers.
    pub fn lookups(&self) -> Vec<Lookup> {
        self.lookups_by(|words| {
            words
                .iter()
                .rev()
                .max_by_key(|word| word.len())
                .map(String::as_str)
        })
    }

    /// Other lists of lookups of which the same is true, and which may cover fewer texts.
    pub fn other_lookups(&self) -> Vec<Vec<Lookup>> {
        let Some(Form::Beginnings(first)) = self.forms.first() else {
            return Vec::new();
        };
        let mut others = Vec::new();
        for beginning in first
            .iter()
            .flat_map(|word| text::beginnings(word))
            .take(OTHER_LOOKUPS)
        {
            // Inside a word of a script without spaces, one character says too little.
            if text::term(beginning).chars().count() > 1 {
                others.push(self.lookups_by(|words| {
                    if words == first {
                        Some(beginning)
                    } else {
                        words.first().map(String::as_str)
                    }
                }));
            }
        }
        others
    }

    /// Of several words that must all be there, it looks up the one that `choose` gives.
    fn lookups_by<'p>(&'p self, choose: impl Fn(&'p [String]) -> Option<&'p str>) -> Vec<Lookup> {
        let whole = |term: &str| Lookup {
            term: term.to_owned(),
            is_whole: true,
        };
        let mut lookups = Vec::new();
        for form in &self.forms {
            match form {
                Form::Beginnings(words) => lookups.extend(choose(words).map(Lookup::starting_with)),
                Form::Line(phone) => {
                    lookups.extend(phone.split().map(|(_, national)| whole(national)))
                }
                Form::Near(spellings) => lookups.extend(spellings.iter().map(|word| whole(word))),
            }
        }
        lookups.sort();
        lookups.dedup_by(|later, earlier| earlier.covers(&later.term));
        lookups
    }
}

fn beginnings(texts: &[Searchable]) -> impl Iterator<Item = &str> {
    texts.iter().flat_map(Searchable::beginnings)
}

fn has_line(texts: &[Searchable], phone: &Phone) -> bool {
    let mut stored = texts.iter().flat_map(|text| &text.phones);
    stored.any(|stored| phone.is_same_line(stored))
}
