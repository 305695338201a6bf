use super::{Page, render};
use crate::{
    import,
    web::{
        App,
        access::{Allowed, Upload},
        error::Result,
        uploading::{Received, UploadQuery},
    },
};
use askama::Template;
use axum::{
    extract::{Request, State},
    response::{IntoResponse, Response},
};

#[derive(Template)]
#[template(path = "upload.html")]
struct UploadPage {
    page: Page,
    projects: Vec<String>,
    /// What the user entered, kept through a refusal.
    about: UploadQuery,
    pasted: String,
    problem: Option<String>,
}

impl UploadPage {
    async fn empty(page: Page, app: &App) -> Result<Self> {
        let known = if page.can_read() {
            app.store.projects().await?
        } else {
            Vec::new()
        };
        let projects = known.into_iter().map(|project| project.name).collect();
        Ok(Self {
            page,
            projects,
            about: UploadQuery::default(),
            pasted: String::new(),
            problem: None,
        })
    }
}

pub async fn show(_: Allowed<Upload>, page: Page, State(app): State<App>) -> Result<Response> {
    render(&UploadPage::empty(page, &app).await?)
}

pub async fn receive(page: Page, State(app): State<App>, request: Request) -> Result<Response> {
    page.viewer.require::<Upload>()?;
    let (request, slot) = app.take_in(request).await?;
    let Received {
        about,
        files,
        pasted,
        csrf,
    } = Received::read(UploadQuery::default(), request).await?;
    page.viewer.require_csrf(csrf.as_deref())?;
    match app.import(&slot, &about, files).await {
        Ok(outcome) if !page.can_read() || !outcome.is_import => {
            super::import::receipt_alone(page, outcome)
        }
        Ok(outcome) => {
            let query = if outcome.has_added { "" } else { "?again=true" };
            Ok(page.go_to(&format!("/imports/{}{query}", outcome.receipt.id)))
        }
        Err(error) => {
            let form = UploadPage {
                about,
                pasted,
                problem: Some(error.detail),
                ..UploadPage::empty(page, &app).await?
            };
            Ok((error.status, render(&form)?).into_response())
        }
    }
}
