use super::{Page, render, show};
use crate::{
    model::{
        api::{CreatedToken, NewToken},
        job::{NodeSummary, version_mismatch},
    },
    web::{
        App,
        access::{Admin, Allowed, SeeJobs, SignedForm},
        error::Result,
    },
};
use askama::Template;
use axum::{
    extract::{Path, State},
    response::Response,
};

#[derive(Template)]
#[template(path = "nodes.html")]
struct NodesPage {
    page: Page,
    nodes: Vec<NodeSummary>,
    created: Option<CreatedToken>,
}

impl NodesPage {
    fn mismatch(&self, node: &NodeSummary) -> Option<String> {
        version_mismatch(&node.version, env!("CARGO_PKG_VERSION"))
    }
}

pub async fn show(_: Allowed<SeeJobs>, page: Page, State(app): State<App>) -> Result<Response> {
    render(&NodesPage {
        page,
        nodes: app.store.nodes().await?,
        created: None,
    })
}

#[derive(serde::Deserialize)]
pub struct NewNode {
    name: String,
}

pub async fn add(
    page: Page,
    State(app): State<App>,
    form: SignedForm<Admin, NewNode>,
) -> Result<Response> {
    let name = form.0.name.trim().to_owned();
    let created = Some(
        app.create_token(NewToken {
            node: Some(name.clone()),
            name,
            scopes: Vec::new(),
        })
        .await?,
    );
    render(&NodesPage {
        page,
        nodes: app.store.nodes().await?,
        created,
    })
}

pub async fn forget(
    page: Page,
    State(app): State<App>,
    Path(name): Path<String>,
    _: SignedForm<Admin>,
) -> Result<Response> {
    app.store.forget_node(&name).await?;
    Ok(page.go_to("/nodes"))
}
