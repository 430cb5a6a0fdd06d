//! What a call is after, and whether that can work on a given module.

use super::arguments::{Arguments, Emit};
use crate::Failure;
use mlir_atomics::{Pass, Target};
use mlir_atomics_ir::Op;

/// What the flags say when they are read together.
pub struct Intent {
    emit: Emit,
    /// The `convert-atomic-to-X` passes of the run.
    conversions: Vec<Pass>,
    imports: bool,
    /// `--target`, or else the default of the run's only conversion.
    pub target: Option<Target>,
}

impl Intent {
    pub fn new(arguments: &Arguments) -> Result<Self, Failure> {
        let runs = |pass| arguments.steps.iter().any(|step| step.runs(pass));
        let conversions: Vec<_> = (Pass::ALL.iter().copied())
            .filter(|&pass| pass.default_target().is_some() && runs(pass))
            .collect();
        let target = match (&arguments.lowering.target, &conversions[..]) {
            (Some(name), _) => Some(name.parse().map_err(Failure::usage)?),
            (None, [only]) => only.default_target(),
            (None, _) => None,
        };
        Ok(Self {
            emit: arguments.emit,
            imports: !conversions.is_empty() || runs(Pass::ImportAtomics),
            conversions,
            target,
        })
    }

    /// Checks the module as it was read, before any pass.
    pub fn check(&self, module: Op) -> Result<(), Failure> {
        if let Some(problem) = self.problem_with_target()
            && module.collect(names_a_target).is_empty()
        {
            return Err(Failure::Usage(problem));
        }
        if self.emit.code().is_none() || self.imports {
            return Ok(());
        }
        // Later, these could not be told from the LLVM atomics that we make ourselves.
        let unlowered = module.collect(is_llvm_atomic);
        for op in &unlowered {
            let flag = self
                .conversion_for_target()
                .map_or("convert-atomic-to-X", |pass| pass.name());
            let message = format!(
                "'{}' is atomic, and no pass lowered it; add --{flag}",
                op.name()
            );
            op.location().emit_error(&message);
        }
        if unlowered.is_empty() {
            Ok(())
        } else {
            Err(Failure::Reported)
        }
    }

    /// Why the call cannot work on code that names no target of its own.
    fn problem_with_target(&self) -> Option<String> {
        let (target, conversion) = (self.target.as_ref()?, self.conversion_for_target()?);
        if let Some(given) = self.conversions.first()
            && !self.conversions.iter().any(|pass| pass.takes(target))
        {
            let (given, needed) = (given.name(), conversion.name());
            return Some(format!(
                "--{given} does not take --target={target}; use --{needed}"
            ));
        }
        match (conversion, self.emit) {
            (Pass::ConvertAtomicToAir, Emit::Asm | Emit::Obj) => {
                Some("Metal has no assembly or object format here; use --emit=llvm".into())
            }
            (Pass::ConvertAtomicToNvptx, Emit::Obj) => {
                Some("NVPTX has no object format; use --emit=asm, and give the PTX to ptxas".into())
            }
            _ => None,
        }
    }

    fn conversion_for_target(&self) -> Option<Pass> {
        let target = self.target.as_ref()?;
        (Pass::ALL.iter().copied())
            .find(|pass| pass.default_target().is_some() && pass.takes(target))
    }
}

fn names_a_target(op: Op) -> bool {
    op.has("mem.target") || op.name() == "gpu.module" && op.has("targets")
}

fn is_llvm_atomic(op: Op) -> bool {
    const NOT_ATOMIC: i64 = 0;
    match op.name() {
        "llvm.atomicrmw" | "llvm.cmpxchg" | "llvm.fence" => true,
        "llvm.load" | "llvm.store" => op.int_attr("ordering").is_some_and(|it| it != NOT_ATOMIC),
        "llvm.call" => (op.attr("callee").and_then(|callee| callee.as_symbol()))
            .is_some_and(|name| name.starts_with("julia.atomicmodify.")),
        _ => false,
    }
}
