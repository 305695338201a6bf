//! One run, made ready to be held against others.

use super::{
    links,
    nest::Nests,
    pairing::SourceFile,
    source_loop::{self, SourceLoop},
    sums::Sums,
};
use crate::model::{
    Run, RunId, api::Stored, configuration::Configuration, excerpt::Excerpt,
    function_names::FunctionSet, labels, link::Link, node::arm_vector_bits, totals::LoopTotals,
};
use std::sync::OnceLock;

#[derive(Debug)]
pub struct StudiedRun<'a> {
    pub id: RunId,
    pub run: &'a Run,
    /// The name by which sentences call it.
    pub title: String,
    pub totals: LoopTotals,
    pub configuration: Configuration,
    /// In the order of their files and lines.
    pub sources: Vec<SourceLoop<'a>>,
    /// One for each source loop.
    pub sums: Vec<Sums<'a>>,
    /// For each source loop, the time of the other loops around and within it.
    pub rest_of_nest_s: Vec<f64>,
    pub rest_of_nest_flops: Vec<f64>,
    pub nests: Nests,
    pub has_counts: bool,
    pub has_source: bool,
    pub files: Vec<SourceFile<'a>>,
    pub links: &'a [Link],
    /// For each link, whether it changed anything in this run.
    pub applied_links: Vec<bool>,
    /// Few comparisons need it.
    functions: OnceLock<FunctionSet>,
    /// For an excerpt, whose own loops name only a few.
    functions_of_whole_run: Option<&'a FunctionSet>,
}

impl<'a> StudiedRun<'a> {
    pub fn of(stored: &'a Stored<Run>, links: &'a [Link]) -> Self {
        Self::with_totals(stored, links, LoopTotals::of(&stored.item))
    }

    /// Its loops get the verdicts that they would get in the whole run.
    pub fn of_excerpt(excerpt: &'a Excerpt, links: &'a [Link]) -> Self {
        let mut studied = Self::with_totals(&excerpt.run, links, excerpt.totals);
        studied.functions_of_whole_run = Some(&excerpt.functions);
        studied
    }

    fn with_totals(stored: &'a Stored<Run>, links: &'a [Link], totals: LoopTotals) -> Self {
        let run = &stored.item;
        let mut sources = source_loop::gather(&run.loops, links);
        let applied_links = links::apply(links, &mut sources);
        let sums = |source: &SourceLoop| {
            Sums::of(source.members.iter().map(|asm| &run.loops[*asm]), &totals)
        };
        let nests = Nests::of(&run.loops, &sources);
        Self {
            id: RunId(stored.id),
            run,
            title: run.name.clone(),
            configuration: Configuration::of(run),
            sums: sources.iter().map(sums).collect(),
            rest_of_nest_s: nests.rest(&sources, |asm| totals.time(&run.loops[asm]).unwrap_or(0.0)),
            rest_of_nest_flops: nests
                .rest(&sources, |asm| run.loops[asm].flops.get().unwrap_or(0.0)),
            has_counts: run.loops.iter().any(|asm| asm.flops.get().is_some()),
            has_source: run.loops.iter().any(|asm| asm.source.is_some()),
            files: SourceFile::all_of(&sources),
            totals,
            nests,
            sources,
            links,
            applied_links,
            functions: OnceLock::new(),
            functions_of_whole_run: None,
        }
    }

    pub fn has_function(&self, plain_name: &str) -> bool {
        let own = || self.functions.get_or_init(|| FunctionSet::of(self.run));
        self.functions_of_whole_run
            .unwrap_or_else(own)
            .contains(plain_name)
    }

    /// The time that its loops are a share of, or failing that their sum.
    pub fn total_s(&self) -> f64 {
        self.run
            .profiled_time_s
            .or(self.run.wall_time_s)
            .unwrap_or(self.totals.listed_s)
    }

    /// A loop's coverage, or its share of the run's time where no coverage is stated.
    pub fn share_pct(&self, sums: &Sums) -> Option<f64> {
        let by_time =
            || Some(sums.time_s()? / self.total_s() * 100.0).filter(|share| share.is_finite());
        sums.coverage_pct().or_else(by_time)
    }

    /// Threads over all ranks, where known.
    pub fn workers(&self) -> Option<f64> {
        self.totals
            .most_threads
            .map(f64::from)
            .or(self.configuration.workers())
    }

    /// How many times the workers of `fewer` it has, by labels or by samples, and at least 1.
    pub fn times_the_workers_of(&self, fewer: &Self) -> f64 {
        let asked = self
            .configuration
            .workers()
            .zip(fewer.configuration.workers());
        let seen = self.workers().zip(fewer.workers());
        [asked, seen]
            .into_iter()
            .flatten()
            .map(|(own, other)| own / other)
            .fold(1.0, f64::max)
    }

    /// Whether the two runs' repeats took turns, so that drift hit both alike.
    pub fn is_interleaved_with(&self, other: &Self) -> bool {
        if self.run.batch.is_some() || other.run.batch.is_some() {
            self.run.batch == other.run.batch
        } else {
            self.run.job.is_some() && self.run.job == other.run.job
        }
    }

    pub fn seconds(&self, time: f64) -> String {
        crate::model::figures::seconds(time, self.totals.time_step_s)
    }
}

impl StudiedRun<'_> {
    pub fn vector_bits(&self) -> Option<u32> {
        let by_name = || arm_vector_bits(self.configuration.get(labels::CPU)?);
        self.run.vector_bits.or_else(by_name)
    }

    /// A length that is not known counts as another only on another processor.
    pub fn has_other_vectors_than(&self, other: &Self) -> bool {
        let [own_cpu, other_cpu] = [self, other].map(|it| it.configuration.get(labels::CPU));
        match (self.vector_bits(), other.vector_bits()) {
            (Some(own), Some(other)) => own != other,
            (None, None) => false,
            _ => own_cpu.zip(other_cpu).is_some_and(|(a, b)| a != b),
        }
    }
}
