//! A real server, a real agent and real compilers.

use crate::support::{
    Finish, Scratch,
    browser::Browser,
    each, eventually, items, program,
    server::{Process, Server},
    skip,
};
use serde_json::{Value, json};
use std::{os::unix::fs::PermissionsExt, path::PathBuf, process::Stdio};

pub fn start_agent(server: &Server, home: &Scratch, token: &str, config: &str) -> Process {
    let mut command = server.cli(&["agent", "--config"]);
    command
        .arg(home.write("node.toml", config))
        .env("LOOPLENS_TOKEN", token)
        .env("XDG_STATE_HOME", home.path("state"));
    let agent = Process(command.stderr(Stdio::null()).spawn().unwrap());
    eventually("the node to register", || {
        items(&server.json("/nodes")["items"]).first().cloned()
    });
    agent
}

fn launch(server: &Server, more: Value) {
    let mut job =
        json!({"node": "n1", "kernels": ["spmv"], "grid": 12, "repeats": 2, "threads": 1});
    job.as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    server.send("POST", "/jobs", job).expect(201);
}

/// Also waits for it to exist, since a click returns before its form arrives.
pub fn ended(server: &Server, id: u32) -> Value {
    eventually("the job to end", || {
        Some(server.get(&format!("/api/v1/jobs/{id}")).json())
            .filter(|job| job["finished_at"].is_string())
    })
}

/// A gcc that, asked to build a kernel, notes its process id and waits for the file `go`.
struct GatedCompiler {
    config: String,
    pid: PathBuf,
    go: PathBuf,
}

impl GatedCompiler {
    fn new(home: &Scratch) -> Self {
        let pid = home.path("pid");
        let go = home.path("go");
        let script = format!(
            "#!/bin/sh\ncase \"$*\" in *spmv*) echo $$$LOOPLENS_TOKEN > {pid:?}; \
             until [ -e {go:?} ]; do sleep 0.05; done;; esac\nexec gcc \"$@\"\n"
        );
        let path = home.write("cc", script);
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
        Self {
            config: format!("[compilers.gcc]\npath = {path:?}\n"),
            pid,
            go,
        }
    }

    /// The id parses only if no token reached the compiler.
    fn waiting_process(&self) -> u32 {
        let noted = eventually("the compiler", || {
            std::fs::read_to_string(&self.pid)
                .ok()
                .filter(|text| text.ends_with('\n'))
        });
        std::fs::remove_file(&self.pid).unwrap();
        noted.trim().parse().unwrap()
    }

    fn open(&self) {
        std::fs::write(&self.go, "").unwrap();
    }
}

fn wait_for_death(pid: u32) {
    eventually("the compiler to end", || {
        std::fs::read_to_string(format!("/proc/{pid}/stat"))
            .ok()
            .is_none_or(|stat| stat.contains(") Z"))
            .then_some(())
    });
}

#[test]
fn a_loop_is_measured_again_under_gcc_and_clang_from_the_browser() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let server = Server::start(&[]);
    let home = Scratch::new();
    let _agent = start_agent(&server, &home, &server.token("n1", "node"), "");
    if !items(&each(
        &server.json("/nodes")["items"][0]["compilers"],
        "name",
    ))
    .contains(&json!("clang"))
    {
        return skip("clang with OpenMP");
    }
    server
        .upload(
            "project=amg",
            std::fs::read(crate::support::repository("demo/amg-loops.json")).unwrap(),
        )
        .expect(201);
    browser.open(&server.sign_in_link);
    browser.open(&format!("{}/compare?runs=1,4", server.url));
    browser.click("a.remeasure");
    browser.type_in("[name=grid]", "24");
    browser.type_in("[name=repeats]", "3");
    browser.type_in("[name=threads]", "1");
    browser.click("#launch .primary");
    browser.wait_for_address("/compare?runs=7,8");

    let beside = browser.text(".stand-in");
    assert!(
        beside.contains("l1-jacobi is a stand-in for ams.c:3672")
            && beside.contains("orig_HBM 97.6 2.5× faster"),
        "{beside}"
    );
    browser.assert_quiet_console();
    let comparison = server.json("/compare?runs=7,8");
    assert_eq!(
        each(&comparison["runs"], "name"),
        json!(["l1-jacobi gcc DDR", "l1-jacobi clang DDR"])
    );
    assert_eq!(comparison["runs"][1]["evidence"], "interleaved_repeats");
    for cell in items(&comparison["rows"][0]["cells"]) {
        let seven = [
            "asm_id",
            "max_time_s",
            "wall_time_s",
            "coverage_pct",
            "vec_ratio_pct",
            "vec_len_use_pct",
            "gflops",
            "assembly",
        ];
        assert!(
            seven
                .iter()
                .all(|column| !cell["loops"][0][column].is_null()),
            "{cell}"
        );
    }
    assert_eq!(server.json("/runs/7")["project"], "amg");
}

