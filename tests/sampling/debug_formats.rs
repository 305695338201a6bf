//! Debug information that is split, shared or written at link time says what the plain kind does.

use crate::{
    Finish, Scratch, build,
    command::{profile, written},
    fixture, loops_in, program,
};
use looplens::{
    binary::{Binary, Producer},
    model::Loop,
};
use std::{fs, path::Path, process::Command};

/// Its loops are inlined from the standard library, so their lines need the inline chains.
const SOURCE: &str = "library.cpp";

#[derive(Debug, PartialEq)]
struct Findings {
    loops: Vec<Loop>,
    producers: Vec<Option<Producer>>,
}

fn findings(path: &Path) -> Findings {
    let mut loops = loops_in(path, |_| true, None);
    loops.retain(|asm| asm.file.as_ref().is_some_and(|file| file.ends_with(SOURCE)));
    for asm in &mut loops {
        asm.module = None;
    }
    Findings {
        producers: producers(path, &loops),
        loops,
    }
}

fn producers(path: &Path, loops: &[Loop]) -> Vec<Option<Producer>> {
    let header = |asm: &Loop| u64::from_str_radix(&asm.asm_id.as_ref().unwrap()[2..], 16).unwrap();
    let headers = Vec::from_iter(loops.iter().map(header));
    let records = Binary::open(path).unwrap().producers(&headers);
    let read = |record: Option<String>| Some(Producer::read(&record?));
    records.into_iter().map(read).collect()
}

/// Builds `name` in the scratch folder, and returns what it shows.
fn built(scratch: &Scratch, line: &str, name: &str) -> Option<Findings> {
    let line = format!("{line} -O2 -g -shared -fPIC");
    let found = findings(&build(&line, &fixture(SOURCE), scratch.path(name))?);
    assert!(!found.loops.is_empty(), "{line}");
    assert!(found.producers.iter().all(Option::is_some), "{line}");
    Some(found)
}

fn run(scratch: &Scratch, line: &str) -> Option<()> {
    let mut words = line.split_whitespace();
    Command::new(program(words.next().unwrap())?)
        .current_dir(scratch.path("."))
        .args(words)
        .succeeds();
    Some(())
}

#[test]
fn split_dwarf_is_read_from_its_files_or_their_package() {
    for (line, packer) in [
        ("g++ -gdwarf-4", Some("dwp")),
        // Of gcc's DWARF 5, dwp makes an empty package, and llvm-dwp-16 never finishes.
        ("g++ -gdwarf-5", None),
        ("g++ -gdwarf-5 -fdebug-types-section -gz", None),
        ("clang++-16 -gdwarf-4 -grecord-command-line", Some("dwp")),
        (
            "clang++-16 -gdwarf-5 -grecord-command-line",
            Some("llvm-dwp-16"),
        ),
    ] {
        let scratch = Scratch::new();
        let Some(plain) = built(&scratch, line, "plain") else {
            return;
        };
        let split = built(&scratch, &format!("{line} -gsplit-dwarf"), "split");
        assert_eq!(split.as_ref(), Some(&plain), "{line}");

        let Some(packer) = packer else {
            continue;
        };
        let files = fs::read_dir(scratch.path(".")).unwrap();
        let mut paths = files.map(|entry| entry.unwrap().path());
        let loose = paths.find(|path| path.extension().is_some_and(|it| it == "dwo"));
        let loose = loose.unwrap();
        let packing = format!("{packer} {} -o split.dwp", loose.display());
        if run(&scratch, &packing).is_none() {
            return;
        }
        fs::remove_file(loose).unwrap();
        assert_eq!(findings(&scratch.path("split")), plain, "{line}, packed");
    }
}

#[test]
fn what_dwz_moved_is_followed() {
    for (line, options) in [
        ("g++", ""),
        ("g++", "-m shared.debug"),
        ("g++ -gdwarf-4", "-m shared.debug -r"),
        ("g++", "-m shared.debug --dwarf-5"),
        ("g++ -flto", "-m shared.debug"),
    ] {
        let scratch = Scratch::new();
        let Some(plain) = built(&scratch, line, "one") else {
            return;
        };
        fs::copy(scratch.path("one"), scratch.path("two")).unwrap();
        if run(&scratch, &format!("dwz {options} one two")).is_none() {
            return;
        }
        assert_eq!(findings(&scratch.path("one")), plain, "{line} {options}");
        if !options.is_empty() {
            fs::remove_file(scratch.path("shared.debug")).unwrap();
            let missing = Binary::open(&scratch.path("one"))
                .unwrap()
                .missing_debug_files();
            assert!(missing[0].ends_with("shared.debug"));
        }
    }
}

#[test]
fn link_time_optimisation_keeps_the_compiler_and_flags_of_the_source() {
    let kernel = "static volatile long count = 9;\n\
                  double work(double x) {\n\
                  for (long i = count; i; i--) x = 3 / (x + 1); return x; }";
    let caller = "double work(double);\nint main(int count, char **) { return work(count) < 0; }";
    for (compiler, flag) in [
        ("g++", "-flto"),
        ("clang++-16 -grecord-command-line", "-flto=full"),
        ("clang++-16 -grecord-command-line", "-flto=thin"),
    ] {
        let scratch = Scratch::new();
        scratch.write("kernel.cpp", kernel);
        scratch.write("main.cpp", caller);
        let producer_with = |flag| {
            for step in [
                "-O3 -ffp-contract=off -c kernel.cpp",
                "-O2 -c main.cpp",
                "-O2 main.o kernel.o -o app",
            ] {
                run(&scratch, &format!("{compiler} -g {flag} {step}"))?;
            }
            let app = scratch.path("app");
            let is_ours = |name: &str| name == "main" || name.starts_with("work");
            producers(&app, &loops_in(&app, is_ours, None)).remove(0)
        };
        let Some(plain) = producer_with("") else {
            return;
        };
        let mut linked = producer_with(flag).unwrap();
        assert!(linked.flags.as_ref().unwrap().contains(flag));
        linked.flags = linked
            .flags
            .map(|flags| flags.replace(&format!(" {flag}"), ""));
        assert_eq!(linked, plain);
    }
}

#[test]
fn rustc_is_not_taken_for_clang() {
    let scratch = Scratch::new();
    let source = "fn main() { for i in 0..200_000_000_u64 { std::hint::black_box(i); } }";
    scratch.write("count.rs", source);
    if run(&scratch, "rustc -O -g count.rs").is_none() {
        return;
    }
    profile(&scratch, "-o run.json -- ./count").succeeds();
    let labels = written(&scratch, "run.json").labels;
    assert_eq!(labels["compiler"], "rustc");
    assert!(labels["compiler_version"].starts_with("rustc version 1."));
}
