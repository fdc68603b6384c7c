//! Step 5: the request. Later steps judge this, never the way that its arguments were spelled.

mod address;
pub(crate) mod base_url;
mod body;
mod content;
mod encode;
mod headers;
pub(super) mod multipart;
mod shown;

use std::path::PathBuf;
use std::sync::Arc;

use reqwest::Method;
use reqwest::header::{HeaderMap, USER_AGENT as USER_AGENT_HEADER};
use swytchcode_json::sha256_hex;
use url::Url;

pub(super) use self::address::KEY_SLOT;
pub use self::base_url::{is_loopback, is_placeholder, is_secure};
pub(super) use self::body::{Body, Encoding, FILE_KEY, is_file_reference};
pub(super) use self::content::Content;
pub(super) use self::encode::{escape, inline};
pub(super) use self::headers::{USER_AGENT, header_pair};
pub(super) use self::shown::Secrets;
pub use self::shown::looks_secret;
use super::Call;
use super::arguments::Routed;
use super::values::Values;
use crate::project::Snapshot;
use crate::tool::Tool;
use crate::{Category, Error, Result};

pub(super) struct Request {
    pub method: Method,
    pub url: Url,
    /// The path and the URL as results, logs and errors may show them.
    pub shown_path: String,
    pub shown_url: String,
    pub headers: HeaderMap,
    pub body: Body,
    pub secrets: Secrets,
    /// The places outside the headers, and inputs such as Slack's `token`, in which the caller passed a credential
    /// of its own, each with whether it is empty.
    pub own_credentials: Vec<(String, bool)>,
    /// Whether it goes to the project's running mock, which takes no credential.
    pub is_for_mock: bool,
    /// What to do about the 401 that it got, where its credential was a stored one.
    pub if_rejected: Option<String>,
    pub values: Values,
    /// Where the reply is saved, with links resolved, once the permissions step has allowed it.
    pub save_to: Option<PathBuf>,
}

/// Boxed, since it is handed from step to step.
pub(super) fn build(mut routed: Routed, project: &Snapshot, tool: &Tool, call: &Call) -> Result<Box<Request>> {
    let (base, is_for_mock) = base_url::choose(project, tool, &call.env)?;
    let method = Method::from_bytes(tool.http.method.as_bytes()).map_err(|_| {
        let cause = format!("{} has the METHOD {:?}, which is not an HTTP method", tool.id, tool.http.method);
        Error::new(Category::Config, cause, "Fix that method in the Wrekenfile.")
    })?;
    let (mut secrets, mut own_credentials) = (Secrets::default(), Vec::new());
    let carriers =
        tool.inputs.iter().filter(|input| input.carries_credential).map(|input| (input.location, &input.name));
    let places = tool.credentials.places.iter().filter(|place| place.location != swytchcode_wreken::Location::Header);
    for (location, name) in carriers.chain(places.map(|place| (place.location, &place.name))) {
        let given = routed.get(location, name).and_then(|value| value.as_scalar_text());
        own_credentials.extend(given.map(|text| (name.clone(), text.trim().is_empty())));
        secrets.add_input(name, given.unwrap_or_default());
    }
    let (url, shown_path) = address::build(&base, &routed, tool, &secrets)?;
    let shown_path = shown_path.unwrap_or_else(|| url.path().to_owned());
    let shown_url = secrets.show_url(&url, &shown_path);
    let content_type = routed.content_type(tool).to_owned();
    let (is_form, value) = (Encoding::of(&content_type).is_form(), routed.body.take().map(Arc::new));
    let (body, content_type) = Body::new(value.as_ref(), &content_type, tool)?;
    let headers = headers::build(&routed, tool, &call.options, &body, content_type, &mut secrets)?;
    let values = Values::new(routed, value, is_form, tool);
    Ok(Box::new(Request {
        method,
        url,
        shown_path,
        shown_url,
        headers,
        body,
        secrets,
        own_credentials,
        is_for_mock,
        values,
        if_rejected: None,
        save_to: None,
    }))
}

impl Request {
    /// A hash that is equal for equal requests, for the audit log. Headers and secret query values are left out.
    pub fn digest(&self) -> String {
        sha256_hex(format!("{} {} {}", self.method, self.shown_url, self.body.digest()))
    }

    /// All that a person approves. The order of names, a multipart boundary and the idempotency key are no part of it.
    pub fn fingerprint(&self, tool: &Tool) -> Result<String> {
        let generated = tool.manifest()?.execution_policy.idempotency_header();
        let headers = self
            .headers
            .iter()
            .filter(|(name, _)| *name != USER_AGENT_HEADER && !name.as_str().eq_ignore_ascii_case(generated));
        let mut headers: Vec<_> = headers.map(|(name, value)| (name.as_str(), value.as_bytes())).collect();
        headers.sort_by_key(|(name, _)| *name);
        let (address, query) =
            (&self.url[..url::Position::AfterPath], sorted_pairs(self.url.query().unwrap_or_default()));
        Ok(serde_json::json!([self.method.as_str(), address, query, headers, self.body.fingerprint()]).to_string())
    }
}

/// The pairs of a query or form by their keys. Those with one key keep their order, which is that of a list.
fn sorted_pairs(text: &str) -> Vec<&str> {
    let mut pairs: Vec<&str> = text.split('&').collect();
    pairs.sort_by_key(|pair| pair.split('=').next());
    pairs
}
