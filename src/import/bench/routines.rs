//! What the BLAS drivers' readers share: the names of routines, and sizes as x.

use super::results::{Metric, Repeat, Results, Subject};
use crate::{
    import::patterns::patterns,
    model::{X, labels},
};

/// As clBLAS sweeps name it, so that they share a chart.
pub const RATE: &str = "performance";
pub const BANDWIDTH: &str = "Bandwidth";

patterns! {
    ROUTINE = concat!(
        r"^i?([sdcz])(?:(?:ge|gb|sy|sb|sp|he|hb|hp|tr|tb|tp|po)",
        r"(?:mm|mm3m|mmt|mv|sm|sv|r|r2|rk|r2k|ru|rc|ev|trf|tri|trs)",
        r"|axpb?y|dot[uc]?|scal|copy|swap|asum|nrm2|rotm?|a?max|a?min|linpack|cholesky)(?:_\w+)?$",
    );
}

pub fn is_routine(word: &str) -> bool {
    ROUTINE.is_match(word)
}

/// Labels a routine such as `dgemm`, with the precision that its prefix states.
pub fn label_routine(subject: &mut Subject, routine: &str) {
    subject.label("routine", routine);
    if let Some(found) = ROUTINE.captures(routine) {
        let is_single = matches!(&found[1], "s" | "c");
        subject.label(
            labels::PRECISION,
            if is_single { "single" } else { "double" },
        );
    }
}

/// Side, triangle and compute type are labels, and the other arguments details.
pub fn set_argument(subject: &mut Subject, key: &str, value: &str) {
    match (key.to_lowercase().as_str(), value.to_uppercase().as_str()) {
        ("side", "L") => subject.label("side", "left"),
        ("side", "R") => subject.label("side", "right"),
        ("uplo", "L") => subject.label("uplo", "lower"),
        ("uplo", "U") => subject.label("uplo", "upper"),
        ("compute_type", _) => subject.label("compute_type", value),
        _ => subject.detail(key, value),
    }
}

/// The dimensions of one call. Only equal ones lie on a sweep over the size.
pub struct Dimensions {
    x: X,
}

impl Dimensions {
    pub fn new(dimensions: &[u32]) -> Self {
        let x = match dimensions {
            [size, rest @ ..] if rest.iter().all(|other| other == size) => {
                X::Number(f64::from(*size))
            }
            _ => X::Text(Vec::from_iter(dimensions.iter().map(u32::to_string)).join("×")),
        };
        Self { x }
    }

    pub fn case(&self) -> String {
        self.x.to_string()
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
        let (name, x_name) = match self.x {
            X::Number(_) => (name.to_owned(), "size"),
            X::Text(_) => (format!("{name} by shape"), "shape"),
        };
        results.add(
            repeat,
            Metric::new(&name, unit, x_name),
            self.x.clone(),
            value,
            doubt,
        );
    }
}
