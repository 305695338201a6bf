//! Comparing runs. Pages, the API, the command line and exports all call [`compare`].

mod comparison;
mod findings;
mod frame;
mod lines;
mod nest;
mod outside;
mod pairing;
mod profile;
pub mod rules;
mod same_work;
pub mod series;
mod source_loop;
mod statistics;
mod verdict;
mod view;

pub use comparison::*;
pub use findings::Finding;
pub use outside::{OutsideFunction, OutsideModule};
pub use pairing::PairedBy;
pub use statistics::Evidence;
pub use verdict::{Clock, Judgement, Verdict};
pub use view::{Metric, Sort, View};

use crate::model::{Run, RunId, api::Stored, link::Link, timing::significant};
use frame::Sums;
use profile::Profile;
use source_loop::{Place, SourceLoop};
use std::collections::HashMap;
use verdict::Side;

pub const MAX_COMPARED_RUNS: usize = 100;

/// `baseline` indexes `runs`. The rows come hottest first.
pub fn compare(runs: &[Stored<Run>], baseline: usize, links: &[Link]) -> anyhow::Result<Comparison> {
    anyhow::ensure!(runs.len() <= MAX_COMPARED_RUNS, "at most {MAX_COMPARED_RUNS} runs can be compared at once");
    anyhow::ensure!(baseline < runs.len(), "there is no run to compare");
    let titles: Vec<String> = runs.iter().map(|run| title(run, runs)).collect();
    let profiles: Vec<Profile> = runs.iter().zip(&titles).map(|(run, title)| Profile::of(&run.item, title)).collect();
    let sources: Vec<_> = runs.iter().map(|run| source_loop::gather(&run.item.loops, links)).collect();
    let sums = profiles.iter().zip(&sources).map(|(profile, sources)| frame::sums(profile, sources));
    let sums = sums.collect::<Result<Vec<_>, _>>()?;
    let slots = pairing::pair(&sources, &sums, baseline);
    // One test for the whole run, and one for each loop that it shares with the baseline.
    let shared = |run: usize| slots.iter().filter(|row| row[baseline].is_some() && row[run].is_some()).count();
    let tests = (0..runs.len()).map(|run| 1 + shared(run)).collect();
    let nests = sources.iter().map(|sources| nest::Nests::of(sources)).collect();
    let table = Table { runs, baseline, profiles, sources, sums, nests, tests };

    let mut comparison = Comparison {
        baseline: RunId(runs[baseline].id),
        runs: (0..runs.len()).map(|run| table.column(run)).collect(),
        findings: Vec::new(),
        rows: slots.iter().filter_map(|slots| table.row(slots)).collect(),
        outside_loops: outside::split(&table.profiles),
        baseline_index: baseline,
    };
    View::default().apply(&mut comparison);
    make_keys_unique(&mut comparison.rows);
    comparison.findings = findings::find(&comparison);
    Ok(comparison)
}

fn title(run: &Stored<Run>, all: &[Stored<Run>]) -> String {
    let shared = all.iter().filter(|other| other.item.name == run.item.name).count() > 1;
    if shared { format!("{} #{}", run.item.name, run.id) } else { run.item.name.clone() }
}

fn make_keys_unique(rows: &mut [Row]) {
    let mut seen: HashMap<String, usize> = HashMap::with_capacity(rows.len());
    for row in rows {
        let count = seen.entry(row.key.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            row.key = format!("{}~{count}", row.key);
        }
    }
}

/// Everything known of each run, by the run's index.
struct Table<'a> {
    runs: &'a [Stored<Run>],
    baseline: usize,
    profiles: Vec<Profile<'a>>,
    sources: Vec<Vec<SourceLoop<'a>>>,
    sums: Vec<Vec<Sums>>,
    nests: Vec<nest::Nests<'a>>,
    tests: Vec<usize>,
}

