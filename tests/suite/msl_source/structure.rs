//! Loops, calls, views and vectors, each run by eight threads.

use super::{module, print};
use crate::msl_runs::{Launch, Program};

struct Case {
    symbols: &'static str,
    /// It defines `%r`, an `i32`. `%v` is the thread's number, and `%c0` to `%c4` are indices.
    body: &'static str,
    /// `%r` in each thread, or 0 if the thread stops early. Element `i` of `%in` is `10 * i`.
    expected: fn(u32) -> u32,
}

const CASES: [Case; 13] = [
    // The variables of a loop change all at once.
    Case {
        symbols: "",
        body: "%one = arith.constant 1 : i32
               %r, %y, %z = scf.for %i = %c0 to %t step %c1
                   iter_args(%a = %v, %b = %one, %c = %one) -> (i32, i32, i32) {
                 %sum = arith.addi %a, %b : i32
                 scf.yield %c, %a, %sum : i32, i32, i32
               }",
        expected: |t| (0..t).fold((t, 1, 1), |(a, b, c), _| (c, a, a + b)).0,
    },
    // So do the memrefs that it carries, and a load keeps its place before a store.
    Case {
        symbols: "",
        body: "%x = memref.alloca() : memref<i32>
               %y = memref.alloca() : memref<i32>
               memref.store %v, %x[] : memref<i32>
               %last:2 = scf.for %i = %c0 to %c3 step %c1
                   iter_args(%from = %x, %to = %y) -> (memref<i32>, memref<i32>) {
                 %old = memref.load %from[] : memref<i32>
                 %new = arith.addi %old, %old : i32
                 memref.store %v, %from[] : memref<i32>
                 memref.store %new, %to[] : memref<i32>
                 scf.yield %to, %from : memref<i32>, memref<i32>
               }
               %r = memref.load %last#0[] : memref<i32>",
        expected: |t| t * 8,
    },
    Case {
        symbols: "",
        body: "%start = arith.constant 120 : i8
               %end = arith.constant 140 : i8
               %step = arith.constant 7 : i8
               %r = scf.for unsigned %i = %start to %end step %step iter_args(%s = %v) -> i32 : i8 {
                 %wide = arith.extui %i : i8 to i32
                 %sum = arith.addi %s, %wide : i32
                 scf.yield %sum : i32
               }",
        expected: |t| t + 120 + 127 + 134,
    },
    Case {
        symbols: "",
        body: "%r = scf.index_switch %t -> i32
               case 2 { %x = memref.load %in[%c4] : memref<?xi32> scf.yield %x : i32 }
               case 5 { %x = arith.muli %v, %v : i32 scf.yield %x : i32 }
               default { scf.yield %v : i32 }",
        expected: |t| [0, 1, 40, 3, 4, 25, 6, 7][t as usize],
    },
    Case {
        symbols: "",
        body: "%copy = memref.alloca() : memref<4xi32>
               scf.forall (%i) in (4) {
                 %x = memref.load %in[%i] : memref<?xi32>
                 memref.store %x, %copy[%i] : memref<4xi32>
               }
               %r = scf.parallel (%i, %j) = (%c0, %c0) to (%c4, %t) step (%c1, %c1) init(%v) -> i32 {
                 %x = memref.load %copy[%i] : memref<4xi32>
                 scf.reduce(%x : i32) {
                 ^bb0(%a: i32, %b: i32):
                   %sum = arith.addi %a, %b : i32
                   scf.reduce.return %sum : i32
                 }
               }",
        expected: |t| t + 60 * t,
    },
    // A failed assertion two calls down ends the thread.
    Case {
        symbols: "func.func private @check(%x: i32) -> i32 {
                    %odd = arith.trunci %x : i32 to i1
                    cf.assert %odd, \"it is odd\"
                    return %x : i32
                  }
                  func.func private @both(%x: i32, %m: memref<?xi32>) -> (i32, memref<?xi32>) {
                    %y = func.call @check(%x) : (i32) -> i32
                    return %y, %m : i32, memref<?xi32>
                  }",
        body: "%x, %m = func.call @both(%v, %in) : (i32, memref<?xi32>) -> (i32, memref<?xi32>)
               %y = memref.load %m[%c1] : memref<?xi32>
               %r = arith.addi %x, %y : i32",
        expected: |t| (t % 2) * (t + 10),
    },
    Case {
        symbols: "llvm.func @steps(%start: i32) -> i32 {
                    %one = llvm.mlir.constant(1 : i32) : i32
                    llvm.br ^test(%start, %one : i32, i32)
                  ^test(%left: i32, %power: i32):
                    llvm.switch %left : i32, ^step [0: ^done, 99: ^never]
                  ^step:
                    %less = llvm.sub %left, %one : i32
                    %twice = llvm.add %power, %power : i32
                    llvm.br ^test(%less, %twice : i32, i32)
                  ^never:
                    llvm.unreachable
                  ^done:
                    llvm.return %power : i32
                  }",
        body: "%r = llvm.call @steps(%v) : (i32) -> i32",
        expected: |t| 1 << t,
    },
    // An infinity has no literal, and the copy is read as another type.
    Case {
        symbols: "memref.global constant @table : memref<2x4xf32> =
                    dense<[[0.1, -0.0, 0x7F800000, 0x7FC00123], [0x00000001, 2.0, 3.0, 1.0e30]]>",
        body: "%table = memref.get_global @table : memref<2x4xf32>
               %bytes = memref.alloca() {alignment = 4} : memref<36xi8>
               %floats = memref.view %bytes[%c4][] : memref<36xi8> to memref<2x4xf32>
               %words = memref.view %bytes[%c4][] : memref<36xi8> to memref<8xi32>
               memref.copy %table, %floats : memref<2x4xf32> to memref<2x4xf32>
               %r = memref.load %words[%t] : memref<8xi32>",
        expected: |t| {
            let (nan, least) = (f32::from_bits(0x7fc0_0123), f32::from_bits(1));
            [0.1, -0.0, f32::INFINITY, nan, least, 2.0, 3.0, 1e30][t as usize].to_bits()
        },
    },
    Case {
        symbols: "",
        body: "%grid = arith.constant dense<[[1, 2, 3, 4], [5, 6, 7, 8]]> : vector<2x4xi8>
               %flat = vector.shape_cast %grid : vector<2x4xi8> to vector<8xi8>
               %zero = arith.constant 0 : i8
               %holed = vector.insert %zero, %flat[%t] : i8 into vector<8xi8>
               %words = vector.bitcast %holed : vector<8xi8> to vector<2xi32>
               %r = vector.reduction <xor>, %words : vector<2xi32> into i32",
        expected: |t| {
            let holed = 0x0807_0605_0403_0201u64 & !(0xff << (8 * t));
            (holed ^ (holed >> 32)) as u32
        },
    },
    // The lanes past the end of `%in` are not read, and those past `%copy` are not written.
    Case {
        symbols: "",
        body: "%c10 = arith.constant 10 : index
               %from = arith.addi %t, %c10 : index
               %tail = vector.transfer_read %in[%from], %v : memref<?xi32>, vector<4xi32>
               %copy = memref.alloca() : memref<5xi32>
               vector.transfer_write %tail, %copy[%c2] : vector<4xi32>, memref<5xi32>
               %places = arith.constant dense<[4, 999, 2]> : vector<3xi32>
               %mask = arith.constant dense<[true, false, true]> : vector<3xi1>
               %ones = arith.constant dense<1> : vector<3xi32>
               %got = vector.gather %copy[%c0][%places], %mask, %ones
                   : memref<5xi32>, vector<3xi32>, vector<3xi1>, vector<3xi32> into vector<3xi32>
               %r = vector.reduction <add>, %got : vector<3xi32> into i32",
        expected: |t| {
            let read = |i| if i < 16 { 10 * i } else { t };
            read(t + 12) + 1 + read(t + 10)
        },
    },
    // A misaligned word, and lanes that share a byte.
    Case {
        symbols: "",
        body: "%bytes = memref.alloca() {alignment = 4} : memref<8xi8>
               %odd = memref.view %bytes[%c1][] : memref<8xi8> to memref<1xi32>
               %flags = memref.view %bytes[%c2][] : memref<8xi8> to memref<vector<8xi1>>
               memref.store %v, %odd[%c0] {alignment = 1} : memref<1xi32>
               %mask = vector.create_mask %t : vector<8xi1>
               memref.store %mask, %flags[] : memref<vector<8xi1>>
               %r = memref.load %odd[%c0] {alignment = 1} : memref<1xi32>",
        expected: |t| t | (((1 << t) - 1) << 8),
    },
    Case {
        symbols: "",
        body: "%stops = arith.cmpi eq, %t, %c3 : index
               %r = scf.if %stops -> i32 {
                 %none = scf.execute_region -> i32 {
                   llvm.intr.trap
                   llvm.unreachable
                 }
                 %sum = arith.addi %none, %v : i32
                 scf.yield %sum : i32
               } else {
                 scf.yield %v : i32
               }",
        expected: |t| if t == 3 { 0 } else { t },
    },
    // A view with a negative stride, which a function reads.
    Case {
        symbols: "func.func private @at(%m: memref<8xi32, strided<[?], offset: ?>>, %i: index) -> i32 {
                    %x = affine.load %m[7 - %i mod 8] : memref<8xi32, strided<[?], offset: ?>>
                    return %x : i32
                  }",
        body: "%last = arith.constant 14 : index
               %back = arith.constant -2 : index
               %view = memref.subview %in[%last] [8] [%back]
                   : memref<?xi32> to memref<8xi32, strided<[?], offset: ?>>
               %r = func.call @at(%view, %t) : (memref<8xi32, strided<[?], offset: ?>>, index) -> i32",
        expected: |t| 20 * t,
    },
];

