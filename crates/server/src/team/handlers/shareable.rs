//! What of a manifest's entry may leave the server. A key that is not named here stays.

use serde_json::{Map, Value};
use swytchcode_kernel::{has_scheme, looks_secret};
use url::Url;

const AS_THEY_ARE: [&str; 10] = [
    "version",
    "methods",
    "ids",
    "source_version",
    "source_sha256",
    "bundle_sha256",
    "failure",
    "expose",
    "corrections",
    "execution_policy",
];
const ENDPOINTS: [&str; 2] = ["production_endpoint", "sandbox_endpoint"];
/// A header that is left out costs an edit, and one that leaks costs a key, so this errs further than `looks_secret`.
const SUSPECT: [&str; 8] = ["auth", "key", "token", "secret", "pass", "sign", "session", "credential"];

pub fn manifest(entry: &Map<String, Value>) -> Map<String, Value> {
    let shared = |key: &str, value: &Value| match key {
        _ if AS_THEY_ARE.contains(&key) => Some(value.clone()),
        // An empty one refuses calls. Without any, they would go to the bundle's own URL, which the team does not use.
        _ if ENDPOINTS.contains(&key) => value.as_str().map(|url| if is_bare_url(url) { url } else { "" }.into()),
        "imported_endpoint" => value.as_str().filter(|url| is_bare_url(url)).map(Value::from),
        "source" => value.as_str().filter(|source| is_public_source(source)).map(Value::from),
        "auth" => without_secrets(value),
        "headers" => Some(headers(value.as_object()?, entry.get("auth")).into()),
        _ => None,
    };
    entry.iter().filter_map(|(key, value)| Some((key.clone(), shared(key, value)?))).collect()
}

fn is_bare_url(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
    })
}

fn is_public_source(source: &str) -> bool {
    source.starts_with("npm:") || source.starts_with("directory:") || is_bare_url(source)
}

fn headers(all: &Map<String, Value>, auth: Option<&Value>) -> Map<String, Value> {
    let takes_key = |name: &str| {
        let places = ["name", "header", "header_name"].into_iter().filter_map(|key| auth?.get(key)?.as_str());
        places.into_iter().any(|place| place.eq_ignore_ascii_case(name))
    };
    let is_suspect = |name: &str| SUSPECT.iter().any(|word| name.to_lowercase().contains(word));
    let plain = all.iter().filter(|(name, _)| !looks_secret(name) && !is_suspect(name) && !takes_key(name));
    let plain = plain.filter(|(_, value)| !value.as_str().is_some_and(|text| has_scheme(text.trim())));
    plain.filter_map(|(name, value)| Some((name.clone(), without_secrets(value)?))).collect()
}

fn without_secrets(value: &Value) -> Option<Value> {
    match value {
        Value::String(text) if text.contains("://") && !is_bare_url(text) => None,
        Value::Array(items) => Some(items.iter().filter_map(without_secrets).collect()),
        Value::Object(members) => {
            let plain =
                members.iter().filter(|(name, _)| !looks_secret(name) && !matches!(name.as_str(), "key" | "value"));
            Some(Value::Object(
                plain.filter_map(|(name, value)| Some((name.clone(), without_secrets(value)?))).collect(),
            ))
        }
        other => Some(other.clone()),
    }
}
