//! MAQAO's vectorization ratio and vector length use, averaged over the paths through a loop.

use super::{
    flow::Graph,
    instruction::{Instruction, RegisterSet, Width, Work},
    nest::Nest,
};

/// With more paths, all blocks are taken as one.
pub const MOST_PATHS: usize = 4;

#[derive(Default)]
pub struct VectorMetrics {
    pub ratio_pct: Option<f64>,
    pub length_use_pct: Option<f64>,
}

/// Of a loop's own instructions. `vector_bits` is the machine's vector length.
pub fn metrics(
    graph: &Graph,
    nest: &Nest,
    index: usize,
    vector_bits: Option<u32>,
) -> VectorMetrics {
    let code =
        |blocks: &[usize]| Vec::from_iter(blocks.iter().flat_map(|block| graph.code(*block)));
    let own_blocks = Vec::from_iter(nest.own_blocks(index));
    if code(&own_blocks)
        .iter()
        .any(|one| one.work == Work::Unknown)
    {
        return VectorMetrics::default();
    }
    let paths: Vec<_> = nest
        .paths(graph, index, MOST_PATHS)
        .unwrap_or_else(|| vec![own_blocks])
        .iter()
        .map(|path| eligible(&code(path)))
        .filter(|widths| !widths.is_empty())
        .collect();
    if paths.is_empty() {
        return VectorMetrics::default();
    }
    // Code that is wider than the stated machine did not run on it.
    let holds_code = |most: &u32| paths.iter().flatten().all(|width| width.bits <= *most);
    let length_use = |most: u32| mean_pct(&paths, |width| f64::from(width.bits) / f64::from(most));
    VectorMetrics {
        ratio_pct: Some(mean_pct(&paths, |width| f64::from(width.packed))),
        length_use_pct: vector_bits.filter(holds_code).map(length_use),
    }
}

/// Every path weighs the same, however long it is.
fn mean_pct(paths: &[Vec<Width>], share: impl Fn(&Width) -> f64) -> f64 {
    let of_path =
        |widths: &Vec<Width>| widths.iter().map(&share).sum::<f64>() / widths.len() as f64;
    100.0 * paths.iter().map(of_path).sum::<f64>() / paths.len() as f64
}

/// All work on lanes, and the work on integers that neither steers the loop nor forms an address.
fn eligible(path: &[&Instruction]) -> Vec<Width> {
    let control = path.iter().rposition(|candidate| candidate.may_steer);
    let steering = control.map_or_else(RegisterSet::default, |control| {
        path.iter()
            .fold(path[control].operands, |set, one| set | one.addressing)
    });
    let mut widths = Vec::new();
    for (position, instruction) in path.iter().enumerate() {
        let steers = Some(position) == control || instruction.result.overlaps(steering);
        match instruction.work {
            Work::Lanes(width) => widths.push(width),
            Work::Integer { bits } if !steers => widths.push(Width::scalar(bits)),
            _ => {}
        }
    }
    widths
}
