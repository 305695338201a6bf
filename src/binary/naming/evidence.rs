//! The source constructs that an assembly loop may stand for, and what speaks for each.

use super::{
    code::{Code, Origin},
    spot::{Position, Spot},
};
use crate::binary::source::Kind;
use regex::Regex;
use std::{
    collections::{BTreeMap, HashMap},
    sync::LazyLock,
};

/// A construct is a candidate if it holds this share of the loop's instructions.
const HELD_SHARE: f64 = 0.5;
/// This share is enough for a loop whose head holds a test.
const STEERED_SHARE: f64 = 0.2;

/// One construct in one inlined copy of a function. Keys sort from the outside inwards.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key<'a> {
    pub depth: usize,
    /// `None` for all of a function whose source is not at hand.
    construct: Option<usize>,
    pub scope: Option<usize>,
    pub file: &'a str,
}

#[derive(Clone)]
pub struct Candidate<'a> {
    pub key: Key<'a>,
    pub spot: Option<Spot<'a>>,
    /// One of its instructions.
    pub origin: &'a Origin<'a>,
    /// Of the loop's instructions, those of nested loops included.
    pub share: f64,
    /// Of those that lie in no nested loop.
    pub own_share: f64,
    /// The loop's tests that lie in it.
    pub tests: usize,
    pub has_test_in_head: bool,
    /// Its head has an instruction that lies in no nested loop.
    pub has_code_in_head: bool,
    /// The loop's guard lies in its head, or in it if it is a plain statement.
    pub has_guard: bool,
}

impl Candidate<'_> {
    pub fn kind(&self) -> Option<Kind> {
        self.spot.map(Spot::kind)
    }

    pub fn is_loop(&self) -> bool {
        self.kind().is_some_and(Kind::is_loop)
    }
}

/// A construct that an instruction lies in.
struct Holder<'a> {
    key: Key<'a>,
    spot: Option<Spot<'a>>,
    is_in_head: bool,
}

/// From the outermost inwards. `is_outlined` says that the code is an OpenMP region.
pub fn candidates<'a>(code: &'a Code<'a>, index: usize, is_outlined: bool) -> Vec<Candidate<'a>> {
    let count = code.body(index).count() as f64;
    let own_blocks = code.nest.own_blocks(index);
    let own_count = own_blocks.flat_map(|block| code.of_block(block)).count() as f64;
    let mut by_scope: HashMap<Option<usize>, f64> = HashMap::new();
    for frame in code.body(index).flat_map(|origin| &origin.frames) {
        *by_scope.entry(frame.scope).or_default() += 1.0 / count;
    }
    // The files of small inlined functions need not be read.
    by_scope.retain(|_, share| *share >= STEERED_SHARE);
    let holders = |origin: &'a Origin<'a>| {
        let frames = origin.frames.iter();
        let depths = frames.take_while(|frame| by_scope.contains_key(&frame.scope));
        (0..depths.count()).flat_map(move |depth| holders(code, origin, depth))
    };

    let mut found: BTreeMap<Key, Candidate> = BTreeMap::new();
    for &block in &code.nest.loops[index].blocks {
        let is_own = code.nest.owner[block] == Some(index);
        for origin in code.of_block(block) {
            for holder in holders(origin) {
                let candidate = found.entry(holder.key).or_insert(Candidate {
                    key: holder.key,
                    spot: holder.spot,
                    origin,
                    share: 0.0,
                    own_share: 0.0,
                    tests: 0,
                    has_test_in_head: false,
                    has_code_in_head: false,
                    has_guard: false,
                });
                candidate.share += 1.0 / count;
                if is_own {
                    candidate.own_share += 1.0 / own_count;
                    candidate.has_code_in_head |= holder.is_in_head;
                }
            }
        }
    }
    for holder in code.tests(index).flat_map(holders) {
        found.entry(holder.key).and_modify(|candidate| {
            candidate.tests += 1;
            candidate.has_test_in_head |= holder.is_in_head;
        });
    }
    for holder in code.guard(index).into_iter().flat_map(holders) {
        found.entry(holder.key).and_modify(|candidate| {
            candidate.has_guard = holder.is_in_head || !candidate.is_loop();
        });
    }
    let is_plausible = |candidate: &Candidate| {
        if candidate.has_test_in_head {
            candidate.share >= STEERED_SHARE
        } else {
            candidate.share >= HELD_SHARE && !(is_outlined && is_around_region(candidate))
        }
    };
    let mut plausible = Vec::from_iter(found.into_values().filter(is_plausible));
    // clang inlines a region into a wrapper, all of which lies on the directive's line.
    let directed = plausible
        .iter()
        .rfind(|one| one.kind() == Some(Kind::DirectedLoop));
    if let Some(directed) = directed.cloned() {
        plausible.retain(|one| one.spot != directed.spot || one.key == directed.key);
    }
    plausible
}

/// The constructs around one frame's position, up to its function or closure.
fn holders<'a>(code: &Code<'a>, origin: &Origin<'a>, depth: usize) -> Vec<Holder<'a>> {
    let frame = &origin.frames[depth];
    let Some(file) = frame.file.filter(|_| frame.line.is_some()) else {
        return Vec::new();
    };
    let key = |construct| Key {
        depth,
        construct,
        scope: frame.scope,
        file,
    };
    let Some(position) = Position::of(code.debug, origin, depth) else {
        return vec![Holder {
            key: key(None),
            spot: None,
            is_in_head: false,
        }];
    };
    let mut holders = Vec::new();
    for spot in position.around() {
        let is_callable = spot.kind().is_callable();
        holders.push(Holder {
            key: key(Some(spot.index)),
            spot: Some(spot),
            is_in_head: !is_callable && spot.construct().has_in_head(position.offset),
        });
        if is_callable {
            break;
        }
    }
    holders
}

/// A loop around a parallel region holds its lines, but none of its code.
fn is_around_region(candidate: &Candidate) -> bool {
    static REGION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)(pragma[ \t]+|\$)omp[ \t]+(parallel|task\b|taskloop|target|teams)")
            .expect("a valid pattern")
    });
    candidate.is_loop() && candidate.spot.is_some_and(|it| REGION.is_match(it.text()))
}
