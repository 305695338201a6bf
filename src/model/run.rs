//! A run: one profiled configuration, with its loops and functions.

use super::{
    Count, Ending, JobId, Labels, WarningKind,
    ceilings::Ceilings,
    code::{Chain, InstructionMix, PerIteration, Stride},
    null_as_default,
    ranks::{RunByRank, Spread},
    remark::Remark,
    source::SourceText,
    symbols::{is_header, is_library_header},
    usage::{LibraryCall, Usage},
};
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Run {
    pub name: String,
    #[serde(default, deserialize_with = "null_as_default")]
    #[cfg_attr(feature = "server", schema(value_type = std::collections::BTreeMap<String, String>))]
    pub labels: Labels,
    /// The program's total time; the median of `samples_s` where there are any.
    pub wall_time_s: Option<f64>,
    /// The time that coverage is a share of. It can be far below `wall_time_s`.
    pub profiled_time_s: Option<f64>,
    /// How far `profiled_time_s` may be off, where it was worked out from time ÷ coverage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profiled_time_error_s: Option<f64>,
    /// The step of the file's times: 0.01 for two decimals.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_resolution_s: Option<f64>,
    /// The time of each repeat.
    #[serde(default, deserialize_with = "null_as_default")]
    pub samples_s: Vec<f64>,
    pub gflops: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<JobId>,
    /// Runs with the same batch had their repeats interleaved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<String>,
    /// RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measured_at: Option<String>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub warnings: Vec<String>,
    /// The kind of each of `warnings`, in the same order. Left out where all are `other`.
    #[serde(
        default,
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub warning_kinds: Vec<WarningKind>,
    /// The program and its arguments. Left out for readers who are not signed in.
    #[serde(
        default,
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub command: Vec<String>,
    /// `command`, where it is left out. It is still compared, and is never written or shown.
    #[serde(skip)]
    pub concealed_command: Vec<String>,
    /// How the program ended, where that was observed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
    /// The time between two samples of one thread. MAQAO's 5 ms is assumed without it.
    /// Like the times, it is divided by the calls of a kernel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample_period_s: Option<f64>,
    /// The machine's vector length, which each loop's `vec_len_use_pct` is a share of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vector_bits: Option<u32>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub loops: Vec<Loop>,
    #[serde(
        default,
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub functions: Vec<Function>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The longest first. Their time is also that of the libraries' `functions` and loops.
    #[serde(
        default,
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub library_calls: Vec<LibraryCall>,
    /// Measured right after a counting run, on its CPUs and memory.
    #[serde(
        default,
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub ceilings: Vec<Ceilings>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by_rank: Option<Box<RunByRank>>,
}

