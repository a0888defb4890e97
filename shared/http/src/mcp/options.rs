//! The options on the `/mcp` URL.

use crate::request::RequestContext;
use aura_core::Listing;
use aura_core::pipeline::Narrowing;
use aura_core::{Error, Result};

#[derive(Default)]
pub struct Options {
    pub listing: Listing,
    pub narrowing: Narrowing,
    pub codes_as_names: bool,
}

impl Options {
    /// A misspelt option is refused, since it may have been meant to narrow.
    pub fn of(context: &RequestContext) -> Result<Self> {
        let mut options = Self::default();
        for (name, value) in context.query::<Vec<(String, String)>>()? {
            match (name.as_str(), value.as_str()) {
                ("tools", "all") => options.listing = Listing::All,
                ("tools", "compact") => options.listing = Listing::Compact,
                ("model", codes) => options.narrowing.models.extend(
                    codes
                        .split(',')
                        .map(str::trim)
                        .filter(|c| !c.is_empty())
                        .map(Into::into),
                ),
                ("names", "codes" | "portable") => options.codes_as_names = value == "codes",
                ("read_only", "true" | "false") => options.narrowing.read_only |= value == "true",
                _ => {
                    let known = "tools=all or compact, model=a,b, names=codes and read_only=true";
                    return Err(Error::invalid(format!(
                        "The URL has the unknown option {name}={value}. It takes {known}."
                    )));
                }
            }
        }
        Ok(options)
    }
}
