//! Barriers, ids, and the attributes of AIR's own functions.

use crate::version::Version;
use mlir_atomics_ir::{Attr, Builder, Op, Type, Value, types_of};
use mlir_atomics_llvm::{
    lower::kernel::{axis, set_inputs, signature},
    module::Module,
};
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

    fn ty(self, function: Op) -> Type {
        let word = function.context().int_type(32);
        if self.has_axes { word.vector(3) } else { word }
    }
}

pub fn is_function(op: Op) -> bool {
    matches!(op.name(), "func.func" | "gpu.func")
}

/// Each `func.call` in `code`, with the function that holds it, under its callee.
pub fn calls_by_callee(code: Op) -> HashMap<Op, Vec<(Op, Op)>> {
    let functions = || code.children().filter(|&op| is_function(op));
    let named = |function: Op| Some((function.string_attr("sym_name")?, function));
    let by_name: HashMap<String, Op> = functions().filter_map(named).collect();
    let mut calls = HashMap::<Op, Vec<_>>::new();
    for caller in functions() {
        for call in caller.collect(|op| op.name() == "func.call") {
            let name = call.attr("callee").and_then(Attr::as_symbol);
            if let Some(&callee) = name.and_then(|name| by_name.get(&name)) {
                calls.entry(callee).or_default().push((caller, call));
            }
        }
    }
    calls
}

/// Appends to each function the ids that it and its callees use, and says which they are.
pub fn pass_ids(code: Op) -> HashMap<Op, BTreeSet<Id>> {
    let mut reads = Vec::new();
    for function in code.children().filter(|&op| is_function(op)) {
        function.walk(|op| reads.extend(Id::of(op).map(|id| (function, id, op))));
    }
    let calls = calls_by_callee(code);
    let calls_of = |function: Op| calls.get(&function).into_iter().flatten().copied();
    let mut needs = HashMap::<Op, BTreeSet<Id>>::new();
    let mut pending: Vec<_> = reads
        .iter()
        .map(|&(function, id, _)| (function, id))
        .collect();
    while let Some((function, id)) = pending.pop() {
        if needs.entry(function).or_default().insert(id) {
            pending.extend(calls_of(function).map(|(caller, _)| (caller, id)));
        }
    }

    let mut parameters = HashMap::new();
    for (&function, ids) in &needs {
        let entry = function.region(0).entry().expect("it holds an op");
        let mut inputs = signature(function).0;
        for &id in ids {
            inputs.push(id.ty(function));
            let parameter = entry.add_argument(id.ty(function), function.location());
            parameters.insert((function, id), parameter);
        }
        set_inputs(function, &inputs);
        pad_argument_attributes(function, inputs.len());
    }
    for (&callee, ids) in &needs {
        for (caller, call) in calls_of(callee) {
            let mut operands = call.operands();
            operands.extend(ids.iter().map(|&id| parameters[&(caller, id)]));
            call.set_operands(&operands);
            pad_argument_attributes(call, operands.len());
        }
    }
    for (function, id, op) in reads {
        op.replace_with(&[read_id(op, parameters[&(function, id)])]);
    }
    needs
}

fn pad_argument_attributes(op: Op, count: usize) {
    if let Some(attributes) = op.attr("arg_attrs") {
        let mut items = attributes.items();
        items.resize(count, op.context().parse_attr("{}"));
        op.set_attr("arg_attrs", op.context().array_attr(&items));
    }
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

pub fn lower_barriers(code: Op, air: Version) {
    const DEVICE_AND_THREADGROUP_MEMORY: u128 = 3;
    const SEQ_CST: u128 = 5;
    const THREADGROUP_SCOPE: u128 = 1;
    let constants: &[u128] = match air >= (2, 9) {
        true => &[DEVICE_AND_THREADGROUP_MEMORY, SEQ_CST, THREADGROUP_SCOPE],
        false => &[DEVICE_AND_THREADGROUP_MEMORY, THREADGROUP_SCOPE],
    };
    let context = code.context();
    let is_barrier = |op: Op| op.string_attr("sym_name").as_deref() == Some(BARRIER);
    let mut is_declared = code.children().any(is_barrier);
    for barrier in code.collect(|op| op.name() == "gpu.barrier") {
        let b = Builder::before(barrier);
        let operands: Vec<Value> = constants.iter().map(|&value| b.int(32, value)).collect();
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
