use std::cell::LazyCell;

use serde::Serialize;
use swytchcode_kernel::manage::{self, Install, Integration, Repin};
use swytchcode_kernel::{Category, Error, Result, WORKFLOWS};

use super::matching::{Match, match_tools};
use super::{Described, Importer, bundle_hash, in_place, known_ids, or_without_team, recorded, recorded_source};
use crate::catalog;
use crate::ids::Ids;
use crate::team::{self, Server};

/// How the missing bundles would be brought back. Nothing is written until [`Importer::restore`].
#[derive(Default, Serialize)]
pub struct Restoration<'a> {
    /// The integrations that come from their recorded source or the team's server, with every listed tool as it was.
    pub restored: Vec<String>,
    /// The integrations that record no source. Their matches need a person's word.
    pub adopted: Vec<Adoption>,
    /// What else a user should know.
    pub notes: Vec<String>,
    #[serde(skip)]
    installs: Vec<Install<'a>>,
}

/// The ids of a 2.x integration, matched to the operations of another description.
#[derive(Debug, Serialize)]
pub struct Adoption {
    /// `project.library@version`
    pub integration: String,
    /// The description that was matched against, if one could be had.
    pub source: Option<String>,
    /// Why none could be had, or what is unusual about it.
    pub notes: Vec<String>,
    /// Each listed tool.
    pub matches: Vec<Match>,
}

impl Restoration<'_> {
    /// Whether carrying it out would install anything.
    pub fn is_empty(&self) -> bool {
        self.installs.is_empty()
    }
}

