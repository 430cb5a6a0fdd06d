//! The ops of the `llvm` dialect that Metal cannot take, in any format.

use crate::{expand::symbols::is_heap_call, version::Version};
use mlir_atomics_ir::{Attr, Block, Op, Type, Value};

pub const BF16_ARITHMETIC: &str = "bf16 arithmetic needs MSL 3.1: use metal-3.1 or later";
pub const HEAP: &str = "Metal has no heap: pass the memory to the kernel";
pub const INLINE_ASSEMBLY: &str = "Metal has no inline assembly: write it with ops";
pub const LLVM_ATOMICS: &str = "Metal has none of LLVM's atomics: use --import-atomics";
pub const SPACE_CASTS: &str = "Metal has no casts between address spaces: keep the pointer in its own, \
    which is 1 for device memory";

/// The ops that only carry a value's bits.
const MOVES: &str = "bitcast br call cond_br extractelement extractvalue func insertelement \
    insertvalue load mlir.constant mlir.poison mlir.undef mlir.zero return select shufflevector store";

pub fn check(op: Op, msl: Version) -> Result<(), String> {
    let name = op.name().trim_start_matches("llvm.");
    let arguments = op
        .regions()
        .flat_map(|region| region.blocks())
        .flat_map(Block::arguments);
    let values = op
        .operands()
        .into_iter()
        .chain(op.results())
        .chain(arguments);
    for ty in values.map(Value::ty).map(Type::element) {
        if ty.float_width() > Some(32) || ty.int_width() > Some(64) {
            return Err(format!("Metal has no {ty}: use a narrower type"));
        }
        let is_bfloat = || ty.float_width() == Some(16) && ty.to_string() == "bf16";
        if msl < (3, 1) && is_bfloat() && !MOVES.split(' ').any(|other| other == name) {
            return Err(BF16_ARITHMETIC.into());
        }
    }
    let callee = || op.attr("callee").and_then(Attr::as_symbol);
    let problem = match name {
        "atomicrmw" | "cmpxchg" | "fence" => LLVM_ATOMICS,
        "addrspacecast" => SPACE_CASTS,
        "inline_asm" => INLINE_ASSEMBLY,
        "call" if callee().is_some_and(|name| is_heap_call(&name)) => HEAP,
        "call" if callee().as_deref() == Some("memrefCopy") => {
            "Metal cannot copy an unranked memref: cast it to a ranked one"
        }
        _ => return Ok(()),
    };
    Err(problem.into())
}
