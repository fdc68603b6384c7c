//! An approval as the state holds it. These are stored formats: add only what has a default.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use swytchcode_json::Json;
use swytchcode_state::{Time, parse};

use crate::state::{Change, State};
use crate::{Arguments, Call, Category, Error, Fields, Origin, Report, Result, Risk};

/// Approvals by what they cover, and where each id is among them.
const BY_KEY: &str = "approvals";
const BY_ID: &str = "approval ids";
/// How long a result waits for its caller, and how long a framework's ticket is known after its end.
const KEPT_FOR: Time = 24 * 3_600_000;
const MAX_STORED: u64 = 10_000;

/// A call as a person is asked about it. It holds no secret.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ApprovalRequest {
    /// What to approve or deny it by.
    pub id: String,
    /// How far it has come.
    pub status: Status,
    /// The tool's id.
    pub tool: String,
    /// The tool's risk.
    pub risk: Risk,
    /// Who wrote the arguments.
    pub origin: Origin,
    /// The name of the server's token that first asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<String>,
    /// The end user that the call is for.
    pub tenant: Option<String>,
    /// How people know that end user.
    pub tenant_label: Option<String>,
    /// The policy that asks for approval, or `humanOnly`.
    pub rule: String,
    /// That rule's message.
    pub reason: String,
    /// `{method, url, headers, body}`, as a dry run shows it.
    pub request: Box<RawValue>,
    /// When the call was first made.
    pub created_at: Timestamp,
    /// It must be decided and used before then.
    pub expires_at: Timestamp,
    /// Who decided.
    pub approver: Option<String>,
}

/// How far an approval has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It waits for a person.
    Pending,
    /// It waits for the call to be repeated, or run.
    Approved,
    /// The call is refused until the approval expires.
    Denied,
    /// It is being run in its caller's place.
    Running,
    /// It was run, and the result waits for its caller.
    Done,
    /// A framework's ticket that was spent, and is known so that it cannot be spent again.
    Used,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Stored {
    pub key: String,
    /// The hash of the logical request. Without a ticket, it is the key too.
    pub fingerprint: String,
    pub shown: ApprovalRequest,
    pub replay: Option<Replay>,
    pub kept: Option<Kept>,
    /// The reservation that it was run under, if its caller had an idempotency key.
    pub run_under: Option<String>,
}

/// What it takes to make the call again. Gates judge it afresh, and it must come to the same fingerprint.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Replay {
    json: String,
    body_file: Option<PathBuf>,
    overrides: Vec<String>,
    /// The call's folder, from the project's.
    pub folder: PathBuf,
    pub fields: Fields,
    #[serde(default)]
    pub dialect: crate::model::Dialect,
    pub allow_raw: bool,
    pub idempotency_key: Option<String>,
    /// For a workflow: its id, if the call is one of its steps, and the run to go on with.
    pub workflow: Option<String>,
    pub run: Option<String>,
}

/// How a call ended, for a caller that comes later.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kept {
    /// With the body in base64, and no secret.
    Reply {
        status: u16,
        headers: Vec<(String, String)>,
        body: String,
    },
    /// The body went to this file, or else to a stream, and is not kept.
    Delivered {
        status: u16,
        content_type: String,
        saved: Option<(PathBuf, u64)>,
    },
    /// What the host said of a function's run.
    Returned(String),
    Fault(Report),
}

impl ApprovalRequest {
    pub(crate) fn has_expired(&self) -> bool {
        self.expires_at <= Timestamp::now()
    }

    pub(crate) fn is_waiting(&self) -> bool {
        self.status == Status::Pending && !self.has_expired()
    }

    /// Why it cannot be decided or run.
    pub(crate) fn is_settled(&self) -> Error {
        let (state, next_step) = match self.status {
            Status::Pending => ("has not been approved", "Approve it first."),
            Status::Denied => ("was denied", "The call can be made and asked about again once that has expired."),
            _ => ("was used already", "See its outcome with `swytchcode audit`."),
        };
        Error::new(Category::Validation, format!("the approval {} {state}", self.id), next_step)
    }
}

impl Stored {
    pub async fn find(change: Change<'_>, key: &str) -> Result<Option<Self>> {
        Ok(change.read(BY_KEY, key).await?)
    }

    /// The key and the tenant of an id.
    pub async fn locate(change: Change<'_>, id: &str) -> Result<Option<(String, Option<String>)>> {
        Ok(change.read(BY_ID, id).await?)
    }

