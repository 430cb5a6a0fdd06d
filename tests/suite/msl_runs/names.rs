//! Whatever a user names a kernel, a function or a global, the source compiles and does the same.

use super::{
    emit,
    program::{Launch, Program},
    words,
};
use std::collections::BTreeSet;

/// Keywords, types, macros and functions of MSL.
const RESERVED: &str = "main kernel device constant thread threadgroup vertex fragment metal half \
    float uint uint3 float4 bfloat atomic_uint size_t sampler array vec min exp select as_type \
    simd_sum precise mem_flags goto double class template this and xor namespace NAN INFINITY \
    M_PI_F FLT_MAX __METAL_VERSION__ __LINE__ _Bool";

/// Names that the printer uses itself, that clash once cleaned, or that would end a comment, a line
/// or a string. They are in MLIR's string syntax.
const AWKWARD: [&str; 20] = [
    "arg0",
    "v1",
    "thread_position_in_grid",
    "any_float",
    "fn_a",
    "g_a",
    "a",
    "a.b",
    "a-b",
    "a_b",
    "a_b_2",
    "main_kernel",
    "1st",
    "$",
    " ",
    "größe",
    r"trailing\\",
    r"line\0A#error injected",
    r"*/ \22 ??/",
    "k() {} kernel void injected",
];

/// A module whose kernel number `n` stores `n`, with the names given to one kind of symbol.
fn module(names: &[&str], symbol: fn(&str, usize) -> String) -> String {
    let symbols = (0..).zip(names).map(|(n, name)| symbol(name, n));
    format!("gpu.module @kernels {{\n{}}}", String::from_iter(symbols))
}

fn storing_kernel(name: &str, value: &str) -> String {
    format!(
        "gpu.func @\"{name}\"(%out: memref<1xi32>) kernel {{
           %t = gpu.global_id x
           %v = {value}
           %old = mem.rmw add relaxed device %v, %out[%t] : memref<1xi32> -> i32
           gpu.return
         }}\n"
    )
}

fn as_kernel(name: &str, n: usize) -> String {
    storing_kernel(name, &format!("arith.constant {n} : i32"))
}

fn as_function(name: &str, n: usize) -> String {
    let call = format!("func.call @\"{name}\"() : () -> i32");
    format!(
        "func.func @\"{name}\"() -> i32 {{
           %n = arith.constant {n} : i32
           return %n : i32
         }}\n{}",
        storing_kernel(&format!("calls{n}"), &call)
    )
}

fn as_global(name: &str, n: usize) -> String {
    let load = format!(
        "memref.get_global @\"{name}\" : memref<1xi32>
         %n = memref.load %v[%t] : memref<1xi32>"
    );
    let kernel = storing_kernel(&format!("reads{n}"), &load).replace("device %v", "device %n");
    format!("memref.global constant @\"{name}\" : memref<1xi32> = dense<{n}>\n{kernel}")
}

#[test]
fn any_name_becomes_an_identifier_of_its_own() {
    let names = Vec::from_iter(RESERVED.split(' ').chain(AWKWARD));
    for symbol in [as_kernel, as_function, as_global] {
        let source = emit(&module(&names, symbol), "metal-4.1", "msl");
        let program = Program::new("metal-4.1", &[source]).unwrap_or_else(|it| panic!("{it}"));
        let printed = BTreeSet::from_iter(program.kernel_names.iter().map(String::as_str));
        assert_eq!(printed.len(), names.len());
        let taken = Vec::from_iter(RESERVED.split(' ').filter(|name| printed.contains(name)));
        assert!(taken.is_empty(), "kernels are named {taken:?}");

        let launches = (0..names.len()).map(|n| Launch::of(n, 1, vec![vec![0; 4]]));
        for (n, outcome) in (0..).zip(program.run(&Vec::from_iter(launches))) {
            assert_eq!(words(&outcome.unwrap()[0]), [n], "{}", names[n as usize]);
        }
    }
}
