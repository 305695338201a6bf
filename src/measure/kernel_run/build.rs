//! Compiles the kernels in a temporary folder. Only a kernel's own file gets the flags under test.

use super::Bench;
use crate::{
    measure::{
        build_folder::{SOURCE_FOLDER, SOURCES},
        child,
        node::Compiler,
    },
    model::kernels::Kernel,
};
use include_dir::Dir;
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

const TUNED_FOLDER: &str = "tuned";
const HARNESS_FOLDER: &str = "harness";

impl Bench<'_> {
    /// The program is named after the kernel, so that all builds of one have the same module.
    pub(super) fn program(
        &self,
        kernel: &Kernel,
        is_tuned: bool,
        compiler: &Compiler,
        flag_set: &str,
        flags: &[String],
    ) -> anyhow::Result<PathBuf> {
        let sources = if is_tuned {
            Path::new(SOURCE_FOLDER).join(TUNED_FOLDER)
        } else {
            SOURCE_FOLDER.into()
        };
        let folder = self
            .build_folder
            .path("programs")
            .join(&compiler.name)
            .join(flag_set)
            .join(&sources);
        fs::create_dir_all(&folder)?;
        let program = folder.join(kernel.name);
        let object = folder.join(format!("{}.o", kernel.name));
        // Files of one name would have their unrelated loops paired.
        let source = sources.join(format!(
            "{}{}.c",
            if is_tuned { "packed-" } else { "" },
            kernel.name
        ));
        self.compile(compiler, flags, &source, &object)?;
        let mut harness = self.harness(kernel, compiler)?;
        if is_tuned {
            for name in ["choose", "pack", "pack-columns"] {
                let object = folder.join(name).with_extension("o");
                let source = sources.join(name).with_extension("c");
                self.compile(compiler, flags, &source, &object)?;
                harness.push(object);
            }
        }
        child::run(
            self.command(compiler)
                .arg(object)
                .args(harness)
                .args(flags)
                .args(["-lm", "-o"])
                .arg(&program),
            self.steps.watch,
        )?;
        Ok(program)
    }

    /// Each compiler builds its own, because OpenMP runtimes do not mix.
    fn harness(&self, kernel: &Kernel, compiler: &Compiler) -> anyhow::Result<Vec<PathBuf>> {
        let folder = self.build_folder.path("objects").join(&compiler.name);
        fs::create_dir_all(folder.join("harness/cases"))?;
        let common = SOURCES
            .get_dir(HARNESS_FOLDER)
            .into_iter()
            .flat_map(Dir::files)
            .map(|file| file.path().to_owned());
        let case = Path::new(HARNESS_FOLDER).join(format!("cases/{}.c", kernel.name));
        let mut objects = Vec::new();
        for source in common
            .filter(|path| path.extension().is_some_and(|ending| ending == "c"))
            .chain([case])
        {
            let object = folder.join(&source).with_extension("o");
            if !object.exists() {
                self.compile(
                    compiler,
                    &["-O2".to_owned()],
                    &Path::new(SOURCE_FOLDER).join(source),
                    &object,
                )?;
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
    ) -> anyhow::Result<()> {
        let mut command = self.command(compiler);
        command
            .args(flags)
            .arg(format!("-DINDEX_BITS={}", self.index_bits));
        child::run(
            command.args(["-g", "-c"]).arg(source).arg("-o").arg(object),
            self.steps.watch,
        )
    }

    fn command(&self, compiler: &Compiler) -> Command {
        let mut command = self.build_folder.compile(compiler);
        command.args(compiler.openmp_flags());
        command
    }
}

/// Whether a shortened path is a kernel's, and neither the harness's nor a library's.
pub fn is_kernel_source(file: &str) -> bool {
    let folder = Path::new(file).parent();
    folder == Some(Path::new(SOURCE_FOLDER))
        || folder == Some(&Path::new(SOURCE_FOLDER).join(TUNED_FOLDER))
}
