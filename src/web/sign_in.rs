//! From a one-time link or a pasted token to a cookie.

use super::{
    App,
    access::{Grant, hash, new_secret},
    error::Result,
};
use axum::http::{HeaderMap, HeaderValue};
use axum_extra::extract::CookieJar;
use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

const LINK_LIFE: Duration = Duration::from_secs(24 * 3600);
const SESSION_LIFE: Duration = Duration::from_secs(30 * 24 * 3600);

/// Links die with the server, which prints a fresh one at every start.
#[derive(Default)]
pub struct Codes(Mutex<HashMap<String, Link>>);

pub struct Link {
    pub token_hash: String,
    pub landing: String,
    made: Instant,
}

impl Codes {
    /// The path that signs a browser in as this token.
    pub fn issue(&self, token_hash: &str, landing: &str) -> String {
        let code = new_secret();
        let mut links = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        links.retain(|_, link| link.made.elapsed() < LINK_LIFE);
        links.insert(
            hash(&code),
            Link {
                token_hash: token_hash.into(),
                landing: landing.into(),
                made: Instant::now(),
            },
        );
        format!("/signin?code={code}")
    }

    pub fn redeem(&self, code: &str) -> Option<Link> {
        let link = self
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .remove(&hash(code));
        link.filter(|link| link.made.elapsed() < LINK_LIFE)
    }
}

impl App {
    pub fn admin_sign_in_path(&self, landing: &str) -> String {
        self.sign_in_codes.issue(&self.admin_hash, landing)
    }

    /// The `Set-Cookie` value of a new session.
    pub(super) async fn begin_session(
        &self,
        grant: &Grant,
        request: &HeaderMap,
    ) -> Result<HeaderValue> {
        let secret = new_secret();
        self.store
            .add_session(&hash(&secret), &grant.token_hash, SESSION_LIFE)
            .await?;
        self.cookie(&secret, SESSION_LIFE, request)
    }

    pub(super) async fn end_session(&self, request: &HeaderMap) -> Result<HeaderValue> {
        if let Some(cookie) = CookieJar::from_headers(request).get(&self.cookie_name) {
            self.store.end_session(&hash(cookie.value())).await?;
        }
        self.cookie("", Duration::ZERO, request)
    }

    fn cookie(&self, secret: &str, life: Duration, request: &HeaderMap) -> Result<HeaderValue> {
        let path = Some(self.settings.base_path.as_str())
            .filter(|path| !path.is_empty())
            .unwrap_or("/");
        let secure = if is_https(request) { "; Secure" } else { "" };
        let name = &self.cookie_name;
        let seconds = life.as_secs();
        let cookie = format!(
            "{name}={secret}; Path={path}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"
        );
        Ok(cookie.parse().map_err(anyhow::Error::new)?)
    }
}

/// TLS ends at the proxy, which says so.
pub fn is_https(request: &HeaderMap) -> bool {
    request
        .get("x-forwarded-proto")
        .is_some_and(|scheme| scheme == "https")
}
