//! What compiled each source of a build, from the surest witness that there is: the compiler log,
//! then debug information, then `.comment`. The log misses a compiler that is called by its path.

use super::{
    compiler_log::Call,
    flags::{CommandLine, Flags},
    toolchain::Toolchain,
};
use crate::{
    binary::{CompileUnit, Provenance},
    measure::node::{Environment, release_of},
    model::compiler::Release,
};
use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
    time::SystemTime,
};
use walkdir::WalkDir;

/// One source file, or a whole program of which no more is known.
pub struct Compilation {
    pub source: PathBuf,
    pub compiler: Release,
    /// Whether that is one of the toolchain's.
    pub is_asked_compiler: bool,
    pub flags: SeenFlags,
}

pub enum SeenFlags {
    CommandLine(Flags),
    /// Debug information leaves out macros, paths and warnings.
    Recorded(Flags),
    Unknown,
}

/// A program or shared library that the build wrote.
pub struct Linked {
    pub path: PathBuf,
    /// Its own name too.
    pub source_names: BTreeSet<String>,
}

pub struct Observed {
    pub compilations: Vec<Compilation>,
    pub linked: Vec<Linked>,
}

/// Where and when a build ran.
pub struct Observer<'a> {
    pub toolchain: Toolchain<'a>,
    /// Those of the toolchain.
    pub releases: &'a [Release],
    pub environment: &'a Environment,
    pub folder: &'a Path,
    /// The folder of which that is a copy.
    pub original: Option<PathBuf>,
    pub began: SystemTime,
}

type Products = BTreeMap<PathBuf, Provenance>;

impl Compilation {
    pub fn name(&self) -> String {
        file_name(&self.source)
    }
}

impl SeenFlags {
    pub fn known(&self) -> Option<&Flags> {
        match self {
            Self::CommandLine(flags) | Self::Recorded(flags) => Some(flags),
            Self::Unknown => None,
        }
    }
}

