//! The compiler and flags that DWARF records for each source file.

use crate::model::compiler::Family;
use gimli::{DwAt, DwarfSections, EndianSlice, RunTimeEndian, UnitRef};
use object::{Object, ObjectSection};
use regex::Regex;
use std::sync::LazyLock;

/// Where Intel's compilers keep their command line.
const INTEL_FLAGS: DwAt = DwAt(0x3b01);
/// Options that say where files are, and nothing of the code.
const ABOUT_FILES: [&str; 12] = [
    "-o",
    "-c",
    "-I",
    "-L",
    "-l",
    "-M",
    "-Wl,",
    "-isystem",
    "--driver-mode",
    "--intel",
    "-dumpdir",
    "-fintrinsic-modules-path",
];
/// gcc spells `-march=native` out in a hundred options.
static NATIVE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(-march=\S+) -m.* --param[= ]l2-cache-size=\d+").expect("a valid pattern")
});

#[derive(Debug, Clone, PartialEq)]
pub struct Producer {
    pub family: Option<Family>,
    pub version: String,
    /// clang records them only under `-grecord-command-line`.
    pub flags: Option<String>,
    /// Whether `-march` was given as `native`, which gcc records as the processor's name.
    pub is_native: bool,
}

impl Producer {
    pub fn read(text: &str) -> Self {
        let is_native = NATIVE.is_match(text);
        let text = NATIVE.replace(text, "$1");
        let mut words = text.split_whitespace().peekable();
        let mut version = Vec::new();
        while let Some(word) = words.next_if(|word| !word.starts_with(['-', '/'])) {
            version.push(word);
        }
        let mut flags = Vec::new();
        while let Some(word) = words.next() {
            if word.starts_with('-') && !ABOUT_FILES.iter().any(|start| word.starts_with(start)) {
                flags.push(word);
            }
            // clang writes `-D NAME` as two words.
            if ["-D", "-U", "-x", "--param", "-mllvm"].contains(&word) {
                flags.extend(words.next());
            }
        }
        let flags = flags.join(" ").replace("-x ", "-x");
        let version = version.join(" ");
        Self {
            family: Family::of_version(&version),
            version,
            flags: Some(flags).filter(|flags| !flags.is_empty()),
            is_native,
        }
    }
}

/// The addresses are sorted.
pub fn producers(file: &[u8], addresses: &[u64]) -> anyhow::Result<Vec<Option<String>>> {
    let mut found = vec![None; addresses.len()];
    for_each_unit(file, |unit, producer| {
        let mut ranges = unit.unit_ranges()?;
        while let Some(range) = ranges.next()? {
            let first = addresses.partition_point(|address| *address < range.begin);
            let end = addresses.partition_point(|address| *address < range.end);
            found[first..end.max(first)].fill(Some(producer.to_owned()));
        }
        Ok(())
    })?;
    Ok(found)
}

/// Visits each unit that a compiler wrote, with the text that `Producer::read` takes.
pub(super) fn for_each_unit(
    file: &[u8],
    mut visit: impl FnMut(UnitRef<EndianSlice<RunTimeEndian>>, &str) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let elf = object::File::parse(file)?;
    let load = |id: gimli::SectionId| match elf.section_by_name(id.name()) {
        Some(section) => section.uncompressed_data(),
        None => Ok(Default::default()),
    };
    let sections = DwarfSections::load(load)?;
    let endian = if elf.is_little_endian() {
        RunTimeEndian::Little
    } else {
        RunTimeEndian::Big
    };
    let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, endian));
    let mut units = dwarf.units();
    while let Some(header) = units.next()? {
        let unit = dwarf.unit(header)?;
        let root = unit.entry(unit.header.root_offset())?;
        let text = |name| {
            let value = dwarf.attr_string(&unit, root.attr_value(name)?).ok()?;
            Some(value.to_string_lossy())
        };
        if let Some(producer) = text(gimli::DW_AT_producer)
            && !producer.starts_with("GNU AS")
        {
            let whole = format!("{producer} {}", text(INTEL_FLAGS).unwrap_or_default());
            visit(unit.unit_ref(&dwarf), &whole)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_producer_gives_its_family_and_the_flags_that_shape_code() {
        for (text, family, flags) in [
            (
                "GNU C17 12.2.0 -march=znver3 -mmmx -mno-xop --param=l1-cache-size=32 \
                 --param=l2-cache-size=512 -g -O3",
                "gcc",
                Some("-march=znver3 -g -O3"),
            ),
            (
                "GNU Fortran2008 12.2.0 -g -O2 -fintrinsic-modules-path /usr/lib/finclude",
                "gfortran",
                Some("-g -O2"),
            ),
            ("Debian clang version 16.0.6 (15~deb12u1)", "clang", None),
            (
                "clang version 16.0.6 /opt/bin/clang -Ofast -D N=4 -I inc a.c -o a -lm",
                "clang",
                Some("-Ofast -D N=4"),
            ),
            (
                "clang based Intel(R) oneAPI DPC++/C++ Compiler 2025.3.2 --intel -O3 -g a.c",
                "icx",
                Some("-O3 -g"),
            ),
        ] {
            let producer = Producer::read(text);
            assert_eq!(
                (producer.family.map(Family::name), producer.flags.as_deref()),
                (Some(family), flags),
                "{text}"
            );
        }
    }
}
