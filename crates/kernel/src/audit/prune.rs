//! Removing the oldest records, while other processes append.
//!
//! In a database, each cut is one transaction. Of a file, what stays is copied to a draft, which gets a record of the
//! prune and is then renamed over the log. The log itself is never changed, so a kill or a full disk loses nothing.
//! Writers wait only while the last few lines are copied, and then notice the new file as they would a rotation.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::{NamedTempFile, TempPath};

use super::chain::{Link, time_of};
use super::file::{Opened, wait_for_lock};
use super::filter::Sieve;
use super::lines::Source;
use super::log::{self, LOCK_PATIENCE};
use super::place::Place;
use super::{AuditLog, Filter, Moment};
use crate::{Category, Env, Error, Result};

/// Only the line of a prune holds this: inside a string, its quotes would be escaped.
pub(super) const PRUNE_MARK: &str = r#""event":"prune""#;
/// Writers may wait for this much to be copied and flushed.
const LAST_STRETCH_BYTES: u64 = 256 << 10;
/// After this many tries at getting that close, writers that are quicker than the disk wait for more.
const MAX_ROUNDS: usize = 8;

/// So many rows are deleted well within a statement's time limit.
const ROWS_AT_ONCE: u64 = 100_000;

/// Records that are removed together.
#[derive(Default)]
struct Cut {
    removed: u64,
    /// The last of them, and the place after it.
    through: Link,
    end: u64,
}

/// What checking the chain needs of a prune's record.
#[derive(Deserialize)]
pub(super) struct PruneRecord {
    pub time: String,
    pub through_hash: String,
}

/// Which records a prune removes: those at the start that neither limit keeps.
#[derive(Debug)]
pub struct Retention {
    /// Keeps the records from this time on.
    pub since: Option<Moment>,
    /// Keeps this many of the newest calls.
    pub calls: Option<u64>,
    /// Only counts.
    pub dry_run: bool,
}

/// What a prune did, or would do.
#[derive(Debug, Default, Serialize)]
pub struct Pruned {
    /// How many records it removed.
    pub removed: u64,
    /// How many it kept, of those that were there when it began.
    pub kept: u64,
    /// The size of those that it removed.
    pub freed_bytes: u64,
}

impl AuditLog {
    /// Removes old records. A log whose chain is broken is refused, since a prune would erase the evidence.
    pub fn prune(&self, retention: &Retention, env: &Env) -> Result<Pruned> {
        if retention.since.is_none() && retention.calls.is_none() {
            return Err(Error::new(Category::Validation, "nothing says what to keep", "Give --before or --keep."));
        }
        let user = env.first(&["USER", "USERNAME"])?;
        let record = |Cut { removed, through: Link { seq, hash }, .. }: &Cut| {
            json!({"event": "prune", "user": user, "removed": removed, "through_seq": seq, "through_hash": hash})
                .to_string()
        };
        match &self.0 {
            Place::File(path) => self.prune_file(path, retention, record),
            Place::Database(database) => {
                let (pruned, cuts) = self.undisturbed(|log| self.plan(log, retention, ROWS_AT_ONCE))?;
                for cut in cuts.iter().filter(|_| !retention.dry_run) {
                    database.prune(cut.through.seq, record(cut))?;
                }
                Ok(pruned)
            }
        }
    }

    fn prune_file(&self, path: &Path, retention: &Retention, record: impl Fn(&Cut) -> String) -> Result<Pruned> {
        let failed = |cause: io::Error| {
            let next_step = "The log is as it was. Its folder must be writable, with room for a copy of what stays.";
            Error::new(Category::Config, format!("cannot prune {}: {cause}", path.display()), next_step)
        };
        // A link stays a link.
        let path = match fs::canonicalize(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Pruned::default()),
            other => other.map_err(failed)?,
        };
        let _turn = (!retention.dry_run).then(|| take_turn(&path)).transpose().map_err(failed)?;
        let Some(log) = self.open_file()? else { return Ok(Pruned::default()) };
        let (pruned, mut cuts) = self.plan(&log, retention, u64::MAX)?;
        let Some(cut) = cuts.pop() else { return Ok(pruned) };
        if !retention.dry_run {
            replace(&path, &log, cut.end, cut.through.clone(), &record(&cut)).map_err(failed)?;
        }
        Ok(Pruned { freed_bytes: cut.end, ..pruned })
    }

    /// What would go, in cuts of at most `at_once` records.
    fn plan(&self, log: &dyn Source, retention: &Retention, at_once: u64) -> Result<(Pruned, Vec<Cut>)> {
        let kept_from = retention.calls.map_or(Ok(log.end()), |calls| self.start_of_newest(log, calls))?;
        let (mut pruned, mut cuts, mut cut) = (Pruned::default(), Vec::new(), Cut::default());
        self.walk(log, |record, line| {
            let is_old = |since: Moment| time_of(line.bytes).is_some_and(|time| time < since.first);
            if pruned.kept == 0 && line.place.start < kept_from && retention.since.is_none_or(is_old) {
                (pruned.removed, pruned.freed_bytes) =
                    (pruned.removed + 1, pruned.freed_bytes + line.bytes.len() as u64 + 1);
                (cut.removed, cut.end, cut.through.seq) = (cut.removed + 1, line.place.end, record.seq);
                record.hash.clone_into(&mut cut.through.hash);
                cuts.extend((cut.removed == at_once).then(|| std::mem::take(&mut cut)));
            } else {
                pruned.kept += 1;
            }
        })?;
        cuts.extend((cut.removed > 0).then_some(cut));
        Ok((pruned, cuts))
    }

    /// The place of the oldest of the newest `calls` calls, or 0 if there are no more than those.
    fn start_of_newest(&self, log: &dyn Source, calls: u64) -> Result<u64> {
        let (mut seen, mut oldest_kept, mut start) = (0, log.end(), 0);
        log.calls(&Sieve::new(&Filter::default())?, |call| {
            if seen == calls {
                start = oldest_kept;
                return ControlFlow::Break(());
            }
            (seen, oldest_kept) = (seen + 1, call.offset);
            ControlFlow::Continue(())
        })
        .map_err(|cause| self.unreadable(&cause))?;
        Ok(start)
    }
}

