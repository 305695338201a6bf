use super::{Outcome, print_records};
use crate::{
    client::Client,
    model::{
        RunId,
        api::{Edit, RunSummary},
        labels,
    },
};
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print id, project, name and labels, newest first
    List {
        /// Only this project's runs
        #[arg(long)]
        project: Option<String>,
        /// Only runs with this label; may be repeated
        #[arg(long = "label", value_name = "K=V")]
        labels: Vec<String>,
    },
    /// Give a run another name
    Rename { id: RunId, name: String },
    /// Set labels; an empty value removes one
    Label {
        id: RunId,
        #[arg(required = true, value_name = "K=V", value_parser = labels::parse_pair)]
        labels: Vec<(String, String)>,
    },
    /// Delete runs for good
    Delete {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<RunId>,
    },
}

pub fn run(command: Command) -> Outcome {
    let client = Client::from_environment()?;
    match command {
        Command::List { project, labels } => {
            let mut query: Vec<_> = labels.into_iter().map(|label| ("label", label)).collect();
            query.extend(project.map(|project| ("project", project)));
            return print_records(client.list("/runs", &query)?.into_iter().map(
                |run: RunSummary| {
                    let labels: Vec<_> = run
                        .labels
                        .iter()
                        .map(|(key, value)| format!("{key}={value}"))
                        .collect();
                    [run.id.to_string(), run.project, run.name, labels.join(" ")]
                },
            ));
        }
        Command::Rename { id, name } => client.patch(
            &format!("/runs/{id}"),
            &Edit {
                name: Some(name),
                ..Edit::default()
            },
        )?,
        Command::Label { id, labels } => {
            let labels = labels
                .into_iter()
                .map(|(key, value)| (key, Some(value).filter(|value| !value.is_empty())));
            client.patch(
                &format!("/runs/{id}"),
                &Edit {
                    name: None,
                    labels: labels.collect(),
                },
            )?;
        }
        Command::Delete { ids } => ids
            .iter()
            .try_for_each(|id| client.delete(&format!("/runs/{id}")))?,
    }
    Ok(ExitCode::SUCCESS)
}
