use super::{Outcome, print, print_records};
use crate::{
    client::Client,
    model::{
        TokenId,
        api::{CreatedToken, NewToken, Scope, SignInLink, Token},
    },
};
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a token and print it, this once
    Create {
        /// Who or what will use it
        name: String,
        /// What it may do; may be repeated
        #[arg(
            long = "scope",
            value_enum,
            value_delimiter = ',',
            required_unless_present = "node"
        )]
        scopes: Vec<Scope>,
        /// Make it the token of this node
        #[arg(long, value_name = "NAME")]
        node: Option<String>,
    },
    /// Print id, name, scopes, node and date
    List,
    /// End a token, and the browser sessions that it signed in
    Revoke { id: TokenId },
    /// Print a link that signs one browser in with your own token's rights
    Link,
}

pub fn run(command: Command) -> Outcome {
    let client = Client::from_environment()?;
    match command {
        Command::Create { name, scopes, node } => {
            let created: CreatedToken = client.post("/tokens", &NewToken { name, scopes, node })?;
            eprintln!(
                "Token {} ({}). It cannot be shown again.",
                created.about.id,
                created.about.scope_names()
            );
            created.warning.iter().for_each(|it| super::warn(it));
            print(created.token)
        }
        Command::List => print_records(client.list("/tokens", &[])?.into_iter().map(
            |token: Token| {
                let scopes = token.scope_names();
                [
                    token.id.to_string(),
                    token.name,
                    scopes,
                    token.node.unwrap_or_default(),
                    token.created_at,
                ]
            },
        )),
        Command::Revoke { id } => Ok(client
            .delete(&format!("/tokens/{id}"))
            .map(|()| ExitCode::SUCCESS)?),
        Command::Link => {
            print(client.link(&client.post::<SignInLink>("/sign-in-links", &())?.path))
        }
    }
}
