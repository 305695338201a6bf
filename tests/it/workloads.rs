//! Users' own programs, from the dashboard and from `looplens profile`.

use crate::{
    jobs::{ended, start_agent},
    support::{Finish, Scratch, browser::Browser, repository, server::Server},
};
use serde_json::json;

#[test]
fn a_workload_is_chosen_in_the_form_and_run_again_with_one_click() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let server = Server::start(&[]);
    let home = Scratch::new();
    let config = format!(
        "[workloads.cg]\nfolder = {:?}\nbuild = 'make -B'\nrun = './cg 40'",
        repository("examples/cg")
    );
    let _agent = start_agent(&server, &home, &server.token("n1", "node"), &config);
    assert!(!server.json("/nodes").to_string().contains("make -B"));
    browser.open(&server.sign_in_link);
    browser.open(&format!("{}/remeasure", server.url));
    browser.click("[name=workloads][value=cg]");
    for (field, text) in [("repeats", "2"), ("threads", "1"), ("project", "solver")] {
        browser.type_in(&format!("[name={field}]"), text);
    }
    browser.click("#launch button.primary");
    let first = ended(&server, 1);
    assert_eq!(
        (&first["error"], &first["subjects"][0]["name"]),
        (&json!(null), &json!("cg"))
    );
    browser.wait_for_address("/compare?runs=1");
    assert!(browser.text("main").contains("cg.c:"));
    assert_eq!(server.json("/runs/1")["project"], "solver");
    let row = server.json("/compare?runs=1")["rows"][0]["key"].take();
    let form = server.get(&format!("/remeasure?runs=1&row={}", row.as_str().unwrap()));
    assert_eq!(
        form.attribute(
            "[name=workloads][checked], [name=kernels][checked]",
            "value"
        ),
        ["cg"]
    );

    browser.open(&format!("{}/runs/1", server.url));
    browser.click("form[action$=repeat] button");
    browser.wait_for_address("/compare?runs=");
    let second = ended(&server, 2);
    assert_eq!(
        [&second["plan"], &second["project"], &second["state"]],
        [&first["plan"], &first["project"], &json!("done")]
    );
    browser.assert_quiet_console();
}

#[test]
fn a_profile_goes_straight_to_the_server() {
    let server = Server::start(&[]);
    let scratch = Scratch::new();
    let mut command = server.cli(&[
        "profile",
        "--upload",
        "--project",
        "p",
        "--label",
        "case=a",
        "--name",
        "mine",
        "--",
        "true",
    ]);
    assert!(
        command
            .current_dir(scratch.path("."))
            .fails(0)
            .contains("/runs/1")
    );
    let run = server.json("/runs/1");
    assert_eq!(
        [&run["name"], &run["project"], &run["labels"]["case"]],
        ["mine", "p", "a"]
    );
}
