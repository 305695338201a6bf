//! Tests of the built program. They are one binary because each would link polars again.

mod support;

mod access;
mod api;
mod browser;
mod causes;
mod charts;
mod command_line;
mod cost;
mod counted;
mod edits;
mod every_route;
mod export;
mod faults;
mod findings;
mod flattened;
mod folders;
mod history;
mod jobs;
mod loop_formats;
mod one_rule;
mod operating;
mod pages;
mod pairing;
mod proxy;
mod pull_request;
mod queue;
mod released;
mod roofline;
mod slurm;
mod surface;
mod tuning;
mod verdicts;
mod views;
mod workloads;
