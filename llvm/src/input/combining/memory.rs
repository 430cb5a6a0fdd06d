//! How much workgroup memory the kernels of an LLVM module have of their own.

use crate::{
    input::program::{LlvmProgram, defined_callee},
    module::{LlvmValue, Module},
};
use mlir_atomics_conversions::{
    analysis::{Program, Role},
    combine::outlined::WORKGROUP_SPACE,
};
use std::{cell::OnceCell, collections::HashSet};

/// No variable is taken to need more, unless it says so.
const ALIGNMENT: u64 = 16;

pub struct WorkgroupMemory<'a> {
    module: &'a Module,
    program: &'a LlvmProgram<'a>,
    /// To stay linear, a kernel that calls one function is taken to call all.
    of_callees: OnceCell<Option<u64>>,
}

impl<'a> WorkgroupMemory<'a> {
    pub fn new(module: &'a Module, program: &'a LlvmProgram<'a>) -> Self {
        Self {
            module,
            program,
            of_callees: OnceCell::new(),
        }
    }

    /// `None` if the launch decides. A variable that no code names does not count.
    pub fn bytes(&self, kernel: LlvmValue) -> Option<u64> {
        if kernel.arguments().into_iter().any(is_in_workgroup) {
            return None;
        }
        let own = self.named_by(&[kernel])?;
        if (kernel.instructions()).all(|it| defined_callee(it).is_none()) {
            return Some(own);
        }
        let of_callees = self.of_callees.get_or_init(|| {
            let mut functions = self.program.functions();
            functions.retain(|&function| self.program.role(function) != Role::Kernel);
            self.named_by(&functions)
        });
        own.checked_add((*of_callees)?)
    }

    fn named_by(&self, functions: &[LlvmValue]) -> Option<u64> {
        let instructions = functions.iter().flat_map(|it| it.instructions());
        let mut pending = Vec::from_iter(instructions.flat_map(LlvmValue::operands));
        let (mut seen, mut sum) = (HashSet::new(), 0u64);
        while let Some(value) = pending.pop() {
            if !value.is_constant() || value.is_function() || !seen.insert(value) {
                continue;
            }
            if value.is_variable() && is_in_workgroup(value) {
                sum = sum.checked_add(self.size_of(value)?)?;
            } else {
                pending.extend(value.constant_operands());
            }
        }
        Some(sum)
    }

    /// Dynamic memory is declared as a variable without a size.
    fn size_of(&self, variable: LlvmValue) -> Option<u64> {
        let ty = variable.value_type().filter(|ty| ty.is_sized())?;
        let bytes = Some(self.module.size_of(ty)).filter(|&bytes| bytes > 0)?;
        let padding = u64::from(variable.alignment().unwrap_or(0)).saturating_sub(ALIGNMENT);
        (bytes.checked_next_multiple_of(ALIGNMENT)?).checked_add(padding)
    }
}

fn is_in_workgroup(value: LlvmValue) -> bool {
    value.pointer_space() == Some(WORKGROUP_SPACE)
}
