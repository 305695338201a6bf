//! Finds the functions and loops of ELF files, and credits samples to them.
//!
//! Whoever has samples fills a [`Trace`], resolves it to a [`Recording`], and gets a [`Profile`].
//! This part knows only the model, and only `x86` knows a processor.

mod assembly;
mod debug_info;
mod elf;
mod flow;
mod instruction;
mod loops;
mod nest;
mod processor;
mod producer;
mod profile;
mod provenance;
mod recording;
mod source_lines;
mod source_text;
mod symbols;
mod trace;
mod vectorization;
mod workers;
mod x86;

pub use elf::Binary;
pub use loops::FunctionLoops;
pub use producer::Producer;
pub use profile::{Profile, SampledRepeat};
pub use provenance::{CompileUnit, Provenance};
pub use recording::{Recording, Sample};
pub use symbols::Symbol;
pub use trace::{Mapping, MappingChange, MappingEvent, RawSample, Trace};
