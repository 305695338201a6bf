//! Reads the page's headings and rows, and checks them against each other.

use crate::{
    import::{
        ImportError, Source,
        error::quoted,
        limits::{Limit, Tally},
        location::UNKNOWN_FILE,
        loop_columns::{COVERAGE, GFLOPS, ID, MAX_TIME, TIME, VEC_LENGTH, VEC_RATIO},
        number::lone_number,
        patterns::patterns,
        table::{self, Header},
    },
    model::{Loop, check},
};

/// Solving for owners grows with the square of this.
const MAX_RUNS: usize = 200;
/// So many headings that equal their rows' sum to the digit show that the page adds rounded
/// figures.
const BLOCKS_THAT_PROVE_EXACT_SUMS: usize = 8;

patterns! {
    HEADING = r"^#*\s*(.+?)\s*:\s*([0-9]{1,9}|\\?<unknown\\?>)\s+-\s+([0-9]+(?:[.,][0-9]+)?)\s*%$";
}

pub struct TextPage {
    pub run_names: Vec<String>,
    pub blocks: Vec<Block>,
}

/// One source loop of the page.
pub struct Block {
    line: usize,
    pub title: String,
    pub file: Option<String>,
    source_line: Option<u32>,
    /// The heading's percentage: the sum of all coverages below it.
    checksum: f64,
    names_runs: bool,
    layout: Option<Layout>,
    /// Each row's loops, in the order of their runs.
    pub rows: Vec<Vec<Loop>>,
}

/// Where each figure stands among a run's six or seven columns.
struct Layout {
    width: usize,
    max_time: Option<usize>,
    time: Option<usize>,
    coverage: Option<usize>,
    vec_ratio: Option<usize>,
    vec_length: Option<usize>,
    gflops: Option<usize>,
}

pub fn recognise(source: &Source) -> bool {
    let top = || source.lines().take(200).map(|(_, line)| line);
    let names_runs = |line: &str| {
        line.strip_prefix('|')
            .is_some_and(|row| row.trim_start().starts_with("Run "))
    };
    top().any(names_runs) && top().any(|line| HEADING.is_match(line))
}

pub fn read(source: &Source) -> Result<TextPage, ImportError> {
    let mut run_names: Vec<String> = Vec::new();
    let mut blocks: Vec<Block> = Vec::new();
    let mut tally = Tally::default();
    let filled = source.lines().filter(|(_, text)| !text.is_empty());
    let last_line = filled.last().map_or(0, |(line, _)| line);
    for (line, text) in source.lines() {
        let Some(row) = text.strip_prefix('|') else {
            if let Some(heading) = HEADING.captures(text) {
                // Every block has a loop, and its file goes into every run's warning.
                Limit::Loops.check(source.path, blocks.len() + 1)?;
                Limit::PathBytes.check(source.path, heading[1].len())?;
                blocks.push(Block::new(line, &heading));
            } else if line == last_line && !source.text.ends_with('\n') && text.contains(':') {
                return Err(source.error_at(line, "the file is cut off within a heading"));
            }
            continue;
        };
        let Some(block) = blocks.last_mut() else {
            continue;
        };
        Limit::Columns.check(source.path, row.matches('|').count())?;
        let loops = block
            .read_line(row, &mut run_names)
            .map_err(|cause| source.error_at(line, cause))?;
        for asm in loops {
            tally.add_loop(asm);
        }
        tally.check(source.path)?;
    }
    verify_checksums(source, &blocks)?;
    Ok(TextPage { run_names, blocks })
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
        let cause = "this table's runs differ from those of the first; is the file cut off, or are \
                     two pages joined?";
        return Err(cause.into());
    }
    *names = found;
    Ok(())
}

impl Layout {
    fn read(cells: &[&str], runs: usize) -> Result<Self, String> {
        let next_run = cells.iter().skip(1).position(|cell| is_id_heading(cell));
        let width = next_run.map_or(cells.len(), |next| next + 1);
        let header = Header::new(cells[..width].iter().copied());
        if cells.len() != width * runs || !header.has(COVERAGE) {
            return Err(format!(
                "the header has {} cells, which is not six or seven for each of {runs} runs; is \
                 the file cut off?",
                cells.len()
            ));
        }
        Ok(Self {
            width,
            max_time: header.column(MAX_TIME),
            time: header.column(TIME),
            coverage: header.column(COVERAGE),
            vec_ratio: header.column(VEC_RATIO),
            vec_length: header.column(VEC_LENGTH),
            gflops: header.column(GFLOPS),
        })
    }
}

fn is_id_heading(cell: &str) -> bool {
    Header::new([cell]).has(ID)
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

    /// A line of the block's table, without its first `|`. Returns the loops that it holds.
    fn read_line(&mut self, row: &str, run_names: &mut Vec<String>) -> Result<&[Loop], String> {
        let mut cells: Vec<&str> = row.split('|').map(str::trim).collect();
        if cells.pop() != Some("") {
            return Err("the row does not end with \"|\"; is the file cut off?".into());
        }
        cells.retain(|cell| !cell.is_empty());
        let Some(first) = cells.first() else {
            return Ok(&[]);
        };
        if first.starts_with("Run ") {
            if self.names_runs {
                return Err(
                    "a table begins without a heading such as \"file.c: 12 - 3.4%\"".into(),
                );
            }
            self.names_runs = true;
            read_names(&cells, run_names)?;
        } else if is_id_heading(first) {
            self.layout = Some(Layout::read(&cells, run_names.len())?);
        } else if first.bytes().all(|byte| byte.is_ascii_digit()) {
            let loops = self.read_loops(&cells, run_names.len())?;
            return Ok(self.rows.push_mut(loops));
        }
        Ok(&[])
    }

    fn read_loops(&self, cells: &[&str], runs: usize) -> Result<Vec<Loop>, String> {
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
        let mut loops = Vec::with_capacity(count);
        for own in cells.chunks(layout.width) {
            loops.push(self.read_loop(layout, own)?);
        }
        Ok(loops)
    }

    fn read_loop(&self, layout: &Layout, cells: &[&str]) -> Result<Loop, String> {
        let figure = |column: Option<usize>| {
            let cell = column.map(|column| cells[column]);
            let number =
                |cell| lone_number(cell).ok_or_else(|| format!("{} is not a number", quoted(cell)));
            cell.filter(|cell| !table::is_missing(cell))
                .map(number)
                .transpose()
        };
        let asm = Loop {
            asm_id: Some(cells[0].to_owned()),
            file: self.file.clone(),
            line: self.source_line,
            max_time_s: figure(layout.max_time)?,
            wall_time_s: figure(layout.time)?,
            coverage_pct: figure(layout.coverage)?,
            vec_ratio_pct: figure(layout.vec_ratio)?,
            vec_len_use_pct: figure(layout.vec_length)?,
            gflops: figure(layout.gflops)?,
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
                "the checksum fails: the heading of {title} says {stated}%, but its coverages add \
                 up to {found:.2}%; rows are missing or changed"
            );
            return Err(source.error_at(block.line, cause));
        }
    }
    Ok(())
}
