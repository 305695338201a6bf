use super::{Outcome, print, progress::Terminal, warn, warn_of};
use crate::{
    measure::{self, node::Node},
    model::{base_name, plan::Plan},
};
use anyhow::anyhow;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    plan: Plan,
    /// The node's configuration [default: ~/.config/looplens/node.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(Args { mut plan, config }: Args) -> Outcome {
    let mut node = Node::discover(config.as_deref())?;
    plan.matrix = plan
        .matrix
        .map(|asked| name_matrix(asked, &mut node))
        .transpose()?;
    let plan = plan.settle(&node.inventory).map_err(|why| anyhow!(why))?;
    let measured = measure::run(&plan, &node, &Terminal::new()?);
    let document = measured.inspect_err(|error| {
        if let Some(partly) = error.downcast_ref::<measure::PartlyMeasured>() {
            partly.finished.runs.iter().for_each(warn_of);
            print(serde_json::to_vec_pretty(&partly.finished).unwrap_or_default()).ok();
        }
    })?;
    document.runs.iter().for_each(warn_of);
    document.warnings.iter().for_each(|warning| warn(warning));
    document.tuning.iter().for_each(|it| super::tune::tell(it));
    print(serde_json::to_vec_pretty(&document)?)
}

/// A file joins the node's matrices under its own name.
fn name_matrix(asked: String, node: &mut Node) -> anyhow::Result<String> {
    if node
        .inventory
        .matrices
        .iter()
        .any(|name| name.eq_ignore_ascii_case(&asked))
    {
        return Ok(asked);
    }
    anyhow::ensure!(
        Path::new(&asked).exists(),
        "{asked} is neither a file nor a matrix in the node's configuration"
    );
    node.add_matrix(base_name(&asked), &asked);
    Ok(base_name(&asked).to_owned())
}
