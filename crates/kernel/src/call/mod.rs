//! The path of a call, one module a step.
//!
//! From step 6 on, each gate takes a type that only the gate before it can make, and only a [`clearance::Cleared`] is
//! sent or run. Skipping a gate is therefore a compile error.

mod action;
mod answer;
mod approval;
mod arguments;
mod clearance;
mod credential;
mod function;
mod kept;
mod listing;
mod options;
mod permissions;
mod policy;
mod repeat;
mod request;
mod send;
mod span;
mod trail;
mod values;
mod workflow;

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, maybe_done};

pub use self::answer::Answer;
pub(crate) use self::approval::QueuedTools;
use self::approval::{Allowed, Next, Work};
pub(crate) use self::arguments::check_bound;
pub use self::arguments::{Arguments, MAX_ARGUMENT_BYTES};
use self::function::Invocation;
pub use self::options::{ApprovalMode, Call, Host, IfUnknown, Options, Origin, Output, Question};
pub(crate) use self::permissions::check_url;
pub(crate) use self::repeat::KEPT_FOR;
use self::request::Request;
pub(crate) use self::request::base_url;
pub use self::request::{is_loopback, is_placeholder, is_secure, looks_secret};
pub(crate) use self::send::Clients;
pub use self::send::Downloads;
use self::trail::Trail;
use crate::project::{Found, Project, Snapshot};
use crate::state::State;
use crate::tool::Tool;
use crate::{Category, Error, Kernel, Result};

/// Resolves when the caller gives up, and at once whenever it is awaited after that.
type Abort<'a> = Pin<&'a mut (dyn Future<Output = ()> + Send)>;

/// What every step works with.
struct Context<'a> {
    kernel: &'a Kernel,
    call: &'a Call,
    files: &'a Project,
    project: &'a Snapshot,
}

impl Kernel {
    /// Runs one call. An error means that no byte was sent, unless it is `network` or `outcome_unknown`, or a read's
    /// outcome could not be recorded.
    ///
    /// To stop the call, resolve `abort`. Dropping the future would leave its outcome unrecorded.
    pub async fn call(&self, call: &Call, host: &dyn Host, abort: impl Future<Output = ()> + Send) -> Result<Answer> {
        self.call_until(call, host, pin!(maybe_done(abort))).await
    }

    /// Boxed, or every crate that makes calls would compile its own copy of the whole path.
    fn call_until<'a>(&'a self, call: &'a Call, host: &'a dyn Host, abort: Abort<'a>) -> BoxFuture<'a, Result<Answer>> {
        Box::pin(async move {
            let found = self.projects.find_since(&call.cwd, call.made_at)?; // 1
            let mut trail = Trail::begin(call, host, self.logs.of(&found.project, &call.env)?).traced(self)?;
            let outcome = self.pass_gates(found, call, &mut trail, abort).await;
            trail.settle(outcome).await // 10
        })
    }

    /// Records a call that was refused before it had a tool to be judged as.
    pub(crate) async fn refuse(&self, call: &Call, host: &dyn Host, refusal: Error) -> Result<Answer> {
        let log = self.logs.of(&self.projects.find(&call.cwd)?.project, &call.env)?;
        Trail::begin(call, host, log).traced(self)?.settle(Err(refusal)).await
    }

    /// Goes round again, on the project as it is then, after a wait for a person or a race that another call won.
    async fn pass_gates(
        &self,
        mut found: Found,
        call: &Call,
        trail: &mut Trail<'_>,
        mut abort: Abort<'_>,
    ) -> Result<Answer> {
        let mut consent = None;
        loop {
            let project = found.snapshot(&call.env)?;
            let context = &Context { kernel: self, call, files: &found.project, project: &project };
            let tool = listing::load(context, found.since, trail)?; // 2 and 3
            let action = action::build(&tool, context, trail, abort.as_mut()).await?; // 4 and 5
            let permitted = permissions::check(action, &tool, context, trail).await?; // 6
            let judged = policy::check(permitted, &tool, context).await?; // 7
            let answer = match approval::check(judged, &mut consent, &tool, context, trail, abort.as_mut()).await? {
                Next::Go(Work::Send(allowed, tool)) => send(allowed, &tool, context, trail, abort.as_mut()).await?,
                Next::Go(Work::Run(allowed)) => Box::pin(run(allowed, context, trail, abort.as_mut())).await?,
                Next::Go(Work::Perform(allowed)) => Box::pin(perform(allowed, context, trail, abort.as_mut())).await?,
                Next::Answer(answer) => Some(answer),
                Next::Again => None,
            };
            if let Some(answer) = answer {
                return Ok(answer);
            }
            found = self.projects.find(&call.cwd)?;
        }
    }
}

