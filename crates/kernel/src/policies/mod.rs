//! `swy policy`: editing policies.json, and checking it against the project's tools. Calls are judged in
//! `call/policy`.

mod draft;
mod fields;
mod findings;
mod tools;
mod validate;

use std::path::{Path, PathBuf};

use serde::Serialize;
use swytchcode_json::{Json, Object};
use swytchcode_policy::{Policies, Rule};

pub use self::draft::Draft;
pub use self::findings::{Finding, FindingKind};
use self::tools::Tools;
pub use self::validate::{TestResult, Validation};
use crate::manage::edit::{Document, Edit};
use crate::project::POLICIES;
use crate::project::policies::FORMAT;
use crate::text::{did_you_mean, quoted};
use crate::{Category, Env, Error, Kernel, Result};

/// A policy that was written.
#[derive(Debug, Serialize)]
pub struct AddedPolicy {
    /// Its entry in the file.
    pub policy: Json,
    /// What its author should know.
    pub findings: Vec<Finding>,
}

impl Kernel {
    /// The entries of policies.json, as they are written.
    pub fn list_policies(&self, cwd: &Path) -> Result<Vec<Json>> {
        let root = &self.projects.find(cwd)?.project.root;
        let mut file = open(root)?.members;
        parse(root, &file)?;
        Ok(std::mem::take(entries(root, &mut file)?))
    }

    /// Appends a policy, if it is sound. Unless `force`d, its tools must be installed and have its field.
    pub fn add_policy(&self, cwd: &Path, env: &Env, draft: &Draft, force: bool) -> Result<AddedPolicy> {
        let project = self.snapshot(cwd, env)?;
        let mut edit = Edit::begin(&project.root)?;
        let mut file = open(&project.root)?;
        if parse(&project.root, &file.members)?.rules().any(|rule| rule.id == draft.id) {
            let cause = format!("there is already a policy {}", quoted(&draft.id));
            let next_step = "Choose another --id, or remove that one first with `swytchcode policy remove`.";
            return Err(Error::new(Category::Validation, cause, next_step));
        }
        // A file that has no version keeps none, since a version changes how its patterns see objects.
        if file.members.is_empty() {
            file.members.insert("version".to_owned(), serde_json::json!(2).into());
        }
        let policy = draft.to_json()?;
        entries(&project.root, &mut file.members)?.push(policy.clone());
        let unsound = |cause| Error::new(Category::Validation, cause, "See `swytchcode policy add --help`.");
        let policies = Policies::from_json(&Json::Object(file.members.clone())).map_err(unsound)?;
        let rule = policies.rules().last().ok_or_else(|| Error::internal("the new policy is missing"))?;
        rule.compile().map_err(unsound)?;

        let tools = Tools::of(&project, env)?;
        let mut findings = findings::of_rule(rule, &policies, &tools);
        if !force {
            refuse_dead(rule, &findings, &tools)?;
        }
        findings.extend(validate::run_tests(&policies, &tools).iter().filter_map(TestResult::finding));
        edit.save(file);
        edit.commit().map(|()| AddedPolicy { policy, findings })
    }

    /// Removes all of `ids`, or none. It works on a file with a malformed rule, since that is one way to mend it.
    pub fn remove_policies(&self, cwd: &Path, ids: &[String]) -> Result<()> {
        let root = &self.projects.find(cwd)?.project.root;
        let mut edit = Edit::begin(root)?;
        let mut file = open(root)?;
        let entries = entries(root, &mut file.members)?;
        let known = || entries.iter().filter_map(id_of);
        if let Some(unknown) = ids.iter().find(|id| known().all(|known| known != *id)) {
            let next_step = format!("See them with `swytchcode policy list`.{}", did_you_mean(unknown, known()));
            return Err(Error::new(Category::NotFound, format!("there is no policy {}", quoted(unknown)), next_step));
        }
        entries.retain(|entry| ids.iter().all(|id| id_of(entry) != Some(id)));
        edit.save(file);
        edit.commit()
    }
}

/// A tool that is installed and not listed passes: it is safest to write the policy first.
fn refuse_dead(rule: &Rule, findings: &[Finding], tools: &Tools<'_>) -> Result<()> {
    let refuse = |category, finding: &Finding| {
        Err(Error::new(category, &finding.message, format!("{} To add it anyway, pass --force.", finding.fix)))
    };
    if let Some(target) = rule.targets.iter().chain(rule.trusted_tools()).find(|target| !tools.is_installed(target)) {
        return refuse(Category::NotFound, &findings::dead_target(rule, target, tools));
    }
    let dead_field = findings.iter().find(|finding| finding.kind == FindingKind::DeadField);
    dead_field.map_or(Ok(()), |finding| refuse(Category::Validation, finding))
}

fn path(root: &Path) -> PathBuf {
    root.join(POLICIES)
}

fn open(root: &Path) -> Result<Document> {
    Document::read(path(root), &FORMAT)
}

fn parse(root: &Path, file: &Object) -> Result<Policies> {
    Policies::from_json(&Json::Object(file.clone())).map_err(|cause| FORMAT.malformed(&path(root), cause))
}

fn entries<'a>(root: &Path, file: &'a mut Object) -> Result<&'a mut Vec<Json>> {
    let value = file.entry("policies".to_owned()).or_insert(Json::Null);
    if *value == Json::Null {
        *value = Json::List(Vec::new());
    }
    match value {
        Json::List(entries) => Ok(entries),
        _ => Err(FORMAT.malformed(&path(root), "`policies` must be a list")),
    }
}

fn id_of(entry: &Json) -> Option<&str> {
    entry.get("id")?.as_str()
}
