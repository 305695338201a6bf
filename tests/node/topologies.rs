//! Real machines' topologies, as Linux shows them.

use crate::{
    assert_says,
    machine::{GIB, Machine, kinds},
};
use looplens::measure::memory::free_bytes_under;

const XEON: &str = "model\t\t: 143\nmodel name\t: Intel(R) Xeon(R) Platinum 8480+\n\
    flags\t\t: sse2 avx avx2 avx512f";
const XEON_MAX: &str =
    "model name\t: Intel (R) Xeon (R) CPU Max 9480\nflags\t\t: sse2 avx avx2 avx512f";
const KNIGHTS_LANDING: &str = "model name\t: Intel(R) Xeon Phi(TM) CPU 7250 @ 1.40GHz";
const A64FX: &str = "Features\t: fp asimd sve\nCPU implementer\t: 0x46\nCPU part\t: 0x001";
const GRACE: &str = "Features\t: fp asimd sve sve2\nCPU implementer\t: 0x41\nCPU part\t: 0xd4f";
const CXL_REGION: &str = "platform/ACPI0017:00/root0/decoder0.0/region0/dax_region0";

fn xeon_max_flat() -> Machine {
    let machine = Machine::new(XEON_MAX, 2, &[512, 512], &[64, 64]);
    machine.distances(&["10 21 13 23", "21 10 23 13", "13 23 10 23", "23 13 23 10"]);
    machine
}

fn cpus(machine: &Machine, threads: u32, kind: &str) -> Vec<usize> {
    let node = machine.node();
    node.cpus_for(threads, node.inventory.memory_kind(kind).unwrap())
}

#[test]
fn a_xeon_max_in_flat_mode_has_both_kinds_with_or_without_ratings() {
    let machine = xeon_max_flat();
    let found = machine.node().inventory;
    assert_eq!(machine.kinds(), "DDR [0, 1], HBM [2, 3]");
    assert_eq!(
        (found.memory[0].bytes, found.memory[1].bytes),
        (1024 * GIB, 128 * GIB)
    );
    assert_eq!(
        (found.cpus, found.cores, found.vector_bits),
        (16, 8, Some(512))
    );
    let caches: Vec<_> = found
        .caches
        .iter()
        .map(|cache| (cache.level, cache.bytes >> 10, cache.count))
        .collect();
    assert_eq!(caches, [(1, 48, 8), (3, 115_200, 2)]);
    assert_eq!(found.notes, [""; 0]);

    for (id, bandwidth) in [(0, 250), (1, 250), (2, 700), (3, 700)] {
        machine.rate(1, id, id % 2, bandwidth);
    }
    assert_eq!(machine.kinds(), "DDR [0, 1], HBM [2, 3]");
    assert_says(
        &machine.node().inventory.memory[1].evidence,
        "rated at 2.8×",
    );
}

#[test]
fn sub_numa_clusters_are_one_kind() {
    let machine = Machine::new(XEON_MAX, 2, &[32; 8], &[16; 8]);
    assert_eq!(
        machine.kinds(),
        "DDR [0, 1, 2, 3, 4, 5, 6, 7], HBM [8, 9, 10, 11, 12, 13, 14, 15]"
    );
    assert_eq!(cpus(&machine, 8, "HBM"), [0, 4, 8, 12, 16, 20, 24, 28]);
    machine.allow("0-63", "0-7");
    assert_says(
        machine.refusal("HBM"),
        "NUMA nodes 8-15 is left out: it is HBM, but outside the cpuset",
    );
}

#[test]
fn memory_behind_an_hbm_cache_passes_for_neither_kind() {
    let shown = Machine::new(XEON_MAX, 2, &[512, 512], &[]);
    (0..2).for_each(|id| shown.node_file(id, "memory_side_cache/index1/size", 64 * GIB));
    for machine in [shown, Machine::new(KNIGHTS_LANDING, 1, &[48, 48], &[])] {
        assert_eq!(machine.kinds(), "DDR-cached [0, 1]");
        assert_says(machine.refusal("HBM"), "cache mode");
        assert_says(machine.refusal("DDR"), "cache mode");
    }
}

#[test]
fn a_xeon_max_without_ddr_does_not_call_its_hbm_ddr() {
    assert_eq!(
        Machine::new(XEON_MAX, 2, &[63, 64], &[]).kinds(),
        "HBM [0, 1]"
    );
    assert_eq!(
        Machine::new(&format!("{XEON_MAX} hypervisor"), 1, &[32], &[]).kinds(),
        "RAM [0]"
    );
    let expanded = Machine::new(XEON_MAX, 1, &[64], &[64]);
    expanded.rate(1, 0, 0, 700);
    expanded.rate(1, 1, 0, 30);
    assert_eq!(expanded.kinds(), "HBM [0], slow [1]");
}

