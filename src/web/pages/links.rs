//! The forms on the compare page that move, join and split source loops.

use super::Page;
use crate::{
    model::link::{Link, ProjectLink, Spot},
    web::{
        App,
        access::{SignedForm, Upload},
        error::{Result, WebError},
    },
};
use axum::{
    extract::{Path, State},
    response::Response,
};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct LinkForm {
    project: String,
    action: Action,
    from: String,
    #[serde(default)]
    to: String,
    /// The query of the comparison to go back to.
    back: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Move,
    Join,
    Split,
    Gather,
}

pub async fn add(
    page: Page,
    State(app): State<App>,
    SignedForm(form, _): SignedForm<Upload, LinkForm>,
) -> Result<Response> {
    let spot = |text: &str| text.parse::<Spot>().map_err(WebError::bad_request);
    let link = match form.action {
        Action::Move => Link::Move {
            from: spot(&form.from)?,
            to: spot(&form.to)?,
        },
        Action::Join => Link::Join {
            from: spot(&form.from)?,
            to: spot(&form.to)?,
        },
        Action::Gather => Link::Gather {
            at: spot(&form.from)?,
        },
        Action::Split => Link::Split {
            at: spot(&form.from)?,
        },
    };
    app.store
        .add_link(ProjectLink {
            project: form.project,
            link,
        })
        .await?;
    Ok(back_to(&page, &form.back))
}

#[derive(Deserialize)]
pub struct UndoForm {
    back: String,
}

pub async fn undo(
    page: Page,
    State(app): State<App>,
    Path(id): Path<i64>,
    form: SignedForm<Upload, UndoForm>,
) -> Result<Response> {
    app.store.remove_link(id).await?;
    Ok(back_to(&page, &form.0.back))
}

fn back_to(page: &Page, query: &str) -> Response {
    page.go_to(&format!(
        "/compare?{}",
        query.replace(|letter: char| !letter.is_ascii_graphic(), "")
    ))
}
