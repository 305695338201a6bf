//! The result of comparing runs, as the API gives it.

use super::{Cell, Cells, Clock, Figure, Finding, Judgement, OutsideModule, ReasonKind};
use crate::model::{
    Ending, Labels, Loop, RunId, base_name,
    ceilings::Ceilings,
    configuration::Configuration,
    link::Link,
    metric::Metric,
    ranks::RunByRank,
    symbols::is_mpi,
    usage::{LibraryCall, Usage},
};
use serde::Serialize;
use std::collections::BTreeSet;
use utoipa::ToSchema;

#[derive(Debug, Serialize, ToSchema)]
pub struct Comparison<'a> {
    pub baseline: RunId,
    /// In the order asked.
    pub runs: Vec<ComparedRun>,
    pub findings: Vec<Finding>,
    pub rows: Vec<Row<'a>>,
    /// Empty where no run lists its functions.
    pub outside_loops: Vec<OutsideModule>,
    /// The project's links that changed nothing in any of these runs.
    #[schema(value_type = Vec<Link>)]
    pub unused_links: Vec<&'a Link>,
    #[serde(skip)]
    pub baseline_index: usize,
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
    /// Left out for readers who are not signed in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
    pub(super) wall_time_s: Option<f64>,
    pub(super) profiled_time_s: Option<f64>,
    /// It may have done only a part of its work, so its times must not be ranked or drawn.
    pub(super) fragment: bool,
    /// The profiled time that no listed loop accounts for.
    pub unlisted_time_s: Option<f64>,
    /// The share of the profiled time that the listed loops account for.
    pub listed_pct: Option<f64>,
    /// The time in loops that could not be judged against the baseline; `null` for the baseline.
    pub unjudged: Option<Unjudged>,
    pub gflops: Option<f64>,
    /// What its vector length use is a share of, where that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vector_bits: Option<u32>,
    /// The runs' machines differ in their vector lengths, or may.
    #[serde(skip)]
    pub has_other_vectors: bool,
    #[serde(skip)]
    pub has_counts: bool,
    #[serde(skip)]
    pub has_source: bool,
    pub repeats: usize,
    /// 1 for the fastest. Runs share a rank while they are not clearly slower than its first.
    /// `null` for a run that cannot be held against the baseline.
    pub rank: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub library_calls: Vec<LibraryCall>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ceilings: Vec<Ceilings>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by_rank: Option<Box<RunByRank>>,
    #[serde(flatten)]
    pub judgement: Judgement,
    pub judged_by: Option<Clock>,
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub project: Option<String>,
    #[serde(skip)]
    pub time_step_s: f64,
    /// The time that its loops are a share of, or failing that their sum.
    #[serde(skip)]
    pub total_s: f64,
    #[serde(skip)]
    pub configuration: Configuration,
}

/// Shares of a run's time, in percent.
#[derive(Debug, Clone, Copy, Default, Serialize, ToSchema)]
pub struct Unjudged {
    /// Of this run, in loops that the baseline does not list.
    pub new_pct: f64,
    /// Of the baseline, in loops that this run does not list.
    pub gone_pct: f64,
    /// In loops that are not comparable or whose pair is ambiguous: the larger of the two runs'
    /// shares.
    pub not_comparable_pct: f64,
    /// All of these in one run: the larger of the two runs' shares.
    pub total_pct: f64,
}

/// One source loop across the runs.
#[derive(Debug, Serialize, ToSchema)]
pub struct Row<'a> {
    /// Opaque, and unique within the comparison.
    pub key: String,
    /// What people call it, such as `ams.c:3672`. No two rows of a comparison read alike.
    pub title: String,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    pub function: Option<&'a str>,
    pub module: Option<&'a str>,
    /// The loop in a header or library that the user's code runs through.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<&'a str>,
    /// It holds other loops, whose time is not counted here.
    pub outer: bool,
    /// One for each run, in the order asked.
    #[schema(value_type = Vec<Cell>)]
    pub cells: Cells<'a>,
    /// Its place in the study that it came from.
    #[serde(skip)]
    pub(super) index: usize,
}

