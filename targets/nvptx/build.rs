fn main() {
    mlir_atomics_build::build_target_dialect("Ptx", "ptx");
}
