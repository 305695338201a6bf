//! A loop as text.

use super::{flow::Graph, instruction::Instruction, nest::Nest};

/// Beyond this nobody reads on, and every run would store it.
const MOST_LINES: usize = 1000;

/// The loop's own instructions by address, and a comment where a nested loop lies.
pub fn listing(graph: &Graph, nest: &Nest, index: usize) -> String {
    let line = |one: &Instruction| format!("{:#x}:  {}", one.address, one.text);
    let mut lines = Vec::new();
    for &block in &nest.loops[index].blocks {
        let Some(owner) = nest.owner[block].filter(|owner| *owner != index) else {
            lines.extend(graph.code(block).iter().map(line));
            continue;
        };
        let nested = &nest.loops[owner];
        if nested.header == block && nested.parent == Some(index) {
            lines.push(format!("# nested loop {:#x}", graph.address(block)));
        }
    }
    if lines.len() > MOST_LINES {
        let left_out = lines.drain(MOST_LINES..).count();
        lines.push(format!("# and {left_out} more lines"));
    }
    lines.join("\n")
}
