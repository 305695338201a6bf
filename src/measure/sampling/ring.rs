//! The system calls: one event and one ring buffer for each CPU. See perf_event_open(2).

use super::Unavailable;
use memmap2::{MmapOptions, MmapRaw};
use perf_event_open_sys::bindings::{self as perf, perf_event_attr, perf_event_mmap_page};
use std::{
    io::{self, PipeReader},
    mem::offset_of,
    os::fd::{AsRawFd, FromRawFd, OwnedFd},
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

/// Half of what any user may lock for each CPU by default; eight seconds of samples at 1 kHz.
const BUFFER_BYTES: usize = 256 << 10;
const SMALLEST_BUFFER_BYTES: usize = 16 << 10;
/// With less room than this, a record may have been turned away.
const FULL_MARGIN_BYTES: usize = 64;

pub struct Ring {
    pub cpu: u32,
    event: OwnedFd,
    /// A page of control fields, then `size` bytes of records.
    map: MmapRaw,
    size: usize,
    hung_up: bool,
}

/// Events on the calling thread, for its children to inherit.
/// The kernel maps inherited events only CPU by CPU.
pub fn open_all(period: Duration) -> Result<Vec<Ring>, Unavailable> {
    let cpus = online_cpus().map_err(Unavailable::CpuList)?;
    let page = rustix::param::page_size();
    let mut size = BUFFER_BYTES.max(page);
    loop {
        let rings = cpus.iter().map(|cpu| Ring::open(*cpu, period, size));
        match rings.collect() {
            Err(Unavailable::LockedMemory(_)) if size > SMALLEST_BUFFER_BYTES.max(page) => {
                size /= 2
            }
            outcome => return outcome,
        }
    }
}

/// All of them, since the program may widen its own affinity.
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

fn attributes(period: Duration, size: usize) -> perf_event_attr {
    let mut attr = perf_event_attr {
        type_: perf::PERF_TYPE_SOFTWARE,
        size: size_of::<perf_event_attr>() as u32,
        config: perf::PERF_COUNT_SW_CPU_CLOCK.into(),
        sample_type: (perf::PERF_SAMPLE_IP | perf::PERF_SAMPLE_TID | perf::PERF_SAMPLE_TIME) as u64,
        clockid: libc::CLOCK_MONOTONIC,
        ..Default::default()
    };
    attr.__bindgen_anon_1.sample_period = period.as_nanos() as u64;
    attr.__bindgen_anon_2.wakeup_watermark = (size / 4) as u32;
    attr.set_watermark(1);
    attr.set_use_clockid(1);
    attr.set_disabled(1);
    attr.set_enable_on_exec(1);
    attr.set_inherit(1);
    attr.set_exclude_kernel(1);
    attr.set_exclude_hv(1);
    attr.set_mmap(1);
    attr.set_mmap2(1);
    attr.set_build_id(1);
    attr.set_task(1);
    attr.set_comm(1);
    attr.set_comm_exec(1);
    attr.set_sample_id_all(1);
    attr
}

fn open_event(attr: &mut perf_event_attr, cpu: u32) -> io::Result<OwnedFd> {
    let flags = perf::PERF_FLAG_FD_CLOEXEC.into();
    // SAFETY: `attr` is initialised, states its own size and outlives the call.
    let descriptor =
        unsafe { perf_event_open_sys::perf_event_open(attr, 0, cpu as i32, -1, flags) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(descriptor) })
}

/// On the clock of the records.
pub fn now_ns() -> u64 {
    let mut now = libc::timespec::default();
    // SAFETY: `now` outlives the call, which cannot fail for this clock.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

impl Ring {
    fn open(cpu: u32, period: Duration, size: usize) -> Result<Self, Unavailable> {
        let mut attr = attributes(period, size);
        let event = open_event(&mut attr, cpu)
            .or_else(|error| {
                if error.raw_os_error() != Some(libc::EINVAL) {
                    return Err(error);
                }
                // Before Linux 5.12, a mapped file is told only by its inode.
                attr.set_build_id(0);
                open_event(&mut attr, cpu)
            })
            .map_err(Unavailable::of_refusal)?;
        let map = MmapOptions::new()
            .len(rustix::param::page_size() + size)
            .map_raw(&event);
        Ok(Self {
            cpu,
            event,
            map: map.map_err(Unavailable::LockedMemory)?,
            size,
            hung_up: false,
        })
    }

    fn control_field(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: the offset is that of an aligned u64 in the control page, which is mapped as
        // long as `self` lives.
        unsafe { AtomicU64::from_ptr(self.map.as_mut_ptr().add(offset).cast()) }
    }

    /// Replaces `bytes` with the whole records that are waiting. True if the buffer was full.
    pub fn take(&mut self, bytes: &mut Vec<u8>) -> bool {
        let head = self
            .control_field(offset_of!(perf_event_mmap_page, data_head))
            .load(Ordering::Acquire);
        let tail = self.control_field(offset_of!(perf_event_mmap_page, data_tail));
        let taken = tail.load(Ordering::Relaxed);
        let start = taken as usize % self.size;
        let length = (head.wrapping_sub(taken) as usize).min(self.size);
        let before_wrap = length.min(self.size - start);
        bytes.clear();
        for (offset, length) in [(start, before_wrap), (0, length - before_wrap)] {
            let offset = self.map.len() - self.size + offset;
            // SAFETY: the range lies within the mapping, and the kernel leaves it alone until the
            // tail moves on.
            bytes.extend_from_slice(unsafe {
                std::slice::from_raw_parts(self.map.as_ptr().add(offset), length)
            });
        }
        tail.store(head, Ordering::Release);
        length + FULL_MARGIN_BYTES > self.size
    }
}

/// Sleeps for `longest`, or until a buffer is a quarter full or `stop` can be read.
/// True for the last.
pub fn wait(rings: &mut [Ring], stop: &PipeReader, longest: Duration) -> bool {
    // poll skips a negative descriptor. One that has hung up would wake it for ever.
    let events = rings.iter().map(|ring| {
        if ring.hung_up {
            -1
        } else {
            ring.event.as_raw_fd()
        }
    });
    let mut watched: Vec<_> = events
        .chain([stop.as_raw_fd()])
        .map(|fd| libc::pollfd {
            fd,
            events: libc::POLLIN,
            revents: 0,
        })
        .collect();
    let timeout_ms = longest.as_millis() as i32;
    // SAFETY: the pointer and the length are those of `watched`.
    // After an interruption no `revents` is set.
    unsafe {
        libc::poll(
            watched.as_mut_ptr(),
            watched.len() as libc::nfds_t,
            timeout_ms,
        )
    };
    for (ring, outcome) in rings.iter_mut().zip(&watched) {
        ring.hung_up |= outcome.revents & !libc::POLLIN != 0;
    }
    watched[rings.len()].revents != 0
}
