//! Holds what a build did against what it was asked to do, and gives the labels that are true.

use super::{
    flags::{Flags, Shortfall, is_about_code, is_tuning},
    observed::{Compilation, Observed, SeenFlags},
    toolchain::Toolchain,
};
use crate::model::{
    Labels, base_name,
    check::MAX_LABEL_CHARS,
    compiler::Release,
    figures::{listed, shortened},
    labels,
    source::is_fortran,
    tuning::Language,
};
use anyhow::bail;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

const MOST_FILES_NAMED: usize = 3;
const CURE_COMPILER: &str = "Have the build use $CC, $CXX and $FC, as in `make -B CC=\"$CC\"`. \
    With CMake, remove the build folder first: its cache keeps the old compiler and flags.";
const CURE_MISSING: &str = "Have the build use $CFLAGS, $CXXFLAGS and $FFLAGS, as in \
    `make -B CFLAGS=\"$CFLAGS\"`. With CMake, remove the build folder first: its cache keeps \
    the old flags.";
const CURE_OVERRIDDEN: &str = "Have the build put $CFLAGS last, or drop its own flag. With CMake, \
    use -DCMAKE_BUILD_TYPE=None, or set -DCMAKE_C_FLAGS_RELEASE=-DNDEBUG.";
const CURE_EXEMPT: &str =
    "Files that are meant to be built otherwise can be listed under the workload's `exempt`.";

pub struct BuildCheck<'a> {
    pub toolchain: Toolchain<'a>,
    /// Those of the toolchain.
    pub releases: Vec<Release>,
    pub observed: Observed,
    pub exempt: &'a [PathBuf],
    /// The temporary folder, whose name is no part of a configuration.
    pub scratch: PathBuf,
}

/// What a result may say of its build.
#[derive(Default)]
pub struct BuildFacts {
    pub labels: Labels,
    pub warnings: Vec<String>,
}

struct Deviation {
    /// Follows the names of the files.
    what: String,
    cure: &'static str,
}

