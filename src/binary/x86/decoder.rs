//! Turns bytes into operations. No other file knows the library that does it.

use super::operation::{Control, Operand, Operation, Register, RegisterKind};
use crate::binary::{dataflow::FLAGS, instruction::RegisterSet};
use iced_x86::{
    self as iced, CpuidFeature, Decoder, DecoderOptions, FlowControl, Formatter, GasFormatter,
    InstructionInfo, InstructionInfoFactory, InstructionInfoOptions, OpAccess, OpKind,
};
use std::sync::LazyLock;

/// The column at which operands begin.
const OPERANDS_COLUMN: u32 = 12;

static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let name = |mnemonic| format!("{mnemonic:?}").to_ascii_lowercase();
    iced::Mnemonic::values().map(name).collect()
});

/// `address` is that of the first byte.
pub fn operations(bytes: &[u8], address: u64) -> impl Iterator<Item = Operation> {
    let mut formatter = formatter();
    let mut accesses = InstructionInfoFactory::new();
    Decoder::with_ip(64, bytes, address, DecoderOptions::NONE)
        .into_iter()
        .map(move |decoded| {
            let info = accesses.info_options(&decoded, InstructionInfoOptions::NO_MEMORY_USAGE);
            operation(&decoded, info, text(&decoded, &mut formatter))
        })
}

fn operation(decoded: &iced::Instruction, info: &InstructionInfo, text: String) -> Operation {
    let memory_accesses = || {
        let positions = (0..decoded.op_count()).filter(|at| is_memory(decoded.op_kind(*at)));
        positions.map(|position| info.op_access(position))
    };
    let has_prefix = decoded.has_rep_prefix() || decoded.has_repne_prefix();
    Operation {
        address: decoded.ip(),
        length: decoded.len() as u64,
        name: &NAMES[decoded.mnemonic() as usize],
        control: control(decoded),
        operands: (0..decoded.op_count())
            .map(|position| operand(decoded, position))
            .collect(),
        memory_bits: 8 * decoded.memory_size().size() as u32,
        element_bits: 8 * decoded.memory_size().element_size() as u32,
        loads: memory_accesses().any(reads),
        stores: memory_accesses().any(writes),
        broadcasts: decoded.is_broadcast(),
        mask: decoded
            .has_op_mask()
            .then(|| decoded.op_mask().number() as u8),
        repeats: has_prefix && decoded.is_string_instruction(),
        is_thread_local: decoded.segment_prefix() == iced::Register::FS,
        reads: read_registers(decoded, info),
        writes: written_registers(decoded, info),
        writes_first: !matches!(
            info.op0_access(),
            OpAccess::Read | OpAccess::CondRead | OpAccess::None
        ),
        changes_flags: decoded.rflags_modified() != 0,
        is_stack_or_string: decoded.is_stack_instruction() || decoded.is_string_instruction(),
        is_x87: is_x87(decoded),
        text,
    }
}

fn read_registers(decoded: &iced::Instruction, info: &InstructionInfo) -> RegisterSet {
    let mut read = RegisterSet::of((decoded.rflags_read() != 0).then_some(FLAGS));
    // Each use is listed, so one that is data as well as an address comes twice.
    let mut of_address = [decoded.memory_base(), decoded.memory_index()];
    for used in info.used_registers() {
        // A conditional move may keep what was there.
        if !reads(used.access()) && used.access() != OpAccess::CondWrite {
            continue;
        }
        if let Some(part) = of_address.iter_mut().find(|it| **it == used.register()) {
            *part = iced::Register::None;
        } else if let Some(number) = register(used.register()).number() {
            read = read.with(number);
        }
    }
    read
}

fn written_registers(decoded: &iced::Instruction, info: &InstructionInfo) -> RegisterSet {
    let written = info
        .used_registers()
        .iter()
        .filter(|used| writes(used.access()));
    let numbers = written.filter_map(|used| register(used.register()).number());
    RegisterSet::of(numbers.chain((decoded.rflags_modified() != 0).then_some(FLAGS)))
}

