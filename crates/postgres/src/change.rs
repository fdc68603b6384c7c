//! A transaction. Its writes wait for the next read or the commit, and share that round trip.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures_util::FutureExt;
use futures_util::future::{join, join5};
use swytchcode_state::{Fault, Result, Row, Time, Transaction, now};
use tokio::sync::OwnedMutexGuard;
use tokio_postgres::types::Type;

use crate::Health;
use crate::connection::{Columns, Connection, Parameters};
use crate::pool::{Lent, Pool};
use crate::tls::Proof;

/// The space in which `claim` notes commits. Its records are no part of a project's history.
pub const RECEIPTS: &str = "receipts";
/// Limits and leases go by the server's clock, but the deadlines of approvals and tokens by each machine's own.
const MAX_CLOCK_DIFFERENCE: Time = 60_000;
/// How long the server is asked about a commit whose answer was lost.
const DOUBT_PATIENCE: Duration = Duration::from_secs(3);
const SWEEP_EVERY: Duration = Duration::from_secs(60);
const SWEEP_AT_MOST: i64 = 1_000;

/// A transaction in a [`crate::Database`].
pub struct Change {
    pub(crate) connection: Lent,
    scope: String,
    now: Time,
    unsent: BTreeMap<(String, String), (String, Time)>,
    audit: Vec<String>,
    pub(crate) has_changed: bool,
    _turn: OwnedMutexGuard<()>,
}

impl Change {
    pub(crate) async fn begin(pool: &Arc<Pool>, scope: &str) -> Result<Self> {
        let (since, earliest) = (Instant::now(), now());
        let turn = pool.take_turn(scope).await;
        let (connection, time) = pool.enter(Some(scope), since).await?;
        let apart = (time - time.clamp(earliest, now().max(earliest))).abs();
        if apart > MAX_CLOCK_DIFFERENCE {
            let (name, seconds) = (connection.name(), apart / 1_000);
            return Err(Fault::misconfigured(format!("the clocks of this machine and {name} are {seconds} s apart")));
        }
        let (scope, unsent, audit) = (scope.to_owned(), BTreeMap::new(), Vec::new());
        Ok(Self { connection, scope, now: time, unsent, audit, has_changed: false, _turn: turn })
    }

    /// Waits for every other transaction of the schema, and keeps new ones out until this one ends.
    pub async fn exclude_all(&mut self) -> Result<()> {
        self.connection.run("LOCK TABLE {schema}.records, {schema}.audit").await
    }

    /// Sends the writes that wait, to free their memory.
    pub async fn flush(&mut self) -> Result<()> {
        let unsent = std::mem::take(&mut self.unsent);
        self.send(unsent).await
    }

    pub(crate) async fn health(mut self) -> Result<Health> {
        let (clock_ahead, settings) = (self.now - now(), self.connection.pool.settings.clone());
        self.put(RECEIPTS, "", "", 0).await?;
        let sql = "SELECT current_setting('fsync') = 'on' FROM {schema}.append(ARRAY['{}'])";
        let is_durable = self.ask::<(bool,)>(sql, &[]).await? == [(true,)];
        Ok(Health {
            is_durable,
            is_exposed: !settings.is_on_this_machine && settings.tls.proof == Proof::None,
            clock_ahead,
        })
    }

    async fn ask<T: Columns>(&mut self, sql: &str, parameters: Parameters<'_>) -> Result<Vec<T>> {
        let unsent = std::mem::take(&mut self.unsent);
        let (written, rows) = join(self.send(unsent), self.connection.all(sql, parameters)).await;
        written.and(rows)
    }

    /// For a statement about the records of a space, which is `$1`. `$2` is the time and `$3` is `key`.
    async fn ask_in<T: Columns>(&mut self, sql: &str, space: &str, key: &str) -> Result<Vec<T>> {
        let now = self.now;
        self.ask(sql, &[(&space.as_bytes(), Type::BYTEA), (&now, Type::INT8), (&key.as_bytes(), Type::BYTEA)]).await
    }

