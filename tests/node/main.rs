//! Discovery of a node, and binding to its memory.

#[path = "../it/support/basics.rs"]
mod basics;
mod binding;
mod compilers;
mod config;
mod machine;
mod topologies;

use looplens::measure::node::{Config, Node};

/// The node with this configuration, or the whole chain of its complaint.
fn configured(toml: &str) -> Result<Node, String> {
    let scratch = basics::Scratch::new();
    let config = Config::load(Some(&scratch.write("node.toml", toml)));
    config
        .and_then(Node::with)
        .map_err(|error| format!("{error:#}"))
}

#[track_caller]
fn assert_says(text: impl AsRef<str>, part: &str) {
    assert!(
        text.as_ref().contains(part),
        "{part:?} is not in {:?}",
        text.as_ref()
    );
}
