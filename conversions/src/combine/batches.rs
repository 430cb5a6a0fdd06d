//! Unrolls a loop, and delays its updates until the last copy of its body has issued its loads.
//!
//! A vendor's compiler moves no load over a sink's branches, so a thread would otherwise have only
//! one turn's loads in flight.

use super::{SITE, anchors::only_computes};
use indexmap::IndexSet;
use mlir_atomics_ir::{Block, Builder, Effects, Op, Predicate::*, Region, Value, types_of};
use rustc_hash::FxHashMap;

/// A batch holds the operands of all its updates in registers, and each brings its sink's code.
const MAX_UPDATES: usize = 16;
/// A longer body has other work to hide its loads behind.
const MAX_OPS: usize = 256;
/// How long a chain of ops is delayed together with an update.
const MAX_DEPTH: usize = 16;

/// The innermost loops around the kernel's sites, as far as they may be unrolled.
pub fn own_loops(kernel: Op) -> IndexSet<Op> {
    let is_loop = |op: Op| matches!(op.name(), "scf.for" | "scf.while" | "affine.for");
    let innermost = |site: Op| {
        let mut around = site.ancestors().take_while(|&op| op != kernel);
        around.find(|&op| is_loop(op))
    };
    // Lanes that have a barrier or a lane op in common must not end up at different copies of it.
    let runs_alone = |op: Op| {
        op.dialect() == "mem" || (op.is_portable() && !op.effects().contains(Effects::LANES))
    };
    let sites = kernel.collect(|op| op.has(SITE));
    let mut loops = IndexSet::from_iter(sites.into_iter().filter_map(innermost));
    loops.retain(|it| it.name() == "scf.for" && it.collect(|op| !runs_alone(op)).is_empty());
    loops
}

/// Puts a loop of whole batches before an `scf.for`, which is left with the remaining turns.
pub fn unroll(each: Op, most: u32) {
    let Some(batch) = batch_size(each, most) else {
        return;
    };
    let b = Builder::before(each);
    let mut operands = each.operands();
    let (start, step, ty) = (operands[0], operands[2], operands[0].ty());
    let (end, stride) = batched_bounds(&b, each, batch);
    // The loop also carries the first turn that is not done yet.
    let carried = [&[start], &operands[3..]].concat();
    let batches = (b.op("scf.for").operands(&[start, end, stride]))
        .operands(&carried)
        .attr("unsignedCmp", each.attr("unsignedCmp"))
        .results(&types_of(&carried))
        .regions(1)
        .build();

    let arguments = [&[ty], &types_of(&carried)[..]].concat();
    let (b, arguments) = b.enter(batches.region(0), &arguments);
    let first = match step.constant() {
        Some(_) => arguments[0],
        None => opaque(&b, arguments[0]),
    };
    let turn = |n: u32| b.add(first, b.mul(step, b.constant(ty, n.into())));
    let state = (0..batch).fold(arguments[2..].to_vec(), |state, n| {
        copy_body(&b, each, &[&[turn(n)], &state[..]].concat())
    });
    let block = arguments[0].block().expect("it is an argument");
    for update in updates_of(block) {
        b.take(update);
    }
    (b.op("scf.yield").operands(&[turn(batch)]).operands(&state)).build();

    operands[0] = batches.result(0);
    operands[3..].copy_from_slice(&batches.results()[1..]);
    each.set_operands(&operands);
}

/// Hides that a value counts a loop's turns. With a step that is no constant, LLVM would carry a
/// pointer for each load of the batch, and ptxas would then part the loads to save registers.
fn opaque(b: &Builder, counter: Value) -> Value {
    let (ty, wide) = (counter.ty(), b.context().int_type(64));
    let integer = b.cast(
        "arith.index_cast",
        counter,
        if ty.is_index() { wide } else { ty },
    );
    b.cast("arith.index_cast", b.unary("llvm.freeze", integer), ty)
}

