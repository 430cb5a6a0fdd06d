//! Checks, before any pass, that a driver's passes, target and output can work on a module.

use super::{Driver, session::Stop};
use crate::{Format, OptionError, Pass, Target};
use mlir_atomics_conversions::import::{julia, llvm};
use mlir_atomics_ir::{Op, Type};

pub struct Preflight {
    format: Option<Format>,
    /// The `convert-atomic-to-X` passes of the run.
    conversions: Vec<Pass>,
    imports: bool,
    /// Whether `--deny=order-dependent` is given, and no pass of the run checks it.
    drops_order_check: bool,
    /// The `target` option, or else the default of the run's only conversion.
    pub target: Option<Target>,
}

impl Preflight {
    pub fn new(driver: &Driver) -> Self {
        let conversions: Vec<_> = (Pass::ALL.iter().copied())
            .filter(|&pass| driver.runs(pass) && pass.default_target().is_some())
            .collect();
        let target = (driver.options.given_target()).or_else(|| match conversions[..] {
            [only] => only.default_target(),
            _ => None,
        });
        let judges = [
            Pass::ConvertAtomicToMem,
            Pass::CombineUpdates,
            Pass::LegalizeMem,
        ];
        let checks_order = !conversions.is_empty() || judges.iter().any(|&it| driver.runs(it));
        Self {
            drops_order_check: driver.options.settings.deny_order_dependent && !checks_order,
            format: driver.output.format(),
            imports: !conversions.is_empty() || driver.runs(Pass::ImportAtomics),
            conversions,
            target,
        }
    }

    pub fn check(&self, module: Op) -> Result<(), Stop> {
        if let Some(problem) = self.problem_with_target()
            && module.collect(names_a_target).is_empty()
        {
            return Err(Stop::WrongCall(OptionError(problem)));
        }
        if self.drops_order_check {
            let problem = "--deny=order-dependent is checked by no pass of this run; \
                           add --import-atomics --convert-atomic-to-mem";
            return Err(Stop::WrongCall(OptionError(problem.into())));
        }
        if self.format.is_none() {
            return Ok(());
        }
        if let Some(cast) = module.collect(changes_width).first() {
            let message = "'llvm.bitcast' needs two types of the same width";
            cast.location().emit_error(message);
            return Err(Stop::Reported);
        }
        if self.imports {
            return Ok(());
        }
        // Later, these could not be told from the LLVM atomics that we make ourselves.
        let unlowered = module.collect(|op| llvm::is_atomic(op) || julia::is_atomic(op));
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
            Err(Stop::Reported)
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
        target.0.check_format(self.format?).err()
    }

    fn conversion_for_target(&self) -> Option<Pass> {
        let target = self.target.as_ref()?;
        (Pass::ALL.iter().copied())
            .find(|pass| pass.default_target().is_some() && pass.takes(target))
    }
}

/// MLIR's verifier lets such a cast pass, and LLVM's does not say where it is.
fn changes_width(op: Op) -> bool {
    let width = |ty: Type| ty.int_width().or_else(|| ty.float_width());
    op.name() == "llvm.bitcast"
        && (width(op.operand(0).ty()).zip(width(op.result(0).ty())))
            .is_some_and(|(from, to)| from != to)
}

fn names_a_target(op: Op) -> bool {
    op.has("mem.target") || op.name() == "gpu.module" && op.has("targets")
}
