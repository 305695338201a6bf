mod basics;
pub mod browser;
pub mod runs;
pub mod server;
pub mod slurm;

pub use basics::*;

/// For a program that cannot be told to take any.
pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

/// The receipt that the same upload gets when it is sent again.
pub fn as_known(receipt: &serde_json::Value) -> serde_json::Value {
    let mut again = receipt.clone();
    for run in again["runs"].as_array_mut().unwrap() {
        run["known"] = true.into();
    }
    again
}
