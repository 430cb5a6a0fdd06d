//! Takes one piece of input through the passes to its output.

use super::{
    arguments::{Arguments, Emit, MlirFlags},
    intent::Intent,
};
use crate::{
    Failure,
    glue::{self, Source},
    input::Input,
    language::Language,
};
use mlir_atomics::{
    Options,
    internal::{self, Outlined},
    melior::{
        Context,
        ir::{Module, operation::OperationPrintingFlags},
        pass::{PassIrPrintingOptions, PassManager},
    },
};
use mlir_atomics_ir::{Op, Reported};
use std::mem;

pub struct Driver<'a> {
    context: &'a Context,
    arguments: &'a Arguments,
    intent: Intent,
    passes: PassManager<'a>,
    emit_options: Options,
}

impl<'a> Driver<'a> {
    /// Finds what is wrong with the call before any input is read.
    pub fn new(context: &'a Context, arguments: &'a Arguments) -> Result<Self, Failure> {
        let mlir = &arguments.mlir;
        context.set_allow_unregistered_dialects(mlir.allow_unregistered_dialect);
        if mlir.mlir_disable_threading || mlir.mlir_print_ir_after_all {
            context.enable_multi_threading(false);
        }
        let mut options = arguments.lowering.options()?;
        let passes = glue::module_pass_manager(context);
        for step in &arguments.steps {
            step.add_to(&passes, &options)?;
        }
        if mlir.mlir_print_ir_after_all {
            passes.enable_ir_printing(&PassIrPrintingOptions {
                before_all: false,
                after_all: true,
                module_scope: false,
                on_change: false,
                on_failure: false,
                flags: printing_flags(mlir),
                tree_printing_path: Default::default(),
            });
        }
        let intent = Intent::new(arguments)?;
        if let Some(target) = &intent.target {
            options
                .set("target", &target.to_string())
                .map_err(Failure::usage)?;
        }
        Ok(Self {
            context,
            arguments,
            intent,
            passes,
            emit_options: options,
        })
    }

    /// The output for one piece. It is empty after an error that the piece expects.
    pub fn process(&self, input: &Input, piece: &[u8]) -> Result<Vec<u8>, Failure> {
        let mlir = &self.arguments.mlir;
        let (name, language) = (input.name(), input.language());
        let quotable = if language == Language::LlvmBitcode {
            &[]
        } else {
            piece
        };
        let source = Source::new(self.context, name, quotable, mlir.verify_diagnostics);
        let (mut module, outlined) = match language {
            Language::Mlir => (source.parse(), None),
            _ => (self.read_llvm(name, piece))
                .map_or((None, None), |(module, outlined)| (Some(module), outlined)),
        };
        let outcome = match &mut module {
            Some(module) => self.lower(module, outlined),
            None => Err(Failure::Reported),
        };
        if !mlir.split_input_file {
            // The process ends next, which frees it faster.
            mem::forget(module);
        }
        match (outcome, source.met_expectations()) {
            (Err(Failure::Reported), true) if mlir.verify_diagnostics => Ok(Vec::new()),
            (Ok(_), false) => Err(Failure::Reported),
            (outcome, _) => outcome,
        }
    }

    /// When code is emitted, only the atomics go through MLIR, which would lose parts of the rest.
    fn read_llvm(
        &self,
        name: &[u8],
        bytes: &[u8],
    ) -> Result<(Module<'a>, Option<Outlined<'a>>), Reported> {
        let input = internal::Input::parse(self.context, name, bytes)?;
        if self.arguments.emit.code().is_none() {
            return Ok((input.import()?, None));
        }
        let (outlined, helpers) = input.outline()?;
        Ok((helpers, Some(outlined)))
    }

    fn lower(&self, module: &mut Module, outlined: Option<Outlined>) -> Result<Vec<u8>, Failure> {
        let arguments = self.arguments;
        let checked = match self.intent.check(Op::of_module(module)) {
            // The audit still says what stock LLVM makes of atomics that no pass lowers.
            Err(Failure::Reported) if arguments.lowering.audit => Err(Failure::Reported),
            checked => Ok(checked?),
        };
        self.passes.run(module).map_err(|_| Failure::Reported)?;
        let output = match arguments.emit.code() {
            Some(format) => {
                let (level, options) = (arguments.opt_level, &self.emit_options);
                internal::emit_with(Op::of_module(module), outlined, format, level, options).ok()
            }
            None if arguments.emit == Emit::Bytecode => glue::bytecode(module),
            None => Some(glue::text(module, &printing_flags(&arguments.mlir))),
        };
        checked.and(output.ok_or(Failure::Reported))
    }
}

fn printing_flags(mlir: &MlirFlags) -> OperationPrintingFlags {
    let flags = OperationPrintingFlags::new().enable_debug_info(mlir.mlir_print_debuginfo, false);
    match mlir.mlir_print_op_generic {
        true => flags.print_generic_operation_form(),
        false => flags,
    }
}
