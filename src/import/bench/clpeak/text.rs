//! clpeak's console output, of versions 1 and 2.

use super::{Devices, Identity, Reading, is_texel_rate, names};
use crate::{
    import::{Format, ImportError, Source, cells, patterns::patterns},
    model::{Document, units::Unit},
};

pub const TEXT: Format = Format {
    name: "clpeak (text)",
    recognise,
    parse,
};

patterns! {
    MARK = concat!(
        r"(?m)^\s*(Global memory bandwidth|Transfer bandwidth|[A-Za-z]+-precision compute",
        r"|Integer [^\n:]*compute[^\n:]*)",
        r" \((GBPS|GB/s|GFLOPS|GIOPS|GOPS)\)\s*$|^\s*Kernel launch latency : -?[0-9]",
        r"|^Backend: .*\n(\s*Platform( [0-9]+)?: .*\n)?\s+Device [0-9]+: ",
    );
    PLACE = r"^(Backend|Platform|Device)(?: [0-9]+)?:\s*(.*)$";
    /// The figure, its own unit if it has one, and a comparison with an earlier run.
    FIGURE = r"^(-?[0-9]+(?:[.,][0-9]+)?(?:e[-+]?[0-9]+)?)(?:\s+([^\s(]+))?(?:\s+\(.*)?$";
    FAILURE = r"^(cl[A-Z]\w+ ?\(-?[0-9]+\)|Out of resources|\[error\])";
}

fn recognise(source: &Source) -> bool {
    MARK.is_match(source.text)
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let mut log = Log {
        path: source.path,
        name: source.stem(),
        ..Log::default()
    };
    let (finished, unfinished) = cells::split_unfinished_line(source.text);
    for line in finished.lines() {
        if line.len() <= cells::LONGEST_HEADING {
            log.read(line, true);
        }
    }
    log.read(unfinished, false);
    log.end_device();
    log.devices.into_document(source.path)
}

struct Section<'a> {
    heading: &'a str,
    indent: usize,
    last_row: Option<LastRow<'a>>,
}

struct LastRow<'a> {
    label: &'a str,
    has_value: bool,
}

#[derive(Default)]
struct Log<'a> {
    path: &'a str,
    backend: &'a str,
    platform: &'a str,
    name: &'a str,
    device_indent: usize,
    /// The device has printed its properties and nothing since.
    awaits_section: bool,
    section: Option<Section<'a>>,
    devices: Devices,
}

impl<'a> Log<'a> {
    fn read(&mut self, line: &'a str, is_finished: bool) {
        let indent = line
            .chars()
            .take_while(|letter| letter.is_whitespace())
            .count();
        let line = line.trim();
        if let Some(place) = PLACE.captures(line) {
            self.enter(
                &place[1],
                place.get(2).map_or("", |name| name.as_str()),
                indent,
            );
        } else if let Some((label, stated)) = line.split_once(" :") {
            self.read_row(label.trim_end(), stated.trim_start(), indent, is_finished);
        } else if self.is_heading(line, indent) {
            self.end_section();
            let heading = line.trim_end_matches("(continued)").trim_end();
            self.section = Some(Section {
                heading,
                indent,
                last_row: None,
            });
            self.awaits_section = false;
        }
    }

    fn enter(&mut self, kind: &str, name: &'a str, indent: usize) {
        self.end_device();
        match kind {
            "Backend" => {
                self.backend = name;
                self.platform = "";
            }
            "Platform" => {
                self.platform = name;
                // Version 2 indents its platforms, so this is a log of version 1.
                if indent == 0 && self.device_indent > 0 {
                    self.backend = "";
                }
            }
            _ => {
                self.name = name;
                self.device_indent = indent;
            }
        }
    }

    /// Late versions put the unit on each row, which leaves a heading nothing but its place.
    fn is_heading(&self, line: &str, indent: usize) -> bool {
        let lost_indents = !self.backend.is_empty() && self.device_indent == 0;
        let is_in_place = indent == self.device_indent + 2 || lost_indents;
        let is_note = self
            .section
            .as_ref()
            .is_some_and(|open| open.indent > 0 && indent > open.indent);
        let states_unit = split_unit(line).is_some_and(|(_, unit)| is_known(unit));
        !line.is_empty() && (is_in_place || (states_unit && !is_note))
    }

