//! Gives new code in a kernel of LLVM IR input its ids, which are parameters.

use mlir_atomics_llvm::module::{LlvmType, LlvmValue, Metadata, MetadataItem, Module};

const KERNELS: &str = "air.kernel";
/// Each with its value along an axis that the kernel does not have.
const WANTED: [(&str, u128); 3] = [
    ("thread_position_in_threadgroup", 0),
    ("threads_per_threadgroup", 1),
    ("threadgroup_position_in_grid", 0),
];
/// A kernel must have the same number of axes in all of these and of `WANTED`.
const ALIKE: [&str; 3] = [
    "thread_position_in_grid",
    "threads_per_grid",
    "threadgroups_per_grid",
];

/// Gives each of `WANTED` along three axes, before `user`.
pub fn provide(module: &mut Module, mut kernel: LlvmValue, user: LlvmValue) -> Vec<LlvmValue> {
    let word = module.editor().int_type(32);
    let mut names = WANTED.map(|(name, _)| name).into_iter().chain(ALIKE);
    let model = names.find_map(|name| parameter(module, kernel, name));
    let ty = model.map_or(word.vector(3), |it| it.ty().with_int_bits(32));

    let mut ids = Vec::new();
    for (name, absent) in WANTED {
        let given = parameter(module, kernel, name).unwrap_or_else(|| {
            let position = kernel.arguments().len();
            kernel = module.append_parameter(kernel, ty, KERNELS, &describe(position, name, ty));
            kernel.arguments()[position]
        });
        let editor = module.editor();
        editor.move_before(user);
        // A later parameter would leave a handle of this one stale, but not one of an instruction.
        let lanes = editor.lanes(editor.freeze(given)).into_iter();
        let mut axes = Vec::from_iter(lanes.map(|lane| editor.resize(lane, word, false)));
        axes.resize(3, word.int(absent));
        ids.extend(axes);
    }
    ids
}

fn describe(position: usize, name: &str, ty: LlvmType) -> Vec<Metadata> {
    let lanes = ty.lanes().map_or(String::new(), |lanes| lanes.to_string());
    let (id, type_name) = (format!("air.{name}"), format!("uint{lanes}"));
    let texts = [&id, "air.arg_type_name", &type_name, "air.arg_name", name];
    Vec::from_iter(
        [Metadata::Int(position as u32)]
            .into_iter()
            .chain(texts.map(Metadata::from)),
    )
}

/// The kernel's parameter for an id or a size.
fn parameter(module: &Module, kernel: LlvmValue, name: &str) -> Option<LlvmValue> {
    let items = |item: &MetadataItem| match item {
        MetadataItem::Node(node) => node.items(),
        _ => Vec::new(),
    };
    let mut entries = module
        .metadata_list(KERNELS)
        .into_iter()
        .map(|it| items(&it));
    let entry = entries.find(|it| it.first() == Some(&MetadataItem::Constant(kernel)))?;
    let wanted = MetadataItem::Text(format!("air.{name}").into());
    let position = items(entry.get(2)?)
        .iter()
        .find_map(|it| match &items(it)[..] {
            [MetadataItem::Constant(position), id, ..] if *id == wanted => position.as_integer(),
            _ => None,
        })?;
    let found = kernel.arguments().get(position as usize).copied();
    found.filter(|it| it.ty().int_bits().is_some())
}
