//! Reads LLVM's constants.
#![allow(unsafe_code)]

use super::{LlvmValue, TypeShape};
use llvm_sys::core::*;

impl LlvmValue {
    /// The address of a function or a variable is one too.
    pub fn is_constant(self) -> bool {
        self.is(LLVMIsAConstant)
    }

    /// Whether it is a constant in which no bit is set.
    pub fn is_zero(self) -> bool {
        self.is_constant() && unsafe { LLVMIsNull(self.0) } != 0
    }

    /// The bits of an integer constant of up to 64 bits, or of a float of up to 32.
    pub fn scalar_bits(self) -> Option<u64> {
        let float_width = match self.ty().shape() {
            TypeShape::Integer { bits: ..=64 } if self.is(LLVMIsAConstantInt) => {
                return Some(unsafe { LLVMConstIntGetZExtValue(self.0) });
            }
            TypeShape::Half | TypeShape::BFloat => 16,
            TypeShape::Float => 32,
            _ => return None,
        };
        // Reading it as a `double` would quieten a signalling NaN.
        self.is(LLVMIsAConstantFP).then(|| unsafe {
            let integer = LLVMIntTypeInContext(LLVMGetTypeContext(self.ty().0), float_width);
            LLVMConstIntGetZExtValue(LLVMConstBitCast(self.0, integer))
        })
    }

    /// The elements of a constant array, vector or struct that is no expression.
    pub fn elements(self) -> Option<Vec<Self>> {
        let count = match self.ty().shape() {
            _ if !self.is_constant() || self.opcode().is_some() => return None,
            TypeShape::Array { length, .. } => u32::try_from(length).ok()?,
            TypeShape::Vector { lanes, .. } => lanes,
            TypeShape::Struct { fields, .. } => fields.len() as u32,
            _ => return None,
        };
        let element = |index| {
            let element = unsafe { LLVMGetAggregateElement(self.0, index) };
            (!element.is_null()).then_some(Self(element))
        };
        (0..count).map(element).collect()
    }

    /// The parts of a constant in which an address may hide. A table of plain numbers has none.
    pub fn constant_operands(self) -> Vec<Self> {
        let is_composite = self.is(LLVMIsAConstantArray)
            || self.is(LLVMIsAConstantStruct)
            || self.is(LLVMIsAConstantVector)
            || self.is(LLVMIsAConstantExpr);
        let count = match is_composite {
            true => unsafe { LLVMGetNumOperands(self.0) },
            false => 0,
        };
        Vec::from_iter((0..count as u32).map(|i| Self(unsafe { LLVMGetOperand(self.0, i) })))
    }
}
