//! The AMG proxy application's own output, in its versions of 2017 and 2023.

use super::log::{self, Metric, Results, Subject, patterns};
use crate::{
    import::{Format, ImportError, Source},
    model::{Better, Document, labels},
};

pub const FORMAT: Format = Format {
    name: "AMG",
    recognise: |source| MARK.is_match(source.text),
    parse,
};
const TIME: Metric = Metric::new("AMG wall clock time", "s", "phase");
const ITERATIONS: Metric = Metric::new("AMG iterations", "", "count").better(Better::Lower);
const RESIDUAL: Metric = Metric::new("AMG relative residual", "", "norm").better(Better::Lower);
const DIVERGED: &str = "The solver did not converge.";

patterns! {
    /// hypre's other drivers share the opening lines, but number no problems.
    MARK = r"(?m)^[ \t]*(?:Figure of Merit \(FOM(?:_[12]\):[ \t]*[0-9]|\): nnz_AP)|FOM_S(?:etup|olve): nnz|Problem [12]: (?:AMG Setup|Cumulative AMG)|Problem ID += [12])";
    ID = r"^(solver|Problem) ID += *([0-9]+)";
    GRID = r"^\((Nx, Ny, Nz|Px, Py, Pz)\) *= *\( *([0-9]+), *([0-9]+), *([0-9]+)\)";
    WALL = r"^wall clock time *= *(\S+) seconds";
    COUNT = r"^(Iterations|Cum\. No\. of Iterations|Final Relative Residual Norm) *= *(\S+)$";
    PHASE_MERIT = r"^FOM_(Setup|Solve):.*Time:? +(\S+)$";
    /// The formula may hold a 3, so the value is what follows the last bracket.
    MERIT = r"^Figure of Merit \(FOM(_[12])?\):(.*\))? *([^\s()]+)$";
}

#[derive(Default)]
struct Run {
    line: usize,
    subject: Subject,
    /// The version and problem, which together fix the formula of the figures of merit.
    kind: Option<(&'static str, &'static str)>,
    phase: String,
    figures: Vec<(Metric<'static>, String, f64)>,
    merits: Vec<(String, f64)>,
    is_whole: bool,
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let mut results = Results::default();
    let mut run = Run {
        line: 1,
        ..Run::default()
    };
    for (number, line) in log::lines(source) {
        let is_start = line.starts_with("Running with these driver parameters");
        if is_start || run.is_whole {
            let next = Run {
                line: number,
                ..Run::default()
            };
            std::mem::replace(&mut run, next).record(source, &mut results);
        }
        run.read(line);
    }
    run.record(source, &mut results);
    Ok(results.finish("AMG"))
}

impl Run {
    fn read(&mut self, line: &str) -> Option<()> {
        if let Some(id) = ID.captures(line) {
            self.kind = Some(match (&id[1], &id[2]) {
                // In 2017 only problem 1 has figures of merit before the last line, which settles the kind.
                ("solver", _) => ("2017", "1"),
                (_, "2") => ("2023", "2"),
                _ => ("2023", "1"),
            });
        } else if let Some(grid) = GRID.captures(line) {
            let (_, [name, sides @ ..]) = grid.extract::<4>();
            if name.starts_with('P') {
                let ranks = sides
                    .iter()
                    .try_fold(1_u64, |ranks, side| ranks.checked_mul(side.parse().ok()?))?;
                self.subject.label(labels::RANKS, &ranks.to_string());
            } else {
                self.subject.label("grid", &sides.join("×"));
            }
        } else if let Some(wall) = WALL.captures(line) {
            self.figures.push((
                TIME,
                std::mem::take(&mut self.phase),
                log::number(&wall[1])?,
            ));
        } else if let Some(count) = COUNT.captures(line) {
            let (metric, x) = match &count[1] {
                "Iterations" => (ITERATIONS, "Iterations"),
                "Cum. No. of Iterations" => (ITERATIONS, "Iterations of all time steps"),
                _ => (RESIDUAL, "Final"),
            };
            self.figures
                .push((metric, x.to_owned(), log::number(&count[2])?));
        } else if let Some(merit) = PHASE_MERIT.captures(line) {
            self.merits
                .push((merit[1].to_owned(), log::number(&merit[2])?));
        } else if let Some(merit) = MERIT.captures(line) {
            self.merits
                .push(("Overall".to_owned(), log::number(&merit[3])?));
            self.is_whole = true;
            self.kind = Some(match merit.get(1).map(|tag| tag.as_str()) {
                Some(tag) => ("2017", if tag == "_1" { "1" } else { "2" }),
                None => ("2023", if line.contains("3 *") { "2" } else { "1" }),
            });
        } else if let Some(phase) = line.strip_suffix(':') {
            phase.clone_into(&mut self.phase);
        }
        Some(())
    }

    fn record(mut self, source: &Source, results: &mut Results) {
        // Without either mark, the times are another program's.
        let Some((version, problem)) = self.kind else {
            return;
        };
        if !self.is_whole {
            results.cut_off(source, self.line);
        }
        self.subject.name = source.stem().to_owned();
        self.subject.label("version", version);
        if self.is_whole || version == "2023" || !self.merits.is_empty() {
            self.subject.label("problem", problem);
        }
        let repeat = results.repeat(&self.subject, "");
        let diverged = |(metric, _, norm): &(Metric, _, f64)| {
            metric.name == RESIDUAL.name && !(0.0..1.0).contains(norm)
        };
        let doubt = self.figures.iter().any(diverged).then_some(DIVERGED);
        let name = format!("Figure of merit, AMG {version} problem {problem}");
        let merit = Metric::new(&name, "nonzeros/s", "phase").better(Better::Higher);
        let merits = self
            .merits
            .into_iter()
            .map(|(phase, value)| (merit, phase, value));
        for (metric, x, value) in merits.chain(self.figures) {
            results.add(repeat, metric, x.as_str(), value, doubt);
        }
    }
}
