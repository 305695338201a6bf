use crate::support::{
    browser::Browser,
    server::{Answer, Server},
};
use serde_json::{Value, json};

fn upload(server: &Server, series: Value) {
    server
        .upload(
            "",
            json!({"format": "looplens/1", "series": series}).to_string(),
        )
        .expect(201);
}

fn series(name: &str, unit: &str, labels: Value, points: &[(f64, f64)]) -> Value {
    let points: Vec<_> = points
        .iter()
        .map(|(x, value)| json!({"x": x, "value": value}))
        .collect();
    json!({"name": name, "unit": unit, "labels": labels, "points": points})
}

fn charts(page: &Answer) -> Vec<Value> {
    page.attribute(".chart", "data-chart")
        .iter()
        .map(|spec| serde_json::from_str(spec).unwrap())
        .collect()
}

#[test]
fn the_demo_names_the_cliffs_and_their_period() {
    let page = Server::start(&["--demo"])
        .get("/charts?label=routine=dtrsm&label=side=left&label=uplo=lower")
        .expect(200);
    assert_eq!(
        page.select(".summary tbody td")[..3],
        ["1246.52", "5568", "1728"]
    );
    assert!(
        page.select(".summary td")[4].ends_with("There is a dip every 768, deepest every 1536.")
    );
    assert!(page.select(".summary td")[4].starts_with("Falls from 620 to 382 at 1536."));
}

#[test]
fn suspect_figures_stay_in_the_table_and_out_of_the_chart() {
    let server = Server::start(&["--demo"]);
    let page = server
        .get("/charts?label=metric=Kernel+launch+latency")
        .expect(200);
    assert_eq!(page.select(".values .flag").len(), 4);
    assert!(
        charts(&page).is_empty(),
        "one trusted figure needs no chart"
    );
    let page = server.get("/charts?label=metric=Transfer+bandwidth");
    let specs = charts(&page);
    let drawn = specs[0]["data"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|bar| bar["x"].as_array().unwrap().clone());
    assert!(
        drawn
            .filter_map(|value| value.as_f64())
            .all(|rate| rate < 100.0)
    );
    assert_eq!(
        page.select(".values thead th").last().unwrap(),
        "Spread of 4 × Tesla V100-SXM2-16GB"
    );
}

#[test]
fn units_are_converted_or_kept_apart() {
    let server = Server::start(&[]);
    let points = [(1.0, 2000.0), (2.0, 3000.0), (3.0, 1000.0)];
    let units = [("a", "MFlops"), ("b", "GFLOPS"), ("c", "GB/s"), ("d", "us")];
    upload(
        &server,
        units
            .map(|(name, unit)| {
                series(
                    name,
                    unit,
                    json!({}),
                    &points[..2 + usize::from(name == "a")],
                )
            })
            .into(),
    );
    let page = server.get("/charts?series=1,2,3,4&divide=2&by=1");
    assert_eq!(
        page.select(".panel h2 span"),
        [
            "GFLOP/s · higher is better",
            "GB/s · higher is better",
            "ms · lower is better"
        ]
    );
    assert_eq!(charts(&page)[0]["data"][0]["y"], json!([2.0, 3.0, 1.0]));
    assert_eq!(
        page.select(".ratio"),
        ["b ÷ a is 1000× at their 2 common sizes (geometric mean)."]
    );
    let csv = server
        .get(&format!(
            "/charts{}",
            page.attribute(".panel .heading a", "href")[0]
        ))
        .text;
    assert_eq!(
        csv,
        "x,a (GFLOP/s),b (GFLOP/s),b / a,suspect\n1,2,2000,1000,\n2,3,3000,1000,\n3,1,,,\n"
    );
}

