//! A loop in which one thread works on while the others wait.

use super::{Case, Diagnosis, FindingKind};
use crate::model::{Loop, figures::seconds, symbols::is_runtime};

/// The slowest thread spends this many times an even share.
const UNEVEN: f64 = 1.25;
/// The excess must pass this many standard deviations of counting samples.
const SIGMAS: f64 = 3.0;
/// From this share on, a figure of a part is given as the whole loop's.
const NEARLY_ALL: f64 = 0.9;

pub fn of_ranks(case: &Case) -> Option<Diagnosis> {
    let spread = case.hot.by_rank.as_deref()?;
    let excess_s = spread.most_s - spread.mean_s;
    // The most of many equal ranks lies further out than the most of few.
    let sigmas = SIGMAS.max((2.0 * f64::from(case.run.workers_at_once()).ln()).sqrt() + 1.5);
    let noise_s = (spread.mean_s * case.run.sample_period_s? / 2.0).sqrt();
    let others_wait = waiting_s(case)? >= excess_s / 2.0;
    if spread.most_s < UNEVEN * spread.mean_s || excess_s < sigmas * noise_s || !others_wait {
        return None;
    }
    let [least, mean, most] =
        [spread.least_s, spread.mean_s, spread.most_s].map(|it| seconds(it, 0.0));
    let part = match case.hot.wall_time_s? / case.time_s {
        NEARLY_ALL.. => "it".to_owned(),
        share => format!(
            "the compiled loop that has {:.0}% of its time",
            share * 100.0
        ),
    };
    let finding = format!(
        "suffers from load imbalance between ranks: {part} takes up to {most}, in {}, where the \
         mean is {mean} and the least {least}",
        spread.slow_ranks()
    );
    let advice = "Share its work out evenly, or see whether those ranks' node is slow.";
    Some(Diagnosis::new(FindingKind::Imbalance, finding, advice).staking(excess_s))
}

pub fn imbalance(case: &Case) -> Option<Diagnosis> {
    let workers = f64::from(case.run.workers_at_once());
    // A sum of the assembly loops' maxima may come from different threads. These two are facts.
    let slowest_s = (case.hot.max_time_s?).max(slowest_by_function_s(case).unwrap_or(0.0));
    let all_s: Option<f64> = case.loops.iter().map(|asm| cpu_time_s(asm)).sum();
    let even_s = all_s? / workers;
    let excess_s = slowest_s - even_s;
    let noise_s = (slowest_s * case.run.sample_period_s? / 2.0).sqrt();
    // Where the others do not wait, they run other loops meanwhile.
    let others_wait = waiting_s(case)? >= excess_s / 2.0;
    if slowest_s < UNEVEN * even_s || excess_s < SIGMAS * noise_s || !others_wait {
        return None;
    }
    let [mut slowest, even] = [slowest_s, even_s].map(|time| seconds(time, 0.0));
    let at_most_s: f64 = case.loops.iter().filter_map(|asm| asm.max_time_s).sum();
    if slowest_s < NEARLY_ALL * at_most_s {
        slowest.insert_str(0, "at least ");
    }
    let diagnosis = if case.loops.iter().all(|asm| asm.threads <= Some(1)) {
        Diagnosis::new(
            FindingKind::Imbalance,
            format!(
                "is an imbalance in itself: one of {workers} threads spends {slowest} in it while \
                 the others wait"
            ),
            "Run it in parallel.",
        )
    } else {
        Diagnosis::new(
            FindingKind::Imbalance,
            format!(
                "suffers from load imbalance: its slowest thread spends {slowest} in it, where an \
                 even share of {workers} would be {even}"
            ),
            "Split it by work, not by iterations, or try schedule(dynamic).",
        )
    };
    Some(diagnosis.staking(excess_s))
}

/// Compilers copy a loop, as when they unroll the one around it. The slowest thread of its function
/// spends this long in the copies, even if all else in that function is its work too.
fn slowest_by_function_s(case: &Case) -> Option<f64> {
    let of_hot = (case.hot.lies_in(), &case.hot.module);
    let is_beside_hot = |asm: &&&Loop| (asm.lies_in(), &asm.module) == of_hot;
    let copies = Vec::from_iter(case.loops.iter().filter(is_beside_hot));
    let mut functions = case.run.functions.iter();
    let function = functions.find(|it| (Some(&it.name), &it.module) == of_hot)?;
    let in_copies_pct: f64 = copies.iter().filter_map(|asm| asm.coverage_pct).sum();
    let elsewhere_s = (function.coverage_pct? - in_copies_pct).max(0.0) / 100.0 * sampled_s(case)?;
    let at_most_s: f64 = copies.iter().filter_map(|asm| asm.max_time_s).sum();
    Some((function.max_time_s? - elsewhere_s).min(at_most_s))
}

/// Of all threads in the whole run.
fn sampled_s(case: &Case) -> Option<f64> {
    Some(case.hot.cpu_time_s()? / case.hot.coverage_pct? * 100.0)
}

fn cpu_time_s(asm: &Loop) -> Option<f64> {
    let is_unsampled = asm.wall_time_s == Some(0.0);
    asm.cpu_time_s().or(is_unsampled.then_some(0.0))
}

/// For how long the mean thread sleeps, or spins in a runtime.
fn waiting_s(case: &Case) -> Option<f64> {
    let functions = case.run.functions.iter();
    let spinning = functions.filter(|it| it.module.as_deref().is_some_and(is_runtime));
    let spinning_pct: f64 = spinning.filter_map(|it| it.coverage_pct).sum();
    let working_s = sampled_s(case)? * (1.0 - spinning_pct / 100.0);
    Some(case.run.wall_time_s? - working_s / f64::from(case.run.workers_at_once()))
}
