//! The lines of the user's source that an assembly loop stands for.

use super::{
    debug_info::{self, DebugInfo, SourceFrame},
    flow::Graph,
    instruction::{Instruction, Work},
    nest::Nest,
};
use crate::model::Region;

/// A loop lies in an inlined function only if this share of its instructions does.
const INLINED_SHARE: f64 = 0.75;
/// Strays are lines that the compiler moved into the loop. They hold at most this share of it.
const STRAY_SHARE: f64 = 0.2;
/// The gap, in lines, that sets strays apart before a loop whose test is at its end.
const GAP_BEFORE: u32 = 4;
/// The same after any loop.
const GAP_AFTER: u32 = 12;
/// How many blocks before a loop its guard may lie.
const GUARD_REACH: usize = 3;

/// The frames of one instruction: its function first, then what was inlined into it.
type InlineStack<'a> = Vec<SourceFrame<'a>>;

pub struct Locator<'a> {
    pub debug: &'a DebugInfo,
    pub graph: &'a Graph,
    pub nest: &'a Nest,
}

/// The function, or inlined copy of one, in which a loop is written.
struct Home<'a> {
    frames: InlineStack<'a>,
    file: &'a str,
}

impl Home<'_> {
    /// For code that was inlined further, the line of the call.
    fn line(&self, stack: &[SourceFrame]) -> Option<u32> {
        let frame = stack
            .get(self.frames.len() - 1)
            .filter(|_| shared_depth(&self.frames, stack) == self.frames.len())?;
        frame.line.filter(|_| frame.file == Some(self.file))
    }
}

impl<'a> Locator<'a> {
    /// From the loop's head to its last line, nested loops included.
    /// `around` is the region of the loop around it.
    pub fn region(&self, index: usize, around: Option<&Region>) -> Option<Region> {
        let blocks = &self.nest.loops[index].blocks;
        let body = self.stacks(blocks.iter().flat_map(|block| self.graph.code(*block)));
        let tests = self.stacks(self.tests(index));
        let home = home(&body, &tests)?;
        let file = debug_info::tidy(home.file);
        let mut lines: Vec<_> = body.iter().filter_map(|stack| home.line(stack)).collect();
        lines.sort_unstable();

        let outer_head = around
            .filter(|around| around.file == file)
            .map(|around| around.first);
        let guard = self
            .stacks(self.guard(index))
            .first()
            .and_then(|stack| home.line(stack));
        let test = tests
            .iter()
            .filter_map(|stack| home.line(stack))
            .min()
            .or(lines.get(lines.len() / 2).copied())?;
        let head = head(
            &lines,
            test,
            guard.filter(|guard| Some(*guard) != outer_head),
        );

        let text = self.debug.text(home.file);
        let statement = text
            .as_ref()
            .and_then(|text| text.loop_around(head))
            .filter(|line| Some(*line) != outer_head);
        let first = statement.unwrap_or(head);
        let end = text.and_then(|text| text.end_of_loop(first));
        Some(Region {
            file,
            first,
            last: last_line(&lines, head.max(test), end),
        })
    }

    /// Of the instructions that have a line.
    fn stacks<'i>(&self, code: impl IntoIterator<Item = &'i Instruction>) -> Vec<InlineStack<'a>> {
        let stacks = code
            .into_iter()
            .filter(|one| one.work != Work::Padding)
            .map(|one| self.debug.frames(one.address));
        stacks
            .filter(|stack| stack.last().is_some_and(|frame| frame.line.is_some()))
            .collect()
    }

    /// The branches that decide whether the loop goes on.
    fn tests(&self, index: usize) -> impl Iterator<Item = &'a Instruction> {
        let blocks = &self.nest.loops[index].blocks;
        let leaves = |block: &usize| {
            self.graph.blocks[*block]
                .successors
                .iter()
                .any(|next| !blocks.contains(next))
        };
        self.nest
            .own_blocks(index)
            .filter(leaves)
            .filter_map(|block| self.graph.branch(block))
    }

    /// The last branch before the loop, which skips it when there is too little to do.
    fn guard(&self, index: usize) -> Option<&'a Instruction> {
        let cycle = &self.nest.loops[index];
        let is_way_in = |from: &usize| {
            !cycle.blocks.contains(from)
                && (*from == 0 || !self.graph.blocks[*from].predecessors.is_empty())
        };
        let before = |block: &usize| {
            self.graph.blocks[*block]
                .predecessors
                .iter()
                .copied()
                .find(is_way_in)
        };
        std::iter::successors(before(&cycle.header), before)
            .take(GUARD_REACH)
            .find_map(|block| self.graph.branch(block))
    }
}

