//! Strict binding of a child's memory. The policy outlives `exec`, so the program need not know of
//! it.

use super::{Placement, Topology, numa_nodes};
use crate::model::node::MemoryKind;
use anyhow::{Context, bail, ensure};
use libc::c_ulong;
use std::{
    fs, io,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::Command,
    thread,
};

/// The most NUMA nodes that a kernel can be built for.
const MAX_NODES: u32 = 1024;
type Mask = [c_ulong; (MAX_NODES / c_ulong::BITS) as usize];

#[derive(Debug, Clone)]
pub struct Binding {
    kind: MemoryKind,
    /// Why the kernel would not bind.
    refusal: Option<String>,
    /// Whether there is no other memory that pages could go to.
    is_only_kind: bool,
    root: PathBuf,
}

/// Makes the command take all its memory from this kind.
pub fn bind(command: &mut Command, kind: &MemoryKind) -> anyhow::Result<Binding> {
    bind_under(Path::new("/"), command, kind)
}

/// The same, for the machine whose `sys` and `proc` lie in `root`.
pub fn bind_under(
    root: &Path,
    command: &mut Command,
    kind: &MemoryKind,
) -> anyhow::Result<Binding> {
    let cannot = format!(
        "cannot bind memory to {} ({})",
        kind.name,
        numa_nodes(&kind.numa_nodes)
    );
    let topology = Topology::read(root);
    let usable: Vec<u32> = topology
        .with_memory()
        .filter(|node| node.is_allowed)
        .map(|node| node.id)
        .collect();
    let is_usable = !kind.numa_nodes.is_empty()
        && kind
            .numa_nodes
            .iter()
            .all(|id| *id < MAX_NODES && usable.contains(id));
    ensure!(
        is_usable,
        "{cannot}: this process may use only {}",
        numa_nodes(&usable)
    );
    let is_only_kind = usable.iter().all(|id| kind.numa_nodes.contains(id));
    let mask = mask(&kind.numa_nodes);
    // A policy belongs to one thread, so this trial leaves ours as it was.
    let trial = thread::Builder::new()
        .spawn(move || set_policy(&mask))?
        .join()
        .expect("a system call does not panic");
    let refusal = match trial {
        Ok(()) => {
            // SAFETY: between fork and exec the closure makes one system call, and neither
            // allocates nor locks.
            unsafe { command.pre_exec(move || set_policy(&mask)) };
            None
        }
        Err(error) => Some(explain(error).context(cannot.clone())?),
    };
    if let Some(why) = refusal.as_ref().filter(|_| !is_only_kind) {
        bail!("{cannot}: {why}, and unbound pages could land on other memory");
    }
    Ok(Binding {
        kind: kind.clone(),
        refusal,
        is_only_kind,
        root: root.to_owned(),
    })
}

/// Only for a thread of its own, since it cannot be undone.
pub fn bind_this_thread(kind: &MemoryKind) -> anyhow::Result<()> {
    // It checks the kind, and whether a refusal matters.
    let binding = bind(&mut Command::new(""), kind)?;
    if binding.refusal.is_none() {
        set_policy(&mask(&kind.numa_nodes))?;
    }
    Ok(())
}

impl Binding {
    /// Of a process that was never seen.
    pub(super) fn unverified(&self) -> Placement {
        Placement::unseen(self.refusal.clone())
    }

    /// Where the anonymous pages of the live process are. One page on another kind is an error.
    pub fn verify(&self, pid: u32) -> anyhow::Result<Placement> {
        let process = self.root.join(format!("proc/{pid}"));
        match fs::read(process.join("numa_maps")) {
            Ok(maps) => Placement::read(
                &String::from_utf8_lossy(&maps),
                &self.kind,
                self.refusal.clone(),
            ),
            Err(_) if self.is_only_kind && process.exists() => {
                Ok(Placement::unseen(self.refusal.clone()))
            }
            Err(error) => Err(error)
                .with_context(|| format!("cannot see where the pages of process {pid} are")),
        }
    }
}

fn explain(error: io::Error) -> io::Result<String> {
    match error.raw_os_error() {
        Some(libc::EPERM | libc::EACCES) => {
            Ok("set_mempolicy is forbidden here (a container needs CAP_SYS_NICE)".into())
        }
        Some(libc::ENOSYS) => Ok("the kernel offers no NUMA policies".into()),
        _ => Err(error),
    }
}

fn mask(nodes: &[u32]) -> Mask {
    let mut mask = Mask::default();
    for node in nodes {
        mask[(node / c_ulong::BITS) as usize] |= 1 << (node % c_ulong::BITS);
    }
    mask
}

fn set_policy(mask: &Mask) -> io::Result<()> {
    // SAFETY: the kernel reads one bit fewer than it is told, which is the whole mask, and keeps no
    // pointer.
    let status = unsafe {
        libc::syscall(
            libc::SYS_set_mempolicy,
            libc::MPOL_BIND,
            mask.as_ptr(),
            c_ulong::from(MAX_NODES + 1),
        )
    };
    if status == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}
