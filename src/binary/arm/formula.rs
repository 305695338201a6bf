//! The integer arithmetic of AArch64 from which compilers make addresses.

use super::{
    operation::{Kind, Modifier, Operand, Operation, Register, bits_of},
    transfer::Transfer,
};
use crate::binary::dataflow::{Address, Formula, Input, Operator, THREAD_POINTER};

/// An `orr` of less than this is an addition to a number whose lowest bits are known to be clear.
const SMALL_OFFSET: i64 = 64;

pub fn of(operation: &Operation, transfer: Option<&Transfer>) -> Option<Formula> {
    if let Some(transfer) = transfer {
        return of_transfer(transfer);
    }
    let target = operation.register(0)?;
    let is_partial = target.lane.is_some() || operation.registers().any(|it| it.merges);
    // Arithmetic under a predicate is taken to have all lanes on, but a copy under one chooses.
    if target.kind == Kind::Predicate || is_partial && operation.name.contains("mov") {
        return None;
    }
    let is_predicate = |it: &&Operand| it.registers().iter().any(|it| it.kind == Kind::Predicate);
    let operands = Vec::from_iter(
        operation.operands[1..]
            .iter()
            .filter(|it| !is_predicate(it)),
    );
    let at = |position: usize| input(operands.get(position)?, operands.get(position + 1).copied());
    let constant = |position| match at(position)? {
        Input::Constant(constant) => Some(constant),
        _ => None,
    };
    let power_of_two = |position| {
        let bits = constant(position).filter(|it| (0..63).contains(it))?;
        Some(Input::Constant(1 << bits))
    };
    let own = Input::Register(target.number()?);
    let vector_bytes = i64::from(operation.sve_bits / 8);
    let in_bytes = |position, unit: i64| Some(Input::Constant(constant(position)? * unit));
    let plus = |product: Formula, addend| Formula {
        plus: Some(addend),
        ..product
    };
    use Operator::*;
    Some(match operation.name.as_str() {
        "mov" | "movi" | "movprfx" | "dup" | "fmov" | "adr" | "adrp" if operands.len() == 1 => {
            Formula::copy(at(0)?)
        }
        "sxtw" | "uxtw" => Formula::copy(at(0)?),
        "and" if constant(1)? == i64::from(u32::MAX) => Formula::copy(at(0)?),
        "movk" => match operands.get(1) {
            Some(Operand::Modifier(shift)) => Formula::of(Insert(shift.amount), own, at(0)?),
            _ => Formula::of(Insert(0), own, at(0)?),
        },
        "mrs" if operation.text.to_lowercase().ends_with("tpidr_el0") => {
            Formula::copy(Input::Register(THREAD_POINTER))
        }
        "add" | "adds" => sum(at(0)?, at(1)?),
        "sub" | "subs" => match at(1)? {
            Input::Constant(constant) => sum(at(0)?, Input::Constant(constant.wrapping_neg())),
            right => Formula::of(Subtract, at(0)?, right),
        },
        "orr" if operands.len() == 2 && (0..SMALL_OFFSET).contains(&constant(1)?) => {
            sum(at(0)?, at(1)?)
        }
        "addvl" => sum(at(0)?, in_bytes(1, vector_bytes)?),
        "addpl" => sum(at(0)?, in_bytes(1, vector_bytes / 8)?),
        "rdvl" => Formula::copy(in_bytes(0, vector_bytes)?),
        "neg" => Formula::of(Multiply, at(0)?, Input::Constant(-1)),
        "mvn" => Formula::of(Subtract, Input::Constant(-1), at(0)?),
        "mul" | "smull" | "umull" => Formula::of(Multiply, at(0)?, at(1)?),
        "madd" | "smaddl" | "umaddl" => plus(Formula::of(Multiply, at(0)?, at(1)?), at(2)?),
        "mla" => plus(Formula::of(Multiply, at(0)?, at(1)?), own),
        "mad" => plus(Formula::of(Multiply, own, at(0)?), at(1)?),
        "lsl" | "shl" => Formula::of(Multiply, at(0)?, power_of_two(1)?),
        // A shift of the lowest bits. With fewer than a word's, it takes a remainder.
        "sbfiz" | "ubfiz" if constant(2)? >= 31 => Formula::of(Multiply, at(0)?, power_of_two(1)?),
        "asr" | "lsr" => Formula::of(Divide, at(0)?, power_of_two(1)?),
        "index" => plus(Formula::of(Multiply, Input::Lane, at(1)?), at(0)?),
        name => match name.split_at_checked(3)? {
            ("cnt", size) => Formula::copy(lanes(operation, size, &operands)?),
            ("inc", size) => Formula::of(Add, own, lanes(operation, size, &operands)?),
            ("dec", size) => Formula::of(Subtract, own, lanes(operation, size, &operands)?),
            _ => return None,
        },
    })
}

/// One register, whole, and of numbers wide enough for an index.
fn of_transfer(transfer: &Transfer) -> Option<Formula> {
    let [register] = transfer.registers[..] else {
        return None;
    };
    if register.lane.is_some() || transfer.element_bits < 32 {
        return None;
    }
    match (transfer.loads, transfer.stores) {
        (true, false) => Some(Formula::copy(Input::Memory)),
        (false, true) => Some(Formula::copy(value_of(register)?)),
        _ => None,
    }
}

/// As an address, so that a slot on the stack is seen to be handed on.
fn sum(left: Input, right: Input) -> Formula {
    match (left, right) {
        (Input::Register(base), Input::Constant(displacement)) => {
            Formula::copy(Input::Address(Address {
                base: Some(base),
                index: None,
                scale: 1,
                displacement,
            }))
        }
        _ => Formula::of(Operator::Add, left, right),
    }
}

/// The number of lanes that `cntd` and its like stand for: all, perhaps times a factor.
fn lanes(operation: &Operation, size: &str, operands: &[&Operand]) -> Option<Input> {
    let factor = match operands {
        [] => 1,
        [Operand::Word(all), Operand::Modifier(times)] if all == "all" => times.amount,
        _ => return None,
    };
    let lanes = operation.sve_bits / bits_of(size)?;
    Some(Input::Constant((lanes * factor).into()))
}

fn input(operand: &Operand, next: Option<&Operand>) -> Option<Input> {
    let shift = match next {
        Some(Operand::Modifier(Modifier { name, amount })) => {
            ["lsl", "sxtw", "uxtw", "sxtx", "uxtx"]
                .contains(name)
                .then_some(*amount)?
        }
        _ => 0,
    };
    let value = match operand {
        Operand::Register(register) => value_of(*register)?,
        Operand::Immediate(constant) => Input::Constant(*constant),
        Operand::Label(address) => Input::Constant(*address as i64),
        _ => return None,
    };
    Some(match value {
        Input::Constant(constant) => Input::Constant(constant.checked_shl(shift)?),
        Input::Register(number) if shift > 0 => Input::Address(Address {
            base: None,
            index: Some(number),
            scale: 1_i64.checked_shl(shift)?,
            displacement: 0,
        }),
        value => value,
    })
}

/// The first lane stands for a number that all lanes share. Any other is not followed.
fn value_of(register: Register) -> Option<Input> {
    let value = register
        .number()
        .map_or(Input::Constant(0), Input::Register);
    (register.lane.is_none() || register.lane == Some(0)).then_some(value)
}
