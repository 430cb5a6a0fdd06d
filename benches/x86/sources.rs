//! The same loop of atomics, written for each compiler.
//!
//! `run(p, count)` applies `operand(0..count)` to `*p`, and sums the bits of the old values.

pub const SCATTER: u32 = 0x9e37_79b1;

/// Scattered, so that a maximum soon stops changing, and odd, so that a product never becomes zero.
pub fn operand(index: u32) -> u32 {
    index.wrapping_mul(SCATTER) | 1
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Add,
    Max,
    Or,
    FloatAdd,
    Multiply,
}

use Operation::*;

impl Operation {
    pub fn apply(self, old: u32, operand: u32) -> u32 {
        match self {
            Add => old.wrapping_add(operand),
            Max => old.max(operand),
            Or => old | operand,
            FloatAdd => (f32::from_bits(old) + 1.0).to_bits(),
            Multiply => old.wrapping_mul(operand),
        }
    }

    pub fn ours(self) -> String {
        let (ty, value) = self.type_and_operand();
        let op = match self {
            Add => "addi",
            Max => "maxui",
            Or => "ori",
            FloatAdd => "addf",
            Multiply => "muli",
        };
        let atomic = format!(
            "%old, %new = atomic.modify relaxed system %p : !llvm.ptr -> {ty} {{
             ^bb0(%x: {ty}):
               %y = arith.{op} %x, {value} : {ty}
               atomic.yield %y : {ty}
             }}"
        );
        mlir_loop("!llvm.ptr", ty, &atomic)
    }

    pub fn stock(self) -> String {
        let (ty, value) = self.type_and_operand();
        let rmw = |kind| {
            format!("%old = memref.atomic_rmw {kind} {value}, %p[] : ({ty}, memref<{ty}>) -> {ty}")
        };
        let atomic = match self {
            Add => rmw("addi"),
            Max => rmw("maxu"),
            Or => rmw("ori"),
            FloatAdd => rmw("addf"),
            Multiply => "%old = memref.generic_atomic_rmw %p[] : memref<i32> {
                         ^bb0(%x: i32):
                           %y = arith.muli %x, %v : i32
                           memref.atomic_yield %y : i32
                         }"
            .into(),
        };
        mlir_loop(&format!("memref<{ty}>"), ty, &atomic)
    }

    pub fn clang(self) -> String {
        let atomic = match self {
            Add => "old = __atomic_fetch_add(p, v, __ATOMIC_RELAXED);",
            Max => "old = __atomic_fetch_max(p, v, __ATOMIC_RELAXED);",
            Or => "old = __atomic_fetch_or(p, v, __ATOMIC_RELAXED);",
            FloatAdd => {
                "float real = __atomic_fetch_add((float *)p, 1.0f, __ATOMIC_RELAXED);
                 __builtin_memcpy(&old, &real, sizeof old);"
            }
            Multiply => {
                "old = __atomic_load_n(p, __ATOMIC_RELAXED);
                 while (!__atomic_compare_exchange_n(p, &old, old * v, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED));"
            }
        };
        format!(
            "unsigned run(unsigned *p, unsigned count) {{
               unsigned sum = 0;
               for (int i = 0; i < (int)count; i++) {{
                 unsigned old, v = i * {SCATTER}u | 1;
                 {atomic}
                 sum += old;
               }}
               return sum;
             }}"
        )
    }

    fn type_and_operand(self) -> (&'static str, &'static str) {
        match self {
            FloatAdd => ("f32", "%real"),
            _ => ("i32", "%v"),
        }
    }
}

fn mlir_loop(pointer: &str, ty: &str, atomic: &str) -> String {
    format!(
        "func.func @run(%p: {pointer}, %count: i32) -> i32 {{
           %zero = arith.constant 0 : i32
           %one = arith.constant 1 : i32
           %real = arith.constant 1.0 : f32
           %scatter = arith.constant {SCATTER} : i32
           cf.br ^test(%zero, %zero : i32, i32)
         ^test(%i: i32, %sum: i32):
           %more = arith.cmpi slt, %i, %count : i32
           cf.cond_br %more, ^body, ^done
         ^body:
           %scattered = arith.muli %i, %scatter : i32
           %v = arith.ori %scattered, %one : i32
           {atomic}
           %bits = arith.bitcast %old : {ty} to i32
           %total = arith.addi %sum, %bits : i32
           %next = arith.addi %i, %one : i32
           cf.br ^test(%next, %total : i32, i32)
         ^done:
           return %sum : i32
         }}"
    )
}
