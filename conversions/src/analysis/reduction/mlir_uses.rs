//! What the ops of an MLIR module do with memory, and where their addresses come from.

use super::uses::{Derivation, MemoryUses, Offset, Use, is_hint};
use crate::analysis::{MlirProgram, address_sources, callee_name, function_of};
use indexmap::IndexSet;
use mlir_atomics_dialects::{
    LLVM_ORDERINGS, Operation, Ordering, Query, RmwKind, Scope,
    views::{MemAccess, fence_of},
};
use mlir_atomics_ir::{Attr, Block, NameSet, Op, Region, Value};
use std::{fmt::Write, sync::LazyLock};

/// The ops whose result is an address, perhaps as an integer, if an operand is one.
static ADDRESS_ARITHMETIC: LazyLock<NameSet> = LazyLock::new(|| {
    NameSet::new(
        "llvm.{ptrtoint,inttoptr,add,sub,and,or,zext,trunc} memref.extract_aligned_pointer_as_index
         arith.{addi,subi,andi,ori,extui,trunci,index_cast,index_castui} index.{add,sub,casts,castu}
         builtin.unrealized_conversion_cast",
    )
});

impl MemoryUses for MlirProgram {
    fn use_of(&self, op: Op) -> Option<Use<Value>> {
        let store = |address, stored| match may_hold_address(stored) {
            true => Use::StoresAddress { address, stored },
            false => Use::Access(address),
        };
        Some(match op.name() {
            "atomic.modify" | "mem.load" | "mem.store" | "mem.rmw" | "mem.cmpxchg"
            | "mem.update" => atomic_use(op),
            "mem.fence" if fence_of(op).scope <= Scope::Workgroup => Use::WorkgroupFence,
            "llvm.fence" if op.string_attr("syncscope")? == Scope::Workgroup.name() => {
                Use::WorkgroupFence
            }
            "llvm.load" | "llvm.store" | "llvm.atomicrmw" | "llvm.cmpxchg" if is_ordered(op) => {
                Use::Ordered
            }
            "llvm.atomicrmw" | "llvm.cmpxchg" => Use::Access(op.operand(0)),
            "llvm.store" | "memref.store" | "affine.store" => store(op.operand(1), op.operand(0)),
            name if is_hint(name) || callee_name(op).is_some_and(|name| is_hint(&name)) => {
                Use::Nothing
            }
            _ => return None,
        })
    }

    fn addresses(&self, op: Op) -> Vec<Value> {
        let mut operands = op.operands();
        // Assembly may take an address as an integer.
        operands.retain(|&operand| may_hold_address(operand) || op.name() == "llvm.inline_asm");
        operands
    }

    fn derivation(&self, value: Value) -> Derivation<Self> {
        let own = match value.defining_op() {
            Some(op) => self.result_derivation(op, value),
            None => (value.block().and_then(Block::parent))
                .filter(|&op| function_of(op) == Some(op) && op.region(0).entry() == value.block())
                .map(|function| Derivation::Parameter(function, value.position())),
        };
        let other = || match value.defining_op() {
            _ if !may_hold_address(value) => Derivation::Nothing,
            op => Derivation::Within(op.map_or(Vec::new(), |op| self.addresses(op))),
        };
        (own.or_else(|| address_sources(value).map(Derivation::Choice))).unwrap_or_else(other)
    }

    fn constant_step(&self, value: Value) -> Option<(Value, i64)> {
        let op = value.defining_op()?;
        let bytes = match op.name() {
            "llvm.addrspacecast" => 0,
            "llvm.getelementptr" => constant_bytes(op)?,
            _ => return None,
        };
        Some((op.operand(0), bytes))
    }
}

impl MlirProgram {
    fn result_derivation(&self, op: Op, value: Value) -> Option<Derivation<Self>> {
        let variable = |name| op.attr(name)?.as_symbol().map(Derivation::Variable);
        let field = || op.attr("position").map(Attr::ints);
        Some(match op.name() {
            "llvm.mlir.undef" | "llvm.mlir.poison" | "llvm.mlir.zero" | "ub.poison" => {
                Derivation::Nothing
            }
            "llvm.mlir.addressof" => variable("global_name")?,
            "memref.get_global" => variable("name")?,
            "gpu.dynamic_shared_memory" => Derivation::Variable(op.name().into()),
            "llvm.getelementptr" => Derivation::Offset(op.operand(0), offset_of(op)),
            "llvm.load" | "memref.load" | "affine.load" | "mem.load" => {
                Derivation::LoadedFrom(op.operand(0))
            }
            "llvm.extractvalue" => Derivation::Extracted(op.operand(0), field()?),
            "llvm.insertvalue" => Derivation::Inserted {
                whole: op.operand(0),
                field: field()?,
                part: Some(op.operand(1)).filter(|&part| may_hold_address(part)),
            },
            name if ADDRESS_ARITHMETIC.contains(name) => Derivation::Within(op.operands()),
            _ => Derivation::Result {
                call: op,
                callee: self.callee(op)?,
                position: value.position(),
            },
        })
    }
}

