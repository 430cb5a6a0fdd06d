//! The command line of `dialect-opt`.

use super::pass_flags::{self, PassFlag};
use crate::{Failure, output};
use clap::{Command, CommandFactory, FromArgMatches, Parser, ValueEnum, value_parser};
use mlir_atomics::{Format, Options, Pass};
use std::{env, ffi::OsString, path::PathBuf};

const EXAMPLES: &str = "\
Examples:
  dialect-opt --convert-atomic-to-air kernel.mlir
      Lower to the air dialect.
  dialect-opt --convert-atomic-to-amdgpu --target=gfx942 --emit=obj -o kernel.hsaco kernel.mlir
      Compile to a code object.
  dialect-opt --convert-atomic-to-nvptx --explain --deny=cas-loop --emit=asm kernel.mlir
      Print PTX, say what each atomic became, and refuse loops.
  dialect-opt --pass-pipeline='builtin.module(inline,convert-atomic-to-x86,cse)' host.mlir
      Run upstream passes with ours.

Exit status: 0 on success, 1 for an error in the input or with a file, 2 for a wrong call.";

/// Lowers atomics with region bodies, orderings and scopes to Metal AIR, AMDGPU, x86 and NVPTX.
#[derive(Parser)]
#[command(name = "dialect-opt", version, after_help = EXAMPLES, args_override_self = true)]
pub struct Arguments {
    /// MLIR text or bytecode; `-` is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    pub input: PathBuf,
    /// Where to write; `-` is standard output. A failed run leaves the file as it was
    #[arg(short, value_name = "FILE", default_value = output::STDOUT)]
    pub output: PathBuf,
    /// What to write. llvm, asm and obj also lower the rest of the module, and need one target
    #[arg(long, value_name = "FORMAT", default_value = "mlir")]
    pub emit: Emit,
    /// LLVM's optimisation level, 0 to 3 [default: none for llvm, 2 for asm and obj]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = value_parser!(u8).range(0..=3))]
    pub opt_level: Option<u8>,
    /// Print the names that --target takes
    #[arg(long)]
    pub list_targets: bool,
    /// Print what each operation becomes on the --target, as Markdown
    #[arg(long, requires = "target")]
    pub support_matrix: bool,
    #[command(flatten)]
    pub lowering: Lowering,
    #[command(flatten)]
    pub mlir: MlirFlags,
    #[arg(skip)]
    pub steps: Vec<PassFlag>,
}

/// The flags that only set pass options.
#[derive(clap::Args)]
#[command(next_help_heading = "Pass options")]
pub struct Lowering {
    /// The target of code that names none itself, such as metal-4.1, gfx942, x86-64-v3 or sm_90
    #[arg(long)]
    pub target: Option<String>,
    /// Promises for every atomic: reassoc, no_nan, skip_unchanged, float_neighbour, coarse_grained, not_remote
    #[arg(long, value_name = "PROMISES")]
    assume: Vec<String>,
    /// Use no float instruction that may flush subnormals
    #[arg(long)]
    exact_denormals: bool,
    /// Say what each atomic became, by which rule, and which promise would make it faster
    #[arg(long)]
    explain: bool,
    /// With cas-loop, make each atomic that ends as a loop an error
    #[arg(long, value_name = "WHAT")]
    deny: Option<String>,
    /// With --emit=asm or obj, check each atomic in the final code against the mapping table
    #[arg(long)]
    pub audit: bool,
    /// Whether lanes that share an address update it as one: auto, on or off [default: auto]
    #[arg(long, value_name = "MODE")]
    merge_lanes: Option<String>,
    /// The index width of the host's pipeline [default: 64]
    #[arg(long, value_name = "BITS")]
    index_bitwidth: Option<String>,
    /// The ordering of imported memref atomics [default: acq_rel]
    #[arg(long, value_name = "ORDERING")]
    import_ordering: Option<String>,
    /// The scope of imported memref atomics [default: system]
    #[arg(long, value_name = "SCOPE")]
    import_scope: Option<String>,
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
pub enum Emit {
    Mlir,
    Bytecode,
    Llvm,
    Asm,
    Obj,
}

impl Emit {
    /// The format, if it is code and not MLIR.
    pub fn code(self) -> Option<Format> {
        match self {
            Self::Mlir | Self::Bytecode => None,
            Self::Llvm => Some(Format::Llvm),
            Self::Asm => Some(Format::Asm),
            Self::Obj => Some(Format::Obj),
        }
    }
}

impl Arguments {
    /// Exits for `--help`, `--version` and what clap refuses.
    pub fn from_command_line() -> Result<Self, Failure> {
        let command = Self::command().args(pass_flags::flags());
        let words: Vec<_> = env::args_os()
            .map(|word| with_two_dashes(word, &command))
            .collect();
        let matches = command.get_matches_from(words);
        let mut arguments = Self::from_arg_matches(&matches).map_err(Failure::usage)?;
        arguments.steps = pass_flags::in_order(&matches);
        arguments.check()?;
        Ok(arguments)
    }

    fn check(&self) -> Result<(), Failure> {
        if self.opt_level.is_some() && self.emit.code().is_none() {
            return Err(Failure::usage(
                "-O is LLVM's level, so it needs --emit=llvm, asm or obj",
            ));
        }
        if self.lowering.audit && !matches!(self.emit, Emit::Asm | Emit::Obj) {
            return Err(Failure::usage(
                "--audit reads final code, so it needs --emit=asm or obj",
            ));
        }
        if self.lowering.audit
            && self
                .steps
                .iter()
                .any(|step| step.runs(Pass::ConvertTargetToLlvm))
        {
            return Err(Failure::usage(
                "--audit needs the target's ops; drop convert-target-to-llvm, which --emit runs itself",
            ));
        }
        if self.mlir.split_input_file && matches!(self.emit, Emit::Bytecode | Emit::Obj) {
            return Err(Failure::usage(
                "--split-input-file joins its outputs as text, so it needs --emit=mlir, llvm or asm",
            ));
        }
        Ok(())
    }
}

impl Lowering {
    pub fn options(&self) -> Result<Options, Failure> {
        let assume = self.assume.join(",");
        let settings = [
            ("target", self.target.as_deref()),
            ("assume", (!assume.is_empty()).then_some(assume.as_str())),
            ("exact-denormals", self.exact_denormals.then_some("true")),
            ("explain", self.explain.then_some("true")),
            ("audit", self.audit.then_some("true")),
            ("merge-lanes", self.merge_lanes.as_deref()),
            ("deny", self.deny.as_deref()),
            ("index-bitwidth", self.index_bitwidth.as_deref()),
            ("import-ordering", self.import_ordering.as_deref()),
            ("import-scope", self.import_scope.as_deref()),
        ];
        let mut options = Options::default();
        for (name, value) in settings {
            if let Some(value) = value {
                options.set(name, value).map_err(Failure::usage)?;
            }
        }
        Ok(options)
    }
}

/// LLVM's tools take `-flag` for `--flag`, and many test files are written so.
fn with_two_dashes(word: OsString, command: &Command) -> OsString {
    let Some(flag) = word.to_str().and_then(|word| word.strip_prefix('-')) else {
        return word;
    };
    let name = flag.split_once('=').map_or(flag, |(name, _)| name);
    let longs = command.get_arguments().filter_map(clap::Arg::get_long);
    match longs.chain(["help", "version"]).any(|long| long == name) {
        true => format!("--{flag}").into(),
        false => word,
    }
}
