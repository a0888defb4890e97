//! The options on the `/mcp` URL.

use crate::request::RequestContext;
use aura_core::pipeline::Narrowing;
use aura_core::{Error, Listing, Result};

const KNOWN: &str = "tools=all or compact, model=a,b, names=codes and read_only=true";

#[derive(Default)]
pub struct Options {
    pub listing: Listing,
    pub narrowing: Narrowing,
    /// Whether tools are listed under their codes, and not under their portable names.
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
                ("model", codes) => options.add_models(codes),
                ("names", "codes") => options.codes_as_names = true,
                ("names", "portable") => options.codes_as_names = false,
                ("read_only", "true") => options.narrowing.read_only = true,
                // An option that is appended to the URL cannot lift an earlier `read_only=true`.
                ("read_only", "false") => {}
                _ => {
                    return Err(Error::invalid(format!(
                        "The URL has the unknown option {name}={value}. It takes {KNOWN}."
                    )));
                }
            }
        }
        Ok(options)
    }

    fn add_models(&mut self, codes: &str) {
        let codes = codes
            .split(',')
            .map(str::trim)
            .filter(|code| !code.is_empty());
        self.narrowing.models.extend(codes.map(Into::into));
    }
}
