//! Child processes: none inherits a token, and a probe that hangs is given up.

use anyhow::{Context, bail, ensure};

use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    fmt,
    io::{Read, Seek},
    os::unix::ffi::OsStrExt,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

const TOKEN_VARIABLES: [&str; 2] = ["LOOPLENS_TOKEN", "LOOPLENS_TOKEN_FILE"];
/// What the shell sets for itself.
const SHELL_VARIABLES: [&str; 4] = ["_", "SHLVL", "PWD", "OLDPWD"];
/// Generous, for a compiler that lies on a cold network file system.
const PATIENCE: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(2);
const LINES_OF_COMPLAINT: usize = 10;
/// `module` is a shell function, which a service's environment lacks. Some profiles start PATH afresh.
pub const DEFINE_MODULE: &str = r#"type module || { looplens_path=$PATH; . /etc/profile; PATH=$looplens_path:$PATH; unset looplens_path; }"#;

/// The one way to start a program.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for variable in TOKEN_VARIABLES {
        command.env_remove(variable);
    }
    command
}

/// What a command prints if it succeeds; else its complaint is the error.
pub fn probe(command: &mut Command) -> anyhow::Result<Vec<u8>> {
    // Files, because a pipe stays open for as long as anything that the command left running.
    let mut outputs = [tempfile::tempfile()?, tempfile::tempfile()?];
    command
        .stdin(Stdio::null())
        .stdout(outputs[0].try_clone()?)
        .stderr(outputs[1].try_clone()?);
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let start = Instant::now();
    while child.try_wait()?.is_none() {
        if start.elapsed() > PATIENCE {
            child.kill()?;
            child.wait()?;
            bail!("no answer in {} s", PATIENCE.as_secs());
        }
        thread::sleep(POLL);
    }
    let status = child.wait()?;
    let output = &mut outputs[usize::from(!status.success())];
    let mut printed = Vec::new();
    output.rewind()?;
    output.read_to_end(&mut printed)?;
    if !status.success() {
        let complaint = String::from_utf8_lossy(&printed);
        let lines: Vec<&str> = complaint.trim().lines().take(LINES_OF_COMPLAINT).collect();
        bail!(
            "{}",
            if lines.is_empty() {
                status.to_string()
            } else {
                lines.join("\n")
            }
        );
    }
    Ok(printed)
}

/// How an environment differs from ours. `None` removes a variable.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<OsString, Option<OsString>>);

impl Environment {
    /// What a bash line leaves behind.
    pub fn after(&self, line: &str) -> anyhow::Result<Self> {
        let script = format!(
            "{{ {DEFINE_MODULE}; }} >/dev/null 2>&1; {{ {line}\n}} >&2 && exec /usr/bin/env -0"
        );
        let printed = probe(self.command("bash").arg("-c").arg(script))?;
        ensure!(!printed.is_empty(), "it ends the shell");
        let mut changes = Self(env::vars_os().map(|(name, _)| (name, None)).collect());
        for entry in printed.split(|&byte| byte == 0) {
            if let [name, value] = entry
                .splitn(2, |&byte| byte == b'=')
                .map(OsStr::from_bytes)
                .collect::<Vec<_>>()[..]
            {
                changes.set(name, value);
            }
        }
        let is_left_alone = |name: &OsString| {
            TOKEN_VARIABLES
                .iter()
                .chain(&SHELL_VARIABLES)
                .any(|other| name == other)
        };
        changes
            .0
            .retain(|name, value| !is_left_alone(name) && *value != env::var_os(name));
        Ok(changes)
    }

    pub fn get(&self, name: &str) -> Option<OsString> {
        self.0
            .get(OsStr::new(name))
            .cloned()
            .unwrap_or_else(|| env::var_os(name))
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.0.insert(name.into(), Some(value.into()));
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = command(program);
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