impl Table<'_> {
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
            title: profile.title.to_owned(),
            labels: run.labels.clone(),
            wall_time_s: run.wall_time_s,
            profiled_time_s: run.profiled_time_s,
            unlisted_time_s: profile.unlisted_s().map(|time| significant(time, 6)),
            listed_pct: profile.listed_share().map(|share| significant(share * 100.0, 6)),
            gflops: run.gflops,
            repeats: run.samples_s.len().max(1),
            judgement,
            judged_by,
            warnings: run.warnings.clone(),
            project: run.project.clone(),
            time_step_s: profile.rounding.time_s,
        }
    }

    fn side(&self, run: usize, source: usize) -> Side<'_> {
        let profile = &self.profiles[run];
        let suspect =
            self.sources[run][source].members.iter().find_map(|asm| profile.run.loops[*asm].suspect.as_deref());
        let (sources, sums) = (&self.sources[run], &self.sums[run]);
        Side {
            profile,
            sums: &sums[source],
            suspect,
            rest_of_nest_s: self.nests[run].rest_s(&sources[source], sources, sums),
        }
    }

    fn row(&self, slots: &pairing::Slots) -> Option<Row> {
        let source_of = |run: usize| slots[run].map(|(index, _)| &self.sources[run][index]);
        let (owner, source) =
            [self.baseline].into_iter().chain(0..slots.len()).find_map(|run| Some((run, source_of(run)?)))?;
        let mut baseline_is_fragment = false;
        let cells = (0..slots.len()).map(|run| {
            let judgement = match (slots[self.baseline], slots[run]) {
                (Some(_), _) if run == self.baseline => Judgement::baseline(),
                (Some((base, _)), Some((other, _))) => {
                    let sides = (self.side(self.baseline, base), self.side(run, other));
                    let (judgement, is_fragment) = verdict::judge_loop(sides.0, sides.1, self.tests[run]);
                    baseline_is_fragment |= is_fragment;
                    judgement
                }
                (_, own) => self.absent(source.place, if own.is_some() { self.baseline } else { run }),
            };
            self.cell(run, slots[run], judgement)
        });
        let mut cells: Vec<Cell> = cells.collect();
        if baseline_is_fragment {
            // A cell that compares with a fragment is one too.
            cells.iter_mut().for_each(Cell::hide_vector_metrics);
        }
        let asm = source.hottest;
        let key = match (source.place, source.head) {
            (Place::File { name, outer, .. }, Some((_, line))) => {
                format!("{name}:{line}{}", if outer { "o" } else { "" })
            }
            (Place::Function(name), _) => format!("in:{name}"),
            _ => format!("run:{}:{}", self.runs[owner].id, source.members[0]),
        };
        // A baseline without debug information borrows the place from a run that has it.
        let head = source.head.or_else(|| (0..slots.len()).find_map(|run| source_of(run)?.head));
        let (file, line) = head.map_or((asm.file.clone(), None), |(file, line)| (Some(file.to_owned()), Some(line)));
        let outer = matches!(source.place, Place::File { outer: true, .. });
        let function =
            asm.function.clone().or_else(|| (0..slots.len()).find_map(|run| source_of(run)?.hottest.function.clone()));
        Some(Row { key, file, line, function, module: asm.module.clone(), outer, cells })
    }

    fn absent(&self, place: Place, lacking: usize) -> Judgement {
        let reason = match place {
            Place::Unknown => "A loop without a source location cannot be paired.".to_owned(),
            _ => format!("{} lists no such loop, which does not mean zero seconds.", self.profiles[lacking].title),
        };
        Judgement::without_ratio(Verdict::Absent, reason)
    }

    fn cell(&self, run: usize, slot: Option<(usize, Option<PairedBy>)>, judgement: Judgement) -> Cell {
        let nothing = Sums::default();
        let sums = slot.map_or(&nothing, |(source, _)| &self.sums[run][source]);
        let members = slot.map_or(&[][..], |(source, _)| &self.sources[run][source].members);
        let mut cell = Cell {
            run: RunId(self.runs[run].id),
            wall_time_s: sums.time_s,
            max_time_s: sums.max_time_s,
            coverage_pct: sums.coverage_pct,
            vec_ratio_pct: sums.vec_ratio_pct,
            vec_len_use_pct: sums.vec_len_use_pct,
            gflops: sums.gflops,
            judgement,
            paired_by: slot
                .and_then(|(source, by)| if self.sources[run][source].by_hand { Some(PairedBy::Hand) } else { by }),
            loops: members.iter().map(|asm| self.runs[run].item.loops[*asm].clone()).collect(),
        };
        if cell.judgement.verdict == Verdict::NotComparable {
            cell.hide_vector_metrics();
        }
        cell
    }
}
