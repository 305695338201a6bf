//! Two runs held against each other. Every verdict on a loop comes from here, so it depends on
//! these two runs alone, whichever view asks.

use super::{
    comparability::{self, Obstacle, Problem},
    judge::{self, NestTimes, Ruling, Side},
    pairing::Pairing,
    rules::NOTABLE_IN_NEST,
    studied_run::StudiedRun,
    sums::Sums,
    verdict::ReasonKind,
};
use crate::model::Level;
use std::collections::HashMap;

/// Its methods take the two runs that it was made of.
#[derive(Debug)]
pub struct Matchup {
    pub pairing: Pairing,
    obstacle: Option<Obstacle>,
    problem: Problem,
    /// For each run: by paired source loop, the assembly loops within it that the other run lacks.
    unpaired_within: [HashMap<usize, Vec<usize>>; 2],
    /// For each run: by source loop that the other run lacks, the one that it is judged with.
    judged_with: [HashMap<usize, usize>; 2],
}

impl Matchup {
    pub fn of<'a>(base: &StudiedRun<'a>, other: &StudiedRun<'a>, problem: Problem) -> Self {
        let pairing = Pairing::of(base, other);
        let mut unpaired_within = [
            base.nests
                .unpaired_within(|source| pairing.partners[source].is_some()),
            other
                .nests
                .unpaired_within(|source| pairing.pairs[source].is_some()),
        ];
        let mut judged_with = [HashMap::new(), HashMap::new()];
        let mut divided_differently = Vec::new();
        for (source, pair) in pairing.pairs.iter().enumerate() {
            let Some(pair) = pair else { continue };
            let inner = [
                unpaired_within[0].get(&pair.base),
                unpaired_within[1].get(&source),
            ];
            if inner != [None, None]
                && is_divided_differently([base, other], [pair.base, source], inner)
            {
                divided_differently.push([pair.base, source]);
            }
        }
        for (side, run) in [base, other].into_iter().enumerate() {
            let mut all = std::mem::take(&mut unpaired_within[side]);
            for outer in divided_differently.iter().map(|pair| pair[side]) {
                let inner = all.remove(&outer).unwrap_or_default();
                judged_with[side]
                    .extend(inner.iter().map(|asm| (run.nests.source_of(*asm), outer)));
                unpaired_within[side].insert(outer, inner);
            }
        }
        let obstacle = comparability::between_runs(base, other, problem);
        Self {
            pairing,
            obstacle,
            problem,
            unpaired_within,
            judged_with,
        }
    }

    /// The source loop around one of the base run's that has no partner, if it is judged with that.
    pub fn base_loop_is_part_of(&self, source: usize) -> Option<usize> {
        self.judged_with[0].get(&source).copied()
    }

    pub fn other_loop_is_part_of(&self, source: usize) -> Option<usize> {
        self.judged_with[1].get(&source).copied()
    }

    /// On a source loop of the other run. `None` where it has no partner.
    pub fn ruling(&self, base: &StudiedRun, other: &StudiedRun, source: usize) -> Option<Ruling> {
        let pair = self.pairing.pairs[source]?;
        if let Some(obstacle) = &self.obstacle {
            return Some(obstacle.clone().into());
        }
        let mut ruling = match self.unpaired_within[1].get(&source) {
            None => {
                let is_outermost = |run: &StudiedRun, at: usize| {
                    run.nests.are_stated && run.sources[at].hottest.level == Some(Level::Outermost)
                };
                let before = Side::of(base, pair.base);
                let after = Side::of(other, source);
                let own = judge::loops(before, after, self.problem);
                let answers_for_nest = own.judgement.reason_kind
                    == Some(ReasonKind::TimeMovedInNest)
                    && is_outermost(base, pair.base)
                    && is_outermost(other, source);
                answers_for_nest
                    .then(|| judge::changed_nest(before, after))
                    .flatten()
                    .unwrap_or(own)
            }
            Some(inner) => {
                let before =
                    WithInnerLoops::of(base, pair.base, &self.unpaired_within[0][&pair.base]);
                self.on_nest(&before, &WithInnerLoops::of(other, source, inner))
            }
        };
        if pair.is_ambiguous {
            let text = "Another loop nearby pairs with it as well, so these may be two different \
                        loops. \
                        Pair them by hand to judge them.";
            let doubted = ruling
                .judgement
                .doubted(ReasonKind::AmbiguousPair.saying(text));
            ruling = super::Judgement {
                speedup: None,
                speedup_low: None,
                speedup_high: None,
                evidence: None,
                ..doubted
            }
            .into();
        }
        Some(ruling)
    }

    fn on_nest(&self, before: &WithInnerLoops, after: &WithInnerLoops) -> Ruling {
        let mut ruling = judge::loops(before.side(), after.side(), self.problem);
        let times = before.sums.time_s().zip(after.sums.time_s());
        let Some((baseline_s, time_s)) = times.filter(|_| !ruling.judgement.is_refused()) else {
            return ruling;
        };
        ruling.nest = Some(NestTimes { baseline_s, time_s });
        if !ruling.judgement.is_doubted() {
            ruling.judgement = ruling
                .judgement
                .because(ReasonKind::JudgedAsNest.saying(format!(
                "The runs divide this nest differently, so it is judged with the loops within it \
                 that only one of them has: {} against {}.",
                after.run.seconds(time_s),
                before.run.seconds(baseline_s)
            )));
        }
        ruling
    }
}

