//! Puts `--emit=msl-body` into the kernel that `mx.fast.metal_kernel` would write around it.

use super::{Binding, Printed, assert_all_pass};
use crate::{
    metal_runs::{Buffer, Case, all_cases},
    support::{assert_contains, opt},
};
use regex::Regex;

/// MLX passes a smaller input in constant memory.
const FEWEST_DEVICE_ELEMENTS: usize = 8;

/// MLX adds a parameter for each of these that occurs anywhere in the body.
const IDS: [(&str, &str); 11] = [
    ("uint", "simdgroup_index_in_threadgroup"),
    ("uint", "simdgroups_per_threadgroup"),
    ("uint", "thread_index_in_simdgroup"),
    ("uint", "thread_index_in_threadgroup"),
    ("uint3", "thread_position_in_grid"),
    ("uint3", "thread_position_in_threadgroup"),
    ("uint3", "threadgroup_position_in_grid"),
    ("uint3", "threadgroups_per_grid"),
    ("uint3", "threads_per_grid"),
    ("uint", "threads_per_simdgroup"),
    ("uint3", "threads_per_threadgroup"),
];

/// The array that a caller would pass for one of a kernel's arguments.
struct Array {
    buffer: usize,
    element: &'static str,
    shape: Vec<u64>,
    strides: Vec<u64>,
}

/// Reads the kernel's MLIR signature, so that nothing here comes from the printer.
fn arrays(case: &Case) -> Vec<Array> {
    let module = opt(&[], &case.source).success();
    let header = format!("gpu.func @{}(", case.name);
    let signature = module.split(&header).nth(1).unwrap();
    let signature = signature.split(") ").next().unwrap();
    let argument = r"%arg[0-9]+: (memref<)?((?:[0-9?]+x)*)(?:vector<([0-9]+)x)?([a-z0-9]+)([^%]*)";
    let field =
        |slot: usize| u64::from_le_bytes(case.buffers[slot].initial[..].try_into().unwrap());
    let (mut arrays, mut slot) = (Vec::new(), 0);
    for found in Regex::new(argument).unwrap().captures_iter(signature) {
        let sizes = Vec::from_iter(found[2].split_terminator('x'));
        let (rank, first) = (sizes.len(), slot);
        let mut array = Array {
            buffer: first,
            element: element_name(&found[4]),
            shape: sizes.iter().flat_map(|size| size.parse()).collect(),
            strides: Vec::new(),
        };
        slot += 1;
        if found[2].contains('?') || found[5].contains('?') {
            slot = first + 3 + 2 * rank;
            array.buffer = first + 1;
            array.shape = (first + 3..first + 3 + rank).map(field).collect();
            array.strides = (slot - rank..slot).map(field).collect();
        }
        let lanes = found.get(3).map(|it| it.as_str().parse::<u64>().unwrap());
        array.shape.extend(lanes);
        arrays.push(array);
    }
    assert_eq!(slot, case.buffers.len(), "{signature}");
    arrays
}

fn element_name(ty: &str) -> &'static str {
    match ty {
        "i1" => "bool",
        "i8" => "int8_t",
        "i16" => "int16_t",
        "i32" => "int32_t",
        "i64" | "index" => "int64_t",
        "f16" => "float16_t",
        "bf16" => "bfloat16_t",
        "f32" => "float",
        _ => panic!("MLX has no {ty}"),
    }
}

/// The arguments of `metal_kernel`, as `--emit=msl-body` gives them.
pub struct Body<'a> {
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    header: &'a str,
    source: &'a str,
}

impl<'a> Body<'a> {
    pub fn read(text: &'a str) -> Self {
        let names = |key: &str| {
            let list = text.lines().find_map(|line| line.strip_prefix(key));
            serde_json::from_str(list.unwrap()).unwrap()
        };
        let (header, source) = text.split_once("// ---- source ----\n").unwrap();
        Self {
            inputs: names("// input_names: "),
            outputs: names("// output_names: "),
            header,
            source,
        }
    }
}

