//! Runs, each held against the baseline: what a comparison and its other views are read from.

use super::{
    ComparedRun, Comparison, Judgement, Problem, ReasonKind, Row, Unjudged, Verdict, View,
    findings, judge,
    judge::{Ruling, Side},
    matchup::Matchup,
    outside,
    rows::{self, Members, RowMaker},
    studied_run::StudiedRun,
    threads, titles,
};
use crate::model::{Run, api::Stored, link::Link, timing::significant};
use std::{
    collections::HashMap,
    convert::Infallible,
    sync::{Arc, Mutex, PoisonError},
};

/// Its lists go by the run's index, but for `rows`.
pub struct Study<'a> {
    runs: Vec<StudiedRun<'a>>,
    baseline: usize,
    /// `None` for the baseline itself.
    with_baseline: Vec<Option<Matchup>>,
    rows: Vec<Members>,
    /// Those that a view has asked for, by base run, other run and problem.
    further: Mutex<HashMap<(usize, usize, Problem), Arc<Matchup>>>,
}

impl<'a> Study<'a> {
    /// `baseline` indexes `runs`.
    pub fn new(stored: &'a [Stored<Run>], baseline: usize, links: &'a [Link]) -> Self {
        let read = |index| Ok::<_, Infallible>(&stored[index]);
        let Ok(study) = Self::reading(stored.len(), read, baseline, links);
        study
    }

    /// Each run is studied by the thread that has read it, while it lies in that core's cache.
    pub fn reading<E: Send>(
        count: usize,
        read: impl Fn(usize) -> Result<&'a Stored<Run>, E> + Send + Sync,
        baseline: usize,
        links: &'a [Link],
    ) -> Result<Self, E> {
        let runs = threads::each(count, |index| Ok(StudiedRun::of(read(index)?, links)));
        let runs = runs.into_iter().collect::<Result<_, E>>()?;
        Ok(Self::of_studied(runs, baseline))
    }

    fn of_studied(mut runs: Vec<StudiedRun<'a>>, baseline: usize) -> Self {
        let mut namesakes: HashMap<&str, usize> = HashMap::new();
        for studied in &runs {
            *namesakes.entry(&studied.run.name).or_default() += 1;
        }
        for studied in &mut runs {
            if namesakes[studied.run.name.as_str()] > 1 {
                studied.title += &format!(" #{}", studied.id);
            }
        }
        let with_baseline = threads::each(runs.len(), |run| {
            (run != baseline).then(|| Matchup::of(&runs[baseline], &runs[run], Problem::Fixed))
        });
        let rows = rows::members(&runs, baseline, &with_baseline);
        Self {
            runs,
            baseline,
            with_baseline,
            rows,
            further: Mutex::default(),
        }
    }

