//! A compiled file: `header length, header CRC, JSON header, index, records`.
//!
//! The index is a hash table of fixed-size buckets that each point at a few records, so that a lookup reads one
//! bucket whatever the size of the file. Every part that is read is checked against a CRC first.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Fingerprint;

/// Raise the number with any change to this layout or to what a format compiles to.
const VERSION: &str = concat!("9/", env!("CARGO_PKG_VERSION"));
/// A bucket's offset and length, and the CRC of those and of its records.
const BUCKET_BYTES: u64 = 12;
/// So that a key which is absent seldom lands on one of a few large records.
const MIN_BUCKETS: usize = 256;

/// Which version of the source a table was made from.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Stamp {
    /// Absent while it could not be trusted; see [`Fingerprint::if_settled`].
    pub fingerprint: Option<Fingerprint>,
    pub digest: [u8; 32],
}

#[derive(Serialize, Deserialize)]
struct Header {
    version: String,
    source: PathBuf,
    stamp: Stamp,
    buckets: u32,
}

/// What a format compiles a file to: values by key, each a line of `"key" TAB value`.
#[derive(Default)]
pub(crate) struct Records(Vec<(u32, String)>);

impl Records {
    pub fn put(&mut self, key: &str, value: &impl Serialize) {
        // Our records have string keys only, which cannot fail. If one did, it would read as damaged.
        self.put_line(key, &serde_json::to_string(value).unwrap_or_default());
    }

    /// For a value in a form of the format's own, which has no line break.
    pub fn put_line(&mut self, key: &str, value: &str) {
        self.0.push((crc32fast::hash(key.as_bytes()), format!("{}{value}\n", line_start(key))));
    }
}

fn line_start(key: &str) -> String {
    format!("{}\t", serde_json::Value::from(key))
}

enum Content {
    Memory(Vec<u8>),
    /// The file, where its index starts, and the length from there.
    Disk(Mutex<File>, u64, u64),
}

pub(super) struct Table {
    header: Header,
    content: Content,
}

impl Table {
    pub fn build(Records(records): Records, source: &Path, stamp: Stamp) -> Self {
        let mut buckets = vec![String::new(); (records.len() * 4).max(MIN_BUCKETS) + 1];
        let count = buckets.len();
        for (hash, line) in records {
            if let Some(bucket) = buckets.get_mut(hash as usize % count) {
                *bucket += &line;
            }
        }
        let mut bytes = Vec::new();
        let mut offset = count as u32 * BUCKET_BYTES as u32;
        for bucket in &buckets {
            let length = bucket.len() as u32;
            bytes.extend([offset, length, checksum(offset, bucket.as_bytes())].map(u32::to_le_bytes).as_flattened());
            offset = offset.wrapping_add(length);
        }
        buckets.iter().for_each(|bucket| bytes.extend(bucket.as_bytes()));
        let header = Header { version: VERSION.to_owned(), source: source.to_owned(), stamp, buckets: count as u32 };
        Self { header, content: Content::Memory(bytes) }
    }

    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let size = file.metadata()?.len();
        let mut prefix = [[0; 4]; 2];
        file.read_exact(prefix.as_flattened_mut())?;
        let [length, crc] = prefix.map(u32::from_le_bytes);
        let start = 8 + u64::from(length);
        let rest = size.checked_sub(start).ok_or_else(damaged)?;
        let mut bytes = vec![0; length as usize];
        file.read_exact(&mut bytes)?;
        let header: Header = serde_json::from_slice(&bytes)?;
        if crc32fast::hash(&bytes) != crc || header.version != VERSION {
            return Err(damaged());
        }
        Ok(Self { header, content: Content::Disk(Mutex::new(file), start, rest) })
    }

    /// The whole table as a file that vouches for `stamp`.
    pub fn to_bytes(&self, stamp: Stamp) -> io::Result<Vec<u8>> {
        let header = Header { version: VERSION.to_owned(), source: self.source().to_owned(), stamp, ..self.header };
        let header = serde_json::to_vec(&header)?;
        let prefix = [header.len() as u32, crc32fast::hash(&header)].map(u32::to_le_bytes);
        Ok([prefix.as_flattened(), &header, &self.read(0, self.len())?].concat())
    }

    pub fn stamp(&self) -> Stamp {
        self.header.stamp
    }

    pub fn source(&self) -> &Path {
        &self.header.source
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> io::Result<Option<T>> {
        Ok(self.line(key)?.as_deref().map(serde_json::from_str).transpose()?)
    }

    /// A record's value as it was written.
    pub fn line(&self, key: &str) -> io::Result<Option<String>> {
        let bucket = crc32fast::hash(key.as_bytes()).checked_rem(self.header.buckets).ok_or_else(damaged)?;
        let mut entry = [[0; 4]; 3];
        self.read(u64::from(bucket) * BUCKET_BYTES, BUCKET_BYTES)?.as_slice().read_exact(entry.as_flattened_mut())?;
        let [offset, length, crc] = entry.map(u32::from_le_bytes);
        let bytes = self.read(offset.into(), length.into())?;
        if checksum(offset, &bytes) != crc {
            return Err(damaged());
        }
        let start = line_start(key);
        let value = str::from_utf8(&bytes).map_err(|_| damaged())?.lines().find_map(|line| line.strip_prefix(&start));
        Ok(value.map(str::to_owned))
    }

    fn len(&self) -> u64 {
        match &self.content {
            Content::Memory(bytes) => bytes.len() as u64,
            Content::Disk(_, _, length) => *length,
        }
    }

    fn read(&self, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        if offset + length > self.len() {
            return Err(damaged());
        }
        match &self.content {
            Content::Memory(bytes) => {
                bytes.get(offset as usize..(offset + length) as usize).map(<[u8]>::to_vec).ok_or_else(damaged)
            }
            Content::Disk(file, start, _) => {
                let mut bytes = vec![0; length as usize];
                read_at(&file.lock(), start + offset, &mut bytes)?;
                Ok(bytes)
            }
        }
    }
}

/// One system call instead of two, which counts in a search: it reads hundreds of records.
#[cfg(unix)]
fn read_at(file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

#[cfg(not(unix))]
fn read_at(mut file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
    file.read_exact(bytes)
}

/// The offset is covered too, so that a zeroed index entry does not pass for an empty bucket.
fn checksum(offset: u32, records: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&offset.to_le_bytes());
    hasher.update(records);
    hasher.finalize()
}

fn damaged() -> io::Error {
    io::Error::other("the cache is damaged")
}
