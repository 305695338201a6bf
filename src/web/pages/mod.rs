//! The pages: one file and one template each.

mod chart;
mod charts;
mod compare;
mod editor;
mod filter_bar;
mod gone;
mod grid;
mod history;
mod import;
mod jobs;
mod links;
mod loop_roofline;
mod nodes;
mod organise;
mod overview;
mod panel;
mod remeasure;
mod roofline;
mod run;
mod runs;
mod scaling;
mod series;
mod series_compare;
mod series_history;
mod sign_in;
mod source_loop;
mod stand_in;
mod tabs;
mod tokens;
mod tune;
mod tuning;
mod upload;

use super::{
    App,
    access::{self, Viewer},
    error::{Result, WebError},
    forms::Refused,
};
use crate::report::html::show;
use askama::Template;
use axum::{
    Router,
    extract::FromRequestParts,
    http::{Extensions, HeaderMap, StatusCode, Uri, header, request::Parts},
    response::{Html, IntoResponse, Redirect, Response},
    routing::{get, post},
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/", get(overview::show))
        .route("/runs", get(runs::show))
        .route("/runs/{id}", get(run::show).post(run::edit))
        .route("/runs/{id}/delete", post(run::delete))
        .route("/compare", get(compare::show))
        .route("/compare/grid", get(grid::show))
        .route("/compare/loop", get(source_loop::show))
        .route("/compare/scaling", get(scaling::show))
        .route("/compare/series", get(series_compare::show))
        .route("/history", get(history::show))
        .route("/links", post(links::add))
        .route("/links/{id}/undo", post(links::undo))
        .route("/series", get(series::list))
        .route("/series/{id}", get(series::show).post(series::edit))
        .route("/series/{id}/delete", post(series::delete))
        .route("/series/{id}/history", get(series_history::show))
        .route("/organise", get(organise::show).post(organise::change))
        .route("/charts", get(charts::show))
        .route("/roofline", get(roofline::show))
        .route("/upload", get(upload::show).post(upload::receive))
        .route("/imports/{id}", get(import::show))
        .route("/remeasure", get(remeasure::show).post(remeasure::launch))
        .route("/tune", get(tune::show).post(tune::launch))
        .route("/jobs", get(jobs::list))
        .route("/jobs/{id}", get(jobs::show))
        .route("/jobs/{id}/cancel", post(jobs::cancel))
        .route("/jobs/{id}/repeat", post(jobs::repeat))
        .route("/nodes", get(nodes::show).post(nodes::add))
        .route("/nodes/{name}/forget", post(nodes::forget))
        .route("/tokens", get(tokens::show).post(tokens::create))
        .route("/tokens/{id}/revoke", post(tokens::revoke))
        .route("/signin", get(sign_in::show).post(sign_in::with_token))
        .route("/signout", post(sign_in::sign_out))
}

/// What the frame of every page needs.
#[derive(Clone)]
pub struct Page {
    pub base: String,
    /// The server's address as the browser knows it, for commands to copy.
    pub url: String,
    /// The path and query that were asked for.
    pub here: String,
    viewer: Viewer,
    refused: Option<Refused>,
    /// What the address names and the page cannot show.
    omissions: Vec<String>,
}

impl Page {
    pub fn of(app: &App, extensions: &Extensions, headers: &HeaderMap, uri: &Uri) -> Self {
        let is_plain = |host: &&str| {
            host.bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-._:[]".contains(&byte))
        };
        let host = headers
            .get("x-forwarded-host")
            .or(headers.get(header::HOST))
            .and_then(|host| host.to_str().ok());
        let scheme = if super::sign_in::is_https(headers) {
            "https"
        } else {
            "http"
        };
        Self {
            base: app.link(""),
            url: format!(
                "{scheme}://{}{}",
                host.filter(is_plain).unwrap_or("localhost"),
                app.link("")
            ),
            here: uri
                .path_and_query()
                .map_or("/", |asked| asked.as_str())
                .to_owned(),
            viewer: Viewer::of(extensions),
            refused: extensions.get().cloned(),
            omissions: Vec::new(),
        }
    }

    fn csrf(&self) -> &str {
        self.viewer.csrf.as_deref().unwrap_or_default()
    }

    /// What a field of a refused form held, or else its usual value.
    fn typed(&self, name: &str, usual: impl AsRef<str>) -> String {
        let sent = self
            .refused
            .as_ref()
            .and_then(|form| form.values(name).next());
        sent.unwrap_or(usual.as_ref()).to_owned()
    }

    fn has_typed(&self, name: &str, value: &str) -> bool {
        (self.refused.as_ref()).is_some_and(|form| form.values(name).any(|it| it == value))
    }

    /// The first page that its viewer may see.
    fn home(&self) -> &'static str {
        match () {
            () if self.can_read() => "/",
            () if self.can_upload() => "/upload",
            () if self.can_see_jobs() => "/jobs",
            () => "/signin",
        }
    }

    fn signed_in_as(&self) -> Option<&str> {
        self.viewer.grant.as_ref().map(|grant| grant.name.as_str())
    }

    fn can_read(&self) -> bool {
        self.viewer.can::<access::Read>()
    }

    fn can_read_private(&self) -> bool {
        self.viewer.can::<access::ReadPrivate>()
    }

    fn can_upload(&self) -> bool {
        self.viewer.can::<access::Upload>()
    }

    fn can_see_jobs(&self) -> bool {
        self.viewer.can::<access::SeeJobs>()
    }

    fn can_launch(&self) -> bool {
        self.viewer.can::<access::Launch>()
    }

    fn is_admin(&self) -> bool {
        self.viewer.can::<access::Admin>()
    }

    fn is_under(&self, path: &str) -> bool {
        if path == "/" {
            self.here == "/"
        } else {
            self.here.starts_with(path)
        }
    }

    fn asset(&self, name: &str) -> String {
        format!("{}/static/{name}?v={}", self.base, *super::assets::VERSION)
    }

    fn go_to(&self, path: &str) -> Response {
        Redirect::to(&format!("{}{path}", self.base)).into_response()
    }
}

impl FromRequestParts<App> for Page {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(
        parts: &mut Parts,
        app: &App,
    ) -> std::result::Result<Self, Self::Rejection> {
        Ok(Self::of(app, &parts.extensions, &parts.headers, &parts.uri))
    }
}

fn render(template: &impl Template) -> Result<Response> {
    Ok(Html(template.render().map_err(anyhow::Error::new)?).into_response())
}

#[derive(Template)]
#[template(path = "failure.html")]
struct Failure<'a> {
    page: Page,
    error: &'a WebError,
}

/// Only a read can be taken up again after signing in.
pub fn failure(page: Page, error: &WebError, is_read: bool) -> Response {
    let shown = match error.status {
        StatusCode::UNAUTHORIZED => {
            let next = if is_read {
                page.here.clone()
            } else {
                "/".to_owned()
            };
            render(&sign_in::SignInPage {
                page,
                next,
                problem: None,
            })
        }
        // A token that may not read still has pages of its own.
        StatusCode::FORBIDDEN if is_read && page.here == "/" => return page.go_to(page.home()),
        _ => render(&Failure { page, error }),
    };
    (error.status, shown).into_response()
}
