//! A write may need no person although the same call did: its entry or a rule was edited since, or a rule's history or
//! variable has changed. Its caller was told to repeat it, so what it left in the queue must not make it happen twice.

use std::collections::HashMap;

use parking_lot::Mutex;
use swytchcode_policy::ToolPolicies;

use super::queue::has_ended;
use super::{Consent, Found, denied};
use crate::approvals::{Status, Stored};
use crate::call::action::Action;
use crate::call::trail::Trail;
use crate::call::{Abort, Context, pause};
use crate::tool::Callable;
use crate::{Result, Risk, state};

/// For each value of `SWYTCHCODE_STATE`, whether a tool had approvals in the queue when a snapshot first called it.
#[derive(Default)]
pub(crate) struct QueuedTools(Mutex<HashMap<String, HashMap<String, bool>>>);

/// `false` for nearly every call, and then at no cost.
pub(super) async fn may_exist(tool: &Callable, rules: &ToolPolicies, context: &Context<'_>) -> Result<bool> {
    if tool.access().risk == Risk::Read {
        return Ok(false);
    }
    if (rules.has_history() || !rules.variables().is_empty()) && rules.may_ask_approval() {
        return Ok(true);
    }
    // Otherwise one snapshot always judges a call alike, so only what was queued before it counts.
    let (known, place) = (&context.project.queued_tools.0, state::variable(&context.call.env)?.unwrap_or_default());
    if let Some(&is_queued) = known.lock().get(place).and_then(|tools| tools.get(tool.id())) {
        return Ok(is_queued);
    }
    let is_queued = match context.kernel.states.existing(context.files, &context.call.env)? {
        None => false,
        Some(state) => {
            let look = async { Stored::has_any(&mut *state.begin(context.tenant()).await?, tool.id()).await };
            match Box::pin(look).await {
                // A state that is damaged or read-only runs no approval either, and this call does not depend on it.
                Err(fault) if !fault.report().retryable => return Ok(false),
                found => found?,
            }
        }
    };
    known.lock().entry(place.to_owned()).or_default().insert(tool.id().to_owned(), is_queued);
    Ok(is_queued)
}

/// Goes by what the queue holds of this call. `None` where the call is free to go.
pub(super) async fn settle(
    action: &Action,
    tool: &Callable,
    context: &Context<'_>,
    trail: &mut Trail<'_>,
    abort: Abort<'_>,
) -> Result<Option<Found>> {
    let state = context.state()?;
    if state.is_absent() {
        return Ok(None);
    }
    let key = action.fingerprint(tool, context)?;
    if !Stored::exists(&state, &key).await? {
        return Ok(None);
    }
    let mut change = state.begin(context.tenant()).await?;
    let Some(stored) = Stored::find(&mut *change, &key).await? else { return Ok(None) };
    let found = match stored.shown.status {
        _ if has_ended(&stored, &mut *change).await? => Some(Found::Kept(stored.clone())),
        Status::Denied => return Err(denied(&stored.shown, trail)),
        Status::Approved => return Ok(Some(Found::Consent(Consent { approval: stored, is_stored: true }))),
        Status::Running => {
            drop(change);
            pause(context, "the same call is being run by its approver", abort).await?;
            return Ok(Some(Found::Again));
        }
        // It is withdrawn, and never taken for a yes: a rule may ask again before this call is sent.
        _ => None,
    };
    stored.close(&mut *change).await?;
    change.commit().await?;
    Ok(found)
}
