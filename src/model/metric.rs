//! The one table of per-loop metrics. Pages, CSV, Parquet, the API and `--metric` all read it.

use super::{Loop, figures, rounded::Rounded};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

pub struct Definition {
    /// In addresses and on the command line.
    pub key: &'static str,
    /// Its field in JSON, and its column in CSV and Parquet.
    pub field: &'static str,
    pub title: &'static str,
    /// Above a narrow column.
    pub heading: &'static str,
    pub meaning: &'static str,
    pub unit: MetricUnit,
    pub summing: Summing,
    pub of_loop: fn(&Loop) -> Option<f64>,
    /// Whether a loop's value was inferred, or rests on few samples, which is marked ≈.
    pub is_derived: fn(&Loop) -> bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MetricUnit {
    Seconds,
    /// A share of the whole run, where hundredths matter.
    PercentOfRun,
    /// A share of the loop itself, so 100 fills its bar.
    PercentOfLoop,
    /// Its unit stands in its title.
    Rate,
    Count,
}

/// How the assembly loops of one source loop give its value.
#[derive(Debug, Clone, Copy)]
pub enum Summing {
    Total,
    /// A total that only bounds the true value, which is marked ≤.
    UpperBound,
    /// It describes the code, so it is withheld where a cell holds only a part of the loop.
    WeightedByTime,
    /// One total divided by another.
    Ratio {
        of: fn(&Loop) -> Option<f64>,
        per: fn(&Loop) -> Option<f64>,
    },
}

impl Summing {
    /// Whether the value is withheld where a cell holds only a part of the loop.
    pub fn needs_the_whole(self) -> bool {
        matches!(self, Self::WeightedByTime | Self::Ratio { .. })
    }
}

/// The entries from here on exist only for loops that were counted.
const FIRST_COUNTED: usize = 6;

const TABLE: &[Definition] = &[
    Definition {
        key: "time",
        field: "wall_time_s",
        title: "Time",
        heading: "Time",
        meaning: "Coverage × the run's profiled time, without nested loops (MAQAO's time w.r.t. \
                  wall time).",
        unit: MetricUnit::Seconds,
        summing: Summing::Total,
        of_loop: |asm| asm.wall_time_s,
        is_derived: |_| false,
    },
    Definition {
        key: "max_time",
        field: "max_time_s",
        title: "Max time over threads",
        heading: "Max time",
        meaning: "The time of the thread that spent longest in the loop. A sum of several is an \
                  upper bound (≤).",
        unit: MetricUnit::Seconds,
        summing: Summing::UpperBound,
        of_loop: |asm| asm.max_time_s,
        is_derived: |_| false,
    },
    Definition {
        key: "coverage",
        field: "coverage_pct",
        title: "Coverage",
        heading: "Coverage",
        meaning: "The loop's share of the profiled time of all threads.",
        unit: MetricUnit::PercentOfRun,
        summing: Summing::Total,
        of_loop: |asm| asm.coverage_pct,
        is_derived: |_| false,
    },
    Definition {
        key: "vec_ratio",
        field: "vec_ratio_pct",
        title: "Vectorization ratio",
        heading: "Vectorized",
        meaning: "The share of the loop's data instructions that are packed, weighted by time.",
        unit: MetricUnit::PercentOfLoop,
        summing: Summing::WeightedByTime,
        of_loop: |asm| asm.vector_metrics().0,
        is_derived: |_| false,
    },
    Definition {
        key: "vec_len_use",
        field: "vec_len_use_pct",
        title: "Vector length use",
        heading: "Length use",
        meaning: "How much of the machine's vector width those instructions use, weighted by time.",
        unit: MetricUnit::PercentOfLoop,
        summing: Summing::WeightedByTime,
        of_loop: |asm| asm.vector_metrics().1,
        is_derived: |_| false,
    },
    Definition {
        key: "gflops",
        field: "gflops",
        title: "GFLOP/s",
        heading: "GFLOP/s",
        meaning: "Flops of all threads over the loop's time. A rate marked ≈ rests on few \
                  samples, or is that of the whole kernel.",
        unit: MetricUnit::Rate,
        summing: Summing::WeightedByTime,
        of_loop: |asm| asm.gflops,
        is_derived: |asm| asm.gflops_derived || asm.rough_rate,
    },
    Definition {
        key: "gb_per_s",
        field: "gb_per_s",
        title: "GB/s",
        heading: "GB/s",
        meaning: "Bytes loaded and stored over the loop's time, whichever cache serves them.",
        unit: MetricUnit::Rate,
        summing: Summing::WeightedByTime,
        of_loop: Loop::gb_per_s,
        is_derived: |asm| asm.rough_rate,
    },
    Definition {
        key: "intensity",
        field: "flops_per_byte",
        title: "Arithmetic intensity",
        heading: "Flops a byte",
        meaning: "Flops for each byte that is loaded or stored.",
        unit: MetricUnit::Rate,
        summing: Summing::Ratio {
            of: |asm| asm.flops.get(),
            per: Loop::bytes,
        },
        of_loop: Loop::flops_per_byte,
        is_derived: |_| false,
    },
    Definition {
        key: "iterations_per_entry",
        field: "iterations_per_entry",
        title: "Iterations an entry",
        heading: "Iterations an entry",
        meaning: "Passes through an assembly loop each time that it begins. One pass may do many \
                  iterations of the source.",
        unit: MetricUnit::Rate,
        summing: Summing::Ratio {
            of: |asm| asm.iterations.get(),
            per: |asm| asm.entries.get(),
        },
        of_loop: Loop::iterations_per_entry,
        is_derived: |_| false,
    },
    Definition {
        key: "flops",
        field: "flops",
        title: "Flops",
        heading: "Flops",
        meaning: "Of all threads and ranks, without nested loops and callees.",
        unit: MetricUnit::Count,
        summing: Summing::Total,
        of_loop: |asm| asm.flops.get(),
        is_derived: |_| false,
    },
    Definition {
        key: "bytes_loaded",
        field: "bytes_loaded",
        title: "Bytes loaded",
        heading: "Loaded",
        meaning: "As the instructions name them, whichever cache serves them.",
        unit: MetricUnit::Count,
        summing: Summing::Total,
        of_loop: |asm| asm.bytes_loaded.get(),
        is_derived: |_| false,
    },
    Definition {
        key: "bytes_stored",
        field: "bytes_stored",
        title: "Bytes stored",
        heading: "Stored",
        meaning: "As the instructions name them, whichever cache takes them.",
        unit: MetricUnit::Count,
        summing: Summing::Total,
        of_loop: |asm| asm.bytes_stored.get(),
        is_derived: |_| false,
    },
    Definition {
        key: "iterations",
        field: "iterations",
        title: "Iterations",
        heading: "Iterations",
        meaning: "Passes through the assembly loops, by all threads and ranks.",
        unit: MetricUnit::Count,
        summing: Summing::Total,
        of_loop: |asm| asm.iterations.get(),
        is_derived: |_| false,
    },
    Definition {
        key: "entries",
        field: "entries",
        title: "Entries",
        heading: "Entries",
        meaning: "How often the assembly loops began.",
        unit: MetricUnit::Count,
        summing: Summing::Total,
        of_loop: |asm| asm.entries.get(),
        is_derived: |_| false,
    },
];

/// An entry of the table. The default is time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Metric(usize);

/// A value for each metric. NaN stands for none, which halves the size of a comparison's cells.
#[derive(Debug, Clone, Copy)]
pub struct MetricValues([f64; TABLE.len()]);

impl Metric {
    // Those that the rules of comparing read. Others need no name.
    pub const TIME: Self = Self(0);
    pub const MAX_TIME: Self = Self(1);
    pub const COVERAGE: Self = Self(2);
    pub const VEC_RATIO: Self = Self(3);
    pub const VEC_LEN_USE: Self = Self(4);
    pub const GFLOPS: Self = Self(5);
    pub const GB_PER_S: Self = Self(6);
    pub const INTENSITY: Self = Self(7);
    pub const FLOPS: Self = Self(9);

