//! `--function`, by every name that a user may know.

use crate::{
    basics::{Finish, Scratch},
    library, listed_by, loops_command,
};
use std::{collections::BTreeSet, path::Path};

/// The functions that hold the loops which this name selects.
fn selected(binary: &Path, name: &str) -> Vec<String> {
    let loops = listed_by(loops_command(binary).args(["--function", name]));
    let functions = loops.into_iter().map(|asm| asm.function.unwrap());
    Vec::from_iter(BTreeSet::from_iter(functions))
}

#[test]
fn cpp_functions_go_by_plain_qualified_and_mangled_names() {
    let of_double = "solver::Grid<double>::relax";
    let of_float = "solver::Grid<float>::relax";
    for line in ["g++ -O2 -fopenmp", "clang++-16 -O2 -fopenmp -c"] {
        let scratch = Scratch::new();
        let Some(library) = library(&scratch, line, "names.cpp") else {
            continue;
        };
        let cases: [(&str, &[&str]); 10] = [
            ("relax", &[of_double, of_float]),
            ("Grid::relax", &[of_double, of_float]),
            (of_float, &[of_float]),
            ("solver::Grid<float>::relax(long)", &[of_float]),
            ("_ZN6solver4GridIdE5relaxEl", &[of_double]),
            ("scale", &["solver::scale"]),
            ("_ZN6solver5scaleElPd", &["solver::scale"]),
            ("rescale", &["rescale"]),
            ("shift", &["shift"]),
            ("caller", &["shift"]),
        ];
        for (name, expected) in cases {
            assert_eq!(selected(&library, name), expected, "{line}: {name}");
        }
    }
}

#[test]
fn fortran_procedures_go_by_their_names_in_any_case() {
    let scratch = Scratch::new();
    let Some(library) = library(&scratch, "gfortran -O2 -fopenmp", "sweeps.f90") else {
        return;
    };
    for name in ["along_row", "Sweeps::ALONG_ROW", "__sweeps_MOD_along_row"] {
        assert_eq!(selected(&library, name), ["sweeps::along_row"], "{name}");
    }
    for name in ["along_column", "ALONG_COLUMN", "along_column_"] {
        assert_eq!(selected(&library, name), ["along_column"], "{name}");
    }
}

#[test]
fn an_unknown_name_gets_those_that_are_near() {
    let scratch = Scratch::new();
    let Some(library) = library(&scratch, "gcc -O2", "strides.c") else {
        return;
    };
    let message = loops_command(&library).arg("--function=stensil").fails(1);
    assert!(
        message.ends_with("no function named \"stensil\"; it has stencil\n"),
        "{message}"
    );
}
