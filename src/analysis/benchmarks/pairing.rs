//! Finds each series' partner by its kind, its settings and, where those leave a choice, its name.

use super::curve::Curve;
use crate::model::labels::{self, Aspect};
use std::collections::BTreeSet;

/// Beside the input and the parallelism, these say what work a benchmark does.
const OF_THE_WORK: [&str; 14] = [
    labels::PRECISION,
    "routine",
    "transpose",
    "side",
    "uplo",
    "diag",
    "type",
    "compute_type",
    "batch",
    "part",
    "test",
    "array size",
    "elements",
    "aggregate",
];

type Rule<'a> = &'a dyn Fn(&Curve, &Curve) -> bool;

/// Indices of the baseline's curves and their partners.
pub fn matches(own: &[Curve], others: &[Curve]) -> Vec<[usize; 2]> {
    let mut kinds = Vec::new();
    for kind in own.iter().filter(|it| it.better.is_some()).map(Curve::kind) {
        if !kinds.contains(&kind) {
            kinds.push(kind);
        }
    }
    let mut pairs = Vec::new();
    for kind in kinds {
        let sides = [own, others].map(|curves| {
            Vec::from_iter(
                curves
                    .iter()
                    .enumerate()
                    .filter(|(_, it)| it.kind() == kind),
            )
        });
        pairs.extend(of_one_kind(sides));
    }
    pairs.sort_unstable();
    pairs
}

fn of_one_kind(mut sides: [Vec<(usize, &Curve)>; 2]) -> Vec<[usize; 2]> {
    // A label that is the same throughout each side, such as a version, is what the sides differ in.
    let varying = BTreeSet::from_iter(sides.iter().flat_map(|side| {
        let all = side.iter().flat_map(|(_, curve)| &curve.labels);
        let varies = |(key, value): &(&String, &String)| side[0].1.labels.get(*key) != Some(value);
        all.filter(varies).map(|(key, _)| key.clone())
    }));
    let have_like_settings = |a: &Curve, b: &Curve| {
        let differs =
            |(key, value): (&String, &String)| b.labels.get(key).is_some_and(|it| it != value);
        let mut settings = a
            .labels
            .iter()
            .filter(|(key, _)| is_of_the_work(key) || varying.contains(*key));
        !settings.any(differs)
    };
    let is_alone = sides
        .iter()
        .all(|side| side.iter().all(|(_, it)| it.subject == side[0].1.subject));
    let rules: [Rule; 3] = [
        &|a, b| a.subject == b.subject && a.labels == b.labels,
        &|a, b| a.subject == b.subject && have_like_settings(a, b),
        // Names often come from files, such as old.json and new.json. But where only its name tells
        // a series from the others of its side, another name is another thing.
        &|a, b| (is_alone || !varying.is_empty()) && have_like_settings(a, b),
    ];
    let mut pairs = Vec::new();
    for fits in rules {
        let only = |own: &Curve, among: &[(usize, &Curve)]| {
            let mut fitting = among.iter().filter(|(_, other)| fits(own, other));
            fitting
                .next()
                .filter(|_| fitting.next().is_none())
                .map(|(index, _)| *index)
        };
        let found = sides[0].iter().filter_map(|(base, curve)| {
            let (other, partner) = sides[1].iter().find(|(_, other)| fits(curve, other))?;
            only(curve, &sides[1])
                .and(only(partner, &sides[0]))
                .map(|_| [*base, *other])
        });
        pairs.extend(found);
        for (at, side) in sides.iter_mut().enumerate() {
            side.retain(|(index, _)| !pairs.iter().any(|pair: &[usize; 2]| pair[at] == *index));
        }
    }
    pairs
}

fn is_of_the_work(key: &str) -> bool {
    OF_THE_WORK.contains(&key) || matches!(labels::aspect(key), Aspect::Input | Aspect::Parallelism)
}
