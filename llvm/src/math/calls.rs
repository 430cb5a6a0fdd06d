//! Replaces each inexact op by a linked library's function, the chip's instruction, or our formula.

use super::{
    Formula,
    scalars::{element_count, replace_by_element, widened},
};
use crate::{
    module::Libraries,
    output::{CodeOptions, DeviceMath, Output},
};
use mlir_atomics_conversions::analysis::Symbols;
use mlir_atomics_ir::{Attr, Builder, Error, Op, Reported, Type, Value, types_of};
use std::collections::HashMap;

/// How the names of our own functions start.
pub const FUNCTION_PREFIX: &str = "mlir_atomics_";

/// `code` is the one module that holds every function. This adds functions with `scf` ops to it.
pub fn expand(code: Op, output: &dyn Output, options: &CodeOptions) -> Result<(), Reported> {
    let Some(math) = output.device_math() else {
        return Ok(());
    };
    let mut calls = Calls {
        code,
        math,
        symbols: Symbols::default(),
        own_functions: HashMap::new(),
    };
    Ok(calls.replace_ops(code, options.libraries)?)
}

/// Adds a `func.func` to `module` that gives what `body` makes of its arguments.
pub fn define_function(
    module: Op,
    place: &Builder,
    name: &str,
    inputs: &[Type],
    body: impl FnOnce(&Builder, &[Value]) -> Value,
) -> Op {
    let function = declare_function(module, place, name, inputs);
    let (b, arguments) = place.enter(function.region(0), inputs);
    let result = body(&b, &arguments);
    b.op("func.return").operands(&[result]).build();
    function
}

/// Its result has the type of its first input.
fn declare_function(module: Op, place: &Builder, name: &str, inputs: &[Type]) -> Op {
    let block = module.region(0).entry().expect("a module has a block");
    let ty = place.context().function_type(inputs, &inputs[..1]);
    (Builder::at_end(block, place.location).op("func.func"))
        .string("sym_name", name)
        .string("sym_visibility", "private")
        .attr("function_type", Attr::of_type(ty))
        .regions(1)
        .build()
}

/// The op's name without its dialect, if it may need replacing. Other types are left to upstream.
fn function_name(op: &Op) -> Option<&str> {
    let (("math", name) | ("arith", name @ "remf")) = op.name().split_once('.')? else {
        return None;
    };
    if Formula::of(name).is_none() && !matches!(name, "rsqrt" | "sincos" | "sqrt") {
        return None;
    }
    let (ty, element) = (op.result(0).ty(), op.result(0).ty().element());
    let is_number = element.float().is_some_and(|float| float.bits() <= 64)
        || element.int_width().is_some()
        || element.is_index();
    (is_number && element_count(ty).is_some()).then_some(name)
}

struct Calls {
    code: Op,
    math: &'static DeviceMath,
    symbols: Symbols,
    /// The name of our function for an op and the types of its operands.
    own_functions: HashMap<(String, Vec<Type>), String>,
}

impl Calls {
    fn replace_ops(&mut self, root: Op, libraries: &Libraries) -> Result<(), Error> {
        for op in root.collect(|op| function_name(&op).is_some()) {
            let names = match function_name(&op) {
                Some("sqrt") if libraries.is_empty() => continue,
                Some("sincos") => vec!["sin", "cos"],
                name => Vec::from_iter(name),
            };
            replace_by_element(op, |b, scalars| {
                let result = |name: &&str| self.compute(b, op, name, scalars, libraries);
                names.iter().map(result).collect()
            })?;
        }
        Ok(())
    }

