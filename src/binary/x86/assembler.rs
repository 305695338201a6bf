//! Writes the copy of a module's code, with the few instructions that count.
//!
//! Counters lie behind `%gs`, which Linux leaves to the program and no compiler uses. Whatever
//! needs a register saves it below the red zone, so a signal may come at any point.

use super::movables::{ARITHMETIC_FLAGS, INCREMENT_FLAGS};
use crate::binary::{
    Holder,
    dataflow::STACK_POINTER,
    instruction::Mask,
    movable::{Flags, Movable, Transfer},
};

pub const TRAP: u8 = 0xcc;
pub const NEAR_JUMP: u8 = 0xe9;
pub const NEAR_JUMP_BYTES: u64 = 5;
pub const SHORT_JUMP: u8 = 0xeb;
pub const SHORT_JUMP_BYTES: u64 = 2;
const CALL: u8 = 0xe8;

/// What `with_rcx` has taken off the stack pointer when it loads.
const SAVED_BYTES: i64 = 128 + 8;
/// `lea -128(%rsp), %rsp`
const SKIP_RED_ZONE: &[u8] = &[0x48, 0x8d, 0x64, 0x24, 0x80];
/// `lea 128(%rsp), %rsp`
const BACK_TO_RED_ZONE: &[u8] = &[0x48, 0x8d, 0xa4, 0x24, 0x80, 0, 0, 0];
/// `lea 8(%rsp), %rsp`
const DROP: &[u8] = &[0x48, 0x8d, 0x64, 0x24, 0x08];
const PUSH_RAX: &[u8] = &[0x50];
const POP_RAX: &[u8] = &[0x58];
const PUSH_RCX: &[u8] = &[0x51];
const POP_RCX: &[u8] = &[0x59];
/// `lahf; seto %al`, which is far faster than `pushf`.
const FLAGS_TO_RAX: &[u8] = &[0x9f, 0x0f, 0x90, 0xc0];
/// `add $127, %al; sahf`
const FLAGS_FROM_RAX: &[u8] = &[0x04, 0x7f, 0x9e];
/// Operations on a counter, each as its opcode and the register field of its ModR/M byte.
const INCREMENT: [u8; 2] = [0xff, 0];
const LOAD_RCX: [u8; 2] = [0x8b, 1];
const STORE_RCX: [u8; 2] = [0x89, 1];
const ADD_RCX: [u8; 2] = [0x01, 1];
const OR_RCX: [u8; 2] = [0x09, 1];
/// `nopl 0(%rax,%rax)`
const LONG_NOP: &[u8] = &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0];
const LOOP_ALIGNMENT: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Label(usize);

#[derive(Debug, Clone, Copy)]
pub enum Target {
    Copy(Label),
    /// An address in the module.
    Original(u64),
}

/// Four bytes that will hold the distance from the end of their instruction to a target.
struct Link<T> {
    position: usize,
    end: usize,
    target: T,
}

#[derive(Default)]
pub struct Assembler {
    bytes: Vec<u8>,
    labels: Vec<usize>,
    inward: Vec<Link<Label>>,
    outward: Vec<Link<u64>>,
}

impl Assembler {
    pub fn length(&self) -> usize {
        self.bytes.len()
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(0);
        Label(self.labels.len() - 1)
    }

    pub fn place(&mut self, label: Label) {
        self.labels[label.0] = self.bytes.len();
    }

    pub fn position(&self, label: Label) -> usize {
        self.labels[label.0]
    }

    /// The code, for a module that was loaded `bias` above its addresses. `None` if `start` is too
    /// far from it.
    pub fn placed(&self, start: u64, bias: u64) -> Option<Vec<u8>> {
        let mut bytes = self.bytes.clone();
        for link in &self.inward {
            let distance = distance(link.end as u64, self.position(link.target) as u64)?;
            bytes[link.position..][..4].copy_from_slice(&distance);
        }
        for link in &self.outward {
            let distance = distance(start + link.end as u64, link.target.wrapping_add(bias))?;
            bytes[link.position..][..4].copy_from_slice(&distance);
        }
        Some(bytes)
    }

