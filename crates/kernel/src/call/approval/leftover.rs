//! A write may need no person although the same call did: its entry or a rule was edited since, or a rule's history or
//! variable has changed. Its caller was told to repeat it, so what it left in the queue must not make it happen twice.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use swytchcode_policy::ToolPolicies;

use super::queue::has_ended;
use super::{Consent, Found, denied};
use crate::approvals::{Replay, Status, Stored};
use crate::call::action::Action;
use crate::call::trail::Trail;
use crate::call::{Abort, Context, pause};
use crate::tool::Callable;
use crate::{Result, Risk, state};

/// This process may never see an edit that is undone again, so an answer lasts less long than a person needs for that.
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(250);

/// The last look of each tool, for each value of `SWYTCHCODE_STATE`.
#[derive(Default)]
pub(crate) struct QueuedTools(Mutex<HashMap<String, HashMap<String, Look>>>);

#[derive(Clone, Copy)]
struct Look {
    at: Instant,
    found_any: bool,
}

/// Whether the queue holds some call to this tool. A busy tool seldom asks the state.
pub(super) async fn may_exist(tool: &Callable, rules: &ToolPolicies, context: &Context<'_>) -> Result<bool> {
    if tool.access().risk == Risk::Read {
        return Ok(false);
    }
    // Without these, a call that was queued since the last look needs a person until an edit makes a new snapshot.
    if (rules.has_history() || !rules.variables().is_empty()) && rules.may_ask_approval() {
        return Box::pin(look(tool, context)).await;
    }
    let (looks, place) = (&context.project.queued_tools.0, state::variable(&context.call.env)?.unwrap_or_default());
    let last = looks.lock().get(place).and_then(|tools| tools.get(tool.id())).copied();
    if let Some(last) = last.filter(|last| last.at.elapsed() < LOOK_AGAIN_AFTER) {
        return Ok(last.found_any);
    }
    let at = Instant::now();
    let found_any = Box::pin(look(tool, context)).await?;
    looks.lock().entry(place.to_owned()).or_default().insert(tool.id().to_owned(), Look { at, found_any });
    Ok(found_any)
}

async fn look(tool: &Callable, context: &Context<'_>) -> Result<bool> {
    let state = context.kernel.states.configured(context.files, &context.call.env)?;
    Stored::has_any(&state, tool.id()).await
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
    let stored = Stored::find(&mut *change, &key).await?;
    let Some(stored) = stored.filter(|stored| !is_of_another_run(stored, action, context)) else { return Ok(None) };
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

/// A run that goes on has the fingerprint of every new call with its arguments, whose approval is not its own.
fn is_of_another_run(stored: &Stored, action: &Action, context: &Context<'_>) -> bool {
    let options = &context.call.options;
    let names_this_run =
        |replay: &Replay| replay.idempotency_key == options.idempotency_key && replay.run == options.resume_run;
    matches!(action, Action::Perform(plan) if plan.is_resumed) && !stored.replay.as_ref().is_some_and(names_this_run)
}
