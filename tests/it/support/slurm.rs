//! A real Slurm, on loopback, in a folder of its own.

use super::{Finish, Scratch, eventually, free_port, program, server::Process, skip};
use std::{
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    process::{Command, Stdio},
};

pub struct Slurm {
    pub conf: PathBuf,
    _daemons: Vec<Process>,
    _folder: Scratch,
}

impl Slurm {
    pub fn start() -> Option<Self> {
        Self::with_nodes(1)
    }

    /// They are called c1, c2 and so on, and are all this machine.
    pub fn with_nodes(count: usize) -> Option<Self> {
        let munged = program("munged")?;
        let controller = program("slurmctld")?;
        let worker = program("slurmd")?;
        if !rustix::process::geteuid().is_root() {
            skip("root, to start Slurm");
            return None;
        }
        let folder = Scratch::new();
        let host = Command::new("hostname").arg("-s").succeeds();
        let dir = folder.path("").display().to_string();
        let host = host.trim();
        std::fs::set_permissions(
            folder.write("key", [7; 64]),
            PermissionsExt::from_mode(0o600),
        )
        .unwrap();
        let settings = format!(
            "ClusterName=test SlurmctldHost={host}(127.0.0.1) SlurmUser=root AuthType=auth/munge \
             AuthInfo=socket={dir}socket CommunicationParameters=NoCtldInAddrAny,NoInAddrAny \
             SlurmctldPort={} StateSaveLocation={dir}state \
             SlurmdSpoolDir={dir}spool-%n SlurmctldPidFile={dir}ctld.pid SlurmdPidFile={dir}%n.pid \
             ProctrackType=proctrack/linuxproc TaskPlugin=task/none MpiDefault=none \
             SelectType=select/cons_tres ReturnToService=2 KillWait=5 \
             SlurmdParameters=config_overrides \
             SchedulerParameters=batch_sched_delay=0,sched_interval=1",
            free_port()
        );
        let node = |number| {
            format!(
                "\nNodeName=c{number} NodeHostname={host} NodeAddr=127.0.0.1 Port={} CPUs=2 \
                 RealMemory=1000 Features=hbm",
                free_port()
            )
        };
        let machines = String::from_iter((1..=count).map(node))
            + "\nPartitionName=main Nodes=ALL State=UP Default=YES\n";
        let conf = folder.write("slurm.conf", settings.replace(' ', "\n") + &machines);
        let start = |program: PathBuf, arguments: String| {
            let mut command = Command::new(program);
            Process(
                command
                    .args(arguments.split(' '))
                    .env("SLURM_CONF", &conf)
                    .stdout(Stdio::null())
                    .stderr(Stdio::null())
                    .spawn()
                    .unwrap(),
            )
        };
        let files = format!(
            "--key-file={dir}key --socket={dir}socket --pid-file={dir}munge.pid \
             --seed-file={dir}seed"
        );
        let munge = start(munged, format!("--foreground --force {files}"));
        eventually("munge", || folder.path("socket").exists().then_some(()));
        let mut daemons = vec![start(controller, "-D".into())];
        daemons.extend((1..=count).map(|number| start(worker.clone(), format!("-D -N c{number}"))));
        daemons.push(munge);
        let slurm = Self {
            conf,
            _daemons: daemons,
            _folder: folder,
        };
        eventually("Slurm's nodes", || {
            (slurm.say("sinfo -h -o %t") == "idle").then_some(())
        });
        Some(slurm)
    }

    /// What one of its commands prints.
    pub fn say(&self, line: &str) -> String {
        let mut words = line.split(' ');
        let output = Command::new(words.next().unwrap())
            .args(words)
            .env("SLURM_CONF", &self.conf)
            .output()
            .unwrap();
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }
}

impl Drop for Slurm {
    fn drop(&mut self) {
        self.say("scancel --partition=main");
        let has_ended = |_: &u32| {
            std::thread::sleep(std::time::Duration::from_millis(200));
            self.say("squeue -h").is_empty()
        };
        (0..50).find(has_ended);
    }
}
