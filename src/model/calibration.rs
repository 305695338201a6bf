//! The parts of a calibration, and the labels by which its series are found again.

use super::{figures::listed, node::Inventory};

pub const ALL: &str = "all";
pub const BANDWIDTH: &str = "bandwidth";
pub const LATENCY: &str = "latency";
pub const PEAK: &str = "peak";
pub const BLAS: &str = "blas";
const PARTS: [&str; 4] = [BANDWIDTH, LATENCY, PEAK, BLAS];

/// The `benchmark` label of its series.
pub const BENCHMARK: &str = "looplens";
/// The label that all series of one calibration share: when it began.
pub const CALIBRATED: &str = "calibrated";
/// The label that names the test: `read`, `copy`, `triad`, `latency`, `peak` or `blas`.
pub const TEST: &str = "test";
pub const READ: &str = "read";
/// The metrics of the two sweeps that make a roofline.
pub const BANDWIDTH_BY_THREADS: &str = "Bandwidth by threads";
pub const PEAK_BY_THREADS: &str = "Peak by threads";

/// The parts in the order in which they run. `all` leaves out BLAS where the node has no library.
pub fn parts(asked: &[String], node: &Inventory) -> Result<Vec<String>, String> {
    if let Some(unknown) = asked
        .iter()
        .find(|part| *part != ALL && !PARTS.contains(&part.as_str()))
    {
        return Err(format!(
            "a calibration has no part {unknown:?}; it has {}, or {ALL}",
            listed(PARTS)
        ));
    }
    let is_asked = |part: &str| asked.iter().any(|name| name == part);
    if is_asked(BLAS) && node.blas.is_empty() {
        return Err(
            "the node has no BLAS library; name one under [blas] in its configuration".into(),
        );
    }
    let is_wanted =
        |part: &&str| is_asked(part) || is_asked(ALL) && (*part != BLAS || !node.blas.is_empty());
    Ok(PARTS
        .into_iter()
        .filter(is_wanted)
        .map(str::to_owned)
        .collect())
}
