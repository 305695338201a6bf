//! `looplens reimport`: has the server read its stored originals again.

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
    let mut ids = args.ids;
    if ids.is_empty() {
        let newest_first: Vec<Receipt> = client.list("/imports", &[])?;
        ids.extend(newest_first.iter().rev().map(|receipt| receipt.id));
    }
    let mut status = ExitCode::SUCCESS;
    for id in ids {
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
