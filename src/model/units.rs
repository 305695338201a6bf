//! The many spellings of units. Figures keep the unit of their file, and are reconciled when shown.

use super::Better;

/// A stated unit as a multiple of the one that it is shown in.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Unit<'a> {
    /// Units with one base can share an axis. An unknown unit is its own base.
    pub base: &'a str,
    pub factor: f64,
}

pub const GFLOPS: &str = "GFLOP/s";
pub const GB_PER_S: &str = "GB/s";
pub const SECONDS: &str = "s";
const GOPS: &str = "GOP/s";
const PREFIXES: [(&str, f64); 11] = [
    ("ki", 1024.0),
    ("mi", 1_048_576.0),
    ("gi", 1_073_741_824.0),
    ("ti", 1_099_511_627_776.0),
    ("k", 1e3),
    ("m", 1e6),
    ("g", 1e9),
    ("t", 1e12),
    ("p", 1e15),
    ("e", 1e18),
    ("", 1.0),
];

impl<'a> Unit<'a> {
    pub fn of(stated: &'a str) -> Self {
        let stated = stated.trim();
        time(stated).or_else(|| rate(stated)).unwrap_or(Self {
            base: stated,
            factor: 1.0,
        })
    }

    pub fn better(self) -> Option<Better> {
        match self.base {
            SECONDS => Some(Better::Lower),
            GFLOPS | GB_PER_S | GOPS => Some(Better::Higher),
            _ => None,
        }
    }

    /// The unit in which people would read values of this size, given in the base, with its factor.
    pub fn readable(base: &'a str, size: f64) -> (&'a str, f64) {
        match (base, size) {
            (SECONDS, ..1e-6) if size > 0.0 => ("ns", 1e-9),
            (SECONDS, ..1e-3) if size > 0.0 => ("µs", 1e-6),
            (SECONDS, ..1.0) if size > 0.0 => ("ms", 1e-3),
            _ => (base, 1.0),
        }
    }
}

fn time(stated: &str) -> Option<Unit<'static>> {
    let factor = match stated.to_lowercase().as_str() {
        "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        "ms" | "msec" | "milliseconds" => 1e-3,
        "us" | "µs" | "μs" | "usec" | "microseconds" => 1e-6,
        "ns" | "nsec" | "nanoseconds" => 1e-9,
        _ => return None,
    };
    Some(Unit {
        base: SECONDS,
        factor,
    })
}

fn rate(stated: &str) -> Option<Unit<'static>> {
    // In mixed case a small b is bits. clpeak's GBPS and gbps are bytes.
    let is_bits = stated.chars().any(char::is_uppercase)
        && (stated.contains("bps") || stated.contains("b/s"));
    let lower = stated.to_lowercase().replace([' ', '_'], "");
    let rate_of = |name: &str| match name {
        "flops" | "flop/s" | "flops/s" | "flop/sec" | "flops/sec" | "f/s" => Some(GFLOPS),
        "b/s" | "bps" | "b/sec" | "byte/s" | "bytes/s" | "byte/sec" | "bytes/sec"
        | "bytespersecond"
            if !is_bits =>
        {
            Some(GB_PER_S)
        }
        // Without a prefix, IOPS are a disk's.
        "ops" | "iops" | "op/s" | "ops/s" if name != lower => Some(GOPS),
        _ => None,
    };
    // GIOPS is giga integer operations, not gibi operations.
    let fits = |(prefix, scale): &(&str, f64)| {
        let base = rate_of(lower.strip_prefix(prefix)?)
            .filter(|base| prefix.len() < 2 || *base == GB_PER_S)?;
        Some(Unit {
            base,
            factor: scale / 1e9,
        })
    };
    PREFIXES.iter().find_map(fits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_quantity_share_a_base() {
        for (stated, base, factor) in [
            ("GFLOPS", GFLOPS, 1.0),
            ("MFlops/s", GFLOPS, 1e-3),
            ("tflops", GFLOPS, 1e3),
            ("GBPS", GB_PER_S, 1.0),
            ("MBytes/sec", GB_PER_S, 1e-3),
            ("GiB/s", GB_PER_S, 1.073_741_824),
            ("GIOPS", GOPS, 1.0),
            ("TOPS", GOPS, 1e3),
            ("US", SECONDS, 1e-6),
        ] {
            assert_eq!(Unit::of(stated), Unit { base, factor }, "{stated}");
        }
    }

    #[test]
    fn bits_and_unknown_units_stay_apart() {
        for stated in ["Gbps", "Gb/s", "IOPS", "cycles", "%"] {
            assert_eq!(Unit::of(stated).base, stated);
        }
    }
}
