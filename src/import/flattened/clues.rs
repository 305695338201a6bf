//! How well a strand of loops fits a run, given the loops that the run is known to own.
//!
//! A cost is a negative log-likelihood, so costs add up and their difference is the log of the
//! odds.

use super::Block;
use crate::model::{
    Loop,
    timing::{Interval, Rounding},
};
use std::collections::{BTreeSet, HashMap};

/// Time ÷ coverage is the same for all loops of a run, so a loop that breaks it is all but ruled
/// out.
const BREAKS_PROFILED_TIME: f64 = 1e-6;
/// An id recurs in a run only across modules.
const REPEATS_AN_ID: f64 = 0.02;
/// The chance that another run of the same binary lists a loop too; it may fall under the page's
/// threshold there.
const TWIN_LISTS_IT: f64 = 0.8;
/// Unrelated binaries seldom give a loop the same id.
const STRANGER_HAS_A_COPY: f64 = 0.1;
/// The typical distance between ids of one source loop, and of one source file.
const BLOCK_SPREAD: f64 = 3.0;
const FILE_SPREAD: f64 = 15.0;
/// The weights of "near this source loop's ids", "near this file's ids" and "anywhere".
const NEARNESS_WEIGHTS: [f64; 3] = [0.6, 0.38, 0.02];
/// Two runs are of one binary when this share of their common source loops has a loop in common.
const TWIN_AGREEMENT: f64 = 0.9;

pub struct Evidence<'a> {
    blocks: &'a [Block],
    rounding: Rounding,
    id_range: f64,
    runs: Vec<Known<'a>>,
    /// For each run, the other runs of the same binary.
    twins: Vec<Vec<usize>>,
    /// How many loops of a block look exactly like this one.
    copies: HashMap<(usize, Fingerprint), usize>,
}

/// What two runs of one binary share for a loop: its id and vector metrics.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Fingerprint {
    id: u64,
    vec_ratio_bits: Option<u64>,
    vec_length_bits: Option<u64>,
}

/// What is known of one run, from the loops that are settled as its own. Maps are by block.
struct Known<'a> {
    profiled_time: Interval,
    fingerprints: HashMap<usize, BTreeSet<Fingerprint>>,
    ids_in_block: HashMap<usize, BTreeSet<u64>>,
    ids_in_file: HashMap<&'a str, BTreeSet<u64>>,
    ids: BTreeSet<u64>,
}

fn id(asm: &Loop) -> u64 {
    asm.asm_id
        .as_deref()
        .and_then(|id| id.parse().ok())
        .unwrap_or_default()
}

fn fingerprint(asm: &Loop) -> Fingerprint {
    Fingerprint {
        id: id(asm),
        vec_ratio_bits: asm.vec_ratio_pct.map(f64::to_bits),
        vec_length_bits: asm.vec_len_use_pct.map(f64::to_bits),
    }
}

impl<'a> Evidence<'a> {
    pub fn new(blocks: &'a [Block], runs: usize, rounding: Rounding) -> Self {
        let mut copies = HashMap::new();
        for (index, block) in blocks.iter().enumerate() {
            for asm in block.rows.iter().flatten() {
                *copies.entry((index, fingerprint(asm))).or_default() += 1;
            }
        }
        let nothing = |_| Known {
            profiled_time: Interval::ANY,
            fingerprints: HashMap::new(),
            ids_in_block: HashMap::new(),
            ids_in_file: HashMap::new(),
            ids: BTreeSet::new(),
        };
        let id_range = copies
            .keys()
            .map(|(_, fingerprint)| fingerprint.id)
            .max()
            .unwrap_or_default() as f64
            + 1.0;
        Self {
            blocks,
            rounding,
            id_range,
            runs: (0..runs).map(nothing).collect(),
            twins: vec![Vec::new(); runs],
            copies,
        }
    }

    pub fn runs(&self) -> usize {
        self.runs.len()
    }

