//! History: its lines, the loop that it follows, and its agreement with every other view.

use crate::support::{
    Finish, items,
    runs::{normal, upload},
    server::{Answer, Server},
    shared,
};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

/// Each line's name and times.
fn lines(page: &Answer) -> Vec<(String, Value)> {
    let chart: Value = serde_json::from_str(&page.attribute(".chart", "data-chart")[0]).unwrap();
    items(&chart["data"])
        .iter()
        .map(|line| (line["name"].as_str().unwrap().to_owned(), line["y"].clone()))
        .collect()
}

fn changes(page: &Answer) -> Vec<String> {
    page.select("#changes .badge")
}

fn in_step(file: &str, line: u32, time: f64) -> Value {
    json!({"file": file, "line": line, "function": "step", "wall_time_s": time})
}

#[test]
fn a_fragment_is_never_drawn_and_the_sound_run_always_is() {
    let server = Server::start(&["--demo"]);
    for by in ["", "compiler", "memory"] {
        let page = server.get(&format!("/history?project=amg&loop=ams.c:3672&by={by}"));
        let mut times: Vec<f64> = lines(&page)
            .iter()
            .flat_map(|(_, times)| items(times).clone())
            .map(|it| it.as_f64().unwrap())
            .collect();
        times.sort_by(f64::total_cmp);
        assert!(times.len() == 4 && times[0] > 2.0, "by {by}: {times:?}");
        assert!(
            page.select(".omitted")[0].contains("gcc_2_DDR and gcc_1_HBM"),
            "by {by}"
        );
    }
}

#[test]
fn commits_in_file_names_make_one_line() {
    let server = Server::start(&[]);
    // One commit in 27 has no letter.
    let commits = [
        "3fa9c01", "9b1e77d", "4471902", "c0ffee1", "ab12cd3", "77e0a4b",
    ];
    for (index, commit) in commits.iter().enumerate() {
        let time = if index < 4 { 10.0 } else { 13.0 } + index as f64 / 100.0;
        let csv = format!("file,line,wall_time_s,coverage_pct\na.c,1,{time:.2},100.00\n");
        server
            .upload(&format!("project=p&name=gcc_{commit}.csv"), csv)
            .expect(201);
    }
    let page = server.get("/history?project=p&loop=a.c:1");
    assert_eq!(lines(&page).len(), 1);
    assert_eq!(changes(&page), ["▼ 1.30× slower"]);
}

#[test]
fn optimisation_levels_in_file_names_make_a_line_each() {
    let server = Server::start(&[]);
    for (level, time) in [("O2", 10), ("O3", 5)] {
        for revision in 101..104 {
            let csv = format!("file,line,wall_time_s\na.c,1,{time}.0{revision}\n");
            let query = format!("project=p&name=gcc_{level}_r{revision}.csv");
            server.upload(&query, csv).expect(201);
        }
    }
    let page = server.get("/history?project=p&loop=a.c:1");
    assert_eq!(lines(&page).len(), 2);
    assert!(changes(&page).is_empty());
}

#[test]
fn stated_labels_and_those_that_take_turns_split_lines() {
    let flags = ["-O2 -g -I/ci/N -DHASH=N", "-O3 -g -I/ci/N -DHASH=N"];
    for (key, values, titles) in [
        ("cpu", ["Zen", "Xeon"], ["Zen", "Xeon"]),
        ("flags", flags, ["-O2", "-O3"]),
        ("blas", ["mkl", "blis"], ["mkl", "blis"]),
    ] {
        let server = Server::start(&[]);
        upload(
            &server,
            (0..8).map(|index: usize| {
                let commit = (index / 2).to_string();
                let labels =
                    json!({key: values[index % 2].replace('N', &commit), "pipeline": commit});
                json!({"name": "r", "labels": labels, "wall_time_s": 10 + index % 2 * 5})
            }),
        );
        let page = server.get("/history?project=p");
        assert_eq!(
            Vec::from_iter(lines(&page).into_iter().map(|(title, _)| title)),
            titles
        );
        assert_eq!(changes(&page), [""; 0], "{key}");
    }
}

#[test]
fn an_outer_loop_has_a_history_of_its_own() {
    let server = Server::start(&[]);
    upload(
        &server,
        [1.0, 2.0].map(|outer| {
            let asm = |level, time| {
                json!({"file": "a.c", "line": 5, "level": level,
            "wall_time_s": time})
            };
            json!({"name": "r", "loops": [asm("innermost", 9.0), asm("outermost", outer)]})
        }),
    );
    for (row, times) in [("a.c:5o", json!([1.0, 2.0])), ("a.c:5", json!([9.0, 9.0]))] {
        let tabs = server
            .get(&format!("/compare/loop?runs=1,2&row={row}"))
            .attribute(".views a", "href");
        assert_eq!(lines(&server.get(tabs.last().unwrap()))[0].1, times);
    }
}

