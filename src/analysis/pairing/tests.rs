use super::Pairing;
use crate::{
    analysis::studied_run::StudiedRun,
    model::{Loop, Region, Run, api::Stored, source::SourceText},
};

/// From words such as `f@x.c:10` and `g@x.c:20-24`. The function and the file may be left out.
fn run(loops: &str) -> Run {
    let asm = |word: &str| {
        let (function, place) = word.split_once('@').unwrap_or(("", word));
        let (file, lines) = place.split_once(':').unwrap_or(("x.c", place));
        let lines: Vec<u32> = lines.split('-').map(|line| line.parse().unwrap()).collect();
        let region = lines.get(1).map(|last| Region {
            file: file.into(),
            first: lines[0],
            last: *last,
        });
        Loop {
            function: Some(function.into()),
            file: Some(file.into()),
            line: Some(lines[0]),
            regions: Vec::from_iter(region),
            wall_time_s: Some(1.0),
            ..Loop::default()
        }
    };
    Run {
        loops: loops.split_whitespace().map(asm).collect(),
        ..Run::default()
    }
}

fn with_source(loops: &str, bodies: &[&str]) -> Run {
    let mut run = run(loops);
    for (asm, body) in run.loops.iter_mut().zip(bodies) {
        asm.source = Some(SourceText {
            first: 1,
            text: format!("for (i = 0; i < n; i++) {body};"),
        });
    }
    run.fingerprint_loops();
    run
}

/// `10→13` for a pair of lines, with `?` if it is ambiguous and `*` if it was edited.
fn pairs_of(base: Run, other: Run) -> String {
    let stored = [base, other].map(|item| Stored { id: 0, item });
    let [base, other] = [0, 1].map(|side| StudiedRun::of(&stored[side], &[]));
    let pairing = Pairing::of(&base, &other);
    let pair = |(source, partner): (usize, &Option<usize>)| {
        let pair = pairing.pairs[(*partner)?]?;
        let marks = [(pair.is_ambiguous, "?"), (pair.is_edited, "*")]
            .map(|(is_so, mark)| if is_so { mark } else { "" });
        Some(format!(
            "{}→{}{}",
            base.sources[source].line(),
            other.sources[(*partner)?].line(),
            marks.concat()
        ))
    };
    Vec::from_iter(pairing.partners.iter().enumerate().filter_map(pair)).join(" ")
}

fn pairs(base: &str, other: &str) -> String {
    pairs_of(run(base), run(other))
}

#[test]
fn a_shared_offset_outweighs_equal_lines() {
    assert_eq!(
        pairs("f@20 f@23 f@26", "f@23 f@26 f@29"),
        "20→23 23→26 26→29"
    );
    assert_eq!(pairs("20 23 26", "23 26 29"), "20→23 23→26 26→29");
}

#[test]
fn unmoved_neighbours_show_that_a_loop_only_went_unlisted() {
    assert_eq!(
        pairs("e@5 f@20 f@23 f@26 g@50", "e@5 f@23 f@26 f@29 g@50"),
        "5→5 23→23 26→26 50→50"
    );
}

#[test]
fn inserted_and_deleted_loops_leave_the_others_their_partners() {
    assert_eq!(
        pairs("f@10-12 f@20-27 f@30-31", "f@10-12 f@14-18 f@26-33 f@36-37"),
        "10→10 20→26 30→36"
    );
    assert_eq!(
        pairs("f@10-12 f@20-27 f@30-31", "f@10-12 f@20-21"),
        "10→10 30→20"
    );
}

#[test]
fn equally_good_alignments_are_ambiguous() {
    assert!(pairs("f@10 f@20", "f@45").ends_with('?'));
    assert_eq!(pairs("f@10-12 f@20-27", "f@45-52"), "20→45");
    // Either of the two may be the one that was deleted.
    assert!(pairs("f@20 f@23 g@50", "f@20 g@47").ends_with("→20? 50→47"));
}

