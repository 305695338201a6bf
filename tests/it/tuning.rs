//! A search for flags as a job, from its form to its result.

use crate::{
    jobs::{ended, start_agent},
    support::{Finish, Scratch, browser::Browser, eventually, items, repository, server::Server},
    views::assert_accessible,
};
use serde_json::{Value, json};

/// Its one gain is `-DQUICK`, which the search begins with.
pub fn config() -> String {
    format!(
        "[workloads.rested]\nfolder = {:?}\nbuild = '$CC $CFLAGS rested.c -o app'\nrun = './app'\n\
         check = 'grep -q 42 $OUTPUT'\n\
         [[tune.gcc]]\nname = 'level'\nchoices = ['-DQUICK']\nstart = true\n\
         [[tune.gcc]]\nname = 'target'\n[[tune.gcc]]\nname = 'vector width'\n\
         [[tune.gcc]]\nname = 'profile'\n",
        repository("tests/tuning/fixtures")
    )
}

#[test]
fn a_search_goes_from_the_nodes_page_to_lines_to_paste_and_a_comparison_that_agrees() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let server = Server::start(&[]);
    let home = Scratch::new();
    let config = config() + "[compilers.gcc]";
    let _agent = start_agent(&server, &home, &server.token("n1", "node"), &config);
    browser.open(&server.sign_in_link);
    browser.open(&format!("{}/nodes", server.url));
    browser.click("a[href*='/tune']");
    browser.wait_for_address("/tune");
    assert_accessible(&browser);
    browser.type_in("[name=budget]", "x");
    browser.click("#launch button.primary");
    assert!(browser.text(".notice.error").contains("is no time"));
    browser.run("document.querySelector('[name=budget]').value = '3m'");
    browser.click("#launch button.primary");

    let job = ended(&server, 1);
    let best = &job["tuning"]["best"];
    assert_eq!(
        (&job["error"], &best["flags"]),
        (&Value::Null, &json!("-O2 -DQUICK"))
    );
    let compared = &server.json("/compare?runs=1,2")["runs"][1];
    assert_eq!(compared["verdict"], "faster");
    assert_eq!(
        [
            &compared["speedup"],
            &compared["speedup_low"],
            &compared["speedup_high"]
        ],
        [&best["speedup"], &best["interval"][0], &best["interval"][1]]
    );
    assert!(
        browser
            .text("#tuning .command")
            .contains("CFLAGS = -O2 -DQUICK")
    );
    browser.find(".chart .main-svg");
    assert!(browser.text("#trials").contains("failed the check"));
    assert_accessible(&browser);
    browser.click("#job a.button[href*='/compare']");
    browser.wait_for_address("/compare?runs=1,2");
    assert!(!server.json("/nodes").to_string().contains("grep"));
}

#[test]
fn a_cancelled_search_keeps_its_trials() {
    let server = Server::start(&[]);
    let home = Scratch::new();
    let config = config() + "[[tune.gcc]]\nname = 'stuck'\nchoices = ['-DHANG']\n[compilers.gcc]";
    let _agent = start_agent(&server, &home, &server.token("n1", "node"), &config);
    let launch = |more: &[&str]| {
        let mut command = server.cli(&["rerun", "--node", "n1", "--workload", "rested"]);
        command.args(more);
        command
    };
    let too_short = launch(&["--tune", "1h", "--time-limit", "60"]).fails(1);
    assert!(too_short.contains("shorter than the budget"), "{too_short}");
    assert!(
        launch(&["--tune", "1h", "--kernel", "spmv"])
            .fails(1)
            .contains("one workload")
    );
    launch(&["--tune", "2h"]).succeeds();
    let trials = || {
        server.json("/jobs/1")["tuning"]["trials"]
            .as_array()
            .map_or(0, Vec::len)
    };
    eventually("two trials", || (trials() >= 2).then_some(()));
    let job = server.send("POST", "/jobs/1/cancel", json!({})).json();
    assert_eq!(
        (&job["state"], &job["time_limit_s"]),
        (&json!("cancelled"), &json!(9000))
    );
    assert_eq!(
        (&job["tuning"]["finished"], &job["tuning"]["best"]),
        (&json!(false), &Value::Null)
    );
    assert_eq!(
        server.get("/jobs/1").select("#trials tbody tr").len(),
        trials()
    );
    assert!(
        !items(&server.json("/jobs")["items"])[0]
            .to_string()
            .contains("trials")
    );
}

#[test]
fn an_uploaded_search_is_shown_as_text_and_a_false_one_is_refused() {
    let server = Server::start(&["--public-read"]);
    let document = |speedup: f64| {
        let trials = json!([{"flags": "-O2", "outcome": "baseline", "samples_s": [2]},
            {"flags": "<b>-O3</b>", "outcome": "crashed", "error": "a secret line"}]);
        let best = json!({"flags": "<b>-O3</b>", "speedup": speedup, "interval": [1.5, 2.5],
            "programs": {"Fortran": "ifx"}});
        json!({"format": "looplens/1", "tuning": {"trials": trials, "best": best}}).to_string()
    };
    assert!(
        server
            .upload("", document(3.0))
            .expect(422)
            .text
            .contains("interval")
    );
    server.upload("", document(2.0)).expect(201);
    let page = server.get("/imports/1");
    assert_eq!(
        page.select("#tuning code")[0],
        "FC = ifx FFLAGS = <b>-O3</b>"
    );
    assert!(page.text.contains("a secret line") && !page.text.contains("<b>"));
    assert!(
        !server
            .call("", "GET", "/imports/1", "")
            .expect(200)
            .text
            .contains("secret")
    );
}

#[test]
fn an_agent_that_cannot_tune_is_not_asked_to() {
    let server = Server::start(&[]);
    let inventory = json!({"cpus": 2, "cores": 2,
        "memory": [{"name": "DDR", "numa_nodes": [0], "bytes": 1, "evidence": ""}],
        "compilers": [{"name": "gcc", "detail": ""}], "flag_sets": [{"name": "O2", "detail": ""}],
        "workloads": [{"name": "w", "about": "", "is_built": true}]});
    let node = json!({"host": "old", "version": "0.0.1", "inventory": inventory});
    server.send("POST", "/nodes", node).expect(200);
    let job = json!({"node": "old", "workloads": ["w"], "tune_budget_s": 60});
    assert!(server.send("POST", "/jobs", job).text.contains("too old"));
    assert!(
        server
            .get("/tune?node=old")
            .text
            .contains("nothing to tune")
    );
}
