//! Runs with their loops gathered, summed and paired: what a comparison and every other view is read from.

use super::{
    Cell, ComparedRun, Comparison, Judgement, PairedBy, Row, Verdict, View, findings,
    frame::{self, Sums},
    nest::Nests,
    outside,
    pairing::{self, Slots},
    profile::Profile,
    source_loop::{self, Place, SourceLoop},
    threads,
    verdict::{self, Side},
};
use crate::model::{Run, RunId, api::Stored, link::Link, timing::significant};
use std::collections::HashMap;

/// Every list but `slots` goes by the run's index.
pub struct Study<'a> {
    runs: &'a [Stored<Run>],
    baseline: usize,
    profiles: Vec<Profile<'a>>,
    sources: Vec<Vec<SourceLoop<'a>>>,
    sums: Vec<Vec<Sums>>,
    nests: Vec<Nests<'a>>,
    slots: Vec<Slots>,
    /// One test for the whole run, and one for each loop that it shares with the baseline.
    tests: Vec<usize>,
}

impl<'a> Study<'a> {
    pub fn new(
        runs: &'a [Stored<Run>],
        baseline: usize,
        links: &'a [Link],
    ) -> anyhow::Result<Self> {
        Self::keeping(|_| true, runs, baseline, links)
    }

    /// Without the loops that cannot pair, each of which would be a row across all runs.
    pub(super) fn of_placed_loops(
        runs: &'a [Stored<Run>],
        baseline: usize,
        links: &'a [Link],
    ) -> anyhow::Result<Self> {
        Self::keeping(
            |source| source.place != Place::Unknown,
            runs,
            baseline,
            links,
        )
    }

