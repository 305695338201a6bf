//! The pairs that an alignment may choose from, and what speaks for each.

use super::{
    alignment::{Border, Candidate},
    files::match_unique,
};
use crate::analysis::{rules::NEAR_LINES, source_loop::SourceLoop};

const PAIR: f64 = 4.0;
/// For a pair that was made on surer evidence. It keeps the others in their places around it.
const SETTLED: f64 = 12.0;
const EQUAL_TEXT: f64 = 8.0;
const EQUAL_SPAN: f64 = 1.5;
/// One compiler gives unchanged source the same span each time. The cost grows with each further
/// line of difference, up to a limit.
const OTHER_SPAN_IN_ONE_BUILD: f64 = -0.75;
const LINE_OF_SPAN: f64 = -0.25;
const MOST_LINES_OF_SPAN: i64 = 6;
/// An outer loop against an inner one, and against an outer one at another depth.
const OTHER_LEVEL: f64 = -1.5;
const OTHER_DEPTH: f64 = -0.5;
/// Compilers place one loop a few lines apart. Overlap takes up to 1 off this cost, and each line
/// of distance adds to it.
const OTHER_LINE: f64 = -1.5;
const LINE_OF_DISTANCE: f64 = -0.2;
/// Texts that are less alike are two loops, wherever they stand.
const LEAST_LIKENESS: f64 = 0.4;
/// With no more loops than this, every pair is a candidate.
const FEW_LOOPS: usize = 16;

/// Two lists of loops, each in the order of its source.
pub struct Lists<'l, 'a> {
    pub before: Vec<&'l SourceLoop<'a>>,
    pub after: Vec<&'l SourceLoop<'a>>,
    /// For each loop of `before`, whether it is free, or else its partner if `after` holds that.
    pub states: Vec<State>,
    /// For each loop of `after`.
    pub is_free: Vec<bool>,
    pub is_one_build: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Free,
    PairedWith { other: usize, offset: i64 },
    PairedElsewhere,
}

impl Lists<'_, '_> {
    /// Sorted by `base`.
    pub fn candidates(
        &self,
        borders: [Border; 2],
        may_pair: impl Fn(&SourceLoop, &SourceLoop) -> bool,
    ) -> Vec<Candidate> {
        let landmarks = self.landmarks();
        let mut known_offsets: Vec<i64> = borders
            .iter()
            .filter_map(|border| border.offset)
            .chain([0])
            .collect();
        known_offsets.sort_unstable();
        known_offsets.dedup();
        let mut found = Vec::new();
        for (base, before) in self.before.iter().enumerate() {
            match self.states[base] {
                State::Free => (),
                State::PairedWith { other, offset } => {
                    let end_offset = offset + span_growth(before, self.after[other]);
                    found.push(Candidate {
                        base,
                        other,
                        offset,
                        end_offset,
                        score: SETTLED,
                    });
                    continue;
                }
                State::PairedElsewhere => continue,
            }
            let next = landmarks.partition_point(|(at, _)| *at < base);
            let around = landmarks[next.saturating_sub(1)..]
                .iter()
                .take(2)
                .map(|(_, offset)| *offset);
            let mut offsets: Vec<i64> = around.chain(known_offsets.iter().copied()).collect();
            offsets.sort_unstable();
            offsets.dedup();
            for other in self.within_reach(base, &offsets) {
                if self.is_free[other] && may_pair(before, self.after[other]) {
                    self.add_candidates(base, other, &offsets, &mut found);
                }
            }
        }
        found
    }

    /// Places in `before` whose offset is fairly sure, with that offset, in order.
    fn landmarks(&self) -> Vec<(usize, i64)> {
        let settled = self
            .states
            .iter()
            .enumerate()
            .filter_map(|(base, state)| match state {
                State::PairedWith { offset, .. } => Some((base, *offset)),
                State::Free | State::PairedElsewhere => None,
            });
        let mut landmarks: Vec<_> = settled.collect();
        if self.after.len() > FEW_LOOPS {
            let gaps = |loops: &[&SourceLoop], at: usize| {
                let four: &[_; 4] = loops[at..].first_chunk()?;
                Some(four.map(|source| source.line() - four[0].line()))
            };
            let mut base = (0..self.before.len()).collect();
            let mut other = (0..self.after.len()).collect();
            let mut alike = match_unique(
                &mut base,
                &mut other,
                |at| gaps(&self.before, at),
                |at| gaps(&self.after, at),
            );
            alike.extend([(0, 0), (self.before.len() - 1, self.after.len() - 1)]);
            landmarks.extend(
                alike
                    .into_iter()
                    .map(|(a, b)| (a, self.after[b].line() - self.before[a].line())),
            );
            landmarks.sort_unstable();
        }
        landmarks
    }

