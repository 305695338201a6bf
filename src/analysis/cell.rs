//! One run's part in a row. Its figures come with their extent, so no view can take a fragment of
//! a loop for the whole.

use super::{ComparedRun, Judgement, NestTimes, PairedBy, standing::Standing};
use crate::model::{
    Loop, RunId,
    metric::{Metric, MetricValues},
    rounded::Rounded,
};
use serde::{Serialize, Serializer};
use std::{fmt, sync::Arc};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Figure {
    Whole(f64),
    /// Of only a part of the work. It may be printed beside its reason, and never ranked or drawn.
    Fragment(f64),
    /// Not measured, which is not zero.
    Absent,
}

impl Figure {
    pub fn new(value: Option<f64>, is_fragment: bool) -> Self {
        match value {
            Some(value) if is_fragment => Self::Fragment(value),
            Some(value) => Self::Whole(value),
            None => Self::Absent,
        }
    }

    pub fn whole(self) -> Option<f64> {
        match self {
            Self::Whole(value) => Some(value),
            Self::Fragment(_) | Self::Absent => None,
        }
    }

    /// For printing what the profile says, and for sums over a run.
    pub fn even_if_fragment(self) -> Option<f64> {
        match self {
            Self::Whole(value) | Self::Fragment(value) => Some(value),
            Self::Absent => None,
        }
    }

    pub fn is_fragment(self) -> bool {
        matches!(self, Self::Fragment(_))
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Cell<'a> {
    pub run: RunId,
    /// Those that are weighted by time are `null` for a fragment, and where the verdict is
    /// `not_comparable`.
    #[serde(flatten)]
    values: MetricValues,
    /// It may hold only a part of the loop, so its figures must not be ranked or drawn.
    fragment: bool,
    #[serde(flatten)]
    pub judgement: Judgement,
    pub paired_by: Option<PairedBy>,
    /// Its source text differs from the baseline's.
    pub edited: bool,
    /// The two times that were judged, where they are not those of the cells.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nest: Option<NestTimes>,
    /// For a counted loop whose run has ceilings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub roof: Option<Box<Standing>>,
    /// The assembly loops, hottest first.
    #[schema(value_type = Vec<Loop>)]
    pub loops: CellLoops<'a>,
}

/// Most cells have one, which needs no allocation.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum CellLoops<'a> {
    One([&'a Loop; 1]),
    Any(Vec<&'a Loop>),
}

impl<'a> std::ops::Deref for CellLoops<'a> {
    type Target = [&'a Loop];

    fn deref(&self) -> &Self::Target {
        match self {
            Self::One(one) => one,
            Self::Any(loops) => loops,
        }
    }
}

impl<'a> Cell<'a> {
    pub(super) fn absent(run: RunId, judgement: Judgement) -> Self {
        Self::new(
            run,
            judgement,
            CellLoops::Any(Vec::new()),
            MetricValues::default(),
            false,
        )
    }

    pub(super) fn new(
        run: RunId,
        judgement: Judgement,
        loops: CellLoops<'a>,
        values: MetricValues,
        fragment: bool,
    ) -> Self {
        let withholds = fragment || judgement.is_refused();
        let values = MetricValues::from_fn(|metric| {
            values
                .get(metric)
                .filter(|_| !(withholds && metric.summing.needs_the_whole()))
        });
        Self {
            run,
            values,
            fragment,
            judgement,
            paired_by: None,
            edited: false,
            nest: None,
            roof: None,
            loops,
        }
    }

    pub fn figure(&self, metric: Metric) -> Figure {
        Figure::new(self.values.get(metric), self.fragment)
    }

    pub fn time(&self) -> Figure {
        self.figure(Metric::TIME)
    }

    /// The figure with its marks, or a dash.
    pub fn text(&self, metric: Metric, run: &ComparedRun) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            let Some(value) = self.figure(metric).even_if_fragment() else {
                return Rounded::ABSENT.write_to(f);
            };
            metric
                .rounded(value, &self.loops, run.time_step_s)
                .write_to(f)?;
            if metric == Metric::VEC_LEN_USE && run.has_other_vectors {
                write!(f, " of {}", run.vector_length())?;
            }
            Ok(())
        })
    }

    pub fn is_listed(&self) -> bool {
        !self.loops.is_empty()
    }

    pub fn is_fragment(&self) -> bool {
        self.fragment
    }

    /// The seconds that MAQAO expects to be saved if `estimate` came true for each of the loops
    /// that it analysed.
    pub fn estimated_saving_s(&self, estimate: fn(&Loop) -> Option<f64>) -> Option<f64> {
        let saving = |asm: &Loop| Some(asm.wall_time_s? * (1.0 - 1.0 / estimate(asm)?.max(1.0)));
        self.loops
            .iter()
            .copied()
            .filter_map(saving)
            .reduce(|a, b| a + b)
    }
}

/// A cell for each run. Absent cells are shared among the rows, since runs that have few loops in
/// common would otherwise cost the square of their number.
#[derive(Debug)]
pub struct Cells<'a> {
    /// By the run's index, in order.
    own: Vec<(usize, Cell<'a>)>,
    absent: Arc<[Cell<'a>]>,
}

impl<'a> Cells<'a> {
    pub(super) fn new(own: Vec<(usize, Cell<'a>)>, absent: Arc<[Cell<'a>]>) -> Self {
        Self { own, absent }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Cell<'a>> {
        (0..self.absent.len()).map(|run| &self[run])
    }

    /// The cells that hold loops, each with its run's index.
    pub fn listed(&self) -> impl Iterator<Item = (usize, &Cell<'a>)> {
        self.own
            .iter()
            .filter(|(_, cell)| cell.is_listed())
            .map(|(run, cell)| (*run, cell))
    }

    pub fn loops(&self) -> impl Iterator<Item = &'a Loop> {
        self.own
            .iter()
            .flat_map(|(_, cell)| cell.loops.iter().copied())
    }
}

impl<'a> std::ops::Index<usize> for Cells<'a> {
    type Output = Cell<'a>;

    fn index(&self, run: usize) -> &Cell<'a> {
        // Most rows have every run.
        if self.own.len() == self.absent.len() {
            return &self.own[run].1;
        }
        match self.own.binary_search_by_key(&run, |(own, _)| *own) {
            Ok(at) => &self.own[at].1,
            Err(_) => &self.absent[run],
        }
    }
}

impl Serialize for Cells<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}
