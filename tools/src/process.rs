//! How every tool starts and ends.

use crate::{
    Failure,
    process_glue::{catch_llvm_crashes, exit, keep_child_statuses},
};
use mlir_atomics::internal::STACK_BYTES;
use std::{env, path::Path, thread};

/// It replaces MLIR's `malloc` too, and keeps a large module's ops close together in memory.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The status that Rust gives a panic.
const BUG: i32 = 101;

/// Whether the program was started under this name.
pub fn is_called(name: &str) -> bool {
    let program = env::args_os().next().unwrap_or_default();
    Path::new(&program).file_name() == Some(name.as_ref())
}

/// Runs `tool` on a big stack, and exits with its status without running LLVM's destructors.
pub fn run_tool(tool: fn() -> Result<(), Failure>) -> ! {
    #[cfg(has_lld)]
    match is_called("ld.lld") {
        true => exit(crate::linker_glue::link()),
        false => crate::linker_glue::offer_own_linker(),
    }
    keep_child_statuses();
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
