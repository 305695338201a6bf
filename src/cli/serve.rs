use super::{Outcome, print};
use crate::{
    client::{TOKEN_VARIABLE, variable},
    data_folder,
    store::Store,
    web::{self, App, Settings},
};
use anyhow::Context;
use std::{
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    process::ExitCode,
};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

#[derive(clap::Args)]
pub struct Args {
    /// The folder that holds everything [default: ~/.local/share/looplens]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// The address to listen on; port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8421")]
    listen: String,
    /// Load the demo data, and make the sign-in link open its comparison
    #[arg(long)]
    demo: bool,
    /// Let anyone read runs, series and comparisons without a token
    #[arg(long)]
    public_read: bool,
    /// The path under which a proxy shows the dashboard
    #[arg(long, value_name = "/P", default_value = "", hide_default_value = true, value_parser = base_path)]
    base_path: String,
}

fn base_path(text: &str) -> Result<String, &'static str> {
    let parts: Vec<&str> = text.split('/').filter(|part| !part.is_empty()).collect();
    let is_plain = |part: &&str| part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~@".contains(&byte));
    if !parts.iter().all(is_plain) || parts.iter().any(|part| matches!(*part, "." | "..")) {
        return Err("a base path is made of letters, digits and - . _ ~ @ between slashes");
    }
    Ok(parts.iter().map(|part| format!("/{part}")).collect())
}

pub fn run(args: Args) -> Outcome {
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_ansi(false).with_target(false).init();
    tokio::runtime::Runtime::new()?.block_on(serve(args))
}

async fn serve(args: Args) -> Outcome {
    let folder = args.data.or_else(data_folder::default_path).context("there is no home folder; give --data")?;
    let store = Store::open(&folder).await?;
    let listener = TcpListener::bind(&args.listen).await;
    let listener =
        listener.with_context(|| format!("cannot listen on {}; choose another address with --listen", args.listen))?;
    let url = format!("http://{}{}", reachable(listener.local_addr()?), args.base_path);
    data_folder::write_private(&folder, data_folder::URL, &url)?;

    let admin_token = admin_token(&folder)?;
    let settings = Settings { base_path: args.base_path, public_read: args.public_read };
    let app = App::new(store.clone(), settings, &admin_token).await?;
    let landing = if args.demo { web::load_demo(&app).await? } else { "/".to_owned() };
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    eprintln!("looplens is serving {} at {url}/\nThis link signs one browser in:", folder.display());
    print(format!("{url}{}", app.admin_sign_in_path(&landing)))?;

    let stop = async move {
        tokio::select! { _ = terminate.recv() => (), _ = interrupt.recv() => () }
    };
    web::serve(app, listener, stop).await?;
    store.close().await;
    Ok(ExitCode::SUCCESS)
}

/// 0.0.0.0 is an address to listen on, not one to open.
fn reachable(address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() { (Ipv4Addr::LOCALHOST, address.port()).into() } else { address }
}

fn admin_token(folder: &Path) -> anyhow::Result<String> {
    if let Some(given) = variable(TOKEN_VARIABLE) {
        return Ok(given);
    }
    let path = folder.join(data_folder::ADMIN_TOKEN);
    let token = data_folder::read_secret(&path)?.unwrap_or_else(web::new_secret);
    data_folder::write_private(folder, data_folder::ADMIN_TOKEN, &token)?;
    eprintln!("The admin token is in {}", path.display());
    Ok(token)
}