/// A loop's time in the baseline and in another run, as they were judged.
#[derive(Debug, Clone, Copy)]
pub struct JudgedTimes {
    pub before_s: f64,
    pub after_s: f64,
}

impl<'a> Comparison<'a> {
    pub fn baseline(&self) -> &ComparedRun {
        &self.runs[self.baseline_index]
    }

    /// The runs but the baseline, with their indices.
    pub fn others(&self) -> impl Iterator<Item = (usize, &ComparedRun)> {
        self.runs
            .iter()
            .enumerate()
            .filter(|(index, _)| *index != self.baseline_index)
    }

    /// The indices of the runs, the baseline's first.
    pub fn baseline_first(&self) -> impl Iterator<Item = usize> {
        [self.baseline_index]
            .into_iter()
            .chain(self.others().map(|(index, _)| index))
    }

    pub fn projects(&self) -> String {
        let names: BTreeSet<_> = self
            .runs
            .iter()
            .map(|run| run.project.as_deref().unwrap_or("Comparison"))
            .collect();
        names.into_iter().collect::<Vec<_>>().join(", ")
    }

    /// For each run, the rows in which it has loops.
    pub fn rows_by_run(&self) -> Vec<Vec<&Row<'a>>> {
        let mut by_run = vec![Vec::new(); self.runs.len()];
        for row in &self.rows {
            for (run, _) in row.cells.listed() {
                by_run[run].push(row);
            }
        }
        by_run
    }

    /// The row with this key. A key follows the baseline's first line, so any run's first line is
    /// accepted too.
    pub fn row(&self, key: &str) -> Option<&Row<'a>> {
        let spot = key
            .rsplit_once(':')
            .and_then(|(file, line)| Some((file, line.parse::<u32>().ok()?)));
        let begins_there = |row: &&Row| {
            let mut heads = row.cells.loops().filter_map(|asm| asm.head());
            heads.any(|(file, line)| Some((base_name(file), line)) == spot)
        };
        self.rows
            .iter()
            .find(|row| row.key == key)
            .or_else(|| self.rows.iter().find(begins_there))
    }

    /// A row's coverage, or its share of the run's time where no coverage is stated.
    pub fn share_pct(&self, row: &Row, run: usize) -> Option<f64> {
        let cell = &row.cells[run];
        let by_time = || Some(cell.time().even_if_fragment()? / self.runs[run].total_s * 100.0);
        cell.figure(Metric::COVERAGE)
            .even_if_fragment()
            .or_else(by_time)
    }

    /// The clock that most of the runs state.
    pub fn common_clock(&self) -> Clock {
        let count = |clock| {
            self.runs
                .iter()
                .filter(|run| run.time(clock) != Figure::Absent)
                .count()
        };
        if count(Clock::WallTime) >= count(Clock::ProfiledTime) {
            Clock::WallTime
        } else {
            Clock::ProfiledTime
        }
    }

    /// A run's time in one row, or as a whole.
    pub fn time(&self, row: Option<&Row>, run: usize) -> Figure {
        match row {
            Some(row) => row.cells[run].time(),
            None => self.runs[run].time(self.common_clock()),
        }
    }

    /// A run's verdict against the baseline in one row, or as a whole.
    pub fn judgement<'c>(&'c self, row: Option<&'c Row>, run: usize) -> &'c Judgement {
        row.map_or(&self.runs[run].judgement, |row| &row.cells[run].judgement)
    }

    /// How much more a run spends outside loops than the baseline, by module, the largest change
    /// first.
    pub fn outside_changes(&self, run: usize) -> Vec<(&OutsideModule, f64)> {
        let lists_functions = |run: usize| {
            self.outside_loops
                .iter()
                .any(|module| module.times_s[run].is_some())
        };
        if !lists_functions(run) || !lists_functions(self.baseline_index) {
            return Vec::new();
        }
        let change = |module: &OutsideModule| {
            module.times_s[run].unwrap_or(0.0) - module.times_s[self.baseline_index].unwrap_or(0.0)
        };
        let mut changes: Vec<_> = self
            .outside_loops
            .iter()
            .map(|module| (module, change(module)))
            .collect();
        changes.sort_by(|(_, a), (_, b)| b.abs().total_cmp(&a.abs()));
        changes
    }
}

