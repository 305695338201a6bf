//! The verdict on each point of two curves, and on their geometric mean.

use super::{
    PointPair, SeriesPair,
    curve::{Cell, Curve},
};
use crate::{
    analysis::{Judgement, ReasonKind, Verdict},
    model::{
        Better, X,
        labels::{self, Aspect},
        statistics::{self, ALPHA, DRIFT, Evidence, Ratio, Timing},
        timing::{Interval, median, significant},
        units::Unit,
    },
};
use statrs::distribution::{ContinuousCDF, Normal};

/// From so many single values on, their own scatter can widen the stated band, …
const FEWEST_TO_SCATTER: usize = 8;
/// … but to no more than this ratio, since real changes scatter too.
const WIDEST_BAND: f64 = 1.5;
/// Half of a normal variable lies within so many standard deviations, and a third within the next.
const HALF_WITHIN: f64 = 0.6745;
const THIRD_WITHIN: f64 = 0.4307;
const FEWEST_WITH_NEIGHBOURS: usize = 3;
/// A neighbour bears out a change if it shows this share of it, on a log scale, or is clear itself.
const BORNE_OUT: f64 = 0.5;

/// `tests` is the number of points that share the chance of a false alarm. `None` without a direction.
pub fn pair(base: &Curve, other: &Curve, tests: usize) -> Option<SeriesPair> {
    let better = base.better?;
    let new_xs = other.cells.iter().filter(|it| base.cell(it.x).is_none());
    let mut xs = Vec::from_iter(base.cells.iter().chain(new_xs).map(|cell| cell.x));
    let is_sweep = xs.iter().all(|x| x.number().is_some());
    if is_sweep {
        xs.sort_by(|a, b| {
            a.number()
                .unwrap_or(0.0)
                .total_cmp(&b.number().unwrap_or(0.0))
        });
    }
    let cells = Vec::from_iter(xs.iter().map(|x| [base.cell(x), other.cell(x)]));
    let mut ratios = Vec::from_iter(cells.iter().map(|both| ratio(*both, better, tests)));
    widen_single_values(&mut ratios, is_sweep, tests);
    let factor = Unit::of(&base.first().unit).factor;
    let each = xs.iter().zip(cells).zip(ratios);
    let mut points = Vec::from_iter(each.map(|((x, both), ratio)| point(x, both, ratio, factor)));
    if is_sweep {
        doubt_lone_changes(&mut points);
    }
    Some(SeriesPair {
        side: String::new(),
        title: String::new(),
        unit: base.first().unit.clone(),
        x_name: base
            .first()
            .x_name
            .clone()
            .unwrap_or(if is_sweep { "x" } else { "case" }.into()),
        better,
        differences: differences(base, other),
        overall: geometric_mean(&points),
        crossings: crossings(&points),
        points,
    })
}

/// The speedup and its interval, where both sides have sound figures.
fn ratio(cells: [Option<&Cell>; 2], better: Better, tests: usize) -> Option<(f64, Ratio)> {
    // A rate is judged as the time that it stands for.
    let costs = |cell: &Cell| {
        let cost = |value: &f64| {
            if better == Better::Higher {
                value.recip()
            } else {
                *value
            }
        };
        let is_sound =
            cell.fault.is_none() && cell.values.iter().all(|it| it.is_normal() && *it > 0.0);
        let costs = Vec::from_iter(cell.values.iter().map(cost));
        Some((
            median(&costs).filter(|_| is_sound)?,
            cell.rounding / median(&cell.values)?,
            costs,
        ))
    };
    let sides = [costs(cells[0]?)?, costs(cells[1]?)?];
    let [base, other] = sides.each_ref().map(|(middle, rounding, all)| Timing {
        time_s: *middle,
        error_s: middle * rounding,
        samples_s: all,
        share: 1.0 / tests.max(1) as f64,
        // Nothing is sampled, so there is no noise of counting.
        threads: f64::INFINITY,
        sample_period_s: None,
    });
    Some((
        base.time_s / other.time_s,
        statistics::ratio(base, other, false),
    ))
}

/// Single values show their noise only in how their speedups scatter: about those of their
/// neighbours in a sweep, or else within the third of the cases that agree best.
fn widen_single_values(ratios: &mut [Option<(f64, Ratio)>], is_sweep: bool, tests: usize) {
    let is_single = |ratio: &Ratio| ratio.evidence == Evidence::SingleRun;
    let singles = ratios
        .iter()
        .flatten()
        .filter(|(_, ratio)| is_single(ratio));
    let mut logs = Vec::from_iter(singles.map(|(speedup, _)| speedup.ln()));
    if logs.len() < FEWEST_TO_SCATTER {
        return;
    }
    let deviation = if is_sweep {
        let steps = Vec::from_iter(logs.windows(2).map(|pair| (pair[1] - pair[0]).abs()));
        median(&steps).unwrap_or(0.0) / HALF_WITHIN / 2_f64.sqrt()
    } else {
        logs.sort_by(f64::total_cmp);
        let thirds = logs
            .windows(logs.len().div_ceil(3) + 1)
            .map(|it| it[it.len() - 1] - it[0]);
        thirds.fold(f64::INFINITY, f64::min) / 2.0 / THIRD_WITHIN
    };
    let quantile = Normal::standard().inverse_cdf(1.0 - ALPHA / 2.0 / tests.max(1) as f64);
    let reach = (quantile * deviation).min(WIDEST_BAND.ln());
    for (speedup, ratio) in ratios
        .iter_mut()
        .flatten()
        .filter(|(_, ratio)| is_single(ratio))
    {
        ratio.interval.low = ratio.interval.low.min(*speedup / reach.exp());
        ratio.interval.high = ratio.interval.high.max(*speedup * reach.exp());
    }
}

