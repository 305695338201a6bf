//! What we ask the kernel to report. See perf_event_open(2).
//!
//! A stack is two thousand times the size of a sample of time. So stacks have events and buffers of
//! their own, and a flood of them costs no time.

use crate::binary::Occasion;
use perf_event_open_sys::bindings::{self as perf, perf_event_attr};
use std::time::Duration;

/// Nearly the most that a record can hold. OpenBLAS's kernels keep 32 KiB on the stack.
pub const CLOCK_STACK_BYTES: usize = 63 << 10;
/// Enough for `memset` and `malloc`. Faults come in bursts, and many must fit into a buffer.
const FAULT_STACK_BYTES: usize = 2 << 10;

/// What a buffer holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    /// Samples of time, and what becomes of processes and their mappings.
    Times,
    Stacks(Occasion),
}

/// A register by its numbers in the kernel's `perf_regs.h` and in unwind tables.
#[derive(Clone, Copy)]
pub struct Register {
    kernel: u8,
    pub dwarf: u8,
}

/// `x0` to `x30`, and `sp`.
#[cfg(target_arch = "aarch64")]
pub const REGISTERS: [Register; 32] = {
    let mut all = [register(0, 0); 32];
    let mut number = 0;
    while number < all.len() {
        all[number] = register(number as u8, number as u8);
        number += 1;
    }
    all
};

/// The general registers of x86-64, in the order of a record.
#[cfg(not(target_arch = "aarch64"))]
pub const REGISTERS: [Register; 16] = [
    register(0, 0),
    register(1, 3),
    register(2, 2),
    register(3, 1),
    register(4, 4),
    register(5, 5),
    register(6, 6),
    register(7, 7),
    register(16, 8),
    register(17, 9),
    register(18, 10),
    register(19, 11),
    register(20, 12),
    register(21, 13),
    register(22, 14),
    register(23, 15),
];

const fn register(kernel: u8, dwarf: u8) -> Register {
    Register { kernel, dwarf }
}

pub fn times(period: Duration, buffer_bytes: usize) -> perf_event_attr {
    let period_ns = period.as_nanos() as u64;
    let mut attr = software(perf::PERF_COUNT_SW_CPU_CLOCK, period_ns, buffer_bytes / 4);
    attr.set_mmap(1);
    attr.set_mmap2(1);
    attr.set_build_id(1);
    attr.set_task(1);
    attr.set_comm(1);
    attr.set_comm_exec(1);
    attr.set_sample_id_all(1);
    attr
}

pub fn clock_stacks(period: Duration, buffer_bytes: usize) -> perf_event_attr {
    let period_ns = period.as_nanos() as u64;
    let attr = software(perf::PERF_COUNT_SW_CPU_CLOCK, period_ns, buffer_bytes / 2);
    with_stack(attr, CLOCK_STACK_BYTES)
}

/// One at every `period`th page fault.
pub fn fault_stacks(period: u64, buffer_bytes: usize) -> perf_event_attr {
    let attr = software(perf::PERF_COUNT_SW_PAGE_FAULTS, period, buffer_bytes / 2);
    with_stack(attr, FAULT_STACK_BYTES)
}

fn with_stack(mut attr: perf_event_attr, bytes: usize) -> perf_event_attr {
    attr.sample_type |= (perf::PERF_SAMPLE_REGS_USER | perf::PERF_SAMPLE_STACK_USER) as u64;
    attr.sample_regs_user = REGISTERS.iter().map(|it| 1 << it.kernel).sum();
    attr.sample_stack_user = bytes as u32;
    attr
}

/// In user space, for a child to inherit and its `exec` to switch on.
fn software(event: u32, period: u64, watermark_bytes: usize) -> perf_event_attr {
    let mut attr = perf_event_attr {
        type_: perf::PERF_TYPE_SOFTWARE,
        size: size_of::<perf_event_attr>() as u32,
        config: event.into(),
        sample_type: (perf::PERF_SAMPLE_IP | perf::PERF_SAMPLE_TID | perf::PERF_SAMPLE_TIME) as u64,
        clockid: libc::CLOCK_MONOTONIC,
        ..Default::default()
    };
    attr.__bindgen_anon_1.sample_period = period;
    attr.__bindgen_anon_2.wakeup_watermark = watermark_bytes as u32;
    attr.set_watermark(1);
    attr.set_use_clockid(1);
    attr.set_disabled(1);
    attr.set_enable_on_exec(1);
    attr.set_inherit(1);
    attr.set_exclude_kernel(1);
    attr.set_exclude_hv(1);
    attr
}