#[test]
fn a_loop_is_followed_as_it_drifts_onto_its_neighbours_lines_and_into_another_file() {
    let server = Server::start(&[]);
    upload(
        &server,
        (0..12).map(|commit| {
            let file = if commit < 7 { "step.c" } else { "advance.c" };
            let loops = [(20, 2.0), (26, 5.0), (40, 3.0)]
                .map(|(line, time)| in_step(file, line + 2 * commit, time));
            json!({"name": format!("c{commit}"), "loops": loops})
        }),
    );
    for asked in ["step.c:20", "advance.c:42"] {
        let page = server.get(&format!("/history?project=p&loop={asked}"));
        assert_eq!(lines(&page)[0].1, json!(vec![2.0; 12]), "{asked}");
        assert_eq!(changes(&page), [""; 0]);
    }
}

#[test]
fn runs_without_the_loop_are_named() {
    let server = Server::start(&[]);
    let run = |(name, file)| {
        json!({"name": name, "loops": [{"file": file, "line": 1,
        "wall_time_s": 1}]})
    };
    upload(
        &server,
        [("first", "a.c"), ("second", "b.c"), ("third", "a.c")].map(run),
    );
    let page = server.get("/history?project=p&loop=a.c:1");
    assert_eq!(
        page.select(".omitted"),
        ["⚠ This loop was not found with certainty in 1 run: second."]
    );
}

/// Holds each verdict of a loop's history against the comparison that it links to. Gives them.
fn verdicts_checked_against_compare(server: &Server, first: i64, row: Option<&str>) -> Vec<String> {
    let view = row.map_or(format!("/compare?runs={first}"), |row| {
        format!("/compare/loop?runs={first}&row={row}")
    });
    let tabs = server.get(&view).expect(200).attribute(".views a", "href");
    let page = server
        .get(&format!("{}&by=step", tabs.last().unwrap()))
        .expect(200);
    let badges = page.attribute("#latest td:last-child .badge", "class");
    let titles = page.attribute("#latest td:last-child .badge", "title");
    let links = page.attribute("#latest td:last-child:has(.badge) a", "href");
    let ids = row.map(|key| {
        server.json(&format!("/compare?runs={first}"))["rows"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["key"] == key)
            .unwrap()["cells"][0]["loops"][0]["asm_id"]
            .clone()
    });
    let mut verdicts = Vec::new();
    for ((badge, title), link) in badges.iter().zip(titles).zip(links) {
        let comparison = server.json(&link);
        let holds_it = |row: &&Value| {
            items(&row["cells"][1]["loops"])
                .iter()
                .any(|asm| Some(&asm["asm_id"]) == ids.as_ref())
        };
        let judged = match row {
            Some(_) => &items(&comparison["rows"]).iter().find(holds_it).unwrap()["cells"][1],
            None => &comparison["runs"][1],
        };
        let verdict = judged["verdict"].as_str().unwrap();
        assert_eq!(
            *badge,
            format!("badge {verdict}"),
            "{row:?} in {link}: {title}"
        );
        assert!(
            title.starts_with(judged["reason"].as_str().unwrap_or_default()),
            "{row:?} in {link}: {title}"
        );
        verdicts.push(verdict.to_owned());
    }
    verdicts
}

/// Two nests in two files, with every kind of trouble that a rule looks for.
fn troubled_run(random: &mut StdRng, step: u32) -> Value {
    let repeats = [0, 0, 2, 5][random.random_range(0..4)];
    let shift = random.random_range(0..3) * 7;
    let mut loops = Vec::new();
    for (id, (file, first, last, level)) in [
        ("a.c", 10, 30, "outermost"),
        ("a.c", 14, 17, "innermost"),
        ("a.c", 22, 29, "innermost"),
        ("b.c", 5, 9, "single"),
    ]
    .into_iter()
    .enumerate()
    {
        let time = 4.0 * [1.0, 1.0, 1.0, 1.4, 0.7, 0.02][random.random_range(0..6)];
        let max_time = if random.random_bool(0.2) { 6.0 } else { time };
        let samples = Vec::from_iter((0..repeats).map(|_| time * (1.0 + 0.01 * normal(random))));
        let regions = json!([{"file": file, "first": first + shift, "last": last + shift}]);
        // With both inner loops missing in turns, nothing could tell them apart.
        if step == 0 || id == 1 || random.random_bool(0.9) {
            loops.push(json!({
                "asm_id": id, "function": file, "regions": regions, "level": level,
                "wall_time_s": time, "max_time_s": max_time, "samples_s": samples,
            }));
        }
    }
    let listed: f64 = loops
        .iter()
        .map(|asm| asm["wall_time_s"].as_f64().unwrap())
        .sum();
    json!({
        "name": format!("r{step}"),
        "labels": {"step": step.to_string()},
        "profiled_time_s": listed + [0.5, 0.5, 9.0][random.random_range(0..3)],
        "ending": {"status": i32::from(random.random_bool(0.08))},
        "loops": loops,
    })
}

