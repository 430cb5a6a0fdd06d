//! Imports inline PTX without a target, and runs it on this machine.

use crate::support::{Library, opt};
use std::cell::Cell;

/// Assembly, its constraints and its arguments. Then an operand, the result, and what becomes of
/// the two words 10 and 20.
type Case = (&'static str, &'static str, &'static str, i32, i32, [i32; 2]);

const CASES: [Case; 14] = [
    (
        "atom.add.s32 $0, [$1+4], -3;",
        "=r,l",
        "ptr %p",
        0,
        20,
        [10, 17],
    ),
    (
        "atom.add.u32 $0, [$1 + $2], $3;",
        "=r,l,n,n",
        "ptr %end, i32 -8, i32 -1",
        0,
        10,
        [9, 20],
    ),
    (
        "atom.exch.b32 $0, [$1], 010;",
        "=r,l",
        "ptr %p",
        0,
        10,
        [8, 20],
    ),
    (
        "atom.exch.b32 $0, [$1], $0;",
        "=r,l,0",
        "ptr %p, i32 %v",
        7,
        10,
        [7, 20],
    ),
    (
        "atom.cas.b32 $0, [$1], $2, 0xFFU;",
        "=r,l,r",
        "ptr %p, i32 %v",
        10,
        10,
        [255, 20],
    ),
    (
        "atom.inc.u32 $0, [$1], $2;",
        "=r,l,r",
        "ptr %p, i32 %v",
        10,
        10,
        [0, 20],
    ),
    (
        "atom.dec.u32 $0, [$1], $2;",
        "=r,l,r",
        "ptr %p, i32 %v",
        4,
        10,
        [4, 20],
    ),
    (
        "atom.min.u32 $0, [$1], $2;",
        "=r,l,r",
        "ptr %p, i32 %v",
        -1,
        10,
        [10, 20],
    ),
    (
        "mov.u32 $0, 0x0; @$2 atom.or.b32 $0, [$1], 1;",
        "=r,l,b",
        "ptr %p, i1 %odd",
        2,
        0,
        [10, 20],
    ),
    (
        "mov.u32 $0, 5; @!$2 atom.or.b32 $0, [$1], 1;",
        "=r,l,b",
        "ptr %p, i1 %odd",
        1,
        5,
        [10, 20],
    ),
    (
        "mov.u32 $0, 5; @!$2 atom.or.b32 $0, [$1], 1;",
        "=r,l,b",
        "ptr %p, i1 %odd",
        2,
        10,
        [11, 20],
    ),
    (
        "@$2 atom.or.b32 $0, [$1], 1;",
        "=r,l,b,0",
        "ptr %p, i1 false, i32 %v",
        6,
        6,
        [10, 20],
    ),
    (
        "{ .reg .pred p; setp.ne.b32 p, $2, 0; mov.b32 $0, $2; @p atom.xor.b32 $0, [$1], $2; }",
        "=r,l,r",
        "ptr %p, i32 %v",
        2,
        10,
        [8, 20],
    ),
    (
        "{ .reg .pred p; setp.eq.s32 p, $2, -2; mov.b32 $0, $2; @!p atom.xor.b32 $0, [$1], $2; }",
        "=r,l,r",
        "ptr %p, i32 %v",
        -2,
        -2,
        [10, 20],
    ),
];

fn library(source: &str) -> Library {
    Library::compile(&opt(&["--import-atomics"], source).success(), &[])
}

#[test]
fn operands_offsets_and_predicates_keep_their_values() {
    let function = |(n, (text, constraints, arguments, ..)): (usize, &Case)| {
        format!(
            "define i32 @f{n}(ptr %p, i32 %v) {{
               %odd = trunc i32 %v to i1
               %end = getelementptr i32, ptr %p, i32 2
               %r = call i32 asm sideeffect \"{text}\", \"{constraints}\"({arguments})
               ret i32 %r
             }}\n"
        )
    };
    let library = library(&String::from_iter(CASES.iter().enumerate().map(function)));
    for (n, (text, _, _, operand, result, after)) in CASES.into_iter().enumerate() {
        let words = Cell::new([10, 20]);
        let found = library.update(&format!("f{n}"))(&words, operand);
        assert_eq!((found, words.get()), (result, after), "{text}");
    }
}

#[test]
fn the_registers_of_a_vector_keep_their_order() {
    #[repr(align(16))]
    struct Row(Cell<[f32; 4]>);
    let library = library(
        r#"define float @f(ptr %p, float %v) {
  %r = call { float, float } asm sideeffect "atom.add.v4.f32 {_, $1, _, $0}, [$2], {$3, 0f3F800000, -0.5, $3};", "=f,=f,l,f"(ptr %p, float %v)
  %last = extractvalue { float, float } %r, 0
  %second = extractvalue { float, float } %r, 1
  %difference = fsub float %last, %second
  ret float %difference
}"#,
    );
    let row = Row(Cell::new([10.0, 20.0, 30.0, 45.0]));
    assert_eq!(library.update("f")(&row, 2.0f32), 25.0);
    assert_eq!(row.0.get(), [12.0, 21.0, 29.5, 47.0]);
}
