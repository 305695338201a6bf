//! Who is asking, and whether they may.

use super::{
    App,
    error::{Result, WebError},
};
use crate::model::{Audience, api::Scope};
use axum::{
    extract::{FromRequest, FromRequestParts, RawForm, Request, State},
    http::{HeaderMap, StatusCode, header, request::Parts},
    middleware::Next,
    response::{IntoResponse, Response},
};
use axum_extra::extract::CookieJar;
use serde::{Deserialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};
use std::marker::PhantomData;

pub const CSRF_HEADER: &str = "x-csrf-token";

pub fn new_secret() -> String {
    hex::encode(rand::random::<[u8; 24]>())
}

/// Secrets are long and random, so a fast hash is enough.
/// Comparing hashes also hides the timing of a match.
pub fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

/// A valid token.
#[derive(Debug, Clone)]
pub struct Grant {
    pub token_hash: String,
    pub name: String,
    scopes: Vec<Scope>,
    /// The one node that it may act as.
    node: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Viewer {
    pub grant: Option<Grant>,
    /// Set where the grant came from a cookie, which a browser also sends for other sites' pages.
    pub csrf: Option<String>,
    /// A bearer token was sent, and is not one of ours.
    rejected: bool,
    cross_site: bool,
    public_read: bool,
}

impl App {
    pub(super) async fn grant(&self, token_hash: String) -> Result<Option<Grant>> {
        if token_hash == self.admin_hash {
            return Ok(Some(Grant {
                token_hash,
                name: "admin".into(),
                scopes: vec![Scope::Admin],
                node: None,
            }));
        }
        if let Some((_, name)) = self
            .local_node
            .get()
            .filter(|(hash, _)| *hash == token_hash)
        {
            return Ok(Some(Grant {
                token_hash,
                name: name.clone(),
                scopes: vec![Scope::Node],
                node: Some(name.clone()),
            }));
        }
        let token = self.store.token_by_hash(&token_hash).await?;
        Ok(token.map(|token| Grant {
            token_hash,
            name: token.name,
            scopes: token.scopes,
            node: token.node,
        }))
    }

