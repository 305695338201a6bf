//! One loop's time, or the whole run's, over a project's runs.

mod order;
mod tracks;
mod trail;

pub use order::{sort, sort_by_label};
pub use trail::{Gap, Subject};

use super::{
    Clock, Figure, Judgement, Problem, ReasonKind, Verdict, comparability,
    judge::{self, Ruling, Side},
    rules::MOVED_SHARE_OF_RUN,
    studied_run::StudiedRun,
    threads,
};
use crate::model::{
    base_name, configuration::Change, excerpt::Excerpt, labels::Aspect, link::Link, location,
};
use std::collections::HashMap;
use trail::Trail;

#[derive(Default)]
pub struct History {
    pub tracks: Vec<Track>,
    /// The runs that list no such loop, or state no time.
    pub without_it: Vec<usize>,
    /// Where the loop was lost, and may be found in another file.
    pub gaps: Vec<Gap>,
}

/// The runs of one configuration.
pub struct Track {
    /// The values that set it apart; empty where there is only one.
    pub title: String,
    pub stops: Vec<Stop>,
}

pub struct Stop {
    /// Its place among the runs given.
    pub run: usize,
    pub time: Figure,
    /// Why its time is a fragment.
    pub doubt: Option<String>,
    /// Where the loop begins in this run, if not where it was asked for.
    pub moved_to: Option<String>,
    pub since: Option<Since>,
}

/// A run against the one before it in its track, as comparing the two gives it.
pub struct Since {
    pub run: usize,
    pub judgement: Judgement,
    /// What else changed between the two: "edited", "arguments", or a label with its values.
    pub also_changed: Vec<String>,
}

struct Maker<'s, 'a> {
    runs: &'s [StudiedRun<'a>],
    /// `None` for the whole run.
    trail: Option<Trail<'s, 'a>>,
    clock: Clock,
    axis: Option<&'s str>,
}

impl History {
    /// `excerpts` are in order. `axis` is the label that orders them, which so splits no track.
    pub fn of(
        excerpts: &[Excerpt],
        links: &[Link],
        subject: Option<&Subject>,
        axis: Option<&str>,
    ) -> Self {
        let runs = threads::each(excerpts.len(), |run| {
            StudiedRun::of_excerpt(&excerpts[run], links)
        });
        let groups = tracks::of(&runs, axis);
        let trail = subject.map(|subject| Trail::follow(&runs, &groups, subject));
        let count = |time: fn(&StudiedRun) -> Option<f64>| runs.iter().filter_map(time).count();
        let has_wall_time = count(|it| it.run.wall_time_s) >= count(|it| it.run.profiled_time_s);
        let clock = if has_wall_time {
            Clock::WallTime
        } else {
            Clock::ProfiledTime
        };
        let maker = Maker {
            runs: &runs,
            trail,
            clock,
            axis,
        };
        let witnesses = maker.witnesses();
        let track = |index: usize| Track {
            title: groups[index].title.clone(),
            stops: maker.stops(&groups[index].runs, &witnesses, subject),
        };
        let mut tracks = threads::each(groups.len(), track);
        tracks.retain(|track| !track.stops.is_empty());
        Self {
            tracks,
            without_it: (0..runs.len())
                .filter(|run| maker.time_s(*run).is_none())
                .collect(),
            gaps: maker.trail.map(|trail| trail.gaps).unwrap_or_default(),
        }
    }
}

impl Stop {
    /// Whether it belongs in a list of what happened.
    pub fn is_notable(&self) -> bool {
        let judgement = self.since.as_ref().map(|since| &since.judgement);
        self.time.is_fragment() || judgement.is_some_and(|it| it.is_change() || it.is_refused())
    }
}

