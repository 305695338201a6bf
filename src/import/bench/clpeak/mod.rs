//! clpeak: one series for each device and section, whichever of its outputs the file is.

mod entries;
mod names;
mod text;
mod xml;

pub use entries::{CSV, JSON};
pub use text::TEXT;
pub use xml::XML;

use crate::model::{
    Better, Document, Point, Series, labels,
    units::{SECONDS, Unit},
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

#[derive(Default)]
struct Device {
    identity: Identity,
    sections: Vec<(String, String, Vec<Point>)>,
    places: HashMap<(String, String), usize>,
    seen: HashSet<(usize, String)>,
}

#[derive(Default)]
struct Devices {
    all: Vec<Device>,
    is_open: bool,
    warnings: Vec<String>,
}

impl Devices {
    /// The next reading belongs to another device, even one of the same name.
    fn close(&mut self) {
        self.is_open = false;
    }

    fn add(&mut self, identity: &Identity, reading: Reading) {
        let section = names::section(reading.section);
        let label = names::label(reading.label);
        let key = (section.clone(), reading.unit.to_owned());
        // Format 2 runs like devices together, so only a reading that comes again shows the next one.
        let continues = self.all.last().is_some_and(|device| {
            let repeats = device
                .places
                .get(&key)
                .is_some_and(|place| device.seen.contains(&(*place, label.into())));
            self.is_open && device.identity == *identity && !repeats
        });
        if !continues {
            self.all.push(Device {
                identity: identity.clone(),
                ..Device::default()
            });
            self.is_open = true;
        }
        let device = self.all.last_mut().expect("a device was just added");
        let place = *device.places.entry(key).or_insert_with(|| {
            device
                .sections
                .push((section.clone(), reading.unit.to_owned(), Vec::new()));
            device.sections.len() - 1
        });
        let mut point = Point::new(label, reading.value);
        point.suspect = point
            .value
            .and_then(|value| doubt(&section, label, reading.unit, value))
            .map(str::to_owned);
        device.seen.insert((place, label.to_owned()));
        device.sections[place].2.push(point);
    }

    fn into_document(self) -> Document {
        let mut counts: HashMap<Identity, usize> = HashMap::new();
        self.all
            .iter()
            .for_each(|device| *counts.entry(device.identity.clone()).or_default() += 1);
        let mut platforms: HashMap<(&str, &str), usize> = HashMap::new();
        counts
            .keys()
            .for_each(|known| *platforms.entry((&known.name, &known.backend)).or_default() += 1);
        let mut positions: HashMap<Identity, usize> = HashMap::new();
        let mut document = Document {
            warnings: self.warnings,
            ..Document::default()
        };
        for Device {
            identity, sections, ..
        } in self.all
        {
            let position = positions
                .entry(identity.clone())
                .and_modify(|position| *position += 1)
                .or_insert(1);
            let position = (counts[&identity] > 1).then_some(*position);
            let subject = identity.subject(
                platforms[&(&*identity.name, &*identity.backend)] > 1,
                position,
            );
            for (section, unit, points) in sections {
                let mut series = Series {
                    points,
                    ..Series::of("clpeak", &subject, &section, &unit)
                };
                describe(&mut series, &identity, &section, position);
                document.series.push(series);
            }
        }
        document
    }
}

impl Identity {
    fn new(backend: &str, platform: &str, name: &str) -> Self {
        let tidy = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let backend = if backend.is_empty() { OPENCL } else { backend };
        let platform = if platform == backend { "" } else { platform };
        Self {
            backend: tidy(backend),
            platform: tidy(platform),
            name: tidy(name),
        }
    }

    fn subject(&self, needs_platform: bool, position: Option<usize>) -> String {
        let through = match (
            needs_platform && !self.platform.is_empty(),
            self.backend.as_str(),
        ) {
            (true, backend) => format!(" ({backend}, {})", self.platform),
            (false, OPENCL) => String::new(),
            (false, backend) => format!(" ({backend})"),
        };
        format!(
            "{}{through}{}",
            self.name,
            position
                .map(|position| format!(" #{position}"))
                .unwrap_or_default()
        )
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
    series.labels.extend(
        known
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(k, v)| (k.to_owned(), v)),
    );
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
            "Mapping a buffer often copies nothing, so this is the speed of a call and not a bandwidth.",
        )
    } else if is_latency && (value <= 0.0 || value * unit.factor > LONGEST_LATENCY_S) {
        Some("No latency can be this: the driver's timestamps are wrong.")
    } else if value < 0.0 && unit.better().is_some() {
        Some("A rate or a time cannot be negative.")
    } else {
        None
    }
}
