//! MAQAO's compare page flattened to text: a heading and a pipe table for each source loop.
//!
//! The flattening drops empty cells, so only in a full row does position give the run; `owners`
//! works out the rest.

mod clues;
mod owners;
mod page;

use super::{Format, ImportError, Source, limits::Tally};
use crate::model::{Document, Loop, Run, Warning, WarningKind, figures, timing::Rounding};
use owners::Strand;
use page::{Block, TextPage};
use std::collections::BTreeMap;

pub const FORMAT: Format = Format {
    name: "MAQAO's compare page as text",
    recognise: page::recognise,
    parse,
};

/// A block in which some loops may or may not belong to a run.
#[derive(Clone)]
struct Doubt<'a> {
    block: &'a Block,
    loops: usize,
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let TextPage { run_names, blocks } = page::read(source)?;
    let rounding = Rounding::of(blocks.iter().flat_map(|block| block.rows.iter().flatten()));
    let strands = owners::solve(&blocks, run_names.len(), rounding);
    let mut runs: Vec<Run> = run_names
        .into_iter()
        .map(|name| Run {
            name,
            time_resolution_s: Some(rounding.time_s),
            ..Run::default()
        })
        .collect();
    let mut doubts = vec![Vec::new(); runs.len()];
    let mut tally = Tally::default();
    for (block, strands) in blocks.iter().zip(&strands) {
        let in_doubt = unsettled_loops_by_run(strands);
        for (&run, &loops) in &in_doubt {
            doubts[run].push(Doubt { block, loops });
        }
        for strand in strands {
            let suspect = suspicion(block, strand, in_doubt.contains_key(&strand.owner), &runs);
            for &asm in &strand.loops {
                let asm = Loop {
                    suspect: suspect.clone(),
                    ..asm.clone()
                };
                tally.add_loop(&asm);
                tally.check(source.path)?;
                runs[strand.owner].loops.push(asm);
            }
        }
    }
    let mut asides = Vec::new();
    for (run, doubts) in runs.iter_mut().zip(doubts) {
        // Loops without a source line get no verdict anyway, so they earn the run no mark.
        if doubts.iter().any(|doubt| doubt.block.file.is_some()) {
            run.warn(doubt_warning(&doubts));
        } else if !doubts.is_empty() {
            asides.push(format!("{}: {}", run.name, doubt_warning(&doubts).text));
        }
    }
    Ok(Document {
        warnings: asides,
        ..Document::of_runs(runs)
    })
}

fn unsettled_loops_by_run(strands: &[Strand]) -> BTreeMap<usize, usize> {
    let mut counts = BTreeMap::new();
    for strand in strands.iter().filter(|strand| !strand.is_settled()) {
        for &run in &strand.candidates {
            *counts.entry(run).or_default() += strand.loops.len();
        }
    }
    counts
}

fn suspicion(block: &Block, strand: &Strand, run_in_doubt: bool, runs: &[Run]) -> Option<String> {
    if !strand.is_settled() {
        let others = strand
            .candidates
            .iter()
            .filter(|run| **run != strand.owner)
            .take(5)
            .map(|run| runs[*run].name.as_str());
        Some(format!(
            "The flattened page does not settle this loop's run; it could belong to {}.",
            others.collect::<Vec<_>>().join(" or ")
        ))
    } else {
        // Loops without a location are never added up, so a missing neighbour takes nothing from
        // them.
        (run_in_doubt && block.file.is_some()).then(|| {
            "The flattened page does not settle whether this run has further loops here.".to_owned()
        })
    }
}

fn doubt_warning(doubts: &[Doubt]) -> Warning {
    const MOST_NAMED: usize = 8;
    let mut titles: Vec<String> = doubts
        .iter()
        .take(MOST_NAMED)
        .map(|doubt| doubt.block.title.clone())
        .collect();
    if doubts.len() > MOST_NAMED {
        titles.push(format!("{} more", doubts.len() - MOST_NAMED));
    }
    let loops = figures::counted(doubts.iter().map(|doubt| doubt.loops).sum(), "loop");
    let harm = if doubts.iter().all(|doubt| doubt.block.file.is_none()) {
        "No loop with a source line is affected"
    } else {
        "Those source loops get no verdict"
    };
    WarningKind::Inferred.saying(format!(
        "The flattened page drops empty cells, and its clues do not settle whether {loops} under \
         {} belong to this run. {harm}.",
        figures::listed(titles)
    ))
}
