//! Which files and functions of two runs are the same ones, going by their names.

use crate::{
    analysis::{source_loop::SourceLoop, studied_run::StudiedRun},
    model::{
        base_name, function_names,
        symbols::{is_header, library},
    },
};
use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
    ops::Range,
};

/// Two files of one name are told apart by up to this many folders above them.
const FOLDERS_COMPARED: usize = 4;

/// One run's source loops in one file of one module.
#[derive(Debug)]
pub struct SourceFile<'a> {
    pub path: &'a str,
    module: Option<&'a str>,
    pub sources: Range<usize>,
    /// The source loops of each named function, in order. So are the functions.
    functions: Vec<Vec<usize>>,
}

/// Two files, by their indices, and the functions that both have.
pub struct FilePair<'s> {
    pub base: usize,
    pub other: usize,
    /// Otherwise only some of their functions show that they are related.
    pub is_by_name: bool,
    pub functions: Vec<FunctionPair<'s>>,
}

/// The source loops of one function in each run.
pub struct FunctionPair<'s> {
    pub base: &'s [usize],
    pub other: &'s [usize],
}

impl<'a> SourceFile<'a> {
    /// `sources` are in the order of their files and lines.
    pub fn all_of(sources: &[SourceLoop<'a>]) -> Vec<Self> {
        let mut files = Vec::new();
        let mut start = 0;
        for loops in
            sources.chunk_by(|a, b| a.path() == b.path() && a.hottest.module == b.hottest.module)
        {
            let range = start..start + loops.len();
            start = range.end;
            let Some(path) = loops[0].path() else {
                continue;
            };
            let mut numbers: HashMap<&str, usize> = HashMap::new();
            let mut functions: Vec<Vec<usize>> = Vec::new();
            for (index, source) in range.clone().zip(loops) {
                let Some(name) = &source.function else {
                    continue;
                };
                let number = *numbers.entry(name).or_insert(functions.len());
                functions.resize_with(functions.len().max(number + 1), Vec::new);
                functions[number].push(index);
            }
            files.push(Self {
                path,
                module: loops[0].hottest.module.as_deref(),
                sources: range,
                functions,
            });
        }
        files
    }

    /// The index of the file that holds a source loop.
    pub fn holding(files: &[Self], source: usize) -> Option<usize> {
        let index = files.partition_point(|file| file.sources.end <= source);
        files
            .get(index)
            .filter(|file| file.sources.contains(&source))
            .map(|_| index)
    }

    /// Its name with some folders above it, and its library. Each build names its executable anew.
    fn key(&self, folders: usize, with_library: bool) -> (&'a str, Option<&'a str>) {
        let cut = self
            .path
            .rmatch_indices(['/', '\\'])
            .nth(folders)
            .map_or(0, |(at, _)| at + 1);
        (
            &self.path[cut..],
            self.module.and_then(library).filter(|_| with_library),
        )
    }
}

/// Takes out of both lists, and gives, the items whose key occurs once in each.
pub fn match_unique<K: Hash + Eq>(
    base: &mut Vec<usize>,
    other: &mut Vec<usize>,
    base_key: impl Fn(usize) -> Option<K>,
    other_key: impl Fn(usize) -> Option<K>,
) -> Vec<(usize, usize)> {
    #[derive(Clone, Copy, Default)]
    struct Holders {
        count: usize,
        position: usize,
    }
    if base.is_empty() || other.is_empty() {
        return Vec::new();
    }
    let mut holders: HashMap<K, [Holders; 2]> = HashMap::with_capacity(other.len());
    let note = |holders: &mut Holders, position| {
        *holders = Holders {
            count: holders.count + 1,
            position,
        }
    };
    for (position, key) in other.iter().map(|item| other_key(*item)).enumerate() {
        if let Some(key) = key {
            note(&mut holders.entry(key).or_default()[1], position);
        }
    }
    for (position, key) in base.iter().map(|item| base_key(*item)).enumerate() {
        if let Some(both) = key.and_then(|key| holders.get_mut(&key)) {
            note(&mut both[0], position);
        }
    }
    const TAKEN: usize = usize::MAX;
    let mut matched = Vec::new();
    for [a, b] in holders
        .into_values()
        .filter(|both| both.iter().all(|side| side.count == 1))
    {
        matched.push((base[a.position], other[b.position]));
        base[a.position] = TAKEN;
        other[b.position] = TAKEN;
    }
    base.retain(|item| *item != TAKEN);
    other.retain(|item| *item != TAKEN);
    matched.sort_unstable();
    matched
}

/// By the name as it stands, and then by ever less of it, since compilers spell names differently.
fn match_names<'n, S: Hash + Eq>(
    base: &mut Vec<usize>,
    other: &mut Vec<usize>,
    base_name: impl Fn(usize) -> (&'n str, S),
    other_name: impl Fn(usize) -> (&'n str, S),
) -> Vec<(usize, usize)> {
    let mut matched = match_unique(
        base,
        other,
        |at| Some(base_name(at)),
        |at| Some(other_name(at)),
    );
    for simplify in [function_names::loose, function_names::short] {
        let simple = |(name, scope): (&str, S)| Some((simplify(name), scope));
        matched.extend(match_unique(
            base,
            other,
            |at| simple(base_name(at)),
            |at| simple(other_name(at)),
        ));
    }
    matched.sort_unstable();
    matched
}

fn name_of<'s>(sources: &'s [SourceLoop], index: usize) -> &'s str {
    sources[index].function.as_deref().unwrap_or_default()
}

