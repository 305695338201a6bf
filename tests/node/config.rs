//! The owner's file.

use crate::{assert_says, basics::Scratch, configured};
use looplens::measure::node::{Config, Node};
use std::path::Path;

#[test]
fn mistakes_are_named() {
    let cases = [
        ("nmae = 'n1'", "unknown field `nmae`"),
        ("[compilers.gcc]\nflags = '-O2'", "unknown field `flags`"),
        ("[memory]\nHBM = '2-3'", "line 2"),
        ("[memory]\nHBM = []", "HBM lists no NUMA node"),
        ("[memory]\nHBM = [0]\nDDR = [0]", "NUMA node 0 twice"),
        ("[memory]\nHBM = [999]", "HBM lists NUMA node 999"),
        ("[flags]\n'a,b' = '-O1'", "[flags] has the name \"a,b\""),
        ("[matrices]\n'../a' = 'a.mtx'", "[matrices] has the name"),
        ("[flags]\nfast = '-O1'\nFast = '-O2'", "but for case"),
        (
            "[compilers.mine]\npath = '/nonexistent/cc'",
            "compiler mine: there is no program /nonexistent/cc",
        ),
        (
            "[compilers.true]",
            "compiler true: it cannot build OpenMP programs: it writes no program",
        ),
        ("[compilers.cc]\nopenmp = ''", "OpenMP is not turned on"),
        (
            "[compilers.cc]\nsetup = 'echo no such module >&2; false'",
            "set-up line failed: no such module",
        ),
        ("[compilers.cc]\nsetup = 'exit'", "it ends the shell"),
    ];
    for (toml, complaint) in cases {
        assert_says(configured(toml).unwrap_err(), complaint);
    }
    let missing = Node::discover(Some(Path::new("/nonexistent/node.toml"))).unwrap_err();
    assert_says(
        format!("{missing:#}"),
        "/nonexistent/node.toml: No such file",
    );
}

#[test]
fn flag_sets_are_added_and_overridden() {
    let node = configured("[compilers.cc]\n[flags]\nO2 = '-O2  -g'\nA = '-O1'").unwrap();
    let names: Vec<_> = node
        .inventory
        .flag_sets
        .iter()
        .map(|set| &set.name)
        .collect();
    assert_eq!(names, ["native", "O2", "A"]);
    let flags = |set| node.flags(set, node.compiler("cc").unwrap());
    assert_eq!(flags("O2").unwrap(), ["-O2", "-g"]);
    assert_eq!(flags("native").unwrap()[0], "-O3");
    assert_says(flags("-O0").unwrap_err().to_string(), "no flag set named");
}

#[test]
fn paths_start_at_the_file_and_stay_on_the_node() {
    let scratch = Scratch::new();
    let matrix = scratch.write("data/a.mtx", "");
    let file = scratch.write(
        "node.toml",
        "name = 'n1'\n[compilers.cc]\n[matrices]\na = 'data/a.mtx'\npurged = '/nonexistent'",
    );
    let config = Config::load(Some(&file)).unwrap();
    assert_eq!(
        serde_json::from_value::<Config>(serde_json::to_value(&config).unwrap()).unwrap(),
        config
    );

    let mut node = Node::with(config).unwrap();
    node.add_matrix("b", &matrix);
    assert_eq!(node.config.name.as_deref(), Some("n1"));
    assert_eq!(
        ["a", "b", "c"].map(|name| node.matrix(name)),
        [Some(&*matrix), Some(&*matrix), None]
    );
    assert_eq!(node.inventory.matrices, ["a", "b"]);
    assert_eq!(
        node.inventory.notes.last().unwrap(),
        "The matrix purged is left out: its file is missing"
    );
    assert!(
        !serde_json::to_string(&node.inventory)
            .unwrap()
            .contains(".mtx")
    );
}
