//! Reads the atomics and fences in MSL source, which has at most one on a line.

use super::{DIALECT, mark_flags};
use crate::{
    operation::{Kind, Operation},
    reading::SourceReading,
    words,
};

pub const READING: SourceReading = SourceReading {
    format: "msl",
    function,
    statement,
};

fn function(line: &str) -> Option<&str> {
    let rest = (line.strip_prefix("kernel ")).or(line.strip_prefix("inline "))?;
    rest.split('(').next()?.rsplit(' ').next()
}

fn statement(line: &str) -> Option<Operation> {
    let names = Vec::from_iter(line.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let kind = names.iter().find_map(|&name| match name {
        "atomic_thread_fence" => Some(Kind::Fence),
        "atomic_load_explicit" => Some(Kind::Load),
        "atomic_store_explicit" => Some(Kind::Store),
        "atomic_compare_exchange_weak_explicit" => Some(Kind::CompareExchange),
        _ => (name.starts_with("atomic_") && name.ends_with("_explicit")).then_some(Kind::Update),
    })?;
    let mut operation = Operation::new(kind);
    let after = |prefix| names.iter().filter_map(move |it| it.strip_prefix(prefix));
    let mut orders = after("memory_order_").filter_map(|word| words::order(DIALECT, word));
    operation.order = orders.next()?;
    if kind == Kind::CompareExchange {
        operation.failure = orders.next()?;
    }
    // An access has the scope that its pointer's space is named after.
    let mut spaces = names.iter().copied();
    let space = spaces.find(|name| matches!(*name, "device" | "threadgroup"));
    operation.scope = words::scope(DIALECT, after("thread_scope_").next().or(space)?)?;
    let has = |name| u32::from(names.contains(&name));
    operation.mark("volatile", has("volatile"));
    mark_flags(
        &mut operation,
        has("mem_device") | has("mem_threadgroup") << 1,
    );
    Some(operation)
}
