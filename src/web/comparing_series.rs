//! Which benchmark series a request compares. The page and the API read it alike.

use super::{
    App, compute,
    error::{Result, WebError},
    query::id_list,
};
use crate::{
    analysis::benchmarks::{self, MAX_SERIES, SeriesComparison, Side},
    model::{
        ImportId, Series, SeriesId,
        api::{SeriesSummary, Stored},
        labels,
    },
    report::Format,
    store::Filter,
};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

const MOST_IMPORTS: usize = 20;
const MOST_TICKED: usize = 500;

#[derive(Debug, Clone, Default, Serialize, Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SeriesQuery {
    /// Ids of imports, with commas between them. The first is the baseline.
    #[serde(default)]
    pub imports: Vec<String>,
    /// Ids of series, instead. Those of one import make a side, and the first one's is the baseline.
    /// If all are of one import, each subject, such as a library, is a side.
    #[serde(default)]
    pub series: Vec<String>,
    /// `json` by default.
    #[param(inline)]
    pub format: Option<Format>,
    /// A few words at the top of the `html` file.
    pub note: Option<String>,
}

/// Series with what the list says of them.
pub struct LoadedSeries {
    pub summaries: Vec<SeriesSummary>,
    by_id: HashMap<i64, Series>,
}

impl SeriesQuery {
    pub async fn answer<T: Send + 'static>(
        &self,
        app: &App,
        render: impl FnOnce(SeriesComparison) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let summaries = self.summaries(app).await?;
        app.with_series(summaries, |loaded| {
            let mut sides = Vec::from_iter(loaded.by_import().into_iter().map(|(_, side)| side));
            if let [only] = &sides[..] {
                sides = benchmarks::one_side_each(&only.series);
            }
            if sides.len() < 2 {
                return Err(WebError::bad_request(
                    "choose two imports, or series of two, to compare",
                ));
            }
            render(benchmarks::compare(&sides).map_err(anyhow::Error::from)?)
        })
        .await
    }

    async fn summaries(&self, app: &App) -> Result<Vec<SeriesSummary>> {
        let missing = |text: String| WebError::new(StatusCode::NOT_FOUND, text);
        let limit = MAX_SERIES as u32 + 1;
        let mut summaries = Vec::new();
        for import in id_list::<ImportId>(&self.imports, "benchmark's import", MOST_IMPORTS)? {
            let own = app
                .store
                .list_series(&Filter {
                    import: Some(import),
                    limit,
                    ..Filter::default()
                })
                .await?;
            if own.items.is_empty() {
                return Err(missing(format!("there are no series of import {import}")));
            }
            // Some may have been stored before, with another import.
            summaries.extend(
                own.items
                    .into_iter()
                    .rev()
                    .map(|it| SeriesSummary { import, ..it }),
            );
        }
        let ids = id_list::<i64>(&self.series, "series", MOST_TICKED)?;
        if !ids.is_empty() {
            let filter = Filter {
                ids: ids.clone(),
                limit,
                ..Filter::default()
            };
            let mut ticked = app.store.list_series(&filter).await?.items;
            if let Some(id) = ids
                .iter()
                .find(|id| !ticked.iter().any(|it| it.id.0 == **id))
            {
                return Err(missing(format!("there is no series {id}")));
            }
            ticked.sort_by_key(|it| ids.iter().position(|id| *id == it.id.0));
            summaries.extend(ticked);
        }
        if summaries.len() > MAX_SERIES {
            return Err(WebError::bad_request(format!(
                "the limit is {MAX_SERIES} series at once"
            )));
        }
        Ok(summaries)
    }

    pub fn reversed(&self) -> Self {
        let reverse = |lists: &[String]| {
            let ids = Vec::from_iter(lists.iter().flat_map(|it| it.split(',')).rev());
            Vec::from_iter((!ids.is_empty()).then(|| ids.join(",")))
        };
        Self {
            imports: reverse(&self.imports),
            series: reverse(&self.series),
            ..Self::default()
        }
    }
}

impl App {
    /// `work` runs off the async threads.
    pub(super) async fn with_series<T: Send + 'static>(
        &self,
        summaries: Vec<SeriesSummary>,
        work: impl FnOnce(LoadedSeries) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let ids: Vec<SeriesId> = summaries.iter().map(|it| it.id).collect();
        let packed = self.store.many_series(&ids).await?;
        compute(move || {
            let unpacked = packed.unpack()?.into_iter();
            let by_id = unpacked.map(|Stored { id, item }| (id, item)).collect();
            work(LoadedSeries { summaries, by_id })
        })
        .await
    }
}

impl LoadedSeries {
    /// In the order of their first series, and named by their commit if they have one.
    pub fn by_import(&self) -> Vec<(ImportId, Side<'_>)> {
        let mut sides: Vec<(ImportId, Side)> = Vec::new();
        for summary in &self.summaries {
            let place = sides
                .iter()
                .position(|(import, _)| *import == summary.import)
                .unwrap_or(sides.len());
            if place == sides.len() {
                let title = match summary.labels.get(labels::COMMIT) {
                    Some(commit) => format!("{commit} (import {})", summary.import),
                    None => format!("import {}", summary.import),
                };
                sides.push((
                    summary.import,
                    Side {
                        title,
                        series: Vec::new(),
                    },
                ));
            }
            sides[place].1.series.extend(self.by_id.get(&summary.id.0));
        }
        sides
    }
}
