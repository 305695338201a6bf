//! Why the profiled program takes its time, at the end of its summary.

use crate::{
    analysis,
    model::{Run, api::Stored, figures::printable},
};

const FINDINGS_SHOWN: usize = 5;

pub fn tell(run: &Run) {
    let alone = [Stored {
        id: 1,
        item: run.clone(),
    }];
    let Ok(comparison) = analysis::compare(&alone, 0, &[]) else {
        return;
    };
    for finding in comparison.findings.iter().take(FINDINGS_SHOWN) {
        eprintln!("{}", printable(&finding.text));
    }
    if comparison.findings.len() > FINDINGS_SHOWN {
        eprintln!("`looplens compare` on the profile gives further findings.");
    }
}
