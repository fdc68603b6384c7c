//! Choosing and fetching a team's bundle. What the server sends is checked as any other download is.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value};
use swytchcode_json::sha256_hex;
use swytchcode_kernel::manage::check_manifest_entry;
use swytchcode_kernel::{Category, Error, IntegrationId, Result, WORKFLOWS, WREKENFILE, quoted};

use super::server::Offer;
use super::{Address, Server, Teams};
use crate::EXAMPLES;
use crate::convert::Converted;
use crate::source::http::TIMEOUT;

/// The keys of a manifest entry that say how an API is called. The others record the server's own import.
const SETTINGS: [&str; 9] = [
    "production_endpoint",
    "sandbox_endpoint",
    "imported_endpoint",
    "auth",
    "headers",
    "failure",
    "expose",
    "corrections",
    "execution_policy",
];
const PREFIX: &str = "team:";

/// What a team's bundle has beside its Wrekenfile.
pub struct Shared {
    pub id: IntegrationId,
    /// As the manifest records it: `team:URL#project.library`.
    pub source: String,
    pub sha256: String,
    pub settings: Map<String, Value>,
    pub examples: Option<String>,
    pub workflows: Option<String>,
}

/// Whether a manifest's `source` is a team's server.
pub fn is_source(source: &str) -> bool {
    source.starts_with(PREFIX)
}

impl Teams<'_> {
    /// The bundle that a manifest's `source` names, if that is a team's: in `version`, or else in the team's own.
    pub(crate) fn recorded(self, source: &str, version: &str) -> Result<Option<(Shared, Converted)>> {
        let Some((url, key)) = source.strip_prefix(PREFIX).and_then(|rest| rest.split_once('#')) else {
            return Ok(None);
        };
        let address = Address::parse(url)?;
        let server = self.at(&address)?.ok_or_else(|| {
            let next_step = format!("If that is your team's server, run `swytchcode login {address}`.");
            Error::new(
                Category::Auth,
                format!("{} comes from {address}, where you are not logged in", quoted(key)),
                next_step,
            )
        })?;
        let versions = server.offers()?.iter().filter(|offer| offer.id.key().eq_ignore_ascii_case(key));
        let offer = versions.min_by_key(|offer| offer.id.version != version).ok_or_else(|| {
            let next_step = "Ask for it to be installed there, or import it from elsewhere with `swytchcode get`.";
            Error::new(Category::NotFound, format!("{address} no longer has {}", quoted(key)), next_step)
        })?;
        server.fetch(offer).map(Some)
    }
}

impl Server {
    /// The bundle that a user means by a project, a library of one, or a version of that.
    pub(crate) fn named(&self, name: &str) -> Result<Option<&Offer>> {
        // A library's name alone, such as `api`, says nothing of whose key it will be sent.
        let is_meant = |offer: &&Offer| {
            offer.id.is_named(name) && (name.contains('.') || offer.id.project.eq_ignore_ascii_case(name))
        };
        let meant: Vec<&Offer> = self.offers()?.iter().filter(is_meant).collect();
        let libraries: indexmap::IndexSet<String> = meant.iter().map(|offer| offer.id.key()).collect();
        if libraries.len() > 1 {
            let cause = format!("{} has several libraries of {}", self.address, quoted(name));
            let next_step =
                format!("Get each that you need by its name: {:.600}.", Vec::from_iter(libraries).join(", "));
            return Err(Error::new(Category::Validation, cause, next_step));
        }
        Ok(meant.first().copied())
    }

    pub(crate) fn fetch(&self, Offer { id, sha256, .. }: &Offer) -> Result<(Shared, Converted)> {
        #[derive(Deserialize)]
        struct Reply {
            integration: String,
            manifest: Map<String, Value>,
            files: IndexMap<String, String>,
        }
        let unusable = |cause: &dyn std::fmt::Display| {
            let cause = format!("cannot use {id} of {}: {:.600}", self.address, cause.to_string());
            Error::new(Category::Validation, cause, "Nothing was changed. Try again, or tell whoever runs that server.")
        };
        let Reply { integration, manifest: mut settings, mut files } =
            self.ask(&["registry", "bundles", &id.to_string()], &[], TIMEOUT)?;
        // Only names of our own are ever written, so none of the server's becomes a path.
        let [wrekenfile, examples, workflows] = [WREKENFILE, EXAMPLES, WORKFLOWS].map(|name| files.shift_remove(name));
        let wrekenfile = wrekenfile.filter(|text| integration == id.to_string() && sha256_hex(text) == *sha256);
        let wrekenfile = wrekenfile.ok_or_else(|| unusable(&"it is not the bundle that the server lists"))?;
        let mut converted = Converted::of_wrekenfile(wrekenfile).map_err(|cause| unusable(&cause))?;
        for (name, text) in [(EXAMPLES, &examples), (WORKFLOWS, &workflows)] {
            let read = text.as_deref().map(serde_json::from_str::<serde::de::IgnoredAny>).transpose();
            read.map_err(|cause| unusable(&format_args!("its {name} is not JSON: {cause}")))?;
        }
        settings.retain(|key, _| SETTINGS.contains(&key.as_str()));
        check_manifest_entry(&settings).map_err(|cause| unusable(&cause))?;
        converted
            .notes
            .extend(files.keys().map(|name| format!("{} is no file of a bundle, and was left out", quoted(name))));
        let source = format!("{PREFIX}{}#{}", self.address, id.key());
        Ok((Shared { id: id.clone(), source, sha256: sha256.clone(), settings, examples, workflows }, converted))
    }
}
