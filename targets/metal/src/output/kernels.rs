//! Turns each `gpu.func` into a plain function, and describes the kernels' parameters.

use super::{
    CONSTANT_SPACE, MAX_BUFFERS,
    builtins::{Id, pass_ids},
};
use mlir_atomics_ir::{Block, Builder, Error, Op, Reported, Type, Value, report_all, types_of};
use mlir_atomics_llvm::{
    lower::kernel::{
        argument_space, bare_memref, bare_shape, is_kernel, memref_from_fields, set_inputs,
    },
    module::{Metadata, NamedMetadata},
    output::Platform,
};

pub fn lower(code: Op, platform: &Platform, index_bits: u32) -> Result<NamedMetadata, Reported> {
    let mut ids = pass_ids(code);
    let functions: Vec<Op> = code
        .children()
        .filter(|op| op.name() == "gpu.func")
        .collect();
    let kernels = functions.iter().filter(|&&function| is_kernel(function));
    let metadata = report_all(kernels.map(|&kernel| {
        let ids: Vec<Id> = ids.remove(&kernel).into_iter().flatten().collect();
        let parameters = bind_parameters(kernel, &ids, platform, index_bits)?;
        let function = Metadata::Function(kernel.string_attr("sym_name").unwrap_or_default());
        let node = vec![
            function,
            Metadata::Node(Vec::new()),
            Metadata::Node(parameters),
        ];
        Ok(("air.kernel", node))
    }))?;
    functions.into_iter().for_each(make_plain);
    Ok(metadata)
}

fn make_plain(function: Op) {
    let mut plain = Builder::before(function).op("func.func").regions(1);
    for name in ["sym_name", "function_type"] {
        plain = plain.attr(name, function.attr(name));
    }
    for end in function.collect(|op| op.name() == "gpu.return") {
        let b = Builder::before(end);
        b.op("func.return").operands(&end.operands()).build();
        end.erase();
    }
    plain.build().region(0).take_body(function.region(0));
    function.erase();
}

/// Replaces a kernel's arguments, apart from the ids at their end, by buffers.
fn bind_parameters(
    kernel: Op,
    ids: &[Id],
    platform: &Platform,
    index_bits: u32,
) -> Result<Vec<Metadata>, Error> {
    let entry = kernel.region(0).entry();
    let entry = entry.ok_or_else(|| kernel.error("a kernel needs a body"))?;
    let mut parameters = Parameters {
        kernel,
        entry,
        b: Builder::at_start(entry, kernel.location()),
        index: kernel.context().int_type(index_bits),
        platform,
        slots: [0; 2],
        nodes: Vec::new(),
    };
    let arguments = entry.arguments();
    let (arguments, id_arguments) = arguments.split_at(arguments.len() - ids.len());
    let mut values = Vec::new();
    for (position, argument) in arguments.iter().enumerate() {
        values.push(parameters.argument(argument.ty(), &format!("arg{position}"))?);
    }
    for (&id, argument) in ids.iter().zip(id_arguments) {
        values.push(parameters.id(id, argument.ty()));
    }
    entry.bind_arguments(&values);
    set_inputs(kernel, &types_of(&entry.arguments()));
    Ok(parameters.nodes)
}

/// A kernel's new parameters, which go in front of its old ones.
struct Parameters<'a> {
    kernel: Op,
    entry: Block,
    b: Builder,
    index: Type,
    platform: &'a Platform,
    /// The next binding of a buffer, and of threadgroup memory.
    slots: [u32; 2],
    nodes: Vec<Metadata>,
}

