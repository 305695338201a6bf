//! Finds the user's code behind a loop that only drives it: a library's, or their own `forall`.
//!
//! The callable that was inlined into the loop comes first, and the call that the loop was inlined
//! into second. For a lambda both give the same statement, but only the first is still there when
//! the loop lies in a function of its own, as it does under OpenMP.

use super::{
    code::{Code, Origin},
    evidence::Candidate,
    spot::{Position, Spot},
};
use crate::binary::{
    debug_info::{DebugInfo, is_framework, is_library},
    source::Kind,
};
use regex::Regex;
use std::sync::LazyLock;

/// A loop or lambda with more statements has work of its own, whatever it calls.
const MOST_FORWARDING_STATEMENTS: usize = 3;

/// A frame of an instruction, and the construct that is named for it.
#[derive(Clone, Copy)]
pub struct Kernel<'a> {
    pub origin: &'a Origin<'a>,
    pub depth: usize,
    /// `None` where the source is not at hand.
    pub spot: Option<Spot<'a>>,
}

/// `None` for a loop that is named by itself.
pub fn behind<'a>(code: &'a Code<'a>, index: usize, driver: &Candidate<'a>) -> Option<Kernel<'a>> {
    let debug = code.debug;
    let depth = driver.key.depth;
    let is_inside = |origin: &&Origin| {
        let frame = origin.frames.get(depth);
        frame.is_some_and(|frame| frame.scope == driver.key.scope)
    };
    let inwards = |first: &dyn Fn(&'a Origin<'a>) -> Option<Kernel<'a>>| {
        let callables = code.body(index).filter(is_inside).filter_map(first);
        commonest(callables.map(|callable| past_wrappers(debug, callable))).map(as_written)
    };
    if is_library(driver.key.file) {
        return inwards(&|origin| first_callable(debug, origin, depth, is_library))
            .or_else(|| users_call(debug, driver.origin, depth))
            // A library has kernels of its own, which all run through one loop of the framework.
            .or_else(|| inwards(&|origin| first_callable(debug, origin, depth, is_framework)))
            .or_else(|| {
                (driver.kind() == Some(Kind::DirectedLoop)).then_some(())?;
                let depths = |origin: &Origin| depth + 1..origin.frames.len();
                inwards(&|origin| depths(origin).find_map(|at| callable_at(debug, origin, at)))
            });
    }
    let spot = driver.spot.filter(|it| driver.is_loop() && is_short(*it))?;
    inwards(&|origin| closure_handed_in(debug, origin, depth)).or_else(|| {
        calls_what_it_was_given(spot).then_some(())?;
        inwards(&|origin| first_callable(debug, origin, depth, is_library))
            .or_else(|| users_call(debug, driver.origin, depth))
    })
}

/// The nearest frame outside `depth` that lies in the user's source.
pub fn users_call<'a>(
    debug: &'a DebugInfo,
    origin: &'a Origin<'a>,
    depth: usize,
) -> Option<Kernel<'a>> {
    let depth = origin.frames[..depth].iter().rposition(|frame| {
        frame.line.is_some() && frame.file.is_some_and(|file| !is_library(file))
    })?;
    let mut spot = None;
    if let Some(position) = Position::of(debug, origin, depth) {
        // Destructors are called at a closing brace, where the user wrote no call.
        let is_call = |spot: &Spot| {
            spot.kind().is_statement()
                || !spot.kind().is_callable() && spot.construct().has_in_head(position.offset)
        };
        spot = Some(position.around().next().filter(is_call)?);
    }
    Some(Kernel {
        origin,
        depth,
        spot,
    })
}

/// The first frame inside `depth` that is not skipped, if it is a lambda or a functor.
fn first_callable<'a>(
    debug: &'a DebugInfo,
    origin: &'a Origin<'a>,
    depth: usize,
    is_skipped: fn(&str) -> bool,
) -> Option<Kernel<'a>> {
    let depth = (depth + 1..origin.frames.len())
        .find(|inner| !origin.frames[*inner].file.is_some_and(is_skipped))?;
    callable_at(debug, origin, depth)
}

