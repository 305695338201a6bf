//! Reads what llvm-mca prints of one code region.

/// The width of a column in its tables of pressure.
const COLUMN_CHARS: usize = 7;

/// Of one pass.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    pub cycles: f64,
    /// For how long the busiest unit works, or instructions are being taken in.
    pub busiest_cycles: f64,
    /// For how long divisions and square roots keep one unit busy.
    pub dividing_cycles: f64,
}

/// The report of each region, in order.
pub fn regions(output: &str) -> impl Iterator<Item = &str> {
    output.split("] Code Region").skip(1)
}

/// From the reports of some code and of the same code twice over. Their difference leaves out the
/// cycles in which the pipeline fills. `None` if any instruction was passed over.
pub fn estimate(once: &str, twice: &str, instructions: usize) -> Option<Estimate> {
    let iterations = figure(once, "Iterations:")?;
    if figure(once, "Instructions:")? < iterations * instructions as f64 {
        return None;
    }
    let cycles = figure(twice, "Total Cycles:")? - figure(once, "Total Cycles:")?;
    let least_cycles = figure(once, "Block RThroughput:")?;
    let totals = table(once, "Resource pressure per iteration:")?.next()?;
    let mut dividing: Vec<f64> = Vec::new();
    for row in table(once, "Resource pressure by instruction:")?.filter(|row| divides(row)) {
        for (unit, cycles) in pressures(row).enumerate() {
            dividing.resize(dividing.len().max(unit + 1), 0.0);
            dividing[unit] += cycles;
        }
    }
    Some(Estimate {
        cycles: (cycles / iterations).max(taking_in_cycles(once)?),
        busiest_cycles: pressures(totals).fold(least_cycles, f64::max),
        dividing_cycles: dividing.into_iter().fold(0.0, f64::max),
    })
}

fn taking_in_cycles(report: &str) -> Option<f64> {
    let each_pass = figure(report, "Total uOps:")? / figure(report, "Iterations:")?;
    Some(each_pass / figure(report, "Dispatch Width:")?)
}

fn figure(report: &str, label: &str) -> Option<f64> {
    let rest = report.lines().find_map(|line| line.strip_prefix(label))?;
    rest.trim().parse().ok()
}

/// Its rows, without the line that numbers the units.
fn table<'a>(report: &'a str, title: &str) -> Option<impl Iterator<Item = &'a str>> {
    let (_, rest) = report.split_once(title)?;
    Some(rest.lines().skip(2).take_while(|row| !row.is_empty()))
}

/// The cycles of each unit. Large figures fill their column, so no space need part them.
fn pressures(row: &str) -> impl Iterator<Item = f64> {
    row.as_bytes()
        .chunks(COLUMN_CHARS)
        .map_while(|cell| match str::from_utf8(cell).ok()?.trim() {
            "-" => Some(0.0),
            figure => figure.parse().ok(),
        })
}

fn divides(row: &str) -> bool {
    row.contains("div") || row.contains("sqrt") && !row.contains("rsqrt")
}
