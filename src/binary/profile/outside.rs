//! What an instruction costs beyond its own time: page faults, and the time of the libraries that
//! it calls. A loop that has such costs is listed even if it has no sample.

use super::{
    SampledRepeat,
    library_calls::{CallShare, fault_weights},
    modules::{self, SampledModule},
};

#[derive(Debug, Default)]
pub struct Outside {
    /// The mean of a repeat.
    pub page_faults: f64,
    pub library_pct: f64,
    /// Indices into the shares of the libraries' time.
    pub shares: Vec<usize>,
}

impl Outside {
    pub fn add(&mut self, other: &Self) {
        self.page_faults += other.page_faults;
        self.library_pct += other.library_pct;
        self.shares.extend(&other.shares);
    }
}

pub fn add_to<'a>(
    modules: &mut Vec<SampledModule<'a>>,
    repeats: &'a [SampledRepeat],
    shares: &[CallShare],
) {
    for (index, share) in shares.iter().enumerate() {
        if let Some(position) = share.position {
            let module = repeats[share.repeat].recording.module(position.module);
            let module = modules::find_or_add(modules, module);
            let outside = modules[module].outside.entry(position.offset).or_default();
            outside.library_pct += share.coverage_pct;
            outside.shares.push(index);
        }
    }
    for (repeat, weight) in repeats.iter().zip(fault_weights(repeats)) {
        let recording = repeat.recording;
        let counts = recording.stack_counts().filter(|_| weight > 0.0);
        for (position, stacks) in counts.iter().flat_map(|counts| &counts.faults) {
            // The faults in a library belong to its callers.
            if recording.users_modules.contains(&position.module) {
                let module = modules::find_or_add(modules, recording.module(position.module));
                let outside = modules[module].outside.entry(position.offset).or_default();
                outside.page_faults += *stacks as f64 * weight;
            }
        }
    }
    modules::sort(modules);
}
