//! Finds the op or instruction that an error of LLVM's is about.
//!
//! LLVM says why it cannot compile a module, but not where. So after a failure we compile ever
//! shorter beginnings of the module, to find the part at which the failure starts.

use crate::module::{Module, NamedMetadata, translate_tags};
use mlir_atomics_dialects::internal;
use mlir_atomics_ir::{Error, Location, Op, Reported};
use std::collections::HashMap;

/// What an LLVM module was made from: enough to make it again, and to place each of its parts.
pub struct Provenance {
    whole: Location,
    source: Source,
}

enum Source {
    Mlir {
        code: Op,
        metadata: NamedMetadata,
    },
    Llvm {
        bitcode: Vec<u8>,
        places: Vec<Location>,
    },
}

impl Provenance {
    /// Translates `code`, which holds only the `llvm` dialect and intrinsics, and must outlive this.
    pub(crate) fn translate(code: Op, metadata: NamedMetadata) -> Result<(Module, Self), Reported> {
        let module = translate(code, &metadata)?;
        let (whole, source) = (code.location(), Source::Mlir { code, metadata });
        Ok((module, Self { whole, source }))
    }

    /// `places` has one for each part of the module.
    pub(crate) fn of_input(module: &Module, places: Vec<Location>, whole: Location) -> Self {
        let bitcode = module.to_bitcode();
        let source = Source::Llvm { bitcode, places };
        Self { whole, source }
    }

    /// Places `message`, with which `step` failed on the module.
    pub fn locate<T>(&self, message: String, step: impl Fn(Module) -> Result<T, String>) -> Error {
        let fails_with_first = |count| {
            let Some(mut module) = self.remake() else {
                return false;
            };
            module.keep_first_parts(count).is_ok()
                && step(module).is_err_and(|other| opening(&other) == opening(&message))
        };
        let mut location = self.whole;
        if !fails_with_first(0) {
            let places = self.places();
            let counts = Vec::from_iter(1..places.len());
            let culprit = counts.partition_point(|&count| !fails_with_first(count));
            location = places.get(culprit).copied().unwrap_or(location);
        }
        Error { location, message }
    }

    /// Refuses a module that was written for `own`, if `target` lays out any of its data otherwise.
    pub(crate) fn check_layout(
        &self,
        module: &Module,
        own: &str,
        target: &str,
    ) -> Result<(), Error> {
        let Some((part, message)) = module.layout_conflict(own, target) else {
            return Ok(());
        };
        let location = self.places().get(part).copied().unwrap_or(self.whole);
        Err(Error { location, message })
    }

    fn remake(&self) -> Option<Module> {
        match &self.source {
            Source::Mlir { code, metadata } => translate(*code, metadata).ok(),
            Source::Llvm { bitcode, .. } => Module::from_bitcode(bitcode),
        }
    }

    fn places(&self) -> Vec<Location> {
        let code = match &self.source {
            Source::Llvm { places, .. } => return places.clone(),
            Source::Mlir { code, .. } => *code,
        };
        translate_tags(code.context());
        let ops = code.collect(|op| op != code);
        for (number, op) in (0..).zip(&ops) {
            op.set_attr(internal::PLACE, code.context().int_attr(64, number));
        }
        let numbered = self.remake();
        ops.iter().for_each(|op| op.remove_attr(internal::PLACE));

        let named = |op: Op| Some((op.string_attr("sym_name")?, op));
        let symbols: HashMap<String, Op> = code.children().filter_map(named).collect();
        let parts = numbered.as_ref().map_or(Vec::new(), Module::parts);
        let sources = parts.iter().map(|part| match part.place {
            Some(number) => ops.get(number),
            None => symbols.get(&part.symbol.name()),
        });
        Vec::from_iter(sources.map(|op| op.map_or(self.whole, |op| op.location())))
    }
}

fn translate(code: Op, metadata: &NamedMetadata) -> Result<Module, Reported> {
    let translated = Module::translate(code).map_err(|reason| code.error(reason))?;
    let mut module = translated.ok_or(Reported)?;
    for (name, node) in metadata {
        module.add_metadata(name, node);
    }
    Ok(module)
}

/// What stays the same of a message when other code is gone, and values are numbered anew.
fn opening(message: &str) -> &str {
    let mut pieces = message.split(|c: char| c.is_ascii_digit() || c == '\n');
    pieces.next().unwrap_or_default()
}
