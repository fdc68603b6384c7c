//! Records that processes share, changed in transactions.
//!
//! A store knows nothing of limits, approvals or accounts. Their logic is written once, over [`Transaction`], and so
//! holds for every database that implements it.

mod sqlite;

use std::time::{SystemTime, UNIX_EPOCH};

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::sqlite::Sqlite;

/// Milliseconds since 1970.
pub type Time = i64;

/// The expiry of a record that stays until it is deleted.
pub const NEVER: Time = Time::MAX;

/// The time by this machine's clock.
pub fn now() -> Time {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis().try_into().unwrap_or(NEVER))
}

/// Why a store could not be used.
#[derive(Debug, Clone)]
pub struct Fault {
    /// The kind.
    pub kind: FaultKind,
    /// What happened. It never holds a password.
    pub cause: String,
}

/// What tells the remedies for faults apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultKind {
    /// A file or a record cannot be used.
    Unusable,
    /// Another process does not let go of a file.
    Locked,
    /// A database server is out of reach or too busy, which may pass by itself.
    Away,
    /// A database server or its URL has to be set up otherwise.
    Misconfigured,
}

/// A record with all that is stored of it.
#[derive(Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub struct Row {
    pub space: String,
    pub key: String,
    pub value: String,
    pub expires_at: Time,
}

/// The result of anything that a store does.
pub type Result<T> = std::result::Result<T, Fault>;

/// A database of records. A record is text under a key, in a named space.
#[async_trait]
pub trait Store: Send + Sync {
    /// Waits until no other transaction of this `scope` is open in any process. A store may exclude other scopes too,
    /// so a transaction must not stay open while a person or the network is waited for, nor begin another.
    async fn begin(&self, scope: &str) -> Result<Box<dyn Transaction>>;

    /// One record as it was last committed. A store may answer without waiting for open transactions.
    async fn peek(&self, space: &str, key: &str) -> Result<Option<String>> {
        self.begin("").await?.get(space, key).await
    }

    /// Whether a space had a record at the last commit. A store may answer as it does [`Store::peek`].
    async fn has_any(&self, space: &str) -> Result<bool>;

    /// Whether nothing was ever stored, where that can be told without creating the store.
    fn is_absent(&self) -> bool;
}

/// Changes that happen together or not at all. Dropping it undoes them. Expired records are never returned.
#[async_trait]
pub trait Transaction: Send {
    /// When it began, by the store's clock, which is the same for every machine.
    fn now(&self) -> Time;

    /// One record.
    async fn get(&mut self, space: &str, key: &str) -> Result<Option<String>>;

    /// Adds a record, or replaces the one with that key.
    async fn put(&mut self, space: &str, key: &str, value: &str, expires_at: Time) -> Result<()>;

    /// Whether there was such a record.
    async fn delete(&mut self, space: &str, key: &str) -> Result<bool>;

    /// Every key and record of a space, in the order of the keys.
    async fn list(&mut self, space: &str) -> Result<Vec<(String, String)>>;

    /// How many records a space has.
    async fn count(&mut self, space: &str) -> Result<u64>;

    /// Deletes and returns the records of a space whose keys sort before `key`.
    async fn take_before(&mut self, space: &str, key: &str) -> Result<Vec<String>>;

    /// At most `limit` records of any space that sort after this space and key, in order, expired ones included.
    async fn scan(&mut self, after: (&str, &str), limit: u16) -> Result<Vec<Row>>;

    /// Adds a JSON object to the audit log with the commit, in a store that holds the log.
    fn log(&mut self, _record: String) -> Result<()> {
        Err(Fault::new("this store holds no audit log"))
    }

    /// When this returns, the changes outlive the process.
    async fn commit(self: Box<Self>) -> Result<()>;
}

impl dyn Transaction {
    /// [`Transaction::get`] of a JSON record.
    pub async fn read<T: DeserializeOwned>(&mut self, space: &str, key: &str) -> Result<Option<T>> {
        self.get(space, key).await?.map(|text| parse(&text)).transpose()
    }

    /// [`Transaction::put`] of a JSON record.
    pub async fn write(&mut self, space: &str, key: &str, value: &impl Serialize, expires_at: Time) -> Result<()> {
        let text = serde_json::to_string(value).map_err(|cause| Fault::new(cause.to_string()))?;
        self.put(space, key, &text, expires_at).await
    }
}

/// Reads a JSON record.
pub fn parse<T: DeserializeOwned>(record: &str) -> Result<T> {
    serde_json::from_str(record).map_err(|cause| Fault::new(format!("a record is damaged: {cause}")))
}

impl Fault {
    /// Of the kind [`FaultKind::Unusable`].
    pub fn new(cause: impl Into<String>) -> Self {
        Self { kind: FaultKind::Unusable, cause: cause.into() }
    }

    /// Of the kind [`FaultKind::Away`].
    pub fn away(cause: impl Into<String>) -> Self {
        Self { kind: FaultKind::Away, cause: cause.into() }
    }

    /// Of the kind [`FaultKind::Misconfigured`].
    pub fn misconfigured(cause: impl Into<String>) -> Self {
        Self { kind: FaultKind::Misconfigured, cause: cause.into() }
    }

    /// Whether it may pass by itself.
    pub fn is_away(&self) -> bool {
        self.kind == FaultKind::Away
    }

    /// What to do about it, where it is a database server's.
    pub fn remedy(&self) -> Option<&'static str> {
        match self.kind {
            FaultKind::Unusable | FaultKind::Locked => None,
            FaultKind::Away => Some("Try again. Calls go through by themselves once the database is back."),
            FaultKind::Misconfigured => Some("Check the URL in SWYTCHCODE_STATE, and the database that it names."),
        }
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.cause)
    }
}

impl std::error::Error for Fault {}
