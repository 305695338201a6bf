//! Replacing what was parsed from an import's originals, while ids and edits stay.

use super::{Kind, NewImport, Result, Store, StoreError, receipts::receipt};
use crate::model::{
    ImportId, Labels,
    api::{Edit, Listing, Receipt},
};
use sqlx::{AssertSqlSafe, SqliteConnection, types::Json};

/// An upload as it arrived.
pub struct Originals {
    pub project: Option<String>,
    pub labels: Labels,
    pub files: Vec<(String, Vec<u8>)>,
}

#[derive(sqlx::FromRow)]
struct Known {
    id: i64,
    position: i64,
    parsed_name: String,
    #[sqlx(json)]
    edit: Edit,
}

impl Store {
    pub async fn list_imports(&self, before: Option<i64>, limit: u32) -> Result<Listing<Receipt>> {
        let mut db = self.readers.begin().await?;
        let ids =
            sqlx::query_scalar("SELECT id FROM imports WHERE id < ? ORDER BY id DESC LIMIT ?");
        let ids: Vec<ImportId> = ids
            .bind(before.unwrap_or(i64::MAX))
            .bind(limit + 1)
            .fetch_all(&mut *db)
            .await?;
        let mut items = Vec::new();
        for id in ids.iter().take(limit as usize) {
            items.push(receipt(&mut db, *id).await?);
        }
        Ok(Listing {
            next: items
                .last()
                .filter(|_| ids.len() > items.len())
                .map(|last| last.id.to_string()),
            items,
        })
    }

    pub async fn originals(&self, id: ImportId) -> Result<Originals> {
        let mut db = self.readers.begin().await?;
        let given = sqlx::query_as("SELECT project, labels FROM imports WHERE id = ?")
            .bind(id)
            .fetch_optional(&mut *db)
            .await?;
        let (project, Json(labels)) =
            given.ok_or_else(|| StoreError::NotFound(format!("import {id}")))?;
        let files =
            sqlx::query_as("SELECT path, bytes FROM originals WHERE import = ? ORDER BY position");
        Ok(Originals {
            project,
            labels,
            files: files.bind(id).fetch_all(&mut *db).await?,
        })
    }

    pub async fn replace_import(&self, id: ImportId, fresh: &NewImport) -> Result<Receipt> {
        let mut db = self.write().await?;
        let counts = sqlx::query_as("SELECT run_count, series_count FROM imports WHERE id = ?")
            .bind(id)
            .fetch_optional(&mut *db)
            .await?;
        let (runs_before, series_before): (u32, u32) =
            counts.ok_or_else(|| StoreError::NotFound(format!("import {id}")))?;
        let mut warnings = fresh.warnings.clone();
        for (kind, before) in [(Kind::Run, runs_before), (Kind::Series, series_before)] {
            warnings.extend(replace(&mut db, kind, id, fresh, before as usize).await?);
        }
        let update = sqlx::query(
            "UPDATE imports SET warnings = ?, tuning = ?, run_count = ?, series_count = ? \
             WHERE id = ?",
        )
        .bind(Json(warnings))
        .bind(&fresh.tuning);
        update
            .bind(fresh.names(Kind::Run).len() as i64)
            .bind(fresh.names(Kind::Series).len() as i64)
            .bind(id)
            .execute(&mut *db)
            .await?;
        let receipt = receipt(&mut db, id).await?;
        db.commit().await?;
        Ok(receipt)
    }
}

/// Returns a warning for each item that today's parser no longer finds, which is kept as it was.
async fn replace(
    db: &mut SqliteConnection,
    kind: Kind,
    import: ImportId,
    fresh: &NewImport,
    count_before: usize,
) -> Result<Vec<String>> {
    let table = kind.table();
    let names = fresh.names(kind);
    let sql = format!(
        "SELECT id, position, parsed_name, edit FROM {table} WHERE import = ? ORDER BY position"
    );
    let known: Vec<Known> = sqlx::query_as(AssertSqlSafe(sql))
        .bind(import)
        .fetch_all(&mut *db)
        .await?;
    // Out of the way of the unique positions. What stays negative has no place in the new reading.
    sqlx::query(AssertSqlSafe(format!(
        "UPDATE {table} SET position = -id WHERE import = ?"
    )))
    .bind(import)
    .execute(&mut *db)
    .await?;
    let is_same_list = names.len() == count_before;
    let mut warnings = Vec::new();
    let places = match_up(&known, &names, is_same_list);
    for (item, place) in known.into_iter().zip(places) {
        match place {
            Some(position) => {
                fresh
                    .write(db, kind, import, Some(item.id), position, &item.edit)
                    .await?;
            }
            None => warnings.push(format!(
                "{} is no longer found in the originals, and was kept as it was.",
                item.parsed_name
            )),
        }
    }
    // In an unchanged list, a gap is something that the user deleted.
    if !is_same_list {
        let known = fresh.find_known(db).await?;
        fresh.insert_missing(db, kind, import, &known).await?;
    }
    Ok(warnings)
}

/// By name, or by place where the list is as long as before.
fn match_up(known: &[Known], names: &[&str], is_same_list: bool) -> Vec<Option<usize>> {
    let mut free = vec![true; names.len()];
    let mut places: Vec<Option<usize>> = vec![None; known.len()];
    let own_place = |item: &Known| {
        usize::try_from(item.position)
            .ok()
            .filter(|at| *at < names.len())
    };
    for pass in 0..3 {
        for (item, place) in known
            .iter()
            .zip(&mut places)
            .filter(|(_, place)| place.is_none())
        {
            *place = match pass {
                0 => own_place(item).filter(|at| names[*at] == item.parsed_name),
                1 => (0..names.len()).find(|at| free[*at] && names[*at] == item.parsed_name),
                _ => own_place(item).filter(|_| is_same_list),
            }
            .filter(|at| std::mem::take(&mut free[*at]));
        }
    }
    places
}
