//! What an AArch64 instruction loads or stores.

use super::operation::{Kind, Operand, Operation, Register, bits_of};
use crate::binary::dataflow::{Access, Address, Advance, Element, Input};

/// They load and store at once. The order of memory and the size follow in the name.
const ATOMICS: [&str; 9] = [
    "add", "clr", "eor", "set", "smax", "smin", "umax", "umin", "swp",
];
/// Of memory tags.
const TAGS: [&str; 8] = [
    "ldg", "ldgm", "stg", "stgm", "st2g", "stzg", "stzgm", "stz2g",
];

pub struct Transfer {
    /// Those that take or give the data.
    pub registers: Vec<Register>,
    /// What each of them takes of memory.
    pub bits_each: u32,
    pub element_bits: u32,
    pub loads: bool,
    pub stores: bool,
    /// One number for all lanes.
    pub broadcasts: bool,
}

impl Transfer {
    pub fn of(operation: &Operation) -> Option<Self> {
        let name = operation.name.as_str();
        let has_place = operation.memory().is_some() || operation.label().is_some();
        if !has_place || !operation.starts_with(&["ld", "st", "swp", "cas"]) || TAGS.contains(&name)
        {
            return None;
        }
        let after_verb = name.strip_prefix("ld").or(name.strip_prefix("st"));
        let is_atomic = |stem: &str| ATOMICS.iter().any(|it| stem.starts_with(it));
        let updates = name.starts_with("cas") || is_atomic(after_verb.unwrap_or(name));
        let mut registers = Vec::from_iter(operation.registers());
        if let Operand::List(list) = &operation.operands[0] {
            registers.truncate(list.len());
        } else if is_exclusive_store(operation) {
            registers.remove(0);
        } else if updates {
            registers.drain(..registers.len() / 2);
        }
        let first = *registers.first()?;
        let broadcasts = name
            .get(2..4)
            .is_some_and(|it| matches!(it, "1r" | "2r" | "3r" | "4r"));
        let element_bits = element_bits(operation, first);
        let bits_each = match name.get(..5) {
            Some("ld1rq") => 128,
            Some("ld1ro") => 256,
            _ if broadcasts => element_bits,
            _ if first.kind == Kind::Predicate => first.bits,
            _ => element_bits * first.lanes(),
        };
        Some(Self {
            registers,
            bits_each,
            element_bits,
            loads: updates || name.starts_with("ld"),
            stores: updates || name.starts_with("st"),
            broadcasts: broadcasts && bits_each == element_bits,
        })
    }

    pub fn bytes(&self) -> u32 {
        self.bits_each / 8 * self.registers.len() as u32
    }

    /// `used_as` is the size of the numbers that other instructions see in its first register.
    pub fn access(&self, operation: &Operation, used_as: Option<u32>) -> Option<Access> {
        let first = self.registers[0];
        let is_gather = operation.memory().is_some_and(|it| {
            it.base.kind == Kind::Sve || it.index.is_some_and(|it| it.kind == Kind::Sve)
        });
        let is_typed = matches!(operation.operands[0], Operand::List(_));
        let element = match used_as {
            _ if first.is_integer() || is_typed => Element::Is(self.element_bits / 8),
            Some(bits) if bits < first.bits => Element::Nominally(bits / 8),
            _ if first.kind == Kind::Scalar && first.bits <= 64 => Element::Is(first.bits / 8),
            _ => Element::Unknown,
        };
        Some(Access {
            address: self.address(operation)?,
            bytes: if is_gather {
                self.element_bits / 8
            } else {
                self.bytes()
            },
            element,
            loads: self.loads,
            stores: self.stores,
            gathered_lanes: is_gather.then(|| first.lanes()),
        })
    }

    fn address(&self, operation: &Operation) -> Option<Address> {
        let Some(memory) = operation.memory() else {
            return Some(Address {
                base: None,
                index: None,
                scale: 1,
                displacement: operation.label()? as i64,
            });
        };
        let unit = if memory.is_in_vectors {
            self.bits_each / 8
        } else {
            1
        };
        Some(Address {
            base: memory.base.number(),
            index: memory.index.and_then(Register::number),
            scale: 1 << memory.shift,
            displacement: memory.offset * i64::from(unit),
        })
    }
}

/// Its first register gets whether it succeeded.
pub fn is_exclusive_store(operation: &Operation) -> bool {
    operation.starts_with(&["stx", "stlx"])
}

/// In memory, where a number may be narrower than in its register.
fn element_bits(operation: &Operation, first: Register) -> u32 {
    let name = operation.name.as_str();
    let last = &name[name.len() - 1..];
    let is_named = match first.kind {
        Kind::Sve => !matches!(name, "ldr" | "str"),
        Kind::General | Kind::Zero => {
            matches!(last, "b" | "h") && name != "ldrab" || name.ends_with("sw")
        }
        _ => false,
    };
    (bits_of(last).filter(|_| is_named)).unwrap_or(first.element_bits)
}

/// How `[x0, #8]!` and `[x0], #8` move their base on.
pub fn advance(operation: &Operation) -> Option<Advance> {
    let memory = operation.memory()?;
    let by = match operation.operands.last()? {
        Operand::Immediate(bytes) => Input::Constant(*bytes),
        Operand::Register(step) => Input::Register(step.number()?),
        _ if memory.writes_back => Input::Constant(memory.offset),
        _ => return None,
    };
    Some(Advance {
        register: memory.base.number()?,
        by,
    })
}
