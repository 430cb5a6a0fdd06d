//! Barriers, ids, and the attributes of AIR's own functions.

use crate::{functions::pass_from_kernels, version::Version};
use mlir_atomics_ir::{Attr, Builder, Op, Type, Value, types_of};
use mlir_atomics_llvm::{lower::kernel::axis, module::Module};
use std::collections::{BTreeSet, HashMap};

const BARRIER: &str = "air.wg.barrier";

/// An id or a size. AIR hands each to the kernel as a parameter.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id {
    pub name: &'static str,
    pub has_axes: bool,
}

impl Id {
    fn of(op: Op) -> Option<Self> {
        let name = match op.name().strip_prefix("gpu.")? {
            "thread_id" => "thread_position_in_threadgroup",
            "block_id" => "threadgroup_position_in_grid",
            "block_dim" => "threads_per_threadgroup",
            "grid_dim" => "threadgroups_per_grid",
            "global_id" => "thread_position_in_grid",
            "lane_id" => "thread_index_in_simdgroup",
            "subgroup_id" => "simdgroup_index_in_threadgroup",
            "subgroup_size" => "threads_per_simdgroup",
            "num_subgroups" => "simdgroups_per_threadgroup",
            _ => return None,
        };
        let has_axes = op.has("dimension");
        Some(Self { name, has_axes })
    }

    fn ty(self, code: Op) -> Type {
        let word = code.context().int_type(32);
        if self.has_axes { word.vector(3) } else { word }
    }
}

/// Appends to each function the ids that it and its callees use, and says which they are.
pub fn pass_ids(code: Op) -> HashMap<Op, BTreeSet<Id>> {
    pass_from_kernels(code, Id::of, |id| id.ty(code), read_id)
}

fn read_id(op: Op, mut value: Value) -> Value {
    let b = Builder::before(op);
    if let Some(axis) = axis(op) {
        let lane = b.int(32, axis as u128);
        let extract = b.op("llvm.extractelement").operands(&[value, lane]);
        value = extract.value(lane.ty());
    }
    b.cast("arith.index_castui", value, op.result(0).ty())
}

/// The operands of a barrier that orders all memory.
pub fn barrier_operands(b: &Builder, air: Version, scope: u128) -> Vec<Value> {
    const DEVICE_AND_THREADGROUP_MEMORY: u128 = 3;
    const SEQ_CST: u128 = 5;
    let constants: &[u128] = match air >= (2, 9) {
        true => &[DEVICE_AND_THREADGROUP_MEMORY, SEQ_CST, scope],
        false => &[DEVICE_AND_THREADGROUP_MEMORY, scope],
    };
    constants.iter().map(|&value| b.int(32, value)).collect()
}

pub fn lower_barriers(code: Op, air: Version) {
    const THREADGROUP_SCOPE: u128 = 1;
    let context = code.context();
    let is_barrier = |op: Op| op.string_attr("sym_name").as_deref() == Some(BARRIER);
    let mut is_declared = code.children().any(is_barrier);
    for barrier in code.collect(|op| op.name() == "gpu.barrier") {
        let b = Builder::before(barrier);
        let operands = barrier_operands(&b, air, THREADGROUP_SCOPE);
        if let (false, Some(body)) = (is_declared, code.region(0).entry()) {
            let ty = Attr::of_type(context.llvm_function_type(&types_of(&operands), None));
            let declaration = Builder::at_end(body, b.location).op("llvm.func").regions(1);
            declaration
                .string("sym_name", BARRIER)
                .attr("function_type", ty)
                .build();
            is_declared = true;
        }
        (b.op("llvm.call").segments(&[&operands, &[]]))
            .attr("op_bundle_sizes", context.i32_array_attr(&[]))
            .attr("callee", context.symbol_attr(BARRIER))
            .build();
        barrier.erase();
    }
}

/// Sets what Apple's compiler has on these functions. With less, or more, it reorders them.
pub fn describe(module: &mut Module) {
    const ATTRIBUTES: [&str; 4] = ["mustprogress", "nounwind", "willreturn", "convergent"];
    for name in module
        .declarations()
        .into_iter()
        .map(|declared| declared.name)
    {
        if name.starts_with("air.atomic.") {
            module.describe_builtin(&name, &ATTRIBUTES[..3]);
        } else if name == BARRIER || name.starts_with("air.simd") {
            module.describe_builtin(&name, &ATTRIBUTES);
        }
    }
}
