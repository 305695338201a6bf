//! The arithmetic of times, on recordings that are laid out here: one sample is a millisecond.

use crate::{Scratch, assert_near, assert_warns, build, function};
use looplens::{
    binary::{
        Backing, Binary, Extent, HeldBinary, Mapping, Module, ProcessChange, ProcessEvent, Profile,
        RawSample, Recording, Replay, SampledRepeat, Trace,
    },
    model::{
        Run,
        WarningKind::{Idle, Sampling},
    },
};
use std::{ops::Range, time::Duration};

pub const MILLISECOND: Duration = Duration::from_millis(1);
/// Where the modules `[a]` and `[b]` are mapped.
pub const A: u64 = 0x10_0000;
const B: u64 = 0x20_0000;

fn module(name: &str) -> Module {
    Module {
        path: name.into(),
        backing: Backing::Kernel,
    }
}

pub fn event(process: u32, ms: u64, change: ProcessChange) -> ProcessEvent {
    ProcessEvent {
        time_ns: ms * 1_000_000,
        process,
        change,
    }
}

pub fn map(name: &str, address: u64) -> ProcessChange {
    ProcessChange::Map {
        module: module(name),
        mapping: Mapping {
            addresses: address..address + 0x10_0000,
            file_offset: 0,
        },
    }
}

/// A thread of process 1 that runs on the CPU of the same number.
pub fn stint(thread: u32, address: u64, span_ms: Range<u64>) -> Vec<RawSample> {
    let at = |ms| RawSample {
        time_ns: ms * 1_000_000,
        process: 1,
        thread,
        cpu: thread,
        address,
    };
    span_ms.map(at).collect()
}

fn trace(stints: &[Vec<RawSample>]) -> Trace {
    Trace {
        samples: stints.concat(),
        events: vec![event(1, 0, map("[a]", A)), event(1, 0, map("[b]", B))],
        ..Trace::default()
    }
}

fn replayed(trace: Trace) -> Recording {
    Replay::new(MILLISECOND, Extent::WholeRun).finish(trace, None)
}

fn recording(stints: &[Vec<RawSample>]) -> Recording {
    replayed(trace(stints))
}

fn profile(recording: &Recording, elapsed_s: f64) -> Profile {
    Profile::of(&[SampledRepeat::whole(recording, elapsed_s)], None)
}

#[track_caller]
fn assert_times(profile: &Profile, module: &str, max_s: f64, wall_s: f64) {
    let function = function(profile, module, "[unknown]");
    assert_near(function.max_time_s, max_s, 1e-9);
    assert_near(function.wall_time_s, wall_s, 1e-9);
}

#[test]
fn equally_busy_threads_give_their_mean() {
    let stints = [
        stint(1, A, 0..600),
        stint(1, B, 600..1000),
        stint(2, A, 0..800),
        stint(2, B, 800..1000),
    ];
    let profile = profile(&recording(&stints), 1.0);
    assert_times(&profile, "[a]", 0.8, 0.7);
    assert_eq!(profile.warnings, []);
}

#[test]
fn time_asleep_or_in_the_kernel_is_credited_to_nothing() {
    let stints = [stint(1, A, 0..500), stint(1, B, 1500..2000)];
    let profile = profile(&recording(&stints), 2.0);
    assert_times(&profile, "[a]", 0.5, 0.5);
    assert_near(profile.profiled_time_s, 1.0, 1e-9);
}

#[test]
fn a_serial_phase_keeps_its_max_time_and_is_pointed_out() {
    let stints = [
        stint(1, A, 0..1000),
        stint(1, B, 1000..2000),
        stint(2, B, 1000..2000),
    ];
    let profile = profile(&recording(&stints), 2.0);
    assert_times(&profile, "[a]", 1.0, 2.0 / 3.0);
    assert_times(&profile, "[b]", 1.0, 4.0 / 3.0);
    assert_warns(&profile, Idle, "only 75% of the threads");
}

#[test]
fn threads_that_share_a_cpu_add_up() {
    let turn = |turn: u64| stint(turn as u32 % 4, A, 5 * turn..5 * turn + 5);
    let mut trace = trace(&Vec::from_iter((0..200).map(turn)));
    for sample in &mut trace.samples {
        sample.cpu = 0;
    }
    let recording = replayed(trace);
    assert_times(&profile(&recording, 1.0), "[a]", 0.25, 1.0);
    assert_eq!(recording.threads(), 4);
}

