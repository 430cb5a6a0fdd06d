//! Runs the forms that we lower ourselves, as Metal's code on the host.

use crate::support::host_air::{Aligned, HostAir, emit_air};
use rustc_apfloat::{
    Float, FloatConvert, Round,
    ieee::{BFloat, Half, Single},
};

/// Each body is a kernel, and has its memory as `%m`, of the type `!m`.
fn load(memref: &str, bodies: impl Iterator<Item = String>) -> HostAir {
    let numbers =
        String::from_iter((0..8).map(|n| format!("%c{n} = arith.constant {n} : index\n")));
    let kernels = String::from_iter(bodies.enumerate().map(|(number, body)| {
        format!("gpu.func @k{number}(%m: !m) kernel {{\n{numbers}{body}\ngpu.return\n}}\n")
    }));
    let source = format!("!m = {memref}\ngpu.module @kernels {{\n{kernels}}}");
    HostAir::load(&emit_air(&["-O1"], &source).success())
}

fn run<T>(air: &HostAir, number: usize, memory: T) -> T {
    let mut memory = Aligned(memory);
    air.launch(&format!("k{number}"), &[1], &mut memory);
    memory.0
}

/// Memory is a 4x4 matrix of 0 to 15. `%v` is its first two rows, `%last` its last, `%two` the 2 in
/// it, and `%odd` a mask of the lanes 1 and 3.
const PROLOGUE: &str = "
    %v = vector.load %m[%c0, %c0] : !m, vector<2x4xi32>
    %last = vector.load %m[%c3, %c0] : !m, vector<4xi32>
    %word = memref.load %m[%c0, %c2] : !m
    %two = arith.index_cast %word : i32 to index
    %one = arith.subi %two, %c1 : index
    %odd = arith.trunci %last : vector<4xi32> to vector<4xi1>";

