//! Puts each memref in one of AIR's address spaces, none of which is generic.

use super::CONSTANT_SPACE;
use crate::functions::{calls_by_callee, is_function};
use mlir_atomics_ir::{Attr, Block, Builder, Error, Op, Type, Value, types_of};
use mlir_atomics_llvm::{
    lower::kernel::{set_inputs, signature},
    output::Platform,
};
use std::collections::{HashMap, HashSet};

/// Enough for any element, and for the word around a narrow one.
const THREADGROUP_ALIGNMENT: i64 = 16;

/// Turns each `gpu.func`'s workgroup attributions into globals, and its private ones into slots.
pub fn allocate_attributions(code: Op) {
    let context = code.context();
    for function in code.children().filter(|op| op.name() == "gpu.func") {
        let Some(entry) = function.region(0).entry() else {
            continue;
        };
        let b = Builder::at_start(entry, function.location());
        let name = function.string_attr("sym_name").unwrap_or_default();
        let shared = function.int_attr("workgroup_attributions").unwrap_or(0) as usize;
        let allocate = |(index, attribution): (usize, &Value)| {
            let ty = attribution.ty();
            if index >= shared {
                return b.op("memref.alloca").segments(&[&[], &[]]).value(ty);
            }
            let name = format!("{name}.workgroup.{index}");
            (Builder::before(function).op("memref.global"))
                .string("sym_name", &name)
                .string("sym_visibility", "private")
                .attr("type", Attr::of_type(ty))
                .flag("initial_value", true)
                .int("alignment", 64, THREADGROUP_ALIGNMENT)
                .build();
            let address = b.op("memref.get_global");
            address.attr("name", context.symbol_attr(&name)).value(ty)
        };
        let attributions = entry.arguments().split_off(signature(function).0.len());
        let memory: Vec<Value> = attributions.iter().enumerate().map(allocate).collect();
        entry.bind_arguments(&memory);
        function.remove_attr("workgroup_attributions");
    }
}

/// Numbers every memory space. A memref without one is device memory, unless it comes from a
/// stack slot or a constant.
pub fn assign_spaces(code: Op, platform: &Platform) -> Result<(), Error> {
    let origins = mark_origins(code);
    if !origins.is_empty() {
        follow_origins(code, origins, platform)?;
    }
    let context = code.context();
    code.map_memory_spaces(|space| match platform.address_space(space) {
        Some(number) => Some(context.int_attr(64, number.into())),
        None => space,
    });
    Ok(())
}

fn lacks_space(ty: Type) -> bool {
    ty.is_memref() && ty.memory_space().is_none()
}

fn set_space(value: Value, space: Option<Attr>) {
    value.set_type(value.ty().with_memory_space(space));
}

/// Gives a space to the stack slots and constants that lack one, and lists them.
fn mark_origins(code: Op) -> Vec<Value> {
    let constant = Some(code.context().int_attr(64, CONSTANT_SPACE.into()));
    let private = Some(code.context().parse_attr("#gpu.address_space<private>"));
    let mut constants = HashSet::new();
    for global in code
        .children()
        .filter(|op| op.name() == "memref.global" && op.has("constant"))
    {
        let ty = global.attr("type").and_then(Attr::as_type);
        if let Some(ty) = ty.filter(|&ty| lacks_space(ty)) {
            global.set_attr("type", Attr::of_type(ty.with_memory_space(constant)));
            constants.insert(global.string_attr("sym_name"));
        }
    }
    let mut origins = Vec::new();
    code.walk(|op| {
        let name = || op.attr("name").and_then(Attr::as_symbol);
        let space = match op.name() {
            "memref.alloca" if lacks_space(op.result(0).ty()) => private,
            "memref.get_global" if constants.contains(&name()) => constant,
            _ => return,
        };
        set_space(op.result(0), space);
        origins.push(op.result(0));
    });
    origins
}

