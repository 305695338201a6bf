use super::{Page, render, show};
use crate::{
    model::{
        TokenId,
        api::{CreatedToken, NewToken, Scope, Token},
    },
    web::{
        App,
        access::{Admin, Allowed, SignedForm},
        error::Result,
    },
};
use askama::Template;
use axum::{
    extract::{Path, State},
    response::Response,
};
use clap::ValueEnum;

#[derive(Template)]
#[template(path = "tokens.html")]
struct TokensPage {
    page: Page,
    tokens: Vec<Token>,
    created: Option<CreatedToken>,
}

impl TokensPage {
    /// Each scope with its meaning.
    fn scopes(&self) -> Vec<(Scope, String)> {
        let meaning = |scope: &Scope| Some(scope.to_possible_value()?.get_help()?.to_string());
        Scope::value_variants()
            .iter()
            .map(|scope| (*scope, meaning(scope).unwrap_or_default()))
            .collect()
    }
}

pub async fn show(_: Allowed<Admin>, page: Page, State(app): State<App>) -> Result<Response> {
    render(&TokensPage {
        page,
        tokens: app.store.tokens().await?,
        created: None,
    })
}

pub async fn create(
    page: Page,
    State(app): State<App>,
    form: SignedForm<Admin, NewToken>,
) -> Result<Response> {
    let created = Some(app.create_token(form.0).await?);
    render(&TokensPage {
        page,
        tokens: app.store.tokens().await?,
        created,
    })
}

pub async fn revoke(
    page: Page,
    State(app): State<App>,
    Path(id): Path<TokenId>,
    _: SignedForm<Admin>,
) -> Result<Response> {
    app.store.revoke_token(id).await?;
    Ok(page.go_to("/tokens"))
}