    /// What is stored for an id, as it was last committed.
    pub async fn peek(state: &State, id: &str) -> Result<Option<Self>> {
        let Some(place) = state.peek(BY_ID, id).await? else { return Ok(None) };
        let (key, _) = parse::<(String, Option<String>)>(&place)?;
        let Some(record) = state.peek(BY_KEY, &key).await? else { return Ok(None) };
        Ok(Some(parse::<Self>(&record)?))
    }

    /// Whether something was last committed under `key`.
    pub async fn exists(state: &State, key: &str) -> Result<bool> {
        Ok(state.peek(BY_KEY, key).await?.is_some())
    }

    /// Whether any call to `tool`, of any tenant, has an approval or its result here.
    pub async fn has_any(state: &State, tool: &str) -> Result<bool> {
        state.has_any(&keys_of(tool)).await
    }

    pub async fn all(change: Change<'_>) -> Result<Vec<Self>> {
        change.list(BY_KEY).await?.iter().map(|(_, record)| Ok(parse(record)?)).collect()
    }

    pub async fn add(&self, change: Change<'_>) -> Result<()> {
        if change.count(BY_ID).await? >= MAX_STORED {
            let cause = format!("{MAX_STORED} approvals are open, which is the limit");
            let next_step = "Try again once some have been used or have expired.";
            return Err(Error::new(Category::RateLimit, cause, next_step).retryable(true).by_rule("approvals"));
        }
        let shown = &self.shown;
        change.write(BY_ID, &shown.id, &(&self.key, &shown.tenant), shown.expires_at.as_millisecond()).await?;
        self.save(change).await
    }

    pub async fn save(&self, change: Change<'_>) -> Result<()> {
        let expires_at = self.shown.expires_at.as_millisecond();
        let lasts = self.has_ticket() || matches!(self.shown.status, Status::Running | Status::Done);
        let until = if lasts { expires_at.max(change.now()).saturating_add(KEPT_FOR) } else { expires_at };
        if !self.has_ticket() {
            change.put(&keys_of(&self.shown.tool), &self.key, "", until).await?;
        }
        Ok(change.write(BY_KEY, &self.key, self, until).await?)
    }

    /// Ends it, so that the same call has to be asked about again.
    pub async fn close(mut self, change: Change<'_>) -> Result<()> {
        change.delete(BY_ID, &self.shown.id).await?;
        if !self.has_ticket() {
            change.delete(&keys_of(&self.shown.tool), &self.key).await?;
            return Ok(change.delete(BY_KEY, &self.key).await.map(drop)?);
        }
        (self.shown.status, self.shown.request, self.replay, self.kept) =
            (Status::Used, RawValue::NULL.to_owned(), None, None);
        self.save(change).await
    }

    fn has_ticket(&self) -> bool {
        self.key != self.fingerprint
    }
}

/// The space that lists the keys of one tool's approvals.
fn keys_of(tool: &str) -> String {
    format!("approval keys/{tool}")
}

impl Replay {
    pub fn of(call: &Call, root: &std::path::Path) -> Self {
        let Arguments { json, body_file, overrides } = &call.arguments;
        let cwd = call.cwd.canonicalize().unwrap_or_default();
        Self {
            json: json.clone(),
            body_file: body_file.clone(),
            overrides: overrides.iter().map(|layer| Json::Object(layer.clone()).to_string()).collect(),
            folder: cwd.strip_prefix(root).map(Into::into).unwrap_or_default(),
            fields: call.options.fields,
            dialect: call.options.dialect,
            allow_raw: call.options.allow_raw,
            idempotency_key: call.options.idempotency_key.clone(),
            workflow: None,
            run: call.options.resume_run.clone(),
        }
    }

    /// A step is made again by going on with its run, which has its own arguments.
    pub fn of_step(self, workflow: &str, run: &str) -> Self {
        let (workflow, run) = (Some(workflow.to_owned()), Some(run.to_owned()));
        Self { json: String::new(), body_file: None, overrides: Vec::new(), workflow, run, ..self }
    }

    pub fn arguments(self) -> Result<Arguments> {
        let layer = |text: &String| match Json::parse(text) {
            Ok(Json::Object(members)) => Ok(members),
            _ => Err(Error::internal("the stored arguments of an approval are damaged")),
        };
        let overrides = self.overrides.iter().map(layer).collect::<Result<_>>()?;
        Ok(Arguments { json: self.json, body_file: self.body_file, overrides })
    }
}
