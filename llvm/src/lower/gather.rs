//! Brings all the code for the target into one module.

use super::{
    allocations::place_allocations, distribute::distribute_loops, kernel::is_kernel, patterns,
};
use crate::output::Platform;
use mlir_atomics_conversions::analysis::{is_local, is_module};
use mlir_atomics_ir::{Builder, Error, Op, Reported, report_all};
use std::collections::{HashMap, HashSet};

/// The ops that only a GPU's host can run.
const HOST_OPS: [&str; 9] = [
    "gpu.launch_func",
    "gpu.alloc",
    "gpu.dealloc",
    "gpu.memcpy",
    "gpu.memset",
    "gpu.wait",
    "gpu.host_register",
    "gpu.host_unregister",
    "gpu.set_default_device",
];

/// Gives `root` for a CPU, and a new `gpu.module` in it for a GPU.
pub fn gather(root: Op, platform: &Platform) -> Result<Op, Reported> {
    refuse_code_outside_functions(root)?;
    if platform.is_gpu {
        if !root.collect(|op| op.name() == "gpu.launch").is_empty() {
            patterns::run_passes(root, "gpu-kernel-outlining")?;
        }
        super::ids::note_cluster_launches(root);
        erase_host_code(root);
    } else {
        let kernels = root.collect(|op| is_kernel(op) || op.name() == "gpu.launch");
        report_all(kernels.into_iter().map(|kernel| {
            let advice = "choose a GPU target, or make it a func.func";
            Err::<(), _>(kernel.error(format!("{} cannot run a kernel: {advice}", platform.cpu)))
        }))?;
    }

    let modules = modules_in(root);
    if modules.len() > 1 {
        resolve_symbols(&modules)?;
    }
    let members = modules.iter().flat_map(|module| module.children());
    let members: Vec<Op> = members.filter(|&op| !is_module(op)).collect();
    let Some(body) = root.region(0).entry() else {
        return Err(root.error("the module has no body").into());
    };
    let mut b = Builder::at_end(body, root.location());
    let mut code = root;
    if platform.is_gpu {
        root.context().load_dialect("gpu");
        code = b
            .op("gpu.module")
            .string("sym_name", "code")
            .regions(1)
            .build();
        b = b.enter(code.region(0), &[]).0;
    }
    if platform.is_gpu || modules.len() > 1 {
        members.into_iter().for_each(|member| b.take(member));
        modules[1..].iter().rev().for_each(|module| module.erase());
    }
    if platform.is_gpu {
        distribute_loops(code)?;
        place_allocations(code, platform.named_space("workgroup"))?;
    }
    Ok(code)
}

/// The ops without a name that belong at the top of a module.
const MODULE_LEVEL_OPS: [&str; 4] = [
    "llvm.mlir.global_ctors",
    "llvm.mlir.global_dtors",
    "llvm.linker_options",
    "llvm.module_flags",
];

/// Nothing would run such code: LLVM's translation drops it, or crashes.
fn refuse_code_outside_functions(root: Op) -> Result<(), Reported> {
    let members = modules_in(root).into_iter().flat_map(Op::children);
    let is_code =
        |&op: &Op| !is_module(op) && !op.has("sym_name") && !MODULE_LEVEL_OPS.contains(&op.name());
    let code = Vec::from_iter(members.filter(is_code).flat_map(|op| op.collect(|_| true)));
    let is_effect = |op: &&Op| op.has_own_effects() && op.regions().next().is_none();
    // What only computes, as an atomic's operands do, is the fault only when it is alone.
    let computes = |op: &&Op| !op.operands().is_empty();
    let mut culprits = Vec::from_iter(code.iter().filter(is_effect));
    if culprits.is_empty() {
        culprits.extend(code.iter().find(computes));
    }
    culprits.dedup_by_key(|op| op.location());
    let refuse =
        |op: &Op| op.error("this is outside any function, so nothing runs it; move it into one");
    report_all(culprits.into_iter().map(refuse).map(Err::<(), _>)).map(drop)
}

/// The module and those in it, outer ones first.
pub fn modules_in(module: Op) -> Vec<Op> {
    let inner = module.children().filter(|&op| is_module(op));
    [module]
        .into_iter()
        .chain(inner.flat_map(modules_in))
        .collect()
}

/// Erases the functions that drive the GPU, and their callers.
fn erase_host_code(module: Op) {
    let (inner, members): (Vec<Op>, Vec<Op>) = module.children().partition(|&op| is_module(op));
    (inner.into_iter().filter(|op| op.name() == "builtin.module")).for_each(erase_host_code);

    let drives_gpu = |op: &Op| !op.collect(|op| HOST_OPS.contains(&op.name())).is_empty();
    let mut pending: Vec<Op> = members.iter().copied().filter(drives_gpu).collect();
    if pending.is_empty() {
        return;
    }
    let mut users = HashMap::<String, Vec<Op>>::new();
    for &member in &members {
        for name in member.symbol_uses().unwrap_or_default() {
            users.entry(name).or_default().push(member);
        }
    }
    let mut host = HashSet::new();
    while let Some(op) = pending.pop() {
        if let Some(name) = op.string_attr("sym_name") {
            host.insert(op);
            pending.extend(users.remove(&name).unwrap_or_default());
        }
    }
    host.into_iter().for_each(Op::erase);
}

/// How strongly a symbol holds on to its name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Public,
    Declaration,
    Private,
}

fn claim(symbol: Op) -> Claim {
    let has_body = symbol.children().next().is_some();
    let has_value = symbol.has("initial_value") || symbol.has("value");
    if is_local(symbol) {
        Claim::Private
    } else if !has_body && !has_value {
        Claim::Declaration
    } else if symbol.string_attr("sym_visibility").as_deref() == Some("private") {
        Claim::Private
    } else {
        Claim::Public
    }
}

/// Links as a linker would, except that a second definition of a name is renamed.
fn resolve_symbols(modules: &[Op]) -> Result<(), Error> {
    let mut symbols = Vec::new();
    for &module in modules {
        for symbol in module.children().filter(|&op| !is_module(op)) {
            symbols.extend(
                symbol
                    .string_attr("sym_name")
                    .map(|name| (name, symbol, module)),
            );
        }
    }
    symbols.sort_by_cached_key(|&(_, symbol, _)| claim(symbol));
    let mut taken: HashSet<String> = symbols.iter().map(|(name, ..)| name.clone()).collect();
    let mut owners = HashMap::new();
    for (name, symbol, module) in symbols {
        let owner = *owners.entry(name.clone()).or_insert(symbol);
        if owner == symbol {
            continue;
        }
        if claim(symbol) == Claim::Declaration {
            let ty = |op: Op| ["function_type", "type", "global_type"].map(|key| op.attr(key));
            if ty(symbol) != ty(owner) {
                return Err(symbol.error(format!(
                    "@{name} has another type in another module: make them agree, or rename one"
                )));
            }
            symbol.erase();
            continue;
        }
        let prefix = module.string_attr("sym_name").unwrap_or("module".into());
        let mut fresh = format!("{prefix}_{name}");
        while !taken.insert(fresh.clone()) {
            fresh.push('_');
        }
        if !patterns::redirect_symbol_uses(module, &name, &fresh) {
            return Err(symbol.error(format!("another module defines @{name} too: rename one")));
        }
        symbol.set_attr("sym_name", symbol.context().string_attr(&fresh));
    }
    Ok(())
}