fn may_hold_address(value: Value) -> bool {
    let (ty, element) = (value.ty(), value.ty().element());
    let is_number = element.int_width().or(element.float_width()).is_some() || element.is_index();
    ty.is_memref() || !is_number
}

fn offset_of(gep: Op) -> Offset {
    const IS_OPERAND: i64 = i32::MIN as i64;
    let mut operands = gep.operands().into_iter().skip(1);
    let index = |listed| match listed {
        IS_OPERAND => operands.next()?.constant()?.as_int(),
        _ => Some(listed),
    };
    let listed = gep
        .attr("rawConstantIndices")
        .map_or(Vec::new(), Attr::ints);
    listed.into_iter().map(index).collect()
}

/// For one index, which is how LLVM writes every constant offset once it has optimised.
fn constant_bytes(gep: Op) -> Option<i64> {
    let [Some(count)] = offset_of(gep)[..] else {
        return None;
    };
    let (size, alignment) = gep.attr("elem_type")?.as_type()?.size_and_alignment(gep);
    count.checked_mul((size as u64).next_multiple_of(alignment.max(1) as u64) as i64)
}

/// For an access of the llvm dialect.
fn is_ordered(op: Op) -> bool {
    let (_, relaxed) = LLVM_ORDERINGS[Ordering::Relaxed as usize];
    let mut orderings = ["ordering", "success_ordering", "failure_ordering"].into_iter();
    orderings.any(|name| op.int_attr(name).is_some_and(|number| number > relaxed))
}

fn atomic_use(op: Op) -> Use<Value> {
    let address = op.operand(0);
    // The passes refuse an op that cannot be read.
    let Ok(MemAccess { query, .. }) = MemAccess::of(op) else {
        return Use::Access(address);
    };
    if query.strongest_ordering() != Ordering::Relaxed {
        return Use::Ordered;
    }
    let operation = match query.operation {
        Operation::Load if is_unwritten_update(op) => {
            return Use::Unwritten(address);
        }
        _ if !query.suits_reduction() => return Use::Access(address),
        // Folding and legalizing turn one into the other, so they are one operation.
        Operation::Rmw(RmwKind::Sub) => RmwKind::Add.name().into(),
        Operation::Rmw(RmwKind::Fsub) => RmwKind::Fadd.name().into(),
        Operation::Rmw(kind) => kind.name().into(),
        Operation::Update { .. } => body_text(op),
        other => other.name().into(),
    };
    Use::Update(address, format!("{} {operation}", query.ty.element))
}

/// Whether the op is a load as folding leaves it for `yield … if`, in an update that suits
/// `reduction`: all that an `scf.if` does is either that update, or this load of its address.
pub fn is_unwritten_update(op: Op) -> bool {
    let only_op = |region: Region| {
        let block = region.entry()?;
        block.first().filter(|op| op.next() == block.last())
    };
    let is_match = || {
        let branch = op.parent().filter(|parent| parent.name() == "scf.if")?;
        let update = only_op(branch.region(0))?;
        if only_op(branch.region(1))? != op || !matches!(update.name(), "mem.rmw" | "mem.cmpxchg") {
            return None;
        }
        let (load, update) = (MemAccess::of(op).ok()?, MemAccess::of(update).ok()?);
        let as_update = Query {
            operation: update.query.operation,
            ..load.query
        };
        Some(
            as_update == update.query
                && as_update.suits_reduction()
                && load.address.operands() == update.address.operands(),
        )
    };
    op.name() == "mem.load" && is_match() == Some(true)
}

/// A text that two bodies share if they differ only in their constants and in what they capture.
fn body_text(update: Op) -> String {
    let is_constant = |op: Op| (op.results().first()).is_some_and(|it| it.constant().is_some());
    let ops = update.collect(|op| op != update && !is_constant(op));
    let blocks = IndexSet::<Block>::from_iter(ops.iter().filter_map(|op| op.block()));
    let arguments = blocks.iter().flat_map(|block| block.arguments());
    let values =
        IndexSet::<Value>::from_iter(arguments.chain(ops.iter().flat_map(|op| op.results())));
    let mut text = String::new();
    for op in ops {
        let mut operands = Vec::from_iter(op.operands().iter().map(|it| values.get_index_of(it)));
        if matches!(
            op.name(),
            "arith.mulf" | "arith.muli" | "llvm.fmul" | "llvm.mul"
        ) {
            operands.sort();
        }
        let targets = Vec::from_iter(op.successors().iter().map(|it| blocks.get_index_of(it)));
        let _ = write!(text, "{} {operands:?} {targets:?}", op.name());
        for (name, value) in op.attrs() {
            let _ = write!(text, " {name}={value}");
        }
    }
    text
}
