//! `.swytchcode/integrations/policies.json`. The `swytchcode-policy` crate knows its format.
//!
//! Its rules are compiled into records by their targets, so that a call reads only those that concern its tool.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use swytchcode_json::{Json, Object};
use swytchcode_policy::{Policies, Target};

use crate::cache::{Compiled, Format, Records};
use crate::{Category, Error, Result};

pub(crate) static FORMAT: Format = Format {
    compile,
    store_from_bytes: 4 << 10,
    category: Category::PolicyError,
    next_step: "Fix that in policies.json, and check it with `swytchcode policy validate`. Until then every call is refused.",
};

/// A file that is known to be sound, or none.
pub(crate) struct PolicyFile {
    file: Option<Arc<Compiled>>,
    /// By the positions of their rules. Tools that have the same rules share their compiled patterns.
    parts: Mutex<HashMap<Vec<usize>, Arc<Policies>>>,
}

fn compile(text: &str) -> Result<Records, String> {
    let file = Json::parse(text).map_err(|cause| cause.to_string())?;
    let policies = Policies::from_json(&file)?;
    let mut frame = if let Json::Object(members) = file { members } else { Object::new() };
    let mut written = if let Some(Json::List(rules)) = frame.shift_remove("policies") { rules } else { Vec::new() };
    for rule in &mut written {
        if let Json::Object(members) = rule {
            // Only `policy validate` reads them.
            members.shift_remove("tests");
        }
    }
    // A target's record has `POSITION RULE` for each of its rules, between tabs, which compact JSON never holds.
    let mut by_target: HashMap<&str, Vec<String>> = HashMap::new();
    let mut records = Records::default();
    for (position, (rule, written)) in policies.rules().zip(&written).enumerate() {
        // A rule with many targets is written once, and any other beside its target, where one read finds it.
        let targets: BTreeSet<&str> = rule.targets.iter().chain(rule.trusted_tools()).map(Target::as_str).collect();
        let item = if targets.len() <= 4 {
            format!("{position} {written}")
        } else {
            records.put(&format!("rule:{position}"), written);
            format!("{position} ")
        };
        targets.into_iter().for_each(|target| by_target.entry(target).or_default().push(item.clone()));
    }
    by_target.iter().for_each(|(target, items)| records.put_line(&format!("target:{target}"), &items.join("\t")));
    records.put("frame", &frame);
    Ok(records)
}

impl PolicyFile {
    pub fn new(file: Option<Arc<Compiled>>) -> Self {
        Self { file, parts: Mutex::default() }
    }

    /// The rules that judge this tool, or that trust its replies.
    pub fn concerning(&self, id: &str) -> Result<Arc<Policies>> {
        let Some(file) = &self.file else { return Ok(Arc::default()) };
        let prefixes = id.match_indices('.').filter_map(|(at, _)| id.get(..at)).map(|prefix| format!("{prefix}.*"));
        let targets = prefixes.chain([id, "*"].map(str::to_owned));
        let records = targets.map(|target| file.line(&format!("target:{target}"))).collect::<Result<Vec<_>>>()?;
        let damaged = || Error::internal("a compiled policy cannot be read");
        let mut found = BTreeMap::new();
        for item in records.iter().flatten().flat_map(|record| record.split('\t')) {
            let (position, rule) = item.split_once(' ').ok_or_else(damaged)?;
            found.insert(position.parse::<usize>().map_err(|_| damaged())?, Cow::Borrowed(rule));
        }
        let positions: Vec<usize> = found.keys().copied().collect();
        if let Some(known) = self.parts.lock().get(&positions) {
            return Ok(known.clone());
        }
        for (position, rule) in found.iter_mut().filter(|(_, rule)| rule.is_empty()) {
            *rule = file.line(&format!("rule:{position}"))?.ok_or_else(damaged)?.into();
        }
        let frame = file.line("frame")?.ok_or_else(damaged)?;
        let part = Arc::new(Policies::from_parts(&frame, found.values().map(AsRef::as_ref)).map_err(Error::internal)?);
        Ok(self.parts.lock().entry(positions).or_insert(part).clone())
    }
}
