//! What LLVM and libdevice have of math.

use crate::Nvptx;
use mlir_atomics_ir::Float;
use mlir_atomics_llvm::{
    module::Module,
    output::{DeviceMath, Output},
};

/// The functions of which libdevice has a `__nv_fast_` form.
const APPROXIMATED: [&str; 8] = ["cos", "exp", "log", "log10", "log2", "pow", "sin", "tan"];

pub const MATH: DeviceMath = DeviceMath {
    // PTX has only approximations.
    accurate_intrinsics: &[],
    compiles_intrinsic: |name, float, may_approximate| {
        let has_instruction =
            name == "exp2" || may_approximate && matches!(name, "cos" | "sin" | "tanh");
        has_instruction && float != Float::F64
    },
    library_names: |name, float, may_approximate| {
        let name = if name == "pown" { "powi" } else { name };
        match float {
            Float::F32 if may_approximate && APPROXIMATED.contains(&name) => {
                vec![format!("__nv_fast_{name}f"), format!("__nv_{name}f")]
            }
            Float::F32 => vec![format!("__nv_{name}f")],
            Float::F64 => vec![format!("__nv_{name}")],
            _ => Vec::new(),
        }
    },
};

/// Answers what libdevice asks about the chip and the options.
pub fn configure_library(target: &Nvptx, module: &mut Module) -> Result<(), String> {
    // LLVM's pass answers 0 to these, which would make `sqrtf` an approximation.
    let answers = [
        ("__CUDA_ARCH", u64::from(target.sm) * 10),
        ("__CUDA_PREC_DIV", 1),
        ("__CUDA_PREC_SQRT", 1),
    ];
    for (question, answer) in answers {
        for function in ["__nvvm_reflect", "llvm.nvvm.reflect"] {
            module.answer_calls(function, question, answer);
        }
    }
    module.run_passes("nvvm-reflect", Some(&target.platform().machine(0)?))
}
