//! Which stated peak a sweep should be held against.

use super::label;
use crate::model::{Series, api::Stored, calibration::CALIBRATED, labels, units::Unit};

/// The ceiling of the same device, precision and calibration, in the base of the sweep's unit.
/// Ceilings that disagree give none.
pub fn ceiling_of<'a>(
    series: &Series,
    ceilings: &'a [Stored<Series>],
) -> Option<(&'a Stored<Series>, f64)> {
    let device = label(series, labels::DEVICE)?;
    let precision = label(series, labels::PRECISION)?;
    let of_device: Vec<(&Stored<Series>, f64)> = (ceilings.iter())
        .filter(|ceiling| {
            label(&ceiling.item, labels::DEVICE)
                .is_some_and(|name| name.eq_ignore_ascii_case(device))
        })
        .filter(|ceiling| label(&ceiling.item, CALIBRATED) == label(series, CALIBRATED))
        .filter(|ceiling| Unit::of(&ceiling.item.unit).base == Unit::of(&series.unit).base)
        .filter_map(|ceiling| Some((ceiling, height(&ceiling.item)?)))
        .collect();
    // clBLAS's two peak files read alike. Of such a pair, the higher is single precision.
    let mut unnamed: Vec<f64> = of_device
        .iter()
        .filter(|(it, _)| label(&it.item, labels::PRECISION).is_none())
        .map(|(_, height)| *height)
        .collect();
    unnamed.sort_by(f64::total_cmp);
    unnamed.dedup();
    let precision_of = |(ceiling, height): &(&'a Stored<Series>, f64)| {
        label(&ceiling.item, labels::PRECISION).or(match unnamed[..] {
            [lower, _] => Some(if *height == lower { "double" } else { "single" }),
            _ => None,
        })
    };
    let mut fitting = of_device
        .iter()
        .filter(|candidate| precision_of(candidate) == Some(precision));
    let (ceiling, height) = *fitting.next()?;
    fitting
        .all(|(_, other)| *other == height)
        .then_some((ceiling, height))
}

fn height(ceiling: &Series) -> Option<f64> {
    let values = ceiling
        .points
        .iter()
        .filter(|point| point.suspect.is_none())
        .filter_map(|point| point.value);
    values
        .reduce(f64::max)
        .filter(|value| *value > 0.0)
        .map(|value| value * Unit::of(&ceiling.unit).factor)
}
