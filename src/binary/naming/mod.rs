//! Names an assembly loop by the statement and the function that the user wrote.
//!
//! The name must not depend on the compiler, its flags or what it inlined, since runs are paired by
//! it. So debug information only chooses among the constructs of the source, and never gives a
//! line itself while the source is at hand.

pub mod call;
mod choice;
mod code;
mod evidence;
mod kernel;
mod lines;
mod outlined;
mod spot;

use super::{Binary, Symbol, debug_info, flow::Graph, function_names, nest::Nest, source::Unread};
use crate::model::{
    Region, location,
    source::{Fingerprint, SourceText},
};
use choice::Nesting;
use code::Code;
use evidence::Candidate;
use lines::Home;
use spot::Spot;
use std::{cell::OnceCell, collections::BTreeSet};

/// The bounds of the text that a run keeps of one loop.
const MOST_TEXT_LINES: usize = 300;
const MOST_TEXT_BYTES: usize = 32_000;

#[derive(Debug, Clone)]
pub struct LoopName {
    pub region: Region,
    pub function: Option<String>,
    /// The loop that drives the code in `region`, as `file:line`.
    pub via: Option<String>,
    pub source: Option<SourceText>,
    pub fingerprint: Option<String>,
    /// Why the user's file has no part in this name.
    pub unread: Option<Unread>,
}

/// One for each loop of the nest. Only those that are wanted get a name.
pub fn names(
    binary: &Binary,
    symbol: &Symbol,
    graph: &Graph,
    nest: &Nest,
    wanted: &BTreeSet<usize>,
) -> Vec<Option<LoopName>> {
    let mut names = vec![None; nest.loops.len()];
    let Some(debug) = binary.debug_info() else {
        return names;
    };
    let code = Code::new(debug, graph, nest);
    let namer = Namer {
        binary,
        symbol,
        code: &code,
        is_outlined: function_names::is_outlined(&symbol.name()),
        candidates: vec![OnceCell::new(); nest.loops.len()],
        choices: vec![OnceCell::new(); nest.loops.len()],
        forker: OnceCell::new(),
    };
    for &index in wanted {
        let around = nest.loops[index].parent;
        let around = around.and_then(|around| names[around].as_ref());
        names[index] = namer.name(index, around.map(|name: &LoopName| &name.region));
    }
    names
}

struct Namer<'a> {
    binary: &'a Binary,
    symbol: &'a Symbol,
    code: &'a Code<'a>,
    is_outlined: bool,
    candidates: Vec<OnceCell<Vec<Candidate<'a>>>>,
    choices: Vec<OnceCell<Option<Candidate<'a>>>>,
    /// The function whose OpenMP region this is.
    forker: OnceCell<Option<String>>,
}

impl<'a> Namer<'a> {
    fn name(&self, index: usize, around: Option<&Region>) -> Option<LoopName> {
        let Some(chosen) = self.choice(index) else {
            return self.without_source(index, around);
        };
        let own = Home {
            origin: chosen.origin,
            depth: chosen.key.depth,
        };
        let Some(kernel) = kernel::behind(self.code, index, chosen) else {
            return match chosen.spot {
                Some(spot) => self.by_statement(own, spot),
                None => self.without_source(index, around),
            };
        };
        let Some(spot) = kernel.spot else {
            return self.without_source(index, around);
        };
        let driver_line = match chosen.spot {
            Some(driver) => Some(driver.source.first_line(driver.index)),
            None => own.region(self.code, index, None).map(|it| it.first),
        };
        let home = Home {
            origin: kernel.origin,
            depth: kernel.depth,
        };
        Some(LoopName {
            via: Some(location(&debug_info::tidy(chosen.key.file), driver_line)),
            ..self.by_statement(home, spot)?
        })
    }

    fn candidates(&self, index: usize) -> &[Candidate<'a>] {
        self.candidates[index]
            .get_or_init(|| evidence::candidates(self.code, index, self.is_outlined))
    }

    fn choice(&self, index: usize) -> Option<&Candidate<'a>> {
        let nest = self.code.nest;
        let choose = || {
            let outer = nest.around(index).filter_map(|outer| self.choice(outer));
            let claim = |inner| choice::claim(self.candidates(inner));
            let nesting = Nesting {
                outer: outer.map(|chosen| chosen.key).collect(),
                inner: nest.directly_inside(index).map(claim).collect(),
            };
            choice::choose(self.candidates(index), &nesting).cloned()
        };
        self.choices[index].get_or_init(choose).as_ref()
    }

    fn by_statement(&self, home: Home, spot: Spot) -> Option<LoopName> {
        let file = debug_info::tidy(home.frame().file?);
        let first = spot.source.first_line(spot.index);
        let text = spot.source.text_of(spot.index);
        Some(LoopName {
            function: self.function(home),
            via: None,
            fingerprint: Fingerprint::of(&text, &file).map(|it| it.to_string()),
            source: Some(SourceText {
                first,
                text: bounded(&text).to_owned(),
            }),
            unread: None,
            region: Region {
                file,
                first,
                last: spot.source.last_line(spot.index),
            },
        })
    }

    fn without_source(&self, index: usize, around: Option<&Region>) -> Option<LoopName> {
        let code = self.code;
        let driver = Home::of(code, index)?;
        let call = kernel::users_call(code.debug, driver.origin, driver.depth)
            .filter(|_| driver.frame().file.is_some_and(debug_info::is_library))
            .map(|call| Home {
                origin: call.origin,
                depth: call.depth,
            });
        let users = driver.lambdas_writer(code, index).or(call);
        let home = users.unwrap_or(driver);
        let via = users.and_then(|_| driver.region(code, index, None));
        let file = home.frame().file?;
        let unread = code.debug.source(file, home.origin.address).err();
        Some(LoopName {
            region: home.region(code, index, around)?,
            function: self.function(home),
            via: via.map(|via| location(&via.file, Some(via.first))),
            source: None,
            fingerprint: None,
            unread: unread.filter(|_| !debug_info::is_library(file)),
        })
    }

    fn function(&self, home: Home) -> Option<String> {
        let frames = &home.origin.frames[..=home.depth];
        let declared = self.code.debug.function(home.origin.address, frames);
        declared.or_else(|| {
            let find = || outlined::forker(self.binary, self.symbol);
            self.forker.get_or_init(find).clone()
        })
    }
}

/// Whole lines, unless the first alone is too long.
fn bounded(text: &str) -> &str {
    let breaks = text.match_indices('\n').map(|(at, _)| at);
    let ends = breaks.chain([text.len()]).take(MOST_TEXT_LINES);
    let end = ends.take_while(|end| *end <= MOST_TEXT_BYTES).last();
    &text[..end.unwrap_or_else(|| text.floor_char_boundary(MOST_TEXT_BYTES))]
}
