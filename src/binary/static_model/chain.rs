//! The chains of results that each pass through a loop hands on to the next.

use super::{
    atoms::Atoms,
    dependences::{self, Dependences, Link, Through},
    induction::Course,
};
use crate::{
    binary::{
        dataflow::{FIRST_VECTOR, Role},
        flow::Graph,
        instruction::ArithmeticKind,
    },
    model::code::{Chain, ChainKind},
};
use std::collections::{BTreeMap, BTreeSet};

/// Instructions that each depend on all the others, by their numbers.
type Ring = BTreeSet<usize>;

pub struct Longest {
    pub chain: Chain,
    /// Those of its instructions.
    pub addresses: BTreeSet<u64>,
    /// A result is stored and loaded again.
    pub is_stored: bool,
}

/// Of a loop that holds no other.
pub fn longest(graph: &Graph, course: &Course, atoms: &Atoms) -> Option<Longest> {
    let chains = Chains {
        dependences: dependences::of(graph, course, atoms)?,
        course,
        atoms,
    };
    let rings = chains.rings();
    let found = Vec::from_iter(
        rings
            .iter()
            .filter_map(|ring| Some((chains.chain(ring)?, ring))),
    );
    let (chain, ring) = *found
        .iter()
        .max_by_key(|(it, _)| (it.length, weight(it.kind)))?;
    let is_stored = chains
        .links(ring)
        .any(|(_, link)| link.through == Through::Memory);
    let address = |one: &usize| chains.dependences.code[*one].address;
    Some(Longest {
        chain: Chain {
            count: found.iter().filter(|(other, _)| *other == chain).count() as u32,
            ..chain
        },
        addresses: ring.iter().map(address).collect(),
        is_stored,
    })
}

/// Of equally long chains, the one that is hardest to break is reported.
fn weight(kind: ChainKind) -> u8 {
    match kind {
        ChainKind::Other => 0,
        ChainKind::Sum => 1,
        ChainKind::Recurrence => 2,
        ChainKind::Pointers => 3,
    }
}

/// Whether the loop does anything with the results of a chain, besides going on with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Usage {
    Unused,
    /// They lie where a callee would look for an argument.
    Perhaps,
    Used,
}

struct Chains<'a> {
    dependences: Dependences<'a>,
    course: &'a Course,
    atoms: &'a Atoms,
}

