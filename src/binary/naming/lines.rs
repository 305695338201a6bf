//! The lines of a loop whose source is not at hand, from debug information alone.

use super::code::{Code, Origin};
use crate::{
    binary::debug_info::{self, SourceFrame},
    model::Region,
};

/// A loop lies in an inlined function only if this share of its instructions does.
const INLINED_SHARE: f64 = 0.75;
/// Strays are lines that the compiler moved into the loop. They hold at most this share of it.
const STRAY_SHARE: f64 = 0.2;
/// The gap, in lines, that sets strays apart before a loop whose test is at its end.
const GAP_BEFORE: u32 = 4;
/// The same after any loop.
const GAP_AFTER: u32 = 12;

/// A function, or an inlined copy of one, as one frame of an instruction.
#[derive(Clone, Copy)]
pub struct Home<'a> {
    pub origin: &'a Origin<'a>,
    pub depth: usize,
}

impl<'a> Home<'a> {
    /// The innermost frame that holds the loop's tests and most of its body.
    pub fn of(code: &'a Code<'a>, index: usize) -> Option<Self> {
        let origin = code.tests(index).chain(code.body(index)).next()?;
        let shared = |other: &Origin| shared_frames(origin, other);
        let deepest = code.tests(index).map(shared).min();
        let count = code.body(index).count();
        let holds_body = |depth: &usize| {
            let inside = code.body(index).filter(|other| shared(other) > *depth);
            inside.count() as f64 >= INLINED_SHARE * count as f64
        };
        let depth = (0..deepest.unwrap_or(origin.frames.len())).rfind(holds_body);
        Some(Self {
            origin,
            depth: depth.unwrap_or(0),
        })
    }

    pub fn frame(&self) -> &'a SourceFrame<'a> {
        &self.origin.frames[self.depth]
    }

    /// For code that was inlined further, the line of the call.
    fn line(&self, other: &Origin) -> Option<u32> {
        let frame = other.frames.get(self.depth)?;
        let is_here = frame.scope == self.frame().scope && frame.file == self.frame().file;
        frame.line.filter(|_| is_here)
    }

    /// From the loop's head to its last line, nested loops included.
    /// `around` is the region of the loop around it.
    pub fn region(&self, code: &Code, index: usize, around: Option<&Region>) -> Option<Region> {
        let file = debug_info::tidy(self.frame().file?);
        let mut lines = Vec::from_iter(code.body(index).filter_map(|one| self.line(one)));
        lines.sort_unstable();
        let outer_head = around
            .filter(|around| around.file == file)
            .map(|around| around.first);
        let guard = code
            .guard(index)
            .and_then(|guard| self.line(guard))
            .filter(|guard| Some(*guard) != outer_head);
        let tests = code.tests(index).filter_map(|test| self.line(test));
        let test = tests.min().or(lines.get(lines.len() / 2).copied())?;
        let first = head(&lines, test, guard);
        Some(Region {
            file,
            first,
            last: last_line(&lines, first.max(test)),
        })
    }

    /// The frame that wrote the lambda which most of the loop is, if that is another function:
    /// further out where the loop was inlined into it, or else the lambda itself.
    pub fn lambdas_writer(&self, code: &'a Code<'a>, index: usize) -> Option<Self> {
        let declared = |home: &Self| code.debug.declared(home.origin.address, home.frame());
        let own_name = &declared(self)?.name;
        let lambda_in = |origin: &'a Origin<'a>| {
            let mut inner =
                (self.depth + 1..origin.frames.len()).map(|depth| Self { origin, depth });
            let is_users = |home: &Self| !home.frame().file.is_some_and(debug_info::is_library);
            inner
                .find(is_users)
                .filter(|home| declared(home).is_some_and(|it| it.is_local && it.name != *own_name))
        };
        let inside = code
            .body(index)
            .filter(|origin| shared_frames(self.origin, origin) > self.depth);
        let lambdas = Vec::from_iter(inside.filter_map(lambda_in));
        let is_much = 4 * lambdas.len() >= code.body(index).count();
        let lambda = *lambdas.first().filter(|_| is_much)?;
        let writer = &declared(&lambda)?.name;
        let caller = (0..self.depth)
            .map(|depth| Self { depth, ..*self })
            .rfind(|home| declared(home).is_some_and(|it| it.name == *writer));
        caller.or(Some(lambda))
    }
}

fn shared_frames(a: &Origin, b: &Origin) -> usize {
    let pairs = a.frames.iter().zip(&b.frames);
    pairs.take_while(|(a, b)| a.scope == b.scope).count()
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

fn last_line(lines: &[u32], at_least: u32) -> u32 {
    let is_gap = |at: &usize| lines[*at] - lines[at - 1] > GAP_AFTER;
    let surely_inside = lines.len() - most_strays(lines);
    let inside = (surely_inside..lines.len())
        .find(is_gap)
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
        assert_eq!(last_line(&lines, 40), 45);
    }

    #[test]
    fn a_test_in_the_body_or_at_its_end_is_not_the_head() {
        let lines = [3, 40, 41, 41, 41, 42, 42, 43, 43];
        assert_eq!(head(&lines, 43, None), 40);
        assert_eq!(head(&lines, 41, Some(40)), 40);
        assert_eq!(head(&lines, 41, Some(38)), 41);
    }
}
