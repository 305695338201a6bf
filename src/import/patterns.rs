//! Regular expressions that are compiled on first use.

/// Declares each `NAME = pattern;` as a static `Regex`.
macro_rules! patterns {
    ($($(#[$note:meta])* $name:ident = $pattern:expr;)+) => {
        $($(#[$note])* static $name: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a valid pattern"));)+
    };
}
pub(crate) use patterns;