/// `None` if the loop is better left as it is.
fn batch_size(each: Op, most: u32) -> Option<u32> {
    let ops = each.collect(|op| op != each);
    let sites = Vec::from_iter(ops.iter().filter(|op| op.has(SITE)));
    let can_wait = |site: &&Op| {
        let mut around = site.ancestors().take_while(|&op| op != each);
        around
            .all(|op| (op == **site || can_leave(op)) && op.block().and_then(yield_after).is_some())
    };
    let loads = |op: &Op| op.dialect() != "mem" && op.effects().contains(Effects::MEMORY);
    let ty = each.operand(0).ty();
    let is_wide = ty.is_index() || ty.int_width() >= Some(32);
    if ops.len() > MAX_OPS || !is_wide || !ops.iter().any(loads) || !sites.iter().all(can_wait) {
        return None;
    }
    let bound = |position| each.operand(position).constant()?.as_int();
    let turns = || (bound(1)?.checked_sub(bound(0)?)?).checked_div(bound(2)?);
    let room = MAX_UPDATES.checked_div(sites.len())?.min(most as usize);
    let batch = turns().unwrap_or(i64::MAX).min(room as i64);
    (batch > 1).then(|| 1 << batch.ilog2())
}

/// Whether an update can be moved from inside the op to after it.
fn can_leave(op: Op) -> bool {
    matches!(op.name(), "scf.if" | "scf.execute_region")
}

/// The end and the step of the loop of batches. It makes no turn if either would overflow.
fn batched_bounds(b: &Builder, each: Op, batch: u32) -> (Value, Value) {
    let [start, end, step] = [0, 1, 2].map(|position| each.operand(position));
    let times = |n: u32| b.mul(step, b.constant(step.ty(), n.into()));
    let less = if each.has("unsignedCmp") { Ult } else { Slt };
    // An index may have only 32 bits.
    let is_small = b.compare_to(Ule, step, (i32::MAX as u32 / batch).into());
    let span = times(batch - 1);
    let has_room = b.compare(Ugt, b.sub(end, start), span);
    let has_batch = b.and(b.and(b.compare(less, start, end), is_small), has_room);
    (
        b.select(has_batch, b.sub(end, span), start),
        b.select(is_small, times(batch), step),
    )
}

/// Copies a loop's body for these arguments, and gives what it yields.
fn copy_body(b: &Builder, each: Op, arguments: &[Value]) -> Vec<Value> {
    let scratch = b.op("scf.execute_region").regions(1).build();
    scratch.region(0).copy_body(each.region(0));
    let body = scratch.region(0).entry().expect("a loop has a body");
    body.bind_arguments(arguments);
    let end = body.last().expect("a block has a terminator");
    let yielded = end.operands();
    end.erase();
    b.take_ops(body);
    scratch.erase();
    yielded
}

/// Brings the updates under the block out to the block itself, and lists them. Each is a site, or an
/// `scf.if` that only guards one. Nothing uses their results.
fn updates_of(block: Block) -> Vec<Op> {
    let updates = |op: Op| match op {
        _ if op.has(SITE) => vec![op],
        _ if can_leave(op) => move_updates_out(op),
        _ => Vec::new(),
    };
    Vec::from_iter(block.ops())
        .into_iter()
        .flat_map(updates)
        .collect()
}

/// An update that will follow the op that it is in.
struct Leaving {
    /// The `scf.yield` of its block.
    exit: Op,
    /// The ops that compute its operands, in order, and last the update itself.
    ops: Vec<Op>,
    /// What those need from inside.
    needs: Vec<Value>,
}

