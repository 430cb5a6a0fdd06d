//! Updates whose lanes `--merge-lanes=on` merges.

use super::case::{Buffer, Case, Element, THREADS, draw, whole_floats};
use crate::support::assert_contains;

/// Neighbours share a cell. No run ends with its simdgroup.
const RUN: usize = 11;
const CELLS: usize = 8;
/// The threads from here on skip the update, which leaves one simdgroup partly active.
const ACTIVE: usize = THREADS - 5;

/// Thread `t` applies `body` to its cell's `%x` and its own `%v`.
struct Runs<T> {
    element: &'static str,
    body: &'static str,
    values: Vec<T>,
    apply: fn(T, T) -> T,
}

impl<T: Element> Runs<T> {
    fn case(self, name: &str, in_callee: bool) -> Case {
        let (element, body) = (self.element, self.body);
        let initial = self.values[..CELLS].to_vec();
        let mut expected = initial.clone();
        for (thread, &value) in self.values.iter().enumerate().take(ACTIVE) {
            let cell = &mut expected[thread / RUN % CELLS];
            *cell = (self.apply)(*cell, value);
        }
        let [cells, values] = [CELLS, THREADS].map(|size| format!("memref<{size}x{element}>"));
        let update = format!(
            "%aligned = memref.assume_alignment %cells, 4 : {cells}
             %old, %new = atomic.modify relaxed device %aligned[%cell] : {cells} -> {element} {{
             ^bb0(%x: {element}):
               %y = {body} : {element}
               atomic.yield %y : {element}
             }}"
        );
        let types = format!("({cells}, index, {element}) -> ()");
        let (callee, update) = match in_callee {
            true => (
                format!(
                    "func.func private @update(%cells: {cells}, %cell: index, %v: {element}) {{
                     {update}\nreturn\n}}"
                ),
                format!("func.call @update(%cells, %cell, %v) : {types}"),
            ),
            false => (String::new(), update),
        };
        let source = format!(
            "gpu.module @kernels {{\n{callee}
             gpu.func @{name}(%cells: {cells}, %values: {values}) kernel {{
               %t = gpu.global_id x
               {}
               %active = arith.constant {ACTIVE} : index
               %v = memref.load %values[%t] : {values}
               %is_on = arith.cmpi ult, %t, %active : index
               scf.if %is_on {{\n{update}\n}}
               gpu.return
             }}\n}}",
            own_cell()
        );
        let buffers = vec![
            Buffer::updated(&initial, &expected),
            Buffer::input(&self.values),
        ];
        merging(Case::of_module(name, source, buffers))
    }
}

fn own_cell() -> String {
    format!(
        "%run = arith.constant {RUN} : index
         %size = arith.constant {CELLS} : index
         %number = arith.divui %t, %run : index
         %cell = arith.remui %number, %size : index"
    )
}

fn merging(case: Case) -> Case {
    let option = "--merge-lanes=on";
    Case { option, ..case }
}

/// Each thread draws a ticket at its cell in threadgroup memory, and counts it in device memory.
fn tickets() -> Case {
    let shared = format!("memref<{CELLS}xi32, #gpu.address_space<workgroup>>");
    let mut expected = vec![0u32; 64];
    for group in Vec::from_iter(0..THREADS).chunks(super::case::GROUP) {
        let mut next = [0; CELLS];
        for cell in group.iter().map(|thread| thread / RUN % CELLS) {
            expected[next[cell]] += 1;
            next[cell] += 1;
        }
    }
    let body = format!(
        "{}
         %zero = arith.constant 0 : i32
         %one = arith.constant 1 : i32
         mem.store relaxed workgroup %zero, %next[%cell] : {shared} -> i32
         gpu.barrier
         %ticket = mem.rmw add relaxed workgroup %one, %next[%cell] : {shared} -> i32
         %slot = arith.index_castui %ticket : i32 to index
         %old = mem.rmw add relaxed device %one, %drawn[%slot] : memref<64xi32> -> i32",
        own_cell()
    );
    let signature = format!("(%drawn: memref<64xi32>) workgroup(%next: {shared})");
    let buffers = vec![Buffer::output(&expected)];
    merging(Case::new("merged_tickets", &signature, &body, buffers))
}

pub fn cases() -> Vec<Case> {
    let products = || Runs {
        element: "i32",
        body: "arith.muli %x, %v",
        values: draw(THREADS, 1, |random| random.u32(..) | 1),
        apply: u32::wrapping_mul,
    };
    let floats = Runs {
        element: "f32",
        body: "arith.addf %x, %v fastmath<reassoc>",
        values: whole_floats(THREADS, 2),
        apply: |x, v| x + v,
    };
    let bytes = Runs {
        element: "i8",
        body: "arith.subi %x, %v",
        values: draw(THREADS, 3, |random| random.u8(..)),
        apply: u8::wrapping_sub,
    };
    vec![
        floats.case("merged_float_sums", false),
        bytes.case("merged_bytes", false),
        products().case("merged_products", false),
        products().case("merged_in_a_callee", true).on("metal-4.1"),
        tickets(),
    ]
}

#[test]
fn each_case_merges_only_on_request() {
    for case in cases() {
        assert_contains(&case.compile("msl").success(), "simd_shuffle(");
        let option = "--merge-lanes=auto";
        let text = Case { option, ..case }.compile("msl").success();
        assert!(!text.contains("simd_"), "{text}");
    }
}
