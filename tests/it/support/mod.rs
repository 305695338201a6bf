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
