//! The job queue, with the test playing the agents.

use crate::support::{eventually, items, server::Server};
use serde_json::{Value, json};

pub struct FakeNode<'a> {
    server: &'a Server,
    name: &'a str,
    pub token: String,
    instance: Value,
}

impl<'a> FakeNode<'a> {
    pub fn register(server: &'a Server, name: &'a str) -> Self {
        let token = server.token(name, "node");
        let inventory = json!({
            "cpu": "<b>CPU</b>",
            "cpus": 4,
            "cores": 2,
            "notes": ["No faster tier was found"],
            "memory": [{"name": "DDR", "numa_nodes": [0], "bytes": 8u64 << 30, "evidence": ""}],
            "compilers": [{"name": "gcc", "detail": "12"}],
            "flag_sets": [{"name": "O2", "detail": "-O2"}],
        });
        let registration = json!({"host": "h", "version": "0", "inventory": inventory});
        let welcome = server
            .call(&token, "POST", "/api/v1/nodes", registration.to_string())
            .expect(200)
            .json();
        assert_eq!(welcome["name"], name);
        Self {
            server,
            name,
            token,
            instance: welcome["server"].clone(),
        }
    }

    fn post(&self, path: &str, body: Value) -> crate::support::server::Answer {
        self.server.call(
            &self.token,
            "POST",
            &format!("/api/v1{path}"),
            body.to_string(),
        )
    }

    pub fn claim(&self, agent: &str) -> Option<Value> {
        let answer = self.post(
            &format!("/nodes/{}/claim", self.name),
            json!({"server": self.instance, "agent": agent, "no_wait": true}),
        );
        (answer.status != 204).then(|| answer.expect(200).json())
    }

    pub fn beat(&self, job: &Value) -> bool {
        let beat = json!({
            "attempt": job["attempt"],
            "progress": {"done": 1, "total": 2, "step": "s"},
            "log_from": 0,
            "log": ["hello"],
        });
        self.post(&format!("/jobs/{}/heartbeat", job["id"]), beat)
            .expect(200)
            .json()["proceed"]
            == true
    }

    pub fn report(&self, job: &Value, outcome: Value) -> u16 {
        self.post(
            &format!("/jobs/{}/result", job["id"]),
            json!({"server": self.instance, "attempt": job["attempt"], "outcome": outcome}),
        )
        .status
    }
}

pub fn done(seconds: f64) -> Value {
    json!({
        "done": {
            "format": "looplens/1",
            "runs": [{"name": "spmv gcc DDR", "wall_time_s": seconds}],
        },
    })
}

pub fn launch(server: &Server, node: &str) -> Value {
    server
        .send(
            "POST",
            "/jobs",
            json!({"node": node, "kernels": ["spmv"], "project": "p"}),
        )
        .expect(201)
        .json()
}

#[test]
fn a_job_that_the_node_cannot_do_is_refused_with_the_reason() {
    let server = Server::start(&[]);
    FakeNode::register(&server, "n1");
    for (field, value, reason) in [
        (
            "memory",
            json!(["HBM"]),
            "no memory named \"HBM\"; it has DDR. No faster tier was found",
        ),
        ("grid", json!(1000), "a grid of 1000 is too large"),
        ("compilers", json!(["/bin/sh"]), "no compiler named"),
        ("flag_sets", json!(["-fplugin=x"]), "no flag set named"),
        ("matrix", json!("/etc/passwd"), "no matrix named"),
        ("threads", json!(5), "between 1 and 4"),
        ("kernels", json!([]), "at least one"),
        ("flags", json!("-O0"), "no field flags"),
    ] {
        let mut job = json!({"node": "n1", "kernels": ["spmv"]});
        job[field] = value;
        let problem = server.send("POST", "/jobs", job).expect(422).json();
        assert!(
            problem["detail"].as_str().unwrap().contains(reason),
            "{problem}"
        );
    }
    server
        .send("POST", "/jobs", json!({"node": "n2", "kernels": ["spmv"]}))
        .expect(404);
    assert_eq!(server.json("/jobs")["items"], json!([]));
}