impl Chains<'_> {
    fn rings(&self) -> Vec<Ring> {
        let Dependences { inputs, users, .. } = &self.dependences;
        let mut rings: Vec<Ring> = Vec::new();
        for (start, links) in inputs.iter().enumerate() {
            let is_new = || !rings.iter().any(|ring| ring.contains(&start));
            if !links.iter().any(|link| link.is_carried) || !is_new() {
                continue;
            }
            let before = reached(start, |one| inputs[one].iter().map(|link| link.from));
            if before.contains(&start) {
                let next = |one: usize| users[one].iter().copied().filter(|it| before.contains(it));
                rings.push(reached(start, next));
            }
        }
        rings
    }

    fn role(&self, one: usize) -> Role {
        self.dependences.code[one].dataflow.role
    }

    /// Those within the ring, each with its user, in the order of the users.
    fn links(&self, ring: &Ring) -> impl Iterator<Item = (usize, Link)> {
        let of_user = |&user: &usize| {
            self.dependences.inputs[user]
                .iter()
                .map(move |it| (user, *it))
        };
        let links = ring.iter().flat_map(of_user);
        links.filter(|(_, link)| ring.contains(&link.from))
    }

    /// `None` for a counter and the like.
    fn chain(&self, ring: &Ring) -> Option<Chain> {
        let mut lengths: BTreeMap<usize, u32> = BTreeMap::new();
        for (user, link) in self.links(ring) {
            let before = lengths.get(&link.from).filter(|_| !link.is_carried);
            let counts = self.role(user) != Role::Move || link.through == Through::Address;
            let length = before.unwrap_or(&0) + u32::from(counts);
            let longest = lengths.entry(user).or_default();
            *longest = length.max(*longest);
        }
        Some(Chain {
            kind: self.kind(ring)?,
            length: lengths.into_values().max()?,
            count: 1,
        })
    }

    fn kind(&self, ring: &Ring) -> Option<ChainKind> {
        let any = |test: fn(Role) -> bool| ring.iter().any(|one| test(self.role(*one)));
        let only_counts = !any(|role| !matches!(role, Role::Move | Role::Pass | Role::Tally));
        if self
            .links(ring)
            .any(|(_, link)| link.through == Through::Address)
        {
            Some(if only_counts {
                ChainKind::Pointers
            } else {
                ChainKind::Other
            })
        } else if only_counts {
            None
        } else if any(|role| matches!(role, Role::Arithmetic { .. })) {
            Some(self.kind_of_arithmetic(ring))
        } else if any(|role| role == Role::Compare) || self.holds_only_vectors(ring) {
            Some(ChainKind::Other)
        } else {
            Some(ChainKind::Recurrence)
        }
    }

    /// Such as the shuffles that hand a few lanes on to the next pass.
    fn holds_only_vectors(&self, ring: &Ring) -> bool {
        let is_vector = |link: Link| matches!(link.through, Through::Register(FIRST_VECTOR..));
        self.links(ring).all(|(_, link)| is_vector(link))
    }

    fn kind_of_arithmetic(&self, ring: &Ring) -> ChainKind {
        let mut only_adds = true;
        let mut only_multiplies = true;
        let mut has_other_work = false;
        let mut added_to = BTreeMap::new();
        for (user, link) in self.links(ring) {
            let Role::Arithmetic {
                arithmetic,
                addends,
            } = self.role(user)
            else {
                has_other_work |= !matches!(self.role(user), Role::Move | Role::Pass);
                continue;
            };
            only_multiplies &= arithmetic.kind == ArithmeticKind::Multiply;
            only_adds &= match link.through {
                Through::Register(number) => addends.registers.contains(number),
                Through::Memory => addends.memory,
                Through::Address => false,
            };
            // A sum enters each addition once.
            only_adds &= *added_to.entry(user).or_insert(link.through) == link.through;
        }
        if !only_adds && !only_multiplies {
            return ChainKind::Recurrence;
        }
        match self.usage(ring) {
            Usage::Used => ChainKind::Recurrence,
            Usage::Unused if only_adds && !has_other_work => ChainKind::Sum,
            Usage::Unused | Usage::Perhaps => ChainKind::Other,
        }
    }

    /// A copy, or a store to the same address in every pass, is no use in itself.
    fn usage(&self, ring: &Ring) -> Usage {
        let mut usage = Usage::Unused;
        let mut seen = ring.clone();
        let mut pending = Vec::from_iter(ring.iter().copied());
        while let Some(one) = pending.pop() {
            match self.role(one) {
                _ if self.stores_onward(one) => return Usage::Used,
                Role::Call { .. } => usage = Usage::Perhaps,
                role if role == Role::Move || ring.contains(&one) => {
                    let users = self.dependences.users[one].iter();
                    pending.extend(users.filter(|user| seen.insert(**user)));
                }
                _ => return Usage::Used,
            }
        }
        usage
    }

    fn stores_onward(&self, one: usize) -> bool {
        let instruction = self.dependences.code[one];
        let depth = self.atoms.depth(self.course.counter);
        let address = self.course.addresses.get(&instruction.address);
        instruction
            .dataflow
            .access
            .is_some_and(|access| access.stores)
            && address.is_some_and(|address| self.atoms.variation(address).depth == depth)
    }
}

/// All that lies one or more steps from `start`.
fn reached<I: Iterator<Item = usize>>(start: usize, next: impl Fn(usize) -> I) -> BTreeSet<usize> {
    let mut seen = BTreeSet::new();
    let mut pending = vec![start];
    while let Some(one) = pending.pop() {
        pending.extend(next(one).filter(|other| seen.insert(*other)));
    }
    seen
}
