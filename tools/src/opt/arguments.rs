//! The command line of `dialect-opt`.

use super::{
    command_line,
    option_flags::OptionFlags,
    pass_flags::{self, Step},
};
use crate::{
    Failure,
    completions::{Shell, offering},
    output,
};
use clap::{Command, CommandFactory, FromArgMatches, Parser, ValueEnum, value_parser};
use mlir_atomics::{
    Driver, Format, Options, OutputKind,
    internal::{self, OPTIONS, Reporting, Takes, ToolSettings},
};
use std::{ffi::OsString, path::PathBuf};

const EXAMPLES: &str = "\
Examples:
  dialect-opt --convert-atomic-to-air kernel.mlir
      Lower to the air dialect.
  dialect-opt --convert-atomic-to-air --target=metal-3.2 --emit=metallib -o kernel.metallib kernel.mlir
      Write a library for macOS 15 and later.
  dialect-opt --convert-atomic-to-amdgpu --target=gfx942 --emit=obj -o kernel.hsaco kernel.mlir
      Compile to a code object.
  dialect-opt --convert-atomic-to-nvptx --explain --deny=cas-loop --emit=asm kernel.mlir
      Print PTX, say what each atomic became, and refuse loops.
  dialect-opt --inline --convert-atomic-to-x86=target=znver5 --canonicalize=top-down=false host.mlir
      Run upstream's passes with ours, each with its own options. --list-passes shows them all.

Exit status: 0 on success, 1 for an error in the input or with a file, 2 for a wrong call.";

/// Lowers atomics with region bodies, orderings and scopes to Metal AIR, AMDGPU, NVPTX, x86 and AArch64.
#[derive(Parser)]
#[command(name = "dialect-opt", version, after_help = EXAMPLES, args_override_self = true)]
pub struct Arguments {
    /// MLIR text or bytecode, or LLVM IR text or bitcode; `-` is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    pub input: PathBuf,
    /// Where to write; `-` is standard output. A failed run leaves the file as it was
    #[arg(short, value_name = "FILE", default_value = output::STDOUT)]
    pub output: PathBuf,
    /// What to write. All but mlir and bytecode also lower the rest of the module, and need one
    /// target. metallib, msl and msl-body are for Metal
    #[arg(long, value_name = "FORMAT", default_value = "mlir")]
    pub emit: Emit,
    /// LLVM's optimisation level, 0 to 3 [default: none for llvm, 2 for asm, obj and metallib]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = value_parser!(u8).range(0..=3))]
    pub opt_level: Option<u8>,
    /// Print the names that --target takes
    #[arg(long)]
    pub list_targets: bool,
    /// Print every pass and pipeline with its options. Upstream's are flags too, as in mlir-opt
    #[arg(long, conflicts_with = "output")]
    pub list_passes: bool,
    /// Print a script that completes this command's words in a shell
    #[arg(long, value_name = "SHELL")]
    pub completions: Option<Shell>,
    /// Print what each operation becomes on the --target, as Markdown
    #[arg(long, requires = "target")]
    pub support_matrix: bool,
    /// Print as JSON what one operation becomes on the --target, such as 'fadd f32 scope=system'
    #[arg(long, value_name = "QUERY", requires = "target")]
    pub plan: Option<String>,
    /// How errors, warnings and remarks go to standard error; json is one object a line
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub diagnostics: Diagnostics,
    /// What diagnostics call standard input
    #[arg(long, value_name = "NAME", default_value = "<stdin>")]
    pub stdin_name: OsString,
    #[command(flatten)]
    pub options: OptionFlags,
    #[command(flatten)]
    pub mlir: MlirFlags,
    #[arg(skip)]
    steps: Vec<Step>,
}

