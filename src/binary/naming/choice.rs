//! Chooses the source construct that an assembly loop stands for.
//!
//! The best sign is a test of the loop that lies in the head of a loop statement. But gcc gives no
//! line to the tests that it makes for vectorized and OpenMP loops, so they seem to lie on the line
//! of whatever instruction comes before. Then the nest decides: a loop statement that holds the
//! code, and that no assembly loop further out stands for, is vacant and must be this one.

use super::{
    evidence::{Candidate, Key},
    spot::Spot,
};
use crate::binary::{debug_info::is_library, source::Kind};
use regex::Regex;
use std::sync::LazyLock;

/// A loop hides in one statement or inlined function only if this share of it lies there.
const HIDDEN_SHARE: f64 = 0.75;

pub struct Nesting<'a> {
    /// What the assembly loops around this one stand for, the nearest first.
    pub outer: Vec<Key<'a>>,
    /// The claim of each loop directly inside this one.
    pub inner: Vec<Option<Key<'a>>>,
}

impl<'a> Nesting<'a> {
    fn is_claimed(&self, candidate: &Candidate<'a>) -> bool {
        self.inner.contains(&Some(candidate.key))
    }
}

/// What a loop seems to stand for, before anything is known of the loops around it.
pub fn claim<'a>(candidates: &[Candidate<'a>]) -> Option<Key<'a>> {
    let steered = candidates.iter().find(|one| one.has_test_in_head);
    let may_hide = hidden_loop(candidates).is_some_and(|one| !is_scalar(one));
    let innermost = candidates.iter().rfind(|one| one.is_loop() && !may_hide);
    steered.or(innermost).map(|one| one.key)
}

/// `None` where no construct holds the loop.
pub fn choose<'c, 'a>(
    candidates: &'c [Candidate<'a>],
    nesting: &Nesting<'a>,
) -> Option<&'c Candidate<'a>> {
    let is_taken = |one: &Candidate| nesting.outer.contains(&one.key);
    let around = candidates.iter().rposition(is_taken);
    let inside = &candidates[around.map_or(0, |around| around + 1)..];
    let around = around.map(|around| &candidates[around]);
    let vacant = vacant_loops(inside, nesting);

    // An interchange can put a loop inside the one that it is written around.
    let mut free = inside.iter().chain(candidates).filter(|one| !is_taken(one));
    let chosen = match free.find(|one| one.has_test_in_head) {
        Some(steered) => Some(true_owner(steered, &vacant, nesting)),
        None => unsteered(inside, &vacant, around, nesting),
    };
    // Jump threading makes several levels of one loop, which must not take its inner loops' names.
    let is_misplaced = |one: &Candidate| {
        nesting.is_claimed(one) && one.own_share < 0.5 && around.is_some_and(Candidate::is_loop)
    };
    chosen
        .filter(|one| !is_misplaced(one))
        .or(around)
        .or_else(|| candidates.iter().rfind(|one| is_whole_function(one)))
}

/// For a loop with no test in the head of a free loop statement.
fn unsteered<'c, 'a>(
    inside: &'c [Candidate<'a>],
    vacant: &[&'c Candidate<'a>],
    around: Option<&Candidate>,
    nesting: &Nesting<'a>,
) -> Option<&'c Candidate<'a>> {
    let unclaimed = || vacant.iter().take_while(|one| !nesting.is_claimed(one));
    let by_sign = vacant
        .iter()
        .find(|one| is_directed(one))
        .or_else(|| unclaimed().find(|one| one.has_code_in_head))
        .or_else(|| unclaimed().find(|one| one.has_guard));
    let hidden = hidden_loop(inside);
    let is_surely_hidden = |one: &&Candidate| match one.kind() {
        None => is_library(one.key.file) && one.tests > 0,
        Some(Kind::ArrayStatement) => by_sign.is_none(),
        Some(_) => by_sign.is_none() && one.has_guard && !is_scalar(one),
    };
    hidden
        .filter(is_surely_hidden)
        .or(by_sign.or(vacant.first()).copied())
        .or(hidden.filter(|hidden| around.is_none_or(|around| !is_body_of(hidden, around))))
}