    fn read_row(&mut self, label: &'a str, stated: &'a str, indent: usize, is_finished: bool) {
        if label == names::LATENCY {
            self.end_section();
            self.awaits_section = false;
            self.section = Some(Section {
                heading: "Kernel launch latency (us)",
                indent: 0,
                last_row: None,
            });
            self.read_row(names::DISPATCH, stated, indent, is_finished);
            return self.end_section();
        }
        self.awaits_section |= label == "Driver version" && self.section.is_none();
        let identity = Identity::new(self.backend, self.platform, self.name);
        let Some(section) = self
            .section
            .as_mut()
            .filter(|open| indent > open.indent || open.indent == 0)
        else {
            return;
        };
        match reading(section.heading, label, stated, is_finished) {
            Some(reading) => {
                section.last_row = Some(LastRow {
                    label,
                    has_value: reading.value.is_some(),
                });
                self.devices.add(&identity, reading);
            }
            None if stated.starts_with('[') => {
                section.last_row = Some(LastRow {
                    label,
                    has_value: false,
                })
            }
            None if !is_finished => {
                let heading = section.heading;
                self.section = None;
                self.warn_of_cut(heading);
            }
            None => {}
        }
    }

    fn end_section(&mut self) {
        let Some(Section {
            heading, last_row, ..
        }) = self.section.take()
        else {
            return;
        };
        let title = split_unit(heading).map_or(heading, |(title, _)| title);
        // Version 2 prints a section's rows at once, and which rows there are depends on the
        // backend.
        let is_cut = match last_row {
            _ if !self.backend.is_empty() => false,
            None => title != heading && names::known_section(title).is_some(),
            Some(row) if !row.has_value => false,
            Some(row) if title == names::TRANSFER => row.label != names::LAST_TRANSFER,
            Some(row) => names::is_by_width(title) && !row.label.ends_with("16"),
        };
        if is_cut {
            self.warn_of_cut(heading);
        }
    }

    fn end_device(&mut self) {
        self.end_section();
        if std::mem::take(&mut self.awaits_section) {
            self.warn_of_cut("its properties");
        }
        self.devices.close();
    }

    fn warn_of_cut(&mut self, part: &str) {
        self.devices.warn(format!(
            "{}: the log of {} is cut off in {part}.",
            self.path, self.name
        ));
    }
}

/// The last group in parentheses, which may or may not be a unit.
fn split_unit(heading: &str) -> Option<(&str, &str)> {
    heading.strip_suffix(')')?.rsplit_once(" (")
}

fn is_known(unit: &str) -> bool {
    Unit::of(unit).better().is_some() || is_texel_rate(unit)
}

fn reading<'a>(
    heading: &'a str,
    label: &'a str,
    stated: &'a str,
    is_finished: bool,
) -> Option<Reading<'a>> {
    let (value, own_unit) = match FIGURE.captures(stated) {
        Some(parts) => {
            let digits = &parts[1];
            let own_unit = parts.get(2).map(|unit| unit.as_str());
            let has_two_decimals = digits
                .rsplit_once(['.', ','])
                .is_some_and(|(_, decimals)| decimals.len() >= 2);
            if !is_finished && !own_unit.map_or(has_two_decimals, is_known) {
                return None;
            }
            (digits.replace(',', ".").parse().ok(), own_unit)
        }
        None if FAILURE.is_match(stated) => (None, None),
        None => {
            let mut words = stated.split_whitespace();
            words.next().filter(|word| cells::is_not_finite(word))?;
            (None, words.next().filter(|word| is_known(word)))
        }
    };
    let (section, unit) = match (split_unit(heading), own_unit) {
        (Some((title, unit)), _) if is_known(unit) => (title, own_unit.unwrap_or(unit)),
        (_, Some(unit)) => (heading, unit),
        // A unit that is new to us; a row that failed or was cut off would not show that it has its
        // own.
        (Some(parts), None) if value.is_some() && is_finished => parts,
        (_, None) => return None,
    };
    label.contains(char::is_alphabetic).then_some(Reading {
        section,
        label,
        unit,
        value,
    })
}
