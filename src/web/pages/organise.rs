//! Relabels, moves or deletes an import, or the runs or series that were ticked.

use super::{Page, editor::label_lines, render};
use crate::{
    model::{ImportId, api::Edit, figures::counted},
    store::{Chosen, Filter, Kind},
    web::{
        App,
        access::{Admin, Allowed, Read, SignedForm, Upload},
        error::{Result, WebError},
        query::{self, Query, chosen_items},
    },
};
use askama::Template;
use axum::{extract::State, http::StatusCode, response::Response};
use serde::Deserialize;

const MOST_NAMED: usize = 40;

#[derive(Deserialize)]
pub struct Choice {
    import: Option<ImportId>,
    #[serde(default)]
    runs: Vec<String>,
    #[serde(default)]
    series: Vec<String>,
}

impl Choice {
    fn chosen(&self) -> Result<Chosen> {
        Ok(match self.import {
            Some(import) => Chosen::Import(import),
            None if self.series.is_empty() => Chosen::Items(Kind::Run, chosen_items(&self.runs)?),
            None => Chosen::Items(Kind::Series, chosen_items(&self.series)?),
        })
    }
}

#[derive(Template)]
#[template(path = "organise.html")]
struct OrganisePage {
    page: Page,
    /// Such as "3 runs".
    subject: String,
    /// The address of the forms, without what is gone.
    query: String,
    names: Vec<String>,
    projects: Vec<String>,
}

pub async fn show(
    _: Allowed<Upload>,
    _: Allowed<Read>,
    page: Page,
    State(app): State<App>,
    Query(choice): Query<Choice>,
) -> Result<Response> {
    let (subject, query, names) = match choice.chosen()? {
        Chosen::Import(import) => {
            let (receipt, _) = app.store.import(import).await?;
            let runs = receipt.runs.into_iter().map(|it| (it.known, it.name));
            let all = runs.chain(receipt.series.into_iter().map(|it| (it.known, it.name)));
            let own = all.filter(|(known, _)| !known).map(|(_, name)| name);
            (
                format!("import {import}"),
                format!("import={import}"),
                own.collect(),
            )
        }
        Chosen::Items(kind, ids) => {
            let (ids, names) = stored(&app, kind, ids).await?;
            let (subject, field) = match kind {
                Kind::Run => (counted(ids.len(), "run"), "runs"),
                Kind::Series => (format!("{} series", ids.len()), "series"),
            };
            (subject, format!("{field}={}", ids.join(",")), names)
        }
    };
    let projects = app.store.projects().await?.into_iter().map(|it| it.name);
    render(&OrganisePage {
        page,
        subject,
        query,
        names,
        projects: projects.collect(),
    })
}

/// The ids and the names of those that exist.
async fn stored(app: &App, kind: Kind, ids: Vec<i64>) -> Result<(Vec<String>, Vec<String>)> {
    let filter = Filter {
        limit: ids.len() as u32,
        ids,
        ..Filter::default()
    };
    let found: Vec<(i64, String)> = match kind {
        Kind::Run => (app.store.list_runs(&filter).await?.items.into_iter())
            .map(|it| (it.id.0, it.name))
            .collect(),
        Kind::Series => (app.store.list_series(&filter).await?.items.into_iter())
            .map(|it| (it.id.0, it.name))
            .collect(),
    };
    if found.is_empty() {
        return Err(WebError::new(
            StatusCode::NOT_FOUND,
            "none of them is stored any more",
        ));
    }
    Ok(found
        .into_iter()
        .rev()
        .map(|(id, name)| (id.to_string(), name))
        .unzip())
}

#[derive(Deserialize)]
pub struct ChangeForm {
    action: Action,
    #[serde(default)]
    labels: String,
    #[serde(default)]
    project: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Relabel,
    Move,
    Delete,
}

pub async fn change(
    page: Page,
    State(app): State<App>,
    Query(choice): Query<Choice>,
    SignedForm(form, _): SignedForm<Upload, ChangeForm>,
) -> Result<Response> {
    let chosen = choice.chosen()?;
    let list = match &chosen {
        Chosen::Items(Kind::Series, _) => "/series",
        Chosen::Import(id) if app.store.import(*id).await?.0.runs.is_empty() => "/series",
        _ => "/runs",
    };
    let mut edit = Edit::default();
    match form.action {
        Action::Delete => {
            page.viewer.require::<Admin>()?;
            app.store.delete(&chosen).await?;
            return Ok(page.go_to(list));
        }
        Action::Move => edit.project = Some(form.project),
        Action::Relabel => edit = Edit::of_labels(label_lines(&form.labels)?),
    }
    app.store.edit(&chosen, &edit).await?;
    let project = edit
        .project
        .map(|it| format!("?{}", query::encode(&[("project", it.trim())])));
    Ok(page.go_to(&format!("{list}{}", project.unwrap_or_default())))
}
