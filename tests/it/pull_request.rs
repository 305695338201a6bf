//! The manual's recipe for a pull request, run as it is written on a real repository.

use crate::support::{Finish, Scratch, looplens, program, repository};
use std::{fs, path::Path, process::Command};

fn commit(folder: &Path, source: &str) {
    fs::write(folder.join("app.c"), source).unwrap();
    for arguments in [
        &["add", "."][..],
        &[
            "-c",
            "user.name=t",
            "-c",
            "user.email=t@example.org",
            "commit",
            "-qm",
            "change",
        ],
    ] {
        Command::new("git")
            .current_dir(folder)
            .args(arguments)
            .succeeds();
    }
}

#[test]
fn the_recipe_fails_a_regression_and_posts_the_loop_that_caused_it() {
    if program("git")
        .and(program("make"))
        .and(program("gcc"))
        .is_none()
    {
        return;
    }
    let manual = fs::read_to_string(repository("docs/pull-requests.md")).unwrap();
    let (recipe, _) = manual
        .split_once("```sh\n")
        .unwrap()
        .1
        .split_once("```")
        .unwrap();
    let scratch = Scratch::new();
    let folder = scratch
        .write("project/Makefile", "app: app.c\n\tgcc $(CFLAGS) -o $@ $<\n")
        .parent()
        .unwrap()
        .to_owned();
    Command::new("git")
        .current_dir(&folder)
        .args(["init", "-q"])
        .succeeds();
    let source = fs::read_to_string(repository("tests/fixtures/faults/shifted-lines/step.c"))
        .unwrap()
        .replace("0000000L", "000000L");
    commit(&folder, &source);
    let edited = "// A note.\n".repeat(3)
        + &source.replace("#define FIRST 10000000L", "#define FIRST 150000000L");
    commit(&folder, &edited);

    let binary = Path::new(looplens().get_program())
        .parent()
        .unwrap()
        .display()
        .to_string();
    let summary = scratch.path("summary.md");
    let mut bash = Command::new("bash");
    bash.current_dir(&folder)
        .args(["-c", recipe])
        .env("BASE", "HEAD~1")
        .env("SUMMARY", &summary);
    let output = bash
        .env(
            "PATH",
            format!("{binary}:{}", std::env::var("PATH").unwrap()),
        )
        .output()
        .unwrap();
    assert_eq!(
        output.status.code(),
        Some(3),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let summary = fs::read_to_string(summary).unwrap();
    assert!(
        summary.starts_with("### Performance gate failed"),
        "{summary}"
    );
    assert!(
        summary.contains("- app.c:7 in head is at least"),
        "{summary}"
    );
    assert!(
        summary.contains("head: 0.0% of the time is in loops that could not be judged"),
        "{summary}"
    );
}

#[test]
fn folders_take_turns_and_each_is_measured_even_if_the_first_fails() {
    let scratch = Scratch::new();
    for (folder, status) in [("a", 0), ("b", 0), ("broken", 4)] {
        scratch.write(
            &format!("{folder}/run.sh"),
            format!("echo {folder}; exit {status}"),
        );
    }
    let profile = |first: &str| {
        let mut command = looplens();
        command
            .current_dir(scratch.path(""))
            .args(["profile", "--repeats", "3", "-o", "p.json"]);
        let output = command
            .args(["--in", first, "--in", "b", "sh", "run.sh"])
            .output()
            .unwrap();
        let comparison = looplens()
            .args(["compare", "--format", "json"])
            .arg(scratch.path("p.json"))
            .json();
        (
            output.status.code(),
            String::from_utf8(output.stdout).unwrap(),
            comparison["runs"][1].clone(),
        )
    };
    let (status, printed, second) = profile("a");
    assert_eq!(
        (status, printed.replace('\n', "")),
        (Some(0), "abbaab".to_owned())
    );
    assert_eq!(
        [&second["name"], &second["evidence"]],
        ["b", "interleaved_repeats"]
    );
    let (status, printed, second) = profile("broken");
    assert_eq!((status, printed.as_str()), (Some(4), "broken\nb\n"));
    assert_eq!(second["reason_kind"], "incomplete_run");
    looplens()
        .current_dir(scratch.path(""))
        .args(["profile", "--in", "a", "./missing"])
        .fails(127);
}
