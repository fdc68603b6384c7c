//! The three project files, each by itself, so that one that is broken hides no other.

use std::path::Path;
use std::time::Instant;

use super::report::{Check, Finding, Findings};
use crate::cache::{Format, Source};
use crate::project::{MANIFEST, MANIFEST_FORMAT, POLICIES, TOOLING, TOOLING_FORMAT, policies};
use crate::{Env, Result};

/// Which of them are absent or well formed.
pub(super) struct Sound {
    pub tooling: bool,
    pub manifest: bool,
    pub policies: bool,
}

pub(super) fn check(root: &Path, env: &Env, findings: &mut Findings) -> Result<Sound> {
    let home = env.swytchcode_home()?;
    let mut is_sound = |path: &str, format: &'static Format, unchecked: &str| {
        let Err(fault) = Source::new(root.join(path), format).load(home.as_deref(), Instant::now()) else {
            return true;
        };
        let mut finding = Finding::refusal(Check::ProjectFile, &fault);
        finding.fix += &format!(" Then check again: {unchecked} could not be checked.");
        findings.add(finding);
        false
    };
    Ok(Sound {
        tooling: is_sound(TOOLING, &TOOLING_FORMAT, "the tools"),
        manifest: is_sound(MANIFEST, &MANIFEST_FORMAT, "endpoints and credentials"),
        policies: is_sound(POLICIES, &policies::FORMAT, "the policies"),
    })
}
