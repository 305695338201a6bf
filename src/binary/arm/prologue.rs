//! Unwind rules for handwritten assembly, from what its first instructions do to the stack.

use super::{
    LEAST_SVE_BITS,
    control::Control,
    dataflow,
    decoder::{self, LENGTH},
    operation::Kind,
    transfer::Transfer,
};
use crate::binary::{
    dataflow::STACK_POINTER,
    unwind::rule::{self, FrameAddress, Rule, Saved, Slot, Sum},
};

/// Rules from the first instruction up to the first jump. The last holds for all the rest.
pub fn rules(code: &[u8]) -> Vec<Rule> {
    let mut depth = 0;
    let mut saved = Vec::new();
    let rule = |from, depth, saved: &[Saved]| Rule {
        from,
        frame: Some(FrameAddress::Is(Sum {
            register: rule::STACK_POINTER,
            offset: depth,
        })),
        saved: saved.to_vec(),
    };
    let mut rules = vec![rule(0, depth, &saved)];
    let operations = decoder::operations(code, 0, LEAST_SVE_BITS);
    for operation in operations.take_while(|it| Control::of(it) == Control::Next) {
        let from = operation.address + LENGTH;
        let transfer = Transfer::of(&operation);
        let dataflow = dataflow::of(&operation, transfer.as_ref(), None);
        if dataflow.writes.contains(STACK_POINTER) || operation.text.starts_with("addvl sp") {
            rules.push(Rule {
                frame: None,
                ..rule(from, depth, &saved)
            });
            break;
        }
        if let Some((transfer, memory)) = transfer.zip(operation.memory())
            && transfer.stores
            && memory.base.is_stack_pointer()
        {
            let offsets = (memory.offset - depth..).step_by(8);
            let stored = transfer.registers.into_iter().zip(offsets);
            let kept = stored.filter(|(it, _)| it.kind == Kind::General && it.index >= 19);
            saved.extend(kept.map(|(register, offset)| Saved {
                register: register.index,
                slot: Slot::InFrame(offset),
            }));
        }
        depth += dataflow.stack_growth;
        rules.push(rule(from, depth, &saved));
    }
    rules
}
