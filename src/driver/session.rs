//! A driver at work in one context: takes each piece of input through the passes to its output.

use super::{
    Driver, OutputKind, Step,
    input::Input,
    language::Language,
    preflight::Preflight,
    source::{self, Reporting, Source},
};
use crate::{
    OptionError, Options, add_pipeline, diagnostic::catching_panics, emit::emit_with,
    pass::add_registered,
};
use melior::{
    Context,
    ir::{Module, operation::OperationPrintingFlags},
    pass::{PassIrPrintingOptions, PassManager},
};
use mlir_atomics_conversions::import::import_unrepresentable;
use mlir_atomics_ir::{Location, Op, Reported};
use mlir_atomics_llvm::input::{self as llvm, Outlined};
use std::mem;

/// What only a command-line tool changes.
#[derive(Clone, Copy, Default)]
#[allow(missing_docs)]
pub struct ToolSettings {
    pub reporting: Reporting,
    pub allows_unregistered_dialects: bool,
    pub prints_after_each_pass: bool,
    pub prints_generic_ops: bool,
    pub prints_locations: bool,
    pub uses_one_thread: bool,
    /// For a process that ends next, which frees the module faster.
    pub leaks_module: bool,
}

impl ToolSettings {
    fn printing_flags(&self) -> OperationPrintingFlags {
        let flags = OperationPrintingFlags::new().enable_debug_info(self.prints_locations, false);
        match self.prints_generic_ops {
            true => flags.print_generic_operation_form(),
            false => flags,
        }
    }
}

/// Why a piece has no output.
pub enum Stop {
    /// The driver's settings cannot work on it.
    WrongCall(OptionError),
    /// Diagnostics have said what is wrong.
    Reported,
}

impl From<Reported> for Stop {
    fn from(_: Reported) -> Self {
        Self::Reported
    }
}

/// A driver, with its passes built in one context.
pub struct Session<'a> {
    context: &'a Context,
    driver: &'a Driver,
    tool: ToolSettings,
    preflight: Preflight,
    passes: PassManager<'a>,
    emit_options: Options,
}

impl<'a> Session<'a> {
    /// Finds what is wrong with the call before any input is read.
    pub fn new(
        context: &'a Context,
        driver: &'a Driver,
        tool: ToolSettings,
    ) -> Result<Self, OptionError> {
        driver.check_settings()?;
        context.set_allow_unregistered_dialects(tool.allows_unregistered_dialects);
        if tool.uses_one_thread || tool.prints_after_each_pass {
            context.enable_multi_threading(false);
        }
        let passes = source::module_pass_manager(context);
        for step in &driver.steps {
            let manager = passes.as_operation_pass_manager();
            match step {
                Step::Pipeline(text) => add_pipeline(manager, text, &driver.options)?,
                Step::Registered { name, options } => {
                    add_registered(manager, name, options, &driver.options)?
                }
            }
        }
        if tool.prints_after_each_pass {
            passes.enable_ir_printing(&PassIrPrintingOptions {
                before_all: false,
                after_all: true,
                module_scope: false,
                on_change: false,
                on_failure: false,
                flags: tool.printing_flags(),
                tree_printing_path: Default::default(),
            });
        }
        let (preflight, mut emit_options) = (Preflight::new(driver), driver.options.clone());
        if let Some(target) = &preflight.target {
            emit_options.target(target.clone());
        }
        Ok(Self {
            context,
            driver,
            tool,
            preflight,
            passes,
            emit_options,
        })
    }

    /// The output for `piece`, which is all of `input` or a part of it. It is empty after an error
    /// that the piece expects.
    pub fn process(&self, input: &Input, piece: &[u8]) -> Result<Vec<u8>, Stop> {
        let quotable = match input.language {
            Language::LlvmBitcode => &[],
            Language::Mlir | Language::LlvmText => piece,
        };
        let source = Source::new(self.context, input.name, quotable, self.tool.reporting);
        let name = String::from_utf8_lossy(input.name);
        let start = Location::of(melior::ir::Location::new(self.context, &name, 1, 1));
        let outcome = catching_panics(start, || {
            // Each reader verifies what it gives.
            let (mut module, outlined) = match input.language {
                Language::Mlir => (source.parse().ok_or(Reported)?, None),
                Language::LlvmText | Language::LlvmBitcode => self.read_llvm(input.name, piece)?,
            };
            let outcome = self.lower(&mut module, outlined);
            if self.tool.leaks_module {
                mem::forget(module);
            }
            outcome
        });
        match (outcome, source.met_expectations()) {
            (Err(Stop::Reported), true) if self.tool.reporting == Reporting::Verified => {
                Ok(Vec::new())
            }
            (Ok(_), false) => Err(Stop::Reported),
            (outcome, _) => outcome,
        }
    }

    /// When code is emitted, only the atomics go through MLIR, which would lose parts of the rest.
    fn read_llvm(
        &self,
        name: &[u8],
        bytes: &[u8],
    ) -> Result<(Module<'a>, Option<Outlined<'a>>), Reported> {
        let mut input = llvm::Input::parse(self.context, name, bytes, crate::target::REGISTRY)?;
        let (module, outlined) = match self.driver.output.format() {
            None => (input.import()?, None),
            Some(_) => {
                if self.driver.options.settings.reports_unread_atomics() {
                    input.warn_of_unread_atomics();
                }
                if self.driver.options.settings.deny_order_dependent {
                    input.prepare_order_check()?;
                }
                if !self.driver.steps.is_empty() {
                    input.raise_loops(self.driver.options.settings.reports_kept_loops());
                }
                let (outlined, helpers) = input.outline(crate::target::GROUP_FINDERS)?;
                (helpers, Some(outlined))
            }
        };
        let root = Op::of_module(&module);
        import_unrepresentable(root, &self.driver.options.settings)?;
        root.verify().then_some((module, outlined)).ok_or(Reported)
    }

    fn lower(&self, module: &mut Module, outlined: Option<Outlined>) -> Result<Vec<u8>, Stop> {
        let checked = match self.preflight.check(Op::of_module(module)) {
            // The audit still says what stock LLVM makes of atomics that no pass lowers.
            Err(Stop::Reported) if self.driver.options.settings.audit => Err(Stop::Reported),
            checked => Ok(checked?),
        };
        self.passes.run(module).map_err(|_| Stop::Reported)?;
        let output = match self.driver.output {
            OutputKind::Mlir => Some(source::text(module, &self.tool.printing_flags())),
            OutputKind::Bytecode => source::bytecode(module),
            OutputKind::Code(format) => {
                let (level, options) = (self.driver.opt_level, &self.emit_options);
                emit_with(Op::of_module(module), outlined, format, level, options).ok()
            }
        };
        checked.and(output.ok_or(Stop::Reported))
    }
}
