//! The one driver: bytes and options in; bytes and diagnostics out.

pub(crate) mod input;
mod language;
mod limits;
mod preflight;
pub(crate) mod session;
pub(crate) mod source;

use crate::{
    Diagnostic, Error, Format, OptionError, Options, Pass, diagnostic::INTERNAL_ERROR,
    diagnostic_handler::capture,
};
use input::Input;
use mlir_atomics_llvm::output::is_source;
use session::{Session, Stop, ToolSettings};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// MLIR and LLVM recurse over nested IR. Only the pages that they touch cost memory.
pub const STACK_BYTES: usize = 512 << 20;

/// What a [`Driver`] gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutputKind {
    /// The module after the passes, as text.
    #[default]
    Mlir,
    /// The module after the passes, as MLIR bytecode.
    Bytecode,
    /// The code of the whole module, which must have exactly one target.
    Code(Format),
}

impl OutputKind {
    fn format(self) -> Option<Format> {
        match self {
            Self::Code(format) => Some(format),
            Self::Mlir | Self::Bytecode => None,
        }
    }
}

/// The result of [`Driver::compile`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compiled {
    /// The output.
    pub bytes: Vec<u8>,
    /// The remarks, such as those of the `explain` option.
    pub diagnostics: Vec<Diagnostic>,
}

/// Passes that a [`Driver`] runs.
#[derive(Clone, Debug)]
enum Step {
    Pipeline(String),
    /// A pass or a pipeline that MLIR knows by name, and what would stand between its braces.
    Registered {
        name: String,
        options: String,
    },
}

/// Does what `dialect-opt` does, on bytes in memory.
///
/// It holds only settings, so threads may share one.
///
/// ```
/// use mlir_atomics::{Driver, Format, Options, OutputKind, Pass};
///
/// let mut options = Options::default();
/// options.target("sm_80".parse()?).explain(true);
/// let driver = Driver::new(options)
///     .pass(Pass::ConvertAtomicToNvptx)
///     .output(OutputKind::Code(Format::Asm));
///
/// let source = b"define void @add(ptr addrspace(1) %p, i32 %v) {
///   atomicrmw add ptr addrspace(1) %p, i32 %v monotonic
///   ret void
/// }";
/// let compiled = driver.compile("add.ll", source)?;
/// assert!(String::from_utf8(compiled.bytes)?.contains("relaxed.sys.global.add"));
/// assert!(compiled.diagnostics[0].to_string().starts_with("add.ll:2:3: remark"));
///
/// let error = driver.compile("bad.mlir", b"nonsense").unwrap_err();
/// assert!(error.to_string().starts_with("bad.mlir:1:1: error"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Driver {
    options: Options,
    steps: Vec<Step>,
    output: OutputKind,
    opt_level: Option<u8>,
}

impl Driver {
    /// A driver that runs no pass, and gives MLIR text.
    pub fn new(options: Options) -> Self {
        Self {
            options,
            steps: Vec::new(),
            output: OutputKind::default(),
            opt_level: None,
        }
    }

    /// Appends a pass.
    pub fn pass(self, pass: Pass) -> Self {
        self.pipeline(pass.name())
    }

    /// Appends a textual pipeline of our passes and upstream's.
    pub fn pipeline(mut self, pipeline: &str) -> Self {
        self.steps.push(Step::Pipeline(pipeline.into()));
        self
    }

    /// Appends what `mlir-opt --name=options` runs, which is nested if it is for some other op.
    #[doc(hidden)]
    pub fn registered(mut self, name: &str, options: &str) -> Self {
        let (name, options) = (name.into(), options.into());
        self.steps.push(Step::Registered { name, options });
        self
    }

    /// Sets what [`compile`](Self::compile) gives.
    pub fn output(mut self, output: OutputKind) -> Self {
        self.output = output;
        self
    }

