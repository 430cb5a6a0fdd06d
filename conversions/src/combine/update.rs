//! Which updates may be delayed and joined, and what their operands are.

use crate::{analysis::AccessReader, setup::ResolvedTarget};
use mlir_atomics_dialects::{
    Operation, Promise, Query,
    RmwKind::*,
    Scope, Space, internal,
    views::{MemAccess, kind_of},
};
use mlir_atomics_ir::{Builder, Float, Op, Scalar, Shape, Value};

/// Each element takes a register, and an update of workgroup memory.
const MAX_LANES: u32 = 16;

/// An update whose operands may be joined in any order, at any time before the kernel ends.
#[derive(Clone, Copy)]
pub struct Update {
    pub op: Op,
    /// What the flush does: a subtraction is an add, and an `update` is a multiplication.
    pub query: Query,
    /// Its memref is a view of the anchor, and not the anchor itself.
    pub in_view: bool,
}

impl Update {
    /// Gives `None` if the op does not claim `reduction`, or is one that combining made. What is
    /// wrong with the op itself is left for the legalizer to report.
    pub fn read(
        op: Op,
        target: &ResolvedTarget,
        reader: &mut AccessReader,
    ) -> Option<Result<Self, String>> {
        let asked = target.read(op, reader).ok()?.query;
        let claims = asked.is_update() && asked.promises.has(Promise::Reduction);
        if !claims || op.has(internal::COMBINED) || target.planner.plan(asked).is_err() {
            return None;
        }
        let obstacle = (reader.reduction_obstacle(op, asked)).or_else(|| obstacle(op, asked));
        let query = match asked.operation {
            Operation::Rmw(Sub) => with_operation(asked, Operation::Rmw(Add)),
            Operation::Rmw(Fsub) => with_operation(asked, Operation::Rmw(Fadd)),
            Operation::Update { .. } => Query {
                f32_math: matches!(asked.ty.element, Scalar::Float(Float::F32 | Float::Bf16)),
                ..asked
            },
            _ => asked,
        };
        let in_view = false;
        Some(obstacle.map_or(Ok(Self { op, query, in_view }), Err))
    }
}

fn with_operation(query: Query, operation: Operation) -> Query {
    Query { operation, ..query }
}

fn obstacle(op: Op, query: Query) -> Option<String> {
    let is_number = match query.ty.element {
        Scalar::Int(bits) => matches!(bits, 8 | 16 | 32 | 64),
        Scalar::Float(float) => matches!(float.bits(), 16 | 32 | 64),
        Scalar::Index { .. } => true,
        Scalar::Pointer { .. } => false,
    };
    let regroups = |allowed: bool| {
        (!allowed && !query.promises.has(Promise::Reassoc))
            .then(|| "that would regroup floats".into())
    };
    if query.space != Space::Global {
        return Some("its address is not known to be in global memory".into());
    } else if query.scope < Scope::Workgroup {
        return Some("its scope is narrower than the workgroup".into());
    } else if query.vector_mask {
        return Some("its mask is a vector".into());
    } else if !is_number || query.ty.shape == Shape::Complex || query.ty.lanes() > MAX_LANES {
        return Some(format!("there are no sums of {}", query.ty));
    }
    match query.operation {
        Operation::Rmw(Add | Sub | And | Or | Xor | Min | Max | Umin | Umax) => None,
        Operation::Rmw(Fmin | Fmax | Fminimum | Fmaximum) => None,
        Operation::Rmw(Fsub) if query.llvm_denormals => {
            Some("LLVM's subtraction keeps the subnormals that an add may flush".into())
        }
        Operation::Rmw(Fadd | Fsub) => regroups(false),
        _ if factor(op).is_some() => regroups(!query.ty.is_float() || has_reassoc_flag(op)),
        _ => Some("its operation is not known to be associative and commutative".into()),
    }
}

/// For a body that is one product. Folding reads the flags only of bodies that become an RMW.
fn has_reassoc_flag(update: Op) -> bool {
    let has_flag = |product: Op| {
        let mut names = ["fastmath", "fastmathFlags"].into_iter();
        names.any(|name| product.has_keyword(name, &["reassoc", "fast"]))
    };
    let old = update.region(0).entry().map(|entry| entry.arguments()[0]);
    old.is_some_and(|old| old.users().all(has_flag))
}

/// If the op's body only multiplies the old value: by what, and the ops that compute that.
fn factor(update: Op) -> Option<(Value, Vec<Op>)> {
    let body = update
        .regions()
        .next()
        .filter(|it| it.blocks().count() == 1)?;
    let (old, end) = (body.entry()?.arguments()[0], body.entry()?.last()?);
    let ([new], [product]) = (&end.operands()[..], &Vec::from_iter(old.users())[..]) else {
        return None;
    };
    let multiplies = matches!(
        product.name(),
        "arith.muli" | "arith.mulf" | "llvm.mul" | "llvm.fmul"
    );
    let others = Vec::from_iter(update.children().filter(|op| op != product && *op != end));
    let is_alone = multiplies && product.result(0) == *new && new.users().count() == 1;
    let factor = product.operands().into_iter().find(|&it| it != old)?;
    (is_alone && others.iter().all(|op| op.is_speculatable())).then_some((factor, others))
}

/// The operand that the op gives to its flush's operation. It takes a body's ops out of the body.
pub fn take_operand(b: &Builder, op: Op, access: &MemAccess) -> Value {
    if let Some((factor, others)) = factor(op) {
        others.into_iter().for_each(|other| b.take(other));
        return factor;
    }
    let operand = access.operands[0];
    match kind_of(op) {
        Sub => b.sub(b.constant(operand.ty(), 0), operand),
        Fsub => b.unary("arith.negf", operand),
        _ => operand,
    }
}