impl BuildCheck<'_> {
    /// Whether some source was compiled as asked, so that the others may be a build tool's.
    pub fn is_partly_as_asked(&self) -> bool {
        let mut all = self.observed.compilations.iter();
        all.any(|compilation| self.deviation(compilation).is_none())
    }

    /// Fails unless the code was built as asked. `loaded` are the files that a run has loaded, if
    /// that is known: what went only into other programs does not count.
    pub fn verify(&self, loaded: &[PathBuf]) -> anyhow::Result<BuildFacts> {
        let mut counted = Vec::new();
        let mut exempted = Vec::new();
        for compilation in self.compilations_behind(loaded) {
            let is_exempt = self
                .exempt
                .iter()
                .any(|it| compilation.source.ends_with(it));
            if is_exempt && self.deviation(compilation).is_some() {
                exempted.push(compilation);
            } else {
                counted.push(compilation);
            }
        }
        self.refuse_deviations(&counted)?;
        let mut facts = self.facts(&counted);
        if !exempted.is_empty() {
            facts.warnings.push(format!(
                "The labels do not hold for {}, which the workload exempts.",
                some_names(&exempted)
            ));
        }
        Ok(facts)
    }

    /// The compiler of each language that the build has.
    pub fn programs(&self) -> BTreeMap<Language, String> {
        let language = |name: String| match name.rsplit_once('.') {
            _ if is_fortran(&name) => Language::Fortran,
            Some((_, "c" | "i")) | None => Language::C,
            Some(_) => Language::Cxx,
        };
        let languages = self
            .observed
            .compilations
            .iter()
            .map(|it| language(it.name()));
        languages
            .map(|it| (it, self.toolchain.program_for(it)))
            .collect()
    }

    pub fn is_asked_compiler(&self, compiler: &Release) -> bool {
        compiler.family.is_none() || self.releases.iter().any(|it| it.is_same_as(compiler))
    }

    /// The error for a program whose own debug information names another compiler.
    pub fn other_compiler(&self, compiler: &Release) -> anyhow::Error {
        let asked = self.asked();
        anyhow::anyhow!(
            "{asked}, but the code that ran was compiled by {}.\n{CURE_COMPILER}",
            compiler.text
        )
    }

    /// The warning for a run that spends its time in a file which the build did not write. It is
    /// an error if the loader took that file in place of the build's own library.
    pub fn unbuilt_module(&self, module: &Path) -> anyhow::Result<String> {
        let module = module.to_string_lossy();
        let name = base_name(&module);
        let is_its_twin = |path: &Path| {
            let stem = library_stem(name);
            stem.is_some() && library_stem(base_name(&path.to_string_lossy())) == stem
        };
        if self.observed.linked.iter().any(|it| is_its_twin(&it.path)) {
            bail!(
                "{}, but most of the time is in {module}, not in the build's own copy of that \
                 library.\nPut the folder of that copy first in LD_LIBRARY_PATH, in the run line.",
                self.asked()
            );
        }
        Ok(format!(
            "Most of its time is in {name}, which the build did not compile, so the labels do \
             not hold for it."
        ))
    }

    fn compilations_behind(&self, loaded: &[PathBuf]) -> Vec<&Compilation> {
        let linked = self.observed.linked.iter();
        let (ran, idle): (Vec<_>, Vec<_>) = linked.partition(|it| loaded.contains(&it.path));
        let is_idle = |name: String| {
            !ran.is_empty()
                && !ran.iter().any(|it| it.source_names.contains(&name))
                && idle.iter().any(|it| it.source_names.contains(&name))
        };
        // A stripped program names only itself, and may hold any source.
        let is_unsure = ran.iter().any(|it| it.source_names.len() == 1);
        let all = self.observed.compilations.iter();
        all.filter(|it| is_unsure || !is_idle(it.name())).collect()
    }

    fn deviation(&self, compilation: &Compilation) -> Option<Deviation> {
        if !compilation.is_asked_compiler {
            return Some(Deviation {
                what: format!("compiled by {}", compilation.compiler.text),
                cure: CURE_COMPILER,
            });
        }
        let mut asked = self.toolchain.asked_flags();
        if let SeenFlags::Recorded(_) = compilation.flags {
            asked = asked.only(|flag| is_about_code(flag) && is_tuning(flag));
        }
        let seen = compilation.flags.known()?;
        Some(match seen.shortfall(&asked)? {
            Shortfall::Missing(flags) => {
                let got = self.for_label(seen).to_string();
                let got = if got.is_empty() { "no flags" } else { &got };
                Deviation {
                    what: format!("compiled without {}, with {got}", flags.join(" ")),
                    cure: CURE_MISSING,
                }
            }
            Shortfall::Overridden { asked, by } => Deviation {
                what: format!("compiled with {by} after {asked}, which overrides it"),
                cure: CURE_OVERRIDDEN,
            },
        })
    }

    fn refuse_deviations(&self, counted: &[&Compilation]) -> anyhow::Result<()> {
        let mut by_deviation: BTreeMap<String, Vec<&Compilation>> = BTreeMap::new();
        let mut cures = Vec::new();
        for &compilation in counted {
            if let Some(Deviation { what, cure }) = self.deviation(compilation) {
                by_deviation.entry(what).or_default().push(compilation);
                if !cures.contains(&cure) {
                    cures.push(cure);
                }
            }
        }
        if by_deviation.is_empty() {
            return Ok(());
        }
        if by_deviation.values().map(Vec::len).sum::<usize>() < counted.len() {
            cures.push(CURE_EXEMPT);
        }
        let seen = by_deviation.iter().take(MOST_FILES_NAMED);
        let seen = seen.map(|(what, files)| format!("{} {what}", some_names(files)));
        bail!(
            "{}, but the build had {}.\n{}",
            self.asked(),
            Vec::from_iter(seen).join("; "),
            cures.join("\n")
        )
    }

    fn asked(&self) -> String {
        let Toolchain {
            compiler, flags, ..
        } = self.toolchain;
        let flags = if flags.is_empty() {
            "no flags".to_owned()
        } else {
            flags.join(" ")
        };
        format!("asked for {} with {flags}", compiler.release.text)
    }

    fn facts(&self, counted: &[&Compilation]) -> BuildFacts {
        let mut facts = BuildFacts::default();
        let compiler = self.toolchain.compiler;
        if counted.is_empty() {
            facts.warnings.push(format!(
                "The build was not seen to compile anything, so nothing shows that {} or its \
                 flags were used.",
                compiler.name
            ));
            return facts;
        }
        facts.label(labels::COMPILER, &compiler.name);
        facts.label(labels::COMPILER_VERSION, &compiler.release.text);
        let is_of_other_suite = |it: &&Compilation| {
            let suites = [&it.compiler, &compiler.release].map(|it| Some(it.family?.suite()));
            matches!(suites, [Some(own), Some(asked)] if own != asked)
        };
        let of_other_suite = Vec::from_iter(counted.iter().copied().filter(is_of_other_suite));
        if let Some(first) = of_other_suite.first() {
            facts.warnings.push(format!(
                "As the node is configured, {} compiled {}.",
                first.compiler.text,
                some_names(&of_other_suite)
            ));
        }
        let (seen, unseen): (Vec<_>, Vec<_>) = counted
            .iter()
            .copied()
            .partition(|it| it.flags.known().is_some());
        if unseen.is_empty() {
            self.add_flags(&seen, &mut facts);
        } else {
            facts.warnings.push(format!(
                "The flags of {} could not be observed, and may not be those of the set {}. \
                 Have the build call $CC, $CXX and $FC.",
                some_names(&unseen),
                self.toolchain.flag_set
            ));
        }
        facts
    }

    /// The label has the flags that every source got.
    fn add_flags(&self, counted: &[&Compilation], facts: &mut BuildFacts) {
        let each = counted.iter().filter_map(|it| it.flags.known());
        let each = Vec::from_iter(each.map(|flags| self.for_label(flags)));
        let Some(first) = each.first() else { return };
        let shared = first.only(|flag| each.iter().all(|flags| flags.has(flag)));
        facts.label(labels::FLAG_SET, self.toolchain.flag_set);
        facts.label(labels::FLAGS, &shared.to_string());
        let all = each.iter().flat_map(Flags::iter);
        let further = BTreeSet::from_iter(all.filter(|it| is_tuning(it) && !shared.has(it)));
        if !further.is_empty() {
            facts.warnings.push(format!(
                "Only some of its sources got {}. The flags label has what all of them got.",
                listed(further)
            ));
        }
    }

    fn for_label(&self, flags: &Flags) -> Flags {
        let scratch = self.scratch.to_string_lossy();
        flags
            .in_force()
            .only(|flag| is_about_code(flag) && !flag.contains(&*scratch))
    }
}

impl BuildFacts {
    fn label(&mut self, key: &str, value: &str) {
        if !value.is_empty() {
            self.labels
                .insert(key.to_owned(), shortened(value, MAX_LABEL_CHARS / 2));
        }
    }
}

/// `libz.so.1.2` gives `libz`.
fn library_stem(name: &str) -> Option<&str> {
    name.split_once(".so").map(|(stem, _)| stem)
}

/// "a.c, b.c, c.c and 4 more".
fn some_names(compilations: &[&Compilation]) -> String {
    let all = BTreeSet::from_iter(compilations.iter().map(|it| it.name()));
    let mut names = Vec::from_iter(all.iter().take(MOST_FILES_NAMED).cloned());
    if all.len() > names.len() {
        names.push(format!("{} more", all.len() - names.len()));
    }
    listed(names)
}
