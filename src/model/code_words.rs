//! The static model's figures as people read them.

use super::{
    code::{Bottleneck, Chain, ChainKind, InstructionMix, PerIteration, Stride, StrideKind},
    figures::{bytes, counted, mean},
};
use std::fmt::{self, Display, Formatter};

impl PerIteration {
    /// "8 flops, 64 B loaded, 32 B stored".
    pub fn work_text(&self) -> Option<String> {
        Some(format!(
            "{} flops, {} B loaded, {} B stored",
            mean(self.flops?),
            mean(self.bytes_loaded?),
            mean(self.bytes_stored?)
        ))
    }

    /// "4, set by a dependency (llvm-mca 16, znver3)".
    pub fn cycles_text(&self) -> Option<String> {
        let bound = match self.bound_by {
            Some(Bottleneck::Dependency) => ", set by a dependency",
            Some(Bottleneck::Divider) => ", set by the divider",
            Some(Bottleneck::Throughput) => ", set by throughput",
            Some(Bottleneck::Other) | None => "",
        };
        let model = self.model.as_ref().map(|model| format!(" ({model})"));
        let model = model.unwrap_or_default();
        Some(format!("{}{bound}{model}", mean(self.cycles?)))
    }
}

/// "all 7, loads 2, stores 1, multiply-adds 1; 4 lanes of 64 bits".
impl Display for InstructionMix {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let kinds = [
            ("all", self.instructions),
            ("loads", self.loads),
            ("stores", self.stores),
            ("gathers", self.gathers),
            ("adds", self.adds),
            ("multiplies", self.multiplies),
            ("multiply-adds", self.fused_multiply_adds),
            ("divides", self.divides),
            ("integer divides", self.integer_divides),
            ("branches", self.branches),
            ("calls", self.calls),
        ];
        let present = kinds.into_iter().filter_map(|(name, count)| {
            Some(format!("{name} {}", mean(count.filter(|it| *it > 0.0)?)))
        });
        f.write_str(&Vec::from_iter(present).join(", "))?;
        match self.lanes.zip(self.precision_bits) {
            Some((1.0, bits)) => write!(f, "; scalar, {bits} bits"),
            Some((lanes, bits)) => write!(f, "; {} lanes of {bits} bits", mean(lanes)),
            None => Ok(()),
        }
    }
}

/// "2 unit", "1 of 8 KiB".
impl Display for Stride {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let kind = match (self.kind, self.bytes) {
            (StrideKind::Strided, Some(step)) => {
                let sign = if step < 0 { "−" } else { "" };
                &format!("of {sign}{}", bytes(step.unsigned_abs() as f64))
            }
            (StrideKind::Strided, None) => "strided",
            (StrideKind::Fixed, _) => "fixed",
            (StrideKind::Unit, _) => "unit",
            (StrideKind::Variable, _) => "set at run time",
            (StrideKind::Indirect, _) => "indirect",
            (StrideKind::Unknown, _) => "unknown",
        };
        write!(f, "{} {kind}", mean(self.streams))
    }
}

/// "a sum, through 4 instructions".
impl Display for Chain {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let kind = match self.kind {
            ChainKind::Sum => "a sum",
            ChainKind::Recurrence => "a recurrence",
            ChainKind::Pointers => "a pointer",
            ChainKind::Other => "a value",
        };
        let length = counted(self.length as usize, "instruction");
        write!(f, "{kind}, through {length}")?;
        match self.count {
            0 | 1 => Ok(()),
            count => write!(f, "; {count} side by side"),
        }
    }
}