/// One assembly loop. Its times exclude nested loops.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Loop {
    /// Means nothing outside its module.
    #[serde(default, deserialize_with = "text_or_integer")]
    pub asm_id: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The source function that holds it, or where that is not known, its symbol.
    pub function: Option<String>,
    /// The entry of the run's `functions` that its code lies in, where that is not `function`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    /// The loop in a header or library, as `file:line`, that the user's code at `line` runs
    /// through.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<String>,
    /// The `asm_id` of the loop around it, in the same module.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within: Option<String>,
    /// Its lines. Left out for readers who are not signed in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceText>,
    /// Opaque. It is the same for the same source, whatever its comments and spacing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// The time of the thread that spent longest in the loop.
    pub max_time_s: Option<f64>,
    /// Coverage × the run's profiled time.
    pub wall_time_s: Option<f64>,
    pub coverage_pct: Option<f64>,
    pub vec_ratio_pct: Option<f64>,
    pub vec_len_use_pct: Option<f64>,
    pub gflops: Option<f64>,
    /// `gflops` was not counted in this loop: it is its kernel's overall rate.
    #[serde(
        default,
        deserialize_with = "null_as_default",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub gflops_derived: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level: Option<Level>,
    #[serde(
        default,
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub regions: Vec<Region>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean_time_s: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threads: Option<u32>,
    /// In a run of several ranks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by_rank: Option<Box<Spread>>,
    #[serde(
        default,
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub samples_s: Vec<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assembly: Option<String>,
    /// MAQAO's estimate of the loop's speedup if it were fully vectorized.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speedup_if_vectorized: Option<f64>,
    /// MAQAO's estimate of the loop's speedup without its scalar integer instructions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speedup_if_no_scalar_integer: Option<f64>,
    /// Why the figures, which are kept, support no verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspect: Option<String>,
    /// Like the next four, a total of one run over all threads and ranks, without nested loops and
    /// callees.
    #[serde(default, skip_serializing_if = "Count::was_not_tried")]
    #[cfg_attr(feature = "server", schema(value_type = Option<f64>))]
    pub flops: Count,
    /// As the instructions name them, whichever cache serves them.
    #[serde(default, skip_serializing_if = "Count::was_not_tried")]
    #[cfg_attr(feature = "server", schema(value_type = Option<f64>))]
    pub bytes_loaded: Count,
    #[serde(default, skip_serializing_if = "Count::was_not_tried")]
    #[cfg_attr(feature = "server", schema(value_type = Option<f64>))]
    pub bytes_stored: Count,
    /// Passes through the assembly loop. One may do the work of many in the source.
    #[serde(default, skip_serializing_if = "Count::was_not_tried")]
    #[cfg_attr(feature = "server", schema(value_type = Option<f64>))]
    pub iterations: Count,
    /// How often the loop began.
    #[serde(default, skip_serializing_if = "Count::was_not_tried")]
    #[cfg_attr(feature = "server", schema(value_type = Option<f64>))]
    pub entries: Count,
    /// The time that its counts are divided by: that of its slowest thread. Unlike `wall_time_s`, it
    /// holds where other threads sleep or spin meanwhile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running_time_s: Option<f64>,
    /// Its rates rest on under 100 samples, and so may be off by a fifth or more.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rough_rate: bool,
    /// Why a count, or the rate that would follow from it, is `null`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uncounted: Option<String>,
    /// An estimate from samples.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page_faults: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_iteration: Option<Box<PerIteration>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mix: Option<Box<InstructionMix>>,
    #[serde(
        default,
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub strides: Vec<Stride>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chain: Option<Chain>,
    #[serde(
        default,
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub remarks: Vec<Remark>,
    /// Its time by line of `file`. Inlined code counts for the line that calls it.
    #[serde(
        default,
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub lines: Vec<LineTime>,
    /// For each line of `assembly`, the line of `file` that it came from.
    #[serde(
        default,
        deserialize_with = "null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub assembly_lines: Vec<Option<u32>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct LineTime {
    /// `null` for instructions that have none in the loop's statement.
    pub line: Option<u32>,
    pub wall_time_s: f64,
}

impl Loop {
    /// The name of the entry of the run's `functions` that its code lies in.
    pub fn lies_in(&self) -> Option<&String> {
        self.symbol.as_ref().or(self.function.as_ref())
    }

    /// Vectorization ratio and vector length use. MAQAO prints zeros for a loop that it did not
    /// analyse.
    pub fn vector_metrics(&self) -> (Option<f64>, Option<f64>) {
        match self.vec_len_use_pct {
            Some(0.0) => (None, None),
            length_use => (self.vec_ratio_pct, length_use),
        }
    }

