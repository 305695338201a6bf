use super::{Log, Outcome};
use crate::{
    agent::{Agent, Executor, Switch, slurm::Partition},
    client::Client,
    data_folder,
    measure::node::{Config, Node},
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
    /// The node's compilers, flag sets, memory kinds, workloads and Slurm partition [default:
    /// ~/.config/looplens/node.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    log: Log,
}

pub fn run(args: Args) -> Outcome {
    args.log.start();
    let client = Client::from_environment()?;
    let config = Config::load(args.config.as_deref())?;
    let state_folder =
        data_folder::state_path().context("there is no home folder; set XDG_STATE_HOME")?;
    let switch = Arc::new(Switch::default());
    let name = args.name.or(config.name.clone());
    let executor = match config.slurm.clone() {
        Some(slurm) => Executor::Slurm(Box::new(Partition::new(config, slurm, &state_folder)?)),
        None => Executor::Here(Box::new(Node::with(config)?)),
    };
    let agent = Agent {
        client,
        name,
        executor,
        state_folder,
        switch: switch.clone(),
    };
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    std::thread::spawn(move || {
        signals.forever().next();
        switch.stop();
        std::process::exit(0);
    });
    agent.run()?;
    Ok(ExitCode::SUCCESS)
}
