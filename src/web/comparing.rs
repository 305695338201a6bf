//! From a query to a comparison, for the page and the API alike.

use super::{
    App, Turn,
    error::{Result, WebError},
    query::{given, id_list},
};
use crate::{
    analysis::{Comparison, MAX_COMPARED_RUNS, Metric, Sort, Study, View, threads},
    model::RunId,
    report::Format,
};
use serde::{Deserialize, Serialize};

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
    /// JSON by default.
    #[param(inline)]
    pub format: Option<Format>,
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
        let turn = Turn::to_compute().await?;
        let packed = app.store.runs(&ids).await?;
        let links = app.store.links(&packed[position].project).await?;
        turn.run(move || {
            let runs = threads::each(packed.len(), |run| packed[run].unpack());
            let runs = runs
                .into_iter()
                .collect::<std::result::Result<Vec<_>, _>>()?;
            let links: Vec<_> = links.into_iter().map(|stored| stored.item.link).collect();
            let answer = Study::new(&runs, position, &links)
                .map(|study| present(&study, study.comparison()));
            threads::drop_later(runs);
            answer?
        })
        .await
    }
}
