//! Finds the functions and loops of ELF files, and credits samples to them.
//!
//! Whoever has samples fills a [`Trace`], resolves it to a [`Recording`], and gets a [`Profile`].
//! This part knows only the model, and only `x86` knows a processor.

mod address_spaces;
mod assembly;
mod builds;
mod counting;
mod dataflow;
mod debug_files;
mod debug_info;
mod declarations;
mod dwarf;
mod elf;
mod flow;
mod function_names;
mod instruction;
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
mod source;
mod static_model;
mod survey;
mod symbols;
mod trace;
mod vectorization;
mod workers;
mod x86;

pub use counting::{CountingPlan, Counts, Landing, ModuleCopy, Readings, RoutineId, Uncounted};
pub use elf::Binary;
pub use loops::{DescribedLoop, FunctionLoops};
pub use module::{Backing, FileId, HeldBinary, Module};
pub use perf_map::PerfMap;
pub use producer::Producer;
pub use profile::{Profile, SampledRepeat};
pub use provenance::{CompileUnit, Provenance};
pub use recording::{Recording, Sample};
pub use source::Unread;
pub use static_model::{Holder, ListedPath, Listing, StaticModel, VariableStep};
pub use survey::Survey;
pub use symbols::Symbol;
pub use trace::{Mapping, MappingChange, MappingEvent, RawSample, Trace};
