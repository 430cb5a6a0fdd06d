//! Adds to a module the functions that it lacks: from device libraries, and for LLVM's own math.

mod files;
mod intrinsics;

pub use files::{library_paths, read_libraries};

use crate::{
    module::{Libraries, LlvmValue, Module},
    output::{CodeOptions, Format, Output},
};
use mlir_atomics_ir::{Op, Reported};

/// What was added to a module, so that it can be added to another copy of that module.
#[derive(Default)]
pub struct Additions(Vec<Addition>);

enum Addition {
    /// Functions that stand for intrinsics, with the old and the new name of each.
    Intrinsics(Vec<u8>, Vec<[String; 2]>),
    Library(Vec<u8>),
}

/// The part of the libraries that a module needs.
pub struct Needed {
    pub bitcode: Vec<u8>,
    pub has_atomics: bool,
}

impl Additions {
    /// Adds them to `module`, which was made from `root`. `lower` gives the needed part of the
    /// libraries with its atomics lowered, as bitcode or text.
    pub fn make(
        module: &mut Module,
        root: Op,
        output: &dyn Output,
        options: &CodeOptions,
        lower: impl FnOnce(Needed) -> Result<Vec<u8>, Reported>,
    ) -> Result<Self, Reported> {
        let at_root = |message| root.error(message);
        let mut additions = Self::default();
        let mut add = |module: &mut Module, addition: Option<Addition>| {
            (addition.iter()).try_for_each(|it| it.apply(module, output).map_err(at_root))?;
            additions.0.extend(addition);
            Ok::<_, Reported>(())
        };
        // LLVM IR as output keeps its intrinsics, for whoever compiles it.
        let for_intrinsics = |module: &Module, libraries: &Libraries| match options.format {
            Format::Llvm => Ok(None),
            _ => {
                let options = CodeOptions {
                    libraries,
                    ..*options
                };
                intrinsics::functions(module, root, output, &options)
            }
        };
        let functions = for_intrinsics(module, options.libraries)?;
        add(module, functions)?;
        if let Some(part) = options.libraries.needed_by(module).map_err(at_root)? {
            let mut code = (part.definitions().into_iter()).flat_map(LlvmValue::instructions);
            let lowered = lower(Needed {
                bitcode: part.to_bitcode(),
                has_atomics: code.any(LlvmValue::is_atomic),
            })?;
            add(module, Some(Addition::Library(lowered)))?;
            // A library's own intrinsics get our formulas, or its `exp` might call itself.
            let functions = for_intrinsics(module, &Libraries::default())?;
            add(module, functions)?;
        }
        Ok(additions)
    }

    pub fn apply(&self, module: &mut Module, output: &dyn Output) -> Result<(), String> {
        self.0.iter().try_for_each(|it| it.apply(module, output))
    }
}

impl Addition {
    fn apply(&self, module: &mut Module, output: &dyn Output) -> Result<(), String> {
        match self {
            Self::Intrinsics(functions, names) => {
                for [old, new] in names {
                    module.rename_function(old, new);
                }
                module.link_locally(functions)
            }
            Self::Library(library) => {
                module.link_locally(library)?;
                output.configure_library(module)
            }
        }
    }
}
