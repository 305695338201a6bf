//! Which instruction of a loop uses the result of which, in the same pass or the next.

use super::{
    atoms::{Atoms, Motion},
    body::{Part, Walker},
    induction::Course,
    value::Value,
};
use crate::binary::{
    dataflow::{REGISTERS, Role},
    flow::Graph,
    instruction::Instruction,
};
use std::{collections::BTreeMap, rc::Rc};

/// Instructions are numbered so that each comes after those of its own pass whose results it uses.
pub struct Dependences<'a> {
    pub code: Vec<&'a Instruction>,
    /// For each instruction, the results that it uses.
    pub inputs: Vec<Vec<Link>>,
    /// For each instruction, those that use its result.
    pub users: Vec<Vec<usize>>,
}

#[derive(Debug, Clone, Copy)]
pub struct Link {
    pub from: usize,
    pub through: Through,
    /// The result is of the pass before.
    pub is_carried: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Through {
    Register(u8),
    /// A register of the user's address.
    Address,
    /// A store, and a load from the same address.
    Memory,
}

/// Of a loop that holds no other.
pub fn of<'a>(graph: &'a Graph, course: &Course, atoms: &Atoms) -> Option<Dependences<'a>> {
    let mut tracer = Tracer {
        graph,
        course,
        cells: BTreeMap::new(),
        code: Vec::new(),
        uses: Vec::new(),
    };
    for address in course.addresses.values() {
        let next = REGISTERS + tracer.cells.len();
        tracer.cells.entry(address.clone()).or_insert(next);
    }
    let locations = 0..REGISTERS + tracer.cells.len();
    let start = locations.map(|location| Rc::new(vec![Origin::Before(location)]));
    let end = course.body.carry(&mut tracer, start.collect())?;

    // What a pass finds at an address, the pass before knew as one step further on.
    let mut known_before: BTreeMap<usize, usize> = (0..REGISTERS).map(|it| (it, it)).collect();
    for (address, cell) in &tracer.cells {
        if let Motion::Steps(step) = atoms.motion(address, course.counter) {
            known_before.extend(
                tracer
                    .cells
                    .get(&address.plus(&step))
                    .map(|it| (*cell, *it)),
            );
        }
    }
    let mut inputs = vec![Vec::new(); tracer.code.len()];
    let mut users = vec![Vec::new(); tracer.code.len()];
    for one in &tracer.uses {
        let origins = match one.origin {
            Origin::Before(location) => known_before.get(&location).map_or(&[][..], |it| &end[*it]),
            Origin::Result(_) => std::slice::from_ref(&one.origin),
        };
        for origin in origins {
            if let Origin::Result(from) = *origin {
                users[from].push(one.user);
                inputs[one.user].push(Link {
                    from,
                    through: one.through,
                    is_carried: matches!(one.origin, Origin::Before(_)),
                });
            }
        }
    }
    Some(Dependences {
        code: tracer.code,
        inputs,
        users,
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    /// What this location held when the pass began.
    Before(usize),
    /// Of the instruction with this number.
    Result(usize),
}

struct Use {
    user: usize,
    origin: Origin,
    through: Through,
}

struct Tracer<'a, 'b> {
    graph: &'a Graph,
    course: &'b Course,
    /// The location of each address. These follow the registers.
    cells: BTreeMap<Value, usize>,
    code: Vec<&'a Instruction>,
    uses: Vec<Use>,
}

/// For each location, where its value may come from.
type Origins = Vec<Rc<Vec<Origin>>>;

impl Walker for Tracer<'_, '_> {
    type State = Origins;

    fn cross(&mut self, part: Part, state: &mut Origins) {
        if let Part::Block(block) = part {
            for instruction in self.graph.code(block) {
                self.trace(instruction, state);
            }
        }
    }

    fn merge(&mut self, states: Vec<Origins>) -> Origins {
        let mut state = states[0].clone();
        for (location, first) in state.iter_mut().enumerate() {
            if states.iter().any(|it| !Rc::ptr_eq(&it[location], first)) {
                let mut all = Vec::from_iter(states.iter().flat_map(|it| &*it[location]).copied());
                all.sort_unstable();
                all.dedup();
                *first = Rc::new(all);
            }
        }
        state
    }
}

impl<'a> Tracer<'a, '_> {
    fn trace(&mut self, instruction: &'a Instruction, state: &mut Origins) {
        let dataflow = &instruction.dataflow;
        let user = self.code.len();
        self.code.push(instruction);
        let mut read = |location: usize, through| {
            let origins = state[location].iter();
            self.uses.extend(origins.map(|&origin| Use {
                user,
                origin,
                through,
            }));
        };
        for register in dataflow.reads.numbers() {
            read(register.into(), Through::Register(register));
        }
        let mut written = Vec::from_iter(dataflow.writes.numbers().map(usize::from));
        let address = self.course.addresses.get(&instruction.address);
        if let Some((access, address)) = dataflow.access.zip(address) {
            let cell = self.cells[address];
            if access.loads {
                read(cell, Through::Memory);
                for register in access.address.registers() {
                    read(register.into(), Through::Address);
                }
            }
            written.extend(access.stores.then_some(cell));
        }
        // How a callee's results follow from its arguments is not known.
        let mut origins = vec![Origin::Result(user)];
        if let Role::Call { argument } = dataflow.role {
            read(argument.into(), Through::Register(argument));
            origins.clear();
        }
        let origins = Rc::new(origins);
        for location in written {
            state[location] = origins.clone();
        }
    }
}