fn is_memory(kind: OpKind) -> bool {
    use OpKind::{Memory, MemoryESEDI, MemoryESRDI, MemorySegEDI, MemorySegESI};
    use OpKind::{MemorySegRDI, MemorySegRSI};
    matches!(
        kind,
        Memory
            | MemorySegRSI
            | MemorySegESI
            | MemorySegRDI
            | MemorySegEDI
            | MemoryESRDI
            | MemoryESEDI
    )
}

fn reads(access: OpAccess) -> bool {
    use OpAccess::{CondRead, Read, ReadCondWrite, ReadWrite};
    matches!(access, Read | CondRead | ReadWrite | ReadCondWrite)
}

fn writes(access: OpAccess) -> bool {
    use OpAccess::{CondWrite, ReadCondWrite, ReadWrite, Write};
    matches!(access, Write | CondWrite | ReadWrite | ReadCondWrite)
}

fn control(decoded: &iced::Instruction) -> Control {
    let target = decoded.near_branch_target();
    match decoded.flow_control() {
        FlowControl::Next => Control::Next,
        FlowControl::ConditionalBranch => Control::Branch(target),
        FlowControl::UnconditionalBranch => Control::Jump(target),
        FlowControl::IndirectBranch => Control::IndirectJump,
        FlowControl::Call if decoded.is_call_near() => Control::Call(target),
        FlowControl::Call | FlowControl::IndirectCall => Control::IndirectCall,
        FlowControl::Return | FlowControl::Exception => Control::End,
        _ => Control::Other,
    }
}

fn operand(decoded: &iced::Instruction, position: u32) -> Operand {
    let immediate = |bits| Operand::Immediate {
        value: decoded.immediate(position),
        bits,
    };
    let if_present = |named| (named != iced::Register::None).then(|| register(named));
    match decoded.op_kind(position) {
        OpKind::Register => Operand::Register(register(decoded.op_register(position))),
        OpKind::Memory if decoded.is_ip_rel_memory_operand() => {
            Operand::Relative(decoded.ip_rel_memory_address())
        }
        OpKind::Memory => Operand::Memory {
            base: if_present(decoded.memory_base()),
            index: if_present(decoded.memory_index()),
            scale: decoded.memory_index_scale(),
            displacement: decoded.memory_displacement64(),
        },
        OpKind::Immediate8
        | OpKind::Immediate8_2nd
        | OpKind::Immediate8to16
        | OpKind::Immediate8to32
        | OpKind::Immediate8to64 => immediate(8),
        OpKind::Immediate16 => immediate(16),
        OpKind::Immediate32 | OpKind::Immediate32to64 => immediate(32),
        OpKind::Immediate64 => immediate(64),
        _ => Operand::Other,
    }
}

fn register(named: iced::Register) -> Register {
    let kind = if named.is_gpr() {
        let number = named.full_register().number() as u8;
        RegisterKind::General { number }
    } else if named.is_mm() || named.is_tmm() {
        RegisterKind::MmxOrTile
    } else if named.is_vector_register() {
        let number = named.number() as u8;
        RegisterKind::Vector { number }
    } else if named.is_k() {
        let number = named.number() as u8;
        RegisterKind::Mask { number }
    } else {
        RegisterKind::Other
    };
    Register {
        kind,
        bits: 8 * named.size() as u32,
    }
}

fn is_x87(decoded: &iced::Instruction) -> bool {
    use CpuidFeature::{FPU, FPU287, FPU387};
    decoded
        .cpuid_features()
        .iter()
        .any(|feature| matches!(feature, FPU | FPU287 | FPU387))
}

fn text(decoded: &iced::Instruction, formatter: &mut GasFormatter) -> String {
    let mut text = String::new();
    formatter.format(decoded, &mut text);
    text
}

fn formatter() -> GasFormatter {
    let mut formatter = GasFormatter::new();
    let options = formatter.options_mut();
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_rip_relative_addresses(true);
    options.set_first_operand_char_index(OPERANDS_COLUMN);
    formatter
}
