//! A loop as text, in AT&T syntax.

use super::{flow::Graph, nest::Nest};
use iced_x86::{Formatter, GasFormatter};

/// Beyond this nobody reads on, and every run would store it.
const MOST_LINES: usize = 1000;

/// The loop's own instructions by address, and a comment where a nested loop lies.
pub fn listing(graph: &Graph, nest: &Nest, index: usize) -> String {
    let mut formatter = formatter();
    let mut lines = Vec::new();
    for &block in &nest.loops[index].blocks {
        match nest.owner[block]
            .filter(|owner| *owner != index)
            .map(|owner| &nest.loops[owner])
        {
            None => lines.extend(graph.code(block).iter().map(|instruction| {
                let mut line = format!("{:#x}:  ", instruction.ip());
                formatter.format(instruction, &mut line);
                line
            })),
            Some(nested) if nested.header == block && nested.parent == Some(index) => {
                lines.push(format!("# nested loop {:#x}", graph.address(block)));
            }
            Some(_) => {}
        }
    }
    if lines.len() > MOST_LINES {
        let left_out = lines.drain(MOST_LINES..).count();
        lines.push(format!("# and {left_out} more lines"));
    }
    lines.join("\n")
}

fn formatter() -> GasFormatter {
    let mut formatter = GasFormatter::new();
    let options = formatter.options_mut();
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_rip_relative_addresses(true);
    options.set_first_operand_char_index(12);
    formatter
}
