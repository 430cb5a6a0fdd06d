//! LLVM's own atomics, which some targets lower their ops to.

use mlir_atomics_conversions::setup::{TargetOp, TargetOpKind};
use mlir_atomics_dialects::{LLVM_ORDERINGS, llvm_bin_op};
use mlir_atomics_ir::{Attr, Builder, NewOp, Op, Value, types_of};

fn llvm_ordering(b: &Builder, word: &str) -> Option<Attr> {
    let listed = LLVM_ORDERINGS.iter().find(|(name, _)| *name == word);
    listed.map(|&(_, number)| b.context().int_attr(64, number))
}

fn scoped<'a>(b: &Builder, name: &'a str, scope: &str) -> NewOp<'a> {
    b.op(name).attr(
        "syncscope",
        (scope != "system").then(|| b.context().string_attr(scope)),
    )
}

pub fn llvm_fence(b: &Builder, order: &str, scope: &str) {
    scoped(b, "llvm.fence", scope)
        .attr("ordering", llvm_ordering(b, order))
        .build();
}

/// Builds the LLVM atomic of an op whose words are LLVM's own. Gives it and the op's results.
pub fn llvm_atomic(b: &Builder, target_op: &TargetOp) -> (Op, Vec<Value>) {
    let (context, source) = (b.context(), target_op.op);
    let ordering = |attribute| llvm_ordering(b, &target_op.word(attribute));
    let atomic = |name| scoped(b, name, &target_op.word("scope"));
    let size = i64::from(target_op.ty.stored_bits() / 8);
    let access = |name| {
        (atomic(name).flag("volatile_", source.has("is_volatile"))).int(
            "alignment",
            64,
            source.int_attr("alignment").unwrap_or(size).max(size),
        )
    };
    let (operands, types) = (&target_op.operands, types_of(&source.results()));
    let op = match target_op.kind {
        TargetOpKind::Fence => atomic("llvm.fence"),
        TargetOpKind::Load => access("llvm.load").operands(operands),
        TargetOpKind::Store => access("llvm.store").operands(&[operands[1], operands[0]]),
        TargetOpKind::Rmw(kind) => {
            access("llvm.atomicrmw")
                .operands(operands)
                .int("bin_op", 64, llvm_bin_op(kind))
        }
        TargetOpKind::Cmpxchg => {
            let pair = (access("llvm.cmpxchg").operands(operands))
                .flag("weak", source.has("weak"))
                .attr("success_ordering", ordering("order"))
                .attr("failure_ordering", ordering("failure_order"))
                .results(&[context.struct_type(&types)])
                .build();
            let field = |(index, &ty)| b.field(pair.result(0), &[index], ty);
            return (pair, (0..).zip(&types).map(field).collect());
        }
    };
    let op = op
        .attr("ordering", ordering("order"))
        .results(&types)
        .build();
    (op, op.results())
}
