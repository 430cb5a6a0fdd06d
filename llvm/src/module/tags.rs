//! The Rust side of `cpp/Tags.cpp`.
#![allow(unsafe_code)]

use super::Module;
use llvm_sys::prelude::*;
use mlir_atomics_ir::{Context, Op};
use mlir_sys::MlirContext;
use std::ffi::c_void;

unsafe extern "C" {
    fn atomicsTranslateTags(context: MlirContext);
    fn atomicsRemoveTags(module: LLVMModuleRef);
    fn atomicsTagsToLines(module: LLVMModuleRef);
    fn atomicsVisitTags(
        module: LLVMModuleRef,
        visit: unsafe extern "C" fn(u32, u32, *mut c_void),
        data: *mut c_void,
    );
}

/// Has the translation to LLVM IR keep tags and places, as metadata.
pub(crate) fn translate_tags(context: Context) {
    unsafe { atomicsTranslateTags(context.to_raw()) }
}

/// Names an atomic. When LLVM merges two of one class, the class survives and the member is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tag {
    pub class: u32,
    pub member: u16,
}

impl Tag {
    /// Lower numbers are the lines of everything else.
    pub const FIRST_CLASS: u32 = 2;

    /// Marks an op of the llvm dialect.
    pub fn attach(self, op: Op) {
        translate_tags(op.context());
        let bits = i64::from(self.class) << 16 | i64::from(self.member);
        op.set_attr(
            mlir_atomics_dialects::internal::TAG,
            op.context().int_attr(64, bits),
        );
    }
}

impl Module {
    /// Moves the tags to a copy, in which they are the line table.
    pub(crate) fn split_off_tags(&mut self) -> Result<Module, String> {
        let copy = Module::from_bitcode(&self.to_bitcode());
        let copy = copy.ok_or("the module cannot be copied for the audit")?;
        unsafe {
            atomicsRemoveTags(self.raw);
            atomicsTagsToLines(copy.raw);
        }
        Ok(copy)
    }

    pub(crate) fn surviving_tags(&mut self) -> Vec<Tag> {
        unsafe extern "C" fn push(class: u32, member: u32, tags: *mut c_void) {
            unsafe {
                (*tags.cast::<Vec<Tag>>()).push(Tag {
                    class,
                    member: member as u16,
                })
            }
        }
        let mut tags = Vec::<Tag>::new();
        unsafe { atomicsVisitTags(self.raw, push, (&raw mut tags).cast()) };
        tags
    }
}
