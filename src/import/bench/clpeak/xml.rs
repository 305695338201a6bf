//! clpeak's XML, of formats 1 and 2.

use super::{Devices, Identity, Reading, names};
use crate::{
    import::{
        Format, ImportError, Source, cells, error::quoted, limits::Limit, patterns::patterns,
    },
    model::Document,
};
use roxmltree::Node;

pub const XML: Format = Format {
    name: "clpeak (XML)",
    recognise,
    parse,
};

/// clpeak nests five deep. The parser recurses, so it is not given much more.
const MAX_DEPTH: usize = 16;

patterns! {
    ROOT = r"(?m)^\s*(<\?xml[^<>]*>\s*)?(<clpeak[\s>])";
    COMMENT = r"(?s)<!--.*?(-->|\z)";
    TAG = r#"^/?([A-Za-z_][A-Za-z0-9_.-]*)(?:[^>"']|"[^"]*"|'[^']*')*>"#;
}

fn recognise(source: &Source) -> bool {
    ROOT.is_match(source.text)
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let text = COMMENT.replace_all(source.text, "");
    check_size(source.path, &text)?;
    let starts: Vec<usize> = ROOT
        .captures_iter(&text)
        .filter_map(|root| Some(root.get(2)?.start()))
        .collect();
    let mut devices = Devices::default();
    for (&start, &end) in starts
        .iter()
        .zip(starts.iter().skip(1).chain([&text.len()]))
    {
        let element = first_element(&text[start..end]);
        if element.was_cut_off {
            devices.warn(format!(
                "{}: the XML is cut off; the readings before the cut were read.",
                source.path
            ));
        }
        if element.xml.is_empty() {
            continue;
        }
        let tree = roxmltree::Document::parse(&element.xml).map_err(|error| {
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
    devices.into_document(source.path)
}

/// The parser holds every node, and compares each of a tag's attributes with the others.
fn check_size(path: &str, text: &str) -> Result<(), ImportError> {
    let mut nodes = 0;
    for piece in text.split('<') {
        let tag = TAG.find(piece).map_or("", |tag| tag.as_str());
        let attributes = tag.matches('=').count();
        Limit::WordsInATag.check(path, attributes)?;
        nodes += 1 + attributes;
    }
    Limit::Nodes.check(path, nodes)
}

struct Element {
    xml: String,
    was_cut_off: bool,
}

/// The element that starts the text. One that is cut off ends after its last whole child, with the
/// end tags it lacks.
fn first_element(text: &str) -> Element {
    let mut open: Vec<&str> = Vec::new();
    let mut whole_to = 0;
    let mut open_there = Vec::new();
    let mut offset = 1;
    for piece in text.split('<').skip(1) {
        let Some(tag) = TAG.captures(piece).filter(|_| open.len() < MAX_DEPTH) else {
            break;
        };
        let (whole_tag, [name]) = tag.extract();
        let is_end = piece.starts_with('/');
        if is_end {
            open.pop();
        }
        if is_end || whole_tag.ends_with("/>") {
            whole_to = offset + whole_tag.len();
            open_there.clone_from(&open);
            if open.is_empty() {
                break;
            }
        } else {
            open.push(name);
        }
        offset += piece.len() + 1;
    }
    let mut xml = text[..whole_to].to_owned();
    for name in open_there.iter().rev() {
        xml += &format!("</{name}>");
    }
    Element {
        was_cut_off: xml.is_empty() || !open_there.is_empty(),
        xml,
    }
}

fn attribute<'a>(node: Node<'a, '_>, name: &str) -> &'a str {
    shortened(node.attribute(name).unwrap_or_default())
}

fn shortened(name: &str) -> &str {
    &name[..name.floor_char_boundary(cells::LONGEST_HEADING)]
}

/// A `run` of format 2, which names things in attributes, or a `device` of format 1, which names
/// them in tags.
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
