fn main() {
    mlir_atomics_build::build_target_dialect("A64", "a64");
}
