//! Which run owns each loop of a short row.
//!
//! Runs keep their order, and a run that is absent from a row is absent from the rows below. So
//! consecutive rows of one length have the same owners: they form a *segment*, and each of its
//! columns is a *strand* with one owner. A segment's owners are an ordered subset of those above
//! it. `clues` prices each (strand, run); a small alignment finds, for each pair, the cheapest
//! assignment that contains it. A run stays a candidate for a strand while that assignment is not
//! much less likely than the best. Settled strands become evidence, and the passes repeat.

use super::{Block, clues::Evidence};
use crate::model::{Loop, timing::Rounding};

/// A run is ruled out for a strand when the best assignment is this many times likelier than its
/// own best.
const DECISIVE_ODDS: f64 = 20.0;
/// The price of going against what is already decided: finite, so that some assignment always
/// exists.
const CONTRADICTION: f64 = 1e6;
const MAX_PASSES: usize = 8;

pub struct Strand<'a> {
    pub loops: Vec<&'a Loop>,
    /// The runs that could own it. With more than one, `owner` is only the likeliest.
    pub candidates: Vec<usize>,
    pub owner: usize,
}

type Segment<'a> = Vec<Strand<'a>>;

/// The strands of each block, from the top.
pub fn solve(blocks: &[Block], runs: usize, rounding: Rounding) -> Vec<Vec<Strand<'_>>> {
    let mut segments: Vec<Vec<Segment>> = blocks
        .iter()
        .map(|block| segments_of(block, runs))
        .collect();
    let mut evidence = Evidence::new(blocks, runs, rounding);
    for (block, segments) in segments.iter().enumerate() {
        for strand in segments
            .iter()
            .flatten()
            .filter(|strand| strand.is_settled())
        {
            evidence.add(block, strand.owner, &strand.loops);
        }
    }
    for _ in 0..MAX_PASSES {
        evidence.find_twins();
        let mut progress = false;
        for (block, segments) in segments.iter_mut().enumerate() {
            progress |= narrow(block, segments, &mut evidence);
        }
        if !progress {
            break;
        }
    }
    for (block, segments) in segments.iter_mut().enumerate() {
        choose(block, segments, &mut evidence);
    }
    segments
        .into_iter()
        .map(|segments| segments.into_iter().flatten().collect())
        .collect()
}

impl Strand<'_> {
    pub fn is_settled(&self) -> bool {
        self.candidates.len() == 1
    }
}

fn segments_of(block: &Block, runs: usize) -> Vec<Segment<'_>> {
    let mut segments = Vec::new();
    for rows in block
        .rows
        .chunk_by(|above, below| above.len() == below.len())
    {
        let columns = rows[0].len();
        let absent = runs - columns;
        let strand = |column| Strand {
            loops: rows.iter().map(|row| &row[column]).collect(),
            candidates: (column..=column + absent).collect(),
            owner: column,
        };
        segments.push((0..columns).map(strand).collect());
    }
    segments
}

/// Drops unlikely candidates. Returns whether any fell.
fn narrow(block: usize, segments: &mut [Segment], evidence: &mut Evidence) -> bool {
    let mut progress = false;
    for index in 0..segments.len() {
        if segments[index].iter().all(Strand::is_settled) {
            continue;
        }
        let above = index.checked_sub(1).map(|above| {
            segments[above]
                .iter()
                .flat_map(|strand| strand.candidates.clone())
                .collect()
        });
        let costs = Alignment::new(block, segments, index, above, evidence).cheapest_containing();
        for (strand, costs) in segments[index]
            .iter_mut()
            .zip(costs)
            .filter(|(strand, _)| !strand.is_settled())
        {
            let best = strand
                .candidates
                .iter()
                .map(|run| costs[*run])
                .fold(f64::INFINITY, f64::min);
            let before = strand.candidates.len();
            if best < CONTRADICTION {
                strand
                    .candidates
                    .retain(|run| costs[*run] - best < DECISIVE_ODDS.ln());
            }
            progress |= strand.candidates.len() < before;
            if let [only] = strand.candidates[..] {
                strand.owner = only;
                evidence.add(block, only, &strand.loops);
            }
        }
    }
    progress
}

