//! The ranks of one launch, as one run.

use super::{
    code::{Code, Whole},
    notes::Notes,
};
use crate::model::{
    Ending, Run, WarningKind,
    ceilings::Ceilings,
    figures::shortened,
    labels,
    ranks::{NodeRanks, Rank, RunByRank, Spreading, mpi_time_s, ranges},
    timing::{median, significant},
    usage::Usage,
};
use std::collections::{BTreeMap, BTreeSet};

const LONGEST_HOSTS: usize = 400;

#[derive(Default)]
pub struct Job {
    id: String,
    /// As the launcher told it, or else as far as ranks were seen.
    size: u32,
    /// The lowest rank's number and its run, without what is added up.
    first: Option<(u32, Run)>,
    profiled: BTreeSet<u32>,
    /// Those that began, and left no profile.
    killed: BTreeSet<u32>,
    nodes: BTreeMap<String, Node>,
    code: Code,
    notes: Notes,
    sampled_s: f64,
    profiled_s: f64,
    /// The slowest rank's in each repeat.
    samples_s: Option<Vec<f64>>,
    /// Of the lowest rank that did not succeed.
    failure: Option<(u32, Ending)>,
    in_mpi: Spreading,
    working: Spreading,
    usages: Vec<Usage>,
    flops: Vec<f64>,
    clocks_ghz: Vec<f64>,
}

#[derive(Default)]
struct Node {
    ranks: BTreeSet<u32>,
    working_s: Vec<f64>,
}

impl Job {
    pub fn entries(&self) -> usize {
        self.code.entries()
    }

    /// A second copy of a rank's file is passed over.
    pub fn add(&mut self, rank: Rank, run: Option<Run>) {
        self.id.clone_from(&rank.job);
        self.size = self.size.max(rank.of.unwrap_or(rank.number + 1));
        let node = self.nodes.entry(rank.node.clone()).or_default();
        node.ranks.insert(rank.number);
        let Some(mut run) = run else {
            self.killed.insert(rank.number);
            return;
        };
        if !self.profiled.insert(rank.number) {
            return;
        }
        let profiled_s = run.profiled_time_s.unwrap_or(0.0);
        // A share of all threads, and only the one that calls MPI may be running meanwhile.
        let threads = if profiled_s > 0.0 {
            rank.sampled_s / profiled_s
        } else {
            0.0
        };
        let in_mpi_s = (mpi_time_s(&run.library_calls) * threads).min(profiled_s);
        self.in_mpi.add(rank.number, &rank.node, in_mpi_s);
        self.working
            .add(rank.number, &rank.node, profiled_s - in_mpi_s);
        node.working_s.push(profiled_s - in_mpi_s);
        self.sampled_s += rank.sampled_s;
        self.profiled_s = self.profiled_s.max(profiled_s);
        let slowest = self
            .samples_s
            .take()
            .unwrap_or_else(|| run.samples_s.clone());
        let both = slowest.iter().zip(&run.samples_s);
        self.samples_s = Some(both.map(|(a, b)| a.max(*b)).collect());
        if let Some(ending) = run.ending.filter(|ending| !ending.is_success())
            && self.failure.is_none_or(|(other, _)| rank.number < other)
        {
            self.failure = Some((rank.number, ending));
        }
        self.usages.extend(run.usage.take());
        self.flops.extend(
            run.gflops
                .zip(run.wall_time_s)
                .map(|(rate, time_s)| rate * time_s),
        );
        self.clocks_ghz
            .extend(run.ceilings.first().and_then(|it| it.clock_ghz));
        self.code.add(&rank, &mut run);
        self.notes.add(rank.number, &mut run);
        if self
            .first
            .as_ref()
            .is_none_or(|(other, _)| rank.number < *other)
        {
            self.first = Some((rank.number, run));
        }
    }

