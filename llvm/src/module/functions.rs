//! Questions about, and edits of, a module's functions.
#![allow(unsafe_code)]

use super::{LlvmValue, Module, ffi::*};
use llvm_sys::{LLVMAttributeFunctionIndex as FUNCTION, LLVMTypeKind, core::*, prelude::*};
use std::{iter::successors, slice};

/// A function without a body. Its types are written as in LLVM IR.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: String,
    pub result: String,
    pub parameters: Vec<String>,
}

fn present<T>(pointer: *mut T) -> Option<*mut T> {
    (!pointer.is_null()).then_some(pointer)
}

pub(super) fn attribute_kind(name: &str) -> u32 {
    unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }
}

fn parameter_types(function: LLVMValueRef) -> impl Iterator<Item = LLVMTypeRef> {
    let count = unsafe { LLVMCountParams(function) };
    (0..count).map(move |i| unsafe { LLVMTypeOf(LLVMGetParam(function, i)) })
}

fn calls_of(function: LLVMValueRef) -> Vec<LLVMValueRef> {
    unsafe {
        let first = present(LLVMGetFirstUse(function));
        successors(first, |&operand| present(LLVMGetNextUse(operand)))
            .filter_map(|operand| present(LLVMIsACallInst(LLVMGetUser(operand))))
            .filter(|&call| LLVMGetCalledValue(call) == function)
            .collect()
    }
}

impl Module {
    pub(super) fn function(&self, name: &str) -> Option<LLVMValueRef> {
        present(unsafe {
            LLVMGetNamedFunctionWithLength(self.raw, name.as_ptr().cast(), name.len())
        })
    }

    pub(super) fn functions(&self) -> impl Iterator<Item = LLVMValueRef> {
        let first = present(unsafe { LLVMGetFirstFunction(self.raw) });
        successors(first, |&function| {
            present(unsafe { LLVMGetNextFunction(function) })
        })
    }

    /// The attribute with this name and the value zero.
    fn attribute(&self, name: &str) -> LLVMAttributeRef {
        unsafe { LLVMCreateEnumAttribute(self.context, attribute_kind(name), 0) }
    }

    pub fn declarations(&self) -> Vec<Declaration> {
        let spell = |ty| unsafe { take_message(LLVMPrintTypeToString(ty)) };
        let describe = |function| unsafe {
            let mut length = 0;
            let name = LLVMGetValueName2(function, &mut length).cast();
            Declaration {
                name: String::from_utf8_lossy(slice::from_raw_parts(name, length)).into(),
                result: spell(LLVMGetReturnType(LLVMGlobalGetValueType(function))),
                parameters: parameter_types(function).map(spell).collect(),
            }
        };
        let is_declared = |&function: &LLVMValueRef| unsafe { LLVMIsDeclaration(function) != 0 };
        self.functions().filter(is_declared).map(describe).collect()
    }

    pub fn is_called(&self, name: &str) -> bool {
        (self.function(name)).is_some_and(|function| !calls_of(function).is_empty())
    }

    /// Erases a declaration with its calls, whose results become poison.
    pub fn erase_with_calls(&mut self, name: &str) {
        let Some(function) = self.function(name) else {
            return;
        };
        unsafe {
            for call in calls_of(function) {
                if !LLVMGetFirstUse(call).is_null() {
                    LLVMReplaceAllUsesWith(call, LLVMGetPoison(LLVMTypeOf(call)));
                }
                LLVMInstructionEraseFromParent(call);
            }
            if LLVMGetFirstUse(function).is_null() {
                LLVMDeleteFunction(function);
            }
        }
    }

    /// Gives a function these attributes and `nocapture` pointers, and lets it touch any memory.
    pub fn describe_builtin(&mut self, name: &str, attributes: &[&str]) {
        let Some(function) = self.function(name) else {
            return;
        };
        unsafe {
            LLVMRemoveEnumAttributeAtIndex(function, FUNCTION, attribute_kind("memory"));
            for name in attributes {
                LLVMAddAttributeAtIndex(function, FUNCTION, self.attribute(name));
            }
            for (index, ty) in (1..).zip(parameter_types(function)) {
                if LLVMGetTypeKind(ty) == LLVMTypeKind::LLVMPointerTypeKind {
                    LLVMAddAttributeAtIndex(function, index, self.attribute("captures"));
                }
            }
        }
    }

    /// Keeps the optimiser from making calls of the C library, such as `tanf` or `strlen`.
    pub fn forbid_library_calls(&mut self) {
        const KEY: &str = "no-builtins";
        unsafe {
            let (key, length) = (KEY.as_ptr().cast(), KEY.len() as u32);
            let attribute = LLVMCreateStringAttribute(self.context, key, length, key, 0);
            for function in self.definitions() {
                LLVMAddAttributeAtIndex(function.0, FUNCTION, attribute);
            }
        }
    }

    /// Marks the calls and callers of convergent functions, or LLVM may move them into branches.
    pub(crate) fn spread_convergence(&mut self) {
        let (kind, convergent) = (attribute_kind("convergent"), self.attribute("convergent"));
        let is_marked = |&function: &LLVMValueRef| unsafe {
            !LLVMGetEnumAttributeAtIndex(function, FUNCTION, kind).is_null()
        };
        let mut pending: Vec<_> = self.functions().filter(is_marked).collect();
        while let Some(function) = pending.pop() {
            for call in calls_of(function) {
                unsafe {
                    LLVMAddCallSiteAttribute(call, FUNCTION, convergent);
                    let caller = LLVMGetBasicBlockParent(LLVMGetInstructionParent(call));
                    if !is_marked(&caller) {
                        LLVMAddAttributeAtIndex(caller, FUNCTION, convergent);
                        // The front end inferred these from a body without such calls.
                        for stale in ["nosync", "memory"] {
                            LLVMRemoveEnumAttributeAtIndex(caller, FUNCTION, attribute_kind(stale));
                        }
                        pending.push(caller);
                    }
                }
            }
        }
    }

    /// A CPU other than this one that some function names.
    pub(crate) fn other_cpu(&self, cpu: &str) -> Option<String> {
        (self.functions())
            .map(|function| LlvmValue(function).text_attribute("target-cpu"))
            .find(|named| !named.is_empty() && named != cpu)
    }

    /// Names the CPU on each definition that names none, so that the IR compiles alike elsewhere.
    pub(crate) fn set_cpu(&mut self, cpu: &str, features: &str) {
        self.add_missing_attributes(&[("target-cpu", cpu), ("target-features", features)]);
    }

    /// Gives each definition those of the attributes that it lacks and that have a value.
    pub(crate) fn add_missing_attributes(&mut self, attributes: &[(&str, &str)]) {
        for (key, value) in attributes {
            if value.is_empty() {
                continue;
            }
            unsafe {
                let (key, key_length) = (key.as_ptr().cast(), key.len() as u32);
                let (value, length) = (value.as_ptr().cast(), value.len() as u32);
                let attribute =
                    LLVMCreateStringAttribute(self.context, key, key_length, value, length);
                let lacks_it = |&function: &LLVMValueRef| {
                    LLVMIsDeclaration(function) == 0
                        && LLVMGetStringAttributeAtIndex(function, FUNCTION, key, key_length)
                            .is_null()
                };
                for function in self.functions().filter(lacks_it) {
                    LLVMAddAttributeAtIndex(function, FUNCTION, attribute);
                }
            }
        }
    }
}
