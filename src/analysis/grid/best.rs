//! What taking each loop from its best configuration would give.

use crate::analysis::{Comparison, Judgement, Row, Study, Verdict};

pub struct BestOfAll<'a> {
    /// The fastest run that did the baseline's work, and whose loops can all be compared.
    pub start: usize,
    pub start_s: f64,
    pub picks: Vec<Pick<'a>>,
}

pub struct Pick<'a> {
    pub row: &'a Row<'a>,
    pub run: usize,
    pub saved_s: f64,
    /// Against the starting run.
    pub judgement: Judgement,
}

impl<'a> BestOfAll<'a> {
    pub fn of(study: &Study, comparison: &'a Comparison<'a>) -> Option<Self> {
        let rows_by_run = comparison.rows_by_run();
        let is_sound = |run: &usize| {
            !comparison.runs[*run].judgement.is_refused()
                && !rows_by_run[*run]
                    .iter()
                    .any(|row| row.cells[*run].is_fragment())
        };
        let timed = (0..comparison.runs.len())
            .filter(is_sound)
            .filter_map(|run| Some((run, comparison.time(None, run).whole()?)));
        let (start, start_s) = timed.min_by(|(_, a), (_, b)| a.total_cmp(b))?;
        let pick = |row: &&'a Row<'a>| {
            let own_s = row.cells[start].time().whole()?;
            let rival = |(run, cell): (usize, &crate::analysis::Cell)| {
                let time_s = cell.time().whole().filter(|time_s| *time_s < own_s)?;
                let ruling = study.ruling(Some(row), start, run, Default::default());
                let saved_s = ruling
                    .nest
                    .map_or(own_s - time_s, |nest| nest.baseline_s - nest.time_s);
                let is_sound = ruling.judgement.evidence.is_some()
                    && !ruling.judgement.is_doubted()
                    && saved_s > 0.0;
                is_sound.then_some(Pick {
                    row,
                    run,
                    saved_s,
                    judgement: ruling.judgement,
                })
            };
            let best = row
                .cells
                .listed()
                .filter_map(rival)
                .max_by(|a, b| a.saved_s.total_cmp(&b.saved_s));
            Some(best.unwrap_or(Pick {
                row,
                run: start,
                saved_s: 0.0,
                judgement: Judgement::baseline(),
            }))
        };
        let picks = rows_by_run[start]
            .iter()
            .filter(|row| row.is_placed())
            .filter_map(pick)
            .collect();
        Some(Self {
            start,
            start_s,
            picks,
        })
    }

    /// The least of noisy times flatters.
    pub fn with_every_pick_s(&self) -> f64 {
        self.start_s - self.picks.iter().map(|pick| pick.saved_s).sum::<f64>()
    }

    pub fn with_clear_gains_s(&self) -> f64 {
        let clear = self
            .picks
            .iter()
            .filter(|pick| pick.judgement.verdict == Verdict::Faster);
        self.start_s - clear.map(|pick| pick.saved_s).sum::<f64>()
    }
}
