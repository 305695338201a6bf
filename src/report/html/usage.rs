//! The runs' time in the kernel, in waiting, and below each call into a library.

use super::show;
use crate::{
    analysis::{ComparedRun, Comparison, View},
    model::{
        base_name,
        figures::{bytes, large, listed},
        location,
        ranks::{NodeRanks, mpi_by_call, mpi_time_s},
        symbols::library,
        usage::{LibraryCall, Usage},
    },
};
use askama::Template;
use std::collections::{BTreeMap, BTreeSet};

const CALLS_SHOWN: usize = 15;
const MPI_CALLS_SHOWN: usize = 8;
const NODES_SHOWN: usize = 4;

#[derive(Template)]
#[template(path = "usage.html")]
pub struct UsageTables<'a> {
    runs: Vec<&'a ComparedRun>,
    calls: Vec<(CallSite<'a>, Vec<Option<f64>>)>,
    unshown_calls: usize,
}

/// Calls are set side by side by their place, so one whose line has moved gets two rows.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CallSite<'a> {
    function: &'a str,
    library: Option<&'a str>,
    caller: Option<&'a str>,
    place: Option<String>,
}

impl<'a> UsageTables<'a> {
    pub fn new(comparison: &'a Comparison<'a>, view: &View) -> Self {
        let order = view.column_order(&comparison.runs);
        let runs = Vec::from_iter(order.iter().map(|run| &comparison.runs[*run]));
        let mut by_site: BTreeMap<CallSite, Vec<Option<f64>>> = BTreeMap::new();
        for (index, run) in runs.iter().enumerate() {
            for call in run.library_calls.iter().take(10 * CALLS_SHOWN) {
                let times_s = by_site.entry(CallSite::of(call));
                let times_s = times_s.or_insert_with(|| vec![None; runs.len()]);
                *times_s[index].get_or_insert(0.0) += call.wall_time_s.unwrap_or(0.0);
            }
        }
        let mut calls = Vec::from_iter(by_site);
        let longest =
            |times_s: &[Option<f64>]| times_s.iter().flatten().copied().fold(0.0, f64::max);
        calls.sort_by(|(_, a), (_, b)| longest(b).total_cmp(&longest(a)));
        let unshown_calls = calls.len().saturating_sub(CALLS_SHOWN);
        calls.truncate(CALLS_SHOWN);
        Self {
            runs,
            calls,
            unshown_calls,
        }
    }

    /// Each line's title, and its text for each run.
    fn usage_lines(&self) -> Vec<(&'static str, Vec<Option<String>>)> {
        type Text = fn(&ComparedRun, &Usage) -> Option<String>;
        let lines: [(_, Text); 5] = [
            ("In user code", |run, it| Some(run.seconds(it.user_time_s?))),
            ("In the kernel", |run, it| {
                Some(run.seconds(it.system_time_s?))
            }),
            ("Waiting", |run, it| Some(run.seconds(it.waiting_time_s?))),
            ("Page faults", |_, it| Some(large(it.page_faults? as f64))),
            ("Peak memory", |_, it| {
                Some(bytes(it.peak_memory_bytes? as f64))
            }),
        ];
        let texts = |text: Text| {
            self.runs
                .iter()
                .map(move |run| text(run, run.usage.as_ref()?))
        };
        let mut lines = Vec::from(lines.map(|(title, text)| (title, Vec::from_iter(texts(text)))));
        lines.retain(|(_, texts)| texts.iter().any(Option::is_some));
        lines
    }

    /// The same for runs of ranks.
    fn rank_lines(&self) -> Vec<(String, Vec<Option<String>>)> {
        let line = |title: &str, text: &dyn Fn(&ComparedRun) -> Option<String>| {
            (
                title.to_owned(),
                Vec::from_iter(self.runs.iter().map(|run| text(run))),
            )
        };
        let mut lines = vec![
            line("Work by rank: least, mean, most", &|run| {
                Some(run.by_rank.as_ref()?.working.figures())
            }),
            line("Ranks with the most work", &|run| {
                Some(run.by_rank.as_ref()?.working.slow_ranks())
            }),
            line("Nodes, by their ranks' mean work", &|run| {
                let nodes = &run.by_rank.as_ref()?.nodes;
                let text = |it: &NodeRanks| {
                    format!("{} ({}): {}", it.name, it.ranks, run.seconds(it.working_s))
                };
                let mut texts = Vec::from_iter(nodes.iter().take(NODES_SHOWN).map(text));
                texts.extend(
                    (nodes.len() > NODES_SHOWN)
                        .then(|| format!("{} more", nodes.len() - NODES_SHOWN)),
                );
                Some(listed(texts))
            }),
            line("In MPI by rank: least, mean, most", &|run| {
                Some(run.by_rank.as_ref()?.in_mpi.figures())
            }),
            line("In MPI, in all", &|run| {
                Some(mpi_time_s(&run.library_calls))
                    .filter(|it| *it > 0.0)
                    .map(|it| run.seconds(it))
            }),
        ];
        let by_call = self
            .runs
            .iter()
            .flat_map(|run| mpi_by_call(&run.library_calls));
        let mut calls = Vec::from_iter(by_call);
        calls.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut shown = BTreeSet::new();
        for (name, _) in calls
            .into_iter()
            .filter(|(name, _)| shown.insert(*name))
            .take(MPI_CALLS_SHOWN)
        {
            let title = format!("… in {}", name.unwrap_or("calls that were not found"));
            lines.push(line(&title, &|run| {
                let mut own = mpi_by_call(&run.library_calls).into_iter();
                Some(run.seconds(own.find(|(other, _)| *other == name)?.1))
            }));
        }
        lines.retain(|(_, texts)| texts.iter().any(Option::is_some));
        lines
    }
}

impl<'a> CallSite<'a> {
    fn of(call: &'a LibraryCall) -> Self {
        let place = call
            .file
            .as_deref()
            .map(|it| location(base_name(it), call.line));
        Self {
            function: &call.function,
            library: call.module.as_deref().and_then(library),
            caller: call.caller.as_deref(),
            place,
        }
    }
}
