//! The arithmetic of times, on recordings that are laid out here: one sample is a millisecond.

use crate::{Scratch, assert_near, assert_warns, build, function};
use looplens::{
    binary::{
        Backing, Binary, HeldBinary, Mapping, MappingChange, MappingEvent, Module, Profile,
        RawSample, Recording, Sample, SampledRepeat, Trace,
    },
    model::{
        Run,
        WarningKind::{Idle, Sampling},
    },
};
use std::{ops::Range, time::Duration};

const MILLISECOND: Duration = Duration::from_millis(1);
/// The modules `[a]` and `[b]`.
const A: u32 = 0;
const B: u32 = 1;

fn module(name: &str) -> Module {
    Module {
        path: name.into(),
        backing: Backing::Kernel,
    }
}

/// A thread that runs on the CPU of the same number.
fn stint(thread: u32, module: u32, span_ms: Range<u64>) -> Vec<Sample> {
    let at = |ms| Sample {
        time_ns: ms * 1_000_000,
        process: 1,
        thread,
        cpu: thread,
        module,
        offset: 0,
    };
    span_ms.map(at).collect()
}

fn recording(stints: &[Vec<Sample>]) -> Recording {
    let mut samples = stints.concat();
    samples.sort_by_key(|sample| sample.time_ns);
    Recording {
        period: MILLISECOND,
        samples,
        modules: vec![module("[a]"), module("[b]")],
        ..Recording::default()
    }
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
    let mut recording = recording(&Vec::from_iter((0..200).map(turn)));
    for sample in &mut recording.samples {
        sample.cpu = 0;
    }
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
fn a_loop_has_a_time_for_each_repeat_and_their_median() {
    let scratch = Scratch::new();
    let source = scratch.write("spin.s", ".type spin,@function\nspin: jmp spin\n");
    let Some(library) = build("gcc -shared -nostdlib", &source, scratch.path("spin.so")) else {
        return;
    };
    let binary = Binary::open(&library).unwrap();
    let spin = binary.functions()[0].addresses.start;
    let offset = (0..1 << 16).find(|at| binary.address_of(*at) == Some(spin));
    let mut recording = recording(&[
        stint(1, A, 0..1000),
        stint(1, B, 1000..2800),
        stint(1, A, 2800..3000),
    ]);
    recording.modules[A as usize] = Module::of_file(HeldBinary::open(&library).unwrap());
    for sample in &mut recording.samples {
        sample.offset = offset.unwrap();
    }
    let second = 1_000_000_000_u64;
    let repeat = |n: u64| SampledRepeat {
        recording: &recording,
        window_ns: Some(n * second..(n + 1) * second),
        calls: 4,
        elapsed_s: 1.0,
    };
    let mut run = Run::default();
    Profile::of(&[0, 1, 2].map(repeat), None).fill(&mut run);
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
    let map = |time_ns, name: &str| MappingEvent {
        time_ns,
        process: 1,
        change: MappingChange::Map {
            module: module(name),
            mapping: Mapping {
                addresses: 0x1000..0x2000,
                file_offset: 0x400,
            },
        },
    };
    let at = |ms: u64| RawSample {
        time_ns: ms * 1_000_000,
        process: 1,
        thread: 1,
        cpu: 0,
        address: 0x1010,
    };
    let trace = Trace {
        samples: (0..1000).rev().map(at).collect(),
        events: vec![map(300_000_000, "[b]"), map(0, "[a]")],
        ..Trace::default()
    };
    let recording = trace.resolve(MILLISECOND);
    assert_eq!(recording.samples[0].offset, 0x410);
    let profile = profile(&recording, 1.0);
    assert_times(&profile, "[a]", 0.3, 0.3);
    assert_times(&profile, "[b]", 0.7, 0.7);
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
