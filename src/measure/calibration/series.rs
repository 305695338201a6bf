//! Sorts a calibration's figures into series.

use super::{Figure, Test, What};
use crate::{
    measure::{memory::Placement, node::Node},
    model::{
        Document, Point, Role, Series, WORKING_SET,
        calibration::{self, BANDWIDTH_BY_THREADS, PEAK_BY_THREADS, TEST},
        figures::{bytes, counted},
        labels::{self, MEMORY, PRECISION, THREADS},
        plan::Plan,
        units::{GB_PER_S, GFLOPS},
    },
};

/// STREAM's rule: with less than this many times the caches, a part of the data is served from them.
const LEAST_BEYOND_CACHE: f64 = 4.0;

pub struct Sheet<'a> {
    pub document: Document,
    plan: &'a Plan,
    node: &'a Node,
    began: String,
}

impl<'a> Sheet<'a> {
    pub fn new(plan: &'a Plan, node: &'a Node) -> Self {
        Self {
            document: Document::default(),
            plan,
            node,
            began: format!("{:.0}", jiff::Timestamp::now()),
        }
    }

    pub fn add(
        &mut self,
        Test { what, pinning }: &Test,
        figures: Vec<Figure>,
        placement: &Placement,
    ) {
        let memory = pinning.memory.name.as_str();
        let count = pinning.threads.to_string();
        let threads = counted(pinning.threads as usize, "thread");
        let is_all = Some(pinning.threads) == self.plan.threads;
        let pinned = [(MEMORY, memory), (THREADS, &count)];
        for (name, x, value) in &figures {
            let mut put =
                |mut series: Series, x_name: &str, labels: &[(&str, &str)], point: Point| {
                    series.x_name = Some(x_name.to_owned());
                    series.labels.extend(
                        labels
                            .iter()
                            .map(|(key, value)| (key.to_string(), value.to_string())),
                    );
                    series.warnings.extend(placement.warning());
                    self.series(series).points.push(point);
                };
            let point = Point::new(*x, *value);
            let by_threads = Point::new(f64::from(pinning.threads), *value);
            match what {
                What::Bandwidth(sizes) => {
                    if sizes.len() > 1 {
                        let series = blank(
                            name,
                            &format!("{name}, {memory}, {threads}"),
                            "Bandwidth",
                            GB_PER_S,
                        );
                        put(series, WORKING_SET, &pinned, point);
                    }
                    if sizes.last() == Some(&(*x as u64)) {
                        let series = blank(
                            name,
                            &format!("{name}, {memory}"),
                            BANDWIDTH_BY_THREADS,
                            GB_PER_S,
                        );
                        let point = Point {
                            suspect: cache_doubt(pinning.node, *x),
                            ..by_threads
                        };
                        put(
                            series,
                            THREADS,
                            &[(MEMORY, memory), ("working_set", &bytes(*x))],
                            point,
                        );
                    }
                }
                What::Latency(_) => put(
                    blank(name, memory, "Load latency", "ns"),
                    WORKING_SET,
                    &pinned,
                    point,
                ),
                What::Peak => {
                    if pinning.threads == 1 || is_all {
                        let series = blank(
                            calibration::PEAK,
                            &format!("{name}, {threads}"),
                            "Peak by vector width",
                            GFLOPS,
                        );
                        let width = if *x == 0.0 {
                            "scalar".to_owned()
                        } else {
                            format!("{x}-bit")
                        };
                        let series = Series {
                            role: is_all.then_some(Role::Ceiling),
                            ..series
                        };
                        put(
                            series,
                            "width",
                            &[(PRECISION, name), pinned[1]],
                            Point::new(width.as_str(), *value),
                        );
                    }
                    let best = figures
                        .iter()
                        .filter(|other| other.0 == *name)
                        .max_by(|a, b| a.2.total_cmp(&b.2));
                    if best.is_some_and(|best| best.1 == *x) {
                        put(
                            blank(calibration::PEAK, name, PEAK_BY_THREADS, GFLOPS),
                            THREADS,
                            &[(PRECISION, name)],
                            by_threads,
                        );
                    }
                }
                What::Blas { library, routine } => {
                    let (form, options) = match *routine {
                        "dtrsm" => ("left lower", &[("side", "left"), ("uplo", "lower")][..]),
                        _ => ("NT", &[][..]),
                    };
                    let series = Series {
                        name: format!("{routine} {form} ({library}, {memory}, {threads})"),
                        ..blank(calibration::BLAS, "", "performance", GFLOPS)
                    };
                    let precision = if routine.starts_with('s') {
                        "single"
                    } else {
                        "double"
                    };
                    let own = [
                        ("routine", *routine),
                        ("library", library),
                        (PRECISION, precision),
                        ("blas_kernels", name),
                    ];
                    let all = [&pinned[..], options, &own].concat();
                    put(
                        series,
                        "size",
                        &Vec::from_iter(all.into_iter().filter(|(_, value)| !value.is_empty())),
                        point,
                    );
                }
            }
        }
    }

    /// The one of this name, which is added if it is new.
    fn series(&mut self, mut blank: Series) -> &mut Series {
        let all = &mut self.document.series;
        let index = all
            .iter()
            .position(|series| series.name == blank.name)
            .unwrap_or_else(|| {
                let shared = [
                    (labels::DEVICE, &self.node.inventory.cpu),
                    (calibration::CALIBRATED, &self.began),
                ];
                blank
                    .labels
                    .extend(shared.map(|(key, value)| (key.to_owned(), value.clone())));
                all.push(blank);
                all.len() - 1
            });
        &mut all[index]
    }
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