/// A body, and each place that it changes with the new value.
const CASES: &[(&str, &[(usize, i32)])] = &[
    (
        "%x = vector.load %m[%one, %two] : !m, vector<3x2xi32>
         vector.store %x, %m[%c0, %c0] : !m, vector<3x2xi32>",
        &[(0, 6), (1, 7), (4, 10), (5, 11), (8, 14), (9, 15)],
    ),
    (
        "%x = vector.extract %v[%one, %two] : i32 from vector<2x4xi32>
         %y = vector.insert %x, %v[%one, 0] : i32 into vector<2x4xi32>
         vector.store %y, %m[%c0, %c0] : !m, vector<2x4xi32>",
        &[(4, 6)],
    ),
    (
        "%all = vector.load %m[%c0, %c0] : !m, vector<4x4xi32>
         %cube = vector.shape_cast %all : vector<4x4xi32> to vector<2x4x2xi32>
         %pair = vector.extract %cube[%one, %two] : vector<2xi32> from vector<2x4x2xi32>
         %new = vector.insert %pair, %cube[0, %one] : vector<2xi32> into vector<2x4x2xi32>
         %back = vector.shape_cast %new : vector<2x4x2xi32> to vector<4x4xi32>
         vector.store %back, %m[%c0, %c0] : !m, vector<4x4xi32>",
        &[(2, 12), (3, 13)],
    ),
    (
        "%at = arith.constant dense<[[7, 6, 5, 4], [3, 2, 1, 0]]> : vector<2x4xi32>
         %mask = vector.create_mask %two, %two : vector<2x4xi1>
         vector.scatter %m[%c2, %c0] [%at], %mask, %v : !m, vector<2x4xi32>, vector<2x4xi1>, vector<2x4xi32>",
        &[(15, 0), (14, 1), (11, 4), (10, 5)],
    ),
    (
        "%x = vector.expandload %m[%c1, %c1], %odd, %last : !m, vector<4xi1>, vector<4xi32> into vector<4xi32>
         vector.store %x, %m[%c0, %c0] : !m, vector<4xi32>
         vector.compressstore %m[%c2, %c1], %odd, %last : !m, vector<4xi1>, vector<4xi32>",
        &[(0, 12), (1, 5), (2, 14), (3, 6), (9, 13), (10, 15)],
    ),
    (
        "%from = memref.subview %m[2, 1] [2, 2] [1, 2] : !m to memref<2x2xi32, strided<[4, 2], offset: 9>>
         %to = memref.subview %m[0, 0] [2, 2] [1, 1] : !m to memref<2x2xi32, strided<[4, 1]>>
         memref.copy %from, %to : memref<2x2xi32, strided<[4, 2], offset: 9>> to memref<2x2xi32, strided<[4, 1]>>",
        &[(0, 9), (1, 11), (4, 13), (5, 15)],
    ),
    (
        "%column = memref.subview %m[0, 1] [4, 1] [1, 1] : !m to memref<4xi32, strided<[4], offset: 1>>
         %x = vector.transfer_read %column[%two], %word : memref<4xi32, strided<[4], offset: 1>>, vector<i32>
         vector.transfer_write %x, %column[%one] : vector<i32>, memref<4xi32, strided<[4], offset: 1>>",
        &[(5, 9)],
    ),
    (
        "%whole = vector.type_cast %m : !m to memref<vector<4x4xi32>>
         %all = memref.load %whole[] : memref<vector<4x4xi32>>
         %x = vector.extract %all[2, 3] : i32 from vector<4x4xi32>
         memref.store %x, %m[%c0, %c0] : !m",
        &[(0, 11)],
    ),
    (
        "%mask = vector.create_mask %two, %one : vector<2x2xi1>
         %x = vector.mask %mask { vector.transfer_read %m[%c3, %two], %word : !m, vector<2x2xi32> }
           : vector<2x2xi1> -> vector<2x2xi32>
         %start = arith.constant dense<0> : vector<2xi32>
         %sums, %totals = vector.scan <add>, %x, %start {inclusive = true, reduction_dim = 1}
           : vector<2x2xi32>, vector<2xi32>
         vector.transfer_write %sums, %m[%c0, %c0] {permutation_map = affine_map<(i, j) -> (j, i)>}
           : vector<2x2xi32>, !m",
        &[(0, 14), (4, 16), (1, 2), (5, 4)],
    ),
    // 12 to 15 are -4 to -1 in four bits.
    (
        "%a = arith.trunci %last : vector<4xi32> to vector<4xi4>
         %x = vector.contract {iterator_types = [\"reduction\"], indexing_maps = [affine_map<(k) -> (k)>,
           affine_map<(k) -> (k)>, affine_map<(k) -> ()>]} %a, %a, %word : vector<4xi4>, vector<4xi4> into i32
         memref.store %x, %m[%c0, %c0] : !m",
        &[(0, 2 + 16 + 9 + 4 + 1)],
    ),
    (
        "%x = math.ctlz %v : vector<2x4xi32>
         vector.store %x, %m[%c0, %c0] : !m, vector<2x4xi32>",
        &[(0, 32), (1, 31), (2, 30), (3, 30), (4, 29), (5, 29), (6, 29), (7, 29)],
    ),
    (
        "%most = arith.constant -1 : index
         %sum, %carry = arith.addui_extended %two, %most : index, i1
         %x = arith.select %carry, %sum, %c7 : index
         %y = arith.index_cast %x : index to i32
         memref.store %y, %m[%c0, %c0] : !m",
        &[(0, 1)],
    ),
    // As `f16`s, 0x3c00 is 1 and 0x4000 is 2.
    (
        "%start = arith.constant 0x40003bfe : i32
         %bits = arith.addi %start, %word : i32
         %z = complex.bitcast %bits : i32 to complex<f16>
         %real = complex.re %z : complex<f16>
         %x = arith.fptosi %real : f16 to i32
         memref.store %x, %m[%c0, %c0] : !m
         %conjugate = complex.conj %z : complex<f16>
         %y = complex.bitcast %conjugate : complex<f16> to i32
         memref.store %y, %m[%c0, %c1] : !m",
        &[(0, 1), (1, 0xc000_3c00_u32 as i32)],
    ),
];

