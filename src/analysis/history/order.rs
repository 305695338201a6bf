//! The order of the runs along a history's axis.

use crate::model::excerpt::Excerpt;
use std::collections::HashMap;

/// A value of this many digits may be a commit that happens to have no letter.
const DIGITS_OF_A_COMMIT: usize = 7;

/// By date, or by a label: by its number, or where it has none, by when each value first appeared.
/// Runs without that label are taken out.
pub fn sort(runs: &mut Vec<Excerpt>, by: Option<&str>) {
    runs.sort_by_cached_key(|excerpt| {
        let measured = excerpt.run.item.measured_at.as_ref();
        (
            measured.and_then(|time| time.parse::<jiff::Timestamp>().ok()),
            excerpt.run.id,
        )
    });
    if let Some(key) = by {
        sort_by_label(runs, |excerpt| excerpt.run.item.labels.get(key).cloned());
    }
}

/// The same for anything that is in order of date.
pub fn sort_by_label<T>(items: &mut Vec<T>, label: impl Fn(&T) -> Option<String>) {
    items.retain(|item| label(item).is_some());
    let values = Vec::from_iter(items.iter().filter_map(&label));
    let number = |value: &String| {
        value
            .parse::<f64>()
            .ok()
            .filter(|it| it.is_finite() && value.len() < DIGITS_OF_A_COMMIT)
    };
    let are_numbers = values.iter().all(|value| number(value).is_some());
    let mut ranks: HashMap<&String, f64> = HashMap::new();
    for (place, value) in values.iter().enumerate() {
        ranks.entry(value).or_insert(
            number(value)
                .filter(|_| are_numbers)
                .unwrap_or(place as f64),
        );
    }
    let rank = |item: &T| label(item).map_or(0.0, |value| ranks[&value]);
    items.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
}
