//! Logs each command line that a build gives to a compiler, through scripts that stand in for it.

use super::flags::CommandLine;
use crate::{
    measure::{
        files,
        node::{Environment, quoted},
    },
    model::compiler::is_compiler_name,
};
use anyhow::Context;
use std::{
    env, fs,
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

const CALLS: &str = "calls";
const ON_PATH: &str = "path";

pub struct CompilerLog {
    folder: PathBuf,
}

/// One that succeeded.
pub struct Call {
    pub compiler: PathBuf,
    /// Where it ran.
    pub folder: PathBuf,
    pub line: CommandLine,
    /// False if some arguments were in an `@file` that is gone.
    pub is_complete: bool,
}

impl CompilerLog {
    pub fn create(folder: PathBuf) -> anyhow::Result<Self> {
        fs::create_dir_all(folder.join(CALLS))?;
        fs::create_dir_all(folder.join(ON_PATH))?;
        Ok(Self { folder })
    }

    /// A script to give to the build in place of a compiler. It has the compiler's name, since
    /// Makefiles choose flags by that.
    pub fn stand_in(&self, role: &str, compiler: &Path) -> anyhow::Result<PathBuf> {
        let folder = self.folder.join(role);
        fs::create_dir_all(&folder)?;
        let script = folder.join(compiler.file_name().context("a compiler has a name")?);
        // A compiler that calls another by name, as ccache does, must not find a script again.
        let text = format!(
            "#!/usr/bin/env bash\n\
             scripts={scripts}\n\
             PATH=${{PATH//\"$scripts:\"/}}\n\
             {compiler} \"$@\" || exit\n\
             printf '%s\\0' {compiler} \"$(pwd -P)\" \"$@\" > {calls}/$$.$RANDOM\n",
            scripts = quoted(self.folder.join(ON_PATH)),
            compiler = quoted(compiler),
            calls = quoted(self.folder.join(CALLS)),
        );
        let mut options = fs::File::options();
        options.write(true).create_new(true).mode(0o700);
        options.open(&script)?.write_all(text.as_bytes())?;
        Ok(script)
    }

    /// The environment with a script ahead of each compiler on its PATH, for builds that name
    /// their compiler themselves.
    pub fn covering_path(&self, environment: &Environment) -> anyhow::Result<Environment> {
        let scripts = self.folder.join(ON_PATH);
        let path = environment.get("PATH").unwrap_or_default();
        let folders = env::split_paths(&path).filter(|folder| folder.is_absolute());
        for file in folders.flat_map(files::entries) {
            let name = file.file_name().unwrap_or_default();
            if is_compiler_name(&name.to_string_lossy())
                && !scripts.join(name).exists()
                && which::which(&file).is_ok()
            {
                self.stand_in(ON_PATH, &file)?;
            }
        }
        let mut covered = environment.clone();
        let folders = [scripts].into_iter().chain(env::split_paths(&path));
        covered.set("PATH", env::join_paths(folders)?);
        Ok(covered)
    }

    /// In the order in which they ended.
    pub fn calls(&self) -> anyhow::Result<Vec<Call>> {
        let mut records = Vec::from_iter(files::entries(self.folder.join(CALLS)));
        records.sort_by_cached_key(|file| file.metadata().and_then(|it| it.modified()).ok());
        let mut calls = Vec::new();
        for record in records {
            calls.extend(Call::read(&String::from_utf8_lossy(&fs::read(record)?)));
        }
        Ok(calls)
    }
}

impl Call {
    fn read(record: &str) -> Option<Self> {
        let mut fields = record.split_terminator('\0');
        let compiler = PathBuf::from(fields.next()?);
        let folder = PathBuf::from(fields.next()?);
        let mut words = Vec::new();
        let mut is_complete = true;
        for field in fields {
            let Some(name) = field.strip_prefix('@') else {
                words.push(field.to_owned());
                continue;
            };
            let text = fs::read_to_string(folder.join(name));
            is_complete &= text.is_ok();
            let text = text.unwrap_or_default();
            words.extend(
                text.split_whitespace()
                    .map(|it| it.replace(['"', '\''], "")),
            );
        }
        Some(Self {
            compiler,
            folder,
            line: CommandLine::read(words.iter().map(String::as_str)),
            is_complete,
        })
    }
}
