//! The system calls: an event on one CPU, and its ring buffer. See perf_event_open(2).

use super::{Unavailable, events::Stream};
use memmap2::{MmapOptions, MmapRaw};
use perf_event_open_sys::bindings::{self as perf, perf_event_attr, perf_event_mmap_page};
use std::{
    io::{self, PipeReader},
    mem::offset_of,
    os::fd::{AsRawFd, FromRawFd, OwnedFd},
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

/// With less room than this, a sample may have been turned away.
const FULL_MARGIN_BYTES: usize = 64;
/// Each record begins with a header of this size, whose last two bytes are the record's size.
const HEADER_BYTES: usize = 8;

pub struct Ring {
    pub cpu: u32,
    pub stream: Stream,
    /// Only to wait on: the mapping keeps the event alive.
    event: Option<OwnedFd>,
    /// A page of control fields, then `size` bytes of records.
    map: MmapRaw,
    size: usize,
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
    /// On the calling thread. `size` is a power of two, and at least a page.
    pub fn open(
        cpu: u32,
        stream: Stream,
        mut attr: perf_event_attr,
        size: usize,
    ) -> Result<Self, Unavailable> {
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
            stream,
            event: Some(event),
            map: map.map_err(Unavailable::LockedMemory)?,
            size,
        })
    }

    /// Frees its descriptor. It is then still filled and read, but wakes nobody.
    pub fn stop_waking(&mut self) {
        self.event = None;
    }

    fn control_field(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: the offset is that of an aligned u64 in the control page, which is mapped as
        // long as `self` lives.
        unsafe { AtomicU64::from_ptr(self.map.as_mut_ptr().add(offset).cast()) }
    }

    /// Hands over the records that are waiting. True if the buffer was full.
    pub fn drain(&self, mut read: impl FnMut(&[u8])) -> bool {
        let head = self
            .control_field(offset_of!(perf_event_mmap_page, data_head))
            .load(Ordering::Acquire);
        let tail = self.control_field(offset_of!(perf_event_mmap_page, data_tail));
        let taken = tail.load(Ordering::Relaxed);
        let start = taken as usize % self.size;
        let length = (head.wrapping_sub(taken) as usize).min(self.size);
        let before_wrap = length.min(self.size - start);
        let waiting = |offset: usize, length| {
            let offset = self.map.len() - self.size + offset;
            // SAFETY: both ranges below lie within the mapping, and the kernel leaves them alone
            // until the tail moves on.
            unsafe { std::slice::from_raw_parts(self.map.as_ptr().add(offset), length) }
        };
        let cut = read_whole(waiting(start, before_wrap), &mut read);
        let mut wrapped = waiting(0, length - before_wrap);
        // Records are aligned, so a header is never cut.
        if let Some(size) = record_size(cut)
            && let Some((end, rest)) = wrapped.split_at_checked(size - cut.len())
        {
            read(&[cut, end].concat());
            wrapped = rest;
        }
        read_whole(wrapped, &mut read);
        tail.store(head, Ordering::Release);
        length + FULL_MARGIN_BYTES > self.size
    }
}

/// Gives what is left after the last whole record.
fn read_whole<'a>(mut bytes: &'a [u8], read: &mut impl FnMut(&[u8])) -> &'a [u8] {
    while let Some(size) = record_size(bytes)
        && let Some((record, rest)) = bytes.split_at_checked(size)
    {
        read(record);
        bytes = rest;
    }
    bytes
}

fn record_size(bytes: &[u8]) -> Option<usize> {
    let [.., low, high] = *bytes.first_chunk::<HEADER_BYTES>()?;
    Some(u16::from_ne_bytes([low, high]).into()).filter(|size| *size >= HEADER_BYTES)
}

/// Sleeps for `longest`, or until a buffer reaches its watermark or `stop` can be read.
/// True for the last.
pub fn wait(rings: &mut [Ring], stop: &PipeReader, longest: Duration) -> bool {
    // poll skips a negative descriptor.
    let events = rings
        .iter()
        .map(|ring| ring.event.as_ref().map_or(-1, AsRawFd::as_raw_fd));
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
        // One that has hung up would wake us for ever.
        if outcome.revents & !libc::POLLIN != 0 {
            ring.stop_waking();
        }
    }
    watched[rings.len()].revents != 0
}
