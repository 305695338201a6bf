use super::{Visitor, count, table};
use crate::{
    jobs::start_agent,
    support::{Scratch, browser::Browser, server::Server},
};

#[test]
fn a_wrong_value_returns_its_form_with_the_cause() {
    let server = Server::start(&[]);
    server.upload("", table(1.0)).expect(201);
    let visitor = Visitor::admin(&server);
    let cases: [(_, _, &[_], _); 4] = [
        (
            "/runs/1",
            "form:has([name=labels])",
            &[("name", "typed"), ("labels", "no sign")],
            "key=value",
        ),
        (
            "/compare?runs=1",
            "form:has([name=from])",
            &[("from", "typed"), ("action", "split")],
            "typed",
        ),
        ("/tokens", "form.card", &[("name", "typed")], "scope"),
        ("/nodes", "form.controls", &[("name", "typed name")], "name"),
    ];
    for (path, form, typed, cause) in cases {
        let again = visitor.send(&visitor.get(path), form, typed);
        assert!(matches!(again.status, 400 | 422), "{path}");
        assert!(again.select("[role=alert]")[0].contains(cause), "{path}");
        let (field, value) = typed[0];
        assert_eq!(
            again.attribute(&format!("{form} [name={field}]"), "value"),
            [value]
        );
    }
    let history = visitor.get("/history?loop=nowhere").expect(400);
    assert_eq!(history.attribute("[name=loop]", "value"), ["nowhere"]);
    let no_grid = visitor.get("/compare/grid?runs=1").expect(400);
    assert!(no_grid.select(".views a").contains(&"Loops".to_owned()));
}

#[test]
fn a_form_that_is_sent_twice_takes_effect_once() {
    let server = Server::start(&[]);
    let home = Scratch::new();
    let _agent = start_agent(&server, &home, &server.token("n1", "node"), "");
    let visitor = Visitor::admin(&server);
    let page = visitor.get("/tokens");
    let create = || {
        visitor
            .send(&page, "form.card", &[("name", "ci"), ("scopes", "read")])
            .select("#created code")
    };
    let (first, second) = std::thread::scope(|scope| {
        let other = scope.spawn(create);
        (create(), other.join().unwrap())
    });
    assert_eq!((first, count(&server, "/tokens")), (second, 2));

    let page = visitor.get("/remeasure");
    let ticked = page.attribute("[name=compilers]", "value").remove(0);
    let launch = |more: &[(&str, &str)]| {
        let usual = [
            ("node", "n1"),
            ("kernels", "spmv"),
            ("flag_sets", "O2"),
            ("variants", "reference"),
            ("memory", "DDR"),
        ];
        visitor.send(&page, "#launch", &[&usual, more].concat())
    };
    assert!(launch(&[]).expect(422).select("[role=alert]")[0].contains("at least one compiler"));
    let wrong = launch(&[("compilers", &ticked), ("grid", "1e3")]).expect(400);
    assert_eq!(wrong.attribute("[name=grid]", "value"), ["1e3"]);
    let other_node = launch(&[("grid", "9"), ("choose_node", "true")]).expect(200);
    assert_eq!(
        other_node.attribute("[name=grid], [name=flag_sets][checked]", "value"),
        ["O2", "9"]
    );
    for _ in 0..2 {
        launch(&[("compilers", &ticked), ("grid", "8"), ("minutes", "3")]).expect(303);
    }
    assert_eq!(count(&server, "/jobs"), 1);
    assert_eq!(server.json("/jobs/1")["time_limit_s"], 180);
}

#[test]
fn a_token_lands_on_what_it_may_see() {
    let server = Server::start(&[]);
    for (scope, home) in [("upload", "/upload"), ("launch", "/jobs")] {
        let visitor = Visitor::with(&server, &server.token(scope, scope));
        assert_eq!(visitor.get("/").header("location"), home);
        assert_eq!(
            visitor.get("/runs").expect(403).attribute("main a", "href"),
            [home]
        );
        visitor.get(home).expect(200);
    }
}

#[test]
fn back_after_signing_out_shows_nothing() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let server = Server::start(&[]);
    server.upload("name=private", table(1.0)).expect(201);
    browser.open(&server.sign_in_link);
    browser.open(&format!("{}/runs", server.url));
    browser.click("form[action$=signout] button");
    browser.wait_for_address("/signin");
    browser.run("history.back()");
    browser.wait_for_address("/runs");
    browser.find("[name=token]");
    assert!(!browser.text("main").contains("private"));
}
