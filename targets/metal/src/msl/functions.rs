//! Functions other than kernels, and their calls.
//!
//! A function is printed at its first call, so it comes before its callers. MSL's pointers have
//! types, so it is printed once for each list of pointer types that it is called with.

use super::{
    Source,
    code::Purity,
    control::{text_for, variable},
    layout::PartType,
    number::{BYTE, Number},
    pointer::{Pointer, PointerType, Space},
    printer::{KernelVariable, Part, Printed, Printer, Refusal},
};
use mlir_atomics_conversions::analysis::{callee_name, has_body};
use mlir_atomics_ir::{Block, Op, Type, types_of};
use mlir_atomics_llvm::lower::kernel::signature;
use std::{collections::BTreeMap, rc::Rc};

/// The flag by which a helper makes its kernel stop.
const STOPPED: &str = "stopped";

pub struct Function {
    name: String,
    /// For each part of the arguments, whether it is a parameter.
    is_passed: Vec<bool>,
    kernel_variables: BTreeMap<String, KernelVariable>,
}

/// A function, and the types of the pointers among its arguments.
pub type Instance = (Op, Vec<PointerType>);

enum Argument {
    /// A parameter of the type of this value, if the function uses it.
    IfUsed(Part),
    /// A parameter in any case.
    Always(Part),
    /// The value itself.
    Fixed(Part),
}

impl Printer<'_> {
    pub fn call(&mut self, op: Op) -> Printed<Vec<Part>> {
        let name = callee_name(op).ok_or("MSL has no indirect calls: call the function by name")?;
        let definition = self.source.symbols.get(&name).copied();
        let Some(definition) = definition.filter(|&function| has_body(function)) else {
            return match name.strip_prefix("air.") {
                Some(builtin) => self.builtin(builtin, op),
                None => Err(format!("MSL source links nothing, so @{name} needs a body").into()),
            };
        };
        let arguments = self.all_parts(&op.operands())?;
        let function = self.source.instance(definition, &arguments)?;
        let passed = arguments.iter().zip(&function.is_passed);
        let mut texts = Vec::from_iter(passed.filter(|pair| *pair.1).map(|pair| pair.0.text()));
        texts.extend(function.kernel_variables.keys().cloned());
        (self.kernel_variables).extend(function.kernel_variables.clone());

        let types = types_of(&op.results());
        let call = |texts: &[String]| format!("{}({})", function.name, texts.join(", "));
        let results = match self.all_part_types(&types)?[..] {
            [ty] => {
                let type_name = variable(ty, String::new()).type_name();
                vec![variable(
                    ty,
                    self.code.value(&type_name, call(&texts), Purity::Effect),
                )]
            }
            _ => {
                let results = self.declare(&types, None)?;
                texts.extend(results.iter().map(Part::text));
                self.code.statement(call(&texts) + ";");
                results
            }
        };
        if function.kernel_variables.contains_key(STOPPED) {
            let leave = self.early_return.unwrap_or("return;");
            self.code.statement(format!("if ({STOPPED}) {leave}"));
        }
        Ok(results)
    }

    /// Metal has no trap, so the thread ends.
    pub fn leave_kernel(&mut self) {
        if self.early_return.is_some() {
            let flag = KernelVariable {
                declaration: format!("bool {STOPPED} = false;"),
                parameter: format!("thread bool& {STOPPED}"),
            };
            self.kernel_variables.insert(STOPPED.into(), flag);
            self.code.statement(format!("{STOPPED} = true;"));
        }
        self.code.statement(self.early_return.unwrap_or("return;"));
    }
}

pub fn entry_of(function: Op) -> Printed<Block> {
    let entry = function.regions().next().and_then(|body| body.entry());
    entry.ok_or_else(|| "this function has no body".into())
}

impl Source {
    fn instance(&mut self, function: Op, arguments: &[Part]) -> Printed<Rc<Function>> {
        let pointer_type = |part: &Part| match part {
            Part::Pointer(pointer) => Some(pointer.address_type()),
            Part::Number(_) => None,
        };
        let key: Instance = (
            function,
            arguments.iter().filter_map(pointer_type).collect(),
        );
        if let Some(known) = self.instances.get(&key) {
            return Ok(known.clone());
        }
        if !self.unfinished.insert(function) {
            return Err("MSL source has no recursion: write it as a loop".into());
        }
        let arguments = arguments.iter().cloned().map(Argument::IfUsed).collect();
        let defined = self.define(function, arguments);
        self.unfinished.remove(&function);
        let defined = Rc::new(defined.map_err(|refusal| Refusal::Inside(refusal.at(function)))?);
        self.instances.insert(key, defined.clone());
        Ok(defined)
    }

