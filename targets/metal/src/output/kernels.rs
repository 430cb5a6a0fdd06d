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
    output::{CodeOptions, Format, Platform},
};

pub fn lower(
    code: Op,
    platform: &Platform,
    options: &CodeOptions,
) -> Result<NamedMetadata, Reported> {
    let mut ids = pass_ids(code);
    let functions: Vec<Op> = code
        .children()
        .filter(|op| op.name() == "gpu.func")
        .collect();
    let kernels = functions.iter().filter(|&&function| is_kernel(function));
    let metadata = report_all(kernels.map(|&kernel| {
        let ids: Vec<Id> = ids.remove(&kernel).into_iter().flatten().collect();
        let parameters = bind_parameters(kernel, &ids, platform, options)?;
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
    options: &CodeOptions,
) -> Result<Vec<Metadata>, Error> {
    let entry = kernel.region(0).entry();
    let entry = entry.ok_or_else(|| kernel.error("a kernel needs a body"))?;
    let arguments = entry.arguments();
    let (arguments, id_arguments) = arguments.split_at(arguments.len() - ids.len());
    let binding = Binding::choose(&types_of(arguments), platform, options.format);
    let mut parameters = Parameters {
        kernel,
        entry,
        b: Builder::at_start(entry, kernel.location()),
        index: kernel.context().int_type(options.index_bitwidth),
        platform,
        binding,
        slots: [0; 2],
        packed: None,
        nodes: Vec::new(),
    };
    let mut values = Vec::new();
    for (position, argument) in arguments.iter().enumerate() {
        values.push(parameters.argument(argument.ty(), &format!("arg{position}"))?);
    }
    parameters.bind_packed_numbers()?;
    for (&id, argument) in ids.iter().zip(id_arguments) {
        values.push(parameters.id(id, argument.ty()));
    }
    entry.bind_arguments(&values);
    set_inputs(kernel, &types_of(&entry.arguments()));
    Ok(parameters.nodes)
}

/// How a kernel's arguments share Metal's slots.
#[derive(Clone, Copy, PartialEq)]
enum Binding {
    /// Each scalar, and each field of a descriptor, has a slot.
    Separate,
    /// Where those would be too many: each array has a slot, and all numbers share the last.
    Packed,
    /// MLX binds an array, its sizes and its strides itself.
    ByMlx,
}

impl Binding {
    fn choose(arguments: &[Type], platform: &Platform, format: Format) -> Self {
        let is_in_threadgroup = |ty: Type| {
            let space = match ty.is_memref() {
                true => platform.address_space(ty.memory_space()),
                false => ty.pointer_space(),
            };
            space == platform.named_space("workgroup")
        };
        let fits = |numbers_of: fn(Type) -> usize| {
            let slots = |&ty: &Type| {
                let pointer = usize::from(!is_in_threadgroup(ty));
                match ty.is_memref() && bare_shape(ty).is_none() {
                    true => 2 * pointer + numbers_of(ty),
                    false => pointer,
                }
            };
            arguments.iter().map(slots).sum::<usize>() <= MAX_BUFFERS as usize
        };
        match format {
            _ if fits(|memref| 1 + 2 * memref.shape().len()) => Self::Separate,
            Format::MslBody if fits(|_| 1) => Self::ByMlx,
            Format::MslBody => Self::Separate,
            _ => Self::Packed,
        }
    }
}

/// A kernel's new parameters, which go in front of its old ones.
struct Parameters<'a> {
    kernel: Op,
    entry: Block,
    b: Builder,
    index: Type,
    platform: &'a Platform,
    binding: Binding,
    /// The next binding of a buffer, and of threadgroup memory.
    slots: [u32; 2],
    /// What stands for the buffer of packed numbers until it has a slot, and its size so far.
    packed: Option<(Op, u32)>,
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
        let allocated = (self.binding != Binding::Packed)
            .then(|| self.buffer(space, ty.element(), &format!("{name}_allocated")))
            .transpose()?;
        let aligned = self.buffer(space, ty.element(), name)?;
        let offset = self.scalar(self.index, &format!("{name}_offset"))?;
        let mut fields = vec![allocated.unwrap_or(aligned), aligned, offset];
        for field in ["size", "stride"] {
            for axis in 0..ty.shape().len() {
                fields.push(self.scalar(self.index, &format!("{name}_{field}{axis}"))?);
            }
        }
        Ok(memref_from_fields(&self.b, ty, &fields))
    }

    /// A kernel takes nothing by value, so a scalar comes in a constant buffer.
    fn scalar(&mut self, ty: Type, name: &str) -> Result<Value, Error> {
        let pointer = match self.binding {
            Binding::Packed => self.next_packed_number(ty, name)?,
            _ => self.buffer(CONSTANT_SPACE, ty, name)?,
        };
        let space = self.b.context().int_attr(64, CONSTANT_SPACE.into());
        let cell = ty.memref(&[], Some(space));
        let cell = bare_memref(&self.b, cell, &[], pointer, self.index);
        Ok(self.b.op("memref.load").operands(&[cell]).value(ty))
    }

    /// The numbers are laid out as the fields of a C struct.
    fn next_packed_number(&mut self, ty: Type, name: &str) -> Result<Value, Error> {
        let (_, size, alignment) = self.describe(ty, name)?;
        let (b, context) = (self.b, self.b.context());
        let (start, end) = self.packed.get_or_insert_with(|| {
            let pointer = context.pointer_type(CONSTANT_SPACE);
            (b.op("llvm.mlir.poison").results(&[pointer]).build(), 0)
        });
        let offset = end.checked_next_multiple_of(alignment);
        *end = (offset.and_then(|offset| offset.checked_add(size))).ok_or_else(|| {
            self.kernel
                .error("its scalars take over 4 GiB: pass a memref")
        })?;
        let offset = b.llvm_constant(context.int_type(64), (*end - size).into());
        Ok(b.offset_pointer(start.result(0), context.int_type(8), offset))
    }

    fn bind_packed_numbers(&mut self) -> Result<(), Error> {
        if let Some((stand_in, _)) = self.packed {
            let byte = self.b.context().int_type(8);
            stand_in.replace_with(&[self.buffer(CONSTANT_SPACE, byte, "numbers")?]);
        }
        Ok(())
    }

    fn describe(&self, element: Type, name: &str) -> Result<(String, u32, u32), Error> {
        describe_type(element, self.index).ok_or_else(|| {
            self.kernel.error(format!(
                "a Metal kernel cannot take {element}, as {name} needs: use integers of \
                 up to 64 bits, floats of up to 32, or vectors or ranked memrefs of them"
            ))
        })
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
        let (type_name, size, alignment) = self.describe(element, name)?;
        let next_slot = &mut self.slots[usize::from(Some(space) == threadgroup)];
        let slot = std::mem::replace(next_slot, *next_slot + 1);
        if slot >= MAX_BUFFERS && self.binding != Binding::ByMlx {
            return refuse(format!(
                "a Metal kernel has {MAX_BUFFERS} buffers, and this one's arguments need more: \
                 pass several of them in one memref"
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
        // A vector of several dimensions is an array of its rows.
        let mut sizes = ty.shape().into_iter().flatten().map(u32::try_from);
        let lanes = sizes.next_back().unwrap_or(Ok(1)).ok()?;
        let (name, size, _) = describe_type(ty.element(), index)?;
        let row = size.checked_mul(lanes.checked_next_power_of_two()?)?;
        let size = sizes.try_fold(row, |all, rows| all.checked_mul(rows.ok()?))?;
        return Some((format!("{name}{lanes}"), size, row));
    }
    let (name, size, alignment) = match ty.to_string().as_str() {
        "index" => return describe_type(index, index),
        "i1" => ("bool", 1, 1),
        "i8" | "si8" => ("char", 1, 1),
        "i16" | "si16" => ("short", 2, 2),
        "i32" | "si32" => ("int", 4, 4),
        "i64" | "si64" => ("long", 8, 8),
        "ui8" => ("uchar", 1, 1),
        "ui16" => ("ushort", 2, 2),
        "ui32" => ("uint", 4, 4),
        "ui64" => ("ulong", 8, 8),
        "f16" => ("half", 2, 2),
        "bf16" => ("bfloat", 2, 2),
        "f32" => ("float", 4, 4),
        "complex<f16>" => ("packed_half2", 4, 2),
        "complex<bf16>" => ("packed_bfloat2", 4, 2),
        "complex<f32>" => ("packed_float2", 8, 4),
        // Any other number lies in an integer.
        _ => match (ty.int_width(), ty.float_width()) {
            (Some(1..=8), _) | (_, Some(..=8)) => ("char", 1, 1),
            (Some(9..=16), _) => ("short", 2, 2),
            (Some(17..=32), _) => ("int", 4, 4),
            (Some(33..=64), _) => ("long", 8, 8),
            _ => return None,
        },
    };
    Some((name.into(), size, alignment))
}
