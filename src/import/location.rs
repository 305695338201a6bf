//! A loop's place in the source, as tools and people write it.

use super::{
    ImportError,
    limits::{Limit, Tally},
    patterns::patterns,
};
use crate::model::{Loop, Region};

/// MAQAO's file name for loops without debug information.
pub const UNKNOWN_FILE: &str = "<unknown>";

patterns! {
    /// `file:10`, `file:10-12`, `file:10:7` with a column, `file(10)`, or bare lines of the file
    /// before.
    REGION = r"^(?:(.+?)\s*[:(]\s*)?([0-9]{1,9})(?:\s*-\s*([0-9]{1,9})|:[0-9]+)?\)?$";
}

/// Reads one region, or MAQAO's `module - file:first-last,file:first-last [...]`. `path` is the
/// file that holds the text.
pub fn locate(asm: &mut Loop, text: &str, path: &str) -> Result<(), ImportError> {
    let (module, text) = split_module(text);
    if asm.module.is_none() {
        asm.module = module.map(str::to_owned);
    }
    let text = text.trim().trim_end_matches("[...]").trim_end();
    if text.is_empty() || text.starts_with(UNKNOWN_FILE) {
        return Ok(());
    }
    let mut tally = Tally::default();
    let mut has_range = false;
    let mut file = None;
    for parts in text
        .split(',')
        .filter_map(|piece| REGION.captures(piece.trim()))
    {
        file = parts.get(1).map(|name| name.as_str()).or(file);
        let Some(file) = file else { continue };
        tally.add(Limit::Regions, 1);
        tally.add_text(file);
        tally.check(path)?;
        let number = |group| parts.get(group)?.as_str().parse::<u32>().ok();
        let first = number(2).unwrap_or_default();
        let last = number(3);
        has_range |= last.is_some();
        asm.regions.push(Region {
            file: file.to_owned(),
            first,
            last: last.unwrap_or(first),
        });
    }
    let head = asm.regions.first();
    asm.file = Some(head.map_or(text, |region| &region.file).to_owned());
    asm.line = head.map(|region| region.first);
    if !has_range && asm.regions.len() == 1 {
        asm.regions = Vec::new();
    }
    Ok(())
}

/// The module before ` - `, and the rest. In `x.c: 70 - 75` the dash is that of a range.
fn split_module(text: &str) -> (Option<&str>, &str) {
    let parts = text
        .split_once(" - ")
        .or_else(|| Some((text.strip_suffix(" -")?, "")));
    match parts {
        Some((module, rest))
            if !REGION.is_match(module) && (rest.trim().is_empty() || rest.contains(':')) =>
        {
            (Some(module), rest)
        }
        _ => (None, text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn located(text: &str) -> String {
        let mut asm = Loop::default();
        locate(&mut asm, text, "a.csv").unwrap();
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
