//! A provider, as one project has it: all the integrations that share a name, and so a credential.

use std::sync::Arc;
use std::time::Instant;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use swytchcode_wreken::{CredentialScheme, Wrekenfile};
use url::Url;

use super::catalog;
use super::facts::{Facts, Server, scopes_at};
use crate::call::base_url;
use crate::project::{EntryKind, MANIFEST_FORMAT, Snapshot};
use crate::text::{did_you_mean, quoted, shell_word};
use crate::tool::Tool;
use crate::{Category, Env, Error, IntegrationId, Mode, Result, variable_name};

/// What connecting needs to know of a whole bundle. It is compiled with the bundle.
#[derive(Serialize, Deserialize)]
pub(crate) struct Described {
    /// One method for each server that the methods have.
    samples: Vec<String>,
    security_schemes: Value,
    is_exact: bool,
}

impl Described {
    pub fn of(file: &Wrekenfile) -> Self {
        let mut by_server = IndexMap::from([(None, None)]);
        for (id, method) in &file.methods {
            if let Some(http) = method.as_ref().ok().and_then(|method| method.http.as_ref()) {
                by_server.entry(http.base_url.as_deref()).or_default().get_or_insert(id);
            }
        }
        let samples = by_server.into_values().flatten().cloned().collect();
        Self { samples, security_schemes: file.security_schemes.clone(), is_exact: file.is_exact }
    }
}

pub(super) struct Provider {
    pub project: Arc<Snapshot>,
    pub name: String,
    pub variable: String,
    integrations: Vec<IntegrationId>,
}

/// [`Facts`] from every source, with the scopes to ask for worked out.
pub(super) struct Known {
    pub facts: Facts,
    /// The scopes that the description gives the listed tools.
    pub needed: Vec<String>,
}

impl Provider {
    pub fn all(project: &Arc<Snapshot>) -> Vec<Self> {
        let mut by_name: IndexMap<String, IndexSet<String>> = IndexMap::new();
        for integration in project.pinned().chain(project.installed()) {
            by_name.entry(variable_name(&integration.project)).or_default().insert(integration.to_string());
        }
        let provider = |specs: IndexSet<String>| {
            let integrations: Vec<_> = specs.iter().filter_map(|spec| IntegrationId::parse(spec)).collect();
            let first = integrations.first()?;
            let (name, variable) = (first.project.to_lowercase(), first.key_variable());
            Some(Self { project: project.clone(), name, variable, integrations })
        };
        by_name.into_values().filter_map(provider).collect()
    }

    /// By its own name, or else by that of a library, by its `provider_slug`, or by the catalog's other names for it.
    pub fn find(project: &Arc<Snapshot>, name: &str) -> Result<Self> {
        let mut all = Self::all(project);
        let is_also_named = |provider: &Self| {
            provider.integrations.iter().any(|integration| integration.is_named(name))
                || provider.configured().ok().and_then(|facts| facts.provider_slug).is_some_and(|slug| slug == name)
                || catalog::find(name).is_some_and(|entry| entry.name == provider.name)
        };
        let exact = all.iter().position(|provider| variable_name(&provider.name) == variable_name(name));
        if let Some(index) = exact.or_else(|| all.iter().position(is_also_named)) {
            return Ok(all.swap_remove(index));
        }
        let near = did_you_mean(name, all.iter().map(|provider| provider.name.as_str()));
        let next_step = format!("Import it first with `swytchcode get {}`.{near}", shell_word(name, "NAME"));
        Err(Error::new(Category::NotFound, format!("this project has no provider named {}", quoted(name)), next_step))
    }

    /// Where its calls go in this project's mode, the usual place first. There is at least one.
    pub fn base_urls(&self, env: &Env) -> Result<Vec<Url>> {
        let (mut urls, mut fault) = (Vec::new(), None);
        for integration in &self.integrations {
            let samples = self.project.bundle(integration).authentication().map(|described| described.samples);
            for id in samples.map_err(|error| fault.get_or_insert(error)).unwrap_or_default() {
                let tool = Tool::unlisted(&self.project, integration, &id);
                match tool.and_then(|tool| base_url::configured(self.project.settings.mode, &tool, env)) {
                    Ok(url) => urls.push(url),
                    Err(error) => _ = fault.get_or_insert(error),
                }
            }
        }
        let no_method = || {
            let cause = format!("{} has no method that can run", self.name);
            Error::new(Category::Config, cause, "Use a bundle that describes the API's HTTP interface.")
        };
        if urls.is_empty() { Err(fault.unwrap_or_else(no_method)) } else { Ok(urls) }
    }

    pub fn origins(&self, env: &Env) -> Result<Vec<String>> {
        let origins: IndexSet<_> = self.base_urls(env)?.iter().map(|url| url.origin().ascii_serialization()).collect();
        Ok(origins.into_iter().collect())
    }

    /// Whether its key is sent as basic authentication, going by one method of each server.
    pub fn takes_password(&self) -> bool {
        self.integrations.iter().any(|integration| {
            let samples = self.project.bundle(integration).authentication().map(|described| described.samples);
            let samples = samples.unwrap_or_default();
            let mut tools = samples.iter().filter_map(|id| Tool::unlisted(&self.project, integration, id).ok());
            tools.any(|tool| tool.credentials.places.iter().any(|place| place.scheme == CredentialScheme::Basic))
        })
    }