/// How many frames two stacks have in common.
fn shared_depth(a: &[SourceFrame], b: &[SourceFrame]) -> usize {
    a.iter()
        .zip(b)
        .take_while(|(a, b)| a.scope == b.scope)
        .count()
}

/// The innermost frame that holds the loop's tests and most of its body.
/// For a library's loop, the frame of the user's call.
fn home<'a>(body: &[InlineStack<'a>], tests: &[InlineStack<'a>]) -> Option<Home<'a>> {
    let sample = tests.first().or(body.first())?;
    let deepest = tests
        .iter()
        .map(|test| shared_depth(sample, test))
        .min()
        .unwrap_or(sample.len());
    let holds_body = |depth: &usize| {
        let inside = body
            .iter()
            .filter(|stack| shared_depth(sample, stack) >= *depth)
            .count();
        inside as f64 >= INLINED_SHARE * body.len() as f64
    };
    let written_at = (1..=deepest).rev().find(holds_body).unwrap_or(1);
    let is_users =
        |frame: &SourceFrame| frame.file.is_some_and(|file| !debug_info::is_library(file));
    let depth = sample[..written_at]
        .iter()
        .rposition(is_users)
        .map_or(written_at, |position| position + 1);
    Some(Home {
        frames: sample[..depth].to_vec(),
        file: sample[depth - 1].file?,
    })
}

/// Usually the line of the loop's test. `lines` has one entry for each instruction, in order.
fn head(lines: &[u32], test: u32, guard: Option<u32>) -> u32 {
    let before = &lines[..lines.partition_point(|line| *line < test)];
    if let Some(guard) = guard.filter(|guard| before.contains(guard) && test - guard <= GAP_AFTER) {
        // Vectorizers give their new test a line of the body, but keep the head's for the guard.
        return guard;
    }
    if 2 * before.len() <= lines.len() {
        return test;
    }
    // The test is at the end: a do-while, or one of gcc's OpenMP loops, whose tests have no line.
    let is_gap = |at: &usize| lines[*at] - lines[at - 1] > GAP_BEFORE;
    let may_be_strays = most_strays(lines).min(before.len());
    let first_inside = (1..=may_be_strays).rfind(is_gap).unwrap_or(0);
    lines[first_inside]
}

/// `end` is where the loop's statement ends, if the source is at hand.
fn last_line(lines: &[u32], at_least: u32, end: Option<u32>) -> u32 {
    let is_gap = |at: &usize| lines[*at] - lines[at - 1] > GAP_AFTER;
    let surely_inside = lines.len() - most_strays(lines);
    let by_text = end
        .map(|end| lines.partition_point(|line| *line <= end))
        .filter(|inside| *inside >= surely_inside);
    let inside = by_text
        .or_else(|| (surely_inside..lines.len()).find(is_gap))
        .unwrap_or(lines.len());
    lines[..inside]
        .last()
        .map_or(at_least, |last| at_least.max(*last))
}

fn most_strays(lines: &[u32]) -> usize {
    (STRAY_SHARE * lines.len() as f64) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strays_move_neither_end() {
        let lines = [3, 39, 40, 40, 41, 41, 41, 42, 42, 43, 45, 90];
        assert_eq!(head(&lines, 40, None), 40);
        assert_eq!(last_line(&lines, 40, None), 45);
        assert_eq!(last_line(&lines, 40, Some(44)), 43);
        assert_eq!(
            last_line(&lines, 40, Some(40)),
            45,
            "an end that cuts off most of the loop is not believed"
        );
    }

    #[test]
    fn a_test_in_the_body_or_at_its_end_is_not_the_head() {
        let lines = [3, 40, 41, 41, 41, 42, 42, 43, 43];
        assert_eq!(head(&lines, 43, None), 40);
        assert_eq!(head(&lines, 41, Some(40)), 40);
        assert_eq!(head(&lines, 41, Some(38)), 41);
    }
}
