//! A project's files: finding them, and what each one says.

pub(crate) mod bundle;
mod entry;
mod execution_policy;
mod integration;
pub(crate) mod manifest;
mod mock;
mod permissions;
pub(crate) mod policies;
mod snapshot;
mod tooling;

use std::borrow::Cow;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use swytchcode_json::Json;

pub(crate) use self::bundle::{Bundle, FORMAT as BUNDLE_FORMAT, is_request};
pub use self::bundle::{WORKFLOWS, WREKENFILE};
pub use self::entry::{Approval, Risk};
pub(crate) use self::entry::{Entry, EntryKind};
pub use self::integration::{IntegrationId, variable_name};
pub(crate) use self::manifest::{Auth, FORMAT as MANIFEST_FORMAT, FailureRule, ManifestEntry};
pub use self::mock::announce_mock;
pub(crate) use self::mock::running_mock;
pub(crate) use self::permissions::{Permissions, is_granted};
pub(crate) use self::snapshot::Snapshot;
pub use self::tooling::Mode;
pub(crate) use self::tooling::{FORMAT as TOOLING_FORMAT, Listed};
use crate::cache::{Fingerprint, Source};
use crate::state::Setting;
use crate::{Category, Env, Error, Result};

pub(crate) const FOLDER: &str = ".swytchcode";
pub(crate) const STATE: &str = ".swytchcode/state";
pub(crate) const TOOLING: &str = ".swytchcode/tooling.json";
pub(crate) const MANIFEST: &str = ".swytchcode/integrations/manifest.json";
pub(crate) const POLICIES: &str = ".swytchcode/integrations/policies.json";
pub(crate) const INTEGRATIONS: &str = ".swytchcode/integrations";

/// The projects that this kernel has met, by root folder.
#[derive(Default)]
pub(crate) struct Projects(Mutex<HashMap<OsString, Arc<Project>>>);

pub(crate) struct Project {
    pub root: PathBuf,
    pub state_dir: PathBuf,
    tooling: Source,
    manifest: Source,
    policies: Source,
    bundles: Mutex<HashMap<PathBuf, Arc<Source>>>,
    last: Mutex<Option<Arc<Snapshot>>>,
}

/// A project whose tooling.json was just seen.
pub(crate) struct Found {
    pub project: Arc<Project>,
    tooling: Result<Fingerprint>,
    pub since: Instant,
}

impl Projects {
    /// The nearest project at or above `cwd`. It looks every time, since a nearer one may have appeared.
    pub fn find(&self, cwd: &Path) -> Result<Found> {
        self.find_since(cwd, Instant::now())
    }

    /// [`Self::find`], for a caller to whom only the edits before `since` matter.
    pub fn find_since(&self, cwd: &Path, since: Instant) -> Result<Found> {
        if let Some(found) = self.known(cwd).and_then(|project| Found::if_present(project, since)) {
            return Ok(found);
        }
        // Through links, as a process started there would see it.
        let start = cwd.canonicalize().map_err(|cause| Error::io("enter", cwd, &cause))?;
        let has_tooling = |root: &&Path| !matches!(Fingerprint::of(&root.join(TOOLING)), Ok(None));
        start.ancestors().filter(has_tooling).find_map(|root| Found::if_present(self.open(root), since)).ok_or_else(
            || {
                let cause = format!("no {TOOLING} in {} or any folder above it", start.display());
                Error::new(Category::Config, cause, "Run `swytchcode init` in your project's folder.")
            },
        )
    }

    fn known(&self, root: &Path) -> Option<Arc<Project>> {
        self.0.lock().get(root.as_os_str()).cloned()
    }

    fn open(&self, root: &Path) -> Arc<Project> {
        self.0.lock().entry(root.into()).or_insert_with(|| Arc::new(Project::new(root))).clone()
    }
}

impl Project {
    fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            state_dir: root.join(STATE),
            tooling: Source::new(root.join(TOOLING), &tooling::FORMAT),
            manifest: Source::new(root.join(MANIFEST), &manifest::FORMAT),
            policies: Source::new(root.join(POLICIES), &policies::FORMAT),
            bundles: Mutex::default(),
            last: Mutex::default(),
        }
    }

    /// Where its audit log and its state are. With a database, only what is this machine's own is there.
    pub fn state_folder(&self, env: &Env) -> Result<Cow<'_, Path>> {
        match Setting::of(env)? {
            Setting::Unset | Setting::Url(_) => Ok(self.state_dir.as_path().into()),
            Setting::Folder(folder) => Ok(self.root.join(folder).into()),
        }
    }
}

impl Found {
    fn if_present(project: Arc<Project>, since: Instant) -> Option<Self> {
        project.tooling.fingerprint(since).transpose().map(|tooling| Self { project, tooling, since })
    }

    pub fn snapshot(&self, env: &Env) -> Result<Arc<Snapshot>> {
        Snapshot::take(&self.project, self.tooling.clone()?, env, self.since)
    }
}

/// Reads a JSON project file. The first pass finds duplicate keys, which serde would let the last one win.
/// It also finds lists at the paths in `objects`, where `*` is any key or item: serde would read a list as a struct's
/// fields in their order, and so `"permissions": []` as no restriction at all.
pub(crate) fn parse_json<T: DeserializeOwned>(text: &str, objects: &[&[&str]]) -> Result<T, String> {
    let document = Json::parse(text).map_err(|error| error.to_string())?;
    if document.as_object().is_none() {
        return Err(format!("expected an object at line 1, found {}", document.kind()));
    }
    match objects.iter().find_map(|path| list_at(&document, path)) {
        Some(place) => Err(format!("expected an object at {place}, found a list")),
        None => serde_json::from_str(text).map_err(|error| error.to_string()),
    }
}

fn list_at(value: &Json, path: &[&str]) -> Option<String> {
    let below = |key: &dyn std::fmt::Display, value, rest| Some(format!("/{key}{}", list_at(value, rest)?));
    match (path, value) {
        ([], Json::List(_)) => Some(String::new()),
        (["*", rest @ ..], Json::Object(members)) => members.iter().find_map(|(key, value)| below(key, value, rest)),
        (["*", rest @ ..], Json::List(items)) => items.iter().zip(0..).find_map(|(item, at)| below(&at, item, rest)),
        ([key, rest @ ..], _) => below(key, value.get(key)?, rest),
        ([], _) => None,
    }
}

/// 2.x writes `null` for a map or list that has nothing in it.
pub(crate) fn null_as_empty<'de, D: serde::Deserializer<'de>, T: serde::Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    serde::Deserialize::deserialize(from).map(Option::unwrap_or_default)
}
