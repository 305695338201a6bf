//! A few files' loops of many runs, without reading any run whole. A history needs no more.

use super::{Filter, Kind, Result, Store};
use crate::model::{
    Audience, Labels, Loop, Run, RunId,
    api::Stored,
    excerpt::{self, Excerpt},
    function_names::FunctionSet,
    totals::LoopTotals,
};
use serde::{Deserialize, Serialize};
use sqlx::{SqliteConnection, types::Json};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// A loop's nest is followed into this many other files.
const MOST_RELATED_FILES: usize = 64;
const DEEPEST_NEST: usize = 24;

#[derive(Serialize, Deserialize)]
struct Outline {
    run: Run,
    totals: LoopTotals,
    functions: FunctionSet,
}

/// A run's part of the index, in JSON and ready to insert.
pub(super) struct Index {
    outline: String,
    files: Vec<IndexedFile>,
}

struct IndexedFile {
    name: String,
    related: String,
    loops: String,
}

impl Index {
    pub fn of(run: &Run) -> Result<Self> {
        let mut by_file: BTreeMap<&str, Vec<&Loop>> = BTreeMap::new();
        for asm in &run.loops {
            if let Some(file) = excerpt::file_of(asm) {
                by_file.entry(file).or_default().push(asm);
            }
        }
        let mut related = related_files(&run.loops);
        let mut files = Vec::with_capacity(by_file.len());
        for (name, loops) in by_file {
            let lean = |asm: &Loop| {
                serde_json::to_string(&Loop {
                    assembly: None,
                    source: None,
                    ..asm.clone()
                })
            };
            let loops: Vec<String> = loops
                .into_iter()
                .map(lean)
                .collect::<serde_json::Result<_>>()?;
            files.push(IndexedFile {
                name: name.to_owned(),
                related: serde_json::to_string(&related.remove(name).unwrap_or_default())?,
                loops: format!("[{}]", loops.join(",")),
            });
        }
        let outline = Outline {
            run: run.without_loops(),
            totals: LoopTotals::of(run),
            functions: FunctionSet::of(run),
        };
        Ok(Self {
            outline: serde_json::to_string(&outline)?,
            files,
        })
    }

    pub async fn store(&self, db: &mut SqliteConnection, run: i64) -> Result<()> {
        let outline = sqlx::query("INSERT OR REPLACE INTO run_outlines VALUES (?, ?)");
        outline
            .bind(run)
            .bind(&self.outline)
            .execute(&mut *db)
            .await?;
        sqlx::query("DELETE FROM loops_by_file WHERE run = ?")
            .bind(run)
            .execute(&mut *db)
            .await?;
        // SQLite takes 32,766 parameters in a statement.
        for files in self.files.chunks(4096) {
            let mut insert = sqlx::QueryBuilder::new("INSERT INTO loops_by_file ");
            insert.push_values(files, |mut row, file| {
                row.push_bind(run)
                    .push_bind(&file.name)
                    .push_bind(&file.related)
                    .push_bind(&file.loops);
            });
            insert.build().persistent(false).execute(&mut *db).await?;
        }
        Ok(())
    }
}

/// For each file, the others that hold a loop around or within one of its loops.
fn related_files(loops: &[Loop]) -> HashMap<&str, BTreeSet<&str>> {
    let mut related: HashMap<&str, BTreeSet<&str>> = HashMap::new();
    if loops.iter().all(|asm| asm.within.is_none()) {
        return related;
    }
    let by_id: HashMap<_, &Loop> = loops
        .iter()
        .map(|asm| ((&asm.module, &asm.asm_id), asm))
        .collect();
    let around = |asm: &Loop| {
        asm.within
            .as_ref()
            .and(by_id.get(&(&asm.module, &asm.within)).copied())
    };
    for asm in loops {
        let Some(own) = excerpt::file_of(asm) else {
            continue;
        };
        let outwards = std::iter::successors(around(asm), |inner| around(inner)).take(DEEPEST_NEST);
        for outer in outwards
            .filter_map(excerpt::file_of)
            .filter(|outer| *outer != own)
        {
            for (file, other) in [(own, outer), (outer, own)] {
                let others = related.entry(file).or_default();
                if others.len() < MOST_RELATED_FILES {
                    others.insert(other);
                }
            }
        }
    }
    related
}

#[derive(sqlx::FromRow)]
struct PackedOutline {
    id: i64,
    name: String,
    labels: String,
    imported_at: String,
    outline: String,
}

/// Which runs and files to read, before any of that is read.
pub struct Selection {
    /// The newest first.
    runs: Vec<i64>,
    files: BTreeSet<String>,
    /// The size of their outlines and loops.
    pub bytes: u64,
    /// Older runs fit the filter too, and are past a limit.
    pub is_cut: bool,
}

/// Excerpts still in JSON, so that the caller can decode them off the async threads.
pub struct PackedExcerpts {
    outlines: Vec<PackedOutline>,
    loops: HashMap<i64, Vec<String>>,
}

