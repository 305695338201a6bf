//! MAQAO's compare page flattened to text: a heading and a pipe table for each source loop.
//!
//! The flattening drops empty cells, so only in a full row does position give the run; `owners` works out the rest.

mod clues;
mod owners;

use super::{
    Format, ImportError, Source, check_counts,
    error::quoted,
    location::UNKNOWN_FILE,
    loop_table,
    table::{self, Header},
};
use crate::model::{Document, Loop, Run, check, figures, timing::Rounding};
use owners::Strand;
use regex::Regex;
use std::{collections::BTreeSet, sync::LazyLock};

pub const FORMAT: Format = Format {
    name: "MAQAO's compare page as text",
    recognise,
    parse,
};

/// Solving for owners grows with the square of this.
const MAX_RUNS: usize = 200;
/// So many headings that equal their rows' sum to the digit show that the page adds rounded figures.
const BLOCKS_THAT_PROVE_EXACT_SUMS: usize = 8;

static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^#*\s*(.+?)\s*:\s*([0-9]{1,9}|\\?<unknown\\?>)\s+-\s+([0-9]+(?:[.,][0-9]+)?)\s*%$")
        .expect("a valid pattern")
});

/// One source loop of the page.
struct Block {
    line: usize,
    title: String,
    file: Option<String>,
    source_line: Option<u32>,
    /// The heading's percentage: the sum of all coverages below it.
    checksum: f64,
    names_runs: bool,
    layout: Option<Layout>,
    /// Each row's loops, in the order of their runs.
    rows: Vec<Vec<Loop>>,
}

/// Where each figure stands among a run's six or seven columns.
struct Layout {
    width: usize,
    /// Max time, time, coverage, vectorization ratio, vector length use, GFLOP/s.
    figures: [Option<usize>; 6],
}

fn recognise(source: &Source) -> bool {
    source
        .lines()
        .take(200)
        .any(|(_, line)| line.starts_with('|') && line[1..].trim_start().starts_with("Run "))
        && source
            .lines()
            .take(200)
            .any(|(_, line)| HEADING.is_match(line))
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let (names, blocks) = read_blocks(source)?;
    verify_checksums(source, &blocks)?;
    let rounding = Rounding::of(blocks.iter().flat_map(|block| block.rows.iter().flatten()));
    let strands = owners::solve(&blocks, names.len(), rounding);
    let mut runs: Vec<Run> = names
        .into_iter()
        .map(|name| Run {
            name,
            time_resolution_s: Some(rounding.time_s),
            ..Run::default()
        })
        .collect();
    let mut doubts = vec![Vec::new(); runs.len()];
    for (block, strands) in blocks.iter().zip(&strands) {
        let unsettled = || strands.iter().filter(|strand| strand.candidates.len() > 1);
        let in_doubt: BTreeSet<usize> = unsettled()
            .flat_map(|strand| strand.candidates.iter().copied())
            .collect();
        for &run in &in_doubt {
            doubts[run].push((
                block,
                unsettled()
                    .filter(|strand| strand.candidates.contains(&run))
                    .flat_map(|strand| &strand.loops)
                    .count(),
            ));
        }
        for strand in strands {
            let suspect = suspicion(block, strand, in_doubt.contains(&strand.owner), &runs);
            runs[strand.owner]
                .loops
                .extend(strand.loops.iter().map(|&asm| Loop {
                    suspect: suspect.clone(),
                    ..asm.clone()
                }));
        }
    }
    for (run, doubts) in runs
        .iter_mut()
        .zip(doubts)
        .filter(|(_, doubts)| !doubts.is_empty())
    {
        run.warnings.push(doubt_warning(&doubts));
    }
    Ok(Document::of_runs(runs))
}

fn suspicion(block: &Block, strand: &Strand, run_in_doubt: bool, runs: &[Run]) -> Option<String> {
    if strand.candidates.len() > 1 {
        let others = strand
            .candidates
            .iter()
            .filter(|run| **run != strand.owner)
            .take(5)
            .map(|run| runs[*run].name.as_str());
        Some(format!(
            "The flattened page does not settle this loop's run; it could belong to {}.",
            others.collect::<Vec<_>>().join(" or ")
        ))
    } else {
        // Loops without a location are never added up, so a missing neighbour takes nothing from them.
        (run_in_doubt && block.file.is_some()).then(|| {
            "The flattened page does not settle whether this run has further loops here.".to_owned()
        })
    }
}

