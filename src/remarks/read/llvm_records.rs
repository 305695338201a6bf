//! LLVM's `-fsave-optimization-record`: one YAML document for each remark.

use super::{for_each_line, llvm};
use crate::{
    import::patterns::patterns,
    remarks::{
        decision::{FunctionKey, Position},
        report::Report,
    },
};
use saphyr_parser::{Event, Parser};
use std::io::{self, BufRead};

const MOST_DOCUMENT_BYTES: usize = 4 << 20;

patterns! {
    START = r"^\u{feff}?\s*--- !(?:Passed|Missed|Analysis|Failure)";
    /// A remark that is always shown has no pass.
    WANTED_PASS = "^Pass: +(?:''|loop-(?:vectorize|interchange|distribute|unroll-and-jam)|slp-)";
}

#[derive(Default)]
struct Record {
    file: Option<String>,
    line: u32,
    column: u32,
    function: String,
    text: String,
}

#[derive(Default)]
struct Documents {
    reader: llvm::Reader,
    function: String,
    /// `None` within one that is of no use. Most are, and are not parsed.
    text: Option<String>,
    is_missed: bool,
}

pub fn recognise(start: &[u8]) -> bool {
    START.is_match(&String::from_utf8_lossy(start))
}

pub fn read(input: impl BufRead, report: &mut Report) -> io::Result<()> {
    let mut documents = Documents::default();
    for_each_line(input, |line| documents.line(line, report))?;
    report.garbled += usize::from(documents.text.is_some());
    Ok(())
}

impl Documents {
    fn line(&mut self, line: &str, report: &mut Report) {
        if let Some(kind) = line.trim_start_matches('\u{feff}').strip_prefix("--- !") {
            self.is_missed = kind == "Missed";
            let unfinished = self.text.replace(String::new());
            report.garbled += usize::from(unfinished.is_some());
        } else if let Some(text) = &mut self.text {
            let is_on_slp = self.is_missed && line.ends_with("slp-vectorizer");
            if line.starts_with("Pass:") && (is_on_slp || !WANTED_PASS.is_match(line)) {
                self.text = None;
            } else if line == "..." {
                match self.text.take().as_deref().and_then(Record::parse) {
                    Some(record) => self.take(record, report),
                    None => report.garbled += 1,
                }
            } else if text.len() < MOST_DOCUMENT_BYTES {
                text.push_str(line);
                text.push('\n');
            }
        }
    }

    fn take(&mut self, record: Record, report: &mut Report) {
        if record.function != self.function {
            self.reader.forget_reasons();
            self.function = record.function;
        }
        let Some(file) = record.file else {
            return self.reader.forget_reasons();
        };
        let at = Position::new(&file, record.line, record.column);
        if let Some(mut decision) = self.reader.remark(at, &record.text) {
            decision.function = Some(FunctionKey::of(&self.function));
            report.add(decision);
        }
    }
}

/// A mapping or a list that the parser is in.
enum Open {
    Mapping { key: Option<String> },
    List,
}

impl Record {
    fn parse(document: &str) -> Option<Self> {
        let mut record = Self::default();
        let mut open: Vec<Open> = Vec::new();
        for event in Parser::new_from_str(document) {
            let (event, _) = event.ok()?;
            match event {
                Event::MappingStart(..) => {
                    open.push(Open::Mapping { key: None });
                    continue;
                }
                Event::SequenceStart(..) => {
                    open.push(Open::List);
                    continue;
                }
                Event::MappingEnd | Event::SequenceEnd => drop(open.pop()),
                Event::Scalar(text, ..) => {
                    if let Some(Open::Mapping { key: key @ None }) = open.last_mut() {
                        *key = Some(text.into_owned());
                        continue;
                    }
                    record.set(&open, &text)?;
                }
                _ => continue,
            }
            // A value has ended, so a key comes next.
            if let Some(Open::Mapping { key }) = open.last_mut() {
                *key = None;
            }
        }
        (!record.function.is_empty()).then_some(record)
    }

    fn set(&mut self, open: &[Open], value: &str) -> Option<()> {
        let keys = open.iter().filter_map(|it| match it {
            Open::Mapping { key } => key.as_deref(),
            Open::List => None,
        });
        match Vec::from_iter(keys)[..] {
            ["Function"] => self.function = value.to_owned(),
            ["DebugLoc", "File"] => self.file = Some(value.to_owned()),
            ["DebugLoc", "Line"] => self.line = value.parse().ok()?,
            ["DebugLoc", "Column"] => self.column = value.parse().ok()?,
            ["Args", _] => self.text.push_str(value),
            _ => (),
        }
        Some(())
    }
}
