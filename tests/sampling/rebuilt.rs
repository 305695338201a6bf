//! Binaries that change while they are profiled.

use crate::{
    Finish, Scratch, assert_near, assert_warns, build,
    command::{profile, written},
    fixture, function, sample,
};
use looplens::{
    binary::Profile,
    model::WarningKind::{Build, RepeatLeftOut, UnreadCode},
};
use std::process::Command;

/// Without a build id the kernel reports an inode, as it does for every file before Linux 5.12.
const IDS: [&str; 2] = ["-Wl,--build-id", "-Wl,--build-id=none"];

/// The binaries `old` and `new`, whose time is in `old_work` and `new_work`.
fn two_builds(flags: &str) -> Option<Scratch> {
    let scratch = Scratch::new();
    for age in ["old", "new"] {
        let line = format!("gcc -O2 -g -DWORK={age}_work {flags}");
        build(&line, &fixture("aging.c"), scratch.path(age))?;
    }
    Some(scratch)
}

fn shell(scratch: &Scratch, script: &str) -> Command {
    let mut command = Command::new("sh");
    command.current_dir(scratch.path(".")).args(["-ec", script]);
    command
}

fn profile_of(scratch: &Scratch, script: &str) -> Option<Profile> {
    Some(sample(&mut shell(scratch, script))?.profile())
}

#[track_caller]
fn assert_names_the_old_build(profile: &Profile) {
    let hottest = &profile.loops[0];
    assert_eq!(hottest.function.as_deref(), Some("old_work"));
    assert!(hottest.file.as_ref().unwrap().ends_with("aging.c"));
    assert!(profile.producer.is_some());
    let warnings = &profile.warnings;
    assert!(
        warnings.iter().all(|one| one.kind != UnreadCode),
        "{warnings:?}"
    );
}

#[track_caller]
fn assert_names_nothing(profile: &Profile, reason: &str) {
    let unknown = function(profile, "old", "[unknown]");
    assert_near(unknown.coverage_pct, 100.0, 15.0);
    let of_old = |module: &Option<String>| module.as_deref() == Some("old");
    assert!(!profile.loops.iter().any(|asm| of_old(&asm.module)));
    assert_eq!(profile.producer, None);
    assert_warns(profile, UnreadCode, reason);
}

#[test]
fn a_program_that_is_replaced_or_deleted_is_still_read() {
    for id in IDS {
        for change in ["mv new old", "rm old", "mv old older; cp new old"] {
            let Some(scratch) = two_builds(id) else {
                return;
            };
            let Some(profile) = profile_of(&scratch, &format!("./old; {change}")) else {
                return;
            };
            assert_names_the_old_build(&profile);
        }
    }
}

#[test]
fn a_program_that_is_overwritten_in_place_is_not_read() {
    for id in IDS {
        for change in ["cat new > old", ": > old"] {
            let Some(scratch) = two_builds(id) else {
                return;
            };
            let Some(profile) = profile_of(&scratch, &format!("./old; {change}")) else {
                return;
            };
            assert_names_nothing(&profile, "overwritten during the profile");
        }
    }
}

#[test]
fn a_library_that_is_replaced_at_once_is_never_taken_for_its_successor() {
    for id in IDS {
        let Some(scratch) = two_builds(&format!("-shared -fPIC {id}")) else {
            return;
        };
        build("gcc", &fixture("swap.c"), scratch.path("swap"));
        let Some(profile) = profile_of(&scratch, "./swap ./old ./new") else {
            return;
        };
        // Who comes first is a race, and root reaches the library even after it.
        if profile.functions[0].name == "old_work" {
            assert_names_the_old_build(&profile);
        } else {
            assert_eq!(profile.functions[0].name, "[unknown]");
            assert_warns(&profile, UnreadCode, "replaced or deleted");
        }
    }
}

#[test]
fn debug_files_that_are_replaced_are_still_read() {
    let separate = "for age in old new; do objcopy --only-keep-debug $age $age.debug; \
                    objcopy --strip-all --add-gnu-debuglink $age.debug $age; done";
    for (flags, preparation, suffix) in [
        (IDS[0], separate, ".debug"),
        (IDS[1], separate, ".debug"),
        ("-gsplit-dwarf", "true", "-aging.dwo"),
    ] {
        let Some(scratch) = two_builds(flags) else {
            return;
        };
        shell(&scratch, preparation).succeeds();
        let script = format!("./old; mv new{suffix} old{suffix}");
        let Some(profile) = profile_of(&scratch, &script) else {
            return;
        };
        assert_names_the_old_build(&profile);

        let too_late = profile_of(&scratch, "./old").unwrap();
        assert_eq!(too_late.producer, None);
        let words = format!("old{suffix} is missing or from another build");
        assert_warns(&too_late, UnreadCode, &words);
    }
}

#[test]
fn two_builds_that_run_under_one_name_are_both_read() {
    for id in IDS {
        let Some(scratch) = two_builds(id) else {
            return;
        };
        let Some(profile) = profile_of(&scratch, "./old; mv new old; ./old") else {
            return;
        };
        for name in ["old_work", "new_work"] {
            assert_near(function(&profile, "old", name).coverage_pct, 50.0, 10.0);
        }
        assert_warns(&profile, Build, "2 builds of it ran");
    }
}

#[test]
fn repeats_of_another_build_are_left_out() {
    for id in IDS {
        for (script, kept) in [
            ("./old; cp new next; mv next old", 1),
            ("./link; ln -sf new link", 1),
            // The same bytes in a new file.
            ("./old; cp old next; mv next old", 2),
        ] {
            let Some(scratch) = two_builds(id) else {
                return;
            };
            std::os::unix::fs::symlink("old", scratch.path("link")).unwrap();
            let mut command = profile(&scratch, "--repeats 2 -o run.json -- sh -ec");
            command.arg(script).succeeds();
            let run = written(&scratch, "run.json");
            assert_eq!(run.samples_s.len(), kept, "{script}");
            assert_eq!(run.has_warning(RepeatLeftOut), kept == 1, "{script}");
            assert_eq!(run.functions[0].name, "old_work");
            assert_near(run.functions[0].coverage_pct, 100.0, 15.0);
        }
    }
}
