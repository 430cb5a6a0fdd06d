//! What LLVM and ROCm's device libraries have of math.

use super::features::code_object_version;
use crate::{Amdgpu, target_id::DEFAULT_ABI};
use mlir_atomics_ir::Float;
use mlir_atomics_llvm::{module::Module, output::DeviceMath};

const ACCURATE: &[&str] = &["exp", "exp2", "log", "log10", "log2"];

pub const MATH: DeviceMath = DeviceMath {
    accurate_intrinsics: ACCURATE,
    compiles_intrinsic: |name, float, _| {
        float != Float::F64 && (ACCURATE.contains(&name) || matches!(name, "cos" | "pow" | "sin"))
    },
    library_names: |name, float, _| match float {
        Float::F16 | Float::F32 | Float::F64 => vec![format!("__ocml_{name}_f{}", float.bits())],
        _ => Vec::new(),
    },
};

/// Defines the control constants that no linked `oclc_*.bc` has, for exact results on this chip.
pub fn configure_library(target: &Amdgpu, module: &mut Module) {
    let asked_abi = target.abi.unwrap_or(DEFAULT_ABI).into();
    let constants = [
        (
            "ABI_version",
            code_object_version(module).unwrap_or(asked_abi),
        ),
        ("ISA_version", isa_version(target.chip)),
        ("correctly_rounded_sqrt32", 1),
        ("daz_opt", 0),
        ("finite_only_opt", 0),
        ("unsafe_math_opt", 0),
        ("wavefrontsize64", (target.wave_lanes() == 64).into()),
        ("wavefrontsize_log2", target.wave_lanes().ilog2().into()),
    ];
    for (name, value) in constants {
        module.define_constant(&format!("__oclc_{name}"), value);
    }
}

/// A chip's name ends in its minor version and its stepping, each one hexadecimal digit.
fn isa_version(chip: &str) -> i64 {
    let digits = chip.trim_start_matches("gfx");
    let (major, rest) = digits.split_at(digits.len().saturating_sub(2));
    let rest = i64::from_str_radix(rest, 16).unwrap_or(0);
    major.parse().unwrap_or(0) * 1000 + rest / 16 * 100 + rest % 16
}
