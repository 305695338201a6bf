//! One name for a function, whichever compiler wrote its symbol.

use super::{Run, source::hash_of, symbols::source_function};
use regex::Regex;
use std::{borrow::Cow, collections::HashSet, sync::LazyLock};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// clang before 17 numbers its OpenMP regions without naming their function.
pub fn is_anonymous(symbol: &str) -> bool {
    symbol.is_empty() || symbol.starts_with('.')
}

/// The name as the source has it. `__physics_MOD_relax` and `physics_mp_relax_` give
/// `physics::relax`; a lambda or a clone gives the function that it came from.
pub fn plain(symbol: &str) -> Cow<'_, str> {
    // gfortran, Intel with its outlined regions, and LLVM's Flang.
    static IN_MODULE: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"^__(\w+?)_MOD_(\w+?)(?:[. ]|$)",
            r"^(?:L_)?([a-z0-9_]+?)_mp_(\w+?)_+(?:\d+__par_|[. ]|$)",
            r"^_QM([a-z0-9_]+)P(\w+)",
        ]
        .map(pattern)
    });
    static LAMBDA: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\{lambda[^{}]*\}|'lambda\d*'\([^()]*\)|\$_\d+|\{\{closure\}\}|\{closure[^{}]*\}")
    });
    static RUST_HASH: LazyLock<Regex> = LazyLock::new(|| pattern(r"::h[0-9a-f]{16}$"));

    let may_be_in_module = symbol.starts_with('_') || symbol.contains("_mp_");
    if may_be_in_module && let Some(parts) = IN_MODULE.iter().find_map(|it| it.captures(symbol)) {
        return format!("{}::{}", &parts[1], &parts[2]).into();
    }
    if !symbol.contains("::") {
        return source_function(symbol).into();
    }
    // Lambdas are numbered in order, so an edit renumbers them, and each compiler has its spelling.
    let numberless = LAMBDA.replace_all(symbol, "{lambda}");
    let unhashed = RUST_HASH.replace(&numberless, "");
    let name = source_function(&unhashed);
    let is_outside_brackets =
        |at: &usize| name[..*at].matches('<').count() == name[..*at].matches('>').count();
    let lambda = name.find("::{lambda}").filter(is_outside_brackets);
    name[..lambda.unwrap_or(name.len())].to_owned().into()
}

/// A plain name without return type, template arguments and case, and with `_` for `::`, as
/// NVIDIA's and AMD's Fortran write it.
pub fn loose(plain: &str) -> String {
    without_types(plain).replace("::", "_")
}

/// The last part of a plain name, without template arguments and case.
pub fn short(plain: &str) -> String {
    without_types(plain)
        .rsplit("::")
        .next()
        .unwrap_or_default()
        .to_owned()
}

fn without_types(plain: &str) -> String {
    let mut depth = 0;
    let mut name = String::new();
    for letter in plain.replace("(anonymous namespace)::", "").chars() {
        match letter {
            '<' => depth += 1,
            '>' => depth -= 1,
            ' ' if depth <= 0 && !name.ends_with("operator") => name.clear(),
            _ if depth <= 0 => name.extend(letter.to_lowercase()),
            _ => (),
        }
    }
    name
}

/// A symbol without what an optimiser's copy adds. Overloads, lambdas and OpenMP regions stay
/// apart.
pub fn instance(symbol: &str) -> &str {
    const COPIES: [&str; 6] = [
        ".isra",
        ".constprop",
        ".part",
        ".cold",
        ".lto_priv",
        ".llvm",
    ];
    let end = COPIES.iter().filter_map(|copy| symbol.find(copy)).min();
    let name = &symbol[..end.unwrap_or(symbol.len())];
    name.strip_suffix(" [clone ").unwrap_or(name)
}

/// The plain names of the functions that a run lists, as sorted hashes.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct FunctionSet(Vec<u32>);

impl FunctionSet {
    pub fn of(run: &Run) -> Self {
        let of_loops = run.loops.iter().filter_map(|asm| asm.function.as_deref());
        let listed = run.functions.iter().map(|function| function.name.as_str());
        let symbols: HashSet<&str> = of_loops.chain(listed).collect();
        let mut hashes: Vec<u32> = symbols
            .into_iter()
            .map(|symbol| Self::hash(&plain(symbol)))
            .collect();
        hashes.sort_unstable();
        hashes.dedup();
        Self(hashes)
    }

    pub fn contains(&self, plain: &str) -> bool {
        self.0.binary_search(&Self::hash(plain)).is_ok()
    }

    fn hash(plain: &str) -> u32 {
        hash_of(plain.as_bytes()) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_fortran_compiler_gives_a_module_procedure_one_name() {
        for symbol in [
            "physics::relax",
            "physics::relax._omp_fn.0",
            "__physics_MOD_relax",
            "__physics_MOD_relax.constprop.0",
            "physics_mp_relax_",
            "physics_mp_relax_.DIR.OMP.PARALLEL.2",
            "L_physics_mp_relax__12__par_loop0_2_0",
            "_QMphysicsPrelax",
        ] {
            assert_eq!(plain(symbol), "physics::relax", "{symbol}");
        }
        assert_eq!(loose(&plain("physics_relax_")), loose("physics::relax"));
        assert_eq!(short("PHYSICS::RELAX"), "relax");
    }

    #[test]
    fn lambdas_lose_their_numbers() {
        let of_gcc =
            "void forall<step(double)::{lambda(long)#2}>(long, step(double)::{lambda(long)#2})";
        let of_clang = "void forall<step(double)::$_7>(long, step(double)::$_7) [clone .cold]";
        assert_eq!(plain(of_gcc), plain(of_clang));
        assert_eq!(short(&plain(of_gcc)), "forall");
        for symbol in [
            "main::{lambda(int)#1}::operator()(int) const",
            "main::$_0::operator()(int) const",
        ] {
            assert_eq!(plain(symbol), "main");
        }
        assert_eq!(
            plain("app::sum::{{closure}}::h0123456789abcdef"),
            "app::sum"
        );
    }

    #[test]
    fn copies_are_one_instance_and_regions_are_not() {
        assert_eq!(instance("f(int) [clone .isra.0]"), "f(int)");
        assert_eq!(instance("f.constprop.1"), "f");
        assert_ne!(instance("f._omp_fn.0"), instance("f._omp_fn.1"));
    }
}
