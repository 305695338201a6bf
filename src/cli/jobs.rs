use super::{Outcome, print, print_records};
use crate::{
    client::Client,
    model::{
        JobId,
        figures::printable,
        job::{Job, NodeSummary},
        node::Tool,
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print id, state, node, what it measures, and why it waits or failed
    List,
    /// Print a job's log
    Log { id: JobId },
    /// Stop a job, and print the state that it ended in
    Cancel { id: JobId },
}

pub fn run(command: Command) -> Outcome {
    let client = Client::from_environment()?;
    match command {
        Command::List => print_records(client.list("/jobs", &[])?.into_iter().map(|job: Job| {
            [
                job.id.to_string(),
                job.state.to_string(),
                job.node,
                job.plan.summary(),
                job.waiting.or(job.error).unwrap_or_default(),
            ]
        })),
        Command::Log { id } => print(printable(&String::from_utf8_lossy(
            &client.get_bytes(&format!("/jobs/{id}/log"), &[])?,
        ))),
        Command::Cancel { id } => print(
            client
                .post::<Job>(&format!("/jobs/{id}/cancel"), &())?
                .state
                .to_string(),
        ),
    }
}

pub fn list_nodes() -> Outcome {
    let names = |tools: &[Tool]| {
        tools
            .iter()
            .map(|tool| tool.name.as_str())
            .collect::<Vec<_>>()
            .join(",")
    };
    print_records(
        Client::from_environment()?
            .list("/nodes", &[])?
            .into_iter()
            .map(|node: NodeSummary| {
                let has = node.inventory;
                let state = if node.online { "online" } else { "offline" };
                let memory = has
                    .memory
                    .iter()
                    .map(|kind| kind.name.as_str())
                    .collect::<Vec<_>>()
                    .join(",");
                [
                    node.name,
                    state.into(),
                    has.cpu,
                    names(&has.compilers),
                    names(&has.flag_sets),
                    memory,
                ]
            }),
    )
}
