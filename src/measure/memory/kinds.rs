//! Which NUMA nodes hold which kind of memory. Neither distance nor a lack of CPUs shows HBM, so a
//! name needs the owner's word, a driver's, the firmware's ratings, or a processor that is known to
//! carry it.

use super::{
    numa_nodes,
    topology::{Device, NumaNode, Topology},
};
use crate::{
    measure::node::Processor,
    model::{
        figures::{bytes, times},
        node::{MemoryKind, ORDINARY_MEMORY},
    },
};
use anyhow::ensure;
use std::collections::BTreeMap;

const HBM: &str = "HBM";
/// Not `DDR`, because its speed is that of the cache for as long as the data fit.
const CACHED: &str = "DDR-cached";
/// Rated bandwidth against that of the CPUs' own memory: HBM has more than the first, a slow tier
/// less than the second.
const HBM_RATIO: f64 = 2.0;
const SLOW_RATIO: f64 = 0.9;
const HOW_TO_NAME: &str =
    "The node's owner can name kinds by NUMA node in node.toml, as in [memory] HBM = [2, 3]";

/// Which kind a NUMA node holds, and how that is known.
struct Identified {
    name: String,
    evidence: String,
}

/// The error says why a NUMA node is left out.
type Identification = Result<Identified, String>;

/// The HBM on one package, of processors that show it in different ways or not at all.
fn hbm_per_socket(processor: &Processor) -> Option<u64> {
    let has = |word: &str| {
        processor
            .name
            .split_whitespace()
            .any(|other| other.starts_with(word))
    };
    [("Max", 64 << 30), ("Phi", 16 << 30)]
        .into_iter()
        .find(|(line, _)| has("Xeon") && has(line))
        .map(|(_, bytes)| bytes)
}

struct Machine<'a> {
    topology: &'a Topology,
    processor: &'a Processor,
    named: &'a BTreeMap<String, Vec<u32>>,
}

impl Topology {
    /// The kinds that this process may use, the CPUs' own memory first. `named` is the owner's
    /// word.
    pub(in crate::measure) fn kinds(
        &self,
        processor: &Processor,
        named: &BTreeMap<String, Vec<u32>>,
        notes: &mut Vec<String>,
    ) -> anyhow::Result<Vec<MemoryKind>> {
        let present: Vec<u32> = self.with_memory().map(|node| node.id).collect();
        ensure!(
            !present.is_empty(),
            "neither /sys nor /proc says how much memory there is"
        );
        for (name, id) in named
            .iter()
            .flat_map(|(name, ids)| ids.iter().map(move |id| (name, id)))
        {
            let present_ones = numa_nodes(&present);
            ensure!(
                present.contains(id),
                "[memory] {name} lists NUMA node {id}, but memory is only on {present_ones}"
            );
        }
        let machine = Machine {
            topology: self,
            processor,
            named,
        };
        let mut nodes: Vec<&NumaNode> = self.with_memory().collect();
        nodes.sort_by_key(|node| node.cpus.is_empty());
        let mut kinds = Vec::new();
        let mut left_out = BTreeMap::<String, Vec<u32>>::new();
        for node in nodes {
            match machine.identify_if_allowed(node) {
                Ok(identified) => add(&mut kinds, node, identified),
                Err(why) => left_out.entry(why).or_default().push(node.id),
            }
        }
        let lacks_hbm = !kinds.iter().any(|kind| kind.name.eq_ignore_ascii_case(HBM));
        let is_hbm_barred = self.with_memory().any(|node| {
            machine
                .identify(node)
                .is_ok_and(|it| it.name.eq_ignore_ascii_case(HBM))
        });
        notes.extend(
            left_out
                .iter()
                .map(|(why, ids)| format!("The memory of {} is left out: {why}", numa_nodes(ids))),
        );
        if lacks_hbm && !is_hbm_barred {
            notes.extend([machine.why_no_hbm(), HOW_TO_NAME.to_owned()]);
        }
        for kind in &mut kinds {
            kind.numa_nodes.sort_unstable();
            if let Some(limit) = self.cgroup_limit.filter(|&limit| limit < kind.bytes) {
                kind.evidence += &format!(
                    "; a cgroup limits the use of its {}",
                    bytes(kind.bytes as f64)
                );
                kind.bytes = limit;
            }
        }
        kinds.sort_by_key(|kind| !kind.name.eq_ignore_ascii_case(ORDINARY_MEMORY));
        Ok(kinds)
    }
}

fn add(kinds: &mut Vec<MemoryKind>, node: &NumaNode, identified: Identified) {
    let Identified { name, evidence } = identified;
    let Some(kind) = kinds.iter_mut().find(|kind| kind.name == name) else {
        return kinds.push(MemoryKind {
            name,
            numa_nodes: vec![node.id],
            bytes: node.bytes,
            evidence,
        });
    };
    kind.numa_nodes.push(node.id);
    kind.bytes += node.bytes;
    if !kind.evidence.contains(&evidence) {
        kind.evidence += &format!("; {evidence}");
    }
}

fn called(name: &str, evidence: impl Into<String>) -> Identification {
    Ok(Identified {
        name: name.to_owned(),
        evidence: evidence.into(),
    })
}

