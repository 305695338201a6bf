//! How much memory a process could have now. One that is bound to a full node is killed, so this is
//! asked first.

use super::topology::NODES;
use crate::{measure::files, model::node::MemoryKind};
use std::path::{Path, PathBuf};

/// Free memory and the caches that the kernel would give up, within what our cgroups have left.
pub fn free_bytes(kind: &MemoryKind) -> Option<u64> {
    free_bytes_under(Path::new("/"), kind)
}

/// The same, for the machine whose `sys` and `proc` lie in `root`.
pub fn free_bytes_under(root: &Path, kind: &MemoryKind) -> Option<u64> {
    let on_nodes = kind
        .numa_nodes
        .iter()
        .map(|&id| free_on_node(root, id))
        .sum::<Option<u64>>();
    let on_machine = files::meminfo_bytes(&files::text(root.join("proc/meminfo")), "MemAvailable");
    let in_cgroups = cgroups(root)
        .into_iter()
        .map(|cgroup| cgroup.limit.saturating_sub(cgroup.held));
    on_nodes
        .into_iter()
        .chain(on_machine)
        .chain(in_cgroups)
        .min()
}

pub(super) fn cgroup_limit(root: &Path) -> Option<u64> {
    cgroups(root).iter().map(|cgroup| cgroup.limit).min()
}

fn free_on_node(root: &Path, id: u32) -> Option<u64> {
    let info = files::text(root.join(NODES).join(format!("node{id}/meminfo")));
    let caches = ["Active(file)", "Inactive(file)", "SReclaimable"]
        .map(|key| files::meminfo_bytes(&info, key));
    Some(files::meminfo_bytes(&info, "MemFree")? + caches.into_iter().flatten().sum::<u64>())
}

struct Cgroup {
    limit: u64,
    /// In use, and not as file cache.
    held: u64,
}

/// The names that differ between the two versions of cgroups.
struct Version {
    mount: &'static str,
    limit: &'static str,
    usage: &'static str,
    cache: [&'static str; 2],
}

const V1: Version = Version {
    mount: "sys/fs/cgroup/memory",
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    cache: ["total_active_file", "total_inactive_file"],
};
const V2: Version = Version {
    mount: "sys/fs/cgroup",
    limit: "memory.max",
    usage: "memory.current",
    cache: ["active_file", "inactive_file"],
};

/// Ours and those above it, as far as they set a limit.
fn cgroups(root: &Path) -> Vec<Cgroup> {
    let mut found = Vec::new();
    for line in files::text(root.join("proc/self/cgroup")).lines() {
        let (version, path) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", path] => (V2, path),
            [_, controllers, path] if controllers.split(',').any(|name| name == "memory") => {
                (V1, path)
            }
            _ => continue,
        };
        let folders = Path::new(path.trim_start_matches('/'))
            .ancestors()
            .map(|path| root.join(version.mount).join(path));
        found.extend(folders.filter_map(|folder| version.read(folder)));
    }
    found
}

impl Version {
    fn read(&self, folder: PathBuf) -> Option<Cgroup> {
        let limit = files::number(folder.join(self.limit))?;
        let statistics = files::text(folder.join("memory.stat"));
        let lines = statistics.lines().filter_map(|line| line.split_once(' '));
        let cache: u64 = lines
            .filter(|(key, _)| self.cache.contains(key))
            .flat_map(|(_, value)| value.parse::<u64>())
            .sum();
        Some(Cgroup {
            limit,
            held: files::number(folder.join(self.usage))
                .unwrap_or(0)
                .saturating_sub(cache),
        })
    }
}
