//! clpeak's console output, XML, JSON and CSV.

use crate::{basics::read, clean, fixture, labels, outline};
use looplens::model::Better;

#[test]
fn version_1_keeps_like_devices_apart_and_marks_what_cannot_be_true() {
    let document = clean("a.log", fixture("clpeak-1.txt"));
    let expected = [
        "gfx000:ecc+ #1 · Global memory bandwidth [GBPS] float=101.25 float2=102.5 \
         float4=104 float8=98.75 float16=61.1",
        "gfx000:ecc+ #1 · Half-precision compute [GFLOPS] half=400.1 half2=790.2 half4=-",
        "gfx000:ecc+ #1 · Transfer bandwidth [GBPS] enqueueWriteBuffer=7.1 enqueueReadBuffer=6.2 \
         enqueueMapBuffer(for read)=31415.92? memcpy from mapped ptr=5.3 \
         enqueueUnmap(after write)=- memcpy to mapped ptr=5.4",
        "gfx000:ecc+ #1 · Kernel launch latency [us] dispatch=12.34",
        "gfx000:ecc+ #2 · Kernel launch latency [us] dispatch=-77.7?",
    ];
    assert_eq!(outline(&document), expected);
    let described =
        "backend=OpenCL device=gfx000:ecc+ platform=Example OpenCL position=1 precision=half";
    assert_eq!(labels(&document.series[1]), described);
    assert_eq!(
        [document.series[0].better, document.series[3].better],
        [Some(Better::Higher), Some(Better::Lower)]
    );
}

#[test]
fn noise_and_pasting_change_nothing() {
    let log = fixture("clpeak-1.txt");
    let noisy = log.replace(
        "      float4 ",
        "warning: 3 registers spilled\nnote : see above\n      float4 ",
    );
    let unindented: String = log
        .lines()
        .map(|line| format!("{}\n", line.trim()))
        .collect();
    let variants = [
        format!("$ clpeak\n{noisy}$ "),
        unindented,
        log.replace('\n', "\r\n\r\n"),
        log.trim_end().to_owned(),
    ];
    for variant in variants {
        assert_eq!(clean("a.log", variant), clean("a.log", &log));
    }
}

#[test]
fn version_2_takes_the_unit_from_the_heading_or_the_row() {
    let expected = [
        "Example GPU (CUDA) · Single-precision compute [GFLOPS] float=2000.5",
        "Example GPU (CUDA) · FP4(E2M1) mma.sp 2:4 sparsity [TFLOPS] fp4=60.25 fp6=-",
        "Example GPU (CUDA) · Library GEMM peak [TFLOPS] fp16=7.95",
        "Example GPU (CUDA) · Library GEMM peak [TOPS] int8=14.5",
        "Example GPU (CUDA) · Kernel launch latency [US] roundtrip=6.5",
    ];
    assert_eq!(outline(&clean("a.log", fixture("clpeak-2.txt"))), expected);
}

#[test]
fn old_xml_is_spelled_like_the_text() {
    let expected = [
        "gfx000:ecc+ · Global memory bandwidth [gbps] float=101.25 float2=102.5",
        "gfx000:ecc+ · Transfer bandwidth [gbps] enqueueWriteBuffer non-blocking=7.1 \
         enqueueMapBuffer(for read)=31000000? enqueueUnmap(after write)=-",
        "gfx000:ecc+ · Kernel launch latency [us] dispatch=12.34",
    ];
    assert_eq!(outline(&clean("a.xml", fixture("clpeak-1.xml"))), expected);
}

#[test]
fn xml_json_and_csv_agree() {
    let expected = [
        "Example GPU (CUDA) #1 · Single-precision compute [gflops] float=2000.5",
        "Example GPU (CUDA) #1 · store_forward [ns] st->ld=0.3125 random=-",
        "Example GPU (CUDA) #2 · Single-precision compute [gflops] float=1990.25",
    ];
    for name in ["clpeak-2.xml", "clpeak-2.json", "clpeak-2.csv"] {
        assert_eq!(outline(&clean("a", fixture(name))), expected, "{name}");
        let infinite = clean("a", fixture(name).replace("0.3125", "inf"));
        assert_eq!(infinite.series[1].points[0].value, None, "{name}");
    }
}

#[test]
fn a_log_that_stops_in_a_section_says_so() {
    let log = fixture("clpeak-1.txt");
    for end in ["      float4 ", "4.00\n"] {
        let document = read("a.log", &log[..log.find(end).unwrap()]).unwrap();
        assert_eq!(
            outline(&document),
            ["gfx000:ecc+ · Global memory bandwidth [GBPS] float=101.25 float2=102.5"]
        );
        assert_eq!(
            document.warnings,
            ["a.log: the log of gfx000:ecc+ is cut off in Global memory bandwidth (GBPS)."]
        );
    }
}

#[test]
fn what_holds_no_result_is_refused() {
    let deep = format!("<clpeak>{}", "<a>".repeat(100_000));
    let source = "log->print(NEWLINE TAB TAB \"Global memory bandwidth (GBPS)\" NEWLINE);\n";
    for text in [
        &deep,
        source,
        "  Device: A\n    Global memory bandwidth (GBPS)\n",
    ] {
        assert!(read("a", text).unwrap_err().contains("looplens reads"));
    }
    let later = "{\"format_version\": 3, \"clpeak_version\": \"3.0\", \"devices\": []}";
    assert!(
        read("a", later)
            .unwrap_err()
            .contains("only format 2 is read")
    );
}
