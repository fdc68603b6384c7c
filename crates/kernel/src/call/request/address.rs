//! The URL of a request.

use swytchcode_wreken::{Location, Piece, Style, StyleKind};
use url::Url;

use super::encode::{Pairs, inline};
use super::shown::{REDACTED, Secrets};
use crate::call::arguments::Routed;
use crate::tool::Tool;
use crate::{Category, Error, Result};

/// Just under what the HTTP library can send.
const MAX_URL_BYTES: usize = 60_000;

/// Where a key goes in a path until step 8 puts it there. No argument can spell it: brackets in values are encoded.
pub(in crate::call) const KEY_SLOT: &str = REDACTED;

/// The URL to send, and its path as it may be shown.
pub(super) fn build(base: &Url, routed: &Routed, tool: &Tool, secrets: &Secrets) -> Result<(Url, Option<String>)> {
    let fill = |pieces: &[Piece], hides: bool| -> String {
        let text_of = |piece: &Piece| match piece {
            Piece::Literal(literal) => literal.clone(),
            Piece::Slot { name, .. } if hides && secrets.hides(name) => REDACTED.to_owned(),
            Piece::Slot { name, .. } => {
                let value =
                    routed.get(Location::Path, name).and_then(|value| inline(value, tool.input(Location::Path, name)));
                value.unwrap_or_else(|| KEY_SLOT.to_owned())
            }
        };
        pieces.iter().map(text_of).collect()
    };
    let mut pairs = Pairs::default();
    for ((_, name), value) in routed.parameters.iter().filter(|((location, _), _)| *location == Location::Query) {
        let repeats_key =
            matches!(value, swytchcode_json::Json::List(_)).then_some(Style { kind: StyleKind::Form, explode: true });
        let style = tool.input(Location::Query, name).and_then(|input| input.style).or(repeats_key);
        pairs.add(name, value, style, |key| {
            tool.input(Location::Query, key).is_some() || tool.credentials.takes(Location::Query, key)
        })?;
    }
    let path_of = |hides| base.path().trim_end_matches('/').to_owned() + &fill(&tool.endpoint.path, hides);
    let queries = [base.query().unwrap_or_default(), &fill(&tool.endpoint.query, false), &pairs.urlencoded()?];
    let query = queries.into_iter().filter(|query| !query.is_empty()).collect::<Vec<_>>().join("&");
    // Only these parts are set, so no value can reach the host.
    let mut url = base.clone();
    url.set_fragment(None);
    url.set_path(&path_of(false));
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    if url.as_str().len() > MAX_URL_BYTES {
        let cause = format!("the URL would be longer than the limit of {MAX_URL_BYTES} bytes");
        return Err(Error::new(Category::Validation, cause, "Pass shorter path and query values."));
    }
    let has_secret = tool.endpoint.slots().any(|(name, _)| secrets.hides(name));
    Ok((url, has_secret.then(|| path_of(true))))
}
