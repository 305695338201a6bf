use super::{Outcome, print};
use crate::{
    client::Client,
    data_folder::{DATABASE, make_private},
    model::figures::bytes,
};
use anyhow::{Context, ensure};
use std::{fs, io, path::PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// A folder that holds no database yet
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(Args { folder }: Args) -> Outcome {
    let database = folder.join(DATABASE);
    let is_used = [database.clone(), folder.join(format!("{DATABASE}-wal"))]
        .iter()
        .any(|file| file.exists());
    ensure!(
        !is_used,
        "{} already holds a database; name a new folder",
        folder.display()
    );
    let mut download = Client::from_environment()?.download("/backup")?;
    make_private(&folder)?;
    let mut write = || {
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        let size = io::copy(&mut download, &mut file)?;
        file.as_file().sync_all()?;
        file.persist_noclobber(&database)?;
        fs::File::open(&folder)?.sync_all().map(|()| size)
    };
    let size = write().with_context(|| format!("no backup was written to {}", folder.display()))?;
    eprintln!(
        "Copied {}. To restore it, give this folder to `looplens serve --data`.",
        bytes(size as f64)
    );
    print(folder.as_os_str().as_encoded_bytes())
}
