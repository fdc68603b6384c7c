//! Step 7, second half: a person's consent, where the entry or a policy asks for it. A dry run ends here.

mod leftover;
mod queue;
mod ticket;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use swytchcode_json::Json;
use swytchcode_policy::{ToolPolicies, Verdict};

pub(crate) use self::leftover::QueuedTools;
use super::action::Action;
use super::clearance::aborted_unsent;
use super::function::Invocation;
use super::policy::{self, Case, Judged};
use super::repeat::{Earlier, Reservation};
use super::request::Request;
use super::trail::Trail;
use super::workflow::Plan;
use super::{Abort, Answer, ApprovalMode, Context, Question, kept};
use crate::approvals::{ApprovalRequest, Replay, Status, Stored};
use crate::text::shorten;
use crate::tool::{Callable, Tool};
use crate::{Approval, Category, Error, Result, Risk};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3_600);
const HUMAN_ONLY: &str = "humanOnly";

/// What needs nothing more than its credential, and to spend its dues.
pub(super) struct Allowed<T> {
    pub subject: T,
    pub dues: Dues,
    _made_here: (),
}

/// What step 9 spends.
pub(super) struct Dues {
    pub rules: Arc<ToolPolicies>,
    pub case: Option<Box<Case>>,
    pub consent: Option<Box<Consent>>,
    pub reservation: Option<Reservation>,
    /// Whether the approval is to hold the result, for the caller in whose place the call is made.
    pub keeps_result: bool,
}

/// A person's yes to one request.
#[derive(Clone)]
pub(super) struct Consent {
    pub approval: Stored,
    /// Whether it is in the state, where another call could spend it first.
    pub is_stored: bool,
}

pub(super) enum Work {
    Send(Allowed<Box<Request>>, Arc<Tool>),
    Run(Allowed<Invocation>),
    Perform(Allowed<Box<Plan>>),
}

pub(super) enum Next {
    Go(Work),
    /// Nothing is to be sent: this was a dry run, or the call has been made in its caller's place.
    Answer(Answer),
    /// Time has passed, so every gate has to be passed again.
    Again,
}

/// What became of asking.
enum Found {
    Consent(Consent),
    Kept(Stored),
    Again,
}

/// Why a person is needed.
struct Need {
    rule: String,
    reason: String,
    hint: Option<String>,
    timeout: Duration,
}

/// `given` holds what a person answered inline, from one round of the gates to the next.
pub(super) async fn check(
    judged: Judged,
    given: &mut Option<Box<Consent>>,
    tool: &Callable,
    context: &Context<'_>,
    trail: &mut Trail<'_>,
    mut abort: Abort<'_>,
) -> Result<Next> {
    let Judged { action, verdict, rules, case, .. } = judged;
    let options = &context.call.options;
    let refusal = policy::refusal(&verdict);
    // What was done before has spent its budget, so a rule with history may now refuse it, or no longer ask.
    let may_be_repeat = !options.dry_run && (refusal.is_none() || case.is_some());
    let mut reservation = None;
    if may_be_repeat && (case.is_some() || options.idempotency_key.is_some() || options.step.is_some()) {
        let may_be_queued = tool.access().approval == Approval::HumanOnly
            || rules.may_ask_approval()
            || leftover::may_exist(tool, &rules, context).await?;
        match Box::pin(earlier(&action, may_be_queued, tool, context, trail, abort.as_mut())).await? {
            Some(Earlier::Ended(_)) if options.pause.is_some() => return no_pause(),
            Some(Earlier::Ended(kept)) => {
                return Box::pin(kept::answer(kept, action, context, trail)).await.map(Next::Answer);
            }
            Some(Earlier::Awaited) => return Ok(Next::Again),
            Some(Earlier::None(own)) => reservation = Some(own),
            None => {}
        }
    }
    if let Some(refusal) = refusal {
        trail.step("policies", || format!("the rule {} refuses it", refusal.rule().unwrap_or_default()));
        return Err(refusal);
    }
    trail.note_verdict(&verdict);
    let need = Need::of(verdict, tool).filter(|need| !is_covered(need, &action, context, trail));
    trail.step("approval", || match &need {
        Some(need) => format!("a person is needed, by the rule {}: {}", need.rule, need.reason),
        None => "none is needed".to_owned(),
    });
    if options.dry_run {
        return Box::pin(dry_run(action, need, context)).await.map(Next::Answer);
    }
    if options.pause.is_some() && need.is_none() {
        return no_pause();
    }
    // What was approved is spent even if nobody need be asked any more, so that it cannot be run twice.
    let is_run = matches!(options.approval, ApprovalMode::Run(_));
    let found = if need.is_some() || options.resume.is_some() || is_run {
        Box::pin(obtain(need, given, &action, tool, context, trail, abort)).await?
    } else if leftover::may_exist(tool, &rules, context).await? {
        Box::pin(leftover::settle(&action, tool, context, trail, abort)).await?
    } else {
        None
    };
    let consent = match found {
        None => None,
        Some(Found::Consent(mut consent)) => {
            consent.approval.run_under = reservation.as_ref().map(|own| own.key.clone());
            Some(Box::new(consent))
        }
        Some(Found::Kept(done)) => {
            trail.note_approval(&done.shown);
            return Box::pin(kept::answer(done.kept, action, context, trail)).await.map(Next::Answer);
        }
        Some(Found::Again) => return Ok(Next::Again),
    };
    consent.iter().for_each(|consent| trail.note_approval(&consent.approval.shown));
    // A workflow's run holds its own result.
    let dues =
        Dues { rules, case, consent, reservation, keeps_result: is_run && !matches!(action, Action::Perform(_)) };
    Ok(Next::Go(match action {
        Action::Send(subject, tool) => Work::Send(Allowed { subject, dues, _made_here: () }, tool),
        Action::Run(subject) => Work::Run(Allowed { subject, dues, _made_here: () }),
        Action::Perform(subject) => Work::Perform(Allowed { subject, dues, _made_here: () }),
    }))
}

