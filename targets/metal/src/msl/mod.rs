//! Prints a module as Metal Shading Language source.
//!
//! The module takes the same steps as on its way to AIR, except that it keeps `scf`, as MSL has no
//! `goto`. What is left to print is `scf` and the few ops of the `llvm` dialect.

mod accesses;
mod addresses;
mod atomics;
mod builtins;
mod code;
mod control;
mod floats;
mod functions;
mod globals;
mod integers;
mod kernels;
mod layout;
mod mlx;
mod names;
mod number;
mod pointer;
mod printer;
mod support;
mod vectors;
mod written;

use crate::{Metal, version::dotted};
use functions::{Function, Instance};
use globals::Global;
use kernels::{Kernel, Parameter};
use layout::Layouts;
use mlir_atomics_conversions::analysis::is_local;
use mlir_atomics_ir::{Error, Op, Reported, Type, report_all};
use mlir_atomics_llvm::{
    lower::{gather_code, kernel::signature, lower_code},
    module::{Metadata, NamedMetadata},
    output::{CodeOptions, Format, Output},
};
use names::Names;
use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

/// What the functions of one source file share.
pub struct Source {
    metal: Metal,
    layouts: Layouts,
    names: Names,
    symbols: HashMap<String, Op>,
    globals: HashMap<Op, Global>,
    instances: HashMap<Instance, Rc<Function>>,
    /// The functions whose bodies are being printed.
    unfinished: HashSet<Op>,
    /// The constants and functions printed so far, each after those that it uses.
    definitions: String,
}

/// What lowering forgets of a function.
struct Original {
    name: String,
    inputs: Vec<Type>,
    is_public: bool,
}

pub fn print(metal: Metal, root: Op, options: &CodeOptions) -> Result<String, Reported> {
    let code = gather_code(root, &metal)?;
    let originals = Vec::from_iter(code.children().filter_map(Original::of));
    let metadata = lower_code(code, &metal, options)?;
    let named = |op: Op| Some((op.string_attr("sym_name")?, op));
    let mut source = Source {
        metal,
        layouts: Layouts::new(&metal.platform(), options.index_bitwidth),
        names: Names::default(),
        symbols: code.children().filter_map(named).collect(),
        globals: HashMap::new(),
        instances: HashMap::new(),
        unfinished: HashSet::new(),
        definitions: String::new(),
    };
    let kernels = source.kernels(&metadata, &originals);
    match options.format {
        Format::MslBody => {
            let kernel = only_kernel(root, &kernels)?;
            Ok((source.mlx_kernel(kernel)).map_err(|refusal| refusal.at(kernel.function))?)
        }
        _ => source.whole_file(&kernels, &originals),
    }
}

impl Original {
    fn of(function: Op) -> Option<Self> {
        function.attr("function_type")?;
        function.children().next()?;
        let is_private = function.string_attr("sym_visibility").as_deref() == Some("private");
        Some(Self {
            name: function.string_attr("sym_name")?,
            inputs: signature(function).0,
            is_public: !is_private && !is_local(function),
        })
    }
}

fn only_kernel(root: Op, kernels: &[Kernel]) -> Result<&Kernel, Error> {
    match kernels {
        [kernel] => Ok(kernel),
        [] => Err(root.error(
            "--emit=msl-body prints a kernel's body, but there is no kernel: write a gpu.func kernel",
        )),
        [first, second, ..] => Err(second.function.error(format!(
            "--emit=msl-body prints one kernel's body, but `{}` is a kernel too: \
             give each its own file, or use --emit=msl",
            first.name
        ))),
    }
}

impl Source {
    fn version(&self) -> String {
        dotted(self.metal.msl)
    }

    fn kernels(&mut self, metadata: &NamedMetadata, originals: &[Original]) -> Vec<Kernel> {
        let nodes = metadata.iter().filter(|(list, _)| *list == "air.kernel");
        let (symbols, parameters): (Vec<&str>, Vec<_>) = nodes
            .filter_map(|(_, node)| match &node[..] {
                [
                    Metadata::Function(symbol),
                    _,
                    Metadata::Node(parameters),
                    ..,
                ] => Some((symbol.as_str(), parameters)),
                _ => None,
            })
            .unzip();
        let inputs: HashMap<&str, &[Type]> = (originals
            .iter()
            .map(|it| (it.name.as_str(), &it.inputs[..])))
        .collect();
        let names = self.names.for_kernels(&symbols);
        let kernel = |((symbol, name), parameters): ((&&str, String), &Vec<Metadata>)| Kernel {
            function: self.symbols[*symbol],
            name,
            inputs: inputs[symbol].to_vec(),
            parameters: parameters.iter().filter_map(Parameter::read).collect(),
        };
        symbols
            .iter()
            .zip(names)
            .zip(parameters)
            .map(kernel)
            .collect()
    }

    fn whole_file(
        &mut self,
        kernels: &[Kernel],
        originals: &[Original],
    ) -> Result<String, Reported> {
        let whole_kernel = |kernel: &Kernel| {
            (self.whole_kernel(kernel)).map_err(|refusal| refusal.at(kernel.function))
        };
        let kernel_text = report_all(kernels.iter().map(whole_kernel))?.concat();

        let mut printed: HashSet<Op> = self.instances.keys().map(|instance| instance.0).collect();
        printed.extend(kernels.iter().map(|kernel| kernel.function));
        let export = |original: &Original| match self.symbols.get(&original.name).copied() {
            Some(function) if original.is_public && !printed.contains(&function) => {
                (self.export(function, &original.inputs)).map_err(|refusal| refusal.at(function))
            }
            _ => Ok(()),
        };
        report_all(originals.iter().map(export))?;

        let support = support::needed_by(&[&self.definitions, &kernel_text]);
        Ok(format!(
            "// Compile as MSL {} or later.\n#include <metal_stdlib>\nusing namespace metal;\n\
             {}{support}{}{kernel_text}",
            self.version(),
            support::exact_math(self.metal.msl),
            self.definitions,
        ))
    }
}
