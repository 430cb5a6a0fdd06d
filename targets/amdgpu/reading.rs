//! How the snapshot tests and their summary read AMDGPU code. tools/summary compiles this, without
//! LLVM.

use crate::{
    Reading, Syntax,
    operation::{Kind, Operation},
    read::mlir::{self, between},
};

const CACHE_BITS: &str = "cache bits";

pub const READING: Reading = Reading {
    dialect: "gcn",
    name_prefix: "gfx",
    syntax: SYNTAX,
    mark,
    llvm_op,
    instruction,
    matrix: None,
    source: None,
};

/// Waits are kept: with the cache operations, they are what orders accesses.
const SYNTAX: Syntax = Syntax {
    emit_flags: &["--emit=asm", "--audit"],
    function: r"^([A-Za-z_][\w.$]*):$",
    keep: r"^(\w+_atomic_|ds_|s_wait(cnt|_\w+cnt)|s_barrier|(buffer|global)_(wb|inv|gl\d))|^(global|flat|buffer)_.* (sc[01]|glc|dlc|scope:)",
    comment: ";",
    register: r"\b([vs])(\d+\b|\[\d+:\d+\])",
};

fn mark(operation: &mut Operation, text: &str) {
    for (name, value) in mlir::attributes(text) {
        match name {
            "aux" => operation.mark("aux bits", value.parse().unwrap_or(0)),
            "bits" => operation.mark(CACHE_BITS, cache_reach(value)),
            "acquire" | "release" => {
                for step in value.split("; ") {
                    let mnemonic = step.split(' ').next().unwrap_or_default();
                    operation.mark(&format!("{mnemonic} on {name}"), 1 + cache_reach(step));
                }
            }
            _ => {}
        }
    }
}

fn llvm_op(name: &str, text: &str, operands: &[Option<u32>]) -> Vec<Operation> {
    Vec::from_iter(match mlir::inline_assembly(name, text) {
        Some(assembly) if assembly.starts_with("s_wait") => Some(fence_with("wait", 1)),
        None if name == "call_intrinsic" => buffer_intrinsic(text, operands),
        _ => None,
    })
}

/// The last operand holds the cache bits, and in its sign the volatile bit.
fn buffer_intrinsic(text: &str, operands: &[Option<u32>]) -> Option<Operation> {
    let name = between(text, "\"llvm.amdgcn.", "\"").filter(|it| it.contains("buffer"))?;
    let mut operation = Operation::new(match name.rsplit('.').next()? {
        "load" => Kind::Load,
        "store" => Kind::Store,
        "cmpswap" => Kind::CompareExchange,
        _ if name.contains("atomic") => Kind::Update,
        _ => return None,
    });
    let aux = operands.last()?.unwrap_or(0);
    operation.mark("aux bits", aux & (u32::MAX >> 1));
    operation.mark("volatile", aux >> 31);
    Some(operation)
}

fn fence_with(mark: &str, level: u32) -> Operation {
    let mut fence = Operation::new(Kind::Fence);
    fence.mark(mark, level);
    fence
}

/// How far an AMDGPU instruction's cache bits reach. Only one chip's levels are ever compared.
fn cache_reach(text: &str) -> u32 {
    let reach = |bit| match bit {
        "sc0" | "glc" | "dlc" | "scope:SCOPE_SE" => 1,
        "sc1" | "scope:SCOPE_DEV" => 2,
        "scope:SCOPE_SYS" => 3,
        _ => 0,
    };
    text.split(' ').map(reach).sum()
}

fn instruction(line: &str, previous: &str) -> Option<Operation> {
    let mnemonic = line.split(' ').next()?;
    let (unit, name) = mnemonic.split_once('_')?;
    let kind = match unit {
        // Most waits are for data. The one that ends a write-back orders.
        "s" if name.starts_with("wait") && previous.contains("_wb") => {
            let ends_write_back = !previous.contains("inv");
            return ends_write_back.then(|| fence_with("wait after the write-back", 1));
        }
        "global" | "flat" | "buffer" | "ds" => match name {
            _ if name.starts_with("wb") || name.contains("inv") => {
                return Some(fence_with(mnemonic, 1 + cache_reach(line)));
            }
            _ if name.contains("cmps") => Kind::CompareExchange,
            _ if name.contains("permute") || name.contains("swizzle") => return None,
            _ if name.starts_with("load") || name.starts_with("read") => Kind::Load,
            _ if name.starts_with("store") || name.starts_with("write") => Kind::Store,
            _ => Kind::Update,
        },
        _ => return None,
    };
    let mut operation = Operation::new(kind);
    let reach = match kind {
        Kind::Load | Kind::Store => cache_reach(line),
        // On an update, these two only ask for the old value.
        _ => cache_reach(&line.replace(" sc0", "").replace(" glc", "")),
    };
    operation.mark(CACHE_BITS, reach);
    Some(operation)
}
