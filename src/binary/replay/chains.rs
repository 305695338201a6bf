//! Turns each stack into a short chain of calls, and counts the chains.
//!
//! Debug information takes too long to read while the program runs. So a chain keeps enough
//! callers to find the user's line in afterwards: past statically linked libraries, and past the
//! templates of a standard library that were not inlined.

use super::address_spaces::AddressSpaces;
use crate::binary::{
    Occasion, Position, RawStack,
    recording::StackCounts,
    unwind::{Unwinder, rule::Stack},
};
use std::{collections::HashSet, ops::Range};

const MOST_FRAMES: usize = 64;
/// Building a `std::vector` takes ten in an unoptimised program.
const MOST_USERS_FRAMES: usize = 12;
/// Recursion makes ever new chains. Past this many, a new one is cut short.
const MOST_CHAINS: usize = 20_000;
const SHORT_CHAIN: usize = 3;
/// With more of the faults' stacks lost, those that are left may be of other code.
const MOST_LOST_SHARE: f64 = 0.25;

#[derive(Default)]
pub struct Chains {
    unwinder: Unwinder,
    counts: StackCounts,
    pub gaps: HashSet<StackGap>,
}

/// The kernel copies a stack only up to the first page that was never touched, and large frames
/// have such pages.
#[derive(PartialEq, Eq, Hash)]
pub struct StackGap {
    pub process: u32,
    pub addresses: Range<u64>,
}

impl Chains {
    pub fn count(&mut self, stack: &RawStack, spaces: &AddressSpaces) {
        let Some(position) = spaces.likely_position(stack.process, stack.address) else {
            return;
        };
        let copy = Stack::of(stack);
        let mut chain = self.chain(&copy, position, spaces);
        if let Some(addresses) = copy.gap()
            && stack.occasion == Occasion::Clock
            && !chain[1..].iter().any(|frame| spaces.is_users(frame.module))
        {
            let process = stack.process;
            self.gaps.insert(StackGap { process, addresses });
        }
        let by_chain = &mut self.counts.by_chain;
        if by_chain.len() >= MOST_CHAINS && !by_chain.contains_key(&chain) {
            chain.truncate(SHORT_CHAIN);
        }
        let count = by_chain.entry(chain).or_default();
        match stack.occasion {
            Occasion::Clock => count.by_clock += 1,
            Occasion::PageFault => {
                count.at_faults += 1;
                *self.counts.faults.entry(position).or_default() += 1;
            }
        }
    }

    fn chain(&mut self, stack: &Stack, leaf: Position, spaces: &AddressSpaces) -> Vec<Position> {
        let is_in_library = !spaces.is_users(leaf.module);
        let mut chain = Vec::new();
        let mut users_frames = 0;
        let mut follows_library = false;
        let locate = |address| spaces.likely_position(stack.raw.process, address);
        let walk = self.unwinder.walk(stack, &spaces.modules, locate);
        for frame in walk.take(MOST_FRAMES) {
            if chain.is_empty() {
                chain.push(frame.function);
            } else if spaces.is_users(frame.position.module) {
                chain.push(frame.position);
                users_frames += 1;
                follows_library = false;
            } else if is_in_library {
                if follows_library {
                    chain.pop();
                }
                chain.push(frame.function);
                follows_library = true;
            } else {
                // The user's code was started or called back here.
                break;
            }
            if users_frames == MOST_USERS_FRAMES {
                break;
            }
        }
        chain
    }

    /// A stack was taken at every `fault_period`th fault.
    pub fn finish(mut self, fault_period: u64, lost_faults: u64) -> StackCounts {
        let kept: u64 = self.counts.faults.values().sum();
        let lost_share = lost_faults as f64 / (kept + lost_faults).max(1) as f64;
        self.counts.faults_a_stack =
            (lost_share <= MOST_LOST_SHARE).then(|| fault_period as f64 / (1.0 - lost_share));
        self.counts
    }
}
