//! Where a counted loop stands under its run's ceilings, in a cache-aware roofline.

use crate::model::{
    Loop, Run,
    ceilings::{Bandwidth, Ceilings},
    code::StrideKind,
    figures::{bandwidth, seconds, three_digits},
    labels,
    metric::{Metric, MetricValues},
    timing::significant,
};
use serde::Serialize;

/// Beyond this share of a ceiling, noise no longer explains it.
const ABOVE_CEILING: f64 = 1.15;
/// A loop that stores less of its bytes is held against the bandwidth of reading.
const MOSTLY_READING: f64 = 0.15;
const LINE_BYTES: f64 = 64.0;

/// The lowest ceiling above a loop.
#[derive(Debug, Clone, PartialEq, Serialize, utoipa::ToSchema)]
pub struct Standing {
    /// `peak`, a cache such as `L2`, or a memory kind.
    pub ceiling: String,
    #[serde(skip)]
    pub kind: CeilingKind,
    /// In GFLOP/s for the peak, and otherwise in GB/s.
    pub height: f64,
    pub threads: u32,
    pub reached_pct: f64,
    /// What reaching it would save.
    pub saving_s: f64,
    /// Its data may come from a faster cache, and then more could be saved.
    pub is_assumed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CeilingKind {
    Peak,
    FirstCache,
    OuterCache,
    Memory,
}

impl Run {
    /// Those for as many threads as ran the loop, or else for the next higher count.
    pub fn ceilings_of(&self, asm: &Loop) -> Option<&Ceilings> {
        let threads = asm.threads.unwrap_or(u32::MAX).min(self.workers_at_once());
        let by_threads = |it: &&Ceilings| it.threads;
        let enough = self.ceilings.iter().filter(|it| it.threads >= threads);
        // With more threads than CPUs, there is no higher count.
        let most = || self.ceilings.iter().max_by_key(by_threads);
        enough.min_by_key(by_threads).or_else(most)
    }

    /// The cycles of one thread, at the clock that the probe saw.
    pub fn cycles_an_iteration(&self, asm: &Loop) -> Option<f64> {
        asm.rate_time_s()?;
        let cycles = asm.cpu_time_s()? * self.ceilings_of(asm)?.clock_ghz? * 1e9;
        Some(cycles / asm.iterations.get()?).filter(|it| it.is_finite())
    }

    /// The most that all its processes held in memory.
    pub fn footprint_bytes(&self) -> Option<f64> {
        let ranks = self.labels.get(labels::RANKS);
        let ranks = ranks.and_then(|count| count.parse().ok()).unwrap_or(1.0);
        Some(self.usage.as_ref()?.peak_memory_bytes? as f64 * ranks)
    }
}

impl Standing {
    /// `values` are those of the source loop that `hottest` belongs to.
    pub fn of(run: &Run, hottest: &Loop, values: &MetricValues) -> Option<Self> {
        let gflops = values.get(Metric::GFLOPS)?;
        let gb_per_s = values.get(Metric::GB_PER_S)?;
        let time_s = values.get(Metric::TIME)?;
        let ceilings = run.ceilings_of(hottest)?;
        let under = |ceiling: &str, kind, rate: f64, height: f64| Self {
            ceiling: ceiling.to_owned(),
            kind,
            height,
            threads: ceilings.threads,
            reached_pct: significant(100.0 * rate / height, 3),
            saving_s: significant(time_s * (1.0 - rate / height).max(0.0), 3),
            is_assumed: false,
        };

        let levels = possible_levels(run, hottest, ceilings);
        let knows_caches = ceilings.bandwidths.len() > 1;
        let mut roofs = Vec::new();
        for (index, level) in ceilings.bandwidths.iter().enumerate().take(levels.end) {
            let kind = match (level.capacity_bytes, index) {
                (None, _) => CeilingKind::Memory,
                (_, 0) => CeilingKind::FirstCache,
                _ => CeilingKind::OuterCache,
            };
            roofs.extend(heights(level, hottest).map(|height| Self {
                is_assumed: index != levels.start || !knows_caches,
                ..under(&level.level, kind, gb_per_s, height)
            }));
        }
        // A slower level is tried first, since it promises the least.
        let fits = |roof: &&Self| !roof.is_passed();
        let by_bandwidth = roofs.iter().rfind(fits).or(roofs.first()).cloned();

        let is_single = hottest.mix.as_ref().and_then(|mix| mix.precision_bits) == Some(32);
        let peak = ceilings.peak_gflops.filter(|peak| *peak > 0.0);
        let peak = peak.map(|peak| if is_single { 2.0 * peak } else { peak });
        let by_peak = peak.map(|peak| under("peak", CeilingKind::Peak, gflops, peak));
        let both = by_bandwidth.into_iter().chain(by_peak);
        both.filter(|it| it.reached_pct > 0.0)
            .max_by(|a, b| a.reached_pct.total_cmp(&b.reached_pct))
    }

