//! Reads NVIDIA's own spellings of atomics, for the import.

mod assembly;
mod intrinsics;
mod opcode;
mod registers;

use mlir_atomics_conversions::analysis::{AtomicReader, Callee};
use mlir_atomics_ir::Op;

pub use assembly::VOLATILE_MARK;

pub const READER: AtomicReader = AtomicReader {
    looks_atomic: |callee| match callee {
        Callee::Assembly { text, .. } => assembly::looks_atomic(text),
        Callee::Named(name) => intrinsics::looks_atomic(name),
    },
    read: |call| match call.callee {
        Callee::Assembly { text, constraints } => assembly::read(text, constraints, call),
        Callee::Named(name) => intrinsics::read(name, call),
    },
    assembly_of,
};

/// What `nvvm.inline_ptx` is lowered to. Its results are numbered before its operands.
fn assembly_of(op: Op) -> Option<Callee> {
    if op.name() != "nvvm.inline_ptx" {
        return None;
    }
    let mut text = op.string_attr("ptxCode")?.replace('%', "$");
    let [inputs, updated, predicates] = op.attr("operandSegmentSizes")?.ints()[..] else {
        return None;
    };
    let outputs = op.results().len() as i64;
    // An operand that is also written has no result to import. Without constraints it is refused.
    if updated > 0 || outputs + inputs > MAX_OPERANDS {
        let constraints = String::new();
        return Some(Callee::Assembly { text, constraints });
    }
    let names = (0..outputs).map(|number| format!("{{$w{number}}}"));
    let names = names.chain((0..inputs).map(|number| format!("{{$r{number}}}")));
    for (number, name) in names.enumerate() {
        text = text.replace(&name, &format!("${number}"));
    }
    if predicates > 0 {
        text = format!("@${} {text}", outputs + inputs);
    }
    let constraints = [("=X", outputs), ("X", inputs + predicates)];
    let constraints = constraints.map(|(letter, count)| vec![letter; count as usize]);
    Some(Callee::Assembly {
        text,
        constraints: constraints.concat().join(","),
    })
}

/// No atomic has as many.
const MAX_OPERANDS: i64 = 64;
