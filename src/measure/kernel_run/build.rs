//! Compiles the kernels in a temporary folder. Only a kernel's own file gets the flags under test.

use crate::{
    measure::{Watch, child, node::Compiler},
    model::kernels::Kernel,
};
use anyhow::Context;
use include_dir::{Dir, include_dir};
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};
use tempfile::TempDir;

static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/kernels");
const SOURCE_FOLDER: &str = "kernels";
const TUNED_FOLDER: &str = "tuned";
const HARNESS_FOLDER: &str = "harness";

pub struct Workshop {
    /// Without symbolic links, as compilers record it.
    root: PathBuf,
    pub index_bits: u32,
    _removed_on_drop: TempDir,
}

impl Workshop {
    pub fn new(index_bits: u32) -> anyhow::Result<Self> {
        let folder = tempfile::Builder::new().prefix("looplens-").tempdir().context("cannot create a build folder")?;
        let root = folder.path().canonicalize()?;
        fs::create_dir(root.join(SOURCE_FOLDER))?;
        SOURCES.extract(root.join(SOURCE_FOLDER)).context("cannot write the kernels' sources")?;
        Ok(Self { root, index_bits, _removed_on_drop: folder })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// The program is named after the kernel, so that all builds of one have the same module.
    pub fn build(
        &self,
        kernel: &Kernel,
        is_tuned: bool,
        compiler: &Compiler,
        flag_set: &str,
        flags: &[String],
        watch: &dyn Watch,
    ) -> anyhow::Result<PathBuf> {
        let sources = if is_tuned { Path::new(SOURCE_FOLDER).join(TUNED_FOLDER) } else { SOURCE_FOLDER.into() };
        let folder = self.root.join("programs").join(&compiler.name).join(flag_set).join(&sources);
        fs::create_dir_all(&folder)?;
        let (program, object) = (folder.join(kernel.name), folder.join(format!("{}.o", kernel.name)));
        // Files of one name would have their unrelated loops paired.
        let source = sources.join(format!("{}{}.c", if is_tuned { "packed-" } else { "" }, kernel.name));
        self.compile(compiler, flags, &source, &object, watch)?;
        let mut harness = self.harness(kernel, compiler, watch)?;
        if is_tuned {
            let packer = folder.join("pack.o");
            self.compile(compiler, flags, &sources.join("pack.c"), &packer, watch)?;
            harness.push(packer);
        }
        child::run(
            self.command(compiler).arg(object).args(harness).args(flags).args(["-lm", "-o"]).arg(&program),
            watch,
        )?;
        Ok(program)
    }

    /// Each compiler builds its own, because OpenMP runtimes do not mix.
    fn harness(&self, kernel: &Kernel, compiler: &Compiler, watch: &dyn Watch) -> anyhow::Result<Vec<PathBuf>> {
        let folder = self.root.join("objects").join(&compiler.name);
        fs::create_dir_all(folder.join("harness/cases"))?;
        let common =
            SOURCES.get_dir(HARNESS_FOLDER).into_iter().flat_map(Dir::files).map(|file| file.path().to_owned());
        let case = Path::new(HARNESS_FOLDER).join(format!("cases/{}.c", kernel.name));
        let mut objects = Vec::new();
        for source in common.filter(|path| path.extension().is_some_and(|ending| ending == "c")).chain([case]) {
            let object = folder.join(&source).with_extension("o");
            if !object.exists() {
                self.compile(compiler, &["-O2".to_owned()], &Path::new(SOURCE_FOLDER).join(source), &object, watch)?;
            }
            objects.push(object);
        }
        Ok(objects)
    }

    fn compile(
        &self,
        compiler: &Compiler,
        flags: &[String],
        source: &Path,
        object: &Path,
        watch: &dyn Watch,
    ) -> anyhow::Result<()> {
        let mut command = self.command(compiler);
        command.args(flags).arg(format!("-DINDEX_BITS={}", self.index_bits));
        child::run(command.args(["-g", "-c"]).arg(source).arg("-o").arg(object), watch)
    }

    fn command(&self, compiler: &Compiler) -> Command {
        let mut command = compiler.compile();
        // A compiler that is killed leaves its temporary files where they are removed.
        command.current_dir(&self.root).env("TMPDIR", &self.root).args(compiler.openmp_flags());
        command
    }

    /// Turns a path in a program's debug information into one like `kernels/spmv.c`.
    pub fn shorten(&self, file: &mut String) {
        if let Ok(inside) = Path::new(file).strip_prefix(&self.root) {
            *file = inside.components().collect::<PathBuf>().display().to_string();
        }
    }
}

/// Whether a shortened path is a kernel's, and neither the harness's nor a library's.
pub fn is_kernel_source(file: &str) -> bool {
    let folder = Path::new(file).parent();
    folder == Some(Path::new(SOURCE_FOLDER)) || folder == Some(&Path::new(SOURCE_FOLDER).join(TUNED_FOLDER))
}
