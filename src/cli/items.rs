//! `looplens runs`, `series` and `imports`: keeping what the server holds in order.

use super::{Outcome, print_records};
use crate::{
    client::Client,
    model::{
        ImportId, Labels,
        api::{Edit, Receipt},
        figures::counted,
        labels,
    },
};
use std::process::ExitCode;

/// So many go in one request, which changes all of them or none.
const IDS_AT_ONCE: usize = 1000;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print id, project, name and labels, newest first
    List {
        /// Only those of this project
        #[arg(long)]
        project: Option<String>,
        /// Only those with this label; may be repeated
        #[arg(long = "label", value_name = "K=V")]
        labels: Vec<String>,
    },
    /// Give one another name
    Rename { id: i64, name: String },
    #[command(flatten)]
    Change(Change),
}

#[derive(clap::Subcommand)]
pub enum ImportCommand {
    /// Print each id with what it holds, newest first
    List,
    #[command(flatten)]
    Change(Change),
}

#[derive(clap::Subcommand)]
pub enum Change {
    /// Set labels; an empty value removes one
    Label {
        /// Several with commas between them
        #[arg(value_parser = id_list)]
        id: IdList,
        #[arg(required = true, value_name = "K=V", value_parser = labels::parse_pair)]
        labels: Vec<(String, String)>,
    },
    /// Move them to another project
    Move {
        #[arg(required = true, value_name = "ID", value_delimiter = ',')]
        ids: Vec<i64>,
        /// The project that they join
        #[arg(long, value_name = "PROJECT")]
        to: String,
    },
    /// Delete them for good
    Delete {
        #[arg(required = true, value_name = "ID", value_delimiter = ',')]
        ids: Vec<i64>,
    },
}

#[derive(Clone)]
pub struct IdList(Vec<i64>);

fn id_list(text: &str) -> Result<IdList, std::num::ParseIntError> {
    text.split(',')
        .map(str::parse)
        .collect::<Result<_, _>>()
        .map(IdList)
}

/// What the lists of runs and of series have in common.
#[derive(serde::Deserialize)]
struct Listed {
    id: i64,
    project: String,
    name: String,
    labels: Labels,
}

impl Change {
    /// `paths` gives the addresses of the ids.
    fn make(self, client: &Client, paths: impl Fn(&[i64]) -> Vec<String>) -> Outcome {
        let (ids, edit) = match self {
            Self::Label { id, labels } => (id.0, Some(Edit::of_labels(labels))),
            Self::Move { ids, to } => {
                let project = Some(to);
                (
                    ids,
                    Some(Edit {
                        project,
                        ..Edit::default()
                    }),
                )
            }
            Self::Delete { ids } => (ids, None),
        };
        for path in paths(&ids) {
            match &edit {
                Some(edit) => client.patch(&path, edit)?,
                None => client.delete(&path)?,
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// `list` is `/runs` or `/series`.
pub fn run(list: &str, command: Command) -> Outcome {
    let client = Client::from_environment()?;
    match command {
        Command::List { project, labels } => {
            let mut query: Vec<_> = labels.into_iter().map(|label| ("label", label)).collect();
            query.extend(project.map(|project| ("project", project)));
            let record = |item: Listed| {
                let labels = item
                    .labels
                    .iter()
                    .map(|(key, value)| format!("{key}={value}"));
                let labels = Vec::from_iter(labels).join(" ");
                [item.id.to_string(), item.project, item.name, labels]
            };
            print_records(client.list(list, &query)?.into_iter().map(record))
        }
        Command::Rename { id, name } => {
            let name = Some(name);
            client.patch(
                &format!("{list}/{id}"),
                &Edit {
                    name,
                    ..Edit::default()
                },
            )?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Change(change) => change.make(&client, |ids| {
            let path = |ids: &[i64]| match ids {
                [id] => format!("{list}/{id}"),
                _ => format!(
                    "{list}?ids={}",
                    Vec::from_iter(ids.iter().map(i64::to_string)).join(",")
                ),
            };
            ids.chunks(IDS_AT_ONCE).map(path).collect()
        }),
    }
}

pub fn run_on_imports(command: ImportCommand) -> Outcome {
    let client = Client::from_environment()?;
    let path = |id: &i64| format!("/imports/{}", ImportId(*id));
    let record = |it: Receipt| {
        let runs = it.runs.iter().map(|it| &it.name);
        let first = runs
            .chain(it.series.iter().map(|it| &it.name))
            .next()
            .cloned();
        let counts = format!(
            "{}, {} series",
            counted(it.runs.len(), "run"),
            it.series.len()
        );
        [it.id.to_string(), counts, first.unwrap_or_default()]
    };
    match command {
        ImportCommand::List => print_records(client.list("/imports", &[])?.into_iter().map(record)),
        ImportCommand::Change(change) => change.make(&client, |ids| ids.iter().map(path).collect()),
    }
}
