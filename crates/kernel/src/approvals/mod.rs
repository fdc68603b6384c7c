//! The calls that wait for a person: listing them, deciding, and running one that was approved.
//!
//! `call/approval` is the gate that puts them here. Nothing in this module is ever offered to a model.

mod record;

use std::path::Path;
use std::time::Instant;

use serde::Deserialize;
use swytchcode_state::Transaction;

pub use self::record::{ApprovalRequest, Status};
pub(crate) use self::record::{Kept, Replay, Stored};
use crate::audit::{Decision as Verdict, Outcome, Record};
use crate::text::quoted;
use crate::{Answer, ApprovalMode, Call, Category, Env, Error, Host, Kernel, Options, Output, Result};

/// What `swx.approvals` asks for.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Request {
    /// What waits.
    List,
    /// Approve or deny one.
    Decide(Decision),
    /// Send one that was approved.
    Run(String),
}

/// A person's answer.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    /// The approval's id.
    pub id: String,
    /// Yes or no.
    pub approved: bool,
    /// Who answered, for the audit log.
    pub approver: String,
}

impl Kernel {
    /// Answers `swx.approvals`. A client that acts for a tenant knows only that tenant's.
    pub(crate) async fn approvals(
        &self,
        request: Request,
        (cwd, env, options): (&Path, &Env, Options),
        host: &dyn Host,
        abort: impl Future<Output = ()> + Send,
    ) -> Result<Answer> {
        let is_known = |approval: &ApprovalRequest| options.tenant_id.is_none() || approval.tenant == options.tenant_id;
        if let Request::Decide(Decision { id, .. }) | Request::Run(id) = &request
            && !is_known(&self.approval(cwd, env, id).await?)
        {
            return Err(missing(id));
        }
        match request {
            Request::List => {
                Answer::of(&self.waiting_approvals(cwd, env).await?.into_iter().filter(is_known).collect::<Vec<_>>())
            }
            Request::Decide(decision) => Answer::of(&self.decide_approval(cwd, env, &decision, host).await?),
            Request::Run(id) => self.run_approved(&id, (cwd, env, options), host, abort).await,
        }
    }

    /// The calls that wait for a decision, oldest first.
    pub async fn waiting_approvals(&self, cwd: &Path, env: &Env) -> Result<Vec<ApprovalRequest>> {
        let state = self.states.of(&self.projects.find(cwd)?.project, env)?;
        if state.is_absent() {
            return Ok(Vec::new());
        }
        let all = Stored::all(&mut *state.begin(None).await?).await?;
        let mut waiting: Vec<_> =
            all.into_iter().map(|stored| stored.shown).filter(ApprovalRequest::is_waiting).collect();
        waiting.sort_by_key(|request| request.created_at);
        Ok(waiting)
    }

    /// One approval, whatever has been decided.
    pub async fn approval(&self, cwd: &Path, env: &Env, id: &str) -> Result<ApprovalRequest> {
        // Every caller that waits asks several times a second, so this takes no turn from the calls that spend.
        let state = self.states.of(&self.projects.find(cwd)?.project, env)?;
        let stored = if state.is_absent() { None } else { Stored::peek(&state, id).await? };
        let shown = stored.map(|stored| stored.shown);
        shown.filter(|shown| shown.id == id && !shown.has_expired()).ok_or_else(|| missing(id))
    }

    /// Records a person's answer. An approval can still be denied until it is used.
    pub async fn decide_approval(
        &self,
        cwd: &Path,
        env: &Env,
        decision: &Decision,
        host: &dyn Host,
    ) -> Result<ApprovalRequest> {
        let log = self.logs.of(&self.projects.find(cwd)?.project, env)?;
        let (mut change, mut stored) = self.open_approval(cwd, env, &decision.id).await?;
        let shown = &mut stored.shown;
        let (status, verdict, outcome) = match (shown.status, decision.approved) {
            (Status::Approved, true) | (Status::Denied, false) => return Ok(stored.shown),
            (Status::Pending, true) => (Status::Approved, Verdict::Allow, Outcome::Approved),
            (Status::Pending | Status::Approved, false) => (Status::Denied, Verdict::Deny, Outcome::Denied),
            _ => return Err(shown.is_settled()),
        };
        (shown.status, shown.approver) = (status, Some(crate::text::shorten(&decision.approver, 256).into_owned()));
        let mut record = Record::new(shown.tool.clone(), shown.origin, shown.tenant.clone());
        (record.decision, record.outcome, record.risk) = (verdict, outcome, Some(shown.risk));
        record.caller.clone_from(&shown.caller);
        record.note_approval(shown);
        stored.save(&mut *change).await?;
        // A decision that is not on record must not count.
        log.append_with(&mut *change, &record, host).await?;
        change.commit().await?;
        Ok(stored.shown)
    }

    /// Makes an approved call in its caller's place, through every gate, and keeps the result for that caller.
    pub async fn run_approved(
        &self,
        id: &str,
        (cwd, env, options): (&Path, &Env, Options),
        host: &dyn Host,
        abort: impl Future<Output = ()> + Send,
    ) -> Result<Answer> {
        let Stored { shown, replay, key, .. } = self.open_approval(cwd, env, id).await?.1;
        if shown.status != Status::Approved {
            return Err(shown.is_settled());
        }
        let replay = replay.ok_or_else(|| {
            let cause = format!(
                "{id} is approved, and cannot be run from here: its arguments hold a secret, so they were not stored"
            );
            Error::new(Category::Validation, cause, "Let its caller repeat the call.")
        })?;
        let options = Options {
            origin: shown.origin,
            caller: shown.caller,
            tenant_id: shown.tenant,
            tenant_label: shown.tenant_label,
            fields: replay.fields,
            dialect: replay.dialect,
            allow_raw: replay.allow_raw,
            idempotency_key: replay.idempotency_key.clone(),
            approval: if replay.workflow.is_some() { ApprovalMode::GoOn } else { ApprovalMode::Run(key) },
            resume_run: replay.run.clone(),
            output: Output::Json,
            pause: None,
            resume: None,
            ..options
        };
        let root = &self.projects.find(cwd)?.project.root;
        // Relative, so that it still holds where the project lies elsewhere.
        let cwd = root.join(&replay.folder);
        let call = Call {
            tool: replay.workflow.clone().unwrap_or(shown.tool),
            arguments: replay.arguments()?,
            cwd,
            env: env.clone(),
            made_at: Instant::now(),
            options,
        };
        Box::pin(self.call(&call, host, abort)).await
    }

    async fn open_approval(&self, cwd: &Path, env: &Env, id: &str) -> Result<(Box<dyn Transaction>, Stored)> {
        let state = self.states.of(&self.projects.find(cwd)?.project, env)?;
        let missing = || missing(id);
        if state.is_absent() {
            return Err(missing());
        }
        let (key, tenant) = Stored::locate(&mut *state.begin(None).await?, id).await?.ok_or_else(missing)?;
        let mut change = state.begin(tenant.as_deref()).await?;
        let stored = Stored::find(&mut *change, &key).await?;
        let stored =
            stored.filter(|stored| stored.shown.id == id && !stored.shown.has_expired()).ok_or_else(missing)?;
        Ok((change, stored))
    }
}

fn missing(id: &str) -> Error {
    let cause = format!("there is no approval {}: it has expired, was used, or never was", quoted(id));
    Error::new(Category::NotFound, cause, "See what waits with `swytchcode approvals`.")
}
