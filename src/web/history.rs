//! Reads what a history needs from the store.

use super::{App, Slot, error::Result};
use crate::{
    analysis::{
        history::{self, Gap, History, Subject},
        threads,
    },
    model::{Audience, excerpt::Excerpt, link::Link},
    store::Filter,
};
use std::{collections::BTreeSet, sync::Arc};

pub const MOST_RUNS: u32 = 1000;
/// Of the loops in the files that are read: about a million.
const MOST_BYTES: u64 = 256 << 20;
/// How often a loop is followed into another file.
const MOST_MOVES: usize = 8;
/// Each gap that is looked into means reading two runs whole.
const GAPS_TRIED: usize = 3;

pub struct HistoryRequest {
    pub filter: Filter,
    pub links: Vec<Link>,
    pub subject: Option<Subject>,
    /// The label along the axis.
    pub by: Option<String>,
    pub audience: Audience,
}

pub struct LoadedHistory {
    /// In order.
    pub excerpts: Vec<Excerpt>,
    pub history: History,
    pub label_keys: BTreeSet<String>,
    /// How many runs lack the label along the axis.
    pub without_label: usize,
    /// There are older runs, past the limits.
    pub is_cut: bool,
}

impl App {
    /// Only the loop's file is read of each run. Where the loop is lost, the two runs on either
    /// side are compared whole, and if it went to another file, that one is read too.
    pub(super) async fn history(&self, request: Arc<HistoryRequest>) -> Result<LoadedHistory> {
        let mut files = request.files();
        for _ in 0..MOST_MOVES {
            let loaded = self.history_in(&files, request.clone()).await?;
            let known = files.len();
            for gap in loaded.history.gaps.iter().take(GAPS_TRIED) {
                files.extend(self.file_across(gap.clone(), request.clone()).await?);
            }
            if files.len() == known {
                return Ok(loaded);
            }
        }
        self.history_in(&files, request).await
    }

    async fn history_in(
        &self,
        files: &BTreeSet<String>,
        request: Arc<HistoryRequest>,
    ) -> Result<LoadedHistory> {
        let selection = self
            .store
            .select_excerpts(&request.filter, files, MOST_BYTES)
            .await?;
        let is_cut = selection.is_cut;
        let slot = Slot::to_compute(selection.bytes).await?;
        let packed = self.store.excerpts(selection).await?;
        slot.run(move || {
            let unpacked = threads::each(packed.len(), |run| packed.unpack(run, request.audience));
            let mut excerpts = unpacked
                .into_iter()
                .collect::<std::result::Result<Vec<_>, _>>()?;
            let label_keys: BTreeSet<&String> = excerpts
                .iter()
                .flat_map(|it| it.run.item.labels.keys())
                .collect();
            let label_keys = label_keys.into_iter().cloned().collect();
            history::sort(&mut excerpts, request.by.as_deref());
            let history = History::of(
                &excerpts,
                &request.links,
                request.subject.as_ref(),
                request.by.as_deref(),
            );
            // The page shows only the runs, so the loops need not outlive the slot.
            excerpts
                .iter_mut()
                .for_each(|excerpt| excerpt.run.item.loops = Vec::new());
            Ok(LoadedHistory {
                without_label: packed.len() - excerpts.len(),
                excerpts,
                history,
                label_keys,
                is_cut,
            })
        })
        .await
    }

    async fn file_across(&self, gap: Gap, request: Arc<HistoryRequest>) -> Result<Option<String>> {
        let ids = [gap.having, gap.lacking];
        let slot = Slot::to_compute(self.store.size_of(&ids).await?.bytes).await?;
        let packed = self.store.runs(&ids).await?;
        slot.run(move || {
            let having = packed[0].unpack(request.audience)?;
            Ok(gap.file_in(
                &having,
                &packed[1].unpack(request.audience)?,
                &request.links,
            ))
        })
        .await
    }
}

impl HistoryRequest {
    /// The loop's file, and those that links tie to it.
    fn files(&self) -> BTreeSet<String> {
        let mut files =
            BTreeSet::from_iter(self.subject.iter().map(|subject| subject.spot.file_name()));
        loop {
            let known = files.len();
            for ends in self.links.iter().filter_map(Link::ends) {
                if ends.iter().any(|spot| files.contains(spot.file_name())) {
                    files.extend(ends.map(|spot| spot.file_name()));
                }
            }
            if files.len() == known {
                return files.into_iter().map(str::to_owned).collect();
            }
        }
    }
}
