//! Puts a kernel's generic pointer arguments, and all that comes from them, in device memory.
//!
//! AIR's space 0 is the thread's own memory, which no host can pass.

use crate::functions::{calls_by_callee, is_function};
use mlir_atomics_ir::{Block, Error, Op, Value, types_of};
use mlir_atomics_llvm::lower::kernel::{is_kernel, set_inputs, signature};
use std::collections::{HashMap, HashSet};

pub fn place_arguments(code: Op, device_space: u32) -> Result<(), Error> {
    let kernels = code.children().filter(|&op| is_kernel(op));
    let mut pending = Vec::from_iter(kernels.flat_map(generic_arguments));
    if pending.is_empty() {
        return Ok(());
    }
    let (device, flows) = (code.context().pointer_type(device_space), flows(code));
    let mut derived = HashMap::<Value, Vec<Value>>::new();
    for &(source, value, _) in &flows {
        derived.entry(source).or_default().push(value);
    }
    let mut placed = Vec::new();
    while let Some(pointer) = pending.pop() {
        if is_generic(pointer) {
            pointer.set_type(device);
            placed.push(pointer);
            pending.extend(derived.remove(&pointer).unwrap_or_default());
        }
    }

    let refuse = |op: Op| {
        Err(op.error(
            "Metal has no generic pointers, and this mixes a kernel's argument with others: \
             write !llvm.ptr<1> for those to device memory",
        ))
    };
    if let Some(&(.., op)) = flows.iter().find(|(from, to, _)| from.ty() != to.ty()) {
        return refuse(op);
    }
    let followed: HashSet<Op> = flows.iter().map(|&(.., op)| op).collect();
    for pointer in placed {
        for user in Vec::from_iter(pointer.users()) {
            if user.name() == "llvm.addrspacecast" && user.result(0).ty() == device {
                user.replace_with(&[pointer]);
            } else if !takes_any_space(user, pointer, &followed) {
                return refuse(user);
            }
        }
    }
    for function in code.children().filter(|&op| is_function(op)) {
        if let Some(entry) = function.region(0).entry() {
            let inputs = signature(function).0.len();
            set_inputs(function, &types_of(&entry.arguments()[..inputs]));
        }
    }
    Ok(())
}

fn is_generic(value: Value) -> bool {
    value.ty().pointer_space() == Some(0)
}

/// An argument that is passed by value is no pointer of the host's.
fn generic_arguments(kernel: Op) -> Vec<Value> {
    let attributes = kernel.attr("arg_attrs").map_or(Vec::new(), |it| it.items());
    let is_by_value = |argument: Value| {
        let own = attributes.get(argument.position());
        own.is_some_and(|own| {
            own.entry("llvm.byval")
                .or(own.entry("llvm.byref"))
                .is_some()
        })
    };
    let entry = kernel.region(0).entry();
    let mut arguments = entry.map_or(Vec::new(), Block::arguments);
    arguments.retain(|&argument| is_generic(argument) && !is_by_value(argument));
    arguments
}

/// Each generic pointer, after one that it may come from, and before the op to blame.
fn flows(code: Op) -> Vec<(Value, Value, Op)> {
    let (calls, mut flows) = (calls_by_callee(code), Vec::new());
    code.walk(|op| {
        let blocks = op.regions().flat_map(|region| region.blocks());
        let values = blocks.flat_map(Block::arguments).chain(op.results());
        for value in values.filter(|&value| is_generic(value)) {
            let sources = match op.name() {
                "llvm.addrspacecast" => None,
                "llvm.getelementptr" | "llvm.intr.ptrmask" => Some(vec![op.operand(0)]),
                _ => value.sources(),
            };
            flows.extend(sources.into_iter().flatten().map(|it| (it, value, op)));
        }
        if let Some(entry) = op.regions().next().and_then(|body| body.entry()) {
            for &(_, call) in calls.get(&op).into_iter().flatten() {
                let pairs = call.operands().into_iter().zip(entry.arguments());
                flows.extend(pairs.map(|(source, value)| (source, value, call)));
            }
        }
    });
    flows.retain(|&(source, ..)| is_generic(source));
    flows
}

/// Whether the op is still right now that the pointer has another type.
fn takes_any_space(user: Op, pointer: Value, followed: &HashSet<Op>) -> bool {
    match user.name() {
        "llvm.load" | "llvm.ptrtoint" => true,
        "llvm.intr.memcpy" | "llvm.intr.memmove" | "llvm.intr.memset" => true,
        "llvm.store" => user.operand(0) != pointer,
        "llvm.icmp" => user.operand(0).ty() == user.operand(1).ty(),
        "scf.yield" | "scf.condition" => user.parent().is_some_and(|it| followed.contains(&it)),
        _ => followed.contains(&user) || !user.successors().is_empty(),
    }
}