fn matrix() -> [i32; 16] {
    std::array::from_fn(|index| index as i32)
}

#[test]
fn vectors_and_copies_move_the_right_elements() {
    let bodies = CASES.iter().map(|(body, _)| format!("{PROLOGUE}\n{body}"));
    let air = load("memref<4x4xi32>", bodies);
    for (number, (body, changes)) in CASES.iter().enumerate() {
        let mut expected = matrix();
        for &(place, value) in *changes {
            expected[place] = value;
        }
        assert_eq!(run(&air, number, matrix()), expected, "{body}");
    }
}

#[test]
fn a_masked_reduction_sees_only_its_lanes() {
    // Of `first` and `second`, with or without a start of 2. The other lanes hold 100 and -100.
    let (first, second) = (-13, -15);
    let cases = [
        ("add", "i32", "", -28),
        ("add", "f32", ", %start", -26),
        ("mul", "i32", ", %start", 390),
        ("mul", "f32", "", 195),
        ("and", "i32", "", first & second),
        ("or", "i32", "", first | second),
        ("xor", "i32", "", first ^ second),
        ("minsi", "i32", "", second),
        ("maxsi", "i32", "", first),
        ("maxsi", "i32", ", %start", 2),
        ("minui", "i32", "", second),
        ("maxui", "i32", "", first),
        ("minimumf", "f32", "", second),
        ("maximumf", "f32", "", first),
        ("minnumf", "f32", ", %start", second),
        ("maxnumf", "f32", "", first),
    ];
    let body = |&(kind, ty, start, _): &(&str, &str, &str, i32)| {
        let [to, from] = match ty {
            "f32" => ["sitofp", "fptosi"],
            _ => ["bitcast"; 2],
        };
        format!(
            "{PROLOGUE}
             %x = arith.{to} %last : vector<4xi32> to vector<4x{ty}>
             %start = arith.{to} %word : i32 to {ty}
             %y = vector.mask %odd {{ vector.reduction <{kind}>, %x{start} : vector<4x{ty}> into {ty} }}
               : vector<4xi1> -> {ty}
             %r = arith.{from} %y : {ty} to i32
             memref.store %r, %m[%c0, %c0] : !m"
        )
    };
    let air = load("memref<4x4xi32>", cases.iter().map(body));
    let mut memory = matrix();
    memory[12..].copy_from_slice(&[100, first, -100, second]);
    for (number, case) in cases.iter().enumerate() {
        assert_eq!(run(&air, number, memory)[0], case.3, "{case:?}");
    }
}

#[test]
fn metal_finds_the_high_half_of_a_wide_product() {
    let cases = [("si", 64), ("ui", 64), ("si", 40), ("ui", 40)];
    let body = |(sign, width): (&str, u32)| {
        let [narrow, widen] = if width == 64 {
            ["bitcast"; 2]
        } else {
            ["trunci", "extui"]
        };
        let each = |line: &dyn Fn(usize) -> String| line(0) + &line(1);
        let loads = each(&|n| {
            format!(
                "%long{n} = memref.load %m[%c{n}] : !m
                 %x{n} = arith.{narrow} %long{n} : i64 to i{width}\n"
            )
        });
        let stores = each(&|n| {
            format!(
                "%r{n} = arith.{widen} %y#{n} : i{width} to i64
                 memref.store %r{n}, %m[%c{n}] : !m\n"
            )
        });
        format!("{loads} %y:2 = arith.mul{sign}_extended %x0, %x1 : i{width}\n{stores}")
    };
    let air = load("memref<2xi64>", cases.into_iter().map(body));
    let mut random = fastrand::Rng::with_seed(3);
    for (number, (sign, width)) in cases.into_iter().enumerate() {
        let mask = u64::MAX >> (64 - width);
        for _ in 0..100 {
            let mut factor =
                || [mask, mask / 2 + 1, random.u64(..) & mask][random.usize(..6).min(2)];
            let factors = [factor(), factor()];
            let [x, y] = factors.map(|bits| match sign {
                "si" => i128::from(bits) << (128 - width) >> (128 - width),
                _ => bits.into(),
            });
            let product = x.wrapping_mul(y);
            let expected = [product, product >> width].map(|half| half as u64 & mask);
            assert_eq!(
                run(&air, number, factors),
                expected,
                "{x} * {y}, {sign} {width}"
            );
        }
    }
}

