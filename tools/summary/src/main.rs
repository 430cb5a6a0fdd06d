//! `snapshot-summary`: what changed in the snapshots since a git revision, weaker atomics first.

use clap::Parser;
use std::{
    io::{self, Write},
    process::ExitCode,
};

/// Summarises the changes to snapshots/ between a git revision and the working tree as Markdown.
#[derive(Parser)]
#[command(name = "snapshot-summary", version)]
struct Arguments {
    /// The revision to compare with
    #[arg(default_value = "HEAD")]
    base: String,
}

fn main() -> ExitCode {
    match summarise(&Arguments::parse().base) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            eprintln!("snapshot-summary: error: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn summarise(base: &str) -> io::Result<()> {
    io::stdout().write_all(mlir_atomics_summary::summarise(base)?.as_bytes())
}
