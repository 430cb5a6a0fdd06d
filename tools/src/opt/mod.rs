//! `dialect-opt`: reads a module, runs passes, and writes MLIR or code.

mod arguments;
mod command_line;
mod json;
mod option_flags;
mod pass_flags;
mod query;
mod registry_glue;

use crate::{
    Failure, completions,
    input::{InputFile, SPLIT_MARKER, pieces},
    output,
    process_glue::exit,
};
use arguments::{Arguments, Diagnostics};
use mlir_atomics::{
    Target,
    internal::{self, Session, Stop},
};
use std::{mem::ManuallyDrop, path::Path};

/// Does what the command line says.
pub fn main() -> Result<(), Failure> {
    match Arguments::from_command_line().and_then(|arguments| run(&arguments)) {
        Err(failure) if command_line::asks_for_json() => {
            json::report_failure(&failure);
            exit(failure.status())
        }
        outcome => outcome,
    }
}

fn run(arguments: &Arguments) -> Result<(), Failure> {
    if arguments.list_targets {
        let names = Target::names().join("\n") + "\n";
        return output::write(&arguments.output, names.as_bytes());
    }
    if arguments.list_passes {
        registry_glue::print_all();
        return Ok(());
    }
    if let Some(shell) = arguments.completions {
        let script = completions::script(shell, Arguments::command_to_complete());
        return output::write(&arguments.output, &script);
    }
    let options = arguments.options.parse()?;
    let driver = arguments.driver(options.clone())?;
    if arguments.support_matrix
        && let Some(target) = internal::target_of(&options)
    {
        let matrix = mlir_atomics::support_matrix(&target, &options);
        return output::write(&arguments.output, matrix.as_bytes());
    }
    if let Some((words, target)) = arguments.plan.as_ref().zip(internal::target_of(&options)) {
        let plan = mlir_atomics::plan(query::parse(words)?, &target, &options)
            .map_err(|refusal| Failure::Described(format!("error: {refusal}")))?;
        return output::write(&arguments.output, json::plan(&plan).as_bytes());
    }
    // The process ends next, which frees them faster.
    let context = ManuallyDrop::new(mlir_atomics::context());
    let settings = arguments.mlir.tool_settings(arguments.diagnostics);
    let session = Session::new(&context, &driver, settings);
    let session = ManuallyDrop::new(session.map_err(Failure::usage)?);
    let file = InputFile::read(&arguments.input, &arguments.stdin_name)?;
    let input = file.checked()?;

    let mut outputs = Vec::new();
    let mut has_failed = false;
    for piece in pieces(&input, arguments.mlir.split_input_file) {
        let process = || session.process(&input, &piece);
        let outcome = match arguments.diagnostics {
            Diagnostics::Text => process(),
            Diagnostics::Json => {
                let (outcome, diagnostics) = internal::capture(&context, process);
                diagnostics.iter().for_each(json::report);
                outcome
            }
        };
        outputs.push(match outcome {
            Ok(output) => output,
            Err(Stop::WrongCall(cause)) => return Err(Failure::usage(cause)),
            Err(Stop::Reported) => {
                has_failed = true;
                Vec::new()
            }
        });
    }
    // As with mlir-opt, a pipe gets the pieces that worked.
    if !has_failed || arguments.output == Path::new(output::STDOUT) {
        let separator = [SPLIT_MARKER, b"\n"].concat();
        output::write(&arguments.output, &outputs.join(&separator[..]))?;
    }
    if has_failed {
        Err(Failure::Reported)
    } else {
        Ok(())
    }
}
