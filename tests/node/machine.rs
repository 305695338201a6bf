//! Writes the `sys` and `proc` of a machine that we do not have.

use crate::basics::Scratch;
use looplens::{
    measure::node::{Config, Node},
    model::plan::Plan,
};
use std::{fmt::Display, fs, os::unix::fs::symlink, path::PathBuf};

pub const GIB: u64 = 1 << 30;
pub const CORES_PER_NODE: u32 = 4;
const NODES: &str = "sys/devices/system/node";

pub struct Machine(Scratch);

impl Machine {
    /// NUMA nodes of these sizes in GiB, the first ones with four cores each. As on Intel machines,
    /// the second threads of all cores are numbered after the first.
    pub fn new(cpuinfo: &str, sockets: u32, with_cpus: &[u64], without_cpus: &[u64]) -> Self {
        let machine = Self(Scratch::new());
        let cores = with_cpus.len() as u32 * CORES_PER_NODE;
        machine.write("proc/cpuinfo", format!("processor\t: 0\n{cpuinfo}\n"));
        machine.write(
            "sys/devices/system/cpu/online",
            format!("0-{}\n", 2 * cores - 1),
        );
        machine.allow(
            &format!("0-{}", 2 * cores + 63),
            &format!("0-{}", with_cpus.len() + without_cpus.len() - 1),
        );
        for cpu in 0..2 * cores {
            machine.cpu(cpu, cores, cpu % cores * sockets / cores);
        }
        for (id, size) in (0..).zip(with_cpus.iter().chain(without_cpus)) {
            let first = id * CORES_PER_NODE;
            let last = (id + 1) * CORES_PER_NODE - 1;
            let cpus = if first < cores {
                format!("{first}-{last},{}-{}", cores + first, cores + last)
            } else {
                "".into()
            };
            machine.node_file(id, "cpulist", cpus);
            machine.node_file(
                id,
                "meminfo",
                format!("Node {id} MemTotal:       {} kB", size << 20),
            );
        }
        machine
    }

    fn cpu(&self, cpu: u32, cores: u32, socket: u32) {
        let write = |name: &str, text: &str| {
            self.write(
                &format!("sys/devices/system/cpu/cpu{cpu}/{name}"),
                format!("{text}\n"),
            )
        };
        let siblings = format!("{},{}", cpu % cores, cpu % cores + cores);
        let socket = socket.to_string();
        write("topology/thread_siblings_list", &siblings);
        write("topology/physical_package_id", &socket);
        let caches = [
            ("1", "Data", "48K", &siblings),
            ("1", "Instruction", "32K", &siblings),
            ("3", "Unified", "115200K", &socket),
        ];
        for (index, (level, kind, size, shared)) in caches.into_iter().enumerate() {
            for (name, text) in [
                ("level", level),
                ("type", kind),
                ("size", size),
                ("shared_cpu_list", shared),
            ] {
                write(&format!("cache/index{index}/{name}"), text);
            }
        }
    }

    pub fn root(&self) -> PathBuf {
        self.0.path("")
    }

    pub fn write(&self, path: &str, text: impl AsRef<[u8]>) {
        self.0.write(path, text);
    }

    pub fn node_file(&self, id: u32, name: &str, text: impl Display) {
        self.write(&format!("{NODES}/node{id}/{name}"), format!("{text}\n"));
    }

    pub fn without_numa(self) -> Self {
        fs::remove_dir_all(self.0.path(NODES)).unwrap();
        self.write(
            "proc/meminfo",
            "MemTotal:        8388608 kB\nMemAvailable:    4194304 kB\n",
        );
        self
    }

    pub fn allow(&self, cpus: &str, memory: &str) {
        self.write(
            "proc/self/status",
            format!("Cpus_allowed_list:\t{cpus}\nMems_allowed_list:\t{memory}\n"),
        );
    }

    pub fn distances(&self, rows: &[&str]) {
        (0..)
            .zip(rows)
            .for_each(|(id, row)| self.node_file(id, "distance", row));
    }

    /// The firmware's rating of a node in GiB/s, in one class of access.
    pub fn rate(&self, class: u32, id: u32, initiator: u32, bandwidth: u64) {
        let folder = format!("access{class}/initiators");
        self.node_file(id, &format!("{folder}/read_bandwidth"), bandwidth << 10);
        let link = self
            .0
            .path(&format!("{NODES}/node{id}/{folder}/node{initiator}"));
        symlink(format!("../../../node{initiator}"), link).unwrap();
    }

    pub fn dax(&self, parent: &str, id: u32) {
        let device = format!("devices/{parent}/dax{id}.0");
        self.write(&format!("sys/{device}/target_node"), format!("{id}\n"));
        fs::create_dir_all(self.0.path("sys/bus/dax/devices")).unwrap();
        symlink(
            format!("../../../{device}"),
            self.0.path(&format!("sys/bus/dax/devices/dax{id}.0")),
        )
        .unwrap();
    }

    pub fn named(&self, memory: &str) -> anyhow::Result<Node> {
        let config: Config =
            toml::from_str(&format!("[compilers.cc]\n[memory]\n{memory}")).unwrap();
        Node::under(&self.root(), config)
    }

    pub fn node(&self) -> Node {
        self.named("").unwrap()
    }

    pub fn kinds(&self) -> String {
        kinds(&self.node())
    }

    /// What a user is told who asks for this kind.
    pub fn refusal(&self, memory: &str) -> String {
        let plan = Plan {
            kernels: vec!["spmv".into()],
            memory: vec![memory.into()],
            ..Plan::default()
        };
        plan.settle(&self.node().inventory).unwrap_err()
    }
}

pub fn kinds(node: &Node) -> String {
    let kinds = node
        .inventory
        .memory
        .iter()
        .map(|kind| format!("{} {:?}", kind.name, kind.numa_nodes));
    kinds.collect::<Vec<_>>().join(", ")
}
