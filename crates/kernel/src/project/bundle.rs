//! Bundles: `.swytchcode/integrations/{project}/{library}/{version}/wrekenfile.yaml`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use swytchcode_wreken::{Definition, Endpoint, Method, Struct, Structs, Type};

use super::snapshot::is_same;
use super::{INTEGRATIONS, IntegrationId};
use crate::cache::{Compiled, Derived, Format, Records, Source};
use crate::{Category, Error, Result};

/// The file that makes a folder a bundle.
pub const WREKENFILE: &str = "wrekenfile.yaml";
/// The file beside it that holds the workflows that could be listed.
pub const WORKFLOWS: &str = "workflows.json";

pub(crate) static FORMAT: Format = Format {
    compile,
    store_from_bytes: 0,
    category: Category::Config,
    next_step: "It is damaged or cut short. Restore it with git, or delete it and run `swytchcode bootstrap`.",
};

/// What listing and searching need to know of a method.
#[derive(Serialize, Deserialize)]
pub(crate) struct Outline {
    pub id: String,
    pub summary: String,
    pub operation_id: Option<String>,
    pub http_method: Option<String>,
    pub endpoint: Option<String>,
}

impl Outline {
    fn is_named(&self, reference: &str) -> bool {
        self.operation_id.as_deref() == Some(reference)
            || is_request(reference, self.http_method.as_deref(), self.endpoint.as_deref())
    }
}

/// Whether `reference` is `VERB /path` for this verb and path, whatever it calls the path's parameters.
pub(crate) fn is_request(reference: &str, verb: Option<&str>, path: Option<&str>) -> bool {
    Endpoint::signature_of(reference)
        .zip(verb.zip(path))
        .is_some_and(|(wanted, (verb, path))| wanted == Endpoint::signature(verb, path))
}

/// One version of a bundle, which may be missing or broken.
pub(crate) struct Bundle {
    pub integration: IntegrationId,
    source: Arc<Source>,
    file: Result<Option<Arc<Compiled>>>,
}

impl Bundle {
    pub(super) fn load(integration: IntegrationId, source: Arc<Source>, home: Option<&Path>) -> Self {
        Self { integration, file: source.load(home, Instant::now()), source }
    }

    /// Whether the file still is what it was when this was loaded.
    pub fn is_current(&self, home: Option<&Path>, since: Instant) -> bool {
        is_same(&self.file, &self.source.load(home, since))
    }

    pub fn outline(&self) -> Result<Vec<Outline>> {
        self.file()?.require("outline")
    }

    /// The ids of the methods that `reference` names: an id, an operationId, or `VERB /path`.
    pub fn ids_named(&self, reference: &str) -> Result<Vec<String>> {
        if self.has_method(reference)? {
            return Ok(vec![reference.to_owned()]);
        }
        let mut named: Vec<Outline> = self.outline()?.into_iter().filter(|method| method.is_named(reference)).collect();
        // Paths that differ only in the names of their parameters are told apart by those.
        if named
            .iter()
            .any(|method| method.endpoint.as_ref().is_some_and(|path| reference.ends_with(&format!(" {path}"))))
        {
            named.retain(|method| method.endpoint.as_ref().is_some_and(|path| reference.ends_with(path)));
        }
        Ok(named.into_iter().map(|method| method.id).collect())
    }

    pub fn has_method(&self, id: &str) -> Result<bool> {
        Ok(self.file()?.get::<serde::de::IgnoredAny>(&format!("method:{id}"))?.is_some())
    }

    /// The method `id`, unless it has a fault.
    pub fn method(&self, id: &str) -> Result<Option<Method>> {
        Ok(self.file()?.get::<Result<Method, String>>(&format!("method:{id}"))?.and_then(Result::ok))
    }

    /// The SHA-256 of the Wrekenfile.
    pub fn digest(&self) -> Result<[u8; 32]> {
        Ok(self.file()?.digest())
    }

    /// See [`Compiled::derived`].
    pub fn derived<'a>(
        &self,
        home: Option<&Path>,
        inputs: &[u8],
        make: impl Fn() -> Result<Records> + 'a,
    ) -> Result<Derived<'a>> {
        self.file()?.derived(home, inputs, make)
    }

    /// The method `id` with the STRUCTs that its inputs reach.
    pub fn definition(&self, id: &str) -> Result<Option<Definition>> {
        let file = self.file()?;
        let Some(method) = file.get::<Result<Method, String>>(&format!("method:{id}"))? else {
            return Ok(None);
        };
        let method = method.map_err(|cause| {
            let cause = format!("cannot use {id} of {}: {cause}", self.source.path().display());
            Error::new(Category::Config, cause, "Fix that method in the Wrekenfile.")
        })?;
        let find = |name: &str| Ok::<_, Error>(file.get(&format!("struct:{name}"))?.map(Struct::for_requests));
        let structs = Definition::gather_structs(method.inputs.iter().map(|input| &input.ty), find)?;
        let (base_url, is_exact) = file.require("about")?;
        Ok(Some(Definition { method, structs, base_url, is_exact }))
    }

    pub fn structs<'a>(&self, roots: impl IntoIterator<Item = &'a Type>) -> Result<Structs> {
        let file = self.file()?;
        Definition::gather_structs(roots, |name| file.get(&format!("struct:{name}")))
    }

    pub fn authentication(&self) -> Result<crate::auth::Described> {
        self.file()?.require("authentication")
    }

    fn file(&self) -> Result<Arc<Compiled>> {
        self.file.clone()?.ok_or_else(|| {
            let (integration, path) = (&self.integration, self.source.path().display());
            let cause = format!("the bundle {integration} is not installed: there is no {path}");
            Error::new(Category::NotFound, cause, "Restore it with `swytchcode bootstrap`.")
        })
    }
}

fn compile(yaml: &str) -> Result<Records, String> {
    let file = swytchcode_wreken::read(yaml)?;
    let mut records = Records::default();
    records.put("authentication", &crate::auth::Described::of(&file));
    let mut outline = Vec::with_capacity(file.methods.len());
    for (id, method) in file.methods {
        records.put(&format!("method:{id}"), &method);
        let Method { summary, operation_id, http, .. } = method.unwrap_or_default();
        let (http_method, endpoint) = http.map(|http| (http.method, http.endpoint)).unzip();
        outline.push(Outline { id, summary, operation_id, http_method, endpoint });
    }
    for (name, body) in &file.structs {
        records.put(&format!("struct:{name}"), body);
    }
    records.put("outline", &outline);
    records.put("about", &(file.base_url, file.is_exact));
    Ok(records)
}

/// The path of a bundle's Wrekenfile. A project made on macOS or Windows may spell its folders in another case.
pub(super) fn locate(root: &Path, integration: &IntegrationId) -> PathBuf {
    let path = |id: &IntegrationId| {
        root.join(INTEGRATIONS).join(&id.project).join(&id.library).join(&id.version).join(WREKENFILE)
    };
    let exact = path(integration);
    if exact.exists() {
        return exact;
    }
    installed(root).iter().find(|other| other.is_named(&integration.to_string())).map_or(exact, path)
}

pub(super) fn installed(root: &Path) -> Vec<IntegrationId> {
    let mut found = Vec::new();
    for (project, folder) in folders(&root.join(INTEGRATIONS)) {
        for (library, folder) in folders(&folder) {
            let versions = folders(&folder).filter(|(_, folder)| folder.join(WREKENFILE).exists());
            found.extend(versions.filter_map(|(version, _)| IntegrationId::new(&project, &library, &version)));
        }
    }
    found.sort();
    found
}

fn folders(parent: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())))
}
