//! The loops of a file that is not run, each with all that its code and source say.

mod selection;

use super::{Binary, HeldBinary, InstructionSet, Listing, Symbol, Unread, profile::UnreadSources};
use crate::model::{Loop, figures::listed};
use anyhow::{Result, bail, ensure};
use std::{
    cell::LazyCell,
    num::NonZero,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

/// With more code than this, the loops' text would be most of the output, and nobody reads it.
const MOST_BYTES_WITH_TEXT: u64 = 1 << 20;
/// Each thread reads the debug information for itself, which only pays for this much code.
const BYTES_A_THREAD: u64 = 256 << 10;
const NEON_BITS: u32 = 128;
const MOST_THREADS: usize = 8;
const STACK_BYTES: usize = 8 << 20;

pub struct Survey {
    /// By the address of their function, each after the loop around it.
    pub loops: Vec<Loop>,
    /// One for each loop.
    pub listings: Vec<Listing>,
    pub warnings: Vec<String>,
}

struct Surveyed {
    asm: Loop,
    listing: Listing,
    unread: Option<Unread>,
}

#[derive(Clone, Copy)]
struct Task<'a> {
    functions: &'a [&'a Symbol],
    /// Only the loops that the source has in a function of this name.
    written_in: Option<&'a str>,
    keeps_text: bool,
    vector_bits: Option<u32>,
    sve_bits: Option<u32>,
}

impl Survey {
    /// Of the whole file, or of the functions of one name with their clones and OpenMP regions.
    pub fn of(file: &HeldBinary, name: Option<&str>, vector_bits: Option<u32>) -> Result<Self> {
        let binary = Binary::read(file)?;
        let set = InstructionSet::of_file(file)?;
        let all = binary.all_functions();
        ensure!(
            !all.is_empty(),
            "it has neither symbols nor unwind tables to find functions by"
        );
        let named = name.map(|name| selection::functions_called(&binary, &all, name));
        // A function that was inlined everywhere has no symbol, but its loops bear its name.
        let written_in = name.filter(|_| named.as_ref().is_some_and(Vec::is_empty));
        let functions = match named {
            Some(named) if written_in.is_none() => named,
            Some(_) => Vec::from_iter(all.iter().copied().filter(|it| has_lines(&binary, it))),
            None => all.clone(),
        };
        let task = Task {
            functions: &functions,
            written_in,
            keeps_text: name.is_some() || bytes(&functions) <= MOST_BYTES_WITH_TEXT,
            vector_bits: vector_bits.or((set == InstructionSet::Arm).then_some(NEON_BITS)),
            sve_bits: vector_bits,
        };
        let found = task.run(file, &binary);
        if let Some(name) = written_in.filter(|_| found.is_empty()) {
            bail!(selection::no_such_function(&all, name));
        }
        let mut survey = Self {
            warnings: warnings(&binary, &found, task),
            loops: Vec::new(),
            listings: Vec::new(),
        };
        for one in found {
            survey.loops.push(one.asm);
            survey.listings.push(one.listing);
        }
        Ok(survey)
    }
}

fn has_lines(binary: &Binary, function: &Symbol) -> bool {
    binary.has_line_at(function.addresses.start)
}

fn bytes(functions: &[&Symbol]) -> u64 {
    let sizes = functions
        .iter()
        .map(|it| it.addresses.end.saturating_sub(it.addresses.start));
    sizes.fold(0, u64::saturating_add)
}

impl Task<'_> {
    fn run(self, file: &HeldBinary, binary: &Binary) -> Vec<Surveyed> {
        let processors = thread::available_parallelism().map_or(1, NonZero::get);
        let worthwhile = (bytes(self.functions) / BYTES_A_THREAD) as usize;
        let threads = processors.min(MOST_THREADS).min(worthwhile);
        let taken = AtomicUsize::new(0);
        let work = |binary: &Binary| {
            binary.run_with_vectors_of(self.sve_bits);
            let mut done = Vec::new();
            while let Some(function) = self.functions.get(taken.fetch_add(1, Ordering::Relaxed)) {
                done.push((function.addresses.start, self.loops_of(binary, function)));
            }
            done
        };
        let mut done = thread::scope(|scope| {
            let help = || Binary::read(file).map(|own| work(&own)).unwrap_or_default();
            let builder = || thread::Builder::new().stack_size(STACK_BYTES);
            let start = |_| builder().spawn_scoped(scope, help).ok();
            let others = Vec::from_iter((1..threads).filter_map(start));
            let mut done = work(binary);
            for other in others {
                done.extend(
                    other
                        .join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                );
            }
            done
        });
        done.sort_by_key(|(address, _)| *address);
        done.into_iter().flat_map(|(_, loops)| loops).collect()
    }

    fn loops_of(self, binary: &Binary, function: &Symbol) -> Vec<Surveyed> {
        let loops = binary.loops(function);
        if loops.count() == 0 {
            return Vec::new();
        }
        let mut described = loops.describe(0..loops.count(), self.vector_bits);
        if let Some(name) = self.written_in {
            described.retain(|one| selection::is_written_in(&one.asm, name));
        }
        let model = LazyCell::new(|| loops.static_model());
        let mut surveyed = Vec::new();
        for mut one in described {
            one.asm.assembly = self.keeps_text.then(|| loops.assembly(one.index));
            one.asm.source.take_if(|_| !self.keeps_text);
            surveyed.push(Surveyed {
                listing: model.fill(one.index, &mut one.asm),
                asm: one.asm,
                unread: one.unread,
            });
        }
        surveyed
    }
}

fn warnings(binary: &Binary, found: &[Surveyed], task: Task) -> Vec<String> {
    let mut warnings = Vec::new();
    let without_lines = found.iter().filter(|one| one.asm.file.is_none()).count();
    if without_lines > 0 {
        warnings.push(format!(
            "Loops without debug information have no file or line: {without_lines} of {}. \
             Build with -g.",
            found.len()
        ));
    }
    let missing = binary.missing_debug_files();
    if !missing.is_empty() {
        let files = listed(
            missing
                .iter()
                .take(5)
                .map(|path| path.display().to_string()),
        );
        warnings.push(format!(
            "Debug information is gone or is of another build: {files}."
        ));
    }
    let mut unread = UnreadSources::default();
    for one in found {
        if let Some((file, why)) = one.asm.file.as_ref().zip(one.unread) {
            unread.note(file, why);
        }
    }
    warnings.extend(unread.warning_of("loops").map(|warning| warning.text));
    if task.sve_bits.is_none() && !found.is_empty() {
        let consequence = match task.vector_bits {
            Some(_) => {
                "vector length use is a share of NEON's 128 bits, and loops with SVE have \
                        no flops, bytes or length use"
            }
            None => "there is no vector length use",
        };
        warnings.push(format!(
            "The machine's vector length is not known, so {consequence}. --vector-bits gives it."
        ));
    }
    if !task.keeps_text {
        let advice = "With so much code, the loops' source and assembly are left out. \
                      --function gives them.";
        warnings.push(advice.to_owned());
    }
    warnings
}
