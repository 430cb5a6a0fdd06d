//! Writes a target's features and code object version into an LLVM module.

use crate::{
    Amdgpu,
    target_id::{DEFAULT_ABI, canonical, spelled},
};
use mlir_atomics_conversions::setup::TargetRequest;
use mlir_atomics_llvm::module::{MetadataItem, Module};

const FEATURES: &str = "target-features";
const MODULE_FLAGS: &str = "llvm.module.flags";
const VERSION_FLAG: &str = "amdhsa_code_object_version";

/// The target's features, as LLVM takes them.
pub fn list(target: &Amdgpu) -> String {
    let features = target.features.iter();
    Vec::from_iter(features.map(|(name, &is_on)| spelled(name, is_on))).join(",")
}

/// A function's own list hides the target's from LLVM, so it gets the features that it leaves open.
pub fn complete_lists(target: &Amdgpu, module: &mut Module) {
    for function in module.definitions() {
        let own = TargetRequest {
            features: function.text_attribute(FEATURES),
            ..TargetRequest::default()
        };
        let mut list = own.features.clone();
        for (&name, &is_on) in target.features.iter().filter(|_| !own.features.is_empty()) {
            let feature = spelled(name, is_on);
            let is_opposed = own
                .features()
                .any(|it| canonical(it) == Some((name, !is_on)));
            if !is_opposed && !own.features.split(',').any(|it| it == feature) {
                list = format!("{list},{feature}");
                module.add_text_attribute(function, FEATURES, &list);
            }
        }
    }
}

pub fn state_code_object_version(target: &Amdgpu, module: &mut Module) -> Result<(), String> {
    /// Linking modules whose flags differ is then an error.
    const MUST_AGREE: u32 = 1;
    match (code_object_version(module), target.abi) {
        (Some(own), Some(asked)) if own != i64::from(asked) => Err(format!(
            "the module has code object version {own}, but the target asks for {asked}; \
             choose one"
        )),
        (Some(own), _) if target.is_generic() && own < i64::from(DEFAULT_ABI) => Err(format!(
            "the module has code object version {own}, but a generic target needs {DEFAULT_ABI}; \
             compile for that, or for one chip"
        )),
        (None, Some(asked)) => {
            let flag = [MUST_AGREE.into(), VERSION_FLAG.into(), asked.into()];
            module.add_metadata(MODULE_FLAGS, &flag);
            Ok(())
        }
        _ => Ok(()),
    }
}

pub fn code_object_version(module: &Module) -> Option<i64> {
    let version = |flag| match flag {
        MetadataItem::Node(node) => match &node.items()[..] {
            [_, MetadataItem::Text(name), MetadataItem::Constant(value)]
                if name == VERSION_FLAG.as_bytes() =>
            {
                value.as_integer()
            }
            _ => None,
        },
        _ => None,
    };
    (module.metadata_list(MODULE_FLAGS).into_iter()).find_map(version)
}
