//! Crashes, a full disk, a cut network, crowds and slow senders.
//! scripts/faults runs these at length.

use crate::{
    jobs::ended,
    support::{
        LOOPS_CSV, Scratch, eventually, items,
        server::{ADMIN, Process, Server},
        skip,
    },
};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use std::{
    collections::BTreeSet,
    fs,
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    process::{Command, Stdio},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

const RUNS_AN_UPLOAD: usize = 3;

fn profile(name: &str, loops: u32) -> String {
    let loops = Vec::from_iter(
        (1..=loops).map(|line| json!({"file": "a.c", "line": 10 * line, "wall_time_s": 0.5})),
    );
    let runs = Vec::from_iter(
        (0..RUNS_AN_UPLOAD).map(|run| json!({"name": format!("{name}-{run}"), "loops": loops})),
    );
    json!({"format": "looplens/1", "runs": runs}).to_string()
}

/// Its workload adds a line to the file `starts`, does `then`, and gives one run.
fn agent(server: &Server, url: &str, home: &Scratch, number: u32, then: &str) -> Process {
    let result = r#"{"format": "looplens/1", "runs": [{"name": "r", "wall_time_s": 1}]}"#;
    let run = format!(
        "cd {}; echo >> starts; {then}; echo '{result}'",
        home.path("").display()
    );
    let config = home.write(
        &format!("{number}.toml"),
        format!("[compilers.gcc]\n[workloads.w]\ncollect = 'output'\nrun = {run:?}"),
    );
    let mut command = server.cli(&["agent", "--name", "n1", "--config"]);
    command
        .arg(config)
        .env("LOOPLENS_URL", url)
        .env("XDG_STATE_HOME", home.path(&number.to_string()))
        .env("TMPDIR", home.path(""));
    Process(command.stderr(Stdio::null()).spawn().unwrap())
}

fn launch(server: &Server) {
    eventually("the node", || {
        items(&server.json("/nodes")["items"]).first().cloned()
    });
    server
        .send(
            "POST",
            "/jobs",
            json!({"node": "n1", "workloads": ["w"], "repeats": 1, "project": "jobs"}),
        )
        .expect(201);
}

fn all(server: &Server, path: &str) -> Vec<Value> {
    let mut found = Vec::new();
    let mut cursor = Some(String::new());
    while let Some(from) = cursor {
        let page = server.json(&format!("{path}&limit=1000&cursor={from}"));
        found.extend(items(&page["items"]).clone());
        cursor = page["next"].as_str().map(str::to_owned);
    }
    found
}

fn starts(home: &Scratch) -> usize {
    fs::read(home.path("starts")).unwrap_or_default().len()
}

/// Until the server dies or the round ends.
/// Gives the names that were acknowledged, and whether one was cut.
fn upload_until(url: &str, round: u32, is_over: &AtomicBool) -> (Vec<String>, bool) {
    let client = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
    let mut acknowledged = Vec::new();
    while !is_over.load(SeqCst) {
        let name = format!("{round}.{}", acknowledged.len());
        let request = client
            .post(format!("{url}/api/v1/imports?project=uploads"))
            .header("authorization", format!("Bearer {ADMIN}"));
        match request.send(profile(&name, 200)) {
            Ok(_) => acknowledged.push(name),
            Err(ureq::Error::StatusCode(status)) => panic!("an upload got {status}"),
            Err(_) => return (acknowledged, true),
        }
    }
    (acknowledged, false)
}

#[test]
fn kills_of_server_and_agent_lose_nothing_and_double_nothing() {
    const FLAGS: [&str; 2] = ["--lease", "5"];
    let rounds: u32 =
        std::env::var("LOOPLENS_FAULT_ROUNDS").map_or(8, |rounds| rounds.parse().unwrap());
    let mut server = Server::start(&FLAGS);
    let home = Scratch::new();
    let mut random = StdRng::seed_from_u64(9);
    let url = server.url.clone();
    let mut worker = agent(&server, &url, &home, 0, "sleep 0.3");
    let mut acknowledged = Vec::new();
    let mut cut = 0;
    for round in 0..rounds {
        let started = starts(&home);
        let is_over = AtomicBool::new(false);
        launch(&server);
        eventually("a job to start", || (starts(&home) > started).then_some(()));
        (server, worker) = std::thread::scope(|scope| {
            let uploads = scope.spawn(|| upload_until(&url, round, &is_over));
            std::thread::sleep(Duration::from_millis(random.random_range(0..600)));
            let after = if round % 2 == 0 {
                (server.crash_and_restart(&FLAGS), worker)
            } else {
                drop(worker);
                let worker = agent(&server, &url, &home, 0, "sleep 0.3");
                (server, worker)
            };
            is_over.store(true, SeqCst);
            let (names, was_cut) = uploads.join().unwrap();
            acknowledged.extend(names);
            cut += u32::from(was_cut);
            after
        });
    }
    let jobs = Vec::from_iter((1..=rounds).map(|id| ended(&server, id)));
    let (done, given_up): (Vec<_>, Vec<_>) = jobs.iter().partition(|job| job["state"] == "done");
    assert!(
        given_up.iter().all(|job| job["error"]
            .as_str()
            .unwrap()
            .contains("lost its agent 3 times")),
        "{given_up:?}"
    );
    assert!(done.iter().all(|job| items(&job["runs"]).len() == 1));
    assert_eq!(all(&server, "/runs?project=jobs").len(), done.len());
    let runs = all(&server, "/runs?project=uploads");
    let names = BTreeSet::from_iter(runs.iter().map(|run| run["name"].as_str().unwrap()));
    let stored = BTreeSet::from_iter(names.iter().map(|name| name.split_once('-').unwrap().0));
    assert_eq!(
        (names.len(), runs.len()),
        (stored.len() * RUNS_AN_UPLOAD, names.len()),
        "half an import, or a doubled run"
    );
    assert!(
        !acknowledged.is_empty()
            && acknowledged
                .iter()
                .all(|name| stored.contains(name.as_str()))
    );
    assert!(
        runs.iter()
            .all(|run| items(&server.json(&format!("/runs/{}", run["id"]))["loops"]).len() == 200)
    );
    let again = jobs.iter().filter(|job| job["attempt"] != 1).count();
    println!(
        "{rounds} kills: {} uploads acknowledged and {cut} cut, {} stored whole; {} jobs done, \
         {again} tried again, {} given up",
        acknowledged.len(),
        stored.len(),
        done.len(),
        given_up.len()
    );
}

#[test]
fn a_full_disk_gives_a_clear_error_and_the_server_recovers() {
    let in_namespace = |script: &str| {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c", script]);
        command
    };
    if !in_namespace("mount -t tmpfs small /tmp")
        .output()
        .is_ok_and(|output| output.status.success())
    {
        return skip("a mount namespace");
    }
    let folder = Scratch::new();
    let disk = folder.path("");
    let mut command = in_namespace(concat!(
        r#"mount -t tmpfs -o size=24m small "$1" && "#,
        r#"exec "$0" serve --listen 127.0.0.1:0 --data "$1/data""#
    ));
    let server = Server::spawn(
        command
            .arg(env!("CARGO_BIN_EXE_looplens"))
            .arg(&disk)
            .env("LOOPLENS_TOKEN", ADMIN),
        folder,
    );
    server.upload("", profile("before", 10)).expect(201);
    let filler = format!(
        "/proc/{}/root{}filler",
        server.process.0.id(),
        disk.display()
    );
    fs::write(&filler, vec![1; 24 << 20]).unwrap_err();
    let uploads = [profile("small", 500), profile("large", 9000)];
    for upload in &uploads {
        assert!(
            server
                .upload("", upload)
                .expect(507)
                .text
                .contains("disk or quota is full")
        );
    }
    server.get("/api/v1/backup").expect(507);
    assert_eq!(all(&server, "/runs?").len(), RUNS_AN_UPLOAD);
    server.get("/compare?runs=1,2").expect(200);
    fs::remove_file(filler).unwrap();
    uploads
        .iter()
        .for_each(|upload| drop(server.upload("", upload).expect(201)));
    assert_eq!(all(&server, "/runs?").len(), 3 * RUNS_AN_UPLOAD);
}

/// The connections that pass through a relay, or `None` while it is cut.
/// It then answers 404, as some proxies do.
type Line = Arc<Mutex<Option<Vec<TcpStream>>>>;

fn relay(to: &str) -> (String, Line) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let line = Line::new(Mutex::new(Some(Vec::new())));
    let url = format!("http://{}", listener.local_addr().unwrap());
    let to = to.replace("http://", "");
    let open = line.clone();
    std::thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let (Some(open), Ok(far)) = (&mut *open.lock().unwrap(), TcpStream::connect(&to))
            else {
                near.set_read_timeout(Some(Duration::from_millis(100)))
                    .unwrap();
                std::io::copy(&mut &near, &mut std::io::sink()).ok();
                (&near)
                    .write_all(
                        b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n",
                    )
                    .ok();
                continue;
            };
            for (from, to) in [(&near, &far), (&far, &near)] {
                let mut from = from.try_clone().unwrap();
                let mut to = to.try_clone().unwrap();
                std::thread::spawn(move || {
                    (
                        std::io::copy(&mut from, &mut to),
                        to.shutdown(Shutdown::Both),
                    )
                });
            }
            open.push(near);
        }
    });
    (url, line)
}

