//! How many bits of vector data an instruction reads, as MAQAO counts them.

use super::operation::Operation;
use crate::binary::instruction::Width;

/// Instructions that move a part of a register, by the start of their names.
const MOVES_OF_PARTS: [&str; 4] = ["insert", "extract", "broadcast", "perm2"];
/// The bits of that part, by the end of their names.
const PARTS: [(&str, u32); 6] = [
    ("128", 128),
    ("32x2", 64),
    ("32x4", 128),
    ("64x2", 128),
    ("32x8", 256),
    ("64x4", 256),
];

/// `None` unless it works on vector data.
pub fn width(operation: &Operation) -> Option<Width> {
    let name = operation.stem();
    let widest = operation.widest_vector_bits();
    if let Some(types) = name.strip_prefix("cvt")
        && let Some((from, to)) = types.split_once('2')
    {
        // A further `t` only says that it truncates.
        return conversion(operation, from.trim_start_matches('t'), to, widest);
    }
    if matches!(name, "zeroupper" | "zeroall") {
        return Some(Width::packed(128));
    }
    let widest = widest?;
    if let Some(bits) = one_element(name, widest) {
        return Some(Width::scalar(bits));
    }
    Some(part(name, widest).unwrap_or(Width::packed(widest)))
}

fn element_bits(suffix: &str) -> Option<u32> {
    match suffix {
        "b" => Some(8),
        "w" | "uw" | "sh" | "ph" => Some(16),
        "d" | "dq" | "udq" | "ss" | "ps" | "psx" => Some(32),
        "q" | "qq" | "uqq" | "sd" | "pd" => Some(64),
        _ => None,
    }
}

fn conversion(operation: &Operation, from: &str, to: &str, widest: Option<u32>) -> Option<Width> {
    match (from, element_bits(from), element_bits(to)) {
        ("ss" | "sd" | "sh", element, _) => element.map(Width::scalar),
        ("si" | "usi", ..) => {
            let integer = operation.registers().find(|register| register.is_general());
            let bits = integer.map_or(operation.memory_bits, |register| register.bits);
            Some(Width::scalar(bits))
        }
        (_, Some(from), Some(to)) if from < to => Some(Width::packed(widest? * from / to)),
        _ => widest.map(Width::packed),
    }
}

/// The bits of the element, for instructions that read only one.
fn one_element(name: &str, widest: u32) -> Option<u32> {
    let after = |prefix| name.strip_prefix(prefix).and_then(element_bits);
    match name {
        "insertps" | "extractps" => Some(32),
        "movlpd" | "movhpd" => Some(64),
        "movddup" if widest == 128 => Some(64),
        "movw" | "movd" | "movq" => after("mov"),
        // Integer instructions such as pminsd only look like scalar ones.
        _ if name.starts_with('p') => ["pinsr", "pextr", "pbroadcast"].into_iter().find_map(after),
        _ => ["ss", "sd", "sh"]
            .into_iter()
            .find(|suffix| name.ends_with(suffix))
            .and_then(element_bits),
    }
}

/// Instructions that read a part of their widest register.
fn part(name: &str, widest: u32) -> Option<Width> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    if matches!(name, "movlps" | "movhps" | "movlhps" | "movhlps") {
        Some(Width::packed(64))
    } else if starts(&["unpck", "punpck", "palignr"]) {
        let takes_one =
            widest == 128 && (name.ends_with("pd") || name.ends_with("qdq") || name == "palignr");
        Some(Width {
            bits: widest / 2,
            packed: !takes_one,
        })
    } else if starts(&MOVES_OF_PARTS) {
        PARTS
            .into_iter()
            .find(|(suffix, _)| name.ends_with(suffix))
            .map(|(_, bits)| Width::packed(bits))
    } else {
        let (from, to) = name
            .strip_prefix("pmovzx")
            .or(name.strip_prefix("pmovsx"))?
            .split_at_checked(1)?;
        Some(Width::packed(
            widest * element_bits(from)? / element_bits(to)?,
        ))
    }
}