/// The flags that `mlir-opt` has too.
#[derive(clap::Args)]
#[command(next_help_heading = "As in mlir-opt")]
pub struct MlirFlags {
    /// Treat the parts between `// -----` lines as separate inputs
    #[arg(long)]
    pub split_input_file: bool,
    /// Check diagnostics against the input's expected-error and expected-remark comments
    #[arg(long)]
    pub verify_diagnostics: bool,
    /// Accept ops of unknown dialects, and leave them as they are
    #[arg(long)]
    pub allow_unregistered_dialect: bool,
    /// Print the IR to standard error after each pass
    #[arg(long)]
    pub mlir_print_ir_after_all: bool,
    /// Print ops in the generic syntax
    #[arg(long)]
    pub mlir_print_op_generic: bool,
    /// Print locations
    #[arg(long)]
    pub mlir_print_debuginfo: bool,
    /// Use one thread
    #[arg(long)]
    pub mlir_disable_threading: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Diagnostics {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Emit {
    Mlir,
    Bytecode,
    Llvm,
    Asm,
    Obj,
    Metallib,
    Msl,
    MslBody,
}

impl Emit {
    fn kind(self) -> OutputKind {
        match self {
            Self::Mlir => OutputKind::Mlir,
            Self::Bytecode => OutputKind::Bytecode,
            Self::Llvm => OutputKind::Code(Format::Llvm),
            Self::Asm => OutputKind::Code(Format::Asm),
            Self::Obj => OutputKind::Code(Format::Obj),
            Self::Metallib => OutputKind::Code(Format::Metallib),
            Self::Msl => OutputKind::Code(Format::Msl),
            Self::MslBody => OutputKind::Code(Format::MslBody),
        }
    }

    fn is_binary(self) -> bool {
        matches!(self, Self::Bytecode | Self::Obj | Self::Metallib)
    }
}

impl MlirFlags {
    pub fn tool_settings(&self, diagnostics: Diagnostics) -> ToolSettings {
        ToolSettings {
            reporting: match diagnostics {
                _ if self.verify_diagnostics => Reporting::Verified,
                Diagnostics::Text => Reporting::Printed,
                Diagnostics::Json => Reporting::ToContext,
            },
            allows_unregistered_dialects: self.allow_unregistered_dialect,
            prints_after_each_pass: self.mlir_print_ir_after_all,
            prints_generic_ops: self.mlir_print_op_generic,
            prints_locations: self.mlir_print_debuginfo,
            uses_one_thread: self.mlir_disable_threading,
            leaks_module: !self.split_input_file,
        }
    }
}

impl Arguments {
    /// May exit, as [`command_line::read`] does.
    pub fn from_command_line() -> Result<Self, Failure> {
        let (matches, steps) = command_line::read(Self::command_with_passes)?;
        let mut arguments = Self::from_arg_matches(&matches).map_err(Failure::usage)?;
        arguments.steps = steps;
        if arguments.mlir.split_input_file && arguments.emit.is_binary() {
            return Err(Failure::usage(
                "--split-input-file joins its outputs as text, so it needs --emit=mlir, llvm, asm or msl",
            ));
        }
        if arguments.mlir.verify_diagnostics && arguments.diagnostics == Diagnostics::Json {
            return Err(Failure::usage(
                "--verify-diagnostics reports as text, so drop --diagnostics=json",
            ));
        }
        Ok(arguments)
    }

    fn command_with_passes() -> Command {
        Self::command().args(pass_flags::ours())
    }

    /// The command with every flag and value that a shell may offer.
    pub fn command_to_complete() -> Command {
        let mut command = Self::command_with_passes();
        for option in OPTIONS {
            let offer = |flag| offering(flag, (option.choices)());
            command = command.mut_arg(option.name, |flag| match option.takes {
                Takes::Nothing | Takes::File => flag,
                Takes::One(_) => offer(flag),
                Takes::List(_) | Takes::GrowingList(_) => offer(flag).value_delimiter(','),
            });
        }
        pass_flags::with_all_upstream(command).mut_args(pass_flags::without_options)
    }

    pub fn driver(&self, options: Options) -> Result<Driver, Failure> {
        let target = internal::target_of(&options);
        let mut driver = Driver::new(options).output(self.emit.kind());
        for step in &self.steps {
            driver = step.add_to(driver, target.as_ref())?;
        }
        if let Some(level) = self.opt_level {
            driver = driver.opt_level(level);
        }
        driver.check_settings().map_err(Failure::usage)?;
        Ok(driver)
    }
}
