//! The Rust side of `cpp/Linker.cpp`. lld changes LLVM's global state, so it gets a process of its
//! own: the library starts this same program again, under the name `ld.lld`.
#![allow(unsafe_code)]

use mlir_atomics::internal::LINKER_VARIABLE;
use std::{
    env,
    ffi::{CString, c_char},
    os::unix::ffi::OsStringExt,
};

unsafe extern "C" {
    fn atomicsLink(arguments: *const *const c_char, count: usize) -> i32;
}

/// Runs lld on the command line, and gives its exit status.
pub fn link() -> i32 {
    let words = Vec::from_iter(env::args_os().flat_map(|word| CString::new(word.into_vec())));
    let pointers = Vec::from_iter(words.iter().map(|word| word.as_ptr()));
    // SAFETY: `words` outlives the call.
    unsafe { atomicsLink(pointers.as_ptr(), pointers.len()) }
}

/// Names this program as the linker, unless the user has named one. Call it before any thread starts.
pub fn offer_own_linker() {
    if env::var_os(LINKER_VARIABLE).is_none_or(|name| name.is_empty())
        && let Ok(program) = env::current_exe()
    {
        // SAFETY: there is no other thread to read the environment.
        unsafe { env::set_var(LINKER_VARIABLE, program) }
    }
}
