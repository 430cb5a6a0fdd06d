//! Builds and replaces the instructions of an LLVM module.
#![allow(unsafe_code)]

use super::{
    LlvmBlock, LlvmType, LlvmValue, Module, Opcode, TypeShape, ffi::c_string,
    functions::attribute_kind,
};
use llvm_sys::{
    LLVMAttributeFunctionIndex as FUNCTION, LLVMLinkage, core::*, prelude::*, target::*,
};
use std::ffi::c_char;

pub use llvm_sys::{LLVMIntPredicate as IntPredicate, LLVMRealPredicate as RealPredicate};

const UNNAMED: *const c_char = c"".as_ptr();

/// A place in a module to build at. Operands must have the types that LLVM IR requires, and an
/// instruction must not be used once it is replaced or erased. Constants are folded.
pub struct Editor<'m> {
    module: &'m Module,
    builder: LLVMBuilderRef,
}

impl Module {
    pub fn editor(&mut self) -> Editor<'_> {
        let builder = unsafe { LLVMCreateBuilderInContext(self.context) };
        Editor {
            module: self,
            builder,
        }
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        unsafe { LLVMDisposeBuilder(self.builder) }
    }
}

fn raw(values: &[LlvmValue]) -> (*mut LLVMValueRef, u32) {
    (values.as_ptr().cast_mut().cast(), values.len() as u32)
}

impl Module {
    /// The bytes from one value of a sized type to the next in an array.
    pub fn size_of(&self, ty: LlvmType) -> u64 {
        unsafe { LLVMABISizeOfType(LLVMGetModuleDataLayout(self.raw), ty.0) }
    }

    pub fn field_offset(&self, record: LlvmType, field: u32) -> u64 {
        unsafe { LLVMOffsetOfElement(LLVMGetModuleDataLayout(self.raw), record.0, field) }
    }

    /// Gives a function a flag, such as `noinline`, or takes it away.
    pub fn set_flag(&mut self, function: LlvmValue, name: &str, is_set: bool) {
        let kind = attribute_kind(name);
        unsafe {
            LLVMRemoveEnumAttributeAtIndex(function.0, FUNCTION, kind);
            if is_set {
                let flag = LLVMCreateEnumAttribute(self.context, kind, 0);
                LLVMAddAttributeAtIndex(function.0, FUNCTION, flag);
            }
        }
    }

    /// Says that a function only computes its result.
    pub fn describe_pure(&mut self, name: &str) {
        const NO_MEMORY: &str = "memory";
        let flags = ["mustprogress", "nofree", "nosync", "nounwind", "willreturn"];
        if let Some(function) = self.function(name) {
            for flag in flags.into_iter().chain([NO_MEMORY]) {
                self.set_flag(LlvmValue(function), flag, true);
            }
        }
    }
}

