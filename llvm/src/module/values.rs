//! Reads the values and instructions of an LLVM module.
#![allow(unsafe_code)]

use super::Module;
use llvm_sys::{LLVMLinkage, LLVMTypeKind, core::*, prelude::*};
use mlir_atomics_ir::Declared;
use std::{ffi::c_char, iter::successors, slice};

pub use llvm_sys::{LLVMAtomicRMWBinOp as RmwOpcode, LLVMOpcode as Opcode};

unsafe extern "C" {
    fn atomicsDescribeCall(call: LLVMValueRef, declared: *mut Declared);
    fn atomicsOpcodeName(instruction: LLVMValueRef) -> *const c_char;
    fn atomicsArgumentNumber(argument: LLVMValueRef) -> u32;
}

/// A constant, an argument, a function or an instruction. It must not outlive its module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct LlvmValue(pub(crate) LLVMValueRef);

pub struct InlineAssembly {
    pub text: String,
    pub constraints: String,
    pub has_side_effects: bool,
}

fn present(value: LLVMValueRef) -> Option<LlvmValue> {
    (!value.is_null()).then_some(LlvmValue(value))
}

/// Calls one of LLVM's functions that give text and its length.
unsafe fn text_of(
    value: LLVMValueRef,
    get: unsafe extern "C" fn(LLVMValueRef, *mut usize) -> *const c_char,
) -> String {
    let mut length = 0;
    let start = unsafe { get(value, &mut length) };
    match length {
        0 => String::new(),
        _ => String::from_utf8_lossy(unsafe { slice::from_raw_parts(start.cast(), length) }).into(),
    }
}

impl Module {
    /// The functions that have a body.
    pub fn definitions(&self) -> Vec<LlvmValue> {
        self.functions()
            .map(LlvmValue)
            .filter(|function| function.has_body())
            .collect()
    }

    /// The first operand of each node of `!name`.
    pub fn metadata_heads(&self, name: &str) -> Vec<LlvmValue> {
        let head = |node| self.node_items(node).first().copied().and_then(present);
        self.named_nodes(name)
            .into_iter()
            .filter_map(head)
            .collect()
    }
}

impl LlvmValue {
    pub(super) fn is(self, class: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef) -> bool {
        !unsafe { class(self.0) }.is_null()
    }

    pub fn name(self) -> String {
        unsafe { text_of(self.0, LLVMGetValueName2) }
    }

    pub fn is_instruction(self) -> bool {
        self.is(LLVMIsAInstruction)
    }

    pub fn is_variable(self) -> bool {
        self.is(LLVMIsAGlobalVariable)
    }

    /// Poison too.
    pub fn is_undefined(self) -> bool {
        self.is(LLVMIsAUndefValue)
    }

    pub fn is_null_pointer(self) -> bool {
        self.is(LLVMIsAConstantPointerNull)
    }

    /// An integer constant of up to 64 bits, sign-extended.
    pub fn as_integer(self) -> Option<i64> {
        let fits = self.is(LLVMIsAConstantInt)
            && self.is_integer()
            && unsafe { LLVMGetIntTypeWidth(LLVMTypeOf(self.0)) } <= 64;
        fits.then(|| unsafe { LLVMConstIntGetSExtValue(self.0) })
    }

    pub fn is_integer(self) -> bool {
        unsafe { LLVMGetTypeKind(LLVMTypeOf(self.0)) == LLVMTypeKind::LLVMIntegerTypeKind }
    }

    pub fn pointer_space(self) -> Option<u32> {
        unsafe {
            let ty = LLVMTypeOf(self.0);
            (LLVMGetTypeKind(ty) == LLVMTypeKind::LLVMPointerTypeKind)
                .then(|| LLVMGetPointerAddressSpace(ty))
        }
    }

