//! Updates that `--combine=on` joins in registers and threadgroup memory.

use super::case::{Buffer, Case, Element, GROUP, THREADS, draw, whole_floats};
use crate::support::{assert_contains, opt};

/// Each thread of a grid-stride loop has nine or ten.
const ITEMS: usize = 9 * THREADS + 100;
/// Just enough for one threadgroup to do the work of two.
const FOLDED_GROUPS: usize = 514;
/// A signalling NaN, -0.0 and a subnormal, which even an update that changes no value may change.
const FRAGILE: [u32; 3] = [0x7fa0_0001, 0x8000_0000, 1];

/// The updates of one memory. Only its odd slots are updated.
struct Scatter<T> {
    kind: &'static str,
    element: &'static str,
    initial: Vec<T>,
    values: Vec<T>,
    apply: fn(T, T) -> T,
}

impl<T: Element> Scatter<T> {
    /// `flow` has `UPDATE` where item `%n` is applied.
    fn case(self, name: &str, flow: &str) -> Case {
        let (kind, element, slots) = (self.kind, self.element, self.initial.len());
        let items = self.values.len();
        let keys = draw(items, 1, |random| {
            let range = if random.bool() { 3 } else { slots / 2 };
            2 * random.u32(..range as u32) + 1
        });
        let mut expected = self.initial.clone();
        for (&key, &value) in keys.iter().zip(&self.values) {
            expected[key as usize] = (self.apply)(expected[key as usize], value);
        }
        let [out, key_list, value_list] = [(slots, element), (items, "i32"), (items, element)]
            .map(|(length, element)| format!("memref<{length}x{element}>"));
        let update = format!(
            "%key = memref.load %keys[%n] : {key_list}
             %i = arith.index_castui %key : i32 to index
             %v = memref.load %values[%n] : {value_list}
             %old = mem.rmw {kind} relaxed device %v, %aligned[%i] assume(reduction, reassoc)
               : {out} -> {element}"
        );
        let signature = format!("(%out: {out}, %keys: {key_list}, %values: {value_list})");
        let body = format!(
            "%items = arith.constant {items} : index
             %aligned = memref.assume_alignment %out, 4 : {out}\n{}",
            flow.replace("UPDATE", &update)
        );
        let buffers = vec![
            Buffer::updated(&self.initial, &expected),
            Buffer::input(&keys),
            Buffer::input(&self.values),
        ];
        Case {
            option: "--combine=on",
            ..Case::new(name, &signature, &body, buffers)
        }
    }
}

fn counts(slots: usize, items: usize) -> Scatter<u32> {
    Scatter {
        kind: "add",
        element: "i32",
        initial: draw(slots, 2, |random| random.u32(..)),
        values: draw(items, 3, |random| random.u32(..)),
        apply: u32::wrapping_add,
    }
}

fn floats(kind: &'static str, slots: usize, apply: fn(f32, f32) -> f32) -> Scatter<f32> {
    let initial = (0..slots).map(|slot| match slot % 2 {
        0 => f32::from_bits(FRAGILE[slot % 3]),
        _ => -2.0,
    });
    Scatter {
        kind,
        element: "f32",
        initial: initial.collect(),
        values: whole_floats(ITEMS, 4),
        apply,
    }
}

pub fn cases() -> Vec<Case> {
    let striding = format!(
        "%threads = arith.constant {THREADS} : index
         scf.for %n = %t to %items step %threads {{\nUPDATE\n}}"
    );
    let leaving = "%n = gpu.global_id x
         %stays = arith.cmpi ult, %n, %items : index
         cf.cond_br %stays, ^stay, ^leave
         ^leave:\ngpu.return\n^stay:\nUPDATE";
    // A barrier in a branch rules out one at the end, though every thread takes this branch.
    let meeting = format!(
        "%group = gpu.block_id x
         %meets = arith.cmpi ult, %group, %items : index
         scf.if %meets {{ gpu.barrier }}\n{striding}"
    );
    let bytes = Scatter {
        kind: "add",
        element: "i8",
        initial: draw(64, 5, |random| random.u8(..)),
        values: draw(ITEMS, 6, |random| random.u8(..)),
        apply: u8::wrapping_add,
    };
    vec![
        counts(64, ITEMS).case("combined_in_a_copy", &striding),
        floats("fadd", 5000, |sum, v| sum + v).case("combined_in_a_cache", &striding),
        floats("fmaximum", 64, f32::max).case("combined_maximum", &striding),
        bytes.case("combined_bytes", &striding),
        counts(5000, ITEMS).case("combined_by_the_last_out", &meeting),
        Case {
            groups: [FOLDED_GROUPS as u32, 1, 1],
            ..counts(64, FOLDED_GROUPS * GROUP - 9).case("combined_in_folded_blocks", leaving)
        },
    ]
}

#[test]
fn each_case_has_the_rewrite_that_it_is_named_for() {
    let parts = [
        "in a copy of",
        "in a cache of",
        "in a copy of",
        "in a copy of",
        "by the last threads to leave",
        "one block does the work of",
    ];
    for (case, part) in cases().iter().zip(parts) {
        let flags = ["--convert-atomic-to-air", "--combine=on", "--explain"];
        let run = opt(
            &[&flags[..], &["--target", case.target]].concat(),
            &case.source,
        );
        assert_contains(&run.stderr, part);
    }
}
