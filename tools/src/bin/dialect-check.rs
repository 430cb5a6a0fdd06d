fn main() {
    mlir_atomics_tools::run_tool(mlir_atomics_tools::check::main)
}
