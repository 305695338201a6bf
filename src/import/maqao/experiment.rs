//! An experiment's runs from its CSV files: the profile, joined with the static analysis and the
//! totals.

use super::{
    RawRun,
    cqa::{self, Analysis},
    facts::{self, Facts},
    html::Page,
    layout::{FileKind, Folder},
    loops_page, report, stability,
};
use crate::{
    import::{
        File, ImportError, Source,
        limits::Tally,
        loop_columns, loop_table,
        table::{Row, Table},
    },
    model::{Function, Loop, Run, Warning, WarningKind, base_name},
};
use std::collections::{HashMap, HashSet, hash_map::Entry};

type Result<T> = std::result::Result<T, ImportError>;

/// Tells a loop from the others of its experiment. Ids are per module.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LoopKey {
    module: Option<String>,
    asm_id: Option<String>,
}

impl LoopKey {
    pub fn of(asm: &Loop) -> Self {
        Self {
            module: asm.module.clone(),
            asm_id: asm.asm_id.clone(),
        }
    }
}

pub fn read(folder: &Folder) -> Result<Vec<RawRun>> {
    let profiled = folder.runs_with(&FileKind::Loops);
    let mut numbers = folder.runs_with(&FileKind::Expert);
    // A profile without a number is the only run, whatever number its other files have.
    if profiled.contains(&None) {
        numbers.clear();
    }
    numbers.extend(&profiled);
    if numbers.is_empty() {
        return Ok(Vec::new());
    }
    // The CSV export repeats the first run.
    if numbers.len() > 1 {
        numbers.remove(&None);
    }
    let mut reader = RunReader {
        folder,
        has_one_run: numbers.len() == 1,
        analyses: HashMap::new(),
        facts_by_path: HashMap::new(),
    };
    let mut runs = Vec::new();
    let mut tally = Tally::default();
    for number in numbers {
        let raw = reader.read(number)?;
        tally.add_run(&raw.run);
        tally.check(folder.name())?;
        runs.push(raw);
    }
    fill_from_pages(folder, &mut runs)?;
    if is_stability(folder, runs.len()) {
        return Ok(vec![stability::fold(folder.name(), &runs)?]);
    }
    Ok(runs)
}

fn is_stability(folder: &Folder, runs: usize) -> bool {
    // Asking for a file notes it as used, so that it is kept with the import.
    let manifest = folder.get(FileKind::Manifest, None);
    if let Some(manifest) = manifest.filter(|_| runs > 1) {
        return manifest.text().contains("report_type;stability");
    }
    let index = folder.path_of(FileKind::Page(Page::Index));
    index.is_some_and(|path| path.contains("_stability_"))
        && folder.page(Page::Index).is_some()
        && runs > 1
}

/// Reads the runs of one experiment, and the files that they share only once.
struct RunReader<'a> {
    folder: &'a Folder<'a>,
    has_one_run: bool,
    analyses: HashMap<LoopKey, Analysis>,
    facts_by_path: HashMap<&'a str, Facts>,
}

impl<'a> RunReader<'a> {
    fn read(&mut self, number: Option<u32>) -> Result<RawRun> {
        let mut facts = self.facts(number)?;
        let mut loops;
        let mut expert = HashMap::new();
        let mut warning = None;
        match self.folder.own(FileKind::Loops, number) {
            Some(profile) => {
                loops = loops_of(Some(profile))?;
                let beside = loops_of(self.file_of(FileKind::Expert, number))?;
                warning = complete(&mut loops, &beside, profile);
                expert = by_key(beside);
            }
            None => loops = loops_of(self.folder.own(FileKind::Expert, number))?,
        }
        let mut compilation = None;
        for asm in &mut loops {
            let analysis = self.analysis(asm)?;
            // CQA's own vector metrics come first, and its estimates last.
            asm.vec_ratio_pct = analysis.figures.vec_ratio_pct.or(asm.vec_ratio_pct);
            asm.vec_len_use_pct = analysis.figures.vec_len_use_pct.or(asm.vec_len_use_pct);
            if let Some(other) = expert.get(&LoopKey::of(asm)) {
                fill_static(asm, other);
            }
            fill_static(asm, &analysis.figures);
            asm.per_iteration
                .clone_from(&analysis.figures.per_iteration);
            asm.mix.clone_from(&analysis.figures.mix);
            asm.strides.clone_from(&analysis.figures.strides);
            if compilation.is_none()
                && let Some(line) = &analysis.compilation
            {
                let module = asm.module.as_deref().unwrap_or_default();
                compilation = Some(format!("{module}: {line}"));
            }
        }
        if let Some(compilation) = compilation {
            facts.add(facts::CQA_COMPILATION, &compilation);
        }
        let name = match facts.text(facts::RUN_NAME) {
            Some(name) => name.to_owned(),
            None => format!("run_{}", number.unwrap_or(0)),
        };
        let functions = functions_of(self.file_of(FileKind::Functions, number))?;
        let mut run = Run {
            name,
            loops,
            functions,
            ..Run::default()
        };
        warning.into_iter().for_each(|warning| run.warn(warning));
        Ok(RawRun {
            run,
            facts,
            is_one_of_a_sweep: !self.has_one_run,
        })
    }

