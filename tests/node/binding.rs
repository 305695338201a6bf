//! Binding on this machine's own kernel.

use crate::{assert_says, basics::skip, configured, machine::Machine};
use looplens::{
    measure::{
        child::command,
        memory::{bind, bind_under, free_bytes},
    },
    model::node::MemoryKind,
};
use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    thread,
};

const HELD_BYTES: u64 = 8 << 20;

fn own_memory() -> MemoryKind {
    configured("[compilers.cc]")
        .unwrap()
        .inventory
        .memory
        .remove(0)
}

/// A program that knows nothing of binding, and holds memory until its input ends.
fn holder() -> Command {
    let mut holder = command("sh");
    holder.arg("-c").arg(format!(
        "held=$(yes | head -c {HELD_BYTES}); echo ready; read -r _"
    ));
    holder.stdin(Stdio::piped()).stdout(Stdio::piped());
    holder
}

fn start(holder: &mut Command) -> Child {
    let mut child = holder.spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap())
        .read_line(&mut String::new())
        .unwrap();
    child
}

fn made_up(nodes: &[u32]) -> MemoryKind {
    MemoryKind {
        name: "HBM".into(),
        numa_nodes: nodes.into(),
        bytes: 1 << 30,
        evidence: String::new(),
    }
}

/// Runs on a thread for which `set_mempolicy` fails with this error, as under a container's seccomp
/// profile.
fn with_failing_policy(error: i32, test: impl FnOnce() + Send) {
    let step = |code: u32, jf, k| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(
            libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K,
            1,
            libc::SYS_set_mempolicy as u32,
        ),
        step(
            libc::BPF_RET | libc::BPF_K,
            0,
            libc::SECCOMP_RET_ERRNO | error as u32,
        ),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ALLOW),
    ];
    thread::scope(|scope| {
        scope.spawn(|| {
            let filter = libc::sock_fprog {
                len: steps.len() as u16,
                filter: steps.as_mut_ptr(),
            };
            rustix::thread::set_no_new_privs(true).unwrap();
            // SAFETY: the kernel copies the filter, which outlives the call.
            assert_eq!(
                unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &filter) },
                0
            );
            test();
        });
    });
}

#[test]
fn a_bound_program_has_the_strict_policy_and_its_pages_are_found() {
    let kind = own_memory();
    let mut holder = holder();
    let binding = bind(&mut holder, &kind).unwrap();
    let mut child = start(&mut holder);
    let placement = binding.verify(child.id()).unwrap();
    let maps = fs::read_to_string(format!("/proc/{}/numa_maps", child.id()));
    child.wait().unwrap();
    if placement.warning().is_some() {
        return skip("a kernel that allows set_mempolicy");
    }
    assert!(
        maps.unwrap()
            .lines()
            .all(|mapping| mapping.contains(" bind:"))
    );
    assert!(
        !fs::read_to_string("/proc/thread-self/numa_maps")
            .unwrap()
            .contains(" bind:")
    );
    assert!(placement.bytes.values().sum::<u64>() >= HELD_BYTES);
    assert!(
        placement.to_string().starts_with("100% on NUMA node"),
        "{placement}"
    );
    assert_says(
        binding.verify(child.id()).unwrap_err().to_string(),
        "cannot see where the pages",
    );
    assert!((1..=kind.bytes).contains(&free_bytes(&kind).unwrap()));
}

#[test]
fn nodes_that_the_machine_lacks_are_refused() {
    for nodes in [&[1000][..], &[0, 1000], &[u32::MAX], &[]] {
        assert_says(
            bind(&mut holder(), &made_up(nodes))
                .unwrap_err()
                .to_string(),
            "this process may use only",
        );
    }
}

#[test]
fn one_page_on_another_kind_is_an_error_but_a_librarys_page_is_not() {
    let machine = Machine::new("", 1, &[8], &[]);
    let binding = bind_under(&machine.root(), &mut holder(), &made_up(&[0])).unwrap();
    let maps = "400000 bind:0 file=/usr/lib/N1\\0759.so anon=1 mapped=300 N0=1 N1=299 \
        kernelpagesize_kB=4\n\
                500000 bind:0 heap anon=512 dirty=512 N0=512 kernelpagesize_kB=4\n\
                600000 bind:0 file=/anon_hugepage\\040(deleted) huge anon=3 dirty=3 N0=3 \
                kernelpagesize_kB=2048\n\
                700000 bind:0\n";
    machine.write("proc/7/numa_maps", maps);
    assert_eq!(binding.verify(7).unwrap().bytes, [(0, 8 << 20)].into());

    machine.write(
        "proc/7/numa_maps",
        format!("{maps}800000 default anon=1 dirty=1 N1=1 kernelpagesize_kB=4\n"),
    );
    let error = binding.verify(7).unwrap_err().to_string();
    assert_eq!(
        error,
        "4 KiB of the program's 8.00 MiB lay on NUMA node 1, which is not HBM"
    );

    machine.write("proc/7/numa_maps", "");
    assert_says(binding.verify(7).unwrap_err().to_string(), "ended before");
}

#[test]
fn where_binding_is_forbidden_only_a_machine_of_one_kind_runs() {
    with_failing_policy(libc::EPERM, || {
        let two_kinds = Machine::new("", 1, &[8], &[8]);
        for node in [0, 1] {
            let refusal =
                bind_under(&two_kinds.root(), &mut holder(), &made_up(&[node])).unwrap_err();
            assert_says(refusal.to_string(), "set_mempolicy is forbidden");
        }
        let one_kind = Machine::new("", 2, &[8, 8], &[]);
        let mut holder = holder();
        let binding = bind_under(&one_kind.root(), &mut holder, &made_up(&[0, 1])).unwrap();
        start(&mut holder).wait().unwrap();
        one_kind.write(
            "proc/7/numa_maps",
            "500000 default anon=2 N0=1 N1=1 kernelpagesize_kB=4\n",
        );
        let placement = binding.verify(7).unwrap();
        assert_eq!(placement.to_string(), "unbound, 100% on NUMA nodes 0 and 1");
        assert_says(
            placement.warning().unwrap(),
            "not bound, because set_mempolicy is forbidden",
        );
    });
}

#[test]
fn a_kernel_without_numa_runs_unbound() {
    with_failing_policy(libc::ENOSYS, || {
        let machine = Machine::new("", 1, &[8], &[]).without_numa();
        let binding = bind_under(
            &machine.root(),
            &mut holder(),
            &machine.node().inventory.memory[0],
        )
        .unwrap();
        machine.write("proc/7/status", "");
        assert_eq!(binding.verify(7).unwrap().to_string(), "unbound");
    });
}
