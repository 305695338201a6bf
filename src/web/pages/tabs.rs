//! The heading that the views of one comparison share.

use super::Page;
use crate::{
    analysis::{Comparison, Row, differences, scaling::Scaling},
    model::{base_name, location},
    report::Format,
    web::{comparing::CompareQuery, query},
};
use askama::Template;

#[derive(Template)]
#[template(path = "tabs.html")]
pub struct Tabs {
    projects: String,
    runs: usize,
    /// `runs=1,2&baseline=1`.
    pub query: String,
    /// A title, an address, and whether it is the page shown.
    views: Vec<(String, String, bool)>,
    exports: Vec<(&'static str, &'static str, String)>,
}

impl Tabs {
    /// With a `row`, the views are those of that loop.
    pub fn new(
        page: &Page,
        asked: &CompareQuery,
        comparison: &Comparison,
        row: Option<&Row>,
    ) -> Self {
        let asked = asked.tidied(comparison);
        let plain = query::encode(&CompareQuery {
            runs: asked.runs.clone(),
            baseline: asked.baseline,
            ..CompareQuery::default()
        });
        let of_row = row
            .map(|row| format!("&{}", query::encode(&[("row", &row.key)])))
            .unwrap_or_default();
        let spot =
            row.and_then(|row| Some(location(base_name(row.file.as_ref()?), Some(row.line?))));
        let history = query::encode(&[
            ("project", comparison.baseline().project.as_ref()),
            ("loop", spot.as_ref()),
        ]);
        let views = [
            Some(("Loops".to_owned(), "/compare", plain.clone())),
            row.map(|row| {
                (
                    crate::model::figures::shortened(&row.title(), 40),
                    "/compare/loop",
                    format!("{plain}{of_row}"),
                )
            }),
            (differences::of_labels(&comparison.runs)
                .iter()
                .filter(|it| !differences::is_record(it.key))
                .count()
                > 1)
            .then(|| {
                (
                    "Grid".to_owned(),
                    "/compare/grid",
                    format!("{plain}{of_row}"),
                )
            }),
            Scaling::of(comparison)
                .map(|_| ("Scaling".to_owned(), "/compare/scaling", plain.clone())),
            Some(("History".to_owned(), "/history", history)),
        ];
        let view = |(title, path, query): (String, &str, String)| {
            (
                title,
                format!("{}{path}?{query}", page.base),
                page.here.split('?').next() == Some(path),
            )
        };
        let exports = [
            ("Share", "One HTML file that needs no account", Format::Html),
            ("CSV", "This view, for a spreadsheet", Format::Csv),
            ("Markdown", "This view, for a merge request", Format::Md),
            ("JSON", "Every figure and finding", Format::Json),
            (
                "Parquet",
                "Every assembly loop, for pandas and polars",
                Format::Parquet,
            ),
        ];
        let export = |(title, about, format)| {
            (
                title,
                about,
                format!(
                    "{}/api/v1/compare?{}",
                    page.base,
                    query::encode(&CompareQuery {
                        format: Some(format),
                        ..asked.clone()
                    })
                ),
            )
        };
        let views = views.into_iter().flatten().map(view).collect();
        Self {
            projects: comparison.projects(),
            runs: comparison.runs.len(),
            query: plain,
            views,
            exports: exports.map(export).into(),
        }
    }
}