    async fn viewer(&self, headers: &HeaderMap) -> Result<Viewer> {
        let site = headers.get("sec-fetch-site");
        let cross_site = site.is_some_and(|site| site != "same-origin" && site != "none");
        let mut viewer = Viewer {
            public_read: self.settings.public_read,
            cross_site,
            ..Viewer::default()
        };
        let authorization = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        // A proxy's own Basic credentials are none of our business.
        if let Some((_, token)) =
            authorization.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        {
            viewer.grant = self.grant(hash(token.trim())).await?;
            viewer.rejected = viewer.grant.is_none();
        } else if let Some(cookie) = CookieJar::from_headers(headers).get(&self.cookie_name)
            && let Some(token_hash) = self.store.session(&hash(cookie.value())).await?
        {
            viewer.grant = self.grant(token_hash).await?;
            viewer.csrf = Some(hash(&format!("csrf {}", cookie.value())));
        }
        Ok(viewer)
    }
}

pub async fn identify(State(app): State<App>, mut request: Request, next: Next) -> Response {
    match app.viewer(request.headers()).await {
        Ok(viewer) => request.extensions_mut().insert(viewer),
        Err(error) => return error.into_response(),
    };
    next.run(request).await
}

/// What a route asks of its caller.
pub trait Need: Send {
    /// Any one of these will do, and so will `admin`.
    const SCOPES: &[Scope];
    /// `--public-read` opens it.
    const PUBLIC: bool = false;
}

macro_rules! needs {
    ($($(#[$about:meta])* $name:ident: $($scope:ident)|+ $(, $public:literal)?;)*) => {$(
        $(#[$about])*
        pub struct $name;
        impl Need for $name {
            const SCOPES: &[Scope] = &[$(Scope::$scope),+];
            $(const PUBLIC: bool = $public;)?
        }
    )*};
}

needs! {
    /// Runs, series and comparisons.
    Read: Read, true;
    /// Originals, command lines and source, which can hold paths, host names and secrets.
    ReadPrivate: Read;
    Upload: Upload;
    SeeJobs: Read | Launch;
    Launch: Launch;
    ActAsNode: Node;
    Admin: Admin;
    /// Any token that a person would hold.
    Person: Read | Upload | Launch;
}

impl Viewer {
    pub fn can<N: Need>(&self) -> bool {
        self.require::<N>().is_ok()
    }

    pub fn require<N: Need>(&self) -> Result<()> {
        let allows = |scope: &Scope| *scope == Scope::Admin || N::SCOPES.contains(scope);
        let refuse = |status, detail: &str| Err(WebError::new(status, detail));
        match &self.grant {
            _ if self.rejected => refuse(
                StatusCode::UNAUTHORIZED,
                "the token is not known, or has been revoked",
            ),
            _ if N::PUBLIC && self.public_read => Ok(()),
            None => refuse(StatusCode::UNAUTHORIZED, "this needs a token"),
            Some(grant) if grant.scopes.iter().any(allows) => Ok(()),
            Some(_) => refuse(
                StatusCode::FORBIDDEN,
                &format!("this needs a token with the scope {}", N::SCOPES[0]),
            ),
        }
    }

    pub fn audience(&self) -> Audience {
        if self.can::<ReadPrivate>() {
            Audience::SignedIn
        } else {
            Audience::Public
        }
    }

    pub fn node(&self) -> Option<&str> {
        self.grant.as_ref()?.node.as_deref()
    }

    pub fn require_node(&self, name: &str) -> Result<()> {
        if self.node() == Some(name) || self.can::<Admin>() {
            return Ok(());
        }
        Err(WebError::new(
            StatusCode::FORBIDDEN,
            format!(
                "this token belongs to the node {}, not to {name}",
                self.node().unwrap_or_default()
            ),
        ))
    }

    pub fn require_same_site(&self) -> Result<()> {
        if self.cross_site {
            Err(WebError::new(
                StatusCode::FORBIDDEN,
                "another site's page sent this request",
            ))
        } else {
            Ok(())
        }
    }

    /// Cookies ignore ports, so on a shared host SameSite alone would let a neighbour's page in.
    pub fn require_csrf(&self, sent: Option<&str>) -> Result<()> {
        let Some(expected) = &self.csrf else {
            return Ok(());
        };
        self.require_same_site()?;
        if sent.map(hash) == Some(hash(expected)) {
            return Ok(());
        }
        Err(WebError::new(
            StatusCode::FORBIDDEN,
            "the form is not one of this session's; reload the page and try again",
        ))
    }

    pub fn of(extensions: &axum::http::Extensions) -> Self {
        extensions.get().cloned().unwrap_or_default()
    }
}

/// Proof that the caller meets `N`. A change by cookie must also carry the CSRF header.
pub struct Allowed<N> {
    pub viewer: Viewer,
    need: PhantomData<N>,
}

impl<N: Need, S: Sync> FromRequestParts<S> for Allowed<N> {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let viewer = Viewer::of(&parts.extensions);
        viewer.require::<N>()?;
        if !parts.method.is_safe() {
            viewer.require_csrf(
                parts
                    .headers
                    .get(CSRF_HEADER)
                    .and_then(|value| value.to_str().ok()),
            )?;
        }
        Ok(Self {
            viewer,
            need: PhantomData,
        })
    }
}

/// A form of our own pages, from a caller who meets `N`.
pub struct SignedForm<N, T = NoFields>(pub T, pub PhantomData<N>);

#[derive(Deserialize)]
pub struct NoFields {}

impl<N: Need, T: DeserializeOwned, S: Send + Sync> FromRequest<S> for SignedForm<N, T> {
    type Rejection = WebError;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        #[derive(Deserialize)]
        struct Signature {
            csrf: Option<String>,
        }
        let viewer = Viewer::of(request.extensions());
        viewer.require::<N>()?;
        let body = RawForm::from_request(request, state)
            .await
            .map(|form| form.0);
        let signature = body
            .as_ref()
            .ok()
            .and_then(|body| serde_html_form::from_bytes::<Signature>(body).ok());
        viewer.require_csrf(signature.and_then(|signature| signature.csrf).as_deref())?;
        let body =
            body.map_err(|rejection| WebError::new(rejection.status(), rejection.body_text()))?;
        Ok(Self(
            serde_html_form::from_bytes(&body).map_err(WebError::bad_request)?,
            PhantomData,
        ))
    }
}
