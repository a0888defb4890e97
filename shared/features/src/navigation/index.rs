//! Ranks tools for a request in plain words, by BM25 over their codes, hints, models and arguments.

use aura_catalog::{Action, Catalog, Tool, Verb};
use aura_types::value::text;
use aura_types::{Error, Result};
use rust_stemmers::{Algorithm, Stemmer};
use std::collections::{BTreeMap, HashMap};

/// Words that people use for the same thing. A word stands for the first of each row that it is in.
const SYNONYMS: [&str; 12] = [
    "create add new make register open record write save log put enter set start place",
    "update change edit modify set rename correct fix move adjust raise",
    "delete remove erase drop destroy discard rid forget",
    "list show find search look browse see display which all",
    "get read show fetch view details open look pull",
    "count many number total sum much",
    "customer client company account",
    "user account person colleague employee login teammate",
    "complete done finish tick",
    "undo revert reverse rollback",
    "audit history log trail who",
    "disable deactivate block suspend lock",
];
/// A synonym is weaker evidence than the word itself.
const SYNONYM_WEIGHT: f32 = 0.6;
const SATURATION: f32 = 1.2;
const LENGTH_EFFECT: f32 = 0.3;

/// How strongly each kind of text says what a tool does.
const CODE_WEIGHT: f32 = 2.0;
const SUBJECT_WEIGHT: f32 = 1.0;
const ARGUMENT_WEIGHT: f32 = 0.5;
const BACKGROUND_WEIGHT: f32 = 0.3;

#[derive(Clone, Debug)]
pub struct Index {
    /// For each stem, the tools that have it.
    postings: HashMap<String, Vec<Posting>>,
    tool_count: usize,
}

#[derive(Clone, Debug)]
struct Posting {
    /// The tool's place in [`Catalog::all_tools`].
    tool: usize,
    score: f32,
}

/// The weight of each stem in one tool's texts.
type Document = BTreeMap<String, f32>;

impl Index {
    pub fn of(catalog: &Catalog) -> Self {
        let documents = documents(catalog);
        let tool_count = documents.len();
        let length = |document: &Document| document.values().sum::<f32>();
        let mean_length = documents.iter().map(length).sum::<f32>() / tool_count as f32;
        let mut postings: HashMap<String, Vec<Posting>> = HashMap::new();
        for (tool, document) in documents.into_iter().enumerate() {
            let damping = SATURATION
                * (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * length(&document) / mean_length);
            for (stem, weight) in document {
                let score = weight / (weight + damping);
                postings
                    .entry(stem)
                    .or_default()
                    .push(Posting { tool, score });
            }
        }
        for of_stem in postings.values_mut() {
            let rarity = (1.0 + tool_count as f32 / of_stem.len() as f32).ln();
            for posting in of_stem {
                posting.score *= rarity;
            }
        }
        Self {
            postings,
            tool_count,
        }
    }

    /// The tools that match at all, best first.
    pub fn rank(&self, request: &str) -> Result<Vec<usize>> {
        let folded = text::fold(request);
        if text::words(&folded).next().is_none() {
            return Err(Error::invalid(
                "`query` has no word to search for. Leave it out to list every action.",
            ));
        }
        let stemmer = Stemmer::create(Algorithm::English);
        let mut totals = vec![0.0_f32; self.tool_count];
        for term in terms(&folded) {
            for (tool, score) in self.scores(&stemmer, term) {
                if let Some(total) = totals.get_mut(tool) {
                    *total += score;
                }
            }
        }
        let mut ranked: Vec<_> = totals
            .into_iter()
            .enumerate()
            .filter(|(_, total)| *total > 0.0)
            .collect();
        ranked.sort_by(|(_, left), (_, right)| right.total_cmp(left));
        Ok(ranked.into_iter().map(|(tool, _)| tool).collect())
    }

