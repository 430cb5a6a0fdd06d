use mlir_atomics_build::{compile_glue, generate_dialect, tablegen};

fn main() {
    let root = env!("CARGO_MANIFEST_DIR");
    println!("cargo::metadata=root={root}");
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-env=MLIR_ATOMICS_ODS={root}/ods");
    tablegen("Enums", "enum-decls", &[]);
    tablegen("Enums", "enum-defs", &[]);
    generate_dialect("Atomic", "atomic");
    generate_dialect("Mem", "mem");
    generate_dialect("Internal", "atomic_internal");
    compile_glue("mlir_atomics_dialects", &["Dialects.cpp"]);
}
