//! Writing a key into its place in a request.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE, COOKIE};
use swytchcode_wreken::{CredentialScheme, Location};

use crate::call::request::{KEY_SLOT, Request, escape, header_pair};
use crate::tool::{Place, Tool};

/// `None` if the key cannot stand there.
pub fn put(request: &mut Request, place: &Place, key: &str, tool: &Tool) -> Option<()> {
    let (name, text) = (&place.name, spell(place, key));
    match place.location {
        Location::Header => {
            let (name, mut value) = header_pair(name, &text).ok()?;
            value.set_sensitive(true);
            request.headers.insert(name, value);
        }
        Location::Cookie => {
            let others = request
                .headers
                .get(COOKIE)
                .and_then(|cookies| cookies.to_str().ok())
                .map(|cookies| format!("{cookies}; "));
            let (name, value) = header_pair("cookie", &format!("{}{name}={text}", others.unwrap_or_default())).ok()?;
            request.headers.insert(name, value);
        }
        Location::Query => {
            request.url.query_pairs_mut().append_pair(name, &text);
            request.shown_url = request.secrets.show_url(&request.url, &request.shown_path);
        }
        // Telegram's keys have a colon, which may stand in a path as it is.
        Location::Path if !matches!(key, "." | "..") => {
            request.url.set_path(&request.url.path().replace(KEY_SLOT, &escape(&text).replace("%3A", ":")));
        }
        Location::Path => return None,
        Location::Body => {
            request.body.add_field(name, &text, &tool.http.content_type)?;
            request.headers.remove(CONTENT_LENGTH);
            request.headers.entry(CONTENT_TYPE).or_insert(tool.http.content_type.parse().ok()?);
        }
    }
    request.secrets.add_input(name, key.strip_prefix(&place.prefix).unwrap_or(key));
    if place.scheme == CredentialScheme::Basic {
        request.secrets.add(&text);
    }
    Some(())
}

fn spell(place: &Place, key: &str) -> String {
    // People paste the whole header value as often as the key.
    let has_scheme = crate::has_scheme(key);
    match place.scheme {
        CredentialScheme::Bearer if !has_scheme => format!("Bearer {key}"),
        CredentialScheme::Basic if !has_scheme => {
            format!(
                "Basic {}",
                BASE64_STANDARD.encode(if key.contains(':') { key.to_owned() } else { format!("{key}:") })
            )
        }
        _ => format!("{}{}", place.prefix, key.strip_prefix(&place.prefix).unwrap_or(key)),
    }
}
