//! The processor, and the CPUs of it that this process may use.

use crate::{measure::files, model::node::Cache};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

#[derive(Debug, Clone)]
pub struct Processor {
    pub name: String,
    pub vector_bits: Option<u32>,
    /// Of the whole machine.
    pub sockets: usize,
    pub is_virtual: bool,
    /// The allowed CPUs of each physical core.
    pub cores: Vec<Vec<u32>>,
    pub caches: Vec<Cache>,
}

impl Processor {
    pub fn read(root: &Path) -> Self {
        let info = files::text(root.join("proc/cpuinfo"));
        let features = files::field(&info, "flags")
            .or_else(|| files::field(&info, "Features"))
            .unwrap_or_default();
        let features: BTreeSet<&str> = features.split_whitespace().collect();
        let cpus = allowed_cpus(root);
        let socket = |(_, folder): (u32, PathBuf)| {
            files::number(folder.join("topology/physical_package_id"))
        };
        let sockets: BTreeSet<u64> = files::numbered(root.join(CPUS), "cpu")
            .into_iter()
            .filter_map(socket)
            .collect();
        Self {
            name: name(&info),
            vector_bits: vector_bits(root, &features),
            sockets: sockets.len().max(1),
            is_virtual: features.contains("hypervisor"),
            cores: cores(root, &cpus),
            caches: caches(root, &cpus),
        }
    }
}

const CPUS: &str = "sys/devices/system/cpu";

fn folder(root: &Path, cpu: u32) -> PathBuf {
    root.join(CPUS).join(format!("cpu{cpu}"))
}

/// The affinity mask may name CPUs that are offline.
fn allowed_cpus(root: &Path) -> BTreeSet<u32> {
    let online = files::list(&files::text(root.join(CPUS).join("online")));
    match files::allowed(root, "Cpus_allowed_list") {
        Some(allowed) if online.is_empty() => allowed,
        Some(allowed) => &allowed & &online,
        None => online,
    }
}

fn name(info: &str) -> String {
    if let Some(maker) = files::field(info, "CPU implementer")
        && let Some(part) = files::field(info, "CPU part")
    {
        return match arm_name(maker, part) {
            Some(name) => name.to_owned(),
            None => format!("Arm part {part} of implementer {maker}"),
        };
    }
    let stated = files::field(info, "model name").or_else(|| files::field(info, "cpu"));
    Vec::from_iter(stated.unwrap_or("unknown").split_whitespace()).join(" ")
}

/// Arm's /proc/cpuinfo has no model name, only these numbers.
fn arm_name(maker: &str, part: &str) -> Option<&'static str> {
    Some(match (maker, part) {
        ("0x46", "0x001") => "Fujitsu A64FX",
        ("0x41", "0xd0c") => "Arm Neoverse N1",
        ("0x41", "0xd40") => "Arm Neoverse V1",
        ("0x41", "0xd49") => "Arm Neoverse N2",
        ("0x41", "0xd4f") => "Arm Neoverse V2",
        ("0x43", "0x0af") => "Marvell ThunderX2",
        _ => return None,
    })
}

fn vector_bits(root: &Path, features: &BTreeSet<&str>) -> Option<u32> {
    if features.contains("sve") {
        let bytes = files::number(root.join("proc/sys/abi/sve_default_vector_length"))?;
        return u32::try_from(bytes).ok()?.checked_mul(8);
    }
    let widths = [
        ("avx512f", 512),
        ("avx", 256),
        ("sse2", 128),
        ("asimd", 128),
    ];
    widths
        .into_iter()
        .find(|(feature, _)| features.contains(feature))
        .map(|(_, bits)| bits)
}

fn cores(root: &Path, cpus: &BTreeSet<u32>) -> Vec<Vec<u32>> {
    let mut by_first_sibling: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
    for &cpu in cpus {
        let siblings = files::list(&files::text(
            folder(root, cpu).join("topology/thread_siblings_list"),
        ));
        by_first_sibling
            .entry(siblings.first().copied().unwrap_or(cpu))
            .or_default()
            .push(cpu);
    }
    by_first_sibling.into_values().collect()
}

fn caches(root: &Path, cpus: &BTreeSet<u32>) -> Vec<Cache> {
    let mut levels: BTreeMap<u8, BTreeMap<String, u64>> = BTreeMap::new();
    for (_, cache) in cpus
        .iter()
        .flat_map(|&cpu| files::numbered(folder(root, cpu).join("cache"), "index"))
    {
        if let Some((level, bytes)) = data_cache(&cache) {
            levels
                .entry(level)
                .or_default()
                .insert(files::text(cache.join("shared_cpu_list")), bytes);
        }
    }
    // The mean keeps the total right where the caches of a level differ in size.
    let summary = |(level, sizes): (u8, BTreeMap<String, u64>)| Cache {
        level,
        bytes: sizes.values().sum::<u64>() / sizes.len() as u64,
        count: sizes.len() as u32,
    };
    levels.into_iter().map(summary).collect()
}

fn data_cache(folder: &Path) -> Option<(u8, u64)> {
    let kibibytes: u32 = files::text(folder.join("size"))
        .trim()
        .strip_suffix('K')?
        .parse()
        .ok()?;
    let level = files::number(folder.join("level"))?.try_into().ok()?;
    (files::text(folder.join("type")).trim() != "Instruction")
        .then_some((level, u64::from(kibibytes) << 10))
}