    pub fn align_loop(&mut self) {
        let gap = self.bytes.len().next_multiple_of(LOOP_ALIGNMENT) - self.bytes.len();
        for _ in 0..gap / LONG_NOP.len() {
            self.put(&[LONG_NOP]);
        }
        if let Some(prefixes) = (gap % LONG_NOP.len()).checked_sub(1) {
            self.put(&[&[0x66; 8][..prefixes], &[0x90]]);
        }
    }

    /// An instruction that names no target of a jump or call.
    pub fn copy(&mut self, instruction: &Movable, bytes: &[u8]) {
        let start = self.bytes.len();
        self.put(&[bytes]);
        if let Some(relative) = instruction.relative {
            self.outward.push(Link {
                position: start + relative.position,
                end: self.bytes.len(),
                target: relative.target,
            });
        }
    }

    pub fn jump(&mut self, target: Target) {
        self.linked(&[NEAR_JUMP], target);
    }

    pub fn call(&mut self, target: Target) {
        self.linked(&[CALL], target);
    }

    /// Jumps where the branch of these bytes would be taken, or else where it would not.
    pub fn branch(&mut self, bytes: &[u8], if_taken: bool, target: Target) {
        let condition = match bytes {
            [.., 0x0f, opcode @ 0x80..=0x8f, _, _, _, _] | [.., opcode @ 0x70..=0x7f, _] => opcode,
            // `loop` and `jrcxz` have neither an opposite nor a long form.
            _ => {
                let near = NEAR_JUMP_BYTES as u8;
                self.put(&[&bytes[..bytes.len() - 1]]);
                if if_taken {
                    self.put(&[&[SHORT_JUMP_BYTES as u8, SHORT_JUMP]]);
                }
                self.put(&[&[near]]);
                return self.jump(target);
            }
        };
        let opcode = 0x80 | ((condition & 0x0f) ^ u8::from(!if_taken));
        self.linked(&[0x0f, opcode], target);
    }

    /// Calls as the original does, with the original's return address.
    pub fn call_as_if_in_place(&mut self, call: &Movable, bytes: &[u8]) {
        if let Transfer::Call(Some(target)) = call.transfer {
            self.put(&[PUSH_RAX]);
            self.set_return_address(0, call.end());
            return self.jump(Target::Original(target));
        }
        // A `push` of the same operand differs in the byte after the opcode. No prefix is 0xff.
        let mut push = bytes.to_vec();
        let opcode = push.iter().position(|byte| *byte == 0xff);
        push[opcode.expect("an indirect call has this opcode") + 1] |= 0x20;
        self.copy(call, &push);
        // push (%rsp)
        self.put(&[&[0xff, 0x34, 0x24]]);
        self.set_return_address(8, call.end());
        // jmp *-8(%rsp)
        self.put(&[DROP, &[0xff, 0x64, 0x24, 0xf8]]);
    }

    fn set_return_address(&mut self, above_top: u8, address: u64) {
        // A real call keeps the processor's own stack of return addresses in step.
        self.put(&[&[CALL, 1, 0, 0, 0, TRAP], DROP, PUSH_RAX]);
        // lea address(%rip), %rax; mov %rax, offset(%rsp)
        self.linked(&[0x48, 0x8d, 0x05], Target::Original(address));
        self.put(&[&[0x48, 0x89, 0x44, 0x24, above_top + 8], POP_RAX]);
    }

    /// Whether one instruction can count, where these flags must be kept.
    pub fn counts_cheaply(live: Flags) -> bool {
        live & INCREMENT_FLAGS == 0
    }

    pub fn add_one(&mut self, counter: usize, live: Flags) {
        if Self::counts_cheaply(live) {
            return self.on_counter(INCREMENT, counter);
        }
        self.with_rcx(&[], 0, |this| {
            this.on_counter(LOAD_RCX, counter);
            // lea 1(%rcx), %rcx
            this.put(&[&[0x48, 0x8d, 0x49, 0x01]]);
            this.on_counter(STORE_RCX, counter);
        });
    }

    /// Adds how often the next instruction is going to repeat.
    pub fn add_repetitions(&mut self, counter: usize, live: Flags) {
        self.with_rcx(&[], live, |this| this.on_counter(ADD_RCX, counter));
    }

