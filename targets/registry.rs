// Every target, as its folder and its crate. The library and the snapshot summary both read this.
// The folder holds the crate, and a `reading` module that the summary compiles.
targets! {
    metal: mlir_atomics_metal,
    amdgpu: mlir_atomics_amdgpu,
    x86: mlir_atomics_x86,
    nvptx: mlir_atomics_nvptx,
}
