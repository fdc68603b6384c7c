//! Approvals that are kept under the request that they cover, so that the same call finds its own.

use std::time::Duration;

use tokio::time::sleep;

use super::{Consent, Found, Need, ask_host, denied, expired};
use crate::approvals::{Status, Stored};
use crate::call::action::Action;
use crate::call::clearance::aborted_unsent;
use crate::call::repeat::Reservation;
use crate::call::trail::Trail;
use crate::call::{Abort, ApprovalMode, Context, kept};
use crate::state::Change;
use crate::tool::Callable;
use crate::{Category, Error, Result, Risk, lease};

const POLL_EVERY: Duration = Duration::from_millis(100);

pub(super) async fn obtain(
    draft: Stored,
    need: &Need,
    given: &mut Option<Box<Consent>>,
    context: &Context<'_>,
    trail: &mut Trail<'_>,
    mut abort: Abort<'_>,
) -> Result<Found> {
    let (state, options) = (context.state()?, &context.call.options);
    let mut may_ask = options.approval == ApprovalMode::Ask;
    let mut awaited: Option<Stored> = None;
    loop {
        // Asking inline needs no state, so it also works where nothing can be written.
        let stored = if may_ask && state.is_absent() {
            None
        } else {
            let mut change = state.begin(context.tenant()).await?;
            let mut stored = Stored::find(&mut *change, &draft.key).await?;
            match (&stored, &awaited) {
                (Some(found), _) if has_ended(found, &mut *change).await? => {
                    found.clone().close(&mut *change).await?;
                    return Ok(change.commit().await.map(|()| Found::Kept(found.clone()))?);
                }
                (None, Some(awaited)) if awaited.shown.has_expired() => return Err(expired(&awaited.shown)),
                // Another call has spent or withdrawn it.
                (None, Some(_)) => return Ok(Found::Again),
                (None, _) if !may_ask => stored.insert(draft.clone()).add(&mut *change).await?,
                _ => {}
            }
            change.commit().await?;
            stored
        };
        let stored = match stored {
            Some(stored) if stored.shown.status == Status::Denied => return Err(denied(&stored.shown, trail)),
            Some(stored) if stored.shown.status == Status::Approved && awaited.is_some() => return Ok(Found::Again),
            Some(approval) if approval.shown.status == Status::Approved => {
                return Ok(Found::Consent(Consent { approval, is_stored: true }));
            }
            Some(stored) if stored.shown.status == Status::Running || !may_ask => stored,
            waiting => {
                let asked = waiting.as_ref().unwrap_or(&draft).clone();
                let answer = ask_host(asked, context, trail, abort.as_mut()).await;
                if let (Err(refusal), Some(waiting)) = (&answer, &waiting)
                    && refusal.category() == Category::PolicyDenied
                {
                    deny(waiting, context).await?;
                }
                if let Some(consent) = answer? {
                    // One that waits in the queue is spent with it, or it could be approved and run again.
                    *given = Some(Box::new(Consent { is_stored: waiting.is_some(), ..consent }));
                    return Ok(Found::Again);
                }
                may_ask = false;
                continue;
            }
        };
        trail.note_approval(&stored.shown);
        let waits = options.approval == ApprovalMode::Wait || stored.shown.status == Status::Running;
        if !waits || context.has_waited_enough() {
            return Err(need.required(&stored.shown));
        }
        if awaited.as_ref().is_none_or(|awaited| awaited.shown.id != stored.shown.id) {
            trail.host.waiting(&stored.shown);
        }
        awaited = Some(stored);
        tokio::select! {
            () = abort.as_mut() => return Err(aborted_unsent()),
            () = sleep(POLL_EVERY) => {}
        }
    }
}

/// A no that was given inline holds for the same call in the queue, or that could still be approved and run.
async fn deny(waiting: &Stored, context: &Context<'_>) -> Result<()> {
    let mut change = context.state()?.begin(context.tenant()).await?;
    let is_open = |now: &Stored| {
        now.shown.id == waiting.shown.id && matches!(now.shown.status, Status::Pending | Status::Approved)
    };
    if let Some(mut stored) = Stored::find(&mut *change, &waiting.key).await?.filter(is_open) {
        stored.shown.status = Status::Denied;
        stored.save(&mut *change).await?;
    }
    Ok(change.commit().await?)
}

/// Whether it was run in its caller's place, and nothing more will come of that.
pub(super) async fn has_ended(stored: &Stored, change: Change<'_>) -> Result<bool> {
    Ok(match stored.shown.status {
        Status::Running => !lease::is_held(change, &stored.key).await?,
        status => status == Status::Done,
    })
}

/// What came of running this call in its caller's place, unless the call's key has a result of its own.
pub(super) async fn take_result(
    action: &Action,
    reservation: Option<&Reservation>,
    tool: &Callable,
    context: &Context<'_>,
) -> Result<Option<Stored>> {
    if matches!(context.call.options.approval, ApprovalMode::Run(_)) || context.call.options.pause.is_some() {
        return Ok(None);
    }
    let fingerprint = action.fingerprint(tool, context)?;
    let ticket = context.call.options.resume.as_ref().map(|ticket| super::ticket::key(ticket, tool, context));
    let mut change = context.state()?.begin(context.tenant()).await?;
    let stored = Stored::find(&mut *change, ticket.as_ref().unwrap_or(&fingerprint)).await?;
    let Some(stored) = stored.filter(|stored| stored.fingerprint == fingerprint) else { return Ok(None) };
    if !has_ended(&stored, &mut *change).await? {
        return Ok(None);
    }
    if let Some(own) = reservation.filter(|own| stored.run_under.as_ref() != Some(&own.key)) {
        if own.is_made(&mut *change).await? {
            return Ok(None);
        }
        // A retry under this key must get the same. A step's run keeps its result by itself.
        let may_be_resent = tool.access().risk == Risk::Read || stored.kept.as_ref().is_some_and(kept::was_turned_away);
        if !may_be_resent && context.call.options.step.is_none() {
            own.store(&mut *change, stored.kept.clone()).await?;
        }
    }
    stored.clone().close(&mut *change).await?;
    change.commit().await?;
    Ok(Some(stored))
}

/// The approval that a call is made for in its caller's place.
pub(super) async fn approved(key: &str, fingerprint: &str, context: &Context<'_>) -> Result<Found> {
    let stored = Stored::find(&mut *context.state()?.begin(context.tenant()).await?, key).await?;
    let gone = || Error::new(Category::NotFound, "the approval has expired or was used", "Nothing was sent.");
    let approval = stored.filter(|stored| !stored.shown.has_expired()).ok_or_else(gone)?;
    if approval.shown.status != Status::Approved {
        return Err(approval.shown.is_settled());
    }
    if approval.fingerprint != fingerprint {
        let cause = format!("made from here, the call would not be the request that {} covers", approval.shown.id);
        let next_step =
            "A file, the base URL or the project has changed. It is still approved, for its caller to repeat.";
        return Err(Error::new(Category::PolicyDenied, cause, next_step).by_rule(approval.shown.rule));
    }
    Ok(Found::Consent(Consent { approval, is_stored: true }))
}
