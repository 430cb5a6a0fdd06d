//! The Rust side of `cpp/Process.cpp`.
#![allow(unsafe_code)]

unsafe extern "C" {
    /// Installs the signal handlers that turn a crash inside LLVM into an error.
    #[link_name = "atomicsCatchLlvmCrashes"]
    pub safe fn catch_llvm_crashes();

    /// Ends the process without running static destructors.
    #[link_name = "atomicsExit"]
    pub safe fn exit(status: i32) -> !;
}
