//! One kernel's body, for `mx.fast.metal_kernel`.
//!
//! MLX writes the signature itself. It declares the arrays with the caller's types, and adds each
//! id, `<input>_shape` and `<input>_strides` whose name occurs in the body.

use super::{
    Source,
    addresses::Storage,
    functions::entry_of,
    kernels::{Kernel, Parameter, scalar_parameter},
    number::{Number, NumberType},
    pointer::{Pointer, PointerType, Space},
    printer::{Part, Printed, Printer},
    support,
    written::written_addresses,
};
use mlir_atomics_ir::Type;
use std::collections::{BTreeSet, HashSet};

/// MLX puts an input of fewer elements in constant memory.
const DEVICE_INPUT_SIZE: i64 = 8;

impl Source {
    pub fn mlx_kernel(&mut self, kernel: &Kernel) -> Printed<String> {
        let written = written_addresses(&self.symbols);
        let (mut inputs, mut outputs) = (BTreeSet::new(), BTreeSet::new());
        let values = entry_of(kernel.function)?.arguments();
        for (parameter, value) in kernel.parameters.iter().zip(values) {
            if let (Some((position, "")), Some((_, space))) =
                (parameter.origin(), parameter.binding)
            {
                match self.layouts.space(space)? {
                    Space::Threadgroup => false,
                    Space::Device if written.contains(&value) => outputs.insert(position),
                    _ => inputs.insert(position),
                };
            }
        }
        if outputs.is_empty() {
            return Err("MLX needs an output, but this kernel writes to no argument".into());
        }

        let (mut printer, mut arguments) = (Printer::new(self), Vec::new());
        for parameter in &kernel.parameters {
            match parameter.binding {
                Some((_, space)) => {
                    let space = printer.source.layouts.space(space)?;
                    arguments.push(printer.mlx_argument(kernel, parameter, space, &outputs)?);
                }
                None => arguments.extend(parameter.id_lanes()),
            }
        }
        let body = printer.kernel_body(kernel, &arguments)?;

        let used: HashSet<&str> = support::identifiers(&body).collect();
        let sizes = outputs
            .iter()
            .map(|position| format!("arg{position}_sizes"));
        let sizes = sizes.filter(|name| used.contains(name.as_str()));
        let name = |position: &usize| format!("arg{position}");
        let inputs = Vec::from_iter(inputs.iter().map(name).chain(sizes));
        let outputs = Vec::from_iter(outputs.iter().map(name));
        let (renaming, math) = (
            kernel.renaming_comment(),
            support::exact_math(self.metal.msl),
        );
        let support = support::needed_by(&[&self.definitions, &body]);
        Ok(format!(
            "{renaming}// The arguments of mx.fast.metal_kernel, in MSL {}. Outputs start as init_value.\n\
             // name: {}\n\
             // input_names: {inputs:?}\n\
             // output_names: {outputs:?}\n\
             // ---- header ----\n\
             {math}{support}{}\
             // ---- source ----\n\
             {body}",
            self.version(),
            kernel.name,
            self.definitions,
        ))
    }
}

impl Printer<'_> {
    /// What stands for one of AIR's buffers.
    fn mlx_argument(
        &mut self,
        kernel: &Kernel,
        parameter: &Parameter,
        space: Space,
        outputs: &BTreeSet<usize>,
    ) -> Printed<Part> {
        let no_dynamic_memory = "MLX gives a kernel no dynamic threadgroup memory: use a memref \
                                 with a static shape, or --emit=msl";
        let (position, field) = parameter.origin().ok_or(no_dynamic_memory)?;
        let ty = *kernel.inputs.get(position).ok_or(no_dynamic_memory)?;
        let (array, element) = (format!("arg{position}"), parameter.element());
        let is_output = outputs.contains(&position);
        if field == "allocated" {
            return Ok(Pointer::null(space).into());
        }
        if !field.is_empty() {
            return Ok(scalar_parameter(
                self.descriptor_field(&array, ty, field, is_output)?,
            ));
        }
        if kernel.is_scalar(parameter) {
            return Ok(scalar_parameter(match element {
                NumberType::Bf16 => self.pure(element, format!("as_type<ushort>({array})")),
                _ => self.pure(element, format!("{}({array})", element.name())),
            }));
        }

        let name = self.code.variable(Some(format!("buffer{position}")));
        let length = (ty.shape().into_iter()).try_fold(1i64, |all, size| all.checked_mul(size?));
        let length = length.filter(|_| ty.is_memref());
        if space == Space::Threadgroup {
            let length = length.filter(|_| !kernel.has_descriptor(position));
            let length = length.ok_or(no_dynamic_memory)? as u64;
            // Whole words, as a narrow atomic touches all of its own.
            let layout = self.source.layouts.of(ty.element())?;
            let mut storage = Storage::new(&layout, length.next_multiple_of(4), kernel.function);
            storage.alignment = storage.alignment.max(4);
            (self.code).about(
                &name,
                format!("threadgroup {};", storage.declaration(&name)),
            );
            return Ok(Pointer::named(PointerType::array(space, element), name).into());
        }
        let is_zero_dimensional = ty.is_memref() && ty.shape().is_empty() && !parameter.has_lanes();
        let (space, address) = match length {
            _ if is_output => (Space::Device, array),
            _ if is_zero_dimensional => (Space::Input, format!("&{array}")),
            Some(DEVICE_INPUT_SIZE..) => (Space::Device, array),
            _ => (Space::Input, array),
        };
        let ty = PointerType::array(space, element);
        let declared = if space == Space::Input {
            "auto".into()
        } else {
            ty.name()
        };
        let cast = space.cast(ty.element.name(), &address);
        self.code
            .about(&name, format!("{declared} {name} = {cast};"));
        Ok(Pointer::named(ty, name).into())
    }

    /// The `offset`, a `size<axis>` or a `stride<axis>` of a memref.
    fn descriptor_field(
        &mut self,
        array: &str,
        ty: Type,
        field: &str,
        is_output: bool,
    ) -> Printed<Number> {
        let index = self.source.layouts.index;
        let (strides, offset) = ty.strides_and_offset().unwrap_or_default();
        let axis_of = |prefix| field.strip_prefix(prefix)?.parse::<usize>().ok();
        let constant = |value: i64| Number::constant(index, value as u64);
        // MLX describes only its inputs, so an output's sizes are one more input.
        let list = if is_output { "sizes" } else { "shape" };
        let size = |printer: &mut Self, axis: usize| match ty.shape()[axis] {
            Some(size) => constant(size),
            None => printer.pure(index, index.wrap(&format!("{array}_{list}[{axis}]"))),
        };
        if let Some(axis) = axis_of("size") {
            return Ok(size(self, axis));
        }
        let Some(axis) = axis_of("stride") else {
            return Ok(constant(offset.unwrap_or(0)));
        };
        if let Some(&Some(stride)) = strides.get(axis) {
            return Ok(constant(stride));
        }
        // MLX's strides count numbers, and its outputs are row-contiguous.
        if !is_output && self.source.layouts.of(ty.element())?.part_count == 1 {
            return Ok(self.pure(index, index.wrap(&format!("{array}_strides[{axis}]"))));
        }
        let mut stride = constant(1);
        for inner in axis + 1..ty.shape().len() {
            let size = size(self, inner);
            stride = self.arithmetic("mul", &stride, &size);
        }
        Ok(stride)
    }
}

impl Kernel {
    fn has_descriptor(&self, position: usize) -> bool {
        let is_field = |parameter: &Parameter| parameter.origin() == Some((position, "offset"));
        self.parameters.iter().any(is_field)
    }
}
