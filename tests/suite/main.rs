//! Tests that run the tools as a user does. They share one binary, to keep linking short.

mod aarch64;
mod advice;
mod against_llc;
mod all_ops;
mod amdgpu;
mod analysis;
mod audit;
mod bad_input;
mod blocks;
mod checker;
mod chips;
#[cfg(target_arch = "x86_64")]
mod combining;
mod command_line;
mod differential;
mod docs;
mod driver;
mod embedding;
mod emit;
mod files;
mod folding;
mod gpu;
mod handles;
#[cfg(target_arch = "x86_64")]
mod host_gpu;
mod host_pipelines;
mod import;
mod input_faults;
#[cfg(target_arch = "x86_64")]
mod lane_merging;
mod library;
mod limits;
mod llvm_kernels;
mod masks_and_complex;
mod math;
mod memory_faults;
mod metal;
#[cfg(target_arch = "x86_64")]
mod metal_host;
mod metal_kernels;
mod metal_runs;
mod metallib;
#[cfg(target_arch = "x86_64")]
mod msl_runs;
mod msl_source;
mod mutated_inputs;
mod narrow_and_nan;
mod nvptx;
mod order_dependent;
mod ordinary_kernels;
mod plugin;
mod proofs;
mod random_bodies;
mod reduction;
mod released;
mod remarks;
#[cfg(target_arch = "x86_64")]
mod rounding;
mod scatter_add;
mod sinks;
mod stored_files;
mod structure;
mod support;
mod tables;
mod tutorial;
mod value_cases;
#[cfg(target_arch = "x86_64")]
mod wrong_folds;
mod x86;
mod x86_threads;
