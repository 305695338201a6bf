//! Made-up runs, and what the product makes of them.

use super::{Scratch, looplens, server::Server};
use serde_json::{Value, json};

pub fn document(runs: impl IntoIterator<Item = Value>) -> String {
    json!({"format": "looplens/1", "runs": Value::from_iter(runs)}).to_string()
}

/// Into the project `p`.
pub fn upload(server: &Server, runs: impl IntoIterator<Item = Value>) {
    server.upload("project=p", document(runs)).expect(201);
}

pub struct GateResult {
    pub status: i32,
    pub summary: String,
}

pub fn gate_on_files(paths: &[std::path::PathBuf], flags: &[&str]) -> GateResult {
    let output = looplens()
        .arg("compare")
        .args(flags)
        .args(paths)
        .output()
        .unwrap();
    GateResult {
        status: output.status.code().unwrap(),
        summary: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    }
}

pub fn gate(runs: impl IntoIterator<Item = Value>, flags: &[&str]) -> GateResult {
    let scratch = Scratch::new();
    gate_on_files(&[scratch.write("runs.json", document(runs))], flags)
}

/// A standard normal variate, nearly.
pub fn normal(random: &mut impl rand::RngExt) -> f64 {
    (0..12).map(|_| random.random::<f64>() - 0.5).sum()
}
