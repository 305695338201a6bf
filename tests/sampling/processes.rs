//! Who is sampled, and what happens where nobody may be.

use crate::{PERIOD, Scratch, assert_near, build, fixture, function, sample, skip};
use looplens::measure::sampling;
use rustix::process::{Pid, Signal, getpgid, set_parent_process_death_signal};
use std::{
    os::unix::process::CommandExt,
    process::{Command, Stdio},
    time::Duration,
};

#[test]
fn libraries_forks_and_execs_resolve() {
    let scratch = Scratch::new();
    let plugin = |name, flags| {
        build(
            &format!("gcc -O2 -fPIC -shared {flags}"),
            &fixture("plugin.c"),
            scratch.path(name),
        )
    };
    let Some(program) = build("gcc -O2 -g", &fixture("family.c"), scratch.path("family")) else {
        return;
    };
    // The second is loaded where the first was.
    let plugins = [
        plugin("first.so", "-g").unwrap(),
        plugin("second.so", "-s").unwrap(),
    ];
    let Some(sampled) = sample(Command::new(program).args(plugins)) else {
        return;
    };
    let profile = sampled.profile();
    for (module, name) in [
        ("first.so", "burn"),
        ("second.so", "burn"),
        ("family", "forked"),
        ("family", "executed"),
    ] {
        assert_near(function(&profile, module, name).coverage_pct, 25.0, 7.0);
        assert_near(function(&profile, module, name).wall_time_s, 0.2, 0.06);
    }
}

#[test]
fn only_the_child_is_sampled_and_its_command_keeps_its_settings() {
    let scratch = Scratch::new();
    let Some(program) = build("gcc -O2", &fixture("family.c"), scratch.path("family")) else {
        return;
    };
    let mut command = Command::new("sh");
    command
        .args(["-c", "read -r _; umask; exec \"$0\""])
        .arg(&program);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .process_group(0);
    // SAFETY: both calls are safe between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::umask(0o27);
            Ok(set_parent_process_death_signal(Some(Signal::KILL))?)
        })
    };
    let (child, recorder) = sampling::spawn(&mut command, PERIOD).unwrap();
    let id = child.id();
    let pid = Pid::from_child(&child);
    assert_eq!(getpgid(Some(pid)), Ok(pid));
    assert!(Command::new(&program).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(0));
    assert_eq!(output.stdout, b"0027\n");
    assert_eq!(command.get_program(), "sh");
    let Ok(recorder) = recorder else {
        return skip("sampling");
    };
    let recording = recorder.finish();
    assert!(recording.samples() > 100);
    assert!(recording.processes.iter().all(|it| it.life.process == id));
}

#[test]
fn a_recording_outgrows_the_kernels_buffers() {
    let scratch = Scratch::new();
    let Some(program) = build(
        "gcc -O2 -fopenmp",
        &fixture("threads.c"),
        scratch.path("threads"),
    ) else {
        return;
    };
    let (child, recorder) = sampling::spawn(
        Command::new(program).stdout(Stdio::piped()),
        Duration::from_micros(25),
    )
    .unwrap();
    let id = child.id();
    child.wait_with_output().unwrap();
    let Ok(recorder) = recorder else {
        return skip("sampling");
    };
    let recording = recorder.finish();
    assert!(recording.throttled || recording.samples() + recording.lost > 10_000);
    assert!(recording.processes.iter().all(|it| it.life.process == id));
    let in_modules: u64 = recording.samples_by_module().iter().sum();
    assert_eq!(in_modules, recording.samples());
}

#[test]
fn a_missing_program_is_an_error() {
    let error = sampling::spawn(&mut Command::new("/nonexistent/program"), PERIOD).unwrap_err();
    assert_eq!(error.kind(), std::io::ErrorKind::NotFound);
}

/// Refuses `perf_event_open` to the calling thread and what it starts, as container runtimes do.
pub fn forbid_sampling() {
    let step = |code: u32, k: u32, jf| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(
            libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K,
            libc::SYS_perf_event_open as u32,
            1,
        ),
        step(
            libc::BPF_RET,
            libc::SECCOMP_RET_ERRNO | libc::EPERM as u32,
            0,
        ),
        step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let filter = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    rustix::thread::set_no_new_privs(true).unwrap();
    let mode = libc::SECCOMP_MODE_FILTER as libc::c_ulong;
    // SAFETY: the filter and its steps outlive the call, which copies them.
    let outcome = unsafe { libc::prctl(libc::PR_SET_SECCOMP, mode, &filter) };
    assert_eq!(outcome, 0);
}

#[test]
fn where_sampling_is_forbidden_the_child_runs_and_the_reason_is_given() {
    let confined = std::thread::spawn(|| {
        forbid_sampling();
        let (mut child, recorder) =
            sampling::spawn(Command::new("sh").args(["-c", "exit 7"]), PERIOD).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(7));
        recorder.unwrap_err().to_string()
    });
    let reason = confined.join().unwrap();
    assert!(
        reason.contains("seccomp") && reason.contains("perf_event_open"),
        "{reason}"
    );
}
