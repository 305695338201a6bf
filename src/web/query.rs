//! Query strings, in which a key may repeat.

use super::error::{Result, WebError};
use crate::{
    model::{ImportId, api::Listing, job::Job, labels},
    store::{Filter, Store},
};
use axum::{extract::FromRequestParts, http::request::Parts};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::str::FromStr;

const USUAL_PAGE: u32 = 100;
const LARGEST_PAGE: u32 = 1000;
const LONGEST_SEARCH: usize = 4000;

pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = WebError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let parsed = serde_html_form::from_str(parts.uri.query().unwrap_or_default());
        parsed
            .map(Self)
            .map_err(|error| WebError::bad_request(format!("the query is not valid: {error}")))
    }
}

pub fn encode(query: &impl Serialize) -> String {
    // Commas are legal in a query, and `runs=1,2,3` is meant to be read.
    serde_html_form::to_string(query)
        .unwrap_or_default()
        .replace("%2C", ",")
}

/// Reads `runs=1,2` and `runs=1&runs=2` alike, and drops repeats.
pub fn id_list<T: FromStr + PartialEq>(
    values: &[String],
    what: &str,
    most: usize,
) -> Result<Vec<T>> {
    let mut ids = Vec::new();
    for text in values
        .iter()
        .flat_map(|value| value.split(','))
        .filter(|text| !text.trim().is_empty())
    {
        let id = text
            .parse()
            .map_err(|_| WebError::bad_request(format!("{text:?} is not the id of a {what}")))?;
        if !ids.contains(&id) {
            ids.push(id);
        }
        if ids.len() > most {
            return Err(WebError::bad_request(format!(
                "the limit is {most} at once; choose fewer"
            )));
        }
    }
    Ok(ids)
}

/// The runs or series that one change is made to.
pub fn chosen_items(values: &[String]) -> Result<Vec<i64>> {
    let ids = id_list(values, "run or series", LARGEST_PAGE as usize)?;
    if ids.is_empty() {
        return Err(WebError::bad_request("choose at least one, by its id"));
    }
    Ok(ids)
}

/// A form's number, which is kept as text so that a wrong one can be shown again.
pub fn whole_number(title: &str, typed: &str) -> Result<Option<u32>> {
    let number = Some(typed.trim())
        .filter(|it| !it.is_empty())
        .map(str::parse);
    let wrong =
        |_| WebError::bad_request(format!("{typed:?} is no whole number that {title} can be"));
    number.transpose().map_err(wrong)
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ListQuery {
    pub project: Option<String>,
    /// Words that must each occur in the name, the project or a label.
    pub q: Option<String>,
    /// `key=value`; may be repeated.
    #[serde(default)]
    pub label: Vec<String>,
    /// Only what this import brought.
    #[param(value_type = Option<i64>)]
    pub import: Option<ImportId>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// 100 by default.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<u32>,
}

impl ListQuery {
    pub fn filter(&self) -> Result<Filter> {
        let labels = self
            .label
            .iter()
            .filter(|pair| !pair.is_empty())
            .map(|pair| labels::parse_pair(pair));
        let search = self.q.clone().unwrap_or_default();
        if self.label.len() + search.split_whitespace().count() > crate::model::check::MAX_LABELS {
            return Err(WebError::bad_request(
                "there are too many search words and labels",
            ));
        }
        if search.len() > LONGEST_SEARCH {
            return Err(WebError::bad_request(format!(
                "the limit is {LONGEST_SEARCH} bytes a search"
            )));
        }
        Ok(Filter {
            project: given(&self.project),
            search,
            labels: labels
                .collect::<std::result::Result<_, _>>()
                .map_err(WebError::bad_request)?,
            import: self.import,
            ids: Vec::new(),
            before: before(&self.cursor)?,
            limit: page_size(self.limit),
        })
    }
}

#[derive(Debug, Serialize, Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct JobsQuery {
    pub node: Option<String>,
}

#[derive(Debug, Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PageQuery {
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// 100 by default.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<u32>,
}

impl PageQuery {
    pub fn before(&self) -> Result<Option<i64>> {
        before(&self.cursor)
    }

    pub fn size(&self) -> u32 {
        page_size(self.limit)
    }
}

impl JobsQuery {
    pub async fn list(&self, store: &Store, page: &PageQuery) -> Result<Listing<Job>> {
        Ok(store
            .list_jobs(given(&self.node).as_deref(), page.before()?, page.size())
            .await?)
    }
}

fn before(cursor: &Option<String>) -> Result<Option<i64>> {
    let id = given(cursor).map(|cursor| cursor.parse()).transpose();
    id.map_err(|_| WebError::bad_request("the cursor is not one that this server gave"))
}

fn page_size(limit: Option<u32>) -> u32 {
    limit.unwrap_or(USUAL_PAGE).clamp(1, LARGEST_PAGE)
}

/// A form sends its empty fields too.
pub fn given(value: &Option<String>) -> Option<String> {
    value
        .as_deref()
        .map(str::trim)
        .filter(|value| !value.is_empty())
        .map(str::to_owned)
}
