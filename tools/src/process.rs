//! How every tool starts and ends.

use crate::{
    Failure,
    process_glue::{catch_llvm_crashes, exit},
};
use mlir_atomics::internal::STACK_BYTES;
use std::thread;

/// It replaces MLIR's `malloc` too, and keeps a large module's ops close together in memory.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The status that Rust gives a panic.
const BUG: i32 = 101;

/// Runs `tool` on a big stack, and exits with its status without running LLVM's destructors.
pub fn run_tool(tool: fn() -> Result<(), Failure>) -> ! {
    catch_llvm_crashes();
    let outcome = match thread::Builder::new().stack_size(STACK_BYTES).spawn(tool) {
        Ok(thread) => thread.join(),
        // Address space is limited, and most input needs little stack.
        Err(_) => Ok(tool()),
    };
    exit(match outcome {
        Ok(Ok(())) => 0,
        Ok(Err(failure)) => failure.report(),
        Err(_) => BUG,
    })
}
