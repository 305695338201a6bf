//! The CSV of clBLAS's performance scripts, which measure cuBLAS too: one series for each sweep over sizes.

mod naming;
mod pieces;

use crate::{
    import::{
        Format, ImportError, MAX_SERIES, Source, cells, check_limit,
        table::{self, Header, Table},
    },
    model::{Document, Point, Series, X, labels},
};
use pieces::Piece;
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
    rows: Vec<([u32; 3], Option<f64>)>,
    sizes: HashSet<[u32; 3]>,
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
    let (pieces, warnings) = pieces::split(source);
    let mut sweeps = Vec::new();
    for piece in &pieces {
        read_piece(piece, &mut sweeps).map_err(|error| ImportError {
            file: source.path.to_owned(),
            line: error.line.map(|line| line + piece.first_line - 1),
            ..error
        })?;
    }
    let mut series: Vec<Series> = sweeps.iter().map(Sweep::series).collect();
    tell_apart(&mut series, &sweeps);
    Ok(Document {
        series,
        warnings,
        ..Document::default()
    })
}

fn read_piece(piece: &Piece, sweeps: &mut Vec<Sweep>) -> Result<(), ImportError> {
    let source = Source {
        path: piece.path,
        text: &piece.text,
    };
    let table = Table::read(&source, is_header)?;
    let rate = table.column(&["gflops"])?;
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
        let place = latest
            .get(&key)
            .copied()
            .filter(|place| !sweeps[*place].sizes.contains(&size));
        let place = place.unwrap_or_else(|| {
            let names = fixed
                .iter()
                .map(|column| table.names[*column].to_lowercase());
            let settings = names
                .zip(key.iter().copied().map(str::to_owned))
                .chain([(FILE.into(), piece.path.into())]);
            sweeps.push(Sweep {
                settings: settings.collect(),
                rows: Vec::new(),
                sizes: HashSet::new(),
            });
            latest.insert(key, sweeps.len() - 1);
            sweeps.len() - 1
        });
        check_limit(source.path, sweeps.len(), MAX_SERIES, "series")?;
        sweeps[place].sizes.insert(size);
        sweeps[place].rows.push((
            size,
            rate.map_or(Ok(None), |column| cells::figure(row, column))?,
        ));
    }
    Ok(())
}

impl Sweep {
    fn setting(&self, name: &str) -> &str {
        self.settings.get(name).map_or("", String::as_str)
    }

    /// Which of m, n and k is the size, and the others that stay fixed, as " k=64". Unequal growth has no one size.
    fn shape(&self) -> Option<(usize, String)> {
        let first = self.rows.first()?.0;
        let varies = |axis: &usize| {
            self.rows
                .iter()
                .any(|(size, _)| size[*axis] != first[*axis])
        };
        let axis = (0..3).find(varies).unwrap_or(0);
        let others: Vec<usize> = (0..3)
            .filter(|other| self.rows.iter().any(|(size, _)| size[*other] != size[axis]))
            .collect();
        let fixed = others
            .iter()
            .map(|other| format!(" {}={}", SIZES[*other], first[*other]));
        (!others.iter().any(varies)).then(|| (axis, fixed.collect()))
    }

    fn series(&self) -> Series {
        let shape = self.shape();
        let point = |&(size @ [m, n, k], rate): &([u32; 3], Option<f64>)| {
            let x = shape.as_ref().map_or_else(
                || X::Text(format!("{m}×{n}×{k}")),
                |(axis, _)| f64::from(size[*axis]).into(),
            );
            let failed = rate.is_some_and(|rate| rate <= 0.0);
            Point {
                suspect: failed.then(|| "A routine that ran has a rate above zero.".into()),
                ..Point::new(x, rate)
            }
        };
        Series {
            x_name: Some(if shape.is_some() { "size" } else { "m×n×k" }.to_owned()),
            points: self.rows.iter().map(point).collect(),
            ..naming::describe(self, shape.as_ref().map_or("", |(_, fixed)| fixed))
        }
    }
}

/// Sweeps of one name get the settings in which they differ, and repeats a number.
fn tell_apart(series: &mut [Series], sweeps: &[Sweep]) {
    for group in namesakes(series) {
        let first = &sweeps[group[0]];
        let keys: BTreeSet<&str> = group
            .iter()
            .flat_map(|place| sweeps[*place].settings.keys())
            .map(String::as_str)
            .collect();
        let differs = |key: &&str| {
            group
                .iter()
                .any(|place| !is_same(sweeps[*place].setting(key), first.setting(key)))
        };
        let mut keys: Vec<&str> = keys.into_iter().filter(differs).collect();
        if keys.len() > 1 {
            keys.retain(|key| *key != FILE);
        }
        for &place in group.iter().filter(|_| !keys.is_empty()) {
            let stated = |key: &&str| match (*key, sweeps[place].setting(key)) {
                (FILE, path) => Source { path, text: "" }.stem().to_owned(),
                (key, value) => format!("{key}={value}"),
            };
            let variant = keys.iter().map(stated).collect::<Vec<_>>().join(" ");
            series[place].name += &format!(" {variant}");
            series[place].labels.insert(labels::VARIANT.into(), variant);
        }
    }
    for group in namesakes(series) {
        for (position, place) in (1..).zip(group) {
            series[place].name += &format!(" #{position}");
            series[place]
                .labels
                .insert(labels::POSITION.into(), format!("{position}"));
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

fn namesakes(series: &[Series]) -> Vec<Vec<usize>> {
    let mut places: HashMap<&str, Vec<usize>> = HashMap::new();
    series
        .iter()
        .enumerate()
        .for_each(|(place, series)| places.entry(&series.name).or_default().push(place));
    places
        .into_values()
        .filter(|group| group.len() > 1)
        .collect()
}
