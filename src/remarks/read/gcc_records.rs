//! gcc's `-fsave-optimization-record`: a list of its version, its passes and a tree of messages.

use super::gcc;
use crate::{
    import::patterns::patterns,
    model::compiler::Release,
    remarks::{
        decision::{Decision, FunctionKey, Position},
        report::Report,
    },
};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, Error, IgnoredAny, SeqAccess, Visitor},
};
use std::{fmt, io::BufRead};

patterns! {
    START = r#"^\s*\[\s*\{\s*"(?:format|generator)""#;
}

#[derive(Deserialize)]
struct Header {
    generator: Generator,
}

#[derive(Deserialize)]
struct Generator {
    name: String,
    version: String,
}

#[derive(Deserialize)]
struct Record {
    kind: String,
    #[serde(default)]
    message: Vec<serde_json::Value>,
    location: Option<Location>,
    function: Option<String>,
    #[serde(default)]
    children: Vec<Record>,
}

#[derive(Deserialize)]
struct Location {
    file: Option<String>,
    line: u32,
    column: u32,
}

pub fn recognise(start: &[u8]) -> bool {
    START.is_match(&String::from_utf8_lossy(start))
}

pub fn read(input: impl BufRead, report: &mut Report) -> serde_json::Result<()> {
    let mut json = serde_json::Deserializer::from_reader(input);
    json.deserialize_seq(WholeFile(report))?;
    json.end()
}

struct WholeFile<'a>(&'a mut Report);

impl<'de> Visitor<'de> for WholeFile<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("gcc's optimisation record")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut parts: A) -> Result<(), A::Error> {
        let incomplete = || A::Error::custom("gcc's optimisation record lacks a part");
        let Header { generator } = parts.next_element()?.ok_or_else(incomplete)?;
        let Generator { name, version } = generator;
        self.0.compiler = Some(Release::read(&format!("{name} {version}")));
        let _passes: IgnoredAny = parts.next_element()?.ok_or_else(incomplete)?;
        let records = Records {
            report: self.0,
            reader: gcc::Reader::default(),
            function: None,
            is_past_first_try: false,
            decisions: Vec::new(),
        };
        parts.next_element_seed(records)?.ok_or_else(incomplete)
    }
}

/// Takes one record at a time.
struct Records<'a> {
    report: &'a mut Report,
    reader: gcc::Reader,
    function: Option<String>,
    /// gcc leaves many reasons blank here, and those for other vectors must not take their place.
    is_past_first_try: bool,
    decisions: Vec<Decision>,
}

impl<'de> DeserializeSeed<'de> for Records<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Records<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a list of records")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut records: A) -> Result<(), A::Error> {
        while let Some(record) = records.next_element::<Record>()? {
            if record.function != self.function {
                self.function.clone_from(&record.function);
                let function = self.function.as_deref().map(FunctionKey::of);
                self.reader.begin_function(function, &mut self.decisions);
            }
            self.is_past_first_try = false;
            self.take(&record, false);
            self.decisions.drain(..).for_each(|it| self.report.add(it));
        }
        self.reader.finish(&mut self.decisions);
        self.decisions.drain(..).for_each(|it| self.report.add(it));
        Ok(())
    }
}

impl Records<'_> {
    fn take(&mut self, record: &Record, is_nested: bool) {
        let text = record.text();
        self.is_past_first_try |= text.contains("failed with vector mode");
        let first_line = text.lines().next().unwrap_or_default();
        // After these two there is no second try, and the true reason follows further out.
        let is_final =
            text.starts_with("bad loop form") || text.contains("contains function calls");
        let is_skipped = is_nested && (self.is_past_first_try || is_final);
        let open = Default::default();
        let out = &mut self.decisions;
        match (record.kind.as_str(), record.position()) {
            ("success", Some(at)) => self.reader.optimized(at, first_line, &open, out),
            ("failure", Some(at)) if !is_skipped => {
                // As in a dump, all reasons come before the verdict.
                self.reader
                    .missed(at, &format!(" {first_line}"), &open, out);
            }
            _ => (),
        }
        for child in &record.children {
            self.take(child, true);
        }
    }
}

impl Record {
    fn text(&self) -> String {
        let words = self.message.iter().filter_map(|part| {
            let quoted = || part.get("stmt").or(part.get("expr"))?.as_str();
            part.as_str().or_else(quoted)
        });
        words.collect()
    }

    fn position(&self) -> Option<Position> {
        let location = self.location.as_ref()?;
        let file = location.file.as_ref()?;
        Some(Position::new(file, location.line, location.column))
    }
}
