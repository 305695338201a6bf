//! A function's name as its user writes it, the same whichever compiler spelled it.

use cpp_demangle::DemangleOptions;
use regex::Regex;
use std::sync::LazyLock;

/// What compilers add to the name of the function that they make of an OpenMP region.
const OUTLINED_MARKS: [&str; 6] = [
    "._omp_fn.",
    ".omp_outlined",
    ".omp_task_entry",
    "..omp_par",
    ".extracted",
    ".DIR.OMP.",
];
/// How a template argument that is a lambda's type shows, in mangled names and in DWARF.
const LAMBDA_MARKS: [&str; 4] = ["{lambda", "<lambda", "(lambda at ", "$_"];

/// Each pattern and what takes its place, in order.
static RESPELLINGS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let respellings = [
        (r"\(anonymous namespace\)::|\{anonymous\}::|\[abi:\w+\]", ""),
        (r"\blong long unsigned int\b", "unsigned long long"),
        (r"\b(long|short) unsigned int\b", "unsigned $1"),
        (r"\b(long|short) int\b", "$1"),
        (r"([<,] ?)\([\w: ]+\)(-?\d)", "$1$2"),
        (r"\b(\d+)[uUlL]+\b", "$1"),
        (
            r"\bconst ([\w:]+(?: (?:int|long|char|short|double))*)",
            "$1 const",
        ),
        (r" ([>*&])", "$1"),
        // An empty pack of arguments.
        (r",>", ">"),
    ];
    let compiled = |(pattern, with)| (Regex::new(pattern).expect("a valid pattern"), with);
    respellings.into_iter().map(compiled).collect()
});

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Declared {
    /// Qualified, with template arguments and without parameters.
    pub name: String,
    /// It is a lambda or a local class's method, and `name` is the function around it.
    pub is_local: bool,
}

pub fn is_outlined(name: &str) -> bool {
    OUTLINED_MARKS.iter().any(|mark| name.contains(mark))
}

/// The name before a mark of outlining. Empty where the compiler gave none.
pub fn before_outlining(name: &str) -> &str {
    let marks = OUTLINED_MARKS.iter().filter_map(|mark| name.find(mark));
    &name[..marks.min().unwrap_or(name.len())]
}

/// `None` for a name that is not mangled in the way of C++ or Rust.
pub fn of_mangled(mangled: &str) -> Option<Declared> {
    if let Some(path) = rust_path(mangled) {
        let name = path.split("::{").next().unwrap_or(&path);
        return Some(Declared {
            is_local: name.len() < path.len(),
            name: name.to_owned(),
        });
    }
    // What is local to a function is `_ZZ`, that function, and the rest.
    let encoding = mangled.strip_prefix("_Z")?;
    let outermost = encoding.trim_start_matches('Z');
    let function = format!("_Z{}", outermost.split('.').next()?);
    let (symbol, _) = cpp_demangle::Symbol::with_tail(function.as_bytes()).ok()?;
    let options = DemangleOptions::new().no_params().no_return_type();
    Some(Declared {
        name: respelled(&symbol.demangle_with_options(&options).ok()?),
        is_local: outermost.len() < encoding.len(),
    })
}

/// Without the hash, which changes from build to build.
pub fn rust_path(mangled: &str) -> Option<String> {
    static HASH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"17h[0-9a-f]{16}E(\.|$)").expect("a valid pattern"));
    // Rust's older mangling is C++'s with a hash at its end.
    let is_rust = mangled.starts_with("_R") || HASH.is_match(mangled);
    let demangled = rustc_demangle::try_demangle(mangled).ok();
    demangled.filter(|_| is_rust).map(|it| format!("{it:#}"))
}

/// One spelling for what gcc, clang and the demangler each spell their own way.
pub fn respelled(name: &str) -> String {
    let mut name = without_lambda_types(name);
    if name.contains(['<', '(', '{', '[']) {
        for (pattern, with) in RESPELLINGS.iter() {
            name = pattern.replace_all(&name, *with).into_owned();
        }
    }
    name
}

/// Compilers number lambdas differently, so a template argument that is one becomes `lambda`.
fn without_lambda_types(name: &str) -> String {
    let mut plain = String::new();
    // Where in `plain` the current argument of each open bracket begins.
    let mut arguments: Vec<usize> = Vec::new();
    let mut lambda_depth = None;
    for (at, letter) in name.char_indices() {
        let is_lambda = || LAMBDA_MARKS.iter().any(|mark| name[at..].starts_with(mark));
        if lambda_depth.is_none() && !arguments.is_empty() && is_lambda() {
            lambda_depth = Some(arguments.len());
        }
        let ends_argument = matches!(letter, ',' | '>' | ')' | '}');
        if ends_argument && lambda_depth == Some(arguments.len()) {
            let start = arguments.last().copied().unwrap_or(0);
            let blank = usize::from(plain[start..].starts_with(' '));
            plain.replace_range(start + blank.., "lambda");
            lambda_depth = None;
        }
        plain.push(letter);
        if ends_argument {
            arguments.pop();
        }
        if matches!(letter, '<' | '(' | '{' | ',') {
            arguments.push(plain.len());
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(mangled: &str) -> String {
        of_mangled(mangled).unwrap().name
    }

    #[test]
    fn a_lambda_has_the_name_of_its_function() {
        assert_eq!(name("_ZZ6smoothdENKUllE_clEl"), "smooth");
        assert_eq!(name("_ZZ4mainENK3$_0clEl"), "main");
        assert_eq!(name("_ZZN2ns4stepIfEEvPT_ENKUliE_clEi"), "ns::step<float>");
        let closure = "_ZN7kernels6smooth28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE";
        assert_eq!(name(closure), "kernels::smooth");
    }

    #[test]
    fn template_arguments_read_alike() {
        assert_eq!(name("_ZN12_GLOBAL__N_11fImLm3EEEvv"), "f<unsigned long, 3>");
        assert_eq!(respelled("f<long unsigned int, 3>"), "f<unsigned long, 3>");
        let spellings = [
            "forall<int, smooth(double, int)::<lambda(long int)> >",
            "forall<int, smooth(double, int)::{lambda(long)#1}>",
            "forall<int, smooth(double, int)::$_0>",
            "forall<int, (lambda at kernels.cpp:7:20)>",
        ];
        assert_eq!(spellings.map(respelled), ["forall<int, lambda>"; 4]);
    }
}