    fn compute(
        &mut self,
        b: &Builder,
        op: Op,
        name: &str,
        scalars: &[Value],
        libraries: &Libraries,
    ) -> Result<Value, Error> {
        let flags = op.attr("fastmath");
        let keywords = flags.map_or(Vec::new(), Attr::keywords);
        let may_approximate = keywords.iter().any(|flag| flag == "afn" || flag == "fast");
        let operands = widened(b, scalars);
        for operands in [scalars, &operands] {
            let names = self.library_names(name, &types_of(operands), may_approximate);
            if let Some(callee) = names.iter().find(|name| libraries.defines(name)) {
                return self.call_library(b, callee, operands);
            }
        }
        let ty = operands[0].ty();
        if let Some(power) = square_or_cube(b, op, operands[0]) {
            return Ok(power);
        }
        let Some(formula) = Formula::of(name) else {
            // LLVM's square root is exact.
            let root = b.op(op.name()).operands(&operands);
            return Ok(root.attr("fastmath", flags).value(ty));
        };
        if ty.float_width() == Some(32) && self.math.accurate_intrinsics.contains(&name) {
            let flags = flags.map(|flags| flags.to_string().replace("#arith.", "#llvm."));
            let flags = flags.map(|text| b.context().parse_attr(&text));
            return Ok((b.op(&format!("llvm.intr.{name}")).operands(&operands))
                .attr("fastmathFlags", flags)
                .value(ty));
        }
        let callee = self.own_function(b, name, formula, &types_of(&operands))?;
        Ok(call(b, &callee, &operands))
    }

    /// What the vendor's library may call the function, best first.
    fn library_names(&self, name: &str, types: &[Type], may_approximate: bool) -> Vec<String> {
        let in_c = match name {
            "fpowi" if types[1].int_width() == Some(32) => "pown",
            "clampf" | "fpowi" | "ipowi" => return Vec::new(),
            "powf" => "pow",
            "remf" => "fmod",
            name => name,
        };
        let names = |float| (self.math.library_names)(in_c, float, may_approximate);
        types[0].float().map_or(Vec::new(), names)
    }

    fn call_library(&self, b: &Builder, callee: &str, operands: &[Value]) -> Result<Value, Error> {
        let (user, types) = (b.parent().unwrap_or(self.code), types_of(operands));
        let ty = Attr::of_type(b.context().function_type(&types, &types[..1]));
        // The input may have declared it already, in either dialect.
        match self.symbols.find(user, callee) {
            Some(declared) if declared.attr("function_type") == Some(ty) => {
                Ok(call(b, callee, operands))
            }
            _ => Ok((self.symbols).call(b, callee, operands, Some(types[0]), |_| ())?[0]),
        }
    }

    /// A formula is built once, and LLVM inlines it where that pays.
    fn own_function(
        &mut self,
        b: &Builder,
        name: &str,
        formula: Formula,
        types: &[Type],
    ) -> Result<String, Error> {
        let key = (name.to_owned(), types.to_vec());
        if let Some(symbol) = self.own_functions.get(&key) {
            return Ok(symbol.clone());
        }
        let mut spelled = Vec::from_iter(types.iter().map(Type::to_string));
        spelled.dedup();
        let mut symbol = format!("{FUNCTION_PREFIX}{name}_{}", spelled.join("_"));
        let user = b.parent().unwrap_or(self.code);
        while self.symbols.find(user, &symbol).is_some() {
            symbol.push('_');
        }
        let body = |b: &Builder, arguments: &[Value]| formula.build(b, arguments);
        let function = define_function(self.code, b, &symbol, types, body);
        let linkage = b.context().parse_attr("#llvm.linkage<internal>");
        function.set_attr("llvm.linkage", linkage);
        self.own_functions.insert(key, symbol.clone());
        // Its accuracy is not to depend on a library.
        self.replace_ops(function, &Libraries::default())?;
        Ok(symbol)
    }
}

/// Norms and activations are full of these, and a general power takes a hundred instructions.
fn square_or_cube(b: &Builder, op: Op, base: Value) -> Option<Value> {
    let constant = || Some(op.operand(1).constant()?.splat_element());
    let exponent = match op.name() {
        "math.powf" => constant()?.as_f64()?,
        "math.fpowi" => constant()?.as_int()? as f64,
        _ => return None,
    };
    let times_base = |power| b.binary("arith.mulf", power, base);
    match exponent {
        2.0 => Some(times_base(base)),
        3.0 => Some(times_base(times_base(base))),
        _ => None,
    }
}

fn call(b: &Builder, callee: &str, operands: &[Value]) -> Value {
    (b.op("func.call").operands(operands))
        .attr("callee", b.context().symbol_attr(callee))
        .value(operands[0].ty())
}
