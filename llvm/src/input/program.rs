//! An LLVM module, as the kernel analysis reads it.

use crate::module::{LlvmValue, Module, Opcode};
use mlir_atomics_conversions::analysis::{
    Definition, Event, Origin, Origins, Passing, Program, Role, Vendors, describe_at,
};
use mlir_atomics_dialects::views::WrittenSpace;
use mlir_atomics_ir::{Effects, Location};
use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
};

pub struct LlvmProgram<'a> {
    pub(super) module: &'a Module,
    pub(super) vendors: Vendors,
    /// Where an instruction is in the input.
    place: &'a dyn Fn(LlvmValue) -> Location,
    /// The kernels that metadata names.
    listed_kernels: HashSet<LlvmValue>,
    roles: RefCell<HashMap<LlvmValue, Role>>,
}

impl<'a> LlvmProgram<'a> {
    pub fn new(
        module: &'a Module,
        vendors: Vendors,
        place: &'a dyn Fn(LlvmValue) -> Location,
    ) -> Self {
        let lists = vendors.iter().filter_map(|vendor| vendor.kernel_metadata);
        let listed_kernels = lists.flat_map(|name| module.metadata_heads(name)).collect();
        Self {
            module,
            vendors,
            place,
            listed_kernels,
            roles: RefCell::default(),
        }
    }

    /// Whether metadata names the function as a kernel.
    pub fn is_listed(&self, function: LlvmValue) -> bool {
        self.listed_kernels.contains(&function)
    }

    pub fn is_kernel(&self, function: LlvmValue) -> bool {
        let mut conventions = self
            .vendors
            .iter()
            .filter_map(|vendor| vendor.kernel_convention);
        self.is_listed(function)
            || conventions.any(|(_, number)| function.calling_convention() == Some(number))
    }

    fn effects(&self, instruction: LlvmValue) -> Effects {
        if let Some(function) = instruction.called_function() {
            return self
                .vendors
                .external_effects(&function.name(), instruction.declared());
        }
        if let Some(assembly) = instruction.callee().and_then(LlvmValue::as_assembly) {
            return self.vendors.assembly_effects(
                &assembly.text,
                &assembly.constraints,
                assembly.has_side_effects,
            );
        }
        match instruction.opcode() {
            Some(Opcode::LLVMFence) => Effects::ANYTHING - Effects::EXIT - Effects::LANES,
            Some(Opcode::LLVMCall | Opcode::LLVMInvoke | Opcode::LLVMCallBr) => Effects::ANYTHING,
            _ => Effects::ACCESS,
        }
    }
}

/// The function that a call runs, unless the linker may choose another.
pub fn defined_callee(call: LlvmValue) -> Option<LlvmValue> {
    call.called_function()
        .filter(|function| function.has_body() && !function.is_replaceable())
}

fn is_only_called(function: LlvmValue) -> bool {
    function.users().all(|user| {
        let uses = || {
            user.operands()
                .into_iter()
                .filter(|&operand| operand == function)
                .count()
        };
        user.called_function() == Some(function) && uses() == 1
    })
}

impl Program for LlvmProgram<'_> {
    type Function = LlvmValue;
    type Op = LlvmValue;
    type Value = LlvmValue;

    fn functions(&self) -> Vec<LlvmValue> {
        self.module.definitions()
    }

    fn role(&self, function: LlvmValue) -> Role {
        *self.roles.borrow_mut().entry(function).or_insert_with(|| {
            if self.is_kernel(function) {
                Role::Kernel
            } else if function.is_local() && is_only_called(function) {
                Role::Internal
            } else {
                Role::Exposed
            }
        })
    }

    fn scan(&self, function: LlvmValue, mut visit: impl FnMut(Event<Self>)) {
        for instruction in function.instructions() {
            visit(match defined_callee(instruction) {
                Some(callee) => Event::Calls(instruction, callee),
                None if instruction.opcode() == Some(Opcode::LLVMRet) => {
                    Event::Returns(instruction)
                }
                None => Event::Does(instruction, self.effects(instruction)),
            });
        }
    }

    fn definition(&self, value: LlvmValue) -> Definition<Self> {
        use Opcode::*;
        if let Some((function, position)) = value.as_argument() {
            let passing = match value.argument_has("byval") {
                true if value.argument_has("readonly") => Passing::ReadOnly,
                true => Passing::Copied,
                false if value.argument_has("byref") && self.is_kernel(function) => {
                    Passing::ReadOnly
                }
                false => Passing::Direct,
            };
            return Definition::Parameter(function, position, passing);
        }
        let operands = value.operands();
        let without = |operands: &[LlvmValue], is_left_out: fn(LlvmValue) -> bool| {
            Definition::From(Vec::from_iter(
                operands
                    .iter()
                    .copied()
                    .filter(|&operand| !is_left_out(operand)),
            ))
        };
        let is_mask = || {
            value
                .called_function()
                .is_some_and(|callee| callee.name().starts_with("llvm.ptrmask."))
        };
        match (value.opcode(), defined_callee(value)) {
            (None, _) if value.is_variable() => Definition::Root(Origin::Host.into()),
            (None, _) if value.is_undefined() => Definition::Root(Origins::default()),
            (Some(LLVMAlloca), _) => Definition::Root(Origin::Stack.into()),
            (Some(LLVMLoad), _) => Definition::LoadedFrom(operands[0]),
            (
                Some(
                    LLVMGetElementPtr | LLVMBitCast | LLVMAddrSpaceCast | LLVMFreeze | LLVMIntToPtr,
                ),
                _,
            ) => Definition::From(vec![operands[0]]),
            // An integer stands for the same address only if both pointers are generic.
            (Some(LLVMPtrToInt), _) if operands[0].pointer_space() == Some(0) => {
                Definition::From(operands)
            }
            (Some(LLVMExtractValue), _) if !value.is_integer() => Definition::From(operands),
            (Some(LLVMInsertValue), _) => without(&operands, LlvmValue::is_integer),
            // Nothing is accessed through a null that was chosen in place of an address.
            (Some(LLVMSelect), _) => without(&operands[1..], LlvmValue::is_null_pointer),
            (Some(LLVMPHI), _) => without(&operands, LlvmValue::is_null_pointer),
            (_, Some(callee)) => Definition::Result(callee, 0),
            _ if is_mask() => Definition::From(vec![operands[0]]),
            _ => Definition::Root(Origin::Unknown.into()),
        }
    }

    fn named_space(&self, value: LlvmValue) -> Option<WrittenSpace> {
        value
            .pointer_space()
            .filter(|&number| number != 0)
            .map(WrittenSpace::Number)
    }

    fn operand(&self, op: LlvmValue, position: usize) -> Option<LlvmValue> {
        op.operands().get(position).copied()
    }

    fn describe(&self, op: LlvmValue) -> String {
        let name = match op.callee() {
            Some(callee) if callee.is_function() => {
                format!("'{}' of @{}", op.opcode_name(), callee.name())
            }
            Some(callee) if callee.as_assembly().is_some() => "'call asm'".into(),
            _ => format!("'{}'", op.opcode_name()),
        };
        describe_at(name, (self.place)(op))
    }

    fn name(&self, function: LlvmValue) -> String {
        function.name()
    }
}
