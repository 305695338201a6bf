//! A search for flags, as a part of its job's page and of its import's.

use super::{
    Page,
    chart::{self, Chart},
};
use crate::{
    model::{
        RunId,
        figures::times,
        tuning::{Trial, TrialOutcome, Tuning},
    },
    web::{App, comparing::CompareQuery, error::Result},
};
use serde_json::json;

const FINDINGS_SHOWN: usize = 5;
const LONGEST_HOVER: usize = 120;

pub struct TuningView {
    pub tuning: Tuning,
    /// The page is being refreshed, which would leave a chart undrawn.
    pub is_live: bool,
    /// `1,2` for the baseline and the finalist, if both runs are there.
    pub run_ids: Option<String>,
    /// Of their comparison.
    pub findings: Vec<String>,
}

impl TuningView {
    pub async fn load(
        app: &App,
        page: &Page,
        tuning: Option<Tuning>,
        runs: &[RunId],
    ) -> Result<Option<Self>> {
        let Some(tuning) = tuning else {
            return Ok(None);
        };
        let mut view = Self {
            tuning,
            is_live: false,
            run_ids: None,
            findings: Vec::new(),
        };
        if let [baseline, finalist] = runs {
            let ids = format!("{baseline},{finalist}");
            let query = CompareQuery {
                runs: vec![ids.clone()],
                ..CompareQuery::default()
            };
            let findings = query.answer(app, page.viewer.audience(), |_, comparison| {
                let first = comparison.findings.into_iter().take(FINDINGS_SHOWN);
                Ok(Vec::from_iter(first.map(|finding| finding.text)))
            });
            view.findings = findings.await?;
            view.run_ids = Some(ids);
        }
        Ok(Some(view))
    }

    /// With their numbers: the fastest first, and those without a time last.
    pub fn ranked(&self) -> Vec<(usize, &Trial)> {
        let mut trials = Vec::from_iter(self.tuning.trials.iter().enumerate());
        let time_s = |trial: &Trial| trial.time_s().unwrap_or(f64::INFINITY);
        if !self.is_live {
            trials.sort_by(|a, b| time_s(a.1).total_cmp(&time_s(b.1)));
        }
        trials
    }

    pub fn rough_speedup(&self, trial: &Trial) -> String {
        self.tuning.rough_speedup(trial).map_or("–".into(), times)
    }

    pub fn badge(&self, trial: &Trial) -> &'static str {
        match trial.outcome {
            outcome if outcome.is_failure() => "failed",
            TrialOutcome::Baseline | TrialOutcome::Led => "running",
            _ => "",
        }
    }

    /// Each trial's median and range, in the order of the search.
    pub fn chart(&self) -> Option<Chart> {
        let trials = &self.tuning.trials;
        let baseline_s = trials.first()?.time_s().filter(|_| !self.is_live)?;
        let x_axis = chart::axis("trial", false);
        let mut chart = Chart::new("Trials", x_axis, chart::value_axis("seconds", false));
        chart.add(json!({
            "name": "baseline",
            "x": [0, trials.len()],
            "y": [baseline_s, baseline_s],
            "mode": "lines",
            "line": {"dash": "dot"},
            "meta": "muted",
        }));
        let mut compilers: Vec<&String> = Vec::new();
        for trial in trials {
            if !compilers.contains(&&trial.compiler) {
                compilers.push(&trial.compiler);
            }
        }
        for (colour, compiler) in compilers.into_iter().enumerate() {
            let own = trials
                .iter()
                .enumerate()
                .filter(|(_, it)| it.compiler == *compiler);
            let timed = Vec::from_iter(own.filter_map(|(x, it)| Some((x, it, it.time_s()?))));
            let reach = |side: f64| {
                let furthest = |(_, trial, time_s): &(usize, &Trial, f64)| {
                    let distances = trial.samples_s.iter().map(|it| side * (it - time_s));
                    distances.fold(0.0, f64::max)
                };
                Vec::from_iter(timed.iter().map(furthest))
            };
            let size = |trial| if self.tuning.is_best(trial) { 14 } else { 7 };
            chart.add(json!({
                "name": chart::plain(compiler),
                "x": Vec::from_iter(timed.iter().map(|it| it.0)),
                "y": Vec::from_iter(timed.iter().map(|it| it.2)),
                "text": Vec::from_iter(timed.iter().map(|it| chart::short(&it.1.flags, LONGEST_HOVER))),
                "error_y": {"array": reach(1.0), "arrayminus": reach(-1.0), "thickness": 1, "width": 0},
                "mode": "markers",
                "marker": {"size": Vec::from_iter(timed.iter().map(|it| size(it.1))), "opacity": 1},
                "meta": colour,
            }));
        }
        Some(chart.with_height(320))
    }
}
