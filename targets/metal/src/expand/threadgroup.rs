//! How much threadgroup memory a kernel has, and the part whose size the host chooses.

use crate::functions::pass_from_kernels;
use mlir_atomics_ir::{Attr, Builder, Op, Reported, Type, report_all};
use mlir_atomics_llvm::{lower::kernel::is_kernel, output::Platform};
use std::collections::{HashMap, HashSet};

/// The threadgroup memory of every Apple GPU.
const MAX_BYTES: u64 = 32_768;
const SPACE: &str = "#gpu.address_space<workgroup>";

pub fn check_bytes(bytes: u64) -> Result<(), String> {
    match bytes <= MAX_BYTES {
        true => Ok(()),
        false => Err(format!(
            "a Metal kernel has {MAX_BYTES} bytes of threadgroup memory, but this one needs \
             {bytes}: use less, or move data to device memory"
        )),
    }
}

/// Refuses a kernel whose arguments, attributions and globals take too much.
pub fn check_sizes(code: Op, platform: &Platform, index_bits: u32) -> Result<(), Reported> {
    let bytes = |ty: Type| {
        let is_shared = ty.is_memref()
            && platform.address_space(ty.memory_space()) == platform.named_space("workgroup");
        if is_shared {
            static_bytes(ty, index_bits)
        } else {
            0
        }
    };
    let global_bytes = |op: Op| op.attr("type").and_then(Attr::as_type).map_or(0, bytes);
    let all_globals = sum(code.children().map(global_bytes));
    let named = |op: Op| Some((op.string_attr("sym_name")?, op));
    let symbols: HashMap<String, Op> = code.children().filter_map(named).collect();
    let check = |kernel: Op| {
        let arguments = kernel.region(0).entry().map(|entry| entry.arguments());
        let own = sum(arguments.iter().flatten().map(|it| bytes(it.ty())));
        if check_bytes(own.saturating_add(all_globals)).is_ok() {
            return Ok(());
        }
        let globals = sum(reached(kernel, &symbols).into_iter().map(global_bytes));
        check_bytes(own.saturating_add(globals)).map_err(|why| kernel.error(why))
    };
    report_all(code.children().filter(|&op| is_kernel(op)).map(check)).map(drop)
}

fn sum(sizes: impl Iterator<Item = u64>) -> u64 {
    sizes.fold(0, u64::saturating_add)
}

/// Zero where the size is not known here.
fn static_bytes(memref: Type, index_bits: u32) -> u64 {
    let element_bits = match memref.element().is_index() {
        true => index_bits,
        false => (memref.element().value_type()).map_or(0, |ty| ty.stored_bits()),
    };
    let sizes = memref
        .shape()
        .into_iter()
        .map(|size| size.unwrap_or(0) as u64);
    sizes.fold((element_bits / 8).into(), u64::saturating_mul)
}

fn reached(kernel: Op, symbols: &HashMap<String, Op>) -> HashSet<Op> {
    let (mut reached, mut pending) = (HashSet::new(), vec![kernel]);
    while let Some(op) = pending.pop() {
        let names = op.symbol_uses().unwrap_or_default();
        let used = names.iter().filter_map(|name| symbols.get(name).copied());
        pending.extend(used.filter(|&symbol| reached.insert(symbol)));
    }
    reached
}

/// Makes `gpu.dynamic_shared_memory` the kernel's last threadgroup argument.
pub fn pass_dynamic_memory(code: Op) -> Result<(), Reported> {
    let is_dynamic = |op: Op| op.name() == "gpu.dynamic_shared_memory";
    let asks_for_size =
        |op: Op| op.name() == "memref.dim" && op.operand(0).defining_op().is_some_and(is_dynamic);
    report_all(code.collect(asks_for_size).into_iter().map(|op| {
        Err::<(), _>(op.error(
            "Metal does not tell a kernel the size of its dynamic threadgroup memory: \
             pass the size as an argument",
        ))
    }))?;
    let context = code.context();
    // A static shape makes it one binding.
    let ty =
        |()| (context.int_type(8)).memref(&[MAX_BYTES as i64], Some(context.parse_attr(SPACE)));
    let read = |op: Op, memory| Builder::before(op).cast("memref.cast", memory, op.result(0).ty());
    pass_from_kernels(code, |op| is_dynamic(op).then_some(()), ty, read);
    Ok(())
}
