//! Logs each command line that a build gives to a compiler, through scripts that stand in for it.

use super::{
    flags::CommandLine,
    remark_flags::{self, RemarkFlags},
};
use crate::{
    measure::{
        build_folder::plain_folder,
        files,
        node::{Environment, quoted},
    },
    model::{base_name, compiler::is_compiler_name},
    remarks::Remarks,
};
use anyhow::Context;
use std::{
    collections::HashMap,
    env, fs,
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};
use tempfile::TempDir;

const CALLS: &str = "calls";
const ON_PATH: &str = "path";
const REMARKS: &str = "remarks";

pub struct CompilerLog {
    folder: PathBuf,
    /// By each compiler's `identity`.
    remark_flags: HashMap<PathBuf, RemarkFlags>,
    _removed_on_drop: TempDir,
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
    pub fn create(root: &Path) -> anyhow::Result<Self> {
        let scratch = plain_folder(root, ".looplens-compilers-")?;
        let folder = scratch.path().to_owned();
        for name in [CALLS, ON_PATH, REMARKS] {
            fs::create_dir(folder.join(name))?;
        }
        Ok(Self {
            folder,
            remark_flags: HashMap::new(),
            _removed_on_drop: scratch,
        })
    }

    /// It holds for the scripts that are written from now on. What they add is not logged.
    pub fn ask_for_remarks(&mut self, compiler: &Path, flags: RemarkFlags) {
        self.remark_flags.insert(identity(compiler), flags);
    }

    pub fn remarks(&self) -> Remarks {
        remark_flags::collected(&self.folder.join(REMARKS))
    }

    /// A script to give to the build in place of a compiler. It has the compiler's name, since
    /// Makefiles choose flags by that.
    pub fn stand_in(&self, role: &str, compiler: &Path) -> anyhow::Result<PathBuf> {
        let folder = self.folder.join(role);
        fs::create_dir_all(&folder)?;
        let script = folder.join(compiler.file_name().context("a compiler has a name")?);
        let launcher = match self.remark_flags.get(&identity(compiler)) {
            Some(flags) => flags.script(&self.folder.join(REMARKS)) + "with_remarks ",
            None => String::new(),
        };
        // A compiler that calls another by name, as ccache does, must not find a script again.
        let text = format!(
            "#!/usr/bin/env bash\n\
             scripts={scripts}\n\
             PATH=${{PATH//\"$scripts:\"/}}\n\
             {launcher}{compiler} \"$@\" || exit\n\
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

/// Where its links lead, since a build may call it `cc`. Those to ccache lead to no one compiler.
fn identity(compiler: &Path) -> PathBuf {
    let is_compiler = |real: &PathBuf| is_compiler_name(base_name(&real.to_string_lossy()));
    let real = compiler.canonicalize().ok().filter(is_compiler);
    real.unwrap_or_else(|| compiler.to_owned())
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
