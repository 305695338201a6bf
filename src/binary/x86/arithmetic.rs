//! Which x86-64 instructions are floating-point arithmetic, and how many flops they do.

use super::operation::{Operand, Operation};
use crate::binary::instruction::{Arithmetic, ArithmeticKind};

/// x87 computes in this precision, whatever it loads.
const EXTENDED_BITS: u32 = 80;

pub fn of(operation: &Operation) -> Option<Arithmetic> {
    if operation.is_x87 {
        return x87(operation.name);
    }
    let register_bits = operation.widest_vector_bits()?;
    let name = operation.stem();
    let (verb, suffix) = name.split_at_checked(name.len().checked_sub(2)?)?;
    let precision_bits = match suffix {
        "ph" | "sh" => 16,
        "ps" | "ss" => 32,
        "pd" | "sd" => 64,
        _ => return None,
    };
    // The lane of a complex number holds both its parts.
    let is_complex = matches!(verb, "fmaddc" | "fcmaddc" | "fmulc" | "fcmulc");
    let lane_bits = precision_bits * if is_complex { 2 } else { 1 };
    let is_packed = suffix.starts_with('p');
    let lanes = if is_packed {
        register_bits / lane_bits
    } else {
        1
    };
    let kind = kind(verb)?;
    let flops = match verb {
        "dp" => dot_product_flops(operation, precision_bits) * register_bits / 128,
        "dpbf16" => 4 * lanes,
        "fmulc" | "fcmulc" => 6 * lanes,
        "fmaddc" | "fcmaddc" | "4fmadd" | "4fnmadd" => 8 * lanes,
        _ if kind == ArithmeticKind::FusedMultiplyAdd => 2 * lanes,
        _ => lanes,
    };
    Some(Arithmetic {
        kind,
        precision_bits,
        lanes,
        flops,
    })
}

fn kind(verb: &str) -> Option<ArithmeticKind> {
    // The digits are the order of the operands, or the accuracy of an estimate.
    Some(
        match verb.trim_end_matches(|last: char| last.is_ascii_digit()) {
            "add" | "sub" | "addsub" | "hadd" | "hsub" => ArithmeticKind::Add,
            "mul" => ArithmeticKind::Multiply,
            "fmadd" | "fmsub" | "fnmadd" | "fnmsub" | "fmaddsub" | "fmsubadd" => {
                ArithmeticKind::FusedMultiplyAdd
            }
            "div" | "sqrt" => ArithmeticKind::Divide,
            "rcp" | "rsqrt" | "dp" | "dpbf" | "fmulc" | "fcmulc" | "fmaddc" | "fcmaddc"
            | "4fmadd" | "4fnmadd" => ArithmeticKind::Other,
            _ => return None,
        },
    )
}

/// In each 128 bits. The upper half of the immediate chooses the products that are added up.
fn dot_product_flops(operation: &Operation, precision_bits: u32) -> u32 {
    let Some(Operand::Immediate { value, .. }) = operation.operands.last() else {
        return 0;
    };
    let every_lane = (1 << (128 / precision_bits)) - 1;
    let products = (value >> 4 & every_lane).count_ones();
    (2 * products).saturating_sub(1)
}

fn x87(name: &str) -> Option<Arithmetic> {
    // An `i` takes an integer, an `r` swaps the operands and a `p` pops the stack.
    let verb = name.strip_prefix("fi").or(name.strip_prefix('f'))?;
    let kind = match verb.trim_end_matches(['p', 'r']) {
        "add" | "sub" => ArithmeticKind::Add,
        "mul" => ArithmeticKind::Multiply,
        "div" | "sqrt" => ArithmeticKind::Divide,
        _ => return None,
    };
    Some(Arithmetic {
        kind,
        precision_bits: EXTENDED_BITS,
        lanes: 1,
        flops: 1,
    })
}
