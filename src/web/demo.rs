//! The data behind `serve --demo`. `demo/README.md` credits its origin.

use super::{App, uploading::UploadQuery};
use crate::import::File;

/// Returns the path of the page that shows it best. Loading it again adds nothing.
pub async fn load_demo(app: &App) -> anyhow::Result<String> {
    let about = UploadQuery { project: Some("amg".into()), ..UploadQuery::default() };
    let file = File { path: "amg-loops.json".into(), bytes: include_bytes!("../../demo/amg-loops.json").to_vec() };
    let (receipt, _) = app.import(&about, vec![file]).await?;
    let ids: Vec<String> = receipt.runs.iter().map(|run| run.id.to_string()).collect();
    Ok(format!("/compare?runs={}", ids.join(",")))
}
