//! The environment that a set-up line such as `module load intel` leaves behind.

use crate::measure::Watch;
use crate::measure::child::{self, TOKEN_VARIABLES};
use anyhow::ensure;
use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    fmt,
    os::unix::ffi::OsStrExt,
    process::Command,
};

/// What the shell sets for itself.
const SHELL_VARIABLES: [&str; 4] = ["_", "SHLVL", "PWD", "OLDPWD"];
/// `module` is a shell function, which a service's environment lacks. Some profiles start PATH
/// afresh.
pub const DEFINE_MODULE: &str = "type module || \
    { looplens_path=$PATH; . /etc/profile; PATH=$looplens_path:$PATH; unset looplens_path; }";

/// A text as one word of a shell line.
pub fn quoted(text: impl AsRef<OsStr>) -> String {
    let text = text.as_ref().to_string_lossy();
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// How an environment differs from ours. `None` removes a variable.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<OsString, Option<OsString>>);

impl Environment {
    /// What a bash line leaves behind.
    pub fn after(&self, line: &str, watch: Option<&dyn Watch>) -> anyhow::Result<Self> {
        let script = format!(
            "{{ {DEFINE_MODULE}; }} >/dev/null 2>&1; {{ {line}\n}} >&2 && exec /usr/bin/env -0"
        );
        let printed = child::probe_watched(self.command("bash").arg("-c").arg(script), watch)?;
        ensure!(!printed.is_empty(), "it ends the shell");
        let mut changes = BTreeMap::from_iter(env::vars_os().map(|(name, _)| (name, None)));
        for entry in printed.split(|&byte| byte == 0) {
            let mut parts = entry.splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
            if let Some(name) = parts.next()
                && let Some(value) = parts.next()
            {
                changes.insert(name.to_owned(), Some(value.to_owned()));
            }
        }
        for name in TOKEN_VARIABLES.iter().chain(&SHELL_VARIABLES) {
            changes.remove(OsStr::new(name));
        }
        changes.retain(|name, value| *value != env::var_os(name));
        Ok(Self(changes))
    }

    pub fn get(&self, name: &str) -> Option<OsString> {
        match self.0.get(OsStr::new(name)) {
            Some(changed) => changed.clone(),
            None => env::var_os(name),
        }
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.0.insert(name.into(), Some(value.into()));
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = child::command(program);
        for (name, value) in &self.0 {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}

/// Without the values, among which may be a licence key.
impl fmt::Debug for Environment {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_set().entries(self.0.keys()).finish()
    }
}
