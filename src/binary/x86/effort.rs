//! The flops and bytes of an x86-64 instruction.

use super::{arithmetic, operation::Operation};
use crate::binary::instruction::{Amount, Effort, Mask, Masked};

/// Their work is set by the configuration of the tiles or of the saved state.
const OF_UNKNOWN_SIZE: [&str; 6] = ["tdp", "tcmm", "tileload", "tilestore", "xsave", "xrstor"];
/// They name memory, but move no data to or from a register.
const CACHE_CONTROL: [&str; 6] = [
    "prefetch",
    "clflush",
    "clwb",
    "cldemote",
    "gatherpf",
    "scatterpf",
];
/// Besides arithmetic, those whose operand in memory has one element for each lane of the mask.
const LANE_BY_LANE: [&str; 30] = [
    "mova",
    "movu",
    "movdq",
    "movs",
    "pmov",
    "cvt",
    "compress",
    "pcompress",
    "expand",
    "pexpand",
    "blendm",
    "pblendm",
    "cmp",
    "pcmp",
    "ptest",
    "min",
    "max",
    "pmin",
    "pmax",
    "and",
    "or",
    "xor",
    "pand",
    "por",
    "pxor",
    "pternlog",
    "padd",
    "psub",
    "pmull",
    "pabs",
];

pub fn of(operation: &Operation) -> Effort {
    if operation.stem_starts_with(&OF_UNKNOWN_SIZE) {
        return Effort::Unknown;
    }
    if operation.stem_starts_with(&CACHE_CONTROL) {
        return Effort::Fixed(Amount::default());
    }
    let whole = Amount {
        flops: arithmetic::of(operation).map_or(0, |arithmetic| arithmetic.flops),
        ..moved(operation, operation.memory_bits)
    };
    if operation.repeats {
        let ends_early = operation.stem_starts_with(&["cmps", "scas"]);
        return if ends_early {
            Effort::Unknown
        } else {
            Effort::Repeated(whole)
        };
    }
    let masked = gather(operation)
        .or_else(|| masked_move(operation))
        .or_else(|| under_mask_register(operation, whole));
    masked.map_or(Effort::Fixed(whole), Effort::Masked)
}

/// So many bits, in each direction in which the instruction uses memory.
fn moved(operation: &Operation, bits: u32) -> Amount {
    Amount {
        flops: 0,
        bytes_loaded: if operation.loads { bits / 8 } else { 0 },
        bytes_stored: if operation.stores { bits / 8 } else { 0 },
    }
}

/// Or a scatter. It has as many lanes as both its data and its indices have.
fn gather(operation: &Operation) -> Option<Masked> {
    let indices = operation
        .address_registers()
        .find(|register| register.is_vector())?;
    let (_, types) =
        (operation.name.split_once("gather")).or(operation.name.split_once("scatter"))?;
    let index_bits = if types.starts_with('q') { 64 } else { 32 };
    let lane_bits = operation.element_bits;
    let mask = match operation.mask {
        Some(register) => Mask::Bits { register },
        None => Mask::Signs {
            register: operation.register(2)?.vector_number()?,
            lane_bits,
        },
    };
    let data_lanes = operation.widest_vector_bits()?.checked_div(lane_bits)?;
    Some(Masked {
        mask,
        lanes: data_lanes.min(indices.bits / index_bits),
        per_lane: moved(operation, lane_bits),
        always: Amount::default(),
    })
}

/// The masked loads and stores that are older than mask registers.
fn masked_move(operation: &Operation) -> Option<Masked> {
    let (lane_bits, mask_position) = match operation.stem() {
        "maskmovps" | "pmaskmovd" => (32, 1),
        "maskmovpd" | "pmaskmovq" => (64, 1),
        "maskmovdqu" => (8, 2),
        _ => return None,
    };
    let mask = operation.register(mask_position)?;
    Some(Masked {
        mask: Mask::Signs {
            register: mask.vector_number()?,
            lane_bits,
        },
        lanes: mask.bits / lane_bits,
        per_lane: moved(operation, lane_bits),
        always: Amount::default(),
    })
}

/// `None` also where the mask changes neither flops nor bytes.
fn under_mask_register(operation: &Operation, whole: Amount) -> Option<Masked> {
    let mask = Mask::Bits {
        register: operation.mask?,
    };
    let arithmetic = arithmetic::of(operation);
    let moves_lanes = (operation.loads || operation.stores)
        && !operation.broadcasts
        && !operation.name.ends_with("dup")
        && (arithmetic.is_some() || operation.stem_starts_with(&LANE_BY_LANE));
    let lanes = match arithmetic {
        Some(arithmetic) => arithmetic.lanes,
        None if moves_lanes => operation.memory_bits.checked_div(operation.element_bits)?,
        None => return None,
    };
    let bits_by_lane = if moves_lanes {
        operation.memory_bits
    } else {
        0
    };
    Some(Masked {
        mask,
        lanes,
        per_lane: Amount {
            flops: whole.flops / lanes,
            ..moved(operation, bits_by_lane / lanes)
        },
        always: moved(operation, operation.memory_bits - bits_by_lane),
    })
}
