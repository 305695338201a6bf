//! Accepts connections, and lets go of those that say nothing.

use axum::{Router, serve::Listener};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
    service::TowerToHyperService,
};
use std::time::Duration;
use tokio::net::TcpListener;

/// For a request's head, and between the pieces of its body.
pub const LONGEST_SILENCE: Duration = Duration::from_secs(30);
/// How long a stop waits for requests under way.
const GRACE: Duration = Duration::from_secs(10);

/// `axum::serve` would wait for ever for a request's head.
pub async fn serve(mut listener: TcpListener, router: Router, stop: impl Future<Output = ()>) {
    let open = GracefulShutdown::new();
    let mut stop = std::pin::pin!(stop);
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(LONGEST_SILENCE);
    loop {
        let (stream, _) = tokio::select! {
            accepted = Listener::accept(&mut listener) => accepted,
            () = &mut stop => break,
        };
        stream.set_nodelay(true).ok();
        tokio::spawn(open.watch(http.serve_connection(
            TokioIo::new(stream),
            TowerToHyperService::new(router.clone()),
        )));
    }
    drop(listener);
    tokio::time::timeout(GRACE, open.shutdown()).await.ok();
}
