//! Cycles a pass, by the model of a processor in LLVM's machine code analyser.

mod llvm_mca;
mod report;

pub use llvm_mca::{Absent, LlvmMca};

use crate::{
    binary::{InstructionSet, ListedPath, Listing},
    model::{Loop, code::Bottleneck},
};
use llvm_mca::{Aliasing, Estimates};
use report::Estimate;
use std::{
    collections::HashMap,
    sync::LazyLock,
    time::{Duration, Instant},
};

/// Far more than the hot loops of a profile need.
const PROFILE_LIMIT: Duration = Duration::from_secs(30);
/// What alone takes this share of the cycles is what sets them.
const LIMITING_SHARE: f64 = 0.85;

/// How many loops got no cycles.
#[derive(Debug, Default)]
pub struct Shortfall {
    /// They have an instruction that the model lacks.
    pub refused: usize,
    /// The time was up.
    pub not_reached: usize,
}

/// For code that ran on this machine. Without llvm-mca, the cycles stay `null`.
pub fn add_for_this_machine(loops: &mut [Loop], listings: &[Listing]) {
    static FOUND: LazyLock<Option<LlvmMca>> =
        LazyLock::new(|| LlvmMca::find(InstructionSet::HOST?, None).ok());
    if !listings.is_empty()
        && let Some(mca) = &*FOUND
    {
        add(mca, loops, listings, PROFILE_LIMIT);
    }
}

/// Gives `cycles` to the loops that have a listing. If time runs short, the first come first.
pub fn add(mca: &LlvmMca, loops: &mut [Loop], listings: &[Listing], limit: Duration) -> Shortfall {
    let deadline = Instant::now() + limit;
    let paths = || listings.iter().flat_map(|listing| &listing.paths);
    let chains = paths().filter_map(|path| path.chain.as_deref());
    let estimates = Both {
        of_chains: mca.estimate(chains, Aliasing::Always, deadline - limit / 2),
        of_code: mca.estimate(paths().map(|it| &*it.code), Aliasing::Never, deadline),
    };

    let by_key: HashMap<_, _> =
        (listings.iter().map(|it| ((&it.module, &it.asm_id), it))).collect();
    let mut shortfall = Shortfall::default();
    for asm in loops {
        let Some(listing) = by_key.get(&(&asm.module, &asm.asm_id)).copied() else {
            continue;
        };
        let passes = listing
            .paths
            .iter()
            .map(|path| estimates.pass(path, listing.is_chain_stored));
        match (
            passes.collect::<Result<Vec<_>, _>>(),
            &mut asm.per_iteration,
        ) {
            (Ok(passes), Some(figures)) => {
                let mean = passes.iter().map(|pass| pass.cycles).sum::<f64>() / passes.len() as f64;
                let bound_by = passes.first().and_then(|first| first.bound_by);
                figures.cycles = Some((100.0 * mean).round() / 100.0);
                figures.bound_by =
                    bound_by.filter(|_| passes.iter().all(|it| it.bound_by == bound_by));
                figures.model = Some(mca.model());
            }
            (Ok(_), None) => {}
            (Err(Missing::Refused), _) => shortfall.refused += 1,
            (Err(Missing::NotReached), _) => shortfall.not_reached += 1,
        }
    }
    shortfall
}

struct Both<'a> {
    of_code: Estimates<'a>,
    /// Each chain alone. llvm-mca knows no addresses, so it would not see that a load waits for a
    /// store; here every load does.
    of_chains: Estimates<'a>,
}

struct Pass {
    cycles: f64,
    bound_by: Option<Bottleneck>,
}

enum Missing {
    Refused,
    NotReached,
}

impl Both<'_> {
    fn pass(&self, path: &ListedPath, is_chain_stored: bool) -> Result<Pass, Missing> {
        let cycles_of_chain = |chain| find(&self.of_chains, chain).map(|it| it.cycles);
        let whole = find(&self.of_code, &path.code)?;
        let mut cycles = whole.cycles;
        let mut chain_cycles = 0.0;
        match path.chain.as_deref().map(cycles_of_chain) {
            Some(Ok(found)) => chain_cycles = found,
            Some(Err(missing)) if is_chain_stored => return Err(missing),
            Some(Err(_)) | None => {}
        }
        if is_chain_stored {
            cycles = cycles.max(chain_cycles);
        }
        // If none of these is the limit, the model's queues are too short, or it waits for a
        // register that holds nothing of use.
        let limits = [
            (whole.dividing_cycles, Bottleneck::Divider),
            (whole.busiest_cycles, Bottleneck::Throughput),
            (chain_cycles, Bottleneck::Dependency),
        ];
        let limit = limits
            .into_iter()
            .find(|(own, _)| *own >= LIMITING_SHARE * cycles);
        Ok(Pass {
            cycles,
            bound_by: limit.map(|(_, bottleneck)| bottleneck),
        })
    }
}

fn find(estimates: &Estimates, code: &str) -> Result<Estimate, Missing> {
    let answer = estimates.get(code).ok_or(Missing::NotReached)?;
    answer.ok_or(Missing::Refused)
}
