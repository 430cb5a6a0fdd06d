//! Math on GPUs, with and without a device library.

#[cfg(target_arch = "x86_64")]
mod accuracy;
mod compiling;
mod linking;
#[cfg(target_arch = "x86_64")]
mod samples;
