//! Keeps `bfloat` values in integers between the instructions that need them as floats.
//!
//! Where a CPU has no register class for `bfloat`, LLVM carries one from block to block as a `float`,
//! and rounds it back with a library call or with an instruction that flushes subnormals. This runs
//! after the optimiser, which would undo it.
#![allow(unsafe_code)]

use super::Module;
use llvm_sys::{LLVMOpcode::*, LLVMTailCallKind, LLVMTypeKind::*, core::*, prelude::*};
use std::{collections::HashMap, iter::successors};

impl Module {
    /// Whether any instruction takes or gives a `bfloat`.
    pub fn has_bfloats(&self) -> bool {
        unsafe {
            let involves = |instruction| {
                let indices = 0..LLVMGetNumOperands(instruction) as u32;
                let operands = indices.map(|index| LLVMGetOperand(instruction, index));
                let mut values = operands.chain([instruction]).filter(|it| !it.is_null());
                values.any(|value| bits_type(LLVMTypeOf(value)).is_some())
            };
            let functions = list(LLVMGetFirstFunction(self.raw), LLVMGetNextFunction);
            (functions.into_iter()).any(|function| instructions(function).into_iter().any(involves))
        }
    }

    pub fn carry_bfloats_as_integers(&mut self) {
        unsafe {
            let builder = LLVMCreateBuilderInContext(self.context);
            for function in list(LLVMGetFirstFunction(self.raw), LLVMGetNextFunction) {
                rewrite(builder, function);
            }
            LLVMDisposeBuilder(builder);
        }
    }
}

unsafe fn list<T>(first: *mut T, next: unsafe extern "C" fn(*mut T) -> *mut T) -> Vec<*mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    successors(present(first), |&item| present(unsafe { next(item) })).collect()
}

unsafe fn instructions(function: LLVMValueRef) -> Vec<LLVMValueRef> {
    unsafe {
        let blocks = list(LLVMGetFirstBasicBlock(function), LLVMGetNextBasicBlock).into_iter();
        let all = |block| list(LLVMGetFirstInstruction(block), LLVMGetNextInstruction);
        blocks.flat_map(all).collect()
    }
}

unsafe fn fields(ty: LLVMTypeRef) -> Vec<LLVMTypeRef> {
    let field = |index| unsafe { LLVMStructGetTypeAtIndex(ty, index) };
    (0..unsafe { LLVMCountStructElementTypes(ty) })
        .map(field)
        .collect()
}

/// The type with `i16` in place of `bfloat`, if it has any. A struct holds a function's results.
unsafe fn bits_type(ty: LLVMTypeRef) -> Option<LLVMTypeRef> {
    unsafe {
        match LLVMGetTypeKind(ty) {
            LLVMBFloatTypeKind => Some(LLVMInt16TypeInContext(LLVMGetTypeContext(ty))),
            LLVMVectorTypeKind => Some(LLVMVectorType(
                bits_type(LLVMGetElementType(ty))?,
                LLVMGetVectorSize(ty),
            )),
            LLVMStructTypeKind => {
                let old = fields(ty);
                let mut new = Vec::from_iter(old.iter().map(|&it| bits_type(it).unwrap_or(it)));
                let (context, count) = (LLVMGetTypeContext(ty), new.len() as u32);
                (new != old).then(|| LLVMStructTypeInContext(context, new.as_mut_ptr(), count, 0))
            }
            _ => None,
        }
    }
}

/// A bitcast that also takes structs. A constant stays a constant.
unsafe fn recast(builder: LLVMBuilderRef, value: LLVMValueRef, to: LLVMTypeRef) -> LLVMValueRef {
    let unnamed = c"".as_ptr();
    unsafe {
        if LLVMGetTypeKind(to) != LLVMStructTypeKind || LLVMTypeOf(value) == to {
            return LLVMBuildBitCast(builder, value, to, unnamed);
        }
        (fields(to).into_iter().zip(0..)).fold(LLVMGetPoison(to), |so_far, (ty, index)| {
            let field = LLVMBuildExtractValue(builder, value, index, unnamed);
            LLVMBuildInsertValue(builder, so_far, recast(builder, field, ty), index, unnamed)
        })
    }
}

/// Whether nothing may come between the instruction and the end of its block.
unsafe fn ends_block(instruction: LLVMValueRef) -> bool {
    unsafe {
        match LLVMGetInstructionOpcode(instruction) {
            LLVMInvoke | LLVMCallBr => true,
            LLVMCall => {
                LLVMGetTailCallKind(instruction) == LLVMTailCallKind::LLVMTailCallKindMustTail
            }
            _ => false,
        }
    }
}

