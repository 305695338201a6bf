//! The BLAS libraries that a node has without being told.

use super::Compiler;
use crate::measure::files;
use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

const LIBRARIES: [(&str, &str); 3] = [
    ("openblas", "libopenblas.so"),
    ("blis", "libblis.so"),
    ("mkl", "libmkl_rt.so"),
];

/// What a loaded module names comes before the system's.
pub fn discover(root: &Path, compilers: &[Compiler]) -> BTreeMap<String, PathBuf> {
    let variables = |name| {
        compilers
            .iter()
            .filter_map(move |compiler| compiler.variable(name))
    };
    let mut folders: Vec<PathBuf> = variables("LD_LIBRARY_PATH")
        .flat_map(|list| Vec::from_iter(env::split_paths(&list)))
        .collect();
    folders.extend(
        variables("MKLROOT")
            .flat_map(|top| ["lib", "lib/intel64"].map(|below| Path::new(&top).join(below))),
    );
    let multiarch = format!("usr/lib/{}-linux-gnu", env::consts::ARCH);
    folders.extend(
        ["usr/local/lib", &multiarch, "usr/lib64", "usr/lib"].map(|folder| root.join(folder)),
    );
    let find = |(name, stem): (&str, &str)| {
        let is_it = |file: &PathBuf| {
            file.file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with(stem))
        };
        let in_folder = |folder: &PathBuf| {
            files::entries(folder)
                .filter(is_it)
                .find(|file| file.is_file())
        };
        Some((
            name.to_owned(),
            folders
                .iter()
                .filter(|folder| folder.is_absolute())
                .find_map(in_folder)?,
        ))
    };
    LIBRARIES.into_iter().filter_map(find).collect()
}
