//! The commands that bring bundles into a project and keep them there: `get`, `sync` and `bootstrap`.

mod bootstrap;
mod described;
mod get;
mod matching;
mod sync;

use std::path::Path;

use serde_json::{Map, Value, json};
use swytchcode_json::sha256_hex;
use swytchcode_kernel::manage::{Drift, Install, Integration, Inventory, Repin};
use swytchcode_kernel::{Category, Error, IntegrationId, Result, WORKFLOWS, WREKENFILE, did_you_mean, quoted};
use swytchcode_wreken::Wrekenfile;

pub use self::bootstrap::{Adoption, Restoration};
use self::described::{Described, Files, OTHER_HASHES};
pub use self::get::{GetRequest, Got};
pub use self::matching::Match;
pub use self::sync::Update;
use crate::catalog;
use crate::convert::{Bundle, convert};
use crate::ids::Ids;
use crate::source::Source;
use crate::team::{Server, Teams};

/// The file beside a Wrekenfile that holds example replies by id.
pub const EXAMPLES: &str = "examples.json";
/// In the name of the copy that is kept of an edited file.
const EDITED: &str = ".edited-";

/// Works on one project.
pub struct Importer<'a> {
    /// The project as it is before the command.
    pub inventory: Inventory,
    /// Where the paths that the user typed start.
    pub cwd: &'a Path,
    /// The servers that the user has tokens for.
    pub teams: Teams<'a>,
    /// Whether an API is looked for on the team's server. A source that the manifest records is used either way.
    pub asks_team: bool,
    /// Told of each step that may take a while.
    pub progress: Box<dyn Fn(&str) + 'a>,
}

impl Importer<'_> {
    fn describe(&self, source: &Source, package_version: Option<&str>) -> Result<Described> {
        (self.progress)(&format!("Fetching {source}"));
        let fetched = source.fetch(package_version, &self.inventory.root)?;
        (self.progress)(&format!("Importing {:.1} MB", fetched.bytes.len() as f64 / 1e6));
        let (converted, sha256) = std::thread::scope(|scope| {
            let hashing = scope.spawn(|| sha256_hex(&fetched.bytes));
            (convert(&fetched), hashing.join().unwrap_or_default())
        });
        let converted = converted?;
        if converted.api.operations.is_empty() {
            let why = converted
                .api
                .left_out
                .first()
                .map(|first| format!(": {} was left out, since {}", first.operation, first.reason));
            let cause = format!("{source} describes no operation that can be called{}", why.unwrap_or_default());
            return Err(Error::new(Category::Validation, cause, "Give a description that has `paths`."));
        }
        Ok(Described {
            converted,
            sha256,
            source: fetched.source.recorded(&self.inventory.root),
            name: fetched.source.suggested_name(),
            shared: None,
            package_version: fetched.package_version,
            catalog: None,
        })
    }

    /// The server on which to look for an API.
    fn team(&self) -> Result<Option<Server>> {
        if self.asks_team { self.teams.current().map_err(or_without_team) } else { Ok(None) }
    }

    /// What a user named: an API of the catalog, or any other source.
    fn describe_named(&self, name: &str) -> Result<Described> {
        let Some(entry) = catalog::find(name) else {
            let source = Source::parse(name, self.cwd)?;
            return Ok(Described {
                catalog: catalog::with_source(&source.to_string()),
                ..self.describe(&source, None)?
            });
        };
        let from = |source: &str| self.describe(&Source::parse(source, self.cwd)?, None);
        let described = from(&entry.source).or_else(|fault| {
            let Some(mirror) = &entry.mirror else { return Err(fault) };
            let mut described = from(mirror).map_err(|_| fault.clone())?;
            described
                .converted
                .notes
                .insert(0, format!("this is the directory's copy, which may be older than the vendor's own: {fault}"));
            Ok(described)
        })?;
        Ok(Described { catalog: Some(entry), ..described })
    }

    /// The description that the manifest records: the very one that was imported, or the newest.
    fn describe_recorded(&self, integration: &Integration, as_imported: bool) -> Result<Option<Described>> {
        let Some(source) = recorded_source(integration) else { return Ok(None) };
        if let Some(fetched) = self.teams.recorded(source, &integration.id.version)? {
            return Ok(Some(fetched.into()));
        }
        let version = recorded(integration, "source_version").filter(|_| as_imported);
        self.describe(&Source::parse(source, &self.inventory.root)?, version).map(Some)
    }

    /// The integrations that `names` stand for, or all. A name may also be that of a listed tool.
    fn select(&self, names: &[String]) -> Result<Vec<&Integration>> {
        let all = &self.inventory.integrations;
        let answers_to = |integration: &Integration, name: &str| {
            integration.id.is_named(name) || integration.tools.iter().any(|tool| tool.id == name)
        };
        if let Some(unknown) = names.iter().find(|name| !all.iter().any(|integration| answers_to(integration, name))) {
            let known = all.iter().flat_map(|integration| {
                integration.tools.iter().map(|tool| &*tool.id).chain([&*integration.id.project])
            });
            let next_step =
                format!("See what there is with `swytchcode list integrations`.{}", did_you_mean(unknown, known));
            return Err(Error::new(
                Category::NotFound,
                format!("{} is no integration or listed tool", quoted(unknown)),
                next_step,
            ));
        }
        Ok(all
            .iter()
            .filter(|integration| names.is_empty() || names.iter().any(|name| answers_to(integration, name)))
            .collect())
    }

    /// The install of a new bundle, with all that the manifest records of it. `installed` is the text of the Wrekenfile
    /// that it replaces.
    fn install_of<'i>(
        &self,
        id: IntegrationId,
        (replaces, installed): (Option<&'i Integration>, Option<&str>),
        described: &Described,
        bundle: Bundle,
    ) -> Result<Install<'i>> {
        let (hash, other_hashes) = (bundle_hash(&bundle.wrekenfile), described.other_hashes());
        let recorded = json!({
            "version": id.version,
            "source": described.source,
            "source_version": described.package_version,
            "source_sha256": described.sha256,
            "bundle_sha256": hash,
            OTHER_HASHES: other_hashes,
            "methods": bundle.ids.len(),
            "ids": Some(&bundle.kept_ids).filter(|ids| !ids.is_empty()),
        });
        // Settings are written once. After that, one that is missing was removed by the user.
        let is_first_import = replaces.is_none_or(|old| recorded_source(old).is_none());
        let mut defaults = if is_first_import { described.settings() } else { Map::new() };
        if described.shared.is_none() {
            defaults
                .extend(defaults.get("production_endpoint").cloned().map(|url| ("imported_endpoint".to_owned(), url)));
        }
        let mut files = described.files_with(bundle);
        if let Some(old) = replaces {
            let known = [self::recorded(old, "bundle_sha256"), Some(&hash)];
            files.extend(installed.and_then(|text| copy_if_edited(WREKENFILE, text, known)));
            if described.shared.is_some() {
                let known = [old.manifest.get(OTHER_HASHES), Some(&other_hashes)]
                    .map(|hashes| hashes?.get(WORKFLOWS)?.as_str());
                files.extend(old.read_file(WORKFLOWS)?.and_then(|text| copy_if_edited(WORKFLOWS, &text, known)));
            }
        }
        Ok(Install {
            id,
            replaces,
            files,
            recorded: recorded.as_object().cloned().unwrap_or_default(),
            defaults,
            repins: Vec::new(),
        })
    }
}

