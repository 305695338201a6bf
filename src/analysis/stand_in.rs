//! A kernel beside the profiled loop that it stands for: by ratio and rate, since their seconds
//! have nothing in common.

use super::{ComparedRun, Comparison, Judgement, Row, Study};
use crate::model::{
    kernels::{self, Kernel},
    labels,
    metric::Metric,
};

pub struct Rate {
    pub run: String,
    pub gflops: Option<f64>,
    /// Against the baseline of its own comparison.
    pub judgement: Judgement,
}

/// A comparison of runs of one kernel.
pub struct KernelRuns {
    pub kernel: &'static Kernel,
    pub rates: Vec<Rate>,
}

/// The row of a comparison that a job measures again.
pub struct ProfiledLoop {
    pub title: String,
    pub project: Option<String>,
    pub kernels: Vec<&'static Kernel>,
    /// The workload that its run came from.
    pub workload: Option<String>,
    pub rates: Vec<Rate>,
}

impl KernelRuns {
    pub fn of(comparison: &Comparison) -> Option<Self> {
        let kernel = kernels::named(comparison.baseline().configuration.get(labels::KERNEL)?)?;
        let rate = |run: &ComparedRun| {
            let is_of_kernel = run.configuration.get(labels::KERNEL) == Some(kernel.name);
            is_of_kernel.then(|| Rate {
                run: run.title.clone(),
                gflops: run.gflops,
                judgement: run.judgement.clone(),
            })
        };
        Some(Self {
            kernel,
            rates: comparison.runs.iter().map(rate).collect::<Option<_>>()?,
        })
    }
}

impl ProfiledLoop {
    pub fn of(comparison: &Comparison, row: &Row) -> Self {
        let baseline = comparison.baseline();
        let own_kernel = baseline
            .configuration
            .get(labels::KERNEL)
            .and_then(kernels::named);
        let rates = row.cells.listed().map(|(run, cell)| Rate {
            run: comparison.runs[run].title.clone(),
            gflops: cell.figure(Metric::GFLOPS).whole(),
            judgement: cell.judgement.clone(),
        });
        Self {
            title: row.title.clone(),
            project: baseline.project.clone(),
            kernels: own_kernel.map_or_else(
                || kernels::standing_for(row.file, row.line, row.function),
                |own| vec![own],
            ),
            workload: baseline
                .configuration
                .get(labels::WORKLOAD)
                .map(str::to_owned),
            rates: rates.collect(),
        }
    }
}

/// A sentence for each tuned run that has its reference beside it.
pub fn headroom(study: &Study, comparison: &Comparison) -> Vec<String> {
    let runs = || comparison.runs.iter().enumerate();
    let sentence = |(index, tuned): (usize, &ComparedRun)| {
        let cost = tuned.labels.get(labels::CONVERSION_COST)?;
        let (base, reference) = runs().find(|(_, run)| {
            let differences = run.configuration.differences(&tuned.configuration);
            differences
                .map(|it| it.before.key.as_str())
                .eq([labels::VARIANT])
        })?;
        Some(format!(
            "{} against {}: {}. Converting the matrix costs as much as {cost} tuned calls, once.",
            tuned.title,
            reference.title,
            study.judge(None, base, index).summary()
        ))
    };
    runs().filter_map(sentence).collect()
}
