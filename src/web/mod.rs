//! The server: pages, API and who may use them.

mod access;
mod api;
mod assets;
mod comparing;
mod demo;
mod error;
mod pages;
mod query;
mod queue;
mod sign_in;
mod uploading;

pub use access::new_secret;
pub use demo::load_demo;

use crate::store::Store;
use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderValue, header},
    middleware,
    routing::get,
};
use error::Result;
use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};
use tokio::{
    net::TcpListener,
    sync::{Semaphore, watch},
};
use tower_http::{
    CompressionLevel, catch_panic::CatchPanicLayer, compression::CompressionLayer, set_header::SetResponseHeaderLayer,
};

/// Scripts come from this server alone. Inline styles draw the bars.
const CONTENT_POLICY: &str = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; \
    frame-ancestors 'self'; base-uri 'none'; form-action 'self'";
/// Parsing holds a whole upload in memory, so few run at once.
const PARSERS: usize = 2;
/// How long a stop waits for requests under way.
const GRACE: Duration = Duration::from_secs(10);

pub struct Settings {
    /// Empty, or `/prefix`.
    pub base_path: String,
    pub public_read: bool,
    /// How long a job outlives its last heartbeat.
    pub lease_s: u32,
}

#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    store: Store,
    settings: Settings,
    admin_hash: String,
    /// The token hash and name of the agent within this process.
    local_node: OnceLock<(String, String)>,
    instance: String,
    cookie_name: String,
    /// Changes when a job is queued, and turns true when the server stops: both end an agent's wait.
    queue: watch::Sender<bool>,
    sign_in_codes: sign_in::Codes,
    parsers: Semaphore,
}

impl std::ops::Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl App {
    pub async fn new(store: Store, settings: Settings, admin_token: &str) -> anyhow::Result<Self> {
        let instance = store.instance().await?;
        Ok(Self(Arc::new(Shared {
            cookie_name: format!("looplens_{instance}"),
            instance,
            local_node: OnceLock::new(),
            queue: watch::Sender::new(false),
            store,
            settings,
            admin_hash: access::hash(admin_token),
            sign_in_codes: sign_in::Codes::default(),
            parsers: Semaphore::new(PARSERS),
        })))
    }

    /// A path of ours as the browser must ask for it.
    fn link(&self, path: &str) -> String {
        format!("{}{path}", self.settings.base_path)
    }
}

pub async fn serve(app: App, listener: TcpListener, stop: impl Future<Output = ()>) -> std::io::Result<()> {
    let (begin_stop, stopping) = tokio::sync::oneshot::channel();
    let listener = axum::serve::ListenerExt::tap_io(listener, |stream| drop(stream.set_nodelay(true)));
    let server =
        axum::serve(listener, router(app.clone())).with_graceful_shutdown(async { stopping.await.unwrap_or(()) });
    let out_of_patience = async {
        tokio::select! { () = stop => (), () = app.clone().expire_jobs_forever() => () }
        app.queue.send_replace(true);
        begin_stop.send(()).unwrap_or(());
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! { served = server => served, () = out_of_patience => Ok(()) }
}

fn router(app: App) -> Router {
    let fixed = |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    let routes = api::routes()
        .merge(pages::routes())
        .route("/static/{name}", get(assets::serve))
        .layer(CatchPanicLayer::new())
        .layer(middleware::from_fn_with_state(app.clone(), error::present))
        .layer(middleware::from_fn_with_state(app.clone(), access::identify))
        .layer(fixed(header::CONTENT_SECURITY_POLICY, CONTENT_POLICY))
        .layer(fixed(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .layer(fixed(header::REFERRER_POLICY, "same-origin"))
        .layer(fixed(header::CACHE_CONTROL, "private, no-cache"))
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
        .with_state(app.clone());
    Router::new().fallback_service(routes).layer(middleware::map_request_with_state(app, strip_base_path))
}

/// Some proxies pass the prefix on and some strip it, so both are accepted.
async fn strip_base_path(State(app): State<App>, mut request: Request) -> Request {
    let rest = request.uri().path_and_query().and_then(|asked| asked.as_str().strip_prefix(&app.settings.base_path));
    let stripped = rest.filter(|rest| rest.is_empty() || rest.starts_with(['/', '?']));
    if let Some(Ok(uri)) = stripped.map(|rest| format!("/{}", rest.strip_prefix('/').unwrap_or(rest)).parse()) {
        *request.uri_mut() = uri;
    }
    request
}

/// Parsing, comparing and rendering would stall the async threads.
async fn compute<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(anyhow::Error::new)?
}
