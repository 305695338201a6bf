//! Which column is x, which hold values, and which split the rows into series.

use super::{heading, shape::is_figure};
use crate::{
    import::table::{Row, Table},
    model::{Better, labels, units::Unit},
};
use std::collections::HashMap;

/// Such a column speaks only for the columns of times.
pub const TIME_UNIT: &str = "time_unit";
const NOTES: [&str; 6] = ["note", "notes", "comment", "comments", "remark", "remarks"];

pub struct ColumnRoles {
    pub x: usize,
    pub values: Vec<usize>,
    pub splits: Vec<usize>,
    pub unit: Option<usize>,
    pub metric: Option<usize>,
    /// Text that would make every row a series of its own, such as a date.
    pub unread: Vec<usize>,
}

impl ColumnRoles {
    pub fn find(table: &Table, rows: &[Row]) -> Option<Self> {
        let named = |names: &[&str]| table.header.column(names);
        let unit = named(&["unit", "units", TIME_UNIT]);
        let series = named(&["series"]);
        let is_read = |column: &usize| {
            let is_index =
                table.names[*column].is_empty() && (*column > 0 || counts_rows(rows, *column));
            let is_note = NOTES
                .iter()
                .any(|note| table.names[*column].eq_ignore_ascii_case(note));
            let is_empty = rows.iter().all(|row| row.stated(Some(*column)).is_none());
            !is_index && !is_note && !is_empty && ![unit, series].contains(&Some(*column))
        };
        let (mut values, mut texts): (Vec<usize>, Vec<usize>) = (0..table.names.len())
            .filter(is_read)
            .partition(|column| is_numeric(rows, *column));
        let has_unit = |column: usize| heading::states_known_unit(&table.names[column]);
        // In threads,size,GFLOPS, threads that never change are a label, and neither x nor a value.
        let mut constants = Vec::new();
        while let [first, _, _, ..] = values[..] {
            let is_fixed = |column: &usize| {
                let is_a_setting =
                    *column == first || labels::rank(&table.names[*column]).is_some();
                let is_x = Some(*column) == named(&["x"]);
                is_a_setting
                    && !is_x
                    && !has_unit(*column)
                    && is_whole(rows, *column)
                    && is_constant(rows, *column)
            };
            let Some(at) = values.iter().position(is_fixed) else {
                break;
            };
            let mut others = values.iter().filter(|column| **column != values[at]);
            if !others.any(|it| !has_unit(*it) && is_whole(rows, *it) && !is_constant(rows, *it)) {
                break;
            }
            constants.push(values.remove(at));
        }
        let x = named(&["x"])
            .or_else(|| choose_x(&table.names, rows, &values, &texts, has_unit))
            .or(series)?;
        values.retain(|column| *column != x);
        texts.retain(|column| *column != x);
        let metric =
            named(&["metric"]).filter(|column| texts.contains(column) && values.len() == 1);
        let is_x_enough = rows.len() > 1 && are_distinct(rows, x);
        let (unread, mut splits): (Vec<usize>, Vec<usize>) =
            texts.into_iter().partition(|column| {
                is_x_enough && Some(*column) != metric && are_distinct(rows, *column)
            });
        splits.splice(0..0, series.filter(|column| *column != x));
        splits.extend(constants);
        // In size,threads,GFLOPS the sizes repeat until the threads split them.
        let mut classes = Classes::new(rows);
        for column in splits.iter().copied().chain([x]).chain(unit) {
            classes.split_by(column);
        }
        while let [parameter, _, ..] = values[..] {
            let is_setting =
                !has_unit(parameter) && is_whole(rows, parameter) && !are_distinct(rows, parameter);
            if !is_setting || classes.tell_all_rows_apart() {
                break;
            }
            classes.split_by(parameter);
            splits.push(values.remove(0));
        }
        (!values.is_empty()).then_some(Self {
            x,
            values,
            splits,
            unit,
            metric,
            unread,
        })
    }
}

/// The first column of figures that is no measurement, unless a column of text before it names the
/// rows.
fn choose_x(
    names: &[String],
    rows: &[Row],
    figures: &[usize],
    texts: &[usize],
    has_unit: impl Fn(usize) -> bool,
) -> Option<usize> {
    let is_setting = |column: &usize| !has_unit(*column) && is_whole(rows, *column);
    let leading = *figures.first()?;
    // A time can be x, as in a trace, but a rate cannot.
    let (_, leading_unit) = heading::metric_and_unit(&names[leading]);
    let is_rate = Unit::of(&leading_unit).better() == Some(Better::Higher);
    let setting = figures.iter().copied().find(is_setting);
    let first = setting.filter(|_| is_rate).unwrap_or(leading);
    let before: Vec<usize> = texts
        .iter()
        .copied()
        .filter(|column| *column < first)
        .collect();
    let could_be_x = figures.len() > 1 && (before.is_empty() || is_setting(&first));
    let naming = before
        .iter()
        .copied()
        .find(|column| are_distinct(rows, *column));
    naming
        .or(could_be_x.then_some(first))
        .or(before.last().or(texts.first()).copied())
}

/// Mostly figures. A stray word among them, or a unit in a cell, is then an error with its line.
fn is_numeric(rows: &[Row], column: usize) -> bool {
    let stated = || rows.iter().filter_map(|row| row.stated(Some(column)));
    let has_unit = |cell: &str| {
        cell.rsplit_once(' ')
            .is_some_and(|(figure, unit)| is_figure(figure) && heading::is_known(unit))
    };
    let figures = stated().filter(|cell| is_figure(cell) || has_unit(cell));
    figures.count() * 2 > stated().count()
}

fn is_whole(rows: &[Row], column: usize) -> bool {
    rows.iter().all(|row| {
        row.number(Some(column))
            .is_ok_and(|number| number.is_some_and(|number| number.fract() == 0.0))
    })
}

fn is_constant(rows: &[Row], column: usize) -> bool {
    rows.windows(2)
        .all(|pair| pair[0].text(Some(column)) == pair[1].text(Some(column)))
}

/// The index that pandas and R write before the first column.
fn counts_rows(rows: &[Row], column: usize) -> bool {
    (0..2).any(|first| {
        (first..)
            .zip(rows)
            .all(|(index, row)| row.text(Some(column)) == Some(&index.to_string()))
    })
}

fn are_distinct(rows: &[Row], column: usize) -> bool {
    let mut classes = Classes::new(rows);
    classes.split_by(column);
    classes.tell_all_rows_apart()
}

/// Rows are of one class while they agree in all columns given so far.
struct Classes<'a> {
    rows: &'a [Row<'a>],
    of_row: Vec<usize>,
    count: usize,
}

impl<'a> Classes<'a> {
    fn new(rows: &'a [Row<'a>]) -> Self {
        Self {
            rows,
            of_row: vec![0; rows.len()],
            count: rows.len().min(1),
        }
    }

    fn split_by(&mut self, column: usize) {
        let mut classes = HashMap::new();
        for (class, row) in self.of_row.iter_mut().zip(self.rows) {
            let next = classes.len();
            *class = *classes
                .entry((*class, row.text(Some(column))))
                .or_insert(next);
        }
        self.count = classes.len();
    }

    fn tell_all_rows_apart(&self) -> bool {
        self.count == self.rows.len()
    }
}
