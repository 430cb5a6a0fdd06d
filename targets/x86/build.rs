fn main() {
    mlir_atomics_build::build_target_dialect("X64", "x64");
}
