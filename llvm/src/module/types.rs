//! Reads LLVM's types.
#![allow(unsafe_code)]

use super::{LlvmValue, ffi::*};
use llvm_sys::{LLVMTypeKind::*, core::*, prelude::*};
use std::{fmt, ptr::null_mut};

/// It must not outlive its module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LlvmType(pub(crate) LLVMTypeRef);

/// What a type is made of.
#[derive(Clone, PartialEq)]
pub enum TypeShape {
    Void,
    Half,
    BFloat,
    Float,
    Integer {
        bits: u32,
    },
    Pointer {
        space: u32,
    },
    Array {
        length: u64,
        element: LlvmType,
    },
    Vector {
        lanes: u32,
        element: LlvmType,
    },
    Struct {
        name: Option<String>,
        fields: Vec<LlvmType>,
        is_packed: bool,
    },
    /// Such as a wider float, a function, or a struct with no body.
    Other,
}

impl LlvmType {
    pub fn is_sized(self) -> bool {
        unsafe { LLVMTypeIsSized(self.0) != 0 }
    }

    pub fn shape(self) -> TypeShape {
        let ty = self.0;
        unsafe {
            match LLVMGetTypeKind(ty) {
                LLVMVoidTypeKind => TypeShape::Void,
                LLVMHalfTypeKind => TypeShape::Half,
                LLVMBFloatTypeKind => TypeShape::BFloat,
                LLVMFloatTypeKind => TypeShape::Float,
                LLVMIntegerTypeKind => TypeShape::Integer {
                    bits: LLVMGetIntTypeWidth(ty),
                },
                LLVMPointerTypeKind => TypeShape::Pointer {
                    space: LLVMGetPointerAddressSpace(ty),
                },
                LLVMArrayTypeKind => TypeShape::Array {
                    length: LLVMGetArrayLength2(ty),
                    element: Self(LLVMGetElementType(ty)),
                },
                LLVMVectorTypeKind => TypeShape::Vector {
                    lanes: LLVMGetVectorSize(ty),
                    element: Self(LLVMGetElementType(ty)),
                },
                LLVMStructTypeKind if LLVMIsOpaqueStruct(ty) == 0 => {
                    let mut fields = vec![null_mut(); LLVMCountStructElementTypes(ty) as usize];
                    LLVMGetStructElementTypes(ty, fields.as_mut_ptr());
                    let name = (LLVMIsLiteralStruct(ty) == 0).then(|| LLVMGetStructName(ty));
                    TypeShape::Struct {
                        name: (name.filter(|name| !name.is_null())).map(|name| copy_string(name)),
                        fields: fields.into_iter().map(Self).collect(),
                        is_packed: LLVMIsPackedStruct(ty) != 0,
                    }
                }
                _ => TypeShape::Other,
            }
        }
    }
}

impl fmt::Display for LlvmType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&unsafe { take_message(LLVMPrintTypeToString(self.0)) })
    }
}

impl LlvmValue {
    pub fn ty(self) -> LlvmType {
        LlvmType(unsafe { LLVMTypeOf(self.0) })
    }
}