    /// Its listed tools, but for those that do not load.
    pub fn tools(&self) -> Result<Vec<Arc<Tool>>> {
        let is_ours = |name: &str| variable_name(name) == variable_name(&self.name);
        let may_be_ours = |spec: &String| spec.split('.').next().is_some_and(is_ours);
        let listed = self.project.listed()?.iter().filter(|listed| listed.kind == EntryKind::Method);
        let listed = listed.filter(|listed| listed.integration.as_ref().is_none_or(may_be_ours));
        let tools = listed.filter_map(|listed| Tool::load(&self.project, &listed.id, Instant::now()).ok());
        Ok(tools.filter(|tool| is_ours(&tool.integration.project)).collect())
    }

    /// The manifest comes first, then the description, then the catalog.
    pub fn known(&self, env: &Env) -> Result<Known> {
        let base_urls = self.base_urls(env)?;
        let described: Vec<Described> =
            self.integrations.iter().filter_map(|id| self.project.bundle(id).authentication().ok()).collect();
        let own = self.configured()?;
        // Anyone may import an API of their own as `docs` or `tasks`.
        let is_the_same_api = |entry: &&catalog::Entry| {
            let origin = Url::parse(&entry.production_endpoint).map(|url| url.origin());
            described.iter().any(|bundle| !bundle.is_exact)
                || base_urls.iter().any(|url| Ok(url.origin()) == origin)
                || (own.server.token_url.is_some() && own.server.token_url == entry.auth.server.token_url)
        };
        let libraries = self.integrations.iter().map(|integration| &integration.library);
        let names = own.provider_slug.iter().chain([&self.name]).chain(libraries);
        let entry = names.filter_map(|name| catalog::find(name)).find(is_the_same_api);
        let listed = entry.map(|entry| entry.auth.clone()).unwrap_or_default();

        let for_mode = |facts: &Facts| {
            let sandbox = facts.sandbox.clone().filter(|_| self.project.settings.mode == Mode::Sandbox);
            sandbox.unwrap_or_else(|| facts.server.clone())
        };
        let servers = described.iter().map(|bundle| Server::described(&bundle.security_schemes, base_urls.first()));
        let server = servers.chain([for_mode(&listed)]).fold(for_mode(&own), Server::or);
        let scope_names = listed.scope_names.into_iter().chain(own.scope_names).collect();
        let tools = self.tools()?;
        let (needed, undescribed) = self.described_scopes(&tools, &scope_names)?;
        let by_path = |tool: &Arc<Tool>| {
            let mut tables = [&own.scopes_by_path, &listed.scopes_by_path].into_iter();
            tables.find_map(|table| scopes_at(table, &tool.http.method, &tool.http.endpoint))
        };
        let by_path: Vec<_> = undescribed.iter().map(by_path).collect();
        let covers_all = !tools.is_empty() && by_path.iter().all(Option::is_some);
        // The catalog's scopes are a guess at common use. Those that a user or 2.x wrote are meant.
        let is_meant = !own.scopes.is_empty() && own.scopes != listed.scopes;
        let general = if is_meant {
            own.scopes
        } else if covers_all {
            Vec::new()
        } else {
            listed.scopes
        };
        let particular = needed.iter().cloned().chain(by_path.into_iter().flatten().flatten());
        let scopes: IndexSet<String> = particular.chain(general).collect();
        let facts = Facts {
            server,
            scopes: scopes.into_iter().collect(),
            token_page: own.token_page.or(listed.token_page),
            app_page: own.app_page.or(listed.app_page),
            key_format: own.key_format.or(listed.key_format),
            ..Facts::default()
        };
        Ok(Known { facts, needed })
    }

    /// The scopes of `tools`, and those tools that the description gives none.
    fn described_scopes(
        &self,
        tools: &[Arc<Tool>],
        names: &IndexMap<String, Option<String>>,
    ) -> Result<(Vec<String>, Vec<Arc<Tool>>)> {
        let (mut scopes, mut undescribed) = (IndexSet::new(), Vec::new());
        for tool in tools {
            let definition = self.project.bundle(&tool.integration).definition(&tool.id)?;
            let own = definition.map(|definition| definition.method.scopes).unwrap_or_default();
            undescribed.extend(own.is_empty().then(|| tool.clone()));
            scopes.extend(own.into_iter().filter_map(|scope| names.get(&scope).cloned().unwrap_or(Some(scope))));
        }
        Ok((scopes.into_iter().collect(), undescribed))
    }

    /// What the manifest says. Of several libraries, the first to have a key decides it.
    fn configured(&self) -> Result<Facts> {
        let mut keys = serde_json::Map::new();
        for integration in self.integrations.iter().rev() {
            let auth = self.project.manifest_entry(integration)?.auth.unwrap_or_default();
            keys.extend(auth.for_connecting.into_iter().filter(|(_, value)| !value.is_null() && value != ""));
        }
        Facts::deserialize(Value::Object(keys)).map_err(|cause| {
            let cause = format!("the `auth` of {} in manifest.json is wrong: {cause}", self.name);
            Error::new(MANIFEST_FORMAT.category, cause, "Correct it; docs/credentials.md has its keys.")
        })
    }
}
