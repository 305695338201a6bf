//! How much the store holds, for the metrics.

use super::{Result, Store};

#[derive(sqlx::FromRow)]
pub struct Census {
    pub runs: i64,
    pub series: i64,
    pub database_bytes: i64,
    /// Each state that occurs, with its count.
    #[sqlx(json)]
    pub jobs: Vec<(String, i64)>,
}

impl Store {
    pub async fn census(&self) -> Result<Census> {
        let query = sqlx::query_as(
            "SELECT (SELECT count(*) FROM runs) AS runs, (SELECT count(*) FROM series) AS series,
                (SELECT page_count * page_size FROM pragma_page_count, pragma_page_size) \
                    AS database_bytes,
                (SELECT json_group_array(json_array(shown, count)) FROM (
                    SELECT iif(state = 'running' AND waiting IS NOT NULL, 'queued', state) \
                        AS shown, count(*) AS count
                    FROM jobs GROUP BY shown)) AS jobs",
        );
        Ok(query.fetch_one(&self.readers).await?)
    }
}
