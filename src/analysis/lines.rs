//! Sets of source lines.

/// Disjoint ranges `first..=last`, in order.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Lines(Vec<(u32, u32)>);

impl Lines {
    pub fn of(ranges: impl IntoIterator<Item = (u32, u32)>) -> Self {
        let mut ranges: Vec<_> = ranges.into_iter().collect();
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let overlaps = next.0 <= kept.1;
            if overlaps {
                kept.1 = kept.1.max(next.1);
            }
            overlaps
        });
        Self(ranges)
    }

    pub fn ranges(&self) -> impl Iterator<Item = (u32, u32)> + '_ {
        self.0.iter().copied()
    }

    pub fn first(&self) -> u32 {
        self.0.first().map_or(0, |range| range.0)
    }

    pub fn last(&self) -> u32 {
        self.0.last().map_or(0, |range| range.1)
    }

    fn count(&self) -> f64 {
        self.ranges()
            .map(|(first, last)| f64::from(last - first) + 1.0)
            .sum()
    }

    fn pairs<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (u32, u32)> + 'a {
        self.ranges().flat_map(|mine| {
            other
                .ranges()
                .map(move |theirs| (mine.0.max(theirs.0), mine.1.min(theirs.1)))
        })
    }

    fn shared(&self, other: &Self) -> f64 {
        self.pairs(other)
            .filter(|(first, last)| first <= last)
            .map(|(first, last)| f64::from(last - first) + 1.0)
            .sum()
    }

    pub fn share_of_smaller(&self, other: &Self) -> f64 {
        self.shared(other) / self.count().min(other.count())
    }

    pub fn jaccard(&self, other: &Self) -> f64 {
        let shared = self.shared(other);
        shared / (self.count() + other.count() - shared)
    }

    /// 0 where they overlap, 1 for neighbouring lines.
    pub fn distance(&self, other: &Self) -> u32 {
        self.pairs(other)
            .map(|(first, last)| first.saturating_sub(last))
            .min()
            .unwrap_or(u32::MAX)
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
        assert_eq!(left.jaccard(&right), 2.0 / 13.0);
        assert_eq!(left.distance(&right), 0);
        assert_eq!(left.distance(&Lines::of([(26, 27)])), 3);
    }
}
