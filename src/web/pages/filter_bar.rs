//! The search box and label filters above a list.

use crate::{
    model::Labels,
    store::{Kind, MOST_FACET_VALUES},
    web::{
        App,
        error::Result,
        query::{self, ListQuery, given},
    },
};
use std::collections::{BTreeMap, BTreeSet};

type Facets = BTreeMap<String, Vec<String>>;

pub struct FilterBar {
    pub query: ListQuery,
    pub projects: Vec<String>,
    pub facets: Facets,
}

impl FilterBar {
    pub async fn load(app: &App, kind: Kind, query: ListQuery) -> Result<Self> {
        let facets = with_those_in_force(
            app.store
                .facets(kind, given(&query.project).as_deref())
                .await?,
            &query,
        )?;
        let projects = app.store.projects().await?.into_iter();
        let projects = projects.filter(|project| {
            if kind == Kind::Run {
                project.runs > 0
            } else {
                project.series > 0
            }
        });
        let mut projects = Vec::from_iter(projects.map(|project| project.name));
        // The select must show the project that the page does.
        projects.extend(given(&query.project).filter(|asked| !projects.contains(asked)));
        Ok(Self {
            query,
            projects,
            facets,
        })
    }

    /// Filters for these items alone.
    pub fn among<'a>(query: ListQuery, items: impl Iterator<Item = &'a Labels>) -> Result<Self> {
        let mut facets = Facets::new();
        for (key, value) in items.flatten().collect::<BTreeSet<_>>() {
            facets.entry(key.clone()).or_default().push(value.clone());
        }
        facets.retain(|_, values| (2..=MOST_FACET_VALUES).contains(&values.len()));
        Ok(Self {
            facets: with_those_in_force(facets, &query)?,
            query,
            projects: Vec::new(),
        })
    }

    pub fn search(&self) -> &str {
        self.query.q.as_deref().unwrap_or_default()
    }

    pub fn is_project(&self, name: &str) -> bool {
        self.query.project.as_deref() == Some(name)
    }

    pub fn has_label(&self, key: &str, value: &str) -> bool {
        self.query.label.contains(&format!("{key}={value}"))
    }

    pub fn is_narrowed(&self) -> bool {
        given(&self.query.q).is_some()
            || given(&self.query.project).is_some()
            || self.query.label.iter().any(|pair| !pair.is_empty())
    }

    pub fn next_page(&self, cursor: &str) -> String {
        query::encode(&ListQuery {
            cursor: Some(cursor.to_owned()),
            ..self.query.clone()
        })
    }
}

/// A filter in force stays visible, so that it can be lifted.
fn with_those_in_force(mut facets: Facets, query: &ListQuery) -> Result<Facets> {
    for (key, value) in query.filter()?.labels {
        let values = facets.entry(key).or_default();
        if !values.contains(&value) {
            values.push(value);
        }
    }
    Ok(facets)
}
