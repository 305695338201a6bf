//! Reading series.

use super::{Filter, Kind, Result, Store};
use crate::model::{
    Labels, Series, SeriesId,
    api::{Listing, SeriesSummary, Stored},
};
use sqlx::types::Json;

impl Store {
    pub async fn list_series(&self, filter: &Filter) -> Result<Listing<SeriesSummary>> {
        self.list(Kind::Series, "unit, point_count", filter, |series: &SeriesSummary| series.id.0).await
    }

    pub async fn series(&self, id: SeriesId) -> Result<Stored<Series>> {
        let query = sqlx::query_as("SELECT name, labels, parsed FROM series WHERE id = ?");
        let found: Option<(String, Json<Labels>, Json<Series>)> = query.bind(id).fetch_optional(&self.readers).await?;
        let (name, Json(labels), Json(parsed)) = found.ok_or_else(|| Kind::Series.missing(id.0))?;
        Ok(Stored { id: id.0, item: Series { name, labels, ..parsed } })
    }
}