#[test]
fn an_agent_that_is_cut_off_in_mid_job_delivers_later() {
    let server = Server::start(&["--lease", "2"]);
    let home = Scratch::new();
    let (url, line) = relay(&server.url);
    let _agent = agent(
        &server,
        &url,
        &home,
        0,
        "until [ -e go ]; do sleep 0.1; done",
    );
    launch(&server);
    eventually("the job to start", || (starts(&home) == 1).then_some(()));
    line.lock()
        .unwrap()
        .take()
        .unwrap()
        .iter()
        .for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
    eventually("the lease to end", || {
        (server.json("/jobs/1")["state"] == "queued").then_some(())
    });
    home.write("go", "");
    eventually("the spooled result", || {
        walkdir::WalkDir::new(home.path("0"))
            .into_iter()
            .flatten()
            .find(|entry| entry.file_name() == "1.result")
    });
    std::thread::sleep(Duration::from_secs(1));
    *line.lock().unwrap() = Some(Vec::new());
    assert_eq!(
        (&ended(&server, 1)["runs"], starts(&home)),
        (&json!([1]), 1)
    );
}

#[test]
fn fifty_agents_on_one_queue_do_each_job_once() {
    const JOBS: u32 = 150;
    let server = Server::start(&[]);
    let home = Scratch::new();
    let _agents = Vec::from_iter((0..50).map(|number| {
        agent(
            &server,
            &server.url,
            &home,
            number,
            "until [ -e go ]; do sleep 1; done",
        )
    }));
    (0..JOBS).for_each(|_| launch(&server));
    eventually("every agent to hold a job", || {
        (starts(&home) == 50).then_some(())
    });
    home.write("go", "");
    let jobs = Vec::from_iter((1..=JOBS).map(|id| ended(&server, id)));
    assert!(
        jobs.iter()
            .all(|job| job["attempt"] == 1 && items(&job["runs"]).len() == 1)
    );
    assert_eq!(
        (starts(&home), all(&server, "/runs?").len()),
        (JOBS as usize, JOBS as usize)
    );
    println!("50 agents: {JOBS} jobs, {} starts", starts(&home));
}

