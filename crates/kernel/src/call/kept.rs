//! How a call ended, as the state keeps it, and the answer that its caller gets from that later.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::StatusCode;
use reqwest::header::{CONTENT_TYPE, SET_COOKIE};
use swytchcode_json::Json;

use super::action::Action;
use super::answer::{self, failure};
use super::function::{self, Outcome};
use super::request::{Request, header_pair};
use super::send::{self, Received, Reply};
use super::trail::Trail;
use super::{Answer, Context};
use crate::approvals::Kept;
use crate::tool::Tool;
use crate::{Category, Error, Report, Result};

/// With these a provider has done nothing, and may do it later.
const TURNED_AWAY: [u16; 3] = [401, 403, 429];

pub(super) struct Ending<'a> {
    pub is_of_read: bool,
    /// Whether it is certain that the provider saw nothing.
    pub never_left: bool,
    what: What<'a>,
}

enum What<'a> {
    Reply(&'a Reply, &'a Request, &'a Tool),
    Returned(&'a str, &'a Outcome),
    Fault(&'a Error),
}

impl<'a> Ending<'a> {
    pub fn of_reply(reply: &'a Result<Reply>, request: &'a Request, tool: &'a Tool) -> Self {
        // A read has this category also when it timed out.
        let never_left = !tool.is_read() && reply.as_ref().is_err_and(|error| error.category() == Category::Network);
        let what = reply.as_ref().map_or_else(What::Fault, |reply| What::Reply(reply, request, tool));
        Self { is_of_read: tool.is_read(), never_left, what }
    }

    pub fn of_function(returned: &'a Result<String>, outcome: &'a Result<Outcome>) -> Self {
        let what = match (returned, outcome) {
            (Ok(text), Ok(outcome)) => What::Returned(text, outcome),
            (Err(error), _) | (_, Err(error)) => What::Fault(error),
        };
        Self { is_of_read: false, never_left: false, what }
    }

    /// Whether a repeat under the same key is sent again. It is where this one provably did nothing, and may fare
    /// better. A workflow is resumed in order to get past a step's refusal, so for a step that is any refusal.
    pub fn frees_key(&self, is_step: bool) -> bool {
        let What::Reply(Reply { status, body, .. }, _, tool) = self.what else {
            return self.never_left || self.is_of_read;
        };
        let is_in_body = matches!(body, Received::Bytes(bytes) if failure::is_in_body(tool, bytes));
        let is_refusal = || !matches!(body, Received::Bytes(bytes) if reports_own_fault(bytes));
        match status.as_u16() {
            200..300 => is_in_body && (self.is_of_read || (is_step && is_refusal())),
            status if TURNED_AWAY.contains(&status) => true,
            400..500 => is_step || self.is_of_read,
            _ => self.is_of_read,
        }
    }

    pub fn successful_body(&self) -> Option<Json> {
        match self.what {
            What::Reply(Reply { status, body: Received::Bytes(bytes), .. }, _, tool) => {
                let is_success = status.is_success() && !failure::is_in_body(tool, bytes);
                Json::parse(&crate::decode(bytes).filter(|_| is_success)?).ok()
            }
            What::Returned(_, outcome) => outcome.as_ref().ok().cloned(),
            _ => None,
        }
    }

    pub fn to_keep(&self) -> Kept {
        let (reply, secrets) = match self.what {
            What::Reply(reply, request, _) => (reply, &request.secrets),
            What::Returned(text, _) => return Kept::Returned(text.to_owned()),
            What::Fault(error) => return Kept::Fault(error.report().clone()),
        };
        let Received::Bytes(bytes) = &reply.body else {
            let content_type =
                reply.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default().to_owned();
            let saved =
                if let Received::Saved { path, size } = &reply.body { Some((path.clone(), *size)) } else { None };
            return Kept::Delivered { status: reply.status.as_u16(), content_type, saved };
        };
        let body = match str::from_utf8(bytes) {
            Ok(text) if serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() => {
                BASE64_STANDARD.encode(secrets.scrub_json(text.into()).as_bytes())
            }
            Ok(text) => BASE64_STANDARD.encode(secrets.scrub(text)),
            Err(_) => BASE64_STANDARD.encode(secrets.scrub_bytes(bytes)),
        };
        let headers = reply.headers.iter().filter(|(name, _)| *name != SET_COOKIE && !secrets.hides(name.as_str()));
        let headers = headers.filter_map(|(name, value)| Some((name.to_string(), secrets.scrub(value.to_str().ok()?))));
        Kept::Reply { status: reply.status.as_u16(), headers: headers.collect(), body }
    }
}

pub(super) fn was_turned_away(kept: &Kept) -> bool {
    matches!(kept, Kept::Reply { status, .. } if TURNED_AWAY.contains(status))
}

/// Slack's 5xx, which it sends as a 200. It documents that part of the operation may have succeeded.
fn reports_own_fault(body: &[u8]) -> bool {
    [r#""internal_error""#, r#""fatal_error""#].iter().any(|code| memchr::memmem::find(body, code.as_bytes()).is_some())
}

/// Answers in the form that this caller asked for, as if it had made the call itself.
pub(super) async fn answer(
    kept: Option<Kept>,
    action: Action,
    context: &Context<'_>,
    trail: &mut Trail<'_>,
) -> Result<Answer> {
    trail.note_replay();
    match (kept, action) {
        (Some(Kept::Reply { status, headers, body }), Action::Send(request, tool)) => {
            let status = StatusCode::from_u16(status).map_err(Error::internal)?;
            let headers = headers.iter().filter_map(|(name, value)| header_pair(name, value).ok()).collect();
            let body = BASE64_STANDARD.decode(body).map_err(Error::internal)?;
            let reply = send::deliver((status, headers, &body), &request, &tool, context.call, trail.host).await?;
            answer::of_reply(reply, &request, &tool, context.call)
        }
        (Some(Kept::Delivered { status, content_type, saved }), Action::Send(request, tool)) => {
            let place = saved.as_ref().map_or("a stream".into(), |(path, _)| path.to_string_lossy());
            let cause =
                format!("this call was carried out before, with the status {status}, and its reply went to {place}");
            let elsewhere = Error::new(Category::Validation, cause, "Use a new idempotency key to make it again.");
            let (path, size) =
                saved.filter(|(path, _)| Some(path) == request.save_to.as_ref() && path.exists()).ok_or(elsewhere)?;
            let (status, body) =
                (StatusCode::from_u16(status).map_err(Error::internal)?, Received::Saved { path, size });
            let headers = header_pair(CONTENT_TYPE.as_str(), &content_type).into_iter().collect();
            answer::of_reply(Reply { status, headers, body, unfollowed: None }, &request, &tool, context.call)
        }
        (Some(Kept::Returned(text)), Action::Run(invocation)) => {
            let outcome = function::judge_result(&text, &invocation.function, context.project);
            Ok(answer::of_function(outcome, &invocation.function, context.call))
        }
        (Some(Kept::Fault(report)), _) => Err(report.into()),
        _ => {
            let cause = "this call was sent before and never settled; it may have been carried out".to_owned();
            let next_step = "Check with the provider whether it happened before you repeat it.";
            Err(Report::new(Category::OutcomeUnknown, cause, next_step.to_owned()).into())
        }
    }
}