fn wrap(case: &Case, atomic_outputs: bool) -> Printed<'_> {
    let (text, arrays) = (case.compile("msl-body").success(), arrays(case));
    let body = Body::read(&text);
    assert!(!body.outputs.is_empty(), "MLX needs an output");
    let array = |name: &str| &arrays[name["arg".len()..].parse::<usize>().unwrap()];
    let ints = |numbers: &[u64]| {
        let words = Vec::from_iter(numbers.iter().map(|&number| number as u32));
        Binding::Bytes(super::bytes(&words))
    };
    let mut slots = Vec::new();
    for name in &body.inputs {
        if let Some(output) = name.strip_suffix("_sizes") {
            let sizes = ints(&array(output).shape);
            slots.push((format!("const constant int32_t* {name}"), sizes));
            continue;
        }
        let input = array(name);
        let is_small = input.shape.iter().product::<u64>() < FEWEST_DEVICE_ELEMENTS as u64;
        let space = if is_small { "constant" } else { "device" };
        let declarator = if input.shape.is_empty() { '&' } else { '*' };
        let parameter = format!("const {space} {}{declarator} {name}", input.element);
        slots.push((parameter, Binding::Buffer(input.buffer)));
        let is_named =
            |suffix| declarator == '*' && body.source.contains(&format!("{name}_{suffix}"));
        if is_named("shape") {
            slots.push((
                format!("const constant int* {name}_shape"),
                ints(&input.shape),
            ));
        }
        if is_named("strides") {
            let strides = input.strides.iter().flat_map(|it| it.to_le_bytes());
            let parameter = format!("const constant int64_t* {name}_strides");
            slots.push((parameter, Binding::Bytes(strides.collect())));
        }
    }
    for name in &body.outputs {
        let output = array(name);
        let parameter = match output.element {
            word @ ("int32_t" | "float") if atomic_outputs => format!("atomic<{word}>* {name}"),
            element => format!("{element}* {name}"),
        };
        slots.push((
            format!("device {parameter}"),
            Binding::Buffer(output.buffer),
        ));
    }

    let (buffers, bindings): (Vec<_>, Vec<_>) = slots.into_iter().unzip();
    let buffers = (0..).zip(buffers);
    let buffers = buffers.map(|(slot, parameter)| format!("{parameter} [[buffer({slot})]]"));
    let ids = IDS.into_iter().filter(|(_, id)| body.source.contains(id));
    let ids = ids.map(|(ty, id)| format!("{ty} {id} [[{id}]]"));
    let source = format!(
        "#include <metal_stdlib>
         using namespace metal;
         typedef half float16_t;
         #if __METAL_VERSION__ >= 310
         typedef bfloat bfloat16_t;
         #endif
         {}\n[[kernel]] void custom_kernel({}) {{\n{}\n}}\n",
        body.header,
        Vec::from_iter(buffers.chain(ids)).join(",\n"),
        // Only the kernel's own brace may start a line.
        body.source.replace("\n}", "\n }"),
    );
    Printed {
        case,
        source,
        bindings,
    }
}

/// MLX has no dynamic threadgroup memory, and makes each output row-major.
fn fits_mlx(case: &Case) -> bool {
    case.threadgroup_bytes == 0 && case.name != "dynamic_strides"
}

#[test]
fn every_body_matches_its_reference() {
    let cases = all_cases();
    let fitting = cases.iter().filter(|case| fits_mlx(case)).enumerate();
    let kernels = fitting.map(|(turn, case)| wrap(case, turn % 2 == 0));
    assert_all_pass(&Vec::from_iter(kernels));
}

/// Adds `scale * weights[t % n]` to `sums[t % rows, t % columns]`, and reads `weights` in a callee.
fn weighted_sums(weight_count: u64) -> Case {
    let (rows, columns, scale) = (3, 5, 7);
    let weights = Vec::from_iter((0..weight_count as u32).map(|i| i * i + 1));
    let mut sums = [0; 15];
    for t in 0..256 {
        sums[t % rows * columns + t % columns] += scale * weights[t % weights.len()];
    }
    let field = |number: u64| Buffer::input(&[number]);
    let mut buffers = vec![field(0), Buffer::output(&sums)];
    buffers.extend([0, rows, columns, columns, 1].map(|number| field(number as u64)));
    buffers.extend([field(0), Buffer::input(&weights)]);
    buffers.extend([0, weight_count, 1].map(field));
    buffers.push(Buffer::input(&[scale]));
    let source = "gpu.module @kernels {
      func.func private @weight(%weights: memref<?xi32>, %t: index) -> i32 {
        %zero = arith.constant 0 : index
        %n = memref.dim %weights, %zero : memref<?xi32>
        %i = arith.remui %t, %n : index
        %weight = memref.load %weights[%i] : memref<?xi32>
        return %weight : i32
      }
      gpu.func @sums(%sums: memref<?x?xi32>, %weights: memref<?xi32>, %scale: memref<i32>) kernel {
        %t = gpu.global_id x
        %zero = arith.constant 0 : index
        %one = arith.constant 1 : index
        %rows = memref.dim %sums, %zero : memref<?x?xi32>
        %columns = memref.dim %sums, %one : memref<?x?xi32>
        %row = arith.remui %t, %rows : index
        %column = arith.remui %t, %columns : index
        %weight = func.call @weight(%weights, %t) : (memref<?xi32>, index) -> i32
        %factor = memref.load %scale[] : memref<i32>
        %v = arith.muli %weight, %factor : i32
        %old = mem.rmw add relaxed device %v, %sums[%row, %column] : memref<?x?xi32> -> i32
        gpu.return
      }
    }";
    Case::of_module("sums", source.into(), buffers)
}

#[test]
fn one_body_serves_inputs_in_device_and_in_constant_memory() {
    let (small, large) = (weighted_sums(7), weighted_sums(8));
    let kernels = [wrap(&small, true), wrap(&large, false)];
    assert_contains(&kernels[0].source, "const constant int32_t* arg1 ");
    assert_contains(&kernels[1].source, "const device int32_t* arg1 ");
    assert_all_pass(&kernels);
}
