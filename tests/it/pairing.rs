//! Pairing across compilers as an expert would: on made-up runs, and on real experiments.

use crate::{
    support::{Finish, browser::Browser, cells, each, items, looplens, server::Server, shared},
    verdicts::{compare, compare_linked},
};
use serde_json::{Value, json};

fn runs(lists: [Value; 2]) -> Value {
    lists
        .into_iter()
        .zip(["a", "b"])
        .map(|(loops, name)| json!({"name": name, "loops": loops}))
        .collect()
}

fn at(line: u32, time: f64) -> Value {
    json!({"file": "x.c", "line": line, "wall_time_s": time})
}

fn times(comparison: &Value) -> Value {
    items(&comparison["rows"])
        .iter()
        .map(|row| each(&row["cells"], "wall_time_s"))
        .collect()
}

#[test]
fn directories_and_inlined_headers_do_not_matter() {
    let regions = json!([
        {"file": "random.tcc", "first": 3370, "last": 3370},
        {"file": "bsm.cxx", "first": 106, "last": 109},
    ]);
    let inlined =
        json!([{"file": "random.tcc", "line": 3370, "regions": regions, "wall_time_s": 4}]);
    let comparison = compare(
        &runs([
            inlined,
            json!([{"file": "/build/b/bsm.cxx", "line": 107, "wall_time_s": 2}]),
        ]),
        0,
    );
    assert_eq!(
        each(cells(&comparison, "bsm.cxx", 106), "wall_time_s"),
        json!([4.0, 2.0])
    );
}

#[test]
fn two_files_of_one_name_stay_apart() {
    for field in ["module", "function"] {
        let asm = |origin: &str, time: f64| {
            json!({
                "file": "utils.c",
                "line": 10,
                field: origin,
                "wall_time_s": time,
            })
        };
        let comparison = compare(
            &runs([
                json!([asm("one", 8.0), asm("two", 1.0)]),
                json!([asm("two", 7.0), asm("one", 3.0)]),
            ]),
            0,
        );
        assert_eq!(
            times(&comparison),
            json!([[8.0, 3.0], [1.0, 7.0]]),
            "{field}"
        );
    }
}

#[test]
fn without_debug_information_loops_pair_by_function() {
    let located = json!([
        {"file": "x.c", "line": 5, "function": "f._omp_fn.0", "wall_time_s": 6},
        {"function": "g", "wall_time_s": 1},
    ]);
    let bare = json!([
        {"function": "f.extracted", "wall_time_s": 2},
        {"function": "f.extracted", "wall_time_s": 1},
        {"function": "g_", "wall_time_s": 1},
    ]);
    let comparison = compare(&runs([located, bare]), 0);
    assert_eq!(times(&comparison), json!([[6.0, 3.0], [1.0, 1.0]]));
    assert!(
        items(&comparison["rows"])
            .iter()
            .all(|row| row["cells"][1]["paired_by"] == "function")
    );
}

#[test]
fn links_move_join_and_split() {
    let spot = |line: u32| json!({"file": "x.c", "line": line});
    let link =
        |action: &str, from, to| json!({"action": action, "from": spot(from), "to": spot(to)});
    let edited = runs([
        json!([at(10, 8.0), at(40, 2.0)]),
        json!([at(40, 8.0), at(70, 2.0)]),
    ]);
    assert_eq!(
        times(&compare_linked(
            &edited,
            0,
            json!([link("move", 40, 10), link("move", 70, 40)])
        )),
        json!([[8.0, 8.0], [2.0, 2.0]])
    );

    let peeled = runs([json!([at(10, 8.0), at(40, 2.0)]), json!([at(10, 9.0)])]);
    assert_eq!(
        times(&compare_linked(&peeled, 0, json!([link("join", 40, 10)]))),
        json!([[10.0, 9.0]])
    );

    let spanning = |first: u32, time: f64| {
        json!({
            "regions": [{"file": "x.c", "first": first, "last": 20}],
            "wall_time_s": time,
        })
    };
    let fused = runs([0, 1].map(|_| json!([spanning(10, 8.0), spanning(12, 2.0)])));
    assert_eq!(times(&compare(&fused, 0)), json!([[10.0, 10.0]]));
    assert_eq!(
        times(&compare_linked(
            &fused,
            0,
            json!([{"action": "split", "at": spot(12)}])
        )),
        json!([[8.0, 8.0], [2.0, 2.0]])
    );
}

