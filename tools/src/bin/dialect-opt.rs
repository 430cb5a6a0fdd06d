use mlir_atomics_tools::{check, is_called, opt, run_tool};

fn main() {
    // The Python package has room for LLVM only once, so this binary serves both names.
    run_tool(match is_called("dialect-check") {
        true => check::main,
        false => opt::main,
    })
}