    fn keeping(
        is_kept: fn(&SourceLoop) -> bool,
        runs: &'a [Stored<Run>],
        baseline: usize,
        links: &'a [Link],
    ) -> anyhow::Result<Self> {
        anyhow::ensure!(baseline < runs.len(), "there is no run to compare");
        let mut namesakes: HashMap<&str, usize> = HashMap::new();
        runs.iter()
            .for_each(|run| *namesakes.entry(&run.item.name).or_default() += 1);
        let profile = |Stored { id, item: run }: &'a Stored<Run>| {
            Profile::of(
                run,
                if namesakes[run.name.as_str()] > 1 {
                    format!("{} #{id}", run.name)
                } else {
                    run.name.clone()
                },
            )
        };
        let read = threads::each(runs.len(), |run| {
            let mut sources = source_loop::gather(&runs[run].item.loops, links);
            sources.retain(is_kept);
            (profile(&runs[run]), sources)
        });
        let (profiles, sources): (Vec<_>, Vec<_>) = read.into_iter().unzip();
        let sums = frame::sums(&profiles, &sources)?;
        let slots = pairing::pair(&sources, &sums, baseline);
        let shared = |run: usize| {
            slots
                .iter()
                .filter(|row| row[baseline].is_some() && row[run].is_some())
                .count()
        };
        let tests = (0..runs.len()).map(|run| 1 + shared(run)).collect();
        let nests = sources.iter().map(|sources| Nests::of(sources)).collect();
        Ok(Self {
            runs,
            baseline,
            profiles,
            sources,
            sums,
            nests,
            slots,
            tests,
        })
    }

    pub fn comparison(&self) -> Comparison<'a> {
        let mut comparison = self.table();
        comparison.outside_loops = outside::split(&self.profiles);
        comparison.findings = findings::find(self, &comparison);
        comparison
    }

    /// The runs and the rows alone, hottest first.
    pub(super) fn table(&self) -> Comparison<'a> {
        let mut comparison = Comparison {
            baseline: RunId(self.runs[self.baseline].id),
            runs: (0..self.runs.len()).map(|run| self.column(run)).collect(),
            findings: Vec::new(),
            rows: threads::each(self.slots.len(), |pairing| self.row(pairing))
                .into_iter()
                .flatten()
                .collect(),
            outside_loops: Vec::new(),
            baseline_index: self.baseline,
            totals_s: self
                .profiles
                .iter()
                .map(|it| {
                    it.run
                        .profiled_time_s
                        .or(it.run.wall_time_s)
                        .unwrap_or(it.listed_s)
                })
                .collect(),
        };
        View::default().apply(&mut comparison);
        let mut seen: HashMap<String, usize> = HashMap::with_capacity(comparison.rows.len());
        for row in &mut comparison.rows {
            let count = seen
                .entry(row.key.clone())
                .and_modify(|count| *count += 1)
                .or_insert(1);
            if *count > 1 {
                row.key = format!("{}~{count}", row.key);
            }
        }
        comparison
    }

    /// Holds any run against any other, in one row or as a whole.
    pub fn judge(&self, row: Option<&Row>, base: usize, other: usize) -> Judgement {
        match row {
            _ if base == other => Judgement::baseline(),
            Some(row) => self.judge_loop(&self.slots[row.pairing], base, other).0,
            None => {
                verdict::judge_run(
                    &self.profiles[base],
                    &self.profiles[other],
                    self.tests[base].min(self.tests[other]),
                )
                .0
            }
        }
    }

    /// Also says whether it is `base` that holds only a fragment of the loop.
    fn judge_loop(&self, slots: &Slots, base: usize, other: usize) -> (Judgement, bool) {
        let absent = |lacking: usize| {
            let reason = format!(
                "{} lists no such loop, which does not mean zero seconds.",
                self.profiles[lacking].title
            );
            (Judgement::without_ratio(Verdict::Absent, reason), false)
        };
        match (slots[base], slots[other]) {
            (Some(_), _) if base == other => (Judgement::baseline(), false),
            (Some((a, _)), Some((b, _))) => verdict::judge_loop(
                self.side(base, a),
                self.side(other, b),
                self.tests[base].min(self.tests[other]),
            ),
            (_, None) => absent(other),
            (None, _) => absent(base),
        }
    }

    fn side(&self, run: usize, source: usize) -> Side<'_> {
        let profile = &self.profiles[run];
        let sources = &self.sources[run];
        let sums = &self.sums[run];
        Side {
            profile,
            sums: &sums[source],
            suspect: sums[source].suspect.as_deref(),
            rest_of_nest_s: self.nests[run].rest_s(&sources[source], sources, sums),
        }
    }

    fn column(&self, index: usize) -> ComparedRun {
        let profile = &self.profiles[index];
        let (judgement, judged_by) = if index == self.baseline {
            (Judgement::baseline(), None)
        } else {
            verdict::judge_run(&self.profiles[self.baseline], profile, self.tests[index])
        };
        let run = profile.run;
        ComparedRun {
            id: RunId(self.runs[index].id),
            name: run.name.clone(),
            title: profile.title.clone(),
            labels: run.labels.clone(),
            wall_time_s: run.wall_time_s,
            profiled_time_s: run.profiled_time_s,
            unlisted_time_s: profile.unlisted_s().map(|time| significant(time, 6)),
            listed_pct: profile
                .listed_share()
                .map(|share| significant(share * 100.0, 6)),
            gflops: run.gflops,
            repeats: run.samples_s.len().max(1),
            judgement,
            judged_by,
            warnings: run.warnings.clone(),
            project: run.project.clone(),
            time_step_s: profile.rounding.time_s,
        }
    }

    fn row(&self, pairing: usize) -> Option<Row<'a>> {
        let slots = &self.slots[pairing];
        let source_of = |run: usize| slots[run].map(|(index, _)| &self.sources[run][index]);
        let owners = || {
            [self.baseline]
                .into_iter()
                .chain(0..slots.len())
                .filter_map(|run| Some((run, source_of(run)?)))
        };
        let (owner, source) = owners().next()?;
        let key = match (source.place, source.head) {
            (Place::File { name, outer, .. }, Some((_, line))) => {
                format!("{name}:{line}{}", if outer { "o" } else { "" })
            }
            (Place::Function(name), _) => format!("in:{name}"),
            _ => format!("run:{}:{}", self.runs[owner].id, source.members[0]),
        };
        // A baseline without debug information borrows the place from a run that has it.
        let head = owners().find_map(|(_, source)| source.head);
        Some(Row {
            key,
            file: head
                .map(|(file, _)| file.to_owned())
                .or_else(|| source.hottest.file.clone()),
            line: head.map(|(_, line)| line),
            function: owners().find_map(|(_, source)| source.hottest.function.clone()),
            module: source.hottest.module.clone(),
            outer: matches!(source.place, Place::File { outer: true, .. }),
            cells: self.cells(slots, source.place),
            pairing,
        })
    }

    fn cells(&self, slots: &Slots, place: Place) -> Vec<Cell<'a>> {
        let judged: Vec<_> = (0..slots.len())
            .map(|run| self.judge_loop(slots, self.baseline, run))
            .collect();
        let baseline_is_fragment = judged.iter().any(|(_, is_fragment)| *is_fragment);
        let cell = |(run, (mut judgement, outweighs_baseline)): (usize, (Judgement, bool))| {
            if place == Place::Unknown && judgement.verdict == Verdict::Absent {
                judgement.reason =
                    Some("A loop without a source location cannot be paired.".into());
            }
            // A cell that compares with a fragment is one too.
            let is_refused = judgement.verdict == Verdict::NotComparable;
            let is_fragment = if baseline_is_fragment {
                !outweighs_baseline
            } else {
                is_refused
            };
            let mut cell = self.cell(run, slots[run], judgement, is_fragment);
            if is_fragment || is_refused {
                cell.vec_ratio_pct = None;
                cell.vec_len_use_pct = None;
                cell.gflops = None;
            }
            cell
        };
        judged.into_iter().enumerate().map(cell).collect()
    }

    fn cell(
        &self,
        run: usize,
        slot: Option<(usize, Option<PairedBy>)>,
        judgement: Judgement,
        is_fragment: bool,
    ) -> Cell<'a> {
        let nothing = Sums::default();
        let sums = slot.map_or(&nothing, |(source, _)| &self.sums[run][source]);
        let source = slot.map(|(source, _)| &self.sources[run][source]);
        Cell {
            run: RunId(self.runs[run].id),
            wall_time_s: sums.time_s,
            max_time_s: sums.max_time_s,
            coverage_pct: sums.coverage_pct,
            vec_ratio_pct: sums.vec_ratio_pct,
            vec_len_use_pct: sums.vec_len_use_pct,
            gflops: sums.gflops,
            judgement,
            paired_by: if source.is_some_and(|source| source.by_hand) {
                Some(PairedBy::Hand)
            } else {
                slot.and_then(|(_, by)| by)
            },
            loops: source
                .map_or(&[][..], |source| &source.members)
                .iter()
                .map(|asm| &self.runs[run].item.loops[*asm])
                .collect(),
            is_fragment,
        }
    }
}