/// Gives each unsettled strand its likeliest owner, consistently with the choices before it.
fn choose(block: usize, segments: &mut [Segment], evidence: &mut Evidence) {
    for index in 0..segments.len() {
        if segments[index].iter().all(Strand::is_settled) {
            continue;
        }
        let above = index
            .checked_sub(1)
            .map(|above| segments[above].iter().map(|strand| strand.owner).collect());
        let owners = Alignment::new(block, segments, index, above, evidence).cheapest();
        for (strand, owner) in segments[index]
            .iter_mut()
            .zip(owners)
            .filter(|(strand, _)| !strand.is_settled())
        {
            strand.owner = owner;
            if !strand.candidates.contains(&owner) {
                strand.candidates.push(owner);
            }
            evidence.add(block, owner, &strand.loops);
        }
    }
}

/// Lays a segment's strands, in order, onto the runs.
struct Alignment {
    /// By strand, then run.
    take: Vec<Vec<f64>>,
    /// The price of leaving a run without a strand.
    skip: Vec<f64>,
}

impl Alignment {
    fn new(
        block: usize,
        segments: &[Segment],
        index: usize,
        above: Option<Vec<usize>>,
        evidence: &Evidence,
    ) -> Self {
        let mut skip = vec![0.0; evidence.runs()];
        for strand in segments[index + 1..]
            .iter()
            .flatten()
            .filter(|strand| strand.is_settled())
        {
            skip[strand.owner] = CONTRADICTION;
        }
        let mut is_above = vec![above.is_none(); skip.len()];
        for run in above.into_iter().flatten() {
            is_above[run] = true;
        }
        let prices = |strand: &Strand| {
            let mut prices = vec![CONTRADICTION; skip.len()];
            for &run in strand.candidates.iter().filter(|run| is_above[**run]) {
                prices[run] = if strand.is_settled() {
                    0.0
                } else {
                    evidence.cost(block, run, &strand.loops)
                };
            }
            prices
        };
        Self {
            take: segments[index].iter().map(prices).collect(),
            skip,
        }
    }

    /// `table[s][r]` is the least price of laying the first `s` strands on the first `r` runs.
    fn table(&self) -> Vec<Vec<f64>> {
        let mut table = vec![vec![f64::INFINITY; self.skip.len() + 1]; self.take.len() + 1];
        table[0][0] = 0.0;
        for strands in 0..table.len() {
            for (run, skip) in self.skip.iter().enumerate() {
                let taken = strands.checked_sub(1).map_or(f64::INFINITY, |last| {
                    table[last][run] + self.take[last][run]
                });
                table[strands][run + 1] = taken.min(table[strands][run] + skip);
            }
        }
        table
    }

    /// For each strand and run, the price of the cheapest whole assignment that pairs them.
    fn cheapest_containing(&self) -> Vec<Vec<f64>> {
        let reversed = |prices: &Vec<f64>| prices.iter().rev().copied().collect();
        let from_left = self.table();
        let from_right = Self {
            take: self.take.iter().rev().map(reversed).collect(),
            skip: reversed(&self.skip),
        }
        .table();
        let strands = self.take.len();
        let runs = self.skip.len();
        let price = |strand: usize, run: usize| {
            from_left[strand][run]
                + self.take[strand][run]
                + from_right[strands - strand - 1][runs - run - 1]
        };
        (0..strands)
            .map(|strand| (0..runs).map(|run| price(strand, run)).collect())
            .collect()
    }

    fn cheapest(&self) -> Vec<usize> {
        let table = self.table();
        let mut owners = vec![0; self.take.len()];
        let mut left = owners.len();
        for run in (0..self.skip.len()).rev() {
            if left > 0 && table[left][run + 1] < table[left][run] + self.skip[run] {
                left -= 1;
                owners[left] = run;
            }
        }
        owners
    }
}
