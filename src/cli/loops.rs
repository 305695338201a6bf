//! `looplens loops`: lists the loops of a binary with their static model, and runs none of it.

mod object_file;
mod table;

use super::{Outcome, print, warn};
use crate::{
    binary::{HeldBinary, InstructionSet, Survey},
    measure::{
        cycles::{self, Absent, LlvmMca},
        node::Processor,
    },
    model::{Level, Loop, node::arm_vector_bits},
};
use anyhow::{Context, bail};
use clap::builder::NonEmptyStringValueParser;
use serde::Serialize;
use std::{
    path::{Path, PathBuf},
    time::Duration,
};

/// For llvm-mca. It is enough for thousands of loops, and keeps a large library quick.
const MODEL_LIMIT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Args {
    /// An executable, a shared library, an object file or an archive of those
    binary: PathBuf,
    /// Only this function, with its clones and OpenMP regions: a plain, qualified or mangled name
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    function: Option<String>,
    /// The length of an SVE vector, and what vector length use is a share of
    /// [default: that of an Arm --cpu, or this machine's]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = vector_bits)]
    vector_bits: Option<u32>,
    /// The processor whose cycles llvm-mca models, such as sapphirerapids, znver3 or a64fx
    /// [default: this machine's]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    cpu: Option<String>,
    /// The form of the output
    #[arg(long, value_name = "FORMAT", default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

#[derive(Serialize)]
struct Output<'a> {
    loops: &'a [Loop],
    warnings: &'a [String],
}

fn vector_bits(text: &str) -> Result<u32, &'static str> {
    let is_length = |bits: &u32| bits.is_power_of_two() && (64..=2048).contains(bits);
    (text.parse().ok().filter(is_length)).ok_or("a vector length is 128, 256 or 512, say")
}

pub fn run(args: Args) -> Outcome {
    let named = || args.binary.display().to_string();
    let linked = object_file::linked_if_needed(&args.binary).with_context(named)?;
    let path = linked.as_ref().map_or(&args.binary, |linked| &linked.path);
    let file = HeldBinary::open(path).context("this ELF file is damaged");
    let file = file.with_context(named)?;
    let target = Target::of(&file, &args).with_context(named)?;
    let mca = match LlvmMca::find(target.set, target.cpu) {
        Err(Absent::UnknownCpu { program, .. }) if args.cpu.is_some() => bail!(
            "llvm-mca has no model of a processor named {:?}; \
             `{} -mtriple={} -mcpu=help </dev/null` lists the names",
            target.cpu.unwrap_or_default(),
            program.display(),
            target.set.name()
        ),
        found => found,
    };
    let survey = Survey::of(&file, args.function.as_deref(), target.vector_bits);
    let mut survey = survey.with_context(named)?;
    if linked.is_some() {
        let note = "Addresses are those of a copy that was linked in order to read it.";
        survey.warnings.push(note.to_owned());
    }
    if !survey.loops.is_empty() {
        if let (Ok(mca), None, Some(_)) = (&mca, &args.cpu, target.cpu) {
            survey.warnings.push(format!(
                "The code is not this machine's, so the cycles are those of {}. --cpu chooses another.",
                mca.model()
            ));
        }
        add_cycles(&mut survey, mca);
    }
    survey.warnings.iter().for_each(|warning| warn(warning));
    match args.format {
        Format::Table => print(table::of(&survey.loops)),
        Format::Json => print(serde_json::to_vec_pretty(&Output {
            loops: &survey.loops,
            warnings: &survey.warnings,
        })?),
    }
}

/// The machine that the code is taken to run on.
struct Target<'a> {
    set: InstructionSet,
    vector_bits: Option<u32>,
    /// `None` for this one.
    cpu: Option<&'a str>,
}

impl<'a> Target<'a> {
    fn of(file: &HeldBinary, args: &'a Args) -> anyhow::Result<Self> {
        let set = InstructionSet::of_file(file)?;
        let is_native = Some(set) == InstructionSet::HOST;
        let of_this_machine = || Processor::read(Path::new("/")).vector_bits;
        let vector_bits = (args.vector_bits)
            .or_else(|| arm_vector_bits(args.cpu.as_deref()?))
            .or_else(|| is_native.then(of_this_machine)?);
        let typical = match (set, vector_bits) {
            (InstructionSet::X86, _) => "skylake-avx512",
            (InstructionSet::Arm, Some(512)) => "a64fx",
            (InstructionSet::Arm, Some(256)) => "neoverse-v1",
            (InstructionSet::Arm, _) => "neoverse-v2",
        };
        Ok(Self {
            set,
            vector_bits,
            cpu: args.cpu.as_deref().or((!is_native).then_some(typical)),
        })
    }
}

fn add_cycles(survey: &mut Survey, mca: Result<LlvmMca, Absent>) {
    let mca = match mca {
        Ok(mca) => mca,
        Err(why) => {
            let is_cpu = matches!(why, Absent::UnknownCpu { .. });
            let advice = if is_cpu {
                " --cpu chooses another."
            } else {
                ""
            };
            return survey
                .warnings
                .push(format!("There are no cycles: {why}.{advice}"));
        }
    };
    let listings = std::mem::take(&mut survey.listings);
    let mut ranked = Vec::from_iter(survey.loops.iter().map(interest).zip(listings));
    ranked.sort_by_key(|(interest, _)| std::cmp::Reverse(*interest));
    let listings = Vec::from_iter(ranked.into_iter().map(|(_, listing)| listing));
    let shortfall = cycles::add(&mca, &mut survey.loops, &listings, MODEL_LIMIT);
    let total = survey.loops.len();
    if shortfall.refused > 0 {
        survey.warnings.push(format!(
            "Loops with an instruction that the model ({}) lacks have no cycles: {} of {total}. \
             --cpu chooses another processor.",
            mca.model(),
            shortfall.refused
        ));
    }
    if shortfall.not_reached > 0 {
        survey.warnings.push(format!(
            "Loops that llvm-mca did not reach in {} s have no cycles: {} of {total}. \
             --function asks for fewer.",
            MODEL_LIMIT.as_secs(),
            shortfall.not_reached
        ));
    }
}

/// The user's own loops, innermost ones and those that compute get their cycles first.
fn interest(asm: &Loop) -> u8 {
    let is_innermost = matches!(asm.level, Some(Level::Single | Level::Innermost));
    let computes = asm.per_iteration.as_ref().and_then(|it| it.flops) > Some(0.0);
    4 * u8::from(asm.file.is_some()) + 2 * u8::from(is_innermost) + u8::from(computes)
}