fn callable_at<'a>(
    debug: &'a DebugInfo,
    origin: &'a Origin<'a>,
    depth: usize,
) -> Option<Kernel<'a>> {
    static CALL_OPERATOR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"operator\s*\(\s*\)").expect("a valid pattern"));
    let callable = Position::of(debug, origin, depth)?.callable()?;
    let is_called = callable.kind() == Kind::Closure || CALL_OPERATOR.is_match(callable.head());
    is_called.then_some(Kernel {
        origin,
        depth,
        spot: Some(callable),
    })
}

/// The first lambda inside `depth`, unless one of the functions on the way to it wrote it.
fn closure_handed_in<'a>(
    debug: &'a DebugInfo,
    origin: &'a Origin<'a>,
    depth: usize,
) -> Option<Kernel<'a>> {
    let mut on_the_way = Vec::new();
    for inner in depth..origin.frames.len() {
        if inner > depth && origin.frames[inner].file.is_some_and(is_library) {
            continue;
        }
        let callable = Position::of(debug, origin, inner)?.callable()?;
        let writer = callable.function()?;
        if inner > depth && callable.kind() == Kind::Closure {
            return (!on_the_way.contains(&writer)).then_some(Kernel {
                origin,
                depth: inner,
                spot: Some(callable),
            });
        }
        on_the_way.push(writer);
    }
    None
}

/// A lambda may itself only call the one that its function was given.
fn past_wrappers<'a>(debug: &'a DebugInfo, mut callable: Kernel<'a>) -> Kernel<'a> {
    while callable.spot.is_some_and(is_short)
        && let Some(inner) = closure_handed_in(debug, callable.origin, callable.depth)
    {
        callable = inner;
    }
    callable
}

fn is_short(spot: Spot) -> bool {
    // A guard that skips an index, and a declaration that works one out, are no work of its own.
    static BOOKKEEPING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)\b(?:break|continue|return)\s*;\s*\}?$|^(?:[\w:]+\s+)+\w+\s*=[^(\[]*;$")
            .expect("a valid pattern")
    });
    let mut working = spot
        .statements()
        .filter(|it| !BOOKKEEPING.is_match(spot.source.slice(&it.bytes)));
    working.nth(MOST_FORWARDING_STATEMENTS).is_none()
}

/// Whether one of a loop's statements is `body(…);`, where `body` is a template's parameter.
fn calls_what_it_was_given(spot: Spot) -> bool {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:this->)?(\w+)\s*\([^=]*\)\s*;$").expect("a valid pattern")
    });
    let is_generic = |function: &Spot| {
        ["template", "auto"]
            .iter()
            .any(|it| function.head().contains(it))
    };
    let Some(function) = spot.function().filter(is_generic) else {
        return false;
    };
    let is_given = |name: &str| {
        let mut words = function
            .head()
            .split(|it: char| !it.is_alphanumeric() && it != '_');
        words.any(|word| word == name)
    };
    spot.statements().any(|statement| {
        let call = CALL.captures(spot.source.slice(&statement.bytes));
        call.is_some_and(|call| is_given(&call[1]))
    })
}

/// The one that most instructions stem from. A wrapper gives way to what it wraps.
fn commonest<'a>(callables: impl Iterator<Item = Kernel<'a>>) -> Option<Kernel<'a>> {
    let mut counts: Vec<(Kernel, usize)> = Vec::new();
    for callable in callables {
        match counts.iter_mut().find(|(it, _)| it.spot == callable.spot) {
            Some((_, count)) => *count += 1,
            None => counts.push((callable, 1)),
        }
    }
    let wraps = |outer: &Kernel, inner: &Kernel| {
        inner.depth > outer.depth
            && inner.origin.frames[outer.depth].scope == outer.origin.frames[outer.depth].scope
    };
    counts
        .iter()
        .filter(|(outer, _)| !counts.iter().any(|(inner, _)| wraps(outer, inner)))
        .max_by_key(|(_, count)| *count)
        .map(|(callable, _)| *callable)
}

/// A lambda is named by the statement that it is written in, and a functor by its `operator()`.
fn as_written(callable: Kernel) -> Kernel {
    let statement = callable
        .spot
        .filter(|spot| spot.kind() == Kind::Closure)
        .and_then(Spot::parent);
    Kernel {
        spot: statement.or(callable.spot),
        ..callable
    }
}