    /// Prints a function for the user's own MSL to call. `inputs` are its types before lowering.
    /// Of a memref it takes the pointer, and then what its type leaves open.
    pub fn export(&mut self, function: Op, inputs: &[Type]) -> Printed {
        let mut types = Vec::new();
        for argument in entry_of(function)?.arguments() {
            types.extend(
                self.layouts
                    .of(argument.ty())?
                    .parts()?
                    .iter()
                    .map(|it| it.1),
            );
        }
        let any = |&ty: &PartType| Argument::Always(variable(ty, String::new()));
        let mut arguments = Vec::from_iter(types.iter().map(any));
        let mut start = 0;
        for &input in inputs {
            if let (Some((strides, offset)), Some(&PartType::Pointer(space))) =
                (input.strides_and_offset(), types.get(start))
            {
                let element = self.layouts.of(input.element())?.element_type();
                let pointer =
                    Pointer::named(PointerType::array(space, element.unwrap_or(BYTE)), "");
                arguments[start] = Argument::Fixed(Pointer::null(space).into());
                arguments[start + 1] = Argument::Always(pointer.into());
                let fields = [offset].into_iter().chain(input.shape()).chain(strides);
                start += 2;
                for field in fields {
                    if let Some(known) = field {
                        let known = Number::constant(self.layouts.index, known as u64);
                        arguments[start] = Argument::Fixed(known.into());
                    }
                    start += 1;
                }
            } else {
                start += self.layouts.of(input)?.part_count as usize;
            }
        }
        self.define(function, arguments).map(drop)
    }

    fn define(&mut self, function: Op, arguments: Vec<Argument>) -> Printed<Function> {
        let mut printer = Printer::new(self);
        let result_types = printer.all_part_types(&signature(function).1)?;
        let (result_type, early_return) = match result_types[..] {
            [ty] => (variable(ty, String::new()).type_name(), "return {};"),
            _ => ("void".into(), "return;"),
        };
        printer.early_return = Some(early_return);
        let mut parameter = |(position, argument): (usize, &Argument)| {
            let name = printer.code.variable(Some(format!("arg{position}")));
            match argument {
                Argument::Fixed(part) => part.clone(),
                Argument::IfUsed(like) | Argument::Always(like) => match like {
                    Part::Number(like) => Number::new(like.ty, name).into(),
                    Part::Pointer(like) => Pointer::named(like.address_type(), name).into(),
                },
            }
        };
        let parts = Vec::from_iter(arguments.iter().enumerate().map(&mut parameter));
        let returned = printer.region(function.region(0), &parts)?;

        let result = |(i, &ty): (usize, &PartType)| variable(ty, format!("result{i}"));
        let mut results = Vec::from_iter(result_types.iter().enumerate().map(result));
        match (&results[..], returned.as_deref()) {
            ([like], Some([value])) => {
                (printer.code).statement(format!("return {};", text_for(like, value)?));
            }
            (_, Some(values)) => printer.assign(&results, values)?,
            (_, None) => {}
        }
        if results.len() == 1 {
            results.clear();
        }
        let (kernel_variables, body) = (printer.kernel_variables, printer.code.render());

        let is_passed = |(argument, part): (&Argument, &Part)| match argument {
            Argument::IfUsed(_) => body.uses(&part.text()),
            Argument::Always(_) => true,
            Argument::Fixed(_) => false,
        };
        let is_passed = Vec::from_iter(arguments.iter().zip(&parts).map(is_passed));
        let (mut parameters, mut type_parameters) = (Vec::new(), Vec::new());
        for (i, part) in parts.iter().enumerate().filter(|&(i, _)| is_passed[i]) {
            parameters.push(match part {
                Part::Pointer(pointer) if pointer.ty.space == Space::Input => {
                    type_parameters.push(format!("typename Input{i}"));
                    format!("Input{i} arg{i}")
                }
                _ => format!("{} arg{i}", part.type_name()),
            });
        }
        parameters.extend(kernel_variables.values().map(|it| it.parameter.clone()));
        parameters.extend(results.iter().map(|result| match result {
            Part::Number(_) => format!("thread {}& {}", result.type_name(), result.text()),
            Part::Pointer(_) => format!("{} thread& {}", result.type_name(), result.text()),
        }));

        let symbol = function.string_attr("sym_name").unwrap_or_default();
        let name = self.names.with_prefix("fn", &symbol);
        let template = match type_parameters.is_empty() {
            true => String::new(),
            false => format!("template <{}>\n", type_parameters.join(", ")),
        };
        let (parameters, body) = (parameters.join(", "), body.text);
        self.definitions +=
            &format!("\n{template}inline {result_type} {name}({parameters}) {{\n{body}}}\n");
        Ok(Function {
            name,
            is_passed,
            kernel_variables,
        })
    }
}