/// Makes the op yield, for each update in it, whether that was reached and what it needs.
fn move_updates_out(op: Op) -> Vec<Op> {
    let (mut leaving, mut blocks) = (
        Vec::new(),
        Vec::from_iter(op.regions().flat_map(Region::blocks)),
    );
    blocks.retain(|block| {
        block
            .ops()
            .any(|op| !op.collect(|op| op.has(SITE)).is_empty())
    });
    for block in blocks {
        if let Some(exit) = own_yield(block) {
            let updates = updates_of(block).into_iter();
            leaving.extend(updates.filter_map(|update| Leaving::of(update, op, exit)));
        }
    }
    if leaving.is_empty() {
        return Vec::new();
    }
    let b = Builder::before(op);
    for region in op.regions().filter(|region| region.entry().is_none()) {
        b.enter(region, &[]).0.op("scf.yield").build();
    }
    let mut types = types_of(&op.results());
    let own_results = types.len();
    for update in &leaving {
        types.push(b.context().int_type(1));
        types.extend(types_of(&update.needs));
    }
    let ends = op.regions().flat_map(Region::terminators);
    for exit in ends.filter(|end| end.name() == "scf.yield") {
        let (b, mut values) = (Builder::before(exit), exit.operands());
        for update in &leaving {
            let is_reached = update.exit == exit;
            values.push(b.bool(is_reached));
            values.extend(update.needs.iter().map(|&value| match is_reached {
                true => value,
                false => b.op("ub.poison").value(value.ty()),
            }));
        }
        exit.set_operands(&values);
    }
    let wider = b.op(op.name()).operands(&op.operands()).results(&types);
    let wider = wider.regions(op.regions().count()).build();
    (wider.regions().zip(op.regions())).for_each(|(new, old)| new.take_body(old));

    let mut rest = wider.results().split_off(own_results).into_iter();
    let guards = Vec::from_iter(leaving.into_iter().map(|update| {
        let given = Vec::from_iter(rest.by_ref().take(1 + update.needs.len()));
        update.follow(&b, given[0], &given[1..])
    }));
    op.replace_with(&wider.results());
    guards
}

/// The `scf.yield` that ends the block, or that stands alone in the one that it branches to.
fn yield_after(block: Block) -> Option<Op> {
    let mut end = block.last()?;
    if matches!(end.name(), "cf.br" | "llvm.br") {
        end = end.successors()[0]
            .first()
            .filter(|op| op.operands().is_empty())?;
    }
    Some(end).filter(|end| end.name() == "scf.yield")
}

/// Gives the block that yield as its own.
fn own_yield(block: Block) -> Option<Op> {
    let (found, end) = (yield_after(block)?, block.last()?);
    if found != end {
        Builder::before(end).copy(found, &[], &[]);
        end.erase();
    }
    block.last()
}

impl Leaving {
    /// Arithmetic goes with the update, as it would wait for the loads.
    fn of(update: Op, around: Op, exit: Op) -> Option<Self> {
        let (ops, needs) = (Vec::new(), Vec::new());
        let mut leaving = Self { exit, ops, needs };
        for input in update.inputs() {
            leaving.add(input, around, MAX_DEPTH);
        }
        leaving.ops.push(update);
        // Not every target can choose between memrefs, nor tell where a chosen pointer points.
        let is_address = |it: &Value| it.ty().is_memref() || it.ty().pointer_space().is_some();
        (!leaving.needs.iter().any(is_address)).then_some(leaving)
    }

    fn add(&mut self, value: Value, around: Op, depth: usize) {
        let owner = value.block().and_then(Block::parent);
        let is_inside = owner.is_some_and(|owner| owner.ancestors().any(|op| op == around));
        let op = value.defining_op();
        if !is_inside || self.needs.contains(&value) || op.is_some_and(|it| self.ops.contains(&it))
        {
            return;
        }
        match op.filter(|&op| depth > 0 && only_computes(op)) {
            Some(op) => {
                (op.operands().into_iter())
                    .for_each(|operand| self.add(operand, around, depth - 1));
                self.ops.push(op);
            }
            None => self.needs.push(value),
        }
    }

    /// Moves the update to `b`, under a guard.
    fn follow(self, b: &Builder, is_reached: Value, given: &[Value]) -> Op {
        let guard = b.op("scf.if").operands(&[is_reached]).regions(2).build();
        let b = b.enter(guard.region(0), &[]).0;
        let mut outside = FxHashMap::from_iter(self.needs.into_iter().zip(given.iter().copied()));
        for &op in &self.ops {
            let (from, to): (Vec<_>, Vec<_>) =
                outside.iter().map(|(&from, &to)| (from, to)).unzip();
            outside.extend(
                op.results()
                    .into_iter()
                    .zip(b.copy(op, &from, &to).results()),
            );
        }
        b.op("scf.yield").build();
        self.ops.last().copied().into_iter().for_each(Op::erase);
        guard
    }
}