impl ComparedRun {
    pub fn vector_length(&self) -> String {
        (self.vector_bits).map_or("an unknown length".to_owned(), |bits| {
            format!("{bits} bits")
        })
    }

    pub fn time(&self, clock: Clock) -> Figure {
        let time_s = match clock {
            Clock::WallTime => self.wall_time_s,
            Clock::ProfiledTime => self.profiled_time_s,
        };
        Figure::new(time_s, self.fragment)
    }

    /// The two whole times behind its verdict.
    pub fn judged_times(&self, baseline: &Self) -> Option<JudgedTimes> {
        let clock = self.judged_by?;
        Some(JudgedTimes {
            before_s: baseline.time(clock).even_if_fragment()?,
            after_s: self.time(clock).even_if_fragment()?,
        })
    }

    /// How much longer than the baseline it is in the kernel, and off the CPU.
    pub fn usage_changes(&self, baseline: &Self) -> Vec<(&'static str, f64)> {
        let change = |part: fn(&Usage) -> Option<f64>| {
            Some(part(self.usage.as_ref()?)? - part(baseline.usage.as_ref()?)?)
        };
        let system = change(|it| it.system_time_s).map(|change_s| ("the kernel", change_s));
        let waiting = change(|it| it.waiting_time_s).map(|change_s| ("waiting", change_s));
        system.into_iter().chain(waiting).collect()
    }

    pub fn seconds(&self, time: f64) -> String {
        crate::model::figures::seconds(time, self.time_step_s)
    }
}

impl Row<'_> {
    pub fn long_title(&self) -> String {
        let says_so = self.title.ends_with(super::titles::OUTER);
        format!(
            "{}{}",
            self.title,
            if self.outer && !says_so {
                super::titles::OUTER
            } else {
                ""
            }
        )
    }

    /// Whether anything is known by which it could pair.
    pub fn is_placed(&self) -> bool {
        self.line.is_some() || self.function.is_some()
    }

    /// Whether it is worth a row of a short table: it can pair, or has this coverage. MPI's own
    /// loops are not, since their time is shown by call.
    pub fn is_notable(&self, coverage_pct: f64) -> bool {
        let mut shares = self
            .cells
            .listed()
            .filter_map(|(_, cell)| cell.figure(Metric::COVERAGE).even_if_fragment());
        let is_mpis_own =
            self.module.is_some_and(is_mpi) && self.cells.loops().any(|asm| asm.by_rank.is_some());
        !is_mpis_own && (self.is_placed() || shares.all(|share| share >= coverage_pct))
    }

    /// Many repeats each catch a sample in some other loop of the loader or the shell.
    pub fn is_rarely_sampled(&self) -> bool {
        let is_rare = |asm: &Loop| asm.samples_s.len() > 1 && asm.wall_time_s == Some(0.0);
        let tells_something = |cell: &Cell| cell.judgement.is_change() || cell.nest.is_some();
        self.cells.loops().all(is_rare) && !self.cells.listed().any(|(_, it)| tells_something(it))
    }

    /// `None` where a run's cell cannot be held against the baseline's. Two cells that compare are
    /// alike in extent, even where a third run shows both to be fragments.
    pub fn judged_times(&self, baseline: usize, run: usize) -> Option<JudgedTimes> {
        let cell: &Cell = &self.cells[run];
        if let Some(nest) = cell.nest {
            return Some(JudgedTimes {
                before_s: nest.baseline_s,
                after_s: nest.time_s,
            });
        }
        if cell.judgement.is_refused()
            || cell.judgement.reason_kind == Some(ReasonKind::AmbiguousPair)
        {
            return None;
        }
        Some(JudgedTimes {
            before_s: self.cells[baseline].time().even_if_fragment()?,
            after_s: cell.time().even_if_fragment()?,
        })
    }
}

impl JudgedTimes {
    pub fn saved_s(self) -> f64 {
        self.before_s - self.after_s
    }

    /// "19.9 s → 12.5 s".
    pub fn text(self, baseline: &ComparedRun, run: &ComparedRun) -> String {
        format!(
            "{} → {}",
            baseline.seconds(self.before_s),
            run.seconds(self.after_s)
        )
    }
}
