//! Pairs loops by their order and spacing: function by function, and then what is left of a file.

use super::{
    Matcher, PairedBy, SourceFile,
    alignment::{self, Aligned, Border, EDIT},
    candidates::{Lists, State},
    evidence_of,
    files::{FilePair, FunctionPair},
    text_hash,
};
use crate::{
    analysis::{
        rules::{MERGE_OVERLAP, NEAR_LINES},
        source_loop::SourceLoop,
    },
    model::{function_names, symbols::is_header},
};
use std::collections::HashSet;

/// Where the code above and below a function has moved differently, one edit is known already.
const EDIT_NEAR_AN_EDIT: f64 = 0.7 * EDIT;
/// Two builds are usually of one source, so their offset is probably 0 to the end of the file.
const EDIT_BETWEEN_BUILDS: f64 = 1.2;
/// Texts this alike are one loop, even where nothing about their places says so.
const TELLING_LIKENESS: f64 = 0.75;

/// A pair of source loops, by their indices in the runs, and how far the code around them moved.
#[derive(Clone, Copy)]
struct Placed {
    base: usize,
    other: usize,
    offset: i64,
    /// The pairs or borders beside it have the same offset.
    is_supported: bool,
    has_rival: bool,
}

impl Matcher<'_, '_> {
    /// Each function is aligned alone, and then again between the offsets of its neighbours.
    pub(super) fn functions_in_order(&mut self, file: &FilePair) {
        let top = Border {
            offset: Some(0),
            cost: EDIT,
        };
        let unmoved: Vec<_> = file
            .functions
            .iter()
            .map(|functions| self.unmoved(functions))
            .collect();
        let alone = |(functions, unmoved): (&FunctionPair, &Option<Vec<Placed>>)| {
            unmoved.clone().unwrap_or_else(|| {
                self.aligned(
                    functions.base,
                    functions.other,
                    [top, Border::default()],
                    |_, _| true,
                )
            })
        };
        let drafts: Vec<Vec<Placed>> = file.functions.iter().zip(&unmoved).map(alone).collect();
        let mut firsts_below = vec![None; drafts.len()];
        for index in (1..drafts.len()).rev() {
            let first = drafts[index].first().map(|pair| self.as_moved(*pair));
            firsts_below[index - 1] = first.or(firsts_below[index]);
        }
        let mut last_above = None;
        for ((functions, unmoved), below) in file.functions.iter().zip(unmoved).zip(firsts_below) {
            let placed = unmoved.unwrap_or_else(|| {
                let borders = self.borders(functions, last_above, below, file.is_by_name);
                self.aligned(functions.base, functions.other, borders, |_, _| true)
            });
            self.accept_within_function(functions, &placed);
            last_above = placed.last().copied().or(last_above);
        }
    }

    /// One compiler gives a loop the same line each time, so even a small distance is an edit.
    fn as_moved(&self, pair: Placed) -> Placed {
        let before = &self.base.sources[pair.base];
        let after = &self.other.sources[pair.other];
        let offset = after.line() - before.line();
        let has_moved = offset != pair.offset && before.span() == after.span() && self.is_one_build;
        if has_moved {
            Placed { offset, ..pair }
        } else {
            pair
        }
    }

    /// The usual case, which needs no search: the same loops on the same lines.
    fn unmoved(&self, functions: &FunctionPair) -> Option<Vec<Placed>> {
        let pairs = || {
            functions
                .base
                .iter()
                .copied()
                .zip(functions.other.iter().copied())
        };
        let is_unmoved = |(base, other): (usize, usize)| {
            let before = &self.base.sources[base];
            let after = &self.other.sources[other];
            let is_available =
                self.is_free(base, other) || self.found.partners[base] == Some(other);
            is_available
                && before.lines == after.lines
                && before.line() == after.line()
                && text_hash(before) == text_hash(after)
        };
        let placed = |(base, other)| Placed {
            base,
            other,
            offset: 0,
            is_supported: true,
            has_rival: false,
        };
        (functions.base.len() == functions.other.len() && pairs().all(is_unmoved))
            .then(|| pairs().map(placed).collect())
    }

