//! Tells the user's own programs and libraries from those that were installed for them.

use super::Module;
use crate::model::symbols;
use std::path::Path;

/// Compilers' runtimes and the usual numerical libraries, wherever they lie. A compiler that was
/// built from source gives its runtimes debug information.
const WELL_KNOWN: [&str; 20] = [
    "libc",
    "libm",
    "libmvec",
    "libgcc_s",
    "libstdc++",
    "libc++",
    "libc++abi",
    "libgfortran",
    "libquadmath",
    "libflang",
    "libimf",
    "libsvml",
    "libintlc",
    "libifcore",
    "libifcoremt",
    "libblas",
    "libcblas",
    "liblapack",
    "libscalapack",
    "libtbb",
];
const WELL_KNOWN_PREFIXES: [&str; 6] = [
    "libopenblas",
    "libblis",
    "libmkl_",
    "libfftw",
    "libsci_",
    "ld-linux",
];
const VENDORS_FOLDERS: [&str; 8] = [
    "/opt/intel/",
    "/opt/cray/",
    "/opt/nvidia/",
    "/opt/rocm",
    "/nix/store/",
    "/gnu/store/",
    "/cvmfs/",
    "/site-packages/",
];
/// Spack and EasyBuild leave such a folder in each package's prefix.
const PACKAGE_MARKS: [&str; 2] = [".spack", "easybuild"];
/// The same for a conda environment, which many packages share.
const ENVIRONMENT_MARK: &str = "conda-meta";
/// Where the lines of a statically linked runtime with debug information lie.
const RUNTIMES_SOURCES: [&str; 7] = [
    "/libgfortran/",
    "/libgomp/",
    "/libgcc/",
    "/libstdc++-v3/src/",
    "/libstdc++-v3/libsupc++/",
    "/sysdeps/",
    "/glibc-",
];

/// What a process runs counts as the user's, unless it is the loader or a library.
pub fn is_users_program(program: &Module) -> bool {
    program.file().is_some() && !is_well_known(program)
}

pub fn is_users_library(library: &Module, program: &Module) -> bool {
    let path = library.path.to_string_lossy();
    library.file().is_some_and(|file| file.has_debug_info)
        && !library.is_system()
        && !is_well_known(library)
        && !VENDORS_FOLDERS.iter().any(|folder| path.contains(folder))
        && !is_of_other_package(&library.path, &program.path)
}

pub fn is_runtimes_source(file: &str) -> bool {
    RUNTIMES_SOURCES.iter().any(|folder| file.contains(folder))
}

fn is_well_known(module: &Module) -> bool {
    let path = module.path.to_string_lossy();
    let is_listed = |name: &str| {
        WELL_KNOWN.contains(&name) || WELL_KNOWN_PREFIXES.iter().any(|it| name.starts_with(it))
    };
    symbols::is_runtime(&path) || symbols::library(&path).is_some_and(is_listed)
}

/// A package's prefix is the folder above its `lib`.
fn is_of_other_package(library: &Path, program: &Path) -> bool {
    let is_lib = |folder: &&Path| folder.ends_with("lib") || folder.ends_with("lib64");
    let mut prefixes = library.ancestors().filter(is_lib).filter_map(Path::parent);
    prefixes.any(|prefix| {
        let is_package = PACKAGE_MARKS.iter().any(|mark| prefix.join(mark).is_dir());
        prefix.join(ENVIRONMENT_MARK).is_dir() || is_package && !program.starts_with(prefix)
    })
}
