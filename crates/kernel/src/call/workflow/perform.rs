//! Runs the steps that are still to run, each as a call of its own, and stops at the first that fails.

use std::time::Instant;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use swytchcode_json::Json;
use swytchcode_state::{NEVER, now};

use super::{Plan, salvage};
use crate::call::clearance::Cleared;
use crate::call::trail::Trail;
use crate::call::{Abort, Answer, ApprovalMode, Call, Context, Host, IfUnknown, answer, pause, repeat};
use crate::lease::{self, Heartbeat};
use crate::state::State;
use crate::text::shell_word;
use crate::workflow::{Missing, Run, Scope, Step};
use crate::{Category, Error, Origin, Report, Result};

/// A model cannot ask to resume, so for this long its repeat of a call that failed goes on where that stopped.
const MODELS_REPEAT_WITHIN: i64 = 3_600_000;

/// Why a run stopped, with the provider's reply if there was one.
struct Stop {
    report: Report,
    reply: Option<Json>,
}

pub(in crate::call) async fn perform(
    mut cleared: Cleared<Box<Plan>>,
    context: &Context<'_>,
    trail: &mut Trail<'_>,
    mut abort: Abort<'_>,
) -> Result<Answer> {
    let approval = cleared.approval().cloned();
    let (plan, state) = (&mut cleared.subject, context.state()?);
    plan.run.approval = approval.or(plan.run.approval.take());
    // A person's word is on the step at which the run stood, and not on one that another process has come to since.
    let stood_at = plan.run.done;
    plan.clock = Instant::now();
    let (stored, was_in_doubt) =
        take_turn(plan, &state, context, abort.as_mut()).await.inspect_err(|_| trail.note_unsent())?;
    let _heartbeat = Heartbeat::start(state.clone(), context.tenant(), vec![plan.run.id.clone()]);

    let workflow = plan.workflow.clone();
    let mut results: Vec<(u64, Json)> = workflow.steps.iter().map(|step| step.index).zip(stored).collect();
    let (done_before, mut stop) = (plan.run.done, None);
    for (position, step) in workflow.steps.iter().enumerate().skip(done_before) {
        let word = context.call.options.if_unknown.filter(|_| position == stood_at).map(|word| (word, was_in_doubt));
        let made = make_step(plan, (position, step), &results, word, context, trail, abort.as_mut()).await;
        let stored = match made {
            Ok(result) => store(&mut plan.run, result, &state).await,
            Err(failed) => Err(failed),
        };
        match stored {
            Ok(result) => results.push((step.index, result)),
            Err(failed) => {
                stop = Some((step, failed));
                break;
            }
        }
    }
    plan.run.is_in_doubt = stop.as_ref().is_some_and(|(step, stop)| may_have_happened(&stop.report, step));
    let mut stop = stop.map(|(step, stop)| (step, Stop { report: explain(stop.report, step, plan), ..stop }));
    // If this fails, the lease lapses and the run can be resumed all the same.
    let _ = end_turn(&mut plan.run, stop.as_ref().map(|(_, stop)| &stop.report), &state, context).await;
    if done_before == workflow.steps.len() {
        trail.note_replay();
    }
    // As for any tool, so that callers handle a wait for a person in one way.
    if let Some((_, waits)) = stop.take_if(|(_, stop)| stop.report.approval_id.is_some()) {
        if plan.run.done == done_before {
            trail.note_unsent();
        }
        return Err(waits.report.into());
    }
    let finished = workflow.steps.iter().zip(&results).map(|(step, (_, result))| (step, Some(result)));
    let made: Vec<_> = finished.chain(stop.iter().map(|(step, stop)| (*step, stop.reply.as_ref()))).collect();
    let failure = stop.as_ref().map(|(_, stop)| stop.report.clone());
    Ok(answer::of_workflow(&plan.run.id, &made, failure, context.call.options.origin))
}

/// Waits until no other process is at work on the run, and gives its results so far and whether it was in doubt.
async fn take_turn(
    plan: &mut Plan,
    state: &State,
    context: &Context<'_>,
    mut abort: Abort<'_>,
) -> Result<(Vec<Json>, bool)> {
    let (run, mut was_in_doubt) = (&mut plan.run, false);
    loop {
        let mut change = state.begin(context.tenant()).await?;
        if !lease::is_held(&mut *change, &run.id).await? {
            if let Some(stored) = Run::find(&mut *change, &run.id).await? {
                if stored.call_hash != run.call_hash {
                    return Err(Error::new(
                        Category::Validation,
                        "this idempotency key was used with other arguments",
                        "Use a new key.",
                    ));
                }
                (run.started_at, was_in_doubt) = (stored.started_at, stored.is_in_doubt);
            }
            // They are counted, since a process that outlived its lease may have saved an older count.
            let results = run.results(&mut *change).await?;
            (run.done, run.error, run.is_in_doubt) = (results.len(), None, false);
            run.save(&mut *change).await?;
            lease::take(&mut *change, &run.id).await?;
            if is_in_callers_place(context) {
                run.keep_open(&mut *change, Some(NEVER)).await?;
            }
            if run.origin == Origin::Model {
                run.keep_open_if_killed(&mut *change, Some(now() + MODELS_REPEAT_WITHIN)).await?;
            }
            return Ok(change.commit().await.map(|()| (results, was_in_doubt))?);
        }
        drop(change);
        pause(context, "another process is at work on this run", abort.as_mut()).await?;
    }
}

