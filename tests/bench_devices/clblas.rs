//! clBLAS and cuBLAS sweeps, alone and in mails.

use crate::{basics::read, clean, fixture, labels, outline};
use looplens::model::Role;

const PATH: &str = "clBLAS_3.1.0/X100/zgemm.csv";
const SWEEP: &str = "zgemm NT (clblas 3.1.0, X100) [GFLOP/s] 64=10.1234 128=80.5678 192=240.912";

#[test]
fn a_mail_gives_one_series_for_each_file_that_it_adds() {
    let document = clean("mail.txt", fixture("clblas-mail.txt"));
    assert_eq!(
        outline(&document),
        [
            SWEEP,
            "strsm right lower (cublas 9.0, X100) [GFLOP/s] 96=5.43219 192=33.3301"
        ]
    );
    let [gemm, trsm] = &document.series[..] else {
        panic!()
    };
    assert_eq!(
        labels(gemm),
        "device=X100 library=clblas precision=double routine=zgemm version=3.1.0"
    );
    assert_eq!(
        labels(trsm),
        "device=X100 library=cublas precision=single routine=strsm side=right \
         uplo=lower version=9.0"
    );
    assert_eq!(
        trsm.warnings,
        ["The library column says clblas, but the label or the path says cublas."]
    );
    assert_eq!(gemm.x_name.as_deref(), Some("size"));
}

#[test]
fn prompts_and_spreadsheets_change_nothing() {
    let csv = fixture("clblas.csv");
    let german = csv.replace(',', ";").replace('.', ",");
    for variant in [
        format!("$ cat zgemm.csv\n{csv}$ "),
        german,
        csv.replace('\n', "\r\n"),
        csv.trim_end().to_owned(),
    ] {
        assert_eq!(outline(&clean(PATH, variant)), [SWEEP]);
    }
}

#[test]
fn the_device_is_left_out_unless_something_names_it() {
    let device = |path: &str, label: &str| {
        let document = clean(
            path,
            fixture("clblas.csv").replace("zgemm_nt_x100_1520", label),
        );
        document.series[0].labels.get("device").cloned()
    };
    assert_eq!(device("a.csv", "Tesla x100").as_deref(), Some("X100"));
    assert_eq!(
        device("clBLAS_3.1.0/BIGCHIP/a.csv", "tuned").as_deref(),
        Some("BIGCHIP")
    );
    assert_eq!(
        [device("tuned.csv", "tuned"), device("a.csv", "fp64_run12")],
        [None, None]
    );
}

#[test]
fn a_peak_file_is_a_ceiling_whose_precision_only_its_name_tells() {
    let peak = ["10.1234", "80.5678", "240.912"]
        .iter()
        .fold(fixture("clblas.csv"), |csv, rate| csv.replace(rate, "900"));
    let peak = peak.replace("zgemm_nt_x100_1520", "X100 Peak");
    for (path, expected) in [
        ("peak_sp.csv", "device=X100 precision=single"),
        ("limit.csv", "device=X100"),
    ] {
        let series = &clean(path, &peak).series[0];
        assert_eq!(
            (series.role, labels(series).as_str()),
            (Some(Role::Ceiling), expected)
        );
    }
    assert_eq!(
        clean("peak_search.csv", fixture("clblas.csv")).series[0].role,
        None
    );
}

#[test]
fn sweeps_of_one_name_are_told_apart() {
    let csv = fixture("clblas.csv");
    let document = clean(
        PATH,
        format!("{csv}{csv}{}", csv.replace("clblas,1,", "clblas,4,")),
    );
    let names: Vec<&str> = document
        .series
        .iter()
        .filter_map(|series| series.name.split(") ").nth(1))
        .collect();
    assert_eq!(names, ["numqueues=1 #1", "numqueues=1 #2", "numqueues=4"]);
}

#[test]
fn sizes_need_not_be_square() {
    let thin = fixture("clblas.csv")
        .replace("128,0,", "64,0,")
        .replace("192,0,", "64,0,");
    assert_eq!(
        outline(&clean(PATH, &thin)),
        [SWEEP.replace("NT", "NT k=64")]
    );
    let mixed = clean(PATH, thin.replace("192,192,", "192,32,"));
    assert_eq!(mixed.series[0].points[2].x.to_string(), "192×32×64");
}

#[test]
fn failed_sizes_are_gaps_or_suspect_and_a_bad_cell_has_its_line() {
    let failed = fixture("clblas.csv")
        .replace("10.1234", "inf")
        .replace("80.5678", "-1");
    assert!(outline(&clean(PATH, failed))[0].ends_with("64=- 128=-1? 192=240.912"));
    let error = read(
        "mail",
        fixture("clblas-mail.txt").replace("80.5678", "fast"),
    )
    .unwrap_err();
    assert_eq!(
        error,
        "mail, line 13: \"fast\" under \"GFLOPS\" is not a number"
    );
}

#[test]
fn a_cut_or_partial_file_says_so() {
    let mail = fixture("clblas-mail.txt");
    for end in ["+192,192", "0.912"] {
        let document = read("mail", &mail[..mail.find(end).unwrap()]).unwrap();
        assert_eq!(outline(&document), [SWEEP.replace(" 192=240.912", "")]);
        assert!(
            document.warnings[0].contains("zgemm.csv is cut off"),
            "{:?}",
            document.warnings
        );
    }
    let changed = mail
        .replace("@@ -0,0 +1,4 @@\n+", "@@ -1,4 +1,4 @@\n ")
        .replace("+64,", "-7,7,7,0,0,0,0,9\n+64,");
    let document = read("mail", changed).unwrap();
    assert_eq!(outline(&document)[0], SWEEP);
    assert!(document.warnings[0].contains("only changed by this diff"));
}