#[test]
fn a_link_made_in_the_browser_holds_for_the_projects_later_runs() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let server = Server::start(&[]);
    let upload = |project: &str, time: f64| {
        let document = json!({
            "format": "looplens/1",
            "runs": runs([json!([at(10, 8.0)]), json!([at(40, time)])]),
        });
        server
            .upload(&format!("project={project}"), document.to_string())
            .expect(201);
    };
    upload("p", 4.0);
    browser.open(&server.sign_in_link);
    browser.open(&format!("{}/compare?runs=1,2", server.url));
    browser.click("#links summary");
    browser.type_in("[name=from]", "x.c:40");
    browser.type_in("[name=to]", "x.c:10");
    browser.click("#links button");
    assert!(browser.text(".loop td.faster").contains("2.0× faster"));

    // The first run of this upload is known already.
    upload("p", 2.0);
    upload("other", 2.0);
    assert_eq!(
        times(
            &server
                .cli(&["compare", "--runs", "1,3", "--format", "json"])
                .json()
        ),
        json!([[8.0, 2.0]])
    );
    assert_eq!(items(&server.json("/compare?runs=4,5")["rows"]).len(), 2);
    browser.click("#links .plain");
    browser.find("#links:not([open])");
    assert_eq!(items(&server.json("/compare?runs=1,2")["rows"]).len(), 2);
}

#[test]
fn estimates_are_shown_with_the_seconds_that_they_would_save() {
    let server = Server::start(&[]);
    let loops = json!([
        {
            "file": "x.c",
            "line": 1,
            "wall_time_s": 8,
            "speedup_if_vectorized": 4,
            "speedup_if_no_scalar_integer": 1,
        },
    ]);
    server
        .upload(
            "",
            json!({"format": "looplens/1", "runs": [{"name": "a", "loops": loops}]}).to_string(),
        )
        .expect(201);
    assert_eq!(
        server.get("/compare?runs=1").select(".why"),
        ["MAQAO estimates 4.0× (−6.00 s) if fully vectorized."]
    );
}

pub fn real(cases: &[&str]) -> Option<Value> {
    let paths: Option<Vec<_>> = cases
        .iter()
        .map(|case| shared(&format!("corpus/maqao/{case}")))
        .collect();
    Some(
        looplens()
            .args(["compare", "--format", "json"])
            .args(paths?)
            .json(),
    )
}

fn run_named(comparison: &Value, part: &str) -> usize {
    items(&comparison["runs"])
        .iter()
        .position(|run| run["name"].as_str().unwrap().contains(part))
        .unwrap()
}

fn row_with(comparison: &Value, line: u32) -> &Value {
    let has_it = |row: &&Value| {
        items(&row["cells"])
            .iter()
            .flat_map(|cell| items(&cell["loops"]))
            .any(|asm| asm["line"] == line)
            && row["outer"] == false
    };
    items(&comparison["rows"]).iter().find(has_it).unwrap()
}

#[test]
fn aoccs_hot_loops_find_their_partners_under_gfortran_and_a_real_22x_stands() {
    let Some(comparison) = real(&["oneview-2026-aocc", "oneview-2026-gfortran"]) else {
        return;
    };
    let mut rows: Vec<&Value> = items(&comparison["rows"]).iter().collect();
    rows.sort_by(|a, b| {
        b["cells"][0]["wall_time_s"]
            .as_f64()
            .partial_cmp(&a["cells"][0]["wall_time_s"].as_f64())
            .unwrap()
    });
    assert!(
        rows[..4]
            .iter()
            .all(|row| row["cells"][1]["speedup"].is_number())
    );
    let cell = &row_with(&comparison, 1122)["cells"][1];
    let ratio = cell["speedup"].as_f64().unwrap();
    assert_eq!(
        cell["verdict"],
        if ratio > 1.0 { "faster" } else { "slower" }
    );
    assert!((21.0..23.5).contains(&ratio.max(1.0 / ratio)), "{ratio}");
}

