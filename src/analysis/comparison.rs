//! The result of comparing runs, as the API gives it.

use super::{Clock, Finding, Judgement, OutsideModule, PairedBy, Verdict};
use crate::model::{
    Labels, Loop, RunId, base_name, figures::shortened, location, symbols::source_function,
};
use serde::Serialize;
use std::collections::BTreeSet;
use utoipa::ToSchema;

/// C++ names run to hundreds of characters.
const LONGEST_NAME: usize = 80;

#[derive(Debug, Serialize, ToSchema)]
pub struct Comparison<'a> {
    pub baseline: RunId,
    /// In the order asked.
    pub runs: Vec<ComparedRun>,
    pub findings: Vec<Finding>,
    pub rows: Vec<Row<'a>>,
    /// Empty where no run lists its functions.
    pub outside_loops: Vec<OutsideModule>,
    #[serde(skip)]
    pub baseline_index: usize,
    /// For each run, the time that its loops are a share of, or failing that their sum.
    #[serde(skip)]
    pub(super) totals_s: Vec<f64>,
}

/// A whole run, and its verdict against the baseline.
#[derive(Debug, Serialize, ToSchema)]
pub struct ComparedRun {
    pub id: RunId,
    pub name: String,
    /// The name, with the id where two runs share it.
    #[serde(skip)]
    pub title: String,
    #[schema(value_type = std::collections::BTreeMap<String, String>)]
    pub labels: Labels,
    pub wall_time_s: Option<f64>,
    pub profiled_time_s: Option<f64>,
    /// The profiled time that no listed loop accounts for.
    pub unlisted_time_s: Option<f64>,
    /// The share of the profiled time that the listed loops account for.
    pub listed_pct: Option<f64>,
    pub gflops: Option<f64>,
    pub repeats: usize,
    #[serde(flatten)]
    pub judgement: Judgement,
    pub judged_by: Option<Clock>,
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub project: Option<String>,
    #[serde(skip)]
    pub time_step_s: f64,
}

/// One source loop across the runs.
#[derive(Debug, Serialize, ToSchema)]
pub struct Row<'a> {
    /// Opaque, and unique within the comparison.
    pub key: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub function: Option<String>,
    pub module: Option<String>,
    /// It holds other loops, whose time is not counted here.
    pub outer: bool,
    /// One for each run, in the order asked.
    pub cells: Vec<Cell<'a>>,
    /// Its place in the study that it came from.
    #[serde(skip)]
    pub(super) pairing: usize,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Cell<'a> {
    pub run: RunId,
    pub wall_time_s: Option<f64>,
    /// A sum over `loops`, so an upper bound where there are several.
    pub max_time_s: Option<f64>,
    pub coverage_pct: Option<f64>,
    /// This and the next two are weighted by time, and `null` where the cell may hold only a part of the loop.
    pub vec_ratio_pct: Option<f64>,
    pub vec_len_use_pct: Option<f64>,
    pub gflops: Option<f64>,
    #[serde(flatten)]
    pub judgement: Judgement,
    pub paired_by: Option<PairedBy>,
    /// The assembly loops, hottest first.
    #[schema(value_type = Vec<Loop>)]
    pub loops: Vec<&'a Loop>,
    /// It may hold only a part of the loop, so its time must not be ranked or drawn.
    #[serde(skip)]
    pub is_fragment: bool,
}

