//! The best way to pair two lists of loops in order, as a diff does.
//!
//! Each candidate pair has a score, and an offset by which its lines have moved. Loops between
//! which nothing was edited share their offset, so each change of offset along a chain of pairs
//! costs something. The best chain through each candidate is found from both ends, which also shows
//! where another chain is as good.

use std::collections::HashMap;

/// What it costs to assume an edit between two loops. A pair as such scores 4.
pub const EDIT: f64 = 2.5;
/// Chains whose scores are closer than this are equally good.
const TIE: f64 = 0.8;

#[derive(Debug, Clone, Copy)]
pub struct Candidate {
    /// The places of the two loops in their lists.
    pub base: usize,
    pub other: usize,
    /// How far the loop's first line has moved.
    pub offset: i64,
    /// How far its last line has, which differs where its body was edited.
    pub end_offset: i64,
    pub score: f64,
}

/// The offset of the code just beyond one end of the lists, and the cost of not sharing it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Border {
    pub offset: Option<i64>,
    pub cost: f64,
}

#[derive(Debug, Clone, Copy)]
pub struct Aligned {
    pub pair: Candidate,
    /// An equally good chain gives one of its loops another partner.
    pub has_rival: bool,
}

/// The best chain up to and with a candidate.
#[derive(Clone, Copy)]
struct Chain {
    score: f64,
    previous: Option<usize>,
}

/// A candidate as a walk from one end sees it.
struct Step {
    row: usize,
    column: usize,
    /// The offsets that it shares with a candidate before it, and after it.
    entry: [i64; 2],
    exit: [i64; 2],
    score: f64,
}

/// `candidates` are sorted by `base`. `columns` is the length of the other list.
pub fn align(
    candidates: &[Candidate],
    columns: usize,
    above: Border,
    below: Border,
) -> Vec<Aligned> {
    let downwards: Vec<Step> = candidates.iter().map(Step::of).collect();
    let upwards: Vec<Step> = downwards
        .iter()
        .rev()
        .map(|step| step.reversed(columns))
        .collect();
    let from_above = best_chains(&downwards, columns, above);
    let mut from_below = best_chains(&upwards, columns, below);
    from_below.reverse();

    let whole = |index: usize| from_above[index].score - below.cost_for(downwards[index].exit);
    let last = (0..candidates.len()).max_by(|a, b| whole(*a).total_cmp(&whole(*b)).then(b.cmp(a)));
    let Some(last) = last.filter(|last| whole(*last) > 0.0) else {
        return Vec::new();
    };
    let chain = std::iter::successors(Some(last), |index| from_above[*index].previous);
    let mut aligned: Vec<Aligned> = chain
        .map(|index| Aligned {
            pair: candidates[index],
            has_rival: false,
        })
        .collect();
    aligned.reverse();

    for (index, rival) in candidates.iter().enumerate() {
        if from_above[index].score + from_below[index].score - rival.score > whole(last) - TIE {
            let same_base = aligned.binary_search_by_key(&rival.base, |it| it.pair.base);
            let same_other = aligned.binary_search_by_key(&rival.other, |it| it.pair.other);
            if same_base != same_other {
                for at in [same_base, same_other].into_iter().flatten() {
                    aligned[at].has_rival = true;
                }
            }
        }
    }
    aligned
}

impl Border {
    fn cost_for(self, offsets: [i64; 2]) -> f64 {
        if self.offset.is_none_or(|offset| offsets.contains(&offset)) {
            0.0
        } else {
            self.cost
        }
    }
}

impl Step {
    fn of(pair: &Candidate) -> Self {
        Self {
            row: pair.base,
            column: pair.other,
            entry: [pair.offset; 2],
            // The next loop may lie within this one, or after it.
            exit: [pair.offset, pair.end_offset],
            score: pair.score,
        }
    }

    fn reversed(&self, columns: usize) -> Self {
        Self {
            column: columns - 1 - self.column,
            entry: self.exit,
            exit: self.entry,
            ..*self
        }
    }
}

fn best_chains(steps: &[Step], columns: usize, start: Border) -> Vec<Chain> {
    let mut chains: Vec<Chain> = Vec::with_capacity(steps.len());
    // A Fenwick tree: the best chain that ends left of a column.
    let mut best_left: Vec<Option<usize>> = vec![None; columns + 1];
    let mut best_with_offset: HashMap<i64, usize> = HashMap::new();
    for row in steps.chunk_by(|a, b| a.row == b.row) {
        let first = chains.len();
        for step in row {
            let mut best = Chain {
                score: -start.cost_for(step.entry),
                previous: None,
            };
            let nodes =
                std::iter::successors(Some(step.column), |node| Some(node & node.checked_sub(1)?));
            let after_edit = nodes.filter_map(|node| Some((best_left[node]?, EDIT)));
            let unedited = step
                .entry
                .iter()
                .filter_map(|offset| Some((*best_with_offset.get(offset)?, 0.0)));
            for (previous, cost) in unedited.chain(after_edit) {
                let score = chains[previous].score - cost;
                if steps[previous].column < step.column && score > best.score {
                    best = Chain {
                        score,
                        previous: Some(previous),
                    };
                }
            }
            chains.push(Chain {
                score: best.score + step.score,
                ..best
            });
        }
        for index in first..chains.len() {
            let is_better = |known: usize| chains[index].score > chains[known].score;
            let mut node = steps[index].column + 1;
            while node <= columns {
                if best_left[node].is_none_or(is_better) {
                    best_left[node] = Some(index);
                }
                node += node & node.wrapping_neg();
            }
            for offset in steps[index].exit {
                let known = best_with_offset.entry(offset).or_insert(index);
                if is_better(*known) {
                    *known = index;
                }
            }
        }
    }
    chains
}
