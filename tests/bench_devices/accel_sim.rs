//! Accel-Sim's correlator.

use crate::{basics::read, clean, fixture, labels, outline};
use looplens::model::Role;

const SUMMARY: &str =
    "GPU (1 apps, 2 kernels (1 < 1% Err, 0 under, 1 over)) [Correl=0.75 Err=5.00%]";
const PER_APPLICATION: &str = "GPU (1 apps (0 < 1% Err, 0 under, 1 over, 1 < 10% Err)) \
    [Correl=nan Err=9.00% Agg_Err=8.00% RPD=7.00%,NMSE=0.25]";

#[test]
fn errors_keep_their_sign_and_launches_one_name_in_all_builds() {
    let document = clean(
        "cycles.GPU-old.GPU-new.kernel.txt",
        fixture("accel-sim.txt"),
    );
    let expected = [
        "GPU-old, cycles · error vs. hardware [%] stencil 64_2: step (launch 0)=-12.5 \
         stencil 64_2: step (launch 1)=14500 \
         stencil 64_2: grid::fill<double>=1 copy: step=-1 plain: f=0",
        "GPU-old, cycles · correlation [] correlation=-0.3125",
        "GPU-old, cycles · mean error [%] mean error=2902.9",
        "GPU-old, cycles · counts [] applications=3 kernels=5 within 1%=2 under=1 over=2",
        "GPU-new, cycles · error vs. hardware [%] stencil 64_2: step (launch 0)=3.25",
        "GPU-new, cycles · correlation [] correlation=-",
        "GPU-new, cycles · counts [] applications=1 kernels=1 within 1%=0 under=0 over=1",
    ];
    assert_eq!(outline(&document), expected);
    assert!(
        document.series[..4]
            .iter()
            .all(|series| labels(series) == "build=GPU-old statistic=cycles")
    );
    assert_eq!(
        [document.series[0].role, document.series[1].role],
        [Some(Role::SignedError), None]
    );
}

#[test]
fn a_summary_that_does_not_fit_its_rows_is_reported() {
    for (from, to, expected) in [
        (
            "plain/NO_ARGS :: f--0 :: 0.00%",
            "",
            "counts 5 kernels, but the listing has 4",
        ),
        ("14500.00%", "-14500.00%", "but the rows have 1, 3 and 1"),
        ("Err=2902.90%", "Err=2.00%", "that of the rows is 2902.90%"),
    ] {
        let document = read("a", fixture("accel-sim.txt").replace(from, to)).unwrap();
        assert!(
            document.warnings[0].contains(expected),
            "{:?}",
            document.warnings
        );
        assert!(document.series[0].warnings[0].contains(expected));
    }
}

#[test]
fn the_console_names_card_and_statistic() {
    let console = format!(
        "RuntimeWarning: invalid value\nPlotting Card 9 : [Cycles]\n\
         {SUMMARY} :: 0 high error points dropped\nPer-App :: {PER_APPLICATION}\n"
    );
    let document = clean("a", console);
    assert_eq!(
        labels(&document.series[0]),
        "build=GPU device=Card 9 statistic=Cycles"
    );
    let lines = outline(&document);
    assert_eq!(lines[0], "GPU, Cycles · correlation [] correlation=0.75");
    let errors = "mean error [%] mean error=9 aggregate error=8 relative percent difference=7";
    assert_eq!(lines[4], format!("GPU, Cycles, per application · {errors}"));
}

#[test]
fn the_errors_of_applications_have_no_sign() {
    let document = clean(
        "a",
        format!(
            "{PER_APPLICATION}\nidle/1 :: No kernels included in error calcsort/9 :: 2 :: 9.00%\n"
        ),
    );
    assert_eq!(
        outline(&document)[0],
        "GPU, per application · mean error of kernels [%] sort 9=9"
    );
    assert_eq!(document.series[0].role, None);
}

#[test]
fn raw_values_show_an_error_that_was_forced_to_zero() {
    let rows = "sort/9--_Z1av--0 (Err=10.00%,HW-Range=+0.00%/-0.00%),100.00,110.00,1.10\n\
                sort/9--_Z1bv--1 (Err=0.00%,HW-Range=+0.00%/-0.00%),0.00,4.00,4000000.00\n";
    let document = clean(
        "a",
        format!("{SUMMARY}\nName,Hardware,Simulator,Sim/HW\n{rows}"),
    );
    let expected = [
        "GPU · error vs. hardware [%] sort 9: a=10 sort 9: b=0?",
        "GPU · hardware value [] sort 9: a=100 sort 9: b=0",
        "GPU · simulated value [] sort 9: a=110 sort 9: b=4",
    ];
    assert_eq!(outline(&document)[..3], expected);
}
