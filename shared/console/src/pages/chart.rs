//! Calls and refusals over time, as bars.

use crate::parts::{at, list};
use crate::person::Person;
use aura_core::limits;
use maud::{Markup, html};
use serde_json::Value as Json;

pub fn chart(person: &Person, activity: &Json) -> Markup {
    let periods = list(activity, "periods");
    let count = |period: &Json, member| at(period, member).as_u64().unwrap_or_default();
    let total = |member| {
        periods
            .iter()
            .map(|period| count(period, member))
            .sum::<u64>()
    };
    let tallest = periods
        .iter()
        .map(|period| count(period, "calls"))
        .max()
        .unwrap_or(1)
        .max(1);
    let bar = |x: usize, class: &str, calls: u64| {
        let height = (calls * 100).div_ceil(tallest);
        html! { rect class=(class) x=(x * 10 + 1) y=(100 - height) width="8" height=(height) {} }
    };
    html! {
        @if let (Some(first), Some(last)) = (periods.first(), periods.last()) {
            figure.card.chart {
                figcaption {
                    span.key.calls { "Calls " strong { (total("calls")) } }
                    span.key.refused { "Refused or failed " strong { (total("refused")) } }
                    @if at(activity, "complete") == false { span.muted { "Among the newest " (limits::EXAMINED_ROWS) " rows" } }
                }
                svg viewBox={ "0 0 " (periods.len() * 10) " 100" } preserveAspectRatio="none" role="img" aria-label="Calls over time" {
                    @for (x, period) in periods.iter().enumerate() {
                        g {
                            title { "Calls: " (count(period, "calls")) ", refused: " (count(period, "refused")) }
                            (bar(x, "calls", count(period, "calls")))
                            (bar(x, "refused", count(period, "refused")))
                        }
                    }
                }
                div.axis { (person.time(first, "from")) (person.time(last, "from")) }
            }
        }
    }
}
