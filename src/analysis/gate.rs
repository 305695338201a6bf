//! Whether a comparison should stop a merge.

use super::{Comparison, Judgement, Row, Verdict, rules::CHANGE};
use crate::model::figures::times;

/// Colder loops cannot trip the gate.
pub const GATED_COVERAGE_PCT: f64 = 5.0;

#[derive(Default)]
pub struct Gate {
    pub limit_pct: f64,
    /// Sentences.
    pub tripped: Vec<String>,
    pub unjudged: Vec<String>,
    pub judged: usize,
}

impl Gate {
    pub fn check(comparison: &Comparison, limit_pct: f64) -> Self {
        let mut gate = Self {
            limit_pct,
            ..Self::default()
        };
        let base = comparison.baseline();
        let baseline = comparison.baseline_index;
        for (index, run) in comparison.others() {
            let whole = run
                .judged_by
                .and_then(|clock| base.time_by(clock).zip(run.time_by(clock)));
            gate.weigh(
                &run.title,
                &run.judgement,
                whole.map(|(before, after)| (base.seconds(before), run.seconds(after))),
            );
            let is_hot = |row: &&Row| {
                [baseline, index]
                    .into_iter()
                    .filter_map(|at| comparison.share_pct(row, at))
                    .any(|share| share >= GATED_COVERAGE_PCT)
            };
            for row in comparison.rows.iter().filter(is_hot) {
                let times = row.cells[baseline]
                    .wall_time_s
                    .zip(row.cells[index].wall_time_s);
                let subject = format!("{} in {}", row.title(), run.title);
                gate.weigh(
                    &subject,
                    &row.cells[index].judgement,
                    times.map(|(before, after)| (base.seconds(before), run.seconds(after))),
                );
            }
        }
        gate
    }

    fn weigh(&mut self, subject: &str, judgement: &Judgement, seconds: Option<(String, String)>) {
        let reason = judgement.reason.as_deref().unwrap_or_default();
        if judgement.evidence.is_none() {
            return self.unjudged.push(format!("{subject}: {reason}"));
        }
        self.judged += 1;
        let Some(high) = judgement
            .speedup_high
            .filter(|high| *high < 1.0 / (1.0 + self.limit_pct / 100.0))
        else {
            return;
        };
        // An interval beyond the usual band that still is not `slower` has a reason against it.
        if judgement.verdict != Verdict::Slower && high < 1.0 / CHANGE {
            return self.unjudged.push(format!("{subject}: {reason}"));
        }
        let figures = seconds
            .map(|(before, after)| format!(" ({before} → {after})"))
            .unwrap_or_default();
        self.tripped.push(format!(
            "{subject} is at least {} slower{figures}.",
            times(1.0 / high)
        ));
    }
}
