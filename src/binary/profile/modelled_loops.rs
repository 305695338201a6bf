//! Decides which loops of a profile get a static model. For all of them, runs would grow large.

use super::modules::SampledModule;
use crate::{binary::Listing, model::Loop};
use std::collections::HashSet;

/// For the loops that keep their assembly, and the other copies of the same source loops.
/// `owners` has the module of each loop.
pub fn fill(loops: &mut [Loop], owners: &[&SampledModule]) -> Vec<Listing> {
    let hot = loops.iter().filter(|asm| asm.assembly.is_some());
    let locations: HashSet<String> = hot.filter_map(Loop::location).collect();
    let is_wanted = |asm: &&mut Loop| {
        asm.assembly.is_some() || asm.location().is_some_and(|it| locations.contains(&it))
    };
    let mut listings = Vec::new();
    let mut loops = loops.iter_mut();
    for same in owners.chunk_by(|a, b| std::ptr::eq(*a, *b)) {
        let wanted = Vec::from_iter(loops.by_ref().take(same.len()).filter(is_wanted));
        if let Some(binary) = same[0].binary() {
            listings.extend(binary.fill_static(wanted));
        }
    }
    listings
}
