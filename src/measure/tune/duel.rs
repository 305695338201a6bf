//! Times two builds in turns, for no longer than it takes to choose between them.
//!
//! A wrong choice here costs speed and never truth: only the proof claims a gain.

use super::trials::{Trials, noise_of};
use crate::model::timing::median;

/// A smaller gain is not worth a flag.
const WORTHWHILE: f64 = 0.008;
/// One run is enough to drop a build that is this much slower, since few runs are so disturbed.
const HOPELESS: f64 = 0.15;
/// Standard errors by which a gain must be out of reach, …
const SIGMAS_TO_DROP: f64 = 1.3;
/// … or be shown, to end a duel early.
const SIGMAS_TO_WIN: f64 = 2.5;
pub const FEWEST_ROUNDS: usize = 2;
pub const MOST_ROUNDS: usize = 20;
/// The noise of the whole search counts as so many rounds beside the duel's own.
const PRIOR_ROUNDS: f64 = 4.0;

#[derive(Clone, Copy)]
pub struct Terms {
    pub most_rounds: usize,
    /// The standard errors by which the challenger must be ahead after the last round.
    pub sigmas: f64,
}

/// Whether the challenger works and is faster, or the holder has stopped working.
pub fn wins(
    trials: &mut Trials,
    challenger: usize,
    holder: usize,
    terms: Terms,
) -> anyhow::Result<bool> {
    // The holder's latest run stands in for its first one here, which halves the cost of a loser.
    let mut holders_s = Vec::from_iter(trials.recent_s(holder));
    let mut own_s = Vec::new();
    loop {
        let Some(time_s) = trials.time(challenger)? else {
            return Ok(false);
        };
        own_s.push(time_s);
        let hopeless = HOPELESS.max(3.0 * trials.noise());
        if matches!((&holders_s[..], &own_s[..]), ([holder], [own]) if (own / holder).ln() > hopeless)
        {
            return Ok(false);
        }
        let Some(time_s) = trials.time(holder)? else {
            return Ok(true);
        };
        holders_s.push(time_s);

        let rounds = own_s.len();
        let gains = gains(&holders_s, &own_s);
        let gain = median(&gains).unwrap_or(0.0);
        // A shared machine has quiet spells, in which a small gain is plain.
        let own_noise = noise_of(gains.iter().map(|it| it - gain));
        let weight = (rounds - 1) as f64 / (rounds as f64 + PRIOR_ROUNDS);
        let noise = own_noise.powf(weight) * trials.noise().powf(1.0 - weight);
        let error = noise / (rounds as f64).sqrt();
        if rounds >= terms.most_rounds {
            return Ok(gain > WORTHWHILE.max(terms.sigmas * error));
        }
        if rounds >= FEWEST_ROUNDS && gain + SIGMAS_TO_DROP * error < WORTHWHILE {
            return Ok(false);
        }
        if rounds >= FEWEST_ROUNDS && gain - SIGMAS_TO_WIN * error > WORTHWHILE {
            return Ok(true);
        }
    }
}

/// On a log scale. Each of the challenger's runs is held against those just before and after it, so
/// that drift cancels.
fn gains(holders_s: &[f64], own_s: &[f64]) -> Vec<f64> {
    let after = holders_s.iter().rev().zip(own_s.iter().rev());
    let before = holders_s.iter().zip(own_s);
    let ratios = after.chain(before).map(|(holder, own)| (holder / own).ln());
    ratios.collect()
}
