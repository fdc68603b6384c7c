//! Step 8: the call's own credential, or else `<PROJECT>_API_KEY`, or else a stored account. A tenant's call gets that
//! tenant's account and nothing else.

mod place;
mod stored;

use std::time::Instant;

use swytchcode_wreken::Location;

use self::place::put;
pub(super) use self::stored::holds;
use self::stored::{Lookup, Stored};
use super::approval::Allowed;
use super::request::{KEY_SLOT, Request};
use super::trail::Trail;
use super::{Abort, Context};
use crate::auth::connect_command;
use crate::tool::{AUTHORIZATION, Place, Tool};
use crate::{Category, Error, Result};

/// A request that is complete.
pub(super) struct Signed {
    request: Box<Request>,
    stored: Option<(Stored, usize)>,
}

impl Signed {
    pub fn request(&self) -> &Request {
        &self.request
    }
}

enum Choice<'a> {
    /// The request has all that it gets, from this source.
    Made(&'a str),
    /// This account is still to be put into the tool's place of this index.
    Stored(Stored, usize),
}

pub(super) async fn attach(
    mut allowed: Allowed<Box<Request>>,
    tool: &Tool,
    context: &Context<'_>,
    trail: &mut Trail<'_>,
    abort: Abort<'_>,
) -> Result<Allowed<Signed>> {
    // An account may have been disconnected while a person was being asked.
    let since = if allowed.dues.consent.is_some() { Instant::now() } else { context.call.made_at };
    let stored = match choose(&mut allowed.subject, tool, context, since).await? {
        Choice::Made(source) => {
            trail.step("credential", || source.to_owned());
            None
        }
        Choice::Stored(mut stored, place) => {
            trail.step("credential", || stored::name(tool, context));
            if stored.is_due() {
                Box::pin(stored.refresh_in_time(tool, context, trail, abort)).await?;
            }
            stored.put(&mut allowed.subject, place, tool, context)?;
            Some((stored, place))
        }
    };
    // A program may have put the credential itself into the URL, as it would to inspect or revoke it.
    let request = &mut allowed.subject;
    if request.secrets.appear_in(&request.shown_url) {
        request.shown_path = request.secrets.scrub(&request.shown_path);
        request.shown_url = request.secrets.scrub(&request.shown_url);
        trail.note_path(&request.shown_path);
    }
    Ok(allowed.map(|request| Signed { request, stored }))
}

/// Called once after a 401. `true` if the request has a new credential, and is to be sent again.
pub(super) async fn renew(
    signed: &mut Signed,
    tool: &Tool,
    context: &Context<'_>,
    trail: &mut Trail<'_>,
    abort: Abort<'_>,
) -> bool {
    let Signed { request, stored: Some((stored, place)) } = signed else { return false };
    let mut why = format!("{} was rejected", stored::name(tool, context));
    if stored.is_renewable() && tool.manifest().is_ok_and(|manifest| manifest.execution_policy.renews_on_401()) {
        match stored
            .refresh(tool, context, trail, abort)
            .await
            .and_then(|()| stored.put(request, *place, tool, context))
        {
            Ok(()) => return true,
            Err(error) => why = error.to_string(),
        }
    }
    let command = connect_command(&tool.integration.project, context.tenant());
    request.if_rejected = Some(format!("Connect it again with {command}: {why}."));
    false
}

/// Fails as [`attach`] would for want of a credential, and refreshes nothing.
pub(super) async fn check(mut request: Box<Request>, tool: &Tool, context: &Context<'_>) -> Result<()> {
    choose(&mut request, tool, context, context.call.made_at).await.map(drop)
}

/// The request of a dry run, which needs no credential and shows the place of one that there is.
pub(super) async fn preview(mut request: Box<Request>, tool: &Tool, context: &Context<'_>) -> Result<Box<Request>> {
    let outcome = choose(&mut request, tool, context, context.call.made_at).await.and_then(|choice| match choice {
        Choice::Stored(stored, place) => stored.put(&mut request, place, tool, context),
        Choice::Made(_) => Ok(()),
    });
    match outcome {
        Err(error) if !matches!(error.category(), Category::Auth | Category::TenantNotConnected) => Err(error),
        _ => Ok(request),
    }
}

/// What the caller has passed, and what that leaves to fill.
struct Given<'a> {
    is_any: bool,
    /// A token says who is calling, so the application's key is never sent beside one. An API key may go with it.
    has_token: bool,
    open: Vec<(usize, &'a Place)>,
    needs_key_in_path: bool,
}