impl Importer<'_> {
    /// Plans the restoring of the missing bundles of `names`, or of all. `sources` has pairs of a project and the
    /// description to match it against, in place of the catalog's.
    pub fn plan_restoration(&self, names: &[String], sources: &[(String, String)]) -> Result<Restoration<'_>> {
        self.select(&sources.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>())?;
        let (mut plan, team) = (Restoration::default(), LazyCell::new(|| self.team()));
        for integration in self.select(names)?.into_iter().filter(|integration| !integration.is_installed) {
            let given =
                sources.iter().find(|(name, _)| integration.id.is_named(name)).map(|(_, source)| source.as_str());
            let source = recorded_source(integration);
            let is_spoken_for = source.map_or(given.is_some(), team::is_source);
            let copy = if is_spoken_for { Ok(None) } else { teams_copy(integration, &team) };
            let install = match copy {
                Ok(Some(described)) => Some(self.same_again(integration, &described)?),
                Err(fault) if source.is_none() => return Err(fault),
                copy => {
                    let note = |fault| format!("{} comes from its own source: {fault}", integration.id);
                    plan.notes.extend(copy.err().map(note));
                    let described = self.describe_recorded(integration, true)?;
                    described.map(|described| self.same_again(integration, &described)).transpose()?
                }
            };
            if let Some(install) = install {
                let has_changed = source.is_some() && !install.recorded.is_empty();
                let note = "its source has changed, in no listed tool; other methods and their ids may differ";
                plan.notes.extend(has_changed.then(|| format!("{}: {note}", integration.id)));
                plan.installs.push(install);
                plan.restored.push(integration.id.to_string());
                continue;
            }
            let (adoption, install) = self.adopt(integration, given)?;
            plan.adopted.push(adoption);
            plan.installs.extend(install);
        }
        Ok(plan)
    }

    /// Carries the plan out: all of it, or none.
    pub fn restore(&self, plan: &mut Restoration<'_>) -> Result<()> {
        manage::install(&self.inventory.root, std::mem::take(&mut plan.installs)).map(drop)
    }

    fn adopt<'i>(&self, integration: &'i Integration, given: Option<&str>) -> Result<(Adoption, Option<Install<'i>>)> {
        let id = &integration.id;
        // 2.x files some APIs under their company, with the API's own name in the library.
        let entry = [&id.library, &id.project].into_iter().find_map(|name| catalog::find(name));
        let described = match (given, entry) {
            (Some(source), _) => Ok(self
                .describe_named(source)
                .map(|described| Described { catalog: described.catalog.or(entry), ..described })?),
            (None, Some(entry)) => self.describe_named(&entry.name).map_err(|fault| fault.to_string()),
            (None, None) => Err(format!("the catalog has no API named {}", id.project)),
        };
        let described = match described {
            Ok(described) => described,
            Err(why) => {
                let notes = vec![format!("{why}. Give its description with --source {}=SOURCE", id.project)];
                let matches = integration
                    .tools
                    .iter()
                    .map(|tool| Match::none(&tool.id, "there is no description".to_owned()))
                    .collect();
                return Ok((Adoption { integration: id.to_string(), source: None, notes, matches }, None));
            }
        };
        let matches = match_tools(&integration.tools, &id.project, &described.converted.api.operations);
        // An id that was not matched is reserved, so that no operation gets it by chance.
        let known: Ids = matches
            .iter()
            .map(|found| (found.canonical_id.clone(), found.operation.clone().unwrap_or_default()))
            .collect();
        let bundle = described.to_bundle(&id.project, &known);
        let file = bundle.read()?;
        let repin = |id: &String| Some(Repin { id: id.clone(), definition: file.definition(id)?, previous: None });
        let repins: Vec<Repin> = known.keys().filter_map(repin).collect();
        let is_of_use = !repins.is_empty() || integration.tools.is_empty();
        let install = Install { repins, ..self.install_of(id.clone(), (Some(integration), None), &described, bundle)? };
        let source = Some(described.source);
        Ok((
            Adoption { integration: id.to_string(), source, notes: described.converted.notes, matches },
            is_of_use.then_some(install),
        ))
    }

    /// The bundle from its recorded source or from the team, provided that no listed tool would differ.
    fn same_again<'i>(&self, integration: &'i Integration, described: &Described) -> Result<Install<'i>> {
        let bundle = described.to_bundle(&integration.id.project, &known_ids(integration, None));
        let file = bundle.read()?;
        let is_same = recorded(integration, "bundle_sha256") == Some(&bundle_hash(&bundle.wrekenfile));
        let was_missing = |id: &str| {
            is_same
                || integration.manifest.get("ids").is_some_and(|ids| ids.get(id).is_some_and(|request| request == ""))
        };
        let differs = |tool: &&manage::ListedTool| match tool.compare(&[], &file) {
            Some((drift, _)) if drift.removed => !was_missing(&tool.id),
            Some((drift, _)) if drift.definition_changed => true,
            // Without a `definition_hash`, only an unchanged bundle shows that the tool is the same. A project that
            // recorded none has the team's word that this is the version that it names.
            _ => !tool.is_pinned() && !is_same && recorded_source(integration).is_some(),
        };
        let differing: Vec<&str> = integration.tools.iter().filter(differs).map(|tool| tool.id.as_str()).collect();
        if !differing.is_empty() {
            let cause = format!(
                "{} would change listed tools of {}: {:.600}",
                described.source,
                integration.id.key(),
                differing.join(", ")
            );
            let next_step = match recorded_source(integration) {
                Some(_) => "See the changes with `swytchcode diff`, and accept them with `swytchcode sync --accept`."
                    .to_owned(),
                None => format!("Take the team's definitions with `swytchcode get {} --accept`.", integration.id.key()),
            };
            return Err(Error::new(Category::DefinitionChanged, cause, next_step));
        }
        if !is_same || recorded_source(integration).is_none() {
            return self.install_of(integration.id.clone(), (Some(integration), None), described, bundle);
        }
        // A file of the folder that is still there may be the user's own.
        let is_missing = |(name, _): &(String, _)| name != WORKFLOWS || !integration.folder.join(name).exists();
        Ok(in_place(integration, described.files_with(bundle).into_iter().filter(is_missing).collect()))
    }
}

/// The team's bundle of this very version. Where the project has a source of its own, it must be the same to the byte.
fn teams_copy(integration: &Integration, team: &Result<Option<Server>>) -> Result<Option<Described>> {
    let Some(server) = team.as_ref().map_err(Error::clone)? else { return Ok(None) };
    let offer = server.offers().map_err(or_without_team)?.iter().find(|offer| {
        offer.id.is_named(&integration.id.to_string())
            && (recorded_source(integration).is_none() || recorded(integration, "bundle_sha256") == Some(&offer.sha256))
    });
    offer.map(|offer| server.fetch(offer).map(Described::from).map_err(or_without_team)).transpose()
}
