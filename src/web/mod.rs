//! The server: pages, API and who may use them.

mod access;
mod api;
mod assets;
mod comparing;
mod comparing_series;
mod connections;
mod demo;
mod error;
mod forms;
mod history;
mod intake;
mod observing;
mod pages;
mod query;
mod queue;
mod sign_in;
mod slots;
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
use slots::{Slot, compute};
use std::sync::{Arc, OnceLock};
use tokio::{net::TcpListener, sync::watch};
use tower_http::{
    CompressionLevel, catch_panic::CatchPanicLayer, compression::CompressionLayer,
    set_header::SetResponseHeaderLayer, timeout::RequestBodyTimeoutLayer,
};

/// Scripts come from this server alone. Inline styles draw the bars.
const CONTENT_POLICY: &str = "default-src 'self'; style-src 'self' 'unsafe-inline'; \
    img-src 'self' data: blob:; frame-ancestors 'self'; base-uri 'none'; form-action 'self'";
/// Login nodes have many cores and cap each user's threads.
const MOST_WORKERS: usize = 4;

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
    /// Changes when a job is queued, and turns true when the server stops:
    /// both end an agent's wait.
    queue: watch::Sender<bool>,
    sign_in_codes: sign_in::Codes,
    sent_forms: forms::Sent,
    metrics: observing::Metrics,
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
            sent_forms: forms::Sent::default(),
            metrics: observing::Metrics::default(),
        })))
    }

    /// A path of ours as the browser must ask for it.
    fn link(&self, path: &str) -> String {
        format!("{}{path}", self.settings.base_path)
    }
}

/// Its threads are few and bounded.
pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    const FOR_FILES: usize = 2;
    let workers = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(MOST_WORKERS);
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder
        .worker_threads(workers)
        .max_blocking_threads(slots::SLOTS + FOR_FILES)
        .enable_all()
        .build()
}

pub async fn serve(app: App, listener: TcpListener, stop: impl Future<Output = ()>) {
    let sweeper = tokio::spawn(app.clone().expire_jobs_forever());
    let stop = async {
        stop.await;
        app.queue.send_replace(true);
    };
    connections::serve(listener, router(app.clone()), stop).await;
    sweeper.abort();
}

fn router(app: App) -> Router {
    let fixed =
        |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    let routes = api::routes()
        .merge(pages::routes())
        .route("/static/{name}", get(assets::serve))
        .layer(CatchPanicLayer::new())
        .layer(middleware::from_fn_with_state(app.clone(), error::present))
        .layer(middleware::from_fn_with_state(
            app.clone(),
            observing::observe,
        ))
        .layer(middleware::from_fn_with_state(
            app.clone(),
            access::identify,
        ))
        .layer(RequestBodyTimeoutLayer::new(connections::LONGEST_SILENCE))
        .layer(fixed(header::CONTENT_SECURITY_POLICY, CONTENT_POLICY))
        .layer(fixed(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .layer(fixed(header::REFERRER_POLICY, "same-origin"))
        // Or Back would show a page after its user has signed out.
        .layer(fixed(header::CACHE_CONTROL, "private, no-cache, no-store"))
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
        .with_state(app.clone());
    Router::new()
        .fallback_service(routes)
        .layer(middleware::from_fn_with_state(app.clone(), forms::guard))
        .layer(middleware::map_request_with_state(app, strip_base_path))
}

/// Some proxies pass the prefix on and some strip it, so both are accepted.
async fn strip_base_path(State(app): State<App>, mut request: Request) -> Request {
    let rest = request
        .uri()
        .path_and_query()
        .and_then(|asked| asked.as_str().strip_prefix(&app.settings.base_path));
    let stripped = rest.filter(|rest| rest.is_empty() || rest.starts_with(['/', '?']));
    if let Some(Ok(uri)) =
        stripped.map(|rest| format!("/{}", rest.strip_prefix('/').unwrap_or(rest)).parse())
    {
        *request.uri_mut() = uri;
    }
    request
}
