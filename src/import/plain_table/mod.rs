//! A table of x and values, for every benchmark without a format of its own.

mod columns;
mod heading;
mod shape;

use super::{
    Format, ImportError, Source, cells,
    error::quoted,
    limits::{Limit, Tally},
    refusal,
    table::{Header, Row, Table},
};
use crate::model::{Document, Point, Series, X, labels};
use columns::ColumnRoles;
use std::collections::{HashMap, HashSet};

pub const FORMAT: Format = Format {
    name: "a table of x and values",
    recognise,
    parse,
};

const FOOTERS: [&str; 5] = ["total", "sum", "mean", "average", "median"];

/// The rows that agree in the columns that split series, with each x once.
struct Group<'a> {
    /// The cells of those columns, and last that of the unit.
    key: Vec<Option<&'a str>>,
    /// Counts the repeats of an x, from 1.
    position: usize,
    rows: Vec<(X, Row<'a>)>,
}

fn recognise(source: &Source) -> bool {
    shape::find(source).is_some()
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let no_result = || refusal(source, "this table has no column of values beside its x");
    let bare = shape::find(source).ok_or_else(no_result)?;
    let tidy = Source {
        path: source.path,
        text: &bare.text,
    };
    let table = Table::read(&tidy, |header: &Header| {
        bare.names.iter().all(|name| header.has(&[name]))
    })?;
    if let Some(name) = repeated_name(&table.names) {
        return Err(source.error_at(
            table.header_line,
            format!("two columns are named {}", quoted(name)),
        ));
    }
    let rows = without_footers(&table);
    let columns = ColumnRoles::find(&table, &rows).ok_or_else(no_result)?;
    Limit::Points.check(source.path, rows.len() * columns.values.len())?;
    let groups = group(&rows, &columns)?;
    let has_repeats = groups.iter().any(|group| group.position > 1);
    let mut document = Document::default();
    let mut tally = Tally::default();
    for &column in &columns.values {
        for group in &groups {
            let mut series = describe(source, &table, &columns, column, group, has_repeats);
            for (x, row) in &group.rows {
                series
                    .points
                    .push(Point::new(x.clone(), cells::figure(*row, column)?));
            }
            tally.add_series(&series);
            tally.check(source.path)?;
            if series.points.iter().any(|point| point.value.is_some()) {
                document.series.push(series);
            }
        }
    }
    if document.series.is_empty() {
        return Err(no_result());
    }
    let mut warn = |text: &str| document.warnings.push(format!("{}: {text}.", source.path));
    for &column in &columns.unread {
        warn(&format!(
            "the column {} was not read",
            quoted(&table.names[column])
        ));
    }
    if bare.is_cut {
        warn("the last row is cut off, and was not read");
    }
    Ok(document)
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

/// A spreadsheet's total below a sweep is no point of it. Among cases with names, it is one more
/// case.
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

fn group<'a>(rows: &[Row<'a>], columns: &ColumnRoles) -> Result<Vec<Group<'a>>, ImportError> {
    let is_sweep = rows
        .iter()
        .all(|row| row.text(Some(columns.x)).is_none_or(shape::is_figure));
    let mut groups: Vec<Group> = Vec::new();
    let mut indices = HashMap::new();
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
        let index = *indices
            .entry((key.clone(), position))
            .or_insert(groups.len());
        if index == groups.len() {
            Limit::Series.check(row.path(), (groups.len() + 1) * columns.values.len())?;
            groups.push(Group {
                key,
                position,
                rows: Vec::new(),
            });
        }
        groups[index].rows.push((x, *row));
    }
    Ok(groups)
}

fn describe(
    source: &Source,
    table: &Table,
    columns: &ColumnRoles,
    column: usize,
    group: &Group,
    has_repeats: bool,
) -> Series {
    let (_, row) = group.rows[0];
    let (metric, mut unit) = heading::metric_and_unit(&table.names[column]);
    if unit.is_empty() {
        let is_percent = group.rows.iter().any(|(_, row)| {
            row.text(Some(column))
                .is_some_and(|cell| cell.ends_with('%'))
        });
        unit = if is_percent {
            "%"
        } else {
            let is_for_others = columns.unit == table.header.column(&[columns::TIME_UNIT])
                && !heading::names_a_time(metric);
            row.text(columns.unit)
                .filter(|_| !is_for_others)
                .unwrap_or_default()
        }
        .to_owned();
    }
    let mut stated: Vec<(String, &str)> = Vec::new();
    for (&split, value) in columns.splits.iter().zip(&group.key) {
        if let Some(value) = value
            && Some(split) != columns.metric
        {
            stated.push((table.names[split].to_lowercase().replace('=', " "), value));
        }
    }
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
    for (key, value) in stated {
        if !key.is_empty() && key != labels::METRIC {
            series.labels.insert(key, value.to_owned());
        }
    }
    if has_repeats {
        series
            .labels
            .insert(labels::POSITION.to_owned(), group.position.to_string());
    }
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

/// For a table that is not recognised because of its width.
pub fn too_wide(source: &Source) -> Option<ImportError> {
    let cells = |line: &str| {
        [',', ';', '\t']
            .map(|it| line.split(it).count())
            .into_iter()
            .max()
    };
    let mut widths = source
        .text
        .lines()
        .take(20)
        .filter_map(cells)
        .filter(|it| *it > shape::MOST_COLUMNS);
    let width = widths
        .next()
        .filter(|first| widths.next() == Some(*first))?;
    let most = shape::MOST_COLUMNS;
    Some(source.error(format!(
        "the table has {width} columns; the limit for a table of x and values is {most}"
    )))
}
