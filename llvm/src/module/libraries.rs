//! Device libraries: reading them, taking what a module needs, and linking that.
#![allow(unsafe_code)]

use super::{LlvmValue, Module, ffi::*};
use llvm_sys::{LLVMLinkage, core::*, prelude::*};
use mlir_atomics_ir::Attr;
use mlir_sys::MlirAttribute;
use std::{
    cell::Cell,
    collections::HashSet,
    ffi::{c_char, c_void},
    ptr::null_mut,
};

/// A step of the glue that reads a library's bytes into a module. It may leave a complaint.
type Join = unsafe extern "C" fn(LLVMModuleRef, *const u8, usize, *mut *mut c_char) -> bool;

unsafe extern "C" {
    fn atomicsParseLibrary(
        context: LLVMContextRef,
        bytes: *const u8,
        size: usize,
        complaint: *mut *mut c_char,
    ) -> LLVMModuleRef;
    fn atomicsVisitExports(
        module: LLVMModuleRef,
        visit: unsafe extern "C" fn(LlvmValue, *mut c_void),
        data: *mut c_void,
    );
    fn atomicsMergeLibrary(_: LLVMModuleRef, _: *const u8, _: usize, _: *mut *mut c_char) -> bool;
    fn atomicsExportOnlyFor(library: LLVMModuleRef, user: LLVMModuleRef) -> bool;
    fn atomicsLinkLocally(_: LLVMModuleRef, _: *const u8, _: usize, _: *mut *mut c_char) -> bool;
    fn atomicsAnswerCalls(function: LLVMValueRef, question: *const c_char, answer: u64);
    fn atomicsArrayParameter(attribute: MlirAttribute) -> MlirAttribute;
}

/// The libraries to link, as one module.
#[derive(Default)]
pub struct Libraries {
    all: Cell<Option<Module>>,
    exports: HashSet<String>,
}

impl Libraries {
    /// Of two definitions of a name, the earlier library's wins.
    pub fn new(mut modules: Vec<Module>) -> Result<Self, String> {
        unsafe extern "C" fn insert(symbol: LlvmValue, names: *mut c_void) {
            unsafe { (*names.cast::<HashSet<String>>()).insert(symbol.name()) };
        }
        let Some(mut all) = modules.pop() else {
            return Ok(Self::default());
        };
        for earlier in modules.iter().rev() {
            all.join(atomicsMergeLibrary, &earlier.to_bitcode())?;
        }
        let mut exports = HashSet::<String>::new();
        unsafe { atomicsVisitExports(all.raw, insert, (&raw mut exports).cast()) };
        let all = Cell::new(Some(all));
        Ok(Self { all, exports })
    }

    pub fn is_empty(&self) -> bool {
        self.exports.is_empty()
    }

    pub fn defines(&self, name: &str) -> bool {
        self.exports.contains(name)
    }

    /// Takes out the definitions that `user` lacks, with all that they need. The rest is dropped.
    pub fn needed_by(&self, user: &Module) -> Result<Option<Module>, String> {
        let Some(mut all) = self.all.take() else {
            return Ok(None);
        };
        if !unsafe { atomicsExportOnlyFor(all.raw, user.raw) } {
            return Ok(None);
        }
        all.run_passes("globaldce", None)?;
        Ok(Some(all))
    }
}

/// The `link` list of upstream's target attribute, which MLIR's C API does not give.
pub fn link_list(target: Attr) -> Vec<Attr> {
    let list = unsafe { Attr::from_raw(atomicsArrayParameter(target.to_raw())) };
    list.map_or(Vec::new(), Attr::items)
}

impl Module {
    /// Reads and verifies bitcode or text.
    pub(crate) fn parse_library(bytes: &[u8]) -> Result<Self, String> {
        let mut module = Self::empty();
        let (context, mut raw, mut complaint) = (module.context, null_mut(), null_mut());
        unsafe {
            module.attempt(|| {
                raw = atomicsParseLibrary(context, bytes.as_ptr(), bytes.len(), &mut complaint);
            })?;
            if raw.is_null() {
                return Err(take_message(complaint));
            }
        }
        // The context frees the empty module.
        module.raw = raw;
        module.verify().map(|()| module)
    }

    /// Links bitcode or text, whose definitions become local.
    pub(crate) fn link_locally(&mut self, library: &[u8]) -> Result<(), String> {
        self.join(atomicsLinkLocally, library)
    }

    fn join(&mut self, step: Join, bytes: &[u8]) -> Result<(), String> {
        let (raw, mut complaint, mut is_joined) = (self.raw, null_mut(), false);
        unsafe {
            self.attempt(|| is_joined = step(raw, bytes.as_ptr(), bytes.len(), &mut complaint))?;
            match is_joined {
                true => Ok(()),
                false => Err(take_message(complaint)),
            }
        }
    }

    /// Renames a function, if there is one. An intrinsic becomes an ordinary declaration.
    pub(crate) fn rename_function(&mut self, old: &str, new: &str) {
        if let Some(function) = self.function(old) {
            unsafe { LLVMSetValueName2(function, new.as_ptr().cast(), new.len()) }
        }
    }

    /// Replaces by `answer` each call of the function whose one argument is the string `question`.
    pub fn answer_calls(&mut self, function: &str, question: &str, answer: u64) {
        if let Some(function) = self.function(function) {
            unsafe { atomicsAnswerCalls(function, c_string(question).as_ptr(), answer) }
        }
    }

    /// Gives a value to an integer variable, if it is declared and has none.
    pub fn define_constant(&mut self, name: &str, value: i64) {
        let variable = LlvmValue(unsafe { LLVMGetNamedGlobal(self.raw, c_string(name).as_ptr()) });
        if variable.0.is_null() || variable.initializer().is_some() {
            return;
        }
        if let Some(ty) = variable.value_type().filter(|ty| ty.int_bits().is_some()) {
            unsafe {
                LLVMSetInitializer(variable.0, ty.int(value as u128).0);
                LLVMSetGlobalConstant(variable.0, 1);
                LLVMSetLinkage(variable.0, LLVMLinkage::LLVMInternalLinkage);
            }
        }
    }
}
