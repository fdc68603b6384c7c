use serde_json::{Map, Value, json};
use swytchcode_kernel::manage::Integration;
use swytchcode_kernel::{WORKFLOWS, WREKENFILE};

use super::{EXAMPLES, bundle_hash, recorded};
use crate::catalog;
use crate::convert::{Bundle, Converted};
use crate::ids::Ids;
use crate::team::{self, Shared};

/// The manifest's key for the hashes of the files beside a team's Wrekenfile.
pub const OTHER_HASHES: &str = "files_sha256";

/// The files of a bundle by name, with `None` for one that it does not have.
pub type Files = Vec<(String, Option<String>)>;

/// A description that was fetched and converted, or a team's bundle, which is taken as it is.
pub struct Described {
    /// As the manifest records it.
    pub source: String,
    /// A project name from the source alone.
    pub name: Option<String>,
    pub sha256: String,
    pub package_version: Option<String>,
    pub converted: Converted,
    pub catalog: Option<&'static catalog::Entry>,
    pub shared: Option<Shared>,
}

impl From<(Shared, Converted)> for Described {
    fn from((shared, converted): (Shared, Converted)) -> Self {
        let (source, sha256) = (shared.source.clone(), shared.sha256.clone());
        Self { source, name: None, sha256, package_version: None, converted, catalog: None, shared: Some(shared) }
    }
}

impl Described {
    pub fn version(&self) -> String {
        self.shared.as_ref().map_or_else(|| self.converted.version(), |shared| shared.id.version.clone())
    }

    /// Its operations keep the ids in `known`, unless a team has named them.
    pub fn to_bundle(&self, project: &str, known: &Ids) -> Bundle {
        match self.shared.as_ref().and_then(|shared| Some((shared, self.converted.to_same_bundle()?))) {
            Some((shared, bundle)) => Bundle { examples: shared.examples.clone(), ..bundle },
            None => self.converted.to_bundle(&project.to_lowercase(), known),
        }
    }

    pub fn files_with(&self, bundle: Bundle) -> Files {
        let own = [(WREKENFILE, Some(bundle.wrekenfile)), (EXAMPLES, bundle.examples)];
        let workflows = self.shared.as_ref().map(|shared| (WORKFLOWS, shared.workflows.clone()));
        own.into_iter().chain(workflows).map(|(name, text)| (name.to_owned(), text)).collect()
    }

    /// The value of [`OTHER_HASHES`], which is null where there is no such file.
    pub fn other_hashes(&self) -> Value {
        let files =
            self.shared.iter().flat_map(|shared| [(EXAMPLES, &shared.examples), (WORKFLOWS, &shared.workflows)]);
        let hashes: Map<String, Value> =
            files.filter_map(|(name, text)| Some((name.to_owned(), bundle_hash(text.as_ref()?).into()))).collect();
        if hashes.is_empty() { Value::Null } else { hashes.into() }
    }

    /// Whether `bundle`, which was made from this, is the one that `integration` was installed with.
    pub fn gives_the_same(&self, bundle: &Bundle, integration: &Integration) -> bool {
        let is_teams = recorded(integration, "source").is_some_and(team::is_source);
        recorded(integration, "bundle_sha256") == Some(&bundle_hash(&bundle.wrekenfile))
            && self.shared.as_ref().filter(|_| is_teams).is_none_or(|shared| {
                shared.id.version == integration.id.version
                    && *integration.manifest.get(OTHER_HASHES).unwrap_or(&Value::Null) == self.other_hashes()
            })
    }

    /// What a new manifest entry starts with.
    pub fn settings(&self) -> Map<String, Value> {
        if let Some(shared) = &self.shared {
            return shared.settings.clone();
        }
        if let Some(entry) = self.catalog {
            return entry.settings();
        }
        let api = &self.converted.api;
        let auth = api.key_in_base_url.as_ref().map(|name| json!({"type": "api_key_path", "name": name}));
        let settings = [
            ("production_endpoint", api.file.base_url.clone().map(Value::from)),
            ("sandbox_endpoint", api.sandbox_url.clone().map(Value::from)),
            ("auth", auth),
        ];
        settings.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
    }
}
