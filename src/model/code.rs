//! What a loop's instructions say without being run. Figures are of one pass through the assembly
//! loop, without nested loops and callees, and are means where it has several paths.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct PerIteration {
    pub flops: Option<f64>,
    pub bytes_loaded: Option<f64>,
    pub bytes_stored: Option<f64>,
    /// By a model of the processor, with all data in the first-level cache.
    pub cycles: Option<f64>,
    /// What sets `cycles`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bound_by: Option<Bottleneck>,
    /// Where `cycles` come from, such as `llvm-mca 16, skylake-avx512`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
}

/// The list may grow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Bottleneck {
    /// Each pass waits for a result of the one before.
    Dependency,
    /// The unit that divides and takes square roots.
    Divider,
    /// The processor's other units, or the rate at which it takes in instructions.
    Throughput,
    #[serde(other)]
    Other,
}

/// Numbers of instructions. One that loads and adds counts in both.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct InstructionMix {
    pub instructions: Option<f64>,
    pub loads: Option<f64>,
    pub stores: Option<f64>,
    /// Gathers and scatters.
    pub gathers: Option<f64>,
    /// Floating-point additions and subtractions.
    pub adds: Option<f64>,
    pub multiplies: Option<f64>,
    pub fused_multiply_adds: Option<f64>,
    /// Floating-point divisions and square roots.
    pub divides: Option<f64>,
    pub integer_divides: Option<f64>,
    /// Conditional jumps, the loop's own among them.
    pub branches: Option<f64>,
    pub calls: Option<f64>,
    /// The size of the numbers that most of its flops work on: 64 for double precision.
    pub precision_bits: Option<u32>,
    /// How many numbers its floating-point arithmetic works on at once, as a mean over those
    /// instructions. 1 is scalar, however the data was loaded.
    pub lanes: Option<f64>,
}

/// Accesses to memory that advance alike.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Stride {
    pub kind: StrideKind,
    /// From one element to the next that the loop touches, where that is known.
    pub bytes: Option<i64>,
    /// How many arrays, or runs through one array, advance so.
    pub streams: f64,
}

/// The list may grow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum StrideKind {
    /// The same address in every pass.
    Fixed,
    /// Element after element, upwards or downwards.
    Unit,
    /// With gaps of a known size.
    Strided,
    /// By a step that is set at run time, which may be one element.
    Variable,
    /// At an address that was loaded from memory, as in `x[index[i]]`.
    Indirect,
    #[serde(other)]
    Unknown,
}

/// The longest run of instructions that each pass hands on to the next, counters left aside.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Chain {
    pub kind: ChainKind,
    /// Its instructions in one pass, without moves.
    pub length: u32,
    /// How many such chains run side by side.
    pub count: u32,
}

/// The list may grow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ChainKind {
    /// Floating-point terms are added up, and nothing in the loop uses the sum. Another order
    /// would break the chain.
    Sum,
    /// Each result is computed from the last, as in `x[i] = a * x[i - 1] + b`.
    Recurrence,
    /// Each address is loaded from the last, as in a linked list.
    Pointers,
    #[serde(other)]
    Other,
}
