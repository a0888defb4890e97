//! Chooses which of a row's changes its reader is shown, and reads only those.

use super::changes::Screener;
use crate::access::Access;
use crate::trail::{Change, Excerpt, Parts};
use aura_types::{Id, Result};

/// What is asked for of a row that may be too long to show whole.
#[derive(Clone, Copy)]
pub enum Portion {
    /// Its first changes, for a list of rows.
    Start,
    /// All its changes if they fit, and otherwise the one of this record.
    Record(Id),
    /// Its changes after the first so many that the reader sees. With none skipped, it has its whole arguments too.
    Skipping(usize),
}

/// `changes` are outlines if the row has `parts`.
pub(super) async fn excerpt(
    access: &Access<'_>,
    changes: Vec<Change>,
    parts: Option<&Parts<'_>>,
    is_own: bool,
    portion: Portion,
) -> Result<Excerpt> {
    let mut screener = Screener::new(access);
    let mut visible = screener.of_visible_records(changes, is_own).await?;
    if let Portion::Skipping(count) = portion {
        visible.drain(..count.min(visible.len()));
    }
    let excerpt = first_of(&visible, parts, &mut screener).await?;
    if let Portion::Record(record) = portion
        && excerpt.is_cut()
        && let Some(at) = visible
            .iter()
            .position(|(_, change)| change.id.parse() == Ok(record))
    {
        let mut excerpt = first_of(&[visible.remove(at)], parts, &mut screener).await?;
        for (_, other) in &visible {
            excerpt.leave_out(other);
        }
        return Ok(excerpt);
    }
    Ok(excerpt)
}

/// Each of the `visible` changes comes with its position in its row.
async fn first_of(
    visible: &[(usize, Change)],
    parts: Option<&Parts<'_>>,
    screener: &mut Screener<'_>,
) -> Result<Excerpt> {
    let mut excerpt = Excerpt::default();
    let mut rest = visible;
    while !rest.is_empty() && !excerpt.is_cut() {
        let mut changes = match parts {
            Some(parts) => {
                let positions: Vec<_> = rest.iter().map(|(position, _)| *position).collect();
                parts.changes(&positions).await?
            }
            None => rest.iter().map(|(_, change)| change.clone()).collect(),
        };
        (_, rest) = rest.split_at(changes.len());
        screener.screen_fields(&mut changes).await?;
        for change in changes {
            excerpt.push(change)?;
        }
    }
    for (_, change) in rest {
        excerpt.leave_out(change);
    }
    Ok(excerpt)
}
