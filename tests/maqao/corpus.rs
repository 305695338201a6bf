//! Real experiments against their expected values.

use crate::{
    basics::{each, items, shared},
    inspect,
};
use serde_json::{Value, json};
use std::{collections::BTreeSet, path::PathBuf};

/// Each experiment's folder, with what is expected of it.
fn cases() -> Option<Vec<(PathBuf, Value)>> {
    let files = std::fs::read_dir(shared("corpus/maqao")?)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let case = |path: PathBuf| {
        let folder = path.to_str()?.strip_suffix(".expected.json")?.into();
        Some((
            folder,
            serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap(),
        ))
    };
    Some(files.filter_map(case).collect())
}

fn is_near(found: &Value, expected: &Value) -> bool {
    expected
        .as_f64()
        .zip(found.as_f64())
        .map_or(found.is_null() && expected.is_null(), |(a, b)| {
            (a - b).abs() < 0.0101
        })
}

/// Ids are texts in native JSON, and numbers in the expected files.
fn has_id(asm: &Value, expected: &Value) -> bool {
    asm["asm_id"].as_str().and_then(|id| id.parse().ok()) == expected["asm_id"].as_u64()
}

/// Every way in which a run differs from what is expected of it.
fn faults(run: &Value, expected: &Value) -> Vec<String> {
    let mut faults = Vec::new();
    let mut check = |what: &str, is_right: bool, found: &Value| {
        if !is_right {
            faults.push(format!("{what} is {found}"));
        }
    };
    for field in ["wall_time_s", "profiled_time_s"] {
        // An unstated profiled time is worked out, and comes with its error.
        let is_derived = expected[field].is_null() && run["profiled_time_error_s"].is_number();
        check(
            field,
            is_derived || is_near(&run[field], &expected[field]),
            &run[field],
        );
    }
    let cpu = if expected["cpu"].is_null() {
        "uarch"
    } else {
        "cpu"
    };
    for (label, field) in [
        ("compiler_version", "compiler"),
        ("flags", "flags"),
        ("cpu", cpu),
        ("ranks", "processes"),
        ("threads_observed", "threads"),
    ] {
        let text = |value: &Value| {
            value
                .as_str()
                .map_or(value.to_string(), str::to_owned)
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        };
        let found = text(&run["labels"][label]);
        let wanted = text(&expected[field]);
        // The expected flags of a program with several modules run on into the next module's.
        check(
            label,
            found == wanted
                || (wanted.is_empty() && found == "null")
                || wanted.starts_with(&format!("{found} + ")),
            &run["labels"][label],
        );
    }
    check(
        "the loop count",
        expected["loop_count"] == items(&run["loops"]).len(),
        &json!(items(&run["loops"]).len()),
    );
    for top in items(&expected["top"]) {
        let is_it = |asm: &&Value| {
            has_id(asm, top)
                && asm["module"] == top["module"]
                && is_near(&asm["coverage_pct"], &top["coverage_pct"])
        };
        let asm = items(&run["loops"])
            .iter()
            .find(is_it)
            .unwrap_or(&Value::Null);
        let what = |field: &str| format!("{field} of loop {}", top["asm_id"]);
        for field in [
            "max_time_s",
            "wall_time_s",
            "coverage_pct",
            "vec_ratio_pct",
            "vec_len_use_pct",
            "gflops",
            "line",
        ] {
            check(&what(field), is_near(&asm[field], &top[field]), &asm[field]);
        }
        for field in ["file", "function"] {
            check(&what(field), asm[field] == top[field], &asm[field]);
        }
        let level = |value: &Value| {
            value
                .as_str()
                .map(|name| name.to_lowercase().replace('_', ""))
        };
        check(
            &what("level"),
            level(&asm["level"]) == level(&top["level"]),
            &asm["level"],
        );
    }
    faults
}

#[test]
fn every_real_case_reads_as_expected() {
    let Some(cases) = cases() else { return };
    assert_eq!(cases.len(), 20);
    let mut all = Vec::new();
    for (folder, expected) in cases {
        let runs = inspect(&folder);
        let expected = items(&expected["runs"]);
        if runs[0]["samples_s"]
            .as_array()
            .is_some_and(|samples| !samples.is_empty())
        {
            assert_eq!(
                (runs.len(), &runs[0]["samples_s"]),
                (1, &each(&json!(expected), "wall_time_s"))
            );
            let hottest: Value = expected
                .iter()
                .map(|run| run["top"][0]["wall_time_s"].clone())
                .collect();
            assert_eq!(runs[0]["loops"][0]["samples_s"], hottest);
            continue;
        }
        assert_eq!(runs.len(), expected.len(), "{folder:?}");
        let names: BTreeSet<_> = runs.iter().map(|run| run["name"].as_str()).collect();
        assert_eq!(names.len(), runs.len(), "{folder:?}");
        for wanted in expected {
            let closest = runs
                .iter()
                .map(|run| faults(run, wanted))
                .min_by_key(Vec::len)
                .unwrap();
            all.extend(closest.into_iter().map(|fault| {
                format!(
                    "{:?}, {}: {fault}",
                    folder.file_name().unwrap(),
                    wanted["name"]
                )
            }));
        }
    }
    assert!(all.is_empty(), "{}", all.join("\n"));
}

#[test]
fn the_pages_alone_give_the_same_hot_loops() {
    let Some(cases) = cases() else { return };
    let mut checked = 0;
    for (folder, expected) in cases {
        let pages = walkdir::WalkDir::new(&folder)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_name() == "loops_index.html");
        let runs: Vec<Value> = pages
            .flat_map(|page| inspect(page.path().parent().unwrap()))
            .collect();
        for wanted in items(&expected["runs"])
            .iter()
            .filter(|run| run["loop_count_html"].as_u64() > Some(0))
        {
            let is_that_run = |run: &&Value| is_near(&run["wall_time_s"], &wanted["wall_time_s"]);
            let loops = items(
                &runs
                    .iter()
                    .find(is_that_run)
                    .unwrap_or_else(|| panic!("{folder:?}"))["loops"],
            );
            let hottest = loops
                .iter()
                .find(|asm| has_id(asm, &wanted["top"][0]))
                .unwrap();
            assert!(
                ["wall_time_s", "coverage_pct", "vec_ratio_pct"]
                    .iter()
                    .all(|field| is_near(&hottest[field], &wanted["top"][0][field])),
                "{folder:?}: {hottest}"
            );
            checked += 1;
        }
    }
    assert!(checked >= 20, "{checked}");
}

#[test]
fn scaling_runs_carry_the_counts_that_were_asked_for() {
    for (case, label, counts) in [
        ("2026-gfortran", "threads", json!(["1", "2", "4", "8"])),
        ("2.15-bt-mz-mpi", "ranks", json!(["1", "2", "4"])),
    ] {
        let Some(folder) = shared(&format!("corpus/maqao/scalability-{case}")) else {
            return;
        };
        assert_eq!(
            inspect(&folder)
                .iter()
                .map(|run| run["labels"][label].clone())
                .collect::<Value>(),
            counts
        );
    }
}
