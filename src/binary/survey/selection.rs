//! Finds the functions that a user means by a name.

use crate::{
    binary::{Binary, Symbol, function_names, processor},
    model::{
        Loop,
        figures::{listed, shortened},
    },
};
use regex::Regex;
use std::{collections::BTreeSet, sync::LazyLock};

const MOST_SUGGESTIONS: usize = 5;
const MOST_SUGGESTED_CHARS: usize = 80;
/// From this likeness on, of 1 at most, a name may be what was meant.
const LIKENESS: f64 = 0.8;

/// A procedure and its module, as gfortran, flang and Intel's compilers spell them.
static FORTRAN: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        r"^__(?<module>\w+)_MOD_(?<name>\w+)$",
        r"^_Q(?:M(?<module>[a-z0-9_]+))?(?:[SF][a-z0-9_]*)*P(?<name>[a-z0-9_]+)$",
        r"^(?<module>\w+)_(?:mp|IP)_(?<name>\w+)_$",
        r"^(?<name>[a-z]\w*)_$",
    ]
    .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
});

/// With their clones, their cold parts and their OpenMP regions. In the order of `all`.
pub fn functions_called<'a>(binary: &Binary, all: &[&'a Symbol], name: &str) -> Vec<&'a Symbol> {
    let aliased = binary.addresses_of_symbol(name);
    let respelled = function_names::respelled(name);
    let is_called = |function: &&Symbol| {
        aliased.contains(&function.addresses.start)
            || function.name() == name
            || (function.linker_name()).is_some_and(|linker_name| {
                let whole = without_suffixes(linker_name);
                whole == name || Written::of(whole).answers_to(&respelled)
            })
    };
    let mut chosen = Vec::from_iter(all.iter().copied().filter(is_called));
    // clang up to 16 gives regions only a number, but their function refers to them.
    let is_nameless_region = |function: &&Symbol| {
        let name = function.linker_name().unwrap_or_default();
        !name.is_empty() && function_names::before_outlining(name).is_empty()
    };
    let mut regions = Vec::from_iter(all.iter().copied().filter(is_nameless_region));
    let mut searched = 0;
    while let Some(user) = chosen.get(searched).copied() {
        let is_its = |region: &mut &Symbol| {
            processor::reference(binary, &user.addresses, region.addresses.start).is_some()
        };
        chosen.extend(regions.extract_if(.., is_its));
        searched += 1;
    }
    chosen.sort_by_key(|function| function.addresses.start);
    chosen.dedup();
    chosen
}

pub fn is_written_in(asm: &Loop, name: &str) -> bool {
    let parts = asm.file.as_deref().and_then(|file| file.rsplit_once('.'));
    let written = Written {
        name: asm.function.clone().unwrap_or_default(),
        is_fortran: parts.is_some_and(|(_, ending)| ending.starts_with(['f', 'F'])),
    };
    written.answers_to(&function_names::respelled(name))
}

/// The words of an error.
pub fn no_such_function(all: &[&Symbol], name: &str) -> String {
    let linker_names = all.iter().filter_map(|function| function.linker_name());
    let known = linker_names.map(|it| Written::of(without_suffixes(it)).name);
    let wanted = name.to_lowercase();
    let mut near = Vec::new();
    for known in BTreeSet::from_iter(known) {
        let plain = without_template_arguments(&known).to_lowercase();
        let last = plain.rsplit("::").next().unwrap_or_default();
        let likeness = strsim::jaro(last, &wanted).max(strsim::jaro(&plain, &wanted));
        if likeness >= LIKENESS || plain.contains(&wanted) {
            near.push((likeness, shortened(&known, MOST_SUGGESTED_CHARS)));
        }
    }
    near.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    let near = Vec::from_iter(near.into_iter().take(MOST_SUGGESTIONS).map(|(_, it)| it));
    let hint = if !near.is_empty() {
        format!("; it has {}", listed(near))
    } else if all.iter().any(|function| function.linker_name().is_none()) {
        "; it is stripped of some names, or of all".to_owned()
    } else {
        String::new()
    };
    format!("it has no function named {name:?}{hint}")
}

/// Such as `.constprop.0`, `._omp_fn.1` and `@@GLIBC_2.14`.
fn without_suffixes(linker_name: &str) -> &str {
    linker_name.split(['.', '@']).next().unwrap_or_default()
}

/// A function's name in the source, with its namespace or module.
struct Written {
    name: String,
    is_fortran: bool,
}

impl Written {
    fn of(linker_name: &str) -> Self {
        if let Some(declared) = function_names::of_mangled(linker_name) {
            return Self {
                name: declared.name,
                is_fortran: false,
            };
        }
        let parts = FORTRAN.iter().find_map(|form| form.captures(linker_name));
        let name = match &parts {
            Some(parts) => match parts.name("module") {
                Some(module) => format!("{}::{}", module.as_str(), &parts["name"]),
                None => parts["name"].to_owned(),
            },
            None => linker_name.to_owned(),
        };
        Self {
            name,
            is_fortran: parts.is_some(),
        }
    }

    /// Its scopes and its template arguments may be left out.
    fn answers_to(&self, wanted: &str) -> bool {
        let ends_so = |name: &str, wanted: &str| {
            let before = name.strip_suffix(wanted);
            before.is_some_and(|before| before.is_empty() || before.ends_with("::"))
        };
        if self.is_fortran {
            return ends_so(&self.name.to_lowercase(), &wanted.to_lowercase());
        }
        ends_so(&self.name, wanted) || ends_so(&without_template_arguments(&self.name), wanted)
    }
}

fn without_template_arguments(name: &str) -> String {
    let mut depth = 0_usize;
    let is_outside = |letter: &char| {
        let was_outside = depth == 0;
        match letter {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        was_outside && depth == 0
    };
    name.chars().filter(is_outside).collect()
}
