//! A project's corrections to the pairing of its loops.

use super::{Result, Store, StoreError};
use crate::model::{
    RunId,
    api::Stored,
    check,
    link::{Link, ProjectLink},
};
use sqlx::types::Json;

/// Every comparison applies them all.
const MOST_LINKS: usize = 1000;

impl Store {
    /// In the order in which they were made.
    pub async fn links(&self, project: &str) -> Result<Vec<Stored<ProjectLink>>> {
        let query = sqlx::query_as("SELECT id, link FROM links WHERE project = ? ORDER BY id");
        let rows: Vec<(i64, Json<Link>)> = query.bind(project).fetch_all(&self.readers).await?;
        Ok(rows
            .into_iter()
            .map(|(id, Json(link))| Stored {
                id,
                item: ProjectLink {
                    project: project.to_owned(),
                    link,
                },
            })
            .collect())
    }

    pub async fn links_of_run(&self, run: RunId) -> Result<Vec<Stored<ProjectLink>>> {
        let project = sqlx::query_scalar("SELECT project FROM runs WHERE id = ?")
            .bind(run)
            .fetch_optional(&self.readers)
            .await?;
        self.links(&project.unwrap_or_else(String::new)).await
    }

    pub async fn add_link(&self, new: ProjectLink) -> Result<Stored<ProjectLink>> {
        check::name("project", &new.project)?;
        let spots = new.link.spots();
        spots
            .iter()
            .try_for_each(|spot| check::name("file", spot.file_name()))?;
        if spots.iter().any(|spot| spot.line == 0)
            || matches!(spots[..], [from, to] if from.to_string() == to.to_string())
        {
            return Err(StoreError::Invalid(
                "a link needs lines from 1 on, and two places that differ".into(),
            ));
        }
        if self.links(&new.project).await?.len() >= MOST_LINKS {
            return Err(StoreError::Invalid(format!(
                "the limit is {MOST_LINKS} links a project"
            )));
        }
        let mut db = self.write().await?;
        let insert = sqlx::query_scalar(
            "INSERT INTO links (project, link) VALUES (?, ?) \
             ON CONFLICT DO UPDATE SET link = link RETURNING id",
        );
        let id = insert
            .bind(&new.project)
            .bind(Json(&new.link))
            .fetch_one(&mut *db)
            .await?;
        db.commit().await?;
        Ok(Stored { id, item: new })
    }

    pub async fn remove_link(&self, id: i64) -> Result<()> {
        let deleted = sqlx::query("DELETE FROM links WHERE id = ?")
            .bind(id)
            .execute(&self.writer)
            .await?;
        if deleted.rows_affected() == 0 {
            Err(StoreError::NotFound(format!("link {id}")))
        } else {
            Ok(())
        }
    }
}
