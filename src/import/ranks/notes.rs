//! The ranks' labels and warnings, each said once for the job.

use crate::model::{
    Run, WarningKind,
    figures::{listed, shortened},
    labels,
    ranks::ranges,
};
use std::collections::{BTreeMap, BTreeSet};

const MOST_VALUES: usize = 4;
const MOST_WARNINGS: usize = 100;

#[derive(Default)]
pub struct Notes {
    labels: BTreeMap<String, Values>,
    /// By their words without the figures.
    warnings: BTreeMap<String, Said>,
    /// Those past the most that are kept.
    further_warnings: usize,
}

#[derive(Default)]
struct Values {
    /// The lowest few.
    distinct: BTreeSet<String>,
    ranks: usize,
}

struct Said {
    kind: WarningKind,
    /// As the lowest rank has it.
    text: String,
    ranks: BTreeSet<u32>,
}

impl Notes {
    pub fn add(&mut self, rank: u32, run: &mut Run) {
        for (key, value) in std::mem::take(&mut run.labels) {
            let values = self.labels.entry(key).or_default();
            values.ranks += 1;
            values.distinct.insert(value);
            if values.distinct.len() > MOST_VALUES {
                values.distinct.pop_last();
            }
        }
        run.fill_in_kinds();
        let kinds = std::mem::take(&mut run.warning_kinds).into_iter();
        for (text, kind) in run
            .warnings
            .drain(..)
            .zip(kinds.chain([WarningKind::Other].into_iter().cycle()))
        {
            let words = text.replace(|letter: char| letter.is_ascii_digit() || letter == '.', "");
            if self.warnings.len() >= MOST_WARNINGS && !self.warnings.contains_key(&words) {
                self.further_warnings += 1;
                continue;
            }
            let said = self.warnings.entry(words).or_insert_with(|| Said {
                kind,
                text: String::new(),
                ranks: BTreeSet::new(),
            });
            said.ranks.insert(rank);
            if said.ranks.first() == Some(&rank) {
                said.text = text;
            }
        }
    }

    /// A label stands only if it holds for all ranks. `all_ranks` includes the missing ones.
    pub fn fill(self, run: &mut Run, all_ranks: usize) {
        for (key, Values { distinct, ranks }) in self.labels {
            let is_of_memory = key == labels::MEMORY || key == labels::PLACEMENT;
            let values = Vec::from_iter(distinct);
            if is_of_memory && ranks < all_ranks {
                let text = "Not every rank was seen in one kind of memory, so the run has no memory label.";
                run.warn(WarningKind::Placement.saying(text));
            } else if values.len() == 1 || key == labels::PLACEMENT {
                run.labels.insert(key, values.join("; "));
            } else {
                let values = listed(values.iter().map(|value| shortened(value, 80)));
                let text =
                    format!("The ranks differ in {key} ({values}), so the run has no such label.");
                run.warn(WarningKind::Ranks.saying(text));
            }
        }
        for Said { kind, text, ranks } in self.warnings.into_values() {
            let first = ranks.first().copied().unwrap_or(0);
            run.warn(kind.saying(match ranks.len() {
                1 => format!("Rank {first}: {text}"),
                count if count == all_ranks => format!("All ranks, such as {first}: {text}"),
                _ => format!("Ranks {}, such as {first}: {text}", ranges(ranks)),
            }));
        }
        if self.further_warnings > 0 {
            let text = format!(
                "The ranks' files have {} further warnings.",
                self.further_warnings
            );
            run.warn(WarningKind::Ranks.saying(text));
        }
    }
}
