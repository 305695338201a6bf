//! Every loop of many runs as one tidy table: a row for each assembly loop, with its run's labels.

use super::{csv::spreadsheet_text, loop_columns};
use crate::model::{Loop, Run, api::Stored};
use polars::{
    io::parquet::write::BatchedWriter,
    prelude::{AnyValue, Column, DataFrame, ParquetWriter},
};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeSet, io::Write};

/// Rows are written in groups of about this many, so memory does not grow with the table.
const GROUP_ROWS: usize = 20_000;

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    utoipa::ToSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum TableFormat {
    #[default]
    Csv,
    Parquet,
}

pub struct TidyWriter<W: Write> {
    label_keys: BTreeSet<String>,
    waiting: DataFrame,
    sink: Sink<W>,
}

enum Sink<W: Write> {
    Csv(Box<csv::Writer<W>>),
    Parquet(Box<BatchedWriter<W>>),
}

impl TableFormat {
    pub fn as_report_format(self) -> super::Format {
        match self {
            Self::Csv => super::Format::Csv,
            Self::Parquet => super::Format::Parquet,
        }
    }
}

impl<W: Write> TidyWriter<W> {
    /// `label_keys` are those of all the runs that will be added.
    pub fn new(
        output: W,
        format: TableFormat,
        label_keys: BTreeSet<String>,
    ) -> anyhow::Result<Self> {
        let waiting = frame(
            &Stored {
                id: 0,
                item: Run::default(),
            },
            &[],
            &label_keys,
        )?;
        let sink = match format {
            TableFormat::Parquet => {
                Sink::Parquet(ParquetWriter::new(output).batched(waiting.schema())?.into())
            }
            TableFormat::Csv => {
                let mut writer = csv::Writer::from_writer(output);
                writer.write_record(
                    waiting
                        .get_column_names()
                        .into_iter()
                        .map(|name| name.as_str()),
                )?;
                Sink::Csv(writer.into())
            }
        };
        Ok(Self {
            label_keys,
            waiting,
            sink,
        })
    }

    pub fn add(&mut self, run: &Stored<Run>) -> anyhow::Result<()> {
        for loops in run.item.loops.chunks(GROUP_ROWS) {
            self.waiting
                .vstack_mut_owned(frame(run, loops, &self.label_keys)?)?;
            if self.waiting.height() >= GROUP_ROWS {
                self.write_waiting()?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> anyhow::Result<()> {
        self.write_waiting()?;
        match self.sink {
            Sink::Csv(mut writer) => writer.flush()?,
            Sink::Parquet(writer) => drop(writer.finish()?),
        }
        Ok(())
    }

    fn write_waiting(&mut self) -> anyhow::Result<()> {
        let empty = self.waiting.clear();
        let mut rows = std::mem::replace(&mut self.waiting, empty);
        rows.rechunk_mut();
        match &mut self.sink {
            Sink::Parquet(writer) => writer.write_batch(&rows)?,
            Sink::Csv(writer) => {
                for row in 0..rows.height() {
                    for column in rows.columns() {
                        writer.write_field(csv_field(&column.get(row)?))?;
                    }
                    writer.write_record(None::<&[u8]>)?;
                }
            }
        }
        Ok(())
    }
}

fn frame(
    stored: &Stored<Run>,
    loops: &[Loop],
    label_keys: &BTreeSet<String>,
) -> anyhow::Result<DataFrame> {
    let run = &stored.item;
    let ending = run.known_ending();
    let is_complete = (run.ending.is_some() || !ending.is_success()).then(|| ending.is_success());
    let of_run = [
        Column::new("run_id".into(), [stored.id]),
        Column::new("run".into(), [run.name.as_str()]),
        Column::new("project".into(), [run.project.as_deref()]),
        Column::new("measured_at".into(), [run.measured_at.as_deref()]),
        Column::new("run_wall_time_s".into(), [run.wall_time_s]),
        Column::new("run_profiled_time_s".into(), [run.profiled_time_s]),
        Column::new("run_succeeded".into(), [is_complete]),
    ];
    let label = |key: &String| {
        Column::new(
            format!("label_{key}").into(),
            [run.labels.get(key).map(String::as_str)],
        )
    };
    let repeated = |column: Column| column.new_from_index(0, loops.len());
    let mut columns: Vec<Column> = of_run.into_iter().map(repeated).collect();
    columns.extend(loop_columns::of(&Vec::from_iter(loops)));
    columns.extend(label_keys.iter().map(label).map(repeated));
    Ok(DataFrame::new(loops.len(), columns)?)
}

/// polars would round a float for display.
fn csv_field(value: &AnyValue) -> String {
    match value {
        AnyValue::Null => String::new(),
        AnyValue::Float64(number) => number.to_string(),
        other => other
            .get_str()
            .map_or_else(|| other.to_string(), spreadsheet_text),
    }
}
