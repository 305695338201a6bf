use super::{Outcome, upload::print_receipt};
use crate::{
    client::{Client, ClientError},
    model::{ImportId, api::Receipt, figures::printable},
};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {
    /// The imports to read again [default: all]
    #[arg(value_name = "IMPORT")]
    ids: Vec<ImportId>,
}

pub fn run(args: Args) -> Outcome {
    let client = Client::from_environment()?;
    let all = || {
        anyhow::Ok(
            client
                .list("/imports", &[])?
                .into_iter()
                .rev()
                .map(|receipt: Receipt| receipt.id)
                .collect(),
        )
    };
    let mut status = ExitCode::SUCCESS;
    for id in if args.ids.is_empty() {
        all()?
    } else {
        args.ids
    } {
        match client.post(&format!("/imports/{id}/reimport"), &()) {
            Err(ClientError::Refused {
                status: 413 | 422,
                detail,
            }) => {
                eprintln!("error: import {id} stays as it was: {}", printable(&detail));
                status = ExitCode::FAILURE;
            }
            receipt => drop(print_receipt(receipt?, false)?),
        }
    }
    Ok(status)
}
