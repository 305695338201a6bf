//! Works out how to unwind a function that has no tables, from what its first instructions do.
//!
//! Handwritten kernels save registers, make room, and may keep the stack pointer in a register
//! while they realign it. The rest of the function is taken to leave all that alone. Where it does
//! not, the word that is found is no return address, and the walk ends.

use super::{
    decoder,
    operation::{Control, Operand, Operation, Register},
};
use crate::binary::unwind::rule::{
    FrameAddress, PRESERVED, RETURN_ADDRESS, Rule, STACK_POINTER, Saved, Slot, Sum,
};

/// The unwind tables' numbers for the first eight registers, in the order of their encodings.
const DWARF_NUMBERS: [u8; 8] = [0, 2, 1, 3, 7, 6, 4, 5];
const WORD: i64 = 8;

pub fn rules(code: &[u8]) -> Vec<Rule> {
    let mut state = State::at_entry();
    let mut rules = vec![state.rule(0)];
    for operation in decoder::operations(code, 0) {
        let goes_on = matches!(operation.control, Control::Next | Control::Branch(_));
        if !goes_on || state.is_undone_by(&operation) {
            break;
        }
        state.apply(&operation);
        rules.push(state.rule(operation.address + operation.length));
    }
    rules
}

struct State {
    /// For each register that points into the stack, its offset from the frame address.
    in_frame: [Option<i64>; 16],
    saved: Vec<Saved>,
}

impl State {
    fn at_entry() -> Self {
        let mut in_frame = [None; 16];
        in_frame[usize::from(STACK_POINTER)] = Some(-WORD);
        let return_address = Saved {
            register: RETURN_ADDRESS,
            slot: Slot::InFrame(-WORD),
        };
        Self {
            in_frame,
            saved: vec![return_address],
        }
    }

    fn rule(&self, from: u64) -> Rule {
        // A copy outlasts what the rest of the function may do to the stack pointer.
        let mut bases = PRESERVED
            .iter()
            .copied()
            .chain([STACK_POINTER])
            .chain(0..16);
        let frame = bases.find_map(|register| {
            let offset = -self.in_frame[usize::from(register)]?;
            Some(FrameAddress::Is(Sum { register, offset }))
        });
        Rule {
            from,
            frame,
            saved: self.saved.clone(),
        }
    }

    /// Whether it begins the epilogue of an early return.
    fn is_undone_by(&self, operation: &Operation) -> bool {
        let sets_pointer = operation.register(0).and_then(number) == Some(STACK_POINTER);
        let before = self.in_frame[usize::from(STACK_POINTER)];
        let frees = sets_pointer && self.result(operation).is_some_and(|it| Some(it) > before);
        frees || operation.is_any(&["pop", "leave"])
    }

    fn apply(&mut self, operation: &Operation) {
        let pointer = usize::from(STACK_POINTER);
        if operation.name == "push" {
            self.in_frame[pointer] = self.in_frame[pointer].map(|offset| offset - WORD);
            self.save(operation.register(0), self.in_frame[pointer]);
        } else if let Some(written) = operation.register(0).filter(|_| operation.writes_first) {
            let result = self.result(operation).filter(|_| written.bits == 64);
            if let Some(register) = number(written) {
                self.note(register, Slot::Unknown);
                self.in_frame[usize::from(register)] = result;
            }
        } else if operation.name == "mov" {
            self.save(operation.register(1), self.address(&operation.operands[0]));
        }
    }

    /// Its offset from the frame address, if it points into the stack.
    fn result(&self, operation: &Operation) -> Option<i64> {
        match (operation.name, &operation.operands[..]) {
            ("mov", [_, Operand::Register(source)]) => self.offset_in(*source),
            ("lea", [_, memory]) => self.address(memory),
            ("add", [Operand::Register(own), Operand::Immediate { value, .. }]) => {
                self.offset_in(*own)?.checked_add(*value as i64)
            }
            ("sub", [Operand::Register(own), Operand::Immediate { value, .. }]) => {
                self.offset_in(*own)?.checked_sub(*value as i64)
            }
            _ => None,
        }
    }

    fn offset_in(&self, register: Register) -> Option<i64> {
        self.in_frame[usize::from(number(register)?)]
    }

    fn address(&self, operand: &Operand) -> Option<i64> {
        match operand {
            Operand::Memory {
                base: Some(base),
                index: None,
                displacement,
                ..
            } => self.offset_in(*base)?.checked_add(*displacement as i64),
            _ => None,
        }
    }

    fn save(&mut self, register: Option<Register>, offset: Option<i64>) {
        if let Some(register) = register.filter(|it| it.bits == 64).and_then(number)
            && let Some(offset) = offset
        {
            self.note(register, Slot::InFrame(offset));
        }
    }

    /// What first happens to a register tells where its caller's value is.
    fn note(&mut self, register: u8, slot: Slot) {
        let is_noted = self.saved.iter().any(|saved| saved.register == register);
        if PRESERVED.contains(&register) && !is_noted {
            self.saved.push(Saved { register, slot });
        }
    }
}

fn number(register: Register) -> Option<u8> {
    let encoding = register.general_number()?;
    let early = DWARF_NUMBERS.get(usize::from(encoding));
    Some(early.copied().unwrap_or(encoding))
}
