//! An agent that stands for a partition, with real slurmctld and slurmd.

use crate::{
    jobs::ended,
    support::{
        Finish, Scratch, eventually, items,
        server::{Process, Server},
        slurm::Slurm,
    },
};
use serde_json::{Value, json};
use std::process::{Command, Stdio};

struct Cluster {
    slurm: Slurm,
    server: Server,
    home: Scratch,
    token: String,
}

impl Cluster {
    fn start(flags: &[&str]) -> Option<Self> {
        let slurm = Slurm::start()?;
        let server = Server::start(flags);
        Some(Self {
            token: server.token("part", "node"),
            slurm,
            server,
            home: Scratch::new(),
        })
    }

    /// Its one compiler exists only after the set-up line, and so only in Slurm's jobs.
    /// The workload waits for the file `go`.
    fn agent_command(&self, slurm: &str) -> Command {
        let home = self.home.path("").display().to_string();
        std::fs::create_dir_all(self.home.path("bin")).unwrap();
        std::os::unix::fs::symlink(which::which("gcc").unwrap(), self.home.path("bin/site-cc"))
            .ok();
        let config = format!(
            "[compilers.site-cc]\n[workloads.gated]\n\
             run = 'echo $SLURM_JOB_ID$LOOPLENS_TOKEN >> {home}starts; until [ -e {home}go ]; \
             do sleep 0.1; done'\n\
             [slurm]\nconstraint = 'hbm'\naccount = 'physics'\npoll_s = 1\n\
             setup = ['PATH={home}bin:$PATH']\n{slurm}"
        );
        let mut command = self.server.cli(&["agent", "--config"]);
        command
            .arg(self.home.write("node.toml", config))
            .env("SLURM_CONF", &self.slurm.conf)
            .env("SQUEUE_PARTITION", "other");
        command
            .env("LOOPLENS_TOKEN", &self.token)
            .env("XDG_STATE_HOME", self.home.path("it's shared"));
        command
    }

    fn agent(&self, slurm: &str) -> Process {
        self.started(self.agent_command(&format!("partition = 'main'\n{slurm}")))
    }

    fn started(&self, mut agent: Command) -> Process {
        let agent = Process(agent.stderr(Stdio::null()).spawn().unwrap());
        eventually("the hardware", || {
            items(&self.server.json("/nodes")["items"])
                .iter()
                .any(|node| node["cpus"] != 0)
                .then_some(())
        });
        agent
    }

    fn launch(&self, time_limit_s: u32) {
        let job = json!({
            "node": "part",
            "workloads": ["gated"],
            "repeats": 1,
            "time_limit_s": time_limit_s,
        });
        self.server.send("POST", "/jobs", job).expect(201);
    }

    fn job_when(&self, id: u32, holds: impl Fn(&Value) -> bool) -> Value {
        eventually("the job", || {
            Some(self.server.json(&format!("/jobs/{id}"))).filter(&holds)
        })
    }

    /// The Slurm id under which the workload started for the nth time.
    fn start_number(&self, count: usize) -> String {
        eventually("a start", || {
            Some(
                std::fs::read_to_string(self.home.path("starts"))
                    .ok()?
                    .lines()
                    .nth(count - 1)?
                    .to_owned(),
            )
        })
    }
}

fn waits_for(words: &str) -> impl Fn(&Value) -> bool {
    move |job| {
        job["waiting"]
            .as_str()
            .is_some_and(|why| why.contains(words))
    }
}

#[test]
fn jobs_wait_in_slurm_side_by_side_and_a_cancel_reaches_it() {
    let Some(cluster) = Cluster::start(&[]) else {
        return;
    };
    let _agent = cluster.agent("time_limit = '0:30:00'");
    let server = &cluster.server;
    assert_eq!(
        server.json("/nodes")["items"][0]["compilers"][0]["name"],
        "site-cc"
    );
    cluster.launch(3600);
    let first = cluster.start_number(1);
    let asked = cluster
        .slurm
        .say(&format!("squeue -h -j {first} -o %P|%a|%f|%l|%h"));
    assert_eq!(asked, "main|physics|hbm|30:00|NO");
    let script = cluster.slurm.say(&format!("scontrol show job {first}"));
    assert!(script.contains("MinMemoryNode=0"), "{script}");
    server
        .send(
            "POST",
            "/jobs",
            json!({"node": "part", "kernels": ["spmv"], "grid": 12, "repeats": 2, "threads": 1}),
        )
        .expect(201);
    let second = cluster.job_when(2, waits_for("is pending (Resources)"));
    assert_eq!(second["state"], "queued");
    assert!(server.get("/jobs/2").select("#job")[0].contains(&format!(
        "Slurm job {} is pending",
        second["slurm_job"].as_str().unwrap()
    )));
    assert_eq!(
        cluster.job_when(1, |job| job["state"] == "running")["slurm_job"],
        first
    );

    server
        .send("POST", "/jobs/1/cancel", Value::Null)
        .expect(200);
    assert_eq!(
        (&ended(server, 2)["runs"], &ended(server, 1)["state"]),
        (&json!([1]), &json!("cancelled"))
    );
    assert_eq!(
        cluster
            .slurm
            .say(&format!("squeue -h -t all -j {first} -o %T")),
        "CANCELLED"
    );
    assert_eq!(server.json("/runs/1")["name"], "spmv site-cc DDR");
    assert!(
        server
            .get("/api/v1/jobs/2/log")
            .text
            .contains("repeat 2 of 2")
    );
}

