use super::{
    Page,
    loop_table::LoopTable,
    render, show,
    stand_in::{ProfiledLoop, StandIn},
};
use crate::{
    analysis::{Comparison, Finding, Metric, OutsideFunction, OutsideModule, Sort, View},
    model::{api::Stored, link::ProjectLink},
    report::Format,
    web::{
        App,
        access::{Allowed, Read},
        comparing::CompareQuery,
        error::Result,
        query::{self, Query},
    },
};
use askama::Template;
use axum::{extract::State, response::Response};
use clap::ValueEnum;
use serde::Deserialize;
use std::collections::BTreeSet;

/// The page shows about this many cells at first, however many runs there are.
const CELLS_SHOWN: usize = 600;
const FEWEST_ROWS: usize = 25;
const MOST_ROWS: usize = 100;
const MODULES_SHOWN: usize = 8;
const FUNCTIONS_SHOWN: usize = 6;
const LEADING_FINDINGS: usize = 3;

#[derive(Deserialize)]
pub struct Unfolding {
    /// The keys of the rows that are unfolded.
    #[serde(default)]
    open: Vec<String>,
    limit: Option<usize>,
}

#[derive(Template)]
#[template(path = "compare.html")]
struct ComparePage<'a> {
    page: Page,
    query: CompareQuery,
    comparison: &'a Comparison,
    view: &'a View,
    table: LoopTable<'a>,
    stand_in: Option<StandIn>,
    links: Vec<Stored<ProjectLink>>,
    leading: Vec<&'a Finding>,
    further: Vec<&'a Finding>,
}

pub async fn show(
    _: Allowed<Read>,
    page: Page,
    State(app): State<App>,
    Query(mut query): Query<CompareQuery>,
    Query(unfolding): Query<Unfolding>,
) -> Result<Response> {
    let ids = query.ids()?;
    if ids.is_empty() {
        return Ok(page.go_to("/runs"));
    }
    query.runs = vec![ids.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")];
    let origin = app.store.job_of_run(ids[0]).await?.and_then(|job| job.origin);
    let profiled = match origin {
        Some(origin) => ProfiledLoop::load(&app, origin).await?,
        None => None,
    };
    let links = app.store.links_of_run(query.baseline.unwrap_or(ids[0])).await?;
    let present = {
        let mut query = query.clone();
        move |mut comparison: Comparison| {
            query.group = query.group.or_else(|| View::natural_group(&comparison.runs));
            let view = query.view();
            view.apply(&mut comparison);
            let limit = unfolding.limit.unwrap_or((CELLS_SHOWN / ids.len()).clamp(FEWEST_ROWS, MOST_ROWS));
            let remeasure =
                page.can_launch().then(|| format!("remeasure?runs={}&baseline={}", query.runs[0], comparison.baseline));
            let table = LoopTable::new(&comparison, &view, limit, &unfolding.open, remeasure);
            let stand_in = StandIn::of(&comparison, profiled);
            let (leading, further) = split_findings(&comparison.findings);
            render(&ComparePage {
                page,
                query,
                comparison: &comparison,
                view: &view,
                table,
                stand_in,
                links,
                leading,
                further,
            })
        }
    };
    query.answer(&app, present).await
}

/// The largest few lead. A warning is never folded away.
fn split_findings(findings: &[Finding]) -> (Vec<&Finding>, Vec<&Finding>) {
    let (warnings, mut leading): (Vec<_>, Vec<_>) = findings.iter().partition(|finding| finding.warning);
    let further = leading.split_off(LEADING_FINDINGS.min(leading.len()));
    (leading.into_iter().chain(warnings).collect(), further)
}

/// One choice of a `<select>`.
struct Choice {
    value: String,
    title: &'static str,
    chosen: bool,
}

fn choices<T: ValueEnum + PartialEq + Copy>(chosen: T, title: fn(T) -> &'static str) -> Vec<Choice> {
    let choice = |item: &T| {
        Some(Choice {
            value: item.to_possible_value()?.get_name().to_owned(),
            title: title(*item),
            chosen: *item == chosen,
        })
    };
    T::value_variants().iter().filter_map(choice).collect()
}

impl ComparePage<'_> {
    fn projects(&self) -> String {
        let names: BTreeSet<_> = self.comparison.runs.iter().filter_map(|run| run.project.as_deref()).collect();
        names.into_iter().collect::<Vec<_>>().join(", ")
    }

    fn metrics(&self) -> Vec<Choice> {
        choices(self.view.metric, Metric::title)
    }

    fn sorts(&self) -> Vec<Choice> {
        choices(self.view.sort, Sort::title)
    }

    fn label_keys(&self) -> BTreeSet<&String> {
        self.comparison.runs.iter().flat_map(|run| run.labels.keys()).collect()
    }

    fn exports(&self) -> [(&'static str, String); 3] {
        [("CSV", Format::Csv), ("Markdown", Format::Md), ("JSON", Format::Json)]
            .map(|(title, format)| (title, query::encode(&CompareQuery { format: Some(format), ..self.query.clone() })))
    }

    /// This view with a finding's rows unfolded.
    fn unfolded(&self, finding: &Finding) -> String {
        let open: Vec<_> = finding.rows.iter().take(FEWEST_ROWS).map(|key| ("open", key)).collect();
        format!(
            "?{}&{}#unfolded",
            query::encode(&CompareQuery { filter: None, ..self.query.clone() }),
            query::encode(&open)
        )
    }

    fn own_query(&self) -> String {
        query::encode(&self.query)
    }

    fn longest_outside(&self) -> f64 {
        self.comparison
            .outside_loops
            .iter()
            .flat_map(|module| module.times_s.iter().flatten().copied())
            .fold(0.0, f64::max)
    }

    /// The functions that reach a hundredth of the longest module.
    fn notable<'m>(&self, module: &'m OutsideModule) -> Vec<&'m OutsideFunction> {
        let least = self.longest_outside() / 100.0;
        let is_notable = |function: &&OutsideFunction| function.times_s.iter().flatten().any(|time| *time >= least);
        module.functions.iter().filter(is_notable).take(FUNCTIONS_SHOWN).collect()
    }

    fn all_rows(&self) -> String {
        format!("?{}&limit={}", query::encode(&self.query), self.comparison.rows.len())
    }
}