#[test]
fn loops_of_two_functions_never_pair_whatever_their_lines() {
    assert_eq!(pairs("f@10-20 g@40-50", "g@10-20 f@40-50"), "10→40 40→10");
    assert_eq!(pairs("diffuse@100-120", "advect@112-140"), "");
    assert_eq!(pairs("smooth@forall.hpp:3", "flux@forall.hpp:3"), "");
    assert_eq!(pairs("f@fluid/solve.c:2", "g@solid/solve.c:2"), "");
}

#[test]
fn a_fused_loop_is_not_held_against_one_of_its_parts() {
    let add = "a[i] = b[i] + c[i]";
    let divide = "d[i] = e[i] * f[i] / g[i]";
    let parts = || with_source("f@10 f@12", &[add, divide]);
    let whole = || with_source("f@10", &[&format!("{{ {add}; {divide}; }}")]);
    assert!(pairs_of(parts(), whole()).ends_with("?*"));
    assert!(pairs_of(whole(), parts()).ends_with("?*"));
    assert!(pairs("f@10-14 f@16-19", "f@10-16").ends_with('?'));
}

#[test]
fn a_renamed_or_inlined_function_keeps_its_loops() {
    assert_eq!(pairs("f@10-12 f@20-27", "g@17-19 g@27-34"), "10→17 20→27");
    assert_eq!(
        pairs("f@10-12 main@40-44", "main@10-12 main@40-44"),
        "10→10 40→40"
    );
    assert_eq!(
        pairs(
            "f._omp_fn.0@10 f._omp_fn.1@30",
            ".omp_outlined..4@22 .omp_outlined..9@42"
        ),
        "10→22 30→42"
    );
}

#[test]
fn a_function_is_found_in_another_file_and_under_another_compilers_name() {
    assert_eq!(
        pairs("f@a.c:10-12 f@a.c:20-27", "f@b.c:110-112 f@b.c:120-127"),
        "10→110 20→120"
    );
    assert_eq!(
        pairs("__physics_MOD_relax@p.f90:10", "physics_mp_relax_@p.f90:90"),
        "10→90"
    );
}

#[test]
fn source_outweighs_every_line() {
    let scale = "y[i] = a * x[i]";
    let sum = "total += fabs(residual[i]) * weight";
    let before = || with_source("f@10 f@20", &[scale, sum]);
    assert_eq!(
        pairs_of(before(), with_source("f@10 f@20", &[sum, scale])),
        "10→20 20→10"
    );
    assert_eq!(
        pairs_of(before(), with_source("g@new.c:77", &[sum])),
        "20→77"
    );
    assert_eq!(
        pairs_of(
            before(),
            with_source("f@12 f@22", &["y[i] = a * x[i] + b", sum])
        ),
        "10→12* 20→22"
    );
    let unrelated = "if (node->next) { node = visit(node->next, &depth); count[depth % 7] ^= 1; }";
    assert_eq!(
        pairs_of(before(), with_source("f@10 f@20", &[unrelated, sum])),
        "20→20"
    );
}

#[test]
fn equal_texts_go_by_their_functions_and_their_order() {
    let zero = ["x[i] = 0"; 3];
    assert_eq!(
        pairs_of(
            with_source("f@10 f@15 g@30", &zero),
            with_source("g@10 f@40 f@45", &zero)
        ),
        "10→40 15→45 30→10"
    );
}

#[test]
fn a_long_file_without_function_names_is_aligned_past_an_edit() {
    let lines = |edit: u32| {
        (0..400u32).map(move |at| at * 20 + at * at % 11 + 1 + if at >= 150 { edit } else { 0 })
    };
    let listed = |edit| Vec::from_iter(lines(edit).map(|line| line.to_string())).join(" ");
    let expected = lines(0)
        .zip(lines(333))
        .map(|(old, new)| format!("{old}→{new}"));
    assert_eq!(
        pairs(&listed(0), &listed(333)),
        Vec::from_iter(expected).join(" ")
    );
}
