//! What every form of the pages gets: it takes effect once, and a refused one comes back as typed.

use super::{App, access::hash, error::WebError};
use axum::{
    body::{Body, Bytes, to_bytes},
    extract::{Request, State},
    http::{HeaderMap, Method, StatusCode, Uri, header, request::Parts},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

/// axum's own limit for a form.
const MOST_BYTES: usize = 2 << 20;
const MOST_REMEMBERED: usize = 2000;
/// An answer may show a token, so it is kept only for a double click. Later its page is shown.
const ANSWER_LIFE: Duration = Duration::from_secs(60);
/// The field that tells one rendering of a form from the next.
pub const ONCE: &str = "once";

/// A form that was sent and refused. Its page is shown again with this.
#[derive(Debug, Clone)]
pub struct Refused {
    pub cause: String,
    fields: Arc<[(String, String)]>,
}

impl Refused {
    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        let named = self.fields.iter().filter(move |(own, _)| own == name);
        named.map(|(_, value)| value.as_str())
    }
}

/// The latest forms, by a hash of their sender and content.
#[derive(Default)]
pub struct Sent(Mutex<VecDeque<(String, Arc<Slot>)>>);

/// Locked while its form is being carried out, and empty unless that succeeded.
type Slot = tokio::sync::Mutex<Option<Answer>>;

struct Answer {
    status: StatusCode,
    headers: HeaderMap,
    body: Bytes,
    at: Instant,
}

impl Sent {
    fn slot(&self, key: String) -> Arc<Slot> {
        let mut latest = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for mut answer in latest.iter().flat_map(|(_, slot)| slot.try_lock()) {
            if let Some(old) = answer.as_mut().filter(|it| it.at.elapsed() > ANSWER_LIFE) {
                old.body = Bytes::new();
            }
        }
        if let Some((_, slot)) = latest.iter().find(|(known, _)| *known == key) {
            return slot.clone();
        }
        latest.truncate(MOST_REMEMBERED);
        let slot = Arc::<Slot>::default();
        latest.push_front((key, slot.clone()));
        slot
    }
}

/// It stands outside the router, so that it can ask for another page.
pub async fn guard(State(app): State<App>, request: Request, next: Next) -> Response {
    let kind = request.headers().get(header::CONTENT_TYPE);
    let is_form = kind.is_some_and(|it| {
        it.as_bytes()
            .starts_with(b"application/x-www-form-urlencoded")
    });
    if request.method() != Method::POST || !is_form || request.uri().path().starts_with("/api/") {
        return next.run(request).await;
    }
    let (head, body) = request.into_parts();
    let body = tower_http::timeout::TimeoutBody::new(super::connections::LONGEST_SILENCE, body);
    let Ok(body) = to_bytes(Body::new(body), MOST_BYTES).await else {
        let why =
            format!("the form did not arrive whole, or is over the limit of {MOST_BYTES} bytes");
        return WebError::new(StatusCode::PAYLOAD_TOO_LARGE, why).into_response();
    };
    let fields: Vec<(String, String)> = serde_html_form::from_bytes(&body).unwrap_or_default();
    let request = Request::from_parts(head.clone(), body.clone().into());
    let page = page_of(&head.uri, &fields);
    let response = if fields.iter().any(|(name, _)| name == ONCE) {
        let senders = [header::COOKIE, header::AUTHORIZATION].map(|it| head.headers.get(it));
        let slot = app
            .sent_forms
            .slot(hash(&format!("{senders:?} {} {body:?}", head.uri)));
        // A second click makes the browser drop the first request, which must still be finished.
        let done = tokio::spawn(once(slot, request, next.clone(), app.link(&page)));
        done.await
            .unwrap_or_else(|error| WebError::from(anyhow::Error::new(error)).into_response())
    } else {
        next.clone().run(request).await
    };
    with_its_page(response, head, &page, fields, next).await
}

async fn once(slot: Arc<Slot>, request: Request, next: Next, page: String) -> Response {
    let mut earlier = slot.lock().await;
    if let Some(answer) = &*earlier {
        return if answer.status.is_redirection() || !answer.body.is_empty() {
            (answer.status, answer.headers.clone(), answer.body.clone()).into_response()
        } else {
            Redirect::to(&page).into_response()
        };
    }
    let response = next.run(request).await;
    if response.status().as_u16() >= 400 {
        return response;
    }
    let (head, body) = response.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
    *earlier = Some(Answer {
        status: head.status,
        headers: head.headers.clone(),
        body: body.clone(),
        at: Instant::now(),
    });
    Response::from_parts(head, body.into())
}

/// The page that holds the form.
fn page_of(action: &Uri, fields: &[(String, String)]) -> String {
    match fields.iter().find(|(name, _)| name == "back") {
        Some((_, query)) => format!(
            "/compare?{}",
            query.replace(|it: char| !it.is_ascii_graphic(), "")
        ),
        None => {
            let own = action.path_and_query().map_or("/", |it| it.as_str());
            own.trim_end_matches("/repeat").to_owned()
        }
    }
}

async fn with_its_page(
    response: Response,
    mut head: Parts,
    page: &str,
    fields: Vec<(String, String)>,
    next: Next,
) -> Response {
    let status = response.status();
    let error = response.extensions().get::<WebError>();
    let error = error.filter(|_| matches!(status.as_u16(), 400 | 409 | 422));
    let Some((error, page)) = error.zip(page.parse().ok()) else {
        return response;
    };
    head.method = Method::GET;
    head.uri = page;
    head.extensions.insert(Refused {
        cause: error.detail.clone(),
        fields: fields.into(),
    });
    let mut shown = next.run(Request::from_parts(head, Body::empty())).await;
    if shown.status() != StatusCode::OK {
        return response;
    }
    *shown.status_mut() = status;
    shown
}