    pub fn share(&self) -> f64 {
        self.reached_pct / 100.0
    }

    /// Noise does not explain how far it is above: its data comes from a cache that was not
    /// measured, or the ceiling is too low.
    pub fn is_passed(&self) -> bool {
        self.share() > ABOVE_CEILING
    }

    /// "92% of the DDR bandwidth (11.2 GB/s of 12.1 GB/s)".
    pub fn reach(&self) -> String {
        let doubt = match (self.is_passed(), self.is_assumed) {
            (true, _) => ", so a faster cache serves it, or the ceiling is too low",
            (false, true) => ", if its data comes from there",
            (false, false) => "",
        };
        let share = self.reached_pct;
        format!(
            "{share:.0}% of the {} ({}){doubt}",
            self.title(),
            self.figures()
        )
    }

    pub fn saving(&self) -> String {
        let time = seconds(self.saving_s, 0.0);
        match (self.is_passed(), self.is_assumed) {
            (true, _) => "–".to_owned(),
            (false, true) => format!("≥ {time}"),
            (false, false) => time,
        }
    }

    pub fn sentence(&self) -> String {
        match self.is_passed() {
            true => format!("{}.", self.reach()),
            false => format!("{}. Reaching it saves {}.", self.reach(), self.saving()),
        }
    }

    /// "DDR bandwidth".
    pub fn title(&self) -> String {
        match self.kind {
            CeilingKind::Peak => "peak".to_owned(),
            _ => format!("{} bandwidth", self.ceiling),
        }
    }

    /// "11.2 GB/s of 12.1 GB/s".
    pub fn figures(&self) -> String {
        let reached = self.height * self.share();
        match self.kind {
            CeilingKind::Peak => format!(
                "{} of {} GFLOP/s",
                three_digits(reached),
                three_digits(self.height)
            ),
            _ => format!("{} of {}", bandwidth(reached), bandwidth(self.height)),
        }
    }
}

/// The highest first. Whether a loop writes where it has read is not known, so both are tried.
fn heights(level: &Bandwidth, asm: &Loop) -> impl Iterator<Item = f64> {
    let stored = asm.bytes_stored.get().zip(asm.bytes());
    let stores = stored.is_some_and(|(stored, all)| stored >= MOSTLY_READING * all);
    let mut heights = Vec::from_iter(level.triad.into_iter().chain(level.update));
    if !stores || heights.is_empty() {
        heights = vec![level.read];
    }
    heights.sort_by(|a, b| b.total_cmp(a));
    heights.into_iter().filter(|height| *height > 0.0)
}

/// The indices of the levels that may hold the loop's data: from the first that is large enough
/// for what one entry walks through, to the first that holds the whole program.
fn possible_levels(run: &Run, asm: &Loop, ceilings: &Ceilings) -> std::ops::Range<usize> {
    let levels = &ceilings.bandwidths;
    let first_holding = |bytes: f64| {
        let holds = |level: &Bandwidth| level.capacity_bytes.is_none_or(|it| it as f64 >= bytes);
        levels.iter().position(holds).unwrap_or(levels.len())
    };
    let least = walked_bytes(asm).unwrap_or(0.0) * f64::from(ceilings.threads);
    let most = run.footprint_bytes().unwrap_or(f64::INFINITY);
    let last = first_holding(most);
    first_holding(least).min(last)..last + 1
}

/// At least so many different bytes does one thread touch each time that the loop begins.
fn walked_bytes(asm: &Loop) -> Option<f64> {
    let pass = asm.per_iteration.as_ref()?;
    let mix = asm.mix.as_ref()?;
    let access_bytes = (pass.bytes_loaded? + pass.bytes_stored?) / (mix.loads? + mix.stores?);
    let advance = |stride: &crate::model::code::Stride| match (stride.kind, stride.bytes) {
        (StrideKind::Unit, _) => stride.streams * access_bytes,
        (StrideKind::Strided, Some(bytes)) => stride.streams * (bytes as f64).abs().min(LINE_BYTES),
        _ => 0.0,
    };
    let bytes = asm.strides.iter().map(advance).sum::<f64>() * asm.iterations_per_entry()?;
    bytes.is_finite().then_some(bytes)
}