/// The same call from before: one that was made in this caller's place, or under its key.
async fn earlier(
    action: &Action,
    may_be_queued: bool,
    tool: &Callable,
    context: &Context<'_>,
    trail: &mut Trail<'_>,
    abort: Abort<'_>,
) -> Result<Option<Earlier>> {
    let reservation = Reservation::of(action, tool, context)?;
    if may_be_queued && let Some(done) = queue::take_result(action, reservation.as_ref(), tool, context).await? {
        trail.note_approval(&done.shown);
        return Ok(Some(Earlier::Ended(done.kept)));
    }
    match reservation {
        Some(own) => own.look_up(tool.access().risk == Risk::Read, context, abort).await.map(Some),
        None => Ok(None),
    }
}

/// A workflow is asked about once. That yes covers its run, and its steps that are `humanOnly`.
fn is_covered(need: &Need, action: &Action, context: &Context<'_>, trail: &mut Trail<'_>) -> bool {
    let approval = match (action, &context.call.options.step) {
        (Action::Perform(plan), _) => plan.run.approval.as_ref(),
        (_, Some(step)) => step.approval.as_ref().filter(|_| need.rule == HUMAN_ONLY),
        _ => None,
    };
    approval.inspect(|approval| trail.note_approval(approval)).is_some()
}

fn no_pause() -> Result<Next> {
    Answer::of(&json!({"needs_approval": false})).map(Next::Answer)
}

impl<T> Allowed<T> {
    /// The same call, further along.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Allowed<U> {
        Allowed { subject: change(self.subject), dues: self.dues, _made_here: () }
    }
}

impl Need {
    fn of(verdict: Verdict, tool: &Callable) -> Option<Self> {
        match verdict {
            Verdict::Approval { rule, message, hint, timeout } => {
                Some(Self { rule, reason: message, hint, timeout: timeout.unwrap_or(DEFAULT_TIMEOUT) })
            }
            _ => (tool.access().approval == Approval::HumanOnly).then(|| Self {
                rule: HUMAN_ONLY.to_owned(),
                reason: tool.why_human_only(),
                hint: None,
                timeout: DEFAULT_TIMEOUT,
            }),
        }
    }

    /// The record of a new approval, which is not stored yet.
    fn draft(
        &self,
        key: String,
        fingerprint: String,
        action: &Action,
        tool: &Callable,
        context: &Context<'_>,
    ) -> Result<Stored> {
        let (call, created_at) = (context.call, Timestamp::now());
        let shown = ApprovalRequest {
            id: format!("apr_{}", crate::text::random_hex()),
            status: Status::Pending,
            tool: tool.id().to_owned(),
            risk: tool.access().risk,
            origin: call.options.origin,
            caller: call.options.caller.clone(),
            tenant: call.options.tenant_id.clone(),
            tenant_label: call.options.tenant_label.clone(),
            rule: self.rule.clone(),
            reason: self.reason.clone(),
            request: serde_json::value::to_raw_value(&action.shown()).map_err(Error::internal)?,
            created_at,
            expires_at: created_at.saturating_add(self.timeout).map_err(Error::internal)?,
            approver: None,
        };
        let holds_secret = action.holds_secret();
        let replay = match (&call.options.step, Replay::of(call, &context.project.root)) {
            (Some(step), replay) => Some(replay.of_step(&step.workflow, &step.run)),
            (None, replay) => Some(replay).filter(|_| !holds_secret),
        };
        Ok(Stored { key, fingerprint, shown, replay, kept: None, run_under: None })
    }

