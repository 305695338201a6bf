//! What a loop's instructions say without being run: flops and bytes of a pass, the mix of
//! instructions, strides, and the chain of results that passes hand on.

mod atoms;
mod body;
mod chain;
mod dependences;
mod induction;
mod listing;
mod locations;
mod mix;
mod pass;
mod pattern;
mod strides;
mod value;
mod variable_step;

pub use listing::{ListedPath, Listing};
pub use variable_step::{Holder, VariableStep};

use super::{
    Binary, InstructionSet,
    flow::Graph,
    instruction::{Instruction, Work},
    nest::Nest,
    vectorization::MOST_PATHS,
};
use crate::model::Loop;
use induction::Induction;
use std::collections::BTreeMap;
use strides::Accesses;

/// Of the loops of one function. Making it is most of the work, so keep it for all of them.
pub struct StaticModel<'a> {
    set: InstructionSet,
    graph: &'a Graph,
    nest: &'a Nest,
    induction: Induction,
}

impl<'a> StaticModel<'a> {
    pub(super) fn of(binary: &Binary, graph: &'a Graph, nest: &'a Nest) -> Self {
        Self {
            // Code of any other processor has no loops.
            set: binary.instruction_set().unwrap_or(InstructionSet::X86),
            graph,
            nest,
            induction: Induction::of(binary, graph, nest),
        }
    }

    /// Sets `per_iteration`, `mix`, `strides` and `chain` of the loop with this number.
    /// Its cycles are for others to find from the listing.
    pub fn fill(&self, index: usize, asm: &mut Loop) -> Listing {
        let own = self.code(self.nest.own_blocks(index));
        let paths = match self.nest.paths(self.graph, index, MOST_PATHS) {
            Some(paths) => Vec::from_iter(paths.into_iter().map(|path| self.code(path))),
            None => vec![self.code(self.induction.courses[index].body.blocks())],
        };
        asm.strides = self.accesses(index).strides();
        asm.mix = Some(Box::new(mix::of(&paths)));
        asm.per_iteration = Some(Box::new(mix::per_iteration(&paths)));

        // Results are not followed through a nested loop, or through x87's stack of registers.
        let is_plain = self.nest.directly_inside(index).next().is_none()
            && own.iter().all(|one| one.work != Work::Unknown);
        let course = &self.induction.courses[index];
        let longest = is_plain.then(|| chain::longest(self.graph, course, &self.induction.atoms));
        let longest = longest.flatten();
        asm.chain = longest.as_ref().map(|longest| longest.chain);
        Listing::of(self.set, asm, &paths, longest.as_ref())
    }

    /// The steps of its `Variable` strides that a run can look up.
    pub fn variable_steps(&self, index: usize) -> Vec<VariableStep> {
        variable_step::all(
            self.accesses(index),
            &self.induction,
            &self.induction.courses[index],
            self.graph,
            self.nest.loops[index].header,
        )
    }

    fn accesses(&self, index: usize) -> Accesses {
        let own = self.code(self.nest.own_blocks(index));
        let course = &self.induction.courses[index];
        Accesses::of(&own, course, &self.induction.atoms)
    }

    fn code(&self, blocks: impl IntoIterator<Item = usize>) -> Vec<&'a Instruction> {
        let blocks = blocks.into_iter();
        blocks.flat_map(|block| self.graph.code(block)).collect()
    }
}

impl Binary {
    /// Does what [`StaticModel::fill`] does, for loops of this binary that are known by `asm_id`.
    pub fn fill_static<'a>(&self, loops: impl IntoIterator<Item = &'a mut Loop>) -> Vec<Listing> {
        let mut by_function = BTreeMap::new();
        for asm in loops {
            let digits = asm.asm_id.as_ref().and_then(|id| id.strip_prefix("0x"));
            if let Some(header) = digits.and_then(|digits| u64::from_str_radix(digits, 16).ok())
                && let Some(symbol) = self.function_at(header)
            {
                let function = by_function.entry(symbol.addresses.start);
                let (_, own) = function.or_insert((symbol, Vec::new()));
                own.push((header, asm));
            }
        }
        let mut listings = Vec::new();
        for (symbol, own) in by_function.into_values() {
            let loops = self.loops(symbol);
            let model = loops.static_model();
            for (header, asm) in own {
                listings.extend(loops.at(header).map(|index| model.fill(index, asm)));
            }
        }
        listings
    }
}
