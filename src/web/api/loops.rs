//! Every loop of the matching runs as one table.

use super::{download, imports::FileContent};
use crate::{
    model::{ImportId, RunId},
    report::{TableFormat, TidyWriter},
    store::{Filter, Store, StoreError},
    web::{
        App, Slot,
        access::{Allowed, Read},
        error::{Result, WebError},
        query::{ListQuery, Query},
    },
};
use axum::{
    body::Body,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
};
use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, BufWriter, Seek, Write},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};
use tokio_util::io::ReaderStream;

/// The table waits on the data's own disk until it is sent.
const MOST_BYTES: u64 = 4 << 30;
/// Each label is a column of every row.
const MOST_LABEL_KEYS: usize = 500;
const RUNS_LISTED_AT_ONCE: u32 = 1000;

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LoopsQuery {
    /// All projects by default.
    project: Option<String>,
    /// Words that must each occur in a run's name, its project or a label.
    q: Option<String>,
    /// `key=value`; may be repeated.
    #[serde(default)]
    label: Vec<String>,
    /// Only what this import brought.
    #[param(value_type = Option<i64>)]
    import: Option<ImportId>,
    /// CSV by default.
    #[param(inline)]
    format: Option<TableFormat>,
}

/// Every loop of the matching runs
///
/// One tidy table: a row for each assembly loop, with its run's labels as columns `label_KEY`.
#[utoipa::path(get, path = "/api/v1/loops", tag = "runs", params(LoopsQuery),
    responses((status = OK, description = "The oldest run first",
        content((String = "text/csv"), (FileContent = "application/vnd.apache.parquet")))))]
pub async fn export_loops(
    allowed: Allowed<Read>,
    State(app): State<App>,
    Query(query): Query<LoopsQuery>,
) -> Result<impl IntoResponse> {
    let LoopsQuery {
        project,
        q,
        label,
        import,
        format,
    } = query;
    let format = format.unwrap_or_default();
    let filter = ListQuery {
        project,
        q,
        label,
        import,
        ..ListQuery::default()
    }
    .filter()?;
    let (ids, label_keys) = matching_runs(&app.store, filter).await?;

    let mut file = app.store.scratch_file()?;
    let written = Arc::new(AtomicU64::new(0));
    let output = Capped {
        file: file.try_clone().map_err(StoreError::Io)?,
        written: written.clone(),
    };
    let mut writer = TidyWriter::new(BufWriter::new(output), format, label_keys)?;
    let audience = allowed.viewer.audience();
    for id in ids {
        // A slot for each run, so that pages get theirs in between, and hanging up ends the work.
        let slot = Slot::to_compute(app.store.size_of(&[id]).await?.bytes).await?;
        let packed = match app.store.run(id).await {
            Err(StoreError::NotFound(_)) => continue,
            found => found?,
        };
        let written = written.clone();
        let add = move || {
            writer
                .add(&packed.unpack(audience)?)
                .map_err(|error| failure(error, &written))?;
            Ok(writer)
        };
        writer = slot.run(add).await?;
    }
    crate::web::compute(move || writer.finish().map_err(|error| failure(error, &written))).await?;

    let length = file
        .stream_position()
        .and_then(|length| file.rewind().map(|()| length));
    let length = [(header::CONTENT_LENGTH, length.map_err(StoreError::Io)?)];
    let body = Body::from_stream(ReaderStream::new(tokio::fs::File::from_std(file)));
    let format = format.as_report_format();
    Ok((
        download(
            format.media_type(),
            &format!("loops.{}", format.extension()),
        ),
        length,
        body,
    ))
}

/// The runs, oldest first, and the keys of their labels.
async fn matching_runs(
    store: &Store,
    mut filter: Filter,
) -> Result<(Vec<RunId>, BTreeSet<String>)> {
    let mut ids = Vec::new();
    let mut label_keys = BTreeSet::new();
    filter.limit = RUNS_LISTED_AT_ONCE;
    loop {
        let page = store.list_runs(&filter).await?;
        filter.before = page.items.last().map(|run| run.id.0);
        for run in page.items {
            ids.push(run.id);
            label_keys.extend(run.labels.into_keys());
        }
        if label_keys.len() > MOST_LABEL_KEYS {
            return Err(too_large(&format!("{MOST_LABEL_KEYS} different labels")));
        }
        if page.next.is_none() {
            ids.reverse();
            return Ok((ids, label_keys));
        }
    }
}

fn too_large(limit: &str) -> WebError {
    let detail = format!("the limit is {limit} a table; narrow it by project, label or search");
    WebError::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
}

fn failure(error: anyhow::Error, written: &AtomicU64) -> WebError {
    if written.load(Relaxed) > MOST_BYTES {
        return too_large(&crate::model::figures::bytes(MOST_BYTES as f64));
    }
    error.into()
}

/// A file that refuses to grow past the limit.
struct Capped {
    file: File,
    written: Arc<AtomicU64>,
}

impl Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.written.load(Relaxed) > MOST_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let count = self.file.write(bytes)?;
        self.written.fetch_add(count as u64, Relaxed);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
