//! The HTTP API, as the command line and the agent call it.

mod proxy;

use crate::{
    data_folder,
    model::api::{Listing, Problem},
};
use anyhow::Context;
use serde::{Serialize, de::DeserializeOwned};
use std::{env, io::Read, path::PathBuf, time::Duration};
use ureq::{
    Agent, Body, RequestBuilder, SendBody,
    http::Response,
    tls::{RootCerts, TlsConfig},
};

pub const URL_VARIABLE: &str = "LOOPLENS_URL";
pub const TOKEN_VARIABLE: &str = "LOOPLENS_TOKEN";
pub const TOKEN_FILE_VARIABLE: &str = "LOOPLENS_TOKEN_FILE";

pub type Query<'a> = &'a [(&'a str, String)];

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("{detail}")]
    Refused { status: u16, detail: String },
    #[error("cannot reach the server at {url}: {cause}")]
    Unreachable { url: String, cause: String },
}

impl ClientError {
    pub fn is_outage(&self) -> bool {
        matches!(
            self,
            Self::Unreachable { .. }
                | Self::Refused {
                    status: 408 | 429 | 500..,
                    ..
                }
        )
    }

    pub fn is_shut_out(&self) -> bool {
        matches!(self, Self::Refused { status: 401, .. })
    }

    /// Whether an agent that registers again may get further.
    pub fn is_temporary(&self) -> bool {
        self.is_outage()
            || matches!(
                self,
                Self::Refused {
                    status: 404 | 409,
                    ..
                }
            )
    }
}

type Result<T> = std::result::Result<T, ClientError>;

#[derive(Clone)]
pub struct Client {
    url: String,
    token: Option<String>,
    agent: Agent,
}