    pub const ALL: [Self; TABLE.len()] = {
        let mut all = [Self(0); TABLE.len()];
        let mut index = 0;
        while index < all.len() {
            all[index] = Self(index);
            index += 1;
        }
        all
    };

    /// As a table of assembly loops has them: like MAQAO's, with max time before time.
    pub const COLUMNS: [Self; TABLE.len()] = {
        let mut columns = Self::ALL;
        columns.swap(Self::TIME.0, Self::MAX_TIME.0);
        columns
    };

    /// Those of `COLUMNS` that a table has room for: counted rates if there are any, and no counts.
    pub fn columns<'a>(mut loops: impl Iterator<Item = &'a Loop>) -> Vec<Self> {
        let has_counts = loops.any(|asm| asm.flops.get().is_some());
        let has_room =
            |it: &Self| it.unit != MetricUnit::Count && (has_counts || !it.needs_counts());
        Self::COLUMNS.into_iter().filter(has_room).collect()
    }

    pub fn needs_counts(self) -> bool {
        self.0 >= FIRST_COUNTED
    }

    pub fn of(self, asm: &Loop) -> Option<f64> {
        (self.of_loop)(asm)
    }

    /// A value of these assembly loops together, with the marks that it needs.
    pub fn rounded(self, value: f64, loops: &[&Loop], time_step_s: f64) -> Rounded {
        let figure = match self.unit {
            MetricUnit::Seconds => Rounded::seconds(value, time_step_s),
            MetricUnit::PercentOfRun => Rounded::fixed(value, 2).unit("%"),
            MetricUnit::PercentOfLoop => Rounded::fixed(value, 1).unit("%"),
            MetricUnit::Rate => Rounded::three_digits(value),
            MetricUnit::Count => Rounded::large(value),
        };
        if matches!(self.summing, Summing::UpperBound) && loops.len() > 1 {
            figure.marked("≤ ")
        } else if loops
            .first()
            .is_some_and(|hottest| (self.is_derived)(hottest))
        {
            figure.marked("≈ ")
        } else {
            figure
        }
    }