#[test]
fn threads_that_follow_each_other_add_up() {
    let recording = recording(&[stint(1, A, 0..500), stint(2, A, 500..1000)]);
    assert_times(&profile(&recording, 1.0), "[a]", 0.5, 1.0);
    assert_eq!(recording.threads(), 1);
}

#[test]
fn a_helper_that_a_short_run_happens_to_sample_is_no_worker() {
    let threads_with = |other| recording(&[stint(1, A, 0..45), stint(2, B, other)]).threads();
    assert_eq!(threads_with(10..12), 1);
    assert_eq!(threads_with(10..20), 2);
}

#[test]
fn a_loop_has_a_time_for_each_repeat_and_their_median() {
    let scratch = Scratch::new();
    let source = scratch.write("spin.s", ".type spin,@function\nspin: jmp spin\n");
    let Some(library) = build("gcc -shared -nostdlib", &source, scratch.path("spin.so")) else {
        return;
    };
    let binary = Binary::open(&library).unwrap();
    let spin = binary.functions()[0].addresses.start;
    let offset = (0..1 << 16).find(|at| binary.address_of(*at) == Some(spin));
    let recordings = [1000, 0, 200].map(|spin_ms| {
        let spinning = stint(1, A + offset.unwrap(), 0..spin_ms);
        let mut recording = recording(&[spinning, stint(1, B, spin_ms..1000)]);
        recording.modules[0] = Module::of_file(HeldBinary::open(&library).unwrap());
        recording
    });
    let repeats = recordings.each_ref().map(|recording| SampledRepeat {
        recording,
        calls: 4,
        elapsed_s: 1.0,
    });
    let mut run = Run::default();
    Profile::of(&repeats, None).fill(&mut run);
    assert_eq!(run.loops[0].samples_s, [0.25, 0.0, 0.05]);
    assert_eq!(run.loops[0].wall_time_s, Some(0.05));
    assert_eq!(run.profiled_time_s, Some(0.25));
    assert_near(run.loops[0].coverage_pct, 40.0, 1e-9);
    let samples_in_first_repeat = run
        .sample_period_s
        .map(|period_s| run.loops[0].samples_s[0] / period_s);
    assert_near(samples_in_first_repeat, 1000.0, 1e-9);
}

#[test]
fn a_trace_in_any_order_is_credited_to_what_was_mapped_at_the_time() {
    let mut samples = stint(1, A + 0x10, 0..1000);
    samples.reverse();
    let mut trace = Trace {
        samples,
        events: vec![event(1, 300, map("[b]", A)), event(1, 0, map("[a]", A))],
        ..Trace::default()
    };
    let mut replay = Replay::new(MILLISECOND, Extent::WholeRun);
    replay.advance(&mut trace, 120_500_000);
    assert_eq!(trace.samples.len(), 879);
    let recording = replay.finish(trace, None);
    assert_eq!(recording.counts[0].position.offset, 0x10);
    let profile = profile(&recording, 1.0);
    assert_times(&profile, "[a]", 0.3, 0.3);
    assert_times(&profile, "[b]", 0.7, 0.7);
}

#[test]
fn a_programs_marks_count_only_where_they_are_asked_for() {
    for (extent, a_s, b_s) in [
        (Extent::TimedStretch, 0.1, 0.2),
        (Extent::WholeRun, 0.5, 0.5),
    ] {
        let mut trace = trace(&[stint(1, A, 0..500), stint(1, B, 500..1000)]);
        trace.events.push(event(1, 400, ProcessChange::TimingBegan));
        trace.events.push(event(1, 700, ProcessChange::TimingEnded));
        let profile = profile(&Replay::new(MILLISECOND, extent).finish(trace, None), 1.0);
        assert_times(&profile, "[a]", a_s, a_s);
        assert_times(&profile, "[b]", b_s, b_s);
    }
}

#[test]
fn missing_samples_are_reported() {
    for empty in [profile(&recording(&[]), 1.0), Profile::of(&[], None)] {
        assert_eq!(empty.profiled_time_s, None);
        assert_warns(&empty, Sampling, "No samples");
    }
    let poor = Recording {
        lost: 12,
        throttled: true,
        ..recording(&[stint(1, A, 0..30)])
    };
    for words in ["12 samples were lost", "throttled", "only 30 samples"] {
        assert_warns(&profile(&poor, 0.03), Sampling, words);
    }
}
