//! Performance cliffs in a sweep: sizes that fall below both neighbours,
//! and the period with which they recur.

use crate::model::timing::median;
use std::collections::{BTreeMap, BTreeSet};

/// A dip lies this far below the line between its neighbours, …
const SHALLOWEST: f64 = 0.05;
/// … and this many times further than the sweep's points usually stray from theirs.
const ABOVE_NOISE: f64 = 2.0;
/// On a steep rise, a point can lie far below that line without falling.
const LEAST_FALL: f64 = 0.02;
const FEWEST_TO_SHOW_A_PERIOD: usize = 3;
/// A period holds when it explains this share of the dips, and this share of its sizes dip.
const REGULAR: f64 = 0.7;
/// Dips at a multiple of the period stand out when the shallowest is this many times the
/// deepest of the rest.
const DEEPER: f64 = 1.5;
const PERIODS_TRIED: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Dip {
    pub x: f64,
    pub value: f64,
    /// The value at the size before.
    pub from: f64,
    pub depth: f64,
}

#[derive(Debug, Default, PartialEq)]
pub struct Dips {
    /// The deepest first.
    pub all: Vec<Dip>,
    pub period: Option<Period>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Period {
    pub every: u64,
    /// How far past each multiple the dip comes.
    pub offset: u64,
    pub deepest_every: Option<u64>,
}

impl Dips {
    /// `points` are rates over rising sizes.
    pub fn find(points: &[(f64, f64)]) -> Self {
        let strays: Vec<Stray> = points
            .array_windows()
            .filter_map(|[a, b, c]| stray(*a, *b, *c))
            .collect();
        // The quieter half, since every dip also disturbs its two neighbours.
        let sizes: Vec<f64> = strays.iter().map(|stray| stray.dip.depth.abs()).collect();
        let middle = median(&sizes).unwrap_or(0.0);
        let noise = median(
            &sizes
                .into_iter()
                .filter(|size| *size <= middle)
                .collect::<Vec<_>>(),
        )
        .unwrap_or(0.0);
        let least = if strays.len() < 2 * FEWEST_TO_SHOW_A_PERIOD {
            SHALLOWEST
        } else {
            SHALLOWEST.max(ABOVE_NOISE * noise)
        };
        let mut all: Vec<Dip> = strays
            .into_iter()
            .filter(|stray| stray.is_below_both && stray.dip.depth >= least)
            .map(|stray| stray.dip)
            .collect();
        let period = period(points, &all);
        all.sort_by(|a, b| b.depth.total_cmp(&a.depth));
        Self { all, period }
    }
}

/// How far a point lies below the line between its neighbours. Above it, the depth is negative.
struct Stray {
    dip: Dip,
    is_below_both: bool,
}

fn stray(
    (x_before, before): (f64, f64),
    (x, value): (f64, f64),
    (x_after, after): (f64, f64),
) -> Option<Stray> {
    let expected = before + (after - before) * (x - x_before) / (x_after - x_before);
    let dip = Dip {
        x,
        value,
        from: before,
        depth: 1.0 - value / expected,
    };
    let is_below_both = value < (1.0 - LEAST_FALL) * before && value < after;
    (x_before < x && x < x_after && expected > 0.0).then_some(Stray { dip, is_below_both })
}

fn period(points: &[(f64, f64)], dips: &[Dip]) -> Option<Period> {
    if dips.len() < FEWEST_TO_SHOW_A_PERIOD
        || points.iter().any(|(x, _)| x.fract() != 0.0 || *x < 0.0)
    {
        return None;
    }
    let depths: BTreeMap<u64, f64> = dips.iter().map(|dip| (dip.x as u64, dip.depth)).collect();
    let span = dips[0].x as u64..=dips[dips.len() - 1].x as u64;
    let sizes: BTreeSet<u64> = points
        .iter()
        .map(|(x, _)| *x as u64)
        .filter(|x| span.contains(x))
        .collect();
    let gaps = dips
        .array_windows()
        .map(|[a, b]| ((b.x - a.x) as u64, a.x as u64 % (b.x - a.x) as u64));
    let mut counts: BTreeMap<(u64, u64), usize> = BTreeMap::new();
    gaps.for_each(|gap| *counts.entry(gap).or_default() += 1);
    let mut candidates: Vec<_> = counts.into_iter().collect();
    candidates.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let ((every, offset), _) =
        candidates
            .into_iter()
            .take(PERIODS_TRIED)
            .find(|((every, offset), _)| {
                let hits = depths.keys().filter(|x| *x % every == *offset).count();
                let due = sizes.iter().filter(|x| *x % every == *offset).count();
                hits >= FEWEST_TO_SHOW_A_PERIOD
                    && hits as f64 >= REGULAR * due.max(depths.len()) as f64
            })?;
    let stands_out = |longer: &u64| {
        let regular = || depths.iter().filter(|(x, _)| *x % every == offset);
        let deep: Vec<f64> = regular()
            .filter(|(x, _)| *x % longer == offset)
            .map(|(_, depth)| *depth)
            .collect();
        let rest = regular()
            .filter(|(x, _)| *x % longer != offset)
            .map(|(_, depth)| *depth)
            .reduce(f64::max);
        deep.len() > 1 && rest.is_some_and(|rest| deep.iter().all(|depth| *depth >= DEEPER * rest))
    };
    Some(Period {
        every,
        offset,
        deepest_every: (2..=4)
            .filter_map(|times| every.checked_mul(times))
            .find(stands_out),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    fn sweep(mut loss: impl FnMut(u32) -> f64) -> Dips {
        let rate = |size: u32| 900.0 * f64::from(size) / f64::from(size + 300);
        Dips::find(
            &(1..=80)
                .map(|step| step * 50)
                .map(|size| (f64::from(size), rate(size) * (1.0 - loss(size))))
                .collect::<Vec<_>>(),
        )
    }

    #[test]
    fn periods_are_named_with_their_offset_and_their_deepest_multiple() {
        let layered = sweep(|size| {
            if size % 1500 == 0 {
                0.5
            } else {
                0.15 * f64::from(size % 500 == 0)
            }
        });
        assert_eq!(
            layered.period,
            Some(Period {
                every: 500,
                offset: 0,
                deepest_every: Some(1500)
            })
        );
        assert_eq!(
            sweep(|size| 0.2 * f64::from(size % 400 == 50)).period,
            Some(Period {
                every: 400,
                offset: 50,
                deepest_every: None
            })
        );
    }

    #[test]
    fn a_smooth_rise_a_step_and_noise_have_no_period() {
        assert_eq!(sweep(|_| 0.0), Dips::default());
        assert_eq!(
            sweep(|size| f64::from(size > 2000) * f64::from(size) / 5000.0),
            Dips::default()
        );
        let mut random = StdRng::seed_from_u64(4);
        assert!((0..200).all(|_| sweep(|_| random.random_range(0.0..0.15)).period.is_none()));
    }
}
