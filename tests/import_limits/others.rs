//! Tables, pages, workbooks and logs are counted as they are read.

use crate::{
    assert_path_refused, assert_refused,
    basics::{Scratch, read},
    list, numbered,
};
use std::io::{Cursor, Write};

const TOO_MUCH_TEXT: &str = "the limit is 500000000 bytes of names";

#[test]
fn a_table_of_empty_cells() {
    let table = |cells| format!("file,time\na.c,1{}\n", ",".repeat(cells));
    assert_refused(table(20_000), 64, "the limit is 16384 columns");
    assert_refused(table(50_000_000), 256, "the limit is 50000000 cells");
}

#[test]
fn a_long_file_name_for_many_regions() {
    let table = |file: &str| format!("time,location\n1,\"{file}:{}\"\n", list("7", 100_000));
    assert_refused(table(&"a".repeat(100_000)), 768, TOO_MUCH_TEXT);
    let accepted = read("a.csv", table("a.c")).unwrap();
    assert_eq!(accepted.runs[0].loops[0].regions.len(), 100_000);
}

#[test]
fn a_long_x_for_many_series() {
    let names = numbered(200, |column| format!(",t{column} (s)"));
    let row = |case| format!("{}{case}{}\n", "a".repeat(100_000), ",1.5".repeat(200));
    assert_refused(
        format!("x{names}\n{}", numbered(60, row)),
        768,
        TOO_MUCH_TEXT,
    );
}

#[test]
fn repetitions_with_no_loop_in_common() {
    let scratch = Scratch::new();
    scratch.write(
        "exp/OTTER/input_manifest.csv",
        "meta;;report_type;stability;\n",
    );
    for run in 0..1_500 {
        let rows = numbered(10, |id| format!("{run}{id};1\n"));
        let path = format!("exp/shared/lprof_run_{run}/lprof_loops.csv");
        scratch.write(&path, format!("loop_id;time_s\n{rows}"));
    }
    assert_path_refused(&scratch.path("exp"), 256, "the limit is 20000000 samples");
}

#[test]
fn pages_that_would_keep_the_parser_busy() {
    let page = |body: &str| format!("<html><table id='loop_cmp_table'></table>{body}</html>");
    assert_refused(
        page(&"<div>".repeat(200_000)),
        64,
        "the limit is 256 levels",
    );
    let attributes = numbered(200_000, |name| format!(" a{name}"));
    assert_refused(
        page(&format!("<p{attributes}>")),
        64,
        "the limit is 10000 words",
    );
    let attributes = numbered(20_000, |name| format!(" a{name}=''"));
    assert_refused(
        format!("<clpeak {attributes}/>"),
        64,
        "the limit is 10000 words",
    );
}

#[test]
fn a_workbook_whose_cells_all_refer_to_one_long_text() {
    let row = |row: usize| format!(r#"<row><c r="A{}" t="s"><v>0</v></c></row>"#, row + 1);
    let relation = |kind: &str, target: &str| {
        let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
        let relation = format!(r#"<Relationship Id="1" Type="{kinds}/{kind}" Target="{target}"/>"#);
        format!("<Relationships>{relation}</Relationships>")
    };
    let sheets = r#"<sheets><sheet name="Experiment_Summary" r:id="1"/></sheets>"#;
    let text = "a".repeat(1 << 20);
    let rows = numbered(10_000, row);
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, xml) in [
        ("_rels/.rels", relation("officeDocument", "xl/workbook.xml")),
        ("xl/workbook.xml", format!("<workbook>{sheets}</workbook>")),
        (
            "xl/_rels/workbook.xml.rels",
            relation("worksheet", "worksheets/1.xml"),
        ),
        (
            "xl/sharedStrings.xml",
            format!("<sst><si><t>{text}</t></si></sst>"),
        ),
        (
            "xl/worksheets/1.xml",
            format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        ),
    ] {
        zip.start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    }
    assert_refused(zip.finish().unwrap().into_inner(), 768, TOO_MUCH_TEXT);
}

#[test]
fn a_log_of_too_many_runs_is_refused_in_a_folder_too() {
    let scratch = Scratch::new();
    scratch.write("all/hpl.out", "WR0 1 1 1 1 1.0 1\n".repeat(500_000));
    scratch.write("all/loops.csv", crate::basics::LOOPS_CSV);
    assert_path_refused(
        &scratch.path("all"),
        128,
        "all/hpl.out: the limit is 10000 series",
    );
}