#[test]
fn thread_activity_fakes_no_gain_between_icpx_and_clang() {
    let Some(comparison) = real(&["oneview-2026-icpx-clang-pair"]) else {
        return;
    };
    let is_hot = |row: &&Value| {
        items(&row["cells"])
            .iter()
            .any(|cell| cell["coverage_pct"].as_f64() > Some(1.0))
    };
    let changed = items(&comparison["rows"])
        .iter()
        .filter(is_hot)
        .filter(|row| {
            ["faster", "slower"]
                .iter()
                .any(|verdict| row["cells"][1]["verdict"] == *verdict)
        });
    assert_eq!(changed.collect::<Vec<_>>(), [row_with(&comparison, 479)]);
}

#[test]
fn our_comparison_of_two_folders_agrees_with_maqaos_own_page() {
    let Some(ours) = real(&["oneview-2026-icpx-clang-pair"]) else {
        return;
    };
    let Some(page) = real(&["compare-2026-icpx-clang"]) else {
        return;
    };
    let loops = |comparison: &Value, run: usize| -> Vec<Value> {
        items(&comparison["rows"])
            .iter()
            .flat_map(|row| items(&row["cells"][run]["loops"]).clone())
            .collect()
    };
    let mut checked = 0;
    for (theirs, name) in ["intel", "clang"].map(|name| (run_named(&page, name), name)) {
        let own = loops(&ours, run_named(&ours, name));
        for stated in loops(&page, theirs)
            .iter()
            .filter(|asm| asm["line"].is_number())
        {
            let found = own
                .iter()
                .find(|asm| {
                    asm["asm_id"] == stated["asm_id"]
                        && asm["module"].as_str().unwrap().starts_with("mg_")
                })
                .unwrap();
            for field in [
                "max_time_s",
                "wall_time_s",
                "coverage_pct",
                "vec_ratio_pct",
                "vec_len_use_pct",
            ] {
                let a = found[field].as_f64().unwrap_or(0.0);
                let b = stated[field].as_f64().unwrap_or(0.0);
                assert!(
                    (a - b).abs() < 0.0101,
                    "{name}, loop {}: {field} is {a}, and MAQAO says {b}",
                    stated["asm_id"]
                );
            }
            checked += 1;
        }
    }
    assert!(checked >= 20, "{checked}");
}

#[test]
fn no_two_repetitions_of_one_program_are_told_apart() {
    let Some(folder) = shared("corpus/maqao/stability-2.21-icx") else {
        return;
    };
    let profiles = walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_name() == "lprof_loops.csv");
    let runs: Vec<Value> = profiles
        .map(|entry| looplens().arg("inspect").arg(entry.path()).json()["runs"][0].take())
        .collect();
    assert_eq!(runs.len(), 31);
    for baseline in 0..runs.len() {
        let comparison = compare(&json!(runs), baseline);
        let mut verdicts = items(&comparison["rows"])
            .iter()
            .flat_map(|row| items(&row["cells"]))
            .map(|cell| &cell["verdict"]);
        assert!(
            verdicts.all(|verdict| verdict != "faster" && verdict != "slower"),
            "against repetition {baseline}"
        );
    }
}

#[test]
fn libm_outside_loops_explains_gccs_gap() {
    let Some(comparison) = real(&["oneview-2.16-three-compilers"]) else {
        return;
    };
    let gcc = run_named(&comparison, "gcc");
    let largest = &comparison["outside_loops"][0];
    assert_eq!(largest["module"], "libm");
    let share = largest["times_s"][gcc].as_f64().unwrap()
        / comparison["runs"][gcc]["profiled_time_s"].as_f64().unwrap();
    assert!((0.75..0.85).contains(&share), "{share}");
}

#[test]
fn lone_profiles_fake_no_change_of_the_whole_run() {
    let Some(folder) = shared("corpus/maqao/oneview-2026-icpx-clang-pair") else {
        return;
    };
    let profiles = walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_name() == "lprof_loops.csv");
    let comparison = looplens()
        .args(["compare", "--format", "json"])
        .args(profiles.map(|entry| entry.into_path()))
        .json();
    assert_eq!(comparison["runs"][1]["verdict"], "unclear");
}
