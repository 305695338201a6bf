//! A large body waits on disk, so that a slow sender holds neither memory nor a slot at the
//! parsers.

use super::{
    App, Slot,
    error::{Result, WebError},
};
use crate::{
    import::{ImportError, MAX_UPLOAD_BYTES},
    store::StoreError,
};
use axum::{
    body::{Body, HttpBody},
    extract::{DefaultBodyLimit, Request},
    http::StatusCode,
};
use std::{io, pin::Pin};
use tokio::{
    fs::File,
    io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt},
};

const MOST_WAITING_BYTES: usize = 1 << 20;

impl App {
    /// The request with its whole body in memory, and the slot, to be kept until that is stored.
    pub(super) async fn take_in(&self, request: Request) -> Result<(Request, Slot)> {
        let (head, mut body) = request.into_parts();
        let too_large = || Err(ImportError::too_many_bytes("the upload").into());
        let announced = head
            .headers
            .get(axum::http::header::CONTENT_LENGTH)
            .and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
        if announced.is_some_and(|length| length > MAX_UPLOAD_BYTES as u64) {
            return too_large();
        }
        let mut bytes = Vec::new();
        let mut length = 0;
        let mut spill = Ok(None);
        while let Some(frame) =
            std::future::poll_fn(|context| Pin::new(&mut body).poll_frame(context)).await
        {
            // Not 400, after which an agent would not send its result again.
            let frame = frame.map_err(|cause| {
                WebError::new(
                    StatusCode::REQUEST_TIMEOUT,
                    format!("the upload did not arrive whole: {cause}"),
                )
            })?;
            let piece = frame.into_data().unwrap_or_default();
            length += piece.len();
            if length > MAX_UPLOAD_BYTES {
                return too_large();
            }
            bytes.extend_from_slice(&piece);
            // After a failure the rest is still read, or the sender would see a broken pipe
            // in place of the reason.
            if bytes.len() > MOST_WAITING_BYTES {
                if let Ok(file) = spill {
                    spill = self.append(file, &bytes).await.map(Some);
                }
                bytes.clear();
            }
        }
        let slot = Slot::to_parse().await?;
        if let Some(file) = spill? {
            bytes = read_back(file, length, &bytes)
                .await
                .map_err(StoreError::Io)?;
        }
        let mut request = Request::from_parts(head, Body::from(bytes));
        DefaultBodyLimit::disable().apply(&mut request);
        Ok((request, slot))
    }

    async fn append(
        &self,
        file: Option<File>,
        bytes: &[u8],
    ) -> std::result::Result<File, StoreError> {
        let mut file = file.map_or_else(|| self.store.scratch_file().map(File::from_std), Ok)?;
        file.write_all(bytes).await?;
        file.flush().await?;
        Ok(file)
    }
}

async fn read_back(mut file: File, length: usize, rest: &[u8]) -> io::Result<Vec<u8>> {
    let mut whole = Vec::with_capacity(length);
    file.rewind().await?;
    file.read_to_end(&mut whole).await?;
    whole.extend_from_slice(rest);
    Ok(whole)
}
