//! Finds the functions and loops of ELF files, and credits samples to them.
//!
//! Whoever has samples fills a [`Trace`], has a [`Replay`] fold it into a [`Recording`], and gets
//! a [`Profile`].
//! This part knows only the model, and only `x86` and `arm` know a processor.

mod arm;
mod assembly;
mod builds;
mod calls;
mod clocks;
mod code_digest;
mod container;
mod counting;
mod dataflow;
mod debug_files;
mod debug_info;
mod declarations;
mod dwarf;
mod elf;
mod file_shares;
mod flow;
mod footprint;
mod function_names;
mod instruction;
mod libraries;
mod loops;
mod module;
mod movable;
mod naming;
mod nest;
mod open_files;
mod own_lines;
mod perf_map;
mod processor;
mod producer;
mod producer_records;
mod profile;
mod provenance;
mod recording;
mod replay;
mod source;
mod static_model;
mod survey;
mod symbols;
mod trace;
mod unwind;
mod vectorization;
mod workers;
mod x86;

pub use code_digest::code_digest;
pub use container::{Container, View};
pub use counting::{CountingPlan, Counts, Landing, ModuleCopy, Readings, RoutineId, Uncounted};
pub use elf::Binary;
pub use footprint::{Footprint, Part, Point, Statement, VectorCode};
pub use instruction::{Effort, Flow, Instruction, Work};
pub use loops::{DescribedLoop, FunctionLoops};
pub use module::{Backing, FileId, HeldBinary, Module};
pub use perf_map::PerfMap;
pub use processor::InstructionSet;
pub use producer::Producer;
pub use profile::{Profile, SampledRepeat};
pub use provenance::{CompileUnit, Provenance};
pub use recording::{Position, Recording, SampleCount, Stacks};
pub use replay::{Extent, Replay, StackGap, WantedGlimpse};
pub use source::{Unread, source_text};
pub use static_model::{Holder, ListedPath, Listing, StaticModel, VariableStep};
pub use survey::Survey;
pub use symbols::Symbol;
pub use trace::{Mapping, Occasion, ProcessChange, ProcessEvent, RawSample, RawStack, Trace};
pub use unwind::Registers;
