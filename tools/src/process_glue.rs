//! The Rust side of `cpp/Process.cpp`.
#![allow(unsafe_code)]

unsafe extern "C" {
    /// Installs the signal handlers that turn a crash inside LLVM into an error.
    #[link_name = "atomicsCatchLlvmCrashes"]
    pub safe fn catch_llvm_crashes();

    /// Undoes a parent's choice to ignore SIGCHLD, with which waiting for the linker would fail.
    #[link_name = "atomicsKeepChildStatuses"]
    pub safe fn keep_child_statuses();

    /// Ends the process without running static destructors.
    #[link_name = "atomicsExit"]
    pub safe fn exit(status: i32) -> !;
}
