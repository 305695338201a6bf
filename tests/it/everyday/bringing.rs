use super::{count, table};
use crate::support::{
    Finish, Scratch, browser::Browser, each, items, looplens, read, repository, server::Server,
    shared,
};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const STREAM: &str = "tests/fixtures/faults/benchmarks/settings/stream-fortran.txt";

fn files_named(folder: &Path, name: &str) -> Vec<PathBuf> {
    let all = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    all.filter(|it| it.file_name() == name)
        .map(|it| it.into_path())
        .collect()
}

fn inspected(path: &Path) -> Value {
    looplens().arg("inspect").arg(path).json()
}

#[test]
fn a_page_that_chromium_copies_gives_what_its_html_gives() {
    let Some((browser, corpus)) = Browser::start().zip(shared("corpus/maqao")) else {
        return;
    };
    let mut pages = files_named(&corpus, "loops.html");
    assert_eq!(pages.len(), 4);
    pages.push(repository("tests/fixtures/maqao/loops.html"));
    for page in pages {
        let scratch = Scratch::new();
        let html = scratch.write("loops.html", std::fs::read(&page).unwrap());
        browser.open(&format!("file://{}", html.display()));
        let copied = browser.run(
            "getSelection().selectAllChildren(document.body); return getSelection().toString()",
        );
        let copied = copied.as_str().unwrap();
        let expected = inspected(&html)["runs"].take();
        for text in [copied.to_owned(), copied.replace('\n', "\r\n")] {
            let found = inspected(&scratch.write("pasted text", text))["runs"].take();
            assert_eq!(each(&found, "loops"), each(&expected, "loops"), "{page:?}");
            if items(&found).len() > 1 {
                assert_eq!(found, expected);
            }
        }
    }
}

#[test]
fn a_copied_page_that_is_cut_folded_or_trimmed_is_right_or_refused() {
    let page = "▶a.c: 5 - 60.00 %\nRun gcc\tRun icx\nLoop Source Regions\t\na.c: 5-6\nLoop Source Regions\t\na.c: 5-6\n\
                ASM Loop ID\tCov (%)\tASM Loop ID\tCov (%)\n1\t10\t2\t20\n3\t30\n";
    let loops = |text: &str| {
        read("page", text).map(|it| Vec::from_iter(it.runs.iter().map(|it| it.loops.len())))
    };
    assert_eq!(loops(page), Ok(vec![1, 2]));
    assert_eq!(loops(&page.replace("3\t30", "3\t30\t")), Ok(vec![2, 1]));
    for (text, cause) in [
        (page.replace("\t\n", "\n"), "tabs at the ends"),
        (page.replace("3\t30\n", ""), "cut off"),
        (format!("▶b.c: 9 - 1.00 %\n{page}"), "Show All Loops"),
    ] {
        assert!(loops(&text).unwrap_err().contains(cause), "{text}");
    }
}

#[test]
fn a_run_is_known_by_its_name_and_content() {
    let server = Server::start(&[]);
    let scratch = Scratch::new();
    let runs = |receipt: &Value| {
        json!([
            each(&receipt["runs"], "id"),
            each(&receipt["runs"], "known")
        ])
    };
    let send = |name: &str, text: String, status| {
        runs(
            &server
                .upload(&format!("name={name}"), text)
                .expect(status)
                .json(),
        )
    };
    assert_eq!(send("gcc_DDR.csv", table(2.0), 201), json!([[1], [false]]));
    assert_eq!(
        send("gcc_DDR.csv", table(2.0).replace('\n', "\r\n"), 200),
        json!([[1], [true]])
    );
    assert_eq!(send("gcc_HBM.csv", table(2.0), 201), json!([[2], [false]]));
    assert_eq!(send("gcc_HBM.csv", table(2.0), 200), json!([[2], [true]]));
    assert_eq!(send("gcc_DDR.csv", table(3.0), 201), json!([[3], [false]]));

    scratch.write("all/gcc_DDR.csv", table(2.0));
    scratch.write("all/icx_DDR.csv", table(4.0));
    scratch.write("all/spare/icx_DDR.csv", table(4.0));
    scratch.write("all/stream.txt", std::fs::read(repository(STREAM)).unwrap());
    let upload = |path| {
        server
            .cli(&["upload", "--json"])
            .arg(scratch.path(path))
            .json()
    };
    let of_folder = upload("all");
    assert_eq!(runs(&of_folder), json!([[1, 4], [true, false]]));
    assert_eq!(runs(&upload("all/icx_DDR.csv")), json!([[4], [true]]));
    assert_eq!(
        each(&upload("all/stream.txt")["series"], "id"),
        each(&of_folder["series"], "id")
    );
    let page = server.get(&format!("/imports/{}", of_folder["id"]));
    assert_eq!(page.select("li:has(.badge) a"), ["gcc_DDR"]);
    assert_eq!(
        count(&server, &format!("/runs?import={}", of_folder["id"])),
        2
    );

    server
        .upload("name=gcc_DDR.csv&project=other", table(2.0))
        .expect(201);
    server.send("DELETE", "/runs/1", Value::Null).expect(204);
    assert_eq!(runs(&upload("all")), json!([[6, 4], [false, true]]));
    assert_eq!(count(&server, "/runs"), 5);
}

