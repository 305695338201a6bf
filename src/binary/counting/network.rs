//! The blocks of a routine's copy, the ways between them, and which of those get counters.
//!
//! Adding to a counter in memory takes some six cycles before the next addition can begin, and a
//! tight loop takes one or two. So such a loop is laid out several times in a row, and only one
//! pass in so many counts. Its exits tell how many of the others were left.

use super::{
    doors::Doors,
    flow::{self, Arc, OUTSIDE},
    routine::Routine,
};
use crate::binary::{
    movable::{ALL_FLAGS, Flags, Transfer},
    processor::Assembler,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

/// A loop is repeated until it has about so many instructions.
const STEPS_A_COUNT: usize = 48;
const MOST_REPLICAS: usize = 8;
/// A guess, which only decides where counters go.
const PASSES_AN_ENTRY: f64 = 8.0;
/// What a counter costs where it must keep the flags, and where it needs a jump of its own.
const COST_OF_FLAGS: f64 = 4.0;
const COST_OF_DETOUR: f64 = 2.2;

pub struct Network {
    /// In the order in which they are laid out.
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// The node that each step lies in, of the first replica.
    pub first_nodes: Vec<usize>,
}

/// A basic block, in one replica of its loop. It names its edges.
pub struct Node {
    pub steps: Range<usize>,
    replica: usize,
    /// From its start to its end.
    pub body: usize,
    /// The step before which the body's counter would stand.
    pub counted_at: usize,
    pub entry: Option<usize>,
    /// Where its conditional jump leads.
    pub taken: Option<usize>,
    /// Where else it leads, if that is a fixed address.
    pub onward: Option<usize>,
}

pub struct Edge {
    /// Nodes. `None` is any code outside the copy.
    pub from: Option<usize>,
    pub to: Option<usize>,
    pub is_body: bool,
    pub counter: Option<usize>,
    /// Where its counter would stand.
    pub live_flags: Flags,
    cost: f64,
}

impl Network {
    /// `counters` is the number of those handed out so far.
    pub fn of(routine: &Routine, doors: &Doors, counters: &mut usize) -> Self {
        let blocks = blocks(routine, doors);
        let replicas = replicas(routine, doors);
        let mut network = Self::laid_out(routine, &blocks, &replicas);
        network.connect(routine, doors, &replicas);
        let is_counted = flow::to_be_counted(network.vertices(), &network.arcs());
        for (edge, is_counted) in network.edges.iter_mut().zip(is_counted) {
            if is_counted {
                edge.counter = Some(*counters);
                *counters += 1;
            }
        }
        network
    }

    fn laid_out(routine: &Routine, blocks: &[Range<usize>], replicas: &[usize]) -> Self {
        let mut network = Self {
            nodes: Vec::new(),
            edges: Vec::new(),
            first_nodes: vec![0; routine.steps.len()],
        };
        let owner = |block: &Range<usize>| routine.steps[block.start].owner;
        let mut done = BTreeSet::new();
        for block in blocks {
            match owner(block).filter(|index| replicas[*index] > 1) {
                None => network.add_node(routine, block, 0),
                Some(index) if done.insert(index) => {
                    let own = Vec::from_iter(blocks.iter().filter(|it| owner(it) == Some(index)));
                    for replica in 0..replicas[index] {
                        for block in &own {
                            network.add_node(routine, block, replica);
                        }
                    }
                }
                Some(_) => {}
            }
        }
        network
    }

    fn add_node(&mut self, routine: &Routine, steps: &Range<usize>, replica: usize) {
        if replica == 0 {
            self.first_nodes[steps.clone()].fill(self.nodes.len());
        }
        let is_cheap = |step: &usize| Assembler::counts_cheaply(routine.steps[*step].live_flags);
        self.nodes.push(Node {
            steps: steps.clone(),
            replica,
            body: 0,
            counted_at: steps.clone().find(is_cheap).unwrap_or(steps.start),
            entry: None,
            taken: None,
            onward: None,
        });
    }

    fn connect(&mut self, routine: &Routine, doors: &Doors, replicas: &[usize]) {
        let numbered = self.nodes.iter().enumerate();
        let guide = Guide {
            routine,
            replicas,
            nodes: numbered
                .map(|(index, node)| ((node.steps.start, node.replica), index))
                .collect(),
        };
        for index in 0..self.nodes.len() {
            let first = self.nodes[index].steps.start;
            let last = self.nodes[index].steps.end - 1;
            let often = guide.frequency(first);
            let live = routine.steps[self.nodes[index].counted_at].live_flags;
            let body = self.add_edge(Some(index), Some(index), live, often);
            self.edges[body].is_body = true;
            self.nodes[index].body = body;
            if self.nodes[index].replica == 0 && doors.entries.contains_key(&first) {
                let live = routine.steps[first].live_flags;
                self.nodes[index].entry = Some(self.add_edge(None, Some(index), live, often));
            }
            let code = &routine.steps[last].code;
            let onward = match code.transfer {
                Transfer::Next => Some(code.end()),
                Transfer::Call(_) if !doors.calls.contains(&last) => Some(code.end()),
                Transfer::Jump(target) => Some(target),
                Transfer::Branch(target) => {
                    self.nodes[index].taken = Some(self.add_way(&guide, index, target));
                    Some(code.end())
                }
                _ => None,
            };
            match onward {
                Some(address) => {
                    self.nodes[index].onward = Some(self.add_way(&guide, index, address))
                }
                // There is no place for a counter after it has left.
                None => drop(self.add_edge(Some(index), None, 0, f64::INFINITY)),
            }
        }
    }

    fn add_way(&mut self, guide: &Guide, from: usize, address: u64) -> usize {
        let steps = &guide.routine.steps;
        let node = &self.nodes[from];
        let last = &steps[node.steps.end - 1];
        let mut cost = guide.frequency(node.steps.start);
        let Some(step) = guide.routine.step_at(address) else {
            return self.add_edge(Some(from), None, ALL_FLAGS, cost);
        };
        let to = guide.node_after(node, step);
        if let Transfer::Branch(_) = last.code.transfer {
            let mut around_target = guide.routine.outwards(steps[step].owner);
            let stays = last.owner.is_none() || around_target.any(|it| Some(it) == last.owner);
            let goes_round = (last.owner).is_some_and(|it| guide.routine.loops[it].header == step);
            if !stays {
                cost /= PASSES_AN_ENTRY;
            } else if !goes_round {
                cost /= 2.0;
            }
            if to != from + 1 {
                cost *= COST_OF_DETOUR;
            }
        }
        self.add_edge(Some(from), Some(to), steps[step].live_flags, cost)
    }

    fn add_edge(
        &mut self,
        from: Option<usize>,
        to: Option<usize>,
        live_flags: Flags,
        mut cost: f64,
    ) -> usize {
        if !Assembler::counts_cheaply(live_flags) {
            cost *= COST_OF_FLAGS;
        }
        self.edges.push(Edge {
            from,
            to,
            is_body: false,
            counter: None,
            live_flags,
            cost,
        });
        self.edges.len() - 1
    }

    fn vertices(&self) -> usize {
        1 + 2 * self.nodes.len()
    }

    fn arcs(&self) -> Vec<Arc> {
        let arc = |edge: &Edge| {
            let [leaves, reaches] = if edge.is_body {
                [start_of, end_of]
            } else {
                [end_of, start_of]
            };
            Arc {
                from: edge.from.map_or(OUTSIDE, leaves),
                to: edge.to.map_or(OUTSIDE, reaches),
                cost: edge.cost,
            }
        };
        self.edges.iter().map(arc).collect()
    }

    /// `trapped` says how often each step was entered although nobody foresaw it.
    pub fn solve(&self, counters: &[u64], trapped: &BTreeMap<usize, u64>) -> Flows {
        let mut arrivals = vec![0; self.vertices()];
        let mut corrections = vec![0_i64; self.first_nodes.len()];
        for (&step, &times) in trapped {
            let index = self.first_nodes[step];
            let node = &self.nodes[index];
            // The body's flow takes in those that came in time for its counter.
            let (vertex, steps, change) = if step <= node.counted_at {
                (start_of(index), node.steps.start..step, -(times as i64))
            } else {
                (end_of(index), step..node.steps.end, times as i64)
            };
            arrivals[vertex] += times;
            for correction in &mut corrections[steps] {
                *correction += change;
            }
        }
        let counted = self.edges.iter().map(|edge| Some(counters[edge.counter?]));
        let edges = flow::solve(&self.arcs(), &Vec::from_iter(counted), &arrivals);
        let mut steps = vec![0_u64; self.first_nodes.len()];
        for node in &self.nodes {
            for step in node.steps.clone() {
                steps[step] += edges[node.body];
            }
        }
        for (times, correction) in steps.iter_mut().zip(corrections) {
            *times = times.saturating_add_signed(correction);
        }
        Flows { edges, steps }
    }
}

/// How often each ran.
pub struct Flows {
    pub edges: Vec<u64>,
    pub steps: Vec<u64>,
}

fn start_of(node: usize) -> usize {
    2 * node + 1
}

fn end_of(node: usize) -> usize {
    2 * node + 2
}

/// Knows where the ways from a node lead.
struct Guide<'a> {
    routine: &'a Routine,
    replicas: &'a [usize],
    /// By first step and replica.
    nodes: BTreeMap<(usize, usize), usize>,
}

