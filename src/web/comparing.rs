//! From a query to a comparison, for the page and the API alike.

use super::{
    App, Slot,
    error::{Result, WebError},
    query::{given, id_list},
};
use crate::{
    analysis::{self, Comparison, MAX_COMPARED_RUNS, Row, Sort, Study, View, threads},
    model::{Audience, RunId, figures, metric::Metric},
    report::Format,
};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;
use tokio::sync::oneshot;

/// The stored size of the runs of one comparison, with their assembly and source.
const MOST_BYTES: u64 = 512 << 20;

#[derive(Debug, Clone, Default, Serialize, Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct CompareQuery {
    /// Run ids, separated by commas.
    #[serde(default)]
    #[param(value_type = String, required = true, example = "1,2")]
    pub runs: Vec<String>,
    /// One of `runs`; the first by default.
    #[param(value_type = Option<i64>)]
    pub baseline: Option<RunId>,
    /// The figure that the cells of a table show. JSON has them all.
    #[param(inline)]
    pub metric: Option<Metric>,
    /// Keeps the rows whose file:line, function or module holds every one of these words.
    pub filter: Option<String>,
    #[param(inline)]
    pub sort: Option<Sort>,
    /// The label by which a table's columns are grouped.
    pub group: Option<String>,
    /// The run that the steps from the baseline lead to, on the page and in the HTML file.
    #[param(value_type = Option<i64>)]
    pub explain: Option<RunId>,
    /// JSON by default.
    #[param(inline)]
    pub format: Option<Format>,
    /// Whether the HTML file holds the hot loops' source.
    pub source: Option<bool>,
    /// A few words for whoever gets the HTML file, shown at its top.
    pub note: Option<String>,
}

impl CompareQuery {
    pub fn ids(&self) -> Result<Vec<RunId>> {
        id_list(&self.runs, "run", MAX_COMPARED_RUNS)
    }

    /// With its runs as one list and its baseline stated, for links.
    pub fn tidied(&self, comparison: &Comparison) -> Self {
        let ids: Vec<String> = comparison
            .runs
            .iter()
            .map(|run| run.id.to_string())
            .collect();
        Self {
            runs: vec![ids.join(",")],
            baseline: Some(comparison.baseline),
            note: None,
            ..self.clone()
        }
    }

    pub fn view(&self) -> View {
        View {
            metric: self.metric.unwrap_or_default(),
            filter: self.filter.clone().unwrap_or_default(),
            sort: self.sort.unwrap_or_default(),
            group: given(&self.group),
        }
    }

    /// Compares, and hands the result to `present` on the same worker thread.
    pub async fn answer<T: Send + 'static>(
        &self,
        app: &App,
        audience: Audience,
        present: impl FnOnce(&Study, Comparison) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let ids = self.ids()?;
        let baseline = self.baseline.or(ids.first().copied());
        let baseline = baseline
            .ok_or_else(|| WebError::bad_request("name the runs to compare, as in runs=1,2"))?;
        let position = ids.iter().position(|id| *id == baseline);
        let position = position.ok_or_else(|| {
            WebError::bad_request(format!("the baseline {baseline} is not among the runs"))
        })?;
        let slot = app.slot_for_runs(&ids).await?;
        let (packed, links) =
            tokio::try_join!(app.store.runs(&ids), app.store.links_of_run(baseline))?;
        // No reader need wait for thousands of loops to be freed.
        let (reply, answer) = oneshot::channel();
        let compare = move || {
            let links: Vec<_> = links.into_iter().map(|stored| stored.item.link).collect();
            let runs = Vec::from_iter(packed.iter().map(|_| OnceLock::new()));
            let unpack = |index: usize| {
                let run = packed[index].unpack(audience);
                run.map(|run| runs[index].get_or_init(|| run))
            };
            let study = Study::reading(packed.len(), unpack, position, &links)?;
            drop(packed);
            reply.send(present(&study, study.comparison())).ok();
            Ok(())
        };
        tokio::select! {
            Ok(answer) = answer => answer,
            Err(error) = slot.run(|| threads::shared(compare)) => Err(error),
        }
    }
}

impl App {
    /// Refuses runs that are too large together, before they are read.
    pub(super) async fn slot_for_runs(&self, ids: &[RunId]) -> Result<Slot> {
        let size = self.store.size_of(ids).await?;
        if ids.len() > 1 {
            analysis::check_loop_count(size.loops as usize).map_err(anyhow::Error::new)?;
        }
        if ids.len() > 1 && size.bytes > MOST_BYTES {
            let [size, limit] = [size.bytes, MOST_BYTES].map(|bytes| figures::bytes(bytes as f64));
            let detail =
                format!("these runs take {size}; the limit is {limit} at once, so choose fewer");
            return Err(WebError::new(StatusCode::UNPROCESSABLE_ENTITY, detail));
        }
        Slot::to_compute(size.bytes).await
    }
}

pub fn find_row<'a>(comparison: &'a Comparison<'a>, key: &str) -> Result<&'a Row<'a>> {
    let missing = || {
        WebError::new(
            StatusCode::NOT_FOUND,
            format!("these runs have no loop {key}"),
        )
    };
    comparison.row(key).ok_or_else(missing)
}