    /// The value that fills a bar, among values up to `highest`.
    pub fn full_bar(self, highest: f64) -> f64 {
        if self.unit == MetricUnit::PercentOfLoop {
            100.0
        } else {
            highest
        }
    }
}

impl std::ops::Deref for Metric {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        &TABLE[self.0]
    }
}

impl clap::ValueEnum for Metric {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(self.key.into())
    }
}

impl Serialize for Metric {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.key)
    }
}

impl<'de> Deserialize<'de> for Metric {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let key = String::deserialize(deserializer)?;
        let found = Self::ALL.into_iter().find(|metric| metric.key == key);
        found.ok_or_else(|| {
            let keys = figures::listed(Self::ALL.map(|metric| metric.key));
            D::Error::custom(format!("there is no metric {key:?}; there are {keys}"))
        })
    }
}

impl MetricValues {
    pub fn from_fn(mut value: impl FnMut(Metric) -> Option<f64>) -> Self {
        Self(Metric::ALL.map(|metric| value(metric).unwrap_or(f64::NAN)))
    }

    pub fn get(&self, metric: Metric) -> Option<f64> {
        Some(self.0[metric.0]).filter(|value| !value.is_nan())
    }
}

impl Default for MetricValues {
    fn default() -> Self {
        Self([f64::NAN; TABLE.len()])
    }
}

/// Without any count, the metrics that need one are left out.
impl Serialize for MetricValues {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let has_counts = self.0[FIRST_COUNTED..].iter().any(|value| !value.is_nan());
        let metrics = Metric::ALL.into_iter();
        let written = metrics.filter(|metric| has_counts || !metric.needs_counts());
        serializer.collect_map(written.map(|metric| (metric.field, self.get(metric))))
    }
}

#[cfg(feature = "server")]
mod schema {
    use super::{Metric, MetricValues};
    use utoipa::{
        PartialSchema, ToSchema,
        openapi::{ObjectBuilder, RefOr, Schema, Type, schema::SchemaType},
    };

    impl ToSchema for Metric {}
    impl PartialSchema for Metric {
        fn schema() -> RefOr<Schema> {
            let keys = Metric::ALL.map(|metric| metric.key);
            ObjectBuilder::new()
                .schema_type(Type::String)
                .enum_values(Some(keys))
                .into()
        }
    }

    impl ToSchema for MetricValues {}
    impl PartialSchema for MetricValues {
        fn schema() -> RefOr<Schema> {
            let mut object = ObjectBuilder::new();
            for metric in Metric::ALL {
                let number = ObjectBuilder::new()
                    .schema_type(SchemaType::from_iter([Type::Number, Type::Null]))
                    .description(Some(metric.meaning));
                object = object.property(metric.field, number);
            }
            object.into()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_metric_reads_the_field_of_native_json_that_it_names() {
        let is_stored = |it: &Metric| !it.needs_counts() || it.unit == MetricUnit::Count;
        for metric in Metric::ALL.into_iter().filter(is_stored) {
            let asm = serde_json::from_value(serde_json::json!({metric.field: 7.0})).unwrap();
            assert_eq!(metric.of(&asm), Some(7.0), "{}", metric.key);
        }
    }

    #[test]
    fn the_named_metrics_are_the_entries_that_they_mean() {
        let named = [
            Metric::TIME,
            Metric::MAX_TIME,
            Metric::COVERAGE,
            Metric::VEC_RATIO,
            Metric::VEC_LEN_USE,
            Metric::GFLOPS,
            Metric::GB_PER_S,
            Metric::INTENSITY,
            Metric::FLOPS,
        ];
        assert_eq!(
            named.map(|metric| metric.key),
            [
                "time",
                "max_time",
                "coverage",
                "vec_ratio",
                "vec_len_use",
                "gflops",
                "gb_per_s",
                "intensity",
                "flops"
            ]
        );
    }
}
