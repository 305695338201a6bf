//! The search box and label filters above a list.

use crate::{
    store::Kind,
    web::{
        App,
        error::Result,
        query::{self, ListQuery, given},
    },
};
use std::collections::BTreeMap;

pub struct FilterBar {
    pub query: ListQuery,
    pub projects: Vec<String>,
    pub facets: BTreeMap<String, Vec<String>>,
}

impl FilterBar {
    pub async fn load(app: &App, kind: Kind, query: ListQuery) -> Result<Self> {
        let mut facets = app.store.facets(kind, given(&query.project).as_deref()).await?;
        // A filter in force stays visible, so that it can be lifted.
        for (key, value) in query.filter()?.labels {
            let values = facets.entry(key).or_default();
            if !values.contains(&value) {
                values.push(value);
            }
        }
        let projects = app.store.projects().await?.into_iter();
        let projects = projects.filter(|project| if kind == Kind::Run { project.runs > 0 } else { project.series > 0 });
        Ok(Self { query, projects: projects.map(|project| project.name).collect(), facets })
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
        query::encode(&ListQuery { cursor: Some(cursor.to_owned()), ..self.query.clone() })
    }
}
