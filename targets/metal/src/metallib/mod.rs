//! Writes a library that macOS loads: a container with one module of bitcode for each kernel.
//!
//! Apple reads the bitcode of LLVM 14, whose pointers have types. LLVM 22 cannot write that, so
//! this folder does.

mod attributes;
mod bitcode;
mod bitstream;
mod body;
mod code;
mod container;
mod metadata;
mod opcodes;
mod reach;
mod signatures;
mod types;
mod values;

pub use container::Versions;

use container::Entry;
use metadata::NamedList;
use mlir_atomics_llvm::module::{LlvmValue, MetadataItem, Module, TypeShape};
use std::collections::HashSet;

const KERNELS: &str = "air.kernel";
const MODULE_FLAGS: &str = "llvm.module.flags";
/// Metadata that would need more of the container than kernels do.
const OTHER_ENTRIES: [&str; 8] = [
    "air.ci",
    "air.fragment",
    "air.function_constants",
    "air.intersection",
    "air.mesh",
    "air.object",
    "air.vertex",
    "air.visible",
];

pub fn write(
    module: &Module,
    triple: &str,
    layout: &str,
    versions: &Versions,
) -> Result<Vec<u8>, String> {
    refuse_what_no_kernel_reaches(module)?;
    let shared = bitcode::Shared {
        triple,
        layout,
        metadata: shared_metadata(module),
    };
    let (mut entries, mut seen) = (Vec::new(), HashSet::new());
    for node in module.metadata_list(KERNELS) {
        let kernel = kernel_of(&node)?;
        let name = kernel.name();
        if !seen.insert(kernel) {
            return Err(format!("!{KERNELS} lists @{name} twice: list it once"));
        }
        let bitcode = bitcode::write(kernel, &(KERNELS.into(), vec![node]), &shared)?;
        entries.push(Entry { name, bitcode });
    }
    if entries.is_empty() {
        return Err(format!(
            "a metallib holds kernels, and this module has none: \
             add a `gpu.func … kernel`, or in LLVM IR list one in !{KERNELS}"
        ));
    }
    container::pack(&entries, versions)
}

/// These have an effect although no kernel names them, so leaving them out would be wrong.
fn refuse_what_no_kernel_reaches(module: &Module) -> Result<(), String> {
    let has_entries = |name: &&str| !module.metadata_list(name).is_empty();
    if let Some(name) = OTHER_ENTRIES.into_iter().find(has_entries) {
        return Err(format!(
            "--emit=metallib writes only compute kernels, and cannot hold !{name}: \
             use --emit=llvm and Apple's compiler"
        ));
    }
    let lists = ["llvm.global_ctors", "llvm.global_dtors"];
    match lists.into_iter().find(|name| module.has_variable(name)) {
        Some(name) => Err(format!(
            "nothing would run @{name}: do that work in a kernel"
        )),
        None => Ok(()),
    }
}

/// The named metadata that all kernels share.
fn shared_metadata(module: &Module) -> Vec<NamedList> {
    let names = (module.metadata_names().into_iter()).filter(|name| name != KERNELS);
    Vec::from_iter(names.map(|name| (name.clone(), nodes_for_metal(module, &name))))
}

/// Those nodes of `!name` that Metal reads.
pub fn nodes_for_metal(module: &Module, name: &str) -> Vec<MetadataItem> {
    let mut nodes = module.metadata_list(name);
    nodes
        .retain(|node| name.starts_with("air.") || name == MODULE_FLAGS && is_flag_for_metal(node));
    nodes
}

/// The other flags are for a CPU's code generator or a debugger, and LLVM 14 refuses some.
fn is_flag_for_metal(flag: &MetadataItem) -> bool {
    let MetadataItem::Node(flag) = flag else {
        return false;
    };
    matches!(flag.items().get(1), Some(MetadataItem::Text(key)) if key.starts_with(b"air."))
}

/// The function that a node of `!air.kernel` describes.
fn kernel_of(node: &MetadataItem) -> Result<LlvmValue, String> {
    use MetadataItem::{Constant, Node};
    let items = match node {
        Node(node) => node.items(),
        _ => Vec::new(),
    };
    let (kernel, described) = match items[..] {
        [Constant(kernel), Node(_), Node(parameters), ..] if kernel.has_body() => {
            (kernel, parameters.items().len())
        }
        _ => {
            return Err(format!(
                "each node of !{KERNELS} must hold an external function with a body, \
                 an empty node, and a node of its parameters"
            ));
        }
    };
    let name = kernel.name();
    let problem = if name.is_empty() || name.contains('\0') {
        "needs a name, with no NUL in it"
    } else if kernel.value_type().map(|ty| ty.shape()) != Some(TypeShape::Void) {
        "must return void: store its result in a buffer"
    } else if described != kernel.arguments().len() {
        "needs one node for each parameter, or Metal cannot bind them"
    } else {
        return Ok(kernel);
    };
    Err(format!("the kernel @{} {problem}", name.escape_debug()))
}
