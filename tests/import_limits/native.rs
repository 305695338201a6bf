//! Native JSON is refused before anything is built, so its text is all the memory that it takes.

use crate::{
    assert_path_refused, assert_refused,
    basics::{Scratch, read},
    list, numbered,
};
use looplens::{import::check_json_limits, model::WarningKind};

/// Room for the text, but not for the lists in it.
const MEBIBYTES: usize = 128;

fn document(members: &str) -> String {
    format!(r#"{{"format": "looplens/1", {members}}}"#)
}

fn run(members: &str) -> String {
    document(&format!(r#""runs": [{{"name": "r", {members}}}]"#))
}

fn loops(count: usize) -> String {
    run(&format!(
        r#""loops": [{}]"#,
        list(r#"{"max_time_s":1}"#, count)
    ))
}

fn one_loop(members: &str) -> String {
    run(&format!(r#""loops": [{{"max_time_s": 1, {members}}}]"#))
}

fn points(items: &str) -> String {
    document(&format!(
        r#""series": [{{"name": "s", "points": [{items}]}}]"#
    ))
}

#[test]
fn every_list_has_its_limit() {
    let member =
        |key: &str, item: &str, count: usize| format!(r#""{key}": [{}]"#, list(item, count));
    let refused = |text: String, limit: &str| {
        assert_refused(text, MEBIBYTES, &format!("the limit is {limit} an upload"))
    };
    refused(loops(2_000_000), "1000000 loops");
    refused(
        document(&member("runs", r#"{"name":"r"}"#, 1_000_000)),
        "2000 runs",
    );
    refused(
        document(&member("series", r#"{"name":"s"}"#, 1_000_000)),
        "10000 series",
    );
    refused(points(&list(r#"{"x":1}"#, 3_000_000)), "1000000 points");
    refused(
        run(&member("functions", r#"{"name":""}"#, 2_000_001)),
        "2000000 functions",
    );
    refused(
        one_loop(&member("regions", "{}", 5_000_001)),
        "5000000 regions",
    );
    refused(
        one_loop(&member("samples_s", "1", 20_000_001)),
        "20000000 samples",
    );
    refused(
        run(&member("warnings", r#""""#, 8_000_000)),
        "100000 warnings",
    );
    refused(
        run(&member("command", r#""a""#, 4_000_000)),
        "1000000 words of commands",
    );
    let labels = numbered(1_500_000, |key| format!(r#""{key}":"v","#));
    refused(
        run(&format!(r#""labels": {{{labels} "a": "b"}}"#)),
        "1000000 labels",
    );
}

#[test]
fn the_files_of_an_upload_count_together() {
    let scratch = Scratch::new();
    for name in ["all/a.json", "all/b.json"] {
        scratch.write(name, loops(600_000));
    }
    let expected = "all/b.json: the limit is 1000000 loops";
    assert_path_refused(&scratch.path("all"), MEBIBYTES, expected);
}

#[test]
fn a_list_in_place_of_a_single_value_is_not_built() {
    let long = list("1", 8_000_000);
    assert_refused(
        one_loop(&format!(r#""asm_id": [{long}]"#)),
        MEBIBYTES,
        "a text or a number as asm_id",
    );
    assert_refused(
        points(&format!(r#"{{"x": [{long}]}}"#)),
        MEBIBYTES,
        "a number or a text as a point's x",
    );
    let error = read("f", document(r#""runs": [["r", {}]]"#)).unwrap_err();
    assert!(
        error.starts_with("f, line 1: expected an object"),
        "{error}"
    );
}

#[test]
fn a_document_is_found_within_other_objects() {
    let check = |inner: &str| {
        let report = format!(r#"{{"attempt": 1, "outcome": {{"done": {inner}}}}}"#);
        check_json_limits("the result", report.as_bytes())
    };
    check(&loops(3)).unwrap();
    let error = check(&loops(1_000_001)).unwrap_err();
    assert!(error.too_large);
    assert_eq!(
        error.to_string(),
        "the result: the limit is 1000000 loops an upload; split it"
    );
    // serde would read these as a document's fields in their order.
    assert!(
        !check(r#"["looplens/1", [{"name": "r"}]]"#)
            .unwrap_err()
            .too_large
    );
}

#[test]
fn long_real_lists_and_unknown_ones_are_accepted() {
    let regions = list(r#"{"file": "a.c", "first": 1, "last": 2}"#, 100_000);
    let unknown = list("{}", 3_000);
    let members = format!(r#""asm_id": 7, "regions": [{regions}], "own": {{"runs": [{unknown}]}}"#);
    let document = read("f", one_loop(&members)).unwrap();
    let asm = &document.runs[0].loops[0];
    assert_eq!(asm.regions.len(), 100_000);
    assert_eq!(asm.asm_id.as_deref(), Some("7"));
}

#[test]
fn an_impossible_sample_period_or_command_is_refused() {
    for (member, expected) in [
        (r#""sample_period_s": 0"#, "sample_period_s is 0"),
        (r#""sample_period_s": -0.005"#, "cannot be negative"),
        (r#""command": ["", "a"]"#, "its program, is empty"),
        (r#""command": ["a\u0000"]"#, "NUL"),
    ] {
        let error = read("f", run(member)).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
    let possible = r#""sample_period_s": 0.001, "command": ["sh", "-c", "a\nb", ""]"#;
    assert_eq!(read("f", run(possible)).unwrap().runs[0].command.len(), 4);
}

#[test]
fn warnings_without_kinds_get_one_each() {
    let members = r#""wall_time_s": 1, "warnings": ["a", "b"], "warning_kinds": ["sampling"]"#;
    let document = read("f", run(members)).unwrap();
    assert_eq!(
        document.runs[0].warning_kinds,
        [WarningKind::Sampling, WarningKind::Other]
    );
}
