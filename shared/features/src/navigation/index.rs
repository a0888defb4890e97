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

/// For each stem: the tools that have it, by their place in [`Catalog::all_tools`], with its score in each.
#[derive(Clone, Debug)]
pub struct Index(HashMap<String, Vec<(usize, f32)>>, usize);

impl Index {
    pub fn of(catalog: &Catalog) -> Self {
        let (stemmer, mut stems) = (Stemmer::create(Algorithm::English), HashMap::new());
        let mut weigh = |tool| {
            let mut weights: BTreeMap<String, f32> = BTreeMap::new();
            for (text, weight) in texts(catalog, tool) {
                for term in terms(&text::fold(text)) {
                    let stem = stems
                        .entry(term.to_owned())
                        .or_insert_with(|| stemmer.stem(term).into_owned());
                    *weights.entry(stem.clone()).or_default() += weight;
                }
            }
            weights
        };
        let documents: Vec<_> = catalog.all_tools().map(&mut weigh).collect();
        let length = |weights: &BTreeMap<String, f32>| weights.values().sum::<f32>();
        let (count, mut index) = (documents.len(), HashMap::<String, Vec<(usize, f32)>>::new());
        let usual = documents.iter().map(length).sum::<f32>() / count as f32;
        for (at, weights) in documents.into_iter().enumerate() {
            let damping =
                SATURATION * (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * length(&weights) / usual);
            weights.into_iter().for_each(|(stem, weight)| {
                index
                    .entry(stem)
                    .or_default()
                    .push((at, weight / (weight + damping)))
            });
        }
        for tools in index.values_mut() {
            let rarity = (1.0 + count as f32 / tools.len() as f32).ln();
            tools.iter_mut().for_each(|(_, score)| *score *= rarity);
        }
        Self(index, count)
    }

    /// The tools that match at all, best first.
    pub fn rank(&self, request: &str) -> Result<Vec<usize>> {
        let (stemmer, folded, mut scores) = (
            Stemmer::create(Algorithm::English),
            text::fold(request),
            vec![0.0_f32; self.1],
        );
        if text::words(&folded).next().is_none() {
            return Err(Error::invalid(
                "`query` has no word to search for. Leave it out to list every action.",
            ));
        }
        for term in terms(&folded) {
            let stem = stemmer.stem(term);
            let rows = SYNONYMS.iter().filter(|row| {
                row.split(' ')
                    .any(|word| word.get(..2) == stem.get(..2) && stemmer.stem(word) == stem)
            });
            let synonyms = rows
                .filter_map(|row| row.split(' ').next())
                .map(|first| (stemmer.stem(first), SYNONYM_WEIGHT));
            // A word counts once for a tool, by the best of its readings.
            let mut best: HashMap<usize, f32> = HashMap::new();
            for (stem, weight) in synonyms.chain([(stem.clone(), 1.0)]) {
                for (tool, score) in self.0.get(&*stem).into_iter().flatten() {
                    best.entry(*tool)
                        .and_modify(|known| *known = known.max(score * weight))
                        .or_insert(score * weight);
                }
            }
            best.into_iter().for_each(|(tool, score)| {
                scores
                    .get_mut(tool)
                    .into_iter()
                    .for_each(|total| *total += score)
            });
        }
        let mut ranked: Vec<_> = scores
            .into_iter()
            .enumerate()
            .filter(|(_, score)| *score > 0.0)
            .collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(ranked.into_iter().map(|(tool, _)| tool).collect())
    }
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
    let mut texts = vec![(code, 2.0), (&tool.description, 1.0), (verb, 1.0)];
    texts.extend(tool.inputs.iter().map(|param| (param.code.as_str(), 0.5)));
    if let Action::Query(query) = &tool.action {
        texts.extend(query.phrases.iter().map(|phrase| (phrase.as_str(), 0.5)));
    }
    if let Some(model) = tool.model().and_then(|id| catalog.model(id).ok()) {
        texts.extend([
            (model.code.as_str(), 1.0),
            (model.description.as_deref().unwrap_or_default(), 0.3),
        ]);
        let listed = model
            .declared()
            .filter(|field| matches!(tool.action, Action::List(_)) && field.needs.is_empty());
        texts.extend(listed.map(|field| (field.code(), 0.3)));
    }
    texts
}
