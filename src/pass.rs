//! The passes, and adding them to a pass manager.

use crate::{
    Diagnostic, Error, OptionError, Options, Target, diagnostic::with_verified, pass_callbacks,
    register_passes, target::FAMILIES,
};
use melior::{
    Context,
    ir::Module,
    pass::{OperationPassManager, PassManager},
};
use mlir_atomics_conversions as conversions;
use mlir_atomics_conversions::order_dependent::deny_order_dependent;
use mlir_atomics_conversions::setup::Family;
use mlir_atomics_conversions::setup::Settings;
use mlir_atomics_ir::{Op, Reported};
use mlir_atomics_llvm::lower::convert_target_to_llvm;
use strum::{EnumMessage, IntoStaticStr, VariantArray};

macro_rules! targets {
    ($(#[doc = $help:tt] $pass:ident = $number:literal => $folder:ident, $library:ident, $back_ends:tt;)*) => {
        /// A pass. Each runs on a module or a `gpu.module`, and takes all the [`Options`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, EnumMessage, IntoStaticStr, VariantArray)]
        #[strum(serialize_all = "kebab-case")]
        #[non_exhaustive]
        pub enum Pass {
            /// Turn memref, llvm and Julia atomics into atomic and mem ops
            ImportAtomics,
            /// Fold each atomic.modify into one mem op
            ConvertAtomicToMem,
            /// Rewrite mem ops into those that the target has
            LegalizeMem,
            /// Map legal mem ops to the target's dialect
            ConvertMemToTarget,
            /// Lower the targets' dialects to the llvm dialect
            ConvertTargetToLlvm,
            $(#[doc = $help] $pass = $number,)*
            /// Join a kernel's updates on chip, under the promise reduction; it goes before legalize-mem
            CombineUpdates = 9,
        }
    };
}
include!("../targets/registry.rs");

impl Pass {
    /// Every pass.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// Its name in a pipeline, and as a flag.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// What it does, in one line.
    pub fn description(self) -> &'static str {
        self.get_documentation().unwrap_or_default()
    }

    /// Whether it lowers code that has this target.
    pub fn takes(self, target: &Target) -> bool {
        self.family()
            .is_none_or(|family| family.name == target.0.family().name)
    }

    /// The target that it gives to code that has none.
    pub fn default_target(self) -> Option<Target> {
        self.family()?.default_target.parse().ok()
    }

    fn family(self) -> Option<&'static Family> {
        let name = self.name().strip_prefix("convert-atomic-to-")?;
        FAMILIES.iter().copied().find(|family| family.name == name)
    }

    pub(crate) fn run(self, root: Op, settings: &Settings) -> Result<(), Reported> {
        match self {
            Self::ImportAtomics => conversions::import_atomics(root, settings),
            Self::ConvertAtomicToMem => {
                conversions::convert_atomic_to_mem(root, settings)?;
                deny_order_dependent(root, settings)
            }
            Self::CombineUpdates => {
                deny_order_dependent(root, settings)?;
                conversions::combine_updates(root, settings)
            }
            Self::LegalizeMem => {
                deny_order_dependent(root, settings)?;
                conversions::legalize_mem(root, settings)
            }
            Self::ConvertMemToTarget => conversions::convert_mem_to_target(root, settings),
            Self::ConvertTargetToLlvm => convert_target_to_llvm(root, settings, None),
            _ => {
                let settings = Settings {
                    only: self.family(),
                    ..settings.clone()
                };
                let steps = [
                    Self::ImportAtomics,
                    Self::ConvertAtomicToMem,
                    Self::CombineUpdates,
                    Self::LegalizeMem,
                    Self::ConvertMemToTarget,
                ];
                steps
                    .into_iter()
                    .try_for_each(|step| step.run(root, &settings))
            }
        }
    }
}

/// Runs passes on a module, in order, and gives their remarks.
///
/// ```
/// use mlir_atomics::{Options, Pass, melior::ir::Module};
///
/// let context = mlir_atomics::context();
/// let source = "func.func @f() {\n  mem.fence acquire device\n  return\n}";
/// let mut module = Module::parse(&context, source).unwrap();
/// let mut options = Options::default();
/// options.set("target", "metal-3.0")?;
///
/// let error = mlir_atomics::run(&mut module, &[Pass::ConvertAtomicToAir], &options).unwrap_err();
/// assert_eq!(error.diagnostics[0].position.as_ref().unwrap().1, 2);
/// assert!(error.diagnostics[0].message.contains("fences need MSL 3.2"));
/// # Ok::<(), mlir_atomics::OptionError>(())
/// ```
pub fn run(
    module: &mut Module,
    passes: &[Pass],
    options: &Options,
) -> Result<Vec<Diagnostic>, Error> {
    let step = |context: &Context, module: &mut Module| {
        let manager = PassManager::new(context);
        passes
            .iter()
            .try_for_each(|&pass| add_pass(manager.as_operation_pass_manager(), pass, options))
            .ok()?;
        manager.run(module).ok()
    };
    with_verified(module, step).map(|((), remarks)| remarks)
}

/// Appends a pass to a pass manager.
pub fn add_pass(
    manager: OperationPassManager,
    pass: Pass,
    options: &Options,
) -> Result<(), OptionError> {
    add_pipeline(manager, pass.name(), options)
}

/// Appends a textual pipeline, which may name any registered pass, and may be wrapped in the
/// manager's own anchor. Our passes in it start from `options`.
pub fn add_pipeline(
    manager: OperationPassManager,
    pipeline: &str,
    options: &Options,
) -> Result<(), OptionError> {
    register_passes();
    let whole = manager.to_string();
    let anchor = whole.split('(').next().unwrap_or_default();
    let inner = ["builtin.module", "any", anchor]
        .into_iter()
        .find_map(|anchor| {
            let inner = pipeline
                .trim()
                .strip_prefix(anchor)?
                .trim_start()
                .strip_prefix('(')?;
            inner.strip_suffix(')').filter(|inner| is_balanced(inner))
        });
    pass_callbacks::add_pipeline(manager, inner.unwrap_or(pipeline), options.to_text())
        .map_err(OptionError)
}

/// Appends what `mlir-opt --name=own_options` runs. Our passes start from `options`.
pub(crate) fn add_registered(
    manager: OperationPassManager,
    name: &str,
    own_options: &str,
    options: &Options,
) -> Result<(), OptionError> {
    register_passes();
    pass_callbacks::add_registered(manager, name, own_options, options.to_text()).map_err(|cause| {
        // A pipeline prints its own reason.
        let cause = match cause.trim_start_matches("<Pass-Options-Parser>: ") {
            "" => "it does not take these options",
            cause => cause,
        };
        OptionError(format!(
            "--{name}='{own_options}': {cause}; --list-passes shows the options"
        ))
    })
}

/// False for the inside of `a(x), b(y)`.
fn is_balanced(text: &str) -> bool {
    let depth = |depth: usize, character| match character {
        '(' => Some(depth + 1),
        ')' => depth.checked_sub(1),
        _ => Some(depth),
    };
    text.chars().try_fold(0, depth) == Some(0)
}