/// Carries the origins' spaces through views, branches and calls.
fn follow_origins(code: Op, mut pending: Vec<Value>, platform: &Platform) -> Result<(), Error> {
    let device = platform.named_space("global").unwrap_or_default();
    let mut device_accesses = Vec::new();
    let flows = flows(code);
    let mut derived = HashMap::<Value, Vec<Value>>::new();
    for &(source, value, _) in &flows {
        derived.entry(source).or_default().push(value);
    }
    while let Some(source) = pending.pop() {
        device_accesses.extend(source.users().filter(|&user| takes_address(user, device)));
        for &value in derived.get(&source).into_iter().flatten() {
            if lacks_space(value.ty()) {
                set_space(value, source.ty().memory_space());
                pending.push(value);
            }
        }
    }
    for (source, value, op) in flows {
        if source.ty().memory_space() != value.ty().memory_space() {
            return Err(op.error(
                "this memref may be in more than one of thread, constant and device memory, \
                 and Metal has no generic pointers: write the code once for each",
            ));
        }
    }
    if let Some(access) = device_accesses.first() {
        return Err(access.error(
            "this atomic is lowered for device memory, but its memref is a constant or a caller's \
             stack slot: use device memory, or give the slot's type #gpu.address_space<private>",
        ));
    }
    for function in code.children().filter(|&op| is_function(op)) {
        if let Some(entry) = function.region(0).entry() {
            set_inputs(function, &types_of(&entry.arguments()));
        }
    }
    Ok(())
}

/// Whether it is the cast by which a lowered atomic takes a memref's address in this space.
fn takes_address(op: Op, space: u32) -> bool {
    let holds_pointer = |result: &Value| result.ty().to_string().contains(&format!("ptr<{space}>"));
    op.name() == "builtin.unrealized_conversion_cast" && op.results().iter().any(holds_pointer)
}

/// Each memref without a space, after one that it may come from, and before the op to blame.
fn flows(code: Op) -> Vec<(Value, Value, Op)> {
    let calls = calls_by_callee(code);
    let mut flows = Vec::new();
    code.walk(|op| {
        if op.name() == "memref.memory_space_cast" {
            return;
        }
        let arguments = op.regions().flat_map(|region| region.blocks());
        let values = arguments.flat_map(Block::arguments).chain(op.results());
        for value in values.filter(|value| lacks_space(value.ty())) {
            let sources = value.sources().into_iter().flatten();
            flows.extend(sources.map(|source| (source, value, op)));
        }
        for &(_, call) in calls.get(&op).into_iter().flatten() {
            let parameters = op.region(0).entry().map(Block::arguments);
            let pairs = call
                .operands()
                .into_iter()
                .zip(parameters.unwrap_or_default());
            flows.extend(pairs.map(|(source, value)| (source, value, call)));
        }
    });
    flows.retain(|(source, value, _)| source.ty().is_memref() && lacks_space(value.ty()));
    flows
}

/// Moves fixed-size slots to their function's entry: elsewhere they would need a dynamic stack.
pub fn hoist_stack_slots(code: Op) {
    for function in code.children() {
        let Some(entry) = function.regions().next().and_then(|body| body.entry()) else {
            continue;
        };
        let is_slot = |op: Op| matches!(op.name(), "llvm.alloca" | "memref.alloca");
        for slot in function.collect(|op| is_slot(op) && op.block() != Some(entry)) {
            let constant = |size: Value| size.constant().and(size.defining_op());
            let sizes: Option<Vec<Op>> = slot.operands().into_iter().map(constant).collect();
            if let Some(sizes) = sizes.filter(|_| !may_be_carried(slot.result(0))) {
                let b = Builder::at_start(entry, slot.location());
                let copy = |size| b.copy(size, &[], &[]).result(0);
                slot.set_operands(&sizes.into_iter().map(copy).collect::<Vec<_>>());
                b.take(slot);
            }
        }
    }
}

/// Whether a branch passes the address on, so that two runs of one slot may be live together.
fn may_be_carried(address: Value) -> bool {
    let is_address = |value: &Value| value.ty().is_memref() || value.ty().pointer_space().is_some();
    address.users().any(|user| {
        user.next().is_none()
            || user
                .results()
                .into_iter()
                .filter(is_address)
                .any(may_be_carried)
    })
}
