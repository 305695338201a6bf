//! Finds the user's call in a chain of callers.

use super::{
    callee_names,
    linked::{CodeAddress, LinkedModules},
};
use crate::{
    binary::{Position, calls::Callee, naming},
    model::usage::LibraryCall,
};
use std::collections::{HashMap, HashSet};

/// How many functions of the user's are followed through their tail calls.
const MOST_TAIL_CALLERS: usize = 16;

/// A call without its figures.
pub struct FoundCall {
    pub call: LibraryCall,
    /// The user's instruction, unless it is a jump.
    pub position: Option<Position>,
}

pub struct Callers<'a> {
    linked: &'a LinkedModules<'a>,
    /// For each call of the user's, the ways by which it may have reached a library.
    exits: HashMap<CodeAddress, Vec<Exit>>,
}

/// An instruction that leaves the user's code.
#[derive(Clone)]
struct Exit {
    from: CodeAddress,
    /// `None` for a pointer.
    callee: Option<String>,
}

impl<'a> Callers<'a> {
    pub fn new(linked: &'a LinkedModules) -> Self {
        Self {
            linked,
            exits: HashMap::new(),
        }
    }

    /// For a chain that begins in a library. `None` if it does not show the user's call.
    pub fn find(&mut self, repeat: usize, chain: &[Position]) -> Option<FoundCall> {
        let linked = self.linked;
        // Asking for the module first spares opening the libraries on the way.
        let is_users = |position: &Position| {
            linked.all()[linked.index(repeat, *position)].is_users()
                && linked.is_users(linked.code(repeat, *position))
        };
        let first = 1 + chain.get(1..)?.iter().position(is_users)?;
        let entered = linked.code(repeat, chain[first - 1]);
        let call = linked.code(repeat, chain[first]);
        let exit = self.exit(call, entered)?;

        let by_jump = Some(exit.from).filter(|from| *from != call);
        let by_jump = by_jump.and_then(|from| self.named(from, None));
        let mut found = by_jump.or_else(|| {
            let mut frames = chain[first..].iter().copied().filter(is_users);
            frames.find_map(|frame| self.named(linked.code(repeat, frame), Some(frame)))
        })?;
        found.call.function = exit.callee.unwrap_or_else(|| library_name(linked, entered));
        found.call.module = Some(linked.module(entered).name());
        Some(found)
    }

    /// `None` for a call in a library's header.
    fn named(&self, code: CodeAddress, position: Option<Position>) -> Option<FoundCall> {
        let module = self.linked.module(code);
        let binary = module.binary()?;
        let mut call = LibraryCall {
            caller: self.linked.function(code).map(|symbol| symbol.name()),
            caller_module: Some(module.name()),
            ..LibraryCall::default()
        };
        if binary.has_line_at(code.address?) {
            let name = naming::call::of(binary, code.address?)?;
            call.caller = name.function.or(call.caller);
            call.file = Some(name.file);
            call.line = name.line;
        }
        call.caller
            .is_some()
            .then_some(FoundCall { call, position })
    }

    /// The call itself, or a jump in the function of the user's that it calls. `None` if several
    /// jumps may have led to the function that was entered.
    fn exit(&mut self, call: CodeAddress, entered: CodeAddress) -> Option<Exit> {
        let linked = self.linked;
        let search = || exits(linked, call).unwrap_or_default();
        let exits = self.exits.entry(call).or_insert_with(search);
        if let [only] = &exits[..] {
            return Some(only.clone());
        }
        let name = library_name(linked, entered);
        let mut fitting = exits.iter().filter(|it| it.callee.as_ref() == Some(&name));
        let exit = fitting.next()?;
        fitting.next().is_none().then(|| exit.clone())
    }
}

/// `None` if there are too many to follow.
fn exits(linked: &LinkedModules, call: CodeAddress) -> Option<Vec<Exit>> {
    let module = linked.module(call);
    let callee = module.linkage()?.callee(module.binary()?, call.address?);
    let mut open = vec![(call, callee)];
    let mut followed = HashSet::new();
    let mut exits = Vec::new();
    while let Some((from, callee)) = open.pop() {
        let definition = match &callee {
            Callee::Local(address) => Some(CodeAddress {
                address: Some(*address),
                ..from
            }),
            Callee::Imported(name) => linked.users_definition(name),
            Callee::Unknown => None,
        };
        let Some(own) = definition.filter(|code| linked.is_users(*code)) else {
            let callee = match callee {
                Callee::Imported(name) => Some(callee_names::as_written(&name)),
                _ => definition.map(|code| library_name(linked, code)),
            };
            exits.push(Exit { from, callee });
            continue;
        };
        if !followed.insert(linked.start(own)) {
            continue;
        }
        if followed.len() > MOST_TAIL_CALLERS {
            return None;
        }
        let module = linked.module(own);
        let function = linked.function(own)?;
        for jump in module.linkage()?.tail_calls(module.binary()?, function) {
            let from = CodeAddress {
                address: Some(jump.address),
                ..own
            };
            open.push((from, jump.callee));
        }
    }
    Some(exits)
}

/// Of the function that holds this code.
pub fn library_name(linked: &LinkedModules, code: CodeAddress) -> String {
    match linked.function(code).filter(|symbol| symbol.has_name()) {
        Some(symbol) => callee_names::as_written(&symbol.name()),
        None => "[unknown]".to_owned(),
    }
}
