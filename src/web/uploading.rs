//! From a request's body to a stored import, for the page and the API alike.

use super::{
    App, Slot,
    error::{Result, WebError},
    query::given,
};
use crate::{
    import::{self, File, ImportError, MAX_FILES},
    model::{ImportId, Labels, api::Receipt, labels},
    store::{ImportOutcome, NewImport},
};
use axum::{
    body::Bytes,
    extract::{FromRequest, Multipart, Request},
    http::header,
};
use serde::Deserialize;

const UNNAMED: &str = "upload";

#[derive(Debug, Clone, Default, Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct UploadQuery {
    pub project: Option<String>,
    /// The file's name, for messages and for a run that has none.
    pub name: Option<String>,
    /// `key=value`, for every run and series; may be repeated.
    #[serde(default)]
    pub label: Vec<String>,
}

#[derive(Default)]
pub struct Received {
    pub about: UploadQuery,
    pub files: Vec<File>,
    /// The upload page's text box.
    pub pasted: String,
    pub csrf: Option<String>,
}

fn unreadable(cause: String) -> WebError {
    WebError::bad_request(format!("the upload cannot be read: {cause}"))
}

impl Received {
    /// From a request that has been taken in.
    pub async fn read(about: UploadQuery, request: Request) -> Result<Self> {
        let kind = request
            .headers()
            .get(header::CONTENT_TYPE)
            .and_then(|value| value.to_str().ok());
        let is_multipart =
            kind.is_some_and(|kind| kind.to_lowercase().starts_with("multipart/form-data"));
        let mut received = Self {
            about,
            ..Self::default()
        };
        if is_multipart {
            let parts = Multipart::from_request(request, &()).await;
            received
                .take_parts(parts.map_err(|error| unreadable(error.body_text()))?)
                .await?;
        } else {
            let body = Bytes::from_request(request, &())
                .await
                .map_err(|error| unreadable(error.body_text()))?;
            received.files.push(File {
                path: received.name_or(UNNAMED),
                bytes: body.into(),
            });
        }
        Ok(received)
    }

    fn name_or(&self, otherwise: &str) -> String {
        given(&self.about.name).unwrap_or_else(|| otherwise.to_owned())
    }

    async fn take_parts(&mut self, mut parts: Multipart) -> Result<()> {
        let broken =
            |error: axum::extract::multipart::MultipartError| unreadable(error.body_text());
        while let Some(part) = parts.next_field().await.map_err(broken)? {
            let field = part.name().unwrap_or_default().to_owned();
            let path = part.file_name().map(str::to_owned);
            let bytes = part.bytes().await.map_err(broken)?;
            let text = || String::from_utf8_lossy(&bytes).into_owned();
            match (path, field.as_str()) {
                // A browser sends an empty part for a file input that was left alone.
                (Some(path), _) if path.is_empty() && bytes.is_empty() => (),
                (None, "csrf") => self.csrf = Some(text()),
                (None, super::forms::ONCE) => (),
                (None, "project") => self.about.project = Some(text()),
                (None, "name") => self.about.name = Some(text()),
                (None, "label") => self.about.label.extend(text().lines().map(str::to_owned)),
                (None, "text") => self.pasted = text(),
                (path, _) => self.files.push(File {
                    path: path.unwrap_or_else(|| self.name_or(UNNAMED)),
                    bytes: bytes.into(),
                }),
            }
            if self.files.len() > MAX_FILES {
                return Err(ImportError::too_many_files("the upload").into());
            }
        }
        if !self.pasted.trim().is_empty() {
            self.files.push(File {
                path: self.name_or("pasted text"),
                bytes: self.pasted.clone().into_bytes(),
            });
        }
        Ok(())
    }
}

impl App {
    pub(super) async fn import(
        &self,
        slot: &Slot,
        about: &UploadQuery,
        files: Vec<File>,
    ) -> Result<ImportOutcome> {
        let pairs = about
            .label
            .iter()
            .filter(|pair| !pair.trim().is_empty())
            .map(|pair| labels::parse_pair(pair));
        let labels: Labels = pairs
            .collect::<std::result::Result<_, _>>()
            .map_err(WebError::bad_request)?;
        let prepared = parse(slot, files, given(&about.project), labels).await?;
        Ok(self.store.add_import(&prepared).await?)
    }

    pub(super) async fn reimport(&self, id: ImportId) -> Result<Receipt> {
        let slot = Slot::to_parse().await?;
        let stored = self.store.originals(id).await?;
        let files = stored
            .files
            .into_iter()
            .map(|(path, bytes)| File { path, bytes })
            .collect();
        let prepared = parse(&slot, files, stored.project, stored.labels).await?;
        Ok(self.store.replace_import(id, &prepared).await?)
    }
}

async fn parse(
    slot: &Slot,
    files: Vec<File>,
    project: Option<String>,
    labels: Labels,
) -> Result<NewImport> {
    slot.run(move || prepared(import::read(files)?, project, labels))
        .await
}

pub fn prepared(
    import: import::Import,
    project: Option<String>,
    labels: Labels,
) -> Result<NewImport> {
    let sources = [import.sources.runs, import.sources.series];
    let originals = import.originals.into_iter().map(|it| (it.path, it.bytes));
    Ok(NewImport::new(
        import.document,
        sources,
        originals.collect(),
        project,
        labels,
    )?)
}
