//! Finds the allocations that some addresses may point into.

use super::launches;
use crate::{
    analysis::{Origins, Symbols, address_sources, is_kernel_argument, module_of},
    plan::Planner,
};
use indexmap::{IndexMap, IndexSet};
use mlir_atomics_dialects::Space;
use mlir_atomics_ir::{Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Allocations {
    /// Globals, and ops whose first result is new memory.
    pub ops: IndexSet<Op>,
    /// The block arguments of each `gpu.func` and `gpu.launch`.
    pub attributions: IndexMap<Op, Vec<Value>>,
    /// The `memref.get_global` ops of each `memref.global`.
    pub global_users: FxHashMap<Op, Vec<Op>>,
    pub has_dynamic_workgroup_memory: bool,
}

impl Allocations {
    pub fn reached_from(root: Op, mut pending: Vec<(Value, &Planner)>, symbols: &Symbols) -> Self {
        let (mut found, mut launched) = (Self::default(), None);
        let (mut seen, mut searched) = (FxHashSet::default(), FxHashSet::default());
        while let Some((value, planner)) = pending.pop() {
            let Some(owner) = value.defining_op().or_else(|| value.block()?.parent()) else {
                continue;
            };
            if !seen.insert(value) {
                continue;
            }
            let sources = if is_kernel_argument(value) {
                let launched = launched.get_or_insert_with(|| launches::arguments_by_type(root));
                launched.remove(&value.ty()).unwrap_or_default()
            } else if let Some(sources) = address_sources(value) {
                sources
            } else if is_allocation(value) {
                found.add(value, owner, planner, symbols)
            } else {
                // It came through a call or through memory, so it may be any allocation in its space.
                let (module, space) = (module_of(owner), memory_of(value.ty(), planner));
                match searched.insert((module, space)) {
                    true => allocations_in(module, space, planner),
                    false => Vec::new(),
                }
            };
            pending.extend(sources.into_iter().map(|source| (source, planner)));
        }
        found.find_global_users(symbols);
        found
    }

    /// Gives the addresses whose memory this allocation may reuse.
    fn add(&mut self, value: Value, owner: Op, planner: &Planner, symbols: &Symbols) -> Vec<Value> {
        if value.defining_op().is_none() {
            self.attributions.entry(owner).or_default().push(value);
        } else if owner.name() == "gpu.dynamic_shared_memory" {
            self.has_dynamic_workgroup_memory = true;
        } else if let Some(name) = global_name(owner) {
            let is_global = |op: &Op| matches!(op.name(), "memref.global" | "llvm.mlir.global");
            let global = symbols.find(owner, &name).filter(is_global);
            // Only the launch gives memory to a workgroup variable that is merely declared.
            self.has_dynamic_workgroup_memory |= memory_of(value.ty(), planner) == Space::Workgroup
                && global.is_some_and(is_declaration);
            self.ops.extend(global);
        } else {
            self.ops.insert(owner);
        }
        Vec::from_iter((owner.name() == "memref.realloc").then(|| owner.operand(0)))
    }

    fn find_global_users(&mut self, symbols: &Symbols) {
        let globals = self.ops.iter().filter(|op| op.name() == "memref.global");
        for module in FxHashSet::from_iter(globals.map(|&global| module_of(global))) {
            let is_user = |op: Op| op.name() == "memref.get_global" && module_of(op) == module;
            for user in module.collect(is_user) {
                if let Some(global) = global_name(user).and_then(|name| symbols.find(user, &name)) {
                    self.global_users.entry(global).or_default().push(user);
                }
            }
        }
    }
}

/// Whether the global's memory is allocated elsewhere.
pub fn is_declaration(global: Op) -> bool {
    if global.name() == "memref.global" {
        return !global.has("initial_value");
    }
    let has_value = global.has("value") || global.region(0).entry().is_some();
    global.has_keyword("linkage", &["extern_weak", "available_externally"])
        || (global.has_keyword("linkage", &["external"]) && !has_value)
}

fn global_name(op: Op) -> Option<String> {
    match op.name() {
        "memref.get_global" => op.attr("name")?.as_symbol(),
        "llvm.mlir.addressof" => op.attr("global_name")?.as_symbol(),
        _ => None,
    }
}

fn is_allocation(value: Value) -> bool {
    let Some(op) = value.defining_op() else {
        return launches::attribution_index(value).is_some();
    };
    let allocates = matches!(
        op.name(),
        "memref.alloc"
            | "memref.alloca"
            | "memref.realloc"
            | "memref.get_global"
            | "gpu.alloc"
            | "gpu.dynamic_shared_memory"
            | "llvm.alloca"
            | "llvm.mlir.addressof"
    );
    allocates && value.position() == 0
}

/// The space that an address's memory was allocated in; generic if that is not known.
fn memory_of(address: Type, planner: &Planner) -> Space {
    let is_address = address.is_memref() || address.pointer_space().is_some();
    match is_address.then(|| planner.space(address, Origins::default())) {
        Some(Ok(Space::Buffer)) => Space::Global,
        Some(Ok(Space::ClusterShared)) => Space::Workgroup,
        Some(Ok(space)) => space,
        _ => Space::Generic,
    }
}

fn allocations_in(module: Op, space: Space, planner: &Planner) -> Vec<Value> {
    let (mut found, mut spaces) = (Vec::new(), FxHashMap::default());
    module.walk(|op| {
        let entries = op.regions().filter_map(|region| region.entry());
        let arguments = entries.flat_map(|block| block.arguments());
        let values = op.results().into_iter().chain(arguments);
        for value in values.filter(|&value| is_allocation(value)) {
            let find = || memory_of(value.ty(), planner);
            let own = match (op.name(), *spaces.entry(value.ty()).or_insert_with(find)) {
                ("memref.alloca" | "llvm.alloca", Space::Generic) => Space::Private,
                (_, Space::Generic) => Space::Global,
                (_, own) => own,
            };
            found.extend((space == Space::Generic || space == own).then_some(value));
        }
    });
    found
}
