//! Where a GPU's math can come from, other than our formulas.

use mlir_atomics_ir::Float;

pub struct DeviceMath {
    /// The intrinsics that LLVM computes well on `f32`, with the chip's instructions.
    pub accurate_intrinsics: &'static [&'static str],
    /// Whether LLVM makes any code of an intrinsic, given its type and whether it may approximate.
    pub compiles_intrinsic: fn(&str, Float, bool) -> bool,
    /// The names in the vendor's library of one of C's functions, best first. It is given the same.
    pub library_names: fn(&str, Float, bool) -> Vec<String>,
}