    /// Sets LLVM's optimisation level for code, 0 to 3. Without one, LLVM IR is unoptimised, and
    /// assembly and objects are `-O2`.
    pub fn opt_level(mut self, level: u8) -> Self {
        self.opt_level = Some(level);
        self
    }

    /// Reads and verifies MLIR text or bytecode, or LLVM IR text or bitcode, and runs the passes.
    ///
    /// `name` is the file in diagnostics. If it ends in `.mlir` or `.ll`, that says which language
    /// text is in; otherwise the first line does. An error in the driver's own settings has no
    /// position. Each call has its own MLIR context and its own stack.
    pub fn compile(&self, name: &str, bytes: &[u8]) -> Result<Compiled, Error> {
        let compile = || stacker::grow(STACK_BYTES, || self.compile_on_this_stack(name, bytes));
        catch_unwind(AssertUnwindSafe(compile))
            .unwrap_or_else(|_| Err(Diagnostic::error(INTERNAL_ERROR).alone()))
    }

    fn compile_on_this_stack(&self, name: &str, bytes: &[u8]) -> Result<Compiled, Error> {
        let context = crate::context();
        let session = Session::new(&context, self, ToolSettings::default())
            .map_err(|cause| Diagnostic::error(cause).alone())?;
        let input = Input::new(name.as_bytes(), bytes).map_err(Diagnostic::alone)?;
        let (outcome, mut diagnostics) =
            capture(&context, || session.process(&input, input.bytes()));
        match outcome {
            Ok(bytes) => return Ok(Compiled { bytes, diagnostics }),
            Err(Stop::WrongCall(cause)) => diagnostics.push(Diagnostic::error(cause)),
            Err(Stop::Reported) => {}
        }
        Err(Error { diagnostics })
    }

    fn runs(&self, pass: Pass) -> bool {
        let is_separator = |c: char| !c.is_ascii_alphanumeric() && c != '-';
        self.steps.iter().any(|step| match step {
            Step::Pipeline(text) => text.split(is_separator).any(|word| word == pass.name()),
            Step::Registered { name, .. } => name == pass.name(),
        })
    }

    /// Refuses settings that contradict each other.
    #[doc(hidden)]
    pub fn check_settings(&self) -> Result<(), OptionError> {
        use Format::{Asm, Llvm, Metallib, Obj};
        let (format, settings) = (self.output.format(), &self.options.settings);
        let problem = if self.opt_level.is_some() && format.is_none_or(is_source) {
            self.needs_format("-O", "is LLVM's level", &[Llvm, Asm, Obj, Metallib])
        } else if matches!(self.opt_level, Some(4..)) {
            "the optimisation levels are 0 to 3".into()
        } else if settings.audit && !matches!(format, Some(Asm | Obj)) {
            self.needs_format("--audit", "reads final code", &[Asm, Obj])
        } else if settings.audit && self.runs(Pass::ConvertTargetToLlvm) {
            "--audit needs the target's ops; drop convert-target-to-llvm, which --emit runs itself"
                .into()
        } else if !settings.link.is_empty() && format.is_none() {
            self.needs_format(
                "--link",
                "joins LLVM bitcode to the code",
                &[Llvm, Asm, Obj],
            )
        } else {
            return Ok(());
        };
        Err(OptionError(problem))
    }

    /// Names those of the formats that the target has.
    fn needs_format(&self, flag: &str, does: &str, formats: &[Format]) -> String {
        let target = preflight::Preflight::new(self).target;
        let works = |format| (target.iter()).all(|it| it.0.check_format(format).is_ok());
        let formats = formats.iter().filter(|&&format| works(format));
        let names = Vec::from_iter(formats.map(|format| format!("{format:?}").to_lowercase()));
        match &names[..] {
            [] => format!("{flag} {does}, which we do not make for this target; drop {flag}"),
            [only] => format!("{flag} {does}, so it needs --emit={only}"),
            [some @ .., last] => {
                format!(
                    "{flag} {does}, so it needs --emit={} or {last}",
                    some.join(", ")
                )
            }
        }
    }
}
