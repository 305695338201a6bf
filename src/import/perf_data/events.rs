//! Which of a recording's events stands for time, and how much time one of its samples is.

use super::Reader;
use crate::model::{
    figures::{listed, shortened},
    timing::median,
};
use anyhow::{Context, bail, ensure};
use linux_perf_data::{
    AttributeDescription, PerfFileRecord,
    linux_perf_event_reader::{
        EventRecord, HardwareEventId, PerfEventType, SampleRecord, SamplingPolicy,
        SoftwareCounterType,
    },
};
use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

/// So many gaps between samples are enough for their median.
const MOST_GAPS: usize = 100_000;
const IDLE_PROCESS: i32 = 0;

#[derive(Clone, Copy, PartialEq)]
enum Clock {
    Cpu,
    Task,
    Cycles,
    ReferenceCycles,
}

pub struct Sampling {
    /// For each event that is read, its period where the samples do not state it.
    fixed_periods: Vec<Option<u64>>,
    /// A sample's period is in nanoseconds.
    pub is_clock: bool,
    /// In the event's own unit.
    pub mean_period: f64,
    /// The time that a sample of the mean period stands for.
    pub period: Duration,
    /// From the first sample to the last.
    pub span_s: f64,
    pub other_events: BTreeSet<String>,
    pub has_idle: bool,
}

impl Sampling {
    /// Reads all records once.
    pub fn survey(reader: Reader) -> anyhow::Result<Self> {
        let Reader {
            mut perf_file,
            mut record_iter,
        } = reader;
        let events = perf_file.event_attributes();
        let names = Vec::from_iter(
            events
                .iter()
                .map(|it| shortened(it.name().unwrap_or("an event"), 60)),
        );
        let Some(clock) = events.iter().find_map(clock_of) else {
            bail!(
                "it holds samples of {}, and none of time; record with -e cycles or -e cpu-clock",
                listed(names.iter().take(5))
            );
        };
        // A processor with two kinds of cores has an event for each.
        let fixed_period = |event: &AttributeDescription| match event.attr.sampling_policy {
            _ if clock_of(event) != Some(clock) => None,
            SamplingPolicy::Period(period) => Some(period.get()),
            _ => Some(1),
        };
        let mut sampling = Self {
            fixed_periods: events.iter().map(fixed_period).collect(),
            is_clock: matches!(clock, Clock::Cpu | Clock::Task),
            mean_period: 0.0,
            period: Duration::ZERO,
            span_s: 0.0,
            other_events: BTreeSet::new(),
            has_idle: false,
        };
        let (mut count, mut sum) = (0.0, 0.0);
        let (mut first_ns, mut last_ns) = (u64::MAX, 0);
        let mut last_of_thread = HashMap::new();
        let mut gaps_ns = Vec::new();
        while let Some(next) = record_iter
            .next_record(&mut perf_file)
            .context("it is damaged")?
        {
            let PerfFileRecord::EventRecord { attr_index, record } = next else {
                continue;
            };
            let EventRecord::Sample(sample) = record.parse().context("it is damaged")? else {
                continue;
            };
            let Some(weight) = sampling.weight(attr_index, &sample) else {
                match sample.pid {
                    Some(IDLE_PROCESS) => sampling.has_idle = true,
                    _ => sampling.other_events.extend(names.get(attr_index).cloned()),
                }
                continue;
            };
            let time_ns = sample
                .timestamp
                .context("its samples have no times; record with -T")?;
            (count, sum) = (count + 1.0, sum + weight as f64);
            (first_ns, last_ns) = (first_ns.min(time_ns), last_ns.max(time_ns));
            if gaps_ns.len() < MOST_GAPS {
                let before_ns = last_of_thread.insert(sample.tid, time_ns);
                gaps_ns.extend(before_ns.map(|it| time_ns.saturating_sub(it) as f64));
            }
        }
        ensure!(
            sum > 0.0 && count > 1.0,
            "it holds too few samples; was perf killed, or the run very short?"
        );
        sampling.mean_period = sum / count;
        let period_ns = if sampling.is_clock {
            Some(sum / count)
        } else {
            median(&gaps_ns)
        };
        sampling.period =
            Duration::from_nanos(period_ns.context("no thread has two samples")? as u64);
        sampling.span_s = (last_ns - first_ns) as f64 * 1e-9 + sampling.period.as_secs_f64();
        Ok(sampling)
    }

    /// `None` for a sample that is not read.
    pub fn weight(&self, event: usize, sample: &SampleRecord) -> Option<u64> {
        let fixed = (*self.fixed_periods.get(event)?)?;
        (sample.pid != Some(IDLE_PROCESS)).then_some(sample.period.unwrap_or(fixed))
    }
}

fn clock_of(event: &AttributeDescription) -> Option<Clock> {
    match event.attr.type_ {
        _ if matches!(event.attr.sampling_policy, SamplingPolicy::NoSampling) => None,
        PerfEventType::Software(SoftwareCounterType::CpuClock) => Some(Clock::Cpu),
        PerfEventType::Software(SoftwareCounterType::TaskClock) => Some(Clock::Task),
        PerfEventType::Hardware(HardwareEventId::CpuCycles, _) => Some(Clock::Cycles),
        PerfEventType::Hardware(HardwareEventId::RefCpuCycles, _) => Some(Clock::ReferenceCycles),
        _ => None,
    }
}
