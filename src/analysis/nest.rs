//! Time that moves within a loop nest. One compiler keeps a remainder as an inner loop, another unrolls it into the
//! loop around it, and neither row alone tells how fast the nest is.

use super::{
    frame::Sums,
    rules::NEAR_LINES,
    source_loop::{Place, SourceLoop},
};
use std::collections::HashMap;

/// One run's source loops by file and by whether they hold other loops.
pub struct Nests<'a>(HashMap<(&'a str, bool), Vec<usize>>);

impl<'a> Nests<'a> {
    pub fn of(sources: &[SourceLoop<'a>]) -> Self {
        let mut by_file: HashMap<_, Vec<usize>> = HashMap::new();
        let has_nests = sources
            .iter()
            .any(|source| matches!(source.place, Place::File { outer: true, .. }));
        for (index, source) in sources.iter().enumerate().filter(|_| has_nests) {
            if let Place::File { name, outer, .. } = source.place {
                by_file.entry((name, outer)).or_default().push(index);
            }
        }
        Self(by_file)
    }

    /// The time of the loops around an inner loop, or of those within an outer one.
    pub fn rest_s(&self, own: &SourceLoop<'a>, sources: &[SourceLoop], sums: &[Sums]) -> f64 {
        let Place::File { name, outer, .. } = own.place else {
            return 0.0;
        };
        // An outer loop's own lines can end where its inner loop begins.
        let holds = |around: &SourceLoop, within: &SourceLoop| {
            (around.lines.first()..=around.lines.last().saturating_add(NEAR_LINES))
                .contains(&within.lines.first())
        };
        let others = self.0.get(&(name, !outer)).into_iter().flatten();
        let related = others.filter(|other| {
            if outer {
                holds(own, &sources[**other])
            } else {
                holds(&sources[**other], own)
            }
        });
        related.filter_map(|other| sums[*other].time_s).sum()
    }
}