    /// A neighbour tells nothing if the function has moved past it.
    fn borders(
        &self,
        functions: &FunctionPair,
        above: Option<Placed>,
        below: Option<Placed>,
        is_one_file: bool,
    ) -> [Border; 2] {
        let is_above = |it: &Placed| it.base < functions.base[0] && it.other < functions.other[0];
        let is_below = |it: &Placed| {
            Some(&it.base) > functions.base.last() && Some(&it.other) > functions.other.last()
        };
        let has_moved =
            above.is_some_and(|it| !is_above(&it)) || below.is_some_and(|it| !is_below(&it));
        let mut above = above.filter(is_above).map(|it| it.offset);
        let below = below.filter(is_below).map(|it| it.offset);
        if has_moved || !is_one_file {
            return [above, below].map(|offset| Border {
                offset,
                cost: EDIT / 2.0,
            });
        }
        above = above.or(Some(0));
        if below.is_none() && !self.is_one_build {
            return [
                Border {
                    offset: above,
                    cost: EDIT,
                },
                Border {
                    offset: Some(0),
                    cost: EDIT_BETWEEN_BUILDS,
                },
            ];
        }
        let cost = if below.is_some() && below != above {
            EDIT_NEAR_AN_EDIT
        } else {
            EDIT
        };
        [above, below].map(|offset| Border { offset, cost })
    }

    /// The result holds the pairs that were settled before, too. `other` is sorted.
    fn aligned(
        &self,
        base: &[usize],
        other: &[usize],
        borders: [Border; 2],
        may_pair: impl Fn(&SourceLoop, &SourceLoop) -> bool,
    ) -> Vec<Placed> {
        let state = |index: &usize| {
            let Some(partner) = self.found.partners[*index] else {
                return State::Free;
            };
            let Ok(place) = other.binary_search(&partner) else {
                return State::PairedElsewhere;
            };
            let by = self.found.pairs[partner].map(|pair| pair.by);
            let moved = self.other.sources[partner].line() - self.base.sources[*index].line();
            let is_in_place = matches!(by, Some(PairedBy::Lines | PairedBy::Nearness));
            State::PairedWith {
                other: place,
                offset: if is_in_place { 0 } else { moved },
            }
        };
        let lists = Lists {
            before: base
                .iter()
                .map(|index| &self.base.sources[*index])
                .collect(),
            after: other
                .iter()
                .map(|index| &self.other.sources[*index])
                .collect(),
            states: base.iter().map(state).collect(),
            is_free: other
                .iter()
                .map(|index| self.found.pairs[*index].is_none())
                .collect(),
            is_one_build: self.is_one_build,
        };
        let [above, below] = borders;
        let chain = alignment::align(
            &lists.candidates(borders, may_pair),
            other.len(),
            above,
            below,
        );
        let placed = |(at, Aligned { pair, has_rival }): (usize, &Aligned)| {
            let previous = at.checked_sub(1).map(|at| chain[at].pair);
            let follows = previous.map_or(above.offset == Some(pair.offset), |it| {
                [it.offset, it.end_offset].contains(&pair.offset)
            });
            let next = chain.get(at + 1).map(|it| it.pair.offset).or(below.offset);
            let leads = next.is_some_and(|next| [pair.offset, pair.end_offset].contains(&next));
            Placed {
                base: base[pair.base],
                other: other[pair.other],
                offset: pair.offset,
                is_supported: follows || leads || pair.offset == 0,
                has_rival: *has_rival,
            }
        };
        chain.iter().enumerate().map(placed).collect()
    }

    fn accept_within_function(&mut self, functions: &FunctionPair, placed: &[Placed]) {
        let before = &self.base.sources;
        let after = &self.other.sources;
        let is_complete = placed.len() == functions.base.len().min(functions.other.len());
        let has_equal_span = |it: &Placed| before[it.base].span() == after[it.other].span();
        let may_be_reordered = !placed.iter().all(has_equal_span) && self.is_one_build;
        // The spans of the loops that did not find a partner of their own length.
        let mut loose_spans = [HashSet::new(), HashSet::new()];
        if may_be_reordered {
            let fitting = || placed.iter().filter(|it| has_equal_span(it));
            let taken: [HashSet<usize>; 2] = [
                fitting().map(|it| it.base).collect(),
                fitting().map(|it| it.other).collect(),
            ];
            loose_spans[0].extend(
                functions
                    .base
                    .iter()
                    .filter(|it| !taken[0].contains(it))
                    .map(|it| before[*it].span()),
            );
            loose_spans[1].extend(
                functions
                    .other
                    .iter()
                    .filter(|it| !taken[1].contains(it))
                    .map(|it| after[*it].span()),
            );
        }
        for pair in placed {
            let old = &before[pair.base];
            let new = &after[pair.other];
            let is_ambiguous = match likeness(old, new) {
                Some(likeness) if likeness < TELLING_LIKENESS && !pair.is_supported => continue,
                Some(_) => pair.has_rival,
                None if has_equal_span(pair) && old.span().is_some() => pair.has_rival,

                None => {
                    let fits_another = loose_spans[1].contains(&old.span())
                        || loose_spans[0].contains(&new.span());
                    let stands_alone = !pair.is_supported
                        && (!is_complete || functions.base.len() != functions.other.len());
                    pair.has_rival || fits_another || stands_alone
                }
            };
            self.add(
                pair.base,
                pair.other,
                evidence_of(old, new, pair.offset),
                is_ambiguous,
            );
        }
    }

