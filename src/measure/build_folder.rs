//! A temporary folder with the C sources that are compiled into the binary.

use super::{node::Compiler, scratch::Scratch};
use crate::model::Run;
use anyhow::Context;
use include_dir::{Dir, include_dir};
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};
use tempfile::TempDir;

pub static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/kernels");
pub const SOURCE_FOLDER: &str = "kernels";

pub struct BuildFolder {
    /// Without symbolic links, as compilers record it.
    root: PathBuf,
    _removed_on_drop: Scratch,
}

impl BuildFolder {
    pub fn new() -> anyhow::Result<Self> {
        let folder = Scratch::new()?;
        let root = folder.path().canonicalize()?;
        fs::create_dir(root.join(SOURCE_FOLDER))?;
        SOURCES
            .extract(root.join(SOURCE_FOLDER))
            .context("cannot write the kernels' sources")?;
        Ok(Self {
            root,
            _removed_on_drop: folder,
        })
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    pub fn compile(&self, compiler: &Compiler) -> Command {
        let mut command = compiler.compile();
        // A compiler that is killed leaves its temporary files where they are removed.
        command.current_dir(&self.root).env("TMPDIR", &self.root);
        command
    }

    pub fn root(&self) -> &Path {
        &self.root
    }
}

/// A temporary folder in `usual`, or in `/tmp` if its path would not survive a build: they split
/// variables at spaces, and `$PATH` at colons.
pub fn plain_folder(usual: &Path, prefix: &str) -> std::io::Result<TempDir> {
    let is_safe = |it: char| it.is_alphanumeric() || "/._-+".contains(it);
    let is_plain = usual.to_str().is_some_and(|it| it.chars().all(is_safe));
    let parent = if is_plain { usual } else { Path::new("/tmp") };
    tempfile::Builder::new().prefix(prefix).tempdir_in(parent)
}

/// Takes a temporary folder out of the paths from debug information, leaving `kernels/spmv.c`.
pub fn shorten_paths(run: &mut Run, folder: &Path) {
    let shorten = |file: &mut String| {
        if let Ok(inside) = Path::new(file).strip_prefix(folder) {
            *file = PathBuf::from_iter(inside.components())
                .display()
                .to_string();
        }
    };
    for asm in &mut run.loops {
        let of_regions = asm.regions.iter_mut().map(|region| &mut region.file);
        let files = asm.file.iter_mut().chain(&mut asm.via).chain(of_regions);
        files.for_each(shorten);
    }
    let calls = run.library_calls.iter_mut();
    calls.flat_map(|call| &mut call.file).for_each(shorten);
}
