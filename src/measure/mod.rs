//! Measuring on this machine: building kernels, placing memory, timing, sampling and finding loops.

mod build_folder;
mod calibration;
pub mod child;
pub mod counting;
pub mod cycles;
mod files;
mod kernel_run;
pub mod launchers;
mod matrix_market;
pub mod memory;
pub mod node;
mod pinning;
pub mod probe;
pub mod program;
pub mod sampling;
pub mod scratch;
pub mod tune;
pub mod usage;
mod watch;
mod workload;

pub use watch::{Progress, Stopped, Watch};
pub use workload::{Shelf, Workshop};

use crate::model::{Document, plan::Plan};

/// The error of a measurement in which some configurations were finished.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct PartlyMeasured {
    pub finished: Document,
    cause: String,
}

/// Measures a settled plan. When the watch says stop, the error `is::<Stopped>()`.
pub fn run(plan: &Plan, node: &node::Node, watch: &dyn Watch) -> anyhow::Result<Document> {
    let _ends_with_it = child::Family::found();
    if plan.tune_budget_s.is_some() {
        return tune::run(plan, node, watch);
    }
    let tests = calibration::tests(plan, node)?;
    let workloads = workload::recipes(plan, node)?;
    let steps = watch::Steps::new(
        watch,
        tests.len() + kernel_run::count_steps(plan) + workload::count_steps(&workloads, plan),
    );
    let mut document = Document::default();
    let mut measure_all = || {
        if !plan.kernels.is_empty() {
            document.runs = kernel_run::run(plan, node, &steps)?;
        }
        document.append(workload::run(&workloads, plan, node, &steps)?);
        if !tests.is_empty() {
            document.append(calibration::run(&tests, plan, node, &steps)?);
        }
        Ok(())
    };
    steps.survive(measure_all())?;
    match steps.failure() {
        None => steps.show("done"),
        Some(cause) if document.is_empty() => anyhow::bail!(cause),
        Some(cause) => anyhow::bail!(PartlyMeasured {
            finished: document,
            cause
        }),
    }
    Ok(document)
}
