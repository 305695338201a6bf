//! Decodes code that is to be copied.

use crate::binary::movable::{ALL_FLAGS, Flags, Movable, Relative, Role, Transfer};
use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register, RflagsBits,
};

/// The flags that `inc` changes: all but the carry.
pub const INCREMENT_FLAGS: Flags =
    RflagsBits::OF | RflagsBits::SF | RflagsBits::ZF | RflagsBits::AF | RflagsBits::PF;
pub const ARITHMETIC_FLAGS: Flags = INCREMENT_FLAGS | RflagsBits::CF;
const LOCK: u8 = 0xf0;

/// `address` is that of the first byte.
pub fn movables(bytes: &[u8], address: u64) -> Vec<Movable> {
    let mut decoder = Decoder::with_ip(64, bytes, address, DecoderOptions::NONE);
    let mut code = Vec::new();
    while decoder.can_decode() {
        let decoded = decoder.decode();
        let relative = decoded.is_ip_rel_memory_operand().then(|| Relative {
            position: decoder.get_constant_offsets(&decoded).displacement_offset(),
            target: decoded.ip_rel_memory_address(),
            is_accessed: decoded.mnemonic() != Mnemonic::Lea,
        });
        code.push(Movable {
            address: decoded.ip(),
            length: decoded.len() as u64,
            transfer: transfer(&decoded),
            relative,
            mentions: relative.map(|it| it.target).or_else(|| constant(&decoded)),
            flags_read: match decoded.mnemonic() {
                Mnemonic::Syscall => ALL_FLAGS,
                _ => decoded.rflags_read(),
            },
            flags_set: flags_set(&decoded),
            role: role(&decoded),
        });
    }
    keep_lock_prefixes(&mut code, bytes, address);
    code
}

/// glibc jumps over a `lock` prefix while there is one thread. With it, the result is the same.
fn keep_lock_prefixes(code: &mut [Movable], bytes: &[u8], address: u64) {
    for instruction in code {
        let end = instruction.end();
        if instruction.transfer == Transfer::Branch(end + 1)
            && bytes.get((end - address) as usize) == Some(&LOCK)
        {
            instruction.transfer = Transfer::Branch(end);
        }
    }
}

fn transfer(decoded: &Instruction) -> Transfer {
    let target = decoded.near_branch_target();
    match decoded.flow_control() {
        FlowControl::ConditionalBranch => Transfer::Branch(target),
        FlowControl::UnconditionalBranch => Transfer::Jump(target),
        FlowControl::IndirectBranch if decoded.is_ip_rel_memory_operand() => {
            Transfer::JumpThroughSlot
        }
        FlowControl::IndirectBranch => Transfer::ComputedJump,
        FlowControl::Call if decoded.is_call_near() => Transfer::Call(Some(target)),
        FlowControl::IndirectCall => Transfer::Call(None),
        FlowControl::Return => Transfer::Return,
        FlowControl::Exception => Transfer::Stop,
        _ if decoded.mnemonic() == Mnemonic::Hlt => Transfer::Stop,
        _ => Transfer::Next,
    }
}

/// Code at a fixed address names its labels and tables so.
fn constant(decoded: &Instruction) -> Option<u64> {
    (0..decoded.op_count()).rev().find_map(|position| {
        let is_move = decoded.mnemonic() == Mnemonic::Mov;
        match decoded.op_kind(position) {
            OpKind::Immediate32 | OpKind::Immediate32to64 | OpKind::Immediate64 if is_move => {
                Some(decoded.immediate(position))
            }
            OpKind::Memory if decoded.memory_base() == Register::None => {
                Some(decoded.memory_displacement64())
            }
            _ => None,
        }
    })
}

/// A shift by 0 and a repetition of 0 times leave the flags as they were.
fn flags_set(decoded: &Instruction) -> Flags {
    use Mnemonic::{Rcl, Rcr, Rol, Ror, Sal, Sar, Shl, Shld, Shr, Shrd};
    let is_shift = matches!(
        decoded.mnemonic(),
        Rcl | Rcr | Rol | Ror | Sal | Sar | Shl | Shld | Shr | Shrd
    );
    let is_by_register = is_shift && decoded.op_kind(decoded.op_count() - 1) == OpKind::Register;
    if is_by_register || decoded.is_string_instruction() {
        0
    } else {
        decoded.rflags_modified()
    }
}

fn role(decoded: &Instruction) -> Role {
    use Mnemonic::*;
    let is_far = decoded.is_call_far_indirect() || decoded.is_jmp_far_indirect();
    match decoded.mnemonic() {
        Nop | Int3 => Role::Padding,
        Pause | Umwait | Tpause | Mwaitx => Role::Pause,
        Syscall => Role::SystemCall,
        Hlt => Role::Ordinary,
        INVALID | Xbegin | Rdgsbase | Wrgsbase | Retf | Iret | Iretd | Iretq => Role::Immovable,
        _ if is_far || decoded.is_privileged() => Role::Immovable,
        _ if decoded.segment_prefix() == Register::GS => Role::Immovable,
        _ if decoded.memory_base() == Register::EIP => Role::Immovable,
        _ if decoded.op2_register().is_tmm() => Role::Tiles,
        _ if decoded.op0_register().is_k() || decoded.is_vsib() => Role::SetsMask,
        Xrstor | Xrstor64 => Role::SetsMask,
        _ => Role::Ordinary,
    }
}
