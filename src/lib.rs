//! Lowers atomics with region bodies, orderings and scopes to Metal AIR, AMDGPU, NVPTX, x86 and AArch64.
//!
//! A [`Driver`] compiles MLIR or LLVM IR from bytes to bytes. To work on a module in memory,
//! build ops with [`Access`] or parse them, lower them with [`run`] or in your own pass manager
//! through [`add_pass`], and then go on with your own pipeline or call [`emit()`]. [`plan`] says
//! without any IR what a target would do. Use the [`melior`] that this crate re-exports.
//!
//! ```
//! use mlir_atomics::{Format, Options, Pass, melior::ir::Module};
//!
//! let context = mlir_atomics::context();
//! let source = "
//!     func.func @add(%p: !llvm.ptr<1>, %v: f32) {
//!       %old, %new = atomic.modify release device %p : !llvm.ptr<1> -> f32 {
//!       ^bb0(%x: f32):
//!         %sum = arith.addf %v, %x : f32
//!         atomic.yield %sum : f32
//!       }
//!       return
//!     }";
//! let mut module = Module::parse(&context, source).unwrap();
//!
//! let options = Options::default();
//! mlir_atomics::run(&mut module, &[Pass::ConvertAtomicToNvptx], &options)?;
//! let ptx = String::from_utf8(mlir_atomics::emit(&mut module, Format::Asm, None, &options)?)?;
//! assert!(ptx.contains("atom.release.gpu.global.add.f32"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![warn(missing_docs)]

mod builders;
mod diagnostic;
mod diagnostic_handler;
mod driver;
mod emit;
#[doc(hidden)]
pub mod internal;
mod link;
mod matrix;
mod options;
mod pass;
mod pass_callbacks;
mod query;
mod registry;
mod target;

pub use builders::{Access, atomic_yield, fence};
pub use diagnostic::{Diagnostic, Error, Note};
pub use driver::{Compiled, Driver, OutputKind};
pub use emit::emit;
pub use matrix::support_matrix;
pub use melior;
pub use mlir_atomics_conversions::plan::{Advice, CitedRule, Outcome};
pub use mlir_atomics_dialects::{Ordering, Promise, RmwKind, Scope, Space, ods};
pub use mlir_atomics_llvm::output::Format;
pub use options::{Denial, IndexWidth, Mode, OptionError, Options};
pub use pass::{Pass, add_pass, add_pipeline, run};
pub use query::{Plan, Query, Refusal, plan};
pub use registry::{context, register_dialects, register_passes};
pub use target::Target;
