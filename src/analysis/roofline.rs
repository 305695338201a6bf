//! Kernel runs under the measured roofs of their node, memory kind and thread count.

use crate::model::{
    Labels, Run, Series, WarningKind,
    api::Stored,
    calibration::{BANDWIDTH_BY_THREADS, PEAK_BY_THREADS, READ, TEST},
    ceilings::{Bandwidth, Ceilings},
    figures::{bandwidth, counted, three_digits},
    labels::{
        BYTES_PER_CALL, CPU, DEVICE, INDEX_BITS, MATRIX, MEMORY, METRIC, NODE, PRECISION, THREADS,
    },
    node::ORDINARY_MEMORY,
    units::{GB_PER_S, GFLOPS, Unit},
};
use std::collections::BTreeMap;

/// Beyond this share of a roof, noise no longer explains it.
const ABOVE_ROOF: f64 = 1.05;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Conditions {
    pub node: Option<String>,
    pub cpu: String,
    pub memory: String,
    pub threads: u32,
}

pub struct Roofline {
    pub conditions: Conditions,
    /// In GB/s.
    pub bandwidth: Option<Roof>,
    /// In GFLOP/s of double precision.
    pub peak: Option<Roof>,
    pub kernels: Vec<KernelPoint>,
}

pub struct Roof {
    pub height: f64,
    pub series: i64,
    /// Where the figure comes from, in a few words.
    pub source: String,
}

pub struct KernelPoint {
    pub run: i64,
    pub name: String,
    pub input: String,
    pub gflops: Option<f64>,
    pub gb_per_s: f64,
    pub is_in_cache: bool,
}

fn label<'a>(labels: &'a Labels, key: &str) -> Option<&'a str> {
    labels.get(key).map(String::as_str)
}

/// Runs and calibrations come newest first.
/// A `chosen` series takes the place of the measured roof of its unit.
pub fn rooflines(
    runs: &[Stored<Run>],
    calibrations: &[Stored<Series>],
    chosen: &[Stored<Series>],
) -> Vec<Roofline> {
    let mut by_conditions: BTreeMap<Conditions, Vec<KernelPoint>> = BTreeMap::new();
    for (conditions, kernel) in runs.iter().filter_map(KernelPoint::of) {
        by_conditions.entry(conditions).or_default().push(kernel);
    }
    let calibrated = calibrations
        .iter()
        .filter(|it| is_read_sweep(&it.item))
        .filter_map(|it| Conditions::calibrated(&it.item));
    for conditions in calibrated {
        let is_shown = |other: &Conditions| {
            Conditions {
                threads: conditions.threads,
                ..other.clone()
            } == conditions
        };
        if !by_conditions.keys().any(is_shown) {
            by_conditions.insert(conditions, Vec::new());
        }
    }
    let roofline = |(conditions, mut kernels): (Conditions, Vec<KernelPoint>)| {
        let roof = |unit: &str, is_it: &dyn Fn(&Series) -> bool| {
            let fits = |it: &&Stored<Series>| {
                label(&it.item.labels, MEMORY).is_none_or(|kind| kind == conditions.memory)
            };
            let imported = chosen
                .iter()
                .filter(fits)
                .find_map(|it| Roof::stated(it, unit));
            let own = calibrations
                .iter()
                .filter(fits)
                .filter(|it| conditions.is_where(&it.item) && is_it(&it.item));
            imported.or_else(|| Roof::measured(&Vec::from_iter(own), conditions.threads))
        };
        kernels.sort_by_key(|kernel| kernel.run);
        Roofline {
            bandwidth: roof(GB_PER_S, &is_read_sweep),
            peak: roof(GFLOPS, &is_peak_sweep),
            conditions,
            kernels,
        }
    };
    by_conditions.into_iter().map(roofline).collect()
}

