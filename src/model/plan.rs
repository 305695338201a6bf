//! What to measure, in names and numbers, and whether a node can.

use super::{
    calibration,
    figures::{bytes, listed, seconds},
    kernels::{self, KERNELS},
    node::{Inventory, NoteKind, Tool, Workload},
    tuning::{MAX_BUDGET_S, USUAL_BASELINE, parse_budget},
};
use serde::{Deserialize, Serialize};

pub const DEFAULT_REPEATS: u32 = 10;
/// Applications run far longer than kernels.
pub const DEFAULT_WORKLOAD_REPEATS: u32 = 5;
pub const MAX_REPEATS: u32 = 1000;
pub const GRIDS: std::ops::RangeInclusive<u32> = 4..=2000;
pub const MAX_CONFIGURATIONS: usize = 200;
/// Data that is meant to lie in memory is this many times the last-level caches.
pub const BEYOND_CACHE: f64 = 8.0;
pub const ASSUMED_CACHE_BYTES: u64 = 64 << 20;
const SMALLEST_DEFAULT_GRID: u32 = 64;
/// A strictly bound process is killed when its memory is full, so some is left over.
const USABLE_MEMORY: f64 = 0.9;
pub const STENCIL_POINTS: f64 = 27.0;
pub const TUNED: &str = "tuned";
pub const VARIANTS: [&str; 2] = ["reference", TUNED];
/// A tuned kernel keeps a converted copy of the matrix, which the gaps in its slots can make this
/// much larger.
const TUNED_FOOTPRINT: f64 = 1.2;

/// Every kernel and workload is measured under every combination of the lists. What is left out
/// takes the node's default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Plan {
    /// spmv, residual, l1-jacobi, spmv-transpose, spgemm, pmis, strength, strength-second or
    /// l1-norms
    #[arg(long = "kernel", value_name = "K", num_args = 1.., value_delimiter = ',')]
    #[arg(required_unless_present_any = ["calibrate", "workloads"])]
    pub kernels: Vec<String>,
    /// A workload in the node's configuration, by name
    #[arg(long = "workload", value_name = "W", num_args = 1.., value_delimiter = ',')]
    pub workloads: Vec<String>,
    /// Measure the node's ceilings: all, or some of bandwidth, latency, peak and blas
    #[arg(long, value_name = "PART", num_args = 0.., value_delimiter = ',')]
    #[arg(default_missing_value = calibration::ALL)]
    pub calibrate: Vec<String>,
    /// A compiler of the node, by name [default: its first]
    #[arg(long = "compiler", value_name = "C", value_delimiter = ',')]
    pub compilers: Vec<String>,
    /// A flag set of the node, by name [default: its first]
    #[arg(long = "flags", value_name = "SET", value_delimiter = ',')]
    pub flag_sets: Vec<String>,
    /// A memory kind of the node, such as DDR or HBM [default: its first; all for a calibration]
    #[arg(long, value_name = "M", value_delimiter = ',')]
    pub memory: Vec<String>,
    /// reference, or tuned for spmv, residual and l1-jacobi [default: reference]
    #[arg(long = "variant", value_name = "V", value_delimiter = ',')]
    pub variants: Vec<String>,
    /// OpenMP threads [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<u32>,
    /// Ranks, for workloads whose owner allows some [default: as many as allowed]
    #[arg(long, value_name = "N")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ranks: Option<u32>,
    /// The nodes that they run on [default: as many as allowed, up to the ranks]
    #[arg(long, value_name = "N")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodes: Option<u32>,
    /// The 27-point Laplacian on N³ points [default: well beyond the caches]
    #[arg(long, value_name = "N", conflicts_with = "matrix")]
    pub grid: Option<u32>,
    /// A Matrix Market matrix instead: a name in the node's configuration or, for `measure`, a file
    #[arg(long)]
    pub matrix: Option<String>,
    /// The width of the indices, 32 or 64 [default: 64, as in AMG]
    #[arg(long, value_name = "BITS")]
    pub index_bits: Option<u32>,
    /// Timed repeats of each configuration, each in a fresh process [default: 10; 5 with a
    /// workload]
    #[arg(long, value_name = "N")]
    pub repeats: Option<u32>,
    /// Search this long for the workload's fastest compiler and flags. The first compiler and the
    /// flag set are the baseline [default: one compiler of each family, and O2]
    #[arg(long = "tune", value_name = "BUDGET", value_parser = parse_budget)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tune_budget_s: Option<u32>,
}

