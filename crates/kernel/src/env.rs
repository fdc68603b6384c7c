use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Error, Result};

/// The environment of one call. The kernel never reads the process's own: a Node worker has another, a call may
/// override it, and reading it while JavaScript writes it is a data race.
#[derive(Debug, Clone)]
pub struct Env {
    /// So few that a scan, which mostly compares lengths, beats a map.
    variables: Arc<[(String, Option<String>)]>,
    /// The names that were asked for. Kept only for a whole environment.
    asked: Option<Arc<Mutex<BTreeSet<String>>>>,
}

impl Env {
    /// This process's environment, for a program that owns its process.
    pub fn of_process() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            (name.to_string_lossy().into_owned(), Some(value.to_string_lossy().into_owned()))
        };
        Self::whole(std::env::vars_os().map(text).collect())
    }

    /// An environment in which every other name is unset.
    pub fn whole(variables: BTreeMap<String, Option<String>>) -> Self {
        Self { variables: variables.into_iter().collect(), asked: Some(Arc::default()) }
    }

    /// An environment that answers only for these names. Copying all of `process.env` costs more than a call, so
    /// the addon passes what [`Self::names_asked`] listed last time, and repeats the call if that falls short.
    pub fn partial(variables: BTreeMap<String, Option<String>>) -> Self {
        Self { variables: variables.into_iter().collect(), asked: None }
    }

    /// The same environment, with `name` set.
    pub fn with(&self, name: &str, value: String) -> Self {
        let others = self.variables.iter().filter(|(own, _)| own != name).cloned();
        Self { variables: others.chain([(name.to_owned(), Some(value))]).collect(), asked: self.asked.clone() }
    }

    /// The names that the kernel looked up in a whole environment.
    pub fn names_asked(&self) -> Option<Vec<String>> {
        self.asked.as_ref().map(|asked| asked.lock().iter().cloned().collect())
    }

    /// The value of `name`, which may be empty.
    pub(crate) fn get(&self, name: &str) -> Result<Option<&str>> {
        let value = self.variables.iter().find(|(own, _)| own == name).map(|(_, value)| value);
        match &self.asked {
            Some(asked) => drop(asked.lock().insert(name.to_owned())),
            None if value.is_none() => return Err(Error::unsupplied_variable(name)),
            None => {}
        }
        Ok(value.and_then(Option::as_deref))
    }

    /// For a call that is about to do what must not be repeated, such as asking a person, and to read on afterwards.
    pub(crate) fn require_whole(&self) -> Result<()> {
        self.asked.as_ref().map(drop).ok_or_else(|| Error::unsupplied_variable("every variable"))
    }

    /// The first of `names` that is set and not empty.
    pub fn first(&self, names: &[&str]) -> Result<Option<&str>> {
        names
            .iter()
            .find_map(|name| self.get(name).map(|value| value.filter(|text| !text.is_empty())).transpose())
            .transpose()
    }

    /// The user's home folder, if there is one.
    pub fn user_home(&self) -> Result<Option<PathBuf>> {
        Ok(self.first(&["HOME", "USERPROFILE"])?.map(PathBuf::from))
    }

    /// Where per-user files live, if anywhere.
    pub fn swytchcode_home(&self) -> Result<Option<PathBuf>> {
        let home = match self.first(&["SWYTCHCODE_HOME"])? {
            Some(home) => std::path::absolute(home).ok(),
            None => self.user_home()?.map(|home| home.join(".swytchcode")),
        };
        Ok(home)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_partial_environment_never_takes_an_unsupplied_name_for_unset() {
        let env = Env::partial([("SET".into(), Some("1".into())), ("UNSET".into(), None)].into());
        assert_eq!(env.first(&["UNSET", "SET"]).unwrap(), Some("1"));
        assert!(env.first(&["OTHER", "SET"]).unwrap_err().needs_whole_env());
    }

    #[test]
    fn a_whole_environment_lists_what_was_asked() {
        let env = Env::whole([("A".into(), Some(String::new())), ("B".into(), None)].into());
        assert_eq!(env.first(&["A", "C"]).unwrap(), None);
        assert_eq!(env.names_asked().unwrap(), ["A", "C"]);
    }
}