impl Editor<'_> {
    pub fn module(&self) -> &Module {
        self.module
    }

    pub fn move_before(&self, instruction: LlvmValue) {
        unsafe { LLVMPositionBuilderBefore(self.builder, instruction.0) }
    }

    pub fn move_before_terminator(&self, block: LlvmBlock) {
        self.move_before(LlvmValue(unsafe { LLVMGetBasicBlockTerminator(block.0) }));
    }

    pub fn move_after_phis(&self, mut phi: LlvmValue) {
        while phi.opcode() == Some(Opcode::LLVMPHI) {
            phi = LlvmValue(unsafe { LLVMGetNextInstruction(phi.0) });
        }
        self.move_before(phi);
    }

    pub fn replace(&self, instruction: LlvmValue, value: LlvmValue) {
        if instruction.users().next().is_some() {
            assert!(instruction.ty() == value.ty() && instruction != value);
            unsafe { LLVMReplaceAllUsesWith(instruction.0, value.0) };
        }
        self.erase(instruction);
    }

    pub fn erase(&self, instruction: LlvmValue) {
        assert!(instruction.is_instruction() && instruction.users().next().is_none());
        unsafe {
            LLVMClearInsertionPosition(self.builder);
            LLVMInstructionEraseFromParent(instruction.0);
        }
    }

    pub fn set_operand(&self, instruction: LlvmValue, position: usize, value: LlvmValue) {
        assert!(
            instruction.is_instruction() && instruction.operands()[position].ty() == value.ty()
        );
        unsafe { LLVMSetOperand(instruction.0, position as u32, value.0) }
    }

    pub fn int_type(&self, bits: u32) -> LlvmType {
        LlvmType(unsafe { LLVMIntTypeInContext(self.module.context, bits) })
    }

    pub fn float_type(&self) -> LlvmType {
        LlvmType(unsafe { LLVMFloatTypeInContext(self.module.context) })
    }

    pub fn binary(&self, opcode: Opcode, left: LlvmValue, right: LlvmValue) -> LlvmValue {
        LlvmValue(unsafe { LLVMBuildBinOp(self.builder, opcode, left.0, right.0, UNNAMED) })
    }

    /// Builds nothing for a value that has the type already.
    pub fn cast(&self, opcode: Opcode, value: LlvmValue, ty: LlvmType) -> LlvmValue {
        LlvmValue(unsafe { LLVMBuildCast(self.builder, opcode, value.0, ty.0, UNNAMED) })
    }

    /// Extends or truncates an integer.
    pub fn resize(&self, value: LlvmValue, ty: LlvmType, is_signed: bool) -> LlvmValue {
        let is_signed = is_signed.into();
        LlvmValue(unsafe { LLVMBuildIntCast2(self.builder, value.0, ty.0, is_signed, UNNAMED) })
    }

    pub fn icmp(&self, predicate: IntPredicate, left: LlvmValue, right: LlvmValue) -> LlvmValue {
        LlvmValue(unsafe { LLVMBuildICmp(self.builder, predicate, left.0, right.0, UNNAMED) })
    }

    pub fn fcmp(&self, predicate: RealPredicate, left: LlvmValue, right: LlvmValue) -> LlvmValue {
        LlvmValue(unsafe { LLVMBuildFCmp(self.builder, predicate, left.0, right.0, UNNAMED) })
    }

    /// The comparison that `model` makes, of other operands.
    pub fn compare_like(&self, model: LlvmValue, left: LlvmValue, right: LlvmValue) -> LlvmValue {
        match model.opcode() {
            Some(Opcode::LLVMFCmp) => {
                self.fcmp(unsafe { LLVMGetFCmpPredicate(model.0) }, left, right)
            }
            _ => self.icmp(unsafe { LLVMGetICmpPredicate(model.0) }, left, right),
        }
    }

    pub fn select(&self, condition: LlvmValue, then: LlvmValue, otherwise: LlvmValue) -> LlvmValue {
        LlvmValue(unsafe {
            LLVMBuildSelect(self.builder, condition.0, then.0, otherwise.0, UNNAMED)
        })
    }

    pub fn freeze(&self, value: LlvmValue) -> LlvmValue {
        LlvmValue(unsafe { LLVMBuildFreeze(self.builder, value.0, UNNAMED) })
    }

    pub fn extract_element(&self, vector: LlvmValue, lane: LlvmValue) -> LlvmValue {
        LlvmValue(unsafe { LLVMBuildExtractElement(self.builder, vector.0, lane.0, UNNAMED) })
    }

    pub fn field(&self, record: LlvmValue, position: u32) -> LlvmValue {
        LlvmValue(unsafe { LLVMBuildExtractValue(self.builder, record.0, position, UNNAMED) })
    }

    pub fn insert_element(
        &self,
        vector: LlvmValue,
        value: LlvmValue,
        lane: LlvmValue,
    ) -> LlvmValue {
        LlvmValue(unsafe {
            LLVMBuildInsertElement(self.builder, vector.0, value.0, lane.0, UNNAMED)
        })
    }

    /// One lane of a vector. A scalar stands for all its lanes.
    pub fn lane(&self, value: LlvmValue, lane: u32) -> LlvmValue {
        match value.ty().lanes() {
            Some(_) => self.extract_element(value, self.int_type(32).int(lane.into())),
            None => value,
        }
    }

    /// The lanes of a vector, or a scalar alone.
    pub fn lanes(&self, value: LlvmValue) -> Vec<LlvmValue> {
        Vec::from_iter((0..value.ty().lanes().unwrap_or(1)).map(|lane| self.lane(value, lane)))
    }

    /// A vector, a struct or an array of its parts, or a scalar of itself.
    pub fn assemble(&self, ty: LlvmType, parts: &[LlvmValue]) -> LlvmValue {
        let is_vector = match ty.shape() {
            TypeShape::Vector { .. } => true,
            TypeShape::Struct { .. } | TypeShape::Array { .. } => false,
            _ => return parts[0],
        };
        let insert = |whole: LlvmValue, (at, &part): (u32, &LlvmValue)| match is_vector {
            true => self.insert_element(whole, part, self.int_type(32).int(at.into())),
            false => LlvmValue(unsafe {
                LLVMBuildInsertValue(self.builder, whole.0, part.0, at, UNNAMED)
            }),
        };
        (0..).zip(parts).fold(ty.poison(), insert)
    }

    pub fn gep(&self, step: LlvmType, pointer: LlvmValue, indices: &[LlvmValue]) -> LlvmValue {
        let (indices, count) = raw(indices);
        LlvmValue(unsafe {
            LLVMBuildGEP2(self.builder, step.0, pointer.0, indices, count, UNNAMED)
        })
    }

    /// Loads the `ty` that lies `offset` bytes into what the load `model` reads.
    pub fn load_part(
        &self,
        model: LlvmValue,
        ty: LlvmType,
        pointer: LlvmValue,
        offset: u64,
    ) -> LlvmValue {
        let load = unsafe { LLVMBuildLoad2(self.builder, ty.0, pointer.0, UNNAMED) };
        access_like(model, load, offset)
    }

    /// Stores what lies `offset` bytes into what the store `model` writes.
    pub fn store_part(
        &self,
        model: LlvmValue,
        value: LlvmValue,
        pointer: LlvmValue,
        offset: u64,
    ) -> LlvmValue {
        let store = unsafe { LLVMBuildStore(self.builder, value.0, pointer.0) };
        access_like(model, store, offset)
    }

    /// Declares the function if it is new.
    pub fn call(&self, name: &str, arguments: &[LlvmValue], result: LlvmType) -> LlvmValue {
        let mut types = Vec::from_iter(arguments.iter().map(|argument| argument.ty().0));
        let (arguments, count) = raw(arguments);
        LlvmValue(unsafe {
            let ty = LLVMFunctionType(result.0, types.as_mut_ptr(), count, 0);
            let declare = || LLVMAddFunction(self.module.raw, c_string(name).as_ptr(), ty);
            let function = self.module.function(name).unwrap_or_else(declare);
            LLVMBuildCall2(self.builder, ty, function, arguments, count, UNNAMED)
        })
    }

    pub fn phi(&self, ty: LlvmType) -> LlvmValue {
        LlvmValue(unsafe { LLVMBuildPhi(self.builder, ty.0, UNNAMED) })
    }

    pub fn add_incoming(&self, phi: LlvmValue, mut value: LlvmValue, mut block: LlvmBlock) {
        unsafe { LLVMAddIncoming(phi.0, &mut value.0, &mut block.0, 1) }
    }

    /// `targets` starts with the default.
    pub fn switch(
        &self,
        value: LlvmValue,
        cases: &[LlvmValue],
        targets: &[LlvmBlock],
    ) -> LlvmValue {
        let count = cases.len() as u32;
        let switch = unsafe { LLVMBuildSwitch(self.builder, value.0, targets[0].0, count) };
        for (case, target) in cases.iter().zip(&targets[1..]) {
            unsafe { LLVMAddCase(switch, case.0, target.0) };
        }
        LlvmValue(switch)
    }

    /// Returns nothing, or the zero of the function's result.
    pub fn return_zero(&self, function: LlvmValue) -> LlvmValue {
        let result = function
            .value_type()
            .filter(|ty| ty.shape() != TypeShape::Void);
        LlvmValue(match result {
            Some(ty) => unsafe { LLVMBuildRet(self.builder, ty.zero().0) },
            None => unsafe { LLVMBuildRetVoid(self.builder) },
        })
    }

    /// Replaces an uninitialised variable by one of another type, which is aligned for both.
    pub fn redeclare_variable(&self, variable: LlvmValue, ty: LlvmType) -> LlvmValue {
        let (name, module) = (c_string(&variable.name()), self.module.raw);
        let space = variable.pointer_space().expect("it is a variable");
        unsafe {
            let layout = LLVMGetModuleDataLayout(module);
            let alignment = LLVMPreferredAlignmentOfGlobal(layout, variable.0);
            LLVMSetValueName2(variable.0, UNNAMED, 0);
            let new = LLVMAddGlobalInAddressSpace(module, ty.0, name.as_ptr(), space);
            LLVMSetInitializer(new, LLVMGetUndef(ty.0));
            LLVMSetLinkage(new, LLVMGetLinkage(variable.0));
            LLVMSetAlignment(new, alignment.max(LLVMABIAlignmentOfType(layout, ty.0)));
            LLVMReplaceAllUsesWith(variable.0, new);
            LLVMDeleteGlobal(variable.0);
            LlvmValue(new)
        }
    }

    /// A copy of a constant with a value, in another address space. Both become private.
    pub fn copy_constant(&self, variable: LlvmValue, space: u32) -> LlvmValue {
        let value = variable.initializer().expect("it has a value");
        let name = c_string(&variable.name());
        unsafe {
            LLVMSetValueName2(variable.0, UNNAMED, 0);
            let copy =
                LLVMAddGlobalInAddressSpace(self.module.raw, value.ty().0, name.as_ptr(), space);
            LLVMSetInitializer(copy, value.0);
            LLVMSetGlobalConstant(copy, 1);
            LLVMSetAlignment(copy, LLVMGetAlignment(variable.0));
            for global in [variable.0, copy] {
                LLVMSetLinkage(global, LLVMLinkage::LLVMPrivateLinkage);
            }
            LlvmValue(copy)
        }
    }
}

fn access_like(model: LlvmValue, access: LLVMValueRef, offset: u64) -> LlvmValue {
    let alignment = u64::from(model.alignment().unwrap_or(1));
    unsafe {
        LLVMSetAlignment(access, 1 << (alignment | offset).trailing_zeros());
        LLVMSetVolatile(access, model.is_volatile().into());
    }
    LlvmValue(access)
}