async fn end_turn(run: &mut Run, stop: Option<&Report>, state: &State, context: &Context<'_>) -> Result<()> {
    let open_until = match stop {
        _ if is_in_callers_place(context) => Some(NEVER),
        Some(report) if report.approval_id.is_some() => Some(NEVER),
        Some(_) if [run.origin, context.call.options.origin].contains(&Origin::Model) => {
            Some(now() + MODELS_REPEAT_WITHIN)
        }
        _ => None,
    };
    run.error = stop.map(|report| report.error.clone());
    let mut change = state.begin(context.tenant()).await?;
    run.save(&mut *change).await?;
    run.keep_open(&mut *change, open_until).await?;
    run.keep_open_if_killed(&mut *change, None).await?;
    lease::release(&mut *change, &run.id).await?;
    Ok(change.commit().await?)
}

fn is_in_callers_place(context: &Context<'_>) -> bool {
    matches!(context.call.options.approval, ApprovalMode::Run(_) | ApprovalMode::GoOn)
}

/// The step's result, as JSON.
async fn make_step(
    plan: &Plan,
    (position, step): (usize, &Step),
    results: &[(u64, Json)],
    word: Option<(IfUnknown, bool)>,
    context: &Context<'_>,
    trail: &Trail<'_>,
    mut abort: Abort<'_>,
) -> Result<String, Stop> {
    if let Some(word) = word
        && settle_unknown(&repeat::step_key(&plan.run.id, position), word, context, abort.as_mut()).await?
    {
        return Ok(r#"{"status_code":null,"data":{},"request":null,"skipped":true}"#.to_owned());
    }
    let (arguments, missing) = step.arguments(&Scope { arguments: &plan.arguments, results: Some(results) });
    if let Some((slot, why)) = missing.first() {
        let why = if let Missing::InReply(why) = why { why } else { "it has no value" };
        let cause = format!("{} cannot be filled: {why}", slot.label());
        return Err(Error::new(Category::Validation, cause, "Correct the step's `with` in tooling.json.").into());
    }
    // A write that is begun only to be given up would have an unknown outcome.
    if plan.time_left_ms(&context.call.options) == Some(0) {
        let next_step = "Allow more time with --timeout or timeoutMs.";
        return Err(Error::new(Category::Network, "timed out before it was sent", next_step).into());
    }
    let call = Call { env: trail.env_of_child(), ..plan.call_of(position, arguments, context) };
    match call_step(context, &call, trail.host, abort).await? {
        Answer { json, failure: None } => Ok(json),
        Answer { json, failure: Some(report) } => Err(Stop { report, reply: Some(salvage::read(&json)) }),
    }
}

/// Boxed, since the path of a call leads back into itself here.
fn call_step<'a>(
    context: &'a Context<'_>,
    call: &'a Call,
    host: &'a dyn Host,
    abort: Abort<'a>,
) -> BoxFuture<'a, Result<Answer>> {
    context.kernel.call_until(call, host, abort).boxed()
}

/// Takes a person's word on a step whose outcome is unknown. `true` if the step is to be passed over.
async fn settle_unknown(
    key: &str,
    (word, was_in_doubt): (IfUnknown, bool),
    context: &Context<'_>,
    mut abort: Abort<'_>,
) -> Result<bool> {
    let state = context.state()?;
    let mut change = state.begin(context.tenant()).await?;
    // After a crash, the step's lease can outlast the run's.
    while lease::is_held(&mut *change, key).await? {
        drop(change);
        pause(context, "that step is still in flight", abort.as_mut()).await?;
        change = state.begin(context.tenant()).await?;
    }
    let is_unknown = was_in_doubt || repeat::is_unknown(&mut *change, key).await?;
    if is_unknown && word == IfUnknown::Retry {
        repeat::forget(&mut *change, key).await?;
        change.commit().await?;
    }
    Ok(is_unknown && word == IfUnknown::Skip)
}

async fn store(run: &mut Run, result: String, state: &State) -> Result<Json, Stop> {
    let (parsed, mut next) = (salvage::read(&result), run.clone());
    let stored: Result<()> = async {
        let mut change = state.begin(run.tenant.as_deref()).await?;
        next.add_result(&mut *change, &parsed.to_string()).await?;
        Ok(change.commit().await?)
    }
    .await;
    if let Err(error) = stored {
        let report = error.within("it has finished, but that could not be stored").report().clone();
        return Err(Stop { report, reply: Some(parsed) });
    }
    *run = next;
    Ok(parsed)
}

fn may_have_happened(report: &Report, step: &Step) -> bool {
    report.category == Category::OutcomeUnknown || (report.category == Category::Provider && !step.tool.is_read())
}

fn explain(mut report: Report, step: &Step, plan: &Plan) -> Report {
    let Run { id, done, origin, .. } = &plan.run;
    let resume = format!("`swytchcode exec {} --resume {id}`", shell_word(&plan.workflow.id, "ID"));
    report.error = format!(
        "{} stopped the run, after {done} of {} steps were done: {}",
        step.label(),
        plan.workflow.steps.len(),
        report.error
    );
    report.suggested_action = match origin {
        _ if report.approval_id.is_some() => {
            report.suggested_action.replace("Nothing was sent.", "That step was not sent.")
        }
        Origin::Model => format!(
            "{} The same call again goes on from there; other arguments would run the finished steps again.",
            report.suggested_action
        ),
        Origin::Program if plan.run.is_in_doubt => {
            format!(
                "Check with the provider whether that step happened. Then go on with {resume} and `--if-unknown skip` if it did, or `retry` if not."
            )
        }
        Origin::Program => format!("{} Then go on with {resume}.", report.suggested_action),
    };
    // The same call again would begin another run.
    report.retryable &= *done == 0 || *origin == Origin::Model;
    report.run_id = Some(id.clone());
    report
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self { report: error.report().clone(), reply: None }
    }
}
