//! MAQAO's vectorization ratio and vector length use: which instructions count, and how paths are averaged.

use super::{
    flow::Graph,
    lanes::{self, Width},
    nest::Nest,
};
use iced_x86::{
    CpuidFeature, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind,
    Register,
};
use std::collections::HashSet;

/// With more paths, all blocks are taken as one.
const MOST_PATHS: usize = 4;
/// General-purpose instructions that never count, by the start of their names.
const NEVER_COUNTED: [&str; 11] = [
    "nop",
    "reservednop",
    "lea",
    "push",
    "set",
    "prefetch",
    "xchg",
    "cmpxchg",
    "xadd",
    "clflush",
    "clwb",
];

/// The ratio and the length use of a loop's own instructions, in percent.
pub fn metrics(
    graph: &Graph,
    nest: &Nest,
    index: usize,
    vector_bits: Option<u32>,
) -> (Option<f64>, Option<f64>) {
    if nest
        .own_blocks(index)
        .flat_map(|block| graph.code(block))
        .any(is_beyond_the_rule)
    {
        return (None, None);
    }
    let paths = nest
        .paths(graph, index, MOST_PATHS)
        .unwrap_or_else(|| vec![nest.own_blocks(index).collect()]);
    let code = |path: &Vec<usize>| {
        path.iter()
            .flat_map(|block| graph.code(*block))
            .collect::<Vec<_>>()
    };
    let counted: Vec<_> = paths
        .iter()
        .map(|path| eligible(&code(path)))
        .filter(|widths| !widths.is_empty())
        .collect();
    if counted.is_empty() {
        return (None, None);
    }
    let percent = |share: &dyn Fn(&Width) -> f64| {
        let of_path =
            |widths: &Vec<Width>| widths.iter().map(share).sum::<f64>() / widths.len() as f64;
        100.0 * counted.iter().map(of_path).sum::<f64>() / counted.len() as f64
    };
    // Code that is wider than the stated machine did not run on it.
    let vector_bits =
        vector_bits.filter(|most| counted.iter().flatten().all(|width| width.bits <= *most));
    let length_use =
        vector_bits.map(|most| percent(&|width| f64::from(width.bits) / f64::from(most)));
    (Some(percent(&|width| f64::from(width.packed))), length_use)
}

/// How MAQAO counts x87, MMX and AMX code is not known.
fn is_beyond_the_rule(instruction: &Instruction) -> bool {
    use CpuidFeature::{FPU, FPU287, FPU387};
    instruction
        .cpuid_features()
        .iter()
        .any(|feature| matches!(feature, FPU | FPU287 | FPU387))
        || lanes::registers(instruction).any(|register| register.is_mm() || register.is_tmm())
}

fn eligible(path: &[&Instruction]) -> Vec<Width> {
    use Mnemonic::{Add, Cmp, Dec, Inc, Sub, Test};
    let control = path
        .iter()
        .rposition(|candidate| matches!(candidate.mnemonic(), Cmp | Test | Add | Sub | Inc | Dec));
    let steering = control
        .map(|control| steering_registers(path, path[control]))
        .unwrap_or_default();
    let mut factory = InstructionInfoFactory::new();
    let mut steers = |instruction: &Instruction| {
        steering.contains(&instruction.op0_register().full_register())
            && !matches!(
                factory.info(instruction).op0_access(),
                OpAccess::Read | OpAccess::CondRead | OpAccess::None
            )
    };
    let widths = path
        .iter()
        .enumerate()
        .filter_map(|(position, instruction)| {
            let name = format!("{:?}", instruction.mnemonic()).to_ascii_lowercase();
            lanes::width(instruction, &name).or_else(|| {
                let bits = general_purpose_bits(instruction, &name)?;
                (Some(position) != control && !steers(instruction)).then_some(Width::scalar(bits))
            })
        });
    widths.collect()
}

/// The registers that drive the loop or form its addresses.
fn steering_registers(path: &[&Instruction], control: &Instruction) -> HashSet<Register> {
    let addressing = path
        .iter()
        .flat_map(|instruction| [instruction.memory_base(), instruction.memory_index()]);
    addressing
        .chain(lanes::registers(control))
        .filter(|register| register.is_gpr())
        .map(Register::full_register)
        .collect()
}

fn general_purpose_bits(instruction: &Instruction, name: &str) -> Option<u32> {
    let is_ignored = instruction.flow_control() != FlowControl::Next
        || instruction.is_stack_instruction()
        || instruction.is_string_instruction()
        || NEVER_COUNTED.iter().any(|prefix| name.starts_with(prefix))
        || lanes::registers(instruction)
            .any(|register| !register.is_gpr32() && !register.is_gpr64());
    if is_ignored {
        return None;
    }
    match (
        instruction.mnemonic(),
        instruction.op0_kind(),
        instruction.op1_kind(),
    ) {
        (Mnemonic::Cdqe | Mnemonic::Cqo, ..) => Some(64),
        (Mnemonic::Cwde | Mnemonic::Cdq, ..) => Some(32),
        (Mnemonic::Mov, OpKind::Memory, OpKind::Immediate32to64) => Some(32),
        (Mnemonic::Or, OpKind::Register, OpKind::Immediate8to32 | OpKind::Immediate8to64) => {
            Some(8)
        }
        _ => Some(lanes::source_bits(instruction)).filter(|bits| *bits > 0),
    }
}