impl Plan {
    /// Fills in every default, or says why the node cannot do it.
    pub fn settle(&self, node: &Inventory) -> Result<Self, String> {
        match self.tune_budget_s {
            Some(budget_s) => self.settle_search(budget_s, node),
            None => self.settle_measurement(node),
        }
    }

    fn settle_search(&self, budget_s: u32, node: &Inventory) -> Result<Self, String> {
        if self.workloads.len() != 1 || !self.kernels.is_empty() || !self.calibrate.is_empty() {
            return Err(
                "a search for flags takes one workload, and no kernel or calibration".into(),
            );
        }
        if self.flag_sets.len() > 1 || self.memory.len() > 1 || self.repeats.is_some() {
            let why =
                "a search for flags takes one flag set and one memory, and chooses its repeats";
            return Err(why.into());
        }
        let mut asked = self.clone();
        if asked.compilers.is_empty() {
            asked.compilers = node.distinct_compilers();
        }
        if asked.flag_sets.is_empty() {
            asked.flag_sets = vec![USUAL_BASELINE.into()];
        }
        let settled = asked.settle_measurement(node)?;
        let name = &settled.workloads[0];
        if settled.flag_sets.is_empty() {
            return Err(format!(
                "the workload {name} has no build line, so no flag changes it"
            ));
        }
        if !node.tunable_workloads().any(|it| it.name == *name) {
            return Err("the node's agent is too old to search for flags; update it".into());
        }
        Ok(Self {
            tune_budget_s: Some(within("the budget in seconds", budget_s, 1..=MAX_BUDGET_S)?),
            repeats: None,
            ..settled
        })
    }

    fn settle_measurement(&self, node: &Inventory) -> Result<Self, String> {
        let names = |tools: &[Tool]| {
            tools
                .iter()
                .map(|tool| tool.name.clone())
                .collect::<Vec<_>>()
        };
        if self.kernels.is_empty() && self.workloads.is_empty() && self.calibrate.is_empty() {
            return Err("name at least one kernel, workload or part to calibrate".into());
        }
        if node.cpus == 0 {
            return Err(format!(
                "the node has not reported its hardware yet. {}",
                node.notes.join(". ")
            ));
        }
        let kinds: Vec<String> = node.memory.iter().map(|kind| kind.name.clone()).collect();
        let offered = Vec::from_iter(node.workloads.iter().map(|workload| workload.name.clone()));
        let workloads = if self.workloads.is_empty() {
            Vec::new()
        } else {
            choose("workload", &self.workloads, &offered)?
        };
        let is_built =
            |workload: &Workload| workload.is_built && workloads.contains(&workload.name);
        let builds = !self.kernels.is_empty() || node.workloads.iter().any(is_built);
        let is_calibration = self.kernels.is_empty() && workloads.is_empty();
        let repeats = if workloads.is_empty() {
            DEFAULT_REPEATS
        } else {
            DEFAULT_WORKLOAD_REPEATS
        };
        let memory = if is_calibration && self.memory.is_empty() {
            &kinds
        } else {
            &self.memory
        };
        let mut settled = Self {
            calibrate: calibration::parts(&self.calibrate, node)?,
            workloads,
            memory: choose("memory", memory, &kinds)
                .map_err(|why| node.explained(NoteKind::Memory, why))?,
            threads: Some(within(
                "threads",
                self.threads.unwrap_or(node.cores),
                1..=node.cpus,
            )?),
            repeats: Some(within(
                "repeats",
                self.repeats.unwrap_or(repeats),
                1..=MAX_REPEATS,
            )?),
            ..Self::default()
        };
        self.settle_ranks(&mut settled, node)?;
        if builds || !settled.calibrate.is_empty() {
            let compilers = choose("compiler", &self.compilers, &names(&node.compilers));
            settled.compilers = compilers.map_err(|why| node.explained(NoteKind::Compiler, why))?;
        }
        if builds {
            settled.flag_sets = choose("flag set", &self.flag_sets, &names(&node.flag_sets))?;
        } else {
            settled.compilers.truncate(1);
        }
        if !self.kernels.is_empty() {
            self.settle_kernels(&mut settled, node)?;
        }
        match settled.configurations() {
            ..=MAX_CONFIGURATIONS => Ok(settled),
            runs => Err(format!(
                "that makes {runs} runs; the limit is {MAX_CONFIGURATIONS} a job"
            )),
        }
    }