/// `base` and `other` index source loops that have no lines.
pub fn match_functions_without_lines<'s>(
    before: &'s [SourceLoop],
    base: &mut Vec<usize>,
    after: &'s [SourceLoop],
    other: &mut Vec<usize>,
) -> Vec<(usize, usize)> {
    let module = |source: &'s SourceLoop| source.hottest.module.as_deref();
    let in_module =
        |sources: &'s [SourceLoop], at| Some((name_of(sources, at), module(&sources[at])));
    let in_library = |sources: &'s [SourceLoop], at| {
        (name_of(sources, at), module(&sources[at]).and_then(library))
    };
    let mut matched = match_unique(
        base,
        other,
        |at| in_module(before, at),
        |at| in_module(after, at),
    );
    matched.extend(match_names(
        base,
        other,
        |at| in_library(before, at),
        |at| in_library(after, at),
    ));
    matched.extend(match_unique(
        base,
        other,
        |at| Some(name_of(before, at)),
        |at| Some(name_of(after, at)),
    ));
    matched
}

/// A function of a run that has found no namesake in its own file.
struct Stray<'s> {
    file: usize,
    loops: &'s [usize],
}

pub fn matched<'s>(base: &'s StudiedRun, other: &'s StudiedRun) -> Vec<FilePair<'s>> {
    let mut pairs = Vec::new();
    let mut is_matched = [
        vec![false; base.sources.len()],
        vec![false; other.sources.len()],
    ];
    for (base_file, other_file) in files_by_name(&base.files, &other.files) {
        let before = &base.files[base_file].functions;
        let after = &other.files[other_file].functions;
        let named = match_names(
            &mut (0..before.len()).collect(),
            &mut (0..after.len()).collect(),
            |at| (name_of(&base.sources, before[at][0]), ()),
            |at| (name_of(&other.sources, after[at][0]), ()),
        );
        let mut functions = Vec::with_capacity(named.len());
        for (a, b) in named {
            is_matched[0][before[a][0]] = true;
            is_matched[1][after[b][0]] = true;
            functions.push(FunctionPair {
                base: &before[a],
                other: &after[b],
            });
        }
        pairs.push(FilePair {
            base: base_file,
            other: other_file,
            is_by_name: true,
            functions,
        });
    }
    let strays = |run: &'s StudiedRun, is_matched: &[bool]| {
        let files = run.files.iter().enumerate();
        let all = files
            .flat_map(|(file, it)| it.functions.iter().map(move |loops| Stray { file, loops }));
        all.filter(|stray| !is_matched[stray.loops[0]])
            .collect::<Vec<_>>()
    };
    pairs.extend(moved_functions(
        base,
        &strays(base, &is_matched[0]),
        other,
        &strays(other, &is_matched[1]),
    ));
    pairs
}

