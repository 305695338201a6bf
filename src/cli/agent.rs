use super::{Outcome, start_log};
use crate::{
    agent::{Agent, Switch},
    client::Client,
    data_folder,
    measure::node::Node,
};
use anyhow::Context;
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
};
use std::{path::PathBuf, process::ExitCode, sync::Arc};

#[derive(clap::Args)]
pub struct Args {
    /// The node's name [default: that of its configuration, of its token, or of this host]
    #[arg(long)]
    name: Option<String>,
    /// The node's compilers, flag sets, memory kinds and matrices [default: ~/.config/looplens/node.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(args: Args) -> Outcome {
    start_log();
    let client = Client::from_environment()?;
    let node = Node::discover(args.config.as_deref())?;
    let state_folder = data_folder::state_path().context("there is no home folder; set XDG_STATE_HOME")?;
    let switch = Arc::new(Switch::default());
    let agent =
        Agent { client, name: args.name.or(node.config.name.clone()), node, state_folder, switch: switch.clone() };
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    std::thread::spawn(move || {
        signals.forever().next();
        switch.stop();
        std::process::exit(0);
    });
    agent.run()?;
    Ok(ExitCode::SUCCESS)
}
