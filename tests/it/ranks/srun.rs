//! Slurm's launcher, on two nodes that share this machine.

use super::{MPICH, Project, assert_flops, assert_four_to_one, assert_mentions, text_of, work};
use crate::{
    jobs::ended,
    support::{
        Finish, eventually, items, repository,
        server::{Process, Server},
        slurm::Slurm,
    },
};
use serde_json::{Value, json};
use std::process::{Command, Stdio};

struct Site {
    slurm: Slurm,
    project: Project,
}

impl Site {
    fn start() -> Option<Self> {
        let project = Project::new(MPICH)?;
        Some(Self {
            slurm: Slurm::with_nodes(2)?,
            project,
        })
    }

    fn shell(&self, line: &str) -> Command {
        let mut command = self.project.shell(line);
        command.env("SLURM_CONF", &self.slurm.conf);
        command
    }

    /// Leaves a job running whose two ranks have begun to work for a long time, and gives its id.
    fn submit_endless(&self) -> String {
        let rank = "echo $PPID $$ > profiler-$SLURM_PROCID; exec ./uneven 100000 100000";
        let script =
            format!("#!/bin/sh\nsrun --mpi=pmi2 looplens profile -o out/ -- sh -c '{rank}'");
        self.project.0.write("job", script);
        let id = self.shell("sbatch --parsable -N 2 -t 10 job").succeeds();
        let has_begun = |rank| self.project.0.path(&format!("profiler-{rank}")).exists();
        eventually("the ranks", || (0..2).all(has_begun).then_some(()));
        id.trim().to_owned()
    }

    fn await_the_end(&self) {
        eventually("Slurm to finish", || {
            self.slurm.say("squeue -h").is_empty().then_some(())
        });
    }
}

#[test]
fn ranks_on_two_nodes_are_one_run_and_each_step_is_another() {
    let Some(site) = Site::start() else { return };
    let launch =
        "srun --mpi=pmi2 looplens profile --count --memory DDR -o out/ -- ./uneven 100 400";
    site.shell(&format!("salloc -N 2 sh -c '{launch} && {launch}'"))
        .succeeds();
    let runs = site.project.runs("out");
    assert_eq!(runs.len(), 2);
    for run in &runs {
        assert_four_to_one(run);
        assert_flops(run, 1e9);
        let labels = ["nodes", "hosts", "memory"].map(|key| &run["labels"][key]);
        assert_eq!(labels, ["2", "c1,c2", "DDR"]);
        assert_eq!(run["by_rank"]["nodes"][0]["name"], "c2");
    }
    assert_mentions(
        text_of(&site.project.findings("out"), "mpi_waiting"),
        &["rank 1 on c2"],
    );
}

#[test]
fn mpichs_launcher_inside_a_job_works_before_looplens_and_is_refused_after_it() {
    let Some(site) = Site::start() else { return };
    let wrong = "salloc -Q -N 2 looplens profile --count -- mpirun.mpich -n 2 ./uneven 100 400";
    let said = site.shell(wrong).fails(1);
    let right = "mpirun.mpich -n 2 looplens profile --count --output profile/ -- ./uneven 100 400";
    assert_mentions(said, &["inside a Slurm job", right]);
    // The nodes' names are known to Slurm alone.
    site.shell(&format!("HYDRA_IFACE=lo salloc -N 2 {right}"))
        .succeeds();
    let run = site.project.only_run("profile");
    assert_four_to_one(&run);
    assert_eq!(run["labels"]["hosts"], "c1,c2");
}