impl Comparison<'_> {
    pub fn baseline(&self) -> &ComparedRun {
        &self.runs[self.baseline_index]
    }

    pub fn projects(&self) -> String {
        let names: BTreeSet<_> = self
            .runs
            .iter()
            .map(|run| run.project.as_deref().unwrap_or("Comparison"))
            .collect();
        names.into_iter().collect::<Vec<_>>().join(", ")
    }

    pub fn total_s(&self, run: usize) -> f64 {
        self.totals_s[run]
    }

    /// A row's coverage, or its share of the run's time where no coverage is stated.
    pub fn share_pct(&self, row: &Row, run: usize) -> Option<f64> {
        row.cells[run]
            .coverage_pct
            .or_else(|| Some(row.cells[run].wall_time_s? / self.totals_s[run] * 100.0))
    }

    /// How much more a run spends outside loops than the baseline, by module, the largest change first.
    pub fn outside_changes(&self, run: usize) -> Vec<(&OutsideModule, f64)> {
        let lists_functions = |run: usize| {
            self.outside_loops
                .iter()
                .any(|module| module.times_s[run].is_some())
        };
        let change = |module: &OutsideModule| {
            module.times_s[run].unwrap_or(0.0) - module.times_s[self.baseline_index].unwrap_or(0.0)
        };
        let modules = self
            .outside_loops
            .iter()
            .filter(|_| lists_functions(run) && lists_functions(self.baseline_index));
        let mut changes: Vec<_> = modules.map(|module| (module, change(module))).collect();
        changes.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        changes
    }

    /// The runs but the baseline, with their indices.
    pub fn others(&self) -> impl Iterator<Item = (usize, &ComparedRun)> {
        self.runs
            .iter()
            .enumerate()
            .filter(|(index, _)| *index != self.baseline_index)
    }
}

impl ComparedRun {
    pub fn time_by(&self, clock: Clock) -> Option<f64> {
        match clock {
            Clock::WallTime => self.wall_time_s,
            Clock::ProfiledTime => self.profiled_time_s,
        }
    }

    pub fn seconds(&self, time: f64) -> String {
        crate::model::figures::seconds(time, self.time_step_s)
    }
}

impl Row<'_> {
    /// What people call it: `ams.c:3672`.
    pub fn title(&self) -> String {
        match (&self.file, self.line, &self.function) {
            (Some(file), Some(line), _) => location(base_name(file), Some(line)),
            // Such as `[unnamed at 0x1f780]`, which alone does not tell a runtime's waiting from the program's work.
            (_, _, Some(function))
                if function.starts_with('[')
                    && let Some(module) = &self.module =>
            {
                format!(
                    "loops in {} {}",
                    base_name(module),
                    shortened(function, LONGEST_NAME)
                )
            }
            (_, _, Some(function)) => format!(
                "loops in {}",
                shortened(source_function(function), LONGEST_NAME)
            ),
            (file, ..) => {
                let id = self
                    .cells
                    .iter()
                    .flat_map(|cell| &cell.loops)
                    .find_map(|asm| asm.asm_id.as_deref());
                let place = file.as_deref().map_or("no source line".into(), |file| {
                    format!("in {}", base_name(file))
                });
                format!(
                    "loop {}({place})",
                    id.map(|id| format!("{id} ")).unwrap_or_default()
                )
            }
        }
    }

    pub fn long_title(&self) -> String {
        format!(
            "{}{}",
            self.title(),
            if self.outer { " (outer)" } else { "" }
        )
    }

    /// Whether anything is known by which it could pair.
    pub fn is_placed(&self) -> bool {
        self.line.is_some() || self.function.is_some()
    }

    /// The seconds that a run saves on the baseline, where the two can be compared.
    pub fn saved_s(&self, baseline: usize, run: usize) -> Option<f64> {
        let comparable = !matches!(
            self.cells[run].judgement.verdict,
            Verdict::NotComparable | Verdict::Absent
        );
        comparable.then_some(self.cells[baseline].wall_time_s? - self.cells[run].wall_time_s?)
    }
}

impl Cell<'_> {
    pub fn is_listed(&self) -> bool {
        !self.loops.is_empty()
    }

    /// The seconds that MAQAO expects to be saved if `estimate` came true for each of the loops that it analysed.
    pub fn estimated_saving_s(&self, estimate: fn(&Loop) -> Option<f64>) -> Option<f64> {
        let saving = |asm: &Loop| Some(asm.wall_time_s? * (1.0 - 1.0 / estimate(asm)?.max(1.0)));
        self.loops
            .iter()
            .copied()
            .filter_map(saving)
            .reduce(|a, b| a + b)
    }

    pub fn whole_time_s(&self) -> Option<f64> {
        self.wall_time_s.filter(|_| !self.is_fragment)
    }
}
