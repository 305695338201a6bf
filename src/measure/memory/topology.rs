//! The NUMA nodes as Linux describes them.

use super::free;
use crate::measure::files;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

pub(super) const NODES: &str = "sys/devices/system/node";

/// What provides a node's memory, where a driver says so.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Device {
    Gpu,
    Cxl,
    Persistent,
    /// Set aside by the firmware, which HBM and CXL memory both may be.
    SpecialPurpose,
}

#[derive(Debug, Clone, Default)]
pub(super) struct NumaNode {
    pub id: u32,
    pub cpus: BTreeSet<u32>,
    pub bytes: u64,
    /// By the cpuset.
    pub is_allowed: bool,
    /// The firmware's rating in MiB/s, for reads by the nearest CPUs.
    pub bandwidth: Option<u64>,
    pub has_side_cache: bool,
    /// The nodes with the CPUs that reach it best, by the firmware's ratings.
    initiators: Vec<u32>,
    distances: BTreeMap<u32, u32>,
}

#[derive(Debug, Clone)]
pub struct Topology {
    pub(super) nodes: Vec<NumaNode>,
    /// By NUMA node, which need not be online.
    pub(super) devices: BTreeMap<u32, Device>,
    pub(super) cgroup_limit: Option<u64>,
}

impl Topology {
    pub fn read(root: &Path) -> Self {
        let folders = files::numbered(root.join(NODES), "node");
        let ids: Vec<u32> = folders.iter().map(|(id, _)| *id).collect();
        let mut nodes: Vec<NumaNode> = folders
            .iter()
            .map(|(id, folder)| NumaNode::read(*id, folder, &ids))
            .collect();
        if nodes.is_empty() {
            nodes.push(NumaNode::whole_machine(root));
        }
        let allowed = files::allowed(root, "Mems_allowed_list");
        for node in &mut nodes {
            node.is_allowed = allowed
                .as_ref()
                .is_none_or(|allowed| allowed.contains(&node.id));
        }
        let devices = dax_devices(root).chain(gpus(root)).collect();
        Self {
            nodes,
            devices,
            cgroup_limit: free::cgroup_limit(root),
        }
    }

    pub(super) fn with_memory(&self) -> impl Iterator<Item = &NumaNode> {
        self.nodes.iter().filter(|node| node.bytes > 0)
    }

    pub fn node_of(&self, cpu: u32) -> Option<u32> {
        self.nodes
            .iter()
            .find(|node| node.cpus.contains(&cpu))
            .map(|node| node.id)
    }

    /// The nodes whose CPUs are nearest to one of these.
    pub fn nearest_with_cpus(&self, ids: &[u32]) -> BTreeSet<u32> {
        let nearest = |memory: &NumaNode| {
            let remoteness = |node: &NumaNode| {
                (
                    node.id != memory.id,
                    !memory.initiators.contains(&node.id),
                    memory.distances.get(&node.id).copied(),
                )
            };
            let with_cpus = self.nodes.iter().filter(|node| !node.cpus.is_empty());
            let least = with_cpus.clone().map(remoteness).min();
            with_cpus
                .filter(|node| Some(remoteness(node)) == least)
                .map(|node| node.id)
                .collect::<Vec<_>>()
        };
        self.nodes
            .iter()
            .filter(|node| ids.contains(&node.id))
            .flat_map(nearest)
            .collect()
    }
}

impl NumaNode {
    fn read(id: u32, folder: &Path, ids: &[u32]) -> Self {
        let has_cpus = |node: &Path| !files::text(node.join("cpulist")).trim().is_empty();
        // Class 0 may rate a GPU's view of the memory. Class 1 counts only CPUs, but older kernels
        // lack it.
        let mut initiators = Vec::new();
        let mut bandwidth = None;
        for class in ["access1/initiators", "access0/initiators"] {
            let nodes = files::numbered(folder.join(class), "node").into_iter();
            initiators.extend(nodes.filter(|(_, node)| has_cpus(node)).map(|(id, _)| id));
            if !initiators.is_empty() {
                bandwidth = files::number(folder.join(class).join("read_bandwidth"));
                break;
            }
        }
        let distances = files::text(folder.join("distance"));
        Self {
            id,
            cpus: files::list(&files::text(folder.join("cpulist"))),
            bytes: files::meminfo_bytes(&files::text(folder.join("meminfo")), "MemTotal")
                .unwrap_or(0),
            is_allowed: true,
            bandwidth: bandwidth.filter(|&rating| rating > 0),
            has_side_cache: !files::numbered(folder.join("memory_side_cache"), "index").is_empty(),
            initiators,
            distances: ids
                .iter()
                .copied()
                .zip(distances.split_whitespace().flat_map(str::parse))
                .collect(),
        }
    }

    /// For a kernel without NUMA.
    fn whole_machine(root: &Path) -> Self {
        let online = files::list(&files::text(root.join("sys/devices/system/cpu/online")));
        Self {
            cpus: &online | &files::allowed(root, "Cpus_allowed_list").unwrap_or_default(),
            bytes: files::meminfo_bytes(&files::text(root.join("proc/meminfo")), "MemTotal")
                .unwrap_or(0),
            ..Self::default()
        }
    }
}

/// A DAX device's place in the tree of devices tells what it hangs on.
fn dax_devices(root: &Path) -> impl Iterator<Item = (u32, Device)> {
    files::entries(root.join("sys/bus/dax/devices")).filter_map(|link| {
        let node = files::number(link.join("target_node"))?.try_into().ok()?;
        let place = link.canonicalize().ok()?;
        let is_under = |parent: &str| {
            place
                .iter()
                .any(|part| part.to_string_lossy().starts_with(parent))
        };
        let device = if is_under("ndbus") {
            Device::Persistent
        } else if is_under("decoder") {
            Device::Cxl
        } else {
            Device::SpecialPurpose
        };
        Some((node, device))
    })
}

fn gpus(root: &Path) -> impl Iterator<Item = (u32, Device)> {
    files::entries(root.join("proc/driver/nvidia/gpus")).filter_map(|gpu| {
        Some((
            files::field(&files::text(gpu.join("numa_status")), "Node")?
                .parse()
                .ok()?,
            Device::Gpu,
        ))
    })
}
