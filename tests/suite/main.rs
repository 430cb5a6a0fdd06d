//! Tests that run the tools as a user does. They share one binary, to keep linking short.

mod against_llc;
mod amdgpu;
mod analysis;
mod audit;
mod bad_input;
mod checker;
mod command_line;
mod differential;
mod docs;
mod driver;
mod emit;
mod files;
mod folding;
mod gpu;
mod handles;
mod host_pipelines;
mod import;
mod library;
mod limits;
mod metal;
#[cfg(target_arch = "x86_64")]
mod metal_host;
mod mutated_inputs;
mod nvptx;
mod plugin;
mod random_bodies;
mod released;
mod scatter_add;
mod stored_files;
mod structure;
mod support;
mod tables;
mod value_cases;
mod x86;
mod x86_threads;