    /// Adds how many of a mask's lowest `lanes` are switched on.
    pub fn add_active_lanes(&mut self, counter: usize, mask: Mask, lanes: u32, live: Flags) {
        self.with_rcx(&[], live, |this| {
            this.mask_to_rcx(mask, lanes);
            if lanes < 32 {
                // and $lowest, %ecx
                this.put(&[&[0x81, 0xe1], &((1_u32 << lanes) - 1).to_le_bytes()]);
            }
            // popcnt %rcx, %rcx
            this.put(&[&[0xf3, 0x48, 0x0f, 0xb8, 0xc9]]);
            this.on_counter(ADD_RCX, counter);
        });
    }

    /// Gathers in one counter the bits that are set in a number, and in the next those that are not.
    pub fn gather_bits(&mut self, counter: usize, holder: Holder, live: Flags) {
        // mov holder, %ecx
        let load = match holder {
            Holder::Register(number) => vec![0x40 | (number >> 3), 0x8b, 0xc8 | (number & 7)],
            Holder::Slot { base, offset } => {
                let shift = if base == STACK_POINTER {
                    SAVED_BYTES
                } else {
                    0
                };
                let head = [0x40 | (base >> 3), 0x8b, 0x8c, 0x20 | (base & 7)];
                [head, ((offset + shift) as i32).to_le_bytes()].concat()
            }
        };
        self.with_rcx(&load, live, |this| {
            this.on_counter(OR_RCX, counter);
            // not %ecx
            this.put(&[&[0xf7, 0xd1]]);
            this.on_counter(OR_RCX, counter + 1);
        });
    }

    /// The narrowest form, since a processor that has a wider mask need not have a wider `kmov`.
    fn mask_to_rcx(&mut self, mask: Mask, lanes: u32) {
        match mask {
            Mask::Bits { register } => {
                let kmov: &[u8] = match lanes {
                    ..=16 => &[0xc5, 0xf8, 0x93],
                    17..=32 => &[0xc5, 0xfb, 0x93],
                    _ => &[0xc4, 0xe1, 0xfb, 0x93],
                };
                self.put(&[kmov, &[0xc8 | register]]);
            }
            Mask::Signs {
                register,
                lane_bits,
            } => {
                // vmovmskps, vmovmskpd or vpmovmskb
                let [form, opcode] = match lane_bits {
                    32 => [0x78, 0x50],
                    64 => [0x79, 0x50],
                    _ => [0x79, 0xd7],
                };
                let wide = if lanes * lane_bits > 128 { 0x04 } else { 0 };
                let map = if register < 8 { 0xe1 } else { 0xc1 };
                self.put(&[&[0xc4, map, form | wide, opcode, 0xc8 | (register & 7)]]);
            }
        }
    }

    /// Lets `work` change `%rcx` and the flags. `load` runs first, while all other registers are whole.
    fn with_rcx(&mut self, load: &[u8], live: Flags, work: impl FnOnce(&mut Self)) {
        let keeps_flags = live & ARITHMETIC_FLAGS != 0;
        self.put(&[SKIP_RED_ZONE, PUSH_RCX, load]);
        if keeps_flags {
            self.put(&[PUSH_RAX, FLAGS_TO_RAX]);
        }
        work(self);
        if keeps_flags {
            self.put(&[FLAGS_FROM_RAX, POP_RAX]);
        }
        self.put(&[POP_RCX, BACK_TO_RED_ZONE]);
    }

    fn on_counter(&mut self, [opcode, register]: [u8; 2], counter: usize) {
        let offset = (counter * size_of::<u64>()) as u32;
        let head = [0x65, 0x48, opcode, (register << 3) | 0x04, 0x25];
        self.put(&[&head, &offset.to_le_bytes()]);
    }

    fn linked(&mut self, opcode: &[u8], target: Target) {
        self.put(&[opcode, &[0; 4]]);
        let end = self.bytes.len();
        let position = end - 4;
        match target {
            Target::Copy(target) => self.inward.push(Link {
                position,
                end,
                target,
            }),
            Target::Original(target) => self.outward.push(Link {
                position,
                end,
                target,
            }),
        }
    }

    fn put(&mut self, pieces: &[&[u8]]) {
        for piece in pieces {
            self.bytes.extend_from_slice(piece);
        }
    }
}

/// As a jump or call that ends at `from` states it.
pub fn distance(from: u64, to: u64) -> Option<[u8; 4]> {
    let distance = i32::try_from(to.wrapping_sub(from) as i64).ok()?;
    Some(distance.to_le_bytes())
}
