//! Whether a comparison should stop a merge.

use super::{
    ComparedRun, Comparison, JudgedTimes, Judgement, ReasonKind, Row, rules::HOT_COVERAGE_PCT,
};
use crate::model::figures::{listed, times};

/// In percent.
#[derive(Debug, Clone, Copy, Default)]
pub struct Limits {
    /// By how much a run or a hot loop may be slower.
    pub slower: Option<f64>,
    /// How much of a run's time may lie in loops that cannot be judged.
    pub unjudged: Option<f64>,
}

/// Its lists hold sentences.
#[derive(Default)]
pub struct Gate {
    pub limits: Limits,
    pub slower: Vec<String>,
    /// The other reasons to fail: an incomplete run, or too much that could not be judged.
    pub unsound: Vec<String>,
    /// For each run with loops, how much of its time could not be judged.
    pub unjudged_shares: Vec<String>,
    /// The runs and hot loops without a verdict.
    pub unjudged: Vec<String>,
    /// How many runs and hot loops have one.
    pub judged: usize,
}

impl Gate {
    pub fn check(comparison: &Comparison, limits: Limits) -> Self {
        let mut gate = Self {
            limits,
            ..Self::default()
        };
        let base = comparison.baseline();
        let baseline = comparison.baseline_index;
        let mut hot_rows = comparison.rows_by_run();
        for (run, rows) in hot_rows.iter_mut().enumerate() {
            rows.retain(|row| comparison.share_pct(row, run) >= Some(HOT_COVERAGE_PCT));
        }
        for (index, run) in comparison.others() {
            if run.judgement.reason_kind == Some(ReasonKind::IncompleteRun) {
                gate.unsound
                    .extend(run.judgement.reason.as_deref().map(str::to_owned));
                continue;
            }
            gate.weigh(
                &run.title,
                &run.judgement,
                run.judged_times(base).map(|it| it.text(base, run)),
            );
            gate.weigh_unjudged_share(run, !comparison.rows.is_empty());
            if run.judgement.is_refused() {
                // Its loops would each repeat the reason.
                continue;
            }
            let is_listed_already =
                |row: &&&Row| hot_rows[baseline].iter().any(|hot| hot.key == row.key);
            for row in hot_rows[baseline]
                .iter()
                .chain(hot_rows[index].iter().filter(|row| !is_listed_already(row)))
            {
                let judgement = &row.cells[index].judgement;
                if judgement.reason_kind != Some(ReasonKind::PartOfNest) {
                    let figures = row
                        .judged_times(baseline, index)
                        .map(|it: JudgedTimes| it.text(base, run));
                    gate.weigh(
                        &format!("{} in {}", row.title, run.title),
                        judgement,
                        figures,
                    );
                }
            }
            // A cold loop stands for the hot ones within it that are judged with it.
            let is_hot_nest = |row: &&Row| {
                let Some(nest) = row.cells[index].nest else {
                    return false;
                };
                let share = (nest.baseline_s / base.total_s).max(nest.time_s / run.total_s);
                let is_hot_itself = [baseline, index]
                    .iter()
                    .any(|at| comparison.share_pct(row, *at) >= Some(HOT_COVERAGE_PCT));
                share * 100.0 >= HOT_COVERAGE_PCT && !is_hot_itself
            };
            for row in comparison.rows.iter().filter(is_hot_nest) {
                let figures = row
                    .judged_times(baseline, index)
                    .map(|it| it.text(base, run));
                gate.weigh(
                    &format!("{} in {}", row.title, run.title),
                    &row.cells[index].judgement,
                    figures,
                );
            }
        }
        gate.unsound.dedup();
        gate
    }

    pub fn has_tripped(&self) -> bool {
        !self.slower.is_empty() || !self.unsound.is_empty()
    }

    pub(super) fn weigh(&mut self, subject: &str, judgement: &Judgement, figures: Option<String>) {
        let as_unjudged = || {
            format!(
                "{subject}: {}",
                judgement.reason.as_deref().unwrap_or_default()
            )
        };
        if judgement.evidence.is_none() {
            return self.unjudged.push(as_unjudged());
        }
        self.judged += 1;
        let Some(limit_pct) = self.limits.slower else {
            return;
        };
        let Some(high) = judgement
            .speedup_high
            .filter(|high| *high < 1.0 / (1.0 + limit_pct / 100.0))
        else {
            return;
        };
        if judgement.is_doubted() {
            return self.unjudged.push(as_unjudged());
        }
        let figures = figures
            .map(|figures| format!(" ({figures})"))
            .unwrap_or_default();
        self.slower.push(format!(
            "{subject} is at least {} slower{figures}.",
            times(1.0 / high)
        ));
    }

    fn weigh_unjudged_share(&mut self, run: &ComparedRun, has_loops: bool) {
        let Some(mut shares) = run.unjudged else {
            return;
        };
        if run.judgement.is_refused() {
            shares = super::Unjudged {
                not_comparable_pct: 100.0,
                total_pct: 100.0,
                ..Default::default()
            };
        } else if !has_loops {
            return;
        }
        let parts = [
            (shares.new_pct, "new"),
            (shares.gone_pct, "gone"),
            (shares.not_comparable_pct, "not comparable"),
        ];
        let parts = parts.into_iter().filter(|(share, _)| *share >= 0.05);
        let detail = listed(parts.map(|(share, what)| format!("{share:.1}% {what}")));
        let sum_pct = shares.new_pct + shares.gone_pct + shares.not_comparable_pct;
        let detail = if detail.is_empty() {
            detail
        } else if sum_pct > shares.total_pct + 0.1 {
            format!(" ({detail}, each of the run that has more)")
        } else {
            format!(" ({detail})")
        };
        let sentence = format!(
            "{}: {:.1}% of the time is in loops that could not be judged{detail}.",
            run.title, shares.total_pct
        );
        match self
            .limits
            .unjudged
            .filter(|limit| shares.total_pct > *limit)
        {
            Some(limit) => self
                .unsound
                .push(format!("{sentence} The limit is {limit}%.")),
            None => self.unjudged_shares.push(sentence),
        }
    }
}
