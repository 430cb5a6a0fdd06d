//! Builds the `atomic.modify` of a raised loop.

use super::{
    Raised, Term,
    mlir_steps::{Mlir, access_of},
    mlir_tidy::Remains,
};
use crate::{
    import::{llvm::flushes_denormals, pair},
    setup::Settings,
};
use mlir_atomics_dialects::{
    Operation, Ordering, Query, internal,
    views::{Address, MemAccess},
};
use mlir_atomics_ir::{Builder, Error, Op, Type, Value};
use rustc_hash::FxHashMap;

/// Puts each loop's update before it, and lets its exchange succeed.
pub fn raise(ops: &[Op], loops: &[Raised<Mlir>], settings: &Settings) -> Result<Remains, Error> {
    let mut steps = Vec::from_iter(loops.iter().flat_map(|it| &it.steps).copied());
    steps.sort_unstable();
    steps.dedup();
    let is_control = |op: &Op| matches!(op.name(), "cf.cond_br" | "llvm.cond_br" | "scf.condition");
    let branches = Vec::from_iter(steps.into_iter().map(|at| ops[at]).filter(is_control));
    let parents = loops
        .iter()
        .filter_map(|it| ops[it.exchange].parent())
        .collect();

    // One loop may use what another gives, so nothing is replaced until all are built.
    let guesses = loops.iter().map(|raised| build(ops, raised, settings));
    for (raised, guess) in loops.iter().zip(guesses.collect::<Result<Vec<_>, _>>()?) {
        raised.guess.replace_with(guess);
        raised.load.inspect(|&at| ops[at].erase());
    }
    for exchange in loops.iter().map(|raised| ops[raised.exchange]) {
        let (b, operands) = (Builder::before(exchange), exchange.operands());
        let outcome = [operands[operands.len() - 2], truth(&b, exchange, true)];
        exchange.replace_with(&match exchange.results()[..] {
            [both] => pair(&b, both, &outcome),
            _ => outcome.into(),
        });
    }
    Ok(Remains { branches, parents })
}

/// In the dialect that `beside` suggests.
fn truth(b: &Builder, beside: Op, truth: bool) -> Value {
    match beside.dialect() {
        "llvm" => b.llvm_constant(b.context().int_type(1), truth.into()),
        _ => b.bool(truth),
    }
}

/// A cast for a loop that is not all in the `llvm` dialect, and so may have types that LLVM lacks.
fn mixed_bitcast(b: &Builder, value: Value, ty: Type) -> Value {
    if value.ty().shape() == ty.shape() && ty.element().pointer_space().is_none() {
        return b.bitcast(value, ty);
    }
    // Only LLVM's cast changes a shape, and it takes no small floats.
    let for_llvm = |ty: Type| match ty.element().float_width() {
        Some(16 | 32 | 64 | 80 | 128) | None => ty,
        Some(bits) => ty.with_element(b.context().int_type(bits)),
    };
    let value = b.bitcast(value, for_llvm(value.ty()));
    b.bitcast(b.cast("llvm.bitcast", value, for_llvm(ty)), ty)
}

/// Gives the old value, with the type of the guess.
fn build(ops: &[Op], raised: &Raised<Mlir>, settings: &Settings) -> Result<Value, Error> {
    let exchange = ops[raised.exchange];
    let mut b = Builder::before(ops[raised.start]);
    b.location = exchange.location();
    let is_all_llvm = raised.steps.iter().all(|&at| ops[at].dialect() == "llvm");
    let bitcast = |b: &Builder, value, ty| match is_all_llvm {
        true => b.cast("llvm.bitcast", value, ty),
        false => mixed_bitcast(b, value, ty),
    };
    let build_term =
        |b: &Builder, old: &[Value], term: &Term<Value, Type>, inputs: &[Value]| match *term {
            Term::Seen(_) => old[0],
            Term::Bool(value) => truth(b, exchange, value),
            Term::Captured(value) => value,
            Term::Bitcast(_, ty) => bitcast(b, inputs[0], ty),
            Term::Select(..) if is_all_llvm => {
                b.op("llvm.select").operands(inputs).value(inputs[1].ty())
            }
            Term::Select(..) => b.select(inputs[0], inputs[1], inputs[2]),
            Term::Result(at, _, position) => b
                .copy(ops[at], &ops[at].operands(), inputs)
                .result(position),
            Term::Pair(..) => unreachable!("no exchange comes before the first attempt's"),
        };
    let mut values = FxHashMap::default();
    raised.build(false, &mut values, |term, inputs| {
        build_term(&b, &[], term, inputs)
    });

    let mut access = access_of(exchange, settings)?;
    access.address = Address {
        base: values[&raised.address[0]],
        indices: raised.address[1..].iter().map(|id| values[id]).collect(),
    };
    let update = modify(&b, access, raised.ordering, |b, old| {
        raised.build(true, &mut values, |term, inputs| {
            build_term(b, &[old], term, inputs)
        });
        Vec::from_iter(
            [raised.new]
                .iter()
                .chain(&raised.write)
                .map(|id| values[id]),
        )
    });
    Ok(bitcast(&b, update.result(0), raised.guess.ty()))
}

/// An update in place of an exchange. `body` gives what it yields.
fn modify(
    b: &Builder,
    exchange: MemAccess,
    ordering: Ordering,
    body: impl FnOnce(&Builder, Value) -> Vec<Value>,
) -> Op {
    let query = Query {
        operation: Operation::Update { conditional: false },
        ordering,
        ..exchange.query
    };
    let access = MemAccess {
        alignment: None,
        ..exchange.with(query, &[])
    };
    let op = access.describe(b, "atomic.modify").build();
    let (b, old) = b.enter(op.region(0), &[op.result(0).ty()]);
    let yielded = body(&b, old[0]);
    b.op("atomic.yield").operands(&yielded).build();
    if op.children().any(Op::computes_in_f32) && !flushes_denormals(op) {
        op.set_attr(internal::KEEPS_DENORMALS, b.context().unit_attr());
    }
    op
}

/// For an exchange that has the attribute [`super::RAISED`].
pub fn import_outlined(exchange: Op, settings: &Settings) -> Result<Vec<Value>, Error> {
    let (b, access) = (Builder::before(exchange), access_of(exchange, settings)?);
    b.context().load_dialect("atomic");
    b.context().load_dialect("atomic_internal");
    let mut ops = exchange.since(None);
    ops.drain(
        ..ops
            .iter()
            .take_while(|op| op.name() != "llvm.freeze")
            .count(),
    );
    let (placeholder, ordering) = (ops.remove(0), access.query.ordering);
    let update = modify(&b, access, ordering, |b, old| {
        let choice = (exchange.operand(1).defining_op()).filter(|&it| it != placeholder);
        ops.iter().for_each(|&op| b.take(op));
        placeholder.replace_with(&[old]);
        let yielded = [exchange.operand(2)]
            .into_iter()
            .chain(choice.map(|it| it.operand(0)));
        let yielded = yielded.collect();
        choice.inspect(|choice| choice.replace_with(&[old]));
        yielded
    });
    let outcome = [update.result(0), truth(&b, exchange, true)];
    Ok(pair(&b, exchange.result(0), &outcome))
}
