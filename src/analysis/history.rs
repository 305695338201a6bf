//! One loop's time, or the whole run's, over a project's runs.

use super::{Judgement, Study, Verdict, differences, factors::common_clock};
use crate::model::{
    Labels, Run, RunId,
    api::Stored,
    base_name, labels,
    link::{Link, Spot},
};

/// Runs that differ in one of these are no successors of each other, so each combination is a line of its own.
const CONFIGURATION: [&str; 9] = [
    labels::KERNEL,
    "workload",
    labels::COMPILER,
    "flag_set",
    labels::VARIANT,
    labels::MEMORY,
    labels::RANKS,
    labels::THREADS,
    labels::NODE,
];

pub struct Track {
    /// The values that set its configuration apart; empty where there is only one.
    pub title: String,
    pub stops: Vec<Stop>,
}

pub struct Stop {
    /// Its place among the runs given.
    pub index: usize,
    pub time_s: f64,
    /// The last comparable run before it in its track, and the verdict against that.
    pub since: Option<(RunId, Judgement)>,
}

impl Stop {
    pub fn is_refused(&self) -> bool {
        self.since
            .as_ref()
            .is_some_and(|(_, judged)| judged.verdict == Verdict::NotComparable)
    }
}

/// `runs` are in order. `axis` is the label that orders them, which so splits no track.
pub fn tracks(
    runs: &[Stored<Run>],
    links: &[Link],
    spot: Option<&Spot>,
    axis: Option<&str>,
) -> anyhow::Result<Vec<Track>> {
    let is_spot = |file: &str, line: u32| {
        spot.is_some_and(|spot| line == spot.line && base_name(file) == spot.file_name())
    };
    let has_spot = |run: &Stored<Run>| {
        run.item
            .loops
            .iter()
            .filter_map(|asm| asm.head())
            .any(|(file, line)| is_spot(file, line))
    };
    let Some(baseline) = runs.iter().rposition(|run| spot.is_none() || has_spot(run)) else {
        return Ok(Vec::new());
    };
    let study = Study::of_placed_loops(runs, baseline, links)?;
    let table = study.table();
    let row = table.rows.iter().find(|row| {
        row.cells[baseline]
            .loops
            .iter()
            .filter_map(|asm| asm.head())
            .any(|(file, line)| is_spot(file, line))
    });
    let clock = common_clock(&table);
    let varies = |key: &&str| {
        Some(*key) != axis
            && runs
                .iter()
                .any(|run| run.item.labels.get(*key) != runs[0].item.labels.get(*key))
    };
    let keys: Vec<&str> = CONFIGURATION
        .into_iter()
        .chain([labels::MATRIX, differences::INPUT])
        .filter(varies)
        .collect();

    let mut tracks: Vec<Track> = Vec::new();
    for (index, run) in runs.iter().enumerate() {
        let Some(time_s) = row.map_or(table.runs[index].time_by(clock), |row| {
            row.cells[index].wall_time_s
        }) else {
            continue;
        };
        let title = configuration(&run.item.labels, &keys);
        let at = tracks
            .iter()
            .position(|track| track.title == title)
            .unwrap_or_else(|| {
                tracks.push(Track {
                    title,
                    stops: Vec::new(),
                });
                tracks.len() - 1
            });
        let stops = &mut tracks[at].stops;
        let against = |before: &Stop| {
            (
                RunId(runs[before.index].id),
                study.judge(row, before.index, index),
            )
        };
        // After a run that holds only a fragment, the next is held against the one before, if it can be.
        let mut verdicts = stops.iter().rev().take(2).map(against);
        let since = verdicts.next().map(|last| {
            let is_comparable =
                |(_, judged): &(RunId, Judgement)| judged.verdict != Verdict::NotComparable;
            if is_comparable(&last) {
                last
            } else {
                verdicts.find(is_comparable).unwrap_or(last)
            }
        });
        stops.push(Stop {
            index,
            time_s,
            since,
        });
    }
    Ok(tracks)
}

fn configuration(labels: &Labels, keys: &[&str]) -> String {
    let part = |key: &&str| {
        let value = labels.get(*key)?;
        Some(if value.parse::<f64>().is_ok() {
            format!("{key} {value}")
        } else {
            value.clone()
        })
    };
    keys.iter().filter_map(part).collect::<Vec<_>>().join(", ")
}
