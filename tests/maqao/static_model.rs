//! The figures of CQA's model in real experiments. The values were read from their CSV files.

use crate::{
    basics::{items, shared},
    inspect,
};
use serde_json::{Value, json};

fn imported(experiment: &str, asm_id: &str) -> Option<Value> {
    let runs = inspect(&shared(&format!("corpus/maqao/{experiment}"))?);
    let mut loops = runs.iter().flat_map(|run| items(&run["loops"]));
    Some(loops.find(|asm| asm["asm_id"] == asm_id).unwrap().clone())
}

fn strides(asm: &Value) -> Value {
    let strides = items(&asm["strides"]).iter();
    strides
        .map(|it| json!([it["kind"], it["streams"]]))
        .collect()
}

#[test]
fn a_recent_version_has_every_figure() {
    let Some(asm) = imported("oneview-2026-gfortran/ov_r1_mg_omp_f90_gfortran", "51") else {
        return;
    };
    let pass = json!({
        "flops": 48.0, "bytes_loaded": 1024.0, "bytes_stored": 128.0,
        "cycles": 16.0, "bound_by": "throughput", "model": "MAQAO CQA",
    });
    assert_eq!(asm["per_iteration"], pass);
    let mix = json!({
        "instructions": 60.0, "loads": 16.0, "stores": 16.0, "gathers": 0.0, "adds": 6.0,
        "multiplies": 0.0, "fused_multiply_adds": 0.0, "divides": 0.0, "integer_divides": 0.0,
        "branches": null, "calls": 0.0, "precision_bits": 64, "lanes": 8.0,
    });
    assert_eq!(asm["mix"], mix);
    assert_eq!(strides(&asm), json!([["unit", 4.0], ["strided", 10.0]]));
}

#[test]
fn the_oldest_version_counts_no_arithmetic_instructions() {
    let Some(asm) = imported("oneview-2019-flat/maqao_opt", "7") else {
        return;
    };
    let figures = ["flops", "bytes_loaded", "bytes_stored", "cycles"];
    let figures = figures.map(|name| asm["per_iteration"][name].as_f64());
    assert_eq!(figures, [16.0, 352.0, 264.0, 20.0].map(Some));
    assert_eq!(asm["mix"]["loads"], 28.0);
    assert!(asm["mix"]["multiplies"].is_null());
    let expected = json!([
        ["fixed", 1.0],
        ["strided", 1.0],
        ["variable", 8.0],
        ["indirect", 1.0]
    ]);
    assert_eq!(strides(&asm), expected);
}

#[test]
fn the_zeros_that_stand_for_x86_instructions_on_arm_are_not_taken() {
    let Some(asm) = imported("oneview-2.20-neoverse-n1", "4") else {
        return;
    };
    assert_eq!(asm["per_iteration"]["flops"], 8.0);
    assert_eq!(asm["per_iteration"]["bound_by"], "divider");
    assert_eq!(asm["mix"]["instructions"], 14.0);
    assert!(asm["mix"]["divides"].is_null() && asm["strides"].is_null());
}

#[test]
fn every_version_gives_flops_that_agree_with_its_instructions() {
    let experiments = [
        "oneview-2.13-minixyce-mpi",
        "scalability-2.15-bt-mz-mpi",
        "oneview-2.16-three-compilers",
        "oneview-2.20-python-modules",
        "stability-2.21-icx",
        "oneview-2026-aocc",
    ];
    for experiment in experiments {
        let Some(folder) = shared(&format!("corpus/maqao/{experiment}")) else {
            return;
        };
        let mut compared = 0;
        for asm in inspect(&folder).iter().flat_map(|run| items(&run["loops"])) {
            let count = |name: &str| asm["mix"][name].as_f64().unwrap();
            // Without fused ones, each arithmetic instruction does one flop in each of its lanes.
            if asm["mix"]["lanes"].is_number() && count("fused_multiply_adds") == 0.0 {
                let flops =
                    (count("adds") + count("multiplies") + count("divides")) * count("lanes");
                let stated = asm["per_iteration"]["flops"].as_f64().unwrap();
                assert!((flops - stated).abs() < 1e-6, "{experiment}: {asm}");
                compared += 1;
            }
        }
        assert!(compared > 0, "{experiment}");
    }
}