#[test]
fn the_launchers_own_loops_and_memory_never_stand_for_the_programs() {
    let Some(site) = Site::start() else { return };
    let launch = "srun -N 2 --mpi=pmi2 ./uneven 50 50";
    let said = site
        .shell(&format!("looplens profile --memory DDR -- {launch}"))
        .fails(1);
    let right =
        "srun -N 2 --mpi=pmi2 looplens profile --memory DDR --output profile/ -- ./uneven 50 50";
    assert_mentions(said, &[right]);

    site.shell(&format!(
        "looplens profile --memory DDR -o hidden.json -- sh -c '{launch}; true'"
    ))
    .succeeds();
    let run = site.project.only_run("hidden.json");
    assert_eq!(run["loops"], json!([]));
    assert_eq!(
        ["memory", "placement", "cpu"].map(|key| &run["labels"][key]),
        [&Value::Null; 3]
    );
    assert_mentions(&run["warnings"], &["Only the total time", "srun"]);

    site.project.0.write(
        "node.toml",
        format!("[workloads.w]\nfolder = '.'\nrun = '{launch}'"),
    );
    let said = site
        .shell("looplens measure --config node.toml --workload w")
        .fails(1);
    assert_mentions(said, &["srun", "$PROFILE"]);
}

#[test]
fn a_job_that_reaches_its_time_limit_leaves_its_profile() {
    let Some(site) = Site::start() else { return };
    let id = site.submit_endless();
    site.slurm
        .say(&format!("scontrol update JobId={id} EndTime=now+2"));
    site.await_the_end();
    assert_eq!(
        site.slurm.say(&format!("squeue -h -t all -j {id} -o %T")),
        "TIMEOUT"
    );
    let run = site.project.only_run("out");
    assert!(
        work(&run)["by_rank"]["least_s"].as_f64().unwrap() > 0.2,
        "{run}"
    );
    assert_eq!(run["ending"]["signal"], 15);
    assert_mentions(&run["warnings"], &["may be a part of its run"]);
}

#[test]
fn a_killed_rank_is_named() {
    let Some(site) = Site::start() else { return };
    let id = site.submit_endless();
    site.shell("sleep 1; kill -KILL $(cat profiler-1)")
        .succeeds();
    site.slurm.say(&format!("scancel {id}"));
    site.await_the_end();
    let run = site.project.only_run("out");
    assert_eq!(run["labels"]["ranks"], "2");
    assert_mentions(&run["warnings"], &["rank 1 began but left no profile"]);
}

#[test]
fn an_agent_asks_slurm_for_the_nodes_of_a_workload() {
    let Some(site) = Site::start() else { return };
    let server = Server::start(&[]);
    let config = format!(
        "[workloads.w]\nfolder = {:?}\nbuild = 'mpicc.mpich $CFLAGS uneven.c -o uneven'\n\
         run = 'srun --mpi=pmi2 -n $RANKS $PROFILE ./uneven 100 400'\nranks = 4\nnodes = 2\n\
         [slurm]\npartition = 'main'\npoll_s = 1",
        repository("tests/fixtures/ranks")
    );
    let mut agent = server.cli(&["agent", "--config"]);
    agent
        .arg(site.project.0.write("node.toml", config))
        .env("SLURM_CONF", &site.slurm.conf)
        .env("LOOPLENS_TOKEN", server.token("part", "node"))
        .env("XDG_STATE_HOME", site.project.0.path("state"));
    let _agent = Process(agent.stderr(Stdio::null()).spawn().unwrap());
    eventually("the hardware", || {
        items(&server.json("/nodes")["items"])
            .iter()
            .any(|node| node["cpus"] != 0)
            .then_some(())
    });
    assert_mentions(server.get("/remeasure").text, &["up to 4 ranks on 2 nodes"]);
    let job = |ranks: u32| json!({"node": "part", "workloads": ["w"], "flag_sets": ["O2"], "repeats": 2, "ranks": ranks});
    assert_mentions(
        server.send("POST", "/jobs", job(5)).expect(422).text,
        &["ranks"],
    );
    server.send("POST", "/jobs", job(2)).expect(201);
    assert_eq!(ended(&server, 1)["error"], Value::Null);
    let run = server.json("/runs/1");
    assert_four_to_one(&run);
    assert_flops(&run, 1e9);
    assert_eq!(
        [&run["labels"]["hosts"], &run["labels"]["memory"]],
        ["c1,c2", "DDR"]
    );
}
