//! Follows one loop from run to run, by the pairing that a comparison of each two would make.

use super::tracks::Group;
use crate::{
    analysis::{
        Problem, judge::Ruling, matchup::Matchup, source_loop::SourceLoop, studied_run::StudiedRun,
        threads,
    },
    model::{
        Run, RunId,
        api::Stored,
        excerpt, function_names,
        link::{Link, Spot},
    },
};
use std::collections::HashMap;

/// The loop that was asked for. One line can begin an outer and an inner loop, and in a header, a
/// loop of each function.
#[derive(Debug, Clone)]
pub struct Subject {
    pub spot: Spot,
    pub is_outer: bool,
    pub function: Option<String>,
    /// The run whose line numbers `spot` goes by; otherwise the last that has a loop there.
    pub run: Option<RunId>,
}

/// A run that has the loop, and the next, in which no partner was found.
#[derive(Debug, Clone)]
pub struct Gap {
    pub having: RunId,
    pub lacking: RunId,
    /// The loop, as it stands in `having`.
    subject: Subject,
    /// How many runs could not be paired with `having`.
    runs_lost: usize,
}

pub struct Trail<'s, 'a> {
    runs: &'s [StudiedRun<'a>],
    /// For each run, the source loop.
    pub sources: Vec<Option<usize>>,
    pub gaps: Vec<Gap>,
    /// For each run, the one before it in its track and the matchup of the two.
    with_previous: Vec<Option<(usize, Matchup)>>,
}

impl Subject {
    /// The source loop that fits best, if any begins there.
    fn find_in(&self, run: &StudiedRun) -> Option<usize> {
        let function = self.function.as_deref().map(function_names::plain);
        let begins_there = |source: &SourceLoop| {
            let heads = source
                .members
                .iter()
                .filter_map(|asm| run.run.loops[*asm].head());
            let moved = source.moved_to.map(|spot| (spot.file.as_str(), spot.line));
            heads
                .chain(moved)
                .any(|(path, line)| line == self.spot.line && self.spot.is_in(path))
        };
        let fit = |(index, source): &(usize, &SourceLoop)| {
            let heat = run.sums[*index].fine_time_s.unwrap_or(0.0).to_bits();
            let is_named_so = source
                .head()
                .is_some_and(|(_, line)| line == self.spot.line);
            (
                source.is_outer == self.is_outer,
                source.function == function,
                is_named_so,
                heat,
            )
        };
        let found = run
            .sources
            .iter()
            .enumerate()
            .filter(|(_, source)| begins_there(source));
        found.max_by_key(fit).map(|(index, _)| index)
    }

    fn of(source: &SourceLoop) -> Option<Self> {
        let (path, line) = source.head()?;
        let spot = Spot {
            file: path.to_owned(),
            line,
        };
        Some(Self {
            spot,
            is_outer: source.is_outer,
            function: source.hottest.function.clone(),
            run: None,
        })
    }
}

impl Gap {
    /// The file that holds the loop in the run that seemed to lack it. Both runs are whole.
    pub fn file_in(
        &self,
        having: &Stored<Run>,
        lacking: &Stored<Run>,
        links: &[Link],
    ) -> Option<String> {
        let [having, lacking] = [having, lacking].map(|run| StudiedRun::of(run, links));
        let pairing = Matchup::of(&having, &lacking, Problem::Fixed).pairing;
        let partner = pairing.partners[self.subject.find_in(&having)?]?;
        excerpt::file_of(lacking.sources[partner].hottest).map(str::to_owned)
    }
}

