//! The drivers in OpenBLAS's `benchmark` folder. Only the program's name tells the routine and the
//! library.

use super::{
    log,
    results::{FAILED_VALIDATION, Results, Subject},
    routines::{self, BANDWIDTH, Dimensions, RATE},
};
use crate::{
    import::{Format, ImportError, Source, patterns::patterns},
    model::{Document, base_name},
};

pub const FORMAT: Format = Format {
    name: "OpenBLAS benchmarks",
    recognise: |source| MARK.is_match(source.text),
    parse,
};
const MAX_OPTIONS: usize = 16;
const COUNTS_BYTES: &str = "This driver counts bytes, though it says MFlops.";

patterns! {
    MARK = concat!(
        r"(?m)^[ \t]*(?:From : +[0-9]+ +To : +[0-9]+ +Step *= *[0-9]",
        r"|SIZE[ \t]+(?:Flops|FLOPS)(?:[ \t]+Time.*)?[ \t]*$)",
    );
    START = r"^From : +([0-9]+) +To : +([0-9]+) +Step *= *([0-9]+)(.*)";
    OPTION = r"(\w+) *= *'?([\w.-]+)";
    PROGRAM = r"([a-z][a-z0-9]+)\.(goto|acml|atlas|mkl|veclib|essl)(?:[^a-z]|$)";
    SIZE = r"^((?:M *= *)?[0-9]+(?: *x *[0-9]+|, *[NK] *= *[0-9]+){0,7}) *:(.*)";
    FIGURE = r"(\S+) +(MFlops|MBytes)";
}

#[derive(Default)]
struct Sweep {
    line: usize,
    subject: Subject,
    /// The rows that the `From` line promises and that have yet to come.
    missing: u32,
    /// Of a driver that gives several rates a row.
    parts: &'static [&'static str],
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let mut results = Results::default();
    let mut program = file_subject(source);
    let mut sweep = Sweep {
        line: 1,
        subject: program.clone(),
        ..Sweep::default()
    };
    // The size is printed before the run, so a warning can part it from its rate.
    let mut size = None;
    for (number, line) in log::lines(source) {
        if let Some(next) = Sweep::start(number, line, &program) {
            std::mem::replace(&mut sweep, next).end(source, &mut results);
            size = None;
        } else if let Some(named) = program_subject(line) {
            program = named;
        } else if line.starts_with("SIZE") && line.contains("Decompose") {
            sweep.parts = &["decompose", "solve", "total"];
        } else {
            if let Some(row) = SIZE.captures(line) {
                let digits = row[1]
                    .split(|letter: char| !letter.is_ascii_digit())
                    .filter(|digits| !digits.is_empty());
                size = digits
                    .map(|digits| digits.parse().ok())
                    .collect::<Option<Vec<u32>>>();
                if row[1].starts_with("M =") && !row[1].contains(',') {
                    sweep.parts = &["upper", "lower"];
                }
            }
            if let Some(size) = size.take_if(|_| FIGURE.is_match(line)) {
                sweep.add_row(&Dimensions::new(&size), line, &mut results);
            }
        }
    }
    if size.is_some() {
        // The last size has no rate.
        sweep.missing = sweep.missing.max(1);
    }
    sweep.end(source, &mut results);
    results.finish(source, "OpenBLAS benchmark")
}

fn program_subject(text: &str) -> Option<Subject> {
    let (_, [routine, suffix]) = PROGRAM.captures(text)?.extract();
    let library = if suffix == "goto" { "openblas" } else { suffix };
    let mut subject = Subject::named(&format!("{library} {routine}"));
    routines::label_routine(&mut subject, routine);
    subject.label("library", library);
    Some(subject)
}

fn file_subject(source: &Source) -> Subject {
    let name = base_name(source.path);
    if let Some(mut subject) = program_subject(name) {
        // What else the name holds, such as a machine, tells files apart.
        if PROGRAM.replace(source.stem(), "").contains(['-', '_', '.']) {
            subject.name = source.stem().to_owned();
        }
        return subject;
    }
    let mut subject = Subject::named(source.stem());
    let routine = name
        .split(|letter: char| !letter.is_alphanumeric())
        .find(|word| routines::is_routine(word));
    if let Some(routine) = routine {
        routines::label_routine(&mut subject, routine);
    }
    subject
}

impl Sweep {
    fn start(line: usize, text: &str, program: &Subject) -> Option<Self> {
        let (_, [from, to, step, options]) = START.captures(text)?.extract();
        let mut subject = program.clone();
        for option in OPTION
            .captures_iter(options)
            .take(MAX_OPTIONS)
            .filter(|option| &option[1] != "Loops")
        {
            routines::set_argument(&mut subject, &option[1], &option[2]);
        }
        let span = to.parse::<u32>().ok()?.saturating_sub(from.parse().ok()?);
        let missing = span
            .checked_div(step.parse().ok()?)
            .map_or(0, |steps| steps.saturating_add(1));
        Some(Self {
            line,
            subject,
            missing,
            parts: &[],
        })
    }

    fn add_row(&mut self, dimensions: &Dimensions, line: &str, results: &mut Results) {
        let figures: Vec<_> = FIGURE
            .captures_iter(line)
            .take(self.parts.len().max(1))
            .collect();
        if figures.len() >= self.parts.len() {
            self.missing = self.missing.saturating_sub(1);
        }
        let is_search = self
            .subject
            .get("routine")
            .is_some_and(|name| name.ends_with("max") || name.ends_with("min"));
        let failure = line
            .contains("probably it has bug")
            .then_some(FAILED_VALIDATION);
        for (index, figure) in figures.iter().enumerate() {
            let Some(value) = log::number(&figure[1]) else {
                continue;
            };
            let mut subject = self.subject.clone();
            if let Some(part) = self.parts.get(index) {
                subject.detail("part", part);
            }
            let repeat = dimensions.repeat(results, &subject);
            if &figure[2] == "MBytes" {
                dimensions.add(results, repeat, BANDWIDTH, "MBytes/s", value, failure);
            } else {
                let doubt = failure.or(is_search.then_some(COUNTS_BYTES));
                dimensions.add(results, repeat, RATE, "MFlops", value, doubt);
            }
        }
    }

    fn end(self, source: &Source, results: &mut Results) {
        if self.missing > 0 {
            results.cut_off(source, self.line);
        }
    }
}