impl Machine<'_> {
    fn identify_if_allowed(&self, node: &NumaNode) -> Identification {
        let identified = self.identify(node)?;
        if node.is_allowed {
            Ok(identified)
        } else {
            Err(format!("it is {}, but outside the cpuset", identified.name))
        }
    }

    fn identify(&self, node: &NumaNode) -> Identification {
        if let Some((name, _)) = self.named.iter().find(|(_, ids)| ids.contains(&node.id)) {
            return called(name, "named by the node's owner");
        }
        let identified = if node.cpus.is_empty() {
            self.without_cpus(node)
        } else {
            self.with_cpus(node)
        }?;
        let name = &identified.name;
        if self
            .named
            .keys()
            .any(|named| named.eq_ignore_ascii_case(name))
        {
            return Err(format!(
                "the configuration gives the name {name} to other nodes"
            ));
        }
        Ok(identified)
    }

    fn with_cpus(&self, node: &NumaNode) -> Identification {
        if self.processor.name.contains("A64FX") {
            called(HBM, "an A64FX has no other memory")
        } else if self.processor.name.contains("MI300A") {
            called(HBM, "an MI300A has no other memory")
        } else if node.has_side_cache {
            called(CACHED, "the CPUs' own memory, behind a memory-side cache")
        } else if hbm_per_socket(self.processor).is_none() || self.shows_a_second_tier() {
            called(ORDINARY_MEMORY, "the CPUs' own memory")
        } else if self.processor.is_virtual {
            called(
                "RAM",
                "the processor carries HBM, and a virtual machine does not show whether this is it",
            )
        } else if self.fits_in_hbm(
            self.topology
                .with_memory()
                .filter(|node| !node.cpus.is_empty()),
        ) {
            called(
                HBM,
                "the processor carries HBM, and the machine has no more memory than that",
            )
        } else {
            called(
                CACHED,
                "the processor carries HBM that has no NUMA node, so it serves as a cache",
            )
        }
    }

    fn without_cpus(&self, node: &NumaNode) -> Identification {
        let rated = |ratio: f64| {
            format!(
                "rated at {} the bandwidth of the CPUs' own memory",
                times(ratio)
            )
        };
        match (
            self.topology.devices.get(&node.id),
            self.bandwidth_ratio(node),
        ) {
            (Some(Device::Gpu), _) => Err("it belongs to a GPU".to_owned()),
            (Some(Device::Cxl), _) => called("CXL", "provided by a CXL device"),
            (Some(Device::Persistent), _) => called("PMEM", "provided by persistent memory"),
            (_, Some(ratio)) if ratio > HBM_RATIO => called(HBM, rated(ratio)),
            (_, Some(ratio)) if ratio < SLOW_RATIO => called("slow", rated(ratio)),
            _ if self.is_in_flat_mode() => {
                called(HBM, "the processor carries HBM, and these nodes match it")
            }
            (_, Some(ratio)) => Err(format!(
                "it has no CPUs and is {}, which shows no kind",
                rated(ratio)
            )),
            (_, None) => Err("it has no CPUs, and no bandwidth rating shows its kind".to_owned()),
        }
    }

    fn bandwidth_ratio(&self, node: &NumaNode) -> Option<f64> {
        let own_memory = self
            .topology
            .with_memory()
            .filter(|node| !node.cpus.is_empty());
        Some(node.bandwidth? as f64 / own_memory.filter_map(|node| node.bandwidth).max()? as f64)
    }

    /// The nodes without CPUs, even empty ones, that nothing shows to be other than HBM.
    fn possible_hbm(&self) -> impl Iterator<Item = &NumaNode> {
        self.topology.nodes.iter().filter(|node| {
            node.cpus.is_empty()
                && matches!(
                    self.topology.devices.get(&node.id),
                    None | Some(Device::SpecialPurpose)
                )
                && self
                    .bandwidth_ratio(node)
                    .is_none_or(|ratio| ratio >= SLOW_RATIO)
        })
    }

    fn has_offline_memory(&self) -> bool {
        let is_offline = |id: u32| self.topology.with_memory().all(|node| node.id != id);
        self.topology
            .devices
            .iter()
            .any(|(&id, &device)| device == Device::SpecialPurpose && is_offline(id))
    }

    fn shows_a_second_tier(&self) -> bool {
        self.possible_hbm().next().is_some() || self.has_offline_memory()
    }

    fn fits_in_hbm<'a>(&self, nodes: impl Iterator<Item = &'a NumaNode>) -> bool {
        let total: u64 = nodes.map(|node| node.bytes).sum();
        hbm_per_socket(self.processor)
            .is_some_and(|each| total <= each * self.processor.sockets as u64)
    }

    /// In flat mode each node with CPUs has one of HBM beside it.
    fn is_in_flat_mode(&self) -> bool {
        let with_cpus = self
            .topology
            .nodes
            .iter()
            .filter(|node| !node.cpus.is_empty());
        self.possible_hbm().count() == with_cpus.count() && self.fits_in_hbm(self.possible_hbm())
    }

    fn why_no_hbm(&self) -> String {
        let is_cached = |node| self.identify(node).is_ok_and(|it| it.name == CACHED);
        if self.topology.with_memory().any(is_cached) {
            "The fast memory is in cache mode, so nothing can be bound to it"
        } else if self.has_offline_memory() {
            "Special-purpose memory, which may be HBM, is a DAX device until an administrator \
             brings it online"
        } else {
            "No tier of memory was found that is rated at over twice the bandwidth of the CPUs' own"
        }
        .to_owned()
    }
}