    /// A word counts once for a tool, by the best of its readings.
    fn scores(&self, stemmer: &Stemmer, term: &str) -> HashMap<usize, f32> {
        let mut scores: HashMap<usize, f32> = HashMap::new();
        for (stem, weight) in readings(stemmer, term) {
            for posting in self.postings.get(&stem).into_iter().flatten() {
                let best = scores.entry(posting.tool).or_default();
                *best = best.max(posting.score * weight);
            }
        }
        scores
    }
}

fn documents(catalog: &Catalog) -> Vec<Document> {
    let stemmer = Stemmer::create(Algorithm::English);
    // Stemming is slow, and tools share most of their words.
    let mut stems = HashMap::new();
    let mut documents = Vec::new();
    for tool in catalog.all_tools() {
        let mut document = Document::new();
        for (text, weight) in texts(catalog, tool) {
            for term in terms(&text::fold(text)) {
                let stem = stems
                    .entry(term.to_owned())
                    .or_insert_with(|| stemmer.stem(term).into_owned());
                *document.entry(stem.clone()).or_default() += weight;
            }
        }
        documents.push(document);
    }
    documents
}

/// The stems that a word may stand for, each with its weight.
fn readings(stemmer: &Stemmer, term: &str) -> Vec<(String, f32)> {
    let stem = stemmer.stem(term);
    // Comparing the first letters spares most of the stemming.
    let has_same_stem = |word: &str| word.get(..2) == stem.get(..2) && stemmer.stem(word) == stem;
    let mut readings = vec![(stem.to_string(), 1.0)];
    for row in SYNONYMS {
        if row.split(' ').any(has_same_stem)
            && let Some((first, _)) = row.split_once(' ')
        {
            readings.push((stemmer.stem(first).into_owned(), SYNONYM_WEIGHT));
        }
    }
    readings
}

fn terms(folded: &str) -> impl Iterator<Item = &str> {
    text::beginnings(folded)
        .map(text::term)
        .filter(|term| !text::is_filler(term) || matches!(*term, "show" | "which" | "all" | "who"))
}

/// What says what a tool does, and how strongly.
fn texts<'c>(catalog: &'c Catalog, tool: &'c Tool) -> Vec<(&'c str, f32)> {
    let verb = match &tool.action {
        Action::Write(command) if command.verb == Verb::Create => "create",
        Action::Write(command) if command.verb.may_create() => "create update",
        Action::Write(command) if command.verb == Verb::Delete => "delete",
        Action::Write(_) => "update",
        Action::Query(query) if query.grouping.is_some() => "count",
        Action::Query(_) => "list",
        Action::Http(http) => match http.method.as_str() {
            "POST" if tool.writes() => "create",
            "PUT" | "PATCH" => "update",
            "DELETE" => "delete",
            _ if http.path.ends_with('}') => "get",
            _ => "list",
        },
        Action::List(_) | Action::Get(_) | Action::Builtin(_) => "",
    };
    let code = tool
        .code
        .strip_prefix("cmd:")
        .or(tool.code.strip_prefix("nq:"))
        .unwrap_or(&tool.code);
    let mut texts = vec![
        (code, CODE_WEIGHT),
        (&tool.description, SUBJECT_WEIGHT),
        (verb, SUBJECT_WEIGHT),
    ];
    texts.extend(
        tool.inputs
            .iter()
            .map(|param| (param.code.as_str(), ARGUMENT_WEIGHT)),
    );
    if let Action::Query(query) = &tool.action {
        texts.extend(
            query
                .phrases
                .iter()
                .map(|phrase| (phrase.as_str(), ARGUMENT_WEIGHT)),
        );
    }
    if let Some(model) = tool.model().and_then(|id| catalog.model(id).ok()) {
        texts.push((&model.code, SUBJECT_WEIGHT));
        if let Some(description) = &model.description {
            texts.push((description, BACKGROUND_WEIGHT));
        }
        if matches!(tool.action, Action::List(_)) {
            let unrestricted = model.declared().filter(|field| field.needs.is_empty());
            texts.extend(unrestricted.map(|field| (field.code(), BACKGROUND_WEIGHT)));
        }
    }
    texts
}
