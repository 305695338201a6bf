//! A loop's place in the source, as tools and people write it.

use crate::model::{Loop, Region};
use regex::Regex;
use std::sync::LazyLock;

/// MAQAO's file name for loops without debug information.
pub const UNKNOWN_FILE: &str = "<unknown>";

/// `file:10`, `file:10-12`, `file:10:7` with a column, `file(10)`, or bare lines of the file before.
static REGION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(.+?)\s*[:(]\s*)?([0-9]{1,9})(?:\s*-\s*([0-9]{1,9})|:[0-9]+)?\)?$")
        .expect("a valid pattern")
});

/// Reads one region, or MAQAO's `module - file:first-last,file:first-last [...]`.
pub fn locate(asm: &mut Loop, text: &str) {
    let text = match text
        .split_once(" - ")
        .or_else(|| text.strip_suffix(" -").map(|module| (module, "")))
    {
        Some((module, rest))
            if !REGION.is_match(module) && (rest.trim().is_empty() || rest.contains(':')) =>
        {
            asm.module.get_or_insert_with(|| module.to_owned());
            rest
        }
        _ => text,
    };
    let text = text.trim().trim_end_matches("[...]").trim_end();
    if text.is_empty() || text.starts_with(UNKNOWN_FILE) {
        return;
    }
    let mut has_range = false;
    for parts in text
        .split(',')
        .filter_map(|piece| REGION.captures(piece.trim()))
    {
        let named = parts.get(1).map(|file| file.as_str().to_owned());
        let Some(file) = named.or_else(|| Some(asm.regions.last()?.file.clone())) else {
            continue;
        };
        let number = |index: usize| {
            parts
                .get(index)
                .and_then(|digits| digits.as_str().parse::<u32>().ok())
        };
        let first = number(2).unwrap_or_default();
        has_range |= number(3).is_some();
        asm.regions.push(Region {
            file,
            first,
            last: number(3).unwrap_or(first),
        });
    }
    (asm.file, asm.line) = match asm.regions.first() {
        Some(region) => (Some(region.file.clone()), Some(region.first)),
        None => (Some(text.to_owned()), None),
    };
    if !has_range && asm.regions.len() == 1 {
        asm.regions.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn located(text: &str) -> String {
        let mut asm = Loop::default();
        locate(&mut asm, text);
        let regions = asm
            .regions
            .iter()
            .map(|region| format!(" {}:{}-{}", region.file, region.first, region.last));
        [
            asm.module.clone().map(|module| module + " "),
            asm.location(),
        ]
        .into_iter()
        .flatten()
        .chain(regions)
        .collect()
    }

    #[test]
    fn every_usual_spelling_gives_file_and_lines() {
        assert_eq!(located("x.c:30,35-40"), "x.c:30 x.c:30-30 x.c:35-40");
        assert_eq!(located("x.c: 70 - 75"), "x.c:70 x.c:70-75");
        assert_eq!(
            located("app - x.c:3-4,y.h:9-9 [...]"),
            "app x.c:3 x.c:3-4 y.h:9-9"
        );
        assert_eq!(
            [
                located("x.c:50:7"),
                located("x.c(50)"),
                located(r"C:\x.c:50")
            ],
            ["x.c:50", "x.c:50", r"C:\x.c:50"]
        );
        assert_eq!([located("app -"), located("x.c")], ["app ", "x.c"]);
    }
}