#[test]
fn a_nodes_token_reaches_only_its_own_jobs() {
    let server = Server::start(&[]);
    let own = FakeNode::register(&server, "n1");
    let other = FakeNode::register(&server, "n2");
    launch(&server, "n1");
    assert_eq!(other.claim("b"), None);
    other
        .post(
            "/nodes/n1/claim",
            json!({"server": other.instance, "agent": "b"}),
        )
        .expect(403);
    other
        .post(
            "/nodes",
            json!({"name": "n1", "host": "h", "version": "0", "inventory": {}}),
        )
        .expect(403);
    let job = own.claim("a").unwrap();
    assert_eq!(other.report(&job, done(1.0)), 403);
    for path in ["/api/v1/jobs/1", "/api/v1/runs", "/api/v1/nodes"] {
        server.call(&own.token, "GET", path, "").expect(403);
    }
}

#[test]
fn a_result_sent_twice_or_by_two_attempts_is_stored_once() {
    let server = Server::start(&[]);
    let node = FakeNode::register(&server, "n1");
    launch(&server, "n1");
    let first = node.claim("a").unwrap();
    let second = node.claim("a").unwrap();
    assert_eq!(
        (node.beat(&first), node.beat(&second), node.beat(&second)),
        (false, true, true)
    );
    assert_eq!(node.report(&first, json!({"failed": "stale"})), 204);
    assert_eq!(server.json("/jobs/1")["state"], "running");
    for (job, seconds) in [(&second, 2.0), (&second, 2.0), (&first, 1.0)] {
        assert_eq!(node.report(job, done(seconds)), 204);
    }
    let job = server.json("/jobs/1");
    let run = server.json("/runs/1");
    assert_eq!(
        (
            &job["state"],
            &job["runs"],
            items(&server.json("/runs")["items"]).len()
        ),
        (&json!("done"), &json!([1]), 1)
    );
    assert_eq!(
        [
            &run["wall_time_s"],
            &run["project"],
            &run["job"],
            &run["labels"]["node"]
        ],
        [&json!(2.0), &json!("p"), &json!(1), &json!("n1")]
    );
    assert_eq!(
        server.get("/api/v1/jobs/1/log").text,
        "hello\n— attempt 2 —\nhello\n"
    );
}

#[test]
fn a_job_that_keeps_losing_its_agent_fails_yet_takes_a_late_result() {
    let server = Server::start(&["--lease", "1"]);
    let node = FakeNode::register(&server, "n1");
    launch(&server, "n1");
    let attempts =
        ["a", "b", "c"].map(|agent| eventually("the lease to end", || node.claim(agent)));
    let job = eventually("the job to fail", || {
        Some(server.json("/jobs/1")).filter(|job| job["state"] == "failed")
    });
    assert!(
        job["error"]
            .as_str()
            .unwrap()
            .contains("lost its agent 3 times")
    );
    node.report(&attempts[0], done(1.0));
    assert_eq!(server.json("/jobs/1")["runs"], json!([1]));
}

#[test]
fn a_cancelled_job_stays_cancelled_and_a_queued_one_says_why_it_waits() {
    let server = Server::start(&[]);
    let node = FakeNode::register(&server, "n1");
    launch(&server, "n1");
    let job = node.claim("a").unwrap();
    assert_eq!(
        launch(&server, "n1")["waiting"],
        "n1 has 1 job before this one"
    );
    server
        .send("POST", "/jobs/1/cancel", Value::Null)
        .expect(200);
    assert!(!node.beat(&job));
    node.report(&job, done(1.0));
    assert_eq!(
        (
            &server.json("/jobs/1")["state"],
            &server.json("/runs")["items"]
        ),
        (&json!("cancelled"), &json!([]))
    );
}

#[test]
fn a_result_that_is_no_valid_upload_fails_the_job() {
    let server = Server::start(&[]);
    let node = FakeNode::register(&server, "n1");
    launch(&server, "n1");
    node.report(&node.claim("a").unwrap(), done(-1.0));
    assert!(
        server.json("/jobs/1")["error"]
            .as_str()
            .unwrap()
            .contains("cannot be negative")
    );
}

#[test]
fn an_agent_is_not_given_again_a_job_that_it_holds_past_its_lease() {
    let server = Server::start(&["--lease", "1"]);
    let node = FakeNode::register(&server, "n1");
    launch(&server, "n1");
    let job = node.claim("a").unwrap();
    eventually("the lease to end", || {
        (server.json("/jobs/1")["state"] == "queued").then_some(())
    });
    node.post(
        "/nodes/n1/claim",
        json!({"server": node.instance, "agent": "a", "no_wait": true, "holding": [1]}),
    )
    .expect(204);
    assert!(node.beat(&job));
}
