//! What the readers of console logs share: whole lines, numbers, and turning runs into named series.

use crate::{
    import::Source,
    model::{Better, Document, Labels, Point, Series, X, labels},
};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Leaves room for the metric within the limit on a series' name.
const MAX_PART_CHARS: usize = 200;
const MAX_WARNINGS: usize = 10;
pub const FAILED_VALIDATION: &str = "The run failed its own validation.";

macro_rules! patterns {
    ($($(#[$note:meta])* $name:ident = $pattern:expr;)+) => {
        $($(#[$note])* static $name: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a valid pattern"));)+
    };
}
pub(super) use patterns;

patterns! {
    /// C prints at least two digits of an exponent.
    WHOLE_EXPONENT = r"[0-9][eE][-+][0-9]{2}$";
    LAST_FIGURE = r"[0-9][0-9.]*(?:[eE][-+]?[0-9]*)?$";
    /// Where commas do not part cells, they may lie within a figure.
    LAST_CELL = r"[;\t][ 0-9.,eE+-]*$";
}

/// The lines, with their numbers from 1. A figure at the very end of the file may lack digits, and is left out.
pub fn raw_lines<'a>(source: &Source<'a>) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
    let (ended, last) = source
        .text
        .split_at(source.text.rfind('\n').map_or(0, |end| end + 1));
    let doubtful = LAST_CELL
        .find(last)
        .map(|cell| cell.start() + 1)
        .or_else(|| Some(LAST_FIGURE.find(last)?.start()));
    let whole = doubtful
        .filter(|_| !WHOLE_EXPONENT.is_match(last))
        .map_or(last, |start| &last[..start]);
    (1..).zip(ended.lines().chain([whole]))
}

pub fn lines<'a>(source: &Source<'a>) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
    raw_lines(source).map(|(number, line)| (number, line.trim()))
}

/// A number as C prints it. Every spelling of infinity and NaN, Windows' `1.#J` among them, is not finite.
pub fn number(word: &str) -> Option<f64> {
    let word = word.trim();
    let unsigned = word.trim_start_matches(['-', '+']);
    if unsigned.starts_with("1.#") || unsigned.starts_with("nan(") {
        Some(f64::NAN)
    } else {
        word.parse().ok()
    }
}

/// The numbers that the text starts with.
pub fn numbers(text: &str) -> Vec<f64> {
    text.split_whitespace().map_while(number).collect()
}

/// What was measured.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Subject {
    pub name: String,
    labels: Labels,
    /// Settings that become labels only where they differ within the file.
    details: Labels,
}

impl Subject {
    pub fn named(name: &str) -> Self {
        Self {
            name: one_line(name),
            ..Self::default()
        }
    }

    pub fn label(&mut self, key: &str, value: &str) {
        self.labels.insert(key.to_owned(), one_line(value));
    }

    pub fn detail(&mut self, key: &str, value: &str) {
        self.details.insert(one_line(key), one_line(value));
    }

    pub fn get(&self, label: &str) -> Option<&str> {
        self.labels.get(label).map(String::as_str)
    }

    fn settings(&self) -> impl Iterator<Item = (&String, &String)> {
        self.labels.iter().chain(&self.details)
    }
}

fn one_line(text: &str) -> String {
    let words = text
        .split(|letter: char| letter.is_whitespace() || letter.is_control())
        .filter(|word| !word.is_empty());
    words
        .flat_map(|word| [" ", word])
        .skip(1)
        .flat_map(str::chars)
        .take(MAX_PART_CHARS)
        .collect()
}

#[derive(Clone, Copy)]
pub struct Metric<'a> {
    pub name: &'a str,
    pub unit: &'a str,
    pub x_name: &'a str,
    /// `None` leaves the direction to the unit.
    pub better: Option<Better>,
}

impl<'a> Metric<'a> {
    pub const fn new(name: &'a str, unit: &'a str, x_name: &'a str) -> Self {
        Self {
            name,
            unit,
            x_name,
            better: None,
        }
    }

    pub const fn better(self, better: Better) -> Self {
        Self {
            better: Some(better),
            ..self
        }
    }
}

/// One subject's first, second… measurement of a case.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Repeat {
    subject: usize,
    position: usize,
}

