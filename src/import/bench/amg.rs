//! The AMG proxy application's own output, in its versions of 2017 and 2023.

use super::{
    log,
    results::{Figure, Metric, Results, Subject},
};
use crate::{
    import::{Format, ImportError, Source, limits::Limit, patterns::patterns},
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
    MARK = concat!(
        r"(?m)^[ \t]*(?:Figure of Merit \(FOM(?:_[12]\):[ \t]*[0-9]|\): nnz_AP)",
        r"|FOM_S(?:etup|olve): nnz|Problem [12]: (?:AMG Setup|Cumulative AMG)",
        r"|Problem ID += [12])",
    );
    ID = r"^(solver|Problem) ID += *([0-9]+)";
    GRID = r"^\((Nx, Ny, Nz|Px, Py, Pz)\) *= *\( *([0-9]+), *([0-9]+), *([0-9]+)\)";
    WALL = r"^wall clock time *= *(\S+) seconds";
    COUNT = r"^(Iterations|Cum\. No\. of Iterations|Final Relative Residual Norm) *= *(\S+)$";
    PHASE_MERIT = r"^FOM_(Setup|Solve):.*Time:? +(\S+)$";
    /// The formula may hold a 3, so the value is what follows the last bracket.
    MERIT = r"^Figure of Merit \(FOM(_[12])?\):(.*\))? *([^\s()]+)$";
}

#[derive(Default)]
struct LoggedRun {
    line: usize,
    subject: Subject,
    kind: Option<Kind>,
    phase: String,
    figures: Vec<Figure>,
    /// Figures of merit, by phase.
    merits: Vec<(String, f64)>,
    is_whole: bool,
}

/// Fixes the formula of the figures of merit.
#[derive(Clone, Copy)]
struct Kind {
    version: &'static str,
    problem: &'static str,
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let mut results = Results::default();
    let mut run = LoggedRun {
        line: 1,
        ..LoggedRun::default()
    };
    for (number, line) in log::lines(source) {
        let is_start = line.starts_with("Running with these driver parameters");
        if is_start || run.is_whole {
            let next = LoggedRun {
                line: number,
                ..LoggedRun::default()
            };
            std::mem::replace(&mut run, next).record(source, &mut results);
        }
        run.read(line);
        Limit::Points.check(source.path, run.figures.len() + run.merits.len())?;
    }
    run.record(source, &mut results);
    results.finish(source, "AMG")
}

impl LoggedRun {
    /// `None` where the line's figure is no number, which leaves the line out.
    fn read(&mut self, line: &str) -> Option<()> {
        if let Some(id) = ID.captures(line) {
            // In 2017 only problem 1 has figures of merit before the last line, which settles the
            // kind.
            let is_2017 = &id[1] == "solver";
            self.kind = Some(Kind {
                version: if is_2017 { "2017" } else { "2023" },
                problem: if !is_2017 && &id[2] == "2" { "2" } else { "1" },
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
            self.figures.push(Figure {
                metric: TIME,
                x: std::mem::take(&mut self.phase),
                value: log::number(&wall[1])?,
            });
        } else if let Some(count) = COUNT.captures(line) {
            let (metric, x) = match &count[1] {
                "Iterations" => (ITERATIONS, "Iterations"),
                "Cum. No. of Iterations" => (ITERATIONS, "Iterations of all time steps"),
                _ => (RESIDUAL, "Final"),
            };
            self.figures.push(Figure {
                metric,
                x: x.to_owned(),
                value: log::number(&count[2])?,
            });
        } else if let Some(merit) = PHASE_MERIT.captures(line) {
            self.merits
                .push((merit[1].to_owned(), log::number(&merit[2])?));
        } else if let Some(merit) = MERIT.captures(line) {
            self.merits
                .push(("Overall".to_owned(), log::number(&merit[3])?));
            self.is_whole = true;
            // 2017 tags the figure with its problem; 2023 shows the problem only in the formula.
            let tag = merit.get(1).map(|tag| tag.as_str());
            let is_second = tag.map_or(line.contains("3 *"), |tag| tag == "_2");
            self.kind = Some(Kind {
                version: if tag.is_some() { "2017" } else { "2023" },
                problem: if is_second { "2" } else { "1" },
            });
        } else if let Some(phase) = line.strip_suffix(':') {
            phase.clone_into(&mut self.phase);
        }
        Some(())
    }

    fn record(mut self, source: &Source, results: &mut Results) {
        // Without either mark, the times are another program's.
        let Some(Kind { version, problem }) = self.kind else {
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
        let diverged = |figure: &Figure| {
            figure.metric.name == RESIDUAL.name && !(0.0..1.0).contains(&figure.value)
        };
        let doubt = self.figures.iter().any(diverged).then_some(DIVERGED);
        let name = format!("Figure of merit, AMG {version} problem {problem}");
        let merit = Metric::new(&name, "nonzeros/s", "phase").better(Better::Higher);
        for (phase, value) in self.merits {
            results.add(repeat, merit, phase.as_str(), value, doubt);
        }
        for Figure { metric, x, value } in self.figures {
            results.add(repeat, metric, x.as_str(), value, doubt);
        }
    }
}
