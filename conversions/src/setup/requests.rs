//! What code asks of its target: a chip, features and an ABI version.

use crate::analysis::{Vendors, has_body, is_local, is_module};
use mlir_atomics_ir::{Attr, Op};

/// On the module of helpers: the requests of the LLVM module that they came from.
const OF_LLVM_INPUT: &str = "atomic_internal.target_requests";

/// The request of one function, or of upstream's target attribute. What it leaves open is empty.
#[derive(Clone, Debug, Default)]
pub struct TargetRequest {
    /// The function that asks. It keeps its features, so LLVM honours those that no table needs.
    pub function: Option<String>,
    pub chip: String,
    /// As LLVM writes them: `+a,-b`.
    pub features: String,
    pub triple: String,
    pub abi: String,
    /// The names of the attribute's flags.
    pub flags: Vec<String>,
}

impl TargetRequest {
    /// Who asks, for a message.
    pub fn asker(&self) -> String {
        (self.function.as_ref()).map_or("the module".into(), |name| format!("@{name}"))
    }

    /// Each feature's name, and whether it is switched on.
    pub fn features(&self) -> impl Iterator<Item = (&str, bool)> {
        let items = self.features.split(',').map(str::trim);
        (items.filter(|item| !item.is_empty())).map(|item| match item.strip_prefix('-') {
            Some(name) => (name, false),
            None => (item.strip_prefix('+').unwrap_or(item), true),
        })
    }

    /// Reads upstream's target attribute from its text, as MLIR's C API has no other way.
    pub(super) fn of_attribute(text: &str) -> Self {
        // The flags and the files to link come last, and may hold any text.
        let head = text.split(['{', '[']).next().unwrap_or_default();
        let field = |name: &str| {
            let (_, rest) = head.split_once(&format!("{name} = \""))?;
            rest.split('"').next().map(String::from)
        };
        let flags = (text.split_once("flags = {")).and_then(|(_, rest)| rest.split('}').next());
        let flags = flags.into_iter().flat_map(|flags| flags.split(", "));
        Self {
            function: None,
            chip: field("chip").unwrap_or_default(),
            features: field("features").unwrap_or_default(),
            triple: field("triple").unwrap_or_default(),
            abi: field("abi").unwrap_or_default(),
            flags: flags.map(String::from).collect(),
        }
    }

    /// The requests of a function, or of the functions of a module.
    ///
    /// A local function has none, unless it is a kernel. It runs as its callers do, and a device
    /// library has some for every kind of chip.
    pub(super) fn of_functions(op: Op, vendors: &Vendors) -> Vec<Self> {
        if let Some(list) = op.attr(OF_LLVM_INPUT) {
            return list.items().into_iter().filter_map(Self::read).collect();
        }
        let functions = || {
            let members = is_module(op).then(|| op.children()).into_iter().flatten();
            members
                .chain([op])
                .filter(|&op| is_entry_point(op, vendors))
        };
        let may_ask = |function: Op| {
            (["target_cpu", "target_features", "passthrough"].iter()).any(|name| function.has(name))
        };
        match functions().any(may_ask) {
            true => functions().map(Self::of_function).collect(),
            false => Vec::new(),
        }
    }

    fn of_function(function: Op) -> Self {
        let passed = |key: &str| {
            let pairs = function.attr("passthrough")?.items();
            pairs.into_iter().find_map(|pair| match pair.items()[..] {
                [name, value] if name.as_string()? == key => value.as_string(),
                _ => None,
            })
        };
        let listed = function.attr("target_features").map(|list| {
            let text = list.to_string();
            Vec::from_iter(text.split('"').skip(1).step_by(2)).join(",")
        });
        let chip = function.string_attr("target_cpu");
        Self {
            function: function.string_attr("sym_name"),
            chip: chip.or_else(|| passed("target-cpu")).unwrap_or_default(),
            features: (listed.or_else(|| passed("target-features"))).unwrap_or_default(),
            ..Self::default()
        }
    }

    /// Notes the requests of an LLVM module's functions on the module of its helpers.
    pub fn attach(requests: &[Self], helpers: Op) {
        let context = helpers.context();
        let write = |request: &Self| {
            let name = request.function.as_deref().unwrap_or_default();
            let fields = [name, &request.chip, &request.features];
            context.array_attr(&fields.map(|field| context.string_attr(field)))
        };
        let list = Vec::from_iter(requests.iter().map(write));
        helpers.set_attr(OF_LLVM_INPUT, context.array_attr(&list));
    }

    fn read(written: Attr) -> Option<Self> {
        let [function, chip, features] = written.items()[..] else {
            return None;
        };
        Some(Self {
            function: function.as_string(),
            chip: chip.as_string()?,
            features: features.as_string()?,
            ..Self::default()
        })
    }
}

fn is_entry_point(op: Op, vendors: &Vendors) -> bool {
    let is_private = || op.string_attr("sym_visibility").as_deref() == Some("private");
    matches!(op.name(), "llvm.func" | "func.func" | "gpu.func")
        && has_body(op)
        && (!(is_local(op) || is_private()) || vendors.is_kernel(op))
}
