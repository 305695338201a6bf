//! Sorts a calibration's figures into series.

use super::{Figure, Subject, Test};
use crate::{
    measure::{memory::Placement, node::Node, pinning::Pinning},
    model::{
        Document, Point, Role, Series, WORKING_SET,
        calibration::{self, BANDWIDTH_BY_THREADS, PEAK_BY_THREADS, TEST},
        figures::{bytes, counted},
        labels::{self, MEMORY, PRECISION, THREADS},
        plan::Plan,
        units::{GB_PER_S, GFLOPS},
    },
};

/// STREAM's rule: with less than this many times the caches, a part of the data is served from
/// them.
const LEAST_BEYOND_CACHE: f64 = 4.0;

pub struct Results<'a> {
    pub document: Document,
    plan: &'a Plan,
    node: &'a Node,
    began: String,
}

impl<'a> Results<'a> {
    pub fn new(plan: &'a Plan, node: &'a Node) -> Self {
        Self {
            document: Document::default(),
            plan,
            node,
            began: format!("{:.0}", jiff::Timestamp::now()),
        }
    }

    pub(super) fn add(&mut self, test: &Test, figures: &[Figure], placement: &Placement) {
        let pinning = test.pinning;
        for figure in figures {
            let entries = match &test.subject {
                Subject::Bandwidth(sizes) => bandwidth(figure, pinning, sizes),
                Subject::Latency(_) => vec![latency(figure, pinning)],
                Subject::Peak => peak(
                    figure,
                    pinning,
                    figures,
                    Some(pinning.threads) == self.plan.threads,
                ),
                Subject::Blas { library, routine } => vec![blas(figure, pinning, library, routine)],
            };
            for mut entry in entries {
                entry.series.warnings.extend(placement.warning());
                self.insert(entry);
            }
        }
    }

    fn insert(&mut self, Entry { mut series, point }: Entry) {
        let all = &mut self.document.series;
        if let Some(known) = all.iter_mut().find(|known| known.name == series.name) {
            return known.points.push(point);
        }
        series
            .labels
            .insert(labels::DEVICE.into(), self.node.inventory.cpu.clone());
        series
            .labels
            .insert(calibration::CALIBRATED.into(), self.began.clone());
        series.points.push(point);
        all.push(series);
    }
}

/// A point, and the series that it belongs to, still empty.
struct Entry {
    series: Series,
    point: Point,
}

impl Entry {
    fn new(mut series: Series, x_name: &str, point: Point) -> Self {
        series.x_name = Some(x_name.to_owned());
        Self { series, point }
    }

    fn label(mut self, key: &str, value: &str) -> Self {
        if !value.is_empty() {
            self.series.labels.insert(key.to_owned(), value.to_owned());
        }
        self
    }

    fn pinned(self, pinning: Pinning) -> Self {
        self.label(MEMORY, &pinning.memory.name)
            .label(THREADS, &pinning.threads.to_string())
    }
}

/// A point of the sweep over sizes and, at the largest size, one of the sweep over threads.
fn bandwidth(figure: &Figure, pinning: Pinning, sizes: &[u64]) -> Vec<Entry> {
    let Figure {
        ref name, x, value, ..
    } = *figure;
    let memory = &pinning.memory.name;
    let mut entries = Vec::new();
    if sizes.len() > 1 {
        let subject = format!("{name}, {memory}, {}", threads(pinning));
        let series = blank(name, &subject, "Bandwidth", GB_PER_S);
        entries.push(Entry::new(series, WORKING_SET, Point::new(x, value)).pinned(pinning));
    }
    if sizes.last() == Some(&(x as u64)) {
        let series = blank(
            name,
            &format!("{name}, {memory}"),
            BANDWIDTH_BY_THREADS,
            GB_PER_S,
        );
        let mut point = Point::new(f64::from(pinning.threads), value);
        point.suspect = cache_doubt(pinning.node, x);
        let entry = Entry::new(series, THREADS, point);
        entries.push(entry.label(MEMORY, memory).label("working_set", &bytes(x)));
    }
    entries
}

fn latency(figure: &Figure, pinning: Pinning) -> Entry {
    let series = blank(&figure.name, &pinning.memory.name, "Load latency", "ns");
    Entry::new(series, WORKING_SET, Point::new(figure.x, figure.value)).pinned(pinning)
}

/// The figure's name is a precision and its x a vector width. The best width also gives a point of
/// the sweep over threads.
fn peak(figure: &Figure, pinning: Pinning, all: &[Figure], uses_all_threads: bool) -> Vec<Entry> {
    let Figure {
        ref name, x, value, ..
    } = *figure;
    let mut entries = Vec::new();
    if pinning.threads == 1 || uses_all_threads {
        let subject = format!("{name}, {}", threads(pinning));
        let mut series = blank(calibration::PEAK, &subject, "Peak by vector width", GFLOPS);
        series.role = uses_all_threads.then_some(Role::Ceiling);
        let width = if x == 0.0 {
            "scalar".to_owned()
        } else {
            format!("{x}-bit")
        };
        let entry = Entry::new(series, "width", Point::new(width.as_str(), value));
        let count = pinning.threads.to_string();
        entries.push(entry.label(PRECISION, name).label(THREADS, &count));
    }
    let alike = all.iter().filter(|other| other.name == *name);
    let best = alike.max_by(|a, b| a.value.total_cmp(&b.value));
    if best.is_some_and(|best| best.x == x) {
        let series = blank(calibration::PEAK, name, PEAK_BY_THREADS, GFLOPS);
        let point = Point::new(f64::from(pinning.threads), value);
        entries.push(Entry::new(series, THREADS, point).label(PRECISION, name));
    }
    entries
}

/// The figure's name is that of the kernels which the library chose, if it tells.
fn blas(figure: &Figure, pinning: Pinning, library: &str, routine: &str) -> Entry {
    let pinning = Pinning {
        threads: if figure.threads > 0 {
            figure.threads.min(pinning.threads)
        } else {
            pinning.threads
        },
        ..pinning
    };
    let is_solve = routine == "dtrsm";
    let form = if is_solve { "left lower" } else { "NT" };
    let precision = if routine.starts_with('s') {
        "single"
    } else {
        "double"
    };
    let memory = &pinning.memory.name;
    let mut series = blank(calibration::BLAS, "", "performance", GFLOPS);
    series.name = format!(
        "{routine} {form} ({library}, {memory}, {})",
        threads(pinning)
    );
    let entry = Entry::new(series, "size", Point::new(figure.x, figure.value))
        .pinned(pinning)
        .label("routine", routine)
        .label("library", library)
        .label(PRECISION, precision)
        .label("blas_kernels", &figure.name);
    if is_solve {
        entry.label("side", "left").label("uplo", "lower")
    } else {
        entry
    }
}

fn threads(pinning: Pinning) -> String {
    counted(pinning.threads as usize, "thread")
}

fn blank(test: &str, subject: &str, metric: &str, unit: &str) -> Series {
    let mut series = Series::of(calibration::BENCHMARK, subject, metric, unit);
    series.labels.insert(TEST.to_owned(), test.to_owned());
    series
}

fn cache_doubt(node: &Node, working_set: f64) -> Option<String> {
    let cache = node.inventory.last_level_cache_bytes()? as f64;
    (working_set < LEAST_BEYOND_CACHE * cache).then(|| {
        format!(
            "Only {} of memory were free for it, too little beside {} of cache.",
            bytes(working_set),
            bytes(cache)
        )
    })
}
