//! A value column's heading as a metric and a unit.

use crate::model::units::Unit;

/// `items_s` is a rate, so a bare `s` means seconds only after one of these.
const TIME_WORDS: [&str; 11] = [
    "time", "latency", "duration", "elapsed", "wall", "mean", "median", "avg", "min", "max",
    "total",
];

pub fn is_known(unit: &str) -> bool {
    unit == "%" || Unit::of(unit).better().is_some()
}

pub fn names_a_time(name: &str) -> bool {
    TIME_WORDS
        .iter()
        .any(|word| name.to_lowercase().contains(word))
}

pub fn states_known_unit(heading: &str) -> bool {
    let (_, unit) = metric_and_unit(heading);
    is_known(&unit)
}

/// `time (s)`, `bandwidth [GB/s]`, `time_ms` and `GFLOPS`. The unit is empty where the heading
/// states none.
pub fn metric_and_unit(heading: &str) -> (&str, String) {
    let bracketed = heading
        .strip_suffix([')', ']'])
        .and_then(|rest| rest.rsplit_once(['(', '[']));
    match bracketed.map(|(name, unit)| (name.trim_end_matches([' ', '_']), unit.trim())) {
        Some(("", unit)) => (unit, unit.to_owned()),
        Some((name, unit)) if is_known(unit) => (name, unit.to_owned()),
        // In `GFLOPS (gcc)` the brackets name the case.
        Some((name, unit)) => match in_last_words(name) {
            Some((_, unit)) => (heading, unit),
            None => (name, unit.to_owned()),
        },
        None => in_last_words(heading).unwrap_or((heading, String::new())),
    }
}

fn in_last_words(heading: &str) -> Option<(&str, String)> {
    let starts = heading.match_indices([' ', '_']).map(|(gap, _)| gap + 1);
    [0].into_iter().chain(starts).find_map(|start| {
        let name = heading[..start]
            .trim_end_matches([' ', '_'])
            .trim_end_matches(" in");
        let unit = match &heading[start..] {
            "pct" | "percent" => "%".to_owned(),
            unit if is_known(unit) => unit.to_owned(),
            unit => unit.replace("_per_", "/").replace('_', "/"),
        };
        let lower = name.to_lowercase();
        let is_rate =
            lower.ends_with("per") || (unit.eq_ignore_ascii_case("s") && !names_a_time(name));
        (is_known(&unit) && !is_rate)
            .then_some((if name.is_empty() { heading } else { name }, unit))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headings_give_a_unit_only_where_they_state_one() {
        for (heading, metric, unit) in [
            ("GFLOPS", "GFLOPS", "GFLOPS"),
            ("time (s)", "time", "s"),
            ("bandwidth [GB/s]", "bandwidth", "GB/s"),
            ("energy (J)", "energy", "J"),
            ("GFLOPS (gcc)", "GFLOPS (gcc)", "GFLOPS"),
            ("wall_time_ms", "wall_time", "ms"),
            ("Latency in us", "Latency", "us"),
            ("triad_GB_s", "triad", "GB/s"),
            ("items_per_second", "items_per_second", ""),
            ("items_s", "items_s", ""),
            ("steps", "steps", ""),
        ] {
            assert_eq!(metric_and_unit(heading), (metric, unit.to_owned()));
        }
    }
}