/// Without those of a few passes around a longer one, which have probably been unrolled away.
fn vacant_loops<'c, 'a>(
    inside: &'c [Candidate<'a>],
    nesting: &Nesting<'a>,
) -> Vec<&'c Candidate<'a>> {
    let mut loops = Vec::from_iter(inside.iter().filter(|one| one.is_loop()));
    let is_short = |one: &Candidate| !is_directed(one) && one.spot.is_some_and(has_few_passes);
    let longer = loops.iter().find(|one| !is_short(one)).map(|one| one.key);
    if let Some(longer) = longer.filter(|_| nesting.inner.is_empty()) {
        loops.retain(|one| one.key >= longer);
    }
    loops
}

/// As `for (d = 0; d < 3; d++)` and `do d = 1, 3` have.
fn has_few_passes(spot: Spot) -> bool {
    static FEW: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)=\s*\d\s*(,\s*\d\s*$|;\s*\w+\s*<=?\s*\d\s*;)|\bin \d\.\.=?\d$")
            .expect("a valid pattern")
    });
    FEW.is_match(spot.head())
}

/// A test in the head of `steered` may only follow the code of that loop, whether it is nested or
/// unrolled away, and belong to a vacant loop further out.
fn true_owner<'c, 'a>(
    steered: &'c Candidate<'a>,
    vacant: &[&'c Candidate<'a>],
    nesting: &Nesting<'a>,
) -> &'c Candidate<'a> {
    let further_out = || vacant.iter().filter(|one| one.key < steered.key);
    let is_shared = nesting.is_claimed(steered);
    let holds_more = |one: &&&Candidate| {
        let has_sign = one.has_guard || steered.share < HIDDEN_SHARE * one.share;
        has_sign && !steered.has_guard
    };
    further_out()
        .find(|one| is_directed(one))
        .or_else(|| further_out().next_back().filter(|_| is_shared))
        .or_else(|| further_out().rfind(holds_more))
        .map_or(steered, |owner| owner)
}

/// The innermost statement, or function without source, that holds the tests and most of the code:
/// an array statement, a macro, or a call into a library.
fn hidden_loop<'c, 'a>(candidates: &'c [Candidate<'a>]) -> Option<&'c Candidate<'a>> {
    let may_hide = |one: &&Candidate| {
        let kind = one.kind();
        one.share >= HIDDEN_SHARE
            && kind.is_none_or(|kind| matches!(kind, Kind::Statement | Kind::ArrayStatement))
    };
    // A call of a function that has a loop statement is not that loop.
    let last_loop = candidates.iter().rfind(|one| one.is_loop());
    let is_call =
        |one: &Candidate| one.spot.is_some() && last_loop.is_some_and(|it| one.key < it.key);
    let hiding = candidates
        .iter()
        .filter(may_hide)
        .filter(|one| !is_call(one));
    hiding.max_by_key(|one| one.tests)
}

/// Whether the assembly loop is rather one more level of the loop around it, as when OpenMP hands
/// out chunks, than a loop that hides in its body.
fn is_body_of(hidden: &Candidate, around: &Candidate) -> bool {
    let Some(spot) = around.spot.filter(|_| around.is_loop()) else {
        return around.spot.is_some() || hidden.spot.is_some();
    };
    if hidden.kind() == Some(Kind::ArrayStatement) {
        return false;
    }
    let is_all_of_it = spot.statements().nth(1).is_none();
    is_directed(around) && is_all_of_it || around.has_test_in_head && !is_fortran(hidden)
}

fn is_directed(candidate: &Candidate) -> bool {
    candidate.kind() == Some(Kind::DirectedLoop)
}

/// Whether a statement probably makes no loop. Fortran's `a = b` may, and `s = s + a(i)` does not.
fn is_scalar(statement: &Candidate) -> bool {
    let has_brackets = |spot: Spot| spot.text().contains('(');
    statement.kind() == Some(Kind::Statement)
        && (!is_fortran(statement) || statement.spot.is_some_and(has_brackets))
}

fn is_fortran(candidate: &Candidate) -> bool {
    candidate.spot.is_some_and(|spot| spot.source.is_fortran())
}

/// Recursion becomes a loop that no statement stands for.
fn is_whole_function(candidate: &Candidate) -> bool {
    candidate.kind() == Some(Kind::Function) && candidate.share >= HIDDEN_SHARE
}
