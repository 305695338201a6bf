use super::{Visitor, count, table};
use crate::support::{Finish, browser::Browser, each, repository, runs::document, server::Server};
use serde_json::{Value, json};

fn with_three_runs() -> Server {
    let server = Server::start(&[]);
    for (name, time) in [("first", 1.0), ("second", 2.0), ("Überlauf", 3.0)] {
        let name = serde_html_form::to_string([("name", name)]).unwrap();
        server.upload(&name, table(time)).expect(201);
    }
    server
}

#[test]
fn an_import_is_relabelled_moved_and_deleted_as_one() {
    let server = Server::start(&[]);
    let log = std::fs::read(repository("demo/clpeak-power9-v100.json")).unwrap();
    server.upload("", &log).expect(201);
    let all = count(&server, "/series");
    server
        .cli(&["imports", "label", "1", "site=lab"])
        .succeeds();
    server
        .cli(&["imports", "move", "1", "--to", "gpus"])
        .succeeds();
    server.cli(&["reimport"]).succeeds();
    assert_eq!(count(&server, "/series?project=gpus&label=site=lab"), all);
    server.upload("project=gpus", &log).expect(200);
    server.upload("", &log).expect(201);
    assert_eq!(
        server.cli(&["imports", "list"]).succeeds().lines().count(),
        2
    );

    server.cli(&["series", "delete", "1,2", "3"]).succeeds();
    assert_eq!(count(&server, "/series?import=1"), all - 3);
    server.cli(&["imports", "delete", "1"]).succeeds();
    let visitor = Visitor::admin(&server);
    let page = visitor.get("/organise?import=2").expect(200);
    visitor.send(&page, "form[data-confirm]", &[]).expect(303);
    assert_eq!(
        [count(&server, "/series"), count(&server, "/imports")],
        [0, 0]
    );
}

#[test]
fn a_change_to_several_runs_is_made_to_all_or_none() {
    let server = with_three_runs();
    server
        .send("DELETE", "/runs?ids=1,9", Value::Null)
        .expect(404);
    server.send("DELETE", "/runs", Value::Null).expect(400);
    server
        .send("PATCH", "/runs?ids=1,2", json!({"name": "same"}))
        .expect(422);
    server.cli(&["runs", "label", "1,3", "cpu=big"]).succeeds();
    assert_eq!(
        [
            count(&server, "/runs"),
            count(&server, "/runs?label=cpu=big")
        ],
        [3, 2]
    );

    let visitor = Visitor::admin(&server);
    let page = visitor.get("/organise?runs=1,2");
    let refused = visitor
        .send(&page, "form:has(textarea)", &[("labels", "cpu big")])
        .expect(400);
    assert_eq!(refused.select("textarea"), ["cpu big"]);
    visitor
        .send(&refused, "form:has(textarea)", &[("labels", "cpu=")])
        .expect(303);
    visitor
        .send(&page, "form:has([name=project])", &[("project", "p")])
        .expect(303);
    assert_eq!(
        [
            count(&server, "/runs?label=cpu=big"),
            count(&server, "/runs?project=p")
        ],
        [1, 2]
    );
}

#[test]
fn an_old_form_undoes_nothing() {
    let server = with_three_runs();
    let visitor = Visitor::admin(&server);
    let opened = visitor.get("/runs/1");
    server
        .send(
            "PATCH",
            "/runs/1",
            json!({"name": "theirs", "labels": {"cpu": "theirs"}}),
        )
        .expect(204);
    let send = |name, labels| {
        visitor.send(
            &opened,
            "form:has(textarea)",
            &[("name", name), ("labels", labels)],
        )
    };
    send("first", "site=mine").expect(303);
    let run = server.json("/runs/1");
    assert_eq!(
        (&run["name"], &run["labels"]),
        (&json!("theirs"), &json!({"cpu": "theirs", "site": "mine"}))
    );
    let refused = send("mine", "").expect(409);
    assert!(refused.select("[role=alert]")[0].contains("\"theirs\""));
    assert_eq!(refused.attribute("[name=name]", "value"), ["mine"]);
}

#[test]
fn an_address_shows_what_is_left() {
    let server = with_three_runs();
    server.send("DELETE", "/runs/1", Value::Null).expect(204);
    for view in ["/compare?", "/compare/loop?row=solve.c:10&", "/roofline?"] {
        let page = server
            .get(&format!("{view}runs=1,2,3&baseline=1"))
            .expect(200);
        assert!(
            page.select(".omission")[0].starts_with("Run 1 is gone"),
            "{view}"
        );
    }
    server.get("/compare?runs=1").expect(404);
    server.get("/api/v1/compare?runs=1,2").expect(404);

    server
        .upload("name=sweep.csv", "n,a,b\n1,1.5,2.5\n2,2.5,3.5\n")
        .expect(201);
    server.send("DELETE", "/series/2", Value::Null).expect(204);
    let notes = server
        .get("/charts?series=1,2&divide=1&by=2")
        .expect(200)
        .select(".omission");
    assert!(
        notes[0].starts_with("Series 2 is gone") && notes[1].contains("ratio cannot be drawn"),
        "{notes:?}"
    );
}

#[test]
fn a_search_finds_any_case_and_takes_no_sign_for_a_pattern() {
    let server = with_three_runs();
    let found = |word: &str| {
        let query = serde_html_form::to_string([("q", word)]).unwrap();
        each(&server.json(&format!("/runs?{query}"))["items"], "id")
    };
    for word in ["überlauf", "ÜBERLAUF", "ü"] {
        assert_eq!(found(word), json!([3]), "{word}");
    }
    for word in ["*", "?", "[a-z]"] {
        assert_eq!(found(word), json!([]), "{word}");
    }
}

#[test]
fn ticks_outlast_a_filter_and_the_oldest_is_the_baseline() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let server = with_three_runs();
    let earlier =
        json!({"name": "earlier", "wall_time_s": 1.0, "measured_at": "2020-01-01T00:00:00Z"});
    server.upload("", document([earlier])).expect(201);
    browser.open(&server.sign_in_link);
    for (filter, id) in [("q=second", 2), ("limit=1", 4), ("q=first", 1)] {
        browser.open(&format!("{}/runs?{filter}", server.url));
        browser.click(&format!("[name=runs][value='{id}']"));
    }
    assert_eq!(
        browser.text("[data-untick]"),
        "Untick all (2 not on this page)"
    );
    browser.click("[data-picked]");
    browser.wait_for_address("/compare?runs=4,1,2");

    browser.open(&format!("{}/runs", server.url));
    browser.click("[formaction]");
    browser.type_in("[name=project]", "moved");
    browser.click("form:has([name=project]) button");
    browser.wait_for_address("project=moved");
    assert_eq!(count(&server, "/runs?project=moved"), 3);
    assert_eq!(browser.text("[data-picked]"), "Compare");
    browser.assert_quiet_console();
}