    /// Of an instruction or a constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        match self.is(LLVMIsAConstantExpr) {
            true => Some(unsafe { LLVMGetConstOpcode(self.0) }),
            false => self
                .is_instruction()
                .then(|| unsafe { LLVMGetInstructionOpcode(self.0) }),
        }
    }

    /// An instruction's opcode, as LLVM IR spells it.
    pub fn opcode_name(self) -> String {
        assert!(self.is_instruction());
        unsafe { super::ffi::copy_string(atomicsOpcodeName(self.0)) }
    }

    pub fn operands(self) -> Vec<Self> {
        let count = if self.opcode().is_some() {
            unsafe { LLVMGetNumOperands(self.0) }
        } else {
            0
        };
        (0..count as u32)
            .map(|index| Self(unsafe { LLVMGetOperand(self.0, index) }))
            .collect()
    }

    /// One user for each use. Plain constants keep no list of them.
    pub fn users(self) -> impl Iterator<Item = Self> {
        let present = |operand: LLVMUseRef| (!operand.is_null()).then_some(operand);
        let is_listed = self.is_instruction() || self.is(LLVMIsAGlobalValue);
        let first = is_listed
            .then(|| present(unsafe { LLVMGetFirstUse(self.0) }))
            .flatten();
        successors(first, move |&operand| {
            present(unsafe { LLVMGetNextUse(operand) })
        })
        .map(|operand| Self(unsafe { LLVMGetUser(operand) }))
    }

    pub fn is_atomic(self) -> bool {
        self.is_instruction() && unsafe { LLVMIsAtomic(self.0) } != 0
    }

    pub fn rmw_kind(self) -> Option<RmwOpcode> {
        self.is(LLVMIsAAtomicRMWInst)
            .then(|| unsafe { LLVMGetAtomicRMWBinOp(self.0) })
    }

    pub fn is_in_block_of(self, other: Self) -> bool {
        self.is_instruction()
            && other.is_instruction()
            && unsafe { LLVMGetInstructionParent(self.0) == LLVMGetInstructionParent(other.0) }
    }

    /// The function of an argument, and the argument's position.
    pub fn as_argument(self) -> Option<(Self, usize)> {
        self.is(LLVMIsAArgument).then(|| unsafe {
            (
                Self(LLVMGetParamParent(self.0)),
                atomicsArgumentNumber(self.0) as usize,
            )
        })
    }

    pub fn argument_has(self, attribute: &str) -> bool {
        self.as_argument().is_some_and(|(function, position)| {
            let kind = super::functions::attribute_kind(attribute);
            !unsafe { LLVMGetEnumAttributeAtIndex(function.0, position as u32 + 1, kind) }.is_null()
        })
    }

    /// What a call or an invoke calls.
    pub fn callee(self) -> Option<Self> {
        (self.is(LLVMIsACallInst) || self.is(LLVMIsAInvokeInst))
            .then(|| Self(unsafe { LLVMGetCalledValue(self.0) }))
    }

    /// The function that a call names, if it has the type that the call gives it.
    pub fn called_function(self) -> Option<Self> {
        let fits = |callee: &Self| {
            callee.is_function()
                && unsafe { LLVMGlobalGetValueType(callee.0) == LLVMGetCalledFunctionType(self.0) }
        };
        self.callee().filter(fits)
    }

    /// What the attributes of a call and of its callee say.
    pub fn declared(self) -> Declared {
        let mut declared = Declared::UNKNOWN;
        if self.callee().is_some() {
            unsafe { atomicsDescribeCall(self.0, &mut declared) };
        }
        declared
    }

    pub fn as_assembly(self) -> Option<InlineAssembly> {
        self.is(LLVMIsAInlineAsm).then(|| unsafe {
            InlineAssembly {
                text: text_of(self.0, LLVMGetInlineAsmAsmString),
                constraints: text_of(self.0, LLVMGetInlineAsmConstraintString),
                has_side_effects: LLVMGetInlineAsmHasSideEffects(self.0) != 0,
            }
        })
    }

    pub fn is_function(self) -> bool {
        self.is(LLVMIsAFunction)
    }

    pub fn has_body(self) -> bool {
        self.is_function() && unsafe { LLVMIsDeclaration(self.0) } == 0
    }

    fn linkage(self) -> Option<LLVMLinkage> {
        self.is_function()
            .then(|| unsafe { LLVMGetLinkage(self.0) })
    }

    /// Whether a function is hidden from other modules.
    pub fn is_local(self) -> bool {
        matches!(
            self.linkage(),
            Some(LLVMLinkage::LLVMInternalLinkage | LLVMLinkage::LLVMPrivateLinkage)
        )
    }

    /// Whether the linker may choose a function that does something else.
    pub fn is_replaceable(self) -> bool {
        matches!(
            self.linkage(),
            Some(LLVMLinkage::LLVMWeakAnyLinkage | LLVMLinkage::LLVMLinkOnceAnyLinkage)
        )
    }

    pub fn calling_convention(self) -> Option<u32> {
        self.is_function()
            .then(|| unsafe { LLVMGetFunctionCallConv(self.0) })
    }

    pub fn arguments(self) -> Vec<Self> {
        let count = if self.is_function() {
            unsafe { LLVMCountParams(self.0) }
        } else {
            0
        };
        (0..count)
            .map(|index| Self(unsafe { LLVMGetParam(self.0, index) }))
            .collect()
    }

    pub fn instructions(self) -> impl Iterator<Item = Self> {
        let block = |block: LLVMBasicBlockRef| (!block.is_null()).then_some(block);
        let entry = self
            .has_body()
            .then(|| unsafe { LLVMGetFirstBasicBlock(self.0) });
        successors(entry, move |&previous| {
            block(unsafe { LLVMGetNextBasicBlock(previous) })
        })
        .flat_map(|block| {
            successors(
                present(unsafe { LLVMGetFirstInstruction(block) }),
                |previous| present(unsafe { LLVMGetNextInstruction(previous.0) }),
            )
        })
    }
}
