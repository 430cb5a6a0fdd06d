//! Constant arrays, which stand at file scope, and threadgroup arrays, which a kernel declares.

use super::{
    addresses::Storage,
    number::{Number, NumberType, float_literal},
    pointer::{Pointer, PointerType, Space},
    printer::{KernelVariable, Printed, Printer, Refusal},
    vectors::constant_bits,
};
use mlir_atomics_ir::{Attr, Op};

/// The most numbers in a constant array. A splat of any size is short in MLIR, but not here.
const MAX_CONSTANTS: u64 = 1 << 22;
const CONSTANTS_PER_LINE: usize = 8;

#[derive(Clone)]
pub struct Global {
    name: String,
    ty: PointerType,
    /// For threadgroup memory.
    variable: Option<KernelVariable>,
}

impl Printer<'_> {
    /// The address that an `llvm.mlir.addressof` gives.
    pub fn global(&mut self, op: Op) -> Printed<Pointer> {
        let symbol = op.attr("global_name").and_then(Attr::as_symbol);
        let symbol = symbol.unwrap_or_default();
        let definition = self.source.symbols.get(&symbol).copied();
        let definition = definition.filter(|op| op.name() == "llvm.mlir.global");
        let definition = definition.ok_or("MSL has no pointers to functions: call it by name")?;
        let global = match self.source.globals.get(&definition) {
            Some(global) => global.clone(),
            None => {
                let defined = self.define_global(&symbol, definition);
                let global = defined.map_err(|refusal| Refusal::Inside(refusal.at(definition)))?;
                self.source.globals.insert(definition, global.clone());
                global
            }
        };
        (self.kernel_variables).extend(global.variable.map(|it| (global.name.clone(), it)));
        Ok(Pointer::named(global.ty, global.name))
    }

    fn define_global(&mut self, symbol: &str, op: Op) -> Printed<Global> {
        let ty = op.attr("global_type").and_then(Attr::as_type);
        let layout = self
            .source
            .layouts
            .of(ty.ok_or("this global has no type")?)?;
        let mut storage = Storage::new(&layout, 1, op);
        let name = self.source.names.with_prefix("g", symbol);
        let space = op.int_attr("addr_space").unwrap_or(0) as u32;
        let is_undefined = |op: Op| {
            matches!(
                op.name(),
                "llvm.mlir.undef" | "llvm.mlir.poison" | "llvm.return"
            )
        };
        if self.source.layouts.space(space)? == Space::Threadgroup {
            if op.has("value") || !op.children().all(is_undefined) {
                return Err(
                    "Metal never initialises threadgroup memory: store the values in the \
                     kernel, before a barrier"
                        .into(),
                );
            }
            if layout.size == 0 {
                return Err(
                    "MSL has no threadgroup array without a size: give it one, or use \
                     gpu.dynamic_shared_memory"
                        .into(),
                );
            }
            let ty = PointerType::array(Space::Threadgroup, storage.element);
            let variable = Some(KernelVariable {
                declaration: format!("threadgroup {};", storage.declaration(&name)),
                parameter: format!("{} {name}", ty.name()),
            });
            return Ok(Global { name, ty, variable });
        }

        if !op.has("constant") {
            return Err("Metal has no mutable globals: pass the memory to the kernel".into());
        }
        let is_simple = layout.element_type().is_some() && storage.length <= MAX_CONSTANTS;
        let value = op.attr("value").filter(|_| is_simple);
        let bits = value.and_then(|value| constant_bits(value, layout.part_count as usize));
        let bits = bits.ok_or(format!(
            "MSL source needs a constant's value as a dense attribute of at most {MAX_CONSTANTS} \
             numbers: give it one, or pass the data in a buffer"
        ))?;
        // `as_type` makes no constant expression, so floats without a literal go as their bits.
        let element = storage.element;
        if bits
            .iter()
            .any(|&bits| float_literal(element, bits).is_none())
        {
            storage.element = NumberType::Int(element.width());
        }
        let mut values = vec![0; storage.length as usize];
        for ((offset, _), bits) in layout.all_parts().into_iter().zip(bits) {
            values[(offset / element.size()) as usize] = bits;
        }
        let literal = |&bits: &u64| match storage.element {
            NumberType::Int(..=16) => format!("{bits},"),
            ty => Number::constant(ty, bits).text + ",",
        };
        let line = |values: &[u64]| Vec::from_iter(values.iter().map(literal)).join(" ");
        let lines = Vec::from_iter(values.chunks(CONSTANTS_PER_LINE).map(line)).join("\n  ");
        let declaration = storage.declaration(&name);
        self.source.definitions += &format!("\nconstant {declaration} = {{\n  {lines}\n}};\n");
        Ok(Global {
            name,
            ty: PointerType::array(Space::Constant, storage.element),
            variable: None,
        })
    }
}
