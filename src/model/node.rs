//! What a node has, as it tells the server: names and numbers, never a path to run.

use serde::{Deserialize, Serialize};

/// The memory of a node whose topology shows nothing else.
pub const ORDINARY_MEMORY: &str = "DDR";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Inventory {
    /// The processor's model name.
    pub cpu: String,
    pub architecture: String,
    /// The logical CPUs that the agent may use.
    pub cpus: u32,
    /// The physical cores among them.
    pub cores: u32,
    /// The widest vector register.
    pub vector_bits: Option<u32>,
    pub caches: Vec<Cache>,
    /// In this and the following lists, the first is the default.
    pub memory: Vec<MemoryKind>,
    pub compilers: Vec<Tool>,
    pub flag_sets: Vec<Tool>,
    /// The names of the Matrix Market files in the node's configuration.
    pub matrices: Vec<String>,
    /// The names of the BLAS libraries that a calibration sweeps.
    pub blas: Vec<String>,
    pub workloads: Vec<Workload>,
    /// What was looked for and not found, or found and left out, and why.
    pub notes: Vec<String>,
    /// What each of `notes` is about, in the same order. Older agents send none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub note_kinds: Vec<NoteKind>,
}

/// The list may grow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum NoteKind {
    Memory,
    Compiler,
    Matrix,
    Blas,
    #[serde(other)]
    Other,
}

/// One level of data cache.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Cache {
    pub level: u8,
    /// The size of one.
    pub bytes: u64,
    /// How many of them the allowed CPUs reach.
    pub count: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct MemoryKind {
    /// `DDR`, `HBM`, or what the node's owner calls it.
    pub name: String,
    pub numa_nodes: Vec<u32>,
    pub bytes: u64,
    /// How it was told from other kinds, in a few words.
    pub evidence: String,
}

/// Something that a job chooses by name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Tool {
    pub name: String,
    /// A compiler's version line, or a flag set's flags.
    pub detail: String,
}

/// A command that the node's owner has allowed. Its lines stay on the node.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Workload {
    pub name: String,
    pub about: String,
    /// Whether compilers and flag sets apply to it.
    pub is_built: bool,
    /// Whether a `check` follows each run. Agents that cannot tune send nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub is_checked: Option<bool>,
    /// The most that a job may ask for, if it runs as ranks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ranks: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nodes: Option<u32>,
}

impl Inventory {
    pub fn note(&mut self, kind: NoteKind, text: String) {
        self.note_kinds.resize(self.notes.len(), NoteKind::Other);
        self.note_kinds.push(kind);
        self.notes.push(text);
    }

    /// A refusal, followed by the notes that may explain it: those of this kind or of none.
    pub fn explained(&self, kind: NoteKind, mut refusal: String) -> String {
        for (index, note) in self.notes.iter().enumerate() {
            if self.note_kinds.get(index).is_none_or(|own| *own == kind) {
                refusal += &format!(". {note}");
            }
        }
        refusal
    }

    /// The first compiler of each family.
    pub fn distinct_compilers(&self) -> Vec<String> {
        let family = |name: &str| name.split('-').next().map(str::to_owned);
        let mut names: Vec<String> = Vec::new();
        for tool in &self.compilers {
            if names
                .iter()
                .all(|earlier| family(earlier) != family(&tool.name))
            {
                names.push(tool.name.clone());
            }
        }
        names
    }

    pub fn tunable_workloads(&self) -> impl Iterator<Item = &Workload> {
        let workloads = self.workloads.iter();
        workloads.filter(|it| it.is_built && it.is_checked.is_some())
    }

    /// All last-level caches together.
    pub fn last_level_cache_bytes(&self) -> Option<u64> {
        self.caches
            .iter()
            .max_by_key(|cache| cache.level)
            .map(|cache| cache.bytes.saturating_mul(cache.count.into()))
    }

    pub fn memory_kind(&self, name: &str) -> Option<&MemoryKind> {
        self.memory
            .iter()
            .find(|kind| kind.name.eq_ignore_ascii_case(name))
    }
}

/// The vector length of an Arm server's processor, by its name in llvm-mca, MAQAO or our own labels.
pub fn arm_vector_bits(cpu: &str) -> Option<u32> {
    let name = cpu.to_lowercase().replace(['_', ' '], "-");
    let lengths = [
        ("a64fx", 512),
        ("neoverse-v1", 256),
        ("neoverse-v2", 128),
        ("neoverse-v3", 128),
        ("neoverse-n", 128),
        ("grace", 128),
        ("thunderx2", 128),
    ];
    let known = lengths.into_iter().find(|(part, _)| name.contains(part));
    known.map(|(_, bits)| bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_gets_the_notes_of_its_kind_or_all_of_an_older_agents() {
        let explained = |json| {
            let node: Inventory = serde_json::from_str(json).unwrap();
            node.explained(NoteKind::Compiler, "no".into())
        };
        assert_eq!(explained(r#"{"notes": ["a", "b"]}"#), "no. a. b");
        let newer = r#"{"notes": ["a", "b", "c"], "note_kinds": ["memory", "compiler", "gpu"]}"#;
        assert_eq!(explained(newer), "no. b");
    }
}
