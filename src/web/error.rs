//! One error type: a problem document for programs, a page for people.

use super::{App, pages};
use crate::{analysis::TooLarge, import::ImportError, model::api::Problem, store::StoreError};
use axum::{
    Json,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};

pub type Result<T> = std::result::Result<T, WebError>;

#[derive(Debug, Clone, thiserror::Error)]
#[error("{detail}")]
pub struct WebError {
    pub status: StatusCode,
    pub detail: String,
    place: Option<(String, Option<usize>)>,
}

impl WebError {
    pub fn new(status: StatusCode, detail: impl ToString) -> Self {
        Self {
            status,
            detail: detail.to_string(),
            place: None,
        }
    }

    pub fn bad_request(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }
}

impl From<anyhow::Error> for WebError {
    fn from(error: anyhow::Error) -> Self {
        if error.is::<TooLarge>() {
            return Self::new(StatusCode::UNPROCESSABLE_ENTITY, error);
        }
        tracing::error!("{error:#}");
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "the server failed; its log says why",
        )
    }
}

impl From<ImportError> for WebError {
    fn from(error: ImportError) -> Self {
        let status = if error.too_large {
            StatusCode::PAYLOAD_TOO_LARGE
        } else {
            StatusCode::UNPROCESSABLE_ENTITY
        };
        Self {
            status,
            detail: error.to_string(),
            place: Some((error.file, error.line)),
        }
    }
}

impl From<StoreError> for WebError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::NotFound(_) => Self::new(StatusCode::NOT_FOUND, error),
            StoreError::Invalid(_) => Self::new(StatusCode::UNPROCESSABLE_ENTITY, error),
            StoreError::Conflict(_) => Self::new(StatusCode::CONFLICT, error),
            _ if error.is_out_of_space() => {
                tracing::error!("{error}");
                let detail = "the server cannot write, most likely because its disk or quota is \
                    full; nothing was changed. Make room and try again";
                Self::new(StatusCode::INSUFFICIENT_STORAGE, detail)
            }
            StoreError::Database(_) | StoreError::Json(_) | StoreError::Io(_) => {
                anyhow::Error::new(error).into()
            }
        }
    }
}

impl IntoResponse for WebError {
    fn into_response(self) -> Response {
        let (file, line) = self
            .place
            .clone()
            .map_or((None, None), |(file, line)| (Some(file), line));
        let title = self.status.canonical_reason().unwrap_or("Error").to_owned();
        let problem = Problem {
            title,
            status: self.status.as_u16(),
            detail: self.detail.clone(),
            file,
            line,
        };
        let mut response = (
            self.status,
            [(header::CONTENT_TYPE, "application/problem+json")],
            Json(problem),
        )
            .into_response();
        if self.status == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response.extensions_mut().insert(self);
        response
    }
}

/// Gives every failure, axum's own rejections included, the shape that its caller expects.
pub async fn present(State(app): State<App>, request: Request, next: Next) -> Response {
    let is_api = request.uri().path().starts_with("/api/") || request.uri().path() == "/metrics";
    let page = pages::Page::of(&app, request.extensions(), request.headers(), request.uri());
    let is_read = request.method().is_safe();
    let response = next.run(request).await;
    let is_page = response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    if response.status().as_u16() < 400 || is_page {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let error = match head.extensions.remove::<WebError>() {
        Some(error) => error,
        None => {
            let said = axum::body::to_bytes(body, 1 << 16)
                .await
                .unwrap_or_default();
            let detail = match head.status {
                StatusCode::NOT_FOUND => "there is nothing at this address".into(),
                StatusCode::METHOD_NOT_ALLOWED => "this address does not take that method".into(),
                _ => String::from_utf8_lossy(&said),
            };
            WebError::new(head.status, detail)
        }
    };
    let mut response = if is_api {
        error.into_response()
    } else {
        let mut shown = pages::failure(page, &error, is_read);
        shown.extensions_mut().insert(error);
        shown
    };
    response.headers_mut().extend(
        head.headers
            .remove(header::ALLOW)
            .map(|allowed| (header::ALLOW, allowed)),
    );
    response
}
