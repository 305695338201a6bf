//! Time that ranks spend in MPI, and the ranks and nodes that they wait for.

use super::{Finding, FindingKind, largest_first, some_of};
use crate::{
    analysis::{ComparedRun, Comparison, Verdict},
    model::{
        figures::shortened,
        ranks::{RunByRank, mpi_by_call, mpi_time_s},
    },
};

/// Of the run's time.
const NOTABLE_SHARE: f64 = 0.1;
const LEAST_S: f64 = 0.05;
/// Waiting explains a difference from this share of it on.
const EXPLAINING_SHARE: f64 = 0.5;
/// A rank or node is slow if it works this many times as long as the mean.
const SLOW: f64 = 1.15;

/// For each run whose difference from the baseline it explains; else for the run that waits most.
pub fn find(comparison: &Comparison) -> Vec<Finding> {
    let base = comparison.baseline();
    let differences = comparison
        .others()
        .filter_map(|(_, run)| difference(base, run));
    let mut found = Vec::from_iter(differences);
    if found.is_empty() {
        found.extend(comparison.runs.iter().filter_map(alone));
        largest_first(&mut found);
        found.truncate(1);
    }
    found
}

fn difference(base: &ComparedRun, run: &ComparedRun) -> Option<Finding> {
    let (slow, fast) = match run.judgement.verdict {
        Verdict::Slower => (run, base),
        Verdict::Faster => (base, run),
        _ => return None,
    };
    let clock = run.judged_by?;
    let difference_s = slow.time(clock).whole()? - fast.time(clock).whole()?;
    let [slow_s, fast_s] = [slow, fast].map(|it| mpi_time_s(&it.library_calls));
    // A profile that ties no time to calls would seem to spend none in MPI.
    let is_known = !fast.library_calls.is_empty() || fast.usage.is_some();
    let text = format!(
        "Waiting in MPI explains {} of the {} that {} takes longer than {}: its mean rank spends {} \
         there against {} ({}).{}",
        slow.seconds((slow_s - fast_s).min(difference_s)),
        slow.seconds(difference_s),
        slow.title,
        fast.title,
        slow.seconds(slow_s),
        fast.seconds(fast_s),
        by_call(slow),
        waited_for(slow)
    );
    let stake_s = (slow_s - fast_s).min(difference_s);
    (is_known && stake_s >= LEAST_S.max(EXPLAINING_SHARE * difference_s))
        .then(|| Finding::new(FindingKind::MpiWaiting, text, Some(stake_s), [slow, fast]))
}

fn alone(run: &ComparedRun) -> Option<Finding> {
    let time_s = mpi_time_s(&run.library_calls);
    let text = format!(
        "The mean rank of {} spends {} ({:.0}% of the profiled time) in MPI: {}.{}",
        run.title,
        run.seconds(time_s),
        100.0 * time_s / run.total_s,
        by_call(run),
        waited_for(run)
    );
    (time_s >= LEAST_S.max(NOTABLE_SHARE * run.total_s))
        .then(|| Finding::new(FindingKind::MpiWaiting, text, Some(time_s), [run]))
}

fn by_call(run: &ComparedRun) -> String {
    let calls = mpi_by_call(&run.library_calls);
    let least_s = 0.05 * mpi_time_s(&run.library_calls);
    let notable = calls.iter().filter(|(_, time_s)| *time_s >= least_s);
    some_of(Vec::from_iter(notable.map(|(name, time_s)| {
        let name = name.map_or("calls that were not found".into(), |it| shortened(it, 60));
        format!("{} in {name}", run.seconds(*time_s))
    })))
}

/// A sentence with a space before it, where some ranks work clearly longer than the others.
fn waited_for(run: &ComparedRun) -> String {
    let Some(RunByRank { working, nodes, .. }) = run.by_rank.as_deref() else {
        return String::new();
    };
    let is_slow = |time_s: f64| time_s >= SLOW * working.mean_s;
    let mean = run.seconds(working.mean_s);
    match &nodes[..] {
        // With one rank, nothing tells a slow node from a rank with more work.
        [node, _, ..] if is_slow(node.working_s) && node.ranks.contains(['-', ',']) => format!(
            " The ranks on {} ({}) work longest: {} against a mean of {mean}.",
            node.name,
            node.ranks,
            run.seconds(node.working_s)
        ),
        _ if is_slow(working.most_s) => format!(
            " The others wait for {}: {} of work against a mean of {mean}.",
            working.slow_ranks(),
            run.seconds(working.most_s)
        ),
        _ => String::new(),
    }
}