#[test]
fn a_folder_chosen_in_the_browser_loses_nothing_and_a_second_choice_adds() {
    let Some((browser, corpus)) = Browser::start().zip(shared("corpus/maqao/oneview-2026-aocc"))
    else {
        return;
    };
    let scratch = Scratch::new();
    scratch.write("mixed/gcc.csv", table(2.0));
    scratch.write(
        "mixed/stream.txt",
        std::fs::read(repository(STREAM)).unwrap(),
    );
    scratch.write("mixed/notes.txt", "nothing of use");
    scratch.write("mixed/secret.c", "int main;");
    let mut copy = std::process::Command::new("cp");
    copy.args(["-r", "--no-preserve=mode"])
        .arg(corpus)
        .arg(scratch.path("mixed"))
        .succeeds();
    let server = Server::start(&[]);
    browser.open(&server.sign_in_link);
    browser.open(&format!("{}/upload", server.url));
    browser.type_in("[webkitdirectory]", scratch.path("mixed").to_str().unwrap());
    let status = || browser.text("output");
    let first =
        crate::support::eventually("the folder", || Some(status()).filter(|it| !it.is_empty()));
    browser.run(&format!(
        "const dataTransfer = new DataTransfer();
         dataTransfer.items.add(new File([{}], 'icx.csv'));
         document.dispatchEvent(new DragEvent('drop', {{dataTransfer}}));",
        json!(table(3.0))
    ));
    crate::support::eventually("the drop", || (status() != first).then_some(()));
    browser.click("form[data-upload] .primary");
    browser.wait_for_address("/imports/1");
    let receipt = server.json("/imports/1");
    let expected = inspected(&scratch.path("mixed"));
    assert_eq!(
        items(&receipt["runs"]).len(),
        items(&expected["runs"]).len() + 1
    );
    assert_eq!(
        each(&receipt["series"], "name"),
        each(&expected["series"], "name")
    );
    let warnings = browser.text(".notice.warning");
    assert!(
        warnings.contains("mixed/notes.txt") && warnings.contains("mixed/secret.c"),
        "{warnings}"
    );
    browser.assert_quiet_console();
}

#[test]
fn a_profile_that_is_cut_at_a_line_end_is_completed_with_a_warning() {
    let Some(corpus) = shared("corpus/maqao/oneview-2026-aocc") else {
        return;
    };
    let scratch = Scratch::new();
    let mut copy = std::process::Command::new("cp");
    copy.args(["-r", "--no-preserve=mode"])
        .arg(&corpus)
        .arg(scratch.path("cut"))
        .succeeds();
    let profile = &files_named(&scratch.path("cut"), "lprof_loops.csv")[0];
    let text = std::fs::read_to_string(profile).unwrap();
    std::fs::write(
        profile,
        String::from_iter(text.split_inclusive('\n').take(3)),
    )
    .unwrap();
    let [whole, cut] = [corpus, scratch.path("cut")].map(|it| inspected(&it)["runs"][0].take());
    assert_eq!(items(&cut["loops"]).len(), items(&whole["loops"]).len());
    assert!(
        cut["warnings"]
            .to_string()
            .contains("only 2 of the 32 loops"),
        "{}",
        cut["warnings"]
    );
}

#[test]
fn harm_that_a_reader_would_pass_is_named() {
    let in_windows_1252 = b"run,file,line,wall_time_s\nplain,a.c,1,2\noptimis\xe9,a.c,1,1\n";
    let refusal = read("a.csv", in_windows_1252).unwrap_err();
    assert!(
        refusal.contains("line 3") && refusal.contains("as UTF-8"),
        "{refusal}"
    );
    assert!(read("a.csv", [b"caf\xe9\n", table(2.0).as_bytes()].concat()).is_ok());

    let warnings = |text: &str| read("a.csv", text).unwrap().warnings.concat();
    assert!(
        warnings(table(2.0).trim_end_matches("5\n"))
            .contains("line 3: the file ends without a line end")
    );
    assert_eq!(warnings(table(2.0).trim_end()), "");
    assert!(warnings("n,time (s)\n1,0.125\n2,0.250\n4,0.5").contains("fewer decimals"));
}

#[test]
fn wide_tables_and_other_units_are_read() {
    let wide = |columns: usize| {
        let header = String::from_iter((0..columns).map(|it| format!(",lib{it}")));
        format!("n{header}\n1{0}\n2{0}\n", ",1.5".repeat(columns))
    };
    assert_eq!(read("wide.csv", wide(300)).unwrap().series.len(), 300);
    assert!(
        read("wide.csv", wide(2000))
            .unwrap_err()
            .contains("2001 columns; the limit")
    );
    for (heading, time_s) in [
        ("time (ms)", 0.0123),
        ("Wall time [µs]", 1.23e-5),
        ("time", 12.3),
    ] {
        let runs = read("a.csv", format!("file,line,{heading}\na.c,1,12.3\n"))
            .unwrap()
            .runs;
        assert_eq!(runs[0].loops[0].wall_time_s, Some(time_s));
    }
}

#[test]
fn two_profiles_of_one_name_are_told_apart_by_their_files() {
    let scratch = Scratch::new();
    let paths = ["before.json", "after.json"].map(|it| scratch.path(it));
    for path in &paths {
        looplens()
            .args(["profile", "-o"])
            .arg(path)
            .args(["--", "sleep", "0.05"])
            .fails(0);
    }
    let compared = looplens()
        .args(["compare", "--format", "json"])
        .args(&paths)
        .json();
    assert_eq!(
        each(&compared["runs"], "name"),
        json!(["sleep (before)", "sleep (after)"])
    );
    let server = Server::start(&[]);
    for _ in 0..2 {
        server.cli(&["upload"]).args(&paths).succeeds();
    }
    assert_eq!(
        each(&server.json("/runs")["items"], "name"),
        json!(["sleep (after)", "sleep"])
    );
}
