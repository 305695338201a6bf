//! The arithmetic of times, on recordings that are laid out by hand: one sample is a millisecond.

use crate::{Scratch, assert_near, build, function, warns};
use looplens::binary::Binary;
use looplens::measure::{
    attribute::{Profile, Repeat, attribute},
    sampling::{Recording, Sample},
};
use std::{ops::Range, time::Duration};

/// Each stint is a thread, its CPU, the module that it is in, and when, in milliseconds.
fn recording(stints: &[(u32, u32, u32, Range<u64>)]) -> Recording {
    let mut samples = Vec::new();
    for (thread, cpu, module, span) in stints.iter().cloned() {
        samples.extend(span.map(|ms| Sample {
            time_ns: ms * 1_000_000,
            process: 1,
            thread,
            cpu,
            module,
            offset: 0,
        }));
    }
    samples.sort_by_key(|sample| sample.time_ns);
    let modules = vec!["[a]".into(), "[b]".into()];
    Recording {
        period: Duration::from_millis(1),
        samples,
        modules,
        ..Recording::default()
    }
}

fn profile(recording: &Recording, elapsed_s: f64) -> Profile {
    attribute(
        &[Repeat {
            recording,
            window_ns: None,
            calls: 1,
            elapsed_s,
        }],
        None,
    )
}

#[track_caller]
fn assert_times(profile: &Profile, module: &str, max_s: f64, wall_s: f64) {
    assert_near(
        function(profile, module, "[unknown]").max_time_s,
        max_s,
        1e-9,
    );
    assert_near(
        function(profile, module, "[unknown]").wall_time_s,
        wall_s,
        1e-9,
    );
}

#[test]
fn equally_busy_threads_give_their_mean() {
    let stints = [
        (1, 0, 0, 0..600),
        (1, 0, 1, 600..1000),
        (2, 1, 0, 0..800),
        (2, 1, 1, 800..1000),
    ];
    let profile = profile(&recording(&stints), 1.0);
    assert_times(&profile, "[a]", 0.8, 0.7);
    assert_eq!(profile.warnings, [""; 0]);
}

#[test]
fn time_asleep_or_in_the_kernel_is_credited_to_nothing() {
    let profile = profile(&recording(&[(1, 0, 0, 0..500), (1, 1, 1, 1500..2000)]), 2.0);
    assert_times(&profile, "[a]", 0.5, 0.5);
    assert!(warns(&profile, "covers 50% of the wall time"));
}

#[test]
fn a_serial_phase_keeps_its_max_time_and_is_pointed_out() {
    let profile = profile(
        &recording(&[
            (1, 0, 0, 0..1000),
            (1, 0, 1, 1000..2000),
            (2, 1, 1, 1000..2000),
        ]),
        2.0,
    );
    assert_times(&profile, "[a]", 1.0, 2.0 / 3.0);
    assert_times(&profile, "[b]", 1.0, 4.0 / 3.0);
    assert!(warns(&profile, "only 75% of the threads"));
}

#[test]
fn threads_that_share_a_cpu_or_follow_each_other_add_up() {
    let turns: Vec<_> = (0..200)
        .map(|turn| (turn as u32 % 4, 0, 0, 5 * turn..5 * turn + 5))
        .collect();
    assert_times(&profile(&recording(&turns), 1.0), "[a]", 0.25, 1.0);
    assert_times(
        &profile(&recording(&[(1, 0, 0, 0..500), (2, 1, 0, 500..1000)]), 1.0),
        "[a]",
        0.5,
        1.0,
    );
}

#[test]
fn a_loop_has_a_time_for_each_repeat_and_their_median() {
    let scratch = Scratch::new();
    let source = scratch.write("spin.s", ".type spin,@function\nspin: jmp spin\n");
    let Some(library) = build("gcc -shared -nostdlib", &source, scratch.path("spin.so")) else {
        return;
    };
    let binary = Binary::open(&library).unwrap();
    let offset = (0..1 << 16)
        .find(|at| binary.address_of(*at) == Some(binary.functions()[0].addresses.start))
        .unwrap();
    let mut recording = recording(&[
        (1, 0, 0, 0..1000),
        (1, 0, 1, 1000..2800),
        (1, 0, 0, 2800..3000),
    ]);
    recording.modules[0] = library;
    recording
        .samples
        .iter_mut()
        .for_each(|sample| sample.offset = offset);
    let second = 1_000_000_000_u64;
    let repeat = |n: u64| Repeat {
        recording: &recording,
        window_ns: Some(n * second..(n + 1) * second),
        calls: 4,
        elapsed_s: 1.0,
    };
    let profile = attribute(&[0, 1, 2].map(repeat), None);
    assert_eq!(profile.loops[0].samples_s, [0.25, 0.0, 0.05]);
    assert_eq!(
        (profile.loops[0].wall_time_s, profile.profiled_time_s),
        (Some(0.05), Some(0.25))
    );
    assert_near(profile.loops[0].coverage_pct, 40.0, 1e-9);
}

#[test]
fn missing_samples_are_reported() {
    let empty = profile(&recording(&[]), 1.0);
    assert!(empty.profiled_time_s.is_none() && warns(&empty, "No samples"));
    assert_eq!(attribute(&[], None), empty);
    let poor = profile(
        &Recording {
            lost: 12,
            throttled: true,
            ..recording(&[(1, 0, 0, 0..30)])
        },
        0.03,
    );
    assert!(
        ["12 samples were lost", "throttled", "only 30 samples"]
            .iter()
            .all(|words| warns(&poor, words))
    );
}
