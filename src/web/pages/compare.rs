use super::{
    Page, show,
    stand_in::{OriginLoop, StandIn},
    tabs::Tabs,
};
use crate::{
    analysis::{Comparison, Sort, Study, View},
    model::{api::Stored, link::ProjectLink},
    report::html::{
        loop_table::{Links, LoopTable, Options},
        parts::{Findings, Outside, Setup, WaterfallChart},
        usage::UsageTables,
    },
    web::{
        App,
        access::{Allowed, Read},
        comparing::CompareQuery,
        error::Result,
        query::{self, Query},
    },
};
use askama::Template;
use axum::{
    body::Body,
    extract::State,
    http::header,
    response::{Html, IntoResponse, Response},
};
use clap::ValueEnum;
use futures_util::stream;
use serde::Deserialize;
use std::{collections::BTreeSet, convert::Infallible};

#[derive(Deserialize)]
pub struct Unfolding {
    /// The keys of the rows that are unfolded.
    #[serde(default)]
    open: Vec<String>,
    limit: Option<usize>,
    /// The runs were ticked in a list, whose order says nothing of which is the baseline.
    #[serde(default)]
    oldest_first: bool,
}

#[derive(Template)]
#[template(path = "compare.html")]
struct ComparePage<'a> {
    page: Page,
    tabs: Tabs,
    query: CompareQuery,
    comparison: &'a Comparison<'a>,
    view: &'a View,
    findings: Findings<'a>,
    waterfall: Option<WaterfallChart>,
    stand_in: Option<StandIn>,
    table: LoopTable<'a>,
    outside: Outside<'a>,
    usage: UsageTables<'a>,
    setup: Setup<'a>,
    links: Vec<Stored<ProjectLink>>,
}

pub async fn show(
    allowed: Allowed<Read>,
    mut page: Page,
    State(app): State<App>,
    Query(query): Query<CompareQuery>,
    Query(unfolding): Query<Unfolding>,
) -> Result<Response> {
    let query = page.remaining(&app, query).await?;
    let Some(&first) = query.ids()?.first() else {
        return Ok(page.go_to("/runs"));
    };
    if unfolding.oldest_first {
        let ids = app.store.oldest_first(&query.ids()?).await?;
        let ids = Vec::from_iter(ids.iter().map(ToString::to_string)).join(",");
        return Ok(page.go_to(&format!("/compare?runs={ids}")));
    }
    let audience = allowed.viewer.audience();
    let (job, links) = tokio::try_join!(
        app.store.job_of_run(first),
        app.store.links_of_run(query.baseline.unwrap_or(first))
    )?;
    let origin = match job.and_then(|job| job.origin) {
        Some(origin) => OriginLoop::load(&app, audience, origin).await?,
        None => None,
    };
    let asked = query.clone();
    let present = move |study: &Study, mut comparison: Comparison| {
        let tabs = Tabs::new(&page, &query, &comparison, None);
        let query = CompareQuery {
            group: query
                .group
                .clone()
                .or_else(|| View::natural_group(&comparison.runs)),
            ..query.tidied(&comparison)
        };
        let view = query.view();
        let tabs = tabs.with_exports_of(&page, &query);
        // The waterfall needs every row, whatever the filter leaves.
        let waterfall = WaterfallChart::new(&comparison, query.explain);
        view.apply(&mut comparison);
        let comparison = &comparison;
        let table_links = Links {
            base: page.base.clone(),
            query: tabs.query.clone(),
            may_launch: page.can_launch(),
        };
        let page = ComparePage {
            findings: Findings::new(
                comparison,
                Some(query::encode(&CompareQuery {
                    filter: None,
                    ..query.clone()
                })),
            ),
            waterfall,
            stand_in: StandIn::of(study, comparison, origin),
            table: LoopTable::new(
                comparison,
                &view,
                Options {
                    limit: unfolding.limit,
                    open: &unfolding.open,
                    links: Some(table_links),
                    with_source: true,
                },
            ),
            outside: Outside::new(comparison, &view),
            usage: UsageTables::new(comparison, &view),
            setup: Setup::new(comparison, &view),
            view: &view,
            page,
            tabs,
            query,
            comparison,
            links,
        };
        let pieces = page.table.within(&page).map_err(anyhow::Error::new)?;
        Ok(html_in_pieces(pieces))
    };
    asked.answer(&app, audience, present).await
}

fn html_in_pieces(pieces: Vec<String>) -> Response {
    let length: usize = pieces.iter().map(String::len).sum();
    let body = Body::from_stream(stream::iter(pieces.into_iter().map(Ok::<_, Infallible>)));
    ([(header::CONTENT_LENGTH, length)], Html(body)).into_response()
}

/// One choice of a `<select>`.
struct Choice {
    value: String,
    title: &'static str,
    chosen: bool,
}

fn choices<T: ValueEnum + PartialEq + Copy>(
    chosen: T,
    title: fn(T) -> &'static str,
) -> Vec<Choice> {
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
    fn metrics(&self) -> Vec<Choice> {
        choices(self.view.metric, |metric| metric.title)
    }

    fn sorts(&self) -> Vec<Choice> {
        choices(self.view.sort, Sort::title)
    }

    fn label_keys(&self) -> BTreeSet<&String> {
        self.comparison
            .runs
            .iter()
            .flat_map(|run| run.labels.keys())
            .collect()
    }

    fn own_query(&self) -> String {
        query::encode(&self.query)
    }
}
