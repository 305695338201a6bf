//! Where a process's pages were seen to be.

use super::numa_nodes;
use crate::model::{figures::bytes, node::MemoryKind};
use anyhow::ensure;
use std::{collections::BTreeMap, fmt};

/// The error that pages lay on another kind.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Stray(String);

/// It exists only where no page was seen on another kind.
#[derive(Debug, Clone, PartialEq)]
pub struct Placement {
    /// Anonymous memory by NUMA node. Empty where the kernel does not tell.
    pub bytes: BTreeMap<u32, u64>,
    unbound: Option<String>,
}

impl Placement {
    pub(super) fn read(
        numa_maps: &str,
        kind: &MemoryKind,
        unbound: Option<String>,
    ) -> anyhow::Result<Self> {
        let mut by_node = BTreeMap::new();
        for (node, size) in numa_maps.lines().flat_map(anonymous_bytes) {
            *by_node.entry(node).or_default() += size;
        }
        ensure!(
            !by_node.is_empty(),
            "the process ended before its pages could be found"
        );
        let strays: Vec<u32> = by_node
            .keys()
            .copied()
            .filter(|node| !kind.numa_nodes.contains(node))
            .collect();
        ensure!(
            strays.is_empty(),
            Stray(format!(
                "{} of the program's {} lay on {}, which is not {}",
                bytes(strays.iter().map(|node| by_node[node]).sum::<u64>() as f64),
                bytes(by_node.values().sum::<u64>() as f64),
                numa_nodes(&strays),
                kind.name
            ))
        );
        Ok(Self {
            bytes: by_node,
            unbound,
        })
    }

    pub(super) fn unseen(unbound: Option<String>) -> Self {
        Self {
            bytes: BTreeMap::new(),
            unbound,
        }
    }

    pub fn warning(&self) -> Option<String> {
        let what = match &self.unbound {
            Some(why) => format!("Memory was not bound, because {why}"),
            None if self.bytes.is_empty() => {
                let text = "The pages could not be seen, so the binding is not verified: the \
                            memory label says only what was asked for. A longer run helps.";
                return Some(text.into());
            }
            None => return None,
        };
        Some(format!("{what}. The node has only one kind of memory."))
    }
}

impl fmt::Display for Placement {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let nodes: Vec<u32> = self.bytes.keys().copied().collect();
        match (&self.unbound, nodes.is_empty()) {
            (None, false) => write!(out, "100% on {}", numa_nodes(&nodes)),
            (None, true) => write!(out, "bound, not verified"),
            (Some(_), false) => write!(out, "unbound, 100% on {}", numa_nodes(&nodes)),
            (Some(_), true) => write!(out, "unbound"),
        }
    }
}

/// One mapping's bytes by node. Cached pages of a file lie where its first reader put them, so a
/// mapping of a file counts only if all its pages are private copies.
fn anonymous_bytes(mapping: &str) -> Vec<(u32, u64)> {
    let fields: BTreeMap<&str, &str> = mapping
        .split(' ')
        .filter_map(|word| word.split_once('='))
        .collect();
    let count = |key: &str| fields.get(key)?.parse::<u64>().ok();
    let on_node = |key: &&str| Some((key.strip_prefix('N')?.parse::<u32>().ok()?, count(key)?));
    let pages: Vec<(u32, u64)> = fields.keys().filter_map(on_node).collect();
    let all_private = |private| private == pages.iter().map(|(_, pages)| pages).sum::<u64>();
    if !count("anon").is_some_and(|private| !fields.contains_key("file") || all_private(private)) {
        return Vec::new();
    }
    let page_bytes =
        count("kernelpagesize_kB").map_or(rustix::param::page_size() as u64, |size| size << 10);
    pages
        .into_iter()
        .map(|(node, pages)| (node, pages * page_bytes))
        .collect()
}