    /// The error says that no rank left a profile.
    pub fn finish(mut self) -> Result<Run, String> {
        let Some((_, first)) = self.first.take() else {
            return Err(format!(
                "No rank of job {} has left a profile: it is still running, or was killed.",
                shortened(&self.id, 80)
            ));
        };
        let samples_s = self.samples_s.take().unwrap_or_default();
        let mut run = Run {
            wall_time_s: median(&samples_s),
            profiled_time_s: Some(self.profiled_s).filter(|time| *time > 0.0),
            samples_s,
            ending: self.failure.map(|(_, ending)| ending).or(first.ending),
            gflops: None,
            ceilings: Vec::new(),
            ..first
        };
        self.name_absent_ranks(&mut run);
        let (ranks, all_ranks) = (self.profiled.len(), self.size as usize);
        self.notes.fill(&mut run, all_ranks);
        let hosts = Vec::from_iter(self.nodes.keys().map(String::as_str)).join(",");
        run.labels.extend([
            (labels::RANKS.into(), self.size.to_string()),
            (labels::NODES.into(), self.nodes.len().to_string()),
            (labels::HOSTS.into(), shortened(&hosts, LONGEST_HOSTS)),
        ]);
        let whole = Whole {
            sampled_s: self.sampled_s,
            profiled_s: self.profiled_s,
            ranks,
            all_ranks,
            repeats: run.samples_s.len(),
            period_s: run.sample_period_s,
        };
        self.code.fill(&mut run, &whole);
        let wall_s = run.wall_time_s.filter(|time| *time > 0.0);
        if self.flops.len() == all_ranks {
            run.gflops = wall_s.map(|time| significant(self.flops.iter().sum::<f64>() / time, 6));
        }
        run.usage = wall_s
            .filter(|_| self.usages.len() == ranks)
            .map(|it| usage(&self.usages, it));
        if let Some(clock_ghz) = median(&self.clocks_ghz) {
            run.ceilings.push(Ceilings {
                threads: run.workers_at_once(),
                clock_ghz: Some(clock_ghz),
                peak_gflops: None,
                bandwidths: Vec::new(),
            });
        }
        run.by_rank = Some(Box::new(RunByRank {
            in_mpi: self.in_mpi.over(ranks),
            working: self.working.over(ranks),
            nodes: slowest_first(self.nodes),
        }));
        Ok(run)
    }

    /// A run without some of its ranks did only a part of the work.
    fn name_absent_ranks(&self, run: &mut Run) {
        let absent = (0..self.size).filter(|rank| !self.profiled.contains(rank));
        let (killed, missing): (Vec<_>, Vec<_>) = absent.partition(|it| self.killed.contains(it));
        for (ranks, what) in [
            (
                killed,
                "began but left no profile, as when a rank is killed",
            ),
            (missing, "left no file here"),
        ] {
            if !ranks.is_empty() {
                let noun = if ranks.len() == 1 { "rank" } else { "ranks" };
                let text = format!("Of {}, {noun} {} {what}.", self.size, ranges(ranks));
                run.warn(WarningKind::Incomplete.saying(text));
                run.ending = self.failure.map(|it| it.1).filter(|it| it.was_stopped());
            }
        }
    }
}

/// The parts of the wall time are those of the mean rank.
fn usage(ranks: &[Usage], wall_s: f64) -> Usage {
    let time = |field: fn(&Usage) -> Option<f64>| ranks.iter().map(field).sum::<Option<f64>>();
    let count = |field: fn(&Usage) -> Option<u64>| {
        (ranks.iter()).try_fold(0, |sum: u64, rank| Some(sum.saturating_add(field(rank)?)))
    };
    let rounded = |time_s: Option<f64>| time_s.map(|it| significant(it, 6));
    let [user_s, system_s] = [time(|it| it.user_time_s), time(|it| it.system_time_s)]
        .map(|sum| Some(sum? / ranks.len() as f64));
    Usage {
        user_time_s: rounded(user_s),
        system_time_s: rounded(system_s),
        waiting_time_s: rounded(user_s.zip(system_s).map(|(a, b)| (wall_s - a - b).max(0.0))),
        user_cpu_s: rounded(time(|it| it.user_cpu_s)),
        system_cpu_s: rounded(time(|it| it.system_cpu_s)),
        page_faults: count(|it| it.page_faults),
        major_page_faults: count(|it| it.major_page_faults),
        peak_memory_bytes: ranks.iter().map(|it| it.peak_memory_bytes).max().flatten(),
    }
}

fn slowest_first(nodes: BTreeMap<String, Node>) -> Vec<NodeRanks> {
    let mut nodes = Vec::from_iter(nodes.into_iter().map(|(name, node)| {
        let sum_s = node.working_s.iter().fold(0.0, |a, b| a + b);
        NodeRanks {
            name,
            ranks: ranges(node.ranks),
            working_s: significant(sum_s / node.working_s.len().max(1) as f64, 6),
        }
    }));
    nodes.sort_by(|a, b| b.working_s.total_cmp(&a.working_s));
    nodes
}
