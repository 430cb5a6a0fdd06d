macro_rules! targets {
    ($(#[$help:meta] $pass:ident = $number:literal => $folder:ident, $library:ident, [$($back_end:ident)?];)*) => {
        const BACK_ENDS: &[&str] = &[$($(stringify!($back_end),)?)*];
    };
}
include!("targets/registry.rs");

fn main() {
    println!("cargo::metadata=back_ends={}", BACK_ENDS.join(" "));
    mlir_atomics_build::compile_glue("mlir_atomics_passes", &["Passes.cpp", "Source.cpp"]);
}
