//! A compare report's `loops.html`: a block for each source loop, with six or seven columns for each run.

use super::html;
use crate::{
    import::{
        File, ImportError,
        location::{UNKNOWN_FILE, locate},
        loop_table,
    },
    model::{Loop, Run},
};
use scraper::ElementRef;

/// No table has more columns a run.
const WIDEST: usize = 64;

pub fn read(file: &File) -> Result<Vec<Run>, ImportError> {
    let page = html::parse(file)?;
    let mut runs: Vec<Run> = Vec::new();
    for block in html::all(page.root_element(), "div._accordion_box[data-file]") {
        let Some(table) = html::all(block, "table#loop_cmp_table").into_iter().next() else {
            continue;
        };
        let rows = html::rows(table);
        let name = |cell: &ElementRef| html::text(*cell).strip_prefix("Run ").map(str::to_owned);
        let names: Vec<String> = rows
            .first()
            .into_iter()
            .flatten()
            .filter_map(name)
            .collect();
        if runs.is_empty() {
            runs = names
                .iter()
                .map(|name| Run {
                    name: name.clone(),
                    ..Run::default()
                })
                .collect();
        }
        if names.is_empty() || !runs.iter().map(|run| &run.name).eq(&names) {
            return Err(ImportError::invalid(
                &file.path,
                "the page's tables do not all name the same runs",
            ));
        }
        let place = block
            .attr("data-file")
            .filter(|name| *name != UNKNOWN_FILE)
            .zip(
                block
                    .attr("data-start")
                    .and_then(|line| line.parse::<u32>().ok()),
            );
        for (index, run) in runs.iter_mut().enumerate() {
            let mut loops = loop_table::read_rows(&file.path, own_rows(&rows, index, names.len()))?;
            let regions = regions(&rows, index);
            for asm in loops.iter_mut().filter(|_| place.is_some()) {
                asm.file = place.map(|(file, _)| file.to_owned());
                asm.line = place.map(|(_, line)| line);
                asm.regions = regions.clone();
            }
            loops
                .iter_mut()
                .for_each(|asm| (asm.vec_ratio_pct, asm.vec_len_use_pct) = asm.vector_metrics());
            run.loops.extend(loops);
        }
    }
    Ok(runs)
}

/// The header and the figures of one run. A run with nothing left in a row has one wide cell there, so columns are counted.
fn own_rows(rows: &[Vec<ElementRef>], run: usize, runs: usize) -> Vec<Vec<String>> {
    let spread = |cells: &Vec<ElementRef>| -> Vec<String> {
        let span = |cell: &ElementRef| {
            cell.attr("colspan")
                .and_then(|span| span.parse().ok())
                .unwrap_or(1usize)
                .clamp(1, WIDEST)
        };
        cells
            .iter()
            .flat_map(|cell| {
                if span(cell) == 1 {
                    vec![html::text(*cell)]
                } else {
                    vec![String::new(); span(cell)]
                }
            })
            .collect()
    };
    let is_header = |cells: &&Vec<ElementRef>| {
        cells
            .first()
            .is_some_and(|first| html::text(*first).ends_with("Loop ID"))
    };
    let mut table = rows
        .iter()
        .skip_while(|cells| !is_header(cells))
        .map(spread);
    let header = table.next().unwrap_or_default();
    let full = header.len();
    let width = header.len() / runs;
    let own = |row: Vec<String>| {
        row.into_iter()
            .skip(run * width)
            .take(width)
            .collect::<Vec<_>>()
    };
    // The issue counts below the loops have wide cells, which come out empty.
    let is_loop = |row: &Vec<String>| {
        row.first().is_some_and(|id| id.parse::<u64>().is_ok())
            && row.get(1).is_some_and(|time| !time.is_empty())
    };
    [own(header)]
        .into_iter()
        .chain(
            table
                .filter(|row| row.len() == full)
                .map(own)
                .filter(is_loop),
        )
        .collect()
}

fn regions(rows: &[Vec<ElementRef>], run: usize) -> Vec<crate::model::Region> {
    let row = rows.iter().find(|cells| {
        cells
            .first()
            .is_some_and(|first| html::text(*first).contains("Source Regions"))
    });
    let items = row
        .and_then(|cells| cells.get(2 * run + 1))
        .map(|cell| html::all(*cell, "li"))
        .unwrap_or_default();
    let mut holder = Loop::default();
    locate(
        &mut holder,
        &items
            .into_iter()
            .map(html::text)
            .collect::<Vec<_>>()
            .join(","),
    );
    holder.regions
}
