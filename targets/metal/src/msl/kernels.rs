//! Kernels. Their parameters are read from AIR's metadata, so both outputs bind the same buffers.

use super::{
    Source,
    number::{BYTE, Number, NumberType, UINT},
    pointer::{Base, Pointer, PointerType, Space},
    printer::{Part, Printed, Printer},
};
use mlir_atomics_ir::{Op, Type};
use mlir_atomics_llvm::module::Metadata;

pub struct Kernel {
    pub function: Op,
    /// Its name in the source.
    pub name: String,
    /// Its arguments' types before lowering.
    pub inputs: Vec<Type>,
    pub parameters: Vec<Parameter>,
}

pub struct Parameter {
    pub name: String,
    /// AIR's name of its type, or of what it points to, such as `float4`.
    type_name: String,
    /// The slot and the address space. An id has none.
    pub binding: Option<(u32, u32)>,
}

impl Parameter {
    pub fn read(node: &Metadata) -> Option<Self> {
        let Metadata::Node(items) = node else {
            return None;
        };
        let after = |key: &str| {
            let is_key = |item: &Metadata| matches!(item, Metadata::Text(text) if text == key);
            items.get(items.iter().position(is_key)? + 1)
        };
        let text = |key| match after(key)? {
            Metadata::Text(text) => Some(text.clone()),
            _ => None,
        };
        let number = |key| match after(key)? {
            &Metadata::Int(number) => Some(number),
            _ => None,
        };
        Some(Self {
            name: text("air.arg_name")?,
            type_name: text("air.arg_type_name")?,
            binding: number("air.location_index").zip(number("air.address_space")),
        })
    }

    /// The type of each lane.
    pub fn element(&self) -> NumberType {
        let name = self.type_name.trim_start_matches("packed_");
        match name
            .trim_start_matches('u')
            .trim_end_matches(char::is_numeric)
        {
            "bool" => NumberType::Int(1),
            "short" => NumberType::Int(16),
            "int" => NumberType::Int(32),
            "long" => NumberType::Int(64),
            "half" => NumberType::Half,
            "bfloat" => NumberType::Bf16,
            "float" => NumberType::Float,
            _ => BYTE,
        }
    }

    pub fn has_lanes(&self) -> bool {
        self.type_name.ends_with(char::is_numeric)
    }

    /// Which of the kernel's arguments it comes from, and which field of a descriptor it is, such as
    /// `size0`. The field is empty for the argument itself.
    pub fn origin(&self) -> Option<(usize, &str)> {
        let rest = self.name.strip_prefix("arg")?;
        let (position, field) = rest.split_once('_').unwrap_or((rest, ""));
        Some((position.parse().ok()?, field))
    }

    /// The lanes of an id, which has its attribute's name.
    pub fn id_lanes(&self) -> Vec<Part> {
        let axes: &[&str] = if self.has_lanes() {
            &[".x", ".y", ".z"]
        } else {
            &[""]
        };
        let lane = |axis| Number::new(UINT, format!("{}{axis}", self.name)).into();
        axes.iter().map(lane).collect()
    }
}

impl Kernel {
    /// Whether the parameter stands for one number, and not for an array.
    pub fn is_scalar(&self, parameter: &Parameter) -> bool {
        let is_number = |ty: &Type| !ty.is_memref() && ty.pointer_space().is_none();
        !parameter.has_lanes()
            && match parameter.origin() {
                Some((position, "")) => self.inputs.get(position).is_some_and(is_number),
                Some((_, field)) => field != "allocated",
                None => false,
            }
    }

    /// Says how to find a kernel that had to be renamed. The escapes keep the name in the comment.
    pub fn renaming_comment(&self) -> String {
        match self.function.string_attr("sym_name") {
            Some(symbol) if symbol != self.name => {
                format!(
                    "// In MLIR this kernel is @\"{}\".\n",
                    symbol.escape_default()
                )
            }
            _ => String::new(),
        }
    }
}

pub fn scalar_parameter(value: Number) -> Part {
    let ty = PointerType::array(Space::Constant, value.ty);
    Pointer::new(ty, Base::Scalar(value)).into()
}

impl Printer<'_> {
    pub fn kernel_body(mut self, kernel: &Kernel, arguments: &[Part]) -> Printed<String> {
        self.region(kernel.function.region(0), arguments)?;
        let variables = self.kernel_variables.values();
        let declarations = variables.flat_map(|variable| ["  ", &variable.declaration, "\n"]);
        Ok(String::from_iter(declarations) + &self.code.render().text)
    }
}

impl Source {
    pub fn whole_kernel(&mut self, kernel: &Kernel) -> Printed<String> {
        let (mut arguments, mut declarations) = (Vec::new(), Vec::new());
        for parameter in &kernel.parameters {
            let (name, element) = (&parameter.name, parameter.element());
            let Some((slot, space)) = parameter.binding else {
                declarations.push(format!("\n    {} {name} [[{name}]]", parameter.type_name));
                arguments.extend(parameter.id_lanes());
                continue;
            };
            let space = self.layouts.space(space)?;
            let ty = if kernel.is_scalar(parameter) {
                arguments.push(scalar_parameter(Number::new(element, name)));
                format!("constant {}&", element.name())
            } else {
                let ty = PointerType::array(space, element);
                arguments.push(Pointer::named(ty, name).into());
                ty.name()
            };
            let table = match space {
                Space::Threadgroup => "threadgroup",
                _ => "buffer",
            };
            declarations.push(format!("\n    {ty} {name} [[{table}({slot})]]"));
        }
        let body = Printer::new(self).kernel_body(kernel, &arguments)?;
        let (comment, declarations) = (kernel.renaming_comment(), declarations.join(","));
        Ok(format!(
            "\n{comment}kernel void {}({declarations}) {{\n{body}}}\n",
            kernel.name
        ))
    }
}
