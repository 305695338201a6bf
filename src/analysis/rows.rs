//! Sets the pairs of several runs side by side, as rows.

use super::{
    Cell, Cells, Judgement, PairedBy, ReasonKind, Row, Verdict,
    cell::CellLoops,
    judge::Ruling,
    matchup::Matchup,
    pairing::Pairing,
    source_loop::{Place, SourceLoop},
    standing::Standing,
    studied_run::StudiedRun,
    titles,
};
use crate::model::{base_name, location};
use std::{collections::HashMap, sync::Arc};

/// A row's source loops, in the order of the runs.
#[derive(Debug)]
pub struct Members(Vec<Member>);

#[derive(Debug, Clone, Copy)]
struct Member {
    run: usize,
    source: usize,
}

impl Members {
    pub fn source_in(&self, run: usize) -> Option<usize> {
        self.0
            .binary_search_by_key(&run, |member| member.run)
            .ok()
            .map(|at| self.0[at].source)
    }
}

/// The baseline's loops make the first rows. A loop that it lacks gets no verdict, and shares a row
/// with its partner in the run before, or with the same loop of any earlier run.
pub fn members(
    runs: &[StudiedRun],
    baseline: usize,
    with_baseline: &[Option<Matchup>],
) -> Vec<Members> {
    let mut rows: Vec<Members> = runs[baseline]
        .sources
        .iter()
        .map(|_| Members(Vec::new()))
        .collect();
    let mut by_identity = HashMap::new();
    let mut previous: Option<(&StudiedRun, HashMap<usize, usize>)> = None;
    for (run, (studied, matchup)) in runs.iter().zip(with_baseline).enumerate() {
        let in_baseline = |source: usize| match matchup {
            Some(matchup) => matchup.pairing.pairs[source].map(|pair| pair.base),
            None => Some(source),
        };
        let mut with_previous = None;
        let mut further_rows = HashMap::new();
        for (source, found) in studied.sources.iter().enumerate() {
            let row = in_baseline(source).unwrap_or_else(|| {
                if found.place == Place::Unknown {
                    return rows.len();
                }
                let text = found.fingerprint.as_ref().map(|it| it.hash);
                let identity = (
                    found.path().map(base_name),
                    found.line(),
                    found.is_outer,
                    found.function.as_deref(),
                    text,
                );
                let by_pairing = || {
                    let (before, its_rows) = previous.as_ref()?;
                    let pairing = with_previous.get_or_insert_with(|| Pairing::of(before, studied));
                    its_rows.get(&pairing.pairs[source]?.base).copied()
                };
                let known = by_identity.get(&identity).copied().or_else(by_pairing);
                let row = known
                    .filter(|row| rows[*row].source_in(run).is_none())
                    .unwrap_or(rows.len());
                by_identity.entry(identity).or_insert(row);
                further_rows.insert(source, row);
                row
            });
            if row == rows.len() {
                rows.push(Members(Vec::new()));
            }
            rows[row].0.push(Member { run, source });
        }
        if !further_rows.is_empty() {
            previous = Some((studied, further_rows));
        }
    }
    rows
}

pub fn not_listed_in(run: &StudiedRun) -> Judgement {
    let text = format!(
        "{} lists no such loop, which does not mean zero seconds.",
        run.title
    );
    Judgement::without_ratio(Verdict::Absent, ReasonKind::NotListed.saying(text))
}

/// Which of the times that were held against one baseline are fragments.
pub struct Extents {
    baseline_is_fragment: bool,
}

impl Extents {
    pub fn of<'r>(baseline: &StudiedRun, rulings: impl IntoIterator<Item = &'r Ruling>) -> Self {
        let is_outweighed = rulings.into_iter().any(|ruling| ruling.fragments.base);
        Self {
            baseline_is_fragment: is_outweighed || baseline.configuration.ending.was_stopped(),
        }
    }

    /// `ruling` is `None` for the baseline. A time that compares with a fragment is one too.
    pub fn is_fragment(&self, run: &StudiedRun, ruling: Option<&Ruling>) -> bool {
        let Some(ruling) = ruling else {
            return self.baseline_is_fragment;
        };
        let is_like_baseline = ruling.judgement.speedup_low.is_some();
        ruling.fragments.other
            || self.baseline_is_fragment && is_like_baseline
            || run.configuration.ending.was_stopped()
    }
}

