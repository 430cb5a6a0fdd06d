//! `dialect-opt`: reads a module, runs passes, and writes MLIR or code.

mod arguments;
mod driver;
mod intent;
mod pass_flags;

use crate::{
    Failure,
    input::{Input, SPLIT_MARKER},
    output,
};
use arguments::Arguments;
use driver::Driver;
use mlir_atomics::Target;
use std::{mem::ManuallyDrop, path::Path};

/// Does what the command line says.
pub fn main() -> Result<(), Failure> {
    let arguments = Arguments::from_command_line()?;
    if arguments.list_targets {
        let names = Target::names().join("\n") + "\n";
        return output::write(&arguments.output, names.as_bytes());
    }
    if let (true, Some(target)) = (arguments.support_matrix, &arguments.lowering.target) {
        let target = target.parse().map_err(Failure::usage)?;
        let matrix = mlir_atomics::support_matrix(&target, &arguments.lowering.options()?);
        return output::write(&arguments.output, matrix.as_bytes());
    }
    // The process ends next, which frees them faster.
    let context = ManuallyDrop::new(mlir_atomics::context());
    let driver = ManuallyDrop::new(Driver::new(&context, &arguments)?);
    let input = Input::read(&arguments.input)?;

    let mut outputs = Vec::new();
    let mut has_failed = false;
    for piece in input.pieces(arguments.mlir.split_input_file) {
        outputs.push(match driver.process(&input, &piece) {
            Err(Failure::Reported) => {
                has_failed = true;
                Vec::new()
            }
            outcome => outcome?,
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
