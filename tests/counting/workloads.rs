//! Workloads count by default.

use crate::{Scratch, build, loops_of, total};
use looplens::{
    measure::{self, Progress, Stopped, Watch, node::Node},
    model::{Document, plan::Plan},
};
use std::{fs, sync::Mutex};

/// Says stop once the program has begun so many runs.
struct Watcher<'a> {
    scratch: &'a Scratch,
    stops_at: usize,
    steps: Mutex<Vec<Progress>>,
}

impl Watcher<'_> {
    fn runs(&self) -> usize {
        let runs = fs::read_to_string(self.scratch.path("runs"));
        runs.unwrap_or_default().lines().count()
    }
}

impl Watch for Watcher<'_> {
    fn progress(&self, progress: Progress) {
        self.steps.lock().unwrap().push(progress);
    }

    fn log(&self, _line: &str) {}

    fn should_stop(&self) -> bool {
        self.runs() >= self.stops_at
    }
}

fn measure(watcher: &Watcher, argument: &str, more: &str) -> anyhow::Result<Document> {
    let folder = watcher.scratch.path("");
    let run = format!("cd {} && ./a.out {argument}", folder.display());
    let config =
        (watcher.scratch).write("node.toml", format!("[workloads.w]\nrun = '{run}'\n{more}"));
    let node = Node::discover(Some(&config))?;
    let plan = Plan {
        workloads: vec!["w".into()],
        memory: vec![node.inventory.memory[0].name.clone()],
        repeats: Some(1),
        threads: Some(1),
        ..Plan::default()
    };
    measure::run(&plan, &node, watcher)
}

fn watcher(scratch: &Scratch, stops_at: usize) -> Option<Watcher<'_>> {
    build(scratch, "gcc -O2 second_time.c work.c")?;
    Some(Watcher {
        scratch,
        stops_at,
        steps: Mutex::default(),
    })
}

#[test]
fn a_workload_is_counted_as_a_step_of_its_own() {
    let scratch = Scratch::new();
    let Some(watcher) = watcher(&scratch, usize::MAX) else {
        return;
    };
    let run = measure(&watcher, "", "").unwrap().runs.remove(0);
    assert_eq!(
        (total(&run, "work", "loops.flops"), watcher.runs()),
        (Some(40e6), 2)
    );
    let steps = watcher.steps.into_inner().unwrap();
    let [.., counting, last] = &steps[..] else {
        panic!("{steps:?}");
    };
    assert!(counting.step.starts_with("counting w"), "{steps:?}");
    assert_eq!(last.done, last.total);
}

#[test]
fn a_workload_can_opt_out() {
    let scratch = Scratch::new();
    let Some(watcher) = watcher(&scratch, usize::MAX) else {
        return;
    };
    let run = measure(&watcher, "", "count = false")
        .unwrap()
        .runs
        .remove(0);
    assert!(loops_of(&run, "work")[0].flops.was_not_tried());
    assert_eq!(watcher.runs(), 1);
}

#[test]
fn its_counting_run_can_be_cancelled() {
    let scratch = Scratch::new();
    let Some(watcher) = watcher(&scratch, 2) else {
        return;
    };
    assert!(measure(&watcher, "hangs", "").unwrap_err().is::<Stopped>());
}