pub fn variable(name: &str) -> Option<String> {
    env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

fn with_scheme(url: &str) -> String {
    let scheme = if url.contains("://") { "" } else { "http://" };
    format!("{scheme}{}", url.trim_end_matches('/'))
}

impl Client {
    fn new(url: &str, token: Option<String>, proxy: Option<ureq::Proxy>) -> Self {
        let url = with_scheme(url);
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .tls_config(
                TlsConfig::builder()
                    .root_certs(RootCerts::PlatformVerifier)
                    .build(),
            )
            .timeout_connect(Some(Duration::from_secs(15)))
            .timeout_global(Some(Duration::from_secs(900)));
        Self {
            agent: proxy::agent(config, &url.parse().unwrap_or_default(), proxy),
            url,
            token,
        }
    }

    /// For a server within this process.
    #[cfg(feature = "server")]
    pub fn direct(url: &str, token: String) -> Self {
        Self::new(url, Some(token), None)
    }

    /// The server of `LOOPLENS_URL`, or else the one that this user runs here on the default data
    /// folder.
    pub fn from_environment() -> anyhow::Result<Self> {
        let given = match (variable(TOKEN_VARIABLE), variable(TOKEN_FILE_VARIABLE)) {
            (Some(token), _) => Some(token),
            (None, Some(path)) => {
                let secret = data_folder::read_secret(&PathBuf::from(&path))?;
                Some(secret.with_context(|| {
                    format!("{TOKEN_FILE_VARIABLE} names {path}, which holds no token")
                })?)
            }
            (None, None) => None,
        };
        let local = data_folder::default_path()
            .and_then(|folder| Some((data_folder::running_server(&folder)?, folder)));
        let url = variable(URL_VARIABLE).or_else(|| local.as_ref().map(|(url, _)| url.clone()));
        let url = url.with_context(|| {
            format!("no server is known: set {URL_VARIABLE}, or start one with `looplens serve`")
        })?;
        let token_file = match local {
            Some((own, folder)) if own == url.trim_end_matches('/') => {
                Some(folder.join(data_folder::ADMIN_TOKEN))
            }
            _ => data_folder::config_path().map(|folder| folder.join("token")),
        };
        let token = match (given, token_file) {
            (None, Some(path)) => data_folder::read_secret(&path)?,
            (given, _) => given,
        };
        let proxy = proxy::choose(&with_scheme(&url).parse().unwrap_or_default(), variable);
        // Its address may hold a password, and so is not shown.
        let proxy = proxy.map(|address| ureq::Proxy::new(&address)).transpose();
        Ok(Self::new(
            &url,
            token,
            proxy.context("the proxy in the environment is no address")?,
        ))
    }

    /// The address of a page.
    pub fn link(&self, path: &str) -> String {
        format!("{}{path}", self.url)
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str, query: Query) -> Result<T> {
        self.decode(self.get_bytes(path, query)?)
    }

    pub fn get_bytes(&self, path: &str, query: Query) -> Result<Vec<u8>> {
        self.receive(self.prepare(self.agent.get(self.api(path)), query).call())
    }

    /// A body of any size, in any time. Reading fails if it is cut short.
    pub fn download(&self, path: &str) -> Result<impl Read + use<>> {
        match self
            .prepare(self.agent.get(self.api(path)), &[])
            .config()
            .timeout_global(None)
            .build()
            .call()
        {
            Ok(response) if response.status().is_success() => {
                Ok(response.into_body().into_reader())
            }
            refused => Err(self
                .receive(refused)
                .err()
                .unwrap_or_else(|| self.unreachable("it sent nothing"))),
        }
    }

    /// Every page of a list.
    pub fn list<T: DeserializeOwned>(&self, path: &str, query: Query) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let mut cursor = None;
        loop {
            let query: Vec<_> = query
                .iter()
                .cloned()
                .chain(cursor.map(|cursor| ("cursor", cursor)))
                .collect();
            let page: Listing<T> = self.get(path, &query)?;
            items.extend(page.items);
            cursor = page.next;
            if cursor.is_none() {
                return Ok(items);
            }
        }
    }

    /// For small messages, which must not hang for long on a connection that was cut.
    pub fn post_briefly<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
        patience: Duration,
    ) -> Result<T> {
        let request = self
            .prepare(self.agent.post(self.api(path)), &[])
            .config()
            .timeout_global(Some(patience))
            .build();
        self.decode(self.receive(request.send_json(body))?)
    }

    pub fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.decode(
            self.receive(
                self.prepare(self.agent.post(self.api(path)), &[])
                    .send_json(body),
            )?,
        )
    }

    pub fn post_stream<T: DeserializeOwned>(
        &self,
        path: &str,
        query: Query,
        mut body: impl Read,
        length: usize,
    ) -> Result<T> {
        // A refusal then comes before the body is sent, instead of as a broken pipe.
        let request = self
            .prepare(self.agent.post(self.api(path)), query)
            .header("Expect", "100-continue");
        self.decode(
            self.receive(
                request
                    .header("Content-Length", length)
                    .send(SendBody::from_reader(&mut body)),
            )?,
        )
    }

    pub fn patch(&self, path: &str, body: &impl Serialize) -> Result<()> {
        self.receive(
            self.prepare(self.agent.patch(self.api(path)), &[])
                .send_json(body),
        )
        .map(drop)
    }

    pub fn delete(&self, path: &str) -> Result<()> {
        self.receive(self.prepare(self.agent.delete(self.api(path)), &[]).call())
            .map(drop)
    }

    fn api(&self, path: &str) -> String {
        format!("{}/api/v1{path}", self.url)
    }

    fn prepare<B>(&self, request: RequestBuilder<B>, query: Query) -> RequestBuilder<B> {
        let request = request.query_pairs(query.iter().map(|(key, value)| (*key, value.as_str())));
        match &self.token {
            Some(token) => request.header("Authorization", format!("Bearer {token}")),
            None => request,
        }
    }

    fn receive(&self, sent: std::result::Result<Response<Body>, ureq::Error>) -> Result<Vec<u8>> {
        let mut response = sent.map_err(|error| self.unreachable(error))?;
        let status = response.status();
        let body = response.body_mut().with_config().read_to_vec();
        if status.is_success() {
            return body.map_err(|error| self.unreachable(error));
        }
        let problem = body
            .ok()
            .and_then(|body| serde_json::from_slice::<Problem>(&body).ok());
        // Some proxies answer so while the server restarts, and an agent would take its job for
        // gone.
        if status == 404 && problem.is_none() {
            return Err(self.unreachable(format!("something else there answered {status}")));
        }
        let mut detail = problem.map_or_else(
            || format!("{} answered {status}", self.url),
            |problem| problem.detail,
        );
        if status == 401 {
            detail += &format!(
                "; set {TOKEN_VARIABLE}, or put the token in the file that \
                 {TOKEN_FILE_VARIABLE} names"
            );
        }
        Err(ClientError::Refused {
            status: status.as_u16(),
            detail,
        })
    }

    fn decode<T: DeserializeOwned>(&self, body: Vec<u8>) -> Result<T> {
        let body = if body.is_empty() { b"null" } else { &body[..] };
        serde_json::from_slice(body)
            .map_err(|error| self.unreachable(format!("its answer is not looplens's ({error})")))
    }

    fn unreachable(&self, cause: impl ToString) -> ClientError {
        ClientError::Unreachable {
            url: self.url.clone(),
            cause: cause.to_string(),
        }
    }
}
