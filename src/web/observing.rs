//! A log line and metrics for each request.
//! Neither holds a query or a header, where secrets travel.

use super::{App, access::Viewer, error::Result};
use crate::store::Store;
use axum::{
    extract::{MatchedPath, Request, State},
    middleware::Next,
    response::Response,
};
use prometheus_client::{
    encoding::text,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use std::time::Instant;

/// Called every few seconds, and logged only when they fail.
const ROUTINE: [&str; 5] = [
    "/healthz",
    "/metrics",
    "/static/{name}",
    "/api/v1/nodes/{name}/claim",
    "/api/v1/jobs/{id}/heartbeat",
];
const STATES: [&str; 5] = ["queued", "running", "done", "failed", "cancelled"];

type By<const N: usize, Metric> = Family<[(&'static str, String); N], Metric>;

pub struct Metrics {
    requests: By<2, Counter>,
    durations: By<1, Histogram>,
}

impl Default for Metrics {
    fn default() -> Self {
        let durations = Family::new_with_constructor(
            (|| Histogram::new(exponential_buckets(0.001, 4.0, 9))) as fn() -> _,
        );
        Self {
            requests: Family::default(),
            durations,
        }
    }
}

pub async fn observe(State(app): State<App>, request: Request, next: Next) -> Response {
    let route = request
        .extensions()
        .get::<MatchedPath>()
        .map_or("none", MatchedPath::as_str)
        .to_owned();
    let method = request.method().clone();
    let path = request.uri().path().to_owned();
    let viewer = Viewer::of(request.extensions());
    let start = Instant::now();
    let response = next.run(request).await;
    let status = response.status().as_u16();
    let seconds = start.elapsed().as_secs_f64();
    if status >= 400 || !ROUTINE.contains(&route.as_str()) {
        let token = viewer.grant.map(|grant| grant.name);
        let ms = (seconds * 1e4).round() / 10.0;
        tracing::info!(%method, path, status, ms, token_name = token, "request");
    }
    app.metrics
        .requests
        .get_or_create(&[("route", route.clone()), ("status", status.to_string())])
        .inc();
    app.metrics
        .durations
        .get_or_create(&[("route", route)])
        .observe(seconds);
    response
}

impl Metrics {
    pub async fn render(&self, store: &Store) -> Result<String> {
        let census = store.census().await?;
        let mut registry = Registry::with_prefix("looplens");
        registry.register("http_requests", "Requests answered", self.requests.clone());
        registry.register(
            "http_request_duration_seconds",
            "Time until the answer began",
            self.durations.clone(),
        );
        registry.register("runs", "Runs stored", ConstGauge::new(census.runs));
        registry.register("series", "Series stored", ConstGauge::new(census.series));
        registry.register(
            "database_bytes",
            "Size of the database",
            ConstGauge::new(census.database_bytes),
        );
        let (jobs, nodes): (By<1, Gauge>, By<1, Gauge>) = Default::default();
        for (state, count) in STATES
            .map(|state| (state.to_owned(), 0))
            .into_iter()
            .chain(census.jobs)
        {
            jobs.get_or_create(&[("state", state)]).set(count);
        }
        for node in store.nodes().await? {
            nodes
                .get_or_create(&[("node", node.name)])
                .set(node.online.into());
        }
        registry.register("jobs", "Jobs by state", jobs);
        registry.register(
            "node_online",
            "Whether the node was heard from in the last minute",
            nodes,
        );
        let mut rendered = String::new();
        text::encode(&mut rendered, &registry).map_err(anyhow::Error::new)?;
        Ok(rendered)
    }
}
