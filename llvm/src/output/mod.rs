//! The third part of a target: its output formats, and how to read its final code.

mod device_math;
mod listing;
mod platform;
mod requirement;

pub use device_math::DeviceMath;
pub use listing::{Line, Listing};
pub use platform::{Platform, TargetPatterns};
pub use requirement::{AuditFailure, Occurrence, Requirement};

use crate::module::{Libraries, LlvmValue, Module, NamedMetadata};
use mlir_atomics_conversions::setup::Lowering;
use mlir_atomics_ir::{Op, Reported};

/// The kind of code to emit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    Llvm,
    Asm,
    Obj,
    /// A Metal library that macOS loads.
    Metallib,
    /// Metal source of whole kernels.
    Msl,
    /// Metal source of one kernel's body and its helpers, as MLX takes it.
    MslBody,
}

/// Whether the format is printed from MLIR, with its structured control flow, and not by LLVM.
pub fn is_source(format: Format) -> bool {
    matches!(format, Format::Msl | Format::MslBody)
}

/// Refuses the formats that LLVM's own back ends do not make.
pub fn check_llvm_format(format: Format) -> Result<(), String> {
    match format {
        Format::Llvm | Format::Asm | Format::Obj => Ok(()),
        Format::Metallib | Format::Msl | Format::MslBody => {
            Err("metallib, msl and msl-body are only for Metal: use --emit=llvm or asm".into())
        }
    }
}

/// What code to make.
#[derive(Clone, Copy)]
pub struct CodeOptions<'a> {
    pub format: Format,
    /// Without one, LLVM IR is unoptimised, and the other formats are `-O2`.
    pub opt_level: Option<u8>,
    pub index_bitwidth: u32,
    pub libraries: &'a Libraries,
}

/// What a target adds to the way from upstream's dialects to its final code, in the order of use.
pub trait Output: Lowering {
    fn platform(&self) -> Platform;

    /// Refuses a format that the target lacks.
    fn check_format(&self, format: Format) -> Result<(), String> {
        check_llvm_format(format)
    }

    /// Rewrites what upstream cannot lower, in `code`, the one module that holds every function.
    fn prepare_code(&self, _code: Op, _: &CodeOptions) -> Result<NamedMetadata, Reported> {
        Ok(Vec::new())
    }

    /// With this, the target's `math` ops become our formulas where it has nothing better.
    fn device_math(&self) -> Option<&'static DeviceMath> {
        None
    }

    /// Replaces ops just before the conversion to LLVM, when earlier steps have made all theirs.
    fn replace_simple_ops(&self, _code: Op) {}

    /// Mends what upstream's conversion to the `llvm` dialect made.
    fn finish_code(&self, _code: Op) {}

    /// Refuses an op of the `llvm` dialect that the target cannot take.
    fn check_llvm_op(&self, _op: Op) -> Result<(), String> {
        Ok(())
    }

    /// Prints a source format, in place of the later steps. `root` has no op of a target's dialect.
    fn print_source(&self, root: Op, _: &CodeOptions) -> Result<String, Reported> {
        Err(root.error(format!("{self} has no source format")).into())
    }

    /// Lets new code in a kernel of LLVM IR input read its ids. Where they are parameters, it gives
    /// them before `user`: the thread's id, the workgroup's size and its id, each along three axes.
    fn provide_ids(
        &self,
        _module: &mut Module,
        _kernel: LlvmValue,
        _user: LlvmValue,
    ) -> Result<Vec<LlvmValue>, String> {
        Ok(Vec::new())
    }

    /// Tells the vendor's library, which was just linked into the module, what it is compiled for.
    fn configure_library(&self, _module: &mut Module) -> Result<(), String> {
        Ok(())
    }

    /// Adds what the module needs before it is optimised.
    fn complete_module(&self, _module: &mut Module) -> Result<(), String> {
        Ok(())
    }

    fn print_module(&self, module: Module) -> Result<String, String> {
        Ok(module.text())
    }

    /// Writes the optimised module as a library, for a target whose driver compiles it further.
    fn pack_module(&self, _module: Module) -> Result<Vec<u8>, String> {
        Err(format!("{self} has no library format"))
    }

    /// What ends the instruction on a line of its assembly.
    fn comment_starts(&self) -> &'static [&'static str];

    /// Checks an atomic in the final code.
    fn audit(&self, requirement: &Requirement, code: &Occurrence) -> Result<(), AuditFailure>;

    /// Turns LLVM's object into one that the target's loader takes.
    fn link_object(&self, object: Vec<u8>) -> Result<Vec<u8>, String> {
        Ok(object)
    }
}
