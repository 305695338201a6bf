//! Measurements that must not yield a run.

use crate::{basics::*, *};
use rustix::process::{Pid, Signal, kill_process};
use std::process::Stdio;

/// A kernel, a piece of its source, and what replaces that.
const MISTAKES: &[(&str, &str, &str)] = &[
    ("spmv", "y[i] = sum;", "y[i] = (float)sum;"),
    ("spmv", "y[i] = sum;", "if (i != 100) y[i] = sum;"),
    ("residual", "rest = b[i];", "rest = 0 * b[i];"),
    ("l1-jacobi", "old[column[k]]", "u[column[k]]"),
    ("l1-jacobi", "omega * rest", "rest"),
    ("spmv-transpose", "own[j] = 0;", ";"),
    ("spgemm", "q_value[place[j]] +=", "q_value[place[j]] ="),
    (
        "spgemm",
        "q_column[next] = j;",
        "q_column[next] = next > first ? q_column[first] : j;",
    ),
    (
        "pmis",
        "live[i] = is_coarse[i] ? measure[i] : 0;",
        "live[i] = is_coarse[i] ? 100 - measure[i] : 0;",
    ),
    ("strength", "threshold * least", "least"),
    ("strength", "kept[k] = column[k];", "kept[k] = i;"),
    (
        "strength-second",
        "column[next++] = reached;",
        "column[next++] = c;",
    ),
    ("l1-norms", "fabs(value[k])", "value[k]"),
];

/// The compiler builds `edited` in place of the kernel.
fn measure_edited(scratch: &Scratch, kernel: &str, right: &str, wrong: &str) -> Command {
    let source = fs::read_to_string(repository(&format!("kernels/{kernel}.c"))).unwrap();
    assert!(source.contains(right), "{kernel}.c has no {right}");
    let edited = scratch.write("edited.c", source.replace(right, wrong));
    let lines = format!("cp {} kernels/{kernel}.c", edited.display());
    let mut command = measure(&format!("--kernel {kernel} --grid 9"));
    command.arg("--config").arg(gcc_behind(scratch, &lines));
    command
}

#[test]
fn a_wrong_answer_fails_every_kernel() {
    let Some(_) = program("gcc") else { return };
    assert!(
        KERNELS
            .iter()
            .all(|kernel| MISTAKES.iter().any(|(name, ..)| *name == kernel.name))
    );
    for (kernel, right, wrong) in MISTAKES {
        let messages = measure_edited(&Scratch::new(), kernel, right, wrong).fails(1);
        assert!(
            messages.contains(&format!("timing {kernel} wrapped")),
            "{wrong}: {messages}"
        );
        assert!(messages.contains("wrong answer"), "{wrong}: {messages}");
    }
    assert_eq!(
        runs(&mut measure_edited(
            &Scratch::new(),
            "spmv",
            "y[i] = sum;",
            "y[i] = +sum;"
        ))
        .len(),
        1
    );
}

#[test]
fn a_compile_error_has_the_compilers_words_and_a_crash_its_signal() {
    let Some(_) = program("gcc") else { return };
    let messages = measure_edited(&Scratch::new(), "spmv", "y[i] = sum;", "y[i] = summ;").fails(1);
    assert!(
        ["building spmv with wrapped", "kernels/spmv.c:", "summ"]
            .iter()
            .all(|part| messages.contains(part)),
        "{messages}"
    );
    let messages =
        measure_edited(&Scratch::new(), "spmv", "y[i] = sum;", "__builtin_abort();").fails(1);
    assert!(messages.contains("SIGABRT"), "{messages}");
}

#[test]
fn what_the_node_cannot_do_is_refused_before_anything_is_built() {
    let Some(_) = program("gcc") else { return };
    for (options, cause) in [
        ("--grid 2000 --index-bits 32", "too large"),
        ("--variant fast", "it has reference and tuned"),
    ] {
        let messages = measure(&format!("--kernel spmv {options}")).fails(1);
        assert!(
            messages.contains(cause) && !messages.contains("built"),
            "{messages}"
        );
    }
}

/// Signals looplens once a process of its own has written its id to `pid`, and waits for that
/// process to go.
fn interrupt(scratch: &Scratch, command: &mut Command, signal: Signal) -> String {
    fs::create_dir(scratch.path("tmp")).unwrap();
    let running = command
        .env("TMPDIR", scratch.path("tmp"))
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let pid: u32 = eventually("the child", || {
        fs::read_to_string(scratch.path("pid"))
            .ok()?
            .trim()
            .parse()
            .ok()
    });
    kill_process(Pid::from_child(&running), signal).unwrap();
    let output = running.wait_with_output().unwrap();
    let is_gone = || {
        fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |stat| stat.contains(") Z "))
    };
    eventually("the child's end", || is_gone().then_some(()));
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn ctrl_c_stops_a_compilers_own_children_and_leaves_no_files() {
    let Some(_) = program("gcc") else { return };
    let scratch = Scratch::new();
    let lines = format!(
        "sleep 600 & echo $! > {}; wait",
        scratch.path("pid").display()
    );
    let mut command = measure("--kernel spmv --grid 4");
    let messages = interrupt(
        &scratch,
        command.arg("--config").arg(gcc_behind(&scratch, &lines)),
        Signal::INT,
    );
    assert!(
        messages.contains("the measurement was stopped"),
        "{messages}"
    );
    assert_eq!(fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);
}

#[test]
fn a_kernel_that_hangs_ends_with_looplens() {
    let Some(_) = program("gcc") else { return };
    for signal in [Signal::TERM, Signal::KILL] {
        let scratch = Scratch::new();
        let note_id = format!(
            "system(\"echo $PPID > {}\");",
            scratch.path("pid").display()
        );
        let hang = format!(
            "{{ int system(const char *); unsigned sleep(unsigned); {note_id} sleep(600); }}"
        );
        let messages = interrupt(
            &scratch,
            &mut measure_edited(&scratch, "spmv", "y[i] = sum;", &hang),
            signal,
        );
        assert_eq!(
            messages.contains("the measurement was stopped"),
            signal == Signal::TERM,
            "{messages}"
        );
    }
}
