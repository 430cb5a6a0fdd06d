//! `bf16` values move without a conversion, whatever the code around them and the level.

use super::{assembly, assert_lacks};
use crate::support::Library;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

const LEVELS: [&str; 4] = ["-O0", "-O1", "-O2", "-O3"];

/// Its values cross blocks, calls and returns.
const SHAPES: &str = "
func.func private @elsewhere_N($T) -> $T
func.func @masked_N(%p: !llvm.ptr, %v: $T, %c: i1) -> ($T, $T) {
  %old, %new = atomic.modify relaxed device %p if %c : !llvm.ptr -> $T {
  ^bb0(%x: $T):
    %signed = math.copysign %x, %v : $T
    %size = math.absf %v : $T
    %negated = arith.negf %signed : $T
    %y = math.fma %negated, %size, %x : $T
    atomic.yield %y : $T
  }
  return %old, %new : $T, $T
}
func.func @chosen_N(%p: !llvm.ptr, %v: $T, %w: $T, %c: i1, %n: index) -> ($T, $T) {
  %c1 = arith.constant 1 : index
  %last = scf.for %i = %c1 to %n step %c1 iter_args(%carried = %v) -> $T {
    %operand = arith.select %c, %carried, %w : $T
    %old = mem.rmw xchg relaxed device %operand, %p : !llvm.ptr -> $T
    scf.yield %old : $T
  }
  cf.cond_br %c, ^early, ^late
^early:
  return %w, %last : $T, $T
^late:
  %theirs = func.call @elsewhere_N(%last) : ($T) -> $T
  %old = mem.rmw fmax relaxed device %theirs, %p if %c : !llvm.ptr -> $T
  return %old, %v : $T, $T
}";

const OTHER_OPS: &str = "
func.func @others(%v: vector<4xbf16>, %s: bf16, %f: f32) -> (bf16, bf16, bf16, i1) {
  %fused = vector.fma %v, %v, %v : vector<4xbf16>
  %sum = vector.reduction <add>, %fused, %s : vector<4xbf16> into bf16
  %power = llvm.intr.exp(%s) : (bf16) -> bf16
  %down = arith.truncf %f downward : f32 to bf16
  %is_normal = math.isnormal %sum : bf16
  return %sum, %power, %down, %is_normal : bf16, bf16, bf16, i1
}";

#[test]
fn no_shape_needs_a_conversion_routine_or_instruction() {
    let types = ["bf16", "vector<2xbf16>", "vector<4xbf16>"]
        .into_iter()
        .enumerate();
    let shapes = types.map(|(n, ty)| SHAPES.replace("$T", ty).replace("_N", &n.to_string()));
    let fault = include_str!("../../inputs/faults/refused/bf16-masked-libcall.mlir");
    let source = String::from_iter(shapes) + OTHER_OPS + fault;
    for cpu in ["x86-64", "x86-64-v3", "znver5"] {
        for level in LEVELS {
            let code = assembly(&source, &[&format!("--target={cpu}"), level]);
            assert_lacks(&code, "bf2");
            assert_lacks(&code, "2bf16");
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn signs_and_selects_keep_every_bit_at_every_level() {
    type Reference = fn(u16, u16) -> u16;
    let bodies: [(&str, Reference); 4] = [
        ("math.copysign %x, %v", |x, v| x & 0x7fff | v & 0x8000),
        ("arith.negf %x", |x, _| x ^ 0x8000),
        ("math.absf %x", |x, _| x & 0x7fff),
        (
            "arith.select %c, %v, %x",
            |x, v| if x & 1 == 1 { v } else { x },
        ),
    ];
    let functions = bodies.iter().enumerate().map(|(number, (body, _))| {
        format!(
            "func.func @f{number}(%p: !llvm.ptr, %bits: i16) -> i16 {{
               %v = arith.bitcast %bits : i16 to bf16
               %old, %new = atomic.modify relaxed device %p : !llvm.ptr -> bf16 {{
               ^bb0(%x: bf16):
                 %own = arith.bitcast %x : bf16 to i16
                 %c = arith.trunci %own : i16 to i1
                 %y = {body} : bf16
                 atomic.yield %y : bf16
               }}
               %result = arith.bitcast %new : bf16 to i16
               return %result : i16
             }}\n"
        )
    });
    let fault = include_str!("../../inputs/faults/wrong/bf16-copysign-O0.mlir")
        .replace("i16) {", "i16) -> i16 {")
        .replace("return", "return %bits : i16");
    let source = String::from_iter(functions) + &fault;
    let edges = [0, 1, 0x8001, 0x3f80, 0xbf80, 0x7f81, 0xffc1];
    for level in LEVELS {
        let library = Library::compile(&source, &[level]);
        for (number, (body, reference)) in bodies.iter().enumerate() {
            let name = format!("f{number}");
            let update = library.update::<AtomicU16, u16>(&name);
            for (x, v) in edges.iter().flat_map(|&x| edges.map(|v| (x, v))) {
                let cell = AtomicU16::new(x);
                let found = [update(&cell, v), cell.load(Relaxed)];
                assert_eq!(
                    found,
                    [reference(x, v); 2],
                    "{body} {level}: {x:#x}, {v:#x}"
                );
            }
        }
        let cell = AtomicU16::new(0x3f80);
        library.update::<AtomicU16, u16>("f")(&cell, 0xbf80);
        assert_eq!(cell.into_inner(), 0, "{level}");
    }
}
