//! Code that is copied as one: a function, and the parts of it that lie elsewhere.

use super::{Uncounted, spinning};
use crate::binary::{
    Binary, FunctionLoops, Symbol, VariableStep,
    calls::Linkage,
    instruction::{Effort, Flow, Instruction},
    movable::{ALL_FLAGS, Flags, Movable, Role, Transfer},
    processor,
};
use std::{collections::BTreeSet, ops::Range};

/// Bounds the chain of handwritten functions that jump into each other.
const MOST_PARTS: usize = 16;

pub struct Routine {
    /// In order of address, like the steps.
    pub parts: Vec<Part>,
    pub steps: Vec<Step>,
    /// Those of all parts, each after the loop around it.
    pub loops: Vec<LoopShape>,
}

pub struct Part {
    pub symbol: Symbol,
    pub bytes: Vec<u8>,
    /// The compiler split it off, as seldom run.
    pub is_cold: bool,
    pub steps: Range<usize>,
}

pub struct Step {
    pub code: Movable,
    pub effort: Effort,
    /// As the loops were found by: with the cases of a `switch`, and calls that never return.
    pub flow: Flow,
    pub part: usize,
    /// The innermost loop that holds it.
    pub owner: Option<usize>,
    pub begins_block: bool,
    /// The flags that may be read, from here on, before they are set.
    pub live_flags: Flags,
}

pub struct LoopShape {
    pub parent: Option<usize>,
    /// Its first step.
    pub header: usize,
    pub is_innermost: bool,
    /// Its header only tests whether to go on, as at `-O0`, and so runs once more than its body.
    pub tests_first: bool,
    /// It waits for another thread.
    pub spins: bool,
    pub variable_steps: Vec<VariableStep>,
}

fn tests_first(loops: &FunctionLoops, index: usize) -> bool {
    let cycle = &loops.nest.loops[index];
    let leaves = |block: &&usize| {
        let mut successors = loops.graph.blocks[**block].successors.iter();
        successors.any(|next| !cycle.blocks.contains(next))
    };
    let only_tests = |it: &Instruction| {
        let amount = it.effort.at_most();
        amount.is_some_and(|amount| amount.flops == 0 && amount.bytes_stored == 0)
    };
    let successors = &loops.graph.blocks[cycle.header].successors;
    cycle.blocks.iter().filter(leaves).eq([&cycle.header])
        && !successors.contains(&cycle.header)
        && loops.graph.code(cycle.header).iter().all(only_tests)
}

/// The function, and those that it shares code with, as far as they are `available`.
pub fn parts_of(
    binary: &Binary,
    function: &Symbol,
    available: impl Fn(&Symbol) -> bool,
) -> Vec<Symbol> {
    let mut parts = vec![function.clone()];
    let mut next = 0;
    while let Some(part) = parts.get(next).cloned() {
        for target in targets(binary, &part) {
            let Some(other) = binary.function_at(target) else {
                continue;
            };
            let is_apart = |known: &Symbol| !overlap(&known.addresses, &other.addresses);
            if parts.len() < MOST_PARTS
                && parts.iter().all(is_apart)
                && available(other)
                && shares_code(binary, &part, other, target)
            {
                parts.push(other.clone());
            }
        }
        next += 1;
    }
    parts.sort_by_key(|part| part.addresses.start);
    parts
}

/// Otherwise the jump from `from` to `target` is a tail call.
fn shares_code(binary: &Binary, from: &Symbol, other: &Symbol, target: u64) -> bool {
    if other.is_stubs() {
        return false;
    }
    let middle = from.addresses.start + 1..from.addresses.end;
    let comes_back = || targets(binary, other).iter().any(|it| middle.contains(it));
    target != other.addresses.start || other.is_cold() || (!other.has_name() && comes_back())
}

/// Of the jumps that leave a function.
fn targets(binary: &Binary, function: &Symbol) -> BTreeSet<u64> {
    let code = processor::movables(binary, &function.addresses);
    let targets = code.iter().filter_map(|it| it.transfer.target());
    targets
        .filter(|target| !function.addresses.contains(target))
        .collect()
}

pub fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

impl Routine {
    /// Only the functions at the `hot` addresses are searched for variable steps.
    pub fn read(
        binary: &Binary,
        linkage: &Linkage,
        parts: &[Symbol],
        hot: &BTreeSet<u64>,
    ) -> Result<Self, Uncounted> {
        let mut routine = Self {
            parts: Vec::new(),
            steps: Vec::new(),
            loops: Vec::new(),
        };
        for symbol in parts {
            routine.add_part(
                binary,
                linkage,
                symbol,
                hot.contains(&symbol.addresses.start),
            )?;
        }
        if !routine.holds_only_code() {
            return Err(Uncounted::Immovable);
        }
        for step in &routine.steps {
            let target = step.code.transfer.target();
            // Without names, a cold part is one that the other part jumps to.
            for (index, part) in routine.parts.iter_mut().enumerate() {
                let is_jumped_to = index != step.part && target == Some(part.start());
                part.is_cold |= is_jumped_to && !part.symbol.has_name();
            }
        }
        routine.find_live_flags(binary);
        Ok(routine)
    }

