//! Gives a GPU's fixed-size allocations a place, as it has no heap to speak of.

use mlir_atomics_dialects::{Space, views::WrittenSpace};
use mlir_atomics_ir::{Attr, Block, Builder, Error, Op, Reported, Value, report_all};
use std::collections::HashSet;

/// The most elements that move from the heap to a thread's stack.
const STACK_ELEMENTS: u64 = 1024;
/// Enough for any element, and for the word around a narrow one.
const WORKGROUP_ALIGNMENT: i64 = 16;

/// `code` is the one module that holds every function.
pub fn place_allocations(code: Op, workgroup_space: Option<u32>) -> Result<(), Reported> {
    let symbols = code.children().filter_map(|op| op.string_attr("sym_name"));
    let mut names = Names {
        taken: symbols.collect(),
        next: 0,
    };
    let allocations = code.collect(|op| matches!(op.name(), "memref.alloc" | "memref.alloca"));
    let is_workgroups = |memory: Value| match WrittenSpace::of(memory.ty()) {
        Ok(WrittenSpace::Number(space)) => Some(space) == workgroup_space,
        space => space == Ok(WrittenSpace::Named(Space::Workgroup)),
    };
    let frees = code.collect(|op| op.name() == "memref.dealloc" && is_workgroups(op.operand(0)));
    frees.into_iter().for_each(Op::erase);
    let place = |op: Op| {
        match WrittenSpace::of(op.result(0).ty()) {
            _ if is_workgroups(op.result(0)) => make_global(op, code, &mut names)?,
            Ok(WrittenSpace::Number(0) | WrittenSpace::Named(Space::Private))
                if op.name() == "memref.alloc" =>
            {
                move_to_stack(op)
            }
            _ => {}
        }
        Ok::<(), Error>(())
    };
    report_all(allocations.into_iter().map(place)).map(drop)
}

struct Names {
    taken: HashSet<String>,
    next: usize,
}

impl Names {
    fn fresh(&mut self) -> String {
        loop {
            let name = format!("workgroup_memory_{}", self.next);
            self.next += 1;
            if !self.taken.contains(&name) {
                return name;
            }
        }
    }
}

/// All threads of a workgroup get the same memory, as in upstream's lowering to SPIR-V.
fn make_global(allocation: Op, code: Op, names: &mut Names) -> Result<(), Error> {
    let (memory, b) = (allocation.result(0), Builder::before(allocation));
    if !allocation.operands().is_empty() {
        return Err(allocation.error(
            "workgroup memory is laid out before the kernel starts: give this a static shape, \
             or use gpu.dynamic_shared_memory",
        ));
    }
    let users = users_through_views(memory);
    let runs_once_a_call = (allocation.parent().filter(is_function))
        .is_some_and(|function| function.region(0).entry() == allocation.block());
    let outlives_its_turn = |&user: &Op| match runs_once_a_call {
        true => matches!(user.name(), "func.return" | "gpu.return"),
        false => is_terminator(user),
    };
    if users.iter().any(outlives_its_turn) {
        return Err(allocation.error(
            "this workgroup memory is yielded or returned, so it may be needed more than once \
             at a time: allocate it in the kernel's body, before its loops and branches",
        ));
    }
    let (name, alignment) = (names.fresh(), allocation.int_attr("alignment"));
    let members = code.region(0).entry().expect("it holds the allocation");
    (Builder::at_start(members, b.location).op("memref.global"))
        .string("sym_name", &name)
        .string("sym_visibility", "private")
        .attr("type", Attr::of_type(memory.ty()))
        .flag("initial_value", true)
        .int(
            "alignment",
            64,
            alignment.unwrap_or(1).max(WORKGROUP_ALIGNMENT),
        )
        .build();
    let address = b.op("memref.get_global");
    let address = address.attr("name", b.context().symbol_attr(&name));
    replace(allocation, address.value(memory.ty()), users);
    Ok(())
}

/// Leaves any other allocation to the heap. An atomic on one was lowered for the heap too.
fn move_to_stack(allocation: Op) {
    let (memory, users) = (
        allocation.result(0),
        users_through_views(allocation.result(0)),
    );
    let function = allocation.ancestors().find(is_function);
    if let Some(entry) = function.and_then(|function| function.region(0).entry())
        && allocation.operands().is_empty()
        && memory
            .ty()
            .element_count()
            .is_some_and(|count| count <= STACK_ELEMENTS)
        && users.iter().all(|&user| keeps_no_address(user))
    {
        // In a loop, each turn would take more of the stack.
        let slot = Builder::at_start(entry, allocation.location()).op("memref.alloca");
        let slot = slot.segments(&[&[], &[]]);
        let slot = slot.attr("alignment", allocation.attr("alignment"));
        replace(allocation, slot.value(memory.ty()), users);
    }
}

fn is_function(op: &Op) -> bool {
    matches!(op.name(), "gpu.func" | "func.func" | "llvm.func")
}

fn replace(allocation: Op, memory: Value, users: HashSet<Op>) {
    let frees = users.into_iter().filter(|op| op.name() == "memref.dealloc");
    frees.for_each(Op::erase);
    allocation.replace_with(&[memory]);
}

/// A memref that comes out of a user, or that it may pass on, is taken to be a view.
fn users_through_views(memory: Value) -> HashSet<Op> {
    let (mut users, mut pending) = (HashSet::new(), vec![memory]);
    while let Some(view) = pending.pop() {
        for user in view.users().filter(|&user| users.insert(user)) {
            let left = user.parent().filter(|_| is_terminator(user));
            let outcomes = (user.results().into_iter())
                .chain(left.into_iter().flat_map(Op::results))
                .chain(user.successors().into_iter().flat_map(Block::arguments));
            pending.extend(outcomes.filter(|it| it.ty().is_memref()));
        }
    }
    users
}

fn is_terminator(op: Op) -> bool {
    op.next().is_none()
}

fn keeps_no_address(user: Op) -> bool {
    match user.name() {
        "memref.store" | "affine.store" => !user.operand(0).ty().is_memref(),
        "memref.assume_alignment"
        | "memref.cast"
        | "memref.collapse_shape"
        | "memref.copy"
        | "memref.dealloc"
        | "memref.dim"
        | "memref.expand_shape"
        | "memref.load"
        | "memref.reinterpret_cast"
        | "memref.subview"
        | "memref.transpose"
        | "memref.view"
        | "affine.load"
        | "affine.vector_load"
        | "affine.vector_store" => true,
        _ => matches!(user.dialect(), "linalg" | "vector") && !is_terminator(user),
    }
}
