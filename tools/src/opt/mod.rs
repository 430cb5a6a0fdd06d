//! `dialect-opt`: reads a module, runs passes, and writes MLIR or code.

mod arguments;
mod option_flags;
mod pass_flags;

use crate::{
    Failure,
    input::{InputFile, SPLIT_MARKER, pieces},
    output,
};
use arguments::Arguments;
use mlir_atomics::{
    Target,
    internal::{self, Session, Stop},
};
use std::{mem::ManuallyDrop, path::Path};

/// Does what the command line says.
pub fn main() -> Result<(), Failure> {
    let arguments = Arguments::from_command_line()?;
    if arguments.list_targets {
        let names = Target::names().join("\n") + "\n";
        return output::write(&arguments.output, names.as_bytes());
    }
    let options = arguments.options.parse()?;
    let driver = arguments.driver(options.clone())?;
    if arguments.support_matrix
        && let Some(target) = internal::target_of(&options)
    {
        let matrix = mlir_atomics::support_matrix(&target, &options);
        return output::write(&arguments.output, matrix.as_bytes());
    }
    // The process ends next, which frees them faster.
    let context = ManuallyDrop::new(mlir_atomics::context());
    let session = Session::new(&context, &driver, arguments.mlir.tool_settings());
    let session = ManuallyDrop::new(session.map_err(Failure::usage)?);
    let file = InputFile::read(&arguments.input)?;
    let input = file.checked()?;

    let mut outputs = Vec::new();
    let mut has_failed = false;
    for piece in pieces(&input, arguments.mlir.split_input_file) {
        outputs.push(match session.process(&input, &piece) {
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
