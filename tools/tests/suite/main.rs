//! Tests that run the tools as a user does. They share one binary, to keep linking short.

mod bad_input;
mod command_line;
mod emit;
mod files;
mod import;
mod limits;
mod scatter_add;
mod support;
mod x86_threads;