pub struct RowMaker<'s, 'a> {
    runs: &'s [StudiedRun<'a>],
    baseline: usize,
    with_baseline: &'s [Option<Matchup>],
    not_listed: Arc<[Cell<'a>]>,
    without_place: Arc<[Cell<'a>]>,
}

impl<'s, 'a> RowMaker<'s, 'a> {
    pub fn new(
        runs: &'s [StudiedRun<'a>],
        baseline: usize,
        with_baseline: &'s [Option<Matchup>],
    ) -> Self {
        Self {
            runs,
            baseline,
            with_baseline,
            not_listed: runs
                .iter()
                .map(|run| Cell::absent(run.id, not_listed_in(run)))
                .collect(),
            without_place: runs
                .iter()
                .map(|run| Cell::absent(run.id, without_place()))
                .collect(),
        }
    }

    pub fn row(&self, index: usize, members: &Members) -> Row<'a> {
        let in_baseline = members.source_in(self.baseline).map(|source| Member {
            run: self.baseline,
            source,
        });
        let baseline_first = || {
            in_baseline
                .iter()
                .chain(&members.0)
                .map(|it| self.source(*it))
        };
        let first = in_baseline.unwrap_or(members.0[0]);
        let source = self.source(first);
        let head_of = |source: &SourceLoop<'a>| {
            source
                .moved_to
                .map(|spot| (spot.file.as_str(), spot.line))
                .or(source.head())
        };
        let key = match (head_of(source), &source.function) {
            (Some((path, line)), _) => format!(
                "{}:{line}{}",
                base_name(path),
                if source.is_outer { "o" } else { "" }
            ),
            (None, Some(function)) => format!("in:{function}"),
            (None, None) => format!("run:{}:{}", self.runs[first.run].id, source.members[0]),
        };
        // A baseline without debug information borrows the place from a run that has it.
        let head = baseline_first().find_map(head_of);
        let is_named = |source: &&SourceLoop| source.function.is_some();
        let mut row = Row {
            key,
            title: String::new(),
            file: head
                .map(|(path, _)| path)
                .or(source.hottest.file.as_deref()),
            line: head.map(|(_, line)| line),
            function: baseline_first()
                .find(is_named)
                .unwrap_or(source)
                .hottest
                .function
                .as_deref(),
            module: source.hottest.module.as_deref(),
            via: source.hottest.via.as_deref(),
            outer: source.is_outer,
            cells: self.cells(members, source.place),
            index,
        };
        row.title = titles::plain(&row);
        row
    }

    fn source(&self, member: Member) -> &'s SourceLoop<'a> {
        &self.runs[member.run].sources[member.source]
    }

    fn cells(&self, members: &Members, place: Place) -> Cells<'a> {
        let base = &self.runs[self.baseline];
        let ruling = |member: &Member| {
            let matchup = self.with_baseline[member.run].as_ref()?;
            let run = &self.runs[member.run];
            Some(matchup.ruling(base, run, member.source).unwrap_or_else(|| {
                match matchup.other_loop_is_part_of(member.source) {
                    _ if place == Place::Unknown => without_place().into(),
                    Some(outer) => part_of_nest(base, &run.sources[outer]).into(),
                    None => self.not_listed[self.baseline].judgement.clone().into(),
                }
            }))
        };
        let rulings: Vec<Option<Ruling>> = members.0.iter().map(ruling).collect();
        let extents = Extents::of(base, rulings.iter().flatten());
        let cell = |(member, ruling): (&Member, Option<Ruling>)| {
            let is_fragment = extents.is_fragment(&self.runs[member.run], ruling.as_ref());
            (member.run, self.cell(*member, ruling, is_fragment))
        };
        let mut own: Vec<_> = members.0.iter().zip(rulings).map(cell).collect();
        if let Some(source) = members
            .source_in(self.baseline)
            .filter(|_| own.len() < self.runs.len())
        {
            for (run, matchup) in self.with_baseline.iter().enumerate() {
                if let Some(outer) = matchup
                    .as_ref()
                    .and_then(|it| it.base_loop_is_part_of(source))
                {
                    own.push((
                        run,
                        Cell::absent(
                            self.runs[run].id,
                            part_of_nest(&self.runs[run], &base.sources[outer]),
                        ),
                    ));
                }
            }
            own.sort_by_key(|(run, _)| *run);
        }
        Cells::new(
            own,
            if place == Place::Unknown {
                &self.without_place
            } else {
                &self.not_listed
            }
            .clone(),
        )
    }

    fn cell(&self, member: Member, ruling: Option<Ruling>, is_fragment: bool) -> Cell<'a> {
        let run = &self.runs[member.run];
        let source = self.source(member);
        let loops = match source.members[..] {
            [asm] => CellLoops::One([&run.run.loops[asm]]),
            ref members => CellLoops::Any(members.iter().map(|asm| &run.run.loops[*asm]).collect()),
        };
        let ruling = ruling.unwrap_or_else(|| Judgement::baseline().into());
        let mut cell = Cell::new(
            run.id,
            ruling.judgement,
            loops,
            run.sums[member.source].values,
            is_fragment,
        );
        let pair = self.with_baseline[member.run]
            .as_ref()
            .and_then(|it| it.pairing.pairs[member.source]);
        cell.paired_by = if source.is_by_hand {
            Some(PairedBy::Hand)
        } else {
            pair.map(|pair| pair.by)
        };
        cell.edited = pair.is_some_and(|pair| pair.is_edited);
        cell.nest = ruling.nest;
        cell.roof =
            Standing::of(run.run, source.hottest, &run.sums[member.source].values).map(Box::new);
        cell
    }
}

fn without_place() -> Judgement {
    let text = "A loop without a source location cannot be paired.";
    Judgement::without_ratio(Verdict::Absent, ReasonKind::NotListed.saying(text))
}

fn part_of_nest(lacking: &StudiedRun, outer: &SourceLoop) -> Judgement {
    let place = outer
        .head()
        .map(|(path, line)| location(base_name(path), Some(line)));
    let text = format!(
        "{} lists no such loop, and may have unrolled it. It is judged with the loop around it, \
         {}.",
        lacking.title,
        place.unwrap_or_else(|| "which has no source line".into())
    );
    Judgement::without_ratio(Verdict::Absent, ReasonKind::PartOfNest.saying(text))
}
