//! Climbs to the fastest flags of each compiler, one change at a time, and then sheds what adds
//! nothing.

use super::{
    duel::{self, FEWEST_ROUNDS, MOST_ROUNDS, Terms},
    lab::Sign,
    proof,
    space::{Setting, SignKind, Space},
    trials::{BASELINE, Trials},
};
use crate::model::{
    figures::counted,
    tuning::{MAX_TRIALS, TrialOutcome},
};

/// A compiler that is this much behind after one pass over its flags cannot win.
const OUT_OF_THE_RACE: f64 = 1.1;
/// Of changes to two axes at once, which are tried when no single change helps.
const MOST_PAIRS: usize = 10;
/// Of the budget, kept for shedding flags.
const SHEDDING_SHARE: f64 = 0.25;
/// A flag without which the program was seen to take this many times as long needs no new duel.
const CLEARLY_NEEDED: f64 = 1.15;
/// A flag takes the lead on less evidence than it needs to stay in the end.
const SIGMAS_TO_LEAD: f64 = 1.0;
const SIGMAS_TO_STAY: f64 = 1.5;

/// One compiler's best build so far.
struct Leader<'a> {
    space: &'a Space,
    setting: Setting,
    trial: usize,
    signs: Vec<Sign>,
}

/// One axis, and what it is set to.
type Move = (usize, Option<usize>);

struct Search<'a, 'b> {
    trials: &'a mut Trials<'b>,
    /// The seconds of the budget that must be left over.
    reserve_s: f64,
    rounds: usize,
    /// The changes for which there was no time.
    untried: usize,
}

/// The trial that is most likely to beat the baseline, if any other works.
pub fn finalist(trials: &mut Trials, spaces: &[Space]) -> anyhow::Result<Option<usize>> {
    let for_proof_s = proof::reserve_s(trials);
    let mut search = Search {
        reserve_s: for_proof_s + SHEDDING_SHARE * (trials.left_s() - for_proof_s).max(0.0),
        rounds: FEWEST_ROUNDS,
        untried: 0,
        trials,
    };
    search.rounds = search.affordable_rounds(spaces);
    let leaders = search.climb(spaces)?;
    if search.untried > 0 {
        let budget = search.trials.budget_text();
        let changes = counted(search.untried, "further change");
        (search.trials).note(format!(
            "The budget of {budget} left no time for {changes}."
        ));
    }
    search.reserve_s = for_proof_s;
    let mut winner = None;
    if let Some(mut leader) = search.fastest(leaders)? {
        search.shed(&mut leader)?;
        winner = Some(leader.trial);
    }
    let is_rival = |trial: &usize| {
        search.trials.original(*trial) != BASELINE && search.trials.time_s(*trial).is_some()
    };
    // Even if the baseline has held, its closest rival shows how much is ruled out.
    let rivals = (0..search.trials.tuning.trials.len()).filter(is_rival);
    let closest = rivals.min_by(|a, b| search.time_s(*a).total_cmp(&search.time_s(*b)));
    Ok(winner.filter(is_rival).or(closest))
}

impl Search<'_, '_> {
    /// As many as still let every single change be tried once. But a long build is wasted on a
    /// single run, so the runs may take half as long as it does.
    fn affordable_rounds(&self, spaces: &[Space]) -> usize {
        let axes = spaces.iter().flat_map(|space| &space.axes);
        let changes: usize = axes.map(|axis| axis.choices.len()).sum();
        let each_s = (self.trials.left_s() - self.reserve_s) / changes.max(1) as f64;
        let build_s = self.trials.plain_build_s();
        let rounds = (each_s - build_s).max(build_s / 2.0) / (2.0 * self.trials.run_s());
        (rounds as usize).clamp(1, MOST_ROUNDS)
    }