    fn settle_ranks(&self, settled: &mut Self, node: &Inventory) -> Result<(), String> {
        let chosen = || {
            node.workloads
                .iter()
                .filter(|it| settled.workloads.contains(&it.name))
        };
        let Some(most_ranks) = chosen().filter_map(|it| it.ranks).min() else {
            return match self.ranks.or(self.nodes) {
                Some(_) => Err("ranks and nodes need a workload whose owner allows some".into()),
                None => Ok(()),
            };
        };
        let ranked = chosen().filter(|it| it.ranks.is_some());
        let most_nodes = ranked.map(|it| it.nodes.unwrap_or(1)).min().unwrap_or(1);
        let ranks = within("ranks", self.ranks.unwrap_or(most_ranks), 1..=most_ranks)?;
        let most_nodes = most_nodes.min(ranks);
        let nodes = within("nodes", self.nodes.unwrap_or(most_nodes), 1..=most_nodes)?;
        let cores_each = (node.cores / ranks.div_ceil(nodes)).max(1);
        settled.threads = self.threads.or(Some(cores_each));
        (settled.ranks, settled.nodes) = (Some(ranks), Some(nodes));
        Ok(())
    }

    fn settle_kernels(&self, settled: &mut Self, node: &Inventory) -> Result<(), String> {
        let offered: Vec<String> = KERNELS
            .iter()
            .map(|kernel| kernel.name.to_owned())
            .collect();
        settled.kernels = choose("kernel", &self.kernels, &offered)?;
        settled.variants = choose("variant", &self.variants, &VARIANTS.map(str::to_owned))?;
        settled.grid = match (self.grid, &self.matrix) {
            (Some(_), Some(_)) => return Err("give a grid or a matrix, not both".into()),
            (None, Some(_)) => None,
            (grid, None) => Some(within(
                "grid",
                grid.unwrap_or_else(|| default_grid(node)),
                GRIDS,
            )?),
        };
        settled.matrix = self
            .matrix
            .as_ref()
            .map(|name| pick("matrix", name, &node.matrices))
            .transpose()
            .map_err(|why| node.explained(NoteKind::Matrix, why))?;
        settled.index_bits = match self.index_bits.unwrap_or(64) {
            bits @ (32 | 64) => Some(bits),
            _ => return Err("index_bits is 32 or 64".into()),
        };
        let untuned = settled
            .kernels
            .iter()
            .find(|name| !kernels::TUNED.contains(&name.as_str()));
        if let Some(name) = untuned.filter(|_| settled.has_tuned()) {
            return Err(format!(
                "{name} has no tuned variant; {} have",
                listed(kernels::TUNED)
            ));
        }
        let Some(grid) = settled.grid else {
            return Ok(());
        };
        let rows = f64::from(grid).powi(3);
        settled
            .check_size(rows, rows * STENCIL_POINTS, node)
            .map_err(|why| format!("a grid of {grid} is too large: {why}"))
    }

    fn has_tuned(&self) -> bool {
        self.variants.iter().any(|variant| variant == TUNED)
    }

    fn configurations(&self) -> usize {
        let subjects = self.kernels.len() * self.variants.len() + self.workloads.len();
        subjects * self.compilers.len() * self.flag_sets.len() * self.memory.len()
    }

    /// "spmv with gcc and clang in DDR".
    pub fn summary(&self) -> String {
        let calibration = (!self.calibrate.is_empty()).then_some("calibration");
        let subjects = calibration.into_iter().chain(
            self.kernels
                .iter()
                .chain(&self.workloads)
                .map(String::as_str),
        );
        let with = if self.compilers.is_empty() {
            String::new()
        } else {
            format!(" with {}", listed(&self.compilers))
        };
        let verb = self.tune_budget_s.map_or("", |_| "tuning ");
        format!(
            "{verb}{}{with} in {}",
            listed(subjects),
            listed(&self.memory)
        )
    }

