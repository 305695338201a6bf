use crate::{
    model::{
        TokenId,
        api::{CreatedToken, Listing, NewToken, SignInLink, Token},
    },
    web::{
        App,
        access::{Admin, Allowed, Person, hash, new_secret},
        error::Result,
    },
};
use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};

impl App {
    pub(in crate::web) async fn create_token(&self, new: NewToken) -> Result<CreatedToken> {
        let token = new_secret();
        let others = self.store.tokens().await?;
        let about = self.store.add_token(new, &hash(&token)).await?;
        let is_taken = |node: &&String| others.iter().any(|it| it.node.as_ref() == Some(*node));
        let warning = about.node.as_ref().filter(is_taken).map(|node| {
            format!(
                "The node {node} has a token already. An agent with this one is refused while that \
                 node is online, and takes its place once it is not. For another machine, choose \
                 another name."
            )
        });
        Ok(CreatedToken {
            about,
            token,
            warning,
        })
    }
}

/// List tokens
///
/// Needs `admin`.
#[utoipa::path(
    get,
    path = "/api/v1/tokens",
    tag = "tokens",
    responses(
        (status = OK, description = "All of them, without their secrets", body = Listing<Token>)
    )
)]
pub async fn list_tokens(
    _: Allowed<Admin>,
    State(app): State<App>,
) -> Result<Json<Listing<Token>>> {
    Ok(Json(Listing {
        items: app.store.tokens().await?,
        next: None,
    }))
}

/// Make a token
///
/// Needs `admin`.
#[utoipa::path(post, path = "/api/v1/tokens", tag = "tokens", request_body = NewToken,
    responses((status = CREATED, description = "The token, with its secret", body = CreatedToken)))]
pub async fn create_token(
    _: Allowed<Admin>,
    State(app): State<App>,
    Json(new): Json<NewToken>,
) -> Result<(StatusCode, Json<CreatedToken>)> {
    Ok((StatusCode::CREATED, Json(app.create_token(new).await?)))
}

/// Revoke a token
///
/// The browsers that it signed in are signed out. Needs `admin`.
#[utoipa::path(delete, path = "/api/v1/tokens/{id}", tag = "tokens", params(("id" = i64, Path)),
    responses((status = NO_CONTENT, description = "Revoked")))]
pub async fn revoke_token(
    _: Allowed<Admin>,
    State(app): State<App>,
    Path(id): Path<TokenId>,
) -> Result<StatusCode> {
    app.store.revoke_token(id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Make a link that signs one browser in with the caller's rights
#[utoipa::path(post, path = "/api/v1/sign-in-links", tag = "tokens",
    responses((status = CREATED, description = "The link", body = SignInLink)))]
pub async fn create_sign_in_link(
    allowed: Allowed<Person>,
    State(app): State<App>,
) -> (StatusCode, Json<SignInLink>) {
    let token_hash = allowed
        .viewer
        .grant
        .map(|grant| grant.token_hash)
        .unwrap_or_default();
    (
        StatusCode::CREATED,
        Json(SignInLink {
            path: app.sign_in_codes.issue(&token_hash, "/"),
        }),
    )
}
