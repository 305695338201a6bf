//! What the benchmarks share.

use anyhow::{Context, ensure};
use std::process::Command;

/// What a command prints, if it succeeds.
pub fn output(command: &mut Command) -> anyhow::Result<String> {
    let output = command
        .output()
        .with_context(|| format!("cannot start {command:?}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{command:?} ended with {}: {complaint}",
        output.status
    );
    Ok(String::from_utf8(output.stdout)?)
}
