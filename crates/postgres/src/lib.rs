//! The store of a team: PostgreSQL. One schema holds one project's records and its audit log.
//!
//! Nothing depends on a session: statements are unnamed, and locks and settings end with their transaction. Statements
//! that need not wait for each other's answers are sent together.

mod change;
mod connection;
mod log;
mod pool;
mod schema;
mod settings;
mod tls;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use parking_lot::Mutex;
use swytchcode_state::{Fault, Result, Store, Transaction};
use tokio::runtime::{Builder, Runtime};

pub use self::change::{Change, RECEIPTS};
pub use self::log::Order;
use self::pool::Pool;
use self::settings::Settings;
pub use self::settings::is_url;
pub use self::writer::IfAway;
use self::writer::Writer;

/// A project's schema in a database. Making one connects to nothing.
pub struct Database {
    pool: Arc<Pool>,
    writer: OnceLock<Result<Writer>>,
}

/// What `swy doctor` asks about.
pub struct Health {
    /// Whether the server writes commits to its disk before it confirms them.
    pub is_durable: bool,
    /// Whether the connection leaves this machine with nothing to prove who answers.
    pub is_exposed: bool,
    /// How many milliseconds the server's clock is ahead of this machine's.
    pub clock_ahead: i64,
}

impl Database {
    /// The database of `url`, whose relative paths start at `base`. A process has one pool for each.
    pub fn at(url: &str, base: &Path) -> Result<Arc<Self>> {
        static KNOWN: Mutex<Vec<(String, PathBuf, Arc<Database>)>> = Mutex::new(Vec::new());
        let mut known = KNOWN.lock();
        if let Some((.., database)) = known.iter().find(|known| known.0 == url && known.1 == base) {
            return Ok(database.clone());
        }
        let database = Arc::new(Self { pool: Pool::new(Settings::parse(url, base)?), writer: OnceLock::new() });
        known.push((url.to_owned(), base.to_owned(), database.clone()));
        Ok(database)
    }

    /// How messages name it, without its user and password.
    pub fn name(&self) -> &str {
        &self.pool.settings.name
    }

    /// [`Store::begin`], with what only PostgreSQL's transactions can do.
    pub async fn change(&self, scope: &str) -> Result<Change> {
        Change::begin(&self.pool, scope).await
    }

    /// Fails if the database is away. It asks only where something has failed since the last answer.
    pub async fn check(&self) -> Result<()> {
        if self.pool.is_up() { Ok(()) } else { self.change("check").await.map(drop) }
    }

    /// Connects, makes the tables if there are none, and tries a write that it does not commit.
    pub async fn health(&self) -> Result<Health> {
        self.change("check").await?.health().await
    }
}

#[async_trait]
impl Store for Database {
    async fn begin(&self, scope: &str) -> Result<Box<dyn Transaction>> {
        Ok(Box::new(self.change(scope).await?))
    }

    async fn peek(&self, space: &str, key: &str) -> Result<Option<String>> {
        change::peek(&self.pool, space, key).await
    }

    async fn has_any(&self, space: &str) -> Result<bool> {
        change::has_any(&self.pool, space).await
    }

    fn is_absent(&self) -> bool {
        false
    }
}

/// Connections live on a thread of their own, which the first one starts. They thus outlast their callers' runtimes,
/// and serve callers that have none.
fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    let build = || Builder::new_multi_thread().worker_threads(1).thread_name("swytchcode-pg").enable_all().build();
    RUNTIME.get_or_init(build).as_ref().map_err(|cause| Fault::new(format!("cannot start a thread: {cause}")))
}

fn stopped<Cause>(_: Cause) -> Fault {
    Fault::new("the thread of the database's connections has failed")
}

/// A name that no other connection or writer has.
fn unique_name() -> Result<[u8; 16]> {
    let mut name = [0; 16];
    getrandom::fill(&mut name).map(|()| name).map_err(|cause| Fault::new(cause.to_string()))
}