#[test]
fn hbm_that_is_still_a_dax_device_is_named_as_the_reason() {
    let machine = Machine::new(XEON_MAX, 1, &[64], &[0]);
    machine.dax("platform/hmem.0", 1);
    assert_eq!(machine.kinds(), "DDR [0]");
    assert_says(
        machine.refusal("HBM"),
        "until an administrator brings it online",
    );
}

#[test]
fn knights_landing_has_its_hbm_further_away_than_remote_ddr() {
    let machine = Machine::new(KNIGHTS_LANDING, 1, &[48, 48], &[8, 8]);
    machine.distances(&["10 21 31 41", "21 10 41 31", "31 41 10 41", "41 31 41 10"]);
    assert_eq!(machine.kinds(), "DDR [0, 1], HBM [2, 3]");
    machine.allow("0-15", "0-1,3");
    assert_eq!(cpus(&machine, 2, "HBM"), [4, 5]);
}

#[test]
fn an_a64fx_has_only_hbm() {
    let machine = Machine::new(A64FX, 1, &[8; 4], &[]);
    machine.write("proc/sys/abi/sve_default_vector_length", "64\n");
    let found = machine.node().inventory;
    assert_eq!(machine.kinds(), "HBM [0, 1, 2, 3]");
    assert_eq!(
        (found.cpu.as_str(), found.vector_bits),
        ("Fujitsu A64FX", Some(512))
    );
}

#[test]
fn an_mi300a_has_only_hbm() {
    let processor = "model name\t: AMD Instinct MI300A Accelerator";
    assert_eq!(
        Machine::new(processor, 4, &[128; 4], &[]).kinds(),
        "HBM [0, 1, 2, 3]"
    );
}

#[test]
fn a_gpus_memory_is_left_out_however_it_is_rated() {
    let machine = Machine::new(GRACE, 1, &[480], &[96, 0, 0, 0, 0, 0, 0, 0]);
    machine.rate(0, 0, 0, 400);
    machine.rate(0, 1, 2, 4000);
    assert_eq!(machine.kinds(), "DDR [0]");
    assert_says(
        machine.refusal("HBM"),
        "NUMA node 1 is left out: it has no CPUs",
    );

    machine.rate(1, 1, 0, 4000);
    machine.write(
        "proc/driver/nvidia/gpus/0009:01:00.0/numa_status",
        "Node: 1\nStatus: online\n",
    );
    assert_eq!(machine.kinds(), "DDR [0]");
    assert_says(
        machine.refusal("HBM"),
        "NUMA node 1 is left out: it belongs to a GPU",
    );
}

#[test]
fn cxl_and_persistent_memory_are_neither_ddr_nor_hbm() {
    for cpuinfo in [XEON, XEON_MAX] {
        let machine = Machine::new(cpuinfo, 2, &[256, 256], &[64, 64]);
        machine.dax(CXL_REGION, 2);
        machine.dax("LNXSYSTM:00/LNXSYBUS:00/ACPI0012:00/ndbus0/region1", 3);
        assert!(
            machine.kinds().ends_with(" [0, 1], CXL [2], PMEM [3]"),
            "{}",
            machine.kinds()
        );
    }
}

#[test]
fn ratings_name_a_tier_only_when_they_are_far_apart() {
    let machine = Machine::new(XEON, 1, &[256], &[16, 512, 64, 64]);
    for (id, bandwidth) in [(0, 200), (1, 800), (2, 40), (3, 400)] {
        machine.rate(0, id, 0, bandwidth);
    }
    let notes = machine.node().inventory.notes.join("\n");
    assert_eq!(machine.kinds(), "DDR [0], HBM [1], slow [2]");
    assert_says(
        &notes,
        "NUMA node 3 is left out: it has no CPUs and is rated at 2.0×",
    );
    assert_says(
        &notes,
        "NUMA node 4 is left out: it has no CPUs, and no bandwidth rating",
    );
}

#[test]
fn a_plain_machine_says_why_it_has_no_hbm_and_how_to_name_it() {
    let machine = Machine::new(XEON, 2, &[256, 256], &[]);
    assert_eq!(machine.kinds(), "DDR [0, 1]");
    assert_says(
        machine.refusal("HBM"),
        "it has DDR. No tier of memory was found",
    );
    assert_says(machine.refusal("HBM"), "[memory] HBM = [2, 3]");

    let machine = machine.without_numa();
    assert_eq!(
        (
            machine.kinds().as_str(),
            machine.node().inventory.memory[0].bytes
        ),
        ("DDR [0]", 8 * GIB)
    );
    assert_eq!(cpus(&machine, 2, "DDR"), [0, 1]);
}

