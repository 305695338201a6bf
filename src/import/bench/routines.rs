//! What the BLAS drivers' readers share: the names of routines, and sizes as x.

use super::log::{Metric, Repeat, Results, Subject, patterns};
use crate::model::{X, labels};

/// As clBLAS sweeps name it, so that they share a chart.
pub const RATE: &str = "performance";
pub const BANDWIDTH: &str = "Bandwidth";

patterns! {
    ROUTINE = r"^i?([sdcz])(?:(?:ge|gb|sy|sb|sp|he|hb|hp|tr|tb|tp|po)(?:mm|mm3m|mmt|mv|sm|sv|r|r2|rk|r2k|ru|rc|ev|trf|tri|trs)|axpb?y|dot[uc]?|scal|copy|swap|asum|nrm2|rotm?|a?max|a?min|linpack|cholesky)(?:_\w+)?$";
}

pub fn is_routine(word: &str) -> bool {
    ROUTINE.is_match(word)
}

/// Labels a routine such as `dgemm`, with the precision that its prefix states.
pub fn label_routine(subject: &mut Subject, routine: &str) {
    subject.label("routine", routine);
    if let Some(found) = ROUTINE.captures(routine) {
        subject.label(
            labels::PRECISION,
            if matches!(&found[1], "s" | "c") {
                "single"
            } else {
                "double"
            },
        );
    }
}

/// Side and triangle are labels, and the other arguments details.
pub fn set_argument(subject: &mut Subject, key: &str, value: &str) {
    match (key.to_lowercase().as_str(), value.to_uppercase().as_str()) {
        ("side", "L") => subject.label("side", "left"),
        ("side", "R") => subject.label("side", "right"),
        ("uplo", "L") => subject.label("uplo", "lower"),
        ("uplo", "U") => subject.label("uplo", "upper"),
        _ => subject.detail(key, value),
    }
}

/// The dimensions of one call. Only equal ones lie on a sweep over the size.
pub struct Shape(X);

impl Shape {
    pub fn new(dimensions: &[u32]) -> Self {
        match dimensions {
            [size, rest @ ..] if rest.iter().all(|other| other == size) => {
                Self(X::Number(f64::from(*size)))
            }
            _ => Self(X::Text(
                Vec::from_iter(dimensions.iter().map(u32::to_string)).join("×"),
            )),
        }
    }

    pub fn case(&self) -> String {
        self.0.to_string()
    }

    pub fn repeat(&self, results: &mut Results, subject: &Subject) -> Repeat {
        results.repeat(subject, &self.case())
    }

    pub fn add(
        &self,
        results: &mut Results,
        repeat: Repeat,
        name: &str,
        unit: &str,
        value: f64,
        doubt: Option<&str>,
    ) {
        let (name, x_name) = match self.0 {
            X::Number(_) => (name.to_owned(), "size"),
            X::Text(_) => (format!("{name} by shape"), "shape"),
        };
        results.add(
            repeat,
            Metric::new(&name, unit, x_name),
            self.0.clone(),
            value,
            doubt,
        );
    }
}
