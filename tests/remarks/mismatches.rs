//! Remarks of another build explain nothing.

use super::*;

#[test]
fn those_of_another_compiler_or_version_are_left_out() {
    let Some(project) = Project::needing(&["gcc", "gcc-11", "clang-16"]) else {
        return;
    };
    project.shell(&format!(
        "gcc -g -O3 causes.c -o app -lm
         clang-16 -g -O3 -c {CLANG_LOG} causes.c 2> log
         gcc-11 -g -O3 -c {RECORD} causes.c"
    ));
    assert_no_remarks_but_warning(&project.profile("--remarks log"), "from an LLVM compiler");
    assert_no_remarks_but_warning(&project.profile("--remarks ."), "from GNU C17 11.");
}

#[test]
fn those_from_before_an_edit_are_left_out_whatever_the_logs_date() {
    for (compiler, flags) in [("gcc", GCC_LOG), ("clang-16", CLANG_LOG)] {
        let Some(project) = Project::built(compiler, &format!("{flags} causes.c")) else {
            continue;
        };
        let edited = |edit: &str, date: &str| {
            project.shell(&format!(
                "sed -i '{edit}' causes.c; {compiler} -g -O3 causes.c -o app -lm
                 touch -d '{date}' log"
            ));
            project.profile("--remarks log")
        };
        assert_no_remarks_but_warning(&edited("s/0.5/0.25/", "1 hour ago"), "has changed");
        assert_no_remarks_but_warning(&edited("1a\\\\n\\n", "now"), "has changed");
    }
}

#[test]
fn those_of_other_flags_are_left_out_where_the_code_shows_it() {
    let Some(project) = Project::built("clang-16", &format!("{CLANG_LOG} causes.c")) else {
        return;
    };
    project.shell("clang-16 -g -O1 causes.c -o app -lm");
    assert_no_remarks_but_warning(&project.profile("--remarks log"), "contradicts");
    project.shell("clang-16 -g -O3 -ffast-math causes.c -o app -lm");
    let run = project.profile("--remarks log");
    assert_said(&run, "causes.c", &[("sum", Said::Nothing)]);
    assert!(warnings(&run)[0].contains("contradicts"));
}

#[test]
fn a_vectorized_outer_loop_contradicts_nothing() {
    for log in [GCC_LOG, GCC_FULL_LOG] {
        let flags = format!("-Wall -Wextra -Werror {log} outer.c");
        let Some(project) = Project::built("gcc", &flags) else {
            return;
        };
        let run = project.profile("--remarks log");
        assert_said(&run, "outer.c", &[("inner", Said::Vectorized)]);
        assert_eq!(warnings(&run), [""; 0]);
    }
}
