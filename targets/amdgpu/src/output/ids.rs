//! Lets new code in a kernel of LLVM IR input read its ids and sizes.

use super::features::code_object_version;
use mlir_atomics_llvm::module::{AttributePlace, LlvmValue, Module};

/// The first whose hidden arguments hold the launch's sizes.
const OLDEST_CODE_OBJECT: i64 = 500;
/// How the attributes start that say what the kernel never reads.
const UNREAD: [&[u8]; 3] = [
    b"amdgpu-no-workitem-id",
    b"amdgpu-no-workgroup-id",
    b"amdgpu-no-implicitarg-ptr",
];

pub fn provide(module: &mut Module, kernel: LlvmValue) -> Result<(), String> {
    let attributes = kernel.attributes_at(AttributePlace::Function).into_iter();
    let attributes = Vec::from_iter(attributes.filter_map(|attribute| attribute.strings()));
    let uniform = attributes
        .iter()
        .find(|[key, _]| key == b"uniform-work-group-size");
    // OpenCL lets the last workgroup be smaller than the size that the hidden arguments give.
    let is_opencl = !module.metadata_list("opencl.ocl.version").is_empty();
    let need = if code_object_version(module).is_some_and(|it| it < OLDEST_CODE_OBJECT) {
        Some("code object version 5")
    } else if is_opencl && uniform.is_none_or(|[_, value]| value == b"false") {
        Some("workgroups of one size (-cl-uniform-work-group-size)")
    } else {
        None
    };
    if let Some(need) = need {
        return Err(format!(
            "combining this update needs {need}; compile for that, or drop --combine=on"
        ));
    }
    for [key, _] in attributes {
        if UNREAD.iter().any(|prefix| key.starts_with(prefix)) {
            module.remove_text_attribute(kernel, &key);
        }
    }
    Ok(())
}