impl Parameters<'_> {
    fn argument(&mut self, ty: Type, name: &str) -> Result<Value, Error> {
        if let Some(space) = ty.pointer_space() {
            return self.buffer(space, self.b.context().int_type(8), name);
        }
        if !ty.is_memref() {
            return self.scalar(ty, name);
        }
        let space = argument_space(self.kernel, ty, self.platform)?;
        if let Some(shape) = bare_shape(ty) {
            let pointer = self.buffer(space, ty.element(), name)?;
            return Ok(bare_memref(&self.b, ty, &shape, pointer, self.index));
        }
        let mut fields = vec![
            self.buffer(space, ty.element(), &format!("{name}_allocated"))?,
            self.buffer(space, ty.element(), name)?,
            self.scalar(self.index, &format!("{name}_offset"))?,
        ];
        for field in ["size", "stride"] {
            for axis in 0..ty.shape().len() {
                fields.push(self.scalar(self.index, &format!("{name}_{field}{axis}"))?);
            }
        }
        Ok(memref_from_fields(&self.b, ty, &fields))
    }

    /// A kernel takes nothing by value, so a scalar comes in a constant buffer.
    fn scalar(&mut self, ty: Type, name: &str) -> Result<Value, Error> {
        let pointer = self.buffer(CONSTANT_SPACE, ty, name)?;
        let space = self.b.context().int_attr(64, CONSTANT_SPACE.into());
        let cell = ty.memref(&[], Some(space));
        let cell = bare_memref(&self.b, cell, &[], pointer, self.index);
        Ok(self.b.op("memref.load").operands(&[cell]).value(ty))
    }

    fn buffer(&mut self, space: u32, element: Type, name: &str) -> Result<Value, Error> {
        let refuse = |message: String| Err(self.kernel.error(message));
        let [device, threadgroup] =
            ["global", "workgroup"].map(|name| self.platform.named_space(name));
        if ![device, threadgroup, Some(CONSTANT_SPACE)].contains(&Some(space)) {
            return refuse(format!(
                "{name} is in address space {space}: a Metal kernel takes device (1), \
                 constant (2) and threadgroup (3) memory"
            ));
        }
        let Some((type_name, size, alignment)) = describe_type(element, self.index) else {
            return refuse(format!(
                "a Metal kernel cannot take {element}, as {name} needs: use integers of \
                 up to 64 bits, floats of up to 32, or vectors or ranked memrefs of them"
            ));
        };
        let next_slot = &mut self.slots[usize::from(Some(space) == threadgroup)];
        let slot = std::mem::replace(next_slot, *next_slot + 1);
        if slot >= MAX_BUFFERS {
            return refuse(format!(
                "a Metal kernel has {MAX_BUFFERS} buffers, and a scalar or a field of a dynamic \
                 memref takes one: give memrefs static shapes, or pass scalars in one memref"
            ));
        }
        let access = if space == CONSTANT_SPACE {
            "air.read"
        } else {
            "air.read_write"
        };
        let mut node: Vec<Metadata> = vec!["air.buffer".into(), "air.location_index".into()];
        node.extend([slot.into(), 1.into(), access.into()]);
        node.extend(["air.address_space".into(), space.into()]);
        node.extend(["air.arg_type_size".into(), size.into()]);
        node.extend(["air.arg_type_align_size".into(), alignment.into()]);
        Ok(self.add(self.b.context().pointer_type(space), node, &type_name, name))
    }

    fn id(&mut self, id: Id, ty: Type) -> Value {
        let node = vec![Metadata::Text(format!("air.{}", id.name))];
        self.add(
            ty,
            node,
            if id.has_axes { "uint3" } else { "uint" },
            id.name,
        )
    }

    fn add(&mut self, ty: Type, mut node: Vec<Metadata>, type_name: &str, name: &str) -> Value {
        let position = self.nodes.len();
        node.insert(0, Metadata::Int(position as u32));
        node.extend(["air.arg_type_name", type_name, "air.arg_name", name].map(Metadata::from));
        self.nodes.push(Metadata::Node(node));
        self.entry.insert_argument(position, ty, self.b.location)
    }
}

/// A type's name in MSL, its size and its alignment.
fn describe_type(ty: Type, index: Type) -> Option<(String, u32, u32)> {
    if ty.is_vector() {
        let [Some(lanes)] = ty.shape()[..] else {
            return None;
        };
        let (name, size, _) = describe_type(ty.element(), index)?;
        let size = size.checked_mul(u32::try_from(lanes).ok()?.checked_next_power_of_two()?)?;
        return Some((format!("{name}{lanes}"), size, size));
    }
    let (name, size, alignment) = match ty.to_string().as_str() {
        "index" => return describe_type(index, index),
        "i1" => ("bool", 1, 1),
        "i8" => ("char", 1, 1),
        "i16" => ("short", 2, 2),
        "i32" => ("int", 4, 4),
        "i64" => ("long", 8, 8),
        "f16" => ("half", 2, 2),
        "bf16" => ("bfloat", 2, 2),
        "f32" => ("float", 4, 4),
        "complex<f16>" => ("packed_half2", 4, 2),
        "complex<f32>" => ("packed_float2", 8, 4),
        _ => return None,
    };
    Some((name.into(), size, alignment))
}