fn point(x: &X, cells: [Option<&Cell>; 2], ratio: Option<(f64, Ratio)>, factor: f64) -> PointPair {
    let [baseline, value] = cells.map(|cell| Some(significant(median(&cell?.values)? / factor, 6)));
    let faults = cells.map(|cell| cell.and_then(|it| it.fault));
    let refused = |text: String| {
        Judgement::without_ratio(Verdict::NotComparable, ReasonKind::Suspect.saying(text))
    };
    let absent =
        |text| Judgement::without_ratio(Verdict::Absent, ReasonKind::NotListed.saying(text));
    let judgement = match (ratio, cells, faults) {
        (Some((speedup, ratio)), ..) => Judgement::of_ratio(speedup, ratio),
        (_, [None, _], _) => absent("The baseline does not have it."),
        (_, [_, None], _) => absent("Only the baseline has it."),
        (.., [_, Some(why)]) => refused(why.to_owned()),
        (.., [Some(why), _]) => refused(format!("In the baseline: {why}")),
        _ => refused("A figure of zero or less gives no ratio.".into()),
    };
    PointPair {
        x: x.clone(),
        baseline,
        value,
        repeats: cells.map(|cell| cell.map_or(0, |it| it.values.len())),
        judgement,
        has_failed: cells[0].is_some() && matches!(faults, [None, Some(_)]),
    }
}

/// One disturbed measurement looks just like a change at one size.
fn doubt_lone_changes(points: &mut [PointPair]) {
    let mut judged = Vec::from_iter(points.iter_mut().filter(|it| it.is_judged()));
    let seen = Vec::from_iter(judged.iter().map(|it| {
        (
            it.judgement.verdict,
            it.judgement.speedup.map_or(0.0, f64::ln),
        )
    }));
    for (at, point) in judged
        .iter_mut()
        .enumerate()
        .filter(|_| seen.len() >= FEWEST_WITH_NEIGHBOURS)
    {
        let (verdict, change) = seen[at];
        let mut neighbours = [at.wrapping_sub(1), at + 1]
            .into_iter()
            .filter_map(|it| seen.get(it));
        let is_borne_out =
            neighbours.any(|(theirs, own)| *theirs == verdict || own / change >= BORNE_OUT);
        if point.judgement.is_change()
            && point.judgement.evidence == Some(Evidence::SingleRun)
            && !is_borne_out
        {
            let text = format!(
                "One measurement reads {}, and no neighbour agrees. Repeat it.",
                point.judgement.summary()
            );
            point.judgement = point
                .judgement
                .clone()
                .doubted(ReasonKind::LoneChange.saying(text));
        }
    }
}

/// The points' own noise averages out. The drift between two files is common to all, and stays.
fn geometric_mean(points: &[PointPair]) -> Judgement {
    let figures = |point: &PointPair| {
        let it = &point.judgement;
        Some((
            it.speedup?.ln(),
            (it.speedup_high? / it.speedup_low?).ln() / 2.0,
            it.evidence?,
        ))
    };
    let judged = points
        .iter()
        .filter(|it| it.is_judged())
        .filter_map(figures);
    let judged = Vec::from_iter(judged.filter(|(_, reach, _)| reach.is_finite()));
    if judged.is_empty() {
        let reason = ReasonKind::NoCommonTime.saying("No point has a sound figure on both sides.");
        return Judgement::without_ratio(Verdict::NotComparable, reason);
    }
    let count = judged.len() as f64;
    let speedup = (judged.iter().map(|it| it.0).sum::<f64>() / count).exp();
    let common = 2.0 * DRIFT;
    let squares: f64 = judged
        .iter()
        .map(|it| (it.1 - common).max(0.0).powi(2))
        .sum();
    let are_repeated = judged.iter().all(|it| it.2 != Evidence::SingleRun);
    let ratio = Ratio {
        interval: Interval::around(speedup, 0.0).widened(common + squares.sqrt() / count),
        evidence: if are_repeated {
            Evidence::Repeats
        } else {
            Evidence::SingleRun
        },
    };
    Judgement::of_ratio(speedup, ratio)
}

fn crossings(points: &[PointPair]) -> Vec<[f64; 2]> {
    let clear = Vec::from_iter(points.iter().filter(|it| it.judgement.is_change()));
    let turns = clear
        .windows(2)
        .filter(|pair| pair[0].judgement.verdict != pair[1].judgement.verdict);
    turns
        .filter_map(|pair| Some([pair[0].x.number()?, pair[1].x.number()?]))
        .collect()
}

fn differences(base: &Curve, other: &Curve) -> Vec<String> {
    let telling = base
        .labels
        .iter()
        .filter(|(key, _)| labels::aspect(key) != Aspect::Record);
    let describe = |(key, before): (&String, &String)| {
        let after = other.labels.get(key).filter(|after| *after != before)?;
        Some(format!("{key} {before} → {after}"))
    };
    telling.filter_map(describe).collect()
}
