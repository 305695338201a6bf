use super::{Log, Outcome, print};
use crate::{
    agent::{self, Agent, Executor, Switch},
    client::{Client, TOKEN_VARIABLE, variable},
    data_folder,
    folder_lock::Storage,
    measure::node::Node,
    store::Store,
    web::{self, App, Settings},
};
use anyhow::Context;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::{
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

const MOST_FILES: u64 = 16_384;
const LOCAL_NODE: &str = "local";

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("with_node").args(["demo", "local_node"]).multiple(true)))]
pub struct Args {
    /// The folder that holds everything [default: ~/.local/share/looplens]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// The address to listen on; port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8421")]
    listen: String,
    /// Load the demo data and make the sign-in link open it; includes --local-node
    #[arg(long)]
    demo: bool,
    /// Also measure on this machine, as the node "local"
    #[arg(long)]
    local_node: bool,
    /// That node's configuration [default: ~/.config/looplens/node.toml, if there is one]
    #[arg(long, value_name = "FILE", requires = "with_node")]
    config: Option<PathBuf>,
    /// Let anyone read runs, series and comparisons without a token
    #[arg(long)]
    public_read: bool,
    /// The path under which a proxy shows the dashboard
    #[arg(
        long,
        value_name = "/P",
        default_value = "",
        hide_default_value = true,
        value_parser = base_path
    )]
    base_path: String,
    /// How long a silent agent keeps its job before another attempt is made
    #[arg(
        long,
        value_name = "SECONDS",
        default_value_t = 60,
        value_parser = clap::value_parser!(u32).range(1..)
    )]
    lease: u32,
    /// The kind of file system under the data folder [default: as the system reports it]
    #[arg(long, value_name = "KIND", env = "LOOPLENS_STORAGE")]
    storage: Option<Storage>,
    #[command(flatten)]
    log: Log,
}

fn base_path(text: &str) -> Result<String, &'static str> {
    let parts: Vec<&str> = text.split('/').filter(|part| !part.is_empty()).collect();
    let is_plain = |part: &&str| {
        part.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-._~@".contains(&byte))
    };
    if !parts.iter().all(is_plain) || parts.iter().any(|part| matches!(*part, "." | "..")) {
        return Err("a base path is made of letters, digits and - . _ ~ @ between slashes");
    }
    Ok(parts.iter().map(|part| format!("/{part}")).collect())
}

pub fn run(args: Args) -> Outcome {
    args.log.start();
    // Each connection takes a file, and the usual limit is 1024.
    let limit = getrlimit(Resource::Nofile);
    let current = limit
        .current
        .map(|now| now.max(limit.maximum.unwrap_or(u64::MAX).min(MOST_FILES)));
    setrlimit(Resource::Nofile, Rlimit { current, ..limit }).ok();
    web::runtime()?.block_on(serve(args))
}

async fn serve(args: Args) -> Outcome {
    let folder = args
        .data
        .or_else(data_folder::default_path)
        .context("there is no home folder; give --data")?;
    let store = Store::open(&folder, args.storage).await?;
    let listener = TcpListener::bind(&args.listen).await;
    let listener = listener.with_context(|| {
        format!(
            "cannot listen on {}; choose another address with --listen",
            args.listen
        )
    })?;
    let url = format!(
        "http://{}{}",
        reachable(listener.local_addr()?),
        args.base_path
    );
    data_folder::write_private(&folder, data_folder::URL, &url)?;

    let admin_token = admin_token(&folder)?;
    let settings = Settings {
        base_path: args.base_path,
        public_read: args.public_read,
        lease_s: args.lease,
    };
    let app = App::new(store.clone(), settings, &admin_token).await?;
    let landing = if args.demo {
        web::load_demo(&app).await?
    } else {
        "/".to_owned()
    };
    let switch = Arc::new(Switch::default());
    if args.local_node || args.demo {
        start_local_node(&app, &url, &folder, args.config.as_deref(), switch.clone()).await?;
    }
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    tracing::info!(
        "serving {} at {url}/; the link on stdout signs one browser in",
        folder.display()
    );
    print(format!("{url}{}", app.admin_sign_in_path(&landing)))?;

    let stop = async move {
        tokio::select! { _ = terminate.recv() => (), _ = interrupt.recv() => () }
        tokio::task::spawn_blocking(move || switch.stop())
            .await
            .unwrap_or(());
    };
    web::serve(app, listener, stop).await;
    store.close().await;
    tracing::info!("stopped");
    Ok(ExitCode::SUCCESS)
}

/// The node is registered before the first request is answered,
/// so that a script can use it at once.
async fn start_local_node(
    app: &App,
    url: &str,
    folder: &Path,
    config: Option<&Path>,
    switch: Arc<Switch>,
) -> anyhow::Result<()> {
    let node = Node::discover(config)?;
    let token = app
        .admit_local_node(LOCAL_NODE, &agent::registration(&node.inventory, None))
        .await?;
    let agent = Agent {
        client: Client::direct(url, token),
        executor: Executor::Here(Box::new(node)),
        name: None,
        state_folder: folder.join("agent"),
        switch,
    };
    std::thread::spawn(move || {
        agent
            .run()
            .unwrap_or_else(|error| tracing::error!("the local node has stopped: {error:#}"))
    });
    Ok(())
}

/// 0.0.0.0 is an address to listen on, not one to open.
fn reachable(address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        (Ipv4Addr::LOCALHOST, address.port()).into()
    } else {
        address
    }
}

fn admin_token(folder: &Path) -> anyhow::Result<String> {
    if let Some(given) = variable(TOKEN_VARIABLE) {
        return Ok(given);
    }
    let path = folder.join(data_folder::ADMIN_TOKEN);
    tracing::info!("the admin token is in {}", path.display());
    if let Some(token) = data_folder::read_secret(&path)? {
        return Ok(token);
    }
    let token = web::new_secret();
    data_folder::write_private(folder, data_folder::ADMIN_TOKEN, &token).map(|()| token)
}
