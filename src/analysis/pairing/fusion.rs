//! Finds loops that were fused or split. One of the parts is no partner for the whole.

use super::Matcher;
use crate::analysis::source_loop::SourceLoop;

/// A part is looked for among this many loops above and below.
const NEIGHBOURS_TRIED: usize = 4;
/// How much more like the whole a part must be than it is like the other part.
const TELLING_GAIN_IN_LIKENESS: f64 = 0.06;
/// The head, the end and the blank line that a loop loses when it is fused with another.
const LINES_OF_FRAME: i64 = 3;

impl Matcher<'_, '_> {
    pub(super) fn doubt_fused_and_split_loops(&mut self) {
        let before = &self.base.sources;
        let after = &self.other.sources;
        // Two compilers give one loop different spans, so only one build's spans tell.
        let may_go_by_spans = self.is_one_build;
        let lost_a_part =
            |loops: &[SourceLoop], at: usize, is_unpaired: &dyn Fn(usize) -> bool, whole| {
                let near =
                    at.saturating_sub(NEIGHBOURS_TRIED)..loops.len().min(at + 1 + NEIGHBOURS_TRIED);
                near.filter(|at| is_unpaired(*at))
                    .any(|lost| make_up([&loops[at], &loops[lost]], whole, may_go_by_spans))
            };
        for (base, partner) in self.found.partners.iter().enumerate() {
            let Some(other) = *partner else { continue };
            let is_fused = lost_a_part(
                before,
                base,
                &|at| self.found.partners[at].is_none(),
                &after[other],
            );
            let is_split = lost_a_part(
                after,
                other,
                &|at| self.found.pairs[at].is_none(),
                &before[base],
            );
            let is_by_hand = before[base].is_by_hand || after[other].is_by_hand;
            if let Some(pair) = &mut self.found.pairs[other] {
                pair.is_ambiguous |= (is_fused || is_split) && !is_by_hand;
            }
        }
    }
}

/// Whether a loop of one run holds both a paired and an unpaired loop of the other.
fn make_up([paired, lost]: [&SourceLoop; 2], whole: &SourceLoop, may_go_by_spans: bool) -> bool {
    if paired.function != lost.function || paired.path() != lost.path() {
        return false;
    }
    let prints = [paired, lost, whole].map(|source| source.fingerprint.as_ref());
    if let [Some(paired), Some(lost), Some(whole)] = prints {
        return lost.likeness(whole) >= lost.likeness(paired) + TELLING_GAIN_IN_LIKENESS;
    }
    let [Some(own), Some(other), Some(both)] = [paired, lost, whole].map(SourceLoop::span) else {
        return false;
    };
    let gap = (lost.line() - paired.line() - own).max(paired.line() - lost.line() - other);
    let growth = both - own;
    may_go_by_spans
        && (1..=LINES_OF_FRAME).contains(&gap)
        && growth > 0
        && (other - LINES_OF_FRAME..=other + gap).contains(&growth)
}
