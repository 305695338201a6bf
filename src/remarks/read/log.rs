//! Picks the compilers' remarks out of whatever a build printed.

use super::{Form, folders::Folders, for_each_line, gcc, intel, llvm};
use crate::{
    import::patterns::patterns,
    remarks::{
        decision::{Decision, FunctionKey, Position},
        report::Report,
    },
};
use std::{
    borrow::Cow,
    io::{self, BufRead},
};

patterns! {
    COLOUR = r"\x1b\[[0-9;?]*[A-Za-z]";
    /// What CI services, Docker and ninja put before a line.
    STAMP = r"^(?:\u{feff}|(?:\d{4}-\d\d-\d\dT\S+|\[[^\]]*\]|#\d+ [\d.]+) )+";
    POSITION = r":[0-9]+:[0-9]+: ";
    LABEL = r"(?:missed|optimized|note|remark): ";
    /// In gcc's dumps: the name for people, then the linker's.
    FUNCTION = r"^;; Function .* \((\S+), funcdef_no=";
}

#[derive(Default)]
struct Log {
    folders: Folders,
    gcc: gcc::Reader,
    llvm: llvm::Reader,
    intel: intel::Reader,
    /// A remark of LLVM's that may go on in the next line.
    unfinished: Option<(Position, String)>,
    /// gcc prints a position and its message apart, so jobs tear each other's lines. This many
    /// positions still wait for their message, which may turn up behind another position.
    torn: usize,
    is_record: bool,
    decisions: Vec<Decision>,
}

pub fn read(input: impl BufRead, report: &mut Report) -> io::Result<Form> {
    let mut log = Log::default();
    for_each_line(input, |line| {
        // A progress line is written over.
        for part in plain(line).split('\r') {
            log.line(part, report);
        }
        log.hand_over(report);
    })?;
    log.finish_remark("");
    log.gcc.finish(&mut log.decisions);
    log.hand_over(report);
    Ok(if log.is_record {
        Form::Record
    } else {
        Form::Log
    })
}

fn plain(line: &str) -> Cow<'_, str> {
    let line = STAMP.find(line).map_or(line, |stamp| &line[stamp.end()..]);
    COLOUR.replace_all(line, "")
}

impl Log {
    fn line(&mut self, line: &str, report: &mut Report) {
        let position = POSITION.find(line);
        self.finish_remark(if position.is_none() { line } else { "" });
        let Some(position) = position else {
            self.torn = self.torn.saturating_sub(1);
            return self.other_line(line, report);
        };
        let rest = &line[position.end()..];
        let Some(label) = LABEL.find(rest) else {
            return;
        };
        let others = POSITION.find_iter(rest).count();
        let message = &rest[label.end()..];
        let file = &line[..position.start()];
        let is_gccs = label.as_str() != "remark: ";
        let is_torn = others > 0 || label.start() > 0 || LABEL.is_match(file);
        if is_gccs && (is_torn || self.torn > 0) {
            // A diagnostic's note may quote a position.
            if label.as_str() != "note: " {
                self.torn += others;
                report.garbled += 1;
            }
            return self.gcc.lose_track(&mut self.decisions);
        }
        let Some(at) = position_of(file, position.as_str()).filter(|_| label.start() == 0) else {
            return;
        };
        let open = self.folders.open();
        match label.as_str() {
            "missed: " => self.gcc.missed(at, message, open, &mut self.decisions),
            "optimized: " => self.gcc.optimized(at, message, open, &mut self.decisions),
            "remark: " => self.unfinished = Some((at, message.to_owned())),
            _ => (),
        }
    }

    fn finish_remark(&mut self, next_line: &str) {
        let Some((at, mut message)) = self.unfinished.take() else {
            return;
        };
        if !message.contains(" [-Rpass") && next_line.contains(" [-Rpass") {
            message = format!("{message}\n{next_line}");
        }
        let text = message.split(" [-Rpass").next().unwrap_or_default();
        if let Some(mut decision) = self.llvm.remark(at, text) {
            decision.open_folders = self.folders.open().clone();
            self.decisions.push(decision);
        }
    }

    fn other_line(&mut self, line: &str, report: &mut Report) {
        if let Some(found) = FUNCTION.find(line).and_then(|_| FUNCTION.captures(line)) {
            self.is_record = true;
            let function = Some(FunctionKey::of(&found[1]));
            self.gcc.begin_function(function, &mut self.decisions);
        } else if line.starts_with("remark: ") {
            // A loop without a position, whose reasons must not pass to the next.
            self.llvm.forget_reasons();
        } else if intel::is_of_report(line) {
            if let Some(mut decision) = self.intel.line(line) {
                self.is_record = true;
                decision.open_folders = self.folders.open().clone();
                self.decisions.push(decision);
            }
        } else {
            self.folders.line(line, report);
        }
    }

    fn hand_over(&mut self, report: &mut Report) {
        while let Some(decision) = self.decisions.pop() {
            report.add(decision);
        }
    }
}

/// `numbers` is like `:12:3: `.
fn position_of(file: &str, numbers: &str) -> Option<Position> {
    let (line, column) = numbers.trim_matches([':', ' ']).split_once(':')?;
    Some(Position::new(
        file.trim_start(),
        line.parse().ok()?,
        column.parse().ok()?,
    ))
}
