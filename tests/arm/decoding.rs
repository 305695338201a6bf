//! Our decoding against objdump's, over whole libraries.

use crate::{
    CLANG, GCC,
    basics::{Finish, Scratch, program, repository, skip},
    library,
};
use looplens::binary::{Binary, Effort, Flow, Instruction, Work};
use std::{collections::BTreeMap, path::Path, process::Command};

/// Of the instructions that begin with `f`, these do no flops.
const NO_ARITHMETIC: [&str; 12] = [
    "fmov", "fcm", "fccm", "fac", "fcvt", "frint", "fcsel", "fabs", "fneg", "fmax", "fmin",
    "fscale",
];

/// The name and the operands at each address.
fn by_objdump(path: &Path) -> Option<BTreeMap<u64, (String, String)>> {
    let mut objdump = Command::new(program("aarch64-linux-gnu-objdump")?);
    let listing = objdump
        .args(["-dz", "--no-show-raw-insn"])
        .arg(path)
        .succeeds();
    let read = |line: &str| {
        let (address, text) = line.trim().split_once(":\t")?;
        let (name, operands) = text.split_once('\t').unwrap_or((text, ""));
        let address = u64::from_str_radix(address, 16).ok()?;
        Some((address, (name.to_owned(), operands.to_owned())))
    };
    Some(listing.lines().filter_map(read).collect())
}

fn target(operands: &str) -> u64 {
    let before_symbol = operands.split(" <").next().unwrap();
    u64::from_str_radix(before_symbol.rsplit(' ').next().unwrap(), 16).unwrap()
}

#[track_caller]
fn check(ours: &Instruction, name: &str, operands: &str) {
    let place = format!(
        "{:#x}: {name} {operands}, read as {}",
        ours.address, ours.text
    );
    match name {
        "b" => assert_eq!(ours.flow, Flow::Jump(vec![target(operands)]), "{place}"),
        "ret" => assert_eq!(ours.flow, Flow::End, "{place}"),
        _ if ["b.", "cb", "tbz", "tbnz"]
            .iter()
            .any(|it| name.starts_with(it)) =>
        {
            assert_eq!(ours.flow, Flow::Branch(target(operands)), "{place}");
        }
        "br" | "bl" | "blr" | "brk" | "udf" => {}
        _ => assert_eq!(ours.flow, Flow::Next, "{place}"),
    }
    let is_transfer = operands.contains('[') && ["ld", "st"].iter().any(|it| name.starts_with(it));
    let is_of_tags = name.ends_with('g') || name.ends_with("gm");
    if !name.starts_with('f') && (!is_transfer || is_of_tags) {
        return;
    }
    let Effort::Fixed(amount) = ours.effort else {
        panic!("{place}");
    };
    if is_transfer {
        assert!(amount.bytes_loaded + amount.bytes_stored > 0, "{place}");
    } else {
        let computes =
            name.starts_with("fcmla") || !NO_ARITHMETIC.iter().any(|it| name.starts_with(it));
        assert!(matches!(ours.work, Work::Lanes(_)), "{place}");
        assert_eq!(amount.flops > 0, computes, "{place}");
    }
}

/// Gives the number of instructions.
fn compare(path: &Path) -> Option<usize> {
    let theirs = by_objdump(path)?;
    let binary = Binary::open(path).unwrap();
    binary.run_with_vectors_of(Some(256));
    let mut count = 0;
    for function in binary.all_functions() {
        let ours = binary.instructions(function);
        let expected = theirs.range(function.addresses.clone());
        assert_eq!(ours.len(), expected.clone().count(), "{}", function.name());
        for (ours, (address, (name, operands))) in ours.iter().zip(expected) {
            assert_eq!(ours.address, *address);
            check(ours, name, operands);
        }
        count += ours.len();
    }
    Some(count)
}

#[test]
fn debians_libraries_are_read_as_objdump_reads_them() {
    for name in ["libm.so.6", "libc.so.6", "libgfortran.so.5"] {
        let path = Path::new("/usr/aarch64-linux-gnu/lib").join(name);
        if !path.exists() {
            return skip("Debian's libraries for AArch64");
        }
        assert!(compare(&path).is_none_or(|count| count > 50_000));
    }
}

#[test]
fn so_is_sve_code() {
    for compiler in [GCC, CLANG] {
        for source in ["strides.c", "chains.c"] {
            let scratch = Scratch::new();
            let source = repository("tests/static_model/fixtures").join(source);
            let line = format!("{compiler} -Ofast -march=armv9-a");
            let count = library(&scratch, &line, &source).and_then(|it| compare(&it));
            assert!(count.is_none_or(|count| count > 100));
        }
    }
}