#[test]
fn a_job_outlives_a_requeue_and_its_agent_and_is_stored_once() {
    let Some(cluster) = Cluster::start(&["--lease", "3"]) else {
        return;
    };
    let agent = cluster.agent("");
    cluster.launch(3600);
    let id = cluster.start_number(1);
    cluster.slurm.say(&format!("scontrol requeue {id}"));
    cluster.job_when(1, waits_for("is pending"));
    drop(agent);
    cluster.job_when(1, |job| {
        job["state"] == "queued" && !waits_for("Slurm")(job)
    });
    let mut agent = cluster.agent("");
    cluster.job_when(1, waits_for("is pending"));
    cluster
        .slurm
        .say(&format!("scontrol update JobId={id} StartTime=now"));
    assert_eq!(cluster.start_number(2), id);
    assert!(agent.terminate().success());
    cluster.home.write("go", "");
    eventually("Slurm to finish", || {
        cluster.slurm.say("squeue -h").is_empty().then_some(())
    });
    let _agent = cluster.agent("");
    let job = ended(&cluster.server, 1);
    assert_eq!(
        [&job["state"], &job["runs"], &job["attempt"]],
        [&json!("done"), &json!([1]), &json!(1)]
    );
    assert_eq!(
        cluster.slurm.say("squeue -h -t all -o %i").lines().count(),
        2,
        "the discovery and the job"
    );
}

#[test]
fn a_time_out_and_an_administrators_cancel_fail_the_job_with_the_cause() {
    let Some(cluster) = Cluster::start(&[]) else {
        return;
    };
    let _agent = cluster.agent("");
    let error = |id| {
        ended(&cluster.server, id)["error"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    cluster.launch(3600);
    cluster
        .slurm
        .say(&format!("scancel {}", cluster.start_number(1)));
    assert!(error(1).contains("was cancelled in Slurm"), "{}", error(1));
    cluster.launch(3600);
    cluster.slurm.say(&format!(
        "scontrol update JobId={} EndTime=now+2",
        cluster.start_number(2)
    ));
    assert!(
        error(2).contains("passed Slurm's time limit"),
        "{}",
        error(2)
    );
    cluster.launch(2);
    assert!(error(3).contains("time limit of 2 s"), "{}", error(3));
}

#[test]
fn a_job_waits_out_a_drained_partition() {
    let Some(cluster) = Cluster::start(&[]) else {
        return;
    };
    let _agent = cluster.agent("");
    cluster
        .slurm
        .say("scontrol update PartitionName=main State=DRAIN");
    cluster.home.write("go", "");
    cluster.launch(3600);
    cluster.job_when(1, waits_for("drain"));
    cluster
        .slurm
        .say("scontrol update PartitionName=main State=UP");
    assert_eq!(ended(&cluster.server, 1)["runs"], json!([1]));
}

#[test]
fn an_sbatch_that_blocks_does_not_cost_the_lease() {
    let Some(cluster) = Cluster::start(&["--lease", "3"]) else {
        return;
    };
    let home = cluster.home.path("").display().to_string();
    let real = which::which("sbatch").unwrap();
    let held =
        format!("#!/bin/sh\nwhile [ -e {home}full ]; do sleep 0.1; done\nexec {real:?} \"$@\"");
    let mut install = Command::new("install");
    install.arg("-D").arg(cluster.home.write("held", held));
    install.arg(cluster.home.path("site/sbatch")).succeeds();
    let mut agent = cluster.agent_command("partition = 'main'");
    agent.env(
        "PATH",
        format!("{home}site:{}", std::env::var("PATH").unwrap()),
    );
    let _agent = cluster.started(agent);
    cluster.home.write("full", "");
    cluster.home.write("go", "");
    cluster.launch(3600);
    cluster.job_when(1, waits_for("sbatch has not answered"));
    std::thread::sleep(std::time::Duration::from_secs(7));
    assert!(waits_for("sbatch has not answered")(
        &cluster.server.json("/jobs/1")
    ));
    std::fs::remove_file(cluster.home.path("full")).unwrap();
    let job = ended(&cluster.server, 1);
    assert_eq!([&job["runs"], &job["attempt"]], [&json!([1]), &json!(1)]);
}

#[test]
fn a_configuration_that_slurm_cannot_serve_stops_the_agent_with_its_words() {
    let Some(cluster) = Cluster::start(&[]) else {
        return;
    };
    assert!(
        cluster
            .agent_command("partition = 'absent'")
            .fails(1)
            .contains("nvalid partition")
    );
    assert!(
        cluster
            .agent_command("partition = 'main'\nprogram = '/absent'")
            .fails(1)
            .contains("/absent: No such file")
    );
    let mut by_variable = cluster.agent_command("");
    by_variable.env("SBATCH_CLUSTERS", "other");
    let by_option = |option| cluster.agent_command(&format!("options = ['{option}']"));
    let others = ["-Mother", "--cluster=other", "--clusters=other"].map(by_option);
    for mut command in others.into_iter().chain([by_variable]) {
        assert!(command.fails(1).contains("SLURM_CLUSTERS"));
    }
    assert!(
        cluster
            .agent_command("time_limit = '2h'")
            .fails(1)
            .contains("write it as")
    );
}

#[test]
fn a_search_for_flags_shows_its_trials_while_it_runs_and_proves_its_gain() {
    let Some(cluster) = Cluster::start(&[]) else {
        return;
    };
    let _agent = cluster.agent(&crate::tuning::config());
    let job = json!({"node": "part", "workloads": ["rested"], "tune_budget_s": 150});
    cluster.server.send("POST", "/jobs", job).expect(201);
    cluster.job_when(1, |job| job["tuning"]["finished"] == false);
    let job = ended(&cluster.server, 1);
    assert_eq!(job["tuning"]["best"]["flags"], "-O2 -DQUICK", "{job}");
    assert!(job["slurm_job"].is_string());
}
