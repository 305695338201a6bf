//! The names of libraries' functions as their callers write them.

use regex::Regex;
use std::sync::LazyLock;

/// The first group of each is the name.
const WRAPPINGS: [&str; 4] = [
    // gfortran's intrinsics, by rank, type and kind.
    r"^_gfortran_(norm2|[a-z_]+?)[0-2]?(?:_\d+)?_[rcil](?:1|2|4|8|10|16)$",
    r"^_gfortran_(\w+)$",
    // glibc's checked functions, and its variants for the processor.
    r"^__(?:ieee754_)?(\w+?)_(?:chk|finite|erms|(?:avx|evex|sse|ssse|fma|sve|simd|generic|a64fx|zva|falkor|thunderx|kunpeng|mops)\w*)$",
    // Fortran's external names, such as those of BLAS.
    r"^([a-z][a-z0-9_]*[a-z0-9])_$",
];

pub fn as_written(symbol: &str) -> String {
    static PATTERNS: LazyLock<[Regex; 4]> =
        LazyLock::new(|| WRAPPINGS.map(|text| Regex::new(text).expect("a valid pattern")));
    let may_be_wrapped = symbol.starts_with('_') || symbol.ends_with('_');
    if !may_be_wrapped {
        return symbol.to_owned();
    }
    let inner = |pattern: &Regex| Some(pattern.captures(symbol)?.get(1)?.as_str());
    PATTERNS.iter().find_map(inner).unwrap_or(symbol).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variants_and_wrappers_have_the_name_in_the_source() {
        for (symbol, name) in [
            ("_gfortran_matmul_r8", "matmul"),
            ("_gfortran_maxloc0_4_r8", "maxloc"),
            ("_gfortran_norm2_r8", "norm2"),
            ("_gfortran_arandom_r8", "arandom"),
            ("_gfortran_internal_pack", "internal_pack"),
            ("__memmove_avx_unaligned_erms", "memmove"),
            ("__memcpy_chk", "memcpy"),
            ("__ieee754_pow_fma", "pow"),
            ("dgemm_", "dgemm"),
            ("cblas_dgemm", "cblas_dgemm"),
            ("__kmpc_barrier", "__kmpc_barrier"),
        ] {
            assert_eq!(as_written(symbol), name);
        }
    }
}
