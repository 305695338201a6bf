//! Reading series.

use super::{Filter, Kind, Result, Store};
use crate::model::{
    Labels, Series, SeriesId,
    api::{Listing, SeriesSummary, Stored},
};
use sqlx::types::Json;

impl Store {
    pub async fn list_series(&self, filter: &Filter) -> Result<Listing<SeriesSummary>> {
        self.list(
            Kind::Series,
            "unit, point_count",
            filter,
            |series: &SeriesSummary| series.id.0,
        )
        .await
    }

    pub async fn series(&self, id: SeriesId) -> Result<Stored<Series>> {
        self.many_series(&[id])
            .await?
            .unpack()?
            .pop()
            .ok_or_else(|| Kind::Series.missing(id.0))
    }

    /// Those that exist, in the order of `ids`.
    pub async fn many_series(&self, ids: &[SeriesId]) -> Result<PackedSeries> {
        let sql = "SELECT series.id, name, labels, parsed FROM json_each(?) AS asked \
            JOIN series ON series.id = asked.value ORDER BY asked.key";
        Ok(PackedSeries(
            sqlx::query_as(sql)
                .bind(Json(ids))
                .fetch_all(&self.readers)
                .await?,
        ))
    }

    /// Those of them that are not stored, or no longer.
    pub async fn gone_series(&self, ids: &[SeriesId]) -> Result<Vec<SeriesId>> {
        let query = sqlx::query_scalar(
            "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT id FROM series)",
        );
        Ok(query.bind(Json(ids)).fetch_all(&self.readers).await?)
    }

    /// A device's peak is the same in every project.
    pub async fn ceilings(&self) -> Result<PackedSeries> {
        let sql = "SELECT id, name, labels, parsed FROM series \
            WHERE parsed ->> 'role' = 'ceiling' ORDER BY id";
        Ok(PackedSeries(
            sqlx::query_as(sql).fetch_all(&self.readers).await?,
        ))
    }
}

/// Series still in JSON, so that the caller can decode them off the async threads.
pub struct PackedSeries(Vec<(i64, String, Json<Labels>, String)>);

impl PackedSeries {
    pub fn unpack(self) -> Result<Vec<Stored<Series>>> {
        let unpack = |(id, name, Json(labels), parsed): (i64, String, Json<Labels>, String)| {
            Ok(Stored {
                id,
                item: Series {
                    name,
                    labels,
                    ..serde_json::from_str(&parsed)?
                },
            })
        };
        self.0.into_iter().map(unpack).collect()
    }
}