    async fn send(&self, rows: BTreeMap<(String, String), (String, Time)>) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let (spaces, keys): (Vec<_>, Vec<_>) =
            rows.keys().map(|(space, key)| (space.as_bytes(), key.as_bytes())).unzip();
        let (values, ends): (Vec<_>, Vec<Time>) = rows.values().map(|(value, end)| (value.as_bytes(), *end)).unzip();
        let sql = "INSERT INTO {schema}.records SELECT * FROM unnest($1, $2, $3, $4)
            ON CONFLICT (space, key) DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at";
        let texts = Type::BYTEA_ARRAY;
        let columns: Parameters<'_> =
            &[(&spaces, texts.clone()), (&keys, texts.clone()), (&values, texts), (&ends, Type::INT8_ARRAY)];
        self.connection.execute(sql, columns).await
    }

    async fn try_commit(mut self, (writer, number): ([u8; 16], i64)) -> Result<()> {
        let (unsent, connection) = (std::mem::take(&mut self.unsent), &self.connection);
        let receipt: Parameters<'_> = &[(&writer.as_slice(), Type::BYTEA), (&number, Type::INT8)];
        let claim = connection.execute("SELECT {schema}.claim($1, $2)", receipt);
        // Last, since it takes the lock that the whole fleet shares.
        let append = async {
            match self.audit.is_empty() {
                true => Ok(()),
                false => connection.execute("SELECT {schema}.append($1)", &[(&self.audit, Type::TEXT_ARRAY)]).await,
            }
        };
        let sweep = sweep(connection, &connection.pool);
        let (written, claimed, swept, appended, committed) =
            join5(self.send(unsent), claim, sweep, append, connection.run("COMMIT")).await;
        self.connection.note_end();
        written.and(claimed).and(swept).and(appended).and(committed)
    }
}

#[async_trait]
impl Transaction for Change {
    fn now(&self) -> Time {
        self.now
    }

    async fn get(&mut self, space: &str, key: &str) -> Result<Option<String>> {
        let sql = "SELECT value FROM {schema}.records WHERE space = $1 AND expires_at > $2 AND key = $3";
        self.ask_in(sql, space, key).await?.pop().map(|(value,)| text(value)).transpose()
    }

    async fn put(&mut self, space: &str, key: &str, value: &str, expires_at: Time) -> Result<()> {
        self.unsent.insert((space.to_owned(), key.to_owned()), (value.to_owned(), expires_at));
        self.has_changed = true;
        Ok(())
    }

    async fn delete(&mut self, space: &str, key: &str) -> Result<bool> {
        let sql = "DELETE FROM {schema}.records WHERE space = $1 AND key = $3 RETURNING true";
        let was_there = !self.ask_in::<()>(sql, space, key).await?.is_empty();
        self.has_changed |= was_there;
        Ok(was_there)
    }

    async fn list(&mut self, space: &str) -> Result<Vec<(String, String)>> {
        let sql = "SELECT key, value FROM {schema}.records WHERE space = $1 AND expires_at > $2 ORDER BY key";
        self.ask_in(sql, space, "").await?.into_iter().map(|(key, value)| Ok((text(key)?, text(value)?))).collect()
    }

    async fn count(&mut self, space: &str) -> Result<u64> {
        let sql = "SELECT count(*) FROM {schema}.records WHERE space = $1 AND expires_at > $2";
        Ok(self.ask_in::<(i64,)>(sql, space, "").await?.pop().map_or(0, |(count,)| count.unsigned_abs()))
    }

    async fn take_before(&mut self, space: &str, key: &str) -> Result<Vec<String>> {
        let sql = "DELETE FROM {schema}.records WHERE space = $1 AND key < $3 RETURNING value";
        let taken = self.ask_in(sql, space, key).await?;
        self.has_changed |= !taken.is_empty();
        taken.into_iter().map(|(value,)| text(value)).collect()
    }

