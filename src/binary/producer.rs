//! The compiler and flags that DWARF records for each source file.

use gimli::{DwAt, DwarfSections, EndianSlice, RunTimeEndian};
use object::{Object, ObjectSection};
use regex::Regex;
use std::sync::LazyLock;

/// Where Intel's compilers keep their command line.
const INTEL_FLAGS: DwAt = DwAt(0x3b01);
/// The first that fits counts, since most of them mention clang.
const FAMILIES: [(&str, &str); 10] = [
    ("Intel(R) Fortran", "ifx"),
    ("oneAPI", "icx"),
    ("Intel(R) C", "icc"),
    ("AOCC", "aocc"),
    ("Cray", "cray"),
    ("flang", "flang"),
    ("clang", "clang"),
    ("GNU Fortran", "gfortran"),
    ("GNU ", "gcc"),
    ("gcc", "gcc"),
];
/// Options that say where files are, and nothing of the code.
const PLACES: [&str; 12] = [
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
    pub family: Option<&'static str>,
    pub version: String,
    /// clang records them only under `-grecord-command-line`.
    pub flags: Option<String>,
}

pub fn compiler_family(version: &str) -> Option<&'static str> {
    FAMILIES
        .iter()
        .find(|(mark, _)| version.contains(mark))
        .map(|(_, family)| *family)
}

impl Producer {
    pub fn read(text: &str) -> Self {
        let text = NATIVE.replace(text, "$1");
        let words = Vec::from_iter(text.split_whitespace());
        let (version, rest) = words.split_at(
            words
                .iter()
                .position(|word| word.starts_with(['-', '/']))
                .unwrap_or(words.len()),
        );
        let is_flag = |word: &str| {
            word.starts_with('-') && !PLACES.iter().any(|place| word.starts_with(place))
        };
        // clang writes `-D NAME` as two words.
        let is_value =
            |at: usize| at > 0 && ["-D", "-U", "-x", "--param", "-mllvm"].contains(&rest[at - 1]);
        let flags = rest
            .iter()
            .enumerate()
            .filter(|(at, word)| is_flag(word) || is_value(*at));
        let flags = Vec::from_iter(flags.map(|(_, word)| *word))
            .join(" ")
            .replace("-x ", "-x");
        let version = version.join(" ");
        Self {
            family: compiler_family(&version),
            version,
            flags: Some(flags).filter(|flags| !flags.is_empty()),
        }
    }
}

/// The addresses are sorted.
pub fn producers(file: &[u8], addresses: &[u64]) -> anyhow::Result<Vec<Option<String>>> {
    let elf = object::File::parse(file)?;
    let load = |id: gimli::SectionId| {
        elf.section_by_name(id.name())
            .map(|section| section.uncompressed_data())
            .transpose()
    };
    let sections = DwarfSections::load(|id| load(id).map(Option::unwrap_or_default))?;
    let endian = if elf.is_little_endian() {
        RunTimeEndian::Little
    } else {
        RunTimeEndian::Big
    };
    let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, endian));
    let mut found = vec![None; addresses.len()];
    let mut units = dwarf.units();
    while let Some(header) = units.next()? {
        let unit = dwarf.unit(header)?;
        let root = unit.entry(unit.header.root_offset())?;
        let text = |name| {
            Some(
                dwarf
                    .attr_string(&unit, root.attr_value(name)?)
                    .ok()?
                    .to_string_lossy(),
            )
        };
        let Some(producer) = text(gimli::DW_AT_producer).filter(|text| !text.starts_with("GNU AS"))
        else {
            continue;
        };
        let whole = format!("{producer} {}", text(INTEL_FLAGS).unwrap_or_default());
        let mut ranges = dwarf.unit_ranges(&unit)?;
        while let Some(range) = ranges.next()? {
            let [first, end] = [range.begin, range.end]
                .map(|limit| addresses.partition_point(|address| *address < limit));
            found[first..end.max(first)].fill(Some(whole.clone()));
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_producer_gives_its_family_and_the_flags_that_shape_code() {
        for (text, family, flags) in [
            (
                "GNU C17 12.2.0 -march=znver3 -mmmx -mno-xop --param=l1-cache-size=32 --param=l2-cache-size=512 -g -O3",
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
                (producer.family, producer.flags.as_deref()),
                (Some(family), flags),
                "{text}"
            );
        }
    }
}
