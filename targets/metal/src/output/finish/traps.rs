//! Leaves the kernel in place of a trap, as traps and `unreachable` have hung Apple's GPUs.

use super::intrinsics::stem_of;
use mlir_atomics_llvm::module::{LlvmValue, Module, Opcode};
use std::collections::{HashMap, HashSet};

fn is_trap(instruction: LlvmValue) -> bool {
    matches!(stem_of(instruction).as_deref(), Some("trap" | "ubsantrap"))
}

pub fn return_instead(module: &mut Module) -> Result<(), String> {
    let trapping = functions_that_may_trap(module);
    if !trapping.is_empty() {
        // Only the kernel itself can return from the kernel.
        for &function in &trapping {
            module.set_flag(function, "noinline", false);
            module.set_flag(function, "alwaysinline", is_called(function));
        }
        // After `simplifycfg`, each trap is the end of its block.
        module.run_passes("always-inline,function(simplifycfg)", None)?;
    }
    for function in module.definitions() {
        let ends = |&it: &LlvmValue| is_trap(it) || it.opcode() == Some(Opcode::LLVMUnreachable);
        let ends = Vec::from_iter(function.instructions().filter(ends));
        if ends.is_empty() {
            continue;
        }
        if is_called(function) && ends.iter().any(|&end| is_trap(end)) {
            return Err(
                "on Metal a trap returns from the kernel, so its function must be \
                        inlined: remove the recursion, or the `noinline` of the call"
                    .into(),
            );
        }
        module.set_flag(function, "noreturn", false);
        let e = module.editor();
        for end in ends {
            e.move_before(end);
            if !is_trap(end) {
                e.return_zero(function);
            }
            e.erase(end);
        }
    }
    Ok(())
}

fn is_called(function: LlvmValue) -> bool {
    (function.users()).any(|user| user.callee() == Some(function))
}

fn functions_that_may_trap(module: &Module) -> HashSet<LlvmValue> {
    let (mut callers, mut pending) = (HashMap::<_, Vec<_>>::new(), Vec::new());
    for function in module.definitions() {
        for instruction in function.instructions() {
            match instruction.callee() {
                Some(_) if is_trap(instruction) => pending.push(function),
                Some(callee) => callers.entry(callee).or_default().push(function),
                None => {}
            }
        }
    }
    let mut trapping = HashSet::new();
    while let Some(function) = pending.pop() {
        trapping.insert(function);
        pending.extend(callers.remove(&function).unwrap_or_default());
    }
    trapping
}
