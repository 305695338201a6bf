//! Open MPI's and MPICH's launchers, on this machine.

use super::{MPICH, OPEN_MPI, Project, assert_flops, assert_four_to_one, assert_mentions, text_of};
use crate::support::{Finish, items, repository, server::Server};

/// On a busy node, the server of PMIx 4.2 now and then takes a rank that left in good order for a
/// dead one, and the program's next start fails. The limits in docs/clusters.md tell users so.
fn with_a_second_try(test: fn()) {
    if std::panic::catch_unwind(test).is_err() {
        test();
    }
}

fn each_rank_is_repeated_counted_and_bound(mpi: &str) {
    let Some(project) = Project::new(mpi) else {
        return;
    };
    let profile = "looplens profile --count --repeats 2 --memory DDR -o out/";
    project
        .shell(&format!("mpirun.{mpi} -n 2 {profile} -- ./uneven 100 400"))
        .succeeds();
    let run = project.only_run("out");
    assert_four_to_one(&run);
    assert_flops(&run, 1e9);
    assert_eq!(items(&run["samples_s"]).len(), 2);
    let labels = ["memory", "nodes", "threads", "compiler"].map(|key| &run["labels"][key]);
    assert_eq!(labels, ["DDR", "1", "1", "gcc"], "{}", run["warnings"]);
    let findings = project.findings("out");
    assert_mentions(
        text_of(&findings, "imbalance"),
        &["between ranks", "rank 1 on"],
    );
    assert_mentions(
        text_of(&findings, "mpi_waiting"),
        &["MPI_Allreduce", "wait for rank 1"],
    );
}

#[test]
fn open_mpis_ranks_are_repeated_counted_and_bound() {
    with_a_second_try(|| each_rank_is_repeated_counted_and_bound(OPEN_MPI));
}

#[test]
fn a_rank_that_is_slow_to_leave_does_not_spoil_the_next_start() {
    with_a_second_try(profile_with_a_late_leaver);
}

fn profile_with_a_late_leaver() {
    let Some(project) = Project::new(OPEN_MPI) else {
        return;
    };
    project
        .shell(r#"cc -shared -fPIC -Wall -Wextra -Werror -o late.so "$SOURCE" -ldl"#)
        .env("SOURCE", repository("tests/fixtures/ranks/late_leaver.c"))
        .succeeds();
    let profile = "looplens profile --count --repeats 2 -o out/";
    let line =
        format!("mpirun.{OPEN_MPI} -n 2 -x LD_PRELOAD=./late.so {profile} -- ./uneven 100 400");
    project.shell(&line).succeeds();
    let run = project.only_run("out");
    assert_flops(&run, 1e9);
    let samples = items(&run["samples_s"]);
    assert_eq!(samples.len(), 2);
    assert!(
        run["wall_time_s"].as_f64().unwrap() > 2.0,
        "nobody was late"
    );
}

#[test]
fn mpichs_ranks_are_repeated_counted_and_bound() {
    each_rank_is_repeated_counted_and_bound(MPICH);
}

#[test]
fn one_profiler_around_mpirun_shows_the_imbalance_too() {
    for mpi in [OPEN_MPI, MPICH] {
        let Some(project) = Project::new(mpi) else {
            return;
        };
        let line = format!("looplens profile -o one.json -- mpirun.{mpi} -n 2 ./uneven 100 400");
        project.shell(&line).succeeds();
        assert_four_to_one(&project.only_run("one.json"));
        let findings = project.findings("one.json");
        assert_mentions(text_of(&findings, "imbalance"), &["rank 1 on"]);
        assert_mentions(text_of(&findings, "mpi_waiting"), &["MPI_Allreduce"]);
    }
}

#[test]
fn two_launches_into_one_folder_are_two_runs_and_waiting_explains_their_difference() {
    for mpi in [OPEN_MPI, MPICH] {
        let Some(project) = Project::new(mpi) else {
            return;
        };
        for (name, shares) in [("even", "100 100"), ("uneven", "100 600")] {
            let profile = format!("looplens profile --name {name} --repeats 3 -o out/");
            // The shares are no part of the recorded command, so that the two runs can be compared.
            let program = "sh -c 'exec ./uneven $SHARES'";
            let mut launch = project.shell(&format!("mpirun.{mpi} -n 2 {profile} -- {program}"));
            launch.env("SHARES", shares).succeeds();
        }
        let runs = project.runs("out");
        assert_eq!(
            Vec::from_iter(runs.iter().map(|run| &run["name"])),
            ["even", "uneven"]
        );
        assert_mentions(
            text_of(&project.findings("out"), "mpi_waiting"),
            &["uneven", "rank 1"],
        );
    }
}

#[test]
fn a_folder_is_uploaded_as_one_run_and_scaling_goes_by_its_ranks() {
    let Some(project) = Project::new(OPEN_MPI) else {
        return;
    };
    let server = Server::start(&[]);
    for (ranks, shares) in [(2, "90 90"), (3, "60 60")] {
        let line = format!(
            "mpirun.openmpi -n {ranks} looplens profile -o np{ranks}/ -- sh -c 'exec ./uneven $SHARES'"
        );
        project.shell(&line).env("SHARES", shares).succeeds();
        server
            .cli(&["upload"])
            .arg(project.0.path(&format!("np{ranks}")))
            .succeeds();
    }
    assert_eq!(items(&server.json("/runs")["items"]).len(), 2);
    assert_mentions(
        server.get("/runs/2").expect(200).text,
        &["Ranks and MPI", "by rank:"],
    );
    let scaling = server.get("/compare/scaling?runs=1,2").expect(200);
    assert_mentions(
        scaling.select("main").concat(),
        &["Over the ranks", "against 2", "uneven.c:9"],
    );
}

#[test]
fn a_workload_gives_each_rank_a_profiler_and_no_more_ranks_than_its_owner_allows() {
    with_a_second_try(measure_a_workload_of_ranks);
}

fn measure_a_workload_of_ranks() {
    let Some(project) = Project::new(OPEN_MPI) else {
        return;
    };
    let config = format!(
        "[workloads.w]\nfolder = {:?}\nbuild = 'mpicc.openmpi $CFLAGS uneven.c -o uneven'\n\
         run = 'mpirun.openmpi -n $RANKS $PROFILE ./uneven 100 400'\nranks = 3",
        crate::support::repository("tests/fixtures/ranks")
    );
    project.0.write("node.toml", config);
    let measure = "looplens measure --config node.toml --workload w --flags O2 --repeats 2";
    let mut two = project.shell(&format!("{measure} --ranks 2"));
    let run = two.json()["runs"][0].take();
    assert_four_to_one(&run);
    assert_flops(&run, 1e9);
    assert_eq!(items(&run["samples_s"]).len(), 2);
    let labels = ["workload", "memory", "compiler", "flag_set"].map(|key| &run["labels"][key]);
    assert_eq!(labels, ["w", "DDR", "gcc", "O2"]);
    assert_mentions(
        project.shell(&format!("{measure} --ranks 4")).fails(1),
        &["ranks", "3"],
    );
}
