//! The `-qopt-report` of Intel's compilers: a block of numbered remarks for each version of a loop.

use crate::{
    import::patterns::patterns,
    model::remark::{Hindrance, RemarkKind},
    remarks::decision::{Decision, Dialect, Fate, FunctionKey, Note, Position},
};

const MOST_DEPTH: usize = 100;
const MOST_NOTES: usize = 4;

patterns! {
    OF_REPORT = r"^\s*(?:LOOP BEGIN|LOOP END|<.*>$|remark #|\w+ optimization report for ?:)";
    BEGIN = r"^LOOP BEGIN at (.+?) ?\((\d+), ?(\d+)\)";
    /// The scalar versions beside a vector loop, whose remarks would contradict it.
    SIDE_VERSION = r"(?i)^<.*(?:remainder|peeled|multiversioned v[2-9])";
    /// The variables that a remark names, and positions.
    QUOTE = r" between .*|\s*\[ .*|\. First dependence.*|\. Use vector always.*";
}

#[derive(Default)]
pub struct Reader {
    function: Option<FunctionKey>,
    /// From the outermost loop inwards.
    open: Vec<Block>,
}

#[derive(Default)]
struct Block {
    /// `None` where its remarks are not wanted.
    at: Option<Position>,
    verdict: Option<Note>,
    notes: Vec<Note>,
}

pub fn is_of_report(line: &str) -> bool {
    OF_REPORT.is_match(line)
}

impl Reader {
    pub fn line(&mut self, line: &str) -> Option<Decision> {
        let line = line.trim();
        if let Some(remark) = line.strip_prefix("remark #") {
            let (number, text) = remark.split_once(": ")?;
            self.open.last_mut()?.add(number.parse().ok()?, text);
        } else if line.starts_with("LOOP BEGIN") {
            self.open.truncate(MOST_DEPTH);
            self.open.push(Block {
                at: position(line),
                ..Block::default()
            });
        } else if line.starts_with("LOOP END") {
            let mut decision = self.open.pop()?.decision()?;
            decision.function = self.function;
            return Some(decision);
        } else if SIDE_VERSION.is_match(line) {
            self.open.last_mut()?.at = None;
        } else if !line.starts_with('<') {
            let (_, name) = line.split_once(':')?;
            // C++ functions are named for people.
            self.function = (!name.contains('(')).then(|| FunctionKey::of(name.trim()));
            self.open.clear();
        }
        None
    }
}

fn position(line: &str) -> Option<Position> {
    let found = BEGIN.captures(line)?;
    Some(Position::new(
        &found[1],
        found[2].parse().ok()?,
        found[3].parse().ok()?,
    ))
}

impl Block {
    fn add(&mut self, number: u32, text: &str) {
        let Some(at) = &self.at else { return };
        let text = QUOTE.replace(text, "");
        let text = Vec::from_iter(text.split_whitespace()).join(" ");
        let note = |kind| Note::new(at, kind, &text);
        let detail = match number {
            // An outer loop, and a version that is only fallen back on.
            15541 | 15542 | 15615 => return,
            15300 | 15301 => {
                self.verdict = Some(note(RemarkKind::Vectorized));
                return;
            }
            // The vectors' length and the unrolling.
            15305 | 15399 => note(RemarkKind::Vectorized),
            // A dependence that is only assumed may be a recurrence or an overlap.
            15346 => {
                let cause = text.contains("proven").then_some(Hindrance::Dependency);
                Note::reason(at, &text, cause)
            }
            25228 if text.contains("Data Dependence") => {
                note(RemarkKind::Transformed).caused_by(Some(Hindrance::Aliasing))
            }
            // Fused, interchanged, blocked or collapsed.
            25045 | 25444 | 25566 | 25567 => note(RemarkKind::Transformed),
            _ if text.to_lowercase().contains("loop was not vectorized") => {
                self.verdict = Some(Note::reason(at, &text, cause_of(number)));
                return;
            }
            _ => return,
        };
        if self.notes.len() < MOST_NOTES && !self.notes.contains(&detail) {
            self.notes.push(detail);
        }
    }

    fn decision(mut self) -> Option<Decision> {
        let verdict = self.verdict?;
        let mut fate = Fate::Vectorized;
        if verdict.kind != RemarkKind::Vectorized {
            fate = Fate::Scalar;
            // The length of vectors that were only considered.
            self.notes.retain(|it| it.kind != RemarkKind::Vectorized);
        }
        Some(Decision {
            notes: self.notes,
            ..Decision::new(Dialect::Intel, fate, verdict)
        })
    }
}

fn cause_of(number: u32) -> Option<Hindrance> {
    match number {
        15331 => Some(Hindrance::Reordering),
        15335 => Some(Hindrance::Cost),
        15520 | 15535 => Some(Hindrance::ControlFlow),
        15521 | 15523 => Some(Hindrance::TripCount),
        15527 | 15543 => Some(Hindrance::Call),
        _ => None,
    }
}
