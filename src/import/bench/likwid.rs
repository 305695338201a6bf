//! likwid-bench. The runs of one test and thread count form a sweep over the working set.

use super::{
    log,
    results::{Metric, Results, Subject},
};
use crate::{
    import::{Format, ImportError, Source, patterns::patterns},
    model::{Better, Document, WORKING_SET, X, figures::counted, labels},
};
use std::collections::{BTreeSet, HashMap};

pub const FORMAT: Format = Format {
    name: "likwid-bench",
    recognise,
    parse,
};
const LAST_FIGURE: &str = "Cycles per update";
const METRICS: [(&str, Metric); 5] = [
    ("MByte/s", Metric::new("Bandwidth", "MByte/s", WORKING_SET)),
    (
        "MFlops/s",
        Metric::new("Floating-point rate", "MFlops/s", WORKING_SET),
    ),
    (
        LAST_FIGURE,
        Metric::new("Cycles per update", "cycles", WORKING_SET).better(Better::Lower),
    ),
    (
        "Cycles per cacheline",
        Metric::new("Cycles per cache line", "cycles", WORKING_SET).better(Better::Lower),
    ),
    (
        "Time",
        Metric::new("Time of all iterations", "s", WORKING_SET),
    ),
];

patterns! {
    CYCLES = r"(?m)^[ \t]*Cycles:[ \t]+[0-9]";
    CLOCK = r"(?m)^[ \t]*(?:CPU Clock:[ \t]+[0-9]|MByte/s:[ \t]+[0-9]|LIKWID MICRO BENCHMARK)";
    TEST = r"^Test: +(\S+)$|likwid-bench\s(?:.*\s)?-t *(\w+)";
    THREADS = r"^Using ([0-9]+) threads$";
    DOMAIN = r"^Allocate: .*\(Domain (\w+)\)";
    FIGURE = r"^([A-Za-z/() ]+):\s+(\S+)(?: sec)?$";
}

fn recognise(source: &Source) -> bool {
    CYCLES.is_match(source.text) && CLOCK.is_match(source.text)
}

#[derive(Default)]
struct LoggedRun {
    /// Where the run starts; 0 until it does.
    line: usize,
    test: Option<String>,
    threads: Option<usize>,
    domains: BTreeSet<String>,
    figures: HashMap<String, f64>,
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let mut results = Results::default();
    let mut run = LoggedRun::default();
    let mut processor = None;
    for (number, line) in log::lines(source) {
        let is_banner = line == "LIKWID MICRO BENCHMARK";
        let starts_run =
            is_banner || CYCLES.is_match(line) || DOMAIN.is_match(line) || TEST.is_match(line);
        if (starts_run && !run.figures.is_empty()) || (is_banner && run.line > 0) {
            std::mem::take(&mut run).record(source, processor, &mut results);
        }
        if run.line == 0 && (is_banner || CYCLES.is_match(line)) {
            run.line = number;
        }
        processor = line.strip_prefix("CPU name:").or(processor);
        run.read(line);
    }
    run.record(source, processor, &mut results);
    results.finish(source, "likwid-bench")
}

fn is_read(key: &str) -> bool {
    ["Cycles", "Size", "Size (Byte)", "Size per thread"].contains(&key)
        || METRICS.iter().any(|(known, _)| *known == key)
}

impl LoggedRun {
    fn read(&mut self, line: &str) {
        if let Some(test) = TEST.captures(line) {
            let (_, [name]) = test.extract();
            self.test = Some(name.to_owned());
        } else if let Some(threads) = THREADS.captures(line) {
            self.threads = threads[1].parse().ok();
        } else if let Some(domain) = DOMAIN.captures(line) {
            self.domains.insert(domain[1].to_owned());
        } else if let Some(figure) = FIGURE
            .captures(line)
            .filter(|_| !self.figures.is_empty() || CYCLES.is_match(line))
            && is_read(&figure[1])
            && let Some(value) = log::number(&figure[2])
        {
            self.figures.entry(figure[1].to_owned()).or_insert(value);
        }
    }

    fn subject(&self, source: &Source, processor: Option<&str>) -> Subject {
        let mut subject = Subject::named(self.test.as_deref().unwrap_or(source.stem()));
        // Pasted output often lacks the line that states them.
        let by_size = || {
            let threads = self.figures.get("Size (Byte)")? / self.figures.get("Size per thread")?;
            Some(threads.round() as usize)
        };
        if let Some(threads) = self.threads.or_else(by_size) {
            subject.name += &format!(", {}", counted(threads, "thread"));
            subject.label(labels::THREADS, &threads.to_string());
        }
        if let Some(test) = &self.test {
            subject.label(labels::KERNEL, test);
        }
        if let Some(name) = processor {
            subject.label(labels::DEVICE, name);
        }
        if !self.domains.is_empty() {
            subject.detail(
                "domain",
                &Vec::from_iter(self.domains.iter().map(String::as_str)).join("+"),
            );
        }
        subject
    }

    fn record(self, source: &Source, processor: Option<&str>, results: &mut Results) {
        if self.line > 0 && !self.figures.contains_key(LAST_FIGURE) {
            results.cut_off(source, self.line);
        }
        if !self.figures.contains_key("MByte/s") {
            return;
        }
        let size = self
            .figures
            .get("Size (Byte)")
            .copied()
            .filter(|size| size.is_finite());
        // Old versions print a size without its unit.
        let unclear = || {
            X::Text(
                self.figures
                    .get("Size")
                    .map_or("unknown size".into(), |size| format!("size {size}")),
            )
        };
        let x = size.map_or_else(unclear, X::Number);
        let repeat = results.repeat(&self.subject(source, processor), &x.to_string());
        for (key, metric) in METRICS {
            let metric = Metric {
                x_name: if size.is_some() { WORKING_SET } else { "run" },
                ..metric
            };
            // Kernels that only load or store state a rate of 0.00.
            if let Some(&value) = self
                .figures
                .get(key)
                .filter(|value| key != "MFlops/s" || **value != 0.0)
            {
                results.add(repeat, metric, x.clone(), value, None);
            }
        }
    }
}
