//! The CSV of clBLAS's performance scripts, which measure cuBLAS too: one series for each sweep
//! over sizes.

mod naming;
mod pieces;

use crate::{
    import::{
        Format, ImportError, Source, cells,
        limits::{Limit, Tally},
        stem,
        table::{self, Header, Table},
    },
    model::{Document, Point, Series, X, labels},
};
use pieces::{Piece, Pieces};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

pub const FORMAT: Format = Format {
    name: "clBLAS and cuBLAS sweeps (CSV, or a diff that adds it)",
    recognise,
    parse,
};

const SIZES: [&str; 3] = ["m", "n", "k"];
/// These grow with the size, so they do not tell sweeps apart.
const VARYING: [&str; 7] = ["m", "n", "k", "lda", "ldb", "ldc", "gflops"];
const FILE: &str = "file";

/// The rows of one file that agree in everything but their size.
struct Sweep {
    /// By lower-case column name, with the path under `FILE`.
    settings: BTreeMap<String, String>,
    rows: Vec<Measurement>,
    sizes: HashSet<[u32; 3]>,
}

struct Measurement {
    /// m, n and k.
    size: [u32; 3],
    rate: Option<f64>,
}

/// Which of m, n and k is a sweep's size.
struct Axis {
    index: usize,
    /// The others that stay fixed, as " k=64".
    fixed: String,
}

fn is_header(header: &Header) -> bool {
    ["m", "n", "k", "function", "library", "gflops"]
        .iter()
        .all(|name| header.has(&[name]))
}

fn recognise(source: &Source) -> bool {
    pieces::adds_header(source.text) || table::has_header(source, is_header)
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let Pieces { tables, warnings } = pieces::split(source)?;
    let mut sweeps = Vec::new();
    let mut tally = Tally::default();
    for piece in &tables {
        read_piece(piece, &mut sweeps, &mut tally).map_err(|error| ImportError {
            file: source.path.to_owned(),
            line: error.line.map(|line| line + piece.first_line - 1),
            ..error
        })?;
    }
    let mut series: Vec<Series> = sweeps.iter().map(Sweep::series).collect();
    for group in namesakes(&series) {
        let keys = differing_settings(&group, &sweeps);
        for index in group.into_iter().filter(|_| !keys.is_empty()) {
            let variant = sweeps[index].variant(&keys);
            tally.add_text(&variant);
            tally.check(source.path)?;
            series[index].name += &format!(" {variant}");
            series[index].labels.insert(labels::VARIANT.into(), variant);
        }
    }
    number_repeats(&mut series);
    Ok(Document {
        series,
        warnings,
        ..Document::default()
    })
}

fn read_piece(
    piece: &Piece,
    sweeps: &mut Vec<Sweep>,
    tally: &mut Tally,
) -> Result<(), ImportError> {
    let source = Source {
        path: piece.path,
        text: &piece.text,
    };
    let table = Table::read(&source, is_header)?;
    let rate_column = table.column(&["gflops"])?;
    let size_columns = SIZES.map(|name| table.header.column(&[name]));
    let varying = VARYING.map(|name| table.header.column(&[name]));
    let fixed: Vec<usize> = (0..table.names.len())
        .filter(|column| !varying.contains(&Some(*column)) && !table.names[*column].is_empty())
        .collect();
    let mut latest: HashMap<Vec<&str>, usize> = HashMap::new();
    for row in table.rows() {
        let mut size = [0; 3];
        for (length, column) in size.iter_mut().zip(size_columns) {
            *length = row
                .whole(column)?
                .ok_or_else(|| row.error("the row lacks one of m, n and k"))?;
        }
        let key: Vec<&str> = fixed
            .iter()
            .map(|column| row.text(Some(*column)).unwrap_or_default())
            .collect();
        // A size that comes again starts another run.
        let index = latest
            .get(&key)
            .copied()
            .filter(|index| !sweeps[*index].sizes.contains(&size));
        let index = index.unwrap_or_else(|| {
            let names = fixed
                .iter()
                .map(|column| table.names[*column].to_lowercase());
            let settings = names
                .zip(key.iter().copied().map(str::to_owned))
                .chain([(FILE.into(), piece.path.into())]);
            tally.add(Limit::Series, 1);
            tally.add(Limit::Labels, fixed.len());
            sweeps.push(Sweep {
                settings: settings.collect(),
                rows: Vec::new(),
                sizes: HashSet::new(),
            });
            latest.insert(key, sweeps.len() - 1);
            sweeps.len() - 1
        });
        tally.add(Limit::Points, 1);
        tally.check(source.path)?;
        let rate = rate_column.map_or(Ok(None), |column| cells::figure(row, column))?;
        sweeps[index].sizes.insert(size);
        sweeps[index].rows.push(Measurement { size, rate });
    }
    Ok(())
}

