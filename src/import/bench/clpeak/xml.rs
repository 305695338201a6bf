//! clpeak's XML, of formats 1 and 2.

use super::{Devices, Identity, Reading, names};
use crate::{
    import::{Format, ImportError, Source, cells, error::quoted},
    model::Document,
};
use regex::Regex;
use roxmltree::Node;
use std::sync::LazyLock;

pub const XML: Format = Format {
    name: "clpeak (XML)",
    recognise,
    parse,
};

/// clpeak nests five deep. The parser recurses, so it is not given much more.
const MAX_DEPTH: usize = 16;

static ROOT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^\s*(<\?xml[^<>]*>\s*)?(<clpeak[\s>])").expect("a valid pattern")
});
static COMMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)<!--.*?(-->|\z)").expect("a valid pattern"));
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^/?([A-Za-z_][A-Za-z0-9_.-]*)(?:[^>"']|"[^"]*"|'[^']*')*>"#)
        .expect("a valid pattern")
});

fn recognise(source: &Source) -> bool {
    ROOT.is_match(source.text)
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let text = COMMENT.replace_all(source.text, "");
    let starts: Vec<usize> = ROOT
        .captures_iter(&text)
        .filter_map(|root| Some(root.get(2)?.start()))
        .collect();
    let mut devices = Devices::default();
    for (&start, &end) in starts
        .iter()
        .zip(starts.iter().skip(1).chain([&text.len()]))
    {
        let (element, is_whole) = close_element(&text[start..end]);
        if !is_whole {
            devices.warnings.push(format!(
                "{}: the XML is cut off; the readings before the cut were read.",
                source.path
            ));
        }
        if element.is_empty() {
            continue;
        }
        let tree = roxmltree::Document::parse(&element).map_err(|error| {
            source.error(format!(
                "clpeak's XML is damaged: {error}, counted from <clpeak>"
            ))
        })?;
        for node in tree
            .descendants()
            .filter(|node| node.has_tag_name("run") || node.has_tag_name("device"))
        {
            read_device(node, &mut devices).map_err(|cause| source.error(cause))?;
        }
    }
    Ok(devices.into_document())
}

/// The element that starts the text. One that is cut off ends after its last whole child, with the end tags it lacks.
fn close_element(text: &str) -> (String, bool) {
    let mut open: Vec<&str> = Vec::new();
    let mut whole = (0, Vec::new());
    let mut offset = 1;
    for piece in text.split('<').skip(1) {
        let Some(tag) = TAG.captures(piece).filter(|_| open.len() < MAX_DEPTH) else {
            break;
        };
        let is_end = piece.starts_with('/');
        if is_end || tag[0].ends_with("/>") {
            open.truncate(open.len().saturating_sub(usize::from(is_end)));
            whole = (offset + tag[0].len(), open.clone());
            if open.is_empty() {
                return (text[..whole.0].to_owned(), true);
            }
        } else {
            open.push(tag.get(1).map_or("", |name| name.as_str()));
        }
        offset += piece.len() + 1;
    }
    (
        whole
            .1
            .iter()
            .rev()
            .fold(text[..whole.0].to_owned(), |text, name| {
                text + "</" + name + ">"
            }),
        false,
    )
}

fn attribute<'a>(node: Node<'a, '_>, name: &str) -> &'a str {
    shortened(node.attribute(name).unwrap_or_default())
}

fn shortened(name: &str) -> &str {
    &name[..name.floor_char_boundary(cells::LONGEST_HEADING)]
}

/// A `run` of format 2, which names things in attributes, or a `device` of format 1, which names them in tags.
fn read_device(device: Node, devices: &mut Devices) -> Result<(), String> {
    let identity = match device.parent().filter(|_| device.has_tag_name("device")) {
        Some(platform) => Identity::new("", attribute(platform, "name"), attribute(device, "name")),
        None => Identity::new(
            attribute(device, "backend"),
            attribute(device, "platform"),
            attribute(device, "device"),
        ),
    };
    devices.close();
    for test in device
        .descendants()
        .filter(|node| node.has_attribute("unit"))
    {
        let section = test
            .attribute("display")
            .or(test.attribute("name"))
            .unwrap_or(test.tag_name().name());
        let section = shortened(section);
        let unit = attribute(test, "unit");
        let rows = test.children().filter(Node::is_element);
        let rows = rows.map(|row| (row, row.attribute("name").unwrap_or(row.tag_name().name())));
        let is_latency =
            test.has_tag_name("kernel_launch_latency") && test.first_element_child().is_none();
        for (row, label) in rows.chain(is_latency.then_some((test, names::DISPATCH))) {
            if matches!(attribute(row, "status"), "unsupported" | "skipped") {
                continue;
            }
            let value = match row.text().unwrap_or_default().trim() {
                text if text.is_empty() || cells::is_not_finite(text) => None,
                text => Some(text.parse().map_err(|_| {
                    format!("{} in {} is not a number", quoted(text), quoted(section))
                })?),
            };
            devices.add(
                &identity,
                Reading {
                    section,
                    label,
                    unit,
                    value,
                },
            );
        }
    }
    Ok(())
}
