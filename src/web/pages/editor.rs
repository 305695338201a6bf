//! The form that renames and relabels one run or series.

use super::show;
use crate::{
    model::{Labels, api::Edit, labels},
    web::error::{Result, WebError},
};
use axum::http::StatusCode;

#[derive(serde::Deserialize)]
pub struct EditForm {
    name: String,
    /// One `key=value` a line.
    #[serde(default)]
    labels: String,
    /// What the two held when the form was opened.
    opened_name: Option<String>,
    opened_labels: Option<String>,
}

pub fn label_lines(text: &str) -> Result<Labels> {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    let pairs: std::result::Result<_, _> = lines.map(labels::parse_pair).collect();
    pairs.map_err(WebError::bad_request)
}

impl EditForm {
    /// Only what its user has changed. The rest stays as others have left it since, and still
    /// follows its file when that is read again.
    pub fn changes(self, name: &str, labels: &Labels) -> Result<Edit> {
        let now = label_lines(&show::label_lines(labels))?;
        let opened = self
            .opened_labels
            .as_deref()
            .map_or(Ok(now.clone()), label_lines)?;
        let typed = label_lines(&self.labels)?;
        let mut edit = Edit::default();
        for key in opened.keys().chain(typed.keys()) {
            let [opened, typed, now] =
                [&opened, &typed, &now].map(|it| it.get(key).map(String::as_str));
            if is_changed(&format!("label {key}"), opened, typed, now)? {
                edit.labels.insert(key.clone(), typed.map(str::to_owned));
            }
        }
        let opened_name = self.opened_name.as_deref().unwrap_or(name);
        if is_changed("name", Some(opened_name), Some(&self.name), Some(name))? {
            edit.name = Some(self.name);
        }
        Ok(edit)
    }
}

fn is_changed(
    what: &str,
    opened: Option<&str>,
    typed: Option<&str>,
    now: Option<&str>,
) -> Result<bool> {
    if typed == opened || now == opened || now == typed {
        return Ok(typed != opened);
    }
    let change = now.map_or("removed it".to_owned(), |now| format!("made it {now:?}"));
    let why = format!(
        "nothing was saved: since you opened this form, someone has changed the {what} too, and \
         {change}. Open the page afresh to change it again"
    );
    Err(WebError::new(StatusCode::CONFLICT, why))
}
