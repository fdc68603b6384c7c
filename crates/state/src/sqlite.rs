//! The store of one machine: a SQLite file.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use rusqlite::{Connection, ErrorCode, OptionalExtension, params};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::{Fault, FaultKind, Result, Row, Store, Time, Transaction, now};

/// Step `n` leads from schema version `n` to the next. Add steps, and never change one.
const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE records (
        space TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, expires_at INTEGER NOT NULL,
        PRIMARY KEY (space, key)
    );
    CREATE INDEX expiring ON records (expires_at) WHERE expires_at < 9223372036854775807;
"];
/// A transaction takes microseconds, so this long means that its process is stopped or stuck.
const LOCK_PATIENCE: Duration = Duration::from_secs(10);
const SWEEP_EVERY: Time = 60_000;

/// A SQLite file that only its owner can read. It is opened by the first transaction, in a folder that must exist.
pub struct Sqlite {
    path: PathBuf,
    is_synced: bool,
    open: Arc<Mutex<Option<Open>>>,
}

struct Open {
    connection: Connection,
    identity: u64,
    swept_at: Time,
}

impl Sqlite {
    /// A store whose commits outlive any process. A power cut may undo the last few.
    pub fn new(path: PathBuf) -> Self {
        Self { path, is_synced: false, open: Arc::default() }
    }

    /// A store whose commits are on the disk when they return.
    pub fn synced(path: PathBuf) -> Self {
        Self { is_synced: true, ..Self::new(path) }
    }

    async fn lock(&self) -> Result<Locked> {
        let mut slot = self.open.clone().lock_owned().await;
        let (began, mut attempts) = (Instant::now(), 0);
        while !self.try_begin(&mut slot)? {
            if began.elapsed() > LOCK_PATIENCE {
                return Err(Fault { kind: FaultKind::Locked, cause: "another process keeps it locked".into() });
            }
            attempts += 1;
            match attempts {
                ..10 => std::thread::yield_now(),
                _ => tokio::time::sleep(Duration::from_millis(1)).await,
            }
        }
        Ok(Locked { slot, now: now() })
    }

    /// `false` if another process has the lock.
    fn try_begin(&self, slot: &mut Option<Open>) -> Result<bool> {
        // A file that was deleted or replaced would keep this process apart from all that came later.
        if slot.as_ref().is_none_or(|open| Some(open.identity) != identity(&self.path)) {
            *slot = None;
            create_if_absent(&self.path)?;
        }
        match self.open_and_lock(slot) {
            Ok(version) if version <= MIGRATIONS.len() => Ok(true),
            Ok(version) => {
                *slot = None;
                Err(Fault::new(format!("it has schema version {version}, which only a later Swytchcode can use")))
            }
            Err(cause) if cause.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => Ok(false),
            Err(cause) => {
                *slot = None;
                Err(cause.into())
            }
        }
    }

    /// Gives the schema version that the file had.
    fn open_and_lock(&self, slot: &mut Option<Open>) -> rusqlite::Result<usize> {
        let open = match slot {
            Some(open) => open,
            None => {
                let connection = Connection::open(&self.path)?;
                // SQLite's own waiting would stop every other call on this thread.
                connection.busy_timeout(Duration::ZERO)?;
                connection.pragma_update(None, "journal_mode", "WAL")?;
                connection.pragma_update(None, "synchronous", if self.is_synced { "FULL" } else { "NORMAL" })?;
                connection.pragma_update(None, "secure_delete", "ON")?;
                slot.insert(Open { connection, identity: identity(&self.path).unwrap_or_default(), swept_at: 0 })
            }
        };
        let connection = &open.connection;
        connection.prepare_cached("BEGIN IMMEDIATE")?.execute([])?;
        let version: u32 = connection.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0))?;
        for (step, next) in MIGRATIONS.iter().zip(1..).skip(version as usize) {
            connection.execute_batch(&format!("{step} PRAGMA user_version = {next};"))?;
        }
        Ok(version as usize)
    }
}

#[async_trait]
impl Store for Sqlite {
    async fn begin(&self, _scope: &str) -> Result<Box<dyn Transaction>> {
        Ok(Box::new(self.lock().await?))
    }

    async fn has_any(&self, space: &str) -> Result<bool> {
        let mut locked = self.lock().await?;
        let now = locked.now;
        Ok(locked.statement("SELECT 1 FROM records WHERE space = ? AND expires_at > ?")?.exists(params![space, now])?)
    }

    fn is_absent(&self) -> bool {
        matches!(self.path.try_exists(), Ok(false))
    }
}

