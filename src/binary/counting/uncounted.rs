//! Why some code has no counts.

/// Each reads as a sentence about a loop or function.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Uncounted {
    #[error("The counting run {0}.")]
    RunFailed(String),
    #[error("It lies in no known function of a readable x86-64 file.")]
    UnknownCode,
    #[error("Its function holds data, or instructions that cannot be moved.")]
    Immovable,
    #[error("Its function overlaps another.")]
    Overlapping,
    #[error("Its function is too short to hold a jump.")]
    TooShort,
    #[error("Its function's code in memory is not that of the file.")]
    Changed,
    #[error("Its copy could not be put into a process: {0}.")]
    NotPlaced(String),
    #[error("Its function is too often entered at places that the code does not show.")]
    HiddenEntries,
    #[error("It belongs to an OpenMP or MPI runtime, which spins for as long as it must wait.")]
    Runtime,
    #[error("It spins while it waits, so its work differs from run to run.")]
    Spins,
    #[error("Some of its instructions do an amount of work that the code does not show.")]
    HiddenWork,
    #[error("It ran in the timed run but not in the counting run, so their work differs.")]
    NeverRan,
    #[error("It ends on what a clock says, so its work differs from run to run.")]
    EndsByClock,
    #[error("Its function's work differs from run to run: two counting runs disagree.")]
    Varies,
    #[error("No processor does the counted work in the sampled time, so it has no rate.")]
    TooFast,
    #[error("Jumps through a table both enter and continue it, so its entries are not known.")]
    UnclearEntries,
    #[error("It has too few samples for a rate.")]
    FewSamples,
}

impl Uncounted {
    /// Waiting is no work, so nothing is missing where it is not counted.
    pub fn is_waiting(&self) -> bool {
        matches!(self, Self::Runtime | Self::Spins)
    }

    /// Whether the timed run's flops are in doubt.
    pub fn spoils_flops(&self) -> bool {
        !matches!(self, Self::UnclearEntries | Self::FewSamples)
    }
}