    /// Among many loops only those near a likely place are tried, which keeps the cost linear.
    fn within_reach(&self, base: usize, offsets: &[i64]) -> Vec<usize> {
        let count = self.after.len();
        if count <= FEW_LOOPS {
            return (0..count).collect();
        }
        let line = self.before[base].line();
        let by_line = offsets
            .iter()
            .map(|offset| self.after.partition_point(|it| it.line() < line + offset));
        let centres = by_line.chain([base]);
        let mut places: Vec<usize> = centres
            .flat_map(|at| at.saturating_sub(2)..(at + 3).min(count))
            .collect();
        places.sort_unstable();
        places.dedup();
        places
    }

    /// The lines of a pair differ because of an edit, or because the compilers placed it
    /// differently.
    fn add_candidates(
        &self,
        base: usize,
        other: usize,
        offsets: &[i64],
        found: &mut Vec<Candidate>,
    ) {
        let before = self.before[base];
        let after = self.after[other];
        let moved = after.line() - before.line();
        let end_offset = moved + span_growth(before, after);
        let as_edited = |score| Candidate {
            base,
            other,
            offset: moved,
            end_offset,
            score,
        };
        if let Some((old, new)) = before.fingerprint.as_ref().zip(after.fingerprint.as_ref()) {
            let likeness = old.likeness(new);
            if old.hash == new.hash {
                found.push(as_edited(EQUAL_TEXT));
            } else if likeness >= LEAST_LIKENESS {
                found.push(as_edited(
                    PAIR + (EQUAL_TEXT - PAIR) * (likeness - LEAST_LIKENESS),
                ));
            }
            return;
        }
        let mut score = PAIR;
        match before.span().zip(after.span()) {
            Some((old, new)) if old == new => score += EQUAL_SPAN,
            Some((old, new)) if self.is_one_build => {
                let lines = (new - old).abs().min(MOST_LINES_OF_SPAN);
                score += OTHER_SPAN_IN_ONE_BUILD + LINE_OF_SPAN * lines as f64;
            }
            _ => (),
        }
        if before.is_outer != after.is_outer {
            score += OTHER_LEVEL;
        } else if before.is_outer && before.hottest.level != after.hottest.level {
            score += OTHER_DEPTH;
        }
        // A loop of another length is the same one only at a place that is expected.
        let is_unlike = has_unlike_span(before, after);
        if is_unlike && self.is_one_build && before.is_outer != after.is_outer && moved != 0 {
            return;
        }
        if !is_unlike || offsets.contains(&moved) {
            found.push(as_edited(score));
        }
        for &offset in offsets.iter().filter(|offset| **offset != moved) {
            let Some(distance) = before.lines.distance(offset, &after.lines, NEAR_LINES) else {
                continue;
            };
            let overlap = before.lines.jaccard(offset, &after.lines);
            let score = score + OTHER_LINE + overlap + LINE_OF_DISTANCE * distance as f64;
            found.push(Candidate {
                base,
                other,
                offset,
                end_offset: offset,
                score,
            });
        }
    }
}

/// More than a small edit would explain.
fn has_unlike_span(before: &SourceLoop, after: &SourceLoop) -> bool {
    before
        .span()
        .zip(after.span())
        .is_some_and(|(old, new)| old.max(new) > 2 * old.min(new) + NEAR_LINES)
}

/// The lines that an edit has added to the loop's body.
fn span_growth(before: &SourceLoop, after: &SourceLoop) -> i64 {
    before
        .span()
        .zip(after.span())
        .map_or(0, |(old, new)| new - old)
}
