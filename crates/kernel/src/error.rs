use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

/// The result of anything that the kernel may refuse.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of refusal or fault this is. `docs/errors.md` explains each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    /// The arguments or options are wrong.
    Validation,
    /// A project file or a variable is wrong.
    Config,
    /// The integration has no usable base URL for this mode.
    BaseUrlNotSet,
    /// There is no such project, tool or bundle.
    NotFound,
    /// A credential is missing or was rejected.
    Auth,
    /// The end user has no account connected.
    TenantNotConnected,
    /// No complete reply came, and nothing was changed.
    Network,
    /// No complete reply came to a write that may have happened.
    OutcomeUnknown,
    /// A fault of ours.
    Internal,
    /// A permission or policy forbids the call.
    PolicyDenied,
    /// The policies could not be evaluated.
    PolicyError,
    /// Too many calls.
    RateLimit,
    /// The bundle no longer matches the entry's `definition_hash`.
    DefinitionChanged,
    /// A person must approve the call.
    ApprovalRequired,
    /// The provider failed for a reason of its own. Only replies have this category.
    Provider,
}

impl Category {
    /// The CLI's exit code.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Validation | Self::Config | Self::BaseUrlNotSet => 1,
            Self::NotFound => 2,
            Self::Auth | Self::TenantNotConnected => 3,
            Self::Network | Self::OutcomeUnknown => 4,
            Self::Internal => 5,
            Self::PolicyDenied | Self::PolicyError | Self::RateLimit | Self::DefinitionChanged => 6,
            Self::ApprovalRequired => 7,
            Self::Provider => 8,
        }
    }
}

/// An error as clients read it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    /// The cause. It never holds a secret.
    pub error: String,
    /// The kind.
    pub category: Category,
    /// Whether the same call may safely be made again, and might then succeed.
    pub retryable: bool,
    /// The next step.
    pub suggested_action: String,
    /// The approval that the call waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_id: Option<String>,
    /// The run of a workflow that stopped here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
}

impl Report {
    pub(crate) fn new(category: Category, error: String, suggested_action: String) -> Self {
        Self { error, category, retryable: false, suggested_action, approval_id: None, run_id: None }
    }
}

/// A refusal or a fault, with its cause and the next step.
#[derive(Debug, Clone)]
pub struct Error {
    report: Box<Report>,
    rule: Option<Cow<'static, str>>,
    needs_whole_env: bool,
}

impl Error {
    /// An error that is not retryable.
    pub fn new(category: Category, cause: impl Into<String>, next_step: impl Into<String>) -> Self {
        Report::new(category, cause.into(), next_step.into()).into()
    }

    /// A fault of ours.
    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(
            Category::Internal,
            format!("internal error: {cause}"),
            "This is a bug in Swytchcode. Please report it.",
        )
    }

    /// A file that could not be used.
    pub fn io(action: &str, path: &std::path::Path, cause: &std::io::Error) -> Self {
        let cause = format!("cannot {action} {}: {cause}", path.display());
        Self::new(Category::Config, cause, "Check the path and its permissions.")
    }

    pub(crate) fn unsupplied_variable(name: &str) -> Self {
        Self { needs_whole_env: true, ..Self::internal(format!("the host did not supply {name}")) }
    }

    /// Says whether the same call may succeed later.
    pub fn retryable(mut self, retryable: bool) -> Self {
        self.report.retryable = retryable;
        self
    }

    /// Names the setting that made the decision, for the audit log.
    pub(crate) fn by_rule(self, rule: impl Into<Cow<'static, str>>) -> Self {
        Self { rule: Some(rule.into()), ..self }
    }

    pub(crate) fn rule(&self) -> Option<&str> {
        self.rule.as_deref()
    }

    /// Says which part of something larger this is about.
    pub(crate) fn within(mut self, part: &str) -> Self {
        self.report.error = format!("{part}: {}", self.report.error);
        self
    }

    pub(crate) fn advising(mut self, next_step: String) -> Self {
        self.report.suggested_action = next_step;
        self
    }

    pub(crate) fn awaiting(mut self, approval_id: &str) -> Self {
        self.report.approval_id = Some(approval_id.to_owned());
        self
    }

    /// What clients are told.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The kind.
    pub fn category(&self) -> Category {
        self.report.category
    }

    /// Whether the call stopped, unsent and unrecorded, at a variable outside its [`crate::Env::partial`].
    pub fn needs_whole_env(&self) -> bool {
        self.needs_whole_env
    }
}

impl From<Report> for Error {
    fn from(report: Report) -> Self {
        Self { report: Box::new(report), rule: None, needs_whole_env: false }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.report.error)
    }
}

impl std::error::Error for Error {}