impl Maker<'_, '_> {
    fn side(&self, run: usize) -> Option<Side<'_>> {
        Some(Side::of(
            &self.runs[run],
            self.trail.as_ref()?.sources[run]?,
        ))
    }

    fn time_s(&self, run: usize) -> Option<f64> {
        match (&self.trail, self.clock) {
            (Some(_), _) => self.side(run)?.sums.time_s(),
            (None, Clock::WallTime) => self.runs[run].run.wall_time_s,
            (None, Clock::ProfiledTime) => self.runs[run].run.profiled_time_s,
        }
    }

    fn input_of(&self, run: usize) -> Vec<&str> {
        let settings = self.runs[run].configuration.settings().iter();
        settings
            .filter(|it| it.aspect == Aspect::Input)
            .map(|it| it.value.as_str())
            .collect()
    }

    /// For each input, the finished run that shows the most of the loop. A track of fragments has
    /// no run of its own to show that they are.
    fn witnesses(&self) -> HashMap<Vec<&str>, usize> {
        let share = |run: usize| {
            self.side(run)
                .and_then(|side| side.run.share_pct(side.sums))
        };
        let mut witnesses = HashMap::new();
        for run in
            (0..self.runs.len()).filter(|run| self.runs[*run].configuration.ending.is_success())
        {
            let witness = witnesses.entry(self.input_of(run)).or_insert(run);
            if share(run) > share(*witness) {
                *witness = run;
            }
        }
        witnesses
    }

    /// Why a run's time is a fragment, whichever runs stand beside it.
    fn doubt(&self, run: usize, witnesses: &HashMap<Vec<&str>, usize>) -> Option<String> {
        let own = &self.runs[run];
        let witness = witnesses.get(&self.input_of(run)).copied().unwrap_or(run);
        let of_runs = comparability::between_runs(&self.runs[witness], own, Problem::Fixed);
        let of_cells = || {
            // Less work alone may be a better algorithm. A fragment leaves its time unlisted.
            let shares = self.runs[witness]
                .totals
                .listed_share
                .zip(own.totals.listed_share);
            let lists_less = shares.is_none_or(|(most, own)| most - own >= MOVED_SHARE_OF_RUN);
            comparability::between_cells(self.side(witness)?, self.side(run)?, Problem::Fixed)
                .filter(|_| lists_less)
        };
        let obstacle = of_runs
            .or_else(of_cells)
            .filter(|obstacle| obstacle.fragments.other)?;
        Some(obstacle.reason.text.into_owned())
    }

    fn ruling(&self, before: usize, after: usize) -> Ruling {
        let Some(trail) = &self.trail else {
            return judge::runs(&self.runs[before], &self.runs[after], Problem::Fixed);
        };
        trail.ruling(before, after).unwrap_or_else(|| {
            let text = "Held against each other, these two runs do not pair this loop.";
            Judgement::without_ratio(Verdict::Absent, ReasonKind::NotListed.saying(text)).into()
        })
    }

    fn stops(
        &self,
        runs: &[usize],
        witnesses: &HashMap<Vec<&str>, usize>,
        subject: Option<&Subject>,
    ) -> Vec<Stop> {
        let mut stops: Vec<Stop> = Vec::with_capacity(runs.len());
        let mut last_whole: Option<usize> = None;
        for &run in runs {
            let Some(time_s) = self.time_s(run) else {
                continue;
            };
            let mut stop = Stop {
                run,
                time: Figure::Whole(time_s),
                doubt: None,
                moved_to: subject.and_then(|subject| self.other_place(run, subject)),
                since: None,
            };
            stop.mark_as_fragment(self.doubt(run, witnesses));
            // After a fragment, a run is held against the last whole one, if it can be.
            let previous = stops.len().checked_sub(1);
            let whole = last_whole.filter(|at| Some(*at) != previous);
            let mut rulings = whole
                .into_iter()
                .chain(previous)
                .map(|at| (at, self.ruling(stops[at].run, run)));
            let first = rulings.next();
            let is_refused = first
                .as_ref()
                .is_some_and(|(_, ruling)| ruling.judgement.is_refused());
            let second =
                is_refused.then(|| rulings.find(|(_, ruling)| !ruling.judgement.is_refused()));
            if let Some((at, ruling)) = second.flatten().or(first) {
                let reason = || ruling.judgement.reason.as_deref().map(str::to_owned);
                stops[at].mark_as_fragment(reason().filter(|_| ruling.fragments.base));
                stop.mark_as_fragment(reason().filter(|_| ruling.fragments.other));
                let before = stops[at].run;
                stop.since = Some(Since {
                    run: before,
                    judgement: ruling.judgement,
                    also_changed: self.also_changed(before, run),
                });
            }
            if !stop.time.is_fragment() {
                last_whole = Some(stops.len());
            }
            stops.push(stop);
        }
        stops
    }

    fn other_place(&self, run: usize, subject: &Subject) -> Option<String> {
        let (path, line) = self.runs[run].sources[self.trail.as_ref()?.sources[run]?].head()?;
        let is_as_asked = (base_name(path), line) == (subject.spot.file_name(), subject.spot.line);
        (!is_as_asked).then(|| location(base_name(path), Some(line)))
    }

    fn also_changed(&self, before: usize, after: usize) -> Vec<String> {
        let [old, new] = [before, after].map(|run| &self.runs[run].configuration);
        let telling = old.differences(new).filter(|it| {
            let is_along_axis = self.axis.is_some_and(|axis| it.before.key == axis);
            it.change() != Change::Of(Aspect::Revision) && !is_along_axis && !it.before.is_guess
        });
        let mut changed: Vec<String> = telling.map(|difference| difference.describe()).collect();
        if old.has_other_arguments_than(new) {
            changed.insert(0, "other arguments".into());
        }
        if self
            .trail
            .as_ref()
            .is_some_and(|trail| trail.is_edited(before, after))
        {
            changed.insert(0, "edited".into());
        }
        changed
    }
}

impl Stop {
    fn mark_as_fragment(&mut self, doubt: Option<String>) {
        if let (Figure::Whole(time_s), Some(doubt)) = (self.time, doubt) {
            self.time = Figure::Fragment(time_s);
            self.doubt = Some(doubt);
        }
    }
}
