//! Brings the final LLVM module down to what Apple's compiler is known to take.
//!
//! This runs after the optimiser, which makes many of these constructs from harmless input.

mod allowed;
mod floats;
mod instructions;
mod integers;
mod intrinsics;
mod memory;
mod traps;
mod typed_addresses;
mod widths;

use crate::version::Version;
use mlir_atomics_llvm::module::{Editor, LlvmValue, Module};

/// It makes no instruction, so it cannot undo an expansion.
const TIDY: &str = "function(instsimplify,dce)";

/// Builds an instruction's replacement just before it, if it needs one.
type Rule<'a> = &'a dyn Fn(&Editor, LlvmValue) -> Option<LlvmValue>;

pub fn finish(module: &mut Module, msl: Version) -> Result<(), String> {
    module.strip_debug_info();
    // LLVM's passes would skip such a function.
    for function in module.definitions() {
        module.set_flag(function, "optnone", false);
    }
    // A block that nothing reaches may hold an instruction that uses itself.
    module.run_passes("function(unreachableblockelim)", None)?;
    traps::return_instead(module)?;
    intrinsics::remove_hints(module)?;
    // This shows the addresses that memref descriptors hide.
    module.run_passes(TIDY, None)?;
    memory::move_constants(module)?;

    // Each rule may make what a later one replaces.
    let rules: [Rule; 8] = [
        &instructions::settle_frozen_constant,
        &intrinsics::expand,
        &memory::split_aggregate_load,
        &memory::access_packed_vector,
        &|e, instruction| instructions::expand_float(e, instruction, msl),
        &instructions::split_wide_lanes,
        &instructions::expand_bitcast,
        &instructions::test_low_bit,
    ];
    let mut has_changed = false;
    for rule in rules {
        has_changed |= apply(module, rule);
    }
    if has_changed {
        module.run_passes(TIDY, None)?;
    }
    if widths::legalize(module) | apply(module, &memory::join_byte_offsets) {
        module.run_passes(TIDY, None)?;
    }
    typed_addresses::respell(module)?;
    intrinsics::update_declarations(module);
    module.verify()?;
    allowed::check(module, msl)
}

fn all_instructions(module: &Module) -> Vec<LlvmValue> {
    let functions = module.definitions().into_iter();
    functions.flat_map(LlvmValue::instructions).collect()
}

/// Says whether the rule replaced anything.
fn apply(module: &mut Module, rule: Rule) -> bool {
    let (instructions, e) = (all_instructions(module), module.editor());
    let mut has_changed = false;
    for instruction in instructions {
        e.move_before(instruction);
        if let Some(replacement) = rule(&e, instruction) {
            e.replace(instruction, replacement);
            has_changed = true;
        }
    }
    has_changed
}