/// Gives a counted run the roofs that were chosen, and its node's calibration if it has no ceilings
/// of its own. Returns a sentence on where they come from.
pub fn settle_ceilings(
    run: &mut Run,
    calibrations: &[Stored<Series>],
    chosen: &[Stored<Series>],
) -> &'static str {
    let memory = label(&run.labels, MEMORY)
        .unwrap_or(ORDINARY_MEMORY)
        .to_owned();
    let fits =
        |it: &&Stored<Series>| label(&it.item.labels, MEMORY).is_none_or(|kind| kind == memory);
    // One node's calibration says nothing of a job on several.
    let spans_nodes = run.by_rank.as_ref().is_some_and(|it| it.nodes.len() > 1);
    if !spans_nodes {
        run.ceilings
            .retain(|it| !it.bandwidths.is_empty() || it.peak_gflops.is_some());
    }
    let has_own = spans_nodes || !run.ceilings.is_empty();
    let threads = run.workers_at_once();
    let measured = |is_it: fn(&Series) -> bool| {
        let is_here = |labels: &Labels| {
            let node = label(&run.labels, NODE);
            label(labels, DEVICE) == label(&run.labels, CPU)
                && node.is_none_or(|node| label(labels, NODE) == Some(node))
        };
        let own = calibrations.iter().filter(fits);
        let own = own.filter(|it| is_here(&it.item.labels) && is_it(&it.item));
        Roof::measured(&Vec::from_iter(own), threads).filter(|_| !has_own)
    };
    let imported = |unit| {
        chosen
            .iter()
            .filter(fits)
            .find_map(|it| Roof::stated(it, unit))
    };
    let is_imported = imported(GB_PER_S).or(imported(GFLOPS)).is_some();
    let bandwidth = imported(GB_PER_S).or_else(|| measured(is_read_sweep));
    let peak = imported(GFLOPS).or_else(|| measured(is_peak_sweep));
    if !has_own && (bandwidth.is_some() || peak.is_some()) {
        run.ceilings.push(Ceilings {
            threads,
            ..Ceilings::default()
        });
    }
    let Some(ceilings) = run.ceilings.iter_mut().max_by_key(|it| it.threads) else {
        return "It came without ceilings, and its processor has not been calibrated with so many \
                threads.";
    };
    ceilings.peak_gflops = peak.map(|roof| roof.height).or(ceilings.peak_gflops);
    if let Some(roof) = bandwidth {
        ceilings.bandwidths.retain(|it| it.capacity_bytes.is_some());
        ceilings.bandwidths.push(Bandwidth {
            level: memory.clone(),
            read: roof.height,
            ..Bandwidth::default()
        });
    }
    match (is_imported, has_own) {
        (true, _) => "The chosen series stand in for its ceilings on all threads.",
        (false, true) => "The ceilings were measured right after the run, on its CPUs and memory.",
        (false, false) => "The ceilings are those of the newest calibration of its processor.",
    }
}

fn is_read_sweep(series: &Series) -> bool {
    (label(&series.labels, METRIC), label(&series.labels, TEST))
        == (Some(BANDWIDTH_BY_THREADS), Some(READ))
}

fn is_peak_sweep(series: &Series) -> bool {
    (
        label(&series.labels, METRIC),
        label(&series.labels, PRECISION),
    ) == (Some(PEAK_BY_THREADS), Some("double"))
}

/// Each trusted point, in the base of its unit.
fn trusted(series: &Series) -> impl Iterator<Item = (&crate::model::X, f64)> {
    let factor = Unit::of(&series.unit).factor;
    let points = series.points.iter().filter(|point| point.suspect.is_none());
    points.filter_map(move |point| {
        Some((&point.x, point.value.filter(|value| *value > 0.0)? * factor))
    })
}

impl Conditions {
    fn calibrated(series: &Series) -> Option<Self> {
        Some(Self {
            node: series.labels.get(NODE).cloned(),
            cpu: series.labels.get(DEVICE)?.clone(),
            memory: series.labels.get(MEMORY)?.clone(),
            threads: series.points.last()?.x.number()? as u32,
        })
    }