async fn choose<'a>(
    request: &mut Request,
    tool: &'a Tool,
    context: &Context<'_>,
    since: Instant,
) -> Result<Choice<'a>> {
    let given = Given::in_request(request, tool)?;
    if context.tenant().is_some() && !request.is_for_mock {
        return choose_for_tenant(&given, request, tool, context, since).await;
    }
    let Given { is_any, has_token, open, needs_key_in_path } = given;
    let (has_one_place, variable) = (tool.credentials.places.len() == 1, &tool.key_variable);
    if !needs_key_in_path && is_any && (open.is_empty() || (has_one_place && has_token)) {
        // Slack declares a `token` header, and reads only `Authorization`.
        let token = request.headers.get("token").and_then(|token| token.to_str().ok()).map(str::to_owned);
        if let (Some(token), [(_, place)]) = (token, open.as_slice()) {
            put(request, place, &token, tool);
        }
        return Ok(Choice::Made("the call's own"));
    }
    let mut elsewhere = None;
    if let [(index, place)] = open.as_slice() {
        let (key, source) = match request.is_for_mock {
            true => (Some("simulated"), "a stand-in, since the mock takes any"),
            false => (context.call.env.get(variable)?.map(str::trim).filter(|key| !key.is_empty()), variable.as_str()),
        };
        if let Some(key) = key {
            let unfit = || missing(format!("{variable} cannot be sent as {}", place.name), tool);
            return put(request, place, key, tool).map(|()| Choice::Made(source)).ok_or_else(unfit);
        }
        match stored::find(request, tool, context, since).await? {
            // Its token would take the place of the caller's own.
            Lookup::Found(stored) if is_any && has_token && stored.is_oauth() => {}
            Lookup::Found(stored) => return Ok(Choice::Stored(stored, *index)),
            Lookup::Absent(why) => elsewhere = why,
        }
    }
    match open.as_slice() {
        // Google takes a `key` in the place of a token for what is public.
        _ if !needs_key_in_path && has_one_place && is_any => Ok(Choice::Made("the call's own")),
        _ if !needs_key_in_path && (open.is_empty() || request.is_for_mock || !tool.credentials.is_required) => {
            Ok(Choice::Made("none is needed"))
        }
        [] | [_] => {
            let but = elsewhere.map(|why| format!("; {why}")).unwrap_or_default();
            Err(missing(format!("{} needs a credential, and {variable} is not set{but}", tool.id), tool))
        }
        several => Err(too_many_places(several, tool)),
    }
}

async fn choose_for_tenant<'a>(
    given: &Given<'_>,
    request: &Request,
    tool: &Tool,
    context: &Context<'_>,
    since: Instant,
) -> Result<Choice<'a>> {
    if tool.credentials.places.is_empty() && !given.is_any {
        return Ok(Choice::Made("none is needed"));
    }
    match (stored::find(request, tool, context, since).await?, given.open.as_slice()) {
        (Lookup::Absent(why), _) => Err(stored::not_connected(why, tool, context)),
        (Lookup::Found(stored), [(index, _)]) if !given.has_token => Ok(Choice::Stored(stored, *index)),
        (Lookup::Found(_), [] | [_]) => {
            let cause = "the call has both a tenant and a credential of its own";
            Err(Error::new(
                Category::Validation,
                cause,
                "Leave one out. A tenant's call uses only that tenant's account.",
            ))
        }
        (Lookup::Found(_), several) => Err(too_many_places(several, tool)),
    }
}

impl<'a> Given<'a> {
    fn in_request(request: &mut Request, tool: &'a Tool) -> Result<Self> {
        let places = &tool.credentials.places;
        // Before anything can fail, so that a preview hides them too.
        let own = note_own_credentials(request, places);
        // An end user's missing token must not turn into a call with the application's own key.
        if let Some((name, _)) = own.iter().find(|(_, is_empty)| *is_empty) {
            let next_step = "Pass the credential there, or leave that out to use the application's own.";
            return Err(Error::new(Category::Auth, format!("the call's {name} is empty"), next_step));
        }
        let is_open =
            |(_, place): &(usize, &Place)| own.iter().all(|(name, _)| !name.eq_ignore_ascii_case(&place.name));
        Ok(Self {
            is_any: !own.is_empty(),
            has_token: own.iter().any(|(name, _)| !name.to_lowercase().ends_with("key")),
            open: places.iter().enumerate().filter(is_open).collect(),
            needs_key_in_path: request.url.path().contains(KEY_SLOT),
        })
    }
}

/// The names under which the caller passed a credential, each with whether it is empty. They become secrets.
fn note_own_credentials(request: &mut Request, places: &[Place]) -> Vec<(String, bool)> {
    let mut own = std::mem::take(&mut request.own_credentials);
    let in_headers = places.iter().filter(|place| place.location == Location::Header).map(|place| place.name.as_str());
    for name in in_headers.chain([AUTHORIZATION]) {
        if let Some(given) = request.headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes())) {
            own.push((name.to_owned(), given.trim().is_empty()));
            request.secrets.add_input(name, given.trim());
        }
    }
    own
}

fn missing(cause: String, tool: &Tool) -> Error {
    let (command, variable) = (connect_command(&tool.integration.project, None), &tool.key_variable);
    Error::new(Category::Auth, cause, format!("Run {command}, or set {variable}."))
}

fn too_many_places(places: &[(usize, &Place)], tool: &Tool) -> Error {
    let names: Vec<&str> = places.iter().map(|(_, place)| place.name.as_str()).collect();
    let cause = format!("{} needs the credentials {}, and one key can fill only one", tool.id, names.join(", "));
    Error::new(Category::Auth, cause, "Pass all but one of them in the call's headers.")
}
