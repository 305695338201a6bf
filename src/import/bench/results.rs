//! Turns the runs of a log into series, with names that tell them apart.

use crate::{
    import::{
        ImportError, Source,
        limits::{Limit, Tally},
    },
    model::{Better, Document, Labels, Point, Series, X, labels},
};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Leaves room for the metric within the limit on a series' name.
const MAX_PART_CHARS: usize = 200;
const MAX_WARNINGS: usize = 10;
pub const FAILED_VALIDATION: &str = "The run failed its own validation.";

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
    // A long line may be stated once and then label many runs, so only its start is looked at.
    let words = text[..text.floor_char_boundary(16 * MAX_PART_CHARS)]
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

/// A figure that waits until its whole run has been read.
pub struct Figure {
    pub metric: Metric<'static>,
    pub x: String,
    pub value: f64,
}

/// One subject's first, second… measurement of a case.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Repeat {
    subject: usize,
    position: usize,
    /// How many settings the subject has.
    settings: usize,
}

#[derive(PartialEq, Eq, Hash)]
struct SeriesKey {
    repeat: Repeat,
    metric: String,
    unit: String,
    x_name: String,
}

/// Gathers points into series, in the order of the file. Past a limit it keeps nothing more, and
/// `finish` refuses the file.
#[derive(Default)]
pub struct Results {
    /// Each with its number.
    subjects: HashMap<Subject, usize>,
    /// By the subject's number and the case.
    times_seen: HashMap<(usize, String), usize>,
    series: Vec<(Repeat, Series)>,
    indices: HashMap<SeriesKey, usize>,
    warnings: Vec<String>,
    further_warnings: usize,
    tally: Tally,
    /// Subjects and cases, which take memory even where no point follows.
    announced: Tally,
}

impl Results {
    pub fn check_limits(&self, source: &Source) -> Result<(), ImportError> {
        self.tally.check(source.path)?;
        self.announced.check(source.path)
    }

    fn is_full(&self) -> bool {
        self.tally.is_over() || self.announced.is_over()
    }

    /// A case that the subject has had before starts the next repeat. A run that holds all cases
    /// passes "".
    pub fn repeat(&mut self, subject: &Subject, case: &str) -> Repeat {
        if self.is_full() {
            return Repeat::default();
        }
        let settings = subject.settings().count();
        if !self.subjects.contains_key(subject) {
            self.announced.add(Limit::Series, 1);
            self.announced.add(Limit::Labels, settings);
            self.subjects.insert(subject.clone(), self.subjects.len());
        }
        self.announced.add(Limit::Points, 1);
        let subject = self.subjects[subject];
        let times_seen = self
            .times_seen
            .entry((subject, case.to_owned()))
            .or_default();
        *times_seen += 1;
        Repeat {
            subject,
            position: *times_seen,
            settings,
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
        if self.is_full() {
            return;
        }
        let key = SeriesKey {
            repeat,
            metric: metric.name.to_owned(),
            unit: metric.unit.to_owned(),
            x_name: metric.x_name.to_owned(),
        };
        let index = *self.indices.entry(key).or_insert_with(|| {
            // `finish` names the benchmark and the subject.
            let mut series = Series::of("", "", &one_line(metric.name), metric.unit);
            series.x_name = Some(metric.x_name.to_owned());
            series.better = metric.better.or(series.better);
            self.tally.add_series(&series);
            self.tally.add(Limit::Labels, repeat.settings);
            self.series.push((repeat, series));
            self.series.len() - 1
        });
        let (_, series) = &mut self.series[index];
        let mut point = Point::new(x, value);
        let negative =
            (value < 0.0 && series.better.is_some()).then_some("This figure cannot be negative.");
        point.suspect = point.value.and(doubt.or(negative)).map(str::to_owned);
        self.tally.add_point(&point);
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
        } else {
            self.further_warnings += 1;
        }
    }

    pub fn cut_off(&mut self, source: &Source, line: usize) {
        self.warn(
            source,
            line,
            "the run that starts here is cut off; only its whole figures were read.",
        );
    }

    pub fn finish(self, source: &Source, benchmark: &str) -> Result<Document, ImportError> {
        self.check_limits(source)?;
        let subjects = told_apart(&self.subjects);
        let repeated: BTreeSet<usize> = self
            .series
            .iter()
            .filter(|(repeat, _)| repeat.position > 1)
            .map(|(repeat, _)| repeat.subject)
            .collect();
        let mut document = Document {
            warnings: self.warnings,
            ..Document::default()
        };
        if self.further_warnings > 0 {
            let more = crate::model::figures::counted(self.further_warnings, "more line");
            document
                .warnings
                .push(format!("{}: and the like on {more}.", source.path));
        }
        for (repeat, mut series) in self.series {
            let subject = &subjects[&repeat.subject];
            let mut name = subject.name.clone();
            if repeat.position > 1 {
                name += &format!(" #{}", repeat.position);
            }
            series.name.insert_str(0, &name);
            series.labels.extend(subject.labels.clone());
            series
                .labels
                .insert(labels::BENCHMARK.into(), benchmark.into());
            if repeated.contains(&repeat.subject) {
                series
                    .labels
                    .insert(labels::POSITION.into(), repeat.position.to_string());
            }
            document.series.push(series);
        }
        Ok(document)
    }
}

/// Subjects of one name gain the settings in which they differ.
fn told_apart(subjects: &HashMap<Subject, usize>) -> HashMap<usize, Subject> {
    let mut namesakes: HashMap<&str, usize> = HashMap::new();
    let mut sharers: HashMap<(&str, (&String, &String)), usize> = HashMap::new();
    for subject in subjects.keys() {
        *namesakes.entry(&subject.name).or_default() += 1;
        for setting in subject.settings() {
            *sharers.entry((&subject.name, setting)).or_default() += 1;
        }
    }
    let tell = |subject: &Subject| {
        let name = subject.name.as_str();
        let own: BTreeMap<_, _> = subject
            .settings()
            .filter(|setting| sharers[&(name, *setting)] < namesakes[name])
            .collect();
        let mut told = subject.clone();
        let mut full_name = one_line(name);
        for (key, value) in own {
            full_name += &format!(", {key} {value}");
            told.labels.insert(key.clone(), value.clone());
        }
        told.name = one_line(&full_name);
        told
    };
    subjects
        .iter()
        .map(|(subject, index)| (*index, tell(subject)))
        .collect()
}
