//! `POST /v1/exec` and MCP. Both are a model's call, as the token's tenant and within its grants.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, HttpBody};
use axum::http::{HeaderMap, StatusCode};
use futures_util::StreamExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use swytchcode_kernel::approvals::Status;
use swytchcode_kernel::model::Dialect;
use swytchcode_kernel::{Answer, Arguments, Call, Category, Env, Error, Options, Result};
use tokio::sync::OwnedSemaphorePermit;

use crate::mcp::{self, Mount, Service};
use crate::team::guard::{Asked, authenticate};
use crate::team::reply::{Refusal, Reply, json_text};
use crate::team::tokens::Proof;
use crate::team::{Settings, Shared, Unattended};

const USAGE: &str = r#"{"tool": ID, "arguments": {...}}, and optionally idempotency_key, wait_ms and dialect"#;
const MAX_WAIT_MS: u64 = 3_600_000;
const LOOK_EVERY: Duration = Duration::from_millis(250);
const CHECK_TOKEN_EVERY: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Exec {
    /// An id, or the name that a model knows it by.
    tool: String,
    /// An object or the text of one, kept as written: the kernel judges duplicate keys and keeps every digit.
    arguments: Option<Box<RawValue>>,
    idempotency_key: Option<String>,
    /// How long to wait for a person.
    #[serde(default)]
    wait_ms: u64,
    #[serde(default)]
    dialect: Dialect,
}

pub async fn exec(asked: Asked) -> Reply {
    let Exec { tool, arguments, idempotency_key, wait_ms, dialect } = asked.json(USAGE)?;
    if wait_ms > MAX_WAIT_MS {
        return Err(
            Error::new(Category::Validation, "wait_ms is more than an hour", "Wait less, and call again.").into()
        );
    }
    let (shared, deadline) = (&asked.shared, Instant::now() + Duration::from_millis(wait_ms));
    let written = arguments.as_deref().map_or("{}", RawValue::get);
    let json = if written.starts_with('"') { serde_json::from_str(written).ok() } else { None };
    let json: String = json.unwrap_or_else(|| written.to_owned());
    let options = Options { idempotency_key, dialect, ..shared.options_of(&asked.token) };
    let env = in_callers_trace(&shared.settings.env, &asked.head.headers);
    loop {
        let outcome = call(shared, &env, &tool, json.clone(), options.clone()).await;
        let awaited = outcome.as_ref().err().and_then(|error| error.report().approval_id.as_deref());
        let Some(id) = awaited.filter(|_| Instant::now() < deadline) else { return Ok(json_text(outcome?.json)) };
        // The wait is between two calls, so it can end at any moment with nothing in doubt.
        let deciding = tokio::time::timeout_at(deadline.into(), decision(shared, id));
        match shared.draining.run_until_cancelled(deciding).await {
            Some(Ok(decided)) => decided?,
            _ => return Ok(json_text(outcome?.json)),
        }
        authenticate(shared, &asked.proof).await?;
    }
}

async fn call(shared: &Arc<Shared>, env: &Env, tool: &str, json: String, options: Options) -> Result<Answer> {
    let (project, made_at) = (&shared.settings.project, Instant::now());
    // A name has no dot. If the project is broken, the call itself says how.
    let id = (!tool.contains('.')).then(|| shared.kernel.id_of_name(project, env, tool, made_at).ok()?).flatten();
    let call = Call {
        tool: id.unwrap_or_else(|| tool.to_owned()),
        arguments: Arguments { json, ..Arguments::default() },
        cwd: project.clone(),
        env: env.clone(),
        made_at,
        options,
    };
    shared
        .to_its_end(async move |shared, abort| {
            // Without its own files, the kernel would go on to a project in a folder above.
            shared.kernel.project_in(&call.cwd)?;
            let outcome = shared.kernel.call(&call, &Unattended, abort.cancelled()).await;
            shared.metrics.note_call("exec", &outcome);
            outcome
        })
        .await
}

/// Resolves once a person has decided. It fails if the approval has expired.
async fn decision(Shared { kernel, settings, .. }: &Shared, id: &str) -> Result<()> {
    let look = || kernel.approval(&settings.project, &settings.env, id);
    // It may expire before the first pause is over.
    let mut expires_at = look().await.ok().map(|approval| approval.expires_at);
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        match look().await {
            Ok(approval) if approval.status != Status::Pending => return Ok(()),
            Ok(approval) => expires_at = Some(approval.expires_at),
            Err(gone) if gone.category() == Category::NotFound => {
                // Otherwise it was used. If a workflow was run in this caller's place, the repeat gets its result.
                let has_expired = expires_at.is_some_and(|end| end <= jiff::Timestamp::now());
                return if has_expired { Err(gone) } else { Ok(()) };
            }
            // The state may be back before the wait is over.
            Err(_) => {}
        }
    }
}

pub async fn mcp(Asked { shared, token, proof, head, body, .. }: Asked) -> Reply {
    let place = is_subscription(&body).then(|| shared.subscriptions.clone().try_acquire_owned());
    let place = place.transpose().map_err(|_| {
        let cause = "the server has as many subscriptions as its connections allow";
        Refusal::for_now(StatusCode::SERVICE_UNAVAILABLE, Category::RateLimit, cause)
    })?;
    let (Settings { project, env, .. }, warns, counts) = (&shared.settings, shared.clone(), shared.clone());
    let settings = mcp::Settings {
        project: project.clone(),
        env: in_callers_trace(env, &head.headers),
        options: shared.options_of(&token),
        warn: Box::new(move |fault| warns.warn_sparingly(fault)),
        // Nobody is asked through the client: that would let one token make a call and approve it.
        describe: |_| String::new(),
    };
    let mount = Mount {
        tasks: shared.tasks.clone(),
        stopping: shared.aborting.clone(),
        unsubscribed: shared.draining.clone(),
        observe: Box::new(move |outcome| counts.metrics.note_call("mcp", outcome)),
    };
    let response = mcp::http::answer(Service::mounted(shared.kernel.clone(), settings, mount), head, body).await;
    if response.body().size_hint().exact().is_some() {
        return Ok(response);
    }
    // A subscription would outlive its token.
    let revoked = revocation(shared, proof, place);
    Ok(response.map(|events| Body::from_stream(events.into_data_stream().take_until(revoked))))
}

fn is_subscription(message: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Message {
        method: String,
    }
    serde_json::from_slice::<Message>(message).is_ok_and(|message| message.method == "subscriptions/listen")
}

/// It lives as long as the subscription does, and so holds its place.
async fn revocation(shared: Arc<Shared>, proof: Proof, _place: Option<OwnedSemaphorePermit>) {
    while !matches!(shared.tokens().find(&proof).await, Ok(None)) {
        tokio::time::sleep(CHECK_TOKEN_EVERY).await;
    }
}

/// Where calls are traced, their spans become children of the caller's.
fn in_callers_trace(env: &Env, headers: &HeaderMap) -> Env {
    let parent = headers.get("traceparent").and_then(|parent| parent.to_str().ok());
    parent.map_or_else(|| env.clone(), |parent| env.with("TRACEPARENT", parent.to_owned()))
}
