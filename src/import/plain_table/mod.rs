//! A table of x and values, for every benchmark without a format of its own.

mod columns;
mod heading;
mod shape;

use super::{
    Format, ImportError, MAX_POINTS, MAX_SERIES, Source, cells, check_limit,
    error::quoted,
    refusal,
    table::{Header, Row, Table},
};
use crate::model::{Document, Point, Series, X, labels};
use columns::Columns;
use std::collections::{HashMap, HashSet};

pub const FORMAT: Format = Format {
    name: "a table of x and values",
    recognise,
    parse,
};

const FOOTERS: [&str; 5] = ["total", "sum", "mean", "average", "median"];

/// The rows that agree in the columns that split series, with each x once.
struct Group<'a> {
    key: Vec<Option<&'a str>>,
    position: usize,
    rows: Vec<(X, Row<'a>)>,
}

fn recognise(source: &Source) -> bool {
    shape::find(source).is_some()
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let no_result = || refusal(source, "this table has no column of values beside its x");
    let shape = shape::find(source).ok_or_else(no_result)?;
    let tidy = Source {
        path: source.path,
        text: &shape.text,
    };
    let table = Table::read(&tidy, |header: &Header| {
        shape.names.iter().all(|name| header.has(&[name]))
    })?;
    if let Some(name) = repeated_name(&table.names) {
        return Err(source.error_at(
            table.header_line,
            format!("two columns are named {}", quoted(name)),
        ));
    }
    let rows = without_footers(&table);
    let columns = Columns::find(&table, &rows).ok_or_else(no_result)?;
    check_limit(
        source.path,
        rows.len() * columns.values.len(),
        MAX_POINTS,
        "points",
    )?;
    let groups = group(&rows, &columns)?;
    check_limit(
        source.path,
        groups.len() * columns.values.len(),
        MAX_SERIES,
        "series",
    )?;
    let mut document = Document::default();
    let has_repeats = groups.iter().any(|group| group.position > 1);
    for &column in &columns.values {
        for group in &groups {
            let mut series = describe(source, &table, &columns, column, group, has_repeats);
            let points = group
                .rows
                .iter()
                .map(|(x, row)| Ok(Point::new(x.clone(), cells::figure(*row, column)?)));
            series.points = points.collect::<Result<_, ImportError>>()?;
            document.series.extend(
                series
                    .points
                    .iter()
                    .any(|point| point.value.is_some())
                    .then_some(series),
            );
        }
    }
    let unread = columns
        .unread
        .iter()
        .map(|column| format!("the column {} was not read", quoted(&table.names[*column])));
    let cut = shape
        .is_cut
        .then(|| "the last row is cut off, and was not read".to_owned());
    document.warnings.extend(
        unread
            .chain(cut)
            .map(|warning| format!("{}: {warning}.", source.path)),
    );
    if document.series.is_empty() {
        Err(no_result())
    } else {
        Ok(document)
    }
}

fn repeated_name(names: &[String]) -> Option<&str> {
    let repeats =
        |(index, name): &(usize, &String)| !name.is_empty() && names[..*index].contains(name);
    names
        .iter()
        .enumerate()
        .find(repeats)
        .map(|(_, name)| name.as_str())
}

/// A spreadsheet's total below a sweep is no point of it. Among cases with names, it is one more case.
fn without_footers<'a>(table: &'a Table) -> Vec<Row<'a>> {
    let is_footer = |row: &Row| {
        row.text(Some(0))
            .is_some_and(|cell| FOOTERS.contains(&cell.to_lowercase().as_str()))
    };
    let body: Vec<Row> = table.rows().filter(|row| !is_footer(row)).collect();
    let names: HashSet<&str> = body
        .iter()
        .filter_map(|row| row.text(Some(0)))
        .filter(|cell| !shape::is_figure(cell))
        .collect();
    if names.len() < body.len() {
        body
    } else {
        table.rows().collect()
    }
}

fn group<'a>(rows: &[Row<'a>], columns: &Columns) -> Result<Vec<Group<'a>>, ImportError> {
    let is_sweep = rows
        .iter()
        .all(|row| row.text(Some(columns.x)).is_none_or(shape::is_figure));
    let mut groups: Vec<Group> = Vec::new();
    let mut places = HashMap::new();
    let mut repeats = HashMap::new();
    for row in rows {
        let x = if is_sweep {
            row.number(Some(columns.x))?.map(X::from)
        } else {
            row.text(Some(columns.x)).map(X::from)
        };
        let x = x.ok_or_else(|| row.error("the row has no x"))?;
        let splits = columns.splits.iter().map(|column| row.text(Some(*column)));
        let key: Vec<Option<&str>> = splits.chain([row.text(columns.unit)]).collect();
        let position = *repeats
            .entry((key.clone(), x.to_string()))
            .and_modify(|count| *count += 1)
            .or_insert(1);
        let place = *places
            .entry((key.clone(), position))
            .or_insert(groups.len());
        if place == groups.len() {
            groups.push(Group {
                key,
                position,
                rows: Vec::new(),
            });
        }
        groups[place].rows.push((x, *row));
    }
    Ok(groups)
}

fn describe(
    source: &Source,
    table: &Table,
    columns: &Columns,
    column: usize,
    group: &Group,
    has_repeats: bool,
) -> Series {
    let row = group.rows[0].1;
    let (metric, mut unit) = heading::metric_and_unit(&table.names[column]);
    if unit.is_empty() {
        let is_percent = group.rows.iter().any(|(_, row)| {
            row.text(Some(column))
                .is_some_and(|cell| cell.ends_with('%'))
        });
        unit = if is_percent {
            "%"
        } else {
            row.text(columns.unit).unwrap_or_default()
        }
        .to_owned();
    }
    let splits = columns
        .splits
        .iter()
        .zip(&group.key)
        .filter(|(split, _)| Some(**split) != columns.metric);
    let stated: Vec<(String, &str)> = splits
        .filter_map(|(split, value)| {
            Some((
                table.names[*split].to_lowercase().replace('=', " "),
                (*value)?,
            ))
        })
        .collect();
    let part = |(key, value): &(String, &str)| {
        if shape::is_figure(value) {
            format!("{key}={value}")
        } else {
            (*value).to_owned()
        }
    };
    let mut subject = stated.iter().map(part).collect::<Vec<_>>().join(", ");
    if subject.is_empty() {
        subject += source.stem();
    }
    if has_repeats {
        subject += &format!(" #{}", group.position);
    }
    let mut series = Series::of(
        "table",
        &subject,
        row.text(columns.metric).unwrap_or(metric),
        &unit,
    );
    let is_free = |key: &String| !key.is_empty() && key != labels::METRIC;
    series.labels.extend(
        stated
            .into_iter()
            .filter(|(key, _)| is_free(key))
            .map(|(key, value)| (key, value.to_owned())),
    );
    series
        .labels
        .extend(has_repeats.then(|| (labels::POSITION.to_owned(), group.position.to_string())));
    // BLAS sweeps call their x "size", and sweeps overlay by that name.
    let x_name = &table.names[columns.x];
    let x_name = if x_name.eq_ignore_ascii_case("size") {
        "size"
    } else {
        x_name
    };
    Series {
        x_name: (!x_name.is_empty()).then(|| x_name.to_owned()),
        ..series
    }
}