struct Locked {
    slot: OwnedMutexGuard<Option<Open>>,
    now: Time,
}

impl Locked {
    fn open(&mut self) -> Result<&mut Open> {
        self.slot.as_mut().ok_or_else(|| Fault::new("the transaction has no connection"))
    }

    fn statement(&mut self, sql: &str) -> Result<rusqlite::CachedStatement<'_>> {
        Ok(self.open()?.connection.prepare_cached(sql)?)
    }
}

#[async_trait]
impl Transaction for Locked {
    fn now(&self) -> Time {
        self.now
    }

    async fn get(&mut self, space: &str, key: &str) -> Result<Option<String>> {
        let now = self.now;
        let mut select = self.statement("SELECT value FROM records WHERE space = ? AND key = ? AND expires_at > ?")?;
        Ok(select.query_row(params![space, key, now], |row| row.get(0)).optional()?)
    }

    async fn put(&mut self, space: &str, key: &str, value: &str, expires_at: Time) -> Result<()> {
        self.statement("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)")?
            .execute(params![space, key, value, expires_at])?;
        Ok(())
    }

    async fn delete(&mut self, space: &str, key: &str) -> Result<bool> {
        Ok(self.statement("DELETE FROM records WHERE space = ? AND key = ?")?.execute([space, key])? > 0)
    }

    async fn list(&mut self, space: &str) -> Result<Vec<(String, String)>> {
        let now = self.now;
        let mut select =
            self.statement("SELECT key, value FROM records WHERE space = ? AND expires_at > ? ORDER BY key")?;
        let rows = select.query_map(params![space, now], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    async fn count(&mut self, space: &str) -> Result<u64> {
        let now = self.now;
        let mut select = self.statement("SELECT count(*) FROM records WHERE space = ? AND expires_at > ?")?;
        Ok(select.query_row(params![space, now], |row| row.get::<_, i64>(0))?.unsigned_abs())
    }

    async fn take_before(&mut self, space: &str, key: &str) -> Result<Vec<String>> {
        let mut delete = self.statement("DELETE FROM records WHERE space = ? AND key < ? RETURNING value")?;
        let rows = delete.query_map([space, key], |row| row.get(0))?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    async fn scan(&mut self, (space, key): (&str, &str), limit: u16) -> Result<Vec<Row>> {
        let mut select = self.statement(
            "SELECT space, key, value, expires_at FROM records WHERE (space, key) > (?, ?) ORDER BY space, key LIMIT ?",
        )?;
        let rows = select.query_map(params![space, key, limit], |row| {
            Ok(Row { space: row.get(0)?, key: row.get(1)?, value: row.get(2)?, expires_at: row.get(3)? })
        })?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    async fn commit(mut self: Box<Self>) -> Result<()> {
        let now = self.now;
        if now - self.open()?.swept_at > SWEEP_EVERY {
            self.statement("DELETE FROM records WHERE expires_at <= ? AND expires_at < 9223372036854775807")?
                .execute([now])?;
            self.open()?.swept_at = now;
        }
        self.statement("COMMIT")?.execute([])?;
        Ok(())
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        let is_stuck =
            |open: &mut Open| !open.connection.is_autocommit() && open.connection.execute_batch("ROLLBACK").is_err();
        self.slot.take_if(is_stuck);
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(cause: rusqlite::Error) -> Self {
        Self::new(cause.to_string())
    }
}

/// A new store has its first page before it has its name. An empty file is thus one that lost its content, where SQLite
/// would start every limit from zero.
fn create_if_absent(path: &Path) -> Result<()> {
    let failed = |cause: std::io::Error| Fault::new(cause.to_string());
    // Closing any descriptor of a file drops the locks that this process holds on it, so one that exists is not opened.
    match fs::metadata(path) {
        Ok(metadata) if metadata.len() == 0 => return Err(Fault::new("it is damaged: the file is empty")),
        Ok(_) => return Ok(()),
        Err(_) => {}
    }
    // Only its owner can read it, and SQLite gives its other files the same permissions.
    let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path)).map_err(failed)?.into_temp_path();
    Connection::open(&draft)?.execute_batch("PRAGMA journal_mode = OFF; PRAGMA user_version = 0;")?;
    match draft.persist_noclobber(path) {
        Err(taken) if taken.error.kind() != std::io::ErrorKind::AlreadyExists => Err(failed(taken.error)),
        _ => Ok(()),
    }
}

#[cfg(unix)]
fn identity(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|metadata| std::os::unix::fs::MetadataExt::ino(&metadata))
}

/// Windows does not let an open database be deleted.
#[cfg(not(unix))]
fn identity(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|_| 0)
}
