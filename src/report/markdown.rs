//! A comparison in GitHub's Markdown.

use super::grid::Grid;
use crate::analysis::{
    Comparison, View,
    gate::{GATED_COVERAGE_PCT, Gate},
};

pub fn render(comparison: &Comparison, view: &View) -> String {
    let grid = Grid::of(comparison, view);
    let findings = bullets(comparison.findings.iter().map(|finding| &finding.text));
    let warnings = comparison.runs.iter().flat_map(|run| {
        run.warnings
            .iter()
            .map(|text| format!("{}: {text}", run.title))
    });
    let notes: Vec<String> = grid.notes.into_iter().chain(warnings).collect();
    let parts = [findings, table(&grid.header, &grid.rows), bullets(&notes)];
    parts
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}

/// The verdict first, for a merge request.
pub fn gate_summary(gate: &Gate, baseline: &str) -> String {
    let limit = gate.limit_pct;
    let baseline = escaped(baseline);
    let scope = format!("run, or loop with at least {GATED_COVERAGE_PCT}% coverage,");
    let verdict = match gate.tripped[..] {
        [] => format!(
            "### Performance gate passed\n\nNo {scope} is clearly more than {limit}% slower than in {baseline}.\n"
        ),
        _ => format!(
            "### Performance gate failed\n\nMore than {limit}% slower than {baseline}:\n\n{}",
            bullets(&gate.tripped)
        ),
    };
    if gate.unjudged.is_empty() {
        verdict
    } else {
        format!("{verdict}\nNot judged:\n\n{}", bullets(&gate.unjudged))
    }
}

fn bullets<'a>(items: impl IntoIterator<Item = &'a String>) -> String {
    items
        .into_iter()
        .map(|item| format!("- {}\n", escaped(item)))
        .collect()
}

fn table(header: &[String], rows: &[Vec<String>]) -> String {
    let line = |cells: &[String]| {
        format!(
            "| {} |\n",
            cells
                .iter()
                .map(|cell| escaped(cell))
                .collect::<Vec<_>>()
                .join(" | ")
        )
    };
    let rule = format!("|---|{}\n", "---:|".repeat(header.len() - 1));
    [line(header), rule]
        .into_iter()
        .chain(rows.iter().map(|row| line(row)))
        .collect()
}

fn escaped(text: &str) -> String {
    let letters: Vec<char> = text.chars().collect();
    let within_word = |at: usize| {
        at > 0
            && letters[at - 1].is_alphanumeric()
            && letters
                .get(at + 1)
                .is_some_and(|next| next.is_alphanumeric())
    };
    let escape = |(at, letter): (usize, &char)| match letter {
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        '_' if within_word(at) => "_".to_owned(),
        '\\' | '|' | '*' | '_' | '`' | '[' | ']' | '#' | '~' | '$' | '@' => format!("\\{letter}"),
        _ if letter.is_control() => " ".to_owned(),
        _ => letter.to_string(),
    };
    letters.iter().enumerate().map(escape).collect()
}