#[test]
fn a_sweep_is_held_against_the_ceiling_of_its_device_and_precision() {
    let server = Server::start(&[]);
    let ceiling = |device: &str, height: f64| {
        let mut ceiling = series(
            "peak",
            "GFLOP/s",
            json!({"device": device}),
            &[(1.0, height), (9.0, height)],
        );
        ceiling["role"] = json!("ceiling");
        ceiling
    };
    let sweep = |device, precision| {
        series(
            "s",
            "MFlops",
            json!({"device": device, "precision": precision}),
            &[(1.0, 1e3), (2.0, 50e3)],
        )
    };
    upload(
        &server,
        json!([
            sweep("A", "double"),
            sweep("A", "single"),
            sweep("B", "double"),
            ceiling("A", 200.0),
            ceiling("A", 100.0),
            ceiling("B", 70.0)
        ]),
    );
    assert_eq!(
        server
            .get("/charts?series=1,2,3")
            .select(".summary td:nth-child(5)"),
        ["50.0%", "25.0%", "–"]
    );
}

#[test]
fn signed_errors_keep_their_sign_beside_the_stated_summary() {
    let server = Server::start(&[]);
    let listing = "build-a (3 apps, 3 kernels (1 < 1% Err, 1 under, 1 over)) \
        [Correl=-0.25 Err=14.20%]\n\
        Application + Arguments :: kname :: Error vs. hardware\n\n\
        a/NO_ARGS :: _Z4copyPf--0 :: -12.50%\nb/NO_ARGS :: _Z4copyPf--0 :: 30.00%\n\
        c/NO_ARGS :: _Z3sumi--0 :: 0.10%\n";
    server.upload("", listing).expect(201);
    let page = server.get("/charts?import=1");
    assert_eq!(page.select(".panel").len(), 1);
    assert_eq!(
        charts(&page)[0]["data"][0]["z"],
        json!([[-12.5], [30.0], [0.1]])
    );
    assert!(page.select(".values tbody th")[0].ends_with("a: copy"));
    let stated = page.select(".summary td");
    assert!(
        stated.contains(&"-0.25".to_owned()) && stated.contains(&"14.2%".to_owned()),
        "{stated:?}"
    );
}

#[test]
fn every_view_draws_without_a_console_error_and_labels_stay_text() {
    const MARKUP: &str = "<b>x</b> <a href='/'>y</a> %{y}";
    let Some(browser) = Browser::start() else {
        return;
    };
    let server = Server::start(&["--demo"]);
    browser.open(&server.sign_in_link);
    let drawn = || {
        browser.find(".chart .main-svg");
        browser.run(
            "return [...document.querySelectorAll('.chart')]\
            .every((chart) => chart.querySelector('.js-line, .bars path, .hm image'))",
        )
    };
    for import in 2..=5 {
        browser.open(&format!(
            "{}/charts?import={import}&divide=1&by=2",
            server.url
        ));
        assert_eq!(drawn(), true, "import {import}");
    }
    browser.open(&format!("{}/series?label=routine=dtrsm", server.url));
    browser.click("[data-tick-all]");
    browser.click("[data-picked]");
    browser.click("[name=log_x] [value=true]");
    browser.wait_for_address("log_x=true");
    browser.find(".chart .main-svg");
    assert_eq!(
        browser.run("return document.querySelector('.chart').layout.xaxis.type"),
        "log"
    );
    assert_eq!(
        browser.run(
            "return Plotly.toImage(document.querySelector('.chart'))\
            .then((url) => url.slice(0, 14))"
        ),
        "data:image/png"
    );

    let cases = |name: &str| {
        json!({
            "name": name,
            "unit": MARKUP,
            "points": [{"x": MARKUP, "value": 1}, {"x": "=1+1", "value": 2}],
        })
    };
    upload(&server, json!([cases(MARKUP), cases("=2+2")]));
    browser.open(&format!("{}/charts?import=6", server.url));
    assert_eq!(drawn(), true);
    assert_eq!(
        browser.run("return document.querySelector('.legendtext').textContent"),
        MARKUP
    );
    assert_eq!(
        browser.run("return document.querySelectorAll('.main-svg a').length"),
        0
    );
    assert!(
        server
            .get("/charts?import=6&csv=0")
            .text
            .contains("\n'=1+1,2,2,")
    );
    browser.assert_quiet_console();
    assert!(
        server
            .get("/series")
            .attribute("script", "src")
            .iter()
            .all(|source| !source.contains("plotly"))
    );
}