/// Another description of the same name would have other ids, so going on without the server is the user's choice.
fn or_without_team(fault: Error) -> Error {
    let next_step = format!("{} To import it from elsewhere, pass --no-team.", fault.report().suggested_action);
    Error::new(fault.category(), fault.to_string(), next_step)
}

/// An install that changes nothing but these files.
fn in_place(integration: &Integration, files: Files) -> Install<'_> {
    let (recorded, defaults) = (Map::new(), Map::new());
    Install { id: integration.id.clone(), replaces: Some(integration), files, recorded, defaults, repins: Vec::new() }
}

/// How `next` would change the listed tools, and their new pins. `earlier` may have the definitions that are pinned.
fn compare(integration: &Integration, earlier: &[&Wrekenfile], next: &Wrekenfile) -> (Vec<Drift>, Vec<Repin>) {
    let (changed, repins): (_, Vec<_>) =
        integration.tools.iter().filter_map(|tool| tool.compare(earlier, next)).unzip();
    (changed, repins.into_iter().flatten().collect())
}

/// A copy of a file that is about to be replaced, unless it is as we wrote it or as it will be.
fn copy_if_edited(name: &str, text: &str, known_hashes: [Option<&str>; 2]) -> Option<(String, Option<String>)> {
    let (hash, (stem, extension)) = (bundle_hash(text), name.split_once('.')?);
    (!known_hashes.contains(&Some(&hash)))
        .then(|| (format!("{stem}{EDITED}{hash:.8}.{extension}"), Some(text.to_owned())))
}

/// Says so where `install` replaces a file that we did not write as it is.
fn edited_notes<'a>(install: &'a Install<'_>) -> impl Iterator<Item = String> + 'a {
    install.files.iter().filter_map(|(name, _)| {
        let what = if name.split_once(EDITED)?.0 == "wrekenfile" { "Wrekenfile" } else { WORKFLOWS };
        Some(format!("the {what} that is replaced was edited by hand or made elsewhere, and is kept as {name}"))
    })
}

fn recorded<'a>(integration: &'a Integration, key: &str) -> Option<&'a str> {
    integration.manifest.get(key)?.as_str()
}

/// A library's entry serves all its versions, and its source is that of the one version which it names.
fn recorded_source(integration: &Integration) -> Option<&str> {
    recorded(integration, "source")
        .filter(|_| recorded(integration, "version").is_none_or(|version| version == integration.id.version))
}

/// Whatever git did to its line ends.
fn bundle_hash(wrekenfile: &str) -> String {
    if wrekenfile.contains('\r') { sha256_hex(wrekenfile.replace("\r\n", "\n")) } else { sha256_hex(wrekenfile) }
}

/// The ids that must stay with their operations: those that the manifest keeps, and those of the installed bundle.
/// Of a bundle that we did not make, only the listed ones matter.
fn known_ids(integration: &Integration, installed: Option<&Wrekenfile>) -> Ids {
    let is_ours = recorded_source(integration).is_some();
    let methods = installed.into_iter().flat_map(|file| &file.methods);
    let methods = methods.filter(|(id, _)| is_ours || integration.tools.iter().any(|tool| tool.id == **id));
    let from_bundle = methods.filter_map(|(id, method)| {
        let http = method.as_ref().ok()?.http.as_ref()?;
        Some((id.clone(), format!("{} {}", http.method, http.endpoint)))
    });
    let from_entries = integration.tools.iter().filter_map(|tool| Some((tool.id.clone(), tool.request()?)));
    from_bundle.chain(from_entries).chain(kept_ids(integration)).collect()
}

/// The manifest's `ids`, with which the same description gives the same bundle again.
fn kept_ids(integration: &Integration) -> Ids {
    let kept = integration.manifest.get("ids").and_then(Value::as_object).into_iter().flatten();
    kept.filter_map(|(id, request)| Some((id.clone(), request.as_str()?.to_owned()))).collect()
}