    fn climb<'s>(&mut self, spaces: &'s [Space]) -> anyhow::Result<Vec<Leader<'s>>> {
        let signs = self.trials.lab.signs(BASELINE);
        let mut leaders = Vec::new();
        for space in spaces {
            leaders.extend(self.start(space, &signs)?);
        }
        for leader in &mut leaders {
            self.follow_signs(leader)?;
        }
        leaders.sort_by(|a, b| self.time_s(a.trial).total_cmp(&self.time_s(b.trial)));
        for leader in &mut leaders {
            self.try_singles(leader)?;
        }
        for index in 0..leaders.len() {
            let times = leaders.iter().map(|leader| self.time_s(leader.trial));
            let best_s = times.fold(f64::INFINITY, f64::min);
            let leader = &mut leaders[index];
            if self.time_s(leader.trial) <= OUT_OF_THE_RACE * best_s {
                while self.untried == 0 && (self.try_singles(leader)? || self.try_pairs(leader)?) {}
            }
        }
        Ok(leaders)
    }

    /// From the usual fast flags even if they are slower than the baseline's, since most other
    /// flags pay only with them.
    fn start<'s>(
        &mut self,
        space: &'s Space,
        signs: &[Sign],
    ) -> anyhow::Result<Option<Leader<'s>>> {
        for setting in [space.start(), space.plain()] {
            let Some(trial) = self.add(space, &setting, None)? else {
                continue;
            };
            let is_new = self.trials.samples_s(trial).is_empty();
            if is_new && self.trials.time(trial)?.is_none() {
                continue;
            }
            self.trials.set(trial, TrialOutcome::Led);
            // Its remarks say more than those of a baseline that hardly tries to vectorize.
            let own = is_new.then(|| self.trials.lab.signs(trial));
            let signs = Vec::from_iter(own.into_iter().flatten().chain(signs.iter().cloned()));
            return Ok(Some(Leader {
                space,
                setting,
                trial,
                signs,
            }));
        }
        Ok(None)
    }

    fn follow_signs(&mut self, leader: &mut Leader) -> anyhow::Result<()> {
        let space = leader.space;
        let mut signs = leader.signs.iter();
        if let Some(sign) = signs.find(|it| it.kind == SignKind::Reordering)
            && !space.left_out.is_empty()
            && leader.trial <= 1
        {
            let text = &sign.text;
            (self.trials).note(format!("A `check` may well pay, since {text}."));
        }
        for (index, axis) in space.axes.iter().enumerate() {
            let mut signs = leader.signs.iter();
            let Some(sign) = signs.find(|sign| axis.suggested_by.contains(&sign.kind)) else {
                continue;
            };
            let reason = sign.text.clone();
            for choice in 0..axis.choices.len() {
                if self.challenge(leader, &[(index, Some(choice))], Some(&reason))? {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Says whether the leader has changed.
    fn try_singles(&mut self, leader: &mut Leader) -> anyhow::Result<bool> {
        let mut has_changed = false;
        for change in moves(leader) {
            has_changed |= self.challenge(leader, &[change], None)?;
        }
        Ok(has_changed)
    }

    /// Of the changes that did least harm alone.
    fn try_pairs(&mut self, leader: &mut Leader) -> anyhow::Result<bool> {
        let mut singles = Vec::new();
        for change in moves(leader) {
            let candidate = leader.space.candidate(&applied(leader, &[change]));
            let differs =
                |it: &usize| self.trials.original(*it) != self.trials.original(leader.trial);
            let trial = self.trials.find(&candidate).filter(differs);
            singles.extend(trial.and_then(|it| Some((change, self.trials.time_s(it)?))));
        }
        let mut pairs = Vec::new();
        for (index, (first, first_s)) in singles.iter().enumerate() {
            let others = singles[..index]
                .iter()
                .filter(|(other, _)| other.0 != first.0);
            pairs.extend(others.map(|(second, second_s)| ([*first, *second], first_s * second_s)));
        }
        pairs.sort_by(|a, b| a.1.total_cmp(&b.1));
        for (pair, _) in pairs.into_iter().take(MOST_PAIRS) {
            if self.challenge(leader, &pair, None)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Says whether the changed build takes the lead.
    fn challenge(
        &mut self,
        leader: &mut Leader,
        changes: &[Move],
        reason: Option<&str>,
    ) -> anyhow::Result<bool> {
        let setting = applied(leader, changes);
        let Some(trial) = self.add(leader.space, &setting, reason)? else {
            return Ok(false);
        };
        // Code that has been timed has lost to a leader, and each leader beats the one before.
        if !self.trials.samples_s(trial).is_empty() {
            return Ok(false);
        }
        let has_won = self.duel(trial, leader.trial)?;
        if has_won {
            leader.setting = setting;
            leader.trial = trial;
        }
        Ok(has_won)
    }

    fn fastest<'s>(&mut self, mut leaders: Vec<Leader<'s>>) -> anyhow::Result<Option<Leader<'s>>> {
        leaders.sort_by(|a, b| self.time_s(a.trial).total_cmp(&self.time_s(b.trial)));
        let mut leaders = leaders.into_iter();
        let Some(mut best) = leaders.next() else {
            return Ok(None);
        };
        for leader in leaders {
            let is_close = self.time_s(leader.trial) <= OUT_OF_THE_RACE * self.time_s(best.trial);
            if is_close && self.has_time_for(0.0) && self.duel(leader.trial, best.trial)? {
                best = leader;
            }
        }
        Ok(Some(best))
    }

    /// A flag stays only if the build with it beats the one without.
    fn shed(&mut self, leader: &mut Leader) -> anyhow::Result<()> {
        for axis in (0..leader.setting.len()).rev() {
            let Some(choice) = leader.setting[axis] else {
                continue;
            };
            let setting = applied(leader, &[(axis, None)]);
            let untried = self.untried;
            let simpler = self.add(leader.space, &setting, None)?;
            let is_needed = match simpler {
                Some(simpler) => self.is_faster_with(leader.trial, simpler)?,
                None => (self.untried == untried).then_some(true),
            };
            if is_needed.is_none() {
                let flags = &leader.space.axes[axis].choices[choice];
                (self.trials).note(format!(
                    "There was no time to see whether {flags} adds anything."
                ));
            }
            if let Some(simpler) = simpler.filter(|_| is_needed == Some(false)) {
                self.trials.set(simpler, TrialOutcome::Led);
                leader.setting = setting;
                leader.trial = simpler;
            }
        }
        Ok(())
    }

    /// `None` if there is no time to find out.
    fn is_faster_with(&mut self, fuller: usize, simpler: usize) -> anyhow::Result<Option<bool>> {
        if self.trials.original(simpler) == self.trials.original(fuller) {
            return Ok(Some(false));
        }
        let margin = CLEARLY_NEEDED + 2.0 * self.trials.noise();
        if self.trials.time_s(simpler) > Some(margin * self.time_s(fuller)) {
            return Ok(Some(true));
        }
        if !self.has_time_for(0.0) {
            return Ok(None);
        }
        let terms = Terms {
            most_rounds: self.rounds_left(2 * self.rounds),
            sigmas: SIGMAS_TO_STAY,
        };
        let is_faster = duel::wins(self.trials, fuller, simpler, terms)?;
        self.trials.set(simpler, TrialOutcome::NoFaster);
        Ok(Some(is_faster))
    }

    fn duel(&mut self, challenger: usize, holder: usize) -> anyhow::Result<bool> {
        let terms = Terms {
            most_rounds: self.rounds_left(self.rounds),
            sigmas: SIGMAS_TO_LEAD,
        };
        let has_won = duel::wins(self.trials, challenger, holder, terms)?;
        let outcome = if has_won {
            TrialOutcome::Led
        } else {
            TrialOutcome::NoFaster
        };
        self.trials.set(challenger, outcome);
        Ok(has_won)
    }

    /// `None` if it fails, or there is no time for it.
    fn add(
        &mut self,
        space: &Space,
        setting: &Setting,
        reason: Option<&str>,
    ) -> anyhow::Result<Option<usize>> {
        let candidate = space.candidate(setting);
        let is_full = self.trials.tuning.trials.len() >= MAX_TRIALS;
        let is_new = self.trials.find(&candidate).is_none();
        if is_new && (is_full || !self.has_time_for(self.trials.build_s(&candidate))) {
            self.untried += 1;
            return Ok(None);
        }
        let trial = self.trials.add(candidate, reason)?;
        Ok((!self.trials.has_failed(trial)).then_some(trial))
    }

    /// For a build, and one round of a duel.
    fn has_time_for(&self, build_s: f64) -> bool {
        self.trials.left_s() - self.reserve_s >= build_s + 2.0 * self.trials.run_s()
    }

    fn rounds_left(&self, wanted: usize) -> usize {
        let rounds = (self.trials.left_s() - self.reserve_s) / (2.0 * self.trials.run_s());
        (rounds as usize).clamp(1, wanted)
    }

    fn time_s(&self, trial: usize) -> f64 {
        self.trials.time_s(trial).unwrap_or(f64::INFINITY)
    }
}

/// Every change to one axis. Those that take back a part of the start come last, since they seldom
/// help.
fn moves(leader: &Leader) -> Vec<Move> {
    let space = leader.space;
    let of_axis = |axis: usize| space.options(axis).map(move |option| (axis, option));
    let mut moves = Vec::from_iter((0..space.axes.len()).flat_map(of_axis));
    moves.retain(|(axis, option)| leader.setting[*axis] != *option);
    moves.sort_by_key(|(axis, _)| space.axes[*axis].start);
    moves
}

fn applied(leader: &Leader, changes: &[Move]) -> Setting {
    let apply = |setting, (axis, option): &Move| leader.space.moved(&setting, *axis, *option);
    changes.iter().fold(leader.setting.clone(), apply)
}