/// `None` if the call has to be judged again.
async fn send(
    allowed: Allowed<Box<Request>>,
    tool: &Arc<Tool>,
    context: &Context<'_>,
    trail: &mut Trail<'_>,
    mut abort: Abort<'_>,
) -> Result<Option<Answer>> {
    let signed = credential::attach(allowed, tool, context, trail, abort.as_mut()).await?; // 8
    let mut sender = send::Sender::new(context, tool, signed.subject.request(), abort.as_mut()).await?;
    let Some(mut cleared) = clearance::commit(signed, context, trail, abort.as_mut()).await? else { return Ok(None) }; // 9
    let mut reply = sender.send(&cleared, trail, abort.as_mut()).await;
    if reply.as_ref().is_ok_and(|reply| reply.status == 401)
        && Box::pin(credential::renew(&mut cleared.subject, tool, context, trail, abort.as_mut())).await
    {
        trail.note_attempt();
        reply = Box::pin(sender.send(&cleared, trail, abort)).await;
    }
    let request = cleared.subject.request();
    clearance::settle(&cleared, kept::Ending::of_reply(&reply, request, tool), context).await?;
    answer::of_reply(reply?, request, tool, context.call).map(Some)
}

/// [`send`], for a function.
async fn run(
    allowed: Allowed<Invocation>,
    context: &Context<'_>,
    trail: &mut Trail<'_>,
    mut abort: Abort<'_>,
) -> Result<Option<Answer>> {
    let Some(cleared) = clearance::commit(allowed, context, trail, abort.as_mut()).await? else { return Ok(None) }; // 9
    let returned = function::run(&cleared, context, trail, abort).await;
    let function = &cleared.subject.function;
    let outcome = returned.clone().map(|text| function::judge_result(&text, function, context.project));
    clearance::settle(&cleared, kept::Ending::of_function(&returned, &outcome), context).await?;
    Ok(Some(answer::of_function(outcome?, function, context.call)))
}

/// [`send`], for a workflow. Each step is a call of its own.
async fn perform(
    allowed: Allowed<Box<workflow::Plan>>,
    context: &Context<'_>,
    trail: &mut Trail<'_>,
    mut abort: Abort<'_>,
) -> Result<Option<Answer>> {
    let Some(cleared) = clearance::commit(allowed, context, trail, abort.as_mut()).await? else { return Ok(None) }; // 9
    workflow::perform(cleared, context, trail, abort).await.map(Some)
}

/// A short wait for another process, which `why` names. It ends the call if the caller gives up or its time is up.
async fn pause(context: &Context<'_>, why: &str, abort: Abort<'_>) -> Result<()> {
    let next_step = "This call sent nothing. Repeat it to get that one's result.";
    if context.has_waited_enough() {
        return Err(Error::new(Category::Network, format!("timed out: {why}"), next_step).retryable(true));
    }
    tokio::select! {
        () = abort => Err(Error::new(Category::Network, format!("aborted: {why}"), next_step)),
        () = tokio::time::sleep(Duration::from_millis(25)) => Ok(()),
    }
}

impl Context<'_> {
    fn state(&self) -> Result<Arc<State>> {
        self.kernel.states.of(self.files, &self.call.env)
    }

    fn has_waited_enough(&self) -> bool {
        self.call.options.timeout_ms.is_some_and(|limit| self.call.made_at.elapsed() >= Duration::from_millis(limit))
    }

    fn tenant(&self) -> Option<&str> {
        self.call.options.tenant_id.as_deref()
    }
}