#[test]
fn each_construct_keeps_its_meaning() {
    let sources = CASES.map(|case| {
        let indices = (0..5).map(|i| format!("%c{i} = arith.constant {i} : index\n"));
        let body = format!(
            "{}%v = arith.index_cast %t : index to i32
             {}
             memref.store %r, %out[%t] : memref<64xi32>",
            String::from_iter(indices),
            case.body
        );
        print(&["--emit=msl"], &module(case.symbols, &body)).success()
    });
    let program = Program::new("metal-4.1", &sources).unwrap_or_else(|it| panic!("{it}"));
    let input = Vec::from_iter((0..16u32).flat_map(|i| (10 * i).to_le_bytes()));
    let [offset, size, stride] = [0u64, 16, 1].map(|field| field.to_le_bytes().to_vec());
    let buffers = vec![vec![0; 256], input.clone(), input, offset, size, stride];
    let launches = (0..CASES.len()).map(|number| Launch::of(number, 8, buffers.clone()));
    let outcomes = program.run(&Vec::from_iter(launches));
    for ((case, source), outcome) in CASES.iter().zip(&sources).zip(outcomes) {
        let out = &outcome.unwrap_or_else(|reason| panic!("{reason}\n{source}"))[0];
        let results = out[..32]
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(u32::from_le_bytes);
        assert_eq!(
            Vec::from_iter(results),
            Vec::from_iter((0..8).map(case.expected)),
            "{source}"
        );
    }
}