impl<'s, 'a> Trail<'s, 'a> {
    pub fn follow(runs: &'s [StudiedRun<'a>], groups: &[Group], subject: &Subject) -> Self {
        let mut track_of = vec![0; runs.len()];
        let mut previous = vec![None; runs.len()];
        for (track, group) in groups.iter().enumerate() {
            for (at, run) in group.runs.iter().enumerate() {
                track_of[*run] = track;
                previous[*run] = at.checked_sub(1).map(|at| group.runs[at]);
            }
        }
        let with_previous = threads::each(runs.len(), |run| {
            previous[run].map(|before| {
                (
                    before,
                    Matchup::of(&runs[before], &runs[run], Problem::Fixed),
                )
            })
        });
        let mut trail = Self {
            runs,
            sources: vec![None; runs.len()],
            gaps: Vec::new(),
            with_previous,
        };
        let Some((start, source)) = start(runs, subject) else {
            return trail;
        };
        trail.sources[start] = Some(source);
        trail.walk(start, start + 1..runs.len(), &track_of);
        trail.walk(start, (0..start).rev(), &track_of);
        // A cold loop is missing from a run now and then. One that has moved is missing for good.
        trail
            .gaps
            .sort_by_key(|gap| std::cmp::Reverse(gap.runs_lost));
        trail
    }

    /// Each run is paired with the nearest of its own track that has the loop, or else of any.
    fn walk(&mut self, start: usize, onwards: impl Iterator<Item = usize>, track_of: &[usize]) {
        let found_so_far = (start..self.runs.len())
            .rev()
            .filter(|run| self.sources[*run].is_some());
        let mut nearest_in_track: HashMap<usize, usize> =
            found_so_far.map(|run| (track_of[run], run)).collect();
        let mut nearest = start;
        for run in onwards {
            let from = nearest_in_track
                .get(&track_of[run])
                .copied()
                .unwrap_or(nearest);
            let Some(source) = self.sources[from] else {
                continue;
            };
            self.sources[run] = self.with_matchup(from.min(run), from.max(run), |matchup| {
                let pairing = &matchup.pairing;
                let later = if from < run {
                    pairing.partners[source]?
                } else {
                    source
                };
                // Going on from a doubtful pair could turn the rest into another loop's history.
                let pair = pairing.pairs[later].filter(|pair| !pair.is_ambiguous)?;
                Some(if from < run { later } else { pair.base })
            });
            let having = self.runs[from].id;
            if self.sources[run].is_some() {
                nearest = run;
                nearest_in_track.insert(track_of[run], run);
            } else if let Some(gap) = self.gaps.iter_mut().find(|gap| gap.having == having) {
                gap.runs_lost += 1;
            } else {
                let subject = Subject::of(&self.runs[from].sources[source]);
                self.gaps.extend(subject.map(|subject| Gap {
                    having,
                    lacking: self.runs[run].id,
                    runs_lost: 1,
                    subject,
                }));
            }
        }
    }

    fn with_matchup<T>(&self, before: usize, after: usize, read: impl FnOnce(&Matchup) -> T) -> T {
        match &self.with_previous[after] {
            Some((previous, matchup)) if *previous == before => read(matchup),
            _ => read(&Matchup::of(
                &self.runs[before],
                &self.runs[after],
                Problem::Fixed,
            )),
        }
    }

    /// `None` where the two runs alone do not pair the loops that the trail has in them.
    pub fn ruling(&self, before: usize, after: usize) -> Option<Ruling> {
        let old = self.sources[before]?;
        let new = self.sources[after]?;
        self.with_matchup(before, after, |matchup| {
            let ruling = matchup.ruling(&self.runs[before], &self.runs[after], new);
            ruling.filter(|_| matchup.pairing.partners[old] == Some(new))
        })
    }

    pub fn is_edited(&self, before: usize, after: usize) -> bool {
        let text = |run: usize| {
            Some(
                self.runs[run].sources[self.sources[run]?]
                    .fingerprint
                    .as_ref()?
                    .hash,
            )
        };
        text(before)
            .zip(text(after))
            .is_some_and(|(old, new)| old != new)
    }
}

/// The run and the source loop from which the trail is followed.
fn start(runs: &[StudiedRun], subject: &Subject) -> Option<(usize, usize)> {
    let found_in = |run: usize| Some((run, subject.find_in(&runs[run])?));
    let asked = runs.iter().position(|run| Some(run.id) == subject.run);
    let latest_first = || (0..runs.len()).rev().filter_map(found_in);
    let is_of_its_level =
        |(run, source): &(usize, usize)| runs[*run].sources[*source].is_outer == subject.is_outer;
    let of_outer_level = || {
        subject
            .is_outer
            .then(|| latest_first().find(is_of_its_level))
            .flatten()
    };
    asked
        .and_then(found_in)
        .or_else(of_outer_level)
        .or_else(|| latest_first().next())
}