/// Gathers points into series, in the order of the file.
#[derive(Default)]
pub struct Results {
    subjects: HashMap<Subject, usize>,
    times_seen: HashMap<(usize, String), usize>,
    places: HashMap<(Repeat, [String; 3]), usize>,
    series: Vec<(Repeat, Series)>,
    warnings: Vec<String>,
}

impl Results {
    /// A case that the subject has had before starts the next repeat. A run that holds all cases passes "".
    pub fn repeat(&mut self, subject: &Subject, case: &str) -> Repeat {
        let next = self.subjects.len();
        let subject = *self.subjects.entry(subject.clone()).or_insert(next);
        let position = self
            .times_seen
            .entry((subject, case.to_owned()))
            .or_default();
        *position += 1;
        Repeat {
            subject,
            position: *position,
        }
    }

    /// `doubt` marks the point and its series.
    pub fn add(
        &mut self,
        repeat: Repeat,
        metric: Metric,
        x: impl Into<X>,
        value: f64,
        doubt: Option<&str>,
    ) {
        let key = (
            repeat,
            [metric.name, metric.unit, metric.x_name].map(str::to_owned),
        );
        let place = *self.places.entry(key).or_insert_with(|| {
            let mut series = Series::of("", "", &one_line(metric.name), metric.unit);
            series.x_name = Some(metric.x_name.to_owned());
            series.better = metric.better.or(series.better);
            self.series.push((repeat, series));
            self.series.len() - 1
        });
        let series = &mut self.series[place].1;
        let mut point = Point::new(x, value);
        let negative =
            (value < 0.0 && series.better.is_some()).then_some("This figure cannot be negative.");
        point.suspect = point.value.and(doubt.or(negative)).map(str::to_owned);
        series.points.push(point);
        if let Some(doubt) =
            doubt.filter(|doubt| !series.warnings.iter().any(|known| known == doubt))
        {
            series.warnings.push(doubt.to_owned());
        }
    }

    pub fn warn(&mut self, source: &Source, line: usize, warning: &str) {
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings
                .push(format!("{}, line {line}: {warning}", source.path));
        }
    }

    pub fn cut_off(&mut self, source: &Source, line: usize) {
        self.warn(
            source,
            line,
            "the run that starts here is cut off; only its whole figures were read.",
        );
    }

    pub fn finish(self, benchmark: &str) -> Document {
        let subjects = told_apart(&self.subjects);
        let repeated: BTreeSet<usize> = self
            .series
            .iter()
            .filter(|(repeat, _)| repeat.position > 1)
            .map(|(repeat, _)| repeat.subject)
            .collect();
        let name = |(repeat, mut series): (Repeat, Series)| {
            let subject = &subjects[&repeat.subject];
            let number = if repeat.position > 1 {
                format!(" #{}", repeat.position)
            } else {
                String::new()
            };
            series
                .name
                .insert_str(0, &format!("{}{number}", subject.name));
            series.labels.extend(subject.labels.clone());
            series
                .labels
                .insert(labels::BENCHMARK.into(), benchmark.into());
            if repeated.contains(&repeat.subject) {
                series
                    .labels
                    .insert(labels::POSITION.into(), repeat.position.to_string());
            }
            series
        };
        Document {
            series: self.series.into_iter().map(name).collect(),
            warnings: self.warnings,
            ..Document::default()
        }
    }
}

/// Subjects of one name gain the settings in which they differ.
fn told_apart(subjects: &HashMap<Subject, usize>) -> HashMap<usize, Subject> {
    let mut namesakes: HashMap<&str, usize> = HashMap::new();
    let mut sharers: HashMap<(&str, (&String, &String)), usize> = HashMap::new();
    for subject in subjects.keys() {
        *namesakes.entry(&subject.name).or_default() += 1;
        subject
            .settings()
            .for_each(|setting| *sharers.entry((&subject.name, setting)).or_default() += 1);
    }
    let tell = |subject: &Subject| {
        let name = subject.name.as_str();
        let own: BTreeMap<_, _> = subject
            .settings()
            .filter(|setting| sharers[&(name, *setting)] < namesakes[name])
            .collect();
        let mut told = subject.clone();
        told.name = one_line(&own.iter().fold(one_line(name), |name, (key, value)| {
            format!("{name}, {key} {value}")
        }));
        told.labels.extend(
            own.into_iter()
                .map(|(key, value)| (key.clone(), value.clone())),
        );
        told
    };
    subjects
        .iter()
        .map(|(subject, index)| (*index, tell(subject)))
        .collect()
}