    /// A file without a run's number describes the first run, so only a lone run may take it.
    fn file_of(&self, kind: FileKind, number: Option<u32>) -> Option<&'a File> {
        if self.has_one_run {
            self.folder
                .get(kind.clone(), number)
                .or_else(|| self.folder.own(kind, Some(0)))
        } else {
            self.folder.own(kind, number)
        }
    }

    fn facts(&mut self, number: Option<u32>) -> Result<Facts> {
        let files = [
            self.file_of(FileKind::GlobalMetrics, number),
            self.folder.get(FileKind::LocalVars, number),
            self.file_of(FileKind::GlobalExport, number),
        ];
        let mut facts = Facts::default();
        for file in files.into_iter().flatten() {
            facts.extend(match self.facts_by_path.entry(&file.path) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(Facts::read(file)?),
            });
        }
        if let Some(config) = self.file_of(FileKind::Config, number) {
            facts.read_config(config);
        }
        Ok(facts)
    }

    fn analysis(&mut self, asm: &Loop) -> Result<&Analysis> {
        match self.analyses.entry(LoopKey::of(asm)) {
            Entry::Occupied(known) => Ok(known.into_mut()),
            Entry::Vacant(new) => {
                let module = asm.module.as_deref().unwrap_or_default();
                let id = asm.asm_id.as_deref().unwrap_or_default();
                let file = self
                    .folder
                    .own(FileKind::Cqa(format!("{module}_{id}")), None);
                Ok(new.insert(file.map(cqa::read).transpose()?.unwrap_or_default()))
            }
        }
    }
}

/// A profile that was cut at the end of a line looks whole. The expert's table lists its loops too.
fn complete(loops: &mut Vec<Loop>, expert: &[Loop], profile: &File) -> Option<Warning> {
    let listed = HashSet::<LoopKey>::from_iter(loops.iter().map(LoopKey::of));
    let own = loops.len();
    loops.extend(
        expert
            .iter()
            .filter(|it| !listed.contains(&LoopKey::of(it)))
            .cloned(),
    );
    (loops.len() > own).then(|| {
        WarningKind::PartlyRead.saying(format!(
            "{} has only {own} of the {} loops that the files beside it list, so it may be cut \
             off. The others were taken from those files, and colder ones may be missing.",
            base_name(&profile.path),
            loops.len()
        ))
    })
}

fn by_key(loops: impl IntoIterator<Item = Loop>) -> HashMap<LoopKey, Loop> {
    loops
        .into_iter()
        .map(|asm| (LoopKey::of(&asm), asm))
        .collect()
}

/// Takes from `other` what `asm` lacks of the static analysis.
fn fill_static(asm: &mut Loop, other: &Loop) {
    asm.vec_ratio_pct = asm.vec_ratio_pct.or(other.vec_ratio_pct);
    asm.vec_len_use_pct = asm.vec_len_use_pct.or(other.vec_len_use_pct);
    asm.speedup_if_vectorized = asm.speedup_if_vectorized.or(other.speedup_if_vectorized);
    asm.speedup_if_no_scalar_integer = asm
        .speedup_if_no_scalar_integer
        .or(other.speedup_if_no_scalar_integer);
}

/// Old or pruned experiments state some things only in their pages.
fn fill_from_pages(folder: &Folder, runs: &mut [RawRun]) -> Result<()> {
    let lacks_facts = |raw: &RawRun| {
        [facts::TOTAL_TIME, facts::RANKS, facts::CPU, facts::VERSION]
            .iter()
            .any(|names| raw.facts.text(names).is_none())
    };
    if runs.iter().any(lacks_facts)
        && let Some(page) = folder.page(Page::Index)
    {
        let stated = report::read_index(page)?;
        if stated.len() == runs.len() {
            for (raw, stated) in runs.iter_mut().zip(stated) {
                raw.facts.extend(&stated.facts);
            }
        }
    }
    let lacks_threads =
        |raw: &RawRun| raw.is_one_of_a_sweep && raw.facts.text(facts::THREADS_ASKED).is_none();
    if runs.iter().any(lacks_threads)
        && let Some(page) = folder.page(Page::LoopsIndex)
    {
        loops_page::add_settings(page, runs)?;
    }
    let mut loops = runs.iter().flat_map(|raw| &raw.run.loops);
    if loops.all(|asm| asm.speedup_if_vectorized.is_none())
        && let Some(page) = folder.page(Page::LoopsIndex)
    {
        let listed = by_key(
            loops_page::read(page)?
                .into_iter()
                .flat_map(|run| run.loops),
        );
        for asm in runs.iter_mut().flat_map(|raw| &mut raw.run.loops) {
            if let Some(other) = listed.get(&LoopKey::of(asm)) {
                fill_static(asm, other);
            }
        }
    }
    Ok(())
}

fn loops_of(file: Option<&File>) -> Result<Vec<Loop>> {
    let Some(file) = file else {
        return Ok(Vec::new());
    };
    let source = Source {
        path: &file.path,
        text: &file.text(),
    };
    loop_columns::read_table(&Table::read(&source, loop_table::is_header)?)
}

/// From 2.21 on, a function's "exclusive" time leaves out its own loops. The inclusive one is what
/// adds up to the run.
fn functions_of(file: Option<&File>) -> Result<Vec<Function>> {
    let Some(file) = file else {
        return Ok(Vec::new());
    };
    let source = Source {
        path: &file.path,
        text: &file.text(),
    };
    let table = Table::read(&source, |header| header.has(&["function_name"]))?;
    let name = table.header.column(&["function_name"]);
    let module = table.header.column(&["module"]);
    let time = table.header.column(&["inc_time_s", "time_s"]);
    let max_time = table.header.column(&["inc_time_s_max", "time_s_max"]);
    let coverage = table.header.column(&["inc_time_p", "time_p"]);
    let function = |row: Row| {
        Ok(Function {
            name: row.text(name).unwrap_or("unknown").to_owned(),
            module: row.text(module).map(str::to_owned),
            wall_time_s: row.number(time)?,
            max_time_s: row.number(max_time)?,
            coverage_pct: row.number(coverage)?,
            ..Function::default()
        })
    };
    table.rows().map(function).collect()
}
