//! Reads final code: AIR calls, and AMDGPU, PTX and x86 instructions.

use super::{Functions, append};
use crate::{
    operation::{Kind, Operation, Order},
    words,
};

pub const CACHE_BITS: &str = "cache bits";

pub fn functions(text: &str) -> Functions {
    let mut functions = Functions::new();
    let (mut function, mut previous) = ("", "");
    for line in text.lines().map(str::trim) {
        if let Some(name) = line.strip_suffix(':') {
            function = name;
        } else if let Some(mut operation) = instruction(line, previous) {
            let operations = functions.entry(function.into()).or_default();
            // Branches are not recorded, so a loop shows only by its first load.
            operation.is_loop = operation.kind == Kind::CompareExchange
                && operations.last().is_some_and(|it| it.kind == Kind::Load);
            append(operations, operation);
        }
        previous = line;
    }
    functions
}

fn instruction(line: &str, previous: &str) -> Option<Operation> {
    let arguments = line.split(", ").map(|argument| {
        let value = argument.trim_end_matches(')').rsplit(' ').next()?;
        constant(value)
    });
    air_call(line, &arguments.collect::<Vec<_>>())
        .or_else(|| ptx(line))
        .or_else(|| amdgpu(line, previous))
        .or_else(|| x86(line))
}

pub fn constant(text: &str) -> Option<u32> {
    match text {
        "true" | "false" => Some((text == "true").into()),
        _ => text.parse::<i64>().ok().map(|value| value as u32),
    }
}

pub fn fence_with(mark: &str, level: u32) -> Operation {
    let mut fence = Operation::new(Kind::Fence);
    fence.mark(mark, level);
    fence
}

pub fn air_call(call: &str, arguments: &[Option<u32>]) -> Option<Operation> {
    let name = call.split_once("@air.atomic.")?.1.split('(').next()?;
    let (kind, data_arguments) = air_kind(name);
    air_operation(kind, arguments.get(data_arguments..)?)
}

/// What an intrinsic does, and how many of its arguments are addresses and data.
pub fn air_kind(name: &str) -> (Kind, usize) {
    match name
        .split('.')
        .find(|it| !matches!(*it, "global" | "local"))
    {
        Some("fence") => (Kind::Fence, 0),
        Some("load") => (Kind::Load, 1),
        Some("store") => (Kind::Store, 2),
        Some("cmpxchg") => (Kind::CompareExchange, 3),
        _ => (Kind::Update, 2),
    }
}

/// A fence's controls are `flags, order, scope`, and others' `order, [failure,] scope, [flags,] volatile`.
pub fn air_operation(kind: Kind, controls: &[Option<u32>]) -> Option<Operation> {
    let mut operation = Operation::new(kind);
    let mut controls = controls.iter().map(|value| value.unwrap_or(0));
    let order = |number| words::air_operand(number).find_map(|it| words::order("air", it));
    if kind == Kind::Fence {
        operation.mark_flags(controls.next()?);
    } else {
        operation.mark("volatile", controls.next_back()?);
    }
    operation.order = order(controls.next()?)?;
    if kind == Kind::CompareExchange {
        operation.failure = order(controls.next()?)?;
    }
    let mut scopes = words::air_operand(controls.next()?);
    operation.scope = scopes.find_map(|it| words::scope("air", it))?;
    operation.mark_flags(controls.next().unwrap_or(0));
    Some(operation)
}

pub fn ptx(text: &str) -> Option<Operation> {
    text.split_whitespace().find_map(|word| {
        let (mnemonic, qualifiers) = word.trim_end_matches(';').split_once('.')?;
        let qualifiers = || qualifiers.split('.');
        let mut operation = Operation::new(match mnemonic {
            "ld" => Kind::Load,
            "st" => Kind::Store,
            "atom" if qualifiers().any(|it| it == "cas") => Kind::CompareExchange,
            "atom" | "red" => Kind::Update,
            "fence" | "membar" => Kind::Fence,
            _ => return None,
        });
        let order = qualifiers().find_map(|it| words::order("ptx", it));
        operation.order = match mnemonic {
            "ld" | "st" => order?,
            "membar" => Order::named("seq_cst"),
            _ => order.unwrap_or_default(),
        };
        let scope = qualifiers().find_map(|it| words::scope("ptx", it));
        operation.scope = scope.or(words::scope("ptx", "gpu"))?;
        Some(operation)
    })
}

/// How far an AMDGPU instruction's cache bits reach. Only one chip's levels are ever compared.
pub fn cache_reach(text: &str) -> u32 {
    let reach = |bit| match bit {
        "sc0" | "glc" | "dlc" | "scope:SCOPE_SE" => 1,
        "sc1" | "scope:SCOPE_DEV" => 2,
        "scope:SCOPE_SYS" => 3,
        _ => 0,
    };
    text.split(' ').map(reach).sum()
}

fn amdgpu(line: &str, previous: &str) -> Option<Operation> {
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

/// Plain moves are left out, since nothing tells the atomic ones from the rest.
fn x86(line: &str) -> Option<Operation> {
    let unprefixed = line.strip_prefix("lock ");
    let is_locked = unprefixed.is_some() || line.starts_with("xchg");
    let mut operation = Operation::new(match unprefixed.unwrap_or(line) {
        "mfence" => Kind::Fence,
        text if text.starts_with("cmpxchg") => Kind::CompareExchange,
        _ if is_locked => Kind::Update,
        _ => return None,
    });
    operation.mark("lock", is_locked.into());
    Some(operation)
}
