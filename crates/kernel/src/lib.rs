//! The one executor behind every Swytchcode surface. Start at [`Kernel::call`], which is the path of a call.

pub mod approvals;
pub mod audit;
pub mod auth;
mod blocking;
mod cache;
mod call;
pub mod declarations;
pub mod discover;
pub mod doctor;
mod env;
mod error;
pub mod files;
mod function;
mod history;
mod lease;
pub mod manage;
pub mod model;
pub mod policies;
mod project;
mod secrets;
mod state;
mod task;
mod text;
mod tool;
pub mod workflow;

use std::path::Path;
use std::sync::Arc;

pub use call::{
    Answer, ApprovalMode, Arguments, Call, Downloads, Host, IfUnknown, MAX_ARGUMENT_BYTES, Options, Origin, Output,
    Question, is_loopback, is_placeholder, is_secure, looks_secret,
};
pub use env::Env;
pub use error::{Category, Error, Report, Result};
pub use function::{FunctionDefinition, NewTool, Scaffolded};
pub use model::{Fields, Offer, OfferRequest, Selector};
pub use project::{Approval, IntegrationId, Mode, Risk, WORKFLOWS, WREKENFILE, announce_mock, variable_name};
pub use secrets::has_scheme;
pub use state::{Migrated, State};
pub use task::Task;
pub use text::{NOT_TEXT, decode, did_you_mean, escape_controls, quoted, words};

/// Holds what outlives a call: compiled project files, open audit logs and connections. It holds no decision, so
/// one kernel serves any number of projects and callers.
#[derive(Default)]
pub struct Kernel {
    projects: project::Projects,
    logs: audit::Logs,
    clients: call::Clients,
    states: state::States,
    tracers: swytchcode_telemetry::Tracers,
    accounts: auth::Accounts,
}

impl Kernel {
    /// A host flushes these before its process ends.
    pub fn tracers(&self) -> swytchcode_telemetry::Tracers {
        self.tracers.clone()
    }

    /// The files of the project around `cwd`, as they are now.
    fn snapshot(&self, cwd: &Path, env: &Env) -> Result<Arc<project::Snapshot>> {
        self.projects.find(cwd)?.snapshot(env)
    }
}