#[test]
fn the_owners_names_come_before_ours() {
    let plain = Machine::new(XEON, 2, &[256, 256], &[64, 64]);
    assert_eq!(
        kinds(&plain.named("HBM = [3, 2]").unwrap()),
        "DDR [0, 1], HBM [2, 3]"
    );
    assert_eq!(
        kinds(&plain.named("far = [2]\nnear = [0]").unwrap()),
        "DDR [1], near [0], far [2]"
    );
    assert_says(
        plain.named("HBM = [4]").unwrap_err().to_string(),
        "NUMA node 4, but memory is only on NUMA nodes 0-3",
    );

    let half = xeon_max_flat().named("hbm = [2]").unwrap();
    assert_eq!(kinds(&half), "DDR [0, 1], hbm [2]");
    assert_eq!(
        half.inventory.notes,
        [
            "The memory of NUMA node 3 is left out: the configuration gives the name HBM to \
             other nodes"
        ]
    );

    plain.allow("0-15", "0-1");
    let barred = plain.named("hbm = [2, 3]").unwrap();
    assert_eq!(
        barred.inventory.notes,
        ["The memory of NUMA nodes 2 and 3 is left out: it is hbm, but outside the cpuset"]
    );
}

#[test]
fn threads_get_whole_cores_first_and_stay_near_their_memory() {
    let machine = xeon_max_flat();
    assert_eq!(cpus(&machine, 4, "HBM"), [0, 1, 4, 5]);
    assert_eq!(cpus(&machine, 8, "DDR"), [0, 1, 2, 3, 4, 5, 6, 7]);
    assert_eq!(cpus(&machine, 10, "DDR"), [0, 8, 1, 2, 3, 4, 12, 5, 6, 7]);
    machine.allow("0-15", "0-1,3");
    assert_eq!(cpus(&machine, 5, "HBM"), [0, 4, 5, 6, 7]);
}

#[test]
fn a_cpuset_narrows_cpus_caches_and_memory() {
    let machine = xeon_max_flat();
    machine.allow("4-5,12,14", "1,3");
    let found = machine.node().inventory;
    assert_eq!(
        (found.cpus, found.cores, found.last_level_cache_bytes()),
        (4, 3, Some(115_200 << 10))
    );
    assert_eq!(
        (machine.kinds().as_str(), found.memory[1].bytes),
        ("DDR [1], HBM [3]", 64 * GIB)
    );
    assert_eq!(cpus(&machine, 3, "HBM"), [4, 5, 14]);
}

#[test]
fn free_memory_counts_caches_and_stops_at_the_tightest_cgroup() {
    let versions = [
        (
            "0::/job/step",
            "job/memory.max",
            "job/memory.current",
            "job/memory.stat",
            "",
        ),
        (
            "4:memory:/job/step",
            "memory/job/memory.limit_in_bytes",
            "memory/job/memory.usage_in_bytes",
            "memory/job/memory.stat",
            "total_",
        ),
    ];
    for (membership, limit, usage, statistics, prefix) in versions {
        let machine = Machine::new(XEON, 1, &[64], &[]);
        let sizes = [
            ("MemTotal", 64),
            ("MemFree", 10),
            ("Active(anon)", 30),
            ("Active(file)", 8),
            ("Inactive(file)", 4),
        ];
        machine.node_file(
            0,
            "meminfo",
            sizes
                .map(|(key, size)| format!("Node 0 {key}: {} kB\n", size << 20))
                .concat(),
        );
        let free = || free_bytes_under(&machine.root(), &machine.node().inventory.memory[0]);
        assert_eq!(free(), Some(22 * GIB));

        machine.write("proc/self/cgroup", format!("{membership}\n"));
        let write =
            |name: &str, text: String| machine.write(&format!("sys/fs/cgroup/{name}"), text);
        write("job/step/memory.max", "max\n".into());
        write(limit, (16 * GIB).to_string());
        write(usage, (7 * GIB).to_string());
        write(
            statistics,
            format!(
                "anon {}\n{prefix}active_file {GIB}\n{prefix}inactive_file {GIB}\n",
                5 * GIB
            ),
        );
        assert_eq!(
            (free(), machine.node().inventory.memory[0].bytes),
            (Some(11 * GIB), 16 * GIB)
        );
    }
}
