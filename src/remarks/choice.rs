//! Chooses, among the decisions at a loop's lines, those that were made on this copy of it.
//!
//! A line has one for each instance of a template and each inlined copy, and a header's loop one
//! for each kernel that it runs. They are told apart by the function, by the machine code, and by
//! the lines at which their reasons lie.

use super::decision::{Decision, Dialect, Fate, FunctionKey, NO_REASON, Note};
use crate::{
    binary::{Footprint, Part, Statement, VectorCode},
    model::{
        base_name,
        remark::{Hindrance, Remark, RemarkKind},
        source::is_fortran,
    },
};
use std::collections::BTreeSet;

const MOST_REMARKS: usize = 6;

/// A source loop in one function.
pub struct Subject<'a> {
    pub footprint: &'a Footprint,
    /// Most of one of its assembly loops is vector code.
    pub is_vector_loop: bool,
}

/// A decision that lies in the loop.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub decision: &'a Decision,
    /// At the header's loop that runs it, not at its own statement.
    pub is_at_driver: bool,
    part: Part,
}

#[derive(Default)]
pub struct Choice {
    pub remarks: Vec<Remark>,
    pub shortcoming: Option<Shortcoming>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shortcoming {
    /// It is said to be vectorized, and has no vector instruction.
    IsScalar,
    /// It is said to be scalar, and is vector code. Intrinsics make that so, and so does
    /// vectorizing within one iteration.
    IsVector,
    /// gcc gave no reason, or one that is known to mislead.
    NoReason,
}

impl<'a> Candidate<'a> {
    pub fn in_statement(
        decision: &'a Decision,
        statement: &Statement,
        is_at_driver: bool,
    ) -> Option<Self> {
        let part = statement.part_at(decision.head().point)?;
        // These point at a loop's first word, so they mean another loop, such as a macro's.
        let is_exact = decision.dialect != Dialect::Gcc && decision.fate != Fate::Aside;
        let is_another = is_exact && statement.is_c_loop && part == Part::Body;
        (!is_another).then_some(Self {
            decision,
            is_at_driver,
            part,
        })
    }
}

impl Subject<'_> {
    pub fn choose(&self, candidates: Vec<Candidate>) -> Choice {
        let is_aside = |it: &Candidate| it.decision.fate == Fate::Aside;
        let (asides, verdicts): (Vec<_>, Vec<_>) = candidates.into_iter().partition(is_aside);
        let mut verdicts = self.in_own_function(verdicts);
        if !self.footprint.code.has_innermost_loop {
            verdicts.retain(|it| it.decision.fate == Fate::Vectorized);
        }
        let mut shortcoming = self.keep_those_that_fit_the_code(&mut verdicts);
        if shortcoming == Some(Shortcoming::IsScalar) {
            return Choice {
                remarks: Vec::new(),
                shortcoming,
            };
        }
        self.keep_the_innermost(&mut verdicts);
        let mut accounts = self.accounts(verdicts);
        let asides = self.in_own_function(asides);
        let mut remarks = Vec::new();
        if accounts.len() > 1 {
            doubt_differing_causes(&mut accounts);
        }
        let has_one_account = accounts.len() <= 1;
        remarks.extend(accounts.into_iter().flatten());
        self.add_asides(&asides, has_one_account, &mut remarks);
        if remarks.iter().any(|it| it.text == NO_REASON) {
            shortcoming = shortcoming.or(Some(Shortcoming::NoReason));
        }
        self.doubt_causes_against_code(&mut remarks);
        let mut seen = BTreeSet::new();
        remarks.retain(|it| seen.insert((it.kind.clone(), it.text.clone())));
        remarks.truncate(MOST_REMARKS);
        Choice {
            remarks,
            shortcoming,
        }
    }

