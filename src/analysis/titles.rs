//! Gives each row a key and a title that no other row has.

use super::Row;
use crate::model::{base_name, figures::shortened, function_names, location, symbols::library};
use std::collections::HashMap;

pub const OUTER: &str = " (outer)";
/// C++ names run to hundreds of characters.
const LONGEST_NAME: usize = 80;
const MOST_FOLDERS: usize = 4;

/// New titles for rows that read alike.
type Retitling = fn(&[&Row]) -> Vec<String>;

/// The shortest title that a row could have.
pub fn plain(row: &Row) -> String {
    let name = |function: &str| shortened(&function_names::plain(function), LONGEST_NAME);
    match (row.file, row.line, row.function, row.module) {
        (Some(file), Some(line), ..) => location(base_name(file), Some(line)),
        // Such as `[unnamed at 0x1f780]`, which alone does not tell a runtime's waiting from the
        // program's work.
        (.., Some(function), Some(module)) if function.starts_with('[') => {
            format!(
                "loops in {} {}",
                base_name(module),
                shortened(function, LONGEST_NAME)
            )
        }
        (.., Some(function), _) => format!("loops in {}", name(function)),
        (file, ..) => {
            let id = row.cells.loops().find_map(|asm| asm.asm_id.as_deref());
            let place = file.map_or("no source line".into(), |file| {
                format!("in {}", base_name(file))
            });
            format!(
                "loop {}({place})",
                id.map(|id| format!("{id} ")).unwrap_or_default()
            )
        }
    }
}

/// Rows that read alike get whichever of their folder, function, library or level tells them apart.
pub fn tell_apart(rows: &mut [Row]) {
    for alike in groups_of_equal(rows, |row| &row.key) {
        for (count, index) in (2..).zip(&alike[1..]) {
            rows[*index].key += &format!("~{count}");
        }
    }
    let retitlings: [Retitling; 6] = [
        by_folder,
        by_function,
        by_library,
        by_level,
        by_symbol,
        by_number,
    ];
    for retitle in retitlings {
        let groups = groups_of_equal(rows, |row| &row.title);
        if groups.is_empty() {
            return;
        }
        for alike in groups {
            let titles = retitle(&alike.iter().map(|index| &rows[*index]).collect::<Vec<_>>());
            if titles.iter().any(|title| *title != titles[0]) {
                for (index, title) in alike.into_iter().zip(titles) {
                    rows[index].title = title;
                }
            }
        }
    }
}

/// The indices of the rows that share a text with another.
fn groups_of_equal<'r>(rows: &'r [Row], text: impl Fn(&'r Row) -> &'r String) -> Vec<Vec<usize>> {
    let mut firsts: HashMap<&String, usize> = HashMap::with_capacity(rows.len());
    let mut groups: HashMap<usize, Vec<usize>> = HashMap::new();
    for (index, row) in rows.iter().enumerate() {
        let first = *firsts.entry(text(row)).or_insert(index);
        if first != index {
            groups
                .entry(first)
                .or_insert_with(|| vec![first])
                .push(index);
        }
    }
    groups.into_values().collect()
}

/// With the fewest folders that tell the most of them apart.
fn by_folder(rows: &[&Row]) -> Vec<String> {
    let titles = |folders: usize| -> Vec<String> {
        let title = |row: &&Row| match row.file.filter(|_| row.line.is_some()) {
            Some(path) => {
                let cut = path
                    .rmatch_indices(['/', '\\'])
                    .nth(folders)
                    .map_or(0, |(at, _)| at + 1);
                location(&path[cut..], row.line)
            }
            None => row.title.clone(),
        };
        rows.iter().map(title).collect()
    };
    let distinct = |titles: &Vec<String>| {
        titles
            .iter()
            .collect::<std::collections::HashSet<_>>()
            .len()
    };
    (0..=MOST_FOLDERS)
        .rev()
        .map(titles)
        .max_by_key(distinct)
        .unwrap_or_default()
}

fn by_function(rows: &[&Row]) -> Vec<String> {
    let title = |row: &&Row| match row.function.filter(|_| row.line.is_some()) {
        Some(function) => format!(
            "{} ({})",
            row.title,
            shortened(&function_names::plain(function), LONGEST_NAME)
        ),
        None => row.title.clone(),
    };
    rows.iter().map(title).collect()
}

fn by_library(rows: &[&Row]) -> Vec<String> {
    let title = |row: &&Row| match row.module.and_then(library) {
        Some(library) => format!("{} of {library}", row.title),
        None => row.title.clone(),
    };
    rows.iter().map(title).collect()
}

fn by_level(rows: &[&Row]) -> Vec<String> {
    rows.iter().map(|row| row.long_title()).collect()
}

/// Lambdas and OpenMP regions have numbers of their own, which ours would contradict.
fn by_symbol(rows: &[&Row]) -> Vec<String> {
    let symbols = rows
        .iter()
        .map(|row| function_names::instance(row.function.unwrap_or_default()));
    let symbols: Vec<Vec<char>> = symbols.map(|symbol| symbol.chars().collect()).collect();
    let is_common = |at: &usize| symbols.iter().all(|it| it.get(*at) == symbols[0].get(*at));
    let common = (0..symbols[0].len()).take_while(is_common).count();
    // A long name is shown around the first place where they differ.
    let start = common.saturating_sub(LONGEST_NAME * 3 / 4);
    let title = |(row, symbol): (&&Row, &Vec<char>)| {
        let shown = shortened(&String::from_iter(&symbol[start..]), LONGEST_NAME);
        let cut = if start > 0 { "…" } else { "" };
        if shown.is_empty() {
            row.title.clone()
        } else {
            format!("{} ({cut}{shown})", row.title)
        }
    };
    rows.iter().zip(&symbols).map(title).collect()
}

fn by_number(rows: &[&Row]) -> Vec<String> {
    (1..)
        .zip(rows)
        .map(|(number, row)| format!("{} #{number}", row.title))
        .collect()
}