#[test]
fn the_demo_can_measure_at_once_from_the_command_line() {
    let Some(_) = program("gcc") else { return };
    let server = Server::start(&["--demo"]);
    let rerun = |more: &[&str]| {
        let mut command = server.cli(&[
            "rerun",
            "--node",
            "local",
            "--kernel",
            "l1-norms",
            "--grid",
            "12",
            "--repeats",
            "2",
            "--threads",
            "1",
            "--wait",
        ]);
        command.args(more);
        command
    };
    assert!(
        rerun(&[])
            .succeeds()
            .contains("l1-norms gcc DDR (baseline)")
    );
    assert!(
        rerun(&["--memory", "no-such-kind"])
            .fails(1)
            .contains("no memory named")
    );
    assert!(
        server
            .cli(&["jobs", "list"])
            .succeeds()
            .starts_with("1\tdone\tlocal\tl1-norms")
    );
    let both = [
        "rerun",
        "--node",
        "local",
        "--kernel",
        "spmv",
        "--variant",
        "reference,tuned",
        "--grid",
        "12",
        "--repeats",
        "2",
        "--threads",
        "1",
        "--wait",
    ];
    let printed = server.cli(&both).output().unwrap();
    assert!(
        String::from_utf8_lossy(&printed.stdout).contains("tuned: converting the matrix costs"),
        "{printed:?}"
    );
    let warnings = server.json("/runs/8")["warnings"].take();
    assert!(
        String::from_utf8_lossy(&printed.stderr).contains(warnings[0].as_str().unwrap()),
        "{printed:?}"
    );
    assert!(
        server.get("/compare?runs=8,9").select(".headroom")[0]
            .contains("spmv gcc DDR tuned against spmv gcc DDR")
    );
    let is_paired = |row: &Value| {
        row["line"].is_number()
            && row["cells"][1]["speedup"].is_number()
            && row["module"] == "spmv"
            && row["file"].as_str().unwrap().contains("spmv")
    };
    assert!(
        !items(&server.json("/compare?runs=8,9")["rows"])
            .iter()
            .any(is_paired),
        "the variants share no loop"
    );
    for path in ["/jobs", "/jobs/1", "/nodes", "/remeasure", "/runs/7"] {
        server.get(path).expect(200);
    }
}

#[test]
fn a_killed_agent_and_a_killed_server_lose_no_job_and_double_no_run() {
    let Some(_) = program("gcc") else { return };
    let server = Server::start(&[]);
    let home = Scratch::new();
    let token = server.token("n1", "node");
    let compiler = GatedCompiler::new(&home);
    let agent = start_agent(&server, &home, &token, &compiler.config);
    launch(&server, json!({}));
    let first = compiler.waiting_process();
    drop(agent);
    wait_for_death(first);

    let _agent = start_agent(&server, &home, &token, &compiler.config);
    compiler.waiting_process();
    let Server {
        process,
        folder,
        url,
        ..
    } = server;
    drop(process);
    compiler.open();
    let is_result = |entry: walkdir::DirEntry| entry.file_name() == "1.result";
    eventually("the spooled result", || {
        walkdir::WalkDir::new(home.path("state"))
            .into_iter()
            .flatten()
            .any(is_result)
            .then_some(())
    });

    let server = Server::start_in(folder, url.trim_start_matches("http://"), &[]);
    let job = ended(&server, 1);
    assert_eq!(
        [&job["state"], &job["attempt"], &job["runs"]],
        [&json!("done"), &json!(2), &json!([1])]
    );
    assert_eq!(items(&server.json("/runs")["items"]).len(), 1);
}

#[test]
fn cancel_and_the_time_limit_end_the_nodes_processes() {
    let Some(_) = program("gcc") else { return };
    let server = Server::start(&[]);
    let home = Scratch::new();
    let token = server.token("n1", "node");
    let compiler = GatedCompiler::new(&home);
    let _agent = start_agent(&server, &home, &token, &compiler.config);
    launch(&server, json!({}));
    let pid = compiler.waiting_process();
    assert_eq!(
        server.cli(&["jobs", "cancel", "1"]).succeeds(),
        "cancelled\n"
    );
    wait_for_death(pid);

    launch(&server, json!({"time_limit_s": 1}));
    assert_eq!(
        ended(&server, 2)["error"],
        "the job passed its time limit of 1 s"
    );
    let second = server
        .cli(&["agent"])
        .env("LOOPLENS_TOKEN", token)
        .env("XDG_STATE_HOME", home.path("state"))
        .fails(1);
    assert!(
        second.contains("another agent already serves as n1"),
        "{second}"
    );
}

#[test]
fn a_compile_error_fails_the_job_in_the_compilers_words() {
    let Some(_) = program("gcc") else { return };
    let server = Server::start(&[]);
    let home = Scratch::new();
    let _agent = start_agent(
        &server,
        &home,
        &server.token("n1", "node"),
        "[flags]\nbroken = \"-fno-such-flag\"\n",
    );
    launch(&server, json!({"flag_sets": ["broken"]}));
    assert!(
        ended(&server, 1)["error"]
            .as_str()
            .unwrap()
            .contains("-fno-such-flag")
    );
    assert!(
        server.get("/jobs/1").select("[role=alert]")[0]
            .contains("unrecognized command-line option")
    );
}