    /// Its file and first line in the user's source, past any header that was inlined into it.
    pub fn head(&self) -> Option<(&str, u32)> {
        let regions = self
            .regions
            .iter()
            .map(|region| (region.file.as_str(), region.first));
        let places = self
            .file
            .as_deref()
            .zip(self.line)
            .into_iter()
            .chain(regions);
        let mut known = places.filter(|(file, line)| *line > 0 && !base_name(file).is_empty());
        let first @ (first_file, _) = known.next()?;
        // Our own profiler has read the source, and chosen well.
        if self.regions.len() < 2 || self.fingerprint.is_some() || !is_header(first_file) {
            return Some(first);
        }
        if is_library_header(first_file) {
            return known
                .find(|(file, _)| !is_library_header(file))
                .or(Some(first));
        }
        // A user's header may hold the loop itself, or only an accessor or a `forall`.
        let lines_in = |file: &str| -> u64 {
            let own = self.regions.iter().filter(|region| region.file == file);
            own.map(|region| u64::from(region.last.saturating_sub(region.first)) + 1)
                .sum()
        };
        let in_source = known.find(|(file, _)| !is_header(file));
        in_source
            .filter(|(file, _)| lines_in(first_file) <= lines_in(file).max(2))
            .or(Some(first))
    }

    /// `file:line`, as far as it is known.
    pub fn location(&self) -> Option<String> {
        self.file.as_deref().map(|file| location(file, self.line))
    }
}

pub fn location(file: &str, line: Option<u32>) -> String {
    line.map_or_else(|| file.to_owned(), |line| format!("{file}:{line}"))
}

/// A path's last part, whichever system wrote it.
pub fn base_name(path: &str) -> &str {
    path.bytes()
        .rposition(|byte| byte == b'/' || byte == b'\\')
        .map_or(path, |at| &path[at + 1..])
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Single,
    Innermost,
    InBetween,
    Outermost,
}

impl Level {
    /// Reads both MAQAO's spelling (`InBetween`) and ours.
    pub fn from_name(name: &str) -> Option<Self> {
        match name
            .to_ascii_lowercase()
            .replace(['_', ' ', '-'], "")
            .as_str()
        {
            "single" => Some(Self::Single),
            "innermost" => Some(Self::Innermost),
            "inbetween" => Some(Self::InBetween),
            "outermost" => Some(Self::Outermost),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Single => "single",
            Self::Innermost => "innermost",
            Self::InBetween => "in between",
            Self::Outermost => "outermost",
        }
    }

    pub fn has_nested_loops(self) -> bool {
        matches!(self, Self::InBetween | Self::Outermost)
    }
}

/// The lines `first..=last` of a source file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Region {
    pub file: String,
    pub first: u32,
    pub last: u32,
}

/// The time spent in a function itself, its loops included and its callees excluded.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Function {
    #[serde(alias = "function")]
    pub name: String,
    pub module: Option<String>,
    pub wall_time_s: Option<f64>,
    pub max_time_s: Option<f64>,
    pub coverage_pct: Option<f64>,
    /// Counted as a loop's are, its loops included.
    #[serde(default, skip_serializing_if = "Count::was_not_tried")]
    #[cfg_attr(feature = "server", schema(value_type = Option<f64>))]
    pub flops: Count,
    #[serde(default, skip_serializing_if = "Count::was_not_tried")]
    #[cfg_attr(feature = "server", schema(value_type = Option<f64>))]
    pub bytes_loaded: Count,
    #[serde(default, skip_serializing_if = "Count::was_not_tried")]
    #[cfg_attr(feature = "server", schema(value_type = Option<f64>))]
    pub bytes_stored: Count,
}

fn text_or_integer<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    struct Id;

    impl serde::de::Visitor<'_> for Id {
        type Value = Option<String>;

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("a text or a number as asm_id")
        }

        fn visit_unit<E>(self) -> Result<Self::Value, E> {
            Ok(None)
        }

        fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
            Ok(Some(text.to_owned()))
        }

        fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
            Ok(Some(number.to_string()))
        }

        fn visit_i64<E>(self, number: i64) -> Result<Self::Value, E> {
            Ok(Some(number.to_string()))
        }

        fn visit_f64<E>(self, number: f64) -> Result<Self::Value, E> {
            Ok(serde_json::Number::from_f64(number).map(|number| number.to_string()))
        }
    }
    deserializer.deserialize_any(Id)
}
