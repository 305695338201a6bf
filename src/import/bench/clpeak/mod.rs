//! clpeak: one series for each device and section, whichever of its outputs the file is.

mod entries;
mod names;
mod text;
mod xml;

pub use entries::{CSV, JSON};
pub use text::TEXT;
pub use xml::XML;

use crate::{
    import::{
        ImportError,
        cells::single_spaced,
        limits::{Limit, Tally},
    },
    model::{
        Better, Document, Point, Series, labels,
        units::{SECONDS, Unit},
    },
};
use std::collections::{HashMap, HashSet};

/// The only backend before version 2, whose files therefore name none.
const OPENCL: &str = "OpenCL";
/// Real launches take microseconds, and the slowest emulators milliseconds.
const LONGEST_LATENCY_S: f64 = 1.0;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Identity {
    backend: String,
    platform: String,
    name: String,
}

struct Reading<'a> {
    section: &'a str,
    label: &'a str,
    unit: &'a str,
    value: Option<f64>,
}

/// One section of one device, in one unit.
#[derive(Clone, PartialEq, Eq, Hash)]
struct SectionKey {
    name: String,
    unit: String,
}

#[derive(Default)]
struct Device {
    identity: Identity,
    sections: Vec<(SectionKey, Vec<Point>)>,
    indices: HashMap<SectionKey, usize>,
    /// The rows so far, by their section's index and their label.
    seen: HashSet<(usize, String)>,
}

impl Device {
    fn has_row(&self, section: &SectionKey, label: &str) -> bool {
        self.indices
            .get(section)
            .is_some_and(|index| self.seen.contains(&(*index, label.into())))
    }
}

/// Past a limit it keeps nothing more, and `into_document` refuses the file.
#[derive(Default)]
struct Devices {
    all: Vec<Device>,
    is_open: bool,
    warnings: Vec<String>,
    tally: Tally,
}

impl Devices {
    /// The next reading belongs to another device, even one of the same name.
    fn close(&mut self) {
        self.is_open = false;
    }

    fn warn(&mut self, warning: String) {
        self.tally.add(Limit::Warnings, 1);
        self.tally.add_text(&warning);
        if !self.tally.is_over() {
            self.warnings.push(warning);
        }
    }

    fn add(&mut self, identity: &Identity, reading: Reading) {
        if self.tally.is_over() {
            return;
        }
        let section = SectionKey {
            name: names::section(reading.section),
            unit: reading.unit.to_owned(),
        };
        let label = names::label(reading.label);
        // Format 2 runs like devices together, so only a reading that comes again shows the next
        // one.
        let continues = |device: &Device| {
            self.is_open && device.identity == *identity && !device.has_row(&section, label)
        };
        if !self.all.last().is_some_and(continues) {
            self.all.push(Device {
                identity: identity.clone(),
                ..Device::default()
            });
            self.is_open = true;
        }
        let mut point = Point::new(label, reading.value);
        point.suspect = point
            .value
            .and_then(|value| doubt(&section.name, label, reading.unit, value))
            .map(str::to_owned);
        self.tally.add_point(&point);
        let device = self.all.last_mut().expect("a device was just added");
        let index = *device.indices.entry(section).or_insert_with_key(|section| {
            self.tally.add(Limit::Series, 1);
            device.sections.push((section.clone(), Vec::new()));
            device.sections.len() - 1
        });
        device.seen.insert((index, label.to_owned()));
        let (_, points) = &mut device.sections[index];
        points.push(point);
    }

    fn into_document(self, path: &str) -> Result<Document, ImportError> {
        self.tally.check(path)?;
        let mut counts: HashMap<Identity, usize> = HashMap::new();
        for device in &self.all {
            *counts.entry(device.identity.clone()).or_default() += 1;
        }
        // By the device's name and backend.
        let mut platforms: HashMap<(&str, &str), usize> = HashMap::new();
        for known in counts.keys() {
            *platforms.entry((&known.name, &known.backend)).or_default() += 1;
        }
        let mut times_seen: HashMap<Identity, usize> = HashMap::new();
        let mut document = Document {
            warnings: self.warnings,
            ..Document::default()
        };
        for device in self.all {
            let identity = &device.identity;
            let seen = times_seen.entry(identity.clone()).or_default();
            *seen += 1;
            let position = (counts[identity] > 1).then_some(*seen);
            let needs_platform = platforms[&(&*identity.name, &*identity.backend)] > 1;
            let subject = identity.subject(needs_platform, position);
            for (section, points) in device.sections {
                let mut series = Series::of("clpeak", &subject, &section.name, &section.unit);
                series.points = points;
                describe(&mut series, identity, &section.name, position);
                document.series.push(series);
            }
        }
        Ok(document)
    }
}

impl Identity {
    fn new(backend: &str, platform: &str, name: &str) -> Self {
        let backend = if backend.is_empty() { OPENCL } else { backend };
        let platform = if platform == backend { "" } else { platform };
        Self {
            backend: single_spaced(backend),
            platform: single_spaced(platform),
            name: single_spaced(name),
        }
    }

    fn subject(&self, needs_platform: bool, position: Option<usize>) -> String {
        let mut subject = self.name.clone();
        if needs_platform && !self.platform.is_empty() {
            subject += &format!(" ({}, {})", self.backend, self.platform);
        } else if self.backend != OPENCL {
            subject += &format!(" ({})", self.backend);
        }
        if let Some(position) = position {
            subject += &format!(" #{position}");
        }
        subject
    }
}

fn describe(series: &mut Series, identity: &Identity, section: &str, position: Option<usize>) {
    let precision = section
        .split_once("-precision")
        .map(|(word, _)| word.to_lowercase());
    let precision = precision.filter(|word| ["half", "single", "double"].contains(&word.as_str()));
    let known = [
        (labels::DEVICE, identity.name.clone()),
        ("backend", identity.backend.clone()),
        ("platform", identity.platform.clone()),
        (labels::PRECISION, precision.unwrap_or_default()),
        (
            labels::POSITION,
            position
                .map(|position| position.to_string())
                .unwrap_or_default(),
        ),
    ];
    for (key, value) in known {
        if !value.is_empty() {
            series.labels.insert(key.to_owned(), value);
        }
    }
    if is_texel_rate(&series.unit) {
        series.better = Some(Better::Higher);
    }
    if section.to_lowercase().starts_with("simdgroup") {
        series.warnings.push(
            "Builds of clpeak from before July 2026 overstate this test about four times.".into(),
        );
    }
}

fn is_texel_rate(unit: &str) -> bool {
    unit.to_lowercase().contains("texel")
}

fn doubt(section: &str, label: &str, unit: &str, value: f64) -> Option<&'static str> {
    let unit = Unit::of(unit);
    let is_latency = unit.base == SECONDS && section.to_lowercase().contains("latency");
    if [names::MAP, names::UNMAP].contains(&label) {
        Some(
            "Mapping a buffer often copies nothing, so this is the speed of a call and not a \
             bandwidth.",
        )
    } else if is_latency && (value <= 0.0 || value * unit.factor > LONGEST_LATENCY_S) {
        Some("No latency can be this: the driver's timestamps are wrong.")
    } else if value < 0.0 && unit.better().is_some() {
        Some("A rate or a time cannot be negative.")
    } else {
        None
    }
}
