//! Each loop gets the remarks of its own copy, with the right cause or none.

use super::*;
use Hindrance::*;

pub const BY_GCC: [(&str, Said); 10] = [
    ("plain", Said::Vectorized),
    ("overlap", Said::Versioned),
    ("stride", Said::Scalar(Some(AccessPattern))),
    ("gather", Said::Scalar(Some(Aliasing))),
    ("root", Said::Scalar(Some(Call))),
    ("recurrence", Said::Scalar(Some(Dependency))),
    ("early", Said::Scalar(Some(ControlFlow))),
    ("until", Said::Scalar(Some(TripCount))),
    ("inner", Said::Vectorized),
    ("parallel", Said::Versioned),
];
pub const BY_CLANG: [(&str, Said); 10] = [
    ("plain", Said::Vectorized),
    ("sum", Said::Scalar(Some(Reordering))),
    ("stride", Said::Scalar(Some(Cost))),
    ("gather", Said::Scalar(None)),
    ("root", Said::Scalar(Some(Call))),
    ("recurrence", Said::Scalar(None)),
    ("early", Said::Scalar(Some(TripCount))),
    ("until", Said::Scalar(Some(TripCount))),
    ("inner", Said::Vectorized),
    ("parallel", Said::Vectorized),
];

#[test]
fn gcc_gives_the_reason_of_its_first_try_and_quotes_no_statement() {
    for compiler in ["gcc", "gcc-11"] {
        let arguments = format!("-fopenmp {GCC_FULL_LOG} causes.c");
        let Some(project) = Project::built(compiler, &arguments) else {
            continue;
        };
        let run = project.profile("--remarks log --no-source");
        // gcc 11 has no gathers without AVX2, and says that first.
        let is_alike = |(mark, _): &(&str, Said)| compiler == "gcc" || *mark != "gather";
        let expected = Vec::from_iter(BY_GCC.into_iter().filter(is_alike));
        assert_said(&run, "causes.c", &expected);
        assert_said(&run, "causes.c", &[("outer", Said::Nothing)]);
        assert_eq!(warnings(&run), [""; 0]);
        assert!(!run.labels["flags"].contains("opt-info"));
        let call = remarks_at(&run, "causes.c", "root").last().unwrap();
        assert_eq!(call.text, "statement clobbers memory: sqrt");
        assert_eq!(call.line, marked("causes.c", "call"));
        for remark in run.loops.iter().flat_map(|asm| &asm.remarks) {
            assert!(!remark.text.contains(['=', '*', '_', ';']), "{remark:?}");
        }
    }
}

#[test]
fn gccs_plain_log_passes_on_neither_its_misleading_reason_nor_the_remainder() {
    for flag in [GCC_LOG, "-fopt-info-all"] {
        let arguments = format!("-fopenmp -mavx2 {flag} causes.c");
        let Some(project) = Project::built("gcc", &arguments) else {
            return;
        };
        assert!(project.shell("cat log").contains("no vectype"));
        let run = project.profile("--remarks log");
        let texts = |mark| {
            let remarks = remarks_at(&run, "causes.c", mark).iter();
            Vec::from_iter(remarks.map(|it| it.text.as_str()))
        };
        assert_eq!(texts("plain"), ["loop vectorized using 32 byte vectors"]);
        assert_eq!(texts("recurrence"), ["couldn't vectorize loop"]);
        assert!(warnings(&run)[0].contains(GCC_FULL_LOG));
        let expected = [
            ("overlap", Said::Versioned),
            ("root", Said::Scalar(Some(Call))),
        ];
        assert_said(&run, "causes.c", &expected);
    }
}

#[test]
fn gccs_records_are_found_in_a_folder() {
    let Some(project) = Project::built("gcc", &format!("-fopenmp {RECORD} causes.c")) else {
        return;
    };
    let run = project.profile("--remarks .");
    // gcc leaves these reasons blank.
    let is_recorded = |(mark, _): &(&str, Said)| !["gather", "recurrence", "root"].contains(mark);
    let expected = Vec::from_iter(BY_GCC.into_iter().filter(is_recorded));
    assert_said(&run, "causes.c", &expected);
    assert_said(&run, "causes.c", &[("recurrence", Said::Scalar(None))]);
}

#[test]
fn clangs_reason_lies_below_the_head_and_goes_on_every_assembly_loop() {
    for (flags, remarks) in [(CLANG_LOG, "log"), (RECORD, ".")] {
        let arguments = format!("-fopenmp -fcolor-diagnostics {flags} causes.c");
        let Some(project) = Project::built("clang-16", &arguments) else {
            return;
        };
        let run = project.profile(&format!("--remarks {remarks}"));
        assert_said(&run, "causes.c", &BY_CLANG);
        assert_eq!(warnings(&run), [""; 0]);
        let reason = remarks_at(&run, "causes.c", "sum");
        assert_eq!(reason.len(), 1);
        assert_eq!(reason[0].line, marked("causes.c", "addition"));
        // The loop around it is unrolled.
        let copies = loops_at(&run, "causes.c", "inner");
        assert!(copies.len() > 1);
        assert!(copies.iter().all(|it| it.remarks == copies[0].remarks));
    }
}

#[test]
fn instances_and_kernels_that_share_a_line_keep_their_own_remarks() {
    for (compiler, flags, remarks) in [
        ("clang++-16", CLANG_LOG, "log"),
        ("clang++-16", RECORD, "."),
        ("g++", GCC_FULL_LOG, "log"),
        ("g++", RECORD, "."),
    ] {
        let Some(project) = Project::built(compiler, &format!("{flags} copies.cpp")) else {
            continue;
        };
        let run = project.profile(&format!("--remarks {remarks}"));
        let instance = |name| {
            let loops = loops_at(&run, "copies.cpp", "template");
            let found = loops.iter().find(|it| it.function.as_deref() == Some(name));
            said(&found.unwrap().remarks)
        };
        assert_eq!(instance("total<int>"), Said::Vectorized);
        let cause = (compiler != "g++" || flags != RECORD).then_some(Call);
        assert_said(&run, "copies.cpp", &[("root", Said::Scalar(cause))]);
        assert!(loops_at(&run, "copies.cpp", "root")[0].via.is_some());
        let scale = remarks_at(&run, "copies.cpp", "scale");
        assert_eq!(scale[0].line, marked("copies.cpp", "scale"));
        if compiler == "g++" {
            assert_eq!(said(scale), Said::Versioned);
            assert_eq!(instance("total<double>"), Said::Vectorized);
        } else {
            assert_eq!(said(scale), Said::Vectorized);
            assert_eq!(instance("total<double>"), Said::Scalar(Some(Reordering)));
        }
    }
}

#[test]
fn fortrans_loops_and_array_statements_get_theirs() {
    for (compiler, flags) in [("gfortran", GCC_FULL_LOG), ("flang-new-19", CLANG_LOG)] {
        let Some(project) = Project::built(compiler, &format!("{flags} arrays.f90")) else {
            continue;
        };
        let run = project.profile("--remarks log");
        let recurrence = said(remarks_at(&run, "arrays.f90", "recurrence"));
        assert!(matches!(recurrence, Said::Scalar(None | Some(Dependency))));
        let expected = [("array", Said::Vectorized), ("columns", Said::Nothing)];
        assert_said(&run, "arrays.f90", &expected);
    }
}
