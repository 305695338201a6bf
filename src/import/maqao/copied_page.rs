//! A compare report's page of loops as a browser copies it: a line a row, and a tab between cells.

use super::RawRun;
use crate::{
    import::{
        File, ImportError, Source,
        limits::{Limit, Tally},
        location::{UNKNOWN_FILE, locate},
        loop_columns,
        patterns::patterns,
    },
    model::{Loop, Region},
};

const REGIONS: &str = "Loop Source Regions";
/// How far a coverage may be off by its rounding.
const HALF_STEP: f64 = 0.005_001;

patterns! {
    HEADING = r"^[▶▼►]?\s*(.+?)\s*:\s*([0-9]{1,9}|<unknown>)\s+-\s+([0-9]+(?:\.[0-9]+)?)\s*%$";
}

/// One source loop of the page.
#[derive(Default)]
struct Block<'a> {
    line: usize,
    file: Option<&'a str>,
    first_line: Option<u32>,
    /// The sum of all coverages below its heading.
    coverage_pct: f64,
    /// For each run.
    regions: Vec<Vec<&'a str>>,
    /// An editor has taken the tabs off the ends of its lines.
    is_trimmed: bool,
    /// For each run, the header and its rows of figures.
    tables: Vec<Vec<Vec<String>>>,
    rows: usize,
}

pub fn recognise(file: &File) -> bool {
    let text = file.text();
    let top = || text.lines().take(200).map(str::trim);
    top().any(|line| line.starts_with("Run ") && line.contains("\tRun "))
        && top().any(|line| HEADING.is_match(line))
}

pub fn read(file: &File) -> Result<Vec<RawRun>, ImportError> {
    let source = Source {
        path: &file.path,
        text: &file.text(),
    };
    let mut runs: Vec<RawRun> = Vec::new();
    let mut tally = Tally::default();
    let mut open: Option<Block> = None;
    for (number, line) in (1..).zip(source.text.lines()) {
        Limit::Columns.check(source.path, line.matches('\t').count())?;
        let cells = Vec::from_iter(line.split('\t').map(str::trim));
        let failed = |cause| source.error_at(number, cause);
        if let Some(next) = Block::headed(number, line.trim()) {
            if let Some(block) = open.replace(next) {
                block.add_to(&mut runs, &source, &mut tally)?;
            }
        } else if cells[0].starts_with("Run ") {
            name_runs(&cells, &mut runs).map_err(failed)?;
            Limit::Runs.check(source.path, runs.len())?;
        } else if let Some(block) = &mut open {
            tally.add(Limit::Cells, cells.len());
            tally.check(source.path)?;
            block.read(&cells, runs.len()).map_err(failed)?;
        }
    }
    if let Some(block) = open {
        block.add_to(&mut runs, &source, &mut tally)?;
    }
    Ok(runs)
}

fn name_runs(cells: &[&str], runs: &mut Vec<RawRun>) -> Result<(), &'static str> {
    let names = cells.iter().filter_map(|cell| cell.strip_prefix("Run "));
    if runs.is_empty() {
        runs.extend(names.clone().map(RawRun::named));
    }
    let agree = runs.iter().map(|raw| raw.run.name.as_str()).eq(names);
    agree
        .then_some(())
        .ok_or("the page's tables do not all name the same runs")
}

impl<'a> Block<'a> {
    fn headed(line: usize, text: &'a str) -> Option<Self> {
        let (_, [file, first_line, coverage]) = HEADING.captures(text)?.extract();
        Some(Self {
            line,
            file: Some(file).filter(|it| *it != UNKNOWN_FILE),
            first_line: first_line.parse().ok(),
            coverage_pct: coverage.parse().ok()?,
            ..Self::default()
        })
    }

