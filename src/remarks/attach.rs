//! Gives the loops of one binary their remarks.

use super::{
    choice::{Candidate, Choice, Shortcoming, Subject},
    doubts::{Doubt, Doubts},
    on_file::{Found, OnFile, Standing},
    paths::Units,
    report::Report,
    source_lines::Sources,
};
use crate::{
    binary::{Binary, Footprint, Statement},
    model::{Loop, remark::RemarkKind},
};
use std::{
    collections::{BTreeSet, HashMap},
    time::SystemTime,
};

/// From this vectorization ratio on, an assembly loop counts as vector code.
const VECTOR_LOOP_PCT: f64 = 75.0;
/// From this coverage on, a missing reason is worth a warning.
const HOT_PCT: f64 = 5.0;
/// How far above its loop a directive may begin.
const DIRECTIVE_LINES: u32 = 50;

struct Matcher<'a> {
    reports: &'a [Report],
    units: Units,
    built: Option<SystemTime>,
    sources: Sources,
    on_files: HashMap<String, OnFile<'a>>,
}

/// The decisions that lie in one loop.
#[derive(Default)]
struct Gathered<'a> {
    candidates: Vec<Candidate<'a>>,
    /// Why others were left out.
    doubts: Vec<Doubt>,
    /// None of the candidates is known to be of the build that ran.
    may_be_of_other_build: bool,
    is_older_than_build: bool,
}

pub fn to_loops_of(binary: &Binary, loops: &mut [Loop], reports: &[Report], doubts: &mut Doubts) {
    let mut matcher = Matcher {
        reports,
        units: Units::of(&binary.units()),
        built: binary.modified(),
        sources: Sources::default(),
        on_files: HashMap::new(),
    };
    let footprints = binary.footprints(loops);
    let mut contradicted = BTreeSet::new();
    let mut chosen = Vec::new();
    for footprint in &footprints {
        let file = &footprint.statement.file;
        let own = || footprint.loops.iter().map(|position| &loops[*position]);
        let is_vector = |asm: &Loop| {
            asm.vec_ratio_pct.is_some_and(|it| it >= VECTOR_LOOP_PCT)
                && !asm.level.is_some_and(|level| level.has_nested_loops())
        };
        let subject = Subject {
            footprint,
            is_vector_loop: own().any(is_vector),
        };
        let gathered = matcher.gather(footprint);
        let Choice {
            mut remarks,
            shortcoming,
        } = subject.choose(gathered.candidates);
        let is_hot = own().filter_map(|asm| asm.coverage_pct).sum::<f64>() >= HOT_PCT;
        let is_explained = remarks.iter().any(|it| it.kind == RemarkKind::Transformed);
        match shortcoming.filter(|_| gathered.may_be_of_other_build) {
            // A header's loop may have remarks on other kernels alone.
            Some(Shortcoming::IsScalar) if footprint.driver.is_none() => {
                contradicted.insert(file);
            }
            Some(Shortcoming::IsVector) if gathered.is_older_than_build && !is_explained => {
                // A scalar loop that copies complex numbers or structures looks the same.
                if is_hot {
                    doubts.note(Doubt::Contradicted, file);
                }
                remarks.clear();
            }
            Some(Shortcoming::NoReason) if is_hot => doubts.note(Doubt::NoReason, file),
            _ => (),
        }
        if remarks.is_empty() {
            for doubt in gathered.doubts {
                doubts.note(doubt, file);
            }
        }
        chosen.push((footprint, remarks));
    }
    for (footprint, remarks) in chosen {
        let file = &footprint.statement.file;
        if contradicted.contains(file) {
            doubts.note(Doubt::Contradicted, file);
        } else if !remarks.is_empty() {
            for position in &footprint.loops {
                loops[*position].remarks.clone_from(&remarks);
            }
        }
    }
}

impl<'a> Matcher<'a> {
    fn gather(&mut self, footprint: &Footprint) -> Gathered<'a> {
        let mut gathered = Gathered::default();
        self.gather_in(&footprint.statement, false, footprint, &mut gathered);
        if let Some(driver) = &footprint.driver {
            self.gather_in(driver, true, footprint, &mut gathered);
        }
        gathered
    }

    fn gather_in(
        &mut self,
        statement: &Statement,
        is_driver: bool,
        footprint: &Footprint,
        gathered: &mut Gathered<'a>,
    ) {
        let file = &statement.file;
        let gather = || OnFile::gather(file, self.reports, &self.units, &mut self.sources);
        let on_file = self.on_files.entry(file.clone()).or_insert_with(gather);
        gathered
            .doubts
            .extend(on_file.is_outdated().then_some(Doubt::Outdated));
        let first = statement.lines.start().saturating_sub(DIRECTIVE_LINES);
        for found in on_file.within(first..=*statement.lines.end()) {
            let Some(candidate) = Candidate::in_statement(found.decision, statement, is_driver)
            else {
                continue;
            };
            if let Some(doubt) = doubt_of(found, footprint) {
                gathered.doubts.push(doubt);
                continue;
            }
            let written = found.report.written;
            gathered.may_be_of_other_build |= written.is_some();
            gathered.is_older_than_build |= written.is_some() && written < self.built;
            gathered.candidates.push(candidate);
        }
    }
}

fn doubt_of(found: Found, footprint: &Footprint) -> Option<Doubt> {
    if let Some(builder) = &footprint.compiler
        && let Some(family) = builder.family
    {
        let dialect = found.decision.dialect;
        let speaker = found.report.compiler.as_ref();
        if !dialect.is_spoken_by(family) || speaker.is_some_and(|it| !it.is_same_as(builder)) {
            return Some(Doubt::OtherCompiler {
                speaker: speaker.map_or(dialect.name(), |it| &it.text).to_owned(),
                builder: builder.text.clone(),
            });
        }
    }
    match found.standing {
        Standing::Ambiguous => Some(Doubt::Ambiguous),
        Standing::Outdated => Some(Doubt::Outdated),
        Standing::Sound => footprint.is_edited.then_some(Doubt::Outdated),
    }
}