#[test]
fn history_and_compare_give_one_verdict_for_each_pair() {
    let server = Server::start(&[]);
    let mut random = StdRng::seed_from_u64(4);
    upload(&server, (0..40).map(|step| troubled_run(&mut random, step)));
    let rows = server.json("/compare?runs=1")["rows"].take();
    let keys = items(&rows)
        .iter()
        .map(|row| row["key"].as_str())
        .chain([None]);
    let verdicts: Vec<String> = keys
        .flat_map(|key| verdicts_checked_against_compare(&server, 1, key))
        .collect();
    assert!(verdicts.len() > 150, "{}", verdicts.len());
    for verdict in ["faster", "slower", "same", "unclear", "not_comparable"] {
        assert!(
            verdicts.iter().any(|found| found == verdict),
            "no pair is {verdict}"
        );
    }
}

#[test]
fn the_grid_and_scaling_give_the_verdict_of_each_pair_alone() {
    let server = Server::start(&[]);
    let mut random = StdRng::seed_from_u64(5);
    let mut checked = 0;
    for first in (1..40).step_by(4) {
        upload(
            &server,
            (0..4).map(|index| {
                let mut run = troubled_run(&mut random, 0);
                run["labels"] = json!({"compiler": (index / 2).to_string(),
                "threads": (1 + index % 2).to_string()});
                run
            }),
        );
        let [a, b, c, d] = [0, 1, 2, 3].map(|index| first + index);
        let alone = |base: i64, other: i64| {
            let rows =
                server.json(&format!("/compare?runs={base},{other}&filter=b.c"))["rows"].take();
            rows[0]["cells"][1]["verdict"].as_str().unwrap().to_owned()
        };
        let key = server.json(&format!("/compare?runs={a}&filter=b.c"))["rows"][0]["key"].take();
        let grid = server.get(&format!(
            "/compare/grid?runs={a},{b},{c},{d}&row={}",
            key.as_str().unwrap()
        ));
        let badges = grid.attribute(".effects .badge", "class");
        if badges.len() == 4 {
            assert_eq!(
                badges,
                [(a, c), (b, d), (a, b), (c, d)]
                    .map(|(base, other)| format!("badge {}", alone(base, other)))
            );
            checked += 1;
        }
        let scaling = server.get(&format!("/compare/scaling?runs={b},{a}"));
        let position = scaling
            .select("tbody th")
            .iter()
            .position(|title| title.starts_with("b.c"));
        if let Some(row) = position {
            assert_eq!(
                scaling.attribute("tbody td:last-child", "data-verdict")[row],
                alone(a, b)
            );
            checked += 1;
        }
    }
    assert!(checked >= 10, "{checked}");
}

#[test]
fn real_scalability_runs_agree_in_history_and_keep_their_hot_loops_in_scaling() {
    for case in [
        "scalability-2.15-bt-mz-mpi",
        "scalability-2.21-neoverse-v2",
        "scalability-2026-gfortran",
    ] {
        let Some(folder) = shared(&format!("corpus/maqao/{case}")) else {
            return;
        };
        let server = Server::start(&[]);
        let count = server
            .cli(&["upload"])
            .arg(folder)
            .succeeds()
            .lines()
            .count();
        let ids = Vec::from_iter((1..=count).map(|id| id.to_string())).join(",");
        let scaling = server
            .get(&format!("/compare/scaling?runs={ids}"))
            .expect(200);
        let steps = scaling.select("thead th").len() - 1;
        assert_eq!(steps + scaling.select("#left-out").len(), count, "{case}");
        assert_eq!(
            scaling.select("tbody tr:nth-child(-n+6) .value").len(),
            6 * steps,
            "{case}"
        );

        let hottest = server.json("/compare?runs=1&filter=.")["rows"].take();
        let hottest = items(&hottest)
            .iter()
            .find(|row| row["line"].is_number())
            .unwrap();
        let spot = hottest["title"].as_str().unwrap();
        let by = if case.contains("mpi") {
            "ranks"
        } else {
            "threads"
        };
        let page = server.get(&format!(
            "/history?loop={spot}&outer={}&by={by}",
            hottest["outer"]
        ));
        assert_eq!(items(&lines(&page)[0].1).len(), count, "{case}");
        let links = page.attribute("#latest td:last-child a", "href");
        for (badge, link) in page
            .attribute("#latest td:last-child .badge", "class")
            .iter()
            .zip(&links)
        {
            let comparison = server.json(link);
            let row = items(&comparison["rows"])
                .iter()
                .find(|row| row["key"] == hottest["key"])
                .unwrap();
            assert_eq!(
                *badge,
                format!("badge {}", row["cells"][1]["verdict"].as_str().unwrap())
            );
        }
        assert_eq!(links.len(), count - 1);
    }
}
