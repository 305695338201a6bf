//! One loop's static analysis, from the CSV file that CQA writes for it.

use super::cqa_model;
use crate::{
    import::{File, ImportError, Source, table::Table},
    model::{Loop, timing::significant},
};

#[derive(Default)]
pub struct Analysis {
    /// Only the vector metrics, the estimates and the static model are set.
    pub figures: Loop,
    /// The compiler and its flags.
    pub compilation: Option<String>,
}

/// CQA has a row for each path and then their mean, which is what the reports print. Old files have
/// one row alone.
pub fn read(file: &File) -> Result<Analysis, ImportError> {
    let source = Source {
        path: &file.path,
        text: &file.text(),
    };
    if was_not_analysed(source.text) {
        return Ok(Analysis::default());
    }
    let table = Table::read(&source, |header| {
        header.has(&["packed ratio all", "can be analyzed"])
    })?;
    let column = |name: &str| table.header.column(&[name]);
    let path_id = column("path ID");
    let mean = table.rows().find(|row| row.text(path_id) == Some("AVG"));
    let only = table.rows().next().filter(|_| table.rows().count() == 1);
    let Some(row) = mean.or(only) else {
        return Ok(Analysis::default());
    };
    let figure = |name: &str| row.number(column(name)).ok().flatten();
    let speedup = |condition: &str| {
        let then = figure(&format!("cycles L1 if {condition}")).filter(|cycles| *cycles > 0.0)?;
        Some(significant(figure("cycles L1")? / then, 3))
    };
    let mut figures = Loop {
        vec_ratio_pct: row.number(column("packed ratio all"))?,
        vec_len_use_pct: row.number(column("vec eff ratio all"))?,
        speedup_if_vectorized: speedup("fully vectorized"),
        speedup_if_no_scalar_integer: speedup("clean"),
        // `check` refuses a loop with neither a time nor a coverage.
        coverage_pct: Some(0.0),
        ..Loop::default()
    };
    cqa_model::fill(&mut figures, &figure);
    figures.check().map_err(|fault| row.error(fault))?;
    Ok(Analysis {
        figures,
        compilation: row.stated(column("comp_str")).map(str::to_owned),
    })
}

/// Told without the table's reader, since the row of such a loop can be a cell short.
fn was_not_analysed(text: &str) -> bool {
    let mut rows = text.lines().map(|line| line.split(';'));
    match rows.next().zip(rows.next()) {
        Some((names, cells)) => names
            .zip(cells)
            .any(|named| named == ("can be analyzed", "false")),
        None => false,
    }
}
