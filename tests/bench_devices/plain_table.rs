//! Tables of x and values.

use crate::{basics::read, clean, fixture, labels, outline};
use looplens::model::Better;

#[test]
fn each_value_column_is_a_series_with_the_unit_of_its_heading() {
    let document = clean("scaling.csv", fixture("table.csv"));
    let expected = [
        "scaling · time [s] 1=8.5 2=4.5 4=2.75",
        "scaling · bandwidth [GB/s] 1=11.25 2=21.5 4=-",
    ];
    assert_eq!(outline(&document), expected);
    let [time, bandwidth] = &document.series[..] else {
        panic!()
    };
    assert_eq!(
        [time.better, bandwidth.better],
        [Some(Better::Lower), Some(Better::Higher)]
    );
    assert_eq!(time.x_name.as_deref(), Some("threads"));
}

#[test]
fn the_ways_to_write_a_table_read_alike() {
    for text in [
        "size,GFLOPS\n8,1.5\n16,3",
        "My sweep, second try\r\n\r\nsize\tGFLOPS\r\n8\t1.5\r\n\t\r\n16\t3\r\nTotal\t4.5\r\n",
        "| size | GFLOPS |\n|---|--:|\n| 8 | 1.5 |\n| 16 | 3 |\n",
        "# measured twice\n# size  GFLOPS\n   8  1.5\n# cold\n  16  3\n",
        "```csv\nGFLOPS,size\n1.5,8\n3,16\n```\n",
        ",size,GFLOPS,note\n0,8,1.5,cold\n1,16,3,\n",
    ] {
        assert_eq!(
            outline(&clean("t", text)),
            ["t · GFLOPS [GFLOPS] 8=1.5 16=3"],
            "{text}"
        );
    }
}

#[test]
fn other_columns_split_series() {
    let cases: [(&str, &[&str]); 6] = [
        (
            "library,n,time_ms\na,1,5\nb,1,6\na,2,7\nTotal,,18\n",
            &["a · time [ms] 1=5 2=7", "b · time [ms] 1=6"],
        ),
        (
            "series,x,value,unit\n7,1,5,GB/s\nb,1,6,us\n",
            &["series=7 · value [GB/s] 1=5", "b · value [us] 1=6"],
        ),
        (
            "n,threads,score\n1,1,5\n2,1,6\n1,8,7\n",
            &["threads=1 · score [] 1=5 2=6", "threads=8 · score [] 1=7"],
        ),
        (
            "n,score\n1,5\n2,6\n1,7\n",
            &["t #1 · score [] 1=5 2=6", "t #2 · score [] 1=7"],
        ),
        (
            "kernel,calls,share\ncopy,5,6%\nadd,7,8%\n",
            &["t · calls [] copy=5 add=7", "t · share [%] copy=6 add=8"],
        ),
        (
            "host,case,MB/s\na,x,1\na,y,2\nb,x,3\n",
            &["a · MB/s [MB/s] x=1 y=2", "b · MB/s [MB/s] x=3"],
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(outline(&clean("t", text)), expected);
    }
    let (by_library, _) = cases[0];
    assert_eq!(labels(&clean("t", by_library).series[1]), "library=b");
}

#[test]
fn what_is_not_read_is_named() {
    for (text, expected) in [
        (
            "n,score,date\n1,5,2020-01-01\n2,6,2020-01-02\n",
            "t: the column \"date\" was not read.",
        ),
        (
            "n,score\n1,5\n2,6\n3",
            "t: the last row is cut off, and was not read.",
        ),
    ] {
        let document = read("t", text).unwrap();
        assert_eq!(outline(&document), ["t · score [] 1=5 2=6"]);
        assert_eq!(document.warnings, [expected]);
    }
}

#[test]
fn a_bad_row_is_refused_with_its_line() {
    for (text, expected) in [
        (
            "n,v\n1,5\n2,fast\n3,7\n",
            "t, line 3: \"fast\" under \"v\" is not a number",
        ),
        ("n,v\n1,5\n2,6,5\n3,7\n", "t, line 3: the row has 3 cells"),
        (
            "n;v\n1;1,234\n",
            "t, line 2: \"1,234\" under \"v\" could be",
        ),
        (
            "x,v,w\n1,5 ms,6\n",
            "t, line 2: \"5 ms\" under \"v\" is not a number",
        ),
        ("x,v,v\n1,5,6\n", "t, line 1: two columns are named \"v\""),
    ] {
        let error = read("t", text).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn other_text_is_refused_with_the_list_of_formats() {
    for text in [
        "Dear all,\nit rose by 3,5 percent, as you see.\nRegards, Ann\n",
        "Hello, team\nsee you in room, 12\nand bring the figures\nAnn\n",
        "int sizes[] = { a, b,\n  1, 2,\n  3, 4,\n};\n",
        "call(first, second,\n 1, 2,\n 3, 4)\n",
        "import os\nwidth, height = 3, 4\nprint(width, 5)\n",
        "1,2\n3,4\n",
        "host;cores;sockets\nn1;8;2\n",
        "name,town\nAnn,Oslo\n",
        "run,file,line,gflops\nr,a.c,1,2.5\n",
    ] {
        let error = read("t", text).unwrap_err();
        assert!(
            error.contains("the format is not known") && error.contains("looplens reads"),
            "{text}: {error}"
        );
    }
}

#[test]
fn no_source_file_or_manual_of_ours_is_taken_for_a_result() {
    let folders = [
        "src",
        "kernels",
        "docs",
        "migrations",
        "scripts",
        "templates",
        "static",
    ]
    .map(crate::basics::repository);
    for entry in folders
        .iter()
        .flat_map(walkdir::WalkDir::new)
        .map(Result::unwrap)
        .filter(|entry| entry.path().is_file())
    {
        let series =
            read("a", std::fs::read(entry.path()).unwrap()).map(|document| document.series);
        assert_eq!(series.unwrap_or_default(), [], "{}", entry.path().display());
    }
}