/// Moves to the first place after an instruction where an ordinary one may stand.
unsafe fn position_after(builder: LLVMBuilderRef, mut instruction: LLVMValueRef) {
    unsafe {
        instruction = LLVMGetNextInstruction(instruction);
        while matches!(
            LLVMGetInstructionOpcode(instruction),
            LLVMPHI | LLVMLandingPad
        ) {
            instruction = LLVMGetNextInstruction(instruction);
        }
        LLVMPositionBuilderBefore(builder, instruction);
    }
}

unsafe fn rewrite(builder: LLVMBuilderRef, function: LLVMValueRef) {
    let unnamed = c"".as_ptr();
    unsafe {
        let instructions = instructions(function);
        let Some(&first) = instructions.first() else {
            return;
        };
        let typed = |&value: &LLVMValueRef| Some((value, bits_type(LLVMTypeOf(value))?));
        let parameters = list(LLVMGetFirstParam(function), LLVMGetNextParam);
        let results = Vec::from_iter(instructions.iter().filter_map(typed));
        if results.iter().any(|&(result, _)| ends_block(result)) {
            return;
        }

        // Each value gets its bits right where it is made.
        let mut bits = HashMap::new();
        LLVMPositionBuilderBefore(builder, first);
        for (parameter, ty) in parameters.iter().filter_map(typed) {
            bits.insert(parameter, recast(builder, parameter, ty));
        }
        // A phi or a select is done again on integers. Its operands are filled in below.
        let mut choices = HashMap::new();
        for &(result, ty) in &results {
            LLVMPositionBuilderBefore(builder, result);
            let choice = match LLVMGetInstructionOpcode(result) {
                LLVMPHI => Some(LLVMBuildPhi(builder, ty, unnamed)),
                LLVMSelect => {
                    // With only constant operands, the builder would fold it away.
                    let arm = LLVMBuildFreeze(builder, LLVMConstNull(ty), unnamed);
                    Some(LLVMBuildSelect(
                        builder,
                        LLVMGetOperand(result, 0),
                        arm,
                        arm,
                        unnamed,
                    ))
                }
                _ => None,
            };
            position_after(builder, result);
            let own = choice.unwrap_or_else(|| recast(builder, result, ty));
            choices.extend(choice.map(|choice| (result, choice)));
            bits.insert(result, own);
        }

        // Each use gets a float again just before it.
        for &user in &instructions {
            LLVMPositionBuilderBefore(builder, user);
            for index in 0..LLVMGetNumOperands(user) as u32 {
                let operand = LLVMGetOperand(user, index);
                match (choices.get(&user), bits.get(&operand)) {
                    (None, None) => {}
                    (None, Some(&own)) => {
                        let float = recast(builder, own, LLVMTypeOf(operand));
                        LLVMSetOperand(user, index, float);
                    }
                    (Some(&choice), own) => {
                        let Some(ty) = bits_type(LLVMTypeOf(operand)) else {
                            continue;
                        };
                        let mut own = own.copied().unwrap_or_else(|| recast(builder, operand, ty));
                        match LLVMGetInstructionOpcode(user) {
                            LLVMPHI => {
                                let mut block = LLVMGetIncomingBlock(user, index);
                                LLVMAddIncoming(choice, &mut own, &mut block, 1);
                            }
                            _ => LLVMSetOperand(choice, index, own),
                        }
                    }
                }
            }
        }
        for &(old, _) in results.iter().filter(|(old, _)| choices.contains_key(old)) {
            LLVMReplaceAllUsesWith(old, LLVMGetPoison(LLVMTypeOf(old)));
            LLVMInstructionEraseFromParent(old);
        }
        if !bits.is_empty() {
            freeze_choices(builder, function);
        }
    }
}

/// The code generator would make a `bfloat` again of an `i16` phi that only bitcasts and stores use.
/// It also makes phis of selects.
unsafe fn freeze_choices(builder: LLVMBuilderRef, function: LLVMValueRef) {
    unsafe {
        let half = LLVMInt16TypeInContext(LLVMGetTypeContext(LLVMTypeOf(function)));
        for choice in instructions(function) {
            let is_choice = matches!(LLVMGetInstructionOpcode(choice), LLVMPHI | LLVMSelect);
            if is_choice && LLVMTypeOf(choice) == half {
                position_after(builder, choice);
                let frozen = LLVMBuildFreeze(builder, choice, c"".as_ptr());
                LLVMReplaceAllUsesWith(choice, frozen);
                LLVMSetOperand(frozen, 0, choice);
            }
        }
    }
}
