//! The integer arithmetic of x86-64 from which compilers make addresses.

use super::operation::{Operand, Operation};
use crate::binary::dataflow::{Address, Formula, Input, Operator, THREAD_POINTER};

/// An `or` of less than this is an addition to a number whose lowest bits are known to be clear.
const SMALL_OFFSET: i64 = 64;

pub fn of(operation: &Operation) -> Option<Formula> {
    if operation.name == "cdqe" {
        return Some(Formula::copy(Input::Register(0)));
    }
    let writes_part = operation.register(0).is_some_and(|target| target.bits < 32);
    if writes_part || !operation.writes_first || operation.mask.is_some() {
        return None;
    }
    let last = operation.operands.len().checked_sub(1)?;
    let right = input(operation, last)?;
    let left = input(operation, last.saturating_sub(1))?;
    let formula = |operator, right| Some(Formula::of(operator, left, right));
    let power_of_two = || match right {
        Input::Constant(bits @ 0..63) => Some(Input::Constant(1 << bits)),
        _ => None,
    };
    let is_twice = matches!((left, right), (Input::Register(a), Input::Register(b)) if a == b);
    match operation.stem() {
        "lea" => Some(Formula::copy(Input::Address(address(operation)?))),
        "xor" | "pxor" | "pxord" | "pxorq" | "xorps" | "xorpd" if is_twice => {
            Some(Formula::copy(Input::Constant(0)))
        }
        "add" | "paddd" | "paddq" => formula(Operator::Add, right),
        "sub" | "psubd" | "psubq" => formula(Operator::Subtract, right),
        "inc" => formula(Operator::Add, Input::Constant(1)),
        "dec" => formula(Operator::Add, Input::Constant(-1)),
        "neg" => formula(Operator::Multiply, Input::Constant(-1)),
        "not" => Some(Formula::of(Operator::Subtract, Input::Constant(-1), right)),
        "or" if matches!(right, Input::Constant(0..SMALL_OFFSET)) => formula(Operator::Add, right),
        "imul" | "pmulld" | "pmullq" | "pmuldq" if last > 0 => formula(Operator::Multiply, right),
        "shl" | "sal" | "pslld" | "psllq" => formula(Operator::Multiply, power_of_two()?),
        "sar" | "shr" => formula(Operator::Divide, power_of_two()?),
        _ if copies(operation) => Some(Formula::copy(right)),
        _ => None,
    }
}

fn copies(operation: &Operation) -> bool {
    let whole = [
        "movap",
        "movup",
        "movdq",
        "pmovsxdq",
        "pmovzxdq",
        "pbroadcastd",
        "pbroadcastq",
    ];
    match operation.stem() {
        "mov" | "movsxd" | "movd" | "movq" | "broadcastss" | "broadcastsd" => true,
        "movsd" | "movss" => operation.memory_bits > 0,
        // From memory these are a vector of small constants, or numbers that we do not follow.
        "pmovsxbd" | "pmovsxbq" | "pmovsxwd" | "pmovsxwq" => operation.loads,
        _ => operation.stem_starts_with(&whole),
    }
}

fn input(operation: &Operation, position: usize) -> Option<Input> {
    match operation.operands[position] {
        Operand::Register(register) => register.number().map(Input::Register),
        Operand::Relative(_) | Operand::Memory { .. } => Some(Input::Memory),
        Operand::Immediate { value, bits: 64 } => Some(Input::Constant(value as i64)),
        Operand::Immediate { value, .. } => Some(Input::Constant((value as i32).into())),
        Operand::Other => None,
    }
}

/// Of its operand in memory.
pub fn address(operation: &Operation) -> Option<Address> {
    let thread_pointer = operation.is_thread_local.then_some(THREAD_POINTER);
    operation
        .operands
        .iter()
        .find_map(|operand| match *operand {
            Operand::Relative(address) => Some(Address {
                base: None,
                index: None,
                scale: 1,
                displacement: address as i64,
            }),
            Operand::Memory {
                base,
                index,
                scale,
                displacement,
            } => Some(Address {
                base: base.and_then(|base| base.number()).or(thread_pointer),
                index: index.and_then(|index| index.number()),
                scale: scale.into(),
                displacement: displacement as i64,
            }),
            _ => None,
        })
}
