//! The data behind `serve --demo`. `demo/README.md` credits its origin.

use super::{App, uploading::UploadQuery};
use crate::import::File;

macro_rules! demo_files {
    ($($project:literal: $name:literal),*) => {
        [$(($project, $name, include_bytes!(concat!("../../demo/", $name)).as_slice())),*]
    };
}

/// Returns the path of the page that shows it best. Loading it again adds nothing.
pub async fn load_demo(app: &App) -> anyhow::Result<String> {
    let files = demo_files!(
        "amg": "amg-loops.json",
        "gpus": "cublas-k40-gemm.json",
        "gpus": "clblas-w9100-dtrsm.json",
        "gpus": "clpeak-power9-v100.json",
        "gpus": "accel-sim-qv100.json"
    );
    let mut ids = Vec::new();
    for (project, path, bytes) in files {
        let about = UploadQuery {
            project: Some(project.into()),
            ..UploadQuery::default()
        };
        let outcome = app
            .import(
                &super::Slot::to_parse().await?,
                &about,
                vec![File {
                    path: path.into(),
                    bytes: bytes.to_vec(),
                }],
            )
            .await?;
        ids.extend(outcome.receipt.runs.iter().map(|run| run.id.to_string()));
    }
    Ok(format!("/compare?runs={}", ids.join(",")))
}
