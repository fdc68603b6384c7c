use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

use parking_lot::Mutex;

use super::policies::PolicyFile;
use super::tooling::{self, Listed, Settings};
use super::{Bundle, Entry, IntegrationId, ManifestEntry, Project, bundle, manifest};
use crate::cache::{Compiled, Fingerprint, Source};
use crate::call::QueuedTools;
use crate::model::Names;
use crate::tool::Callable;
use crate::{Env, Error, Result};

type Optional = Result<Option<Arc<Compiled>>>;

/// One version of tooling.json, manifest.json and policies.json, with what has been worked out from them. Any edit
/// makes a new snapshot, so nothing here can go stale but the bundles, which each tool watches for itself.
pub(crate) struct Snapshot {
    pub root: PathBuf,
    pub settings: Settings,
    /// Faults in these two files refuse calls, and leave the commands that only list or edit tools working.
    pub policies: Result<PolicyFile>,
    manifest: Optional,
    pub tools: Mutex<HashMap<String, Callable>>,
    pub tool_names: OnceLock<Names>,
    pub queued_tools: QueuedTools,
    pub home: Option<PathBuf>,
    project: Weak<Project>,
    pub tooling: Arc<Compiled>,
    policies_file: Optional,
    listed: OnceLock<Result<Vec<Listed>>>,
    key_variables: OnceLock<Vec<String>>,
}

impl Snapshot {
    pub(super) fn take(
        project: &Arc<Project>,
        fingerprint: Fingerprint,
        env: &Env,
        since: Instant,
    ) -> Result<Arc<Self>> {
        let home = env.swytchcode_home()?;
        let tooling = project.tooling.load_at(fingerprint, home.as_deref())?;
        let manifest = project.manifest.load(home.as_deref(), since);
        let policies_file = project.policies.load(home.as_deref(), since);
        if let Some(last) = project.last.lock().as_ref()
            && Arc::ptr_eq(&last.tooling, &tooling)
            && is_same(&last.manifest, &manifest)
            && is_same(&last.policies_file, &policies_file)
            && last.home == home
        {
            return Ok(last.clone());
        }
        let snapshot = Arc::new(Self {
            root: project.root.clone(),
            settings: tooling::settings(&tooling)?,
            policies: policies_file.clone().map(PolicyFile::new),
            manifest,
            tools: Mutex::default(),
            tool_names: OnceLock::new(),
            queued_tools: QueuedTools::default(),
            home,
            project: Arc::downgrade(project),
            tooling,
            policies_file,
            listed: OnceLock::new(),
            key_variables: OnceLock::new(),
        });
        *project.last.lock() = Some(snapshot.clone());
        Ok(snapshot)
    }

    pub fn entry(&self, id: &str) -> Result<Option<Entry>> {
        tooling::entry(&self.tooling, id)
    }

    /// Every entry's id and grouping, in the file's order. Calls that are allowed never need this.
    pub fn listed(&self) -> Result<&[Listed]> {
        self.listed.get_or_init(|| tooling::listed(&self.tooling)).as_deref().map_err(Error::clone)
    }

    pub fn manifest_entry(&self, integration: &IntegrationId) -> Result<ManifestEntry> {
        manifest::entry(self.manifest.clone()?.as_deref(), integration)
    }

    /// The integrations that tooling.json pins.
    pub fn pinned(&self) -> impl Iterator<Item = IntegrationId> {
        let pins = self.settings.integrations.iter();
        pins.filter_map(|(key, pin)| IntegrationId::parse(&format!("{key}@{}", pin.version)))
    }

    /// The variables that hold the keys of the pinned integrations.
    pub fn key_variables(&self) -> &[String] {
        self.key_variables.get_or_init(|| {
            let names: BTreeSet<String> = self.pinned().map(|pinned| pinned.key_variable()).collect();
            names.into_iter().collect()
        })
    }

    /// What an entry's `integration` names. One without a version takes the pinned version.
    pub fn resolve_integration(&self, spec: &str) -> Option<IntegrationId> {
        IntegrationId::parse(spec).or_else(|| self.pinned().find(|pinned| pinned.key().eq_ignore_ascii_case(spec)))
    }

    pub fn installed(&self) -> Vec<IntegrationId> {
        bundle::installed(&self.root)
    }

    pub fn bundle_folder(&self, integration: &IntegrationId) -> PathBuf {
        bundle::locate(&self.root, integration).with_file_name("")
    }

    pub fn bundle(&self, integration: &IntegrationId) -> Bundle {
        let path = bundle::locate(&self.root, integration);
        let watch = |path: &Path| Arc::new(Source::new(path.to_owned(), &bundle::FORMAT));
        let source = match self.project.upgrade() {
            Some(project) => project.bundles.lock().entry(path).or_insert_with_key(|path| watch(path)).clone(),
            None => watch(&path),
        };
        Bundle::load(integration.clone(), source, self.home.as_deref())
    }
}

/// Whether two loads of a file saw the same thing.
pub(super) fn is_same(one: &Optional, other: &Optional) -> bool {
    match (one, other) {
        (Ok(Some(one)), Ok(Some(other))) => Arc::ptr_eq(one, other),
        (Ok(None), Ok(None)) => true,
        (Err(one), Err(other)) => one.report().error == other.report().error,
        _ => false,
    }
}
