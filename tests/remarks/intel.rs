//! `causes.optrpt` is what icx 2025.3 wrote for `causes.c`, up to `main`.

use super::*;

#[test]
fn icxs_report_is_read_without_remainders_fallbacks_and_variables() {
    // The report goes only with code that icx built, so gcc's is given that name.
    let Some(project) = Project::needing(&["gcc"]) else {
        return;
    };
    let report = fs::read(repository("tests/remarks/reports/causes.optrpt")).unwrap();
    project.0.write("causes.optrpt", report);
    project.shell(
        "gcc -g -O3 -S causes.c; sed -i 's/GNU C17/oneAPI /' causes.s
         gcc causes.s -o app -lm",
    );
    // Only icx vectorizes these.
    project.shell("awk '/report for/ { skip = /gather|root|early/ } !skip' causes.optrpt > report");
    let run = project.profile("--remarks report");
    let expected = [
        ("plain", Said::Vectorized),
        ("overlap", Said::Versioned),
        ("stride", Said::Scalar(Some(Hindrance::Cost))),
        ("recurrence", Said::Scalar(None)),
        ("outer", Said::Nothing),
    ];
    assert_said(&run, "causes.c", &expected);
    let reason = remarks_at(&run, "causes.c", "recurrence").last().unwrap();
    assert_eq!(reason.text, "vector dependence: assumed FLOW dependence");
}