#[test]
fn slow_and_oversized_requests_starve_no_one_and_are_let_go() {
    let server = Server::start(&[]);
    let send = |text: &str| {
        let mut stream = TcpStream::connect(server.url.replace("http://", "")).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(180)))
            .unwrap();
        stream.write_all(text.as_bytes()).map(|()| stream).unwrap()
    };
    let upload = |length: u64| {
        format!(
            "POST /api/v1/imports HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer {ADMIN}\r\n\
             Content-Length: {length}\r\n\r\n"
        )
    };
    let answer = |mut stream: TcpStream| {
        let mut text = String::new();
        stream.read_to_string(&mut text).map(|_| text).unwrap()
    };
    let half_heads = Vec::from_iter((0..100).map(|_| send("GET /runs HTTP/1.1\r\n")));
    let half_bodies =
        Vec::from_iter((0..20).map(|_| send(&(upload(200 << 20) + &"x".repeat(1_500_000)))));
    assert!(answer(send(&upload(1 << 40))).starts_with("HTTP/1.1 413"));
    server.upload("", LOOPS_CSV).expect(201);
    server.get("/compare?runs=1,2").expect(200);
    half_bodies[0].set_nonblocking(true).unwrap();
    assert!(
        half_bodies[0].peek(&mut [0]).is_err(),
        "the others were served while these still waited"
    );
    half_bodies[0].set_nonblocking(false).unwrap();
    half_heads
        .into_iter()
        .for_each(|stream| drop(answer(stream)));
    assert!(
        half_bodies
            .into_iter()
            .all(|stream| answer(stream).starts_with("HTTP/1.1 408"))
    );
}
