//! A comparison in GitHub's Markdown.

use super::text_table::TextTable;
use crate::analysis::{Comparison, View, gate::Gate};

pub fn render(comparison: &Comparison, view: &View) -> String {
    let texts = TextTable::of(comparison, view);
    let findings = bullets(comparison.findings.iter().map(|finding| &finding.text));
    let warnings = comparison.runs.iter().flat_map(|run| {
        run.warnings
            .iter()
            .map(|text| format!("{}: {text}", run.title))
    });
    let notes: Vec<String> = texts.notes.into_iter().chain(warnings).collect();
    let parts = [findings, table(&texts.header, &texts.rows), bullets(&notes)];
    parts
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}

/// The verdict first, for a merge request. `watched` is what may not be slower, such as "benchmark".
pub fn gate_summary(gate: &Gate, baseline: &str, watched: &str) -> String {
    let baseline = escaped(baseline);
    let outcome = if gate.has_tripped() {
        "failed"
    } else {
        "passed"
    };
    let mut parts = vec![
        format!("### Performance gate {outcome}\n"),
        bullets(&gate.unsound),
    ];
    match gate.limits.slower {
        Some(limit) if !gate.slower.is_empty() => {
            parts.push(format!("More than {limit}% slower than {baseline}:\n"));
            parts.push(bullets(&gate.slower));
        }
        Some(limit) if gate.judged > 0 => parts.push(format!(
            "No {watched} is clearly more than {limit}% slower than in {baseline}.\n"
        )),
        _ => (),
    }
    parts.extend(
        gate.unjudged_shares
            .iter()
            .map(|sentence| escaped(sentence) + "\n"),
    );
    if !gate.unjudged.is_empty() {
        parts.extend(["Not judged:\n".to_owned(), bullets(&gate.unjudged)]);
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

pub fn bullets<'a>(items: impl IntoIterator<Item = &'a String>) -> String {
    items
        .into_iter()
        .map(|item| format!("- {}\n", escaped(item)))
        .collect()
}

pub fn table(header: &[String], rows: &[Vec<String>]) -> String {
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

pub fn escaped(text: &str) -> String {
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
