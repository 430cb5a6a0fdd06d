//! The Rust side of `cpp/Exit.cpp`.
#![allow(unsafe_code)]

unsafe extern "C" {
    /// Ends the process without running static destructors.
    #[link_name = "atomicsExit"]
    pub safe fn exit(status: i32) -> !;
}
