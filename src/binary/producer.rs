//! The compiler and flags that DWARF records for each source file.

use crate::model::compiler::Family;
use crate::model::{Run, check::MAX_LABEL_CHARS, figures::shortened, labels};
use regex::Regex;
use std::sync::LazyLock;

/// Options that say where files are, and nothing of the code.
const ABOUT_FILES: [&str; 13] = [
    "-o",
    "-c",
    "-I",
    "-L",
    "-l",
    "-M",
    "-Wl,",
    "-isystem",
    "--driver-mode",
    "--intel",
    "-dumpdir",
    "-gsplit-dwarf",
    "-fintrinsic-modules-path",
];
/// Options that ask for remarks, and leave the code as it is.
const ABOUT_REMARKS: [&str; 6] = [
    "-fopt-info",
    "-fsave-optimization-record",
    "-foptimization-record",
    "-Rpass",
    "-qopt-report",
    "-qno-opt-report",
];
/// gcc spells `-march=native` out in a hundred options.
static NATIVE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(-march=\S+) -m.* --param[= ]l2-cache-size=\d+").expect("a valid pattern")
});

#[derive(Debug, Clone, PartialEq)]
pub struct Producer {
    pub family: Option<Family>,
    pub version: String,
    /// clang records them only under `-grecord-command-line`.
    pub flags: Option<String>,
    /// Whether `-march` was given as `native`, which gcc records as the processor's name.
    pub is_native: bool,
}

impl Producer {
    pub fn label(&self, run: &mut Run) {
        let family = self.family.map(|family| family.name());
        let stated = [
            (labels::COMPILER_VERSION, Some(self.version.as_str())),
            (labels::COMPILER, family),
            (labels::FLAGS, self.flags.as_deref()),
        ];
        for (key, value) in stated {
            let value = value.map(|it| shortened(it, MAX_LABEL_CHARS / 2));
            run.labels.extend(value.map(|it| (key.to_owned(), it)));
        }
    }

    pub fn read(text: &str) -> Self {
        let is_native = NATIVE.is_match(text);
        let text = NATIVE.replace(without_disguise(text), "$1");
        let mut words = text.split_whitespace().peekable();
        let mut version = Vec::new();
        // Classic Flang has a dash in its version.
        let is_of_version = |word: &&str| *word == "-" || !word.starts_with(['-', '/']);
        while let Some(word) = words.next_if(is_of_version) {
            version.push(word);
        }
        let mut flags = Vec::new();
        while let Some(word) = words.next() {
            let mut others = ABOUT_FILES.iter().chain(&ABOUT_REMARKS);
            if word.starts_with('-') && !others.any(|start| word.starts_with(start)) {
                flags.push(word);
            }
            // clang writes `-D NAME` as two words.
            if ["-D", "-U", "-x", "--param", "-mllvm"].contains(&word) {
                flags.extend(words.next());
            }
        }
        let flags = flags.join(" ").replace("-x ", "-x");
        let version = version.join(" ");
        Self {
            family: Family::of_version(&version),
            version,
            flags: Some(flags).filter(|flags| !flags.is_empty()),
            is_native,
        }
    }
}

/// For the sake of debuggers, rustc writes `clang LLVM (rustc version …)`.
fn without_disguise(text: &str) -> &str {
    let inner = text.trim().strip_prefix("clang LLVM (");
    inner.and_then(|it| it.strip_suffix(')')).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_producer_gives_its_family_and_the_flags_that_shape_code() {
        for (text, family, flags) in [
            (
                "GNU C17 12.2.0 -march=znver3 -mmmx -mno-xop --param=l1-cache-size=32 \
                 --param=l2-cache-size=512 -g -O3",
                "gcc",
                Some("-march=znver3 -g -O3"),
            ),
            (
                "GNU Fortran2008 12.2.0 -g -O2 -fintrinsic-modules-path /usr/lib/finclude",
                "gfortran",
                Some("-g -O2"),
            ),
            ("Debian clang version 16.0.6 (15~deb12u1)", "clang", None),
            ("Debian flang version 19.1.7", "flang", None),
            (" F90 Flang - 1.5 2017-05-01", "flang", None),
            (
                "clang version 16.0.6 /opt/bin/clang -Ofast -D N=4 -I inc a.c -o a -lm",
                "clang",
                Some("-Ofast -D N=4"),
            ),
            (
                "clang based Intel(R) oneAPI DPC++/C++ Compiler 2025.3.2 --intel -O3 -g a.c",
                "icx",
                Some("-O3 -g"),
            ),
        ] {
            let producer = Producer::read(text);
            assert_eq!(
                (producer.family.map(Family::name), producer.flags.as_deref()),
                (Some(family), flags),
                "{text}"
            );
        }
    }
}
