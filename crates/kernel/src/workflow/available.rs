//! The workflows that could be listed: those in bundles' workflows.json, and the user's own in `.swytchcode/workflows`.

use std::io::ErrorKind;
use std::path::Path;

use swytchcode_json::{Json, Object};

use crate::project::{FOLDER, Snapshot, WORKFLOWS};
use crate::{Category, Error, IntegrationId, Result, files, text};

const MAX_FILE_BYTES: usize = 64 << 20;
/// A misspelt `with` would leave its input to whatever the caller or an earlier reply has under that name.
const STEP_KEYS: [&str; 13] = [
    "canonical_id",
    "select",
    "name",
    "index",
    "integration",
    "with",
    "inputs",
    "description",
    "bind",
    "expose",
    "risk",
    "approval",
    "$comment",
];

pub(crate) struct Available {
    pub id: String,
    pub name: String,
    pub description: String,
    /// The bundle that it comes with. `None` for the user's own.
    pub integration: Option<IntegrationId>,
    pub steps: Vec<Object>,
    /// Why it cannot be added.
    pub unusable: Option<String>,
}

/// The user's own come first. Beside them are the faults of the files that could not be read.
pub(crate) fn available(project: &Snapshot) -> (Vec<Available>, Vec<Error>) {
    let folder = std::fs::read_dir(project.root.join(FOLDER).join("workflows"));
    let mut own: Vec<_> = folder.into_iter().flatten().flatten().map(|file| file.path()).collect();
    own.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    own.sort();
    let bundled = project.installed().into_iter().map(|id| (project.bundle_folder(&id).join(WORKFLOWS), Some(id)));
    let (mut found, mut faults) = (Vec::new(), Vec::new());
    for (path, integration) in own.into_iter().map(|path| (path, None)).chain(bundled) {
        match (read(&path), &integration) {
            (Err(fault), _) => faults.push(fault),
            (Ok(None), _) => {}
            (Ok(Some(file)), None) => {
                found.push(Available::new(&path.file_stem().unwrap_or_default().to_string_lossy(), &file, None));
            }
            (Ok(Some(file)), Some(_)) => {
                let Json::List(all) = file.get("workflows").unwrap_or(&file) else { continue };
                found.extend(
                    all.iter().map(|one| Available::new(text_of(one, "canonical_id"), one, integration.clone())),
                );
            }
        }
    }
    (found, faults)
}

fn read(path: &Path) -> Result<Option<Json>> {
    let bytes = match files::read_limited(path, MAX_FILE_BYTES) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
        other => other.map_err(|cause| Error::io("read", path, &cause))?,
    };
    let malformed = |cause: &dyn std::fmt::Display| {
        Error::new(Category::Config, format!("cannot use {}: {cause}", path.display()), "Fix that file.")
    };
    Json::parse(&text::decode(&bytes).ok_or_else(|| malformed(&text::NOT_TEXT))?)
        .map(Some)
        .map_err(|cause| malformed(&cause))
}

fn text_of<'a>(object: &'a Json, key: &str) -> &'a str {
    object.get(key).and_then(Json::as_str).unwrap_or_default().trim()
}

impl Available {
    pub fn new(id: &str, written: &Json, integration: Option<IntegrationId>) -> Self {
        let steps = if let Some(Json::List(steps)) = written.get("steps") { steps.as_slice() } else { &[] };
        let stray = |step: &Json| {
            let keys = step.as_object().filter(|_| integration.is_none()).into_iter().flat_map(Object::keys);
            keys.map(String::as_str).find(|key| !STEP_KEYS.contains(key)).map(text::quoted)
        };
        let of_step = |(step, position): (&Json, usize)| match text_of(step, "canonical_id") {
            "" => Some(format!("step {position} has an empty canonical_id")),
            _ => stray(step).map(|key| format!("step {position} has the unknown key {key}")),
        };
        let unusable = match (id, steps) {
            ("", _) => Some("it has an empty canonical_id".to_owned()),
            (_, []) => Some("it has no steps".to_owned()),
            _ => steps.iter().zip(0..).find_map(of_step),
        };
        Self {
            id: id.to_owned(),
            name: text_of(written, "name").to_owned(),
            description: ["description", "desc"].map(|key| text_of(written, key)).concat(),
            steps: steps.iter().filter_map(Json::as_object).cloned().collect(),
            integration,
            unusable,
        }
    }
}