fn rounded<T: Float>(bits: u32, mode: Round) -> Option<u32>
where
    Single: FloatConvert<T>,
{
    let result: T = (Single::from_bits(bits.into()).convert_r(mode, &mut false)).value;
    (!result.is_nan()).then_some(result.to_bits() as u32)
}

#[test]
fn a_truncation_rounds_in_its_own_mode() {
    let modes = [
        ("to_nearest_even", Round::NearestTiesToEven),
        ("to_nearest_away", Round::NearestTiesToAway),
        ("toward_zero", Round::TowardZero),
        ("downward", Round::TowardNegative),
        ("upward", Round::TowardPositive),
    ];
    type Oracle = fn(u32, Round) -> Option<u32>;
    let types: [(&str, Oracle, u32); 2] = [
        ("f16", rounded::<Half>, 0x7c00),
        ("bf16", rounded::<BFloat>, 0x7f80),
    ];
    let cases = Vec::from_iter(types.iter().flat_map(|&ty| modes.map(|mode| (ty, mode))));
    let bodies = cases.iter().map(|((ty, ..), (mode, _))| {
        format!(
            "affine.for %i = 0 to 4096 {{
               %bits = affine.load %m[%i] : !m
               %x = arith.bitcast %bits : i32 to f32
               %y = arith.truncf %x {mode} : f32 to {ty}
               %short = arith.bitcast %y : {ty} to i16
               %r = arith.extui %short : i16 to i32
               affine.store %r, %m[%i] : !m
             }}"
        )
    });
    let air = load("memref<4096xi32>", bodies);
    // Every sign and exponent, with ties and their neighbours.
    let fractions = [0, 1, 0x1000, 0x3000, 0x8000, 0x1_8001, 0x7f_f000, 0x7f_ffff];
    let inputs: [u32; 4096] = std::array::from_fn(|i| (i as u32 / 8) << 23 | fractions[i % 8]);
    for (number, ((ty, oracle, infinity), (name, mode))) in cases.into_iter().enumerate() {
        for (input, actual) in inputs.into_iter().zip(run(&air, number, inputs)) {
            let actual = (actual & 0x7fff <= infinity).then_some(actual);
            assert_eq!(actual, oracle(input, mode), "{input:#x} {name} to {ty}");
        }
    }
}

#[test]
fn four_bit_floats_convert_to_the_nearest() {
    const MAGNITUDES: [f32; 8] = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0];
    let body = "affine.for %i = 0 to 256 {
        %x = affine.load %m[%i] : !m
        %scale = arith.constant 2.0 : f8E8M0FNU
        %small = arith.scaling_truncf %x, %scale : f32, f8E8M0FNU to f4E2M1FN
        %y = arith.scaling_extf %small, %scale : f4E2M1FN, f8E8M0FNU to f32
        affine.store %y, %m[%i] : !m
      }";
    let air = load("memref<256xf32>", [body.to_owned()].into_iter());
    let inputs: [f32; 256] = std::array::from_fn(|i| (i as f32 - 128.0) / 8.0);
    for (input, actual) in inputs.into_iter().zip(run(&air, 0, inputs)) {
        // A tie goes to the even code.
        let cost = |&code: &usize| {
            (
                ((2.0 * MAGNITUDES[code] - input.abs()).abs() * 8.0) as u32,
                code % 2,
            )
        };
        let nearest = 2.0 * MAGNITUDES[(0..8).min_by_key(cost).unwrap()];
        assert_eq!(
            actual.to_bits(),
            nearest.copysign(input).to_bits(),
            "{input} gave {actual}"
        );
    }
}
