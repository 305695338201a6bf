//! Finds the callers in the copy of a stack, by the modules' unwind tables.
//!
//! It runs beside the program, so it reads each function's rules once and no debug information.

mod eh_frame;
mod image;
pub mod rule;
mod table;

pub use rule::Registers;

use super::{Module, Position};
use rule::{RETURN_ADDRESS, Stack};
use std::collections::HashMap;
use table::Table;

#[derive(Default)]
pub struct Unwinder {
    /// By module. `None` for one that cannot be read.
    tables: HashMap<u32, Option<Table>>,
}

pub struct Frame {
    /// The sampled instruction, or the last byte of a call.
    pub position: Position,
    /// Where its function begins, if that is known.
    pub function: Position,
}

impl Unwinder {
    /// From the sampled instruction outwards, for as long as the callers are certain.
    pub fn walk(
        &mut self,
        stack: &Stack,
        modules: &[Module],
        locate: impl Fn(u64) -> Option<Position>,
    ) -> impl Iterator<Item = Frame> {
        let raw = stack.raw;
        let mut next = Some(raw.registers);
        let mut is_sampled = true;
        std::iter::from_fn(move || {
            let registers = next.take()?;
            let is_caller = !std::mem::take(&mut is_sampled);
            let position = if is_caller {
                locate(registers.get(RETURN_ADDRESS)?.checked_sub(1)?)?
            } else {
                locate(raw.address)?
            };
            let table = self.table(position.module, modules);
            let function = if is_caller {
                Some(table?.caller_at(position.offset)?)
            } else {
                table.and_then(|table| table.function_at(position.offset))
            };
            let rule = function.and_then(|function| function.rule_at(position.offset));
            next = rule.and_then(|rule| rule.callers_registers(&registers, !is_caller, stack));
            let start = function.map_or(position.offset, |function| function.offsets.start);
            Some(Frame {
                position,
                function: Position {
                    offset: start,
                    ..position
                },
            })
        })
    }

    fn table(&mut self, module: u32, modules: &[Module]) -> Option<&mut Table> {
        let read = || Table::of(&modules[module as usize]);
        self.tables.entry(module).or_insert_with(read).as_mut()
    }
}
