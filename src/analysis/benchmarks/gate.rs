//! Whether a comparison of series should stop a merge.

use super::{SeriesComparison, SeriesPair, sentences::named};
use crate::analysis::gate::{Gate, Limits};
use std::collections::BTreeSet;

impl SeriesComparison {
    pub fn gate(&self, limits: Limits) -> Gate {
        let mut gate = Gate {
            limits,
            unjudged: self.unjudged.clone(),
            ..Gate::default()
        };
        self.pairs.iter().for_each(|pair| weigh(pair, &mut gate));
        for side in self.coverage.iter().filter(|it| it.judged < it.points) {
            let share_pct = 100.0 * (side.points - side.judged) as f64 / side.points as f64;
            let sentence = format!(
                "{}: {share_pct:.1}% of the points could not be judged.",
                side.side
            );
            match limits.unjudged.filter(|limit| share_pct > *limit) {
                Some(limit) => gate
                    .unsound
                    .push(format!("{sentence} The limit is {limit}%.")),
                None => gate.unjudged_shares.push(sentence),
            }
        }
        gate
    }
}

fn weigh(pair: &SeriesPair, gate: &mut Gate) {
    let subject = format!("{} in {}", pair.title, pair.side);
    let judged = Vec::from_iter(pair.points.iter().filter(|it| it.is_judged()));
    if judged.len() > 1 {
        gate.weigh(
            &format!("{subject}, as a geometric mean,"),
            &pair.overall,
            None,
        );
    }
    for point in judged {
        let figures = point.baseline.zip(point.value).map(|(before, after)| {
            format!("{before} → {after} {}", pair.unit)
                .trim_end()
                .to_owned()
        });
        let axis = if pair.is_sweep() {
            format!("{} ", pair.x_name)
        } else {
            String::new()
        };
        gate.weigh(
            &format!("{subject} at {axis}{}", point.x),
            &point.judgement,
            figures,
        );
    }
    let unjudged = pair.points.iter().filter(|it| !it.is_judged());
    let reasons =
        BTreeSet::from_iter(unjudged.map(|it| (it.has_failed, it.judgement.reason.as_deref())));
    for (has_failed, reason) in reasons {
        let is_meant = |it: &super::PointPair| {
            (it.has_failed, it.judgement.reason.as_deref()) == (has_failed, reason)
        };
        let sentence = format!(
            "{subject} at {}: {}",
            named(pair, is_meant).unwrap_or_default(),
            reason.unwrap_or_default()
        );
        // A build that breaks a benchmark is no better than one that slows it.
        if has_failed {
            &mut gate.unsound
        } else {
            &mut gate.unjudged
        }
        .push(sentence);
    }
}
