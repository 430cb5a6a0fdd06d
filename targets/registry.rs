// Every target: its pass, with that pass's help; its folder; its crate; and its back end in LLVM.
// The library, its build script and the snapshot summary read this. The folder holds the crate, and
// a `reading` module that the summary compiles. Users can see a pass's number, so it never changes.
targets! {
    /// Lower atomics from import down to Metal's air dialect
    ConvertAtomicToAir = 5 => metal, mlir_atomics_metal, [];
    /// Lower atomics from import down to AMDGPU's gcn dialect
    ConvertAtomicToAmdgpu = 6 => amdgpu, mlir_atomics_amdgpu, [AMDGPU];
    /// Lower atomics from import down to x86's x64 dialect
    ConvertAtomicToX86 = 7 => x86, mlir_atomics_x86, [X86];
    /// Lower atomics from import down to NVPTX's ptx dialect
    ConvertAtomicToNvptx = 8 => nvptx, mlir_atomics_nvptx, [NVPTX];
    /// Lower atomics from import down to AArch64's a64 dialect
    ConvertAtomicToAarch64 = 10 => aarch64, mlir_atomics_aarch64, [AArch64];
}
