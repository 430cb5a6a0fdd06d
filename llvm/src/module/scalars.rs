//! Treats a scalar type and the vectors of it alike, and makes their constants.
#![allow(unsafe_code)]

use super::{LlvmType, LlvmValue, TypeShape};
use llvm_sys::core::*;

impl LlvmType {
    pub fn lanes(self) -> Option<u32> {
        match self.shape() {
            TypeShape::Vector { lanes, .. } => Some(lanes),
            _ => None,
        }
    }

    /// The element of a vector, and any other type itself.
    pub fn scalar(self) -> Self {
        match self.shape() {
            TypeShape::Vector { element, .. } => element,
            _ => self,
        }
    }

    /// The width of an integer, or of a vector's integers.
    pub fn int_bits(self) -> Option<u32> {
        match self.scalar().shape() {
            TypeShape::Integer { bits } => Some(bits),
            _ => None,
        }
    }

    pub fn vector(self, lanes: u32) -> Self {
        Self(unsafe { LLVMVectorType(self.0, lanes) })
    }

    pub fn array(self, length: u64) -> Self {
        Self(unsafe { LLVMArrayType2(self.0, length) })
    }

    /// A scalar or a vector like this one, of integers.
    pub fn with_int_bits(self, bits: u32) -> Self {
        let int = Self(unsafe { LLVMIntTypeInContext(LLVMGetTypeContext(self.0), bits) });
        self.lanes().map_or(int, |lanes| int.vector(lanes))
    }

    /// The low bits of `value`, in every lane of an integer type.
    pub fn int(self, value: u128) -> LlvmValue {
        let words = [value as u64, (value >> 64) as u64];
        let one = unsafe { LLVMConstIntOfArbitraryPrecision(self.scalar().0, 2, words.as_ptr()) };
        self.lanes().map_or(LlvmValue(one), |lanes| {
            LlvmValue(unsafe { LLVMConstVector(vec![one; lanes as usize].as_mut_ptr(), lanes) })
        })
    }

    pub fn real(self, value: f64) -> LlvmValue {
        LlvmValue(unsafe { LLVMConstReal(self.0, value) })
    }

    pub fn zero(self) -> LlvmValue {
        LlvmValue(unsafe { LLVMConstNull(self.0) })
    }

    pub fn poison(self) -> LlvmValue {
        LlvmValue(unsafe { LLVMGetPoison(self.0) })
    }
}