    /// The choices that `summary` leaves out.
    pub fn details(&self) -> Vec<(&'static str, String)> {
        let number = |value: Option<u32>| value.map(|value| value.to_string());
        let list = |names: &[String]| (!names.is_empty()).then(|| listed(names));
        let all = [
            ("calibrates", list(&self.calibrate)),
            ("variants", list(&self.variants)),
            ("flag sets", list(&self.flag_sets)),
            (
                "matrix",
                self.matrix
                    .clone()
                    .or(self.grid.map(|grid| format!("27-point Laplacian, {grid}³"))),
            ),
            ("index bits", number(self.index_bits)),
            ("threads", number(self.threads)),
            ("ranks", number(self.ranks)),
            ("nodes", number(self.nodes)),
            ("repeats", number(self.repeats)),
            (
                "budget",
                self.tune_budget_s.map(|it| seconds(it.into(), 1.0)),
            ),
        ];
        all.into_iter()
            .filter_map(|(key, value)| Some((key, value?)))
            .collect()
    }

    /// The memory that the plan's hungriest kernel takes on a matrix of this size.
    pub fn needed_bytes(&self, rows: f64, entries: f64) -> f64 {
        let index_bytes = f64::from(self.index_bits.unwrap_or(64) / 8);
        let footprint = self
            .kernels
            .iter()
            .filter_map(|name| kernels::named(name))
            .map(|kernel| kernel.footprint)
            .fold(1.0, f64::max);
        let converted = if self.has_tuned() {
            TUNED_FOOTPRINT
        } else {
            0.0
        };
        let matrix_bytes = entries * (8.0 + index_bytes) + rows * (16.0 + index_bytes);
        (footprint + converted) * matrix_bytes
    }

    /// Whether a matrix of this size fits a settled plan's indices and memory kinds.
    pub fn check_size(&self, rows: f64, entries: f64, node: &Inventory) -> Result<(), String> {
        let needed = self.needed_bytes(rows, entries);
        for kind in self.memory.iter().filter_map(|name| node.memory_kind(name)) {
            if needed > USABLE_MEMORY * kind.bytes as f64 {
                return Err(format!(
                    "it needs {} of memory, and the node has {} of {}",
                    bytes(needed),
                    bytes(kind.bytes as f64),
                    kind.name
                ));
            }
        }
        if self.index_bits == Some(32) && entries > f64::from(i32::MAX) {
            return Err("its entries cannot be counted in 32-bit indices".into());
        }
        Ok(())
    }
}

/// Sized by the narrower indices, so that both widths get the same matrix.
pub fn default_grid(node: &Inventory) -> u32 {
    let cache = node.last_level_cache_bytes().unwrap_or(ASSUMED_CACHE_BYTES) as f64;
    let grid = (BEYOND_CACHE * cache / (STENCIL_POINTS * 12.0))
        .cbrt()
        .ceil()
        .min(1e6) as u32;
    grid.next_multiple_of(4).max(SMALLEST_DEFAULT_GRID)
}

fn within(what: &str, value: u32, range: std::ops::RangeInclusive<u32>) -> Result<u32, String> {
    let refusal = format!(
        "{what} is {value}, but must lie between {} and {}",
        range.start(),
        range.end()
    );
    range.contains(&value).then_some(value).ok_or(refusal)
}

fn pick(what: &str, asked: &str, offered: &[String]) -> Result<String, String> {
    let found = offered
        .iter()
        .find(|name| *name == asked)
        .or_else(|| offered.iter().find(|name| name.eq_ignore_ascii_case(asked)));
    let others = if offered.is_empty() {
        "none".to_owned()
    } else {
        listed(offered)
    };
    found
        .cloned()
        .ok_or_else(|| format!("the node has no {what} named {asked:?}; it has {others}"))
}

fn choose(what: &str, asked: &[String], offered: &[String]) -> Result<Vec<String>, String> {
    let mut chosen = Vec::new();
    for name in asked
        .iter()
        .chain(offered.first().filter(|_| asked.is_empty()))
    {
        let name = pick(what, name, offered)?;
        if !chosen.contains(&name) {
            chosen.push(name);
        }
    }
    if chosen.is_empty() {
        Err(format!("the node has no {what}"))
    } else {
        Ok(chosen)
    }
}
