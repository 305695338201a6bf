//! `looplens loops` on files of every kind.

use crate::{
    basics::{Finish, Scratch, items, program},
    build, fixture, library, listed_by, loops_command,
};
use looplens::model::Loop;
use std::process::{Command, Stdio};

const VECTORIZING: &str = "gfortran -O3 -march=haswell";

fn flops(loops: &[Loop]) -> Vec<Option<f64>> {
    let passes = loops.iter().map(|asm| asm.per_iteration.as_ref().unwrap());
    passes.map(|pass| pass.flops).collect()
}

#[test]
fn json_has_native_loops_without_times() {
    let scratch = Scratch::new();
    let Some(library) = library(&scratch, "gcc -O3 -march=haswell", "strides.c") else {
        return;
    };
    for (bits, length_use) in [("256", 100.0), ("512", 50.0)] {
        let mut command = loops_command(&library);
        let output = command
            .args(["--function=triad", "--format=json", "--vector-bits", bits])
            .json();
        let [asm] = &items(&output["loops"])[..] else {
            panic!("not one loop: {output}");
        };
        assert!(asm["file"].as_str().unwrap().ends_with("strides.c"));
        assert_eq!(asm["line"], 8);
        assert_eq!(asm["vec_ratio_pct"], 100.0);
        assert_eq!(asm["vec_len_use_pct"], length_use);
        let pass = &asm["per_iteration"];
        let figures = ["flops", "bytes_loaded", "bytes_stored"].map(|it| pass[it].as_f64());
        assert_eq!(figures, [8.0, 64.0, 32.0].map(Some));
        assert!(asm["coverage_pct"].is_null() && asm["max_time_s"].is_null());
    }
}

#[test]
fn the_table_shows_strides_and_fits_120_columns() {
    let scratch = Scratch::new();
    let Some(library) = library(&scratch, VECTORIZING, "sweeps.f90") else {
        return;
    };
    let table = loops_command(&library).succeeds();
    let mut from_row = table.lines().skip_while(|line| !line.contains("along_row"));
    assert!(
        from_row.next().unwrap().starts_with("sweeps.f90:10 "),
        "{table}"
    );
    assert!(
        from_row
            .take(2)
            .any(|line| line.contains("2 strided by 8192 bytes")),
        "{table}"
    );
    assert!(table.lines().all(|line| line.chars().count() <= 120));
}

#[test]
fn nothing_of_the_binary_is_run() {
    let scratch = Scratch::new();
    let mark = scratch.path("ran");
    let source = format!(
        "#include <stdio.h>\n\
         __attribute__((constructor)) void early(void) {{ fopen({mark:?}, \"w\"); }}\n\
         int main(void) {{}}"
    );
    let Some(binary) = build("gcc", &scratch.write("a.c", source), scratch.path("a")) else {
        return;
    };
    assert_eq!(loops_command(&binary).succeeds(), "There are no loops.\n");
    assert!(!mark.exists());
    Command::new(binary).succeeds();
    assert!(mark.exists());
}

#[test]
fn object_files_archives_and_stripped_files_have_the_same_loops() {
    let scratch = Scratch::new();
    let source = fixture("strides.c");
    let Some(library) = library(&scratch, "gcc -O2", "strides.c") else {
        return;
    };
    let expected = listed_by(&mut loops_command(&library));
    let locations = |loops: &[Loop]| Vec::from_iter(loops.iter().map(Loop::location));
    let object = build("gcc -O2 -g -c", &source, scratch.path("a.o")).unwrap();
    let for_fixed_address = build("gcc -O2 -g -c -fno-pic", &source, scratch.path("b.o")).unwrap();
    let archive = scratch.path("a.a");
    Command::new("ar")
        .arg("rc")
        .args([&archive, &object])
        .succeeds();
    for file in [object, for_fixed_address, archive] {
        let loops = listed_by(&mut loops_command(&file));
        assert_eq!(locations(&loops), locations(&expected));
        assert_eq!(flops(&loops), flops(&expected));
        assert_eq!(
            loops[0].module.as_deref(),
            file.file_name().unwrap().to_str()
        );
    }

    let hiding = "gcc -O2 -shared -fPIC -fvisibility=hidden -s";
    let stripped = build(hiding, &source, scratch.path("stripped.so")).unwrap();
    let loops = listed_by(&mut loops_command(&stripped));
    assert_eq!(flops(&loops), flops(&expected));
    assert!(
        loops[0]
            .function
            .as_ref()
            .unwrap()
            .starts_with("[unnamed at")
    );
    let messages = loops_command(&stripped).output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&messages).contains("Build with -g"));
    let message = loops_command(&stripped).arg("--function=triad").fails(1);
    assert!(message.contains("stripped"), "{message}");
}

#[test]
fn a_file_that_cannot_be_read_gets_its_cause() {
    let scratch = Scratch::new();
    let Some(library) = library(&scratch, "gcc -O2", "strides.c") else {
        return;
    };
    let whole = std::fs::read(library).unwrap();
    let mut for_riscv = whole.clone();
    // The header's field for the processor.
    for_riscv[18] = 243;
    let cases = [
        (scratch.path("missing"), "No such file"),
        (scratch.path(""), "not a regular file"),
        (scratch.write("empty", ""), "not an ELF file"),
        (scratch.write("wrapper", "#!/bin/sh\n"), "it is a script"),
        (scratch.write("cut", &whole[..200]), "damaged"),
        (
            scratch.write("riscv", for_riscv),
            "only x86-64 or AArch64 code",
        ),
        (scratch.write("bad.a", "!<arch>\nnonsense"), "`ld` failed"),
    ];
    for (path, cause) in cases {
        let message = loops_command(&path).fails(1);
        assert!(message.contains(cause), "{message}");
        assert!(message.contains(path.to_str().unwrap()), "{message}");
    }
    loops_command(&scratch.path("riscv"))
        .arg("--vector-bits=100")
        .fails(2);
}

#[test]
fn a_reader_that_leaves_early_is_no_failure() {
    let Some(binary) = program("true") else {
        return;
    };
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = loops_command(&binary);
    let status = command.stdout(writer).stderr(Stdio::null()).status();
    assert!(status.unwrap().success());
}
