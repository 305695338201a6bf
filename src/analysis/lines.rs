//! Sets of source lines.

use smallvec::SmallVec;

#[derive(Debug, Clone, Copy, PartialEq)]
struct Range {
    first: i64,
    last: i64,
    /// The number of lines in the ranges before it, so that counting needs no walk.
    before: i64,
}

/// Disjoint ranges of lines, in order.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Lines(SmallVec<[Range; 1]>);

impl Lines {
    /// From ranges `first..=last`.
    pub fn of(ranges: impl IntoIterator<Item = (u32, u32)>) -> Self {
        let range = |(first, last): (u32, u32)| Range {
            first: first.into(),
            last: last.into(),
            before: 0,
        };
        let mut ranges: SmallVec<[Range; 1]> = ranges.into_iter().map(range).collect();
        ranges.sort_unstable_by_key(|range| range.first);
        ranges.dedup_by(|next, kept| {
            let overlaps = next.first <= kept.last;
            if overlaps {
                kept.last = kept.last.max(next.last);
            }
            overlaps
        });
        let mut count = 0;
        for range in &mut ranges {
            range.before = count;
            count += range.last - range.first + 1;
        }
        Self(ranges)
    }

    pub fn first(&self) -> i64 {
        self.0.first().map_or(0, |range| range.first)
    }

    pub fn last(&self) -> i64 {
        self.0.last().map_or(0, |range| range.last)
    }

    pub fn span(&self) -> i64 {
        self.last() - self.first()
    }

    fn count(&self) -> i64 {
        self.count_up_to(i64::MAX)
    }

    fn count_up_to(&self, line: i64) -> i64 {
        let begun = &self.0[..self.0.partition_point(|range| range.first <= line)];
        begun.last().map_or(0, |range| {
            range.before + line.min(range.last) - range.first + 1
        })
    }

    /// The lines in common, were these `offset` further down and each range `margin` wider.
    fn shared(&self, offset: i64, other: &Self, margin: i64) -> i64 {
        if self.0.len() > other.0.len() {
            return other.shared(-offset, self, margin);
        }
        let within = |range: &Range| {
            other.count_up_to(range.last + offset + margin)
                - other.count_up_to(range.first + offset - margin - 1)
        };
        self.0.iter().map(within).sum()
    }

    pub fn share_of_smaller(&self, other: &Self) -> f64 {
        self.shared(0, other, 0) as f64 / self.count().min(other.count()) as f64
    }

    /// The share of all their lines that both have, were these `offset` further down.
    pub fn jaccard(&self, offset: i64, other: &Self) -> f64 {
        let shared = self.shared(offset, other, 0);
        shared as f64 / (self.count() + other.count() - shared) as f64
    }

    /// 0 where they overlap and 1 for neighbouring lines, were these `offset` further down. `None`
    /// beyond `most`.
    pub fn distance(&self, offset: i64, other: &Self, most: i64) -> Option<i64> {
        let is_within = |margin: &i64| self.shared(offset, other, *margin) > 0;
        is_within(&most).then(|| (0..most).find(is_within).unwrap_or(most))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlap_counts_each_line_once() {
        let left = Lines::of([(10, 14), (12, 19), (30, 30)]);
        let right = Lines::of([(18, 21)]);
        assert_eq!(left.share_of_smaller(&right), 0.5);
        assert_eq!(left.jaccard(0, &right), 2.0 / 13.0);
        assert_eq!(left.jaccard(2, &right), 4.0 / 11.0);
        assert_eq!(left.distance(0, &right, 5), Some(0));
        assert_eq!(left.distance(0, &Lines::of([(26, 27)]), 5), Some(3));
        assert_eq!(left.distance(0, &Lines::of([(26, 27)]), 2), None);
    }
}
