//! The names of functions, modules and files, without what compilers and systems add to them.

use regex::Regex;
use std::sync::LazyLock;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// `resid._omp_fn.0`, `resid.extracted.7`, `resid(double*, int) [clone .isra.0]` and
/// `__mg_MOD_resid` all give `resid`.
pub fn source_function(symbol: &str) -> &str {
    // Intel's and flang's outlined regions, gfortran's and ifort's modules, flang's procedures.
    static WRAPPED: LazyLock<[Regex; 5]> = LazyLock::new(|| {
        [
            r"^L_(.+?)_+\d+__par_",
            r"^__nv_(.+?)_+(?:PARALLEL_)?F\d+L\d+",
            r"^__\w+?_MOD_(\w+)",
            r"^[a-z0-9_]+_mp_(\w+_)(?:\.|$)",
            r"^_Q(?:[MF]\w+?)?P(\w+)",
        ]
        .map(pattern)
    });
    if !symbol.contains(['.', '(', ' '])
        && !symbol.ends_with('_')
        && !symbol.starts_with(['_', 'L'])
    {
        return symbol;
    }
    let may_be_wrapped =
        symbol.starts_with(['_', 'L']) || symbol.ends_with('_') || symbol.contains("_.");
    let unwrapped = WRAPPED
        .iter()
        .filter(|_| may_be_wrapped)
        .find_map(|wrapped| Some(wrapped.captures(symbol)?.get(1)?.as_str()));
    let name = unwrapped.unwrap_or(symbol);
    let mut depth = 0;
    let mut end = None;
    for (at, byte) in name.bytes().enumerate() {
        match byte {
            b'<' => depth += 1,
            b'>' => depth -= 1,
            b'.' | b'(' | b'[' if at > 0 && depth <= 0 => {
                let is_part_of_name =
                    name[at..].starts_with("(anonymous") || name[..at].ends_with("operator");
                if !is_part_of_name && (byte != b'[' || name[at..].starts_with("[clone")) {
                    end = Some(at);
                    break;
                }
            }
            _ => (),
        }
    }
    let plain = end
        .map_or(name, |at| &name[..at])
        .trim_end_matches(['_', ' ']);
    // clang numbers its outlined regions without naming their function.
    if plain.is_empty() || name.starts_with('.') {
        symbol
    } else {
        plain
    }
}

/// A library without its version, or `None` for an executable,
/// whose name differs from build to build.
pub fn library(module: &str) -> Option<&str> {
    let name = super::base_name(module);
    let stem = name
        .split_once(".so")
        .map(|(stem, _)| stem)
        .or(name.starts_with(['[', '<']).then_some(name))?;
    let version = stem
        .match_indices('-')
        .find(|(at, _)| stem[at + 1..].starts_with(|next: char| next.is_ascii_digit()));
    Some(version.map_or(stem, |(at, _)| &stem[..at]))
}

/// The OpenMP and MPI runtimes, whose loops wait.
pub fn is_runtime(module: &str) -> bool {
    let runtimes = ["libgomp", "libomp", "libiomp", "libnvomp", "libpthread"];
    is_among(&runtimes, module) || is_mpi(module)
}

/// An MPI library, or one of those through which it talks.
pub fn is_mpi(module: &str) -> bool {
    let parts = [
        "libmpi",
        "libopen-pal",
        "libopen-rte",
        "mca_",
        "libpmi",
        "libfabric",
        "libuc",
        "libpsm",
        "libcxi",
        "libibverbs",
        "libmlx",
    ];
    is_among(&parts, module)
}

fn is_among(starts: &[&str], module: &str) -> bool {
    library(module).is_some_and(|name| starts.iter().any(|start| name.starts_with(start)))
}

/// A file whose code is meant to be inlined elsewhere: the user's own headers too.
pub fn is_header(file: &str) -> bool {
    const EXTENSIONS: [&str; 11] = [
        "h", "H", "hh", "hpp", "hxx", "h++", "cuh", "inc", "inl", "ipp", "tpp",
    ];
    let extension = file.rsplit_once('.').map(|(_, extension)| extension);
    extension.is_some_and(|extension| EXTENSIONS.contains(&extension)) || is_library_header(file)
}

/// The standard library's and the compiler's headers, whose code is inlined into the user's loops.
pub fn is_library_header(file: &str) -> bool {
    static HEADER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"^/usr/(include|lib)|/include/c\+\+/|(^|/)([a-z_0-9]+|.*\.tcc|stl_\w+\.h",
            r"|\w*intrin\w*\.h|arm_(neon|sve)\.h|\w+_fortified\.h",
            r"|(random|std_abs|std_function|predefined_ops|move|basic_string",
            r"|char_traits|new_allocator|alloc_traits|allocator|atomic_base",
            r"|unique_ptr|shared_ptr(_base)?|hashtable(_policy)?|functional_hash",
            r"|valarray_\w+|invoke|chrono|stdio2|mathcalls)\.h)$"
        ))
    });
    let is_source = [".c", ".cpp", ".f90", ".cc", ".f", ".F90"]
        .iter()
        .any(|extension| file.ends_with(extension));
    !is_source && HEADER.is_match(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_compilers_name_for_a_function_gives_the_same() {
        let symbols = [
            "resid",
            "resid_",
            "resid._omp_fn.0",
            "resid_._omp_fn.12",
            "resid.extracted.7",
            "resid(double*, int) [clone .isra.0]",
            "resid [clone .cold]",
            "__mg_MOD_resid",
            "mg_mp_resid_",
            "L_resid__1012__par_loop0_2_4",
            "__nv_resid__F1L598_1",
            "_QMmgPresid",
            "__nv_resid__PARALLEL_F1L594_2",
        ];
        assert_eq!(symbols.map(source_function), ["resid"; 13]);
        assert_eq!(
            source_function("ns::f<void (int)>(int)"),
            "ns::f<void (int)>"
        );
        assert_eq!(source_function(".omp_outlined..5"), ".omp_outlined..5");
    }

    #[test]
    fn libraries_lose_their_version() {
        assert_eq!(
            ["libm-2.31.so", "/lib/libm.so.6", "nbody3D"].map(library),
            [Some("libm"), Some("libm"), None]
        );
    }

    #[test]
    fn a_users_header_is_no_library_header() {
        assert!(
            [
                "random.tcc",
                "cmath",
                "stl_vector.h",
                "avx512fintrin.h",
                "/usr/include/eigen3/Redux.h"
            ]
            .into_iter()
            .all(is_library_header)
        );
        assert!(
            !["kernel.hpp", "mg.cpp", "/usr/local/src/app.h", "vector.h"]
                .into_iter()
                .any(is_library_header)
        );
    }
}
