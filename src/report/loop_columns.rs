//! Assembly loops as the columns of a data frame.

use crate::model::{Loop, metric::Metric};
use polars::prelude::{Column, NamedFrom, Series};

pub fn column<'i, I, V>(name: &str, items: &'i [I], value: impl Fn(&'i I) -> V) -> Column
where
    Series: NamedFrom<Vec<V>, [V]>,
{
    Column::new(name.into(), items.iter().map(value).collect::<Vec<V>>())
}

pub fn of(loops: &[&Loop]) -> Vec<Column> {
    let mut columns = vec![
        column("asm_id", loops, |asm| asm.asm_id.as_deref()),
        column("file", loops, |asm| asm.file.as_deref()),
        column("line", loops, |asm| asm.line),
        column("function", loops, |asm| asm.function.as_deref()),
        column("module", loops, |asm| asm.module.as_deref()),
        column("level", loops, |asm| {
            asm.level.map(|level| level.name().replace(' ', "_"))
        }),
    ];
    columns.extend(Metric::COLUMNS.map(|metric| column(metric.field, loops, |asm| metric.of(asm))));
    columns.extend([
        column("gflops_derived", loops, |asm| asm.gflops_derived),
        column("suspect", loops, |asm| asm.suspect.as_deref()),
        column("threads", loops, |asm| asm.threads),
        column("via", loops, |asm| asm.via.as_deref()),
        column("within", loops, |asm| asm.within.as_deref()),
    ]);
    columns
}