impl Store {
    /// The newest runs that fit the filter, as far as their loops in the files fit `most_bytes`.
    pub async fn select_excerpts(
        &self,
        filter: &Filter,
        files: &BTreeSet<String>,
        most_bytes: u64,
    ) -> Result<Selection> {
        let columns =
            "item.id, (SELECT octet_length(outline) FROM run_outlines WHERE run = item.id)";
        let mut query = filter.select(Kind::Run, columns, filter.limit + 1);
        let matching: Vec<(i64, u64)> = query.build_query_as().fetch_all(&self.readers).await?;
        let ids = Json(Vec::from_iter(matching.iter().map(|(id, _)| *id)));

        let related = sqlx::query_scalar::<_, String>(
            "SELECT DISTINCT other.value
             FROM json_each(?) AS asked CROSS JOIN json_each(?) AS wanted
             CROSS JOIN loops_by_file ON run = asked.value AND file = wanted.value
             CROSS JOIN json_each(related) AS other",
        );
        let mut files = files.clone();
        files.extend(
            related
                .bind(&ids)
                .bind(Json(&files))
                .fetch_all(&self.readers)
                .await?,
        );

        let sizes = sqlx::query_as::<_, (i64, u64)>(
            "SELECT run, sum(octet_length(loops))
             FROM json_each(?) AS asked CROSS JOIN json_each(?) AS wanted
             CROSS JOIN loops_by_file ON run = asked.value AND file = wanted.value GROUP BY run",
        );
        let sizes: HashMap<i64, u64> = sizes
            .bind(&ids)
            .bind(Json(&files))
            .fetch_all(&self.readers)
            .await?
            .into_iter()
            .collect();
        let mut selection = Selection {
            runs: Vec::new(),
            files,
            bytes: 0,
            is_cut: false,
        };
        for (id, outline_bytes) in matching {
            let bytes = selection.bytes + outline_bytes + sizes.get(&id).copied().unwrap_or(0);
            let count = selection.runs.len();
            selection.is_cut = count == filter.limit as usize || count > 0 && bytes > most_bytes;
            if selection.is_cut {
                break;
            }
            selection.runs.push(id);
            selection.bytes = bytes;
        }
        Ok(selection)
    }

    pub async fn excerpts(&self, selection: Selection) -> Result<PackedExcerpts> {
        let Selection {
            runs: ids, files, ..
        } = selection;
        let outlines = sqlx::query_as(
            "SELECT runs.id, name, runs.labels, imported_at, outline FROM json_each(?) AS asked
             CROSS JOIN runs ON runs.id = asked.value CROSS JOIN imports ON imports.id = import
             CROSS JOIN run_outlines ON run = runs.id",
        );
        let outlines = outlines.bind(Json(&ids)).fetch_all(&self.readers).await?;
        let query = sqlx::query_as::<_, (i64, String)>(
            "SELECT run, loops FROM json_each(?) AS asked CROSS JOIN json_each(?) AS wanted
             CROSS JOIN loops_by_file ON run = asked.value AND file = wanted.value",
        );
        let mut loops: HashMap<i64, Vec<String>> = HashMap::new();
        for (run, of_file) in query
            .bind(Json(ids))
            .bind(Json(files))
            .fetch_all(&self.readers)
            .await?
        {
            loops.entry(run).or_default().push(of_file);
        }
        Ok(PackedExcerpts { outlines, loops })
    }

    /// Indexes the runs that an earlier version stored. Each is one transaction, so it may be cut
    /// off.
    pub(super) async fn complete_index(&self) -> Result<()> {
        let missing = sqlx::query_scalar(
            "SELECT id FROM runs WHERE id NOT IN (SELECT run FROM run_outlines)",
        );
        let missing: Vec<RunId> = missing.fetch_all(&self.readers).await?;
        if !missing.is_empty() {
            tracing::info!(
                "indexing {} runs that an earlier version stored",
                missing.len()
            );
        }
        for id in missing {
            let index = Index::of(&self.run(id).await?.unpack(Audience::SignedIn)?.item)?;
            let mut transaction = self.write().await?;
            index.store(&mut transaction, id.0).await?;
            transaction.commit().await?;
        }
        Ok(())
    }
}

impl PackedExcerpts {
    pub fn len(&self) -> usize {
        self.outlines.len()
    }

    pub fn unpack(&self, index: usize, audience: Audience) -> Result<Excerpt> {
        let packed = &self.outlines[index];
        let Outline {
            mut run,
            totals,
            functions,
        } = serde_json::from_str(&packed.outline)?;
        run.name.clone_from(&packed.name);
        run.labels = serde_json::from_str::<Labels>(&packed.labels)?;
        run.measured_at
            .get_or_insert_with(|| packed.imported_at.clone());
        for of_file in self.loops.get(&packed.id).into_iter().flatten() {
            let mut loops: Vec<Loop> = serde_json::from_str(of_file)?;
            loops.append(&mut run.loops);
            run.loops = loops;
        }
        run.restrict_to(audience);
        Ok(Excerpt {
            run: Stored {
                id: packed.id,
                item: run,
            },
            totals,
            functions,
        })
    }
}
