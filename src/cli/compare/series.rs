//! `looplens compare` on benchmark results.

use super::{Args, check_judged, tell};
use crate::{
    analysis::benchmarks::{self, Side},
    cli::Outcome,
    model::{Document, figures::listed},
    report,
};
use anyhow::{Context, ensure};

/// `documents` are those of the paths.
pub fn compare(args: &Args, documents: &[Document]) -> Outcome {
    let each = args
        .paths
        .iter()
        .zip(documents)
        .map(|(path, document)| Side {
            title: path.display().to_string(),
            series: document.series.iter().collect(),
        });
    let mut sides = Vec::from_iter(each);
    if let [only] = &sides[..] {
        sides = benchmarks::one_side_each(&only.series);
    }
    ensure!(
        sides.len() > 1,
        "this holds benchmark series but no run; give another file to compare it with"
    );
    ensure!(
        args.view.filter.is_empty() && !args.with_source,
        "--filter and --with-source are for loops"
    );
    if let Some(name) = &args.baseline {
        let by_number = name
            .parse::<usize>()
            .ok()
            .and_then(|it| it.checked_sub(1))
            .filter(|it| *it < sides.len());
        let place = sides
            .iter()
            .position(|side| side.title == *name)
            .or(by_number)
            .with_context(|| {
                format!(
                    "nothing is named {name:?}; there are {}",
                    listed(sides.iter().map(|it| &it.title))
                )
            })?;
        sides[..=place].rotate_right(1);
    }
    let comparison = benchmarks::compare(&sides)?;
    let needs = "two series of one kind and with the same settings, with a point in common";
    let gate = args.limits().map(|limits| {
        let gate = comparison.gate(limits);
        let summary = report::gate_summary(&gate, &comparison.baseline, "benchmark");
        check_judged(&gate, needs).map(|()| (gate, summary))
    });
    let gate = gate.transpose()?;
    let note = args.note.as_deref().unwrap_or_default();
    tell(
        args.format(),
        report::benchmarks::render(&comparison, args.format(), note)?,
        gate,
    )
}
