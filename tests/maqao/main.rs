//! MAQAO's folders and reports, through `looplens inspect`.

#[path = "../it/support/basics.rs"]
mod basics;

use basics::{Finish, Scratch, each, items, looplens, repository, shared};
use looplens::import::{self, File};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use std::path::Path;

fn inspect(path: &Path) -> Vec<Value> {
    items(&looplens().arg("inspect").arg(path).json()["runs"]).clone()
}

fn cases() -> Option<Vec<(std::path::PathBuf, Value)>> {
    let files = std::fs::read_dir(shared("corpus/maqao")?)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let case = |path: std::path::PathBuf| {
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
        faults.extend((!is_right).then(|| format!("{what} is {found}")))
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
                || wanted.is_empty() && found == "null"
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
        let names: std::collections::BTreeSet<_> =
            runs.iter().map(|run| run["name"].as_str()).collect();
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
            let has_hottest = |run: &&Value| is_near(&run["wall_time_s"], &wanted["wall_time_s"]);
            let loops = items(
                &runs
                    .iter()
                    .find(has_hottest)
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

#[test]
fn an_experiment_joins_its_profile_analysis_and_totals() {
    let run = inspect(&repository("tests/fixtures/maqao/heat_HBM")).remove(0);
    assert_eq!(
        [&run["name"], &run["wall_time_s"], &run["profiled_time_s"]],
        [&json!("heat_HBM"), &json!(12.5), &json!(10.0)]
    );
    let labels = json!({"compiler": "gcc", "compiler_version": "GNU C17 12.2.0", "flags": "-O3 -g", "memory": "HBM", "ranks": "2", "threads": "4", "threads_observed": "9"});
    assert_eq!(run["labels"], labels);
    let figures = [
        "wall_time_s",
        "max_time_s",
        "vec_ratio_pct",
        "speedup_if_vectorized",
    ]
    .map(|field| run["loops"][0][field].as_f64());
    assert_eq!(figures, [Some(6.0), Some(6.25), Some(50.0), Some(4.0)]);
    assert_eq!(each(&run["functions"], "wall_time_s"), json!([7.5, 2.5]));
}

#[test]
fn like_folders_get_names_that_tell_them_apart() {
    let scratch = Scratch::new();
    let profile = std::fs::read(repository(
        "tests/fixtures/maqao/heat_HBM/shared/lprof_run_0/lprof_loops.csv",
    ))
    .unwrap();
    ["all/a/exp", "all/b/exp", "all/other"]
        .iter()
        .for_each(|root| {
            drop(scratch.write(&format!("{root}/shared/lprof/lprof_loops.csv"), &profile))
        });
    assert_eq!(
        each(&json!(inspect(&scratch.path("all"))), "name"),
        json!(["a/exp", "b/exp", "other"])
    );
}

#[test]
fn a_compare_page_counts_columns_to_find_the_run() {
    let runs = inspect(&repository("tests/fixtures/maqao/loops.html"));
    assert_eq!(
        runs.iter()
            .map(|run| each(&run["loops"], "asm_id"))
            .collect::<Value>(),
        json!([["11"], [], ["31", "32"]])
    );
    assert_eq!(
        (
            &runs[2]["name"],
            &runs[2]["loops"][1]["gflops"],
            &runs[2]["loops"][1]["line"]
        ),
        (&json!("icx_DDR"), &json!(7.5), &json!(40))
    );
}

#[test]
fn cut_and_garbled_files_give_no_figure_that_they_do_not_hold() {
    let mut random = StdRng::seed_from_u64(6);
    let mut accepted = 0;
    for fixture in ["heat_HBM", "loops.html", "loops_index.html", "report.txt"] {
        let clean = import::read_path(&repository("tests/fixtures/maqao").join(fixture)).unwrap();
        for _ in 0..300 {
            let mut files: Vec<File> = clean.clone();
            let bytes = &mut files[random.random_range(0..clean.len())].bytes;
            let at = random.random_range(0..bytes.len());
            if random.random() {
                bytes.truncate(at)
            } else {
                bytes[at] = random.random()
            }
            let text: String = files
                .iter()
                .map(|file| String::from_utf8_lossy(&file.bytes).replace(',', ".") + " ")
                .collect();
            let held: Vec<f64> = text
                .split(|letter: char| !letter.is_ascii_digit() && !".eE".contains(letter))
                .filter_map(|word| word.parse().ok())
                .collect();
            let Ok(import) = import::read(files) else {
                continue;
            };
            for run in import.document.runs {
                let of_loops = run.loops.iter().flat_map(|asm| {
                    [
                        asm.wall_time_s,
                        asm.max_time_s,
                        asm.coverage_pct,
                        asm.vec_ratio_pct,
                        asm.gflops,
                    ]
                });
                assert!(
                    of_loops
                        .chain([run.wall_time_s])
                        .flatten()
                        .all(|figure| held.contains(&figure)),
                    "{run:?} from {text}"
                );
            }
            accepted += 1;
        }
    }
    assert!(accepted > 50, "{accepted}");
}

#[test]
fn pruning_and_renaming_neither_lose_nor_double_a_run() {
    let Some(folder) = shared("corpus/maqao/scalability-2026-gfortran") else {
        return;
    };
    let changes: [fn(&str) -> Option<String>; 5] = [
        |path| (!path.contains("/shared/")).then(|| path.into()),
        |path| (!path.contains("/shared/run_")).then(|| path.into()),
        |path| (!path.contains("/lprof_run_1/")).then(|| path.into()),
        |path| Some(path.replace("/RESULTS/", "/results_old/")),
        |path| Some(path.replace("/shared/", "/shared_old/")),
    ];
    for (index, change) in changes.into_iter().enumerate() {
        let files = import::read_path(&folder)
            .unwrap()
            .into_iter()
            .filter_map(|file| {
                Some(File {
                    path: change(&file.path)?,
                    ..file
                })
            });
        let runs = import::read(files.collect()).unwrap().document.runs;
        let threads: Vec<_> = runs
            .iter()
            .map(|run| run.labels.get("threads").map_or("none", String::as_str))
            .collect();
        assert_eq!(threads, ["1", "2", "4", "8"], "change {index}");
    }
}

#[test]
fn a_compare_reports_details_take_its_place() {
    let scratch = Scratch::new();
    let fixture = |name| std::fs::read(repository("tests/fixtures/maqao").join(name)).unwrap();
    scratch.write("cmp/RESULTS/cmp/loops.html", fixture("loops.html"));
    for run in 1..=3 {
        scratch.write(
            &format!("cmp/RESULTS/cmp/detailed/run_{run}/loops_index.html"),
            fixture("loops_index.html"),
        );
    }
    let runs = inspect(&scratch.path("cmp"));
    assert_eq!(
        each(&json!(runs), "name"),
        json!(["run_1", "run_2", "run_3"])
    );
    assert_eq!(
        each(&runs[0]["loops"], "coverage_pct"),
        json!([60.25, 10.5])
    );
}

#[test]
fn a_damaged_workbook_is_refused_or_reads_the_same() {
    let Some(folder) = shared("corpus/maqao/xlsx-2.14-bt-mz") else {
        return;
    };
    let clean = import::read_path(&folder).unwrap();
    let mut random = StdRng::seed_from_u64(8);
    let whole = import::read(clean.clone()).unwrap().document;
    for _ in 0..12 {
        let mut files = clean.clone();
        let at = random.random_range(0..files[0].bytes.len());
        if random.random() {
            files[0].bytes.truncate(at)
        } else {
            files[0].bytes[at] ^= 0x55
        }
        assert!(
            import::read(files).map_or(true, |import| import.document == whole),
            "at {at}"
        );
    }
}
