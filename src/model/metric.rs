//! The one table of per-loop metrics. Pages, CSV, Parquet, the API and `--metric` all read it.

use super::{Loop, figures};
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
    /// Whether a loop's value was inferred and not measured, which is marked ≈.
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
}

/// How the assembly loops of one source loop give its value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Summing {
    Total,
    /// A total that only bounds the true value, which is marked ≤.
    UpperBound,
    /// It describes the code, so it is withheld where a cell holds only a part of the loop.
    WeightedByTime,
}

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
        meaning: "Flops of all threads over the loop's time. A rate marked ≈ is derived: it is \
                  that of the whole kernel.",
        unit: MetricUnit::Rate,
        summing: Summing::WeightedByTime,
        of_loop: |asm| asm.gflops,
        is_derived: |asm| asm.gflops_derived,
    },
];

/// An entry of the table. The default is time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Metric(usize);

/// A value for each metric.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct MetricValues([Option<f64>; TABLE.len()]);

impl Metric {
    // Those that the rules of comparing read. Others need no name.
    pub const TIME: Self = Self(0);
    pub const MAX_TIME: Self = Self(1);
    pub const COVERAGE: Self = Self(2);
    pub const VEC_RATIO: Self = Self(3);
    pub const GFLOPS: Self = Self(5);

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

    pub fn of(self, asm: &Loop) -> Option<f64> {
        (self.of_loop)(asm)
    }

    /// A value of these assembly loops together, with the marks that it needs.
    pub fn text(self, value: f64, loops: &[&Loop], time_step_s: f64) -> String {
        let figure = match self.unit {
            MetricUnit::Seconds => figures::seconds(value, time_step_s),
            MetricUnit::PercentOfRun => format!("{value:.2}%"),
            MetricUnit::PercentOfLoop => format!("{value:.1}%"),
            MetricUnit::Rate => figures::three_digits(value),
        };
        if self.summing == Summing::UpperBound && loops.len() > 1 {
            format!("≤ {figure}")
        } else if loops.iter().any(|asm| (self.is_derived)(asm)) {
            format!("≈ {figure}")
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
    pub fn from_fn(value: impl FnMut(Metric) -> Option<f64>) -> Self {
        Self(Metric::ALL.map(value))
    }

    pub fn get(&self, metric: Metric) -> Option<f64> {
        self.0[metric.0]
    }
}

impl Serialize for MetricValues {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(Metric::ALL.map(|metric| (metric.field, self.get(metric))))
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
        for metric in Metric::ALL {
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
            Metric::GFLOPS,
        ];
        assert_eq!(
            named.map(|metric| metric.key),
            ["time", "max_time", "coverage", "vec_ratio", "gflops"]
        );
    }
}