    /// The rows come hottest first.
    pub fn comparison(&self) -> Comparison<'a> {
        let maker = RowMaker::new(&self.runs, self.baseline, &self.with_baseline);
        let links = self.runs[self.baseline].links.iter().enumerate();
        let unused =
            links.filter(|(index, _)| !self.runs.iter().any(|run| run.applied_links[*index]));
        let mut comparison = Comparison {
            baseline: self.runs[self.baseline].id,
            runs: self.compared_runs(),
            findings: Vec::new(),
            rows: threads::each(self.rows.len(), |index| maker.row(index, &self.rows[index])),
            outside_loops: outside::split(&self.runs),
            unused_links: unused.map(|(_, link)| link).collect(),
            baseline_index: self.baseline,
        };
        View::default().order(&mut comparison);
        titles::tell_apart(&mut comparison.rows);
        self.add_unjudged_shares(&mut comparison);
        self.add_ranks(&mut comparison);
        comparison.findings = findings::find(self, &comparison);
        comparison
    }

    /// Holds any run against any other, in one row or as a whole, as comparing the two alone would.
    pub fn judge(&self, row: Option<&Row>, base: usize, other: usize) -> Judgement {
        self.ruling(row, base, other, Problem::Fixed).judgement
    }

    pub(super) fn ruling(
        &self,
        row: Option<&Row>,
        base: usize,
        other: usize,
        problem: Problem,
    ) -> Ruling {
        let before = &self.runs[base];
        let after = &self.runs[other];
        let Some(row) = row else {
            return if base == other {
                Judgement::baseline().into()
            } else {
                judge::runs(before, after, problem)
            };
        };
        let source_in = |run: usize| self.rows[row.index].source_in(run);
        let (Some(old), Some(new)) = (source_in(base), source_in(other)) else {
            return rows::not_listed_in(if source_in(other).is_none() {
                after
            } else {
                before
            })
            .into();
        };
        if base == other {
            return Judgement::baseline().into();
        }
        let ruling = |matchup: &Matchup| {
            let is_same_pair = matchup.pairing.partners[old] == Some(new);
            matchup.ruling(before, after, new).filter(|_| is_same_pair)
        };
        let known = self.with_baseline[other]
            .as_ref()
            .filter(|_| base == self.baseline && problem == Problem::Fixed);
        let found = known.map_or_else(
            || ruling(&self.further_matchup(base, other, problem)),
            ruling,
        );
        found.unwrap_or_else(|| {
            let text = "Held against each other alone, these runs do not pair these two loops.";
            Judgement::without_ratio(Verdict::Absent, ReasonKind::NotListed.saying(text)).into()
        })
    }

    pub fn run(&self, index: usize) -> &'a Run {
        self.runs[index].run
    }

    pub(super) fn judge_slowest_threads(&self, row: &Row, runs: [usize; 2]) -> Option<Judgement> {
        let side = |run: usize| {
            Some(Side::of(
                &self.runs[run],
                self.rows[row.index].source_in(run)?,
            ))
        };
        judge::slowest_threads(side(runs[0])?, side(runs[1])?)
    }

    /// The flops of the other loops around and within a row's, as far as they were counted.
    pub(super) fn rest_of_nest_flops(&self, row: &Row, run: usize) -> f64 {
        let source = self.rows[row.index].source_in(run);
        source.map_or(0.0, |source| self.runs[run].rest_of_nest_flops[source])
    }

    /// A row's own time in a run, whatever the baseline makes of it.
    pub(super) fn stated_time_s(&self, row: &Row, run: usize) -> Option<f64> {
        self.runs[run].sums[self.rows[row.index].source_in(run)?].time_s()
    }

    /// Whether a row that the baseline lacks was only kept as a loop by one compiler: it lies
    /// within a loop whose source is the same in both runs.
    pub(super) fn was_unrolled_in_baseline(&self, row: &Row, run: usize) -> bool {
        let Some((matchup, source)) = self.with_baseline[run]
            .as_ref()
            .zip(self.rows[row.index].source_in(run))
        else {
            return false;
        };
        let outer = matchup.other_loop_is_part_of(source);
        outer
            .and_then(|outer| matchup.pairing.pairs[outer])
            .is_some_and(|pair| !pair.is_edited)
    }

    fn further_matchup(&self, base: usize, other: usize, problem: Problem) -> Arc<Matchup> {
        let mut further = self.further.lock().unwrap_or_else(PoisonError::into_inner);
        let make = || Arc::new(Matchup::of(&self.runs[base], &self.runs[other], problem));
        further
            .entry((base, other, problem))
            .or_insert_with(make)
            .clone()
    }

    fn compared_runs(&self) -> Vec<ComparedRun> {
        let rulings: Vec<Ruling> = (0..self.runs.len())
            .map(|run| self.ruling(None, self.baseline, run, Problem::Fixed))
            .collect();
        let extents = rows::Extents::of(&self.runs[self.baseline], &rulings);
        let compared = |(index, (studied, ruling)): (usize, (&StudiedRun, Ruling))| ComparedRun {
            id: studied.id,
            name: studied.run.name.clone(),
            title: studied.title.clone(),
            labels: studied.run.labels.clone(),
            command: studied.run.command.clone(),
            ending: studied.run.ending,
            wall_time_s: studied.run.wall_time_s,
            profiled_time_s: studied.run.profiled_time_s,
            fragment: extents.is_fragment(studied, (index != self.baseline).then_some(&ruling)),
            unlisted_time_s: studied.totals.unlisted_s.map(|time| significant(time, 6)),
            listed_pct: studied
                .totals
                .listed_share
                .map(|share| significant(share * 100.0, 6)),
            unjudged: None,
            gflops: studied.run.gflops,
            vector_bits: studied.vector_bits(),
            has_other_vectors: self
                .runs
                .iter()
                .any(|it| it.has_other_vectors_than(studied)),
            has_counts: studied.has_counts,
            has_source: studied.has_source,
            repeats: studied.run.samples_s.len().max(1),
            rank: None,
            usage: studied.run.usage.clone(),
            library_calls: studied.run.library_calls.clone(),
            by_rank: studied.run.by_rank.clone(),
            ceilings: studied.run.ceilings.clone(),
            judgement: ruling.judgement,
            judged_by: ruling.clock,
            warnings: studied.run.warnings.clone(),
            project: studied.run.project.clone(),
            time_step_s: studied.totals.time_step_s,
            total_s: studied.total_s(),
            configuration: studied.configuration.clone(),
        };
        self.runs
            .iter()
            .zip(rulings)
            .enumerate()
            .map(compared)
            .collect()
    }

    fn add_ranks(&self, comparison: &mut Comparison) {
        let clock = comparison.common_clock();
        let runs = comparison.runs.iter().enumerate();
        let comparable = runs.filter(|(_, run)| !run.judgement.is_refused());
        let mut timed =
            Vec::from_iter(comparable.filter_map(|(at, run)| Some((at, run.time(clock).whole()?))));
        timed.sort_by(|(_, a), (_, b)| a.total_cmp(b));
        let mut first_of_rank = 0;
        for (position, (run, _)) in timed.iter().enumerate() {
            if self.judge(None, timed[first_of_rank].0, *run).verdict == Verdict::Slower {
                first_of_rank = position;
            }
            comparison.runs[*run].rank = Some(first_of_rank + 1);
        }
    }

    fn add_unjudged_shares(&self, comparison: &mut Comparison) {
        let rows_by_run = comparison.rows_by_run();
        let of_run = |run: usize| {
            let share = |counted_in: usize, is_counted: fn(&Judgement) -> bool| {
                let rows = rows_by_run[counted_in]
                    .iter()
                    .filter(|row| is_counted(&row.cells[run].judgement));
                let sum: f64 = rows
                    .filter_map(|row| comparison.share_pct(row, counted_in))
                    .filter(|it| it.is_finite())
                    .sum();
                significant(sum.min(100.0), 4) + 0.0
            };
            let is_unpaired = |it: &Judgement| it.reason_kind == Some(ReasonKind::NotListed);
            let is_refused = |it: &Judgement| {
                it.is_refused()
                    || matches!(
                        it.reason_kind,
                        Some(ReasonKind::AmbiguousPair | ReasonKind::NoCommonTime)
                    )
            };
            let [gone_pct, new_pct] = [self.baseline, run].map(|side| share(side, is_unpaired));
            let [refused_before, refused_after] =
                [self.baseline, run].map(|side| share(side, is_refused));
            Unjudged {
                new_pct,
                gone_pct,
                not_comparable_pct: refused_before.max(refused_after),
                total_pct: significant(
                    (gone_pct + refused_before)
                        .max(new_pct + refused_after)
                        .min(100.0),
                    4,
                ),
            }
        };
        let shares: Vec<_> = (0..self.runs.len())
            .map(|run| (run != self.baseline).then(|| of_run(run)))
            .collect();
        for (run, unjudged) in comparison.runs.iter_mut().zip(shares) {
            run.unjudged = unjudged;
        }
    }
}
