//! Which AArch64 instructions are floating-point arithmetic, and how many flops they do.

use super::operation::{Kind, Operation};
use crate::binary::{
    dataflow::Addends,
    instruction::{Arithmetic, ArithmeticKind, RegisterSet},
};

pub fn of(operation: &Operation) -> Option<Arithmetic> {
    let (kind, flops_a_lane) = kind(&operation.name)?;
    // A sum over the lanes has a scalar result.
    let numbers = match operation.name.as_str() {
        "faddv" | "fadda" => operation.registers().last()?,
        _ => operation.register(0)?,
    };
    let lanes = numbers.lanes();
    Some(Arithmetic {
        kind,
        precision_bits: numbers.element_bits,
        lanes,
        flops: flops_a_lane * lanes - u32::from(operation.name == "faddv"),
    })
}

/// With the flops for each lane of the result.
fn kind(name: &str) -> Option<(ArithmeticKind, u32)> {
    use ArithmeticKind::*;
    Some(match name {
        "fadd" | "fsub" | "fsubr" | "fabd" | "faddp" | "faddv" | "fadda" | "fcadd" => (Add, 1),
        "fmul" | "fnmul" | "fmulx" => (Multiply, 1),
        "fmadd" | "fmsub" | "fnmadd" | "fnmsub" | "fmla" | "fmls" | "fnmla" | "fnmls" | "fmad"
        | "fmsb" | "fnmad" | "fnmsb" | "fcmla" => (FusedMultiplyAdd, 2),
        // These take numbers of half the size.
        _ if ["fmlal", "fmlsl", "bfmlal"]
            .iter()
            .any(|it| name.starts_with(it)) =>
        {
            (FusedMultiplyAdd, 2)
        }
        "fdiv" | "fdivr" | "fsqrt" => (Divide, 1),
        "frecpe" | "frsqrte" | "ftsmul" => (Other, 1),
        "frecps" | "frsqrts" | "ftmad" => (Other, 2),
        "bfdot" | "fmmla" => (Other, 4),
        "bfmmla" => (Other, 8),
        _ => return None,
    })
}

/// `inputs` begins with the result's own register where that is read.
pub fn addends(operation: &Operation, reads_result: bool) -> Addends {
    let inputs = operation.registers_from(usize::from(!reads_result));
    let inputs = Vec::from_iter(inputs.filter(|it| it.kind != Kind::Predicate));
    let is_addend = |position: usize| match operation.name.as_str() {
        "fadd" | "fadda" => true,
        "fsub" | "fcadd" | "fmla" | "fmls" | "fcmla" => position == 0,
        "fsubr" => position == 1,
        "fmadd" | "fmsub" | "fmad" | "fmsb" => position == 2,
        _ => position == 0 && operation.starts_with(&["fmlal", "fmlsl", "bfmlal"]),
    };
    let numbers = Vec::from_iter(inputs.iter().filter_map(|it| it.number()));
    // `a + a` doubles a number, and adds no term to it.
    let is_once = |number: &u8| numbers.iter().filter(|it| *it == number).count() == 1;
    let added = (0..numbers.len()).filter(|it| is_addend(*it));
    Addends {
        registers: RegisterSet::of(added.map(|it| numbers[it]).filter(is_once)),
        memory: false,
    }
}
