//! What an AArch64 instruction reads and writes, and its part in a chain of results.

use super::{
    arithmetic,
    control::Control,
    formula,
    operation::{Kind, Operand, Operation, Register},
    transfer::{self, Transfer},
};
use crate::binary::{
    dataflow::{
        Address, Advance, Dataflow, FIRST_MASK, FIRST_VECTOR, FLAGS, Input, Role, STACK_POINTER,
    },
    instruction::RegisterSet,
};

/// They have no result but the flags.
const COMPARES: [&str; 12] = [
    "cmp", "cmn", "tst", "ccmp", "ccmn", "fcmp", "fcmpe", "fccmp", "fccmpe", "ptest", "ctermeq",
    "ctermne",
];
const SET_FLAGS_TOO: [&str; 8] = [
    "adds", "subs", "ands", "bics", "negs", "adcs", "sbcs", "ptrues",
];

// By the start of their names.
const WITHOUT_RESULT: [&str; 6] = ["prf", "msr", "sys", "dc", "ic", "wrffr"];
const READ_FLAGS: [&str; 12] = [
    "b.", "bc.", "cs", "cinc", "cinv", "cneg", "fcsel", "ccm", "fccm", "adc", "sbc", "ngc",
];
/// They compute with the register that gets the result, and name it only once.
const ACCUMULATES: [&str; 46] = [
    "fmla", "fmls", "fnml", "fcmla", "fmmla", "bfml", "bfmm", "bfdot", "mla", "mls", "cmla",
    "smlal", "smlsl", "umlal", "umlsl", "sqdml", "sqrdml", "sdot", "udot", "usdot", "sudot",
    "smmla", "ummla", "saba", "uaba", "sadalp", "uadalp", "ssra", "usra", "srsra", "ursra", "sli",
    "sri", "movk", "bfi", "bfxil", "bit", "bif", "bsl", "tbx", "ins", "inc", "dec", "sqinc",
    "uqinc", "uqdec",
];
const MULTIPLIES_RESULT: [&str; 6] = ["fmad", "fmsb", "fnmad", "fnmsb", "mad", "msb"];
const MOVES: [&str; 7] = ["mov", "fmov", "dup", "umov", "smov", "sxtw", "uxtw"];
const PASSES: [&str; 6] = ["csel", "fcsel", "sel", "bit", "bif", "bsl"];
const ORDERS: [&str; 9] = [
    "cm", "fcm", "fac", "fmax", "fmin", "smax", "smin", "umax", "umin",
];
const TALLIES: [&str; 17] = [
    "add", "adc", "sub", "sbc", "inc", "dec", "and", "orr", "eor", "bic", "cinc", "csinc", "saddw",
    "uaddw", "sqinc", "uqinc", "uqdec",
];

/// `used_as` is the size of the numbers in the register that it loads or stores.
pub fn of(operation: &Operation, transfer: Option<&Transfer>, used_as: Option<u32>) -> Dataflow {
    let mut dataflow = Dataflow {
        reads: reads(operation, transfer),
        writes: numbers(results(operation, transfer)),
        access: transfer.and_then(|it| it.access(operation, used_as)),
        formula: formula::of(operation, transfer),
        role: role(operation, transfer),
        stack_growth: 0,
        advance: transfer::advance(operation),
    };
    if sets_flags(operation) {
        dataflow.writes = dataflow.writes.with(FLAGS);
    }
    // Such a formula would be taken for the value of the flags.
    let has_result = !results(operation, transfer)
        .iter()
        .all(|it| it.kind == Kind::Zero);
    dataflow
        .formula
        .take_if(|_| !has_result && transfer.is_none_or(|it| it.loads));
    if Control::of(operation).is_call() {
        dataflow.reads = RegisterSet::default();
        dataflow.writes = scratch();
    }
    with_stack_growth(dataflow)
}

/// What a callee need not keep, by the procedure call standard: all but `x19` to `x29` and `d8` to
/// `d15`. The number of `x4` is 31.
fn scratch() -> RegisterSet {
    let general = (0..=18).filter(|it| *it != STACK_POINTER).chain([30, 31]);
    let vectors = (0..8).chain(16..32).map(|it| FIRST_VECTOR + it);
    RegisterSet::of(general.chain(vectors).chain(FIRST_MASK..=FLAGS))
}

