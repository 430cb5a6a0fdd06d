//! The numbers that bitcode gives to casts, to arithmetic and to their flags.

use mlir_atomics_llvm::module::{LlvmValue, Opcode, TypeShape};

pub const TRUNCATE: u64 = 0;
pub const ZERO_EXTEND: u64 = 1;
pub const BITCAST: u64 = 11;

pub fn cast(opcode: Opcode) -> Option<u64> {
    use Opcode::*;
    Some(match opcode {
        LLVMTrunc => TRUNCATE,
        LLVMZExt => ZERO_EXTEND,
        LLVMSExt => 2,
        LLVMFPToUI => 3,
        LLVMFPToSI => 4,
        LLVMUIToFP => 5,
        LLVMSIToFP => 6,
        LLVMFPTrunc => 7,
        LLVMFPExt => 8,
        // A Metal pointer is nothing but its address.
        LLVMPtrToInt | LLVMPtrToAddr => 9,
        LLVMIntToPtr => 10,
        LLVMBitCast => BITCAST,
        LLVMAddrSpaceCast => 12,
        _ => return None,
    })
}

pub fn binary(opcode: Opcode) -> Option<u64> {
    use Opcode::*;
    Some(match opcode {
        LLVMAdd | LLVMFAdd => 0,
        LLVMSub | LLVMFSub => 1,
        LLVMMul | LLVMFMul => 2,
        LLVMUDiv => 3,
        LLVMSDiv | LLVMFDiv => 4,
        LLVMURem => 5,
        LLVMSRem | LLVMFRem => 6,
        LLVMShl => 7,
        LLVMLShr => 8,
        LLVMAShr => 9,
        LLVMAnd => 10,
        LLVMOr => 11,
        LLVMXor => 12,
        _ => return None,
    })
}

/// The flags of an instruction that is no cast, if it has any that LLVM 14 knows.
pub fn flags(instruction: LlvmValue) -> Option<u64> {
    let fast_math = match instruction.ty().shape() {
        TypeShape::Struct { .. } => 0,
        _ => u64::from(instruction.fast_math_flags()),
    };
    // In bitcode, `reassoc` is the highest of these bits instead of the lowest.
    let fast_math = (fast_math & !1) | ((fast_math & 1) << 7);
    // No instruction can have flags of two of the three kinds.
    let (unsigned, signed) = instruction.wrap_flags();
    let wrapping = u64::from(unsigned) | (u64::from(signed) << 1);
    Some(fast_math | wrapping | u64::from(instruction.is_exact())).filter(|&flags| flags != 0)
}
