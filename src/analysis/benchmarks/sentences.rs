//! The answer to a comparison of series, in words.

use super::{PointPair, SeriesComparison, SeriesPair};
use crate::{
    analysis::{ReasonKind, Verdict},
    model::figures::{counted, listed, shortened, times},
};

const MOST_NAMED: usize = 8;
const LONGEST_CASE: usize = 80;

pub fn findings(comparison: &SeriesComparison) -> Vec<String> {
    let (changed, like): (Vec<_>, Vec<_>) =
        comparison.pairs.iter().partition(|it| it.has_changes());
    let finding = |pair| finding(pair, &comparison.baseline);
    changed.into_iter().chain(like).map(finding).collect()
}

pub fn finding(pair: &SeriesPair, baseline: &str) -> String {
    let SeriesPair {
        title,
        side,
        overall,
        ..
    } = pair;
    let judged = pair.points.iter().filter(|it| it.is_judged()).count();
    let Some((speedup, (low, high))) = overall
        .speedup
        .zip(overall.speedup_low.zip(overall.speedup_high))
    else {
        return format!(
            "{title}: no point of {side} can be held against {baseline}.{}",
            failures(pair)
        );
    };
    let (claim, [mean, low, high]) = match overall.verdict {
        Verdict::Faster => (format!("{} than", overall.summary()), [speedup, low, high]),
        Verdict::Slower => (
            format!("{} than", overall.summary()),
            [speedup, high, low].map(f64::recip),
        ),
        Verdict::Same if pair.points.iter().any(|it| it.judgement.is_change()) => {
            ("on the whole the same as".into(), [speedup, low, high])
        }
        Verdict::Same => ("the same as".into(), [speedup, low, high]),
        _ => (
            "not clearly faster or slower than".into(),
            [speedup, low, high],
        ),
    };
    let mean = if overall.is_change() {
        String::new()
    } else {
        format!("speedup {}, ", times(mean))
    };
    let over = match pair.points.len() {
        1 => String::new(),
        all if all == judged => format!("; geometric mean of {all} points"),
        all => format!("; geometric mean of {judged} of {all} points"),
    };
    let mut text = format!(
        "{title}: {side} is {claim} {baseline} ({mean}{} to {}{over}).",
        times(low),
        times(high)
    );
    for (verdict, word) in [(Verdict::Slower, "Slower"), (Verdict::Faster, "Faster")] {
        text.extend(
            changed(pair, verdict)
                .filter(|_| pair.points.len() > 1)
                .map(|it| format!(" {word}{it}.")),
        );
    }
    if !pair.crossings.is_empty() {
        let places = pair
            .crossings
            .iter()
            .map(|[from, to]| format!("between {from} and {to}"));
        text += &format!(" They cross {}.", some_of(places.collect()));
    }
    let lone = named(pair, |it| {
        it.judgement.reason_kind == Some(ReasonKind::LoneChange)
    });
    text.extend(lone.map(|it| format!(" One value stands out at {it}; repeat it.")));
    text + &failures(pair)
}

fn failures(pair: &SeriesPair) -> String {
    let failed = named(pair, |it| it.has_failed);
    failed
        .map(|it| format!(" It has no sound figure at {it}."))
        .unwrap_or_default()
}

/// " at size 256 to 1024 (up to 1.40×)", or ": a (1.30×) and b (1.12×)".
fn changed(pair: &SeriesPair, verdict: Verdict) -> Option<String> {
    let size = |point: &PointPair| point.judgement.speedup.map_or(1.0, |it| it.max(it.recip()));
    let mut own = Vec::from_iter(
        pair.points
            .iter()
            .filter(|it| it.judgement.verdict == verdict),
    );
    own.sort_by(|a, b| size(b).total_cmp(&size(a)));
    let largest = times(size(own.first()?));
    if !pair.is_sweep() {
        let case = |it: &&PointPair| {
            format!(
                "{} ({})",
                shortened(&it.x.to_string(), LONGEST_CASE),
                times(size(it))
            )
        };
        return Some(format!(": {}", some_of(own.iter().map(case).collect())));
    }
    let stretches = pair
        .points
        .split(|it| it.judgement.verdict != verdict)
        .filter_map(|stretch| match stretch {
            [] => None,
            [only] => Some(only.x.to_string()),
            [first, .., last] => Some(format!("{} to {}", first.x, last.x)),
        });
    let bound = if own.len() > 1 { "up to " } else { "" };
    Some(format!(
        " at {} {} ({bound}{largest})",
        pair.x_name,
        some_of(stretches.collect())
    ))
}

pub fn named(pair: &SeriesPair, is_meant: impl Fn(&PointPair) -> bool) -> Option<String> {
    let meant = pair.points.iter().filter(|it| is_meant(it));
    let names = Vec::from_iter(meant.map(|it| shortened(&it.x.to_string(), LONGEST_CASE)));
    let axis = if pair.is_sweep() {
        format!("{} ", pair.x_name)
    } else {
        String::new()
    };
    (!names.is_empty()).then(|| axis + &some_of(names))
}

fn some_of(mut names: Vec<String>) -> String {
    if names.len() > MOST_NAMED + 1 {
        let more = names.drain(MOST_NAMED..).count();
        names.push(counted(more, "other"));
    }
    listed(names)
}