fn doubt_warning(doubts: &[(&Block, usize)]) -> String {
    let mut places: Vec<String> = doubts
        .iter()
        .take(8)
        .map(|(block, _)| block.title.clone())
        .collect();
    if doubts.len() > places.len() {
        places.push(format!("{} more", doubts.len() - places.len()));
    }
    let loops = figures::counted(doubts.iter().map(|(_, loops)| loops).sum(), "loop");
    let harm = if doubts.iter().all(|(block, _)| block.file.is_none()) {
        "No loop with a source line is affected"
    } else {
        "Those source loops get no verdict"
    };
    format!(
        "The flattened page drops empty cells, and its clues do not settle whether {loops} under {} belong to this run. {harm}.",
        figures::listed(places)
    )
}

fn read_blocks(source: &Source) -> Result<(Vec<String>, Vec<Block>), ImportError> {
    let mut names: Vec<String> = Vec::new();
    let mut blocks: Vec<Block> = Vec::new();
    let mut loop_count = 0;
    let last_line = source
        .lines()
        .filter(|(_, text)| !text.is_empty())
        .last()
        .map_or(0, |(line, _)| line);
    for (line, text) in source.lines() {
        let Some(row) = text.strip_prefix('|') else {
            if let Some(heading) = HEADING.captures(text) {
                blocks.push(Block::new(line, &heading));
            } else if line == last_line && !source.text.ends_with('\n') && text.contains(':') {
                return Err(source.error_at(line, "the file is cut off within a heading"));
            }
            continue;
        };
        let Some(block) = blocks.last_mut() else {
            continue;
        };
        let error = |cause: String| source.error_at(line, cause);
        let mut cells: Vec<&str> = row.split('|').map(str::trim).collect();
        if cells.pop() != Some("") {
            return Err(error(
                "the row does not end with \"|\"; is the file cut off?".into(),
            ));
        }
        cells.retain(|cell| !cell.is_empty());
        let Some(first) = cells.first() else { continue };
        if first.starts_with("Run ") {
            if std::mem::replace(&mut block.names_runs, true) {
                return Err(error(
                    "a table begins without a heading such as \"file.c: 12 - 3.4%\"".into(),
                ));
            }
            read_names(&cells, &mut names).map_err(error)?;
        } else if Header::new([*first]).has(loop_table::ID) {
            block.layout = Some(Layout::read(&cells, names.len()).map_err(error)?);
        } else if first.bytes().all(|byte| byte.is_ascii_digit()) {
            loop_count += block.read_row(&cells, names.len()).map_err(error)?;
            check_counts(source.path, names.len(), loop_count)?;
        }
    }
    Ok((names, blocks))
}

fn read_names(cells: &[&str], names: &mut Vec<String>) -> Result<(), String> {
    let found: Vec<String> = cells
        .iter()
        .map(|cell| {
            cell.strip_prefix("Run ")
                .unwrap_or(cell)
                .trim()
                .replace("\\_", "_")
        })
        .collect();
    if found.len() > MAX_RUNS {
        return Err(format!(
            "the page has {} runs; the limit is {MAX_RUNS}",
            found.len()
        ));
    }
    found
        .iter()
        .try_for_each(|name| check::name("run's name", name))
        .map_err(|fault| fault.cause)?;
    if !names.is_empty() && *names != found {
        return Err(
            "this table's runs differ from those of the first; is the file cut off, or are two pages joined?".into()
        );
    }
    *names = found;
    Ok(())
}

impl Layout {
    fn read(cells: &[&str], runs: usize) -> Result<Self, String> {
        let width = cells
            .iter()
            .skip(1)
            .position(|cell| Header::new([*cell]).has(loop_table::ID))
            .map_or(cells.len(), |next| next + 1);
        let header = Header::new(cells[..width].iter().copied());
        use loop_table::{COVERAGE, GFLOPS, MAX_TIME, TIME, VEC_LENGTH, VEC_RATIO};
        if cells.len() != width * runs || !header.has(COVERAGE) {
            return Err(format!(
                "the header has {} cells, which is not six or seven for each of {runs} runs; is the file cut off?",
                cells.len()
            ));
        }
        Ok(Self {
            width,
            figures: [MAX_TIME, TIME, COVERAGE, VEC_RATIO, VEC_LENGTH, GFLOPS]
                .map(|names| header.column(names)),
        })
    }
}

