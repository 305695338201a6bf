//! Tests of the built program. They are one binary because each would link polars again.

mod support;

mod access;
mod api;
mod browser;
mod charts;
mod command_line;
mod findings;
mod flattened;
mod folders;
mod jobs;
mod loop_formats;
mod pages;
mod pairing;
mod queue;
mod roofline;
mod verdicts;
mod views;
mod workloads;
