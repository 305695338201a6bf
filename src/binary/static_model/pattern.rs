//! The strides that follow from the bytes that a pass touches, and how far the next pass is on.

use crate::model::code::{Stride, StrideKind};
use std::collections::BTreeSet;

/// Accesses further apart than this, and than a step, run through different parts of memory.
const APART_BYTES: i64 = 256;
/// No address moves further in a pass. It keeps the arithmetic here from overflowing.
pub const MOST_STEP_BYTES: i64 = 1 << 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Touch {
    pub offset: i64,
    pub bytes: i64,
    pub element_bytes: Option<i64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Span {
    start: i64,
    end: i64,
}

/// One for each stream among accesses that lie at known offsets from each other.
/// `unplaced_bytes` are touched by other accesses, which may lie in their gaps.
pub fn strides(mut touches: Vec<Touch>, step: i64, unplaced_bytes: i64) -> Vec<Stride> {
    touches.sort_unstable();
    let stride = |touches: &[Touch]| {
        let width = step.abs();
        let spans = covered(touches, width);
        let covered_bytes: i64 = spans.iter().map(|span| span.end - span.start).sum();
        if covered_bytes == width {
            let element = touches.iter().filter_map(|touch| touch.element_bytes).min();
            one(StrideKind::Unit, element.map(|bytes| bytes * step.signum()))
        } else if covered_bytes + unplaced_bytes >= width {
            one(StrideKind::Unknown, None)
        } else {
            one(
                StrideKind::Strided,
                Some(period(&spans, width) * step.signum()),
            )
        }
    };
    if step == 0 {
        return vec![one(StrideKind::Fixed, None)];
    }
    let streams = touches.chunk_by(|a, b| are_together(a.offset, b.offset, step));
    streams.map(stride).collect()
}

/// How many streams accesses at these offsets belong to, where the step is not known.
pub fn streams(offsets: impl IntoIterator<Item = i64>) -> usize {
    let offsets = Vec::from_iter(BTreeSet::from_iter(offsets));
    offsets.chunk_by(|a, b| are_together(*a, *b, 0)).count()
}

fn are_together(offset: i64, next: i64, step: i64) -> bool {
    offset.abs_diff(next) <= step.abs().max(APART_BYTES).unsigned_abs()
}

pub fn one(kind: StrideKind, bytes: Option<i64>) -> Stride {
    Stride {
        kind,
        bytes,
        streams: 1.0,
    }
}

/// What all passes together touch of any `width` bytes, in order.
fn covered(touches: &[Touch], width: i64) -> Vec<Span> {
    let mut pieces = Vec::new();
    for touch in touches {
        let start = touch.offset.rem_euclid(width);
        let end = start + touch.bytes.min(width);
        pieces.push(Span {
            start,
            end: end.min(width),
        });
        if end > width {
            pieces.push(Span {
                start: 0,
                end: end - width,
            });
        }
    }
    pieces.sort_unstable();
    pieces.dedup_by(|next, kept| {
        let joins = next.start <= kept.end;
        if joins {
            kept.end = kept.end.max(next.end);
        }
        joins
    });
    pieces
}

/// The distance at which the spans repeat. An unrolled loop takes several such steps in a pass.
fn period(spans: &[Span], width: i64) -> i64 {
    let mut spans = spans.to_vec();
    // One that crosses the edge was cut in two.
    if let [first, .., last] = &mut spans[..]
        && first.start == 0
        && last.end == width
    {
        last.end += first.end;
        spans.remove(0);
    }
    let repeats_after = |shift: &i64| {
        spans.iter().all(|span| {
            let start = (span.start + shift) % width;
            let end = start + span.end - span.start;
            spans.binary_search(&Span { start, end }).is_ok()
        })
    };
    let mut shifts = spans[1..].iter().map(|span| span.start - spans[0].start);
    shifts.find(repeats_after).unwrap_or(width)
}

/// Adds up the streams that advance alike, and drops what is left with none.
pub fn tidy(strides: &mut Vec<Stride>) {
    strides.sort_by_key(|stride| (stride.kind, stride.bytes));
    strides.dedup_by(|next, kept| {
        let is_alike = next.kind == kept.kind && next.bytes == kept.bytes;
        if is_alike {
            kept.streams += next.streams;
        }
        is_alike
    });
    strides.retain(|stride| stride.streams > 0.0);
}
