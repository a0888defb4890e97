//! `search`: words across every model that the caller can read, or a plain phrase that stands for a named query.

use super::best;
use super::hit::{self, Hit};
use super::keyword::{Keyword, Score};
use super::phrase::Phrase;
use super::selection::Selection;
use crate::access::Access;
use crate::call::Output;
use crate::plan::Read;
use crate::record::{ScreenedRecord, View};
use aura_catalog::Model;
use aura_types::{Name, Result};
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// Of each model, this many matches are ranked: those with the exact word in their title first.
const CANDIDATES: usize = 100;
const MODELS_AT_ONCE: usize = 16;
/// A record with no more text than this waits whole to be ranked.
const SMALL_RECORD_BYTES: usize = 2048;

#[derive(Debug, Serialize, Deserialize)]
pub struct Found {
    pub results: Vec<Hit>,
    pub more: bool,
    /// The named query that the words were taken as.
    pub matched_query: Option<Name>,
    /// Always false: words are matched as they are written.
    pub semantic_vector_search: bool,
}

/// Its answer is a [`Found`].
pub async fn search(access: &Access<'_>, query: &str, limit: usize) -> Result<Read> {
    let words = Keyword::words(query, "query")?;
    let is_in_vault = access.caller().vault.is_some();
    let is_here =
        |model: &&Model| model.in_vault() == is_in_vault && access.permit_reading(model).is_ok();
    let models: Vec<_> = access.catalog().models.iter().filter(is_here).collect();

    let mut phrase = Phrase::find(access, &models, query);
    let mut hits = match &phrase {
        Some(phrase) => phrase.run(access, limit + 1).await?,
        None => Vec::new(),
    };
    // With other words and no match, it may be no request for the query but, say, a title.
    let is_only_phrase = phrase
        .as_ref()
        .is_some_and(|phrase| phrase.other_words.is_empty());
    if hits.is_empty() && !is_only_phrase {
        hits = ranked(access, &models, &words, limit + 1).await?;
        if !hits.is_empty() {
            phrase = None;
        }
    }

    let more = hits.len() > limit;
    hits.truncate(limit);
    let returned = hits.iter().map(|hit| hit.id).collect();
    let matched_query = phrase.as_ref().map(|phrase| phrase.tool.code.clone());
    let found = Found {
        results: hits,
        more,
        matched_query,
        semantic_vector_search: false,
    };
    let output = Output::of(summary(access, &found, phrase.as_ref()), &found)?;
    Ok(Read {
        returned,
        ..Read::new(output)
    })
}

fn summary(access: &Access<'_>, found: &Found, phrase: Option<&Phrase<'_>>) -> String {
    let more = if found.more {
        ", and there are more"
    } else {
        ""
    };
    let mut summary = format!("{} results{more}.", found.results.len());
    if let Some(phrase) = phrase {
        summary += &format!(" The words were taken as the query {}.", phrase.tool.code);
        if !phrase.other_words.is_empty() {
            summary += &format!(
                " It was narrowed to records that match: {}.",
                phrase.other_words.join(" ")
            );
        }
    }
    let caller = access.caller();
    if found.results.is_empty() && caller.vault.is_none() && !caller.account.vaults.is_empty() {
        summary += " To search a vault, give its vault_id.";
    }
    summary
}

/// A score depends on its record alone, and on no count of words, so hidden records cannot move it.
async fn ranked(
    access: &Access<'_>,
    models: &[&Model],
    words: &[String],
    wanted: usize,
) -> Result<Vec<Hit>> {
    let mut scored = Vec::new();
    for models in models.chunks(MODELS_AT_ONCE) {
        let searches: Vec<_> = models
            .iter()
            .map(|model| best_of(access, model, words, wanted))
            .collect();
        scored.extend(try_join_all(searches).await?.into_iter().flatten());
    }
    scored.sort_by_key(|(score, hit)| Reverse((*score, hit.id)));
    Ok(scored
        .into_iter()
        .take(wanted)
        .map(|(_, hit)| hit)
        .collect())
}

/// A match that waits to be ranked. A large record is reduced to its hit at once, and a small one only if it wins.
enum Candidate {
    Whole(ScreenedRecord),
    Reduced(Hit),
}

async fn best_of(
    access: &Access<'_>,
    model: &Model,
    words: &[String],
    wanted: usize,
) -> Result<Vec<(Score, Hit)>> {
    let Some(keyword) = Keyword::listed(model, words.to_vec()) else {
        return Ok(Vec::new());
    };
    let selection = Selection {
        keyword: Some(keyword.clone()),
        ..Selection::all(View::of(access, model)?)
    };
    let hit = |record: &ScreenedRecord| Hit::new(model, record, hit::snippet(&keyword, record));
    let candidate = |record: &ScreenedRecord| {
        let rank = (keyword.score(record), record.id());
        if record.all_text_bytes() > SMALL_RECORD_BYTES {
            (rank, Candidate::Reduced(hit(record)))
        } else {
            (rank, Candidate::Whole(record.clone()))
        }
    };
    let mut candidates = best::first(
        &selection,
        &[],
        CANDIDATES,
        Vec::from_iter(model.title),
        candidate,
    )
    .await?;
    candidates.sort_by_key(|(rank, _)| Reverse(*rank));

    let mut best = Vec::new();
    for ((score, _), candidate) in candidates.into_iter().take(wanted) {
        best.push(match candidate {
            Candidate::Whole(record) => (score, hit(&record)),
            Candidate::Reduced(hit) => (score, hit),
        });
    }
    Ok(best)
}
