//! How many bits a vector instruction reads, and whether they are more than one element, as MAQAO counts.

use iced_x86::{Instruction, OpKind, Register};

#[derive(Debug, Clone, Copy)]
pub struct Width {
    pub bits: u32,
    pub packed: bool,
}

impl Width {
    pub fn scalar(bits: u32) -> Self {
        Self {
            bits,
            packed: false,
        }
    }

    fn packed(bits: u32) -> Self {
        Self { bits, packed: true }
    }
}

/// The explicit register operands, destination first.
pub fn registers(instruction: &Instruction) -> impl DoubleEndedIterator<Item = Register> {
    let operands = (0..instruction.op_count())
        .filter(|operand| instruction.op_kind(*operand) == OpKind::Register);
    operands.map(|operand| instruction.op_register(operand))
}

/// The size of the first register operand in AT&T order, or else of the memory operand.
pub fn source_bits(instruction: &Instruction) -> u32 {
    registers(instruction)
        .next_back()
        .map_or_else(|| memory_bits(instruction), bits)
}

fn bits(register: Register) -> u32 {
    8 * register.size() as u32
}

fn memory_bits(instruction: &Instruction) -> u32 {
    8 * instruction.memory_size().size() as u32
}

/// `None` unless it works on vector data. `name` is its mnemonic in lower case.
pub fn width(instruction: &Instruction, name: &str) -> Option<Width> {
    let name = name.strip_prefix('v').unwrap_or(name);
    // The index of a gather is part of its memory operand, so this is its data register.
    let widest = registers(instruction)
        .filter(|register| register.is_vector_register())
        .map(bits)
        .max();
    if let Some((from, to)) = name
        .strip_prefix("cvt")
        .and_then(|types| types.split_once('2'))
    {
        return conversion(instruction, from.trim_start_matches('t'), to, widest);
    }
    if matches!(name, "zeroupper" | "zeroall") {
        return Some(Width::packed(128));
    }
    let widest = widest?;
    Some(
        one_element(name, widest)
            .map(Width::scalar)
            .or_else(|| part(name, widest))
            .unwrap_or(Width::packed(widest)),
    )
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

fn conversion(
    instruction: &Instruction,
    from: &str,
    to: &str,
    widest: Option<u32>,
) -> Option<Width> {
    match (from, element_bits(from), element_bits(to)) {
        ("ss" | "sd" | "sh", element, _) => element.map(Width::scalar),
        ("si" | "usi", ..) => {
            let integer = registers(instruction).find(|register| register.is_gpr());
            Some(Width::scalar(
                integer.map_or_else(|| memory_bits(instruction), bits),
            ))
        }
        (_, Some(from), Some(to)) if from < to => Some(Width::packed(widest? * from / to)),
        _ => widest.map(Width::packed),
    }
}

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
    } else if starts(&["insert", "extract", "broadcast", "perm2"]) {
        let lanes = [
            ("128", 128),
            ("32x2", 64),
            ("32x4", 128),
            ("64x2", 128),
            ("32x8", 256),
            ("64x4", 256),
        ];
        lanes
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
