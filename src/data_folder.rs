//! The folders of servers, clients and agents, and the private files in them.

use anyhow::{Context, bail};
use std::{
    env, fs, io,
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
};

pub const DATABASE: &str = "looplens.db";
pub const ADMIN_TOKEN: &str = "admin-token";
/// The address of the running server.
pub const URL: &str = "url";

fn xdg(variable: &str, below_home: &str) -> Option<PathBuf> {
    let set = env::var_os(variable)
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    Some(
        set.or_else(|| Some(env::home_dir()?.join(below_home)))?
            .join("looplens"),
    )
}

pub fn default_path() -> Option<PathBuf> {
    xdg("XDG_DATA_HOME", ".local/share")
}

pub fn config_path() -> Option<PathBuf> {
    xdg("XDG_CONFIG_HOME", ".config")
}

pub fn state_path() -> Option<PathBuf> {
    xdg("XDG_STATE_HOME", ".local/state")
}

pub fn host_name() -> String {
    rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .split('.')
        .next()
        .unwrap_or_default()
        .to_owned()
}

pub fn make_private(folder: &Path) -> anyhow::Result<()> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
        .with_context(|| format!("cannot make {}", folder.display()))
}

/// The address of the server that runs on this folder now. A stale address could belong to another
/// user by now.
pub fn running_server(folder: &Path) -> Option<String> {
    let is_held = crate::folder_lock::is_held_here(folder);
    fs::read_to_string(folder.join(URL))
        .ok()
        .filter(|_| is_held)
        .map(|url| url.trim().to_owned())
}

/// `None` where the file does not exist.
pub fn read_secret(path: &Path) -> anyhow::Result<Option<String>> {
    let shown = path.display();
    let Ok(about) = fs::metadata(path) else {
        return Ok(None);
    };
    if about.permissions().mode() & 0o007 != 0 {
        bail!("{shown} holds a token but is open to other users; run: chmod 600 {shown}");
    }
    let secret = fs::read_to_string(path).with_context(|| format!("cannot read {shown}"))?;
    Ok(Some(secret.trim().to_owned()).filter(|secret| !secret.is_empty()))
}

/// Whole or not at all, and readable by its owner alone.
pub fn write_private(folder: &Path, name: &str, text: &str) -> anyhow::Result<()> {
    use std::io::Write;
    let write = || -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(file, "{text}")?;
        file.as_file().sync_all()?;
        Ok(file.persist(folder.join(name)).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", folder.join(name).display()))
}

pub fn is_out_of_space(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
    )
}
