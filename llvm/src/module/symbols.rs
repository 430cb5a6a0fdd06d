//! Reads what a variable or a function says of itself, and the attributes of functions and calls.
#![allow(unsafe_code)]

use super::{LlvmType, LlvmValue, Module, functions::attribute_kind};
use llvm_sys::{LLVMAttributeFunctionIndex, core::*, prelude::*};
use std::{ffi::c_char, ptr::null_mut, slice};

/// What an attribute is about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum AttributePlace {
    Function,
    Result,
    Parameter(u32),
}

/// It must not outlive its module.
#[derive(Clone, Copy)]
pub struct LlvmAttribute(LLVMAttributeRef);

impl Module {
    pub fn has_variable(&self, name: &str) -> bool {
        !unsafe { LLVMGetNamedGlobalWithLength(self.raw, name.as_ptr().cast(), name.len()) }
            .is_null()
    }

    pub fn has_inline_assembly(&self) -> bool {
        let mut length = 0;
        unsafe { LLVMGetModuleInlineAsm(self.raw, &mut length) };
        length != 0
    }
}

impl LlvmValue {
    /// Whether it is a function, a variable or an alias.
    pub fn is_global(self) -> bool {
        self.is(LLVMIsAGlobalValue)
    }

    /// The type that a variable holds, or that a function returns.
    pub fn value_type(self) -> Option<LlvmType> {
        let own = || unsafe { LLVMGlobalGetValueType(self.0) };
        match self.is_function() {
            true => Some(LlvmType(unsafe { LLVMGetReturnType(own()) })),
            false => self.is_variable().then(|| LlvmType(own())),
        }
    }

    pub fn initializer(self) -> Option<Self> {
        let value = (self.is_variable()).then(|| unsafe { LLVMGetInitializer(self.0) })?;
        (!value.is_null()).then_some(Self(value))
    }

    /// Whether a variable is declared `constant`.
    pub fn is_read_only(self) -> bool {
        self.is_variable() && unsafe { LLVMIsGlobalConstant(self.0) } != 0
    }

    pub fn is_thread_local(self) -> bool {
        self.is_variable() && unsafe { LLVMIsThreadLocal(self.0) } != 0
    }

    pub fn is_externally_initialized(self) -> bool {
        self.is_variable() && unsafe { LLVMIsExternallyInitialized(self.0) } != 0
    }

    pub fn has_section(self) -> bool {
        self.is(LLVMIsAGlobalObject) && {
            let name = unsafe { LLVMGetSection(self.0) };
            !name.is_null() && unsafe { *name } != 0
        }
    }

    pub fn is_variadic(self) -> bool {
        self.is_function() && unsafe { LLVMIsFunctionVarArg(LLVMGlobalGetValueType(self.0)) } != 0
    }

    pub fn has_prologue_data(self) -> bool {
        self.is_function() && unsafe { LLVMHasPrologueData(self.0) } != 0
    }

    /// The value of a function's attribute such as `"target-cpu"`.
    pub fn string_attribute(self, key: &str) -> Option<String> {
        let attributes = self.attributes_at(AttributePlace::Function).into_iter();
        let mut pairs = attributes.filter_map(LlvmAttribute::strings);
        let [_, value] = pairs.find(|[own, _]| own == key.as_bytes())?;
        Some(String::from_utf8_lossy(&value).into())
    }

    /// The attributes of a function or a call.
    pub fn attributes_at(self, place: AttributePlace) -> Vec<LlvmAttribute> {
        let index = match place {
            AttributePlace::Function => LLVMAttributeFunctionIndex,
            AttributePlace::Result => 0,
            AttributePlace::Parameter(position) => position + 1,
        };
        let mut found = Vec::new();
        unsafe {
            if self.is_function() {
                found.resize(LLVMGetAttributeCountAtIndex(self.0, index) as _, null_mut());
                LLVMGetAttributesAtIndex(self.0, index, found.as_mut_ptr());
            } else if self.callee().is_some() {
                found.resize(
                    LLVMGetCallSiteAttributeCount(self.0, index) as _,
                    null_mut(),
                );
                LLVMGetCallSiteAttributes(self.0, index, found.as_mut_ptr());
            }
        }
        found.into_iter().map(LlvmAttribute).collect()
    }

    /// The value of a function's attribute that is written in quotes. It is empty without one.
    pub fn text_attribute(self, key: &str) -> String {
        let attributes = self.attributes_at(AttributePlace::Function).into_iter();
        let found = (attributes.filter_map(LlvmAttribute::strings))
            .find(|[name, _]| name == key.as_bytes());
        found.map_or(String::new(), |[_, value]| {
            String::from_utf8_lossy(&value).into()
        })
    }
}

impl LlvmAttribute {
    /// Whether it is a flag, or has a number or a type, and LLVM IR spells it so.
    pub fn is_named(self, name: &str) -> bool {
        (self.number().is_some() || self.ty().is_some())
            && unsafe { LLVMGetEnumAttributeKind(self.0) } == attribute_kind(name)
    }

    /// Zero for a flag.
    pub fn number(self) -> Option<u64> {
        unsafe { (LLVMIsEnumAttribute(self.0) != 0).then(|| LLVMGetEnumAttributeValue(self.0)) }
    }

    pub fn ty(self) -> Option<LlvmType> {
        let has_one = unsafe { LLVMIsTypeAttribute(self.0) } != 0;
        has_one.then(|| LlvmType(unsafe { LLVMGetTypeAttributeValue(self.0) }))
    }

    /// The key and the value of an attribute that is written in quotes.
    pub fn strings(self) -> Option<[Vec<u8>; 2]> {
        type Getter = unsafe extern "C" fn(LLVMAttributeRef, *mut u32) -> *const c_char;
        let read = |get: Getter| {
            let mut length = 0;
            let start = unsafe { get(self.0, &mut length) };
            match length {
                0 => Vec::new(),
                _ => unsafe { slice::from_raw_parts(start.cast(), length as usize) }.to_vec(),
            }
        };
        (unsafe { LLVMIsStringAttribute(self.0) } != 0)
            .then(|| [LLVMGetStringAttributeKind, LLVMGetStringAttributeValue].map(read))
    }
}