impl Sweep {
    fn setting(&self, name: &str) -> &str {
        self.settings.get(name).map_or("", String::as_str)
    }

    /// `None` where m, n and k grow unequally, which leaves no one size.
    fn axis(&self) -> Option<Axis> {
        let first = self.rows.first()?.size;
        let sizes = || self.rows.iter().map(|row| row.size);
        let varies = |index: usize| sizes().any(|size| size[index] != first[index]);
        let index = (0..3).find(|index| varies(*index)).unwrap_or(0);
        let mut fixed = String::new();
        for other in (0..3).filter(|other| sizes().any(|size| size[*other] != size[index])) {
            if varies(other) {
                return None;
            }
            fixed += &format!(" {}={}", SIZES[other], first[other]);
        }
        Some(Axis { index, fixed })
    }

    fn series(&self) -> Series {
        let axis = self.axis();
        let mut series = naming::describe(self, axis.as_ref().map_or("", |axis| &axis.fixed));
        series.x_name = Some(if axis.is_some() { "size" } else { "m×n×k" }.to_owned());
        for row in &self.rows {
            let [m, n, k] = row.size;
            let x = match &axis {
                Some(axis) => X::Number(row.size[axis.index].into()),
                None => X::Text(format!("{m}×{n}×{k}")),
            };
            let mut point = Point::new(x, row.rate);
            if row.rate.is_some_and(|rate| rate <= 0.0) {
                point.suspect = Some("A routine that ran has a rate above zero.".into());
            }
            series.points.push(point);
        }
        series
    }

    /// Its settings of these names, as in "alpha=2 order=row".
    fn variant(&self, keys: &BTreeSet<&str>) -> String {
        let stated = |key: &&str| match *key {
            FILE => stem(self.setting(FILE)).to_owned(),
            key => format!("{key}={}", self.setting(key)),
        };
        keys.iter().map(stated).collect::<Vec<_>>().join(" ")
    }
}

/// The settings that tell sweeps of one name apart. The file counts only if nothing else does.
fn differing_settings<'a>(group: &[usize], sweeps: &'a [Sweep]) -> BTreeSet<&'a str> {
    let first = &sweeps[group[0]];
    let mut keys = BTreeSet::new();
    for &index in &group[1..] {
        let sweep = &sweeps[index];
        for key in sweep.settings.keys().chain(first.settings.keys()) {
            if !is_same(sweep.setting(key), first.setting(key)) {
                keys.insert(key.as_str());
            }
        }
    }
    if keys.len() > 1 {
        keys.remove(FILE);
    }
    keys
}

fn number_repeats(series: &mut [Series]) {
    for group in namesakes(series) {
        for (position, index) in (1..).zip(group) {
            series[index].name += &format!(" #{position}");
            series[index]
                .labels
                .insert(labels::POSITION.into(), position.to_string());
        }
    }
}

/// `alpha` is `1` in one file and `1.0` in the next.
fn is_same(one: &str, other: &str) -> bool {
    one == other
        || one
            .parse::<f64>()
            .is_ok_and(|number| other.parse() == Ok(number))
}

/// The indices of each set of series that share a name.
fn namesakes(series: &[Series]) -> Vec<Vec<usize>> {
    let mut indices: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, series) in series.iter().enumerate() {
        indices.entry(&series.name).or_default().push(index);
    }
    indices
        .into_values()
        .filter(|group| group.len() > 1)
        .collect()
}
