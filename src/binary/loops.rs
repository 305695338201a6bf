//! The loops of one function, with their names and vector metrics.

use super::{
    Binary, StaticModel, Symbol, assembly,
    flow::Graph,
    naming::{self, LoopName},
    nest::Nest,
    source::Unread,
    vectorization,
};
use crate::model::Loop;
use std::collections::BTreeSet;

/// The loops of one function. They are numbered from 0, each after the loop around it.
pub struct FunctionLoops<'a> {
    binary: &'a Binary,
    symbol: Symbol,
    pub(super) graph: Graph,
    pub(super) nest: Nest,
}

/// All that the binary and its source say about a loop: everything but its times and its assembly.
pub struct DescribedLoop {
    pub index: usize,
    pub asm: Loop,
    /// Why it is named without the source of its file.
    pub unread: Option<Unread>,
}

impl Binary {
    /// Decodes this one function. Code that cannot be decoded has no loops.
    pub fn loops(&self, function: &Symbol) -> FunctionLoops<'_> {
        let graph = Graph::of(self.instructions(function));
        FunctionLoops {
            binary: self,
            symbol: function.clone(),
            nest: Nest::of(&graph),
            graph,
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

    /// These loops and all around them, by their numbers.
    pub fn describe(
        &self,
        indices: impl IntoIterator<Item = usize>,
        vector_bits: Option<u32>,
    ) -> Vec<DescribedLoop> {
        let with_outer = |index| self.nest.around(index).chain([index]);
        let wanted = BTreeSet::from_iter(indices.into_iter().flat_map(with_outer));
        let mut names = naming::names(self.binary, &self.symbol, &self.graph, &self.nest, &wanted);
        let describe = |index: usize| {
            let unnamed = self.unnamed(index, vector_bits);
            let name = names[index].take();
            DescribedLoop {
                index,
                unread: name.as_ref().and_then(|name| name.unread),
                asm: name.into_iter().fold(unnamed, named),
            }
        };
        wanted.into_iter().map(describe).collect()
    }

    pub fn assembly(&self, index: usize) -> String {
        assembly::listing(&self.graph, &self.nest, index)
    }

    pub fn static_model(&self) -> StaticModel<'_> {
        StaticModel::of(self.binary, &self.graph, &self.nest)
    }

    fn unnamed(&self, index: usize, vector_bits: Option<u32>) -> Loop {
        let metrics = vectorization::metrics(&self.graph, &self.nest, index, vector_bits);
        let parent = self.nest.loops[index].parent;
        Loop {
            asm_id: Some(self.asm_id(index)),
            within: parent.map(|parent| self.asm_id(parent)),
            module: Some(self.binary.name()),
            function: Some(self.symbol.name()),
            level: Some(self.nest.level(index)),
            vec_ratio_pct: metrics.ratio_pct,
            vec_len_use_pct: metrics.length_use_pct,
            ..Loop::default()
        }
    }

    fn asm_id(&self, index: usize) -> String {
        format!("{:#x}", self.graph.address(self.nest.loops[index].header))
    }
}

/// The loop's `function` is its symbol so far.
fn named(asm: Loop, name: LoopName) -> Loop {
    let function = name.function.or(asm.function.clone());
    Loop {
        symbol: asm.function.clone().filter(|_| asm.function != function),
        function,
        file: Some(name.region.file.clone()),
        line: Some(name.region.first),
        regions: vec![name.region],
        via: name.via,
        source: name.source,
        fingerprint: name.fingerprint,
        ..asm
    }
}