    fn required(&self, request: &ApprovalRequest) -> Error {
        let id = &request.id;
        let hint = self.hint.as_ref().map(|hint| format!("{hint} ")).unwrap_or_default();
        let next_step = format!(
            "{hint}Nothing was sent. Once a person has approved it (`swytchcode approve {id}`), repeat the very same call."
        );
        let cause = format!("approval {id} is required: {}", request.reason);
        Error::new(Category::ApprovalRequired, cause, next_step).awaiting(id).by_rule(request.rule.clone())
    }
}

async fn dry_run(action: Action, need: Option<Need>, context: &Context<'_>) -> Result<Answer> {
    let mut shown = action.preview(context).await?;
    if let (Json::Object(members), Some(need)) = (&mut shown, need) {
        members.insert("approval_required".to_owned(), Json::Text(need.reason));
    }
    Answer::of(&shown)
}

/// `None` where nobody was asked, and nobody need be.
async fn obtain(
    need: Option<Need>,
    given: &mut Option<Box<Consent>>,
    action: &Action,
    tool: &Callable,
    context: &Context<'_>,
    trail: &mut Trail<'_>,
    abort: Abort<'_>,
) -> Result<Option<Found>> {
    let (options, fingerprint) = (&context.call.options, action.fingerprint(tool, context)?);
    if let Some(consent) = given.take().filter(|consent| consent.approval.fingerprint == fingerprint) {
        if consent.approval.shown.has_expired() {
            return Err(expired(&consent.approval.shown));
        }
        return Ok(Some(Found::Consent(*consent)));
    }
    if let ApprovalMode::Run(key) = &options.approval {
        return queue::approved(key, &fingerprint, context).await.map(Some);
    }
    if let Some(ticket) = &options.resume {
        return ticket::resume(ticket, need.is_some(), &fingerprint, tool, context, trail).await;
    }
    let Some(need) = need else { return Ok(None) };
    if let Some(ticket) = &options.pause {
        let draft = need.draft(ticket::key(ticket, tool, context), fingerprint, action, tool, context)?;
        return Err(need.required(&ticket::pause(draft, context, trail).await?));
    }
    let draft = need.draft(fingerprint.clone(), fingerprint, action, tool, context)?;
    queue::obtain(draft, &need, given, context, trail, abort).await.map(Some)
}

/// The host's yes. `None` where it has nobody to ask.
async fn ask_host(
    mut approval: Stored,
    context: &Context<'_>,
    trail: &mut Trail<'_>,
    abort: Abort<'_>,
) -> Result<Option<Consent>> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Reply {
        approved: bool,
        approver: Option<String>,
        error: Option<String>,
    }
    context.call.env.require_whole()?;
    let answer = tokio::select! {
        biased;
        () = abort => return Err(aborted_unsent()),
        answer = trail.host.ask(Question::Approve(&approval.shown)) => answer,
    };
    let Some(answer) = answer else { return Ok(None) };
    let reply: Reply = serde_json::from_str(&answer).unwrap_or_default();
    if let Some(cause) = reply.error {
        let cause = format!("asking for approval failed: {}", shorten(&cause, 300));
        return Err(Error::new(Category::PolicyError, cause, "Nothing was sent. Check onApproval.")
            .by_rule(approval.shown.rule));
    }
    approval.shown.approver = reply.approver.map(|name| shorten(&name, 256).into_owned());
    if !reply.approved {
        return Err(denied(&approval.shown, trail));
    }
    Ok(Some(Consent { approval, is_stored: false }))
}

fn denied(request: &ApprovalRequest, trail: &mut Trail<'_>) -> Error {
    trail.note_approval(request);
    let cause = format!("a person denied this call to {} ({})", request.tool, request.reason);
    Error::new(Category::PolicyDenied, cause, "Nothing was sent. Do not repeat it.").by_rule(request.rule.clone())
}

fn expired(request: &ApprovalRequest) -> Error {
    let cause = format!("the approval {} has expired", request.id);
    Error::new(Category::ApprovalRequired, cause, "Nothing was sent. Make the call again to ask anew.")
        .by_rule(request.rule.clone())
}
