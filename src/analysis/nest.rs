//! Which of a run's loops lie within which. Builds divide a nest differently: one keeps an inner
//! loop, another unrolls it into the loop around it, and neither row alone tells how fast the nest
//! is.

use super::{rules::NEAR_LINES, source_loop::SourceLoop};
use crate::model::{Level, Loop};
use std::collections::HashMap;

/// Deeper nests are cut off, which also ends a cycle in uploaded data.
const DEEPEST_NEST: usize = 24;

/// Its lists go by the index of the assembly loop. They are empty for a run without nests.
#[derive(Debug, Default)]
pub struct Nests {
    around: Vec<Option<usize>>,
    source_of: Vec<usize>,
    /// The profile says what lies within what, and so lists whole nests.
    pub are_stated: bool,
}

impl Nests {
    /// `sources` are in the order of their files and lines.
    pub fn of(loops: &[Loop], sources: &[SourceLoop]) -> Self {
        let are_stated = loops.iter().any(|asm| asm.within.is_some());
        let around = if are_stated {
            as_stated(loops)
        } else if sources.iter().any(|source| source.is_outer) {
            by_lines(loops.len(), sources)
        } else {
            return Self::default();
        };
        let mut source_of = vec![0; loops.len()];
        for (index, source) in sources.iter().enumerate() {
            for member in &source.members {
                source_of[*member] = index;
            }
        }
        Self {
            around,
            source_of,
            are_stated,
        }
    }

    /// The assembly loops around one, from the inside out, each with its source loop.
    fn enclosing(&self, asm: usize) -> impl Iterator<Item = (usize, usize)> {
        let outwards = std::iter::successors(self.around[asm], |inner| self.around[*inner]);
        outwards
            .take(DEEPEST_NEST)
            .map(|outer| (outer, self.source_of[outer]))
    }

    /// For each source loop, the sum of `figure` over the other loops around and within it.
    pub fn rest(&self, sources: &[SourceLoop], figure: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut rest = vec![0.0; sources.len()];
        if self.around.is_empty() {
            return rest;
        }
        for (index, source) in sources.iter().enumerate() {
            let mut outer_loops = Vec::new();
            for member in &source.members {
                let mut credited = vec![index];
                for (outer, outer_source) in self.enclosing(*member).filter(|(_, it)| *it != index)
                {
                    outer_loops.push(outer);
                    if !credited.contains(&outer_source) {
                        credited.push(outer_source);
                        rest[outer_source] += figure(*member);
                    }
                }
            }
            outer_loops.sort_unstable();
            outer_loops.dedup();
            rest[index] += outer_loops.into_iter().map(&figure).sum::<f64>();
        }
        rest
    }

    /// For each paired source loop, the assembly loops within it that have no partner, and no
    /// paired loop nearer around them.
    pub fn unpaired_within(&self, is_paired: impl Fn(usize) -> bool) -> HashMap<usize, Vec<usize>> {
        let mut within: HashMap<usize, Vec<usize>> = HashMap::new();
        for asm in (0..self.around.len()).filter(|asm| !is_paired(self.source_of[*asm])) {
            if let Some((_, source)) = self.enclosing(asm).find(|(_, source)| is_paired(*source)) {
                within.entry(source).or_default().push(asm);
            }
        }
        within
    }

    pub fn source_of(&self, asm: usize) -> usize {
        self.source_of[asm]
    }
}

fn as_stated(loops: &[Loop]) -> Vec<Option<usize>> {
    let ids = loops
        .iter()
        .enumerate()
        .filter_map(|(index, asm)| Some(((&asm.module, asm.asm_id.as_ref()?), index)));
    let by_id: HashMap<_, usize> = ids.collect();
    loops
        .iter()
        .map(|asm| by_id.get(&(&asm.module, asm.within.as_ref()?)).copied())
        .collect()
}

/// A loop lies within the last outer loop of its function that holds its first line.
fn by_lines(loop_count: usize, sources: &[SourceLoop]) -> Vec<Option<usize>> {
    let mut around = vec![None; loop_count];
    let mut open: Vec<&SourceLoop> = Vec::new();
    for source in sources {
        open.retain(|outer| holds(outer, source));
        let may_be_nested = !matches!(source.hottest.level, Some(Level::Single | Level::Outermost));
        let is_in = |outer: &&&SourceLoop| {
            outer.function == source.function
                || outer.function.is_none()
                || source.function.is_none()
        };
        if let Some(outer) = open.iter().rev().find(is_in).filter(|_| may_be_nested) {
            for member in &source.members {
                around[*member] = Some(outer.members[0]);
            }
        }
        if source.is_outer {
            open.push(source);
            open.drain(..open.len().saturating_sub(DEEPEST_NEST));
        }
    }
    around
}

fn holds(outer: &SourceLoop, inner: &SourceLoop) -> bool {
    // An outer loop's own lines can end where its inner loop begins.
    let reaches = inner.line() <= outer.lines.last() + NEAR_LINES;
    let may_reach =
        outer.span().is_none() && outer.function.is_some() && outer.function == inner.function;
    (reaches || may_reach)
        && outer.path() == inner.path()
        && outer.hottest.module == inner.hottest.module
}
