//! What a compiler said, before it is known of which loop.

use crate::{
    binary::Point,
    model::{
        compiler::Family,
        figures::{printable, shortened},
        remark::{Hindrance, RemarkKind},
        source::hash_of,
    },
};
use std::{collections::BTreeSet, path::PathBuf, rc::Rc};

const MOST_TEXT_CHARS: usize = 300;
/// gcc's verdict, which is shown only where no reason is known.
pub const NO_REASON: &str = "couldn't vectorize loop";

/// Whose words they are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dialect {
    Gcc,
    Llvm,
    Intel,
}

/// What the compiler made of one copy of a loop.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Decision {
    pub dialect: Dialect,
    pub fate: Fate,
    /// Its position is that of the loop.
    pub verdict: Note,
    /// The reasons, or what else was done. They may lie in inlined code. Where jobs ran side by
    /// side, they may be another loop's.
    pub notes: Vec<Note>,
    pub function: Option<FunctionKey>,
    /// The compiler went on to another loop at this line, which may be the one inside it.
    pub is_followed: bool,
    /// The folders that `make` had entered and not left.
    pub open_folders: Rc<BTreeSet<PathBuf>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Vectorized,
    Scalar,
    /// No verdict, but a remark on a statement that may lie in a loop.
    Aside,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Note {
    pub at: Position,
    pub kind: RemarkKind,
    pub text: String,
    pub cause: Option<Hindrance>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub point: Point,
    /// As the compiler spelled it.
    pub file: Rc<str>,
}

/// Stands for a linker's name, which for a template may run to kilobytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FunctionKey(u64);

impl Dialect {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gcc => "gcc",
            Self::Llvm => "an LLVM compiler",
            Self::Intel => "an Intel compiler",
        }
    }

    pub fn is_spoken_by(self, family: Family) -> bool {
        match self {
            Self::Gcc => family.suite() == Family::Gcc,
            Self::Llvm => !matches!(family.suite(), Family::Gcc | Family::Icc | Family::Nvhpc),
            Self::Intel => matches!(family.suite(), Family::Icx | Family::Icc),
        }
    }
}

impl Decision {
    pub fn new(dialect: Dialect, fate: Fate, verdict: Note) -> Self {
        Self {
            dialect,
            fate,
            verdict,
            notes: Vec::new(),
            function: None,
            is_followed: false,
            open_folders: Rc::default(),
        }
    }

    pub fn head(&self) -> &Position {
        &self.verdict.at
    }
}

impl Note {
    pub fn new(at: &Position, kind: RemarkKind, text: &str) -> Self {
        Self {
            at: at.clone(),
            kind,
            text: shortened(&printable(text.trim()), MOST_TEXT_CHARS),
            cause: None,
        }
    }

    pub fn reason(at: &Position, text: &str, cause: Option<Hindrance>) -> Self {
        Self::new(at, RemarkKind::NotVectorized, text).caused_by(cause)
    }

    pub fn caused_by(self, cause: Option<Hindrance>) -> Self {
        Self { cause, ..self }
    }
}

impl Position {
    pub fn new(file: &str, line: u32, column: u32) -> Self {
        Self {
            point: Point { line, column },
            file: file.into(),
        }
    }
}

impl FunctionKey {
    pub fn of(linker_name: &str) -> Self {
        let mut name = linker_name.trim_start_matches('*');
        // These are added after the vectorizer has run.
        for suffix in [".cold", ".lto_priv", ".llvm."] {
            name = name.split(suffix).next().unwrap_or(name);
        }
        // A constructor's two names often share one body.
        let name = name.replace("C1E", "C2E").replace("C1I", "C2I");
        Self(hash_of(name.as_bytes()))
    }
}

/// The cause that goes with the first of these phrases that the text holds.
pub fn cause_among(phrases: &[(&str, Hindrance)], text: &str) -> Option<Hindrance> {
    let (_, cause) = phrases.iter().find(|(phrase, _)| text.contains(phrase))?;
    Some(*cause)
}