fn with_stack_growth(mut dataflow: Dataflow) -> Dataflow {
    if let Some(Advance {
        register: STACK_POINTER,
        by: Input::Constant(bytes),
    }) = dataflow.advance
    {
        dataflow.stack_growth = -bytes;
        dataflow.advance = None;
    } else if dataflow.writes.contains(STACK_POINTER)
        && let Some(Input::Address(Address {
            base: Some(STACK_POINTER),
            displacement,
            ..
        })) = dataflow.formula.map(|it| it.left)
    {
        dataflow.stack_growth = -displacement;
        dataflow.reads = dataflow.reads.without(STACK_POINTER);
        dataflow.writes = dataflow.writes.without(STACK_POINTER);
        dataflow.formula = None;
    }
    dataflow
}

pub fn numbers(registers: impl IntoIterator<Item = Register>) -> RegisterSet {
    RegisterSet::of(registers.into_iter().filter_map(Register::number))
}

pub fn results(operation: &Operation, transfer: Option<&Transfer>) -> Vec<Register> {
    let first = || Vec::from_iter(operation.register(0));
    match transfer {
        Some(_) if transfer::is_exclusive_store(operation) => first(),
        Some(it) if operation.name.starts_with("cas") => {
            operation.registers().take(it.registers.len()).collect()
        }
        Some(it) if !operation.name.starts_with("st") => it.registers.clone(),
        None if computes(operation) => first(),
        _ => Vec::new(),
    }
}

/// Whether its first operand gets a result.
fn computes(operation: &Operation) -> bool {
    Control::of(operation) == Control::Next
        && !operation.is_any(&COMPARES)
        && !operation.starts_with(&WITHOUT_RESULT)
}

/// Whether its first operand is an input.
pub fn reads_first(operation: &Operation) -> bool {
    let fills_a_further_lane = operation.registers().next().and_then(|it| it.lane) > Some(0);
    let merges = operation.registers().any(|it| it.merges);
    let is_vector_with_constant = operation.is_any(&["orr", "bic"])
        && matches!(operation.operands.get(1), Some(Operand::Immediate(_)));
    !computes(operation)
        || fills_a_further_lane
        || is_vector_with_constant
        || merges && operation.is_any(&["mov", "fmov"])
        || operation.starts_with(&ACCUMULATES)
        || operation.is_any(&MULTIPLIES_RESULT)
        || operation.name.ends_with("n2") && !operation.name.starts_with("trn")
}

fn reads(operation: &Operation, transfer: Option<&Transfer>) -> RegisterSet {
    let is_input = match transfer {
        Some(transfer) => transfer.stores || transfer.registers[0].lane > Some(0),
        None => reads_first(operation),
    };
    let skipped = match transfer {
        Some(_) if !is_input => return RegisterSet::default(),
        _ => usize::from(!is_input || transfer::is_exclusive_store(operation)),
    };
    // A predicate that only switches lanes off adds nothing to a result.
    let works_on_predicates =
        operation.is_any(&["sel", "mov"]) || operation.registers().all(|it| it.kind != Kind::Sve);
    let inputs = operation.registers_from(skipped);
    let reads = numbers(inputs.filter(|it| it.kind != Kind::Predicate || works_on_predicates));
    if operation.starts_with(&READ_FLAGS) {
        reads.with(FLAGS)
    } else {
        reads
    }
}

fn sets_flags(operation: &Operation) -> bool {
    let gives_predicate = (operation.register(0)).is_some_and(|it| it.kind == Kind::Predicate);
    operation.is_any(&COMPARES)
        || operation.is_any(&SET_FLAGS_TOO)
        || gives_predicate && operation.starts_with(&["while", "cmp", "pnext", "pfirst"])
}

fn role(operation: &Operation, transfer: Option<&Transfer>) -> Role {
    let merges = operation.registers().any(|it| it.merges);
    if let Some(arithmetic) = arithmetic::of(operation) {
        let addends = arithmetic::addends(operation, reads_first(operation));
        Role::Arithmetic {
            arithmetic,
            addends,
        }
    } else if Control::of(operation).is_call() {
        Role::Call {
            argument: FIRST_VECTOR,
        }
    } else if operation.is_any(&PASSES) || merges && operation.name == "mov" {
        Role::Pass
    } else if transfer.is_some() || operation.starts_with(&MOVES) || sets_frame_pointer(operation) {
        Role::Move
    } else if operation.starts_with(&TALLIES) {
        Role::Tally
    } else if operation.is_any(&COMPARES) || operation.starts_with(&ORDERS) {
        Role::Compare
    } else if operation.is_any(&["fcvt", "fcvtl", "fcvtl2", "fcvtn", "fcvtn2"]) {
        Role::Pass
    } else if operation.starts_with(&["sdiv", "udiv"]) {
        Role::IntegerDivide
    } else {
        Role::Other
    }
}

fn sets_frame_pointer(operation: &Operation) -> bool {
    operation.text.starts_with("add x29, sp, #")
}
