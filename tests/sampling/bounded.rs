//! What a recording holds must not grow with its duration, or with the threads that come and go.

use crate::{
    Scratch, assert_near, assert_warns, build, fixture, function, sample,
    times::{A, MILLISECOND, event, map, stint},
};
use looplens::{
    binary::{Extent, ProcessChange, Profile, Recording, Replay, SampledRepeat, Trace},
    model::WarningKind,
};
use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    process::Command,
};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

thread_local! {
    static HELD_BYTES: Cell<isize> = const { Cell::new(0) };
    static PEAK_BYTES: Cell<isize> = const { Cell::new(0) };
}

/// Counts what each thread holds.
struct Counting;

// SAFETY: it leaves the work to the system's allocator, and its counters need no memory.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HELD_BYTES.set(HELD_BYTES.get() + layout.size() as isize);
        PEAK_BYTES.set(PEAK_BYTES.get().max(HELD_BYTES.get()));
        // SAFETY: as the caller has promised.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD_BYTES.set(HELD_BYTES.get() - layout.size() as isize);
        // SAFETY: as the caller has promised.
        unsafe { System.dealloc(pointer, layout) }
    }
}

struct Replayed {
    recording: Recording,
    peak_bytes: isize,
}

/// `report` adds what happens in each tenth of a second, given its start in milliseconds.
fn replay(tenths: u64, report: impl Fn(u64, &mut Trace)) -> Replayed {
    HELD_BYTES.set(0);
    PEAK_BYTES.set(0);
    let mut replay = Replay::new(MILLISECOND, Extent::WholeRun);
    let mut trace = Trace::default();
    trace.events.push(event(1, 0, map("[a]", A)));
    for tenth in 0..tenths {
        report(100 * tenth, &mut trace);
        replay.advance(&mut trace, u64::MAX);
    }
    Replayed {
        recording: replay.finish(trace, None),
        peak_bytes: PEAK_BYTES.get(),
    }
}

fn profile(recording: &Recording) -> Profile {
    Profile::of(&[SampledRepeat::whole(recording, 1e6)], None)
}

#[test]
fn a_hundred_times_the_samples_take_no_more_memory() {
    let two_threads = |start_ms, trace: &mut Trace| {
        for place in 0..50 {
            let ms = start_ms + 2 * place;
            trace.samples.extend(stint(1, A + place, ms..ms + 2));
            trace.samples.extend(stint(2, A + place, ms..ms + 2));
        }
    };
    let short = replay(10, two_threads);
    let long = replay(1000, two_threads);
    assert_eq!(long.peak_bytes, short.peak_bytes);
    assert_eq!(long.recording.samples(), 200_000);
    assert_near(profile(&long.recording).profiled_time_s, 100.0, 1e-9);
}

#[test]
fn nor_do_ever_more_processes() {
    let two_at_a_time = |start_ms: u64, trace: &mut Trace| {
        for number in 0..100 {
            let ms = start_ms + number / 2 * 2;
            let process = (2 + start_ms + number) as u32;
            let fork = ProcessChange::Fork { parent: 1 };
            trace.events.push(event(process, ms, fork));
            for mut sample in stint(process, A, ms..ms + 2) {
                sample.process = process;
                sample.cpu = process % 2;
                trace.samples.push(sample);
            }
            let end = ProcessChange::ThreadEnded(process);
            trace.events.push(event(process, ms + 2, end));
        }
    };
    let few = replay(50, two_at_a_time);
    let many = replay(500, two_at_a_time);
    assert!(
        many.peak_bytes < few.peak_bytes * 11 / 10,
        "{} bytes",
        many.peak_bytes
    );
    let profile = profile(&many.recording);
    assert_near(
        function(&profile, "[a]", "[unknown]").wall_time_s,
        50.0,
        1e-9,
    );
    assert_warns(&profile, WarningKind::Sampling, "More than 1024 threads");
}

#[test]
fn thousands_of_real_threads_keep_their_time() {
    let scratch = Scratch::new();
    let source = fixture("brief_threads.c");
    let Some(program) = build("gcc -O2 -g -pthread", &source, scratch.path("brief")) else {
        return;
    };
    let Some(sampled) = sample(&mut Command::new(program)) else {
        return;
    };
    let profile = sampled.profile();
    assert_warns(&profile, WarningKind::Sampling, "More than 1024 threads");
    assert!(function(&profile, "brief", "work").coverage_pct > Some(85.0));
    assert!(sampled.recording.counts.iter().all(|it| it.thread < 1024));
}
