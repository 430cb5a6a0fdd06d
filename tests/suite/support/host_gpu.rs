//! Runs a GPU target's kernels on this machine, with a thread for each of the GPU's threads.
//!
//! ```ignore
//! let program = HostGpu::new("sm_90").lanes(64).option("merge-lanes", "on").compile(source);
//! let sums = Buffer::new(&[0i32; 4]);
//! let counts = program.kernel("sum").grid([2, 1, 1]).block([96, 1, 1]).run(&[&sums, &7i32]);
//! assert_eq!(sums.to_vec::<i32>(), expected);
//! ```
//!
//! To add a lane op, give it a `Call` in `calls.rs`, name it in `translate.rs`, and say in
//! `schedule.rs` whom it waits for and what it gives.

mod buffer;
mod calls;
mod launch;
mod schedule;
mod translate;

pub use buffer::{Argument, Buffer, Element};
pub use launch::{Counts, Launch};

use super::{Library, opt};
use mlir_atomics::{Options, internal, melior::ir::Module};
use mlir_atomics_conversions::{
    combine_updates, convert_atomic_to_mem, import_atomics, legalize_mem,
};
use mlir_atomics_dialects::mapping;
use mlir_atomics_ir::Op;
use std::sync::Arc;
use translate::Translation;

/// The GPU to stand in for.
pub struct HostGpu {
    options: Options,
    lanes: usize,
}

impl HostGpu {
    /// With subgroups of 32 lanes.
    pub fn new(target: &str) -> Self {
        let (options, lanes) = (Options::default(), 32);
        Self { options, lanes }.option("target", target)
    }

    /// Sets the size of a subgroup, both in the mapping table and in launches.
    pub fn lanes(self, lanes: usize) -> Self {
        Self { lanes, ..self }
    }

    /// Sets one of the passes' options.
    pub fn option(mut self, name: &str, value: &str) -> Self {
        self.options.set(name, value).unwrap();
        self
    }

    /// Legalizes a module for the target, and compiles the kernels of its `gpu.module` for the host.
    #[track_caller]
    pub fn compile(&self, source: &str) -> Program {
        let section = "[subgroup]\n";
        let table =
            mapping::TEXT.replace(section, &format!("{section}any => lanes={}\n", self.lanes));
        let mut settings = internal::settings(&self.options);
        settings.plan.mapping = Arc::new(internal::parse_mapping("mapping.table", &table).unwrap());

        let context = mlir_atomics::context();
        context.enable_multi_threading(false);
        context.load_all_available_dialects();
        let module = Module::parse(&context, source).expect("the source is valid");
        let root = Op::of_module(&module);
        for pass in [
            import_atomics,
            convert_atomic_to_mem,
            combine_updates,
            legalize_mem,
        ] {
            assert!(
                pass(root, &settings).is_ok(),
                "the target refuses\n{source}"
            );
        }
        let translation = Translation::of(root);
        let library = Library::compile(&translation.source, &["-O0"]);
        Program(Arc::new(Code {
            library,
            translation,
            lanes: self.lanes,
        }))
    }
}

/// Compiled kernels.
pub struct Program(Arc<Code>);

/// The threads of a failed launch never end, so they keep their code loaded.
struct Code {
    library: Library,
    translation: Translation,
    lanes: usize,
}

impl Program {
    /// The kernels of the LLVM IR that `--emit=llvm` gives for NVPTX.
    #[track_caller]
    pub fn of_nvptx_ir(text: &str) -> Self {
        Self::of_llvm_ir(text, 32)
    }

    /// The same for NVPTX or AMDGPU, in subgroups of so many lanes.
    #[track_caller]
    pub fn of_llvm_ir(text: &str, lanes: usize) -> Self {
        let imported = opt(&[], Translation::prepare_llvm_ir(text)).success();
        let context = mlir_atomics::context();
        context.enable_multi_threading(false);
        context.load_all_available_dialects();
        let module = Module::parse(&context, &imported).expect("the tool's output is valid");
        let translation = Translation::of_llvm_ir(Op::of_module(&module));
        Self(Arc::new(Code {
            library: Library::compile(&translation.source, &["-O0"]),
            translation,
            lanes,
        }))
    }

    /// A launch of one block of one subgroup.
    pub fn kernel(&self, name: &str) -> Launch {
        Launch::new(self.0.clone(), name)
    }
}