    fn is_where(&self, series: &Series) -> bool {
        label(&series.labels, NODE) == self.node.as_deref()
            && label(&series.labels, DEVICE) == Some(&self.cpu)
    }
}

impl Roof {
    /// The newest figure for this many threads, else that for the next higher count:
    /// fewer would be no limit.
    fn measured(sweeps: &[&Stored<Series>], threads: u32) -> Option<Self> {
        let points = sweeps.iter().flat_map(|sweep| {
            trusted(&sweep.item)
                .filter_map(|(x, height)| Some((x.number()? as u32, height, sweep.id)))
        });
        let (count, height, series) = points
            .filter(|(count, _, _)| *count >= threads)
            .min_by_key(|(count, _, _)| *count)?;
        let nearest = if count == threads {
            ""
        } else {
            ", the next count that was calibrated"
        };
        Some(Self {
            height,
            series,
            source: format!("measured on {}{nearest}", counted(count as usize, "thread")),
        })
    }

    fn stated(stored: &Stored<Series>, unit: &str) -> Option<Self> {
        let best = trusted(&stored.item).max_by(|(_, a), (_, b)| a.total_cmp(b));
        let (case, height) = best.filter(|_| Unit::of(&stored.item.unit).base == unit)?;
        Some(Self {
            height,
            series: stored.id,
            source: format!("imported: {case} of {}", stored.item.name),
        })
    }
}

impl KernelPoint {
    fn of(Stored { id, item: run }: &Stored<Run>) -> Option<(Conditions, Self)> {
        let text = |key| run.labels.get(key).cloned();
        let conditions = Conditions {
            node: text(NODE),
            cpu: text(CPU)?,
            memory: text(MEMORY)?,
            threads: text(THREADS)?.parse().ok()?,
        };
        let gb_per_s = text(BYTES_PER_CALL)?.parse::<f64>().ok()? / run.wall_time_s? * 1e-9;
        let indices = text(INDEX_BITS).map(|bits| format!("{bits}-bit indices"));
        let point = Self {
            run: *id,
            name: run.name.clone(),
            input: Vec::from_iter([text(MATRIX), indices].into_iter().flatten()).join(", "),
            gflops: run.gflops.filter(|rate| *rate > 0.0),
            gb_per_s,
            is_in_cache: run.has_warning(WarningKind::InCache),
        };
        (gb_per_s.is_finite() && gb_per_s > 0.0).then_some((conditions, point))
    }

    pub fn flops_per_byte(&self) -> Option<f64> {
        Some(self.gflops? / self.gb_per_s)
    }
}

impl Roofline {
    /// None for a kernel in cache, which the memory does not limit.
    pub fn share(&self, kernel: &KernelPoint) -> Option<f64> {
        Some(
            kernel.gb_per_s
                / self
                    .bandwidth
                    .as_ref()
                    .filter(|_| !kernel.is_in_cache)?
                    .height,
        )
    }

    pub fn sentence(&self, kernel: &KernelPoint) -> String {
        let rate = bandwidth(kernel.gb_per_s);
        let (Some(share), Some(roof)) = (self.share(kernel), &self.bandwidth) else {
            return match kernel.is_in_cache {
                true => "Its matrix fits in the cache, so the memory's bandwidth is not its limit."
                    .into(),
                false => format!("It moves {rate}. There is no roof to hold that against."),
            };
        };
        let reach = format!(
            "It reaches {:.0}% of the bandwidth limit ({rate} of {})",
            share * 100.0,
            bandwidth(roof.height)
        );
        let peak = self
            .peak
            .as_ref()
            .zip(kernel.gflops)
            .filter(|(peak, gflops)| gflops / peak.height > share);
        match peak {
            Some((peak, _)) => format!(
                "{reach}; the peak of {} GFLOP/s limits it first.",
                three_digits(peak.height)
            ),
            None if share > ABOVE_ROOF => {
                format!("{reach}, so some data comes from a cache, or the roof is too low.")
            }
            None => format!("{reach}."),
        }
    }
}
