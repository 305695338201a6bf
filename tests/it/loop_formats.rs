use crate::support::{LOOPS_CSV, read};

#[test]
fn maqao_column_names_read_like_ours() {
    let header = "Run,ASM Loop ID,Source File,Source Line,Source Function,\
        Max Time Over Threads (s),Time w.r.t. Wall Time (s),Cov (%),\
        Vect. Ratio (%),Vector Length Use (%),GFLOP/s";
    let renamed = format!("{header}\n{}", LOOPS_CSV.split_once('\n').unwrap().1);
    assert_eq!(
        read("a.json", renamed).unwrap(),
        read("a.csv", LOOPS_CSV).unwrap()
    );
}

#[test]
fn a_table_from_a_spreadsheet_reads_like_the_clean_one() {
    let german = LOOPS_CSV
        .replace(',', ";")
        .replace('.', ",")
        .replace(",c;", ".c;");
    let titled = format!(
        "\u{feff}My loops\r\n\r\n{}",
        LOOPS_CSV
            .replace('\n', "\r\n,,,,,,,,,,\r\n")
            .replace("60.00", "60.00%")
    );
    let utf_16: Vec<u8> = format!("\u{feff}{}", LOOPS_CSV.replace(',', "\t"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for variant in [german.into_bytes(), titled.into_bytes(), utf_16] {
        assert_eq!(
            read("a.csv", variant).unwrap(),
            read("a.csv", LOOPS_CSV).unwrap()
        );
    }
}

#[test]
fn what_was_not_measured_is_null() {
    let document = read(
        "a.csv",
        "run,file,line,wall_time_s,gflops\nr,a.c,1,2.5,NA\n",
    )
    .unwrap();
    let run = &document.runs[0];
    let asm = &document.runs[0].loops[0];
    assert_eq!(
        [
            run.wall_time_s,
            run.profiled_time_s,
            asm.gflops,
            asm.coverage_pct
        ],
        [None; 4]
    );
}

#[test]
fn bad_input_is_refused_with_file_line_and_cause() {
    let json = |fields: &str| {
        format!(
            "{{\"format\": \"looplens/1\",\n\"runs\": [{{\"name\": \"r\", \"loops\": [\n\
             {{{fields}}}]}}]}}"
        )
    };
    let cases = [
        (" \n".to_owned(), "f: the file is empty"),
        ("\u{7f}ELF\0\0".to_owned(), "f: this is a binary file"),
        (
            "Dear all,\nthe results follow.".to_owned(),
            "f: the format is not known",
        ),
        (
            LOOPS_CSV[..LOOPS_CSV.len() - 20].to_owned(),
            "f, line 7: the row has 7 of the header's 11 cells",
        ),
        (
            LOOPS_CSV.replace("2.00", "-2.00"),
            "f, line 4: the time (wall_time_s) is -2",
        ),
        (
            LOOPS_CSV.replace("60.00", "300"),
            "f, line 2: the coverage (coverage_pct) is 300",
        ),
        (
            LOOPS_CSV.replace("60.00", "lots"),
            "f, line 2: \"lots\" under \"coverage_pct\" is not a number",
        ),
        (
            json("\"wall_time_s\": -1"),
            "f, line 3: the time (wall_time_s) is -1",
        ),
        (
            json("\"file\": \"a.c\""),
            "f, line 3: the loop has neither a time nor a coverage",
        ),
        (
            json("\"wall_time_s\": 1")[..50].to_owned(),
            "f, line 2: the file is cut off",
        ),
        (
            json("").replace("/1", "/2"),
            "f: the format is \"looplens/2\"",
        ),
        (
            (0..2001).fold("run,file,time\n".to_owned(), |table, run| {
                table + &format!("r{run},a.c,1\n")
            }),
            "f: the limit is 2000 runs",
        ),
    ];
    for (content, expected) in cases {
        let error = read("f", content).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn rows_that_would_count_twice_are_marked_or_left_out() {
    let repeats = read(
        "a.csv",
        "run,repeat,file,line,time,coverage\na,1,x.c,1,3,90\na,2,x.c,1,3,90\n",
    )
    .unwrap()
    .runs
    .remove(0);
    assert!(
        repeats
            .loops
            .iter()
            .all(|asm| asm.suspect.as_ref().unwrap().contains("\"repeat\""))
    );
    assert!(repeats.warnings[1].contains("add up to 180%"));
    assert_eq!(
        read("a.csv", format!("{LOOPS_CSV}Total,,,,,,13.2,160.81,,,\n")).unwrap(),
        read("a.csv", LOOPS_CSV).unwrap()
    );
}

#[test]
fn a_time_that_is_not_read_is_named() {
    assert!(
        read("a.csv", "file,line,Time (ticks),coverage\nx.c,1,3,90\n")
            .unwrap()
            .warnings[0]
            .contains("Time (ticks)")
    );
    assert!(
        read("a.csv", "file,line,Time (ticks)\nx.c,1,3\n")
            .unwrap_err()
            .contains("needs a column wall_time_s")
    );
    let contradictory = concat!(
        r#"{"format": "looplens/1", "#,
        r#""runs": [{"name": "r", "wall_time_s": 50, "samples_s": [1, 2, 3]}]}"#
    );
    assert!(
        read("a.json", contradictory)
            .unwrap_err()
            .contains("lie between 1 and 3")
    );
}

#[test]
fn a_cut_or_garbled_file_yields_no_number_that_it_does_not_hold() {
    use rand::{RngExt, SeedableRng, rngs::StdRng};
    let native = serde_json::to_string(&read("a.csv", LOOPS_CSV).unwrap()).unwrap();
    let page = crate::flattened::flatten(&read("a.csv", LOOPS_CSV).unwrap().runs, 7);
    let mut random = StdRng::seed_from_u64(5);
    let mut accepted = 0;
    let number = regex::Regex::new(r"[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?|\.[0-9]+").unwrap();
    for clean in [LOOPS_CSV, &native, &page] {
        for _ in 0..300 {
            let mut bytes = clean.as_bytes().to_vec();
            let at = random.random_range(0..bytes.len());
            match random.random_range(0..3) {
                0 => bytes.truncate(at),
                1 => drop(bytes.drain(at..(at + random.random_range(1..20)).min(bytes.len()))),
                _ => bytes[at] = random.random(),
            }
            let text = String::from_utf8_lossy(&bytes).into_owned();
            let Ok(document) = read("f", &bytes) else {
                continue;
            };
            let either_mark = format!("{text} {}", text.replace(',', "."));
            let held: Vec<f64> = number
                .find_iter(&either_mark)
                .filter_map(|figure| figure.as_str().parse().ok())
                .collect();
            for asm in document.runs.iter().flat_map(|run| &run.loops) {
                let figures = [
                    asm.max_time_s,
                    asm.wall_time_s,
                    asm.coverage_pct,
                    asm.vec_ratio_pct,
                    asm.vec_len_use_pct,
                    asm.gflops,
                ];
                assert!(
                    figures.iter().flatten().all(|figure| held.contains(figure)),
                    "{asm:?} from {text}"
                );
            }
            accepted += 1;
        }
    }
    assert!(
        accepted > 50,
        "only {accepted} damaged files were read at all"
    );
}
