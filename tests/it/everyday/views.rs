use super::table;
use crate::support::{Finish, Scratch, looplens, runs::document, server::Server};
use serde_json::json;

fn with_a_grid() -> Server {
    let server = Server::start(&[]);
    let run = |(compiler, threads, time): (&str, u32, f64)| {
        let loops = (1..=120).map(
            |line| json!({"file": "a.c", "line": line * 10, "wall_time_s": time / f64::from(line)}),
        );
        let labels = json!({"compiler": compiler, "threads": threads.to_string()});
        json!({"name": format!("{compiler} {threads}"), "labels": labels, "wall_time_s": 6.0 * time, "loops": Vec::from_iter(loops)})
    };
    let runs = [
        ("gcc", 1, 8.0),
        ("gcc", 2, 4.0),
        ("icx", 1, 6.0),
        ("icx", 2, 3.0),
    ];
    server
        .upload("project=p", document(runs.map(run)))
        .expect(201);
    server
}

#[test]
fn tabs_forms_and_exports_keep_the_view() {
    let server = with_a_grid();
    let view = [
        "metric=coverage",
        "sort=gain",
        "filter=a.c",
        "group=threads",
        "explain=3",
    ];
    for path in ["/compare", "/compare/grid"] {
        let page = server
            .get(&format!("{path}?runs=1,2,3,4&{}", view.join("&")))
            .expect(200);
        let links = page.attribute(".heading a[href*='/compare']", "href");
        assert!(links.len() > 6);
        for link in links {
            assert!(view.iter().all(|choice| link.contains(choice)), "{link}");
        }
    }
    let grid = server.get("/compare/grid?runs=1,2,3,4&sort=gain&row=a.c:1150");
    assert_eq!(grid.attribute(".controls [name=sort]", "value"), ["gain"]);
    assert_eq!(grid.select("[name=row] [selected]"), ["a.c:1150"]);
    let steps_to = |id| {
        server
            .get(&format!(
                "/api/v1/compare?runs=1,2,3,4&format=html&explain={id}"
            ))
            .select(".waterfall")
    };
    assert_ne!(steps_to(2), steps_to(3));
    for query in ["", "?project=p", "?project=empty"] {
        let project = query.strip_prefix("?project=").unwrap_or("p");
        assert_eq!(
            server
                .get(&format!("/history{query}"))
                .select("[name=project] [selected]"),
            [project]
        );
    }
}

#[test]
fn each_view_exports_its_own_table() {
    let server = with_a_grid();
    let csv_of = |page: &str| {
        let links = server.get(page).attribute("a[href*='format=csv']", "href");
        server.get(&links[0]).expect(200).text
    };
    let grid = csv_of("/compare/grid?runs=1,2,3,4&down=compiler&across=threads");
    assert!(
        grid.starts_with("compiler,threads,run,of,time_s")
            && grid.contains("icx,2,icx 2,whole run,18,"),
        "{grid}"
    );
    let scaling = csv_of("/compare/scaling?runs=1,2");
    assert!(scaling.contains("whole run,2,gcc 2,24,2,100,"), "{scaling}");
    let total = csv_of("/compare?runs=1,2")
        .lines()
        .last()
        .unwrap()
        .to_owned();
    assert!(
        total.starts_with(",,,48,1,baseline,,24,2,faster,") && total.ends_with(",total"),
        "{total}"
    );
}

#[test]
fn csv_tells_outer_loops_and_holds_no_escape_character() {
    let scratch = Scratch::new();
    let nest = "file,line,function,level,wall_time_s\na.c,1,f\x1b[2J,outermost,1\na.c,2,f\x1b[2J,innermost,2\n";
    let path = scratch.write("a.csv", nest);
    let csv = |command| {
        looplens()
            .args([command, "--format", "csv"])
            .arg(&path)
            .succeeds()
    };
    assert!(!csv("compare").contains('\x1b') && !csv("export").contains('\x1b'));
    let kinds = Vec::from_iter(
        csv("compare")
            .lines()
            .map(|it| it.rsplit(',').next().unwrap().to_owned()),
    );
    assert_eq!(kinds, ["kind", "loop", "outer loop", "total"]);
}

#[test]
fn the_marks_and_rows_that_matter_stand_out() {
    let demo = Server::start(&["--demo"]);
    assert_eq!(demo.get("/runs").select(".flag").len(), 0);
    let badges = demo
        .get("/compare?runs=1,2,3,4,5,6")
        .select(".loop > tr:first-child .badge.unclear");
    let in_words = badges.iter().filter(|it| it.contains("unclear")).count();
    assert!(
        badges.len() > 50 && in_words < badges.len() / 4,
        "{in_words} of {}",
        badges.len()
    );

    let server = Server::start(&[]);
    let of_runtime = json!({"module": "libgomp.so", "function": "wait", "asm_id": "1", "wall_time_s": 0.001, "coverage_pct": 0.05});
    let own = json!({"file": "a.c", "line": 3, "wall_time_s": 2.0, "coverage_pct": 99.0});
    server
        .upload(
            "",
            document([json!({"name": "a", "loops": [own, of_runtime]})]),
        )
        .expect(201);
    assert_eq!(
        server.get("/compare?runs=1").select(".loop summary code"),
        ["a.c:3"]
    );
    assert_eq!(
        server
            .get("/compare?runs=1&limit=9")
            .select(".loop summary code")
            .len(),
        2
    );
}

#[test]
fn a_long_name_and_a_phone_leave_room_for_the_rest() {
    let Some(browser) = crate::support::browser::Browser::start() else {
        return;
    };
    let server = Server::start(&[]);
    server
        .upload(&format!("name={}", "x".repeat(200)), table(1.0))
        .expect(201);
    browser.open(&server.sign_in_link);
    browser.open(&format!("{}/runs", server.url));
    assert_eq!(
        browser.run(
            "const it = document.querySelector('.sheet'); return it.scrollWidth <= it.clientWidth"
        ),
        true
    );
    browser.run("document.body.innerHTML = '<iframe width=360 height=640 src=/runs></iframe>'");
    let height = crate::support::eventually("the frame", || {
        browser.run("const it = frames[0].document; return it.readyState == 'complete' ? it.querySelector('.top')?.offsetHeight : null").as_u64()
    });
    assert!(height < 70, "{height}");
}

#[test]
fn a_loop_that_most_repeats_never_sampled_waits_among_the_further_rows() {
    let asm = |file, samples_s: [f64; 3]| json!({"file": file, "line": 3, "samples_s": samples_s});
    let cold = (0..30).map(|number| asm(format!("rtld{number}.c"), [0.0, 0.001, 0.0]));
    let loops = Vec::from_iter(cold.chain([asm("hot.c".to_owned(), [1.0; 3])]));
    let server = Server::start(&[]);
    let runs = document([json!({"name": "app", "loops": loops})]);
    server.upload("", runs).expect(201);
    let titles = |path| server.get(path).select(".place code");
    assert_eq!(titles("/compare?runs=1"), ["hot.c:3"]);
    assert_eq!(titles("/compare?runs=1&limit=100").len(), 31);
}