/// Waits for other prunes, and clears away the draft of one that was killed.
fn take_turn(path: &Path) -> io::Result<File> {
    let lock_path = beside(path, "lock");
    // Reading is enough to lock it, so it serves every user, whoever made it.
    let lock = match File::create_new(&lock_path) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => File::open(&lock_path)?,
        other => other?,
    };
    wait_for_lock(|| lock.try_lock(), LOCK_PATIENCE * 6)?;
    match fs::remove_file(beside(path, "draft")) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(cause),
        _ => Ok(lock),
    }
}

/// Hidden, so that whatever collects or rotates `audit*` leaves it alone.
fn beside(path: &Path, ending: &str) -> PathBuf {
    path.with_file_name(format!(".{}.{ending}", path.file_name().unwrap_or_default().display()))
}

fn replace(path: &Path, log: &Opened, from: u64, through: Link, record: &str) -> io::Result<()> {
    let moved = || io::Error::other("it was rotated or cut meanwhile");
    let mut draft = new_draft(path, &log.file)?;
    let mut copy = |part: Range<u64>| {
        let mut source = &log.file;
        source.seek(SeekFrom::Start(part.start))?;
        let copied = io::copy(&mut source.take(part.end.saturating_sub(part.start)), draft.as_file_mut())?;
        if part.start + copied != part.end {
            return Err(moved());
        }
        draft.as_file().sync_data().map(|()| part.end)
    };
    // Under the lock, a size never includes a write that may yet fail and be taken back.
    let lock = || {
        wait_for_lock(|| log.file.try_lock(), LOCK_PATIENCE)?;
        log::size_if_at(path, &log.file, log.identity)?.ok_or_else(moved)
    };
    let (mut copied, mut size) = (from, lock()?);
    for _ in 0..MAX_ROUNDS {
        if size.saturating_sub(copied) <= LAST_STRETCH_BYTES {
            break;
        }
        log.file.unlock()?;
        (copied, size) = (copy(copied..size)?, lock()?);
    }
    copy(copied..size)?;

    let (end, is_mid_line) = log::read_end(draft.as_file(), size - from)?;
    let mut line = if is_mid_line { "\n" } else { "" }.to_owned();
    (if end == Link::default() { through } else { end }).extend(record, &log::now(), &mut line);
    draft.seek(SeekFrom::End(0))?;
    draft.as_file().write_all(line.as_bytes())?;
    draft.as_file().sync_data()?;
    // Renaming the log to rotate it takes no lock, and may have happened while the disk was busy.
    log::size_if_at(path, &log.file, log.identity)?.ok_or_else(moved)?;
    draft.persist(path)?;
    // Closing would unlock it too, but may first take a while to free its space.
    drop(log.file.unlock());
    Ok(())
}

/// A file that deletes itself unless it is renamed. It has the log's owner, or a prune by root would lock writers out.
fn new_draft(path: &Path, log: &File) -> io::Result<NamedTempFile> {
    let (path, like) = (beside(path, "draft"), log.metadata()?);
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.read(true).write(true).create_new(true).open(&path)?;
    let draft = NamedTempFile::from_parts(file, TempPath::try_from_path(path)?);
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        fchown(draft.as_file(), Some(like.uid()), Some(like.gid()))?;
    }
    draft.as_file().set_permissions(like.permissions())?;
    Ok(draft)
}