    fn read(&mut self, cells: &[&'a str], runs: usize) -> Result<(), &'static str> {
        let first = cells.iter().find(|cell| !cell.is_empty());
        if cells[0].ends_with("Loop ID") {
            if runs == 0 || !cells.len().is_multiple_of(runs) {
                return Err(
                    "the header does not have the same columns for each run; is it cut off?",
                );
            }
            let header = |own: &[&str]| vec![own.iter().map(|it| it.to_string()).collect()];
            self.tables = cells.chunks(cells.len() / runs).map(header).collect();
        } else if self.tables.is_empty() {
            self.is_trimmed |= cells == [REGIONS];
            for &cell in cells.iter().filter(|cell| !cell.is_empty()) {
                match self.regions.last_mut() {
                    Some(regions) if cell != REGIONS => regions.push(cell),
                    _ => self.regions.extend((cell == REGIONS).then(Vec::new)),
                }
            }
        } else if first.is_some_and(|id| id.parse::<u64>().is_ok()) {
            self.read_figures(cells)?;
        }
        Ok(())
    }

    /// A run with nothing left in a row has one empty cell there. Chromium drops those that begin
    /// a row.
    fn read_figures(&mut self, mut cells: &[&str]) -> Result<(), &'static str> {
        let width = self.tables[0][0].len();
        let mut parts = Vec::new();
        while let Some(first) = cells.first() {
            let length = if first.is_empty() { 1 } else { width };
            let part;
            (part, cells) = (cells.split_at_checked(length))
                .ok_or("the row lacks some of a loop's figures; is it cut off?")?;
            parts.push(Some(part).filter(|_| !first.is_empty()));
        }
        let dropped = (self.tables.len().checked_sub(parts.len()))
            .ok_or("the row has more loops than there are runs")?;
        let fits = |skipped: &usize| {
            let mut runs = (*skipped..).zip(&parts).filter(|(_, part)| part.is_some());
            runs.all(|(run, _)| self.may_have_another_loop(run))
        };
        let fewest = if self.is_trimmed { 0 } else { dropped };
        let skipped = match Vec::from_iter((fewest..=dropped).filter(fits))[..] {
            [only] => only,
            _ if fewest == dropped => dropped,
            _ => {
                return Err(
                    "the tabs at the ends of the lines are gone, which tell whose loop \
                            this is; paste the page straight from the browser, or give loops.html",
                );
            }
        };
        for (table, part) in self.tables[skipped..].iter_mut().zip(parts) {
            table.extend(part.map(|cells| cells.iter().map(|it| it.to_string()).collect()));
        }
        self.rows += 1;
        Ok(())
    }

    /// A run's loops fill the rows from the top, and come with their source regions.
    fn may_have_another_loop(&self, run: usize) -> bool {
        let has_regions = self.regions.get(run).is_none_or(|it| !it.is_empty());
        self.tables[run].len() == self.rows + 1 && (has_regions || self.file.is_none())
    }

    fn regions_of(&self, run: usize, path: &str) -> Result<Vec<Region>, ImportError> {
        let mut located = Loop::default();
        let texts = self.regions.get(run).map(|it| it.join(","));
        locate(&mut located, &texts.unwrap_or_default(), path)?;
        Ok(located.regions)
    }

    fn add_to(
        self,
        runs: &mut [RawRun],
        source: &Source,
        tally: &mut Tally,
    ) -> Result<(), ImportError> {
        let mut coverages = Vec::new();
        for (index, (table, raw)) in self.tables.iter().zip(runs).enumerate() {
            let regions = self.regions_of(index, source.path)?;
            for mut asm in loop_columns::read_rows(source.path, table)? {
                if let Some((file, line)) = self.file.zip(self.first_line) {
                    asm.file = Some(file.to_owned());
                    asm.line = Some(line);
                    asm.regions.clone_from(&regions);
                }
                (asm.vec_ratio_pct, asm.vec_len_use_pct) = asm.vector_metrics();
                tally.add_loop(&asm);
                tally.check(source.path)?;
                coverages.extend(asm.coverage_pct);
                raw.run.loops.push(asm);
            }
        }
        let found: f64 = coverages.iter().sum();
        let cause = if self.rows == 0 {
            "this heading has no loops below it. Press “Show All Loops” before you copy the page"
                .to_owned()
        } else if (found - self.coverage_pct).abs() > HALF_STEP * (1 + coverages.len()) as f64 {
            format!(
                "the heading says {}%, but its loops add up to {found:.2}%; is the page cut off?",
                self.coverage_pct
            )
        } else {
            return Ok(());
        };
        Err(source.error_at(self.line, cause))
    }
}
