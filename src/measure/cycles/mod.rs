//! Cycles a pass, by the model of a processor in LLVM's machine code analyser.

mod llvm_mca;
mod report;

pub use llvm_mca::{Absent, LlvmMca};

use crate::{
    binary::{ListedPath, Listing},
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
/// A unit is the limit if it is busy for this share of the cycles.
const BUSY_SHARE: f64 = 0.85;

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
    static FOUND: LazyLock<Option<LlvmMca>> = LazyLock::new(|| LlvmMca::find(None).ok());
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
    let chains = paths().filter_map(|path| path.stored_chain.as_deref());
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
        let has_chain = asm.chain.is_some();
        let passes = listing
            .paths
            .iter()
            .map(|path| estimates.pass(path, has_chain));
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
    /// llvm-mca knows no addresses, so it does not see that a load waits for a store. Such a chain
    /// is run alone, with every load waiting.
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
    fn pass(&self, path: &ListedPath, has_chain: bool) -> Result<Pass, Missing> {
        let found = |estimates: &Estimates, code: &str| {
            (estimates.get(code).ok_or(Missing::NotReached)?).ok_or(Missing::Refused)
        };
        let whole = found(&self.of_code, &path.code)?;
        if let Some(chain) = &path.stored_chain
            && let cycles = found(&self.of_chains, chain)?.cycles
            && cycles * BUSY_SHARE > whole.cycles
        {
            return Ok(Pass {
                cycles,
                bound_by: Some(Bottleneck::Dependency),
            });
        }
        Ok(Pass {
            cycles: whole.cycles,
            bound_by: bottleneck(whole, has_chain),
        })
    }
}

/// With no unit busy and no chain, the model's queues are too short or a register is needlessly
/// waited for. Neither has a name here.
fn bottleneck(estimate: Estimate, has_chain: bool) -> Option<Bottleneck> {
    let busy = BUSY_SHARE * estimate.cycles;
    if estimate.dividing_cycles >= busy {
        Some(Bottleneck::Divider)
    } else if estimate.busiest_cycles >= busy {
        Some(Bottleneck::Throughput)
    } else {
        has_chain.then_some(Bottleneck::Dependency)
    }
}
