use super::count;
use crate::{
    jobs::{ended, start_agent},
    support::{
        Finish, Scratch, eventually, items,
        server::{Process, Server},
    },
};
use serde_json::{Value, json};
use std::{fs, path::PathBuf};

struct Site {
    server: Server,
    home: Scratch,
    token: String,
    config: String,
}

impl Site {
    /// With one workload, `w`, in whose lines `HOME_` stands for a folder.
    fn with(lines: &str) -> Self {
        let (server, home) = (Server::start(&[]), Scratch::new());
        let lines = lines.replace("HOME_", home.path("").to_str().unwrap());
        Self {
            token: server.token("n1", "node"),
            config: format!("[workloads.w]\ncount = false\n{lines}"),
            server,
            home,
        }
    }

    fn agent(&self) -> Process {
        start_agent(&self.server, &self.home, &self.token, &self.config)
    }

    fn launch(&self, flag_sets: &[&str]) {
        let job = json!({"node": "n1", "workloads": ["w"], "flag_sets": flag_sets, "repeats": 2, "threads": 1});
        self.server.send("POST", "/jobs", job).expect(201);
    }

    fn noted(&self, name: &str) -> String {
        let read = || {
            fs::read_to_string(self.home.path(name))
                .ok()
                .filter(|it| it.ends_with('\n'))
        };
        eventually("the job's note", read).trim().to_owned()
    }

    fn is_online(&self) -> bool {
        self.server.json("/nodes")["items"][0]["online"] == true
    }
}

fn await_end_of(pid: &str) {
    let is_gone =
        || !fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|it| !it.contains(") Z "));
    eventually("the process to end", || is_gone().then_some(()));
}

const DAEMON: &str = "(setsid sh -c 'echo $$ > HOME_/pid; exec sleep 100' &); sleep 100";

#[test]
fn a_failed_build_shows_its_status_its_error_and_its_end() {
    let site = Site::with(
        "build = \"seq -f 'a.c:%g: warning: unused' 900 >&2; echo 'b.c:7: error: oops' >&2; seq 300 >&2; exit 2\"\nrun = 'true'",
    );
    let _agent = site.agent();
    site.launch(&[]);
    let error = ended(&site.server, 1)["error"].as_str().unwrap().to_owned();
    assert!(
        error.contains("exit status: 2")
            && error.contains("b.c:7: error: oops")
            && error.ends_with("300"),
        "{error}"
    );
    assert!(error.lines().count() < 30, "{error}");
}

#[test]
fn a_cancel_ends_a_setup_line_and_a_daemon() {
    for lines in [
        format!("setup = \"{DAEMON}\"\nrun = 'true'"),
        format!("run = \"{DAEMON}\""),
    ] {
        let site = Site::with(&lines);
        let _agent = site.agent();
        site.launch(&[]);
        let pid = site.noted("pid");
        site.server
            .send("POST", "/jobs/1/cancel", Value::Null)
            .expect(200);
        await_end_of(&pid);
    }
}

#[test]
fn forgetting_a_node_revokes_its_token_which_ends_its_job() {
    let site = Site::with(&format!("run = \"{DAEMON}\""));
    let _agent = site.agent();
    site.launch(&[]);
    let pid = site.noted("pid");
    site.server
        .send("DELETE", "/nodes/n1", Value::Null)
        .expect(204);
    assert_eq!(count(&site.server, "/tokens"), 0);
    await_end_of(&pid);
}

#[test]
fn a_job_that_fails_keeps_its_finished_configurations() {
    let site = Site::with(
        "build = \"echo 'int main(void) { return CODE; }' > a.c; case $CFLAGS in *-O3*) c=3;; *) c=0;; esac; $CC $CFLAGS -DCODE=$c a.c\"\nrun = './a.out'",
    );
    let _agent = site.agent();
    site.launch(&["O2", "native"]);
    let job = ended(&site.server, 1);
    assert_eq!(
        (&job["state"], items(&job["runs"]).len()),
        (&json!("failed"), 1),
        "{job}"
    );
    assert!(job["error"].as_str().unwrap().contains("exit status: 3"));
    assert_eq!(items(&site.server.json("/runs/1")["samples_s"]).len(), 2);
    assert!(
        site.server
            .get("/jobs/1")
            .select("main")
            .concat()
            .contains("finished is kept")
    );
}

#[test]
fn a_stopped_agent_is_offline_and_a_killed_ones_leavings_go() {
    let site = Site::with(&format!("run = \"pwd > HOME_/folder; {DAEMON}\""));
    site.agent().terminate();
    assert!(!site.is_online());
    let mut agent = site.agent();
    site.launch(&[]);
    let (folder, pid) = (PathBuf::from(site.noted("folder")), site.noted("pid"));
    assert!(site.is_online());
    agent.0.kill().unwrap();
    agent.0.wait().unwrap();
    site.server
        .send("POST", "/jobs/1/cancel", Value::Null)
        .expect(200);
    let _next = site.agent();
    eventually("the folder to go", || (!folder.exists()).then_some(()));
    await_end_of(&pid);
}

#[test]
fn a_second_token_for_a_node_warns_and_does_not_take_its_place() {
    let site = Site::with("run = 'true'");
    let mut agent = site.agent();
    let output = site
        .server
        .cli(&["token", "create", "n1", "--scope", "node"])
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("has a token already"));
    let mut inventory = site.server.json("/nodes")["items"][0]["inventory"].take();
    inventory["cpu"] = json!("another");
    let registration =
        json!({"host": "elsewhere", "version": "0", "inventory": inventory}).to_string();
    let bearer = format!("Bearer {}", String::from_utf8_lossy(&output.stdout).trim());
    let headers = [
        ("authorization", bearer.as_str()),
        ("content-type", "application/json"),
    ];
    let url = format!("{}/api/v1/nodes", site.server.url);
    let register = || crate::support::server::request("POST", &url, &headers, &registration);
    register().expect(409);
    agent.terminate();
    register().expect(200);
    assert!(site.server.cli(&["nodes"]).succeeds().contains("another"));
}

#[test]
fn a_kernel_stands_in_only_for_its_own_loop() {
    let site = Site::with("run = 'true'");
    let _agent = site.agent();
    let profile = "file,line,wall_time_s\nams.c,3672,2.5\n";
    site.server.upload("", profile).expect(201);
    let origin = json!({"runs": [1], "baseline": 1, "row": "ams.c:3672"});
    for (id, kernel, stands_for_it) in [(1, "pmis", false), (2, "l1-jacobi", true)] {
        let job = json!({"node": "n1", "kernels": [kernel], "grid": 8, "repeats": 1, "threads": 1, "origin": origin});
        site.server.send("POST", "/jobs", job).expect(201);
        let run = ended(&site.server, id)["runs"][0].take();
        let card = site
            .server
            .get(&format!("/compare?runs={run}"))
            .select(".stand-in > p");
        assert_eq!(card[0].contains("ams.c:3672"), stands_for_it, "{card:?}");
    }
    assert!(
        site.server
            .get("/remeasure")
            .select("[name=kernels][checked]")
            .is_empty()
    );
}
