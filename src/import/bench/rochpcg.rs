//! The summary that rocHPCG prints to the console.

use super::{
    hpcg::{self, BY_KERNEL, RATING},
    log,
    results::{FAILED_VALIDATION, Metric, Results, Subject},
};
use crate::{
    import::{Format, ImportError, Source, patterns::patterns},
    model::Document,
};

pub const FORMAT: Format = Format {
    name: "rocHPCG",
    recognise: |source| ROW.is_match(source.text),
    parse,
};
const BANDWIDTH: Metric = Metric::new("HPCG bandwidth by kernel", "GB/s", "kernel");

patterns! {
    ROW = r"(?m)^[ \t]*(DDOT|WAXPBY|SpMV|MG|Total|Final) *= *(\S+) GFlop/s \( *(\S+) GB/s\)";
    DOMAIN = r"^(Global|Process) domain: *(.+)";
    INVALID = r"INVALID RUN|NOT A VALID RUN";
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let mut results = Results::default();
    // The full report may follow in the same log.
    let aside = if (hpcg::FORMAT.recognise)(source) {
        ", console"
    } else {
        ""
    };
    let mut subject = Subject::named(&format!("{}{aside}", source.stem()));
    let mut is_invalid = false;
    // The line at which the current summary began, and its repeat.
    let mut open = None;
    for (number, line) in log::lines(source) {
        is_invalid |= INVALID.is_match(line);
        if let Some(domain) = DOMAIN.captures(line) {
            subject.detail(&format!("{} domain", domain[1].to_lowercase()), &domain[2]);
        }
        let Some((_, [kernel, rate, bandwidth])) = ROW.captures(line).map(|it| it.extract()) else {
            continue;
        };
        if let Some((start, _)) = open.take_if(|_| kernel == "DDOT") {
            results.cut_off(source, start);
        }
        let (_, repeat) = *open.get_or_insert_with(|| (number, results.repeat(&subject, "")));
        let doubt = is_invalid.then_some(FAILED_VALIDATION);
        let [rate, bandwidth] = [rate, bandwidth].map(|it| log::number(it).unwrap_or(f64::NAN));
        if kernel == "Final" {
            results.add(repeat, RATING, "Rating", rate, doubt);
            (open, is_invalid) = (None, false);
        } else {
            results.add(
                repeat,
                BY_KERNEL,
                format!("Raw {kernel}").as_str(),
                rate,
                doubt,
            );
        }
        results.add(repeat, BANDWIDTH, kernel, bandwidth, doubt);
    }
    if let Some((start, _)) = open {
        results.cut_off(source, start);
    }
    results.finish(source, "HPCG")
}
