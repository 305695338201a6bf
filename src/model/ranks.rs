//! The ranks of a parallel job, and how a time is spread over them.

use super::{
    Run,
    figures::{listed, seconds},
    symbols::is_mpi,
    timing::significant,
    usage::LibraryCall,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The name under which a folder's ranks are kept once they are joined.
pub const JOINED_FILE: &str = "ranks.json";

pub const MAX_RANKS: u32 = 1_000_000;
const SLOWEST_NAMED: usize = 3;
const RANGES_NAMED: usize = 20;

/// What one rank's profiler writes. Importers join those of one job into one run.
#[derive(Debug, Serialize, Deserialize)]
pub struct RankFile {
    pub format: String,
    /// It comes second, and importers know the file by that.
    pub rank: Rank,
    /// Empty until the program has ended.
    pub runs: Vec<Run>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rank {
    pub number: u32,
    /// The ranks of its job, if the launcher tells.
    pub of: Option<u32>,
    /// The same in all ranks of one launch.
    pub job: String,
    pub node: String,
    /// The samples of all its threads in one repeat, as seconds.
    pub sampled_s: f64,
}

/// A rank's time is that of its slowest thread. A rank without samples counts with 0.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Spread {
    pub least_s: f64,
    pub mean_s: f64,
    pub most_s: f64,
    /// Up to three, the one with the most first.
    pub slowest: Vec<RankTime>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct RankTime {
    pub rank: u32,
    pub node: String,
    pub time_s: f64,
}

/// Of a run that was joined from its ranks' files.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct RunByRank {
    /// The time in MPI, most of which is usually waiting.
    pub in_mpi: Spread,
    /// The rest of the profiled time.
    pub working: Spread,
    /// The one whose ranks work longest comes first.
    pub nodes: Vec<NodeRanks>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct NodeRanks {
    pub name: String,
    /// Such as `0-63, 128`.
    pub ranks: String,
    /// The mean of its ranks.
    pub working_s: f64,
}

/// Gathers a spread in memory that does not grow with the ranks.
#[derive(Debug, Default)]
pub struct Spreading {
    count: usize,
    sum_s: f64,
    least_s: Option<f64>,
    slowest: Vec<RankTime>,
}

impl Spreading {
    pub fn add(&mut self, rank: u32, node: &str, time_s: f64) {
        self.count += 1;
        self.sum_s += time_s;
        self.least_s = Some(self.least_s.map_or(time_s, |least| least.min(time_s)));
        // Of equal ones the lower rank goes first, so that the order of the files does not matter.
        let is_ahead = |it: &RankTime| it.time_s > time_s || it.time_s == time_s && it.rank < rank;
        let place = self.slowest.partition_point(is_ahead);
        if place < SLOWEST_NAMED && time_s > 0.0 {
            let node = node.to_owned();
            self.slowest.insert(place, RankTime { rank, node, time_s });
            self.slowest.truncate(SLOWEST_NAMED);
        }
    }

    /// Those of the `ranks` that were not added count with 0.
    pub fn over(mut self, ranks: usize) -> Spread {
        for slow in &mut self.slowest {
            slow.time_s = significant(slow.time_s, 6);
        }
        let least_s = self.least_s.filter(|_| self.count >= ranks);
        Spread {
            least_s: significant(least_s.unwrap_or(0.0), 6),
            mean_s: significant(self.sum_s / ranks.max(self.count).max(1) as f64, 6),
            most_s: self.slowest.first().map_or(0.0, |it| it.time_s),
            slowest: self.slowest,
        }
    }
}

impl Spread {
    /// "0.25 s, 0.63 s, 1.00 s".
    pub fn figures(&self) -> String {
        let times = [self.least_s, self.mean_s, self.most_s];
        times.map(|time| seconds(time, 0.0)).join(", ")
    }

    /// "rank 3 on n2 and rank 7 on n4": those nearer to the most than to the mean.
    pub fn slow_ranks(&self) -> String {
        let least_s = self.mean_s.midpoint(self.most_s);
        let slow = self.slowest.iter().filter(|it| it.time_s >= least_s);
        listed(slow.map(|it| format!("rank {} on {}", it.rank, it.node)))
    }

    pub fn times_s(&self) -> impl Iterator<Item = f64> {
        let own = [self.least_s, self.mean_s, self.most_s].into_iter();
        own.chain(self.slowest.iter().map(|it| it.time_s))
    }
}

impl LibraryCall {
    /// Its name is MPI's, or its caller was not found and it lies in one of MPI's libraries.
    pub fn is_mpi(&self) -> bool {
        let name = self.function.to_ascii_lowercase();
        name.trim_start_matches('p').starts_with("mpi_")
            || self.module.as_deref().is_some_and(is_mpi)
    }
}

/// The seconds below each of MPI's functions, the longest first. `None` gathers those whose
/// caller was not found, since their names are those of the library's insides.
pub fn mpi_by_call(calls: &[LibraryCall]) -> Vec<(Option<&str>, f64)> {
    let mut by_name: BTreeMap<Option<&str>, f64> = BTreeMap::new();
    for call in calls.iter().filter(|call| call.is_mpi()) {
        let name = call.caller.as_ref().map(|_| call.function.as_str());
        *by_name.entry(name).or_default() += call.wall_time_s.unwrap_or(0.0);
    }
    let mut calls = Vec::from_iter(by_name);
    calls.sort_by(|a, b| b.1.total_cmp(&a.1));
    calls
}

/// Of the mean rank.
pub fn mpi_time_s(calls: &[LibraryCall]) -> f64 {
    let own = calls.iter().filter(|call| call.is_mpi());
    own.filter_map(|call| call.wall_time_s)
        .fold(0.0, |a, b| a + b)
}

/// "0-3, 7", of numbers in rising order.
pub fn ranges(numbers: impl IntoIterator<Item = u32>) -> String {
    let mut ranges: Vec<[u32; 2]> = Vec::new();
    for number in numbers {
        match ranges.last_mut() {
            Some([_, last]) if *last + 1 == number => *last = number,
            _ => ranges.push([number; 2]),
        }
    }
    let text = |&[first, last]: &[u32; 2]| match first == last {
        true => first.to_string(),
        false => format!("{first}-{last}"),
    };
    let mut texts = Vec::from_iter(ranges.iter().take(RANGES_NAMED).map(text));
    texts.extend((ranges.len() > RANGES_NAMED).then(|| "…".to_owned()));
    texts.join(", ")
}
