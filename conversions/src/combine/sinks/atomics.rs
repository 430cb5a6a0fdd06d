//! Builds the atomics of the sinks, marked so that no later pass judges them by the changed kernel.

use super::sums::apply;
use crate::analysis::record_reduction_verdict;
use mlir_atomics_dialects::{
    Operation, Query, internal,
    views::{Address, MemAccess},
};
use mlir_atomics_ir::{Builder, Op, Value};

pub fn build_atomic(b: &Builder, query: Query, address: Address, operands: &[Value]) -> Op {
    let has_body = matches!(query.operation, Operation::Update { .. });
    let access = MemAccess {
        query,
        address,
        mask: None,
        operands: if has_body { vec![] } else { operands.into() },
        alignment: query.short_alignment.map(i64::from),
    };
    let op = (access.describe(b, &format!("mem.{}", query.operation.name())))
        .flag(internal::COMBINED, true)
        .flag(internal::LLVM_DENORMALS, query.llvm_denormals)
        .build();
    if has_body {
        let (b, old) = b.enter(op.region(0), &[operands[0].ty()]);
        let new = apply(&b, query.operation, old[0], operands[0]);
        b.op("mem.yield").operands(&[new]).build();
    }
    record_reduction_verdict(op, (!query.is_reduction()).then_some("combining made it"));
    op
}
