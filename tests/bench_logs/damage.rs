//! Logs as terminals, schedulers and full disks leave them.

use crate::{basics::read, clean, fixture};
use looplens::model::Document;
use rand::{RngExt, SeedableRng, rngs::StdRng};

pub const FIXTURES: [&str; 12] = [
    "stream.txt",
    "hpcc.txt",
    "babelstream.txt",
    "babelstream.csv",
    "hpl.txt",
    "hpcg.txt",
    "likwid.txt",
    "rocblas.txt",
    "openblas.txt",
    "blis.m",
    "google.json",
    "amg.txt",
];

fn figures(document: &Document) -> Vec<(&str, f64)> {
    let each = document
        .series
        .iter()
        .flat_map(|series| series.points.iter().map(move |point| (series, point)));
    each.filter_map(|(series, point)| Some((series.unit.as_str(), point.value?)))
        .collect()
}

#[test]
fn other_output_between_any_lines_changes_nothing() {
    for name in FIXTURES {
        let noise =
            "\r\n\x1b[33msrun: warning: node 3, step 2, is slow\x1b[0m\r\nuser@node1:~$ date\r\n";
        let text = fixture(name).replace(
            '\n',
            if name.ends_with("json") {
                "\r\n"
            } else {
                noise
            },
        );
        assert_eq!(
            read(name, format!("{noise}{text}{noise}")),
            Ok(clean(name)),
            "{name}"
        );
    }
}

#[test]
fn a_missing_last_line_end_changes_nothing() {
    for name in FIXTURES {
        assert_eq!(
            read(name, fixture(name).trim_end()),
            Ok(clean(name)),
            "{name}"
        );
    }
}

#[test]
fn logs_of_all_programs_in_one_file_read_as_they_do_apart() {
    let together = read("job.out", FIXTURES.map(fixture).concat()).unwrap();
    let apart = FIXTURES.map(clean);
    let sorted = |figures: Vec<(&str, f64)>| {
        let mut texts: Vec<String> = figures.iter().map(|figure| format!("{figure:?}")).collect();
        texts.sort();
        texts
    };
    assert_eq!(
        sorted(figures(&together)),
        sorted(apart.iter().flat_map(figures).collect())
    );
    assert_eq!(together.warnings, [""; 0]);
}

#[test]
fn no_cut_makes_a_figure_that_the_whole_log_lacks() {
    for name in FIXTURES {
        let text = fixture(name);
        let whole = clean(name);
        let known = figures(&whole);
        for end in 0..text.len() {
            let Ok(part) = read(name, &text[..end]) else {
                continue;
            };
            // The whole log's report replaces a rating on the console.
            let is_known = |&(unit, value): &(&str, f64)| {
                known.contains(&(unit, value)) || text.contains(&format!(" {value}\n"))
            };
            let stray = figures(&part).into_iter().find(|figure| !is_known(figure));
            assert_eq!(
                stray,
                None,
                "{name} cut after {:?}",
                &text[end.saturating_sub(40)..end]
            );
        }
    }
}

#[test]
fn a_cut_off_log_gives_what_it_holds_with_a_warning() {
    for (name, last_words, kept) in [
        ("stream.txt", "Add:            480", 2),
        ("babelstream.txt", "Dot         8700", 4),
        ("babelstream.csv", "Add,100,1000000,8,240", 2),
        ("hpl.txt", "1.6670e+0", 3),
        ("hpcg.txt", "Raw SpMV: 31.7", 4),
        ("likwid.txt", "15000.7", 3),
        ("rocblas.txt", " 2684.3", 1),
        ("openblas.txt", "36000.7", 1),
        ("blis.m", "37.5", 1),
        ("google.json", "1.35", 3),
        ("amg.txt", "(FOM_1): 6.4", 6),
    ] {
        let text = fixture(name);
        let part = read(
            name,
            &text[..text.find(last_words).unwrap() + last_words.len()],
        )
        .unwrap();
        assert_eq!(figures(&part).len(), kept, "{name}");
        assert!(
            part.warnings
                .iter()
                .any(|warning| warning.contains("cut off")),
            "{name}: {:?}",
            part.warnings
        );
    }
}

#[test]
fn garbled_logs_are_read_or_refused_by_name() {
    let mut random = StdRng::seed_from_u64(4);
    let pieces = [
        "",
        "\n",
        ",",
        "\"",
        "-",
        "é",
        "٣",
        "99999999999999999999999",
        "nan",
        "\t",
        "{",
        "(",
        ":",
        "0",
    ];
    for name in FIXTURES {
        for _ in 0..150 {
            let mut parts: Vec<String> = fixture(name).chars().map(String::from).collect();
            for _ in 0..12 {
                let place = random.random_range(0..parts.len());
                parts[place] = pieces[random.random_range(0..pieces.len())].to_owned();
            }
            match read(name, parts.concat()) {
                Ok(document) => assert!(
                    figures(&document)
                        .iter()
                        .all(|(_, value)| value.is_finite())
                ),
                Err(error) => assert!(error.starts_with(name), "{error}"),
            }
        }
    }
}

#[test]
fn code_that_prints_or_seeks_results_is_no_log() {
    for text in [
        "printf(\"Function    Best Rate MB/s  Avg time     Min time     Max time\\n\");",
        "cout << \"transA,transB,M,N,K,rocblas-Gflops,us\";",
        "HEADER=\"function,num_times,n_elements,sizeof,max_mbytes_per_sec\"",
        "grep 'HPCG result is VALID with a GFLOP/s rating of' *.txt",
        "grep 'Figure of Merit (FOM_1):' amg.out",
        "likwid-bench -t triad -w S0:1GB | grep MByte/s:",
        "fprintf(stderr, \"From : %3d  To : %3d Step = %3d\\n\", from, to, step);",
    ] {
        let error = read("run.sh", format!("#!/bin/sh\n{text}\n")).unwrap_err();
        assert!(error.contains("the format is not known"), "{text}: {error}");
    }
}

#[test]
fn a_garbled_json_entry_costs_only_itself() {
    let text = fixture("google.json").replace("\"misses\": 7},", "\"misses\": 7");
    let log = read(
        "g.json",
        text.replace("\"cpu_time\": 3.25,", "\"cpu_time\": oops"),
    )
    .unwrap();
    assert_eq!(
        crate::shown(&log, "g · Real time"),
        "[us] sort/64=12.5, on_gpu=-"
    );
    assert_eq!(log.warnings.len(), 1);
}
