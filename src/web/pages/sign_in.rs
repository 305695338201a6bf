use super::{Page, render};
use crate::web::{
    App,
    access::{Person, SignedForm, hash},
    error::Result,
    query::Query,
};
use askama::Template;
use axum::{
    Form,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Deserialize;

#[derive(Template)]
#[template(path = "sign_in.html")]
pub struct SignInPage {
    pub page: Page,
    /// Where to go afterwards.
    pub next: String,
    pub problem: Option<&'static str>,
}

#[derive(Deserialize)]
pub struct LinkQuery {
    code: Option<String>,
}

pub async fn show(
    page: Page,
    State(app): State<App>,
    headers: HeaderMap,
    Query(query): Query<LinkQuery>,
) -> Result<Response> {
    let Some(code) = query.code else {
        return render(&SignInPage {
            page,
            next: "/".into(),
            problem: None,
        });
    };
    match app.sign_in_codes.redeem(&code) {
        Some(link) => enter(page, &app, &headers, link.token_hash, link.landing).await,
        None if page.signed_in_as().is_some() => Ok(page.go_to("/")),
        None => refuse(
            page,
            "/".into(),
            "This link has been used or is too old. Each link works once.",
        ),
    }
}

#[derive(Deserialize)]
pub struct TokenForm {
    token: String,
    #[serde(default)]
    next: String,
}

pub async fn with_token(
    page: Page,
    State(app): State<App>,
    headers: HeaderMap,
    Form(form): Form<TokenForm>,
) -> Result<Response> {
    page.viewer.require_same_site()?;
    // Browsers read `//host` and `/\host` as another site.
    let stays_here = |path: &String| {
        path.starts_with('/')
            && !path.starts_with("//")
            && path
                .bytes()
                .all(|byte| byte.is_ascii_graphic() && byte != b'\\')
    };
    let next = Some(form.next)
        .filter(stays_here)
        .unwrap_or_else(|| "/".into());
    enter(page, &app, &headers, hash(form.token.trim()), next).await
}

async fn enter(
    mut page: Page,
    app: &App,
    headers: &HeaderMap,
    token_hash: String,
    next: String,
) -> Result<Response> {
    let Some(grant) = app.grant(token_hash).await? else {
        return refuse(page, next, "That token is not known, or has been revoked.");
    };
    let before = page.viewer.grant.replace(grant.clone());
    if !page.viewer.can::<Person>() {
        page.viewer.grant = before;
        return refuse(page, next, "That is a node's token, which cannot sign in.");
    }
    let cookie = app.begin_session(&grant, headers).await?;
    Ok(([(header::SET_COOKIE, cookie)], page.go_to(&next)).into_response())
}

fn refuse(page: Page, next: String, problem: &'static str) -> Result<Response> {
    Ok((
        StatusCode::UNAUTHORIZED,
        render(&SignInPage {
            page,
            next,
            problem: Some(problem),
        })?,
    )
        .into_response())
}

pub async fn sign_out(
    page: Page,
    State(app): State<App>,
    headers: HeaderMap,
    _: SignedForm<Person>,
) -> Result<Response> {
    Ok((
        [(header::SET_COOKIE, app.end_session(&headers).await?)],
        page.go_to("/signin"),
    )
        .into_response())
}
