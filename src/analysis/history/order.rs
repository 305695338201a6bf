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
    let Some(key) = by else { return };
    runs.retain(|excerpt| excerpt.run.item.labels.contains_key(key));
    let values = || runs.iter().map(|excerpt| &excerpt.run.item.labels[key]);
    let number = |value: &String| {
        value
            .parse::<f64>()
            .ok()
            .filter(|it| it.is_finite() && value.len() < DIGITS_OF_A_COMMIT)
    };
    let are_numbers = values().all(|value| number(value).is_some());
    let mut ranks: HashMap<String, f64> = HashMap::new();
    for (place, value) in values().enumerate() {
        ranks.entry(value.clone()).or_insert(
            number(value)
                .filter(|_| are_numbers)
                .unwrap_or(place as f64),
        );
    }
    let rank = |excerpt: &Excerpt| ranks[&excerpt.run.item.labels[key]];
    runs.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
}
