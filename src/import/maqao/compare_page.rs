//! A compare report's `loops.html`: a block for each source loop, with six or seven columns for
//! each run.

use super::html;
use crate::{
    import::{
        File, ImportError,
        limits::{Limit, Tally},
        location::{UNKNOWN_FILE, locate},
        loop_columns,
    },
    model::{Loop, Region, Run},
};
use scraper::ElementRef;

/// No table has more columns a run.
const WIDEST: usize = 64;

type Cells<'a> = Vec<ElementRef<'a>>;

pub fn read(file: &File) -> Result<Vec<Run>, ImportError> {
    let path = file.path.as_str();
    let page = html::parse(file)?;
    let mut runs: Vec<Run> = Vec::new();
    let mut tally = Tally::default();
    for block in html::all(page.root_element(), "div._accordion_box[data-file]") {
        let Some(table) = html::all(block, "table#loop_cmp_table").into_iter().next() else {
            continue;
        };
        let rows = html::rows(table);
        let names = run_names(&rows);
        Limit::Runs.check(path, names.len())?;
        if runs.is_empty() {
            runs.extend(names.iter().map(|name| Run {
                name: name.clone(),
                ..Run::default()
            }));
        }
        if names.is_empty() || !runs.iter().map(|run| &run.name).eq(&names) {
            let cause = "the page's tables do not all name the same runs";
            return Err(ImportError::invalid(path, cause));
        }
        let source_file = block.attr("data-file").filter(|name| *name != UNKNOWN_FILE);
        let first_line = block.attr("data-start").and_then(|line| line.parse().ok());
        let regions_row = rows
            .iter()
            .find(|cells| first_text(cells).contains("Source Regions"));
        for (index, own) in tables_by_run(&rows, runs.len(), path)?.iter().enumerate() {
            // Each run has a cell with the title, and then one with its regions.
            let regions = regions_in(regions_row.and_then(|cells| cells.get(2 * index + 1)), path)?;
            for mut asm in loop_columns::read_rows(path, own)? {
                if let Some((source_file, line)) = source_file.zip(first_line) {
                    asm.file = Some(source_file.to_owned());
                    asm.line = Some(line);
                    asm.regions = regions.clone();
                }
                (asm.vec_ratio_pct, asm.vec_len_use_pct) = asm.vector_metrics();
                tally.add_loop(&asm);
                tally.check(path)?;
                runs[index].loops.push(asm);
            }
        }
    }
    Ok(runs)
}

fn run_names(rows: &[Cells]) -> Vec<String> {
    let name = |cell: &ElementRef| html::text(*cell).strip_prefix("Run ").map(str::to_owned);
    rows.first()
        .into_iter()
        .flatten()
        .filter_map(name)
        .collect()
}

fn first_text(cells: &Cells) -> String {
    cells.first().copied().map(html::text).unwrap_or_default()
}

/// For each run, the header and its rows of figures. A run with nothing left in a row has one wide
/// cell there, so columns are counted.
fn tables_by_run(
    rows: &[Cells],
    runs: usize,
    path: &str,
) -> Result<Vec<Vec<Vec<String>>>, ImportError> {
    let mut rows = rows
        .iter()
        .skip_while(|cells| !first_text(cells).ends_with("Loop ID"));
    let Some(header) = rows.next() else {
        return Ok(Vec::new());
    };
    let columns = |cells: &Cells| cells.iter().map(span).sum::<usize>();
    Limit::Columns.check(path, columns(header))?;
    let header = spread(header);
    let width = header.len() / runs;
    if width == 0 {
        return Ok(Vec::new());
    }
    let mut tables: Vec<_> = header
        .chunks(width)
        .take(runs)
        .map(|own| vec![own.to_vec()])
        .collect();
    // The issue counts below the loops have wide cells, which come out empty.
    let is_loop = |own: &[String]| match own {
        [id, time, ..] => id.parse::<u64>().is_ok() && !time.is_empty(),
        _ => false,
    };
    let mut tally = Tally::default();
    for row in rows.filter(|cells| columns(cells) == header.len()) {
        tally.add(Limit::Cells, header.len());
        tally.check(path)?;
        for (table, own) in tables.iter_mut().zip(spread(row).chunks(width)) {
            if is_loop(own) {
                table.push(own.to_vec());
            }
        }
    }
    Ok(tables)
}

fn span(cell: &ElementRef) -> usize {
    let stated = cell.attr("colspan").and_then(|span| span.parse().ok());
    stated.unwrap_or(1).clamp(1, WIDEST)
}

/// A text for each column. A wide cell gives empty ones.
fn spread(cells: &Cells) -> Vec<String> {
    let mut texts = Vec::new();
    for cell in cells {
        match span(cell) {
            1 => texts.push(html::text(*cell)),
            span => texts.resize(texts.len() + span, String::new()),
        }
    }
    texts
}

fn regions_in(cell: Option<&ElementRef>, path: &str) -> Result<Vec<Region>, ImportError> {
    let items = cell.map(|cell| html::all(*cell, "li")).unwrap_or_default();
    let texts: Vec<String> = items.into_iter().map(html::text).collect();
    let mut located = Loop::default();
    locate(&mut located, &texts.join(","), path)?;
    Ok(located.regions)
}