    /// Where records name other functions alone, ours may have been merged with one of them.
    fn in_own_function<'a>(&self, mut candidates: Vec<Candidate<'a>>) -> Vec<Candidate<'a>> {
        let own = self.footprint.function.as_deref().map(FunctionKey::of);
        let is_own = |it: &Candidate| own.is_some() && it.decision.function == own;
        if candidates.iter().any(is_own) {
            candidates.retain(is_own);
            return candidates;
        }
        let words = candidates.iter().map(|it| self.account(it));
        let are_alike = BTreeSet::from_iter(words).len() == 1;
        candidates.retain(|it| {
            let is_verdict_here = it.decision.fate != Fate::Aside && !it.is_at_driver;
            it.decision.function.is_none() || are_alike && is_verdict_here
        });
        candidates
    }

    fn keep_those_that_fit_the_code(&self, verdicts: &mut Vec<Candidate>) -> Option<Shortcoming> {
        let is_vectorized = |it: &Candidate| it.decision.fate == Fate::Vectorized;
        let has_vectorized = verdicts.iter().any(is_vectorized);
        let has_scalar = !verdicts.iter().all(is_vectorized);
        let vector_code = self.footprint.vector_code;
        let is_gccs = |it: &Candidate| it.decision.dialect == Dialect::Gcc;
        if self.is_vector_loop && has_vectorized {
            verdicts.retain(is_vectorized);
        } else if self.is_vector_loop && has_scalar {
            return Some(Shortcoming::IsVector);
        } else if verdicts.iter().any(is_gccs) && self.footprint.code.may_be_sum_in_order() {
            return None;
        } else if has_scalar && vector_code != VectorCode::Work {
            verdicts.retain(|it| !is_vectorized(it));
        } else if has_vectorized && vector_code == VectorCode::Absent {
            return Some(Shortcoming::IsScalar);
        }
        None
    }

    /// gcc reports the loops that it makes itself at the directive or in the body, and in Fortran
    /// often an outer loop at the line of the one inside it.
    fn keep_the_innermost(&self, verdicts: &mut Vec<Candidate>) {
        let is_gccs = |it: &Candidate| it.decision.dialect == Dialect::Gcc;
        let best = verdicts.iter().map(|it| it.part).max();
        verdicts.retain(|it| !is_gccs(it) || Some(it.part) == best);
        let is_outer = |it: &Candidate| it.decision.fate == Fate::Scalar && it.decision.is_followed;
        if is_fortran(&self.footprint.statement.file) && !verdicts.iter().all(is_outer) {
            verdicts.retain(|it| !is_outer(it));
        }
    }

    /// The different things that were said of what may be this copy.
    fn accounts(&self, mut verdicts: Vec<Candidate>) -> Vec<Vec<Remark>> {
        let is_in_statement = |note: &Note| self.line_in_statement(note).is_some();
        let names_kernel =
            |it: &Candidate| !it.is_at_driver || it.decision.notes.iter().any(is_in_statement);
        let is_sure = verdicts.iter().any(names_kernel);
        if is_sure {
            verdicts.retain(names_kernel);
        } else {
            let is_elsewhere = |note: &Note| !self.may_be_about(note);
            verdicts.retain(|it| !it.decision.notes.iter().any(is_elsewhere));
        }
        let accounts = BTreeSet::from_iter(verdicts.iter().map(|it| self.account(it)));
        if !is_sure && accounts.len() > 1 {
            return Vec::new();
        }
        accounts.into_iter().collect()
    }

    fn account(&self, candidate: &Candidate) -> Vec<Remark> {
        let decision = candidate.decision;
        let is_own = |note: &&Note| note.at == *decision.head() || self.may_be_about(note);
        let mut notes = Vec::from_iter(decision.notes.iter().filter(is_own));
        let mut verdict = Some(&decision.verdict);
        if decision.fate == Fate::Scalar && decision.dialect != Dialect::Intel {
            // Each reason says "not vectorized" itself. gcc's later ones follow from its first.
            verdict = verdict.filter(|it| notes.is_empty() || it.cause.is_some());
            if decision.dialect == Dialect::Gcc {
                notes.truncate(1);
            }
        }
        let notes = verdict.into_iter().chain(notes);
        notes.map(|note| self.remark(note)).collect()
    }

    fn add_asides(&self, asides: &[Candidate], has_one_account: bool, remarks: &mut Vec<Remark>) {
        let code = &self.footprint.code;
        let is_vectorized = remarks.iter().any(|it| it.kind == RemarkKind::Vectorized);
        let is_scalar = code.has_innermost_loop && !is_vectorized && !self.is_vector_loop;
        let has_no_verdict = remarks.is_empty();
        let mut reasons = Vec::new();
        for aside in asides.iter().filter(|it| !it.is_at_driver) {
            let remark = self.remark(&aside.decision.verdict);
            if remark.kind == RemarkKind::Transformed {
                // Parts of an iteration count only where the loop as a whole was not vectorized.
                let is_on_parts = remark.text.to_lowercase().contains("vectorized");
                let has_parts = !is_vectorized && self.footprint.vector_code == VectorCode::Work;
                if !is_on_parts || has_parts && code.has_innermost_loop {
                    remarks.push(remark);
                }
            } else if is_scalar && has_one_account {
                let is_wanted = match aside.decision.dialect {
                    Dialect::Gcc => code.has_call && !has_no_verdict,
                    _ => has_no_verdict,
                };
                reasons.extend(is_wanted.then(|| vec![remark]));
            }
        }
        if !reasons.is_empty() {
            remarks.retain(|it| it.text != NO_REASON);
            doubt_differing_causes(&mut reasons);
            remarks.extend(reasons.into_iter().flatten());
        }
    }

    fn doubt_causes_against_code(&self, remarks: &mut [Remark]) {
        let code = &self.footprint.code;
        for remark in remarks {
            // gcc says so of an outer loop too, and of the test for errno around a call.
            let is_other_flow =
                remark.text.contains("control flow in loop") && (code.has_call || !code.has_branch);
            if is_other_flow || self.is_vector_loop && remark.kind == RemarkKind::NotVectorized {
                remark.cause = None;
            }
        }
    }

    fn remark(&self, note: &Note) -> Remark {
        let lines = &self.footprint.statement.lines;
        let inlined = || {
            let code = &self.footprint.code;
            code.caller_of(&note.at.file, note.at.point.line)
        };
        let line = self.line_in_statement(note).or_else(inlined);
        Remark {
            line: line.unwrap_or(0).clamp(*lines.start(), *lines.end()),
            kind: note.kind.clone(),
            text: note.text.clone(),
            cause: note.cause,
        }
    }

    fn line_in_statement(&self, note: &Note) -> Option<u32> {
        is_in(note, &self.footprint.statement).then_some(note.at.point.line)
    }

    fn may_be_about(&self, note: &Note) -> bool {
        let footprint = self.footprint;
        is_in(note, &footprint.statement)
            || footprint.driver.as_ref().is_some_and(|it| is_in(note, it))
            || footprint.code.stems_from(&note.at.file, note.at.point.line)
    }
}

fn is_in(note: &Note, statement: &Statement) -> bool {
    base_name(&note.at.file) == base_name(&statement.file)
        && statement.part_at(note.at.point).is_some()
}

/// Only one of these accounts is of this copy, so a cause holds only if each of its kind has it.
fn doubt_differing_causes(accounts: &mut [Vec<Remark>]) {
    let is_vectorized =
        |account: &[Remark]| account.iter().any(|it| it.kind == RemarkKind::Vectorized);
    let has =
        |account: &[Remark], cause: Hindrance| account.iter().any(|it| it.cause == Some(cause));
    let all = accounts.to_vec();
    for account in accounts {
        let kind = is_vectorized(account);
        let alike = || all.iter().filter(|other| is_vectorized(other) == kind);
        for remark in account {
            remark.cause = remark
                .cause
                .filter(|cause| alike().all(|it| has(it, *cause)));
        }
    }
}
