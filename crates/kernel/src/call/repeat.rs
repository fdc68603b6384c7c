//! A call that was made before, under the caller's idempotency key or as a workflow's step, is not made again.

use serde::{Deserialize, Serialize};
use serde_json::json;
use swytchcode_json::sha256_hex;
use swytchcode_state::Time;

use super::action::Action;
use super::{Abort, Context, pause};
use crate::approvals::Kept;
use crate::state::Change;
use crate::tool::Callable;
use crate::{Category, Error, Result, lease};

const KEYS: &str = "idempotency keys";
/// How long keys and runs are known.
pub(crate) const KEPT_FOR: Time = 7 * 24 * 3_600_000;

/// A call's claim on its key, which step 9 makes good before anything is sent.
pub(super) struct Reservation {
    pub key: String,
    fingerprint: String,
}

#[derive(Serialize, Deserialize)]
struct Used {
    fingerprint: String,
    /// `None` until the call has settled.
    kept: Option<Kept>,
}

pub(super) enum Earlier {
    None(Reservation),
    /// Without a result, it never settled.
    Ended(Option<Kept>),
    /// It was in flight and has been waited for, so every gate has to be passed again.
    Awaited,
}

pub(super) fn step_key(run: &str, position: usize) -> String {
    format!("{run}/{position}")
}

impl Reservation {
    /// `None` for a call without a key. A workflow's key names its run instead.
    pub fn of(action: &Action, tool: &Callable, context: &Context<'_>) -> Result<Option<Self>> {
        let options = &context.call.options;
        let host = match action {
            Action::Send(request, _) => request.url.authority(),
            Action::Run(_) => "",
            Action::Perform(_) => return Ok(None),
        };
        let key = match (&options.step, &options.idempotency_key) {
            (Some(step), _) => step_key(&step.run, step.position),
            (None, Some(key)) => {
                sha256_hex(json!([key, tool.id(), context.tenant(), context.project.settings.mode, host]).to_string())
            }
            (None, None) => return Ok(None),
        };
        Ok(Some(Self { key, fingerprint: action.fingerprint(tool, context)? }))
    }

    pub async fn look_up(self, is_read: bool, context: &Context<'_>, mut abort: Abort<'_>) -> Result<Earlier> {
        let (state, mut has_waited) = (context.state()?, false);
        loop {
            let mut change = state.begin(context.tenant()).await?;
            let used: Option<Used> = change.read(KEYS, &self.key).await?;
            match used {
                Some(used) if used.fingerprint != self.fingerprint && context.call.options.step.is_none() => {
                    let cause = "this idempotency key was used with other arguments";
                    let next_step = "Use a new key for a new operation, or the same arguments for a repeat.";
                    return Err(Error::new(Category::Validation, cause, next_step).by_rule("idempotency"));
                }
                Some(Used { kept: Some(kept), .. }) => return Ok(Earlier::Ended(Some(kept))),
                Some(_) if lease::is_held(&mut *change, &self.key).await? => has_waited = true,
                Some(_) if !is_read => return Ok(Earlier::Ended(None)),
                Some(_) => {
                    forget(&mut *change, &self.key).await?;
                    return Ok(change.commit().await.map(|()| Earlier::Awaited)?);
                }
                None if has_waited => return Ok(Earlier::Awaited),
                None => return Ok(Earlier::None(self)),
            }
            drop(change);
            pause(context, "the same call is still in flight", abort.as_mut()).await?;
        }
    }

    pub async fn is_made(&self, change: Change<'_>) -> Result<bool> {
        Ok(change.get(KEYS, &self.key).await?.is_some())
    }

    /// `false` if another call has made it first.
    pub async fn make(&self, change: Change<'_>) -> Result<bool> {
        if self.is_made(change).await? {
            return Ok(false);
        }
        self.store(change, None).await?;
        lease::take(change, &self.key).await.map(|()| true)
    }

    /// Without a result, the key is free again.
    pub async fn settle(&self, change: Change<'_>, kept: Option<Kept>) -> Result<()> {
        lease::release(change, &self.key).await?;
        if kept.is_some() { self.store(change, kept).await } else { forget(change, &self.key).await }
    }

    pub async fn store(&self, change: Change<'_>, kept: Option<Kept>) -> Result<()> {
        let until = change.now() + KEPT_FOR;
        Ok(change.write(KEYS, &self.key, &Used { fingerprint: self.fingerprint.clone(), kept }, until).await?)
    }
}

pub(super) async fn forget(change: Change<'_>, key: &str) -> Result<()> {
    Ok(change.delete(KEYS, key).await.map(drop)?)
}

/// Whether the call under `key` was sent, and nothing shows that it was carried out or that it was not.
pub(super) async fn is_unknown(change: Change<'_>, key: &str) -> Result<bool> {
    Ok(match change.read::<Used>(KEYS, key).await? {
        None => false,
        Some(Used { kept: None, .. }) => !lease::is_held(change, key).await?,
        Some(Used { kept: Some(Kept::Reply { status: 200..300, .. }), .. }) => false,
        Some(_) => true,
    })
}
