//! A loop as text.

use super::{Binary, dataflow::Role, flow::Graph, instruction::Instruction, nest::Nest};
use crate::model::figures::shortened;

/// Beyond this nobody reads on, and every run would store it.
const MOST_LINES: usize = 1000;
const LONGEST_CALLEE: usize = 80;

/// One line of a listing.
pub enum Row<'a> {
    Instruction(&'a Instruction),
    Comment(String),
}

pub fn listing(binary: &Binary, graph: &Graph, nest: &Nest, index: usize) -> String {
    let text = |row| match row {
        Row::Instruction(one) => {
            let callee = callee(binary, one).map(|name| format!(" <{name}>"));
            format!(
                "{:#x}:  {}{}",
                one.address,
                one.text,
                callee.unwrap_or_default()
            )
        }
        Row::Comment(text) => format!("# {text}"),
    };
    Vec::from_iter(rows(graph, nest, index).into_iter().map(text)).join("\n")
}

fn callee(binary: &Binary, instruction: &Instruction) -> Option<String> {
    if !matches!(instruction.dataflow.role, Role::Call { .. }) {
        return None;
    }
    let linkage = binary.linkage();
    let name = linkage.name(binary, &linkage.callee(binary, instruction.end() - 1))?;
    Some(shortened(&name, LONGEST_CALLEE))
}

/// The loop's own instructions by address, and a comment where a nested loop lies.
pub fn rows<'a>(graph: &'a Graph, nest: &Nest, index: usize) -> Vec<Row<'a>> {
    let mut rows = Vec::new();
    for &block in &nest.loops[index].blocks {
        let Some(owner) = nest.owner[block].filter(|owner| *owner != index) else {
            rows.extend(graph.code(block).iter().map(Row::Instruction));
            continue;
        };
        let nested = &nest.loops[owner];
        if nested.header == block && nested.parent == Some(index) {
            let address = graph.address(block);
            rows.push(Row::Comment(format!("nested loop {address:#x}")));
        }
    }
    if rows.len() > MOST_LINES {
        let left_out = rows.drain(MOST_LINES..).count();
        rows.push(Row::Comment(format!("and {left_out} more lines")));
    }
    rows
}