/// Our own profiles list every loop of a nest. Others may leave an inner loop out for being cold,
/// so there a loop must also have changed its level, or have lost inner loops in both runs.
fn is_divided_differently(
    runs: [&StudiedRun; 2],
    sources: [usize; 2],
    inner: [Option<&Vec<usize>>; 2],
) -> bool {
    let is_notable = |side: usize| {
        let run = runs[side];
        let loops = inner[side].into_iter().flatten();
        let inner_s: f64 = loops
            .filter_map(|asm| run.totals.time(&run.run.loops[*asm]))
            .sum();
        inner_s > NOTABLE_IN_NEST * (inner_s + run.sums[sources[side]].time_s().unwrap_or(0.0))
    };
    let is_stated = |side: usize| {
        inner[side].is_some_and(|loops| runs[side].run.loops[loops[0]].within.is_some())
    };
    let levels = [0, 1].map(|side| runs[side].sources[sources[side]].is_outer);
    let is_sure = is_stated(0) || is_stated(1) || levels[0] != levels[1] || !inner.contains(&None);
    is_sure && (is_notable(0) || is_notable(1))
}

struct WithInnerLoops<'s> {
    run: &'s StudiedRun<'s>,
    sums: Sums<'s>,
    rest_of_nest_s: f64,
    rest_of_nest_flops: f64,
}

impl<'s> WithInnerLoops<'s> {
    fn of(run: &'s StudiedRun<'s>, source: usize, inner: &[usize]) -> Self {
        let members = run.sources[source].members.iter().chain(inner);
        let sums = Sums::of(members.map(|asm| &run.run.loops[*asm]), &run.totals);
        let inner_s = sums.time_s().unwrap_or(0.0) - run.sums[source].time_s().unwrap_or(0.0);
        let flops = |sums: &Sums| sums.work.map_or(0.0, |work| work.flops);
        let inner_flops = flops(&sums) - flops(&run.sums[source]);
        Self {
            run,
            rest_of_nest_flops: (run.rest_of_nest_flops[source] - inner_flops).max(0.0),
            rest_of_nest_s: (run.rest_of_nest_s[source] - inner_s).max(0.0),
            sums,
        }
    }

    fn side(&self) -> Side<'_> {
        Side {
            run: self.run,
            sums: &self.sums,
            rest_of_nest_s: self.rest_of_nest_s,
            rest_of_nest_flops: self.rest_of_nest_flops,
        }
    }
}
