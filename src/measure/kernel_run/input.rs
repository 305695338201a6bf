//! The matrix of a measurement, and whether the kernels and the free memory can take it.

use crate::{
    measure::{
        Watch,
        build_folder::BuildFolder,
        matrix_market::{Matrix, Size},
        memory,
        node::Node,
    },
    model::{
        figures::bytes,
        kernels::{Kernel, Needs},
        plan::{Plan, STENCIL_POINTS},
    },
};
use anyhow::{Context, anyhow, bail, ensure};
use std::{ffi::OsString, fs::File, io::BufWriter};

pub struct Input {
    pub label: String,
    /// How the harness is told of it.
    pub arguments: [OsString; 2],
}

impl Input {
    pub fn prepare(
        plan: &Plan,
        kernels: &[&Kernel],
        node: &Node,
        build_folder: &BuildFolder,
        watch: &dyn Watch,
    ) -> anyhow::Result<Self> {
        let Some(name) = &plan.matrix else {
            let grid = plan
                .grid
                .context("the plan names neither a grid nor a matrix")?;
            let rows = f64::from(grid).powi(3);
            check_room(plan, rows, rows * STENCIL_POINTS, node)
                .with_context(|| format!("a grid of {grid} is too large"))?;
            return Ok(Self {
                label: format!("laplacian-27pt {grid}³"),
                arguments: ["grid".into(), grid.to_string().into()],
            });
        };
        let path = node
            .matrix(name)
            .with_context(|| format!("the node has no matrix named {name:?}"))?;
        let admit = |size: Size| {
            let Size {
                rows,
                columns,
                most_entries,
            } = size;
            if let Some(kernel) = kernels
                .iter()
                .find(|kernel| kernel.needs != Needs::AnyShape)
            {
                ensure!(
                    rows == columns,
                    "{} needs a square matrix, and this one is {rows} × {columns}",
                    kernel.name
                );
            }
            check_room(plan, rows.max(columns).into(), most_entries, node)
                .context("the matrix is too large")
        };
        let matrix = Matrix::read(path, admit, watch)?;
        if let Some(kernel) = kernels
            .iter()
            .find(|kernel| kernel.needs == Needs::Diagonal)
            && let Some(row) = matrix.first_row_without_diagonal()
        {
            bail!(
                "{} needs a diagonal without zeros, and row {row} of {name} has none",
                kernel.name
            );
        }
        watch.log(&format!(
            "read {name}: {} × {} with {} entries",
            matrix.rows,
            matrix.columns,
            matrix.entries()
        ));
        let converted = build_folder.path("matrix");
        File::create(&converted)
            .and_then(|file| {
                matrix.write_rows(plan.index_bits.unwrap_or(64), &mut BufWriter::new(file))
            })
            .with_context(|| {
                format!(
                    "cannot write the converted matrix to {}",
                    converted.display()
                )
            })?;
        Ok(Self {
            label: name.clone(),
            arguments: ["file".into(), converted.into()],
        })
    }
}

fn check_room(plan: &Plan, rows: f64, entries: f64, node: &Node) -> anyhow::Result<()> {
    plan.check_size(rows, entries, &node.inventory)
        .map_err(|why| anyhow!(why))?;
    let needed = plan.needed_bytes(rows, entries);
    for kind in plan
        .memory
        .iter()
        .filter_map(|name| node.inventory.memory_kind(name))
    {
        if let Some(free) = memory::free_bytes(kind)
            .map(|free| free as f64)
            .filter(|free| *free < needed)
        {
            bail!(
                "it needs {} of memory, and only {} of {} is free now",
                bytes(needed),
                bytes(free),
                kind.name
            );
        }
    }
    Ok(())
}
