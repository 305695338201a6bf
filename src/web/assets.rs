//! Styles and scripts, compiled into the binary.

use crate::report::html::STYLE;
use axum::{
    extract::Path,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use flate2::read::GzDecoder;
use sha2::{Digest, Sha256};
use std::{io, sync::LazyLock};

const JAVASCRIPT: &str = "text/javascript; charset=utf-8";
const ASSETS: &[(&str, &str, &str)] = &[
    ("style.css", "text/css; charset=utf-8", STYLE),
    ("app.js", JAVASCRIPT, include_str!("../../static/app.js")),
    (
        "charts.js",
        JAVASCRIPT,
        include_str!("../../static/charts.js"),
    ),
    (
        "upload.js",
        JAVASCRIPT,
        include_str!("../../static/upload.js"),
    ),
    (
        "icon.svg",
        "image/svg+xml",
        include_str!("../../static/icon.svg"),
    ),
];

static PLOTLY: LazyLock<String> = LazyLock::new(|| {
    let packed = include_bytes!(concat!(env!("OUT_DIR"), "/plotly.js.gz"));
    io::read_to_string(GzDecoder::new(&packed[..])).expect("build.rs has packed it")
});

/// Part of every asset's address, so that browsers can keep them for good.
pub static VERSION: LazyLock<String> = LazyLock::new(|| {
    let digest = ASSETS.iter().fold(
        Sha256::new_with_prefix(env!("CARGO_PKG_VERSION")),
        |digest, (.., text)| digest.chain_update(text),
    );
    hex::encode(&digest.finalize()[..4])
});

pub async fn serve(Path(name): Path<String>) -> Response {
    let (kind, text) = match ASSETS.iter().find(|(known, ..)| *known == name) {
        Some((_, kind, text)) => (*kind, *text),
        None if name == "plotly.js" => (JAVASCRIPT, PLOTLY.as_str()),
        None => return StatusCode::NOT_FOUND.into_response(),
    };
    (
        [
            (header::CONTENT_TYPE, kind),
            (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
        ],
        text,
    )
        .into_response()
}
