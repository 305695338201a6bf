//! Tells the loops that wait for another thread, whose passes are as many as the wait is long.

use crate::binary::{
    Binary, FunctionLoops,
    calls::Linkage,
    dataflow::Role,
    instruction::{Flow, Instruction, RegisterSet},
};
use std::collections::BTreeMap;

/// Of a loop without a `pause`.
pub fn spins(binary: &Binary, linkage: &Linkage, loops: &FunctionLoops, index: usize) -> bool {
    let is_innermost = loops.nest.directly_inside(index).next().is_none();
    let mut code = (loops.nest.own_blocks(index)).flat_map(|block| loops.graph.code(block));
    let yields = |call: &Instruction| {
        let name = linkage.name(binary, &linkage.callee(binary, call.end() - 1));
        name.is_some_and(|name| name.trim_matches('_') == "sched_yield")
    };
    code.any(|it| is_call(it) && yields(it)) || (is_innermost && cannot_end_by_itself(loops, index))
}

fn is_call(instruction: &Instruction) -> bool {
    matches!(instruction.dataflow.role, Role::Call { .. })
}

/// Whether it has an exit, but none of its branches depends on anything that it changes.
fn cannot_end_by_itself(loops: &FunctionLoops, index: usize) -> bool {
    let graph = &loops.graph;
    let cycle = &loops.nest.loops[index];
    let code = Vec::from_iter(cycle.blocks.iter().flat_map(|block| graph.code(*block)));
    let is_opaque = |it: &&Instruction| {
        is_call(it) || matches!(&it.flow, Flow::Jump(targets) if targets.len() != 1)
    };
    let mut successors = (cycle.blocks.iter()).flat_map(|block| &graph.blocks[*block].successors);
    if code.iter().any(is_opaque) || successors.all(|next| cycle.blocks.contains(next)) {
        return false;
    }
    let stores = code
        .iter()
        .any(|it| it.dataflow.access.is_some_and(|access| access.stores));
    let written = code.iter().map(|it| it.dataflow.writes);
    let mut changing = BTreeMap::new();
    changing.insert(
        cycle.header,
        written.fold(RegisterSet::default(), |a, b| a | b),
    );
    let mut pending = vec![cycle.header];
    let mut has_test = false;
    while let Some(block) = pending.pop() {
        let mut registers = changing[&block];
        for instruction in graph.code(block) {
            let dataflow = &instruction.dataflow;
            let load = dataflow.access.filter(|access| access.loads);
            let loads_anew = load.is_some_and(|load| {
                stores || load.address.registers().any(|it| registers.contains(it))
            });
            // One without inputs, such as `rdrand` or `pop`, has sources that we do not see.
            let is_unexplained =
                load.is_none() && dataflow.reads.is_empty() && dataflow.formula.is_none();
            let changes = loads_anew || is_unexplained || registers.overlaps(dataflow.reads);
            if changes && matches!(instruction.flow, Flow::Branch(_)) {
                return false;
            }
            has_test |= load.is_some();
            for register in dataflow.writes.numbers() {
                registers = if changes {
                    registers.with(register)
                } else {
                    registers.without(register)
                };
            }
        }
        for next in graph.blocks[block]
            .successors
            .iter()
            .filter(|it| cycle.blocks.contains(it))
        {
            let before = changing.get(next).copied();
            let joined = before.unwrap_or_default() | registers;
            if before != Some(joined) {
                changing.insert(*next, joined);
                pending.push(*next);
            }
        }
    }
    has_test
}
