//! The heading that the views of one comparison share.

use super::{Page, history::HistoryQuery};
use crate::{
    analysis::{Comparison, Row, grid::Axes},
    model::{base_name, figures::shortened, location},
    report::Format,
    web::{comparing::CompareQuery, error::Result, query},
};
use askama::Template;
use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};

const LONGEST_TITLE: usize = 40;

#[derive(Template)]
#[template(path = "tabs.html")]
pub struct Tabs {
    projects: String,
    runs: usize,
    /// The runs and the whole view, as in `runs=1,2&baseline=1&sort=gain`.
    pub query: String,
    views: Vec<Tab>,
    exports: Vec<Export>,
    /// Where the form that adds a note goes, and what it sends besides.
    share_address: String,
    share_fields: Vec<(String, String)>,
    has_source: bool,
}

struct Tab {
    title: String,
    address: String,
    is_here: bool,
}

struct Export {
    title: &'static str,
    about: &'static str,
    address: String,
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
            format: None,
            source: None,
            ..asked.clone()
        });
        let with_row = match row {
            Some(row) => format!("{plain}&{}", query::encode(&[("row", &row.key)])),
            None => plain.clone(),
        };
        let tab = |title: &str, path: &str, query: &str| Tab {
            title: shortened(title, LONGEST_TITLE),
            address: format!("{}{path}?{query}", page.base),
            is_here: page.here.split('?').next() == Some(path),
        };
        let mut views = vec![tab("Loops", "/compare", &plain)];
        views.extend(row.map(|row| tab(&row.title, "/compare/loop", &with_row)));
        let grid = tab("Grid", "/compare/grid", &with_row);
        if grid.is_here || Axes::of(comparison).make_a_grid() {
            views.push(grid);
        }
        // If something else differs too, that page says what.
        let workers = |run: &crate::analysis::ComparedRun| {
            (run.configuration.threads, run.configuration.ranks)
        };
        if comparison
            .runs
            .iter()
            .any(|run| workers(run) != workers(comparison.baseline()))
        {
            views.push(tab("Scaling", "/compare/scaling", &plain));
        }
        if comparison.runs.iter().any(|run| run.has_counts) {
            views.push(tab(
                "Roofline",
                "/roofline",
                &format!("runs={}", asked.runs[0]),
            ));
        }
        views.push(tab("History", "/history", &history_query(comparison, row)));

        let tabs = Self {
            projects: comparison.projects(),
            runs: comparison.runs.len(),
            query: plain,
            views,
            exports: Vec::new(),
            share_address: format!("{}/api/v1/compare", page.base),
            share_fields: Vec::new(),
            has_source: comparison.runs.iter().any(|run| run.has_source),
        };
        tabs.with_exports_of(page, &asked)
    }

    pub fn with_exports_of(mut self, page: &Page, asked: &CompareQuery) -> Self {
        let export = |title, about, format, source: Option<bool>| {
            let query = query::encode(&CompareQuery {
                format: Some(format),
                source,
                ..asked.clone()
            });
            Export {
                title,
                about,
                address: format!("{}/api/v1/compare?{query}", page.base),
            }
        };
        let mut exports = vec![export(
            "Share",
            "One HTML file that needs no account",
            Format::Html,
            None,
        )];
        if self.has_source {
            exports.push(export(
                "Share with source",
                "The same, with the hot loops' source",
                Format::Html,
                Some(true),
            ));
        }
        exports.extend([
            export("CSV", "This view, for a spreadsheet", Format::Csv, None),
            export(
                "Markdown",
                "This view, for a merge request",
                Format::Md,
                None,
            ),
            export("JSON", "Every figure and finding", Format::Json, None),
            export(
                "Parquet",
                "Every assembly loop, for pandas and polars",
                Format::Parquet,
                None,
            ),
        ]);
        self.exports = exports;
        self.share_fields = fields(&query::encode(&CompareQuery {
            format: Some(Format::Html),
            source: None,
            ..asked.clone()
        }));
        self
    }

    /// For a view with a table of its own. `choices` are those of its form.
    pub fn with_own_csv(mut self, choices: &[(&str, Option<String>)]) -> Self {
        let here = self.views.iter().find(|it| it.is_here);
        let path = here
            .and_then(|it| it.address.split('?').next())
            .unwrap_or_default();
        let address = format!(
            "{path}?{}&{}&format=csv",
            self.query,
            query::encode(&choices)
        );
        if let Some(csv) = self.exports.iter_mut().find(|it| it.title == "CSV") {
            csv.address = address;
        }
        self
    }

    /// For a form that keeps the view.
    pub fn fields(&self) -> Vec<(String, String)> {
        fields(&self.query)
    }
}

fn fields(query: &str) -> Vec<(String, String)> {
    serde_html_form::from_str(query).unwrap_or_default()
}

/// A line number means something only in one run, so the query names that run.
fn history_query(comparison: &Comparison, row: Option<&Row>) -> String {
    let project = query::encode(&[("project", &comparison.baseline().project)]);
    let of_row = |row: &Row| {
        let (cell, (path, line)) = comparison.baseline_first().find_map(|run| {
            let cell = &row.cells[run];
            Some((cell, cell.loops.first()?.head()?))
        })?;
        // The title has a folder if another file has the same name.
        let file = if row.title.contains('/') {
            path
        } else {
            base_name(path)
        };
        Some(query::encode(&HistoryQuery {
            spot: Some(location(file, Some(line))),
            outer: row.outer.then_some(true),
            function: cell.loops[0].function.clone(),
            from: Some(cell.run),
            by: None,
        }))
    };
    match row.and_then(of_row) {
        Some(of_row) => format!("{project}&{of_row}"),
        None => project,
    }
}

#[derive(Template)]
#[template(path = "no_view.html")]
struct NoView<'a> {
    page: &'a Page,
    tabs: Tabs,
    why: &'a str,
}

impl Page {
    /// These runs cannot be shown in this view. The others stay within reach.
    pub(super) fn refuse_view(
        &self,
        query: &CompareQuery,
        comparison: &Comparison,
        why: &str,
    ) -> Result<Response> {
        let tabs = Tabs::new(self, query, comparison, None);
        let shown = super::render(&NoView {
            page: self,
            tabs,
            why,
        })?;
        Ok((StatusCode::BAD_REQUEST, shown).into_response())
    }
}
