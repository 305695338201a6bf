//! An address outlives what it names. Its page then shows the rest, and says what is gone.

use super::Page;
use crate::{
    model::{RunId, SeriesId, figures::listed},
    web::{App, comparing::CompareQuery, error::Result},
};
use std::fmt::Display;

impl Page {
    fn note_gone(&mut self, [one, many]: [&str; 2], ids: &[impl Display]) {
        let list = listed(ids.iter().map(ToString::to_string));
        self.omissions.extend(match ids.len() {
            0 => None,
            1 => Some(format!(
                "{one} {list} is gone: it was deleted, or never stored here."
            )),
            _ => Some(format!(
                "{many} {list} are gone: they were deleted, or never stored here."
            )),
        });
    }

    /// If none remains, all stay, so that the page is not found.
    pub(super) async fn remaining_runs(
        &mut self,
        app: &App,
        mut ids: Vec<RunId>,
    ) -> Result<Vec<RunId>> {
        let gone = app.store.gone_runs(&ids).await?;
        if gone.len() < ids.len() {
            self.note_gone(["Run", "Runs"], &gone);
            ids.retain(|id| !gone.contains(id));
        }
        Ok(ids)
    }

    pub(super) async fn remaining_series(
        &mut self,
        app: &App,
        mut ids: Vec<SeriesId>,
    ) -> Result<Vec<SeriesId>> {
        let gone = app.store.gone_series(&ids).await?;
        self.note_gone(["Series", "Series"], &gone);
        ids.retain(|id| !gone.contains(id));
        Ok(ids)
    }

    pub(super) async fn remaining(
        &mut self,
        app: &App,
        mut query: CompareQuery,
    ) -> Result<CompareQuery> {
        let asked = query.ids()?;
        let baseline = query
            .baseline
            .or(asked.first().copied())
            .filter(|it| asked.contains(it));
        let ids = self.remaining_runs(app, asked).await?;
        if baseline.is_some_and(|baseline| !ids.contains(&baseline)) {
            query.baseline = None;
            self.omissions
                .push("The baseline is gone, so the first of the rest stands in for it.".into());
        }
        query.runs = ids.iter().map(ToString::to_string).collect();
        Ok(query)
    }
}
