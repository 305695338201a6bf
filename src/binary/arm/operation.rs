//! One AArch64 instruction, read from the text that Capstone prints. Its structured operands are
//! incomplete for SVE, and the syntax is regular.

use crate::binary::dataflow::{FIRST_MASK, FIRST_VECTOR, STACK_POINTER};

/// The number that `sp` has in an instruction.
const LAST_GENERAL: u8 = 31;
const MODIFIERS: [&str; 14] = [
    "lsl", "lsr", "asr", "ror", "msl", "mul", "sxtb", "sxth", "sxtw", "sxtx", "uxtb", "uxth",
    "uxtw", "uxtx",
];

#[derive(Debug)]
pub struct Operation {
    pub address: u64,
    pub name: String,
    pub operands: Vec<Operand>,
    pub text: String,
    /// The length of an SVE vector.
    pub sve_bits: u32,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Operand {
    Register(Register),
    List(Vec<Register>),
    Immediate(i64),
    /// An address in the file: of a branch, say.
    Label(u64),
    /// A shift, an extension or a multiplier of the operand before it.
    Modifier(Modifier),
    Memory(Memory),
    /// A condition, a pattern, a system register or a floating-point number.
    Word(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Modifier {
    pub name: &'static str,
    pub amount: u32,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Memory {
    pub base: Register,
    pub index: Option<Register>,
    pub shift: u32,
    pub offset: i64,
    /// The offset counts vectors, and not bytes.
    pub is_in_vectors: bool,
    /// The address becomes the base's new value.
    pub writes_back: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Register {
    pub kind: Kind,
    pub index: u8,
    /// Of the part that is named: one lane, or all.
    pub bits: u32,
    pub element_bits: u32,
    pub lane: Option<u32>,
    /// A predicate with `/m`: lanes that are off keep their value.
    pub merges: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    General,
    Zero,
    /// `b0` to `q0`: the low end of a vector register.
    Scalar,
    Neon,
    Sve,
    Predicate,
}

impl Operation {
    pub fn read(address: u64, name: &str, operands: &str, sve_bits: u32) -> Self {
        let read = |text| operand(text, sve_bits);
        Self {
            address,
            name: name.to_owned(),
            operands: at_commas(operands).map(read).collect(),
            text: format!("{name} {operands}").trim_end().to_owned(),
            sve_bits,
        }
    }

    pub fn is_any(&self, names: &[&str]) -> bool {
        names.contains(&self.name.as_str())
    }

    pub fn starts_with(&self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|it| self.name.starts_with(it))
    }

    pub fn register(&self, position: usize) -> Option<Register> {
        match self.operands.get(position)? {
            Operand::Register(register) => Some(*register),
            _ => None,
        }
    }

    /// In order, without those of an address.
    pub fn registers(&self) -> impl Iterator<Item = Register> {
        self.registers_from(0)
    }

    pub fn registers_from(&self, position: usize) -> impl Iterator<Item = Register> {
        let operands = self.operands.iter().skip(position);
        operands
            .take_while(|it| !matches!(it, Operand::Memory(_)))
            .flat_map(Operand::registers)
            .copied()
    }

    pub fn memory(&self) -> Option<Memory> {
        self.operands.iter().find_map(|operand| match operand {
            Operand::Memory(memory) => Some(*memory),
            _ => None,
        })
    }

    pub fn label(&self) -> Option<u64> {
        match self.operands.last()? {
            Operand::Label(address) => Some(*address),
            _ => None,
        }
    }

    pub fn is_scalable(&self) -> bool {
        (self.registers()).any(|it| matches!(it.kind, Kind::Sve | Kind::Predicate))
    }
}

impl Operand {
    pub fn registers(&self) -> &[Register] {
        match self {
            Self::Register(register) => std::slice::from_ref(register),
            Self::List(registers) => registers,
            _ => &[],
        }
    }
}

impl Register {
    /// Its number in a `RegisterSet`, where `sp` and `x4` have changed places.
    pub fn number(self) -> Option<u8> {
        Some(match (self.kind, self.index) {
            (Kind::Zero, _) => return None,
            (Kind::General, LAST_GENERAL) => STACK_POINTER,
            (Kind::General, STACK_POINTER) => LAST_GENERAL,
            (Kind::General, index) => index,
            (Kind::Predicate, index) => FIRST_MASK + index,
            (Kind::Scalar | Kind::Neon | Kind::Sve, index) => FIRST_VECTOR + index,
        })
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::General | Kind::Zero)
    }

    pub fn is_stack_pointer(self) -> bool {
        self.number() == Some(STACK_POINTER)
    }

    /// All lanes of a NEON or SVE register.
    pub fn is_whole_vector(self) -> bool {
        matches!(self.kind, Kind::Neon | Kind::Sve) && self.lane.is_none()
    }

    pub fn lanes(self) -> u32 {
        self.bits / self.element_bits
    }
}

/// Cuts at the commas outside brackets.
fn at_commas(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_cut = move |letter| {
        depth += i32::from(matches!(letter, '[' | '{')) - i32::from(matches!(letter, ']' | '}'));
        letter == ',' && depth == 0
    };
    text.split(is_cut)
        .map(str::trim)
        .filter(|it| !it.is_empty())
}

fn operand(text: &str, sve_bits: u32) -> Operand {
    let known = match text.as_bytes()[0] {
        b'[' => memory(text, sve_bits).map(Operand::Memory),
        b'{' => list(text, sve_bits).map(Operand::List),
        b'#' => integer(&text[1..]).map(Operand::Immediate),
        b'0' => integer(text).map(|it| Operand::Label(it as u64)),
        _ => (register(text, sve_bits).map(Operand::Register))
            .or_else(|| modifier(text).map(Operand::Modifier)),
    };
    known.unwrap_or_else(|| Operand::Word(text.to_owned()))
}

fn integer(text: &str) -> Option<i64> {
    let digits = text.trim_start_matches('-');
    let size = match digits.strip_prefix("0x") {
        Some(hexadecimal) => u64::from_str_radix(hexadecimal, 16).ok()?,
        None => digits.parse().ok()?,
    } as i64;
    Some(if text.starts_with('-') {
        size.wrapping_neg()
    } else {
        size
    })
}

fn modifier(text: &str) -> Option<Modifier> {
    let (name, amount) = text.split_once(" #").unwrap_or((text, "0"));
    Some(Modifier {
        name: MODIFIERS.into_iter().find(|it| *it == name)?,
        amount: integer(amount)?.try_into().ok()?,
    })
}

fn memory(text: &str, sve_bits: u32) -> Option<Memory> {
    let (inside, after) = text[1..].rsplit_once(']')?;
    let mut parts = at_commas(inside);
    let mut memory = Memory {
        base: register(parts.next()?, sve_bits)?,
        index: None,
        shift: 0,
        offset: 0,
        is_in_vectors: false,
        writes_back: after == "!",
    };
    for part in parts {
        match operand(part, sve_bits) {
            Operand::Register(index) => memory.index = Some(index),
            Operand::Immediate(offset) => memory.offset = offset,
            Operand::Modifier(modifier) => memory.shift = modifier.amount,
            _ if part == "mul vl" => memory.is_in_vectors = true,
            _ => return None,
        }
    }
    Some(memory)
}

/// `{v0.2d, v1.2d}`, or `{v0.d, v1.d}[1]` for one lane of each.
fn list(text: &str, sve_bits: u32) -> Option<Vec<Register>> {
    let (inside, lane) = text[1..].split_once('}')?;
    let read = |name| register(&format!("{name}{lane}"), sve_bits);
    at_commas(inside).map(read).collect()
}

fn register(text: &str, sve_bits: u32) -> Option<Register> {
    let (text, qualifier) = text.split_once('/').unwrap_or((text, ""));
    let (text, lane) = match text.split_once('[') {
        Some((name, lane)) => (name, Some(integer(lane.strip_suffix(']')?)? as u32)),
        None => (text, None),
    };
    let (name, arrangement) = text.split_once('.').unwrap_or((text, ""));
    let (letter, index) = match name {
        "sp" => ("x", LAST_GENERAL),
        "wsp" | "wzr" | "xzr" => (&name[..1], LAST_GENERAL),
        _ => {
            let (letter, digits) = name.split_at_checked(1)?;
            let most = if letter == "p" { 15 } else { 31 };
            (letter, digits.parse().ok().filter(|it| *it <= most)?)
        }
    };
    let (count, size) = arrangement.split_at(arrangement.len().saturating_sub(1));
    let element = bits_of(size);
    let named = element.map(|bits| bits * count.parse().unwrap_or(1));
    let (kind, bits) = match letter {
        "w" | "x" if name.ends_with("zr") => (Kind::Zero, bits_of(letter)?),
        "w" | "x" => (Kind::General, bits_of(letter)?),
        "v" => (Kind::Neon, named?),
        "z" if lane.is_some() => (Kind::Sve, named?),
        "z" => (Kind::Sve, sve_bits),
        "p" => (Kind::Predicate, sve_bits / 8),
        _ => (Kind::Scalar, bits_of(letter)?),
    };
    Some(Register {
        kind,
        index,
        bits,
        element_bits: element.unwrap_or(bits),
        lane,
        merges: qualifier == "m",
    })
}

/// By the letter that stands for a size, in a register's name or an instruction's.
pub fn bits_of(letter: &str) -> Option<u32> {
    Some(match letter {
        "b" => 8,
        "h" => 16,
        "s" | "w" => 32,
        "d" | "x" => 64,
        "q" => 128,
        _ => return None,
    })
}