    async fn scan(&mut self, (space, key): (&str, &str), limit: u16) -> Result<Vec<Row>> {
        let sql = format!(
            "SELECT space, key, value, expires_at FROM {{schema}}.records WHERE (space, key) > ($1, $3)
            ORDER BY space, key LIMIT {limit}"
        );
        let row = |(space, key, value, expires_at)| {
            Ok(Row { space: text(space)?, key: text(key)?, value: text(value)?, expires_at })
        };
        self.ask_in(&sql, space, key).await?.into_iter().map(row).collect()
    }

    fn log(&mut self, record: String) -> Result<()> {
        self.audit.push(record);
        self.has_changed = true;
        Ok(())
    }

    async fn commit(self: Box<Self>) -> Result<()> {
        if !self.has_changed {
            return Ok(());
        }
        let (pool, scope, receipt) = (self.connection.pool.clone(), self.scope.clone(), self.connection.next_receipt());
        match self.try_commit(receipt).await {
            Err(fault) if fault.is_away() => match was_committed(&pool, &scope, receipt).await {
                Some(true) => Ok(()),
                Some(false) => Err(fault),
                None => Err(Fault::away(format!("{fault}, and whether it stored the last change is not known"))),
            },
            outcome => outcome,
        }
    }
}

/// The scope's lock comes only once the transaction in doubt has ended, and its receipt then tells how.
async fn was_committed(pool: &Arc<Pool>, scope: &str, (writer, number): ([u8; 16], i64)) -> Option<bool> {
    let ask = || async {
        let (connection, _) = pool.enter(Some(scope), Instant::now()).await?;
        let receipt: Parameters<'_> = &[(&writer.as_slice(), Type::BYTEA), (&number, Type::INT8)];
        connection.one::<(bool,)>("SELECT {schema}.claim($1, $2)", receipt).await
    };
    let keep_asking = async {
        loop {
            match ask().await {
                Ok((is_new,)) => return !is_new,
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    };
    tokio::time::timeout(DOUBT_PATIENCE, keep_asking).await.ok()
}

/// Deletes expired records now and then, passing over those that another transaction is at.
pub(crate) async fn sweep(connection: &Connection, pool: &Pool) -> Result<()> {
    {
        let mut swept_at = pool.swept_at.lock();
        if swept_at.is_some_and(|time| time.elapsed() < SWEEP_EVERY) {
            return Ok(());
        }
        *swept_at = Some(Instant::now());
    }
    let sql = "DELETE FROM {schema}.records WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM {schema}.records
        WHERE expires_at <= (SELECT {schema}.clock()) - $2 AND expires_at < 9223372036854775807
        ORDER BY expires_at LIMIT $1 FOR UPDATE SKIP LOCKED)) RETURNING true";
    // A transaction that is still open goes by the time at which it began.
    let grace: Time = 60_000;
    let swept = connection.all::<()>(sql, &[(&SWEEP_AT_MOST, Type::INT8), (&grace, Type::INT8)]).await?;
    if swept.len() as i64 == SWEEP_AT_MOST {
        *pool.swept_at.lock() = None;
    }
    Ok(())
}

pub(crate) async fn peek(pool: &Arc<Pool>, space: &str, key: &str) -> Result<Option<String>> {
    let sql = "SELECT value FROM {schema}.records WHERE space = $1 AND key = $2 AND expires_at > {schema}.clock()";
    let read = pool.transact(|connection| {
        async move { connection.all(sql, &[(&space.as_bytes(), Type::BYTEA), (&key.as_bytes(), Type::BYTEA)]).await }
            .boxed()
    });
    read.await?.pop().map(|(value,)| text(value)).transpose()
}

pub(crate) async fn has_any(pool: &Arc<Pool>, space: &str) -> Result<bool> {
    let sql = "SELECT FROM {schema}.records WHERE space = $1 AND expires_at > {schema}.clock() LIMIT 1";
    let read = pool.transact(|connection| {
        async move { connection.all::<()>(sql, &[(&space.as_bytes(), Type::BYTEA)]).await }.boxed()
    });
    Ok(!read.await?.is_empty())
}

/// Records are kept as bytes, since PostgreSQL's text holds no NUL and sorts by language.
fn text(bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|_| Fault::misconfigured("a record is damaged: it is not UTF-8"))
}