impl Block {
    fn new(line: usize, heading: &regex::Captures) -> Self {
        let file = Some(heading[1].replace("\\_", "_"))
            .filter(|file| file.replace('\\', "") != UNKNOWN_FILE);
        let source_line = heading[2].parse().ok().filter(|_| file.is_some());
        Self {
            line,
            title: file.as_deref().map_or_else(
                || UNKNOWN_FILE.to_owned(),
                |file| crate::model::location(file, source_line),
            ),
            file,
            source_line,
            checksum: heading[3].replace(',', ".").parse().unwrap_or(f64::NAN),
            names_runs: false,
            layout: None,
            rows: Vec::new(),
        }
    }

    /// Returns how many loops the row holds.
    fn read_row(&mut self, cells: &[&str], runs: usize) -> Result<usize, String> {
        let layout = self
            .layout
            .as_ref()
            .ok_or("figures come before the table's header")?;
        let count = cells.len() / layout.width;
        if !cells.len().is_multiple_of(layout.width) {
            return Err(format!(
                "the row has {} figures, which is not {} for each loop; is the file cut off?",
                cells.len(),
                layout.width
            ));
        }
        if count > self.rows.last().map_or(runs, Vec::len) {
            return Err(format!(
                "the row has {count} loops, more than the row above it or than there are runs"
            ));
        }
        let row = cells
            .chunks(layout.width)
            .map(|group| self.read_loop(layout, group))
            .collect::<Result<_, _>>()?;
        self.rows.push(row);
        Ok(count)
    }

    fn read_loop(&self, layout: &Layout, cells: &[&str]) -> Result<Loop, String> {
        let [max_time, time, coverage, ratio, length_use, gflops] = layout.figures.map(|column| {
            let cell = column
                .map(|column| cells[column])
                .filter(|cell| !table::is_missing(cell));
            cell.map(|cell| {
                table::lone_number(cell).ok_or_else(|| format!("{} is not a number", quoted(cell)))
            })
            .transpose()
        });
        let asm = Loop {
            asm_id: Some(cells[0].to_owned()),
            file: self.file.clone(),
            line: self.source_line,
            max_time_s: max_time?,
            wall_time_s: time?,
            coverage_pct: coverage?,
            vec_ratio_pct: ratio?,
            vec_len_use_pct: length_use?,
            gflops: gflops?,
            ..Loop::default()
        };
        asm.check().map_err(|fault| fault.cause)?;
        Ok(asm)
    }

    fn coverage(&self) -> f64 {
        self.rows
            .iter()
            .flatten()
            .filter_map(|asm| asm.coverage_pct)
            .sum()
    }
}

fn verify_checksums(source: &Source, blocks: &[Block]) -> Result<(), ImportError> {
    const HALF_STEP: f64 = 0.005_001;
    let gap = |block: &Block| (block.coverage() - block.checksum).abs();
    let earlier = &blocks[..blocks.len().saturating_sub(1)];
    let sums_are_exact = earlier.len() >= BLOCKS_THAT_PROVE_EXACT_SUMS
        && earlier.iter().all(|block| gap(block) < HALF_STEP);
    for block in blocks {
        if block.rows.is_empty() {
            return Err(source.error_at(
                block.line,
                format!(
                    "{} has no loops below its heading; is the file cut off?",
                    block.title
                ),
            ));
        }
        let rounded_figures = if sums_are_exact {
            1
        } else {
            1 + block.rows.iter().flatten().count()
        };
        if gap(block) > HALF_STEP * rounded_figures as f64 {
            let title = &block.title;
            let stated = block.checksum;
            let found = block.coverage();
            let cause = format!(
                "the checksum fails: the heading of {title} says {stated}%, but its coverages add up to {found:.2}%; rows are missing or changed"
            );
            return Err(source.error_at(block.line, cause));
        }
    }
    Ok(())
}