    /// No common name vouches for these pairs, so their places must.
    pub(super) fn leftovers_in_order(&mut self, base: &SourceFile, other: &SourceFile) {
        let base: Vec<usize> = base.sources.clone().collect();
        let other: Vec<usize> = other.sources.clone().collect();
        let borders = [
            Border {
                offset: Some(0),
                cost: EDIT,
            },
            Border::default(),
        ];
        // A function that has moved is out of order with the rest, and is found in the second
        // round.
        for round in 0..2 {
            let keep = |is_paired: bool| round == 0 || !is_paired;
            let base: Vec<usize> = base
                .iter()
                .copied()
                .filter(|at| keep(self.found.partners[*at].is_some()))
                .collect();
            let other: Vec<usize> = other
                .iter()
                .copied()
                .filter(|at| keep(self.found.pairs[*at].is_some()))
                .collect();
            if base.is_empty() || other.is_empty() {
                return;
            }
            for pair in self.aligned(&base, &other, borders, |old, new| {
                self.may_be_one_function(old, new)
            }) {
                let old = &self.base.sources[pair.base];
                let new = &self.other.sources[pair.other];
                if self.is_free(pair.base, pair.other) && self.place_vouches_for(&pair) {
                    self.add(
                        pair.base,
                        pair.other,
                        evidence_of(old, new, pair.offset),
                        pair.has_rival,
                    );
                }
            }
        }
    }

    fn place_vouches_for(&self, pair: &Placed) -> bool {
        let old = &self.base.sources[pair.base];
        let new = &self.other.sources[pair.other];
        if let Some(likeness) = likeness(old, new) {
            return pair.is_supported
                && (likeness >= TELLING_LIKENESS || old.function == new.function);
        }
        let (Some(old_name), Some(new_name)) = (&old.function, &new.function) else {
            let is_near = old.lines.distance(0, &new.lines, NEAR_LINES).is_some();
            return pair.is_supported || is_near;
        };
        let begins_there = old.line() + pair.offset == new.line();
        let overlap = old.lines.jaccard(pair.offset, &new.lines);
        if !pair.is_supported {
            return false;
        }
        if function_names::short(old_name) == function_names::short(new_name) {
            return overlap > 0.0;
        }
        if self.other.has_function(old_name) || self.base.has_function(new_name) {
            // One build has inlined it into a caller that both have.
            return begins_there
                || overlap >= MERGE_OVERLAP
                || pair.offset == 0
                    && old.lines.share_of_smaller(&new.lines) >= MERGE_OVERLAP
                    && !self.is_one_build;
        }
        // A line alone may be that of any kernel in a header, or of another file of this name.
        let [old_folder, new_folder] = [old, new].map(|it| it.path()?.rsplit(['/', '\\']).nth(1));
        let is_in_other_folder = old_folder.zip(new_folder).is_some_and(|(a, b)| a != b);
        let is_telling =
            !(old.path().is_some_and(is_header) || is_in_other_folder) || old.span() > Some(1);
        is_telling && (overlap >= MERGE_OVERLAP || begins_there && !self.is_one_build)
    }
}

/// `None` unless both have a fingerprint.
fn likeness(before: &SourceLoop, after: &SourceLoop) -> Option<f64> {
    Some(
        before
            .fingerprint
            .as_ref()?
            .likeness(after.fingerprint.as_ref()?),
    )
}
