//! What gcc's messages mean, and their words without the statements that they quote.

use crate::{
    import::patterns::patterns,
    model::remark::{Hindrance, RemarkKind},
    remarks::decision::{Note, Position, cause_among},
};

patterns! {
    /// Reasons that do not begin with "not vectorized". Only what matches is kept.
    OTHER_REASON = concat!(
        "^(?:possible alias involving gather/scatter|would need a runtime alias check",
        r"|number of versioning for alias run-time tests exceeds \d+",
        "|runtime alias check not supported|some scalar iterations would need to be peeled",
        "|single-element interleaving not supported for not adjacent vector loads",
        "|the size of the group of accesses is not a power of 2 or not equal to 3",
        "|not falling back to elementwise accesses|reduction: unsafe fp math optimization",
        "|in-order [a-zA-Z ]*reductions? not supported|statement clobbers memory",
        "|not vectorized, possible dependence between data-refs)",
    );
    /// With one of these, gcc gives up one size of vectors and tries the next.
    GIVING_UP = concat!(
        "^(?:bad (?:loop form|data|operation)|unexpected pattern|can't determine vectorization",
        "|Loop costings|not vectorized: loop contains function calls)",
    );
    ON_OUTER_LOOP = concat!(
        "multiple nested loops|consecutive inner loops|inner-loop count not invariant",
        "|Bad inner loop|unsupported outerloop form|outer-loop already vectorized",
    );
    /// These come from the last and narrowest vectors tried, whatever stopped the others.
    MISLEADING = "no vectype for stmt|unsupported data-type|unsupported vector type";
    ON_BASIC_BLOCK = "basic block|vectorization is not profitable|^Build SLP failed";
    CALLEE = r"(?:: | = )(?:__builtin_)?([A-Za-z_~][\w:~]*)(?:<.*>)?(?:\.\w+)* \(";
    TRANSFORMATION = concat!(
        "^(?:loops interchanged in loop nest|versioned this loop for when certain strides are 1",
        r"|applying unroll and jam with factor \d+|basic block (?:part )?vectorized.*",
        r"|Loop (?:nest )?\d+ distributed: split to \d+ loops and \d+ library calls)",
    );
}

const CAUSES: [(&str, Hindrance); 22] = [
    ("control flow in loop", Hindrance::ControlFlow),
    ("multiple exits", Hindrance::ControlFlow),
    ("early exit", Hindrance::ControlFlow),
    ("iterations cannot be computed", Hindrance::TripCount),
    ("possible dependence between", Hindrance::Dependency),
    ("possible alias involving", Hindrance::Aliasing),
    ("runtime alias check", Hindrance::Aliasing),
    ("versioning for alias", Hindrance::Aliasing),
    ("unsafe fp math", Hindrance::Reordering),
    ("in-order ", Hindrance::Reordering),
    ("complicated access pattern", Hindrance::AccessPattern),
    ("not suitable for gather", Hindrance::AccessPattern),
    ("not suitable for scatter", Hindrance::AccessPattern),
    ("not suitable for strided", Hindrance::AccessPattern),
    ("single-element interleaving", Hindrance::AccessPattern),
    ("group of accesses", Hindrance::AccessPattern),
    ("elementwise accesses", Hindrance::AccessPattern),
    ("profitable", Hindrance::Cost),
    ("iteration count too small", Hindrance::Cost),
    ("iteration count smaller", Hindrance::Cost),
    ("would need to be peeled", Hindrance::Cost),
    ("Loop costings", Hindrance::Cost),
];

pub fn gives_up(message: &str) -> bool {
    GIVING_UP.is_match(message)
}

pub fn is_on_outer_loop(message: &str) -> bool {
    ON_OUTER_LOOP.is_match(message)
}

pub fn is_on_basic_block(message: &str) -> bool {
    ON_BASIC_BLOCK.is_match(message)
}

/// `None` for a message that is no reason for leaving a loop scalar.
pub fn reason(at: &Position, message: &str) -> Option<Note> {
    let words = match OTHER_REASON.find(message) {
        Some(known) => known.as_str(),
        None if MISLEADING.is_match(message) => return None,
        None if message.starts_with("not vectorized") || gives_up(message) => unquoted(message),
        None => return None,
    };
    if let Some(callee) = callee(&message[words.len()..]) {
        let text = format!("{words}: {callee}");
        return Some(Note::reason(at, &text, Some(Hindrance::Call)));
    }
    let mut cause = cause_among(&CAUSES, words);
    // An array that is written through an index may meet itself, which `restrict` does not mend.
    if let Some((_, accesses)) = message.split_once("gather/scatter between ")
        && let Some((one, other)) = accesses.split_once(" and ")
        && one == other
    {
        cause = Some(Hindrance::AccessPattern);
    }
    Some(Note::reason(at, words, cause))
}

pub fn transformation(at: &Position, message: &str) -> Option<Note> {
    let words = TRANSFORMATION.find(message)?.as_str();
    Some(Note::new(at, RemarkKind::Transformed, words))
}

/// Not a call through a pointer, whose name is a numbered variable's.
fn callee(statement: &str) -> Option<&str> {
    let name = CALLEE.captures(statement)?.get(1)?.as_str();
    let is_variable = name
        .rsplit_once('_')
        .is_some_and(|(_, version)| version.parse::<u32>().is_ok());
    let is_operator = name.ends_with("_EXPR") || name == "OBJ_TYPE_REF" || name == "__asm__";
    (!is_variable && !is_operator && !name.starts_with("ia32_")).then_some(name)
}

/// Up to the second colon, or the first word that is code.
fn unquoted(message: &str) -> &str {
    let is_plain = |word: &str| {
        let word = word.trim_end_matches([':', ',', '.']);
        let is_letter = |it: char| it.is_ascii_alphabetic() || it == '-' || it == '\'';
        word.chars().all(is_letter)
    };
    let mut end = 0;
    let mut words = message.split(' ').peekable();
    while let Some(word) = words.next() {
        let is_assigned = words.peek().is_some_and(|next| next.starts_with('='));
        if !is_plain(word) || is_assigned {
            break;
        }
        end += word.len() + 1;
        if word.ends_with(':') && word != "vectorized:" {
            break;
        }
    }
    message[..end.min(message.len())].trim_end_matches([' ', ':', '.'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_keeps_of_a_statement_only_its_callee() {
        for (message, text, cause) in [
            (
                "statement clobbers memory: secret = geo::area<double>.isra (_4, key);",
                "statement clobbers memory: geo::area",
                Some(Hindrance::Call),
            ),
            (
                "statement clobbers memory: __asm__ __volatile__(\"mov (%0)\" : : \"r\" key);",
                "statement clobbers memory",
                None,
            ),
            (
                "not vectorized: relevant stmt not supported: _25 = sin (_23);",
                "not vectorized: relevant stmt not supported: sin",
                Some(Hindrance::Call),
            ),
            (
                "not vectorized: relevant stmt not supported: _7 = (long int) key_3;",
                "not vectorized: relevant stmt not supported",
                None,
            ),
            (
                "not vectorized: data ref analysis failed secret = *_10;",
                "not vectorized: data ref analysis failed",
                None,
            ),
            (
                "not vectorized, possible dependence between data-refs key and secret",
                "not vectorized, possible dependence between data-refs",
                Some(Hindrance::Dependency),
            ),
        ] {
            let note = reason(&Position::new("a.c", 1, 1), message).unwrap();
            assert_eq!((note.text.as_str(), note.cause), (text, cause));
        }
    }
}
