//! Selects and branches carry soft floats as integers. LLVM would carry them in `f32`, and call a
//! library to round them back.

use crate::rewrite::SoftFloats;
use mlir_atomics_ir::{Builder, Op, Region, Value};

/// Branches whose only float operands are their successors' arguments.
const BRANCHES: [&str; 6] = [
    "cf.br",
    "cf.cond_br",
    "cf.switch",
    "llvm.br",
    "llvm.cond_br",
    "llvm.switch",
];

impl SoftFloats {
    pub(super) fn choose_as_bits(self, root: Op) {
        let is_select = |op: Op| matches!(op.name(), "arith.select" | "llvm.select");
        for op in root.collect(|op| is_select(op) && self.is_soft(op.result(0).ty())) {
            let b = Builder::before(op);
            let [then, otherwise] = [1, 2].map(|arm| self.as_bits(&b, op.operand(arm)));
            let bits = b.select(op.operand(0), then, otherwise);
            op.replace_with(&[b.bitcast(bits, op.result(0).ty())]);
        }
        for op in root.collect(|op| op.regions().next().is_some()) {
            op.regions()
                .for_each(|region| self.branch_with_bits(region, op));
        }
    }

    fn as_bits(self, b: &Builder, value: Value) -> Value {
        match value.ty().element().float_width() {
            Some(width) if self.is_soft(value.ty()) => {
                b.bitcast(value, value.ty().with_element(b.context().int_type(width)))
            }
            _ => value,
        }
    }

    fn branch_with_bits(self, region: Region, owner: Op) {
        let mut branches = region.terminators();
        branches.retain(|op| !op.successors().is_empty());
        if !branches.iter().all(|op| BRANCHES.contains(&op.name())) {
            return;
        }
        for block in region.blocks().skip(1) {
            for argument in block.arguments() {
                let ty = argument.ty();
                if let Some(width) = ty.element().float_width().filter(|_| self.is_soft(ty)) {
                    argument.replace_with_derived(|| {
                        argument.set_type(ty.with_element(owner.context().int_type(width)));
                        Builder::at_start(block, owner.location()).bitcast(argument, ty)
                    });
                }
            }
        }
        for branch in branches {
            let b = Builder::before(branch);
            let operands = branch
                .operands()
                .into_iter()
                .map(|operand| self.as_bits(&b, operand));
            branch.set_operands(&operands.collect::<Vec<_>>());
        }
    }
}