impl Guide<'_> {
    fn node_after(&self, from: &Node, step: usize) -> usize {
        let owner = self.routine.steps[step].owner;
        let replica = match owner.filter(|_| self.routine.steps[from.steps.start].owner == owner) {
            Some(index) if self.routine.loops[index].header == step => {
                (from.replica + 1) % self.replicas[index]
            }
            Some(_) => from.replica,
            None => 0,
        };
        self.nodes[&(step, replica)]
    }

    /// Of one replica of a step, against that of the routine's start.
    fn frequency(&self, step: usize) -> f64 {
        let owner = self.routine.steps[step].owner;
        let depth = self.routine.outwards(owner).count();
        PASSES_AN_ENTRY.powi(depth as i32) / owner.map_or(1, |it| self.replicas[it]) as f64
    }
}

fn blocks(routine: &Routine, doors: &Doors) -> Vec<Range<usize>> {
    let mut bounds = BTreeSet::from_iter(doors.entries.keys().copied());
    bounds.insert(routine.steps.len());
    for (index, step) in routine.steps.iter().enumerate() {
        let transfer = step.code.transfer;
        bounds.extend(step.begins_block.then_some(index));
        bounds.extend(transfer.target().and_then(|it| routine.step_at(it)));
        if !matches!(transfer, Transfer::Next | Transfer::Call(_)) {
            bounds.insert(index + 1);
        }
    }
    let bounds = Vec::from_iter(bounds);
    let pairs = bounds.array_windows();
    pairs.map(|&[start, end]| start..end).collect()
}

/// For each loop. One that passes through the original code is slow enough as it is.
fn replicas(routine: &Routine, doors: &Doors) -> Vec<usize> {
    let mut lengths = vec![0; routine.loops.len()];
    for (index, step) in routine.steps.iter().enumerate() {
        let is_slow = step.code.transfer == Transfer::ComputedJump || doors.calls.contains(&index);
        if let Some(owner) = step.owner {
            lengths[owner] += if is_slow { STEPS_A_COUNT } else { 1 };
        }
    }
    let of_loop = |(index, length): (usize, usize)| {
        if routine.loops[index].is_innermost {
            (STEPS_A_COUNT / length.max(1)).clamp(1, MOST_REPLICAS)
        } else {
            1
        }
    };
    lengths.into_iter().enumerate().map(of_loop).collect()
}
