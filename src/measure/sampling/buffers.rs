//! Opens the events of all CPUs, with buffers as large as the user may lock, and rates to match.

use super::{
    LONGEST_SLEEP, Unavailable,
    events::{self, CLOCK_STACK_BYTES, Stream},
    ring::Ring,
};
use crate::{
    binary::{InstructionSet, Occasion},
    measure::files,
};
use std::{io, path::Path, time::Duration};

/// Half of what any user may lock for each CPU by default; eight seconds of samples at 1 kHz.
const TIMES_BYTES: usize = 256 << 10;
const SMALLEST_TIMES_BYTES: usize = 16 << 10;
/// Tried in turn. The last fits into the 516 KiB a CPU of the default `perf_event_mlock_kb`, so it
/// needs no `ulimit -l`, however many CPUs there are.
const SIZES: [Sizes; 4] = [
    Sizes::in_kibibytes(256, 2048, 512),
    Sizes::in_kibibytes(256, 1024, 256),
    Sizes::in_kibibytes(256, 512, 128),
    Sizes::in_kibibytes(128, 256, 64),
];
/// More than the smallest buffers are taken only up to this total.
const MOST_BYTES: usize = 48 << 20;
/// With more CPUs, only the buffers of times keep their descriptors, of which we may have few.
const MOST_CPUS_THAT_WAKE: usize = 32;
/// One thread unwinds the stacks of all CPUs, so the more there are, the fewer faults get one.
const FAULTS_A_STACK_AND_CPU: u64 = 64;

/// Of one CPU's buffers.
struct Sizes {
    times: usize,
    clock_stacks: usize,
    fault_stacks: usize,
}

/// The events sit on the calling thread, for its children to inherit. The kernel maps inherited
/// events only CPU by CPU.
pub struct Buffers {
    pub rings: Vec<Ring>,
    /// From one page fault with a stack to the next. `None` where no stacks are taken.
    pub fault_period: Option<u64>,
    /// Why there are no stacks, though they were asked for.
    pub without_stacks: Option<String>,
}

/// How much of the machine a sampled program has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Share {
    /// All CPUs are watched, since it may widen its own affinity.
    Machine,
    /// Its own CPUs, with the smallest buffers: a hundred profilers may lock memory side by side.
    Rank,
}

impl Buffers {
    pub fn for_times(period: Duration, share: Share) -> Result<Self, Unavailable> {
        let cpus = cpus_of(share)?;
        let page = rustix::param::page_size();
        let mut size = TIMES_BYTES.max(page);
        loop {
            let open =
                |cpu: &u32| Ring::open(*cpu, Stream::Times, events::times(period, size), size);
            match cpus.iter().map(open).collect() {
                Err(Unavailable::LockedMemory(_)) if size > SMALLEST_TIMES_BYTES.max(page) => {
                    size /= 2;
                }
                rings => {
                    return Ok(Self {
                        rings: rings?,
                        fault_period: None,
                        without_stacks: None,
                    });
                }
            }
        }
    }

    /// Or else for times alone.
    pub fn with_stacks(period: Duration, share: Share) -> Result<Self, Unavailable> {
        let cpus = cpus_of(share)?;
        Self::largest_with_stacks(&cpus, period, share).or_else(|why| {
            Ok(Self {
                without_stacks: Some(why),
                ..Self::for_times(period, share)?
            })
        })
    }

    fn largest_with_stacks(cpus: &[u32], period: Duration, share: Share) -> Result<Self, String> {
        if InstructionSet::HOST.is_none() {
            return Err("stacks are unwound only on x86-64 and AArch64".to_owned());
        }
        let [larger @ .., smallest] = &SIZES;
        let mut modest = larger
            .iter()
            .filter(|sizes| share == Share::Machine && sizes.total() * cpus.len() <= MOST_BYTES);
        if let Some(buffers) = modest.find_map(|sizes| Self::of(sizes, cpus, period).ok()) {
            return Ok(buffers);
        }
        Self::of(smallest, cpus, period).map_err(|why| match why {
            Unavailable::LockedMemory(_) => {
                "there is too little locked memory for stacks; raise `ulimit -l`".to_owned()
            }
            other => format!("the kernel gives no stacks ({})", other.cause()),
        })
    }

    fn of(sizes: &Sizes, cpus: &[u32], period: Duration) -> Result<Self, Unavailable> {
        let fault_period = fault_period(cpus.len());
        let stack_period = stack_period(period, sizes.clock_stacks);
        let times = events::times(period, sizes.times);
        let clock = events::clock_stacks(stack_period, sizes.clock_stacks);
        let faults = events::fault_stacks(fault_period, sizes.fault_stacks);
        let mut rings = Vec::new();
        for &cpu in cpus {
            rings.push(Ring::open(cpu, Stream::Times, times, sizes.times)?);
            for (occasion, attr, size) in [
                (Occasion::Clock, clock, sizes.clock_stacks),
                (Occasion::PageFault, faults, sizes.fault_stacks),
            ] {
                let mut ring = Ring::open(cpu, Stream::Stacks(occasion), attr, size)?;
                if cpus.len() > MOST_CPUS_THAT_WAKE {
                    ring.stop_waking();
                }
                rings.push(ring);
            }
        }
        Ok(Self {
            rings,
            fault_period: Some(fault_period),
            without_stacks: None,
        })
    }
}

impl Sizes {
    const fn in_kibibytes(times: usize, clock_stacks: usize, fault_stacks: usize) -> Self {
        Self {
            times: times << 10,
            clock_stacks: clock_stacks << 10,
            fault_stacks: fault_stacks << 10,
        }
    }

    fn total(&self) -> usize {
        self.times + self.clock_stacks + self.fault_stacks
    }
}

/// So long that the buffer outlasts our sleep. As a multiple of the other period, it lets one
/// interrupt serve both.
fn stack_period(period: Duration, buffer_bytes: usize) -> Duration {
    let stacks = (buffer_bytes / CLOCK_STACK_BYTES) as u32;
    let shortest = LONGEST_SLEEP.mul_f64(1.25) / stacks;
    period * shortest.div_duration_f64(period).ceil() as u32
}

/// A prime, so that it keeps no step with a program that touches several arrays in turn.
fn fault_period(cpus: usize) -> u64 {
    let mut period = FAULTS_A_STACK_AND_CPU * cpus.max(4) as u64;
    while (2..=period.isqrt()).any(|factor| period.is_multiple_of(factor)) {
        period += 1;
    }
    period
}

fn cpus_of(share: Share) -> Result<Vec<u32>, Unavailable> {
    let mut cpus = online_cpus().map_err(Unavailable::CpuList)?;
    if share == Share::Rank
        && let Some(own) = files::allowed(Path::new("/"), "Cpus_allowed_list")
    {
        cpus.retain(|cpu| own.contains(cpu));
    }
    Ok(cpus)
}

fn online_cpus() -> io::Result<Vec<u32>> {
    let number = |text: &str| text.parse::<u32>().map_err(io::Error::other);
    let mut cpus = Vec::new();
    let list = std::fs::read_to_string("/sys/devices/system/cpu/online")?;
    for range in list.trim().split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        cpus.extend(number(first)?..=number(last)?);
    }
    Ok(cpus)
}
