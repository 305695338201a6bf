//! The loops of one function, with their names and vector metrics.

use super::{
    Binary, StaticModel, Symbol,
    assembly::{self, Row},
    flow::Graph,
    naming::{self, LoopName},
    nest::Nest,
    own_lines::OwnLines,
    source::Unread,
    vectorization,
};
use crate::model::{LineTime, Loop};
use std::collections::{BTreeMap, BTreeSet};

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
        assembly::listing(self.binary, &self.graph, &self.nest, index)
    }

    pub fn static_model(&self) -> StaticModel<'_> {
        StaticModel::of(self.binary, &self.graph, &self.nest)
    }

    /// For each line of `assembly`, the line of the loop's file that it stems from.
    pub fn assembly_lines(&self, index: usize, asm: &Loop) -> Vec<Option<u32>> {
        let Some(mut lines) = OwnLines::of(self.binary, asm) else {
            return Vec::new();
        };
        let line = |row| match row {
            Row::Instruction(one) => lines.at(one.address),
            Row::Comment(_) => None,
        };
        let rows = assembly::rows(&self.graph, &self.nest, index);
        rows.into_iter().map(line).collect()
    }

    /// Shares a loop's time out among its lines, by the number of samples at each address.
    pub fn time_by_line(&self, asm: &Loop, samples: &BTreeMap<u64, u64>) -> Vec<LineTime> {
        let Some((mut lines, wall_time_s)) = OwnLines::of(self.binary, asm).zip(asm.wall_time_s)
        else {
            return Vec::new();
        };
        let mut by_line: BTreeMap<Option<u32>, u64> = BTreeMap::new();
        for (address, count) in samples.iter().filter(|(_, count)| **count > 0) {
            *by_line.entry(lines.at(*address)).or_default() += count;
        }
        let total: u64 = by_line.values().sum();
        let timed = |(line, count)| LineTime {
            line,
            wall_time_s: wall_time_s * count as f64 / total as f64,
        };
        by_line.into_iter().map(timed).collect()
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
