//! Calls and refusals over time, as bars.

use crate::person::Person;
use aura_core::limits;
use aura_core::tools::audit::{Activity, Period};
use maud::{Markup, html};

// These sizes are in the units of the picture's view box.
const HEIGHT: u64 = 100;
const PERIOD_WIDTH: usize = 10;
const BAR_MARGIN: usize = 1;
const BAR_WIDTH: usize = PERIOD_WIDTH - 2 * BAR_MARGIN;

pub fn chart(person: &Person, activity: &Activity) -> Markup {
    let periods = &activity.periods;
    let (Some(first), Some(last)) = (periods.first(), periods.last()) else {
        return html! {};
    };
    html! {
        figure.card.chart {
            (caption(activity))
            (picture(periods))
            div.axis { (person.time(first.from)) (person.time(last.from)) }
        }
    }
}

fn caption(activity: &Activity) -> Markup {
    let calls: u32 = activity.periods.iter().map(|period| period.calls).sum();
    let refused: u32 = activity.periods.iter().map(|period| period.refused).sum();
    html! {
        figcaption {
            span.key.calls { "Calls " strong { (calls) } }
            span.key.refused { "Refused or failed " strong { (refused) } }
            @if !activity.complete {
                span.muted { "Among the newest " (limits::EXAMINED_ROWS) " rows" }
            }
        }
    }
}

fn picture(periods: &[Period]) -> Markup {
    // The scale is at least one call, since heights are divided by it.
    let scale = periods.iter().map(|period| period.calls).fold(1, u32::max);
    let view_box = format!("0 0 {} {HEIGHT}", periods.len() * PERIOD_WIDTH);
    html! {
        svg viewBox=(view_box) preserveAspectRatio="none" role="img" aria-label="Calls over time" {
            @for (index, period) in periods.iter().enumerate() {
                g {
                    title { "Calls: " (period.calls) ", refused: " (period.refused) }
                    (bar(index, "calls", period.calls, scale))
                    (bar(index, "refused", period.refused, scale))
                }
            }
        }
    }
}

/// A bar of `scale` calls fills the picture's height.
fn bar(index: usize, class: &str, calls: u32, scale: u32) -> Markup {
    let height = (u64::from(calls) * HEIGHT).div_ceil(u64::from(scale));
    let x = index * PERIOD_WIDTH + BAR_MARGIN;
    html! { rect class=(class) x=(x) y=(HEIGHT - height) width=(BAR_WIDTH) height=(height) {} }
}