    pub fn add(&mut self, block: usize, run: usize, loops: &[&Loop]) {
        let known = &mut self.runs[run];
        for asm in loops {
            let narrowed = known
                .profiled_time
                .intersect(self.rounding.profiled_time(asm));
            if !narrowed.is_empty() {
                known.profiled_time = narrowed;
            }
            known.ids.insert(id(asm));
            known
                .fingerprints
                .entry(block)
                .or_default()
                .insert(fingerprint(asm));
            if let Some(file) = &self.blocks[block].file {
                known.ids_in_block.entry(block).or_default().insert(id(asm));
                known.ids_in_file.entry(file).or_default().insert(id(asm));
            }
        }
    }

    pub fn find_twins(&mut self) {
        let are_twins = |one: &Known, other: &Known| {
            let mut common = 0.0;
            let mut agreeing = 0.0;
            for (block, own) in &one.fingerprints {
                if let Some(others) = other.fingerprints.get(block) {
                    common += 1.0;
                    agreeing += f64::from(!own.is_disjoint(others));
                }
            }
            common > 0.0 && agreeing >= TWIN_AGREEMENT * common
        };
        let twins_of = |run: usize| {
            (0..self.runs())
                .filter(|other| *other != run && are_twins(&self.runs[run], &self.runs[*other]))
                .collect()
        };
        self.twins = (0..self.runs()).map(twins_of).collect();
    }

    pub fn cost(&self, block: usize, run: usize, loops: &[&Loop]) -> f64 {
        let known = &self.runs[run];
        let mut cost = 0.0;
        for asm in loops {
            if known
                .profiled_time
                .intersect(self.rounding.profiled_time(asm))
                .is_empty()
            {
                cost -= BREAKS_PROFILED_TIME.ln();
            }
            if known.ids.contains(&id(asm)) {
                cost -= REPEATS_AN_ID.ln();
            }
        }
        // The ids of one strand lie near one another whoever owns it, so they count as one clue.
        let log_chances = loops
            .iter()
            .map(|asm| self.chance_of_id(block, run, asm).ln());
        cost - log_chances.sum::<f64>() / loops.len() as f64
    }

    fn chance_of_id(&self, block: usize, run: usize, asm: &Loop) -> f64 {
        let by_nearness = self.nearness(block, &self.runs[run], id(asm));
        let twins = &self.twins[run];
        let lists_it = |twin: &usize| {
            let listed = self.runs[*twin].fingerprints.get(&block);
            listed.is_some_and(|listed| listed.contains(&fingerprint(asm)))
        };
        if twins.iter().any(lists_it) {
            return TWIN_LISTS_IT;
        }
        let has_twin = !twins.is_empty();
        let has_copy = self.copies[&(block, fingerprint(asm))] > 1;
        if has_twin && !has_copy {
            by_nearness * (1.0 - TWIN_LISTS_IT)
        } else if !has_twin && has_copy && !self.runs[run].ids.is_empty() {
            by_nearness * STRANGER_HAS_A_COPY
        } else {
            by_nearness
        }
    }

    fn nearness(&self, block: usize, known: &Known, id: u64) -> f64 {
        let anywhere = 1.0 / self.id_range;
        let near = |ids: Option<&BTreeSet<u64>>, spread: f64| {
            let ids = ids?;
            let neighbours = [ids.range(..=id).next_back(), ids.range(id..).next()];
            let distance = neighbours
                .into_iter()
                .flatten()
                .map(|other| other.abs_diff(id))
                .min()?;
            Some(spread / (2.0 * (spread + distance as f64).powi(2)))
        };
        let file = self.blocks[block].file.as_deref();
        let in_file = near(
            file.and_then(|file| known.ids_in_file.get(file)),
            FILE_SPREAD,
        )
        .unwrap_or(anywhere);
        let in_block = near(known.ids_in_block.get(&block), BLOCK_SPREAD).unwrap_or(in_file);
        [in_block, in_file, anywhere]
            .iter()
            .zip(NEARNESS_WEIGHTS)
            .map(|(chance, weight)| chance * weight)
            .sum()
    }
}
