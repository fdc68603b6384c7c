//! A project's state: the history of its limits, its approvals, idempotency keys and workflow runs. It is a SQLite file,
//! or a schema in PostgreSQL. It is opened when a call first reads or changes it.

mod migration;
mod serverless;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use swytchcode_postgres::Database;
use swytchcode_state::{Fault, FaultKind, Sqlite, Store, Transaction};

pub use self::migration::Migrated;
use crate::project::Project;
use crate::{Category, Env, Error, Kernel, Result, files};

const FILE_NAME: &str = "state.db";

/// An open transaction.
pub(crate) type Change<'a> = &'a mut (dyn Transaction + 'static);

/// The local states that this kernel has met, by folder.
#[derive(Default)]
pub(crate) struct States(Mutex<HashMap<PathBuf, Arc<State>>>);

/// The records that a project's processes share.
pub struct State(Place);

enum Place {
    Folder(PathBuf, Sqlite),
    Database(Arc<Database>),
    /// On this serverless host, a folder would hold for one instance only.
    Nowhere(&'static str),
}

/// What `SWYTCHCODE_STATE` says.
pub(crate) enum Setting<'a> {
    Unset,
    Folder(&'a str),
    Url(&'a str),
}

/// `SWYTCHCODE_STATE` as it is written.
pub(crate) fn variable(env: &Env) -> Result<Option<&str>> {
    env.first(&["SWYTCHCODE_STATE"])
}

impl<'a> Setting<'a> {
    pub fn of(env: &'a Env) -> Result<Self> {
        let Some(text) = variable(env)? else { return Ok(Self::Unset) };
        if swytchcode_postgres::is_url(text.trim_start()) {
            return Ok(Self::Url(text));
        }
        // Taken for a folder, a mistyped URL would give each machine a budget of its own, under a password's name.
        let is_unexpanded = text.starts_with(['$', '%']) || text.contains("${");
        let has_login = text.split_once('@').is_some_and(|(own, _)| own.contains(':') && !own.contains(['/', '\\']));
        let signs = ["://", "postgres:", "postgresql:", "host=", "dbname="];
        if is_unexpanded || has_login || signs.iter().any(|sign| text.contains(sign)) {
            let cause = "SWYTCHCODE_STATE is neither a folder nor a URL that starts with postgres://";
            return Err(Error::new(Category::Config, cause, "Write it as postgres://USER:PASSWORD@HOST/DATABASE."));
        }
        Ok(Self::Folder(text))
    }
}

/// The database that the project at `root` keeps its state in, if it does. This connects to nothing.
pub(crate) fn database(root: &Path, env: &Env) -> Result<Option<Arc<Database>>> {
    let Setting::Url(url) = Setting::of(env)? else { return Ok(None) };
    Ok(Some(Database::at(url, root)?))
}

impl Kernel {
    /// The state of the project around `cwd`. It opens nothing yet.
    pub fn store(&self, cwd: &Path, env: &Env) -> Result<Arc<State>> {
        self.states.of(&self.projects.find(cwd)?.project, env)
    }
}

impl States {
    pub fn of(&self, project: &Project, env: &Env) -> Result<Arc<State>> {
        let state = self.configured(project, env)?;
        let host = if matches!(state.0, Place::Folder(..)) { serverless::host(env)? } else { None };
        Ok(host.map_or(state, |host| Arc::new(State(Place::Nowhere(host)))))
    }

    /// Only for reading. It does not ask what host this is, since the addon passes a variable that was once asked for
    /// with every later call.
    pub fn configured(&self, project: &Project, env: &Env) -> Result<Arc<State>> {
        if let Some(database) = database(&project.root, env)? {
            return Ok(Arc::new(State(Place::Database(database))));
        }
        let folder = project.state_folder(env)?.into_owned();
        Ok(self.0.lock().entry(folder).or_insert_with_key(|folder| Arc::new(State::in_folder(folder))).clone())
    }
}

impl State {
    fn in_folder(folder: &Path) -> Self {
        Self(Place::Folder(folder.to_owned(), Sqlite::new(folder.join(FILE_NAME))))
    }

    /// A tenant's limits and approvals are apart from all others', so only its own transactions need to wait.
    pub async fn begin(&self, tenant: Option<&str>) -> Result<Box<dyn Transaction>> {
        let scope = tenant.unwrap_or_default();
        match &self.0 {
            Place::Folder(folder, store) => {
                if store.is_absent() {
                    files::create_state_dir(folder).map_err(|cause| unusable(folder, &cause))?;
                }
                store.begin(scope).await.map_err(|cause| unusable(folder, &cause))
            }
            // A tenant of any name stays apart from the scopes that are not tenants'.
            Place::Database(database) => Ok(database.begin(&format!("tenant {scope}")).await?),
            Place::Nowhere(host) => Err(serverless::refusal(host)),
        }
    }

    /// One record as it was last committed. In a database, that is one round trip and waits for no transaction.
    pub async fn peek(&self, space: &str, key: &str) -> Result<Option<String>> {
        match &self.0 {
            Place::Database(database) => Ok(database.peek(space, key).await?),
            _ => Ok(self.begin(None).await?.get(space, key).await?),
        }
    }

    /// Whether a space has a record to be had. A file that is damaged or read-only has none, and stops no call that
    /// could do without it. One that is only locked, like a database, may be serving other processes.
    pub(crate) async fn has_any(&self, space: &str) -> Result<bool> {
        match &self.0 {
            Place::Database(database) => Ok(database.has_any(space).await?),
            Place::Folder(folder, store) if !store.is_absent() => match store.has_any(space).await {
                Err(cause) if cause.kind == FaultKind::Locked => Err(unusable(folder, &cause)),
                found => Ok(found.unwrap_or_default()),
            },
            _ => Ok(false),
        }
    }

    /// Whether nothing was ever stored, where that can be told without creating the store.
    pub fn is_absent(&self) -> bool {
        match &self.0 {
            Place::Folder(_, store) => store.is_absent(),
            Place::Database(_) => false,
            Place::Nowhere(_) => true,
        }
    }

    /// Why every call that needs it is refused, if that is so.
    pub(crate) fn refusal(&self) -> Option<Error> {
        if let Place::Nowhere(host) = self.0 { Some(serverless::refusal(host)) } else { None }
    }
}

fn unusable(folder: &Path, cause: &dyn std::fmt::Display) -> Error {
    Fault::new(format!("{}: {cause}", folder.join(FILE_NAME).display())).into()
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let next_step = fault.remedy().unwrap_or(
            "Check its folder and the free space, or set SWYTCHCODE_STATE to a writable folder. Deleting a damaged \
             state.db starts every limit from zero and forgets all approvals, idempotency keys and runs.",
        );
        let category = if fault.is_away() { Category::Network } else { Category::Config };
        Self::new(category, format!("cannot use the state: {fault}"), next_step)
            .retryable(fault.is_away())
            .by_rule("state")
    }
}