fn files_by_name(before: &[SourceFile], after: &[SourceFile]) -> Vec<(usize, usize)> {
    let mut base: Vec<usize> = (0..before.len()).collect();
    let mut other: Vec<usize> = (0..after.len()).collect();
    let exact =
        |file: &SourceFile<'_>| Some((file.path.to_owned(), file.module.map(str::to_owned)));
    let mut matched = match_unique(
        &mut base,
        &mut other,
        |at| exact(&before[at]),
        |at| exact(&after[at]),
    );
    for with_library in [true, false] {
        for folders in (0..=FOLDERS_COMPARED).rev() {
            let base_key = |at: usize| Some(before[at].key(folders, with_library));
            let other_key = |at: usize| Some(after[at].key(folders, with_library));
            matched.extend(match_unique(&mut base, &mut other, base_key, other_key));
        }
    }
    matched
}

/// Functions whose file was renamed, or that went to another file.
fn moved_functions<'s>(
    base: &'s StudiedRun,
    before: &[Stray<'s>],
    other: &'s StudiedRun,
    after: &[Stray<'s>],
) -> Vec<FilePair<'s>> {
    let file_name = |run: &'s StudiedRun, stray: &Stray| base_name(run.files[stray.file].path);
    let old_name = |at: usize| name_of(&base.sources, before[at].loops[0]);
    let new_name = |at: usize| name_of(&other.sources, after[at].loops[0]);
    let mut old: Vec<usize> = (0..before.len()).collect();
    let mut new: Vec<usize> = (0..after.len()).collect();
    let mut named = match_unique(
        &mut old,
        &mut new,
        |at| Some((old_name(at), file_name(base, &before[at]))),
        |at| Some((new_name(at), file_name(other, &after[at]))),
    );
    named.extend(match_unique(
        &mut old,
        &mut new,
        |at| Some(old_name(at)),
        |at| Some(new_name(at)),
    ));
    if named.is_empty() {
        return Vec::new();
    }
    let file_names = |run: &'s StudiedRun| {
        run.files
            .iter()
            .map(|file| base_name(file.path))
            .collect::<HashSet<_>>()
    };
    let old_files = file_names(base);
    let new_files = file_names(other);
    named.sort_unstable();

    let mut pairs: Vec<FilePair> = Vec::new();
    for (a, b) in named {
        let old = &before[a];
        let new = &after[b];
        let old_file = file_name(base, old);
        let new_file = file_name(other, new);
        let is_renamed = !new_files.contains(old_file) && !old_files.contains(new_file);
        let functions = FunctionPair {
            base: old.loops,
            other: new.loops,
        };
        if old_file != new_file && !looks_moved(&functions, base, other, is_renamed) {
            continue;
        }
        match pairs
            .last_mut()
            .filter(|last| (last.base, last.other) == (old.file, new.file))
        {
            Some(last) => last.functions.push(functions),
            None => pairs.push(FilePair {
                base: old.file,
                other: new.file,
                is_by_name: false,
                functions: vec![functions],
            }),
        }
    }
    pairs
}

/// A function also has loops in each file that is inlined into it, so its name alone proves no
/// move.
fn looks_moved(
    functions: &FunctionPair,
    base: &StudiedRun,
    other: &StudiedRun,
    is_renamed: bool,
) -> bool {
    let before: Vec<&SourceLoop> = functions
        .base
        .iter()
        .map(|index| &base.sources[*index])
        .collect();
    let after: Vec<&SourceLoop> = functions
        .other
        .iter()
        .map(|index| &other.sources[*index])
        .collect();
    if before[0].fingerprint.is_some() && after[0].fingerprint.is_some() {
        // Their texts will decide.
        return true;
    }
    let shapes = |loops: &[&SourceLoop]| -> HashSet<_> {
        loops
            .windows(2)
            .map(|two| (two[1].line() - two[0].line(), two[0].span()))
            .collect()
    };
    match (&before[..], &after[..]) {
        ([old], [new]) => {
            let is_header = [old, new].iter().any(|it| it.path().is_some_and(is_header));
            old.span() == new.span() && (is_renamed || old.span().is_some()) && !is_header
        }
        _ => !shapes(&before).is_disjoint(&shapes(&after)),
    }
}