    fn add_part(
        &mut self,
        binary: &Binary,
        linkage: &Linkage,
        symbol: &Symbol,
        is_hot: bool,
    ) -> Result<(), Uncounted> {
        let mut code = processor::movables(binary, &symbol.addresses).into_iter();
        let found = binary.loops(symbol);
        let first_step = self.steps.len();
        let first_loop = self.loops.len();
        let mut block_starts = Vec::new();
        for block in 0..found.graph.blocks.len() {
            block_starts.push(self.steps.len());
            for (position, instruction) in found.graph.code(block).iter().enumerate() {
                self.steps.push(Step {
                    code: code.next().ok_or(Uncounted::Immovable)?,
                    effort: instruction.effort,
                    flow: instruction.flow.clone(),
                    part: self.parts.len(),
                    owner: found.nest.owner[block].map(|index| first_loop + index),
                    begins_block: position == 0,
                    live_flags: 0,
                });
            }
        }
        let last = self.steps[first_step..].last();
        if last.map(|step| step.code.end()) != Some(symbol.addresses.end) {
            return Err(Uncounted::Immovable);
        }
        let model = (is_hot && found.count() > 0).then(|| found.static_model());
        let pauses = self.steps[first_step..]
            .iter()
            .filter(|it| it.code.role == Role::Pause);
        let pausing = BTreeSet::from_iter(pauses.filter_map(|step| step.owner));
        for (index, cycle) in found.nest.loops.iter().enumerate() {
            self.loops.push(LoopShape {
                parent: cycle.parent.map(|parent| first_loop + parent),
                header: block_starts[cycle.header],
                is_innermost: found.nest.directly_inside(index).next().is_none(),
                tests_first: tests_first(&found, index),
                spins: pausing.contains(&(first_loop + index))
                    || spinning::spins(binary, linkage, &found, index),
                variable_steps: model
                    .iter()
                    .flat_map(|it| it.variable_steps(index))
                    .collect(),
            });
        }
        self.parts.push(Part {
            symbol: symbol.clone(),
            bytes: binary.bytes_in(&symbol.addresses).to_vec(),
            is_cold: symbol.is_cold(),
            steps: first_step..self.steps.len(),
        });
        Ok(())
    }

    /// The original is going to be overwritten, which only code can bear.
    fn holds_only_code(&self) -> bool {
        let computes_jumps = self.has(Transfer::ComputedJump);
        self.steps.iter().all(|step| {
            let jumps_astray = (step.code.transfer.target())
                .is_some_and(|target| self.holds(target) && self.step_at(target).is_none());
            let names_data = step.code.relative.is_some_and(|operand| {
                let is_start = self.parts.iter().any(|it| it.start() == operand.target);
                let is_label = computes_jumps && self.step_at(operand.target).is_some();
                self.holds(operand.target) && (operand.is_accessed || !(is_start || is_label))
            });
            step.code.role != Role::Immovable && !jumps_astray && !names_data
        })
    }

    /// No flag has a meaning when a function begins or returns.
    fn find_live_flags(&mut self, binary: &Binary) {
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for index in (0..self.steps.len()).rev() {
                let code = &self.steps[index].code;
                let at = |address| match self.step_at(address) {
                    Some(step) => self.steps[step].live_flags,
                    None if begins_function(binary, address) => 0,
                    None => ALL_FLAGS,
                };
                let next = || match self.after(index) {
                    Some(step) => self.steps[step].live_flags,
                    None => at(code.end()),
                };
                let afterwards = match code.transfer {
                    Transfer::Next => next(),
                    Transfer::Branch(target) => at(target) | next(),
                    Transfer::Jump(target) => at(target),
                    Transfer::ComputedJump => ALL_FLAGS,
                    _ => 0,
                };
                let live = code.flags_read | (afterwards & !code.flags_set);
                has_changed |= live != self.steps[index].live_flags;
                self.steps[index].live_flags = live;
            }
        }
    }

    pub fn has(&self, transfer: Transfer) -> bool {
        self.steps.iter().any(|step| step.code.transfer == transfer)
    }

    pub fn holds(&self, address: u64) -> bool {
        let mut parts = self.parts.iter();
        parts.any(|part| part.symbol.addresses.contains(&address))
    }

    /// The step that begins at this address.
    pub fn step_at(&self, address: u64) -> Option<usize> {
        let found = (self.steps).binary_search_by_key(&address, |step| step.code.address);
        found.ok()
    }

    /// The step whose bytes follow.
    pub fn after(&self, step: usize) -> Option<usize> {
        let next = self.steps.get(step + 1)?;
        (next.code.address == self.steps[step].code.end()).then_some(step + 1)
    }

    pub fn bytes(&self, step: usize) -> &[u8] {
        let step = &self.steps[step];
        let part = &self.parts[step.part];
        &part.bytes[(step.code.address - part.start()) as usize..][..step.code.length as usize]
    }

    /// A loop and those around it, the nearest first.
    pub fn outwards(&self, innermost: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(innermost, |index| self.loops[*index].parent)
    }

    /// Whether it comes back from every call, and nothing looks at the stack meanwhile.
    pub fn is_leaf(&self) -> bool {
        self.steps.iter().enumerate().all(|(index, step)| {
            let goes_on = self.after(index).is_some() || step.code.role == Role::Padding;
            let stays = match step.code.transfer {
                Transfer::Next => goes_on,
                Transfer::Branch(target) => goes_on && self.holds(target),
                Transfer::Jump(target) => self.holds(target),
                Transfer::Return => true,
                _ => false,
            };
            stays && step.code.role != Role::SystemCall
        })
    }
}

impl Part {
    pub fn start(&self) -> u64 {
        self.symbol.addresses.start
    }
}

fn begins_function(binary: &Binary, address: u64) -> bool {
    let function = binary.function_at(address);
    function.is_some_and(|it| it.is_stubs() || (it.addresses.start == address && !it.is_cold()))
}
