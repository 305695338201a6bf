//! Finds the function that an OpenMP region was taken out of, where nothing names it.
//!
//! clang up to 16 calls every region `.omp_outlined.` and a number. But the function that starts
//! the region hands its address to the runtime, and lies close by.

use crate::binary::{Binary, Symbol, debug_info::DebugInfo, function_names, processor};

/// How far from a region its function is looked for.
const REACH_BYTES: u64 = 4 << 20;
/// Regions and tasks may lie in each other.
const MOST_NESTED_REGIONS: usize = 6;

pub fn forker(binary: &Binary, region: &Symbol) -> Option<String> {
    let debug = binary.debug_info()?;
    let mut region = region;
    for _ in 0..MOST_NESTED_REGIONS {
        if !function_names::is_outlined(&region.name()) {
            break;
        }
        let reference = reference_to(binary, region)?;
        let user = binary.function_at(reference)?;
        let fork = fork_in(binary, debug, user, reference, region).unwrap_or(reference);
        if let Some(name) = debug.function(fork, &debug.frames(fork)) {
            return Some(name);
        }
        region = user;
    }
    None
}

/// The nearest place that takes the address of a function, or calls it.
fn reference_to(binary: &Binary, target: &Symbol) -> Option<u64> {
    let address = target.addresses.start;
    let distance = |other: &&Symbol| other.addresses.start.abs_diff(address);
    let others = binary.functions().iter().filter(|other| *other != target);
    let mut near = Vec::from_iter(others.filter(|other| distance(other) <= REACH_BYTES));
    near.sort_by_key(distance);
    (near.into_iter()).find_map(|other| processor::reference(binary, &other.addresses, address))
}

/// The address may have been loaded long before, on any line. The call that uses it lies on the
/// directive's line, which is the last one up to the region's first.
fn fork_in(
    binary: &Binary,
    debug: &DebugInfo,
    user: &Symbol,
    reference: u64,
    region: &Symbol,
) -> Option<u64> {
    let entry = *debug.frames(region.addresses.start).first()?;
    let rank = |address: u64| {
        let frame = *debug.frames(address).last()?;
        let lines_above = entry.line?.checked_sub(frame.line?)?;
        // Those before the reference wrap round, and so come last.
        let bytes_after = address.wrapping_sub(reference);
        (frame.file == entry.file).then_some((lines_above, bytes_after, address))
    };
    let code = binary.instructions(user);
    let (.., address) = code.iter().filter_map(|one| rank(one.address)).min()?;
    Some(address)
}
