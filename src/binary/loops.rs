//! The loops of one function, with their source lines and vector metrics.

use super::{
    Binary, Symbol, assembly, flow::Graph, nest::Nest, source_lines::Locator, vectorization,
};
use crate::model::{Loop, Region};
use std::cell::OnceCell;

/// The loops of one function. They are numbered from 0, each after the loop around it.
pub struct FunctionLoops<'a> {
    binary: &'a Binary,
    name: String,
    graph: Graph,
    nest: Nest,
    regions: Vec<OnceCell<Option<Region>>>,
}

impl Binary {
    /// Decodes this one function. Code that cannot be decoded has no loops.
    pub fn loops(&self, function: &Symbol) -> FunctionLoops<'_> {
        let graph = Graph::of(self.instructions(function));
        let nest = Nest::of(&graph);
        let regions = vec![OnceCell::new(); nest.loops.len()];
        FunctionLoops {
            binary: self,
            name: function.name(),
            graph,
            nest,
            regions,
        }
    }
}

impl FunctionLoops<'_> {
    pub fn count(&self) -> usize {
        self.nest.loops.len()
    }

    /// The innermost loop that holds this address.
    pub fn at(&self, address: u64) -> Option<usize> {
        self.nest.owner[self.graph.block_at(address)?]
    }

    /// All that the binary says about a loop: everything but its times and its assembly.
    pub fn describe(&self, index: usize, vector_bits: Option<u32>) -> Loop {
        let region = self.region(index);
        let metrics = vectorization::metrics(&self.graph, &self.nest, index, vector_bits);
        let header = self.graph.address(self.nest.loops[index].header);
        Loop {
            asm_id: Some(format!("{header:#x}")),
            module: Some(self.binary.name()),
            function: Some(self.name.clone()),
            file: region.map(|region| region.file.clone()),
            line: region.map(|region| region.first),
            regions: region.into_iter().cloned().collect(),
            level: Some(self.nest.level(index)),
            vec_ratio_pct: metrics.ratio_pct,
            vec_len_use_pct: metrics.length_use_pct,
            ..Loop::default()
        }
    }

    pub fn assembly(&self, index: usize) -> String {
        assembly::listing(&self.graph, &self.nest, index)
    }

    fn region(&self, index: usize) -> Option<&Region> {
        let locate = || {
            let around = self.nest.loops[index]
                .parent
                .and_then(|parent| self.region(parent));
            let locator = Locator {
                debug: self.binary.debug_info()?,
                graph: &self.graph,
                nest: &self.nest,
            };
            locator.region(index, around)
        };
        self.regions[index].get_or_init(locate).as_ref()
    }
}