impl Observer<'_> {
    pub fn observe(&self, calls: &[Call]) -> Observed {
        let products = self.products();
        let mut compilations = self.logged(calls, &products);
        self.add_units(&mut compilations, &products);
        self.add_comments(&mut compilations, &products);
        let mut linked = Vec::new();
        for (path, product) in products.into_iter().filter(|(_, it)| !it.is_object) {
            let mut source_names = product.source_names;
            source_names.insert(file_name(&path));
            linked.push(Linked { path, source_names });
        }
        Observed {
            compilations,
            linked,
        }
    }

    /// The ELF files that the build wrote.
    fn products(&self) -> Products {
        let mut products = Products::new();
        for entry in WalkDir::new(self.folder).into_iter().flatten() {
            let modified = entry.metadata().ok().and_then(|it| it.modified().ok());
            if entry.file_type().is_file()
                && modified.is_some_and(|time| time >= self.began)
                && !is_build_systems_trial(entry.path())
                && let Some(product) = Provenance::read(entry.path())
            {
                products.insert(entry.into_path(), product);
            }
        }
        products
    }

    fn logged(&self, calls: &[Call], products: &Products) -> Vec<Compilation> {
        let named = BTreeSet::from_iter(products.values().flat_map(|it| &it.source_names));
        let mut identified = HashMap::new();
        // A later call replaces an earlier one, as in a build with profile feedback.
        let mut last = BTreeMap::new();
        for call in calls
            .iter()
            .filter(|it| !is_build_systems_trial(&it.folder))
        {
            let output = call.line.output.as_ref().map(|it| call.folder.join(it));
            for source in &call.line.sources {
                let source = call.folder.join(source);
                // A configure script's trials leave nothing. Real objects may be gone too, into
                // an archive, but then their sources are not.
                let is_real = named.contains(&file_name(&source))
                    || output.as_ref().is_some_and(|it| it.is_file()) && source.exists()
                    || !call.line.links && source.exists();
                if !is_real || output.as_deref() == Some(Path::new("/dev/null")) {
                    continue;
                }
                let compiler: &Release = identified
                    .entry(&call.compiler)
                    .or_insert_with(|| self.identify(&call.compiler));
                let compilation = Compilation {
                    source: source.clone(),
                    compiler: compiler.clone(),
                    is_asked_compiler: self.is_asked(compiler)
                        || self.toolchain.has_program(&call.compiler),
                    flags: if call.is_complete {
                        SeenFlags::CommandLine(call.line.flags.clone())
                    } else {
                        SeenFlags::Unknown
                    },
                };
                last.insert((source, output.clone()), compilation);
            }
        }
        last.into_values().collect()
    }

    /// Units that were compiled elsewhere are a library's.
    fn add_units(&self, compilations: &mut Vec<Compilation>, products: &Products) {
        let logged = names(compilations);
        let is_own = |unit: &CompileUnit| {
            let original = self.original.as_ref();
            unit.folder.starts_with(self.folder)
                || original.is_some_and(|folder| unit.folder.starts_with(folder))
        };
        for unit in products.values().flat_map(|product| &product.units) {
            let compiler = Release::read(&unit.producer.version);
            if !is_own(unit)
                || compiler.family.is_none()
                || logged.contains(&file_name(&unit.source))
            {
                continue;
            }
            compilations.push(Compilation {
                source: unit.source.clone(),
                is_asked_compiler: self.is_asked(&compiler),
                compiler,
                flags: recorded_flags(unit),
            });
        }
    }

    /// Objects come first, since theirs names only their own compiler.
    fn add_comments(&self, compilations: &mut Vec<Compilation>, products: &Products) {
        let mut known = names(compilations);
        let has_compiled = !known.is_empty();
        let usual = LazyCell::new(|| self.toolchain.usual_comment());
        let (objects, linked): (Vec<_>, Vec<_>) = products.iter().partition(|(_, it)| it.is_object);
        for (path, product) in objects.into_iter().chain(linked) {
            // A stripped file is taken for the product of the compilations that are known.
            let is_stripped = product.source_names.is_empty();
            if !known.is_disjoint(&product.source_names) || is_stripped && has_compiled {
                continue;
            }
            let compiler = if product.is_object {
                product.compilers.first().cloned()
            } else {
                usual
                    .as_ref()
                    .and_then(|usual| self.compiler_of_linked(product, usual))
            };
            let Some(compiler) = compiler else { continue };
            let name = product.source_names.first().filter(|_| product.is_object);
            let compilation = Compilation {
                source: name.map_or(path.clone(), PathBuf::from),
                is_asked_compiler: self.is_asked(&compiler),
                compiler,
                flags: SeenFlags::Unknown,
            };
            known.insert(compilation.name());
            compilations.push(compilation);
        }
    }

    /// `usual` is what the asked compiler and the C runtime leave in any program.
    fn compiler_of_linked(&self, product: &Provenance, usual: &[Release]) -> Option<Release> {
        let is_in = |list: &[Release], one: &Release| list.iter().any(|it| it.is_same_as(one));
        let seen = &product.compilers;
        if let Some(other) = seen.iter().find(|it| !is_in(usual, it)) {
            return Some(other.clone());
        }
        let asked = &self.toolchain.compiler.release;
        if is_in(seen, asked) {
            Some(asked.clone())
        } else if is_in(usual, asked) {
            // The asked compiler would have left its name, so it was that of the C runtime.
            seen.first().cloned()
        } else {
            None
        }
    }

    fn identify(&self, compiler: &Path) -> Release {
        release_of(compiler, self.environment).unwrap_or_else(|_| Release {
            text: compiler.display().to_string(),
            family: None,
        })
    }

    fn is_asked(&self, compiler: &Release) -> bool {
        self.releases.iter().any(|asked| asked.is_same_as(compiler))
    }
}

fn recorded_flags(unit: &CompileUnit) -> SeenFlags {
    let Some(text) = &unit.producer.flags else {
        return SeenFlags::Unknown;
    };
    let as_given = |word| match word {
        word if unit.producer.is_native && str::starts_with(word, "-march=") => "-march=native",
        word => word,
    };
    SeenFlags::Recorded(CommandLine::read(text.split(' ').map(as_given)).flags)
}

/// CMake and Meson try the compiler out in folders of their own. CMake keeps the objects of real
/// targets in `CMakeFiles/<target>.dir`.
fn is_build_systems_trial(path: &Path) -> bool {
    let parts = Vec::from_iter(path.iter().map(|part| part.to_string_lossy()));
    parts.iter().any(|part| part == "meson-private")
        || parts
            .windows(2)
            .any(|pair| pair[0] == "CMakeFiles" && !pair[1].ends_with(".dir"))
}

fn names(compilations: &[Compilation]) -> BTreeSet<String> {
    compilations.iter().map(Compilation::name).collect()
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
