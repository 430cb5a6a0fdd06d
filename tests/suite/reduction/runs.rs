//! Runs what the promise allows, with a thread for each of the GPU's threads.

use crate::support::host_gpu::{Buffer, HostGpu};

const THREADS: usize = 64;
const ROUNDS: usize = 200;

/// Operands that carry, borrow, wrap round, and leave either half alone.
fn operands() -> Vec<u64> {
    let edges = [
        1,
        -1,
        0,
        0xffff_ffff,
        1 << 32,
        -1 << 32,
        1 << 31,
        i64::MIN,
        i64::MAX,
        -7,
    ];
    let operand = |n: usize| match n % 3 {
        0 => (n as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15),
        _ => edges[n % edges.len()] as u64,
    };
    (0..THREADS * ROUNDS).map(operand).collect()
}

/// Runs `update` once for each operand `%v`, whose number is `%n`. `%slot` is that modulo 4.
fn kernel(name: &str, ty: &str, update: &str) -> String {
    format!(
        "gpu.func @{name}(%out: memref<4x{ty}>, %in: memref<?x{ty}>) kernel {{
           %t = gpu.global_id x
           %c2 = arith.constant 2 : index\n%c4 = arith.constant 4 : index
           %threads = arith.constant {THREADS} : index\n%count = arith.constant {} : index
           scf.for %n = %t to %count step %threads {{
             %slot = arith.remui %n, %c4 : index
             %v = memref.load %in[%n] : memref<?x{ty}>
             {update}
           }}
           gpu.return
         }}\n",
        THREADS * ROUNDS
    )
}

#[test]
fn the_halves_of_wide_updates_add_up_on_metal() {
    type Apply = fn(u64, u64) -> u64;
    let (add, sub): (Apply, Apply) = (u64::wrapping_add, u64::wrapping_sub);
    let rmw = |kind: &str, ty: &str| {
        format!("%o = mem.rmw {kind} relaxed device %v, %out[%slot] : memref<4x{ty}> -> {ty}")
    };
    let simple = |kind, ty| kernel(&format!("{kind}_{ty}"), ty, &rmw(kind, ty));
    let masked = "%on = arith.trunci %v : i64 to i1
        %o = mem.rmw add relaxed device %v, %out[%slot] if %on : memref<4xi64> -> i64";
    let guarded = "%on = arith.trunci %v : i64 to i1
        %o, %new = atomic.modify relaxed device %out[%slot] : memref<4xi64> -> i64 {
        ^bb0(%x: i64):\n%y = arith.addi %x, %v : i64\natomic.yield %y if %on : i64\n}";
    let pair = "%first = arith.andi %slot, %c2 : index\n%lane = arith.subi %slot, %first : index
        %zeros = arith.constant dense<0> : vector<2xi64>
        %pair = vector.insert %v, %zeros[%lane] : i64 into vector<2xi64>
        %o = mem.rmw add relaxed device per_element %pair, %out[%first] : memref<4xi64> -> vector<2xi64>";
    let odd: Apply = |sum, v| sum.wrapping_add(v * (v & 1));
    let local = kernel("local", "i64", &rmw("add", "i64")).replace("<4xi64>", "<4xi64, 3>");
    let cases: [(&str, String, Apply); 10] = [
        ("local", local, add),
        ("add_i64", simple("add", "i64"), add),
        ("sub_i64", simple("sub", "i64"), sub),
        ("sub_index", simple("sub", "index"), sub),
        ("xor_i64", simple("xor", "i64"), |a, b| a ^ b),
        ("or_i64", simple("or", "i64"), |a, b| a | b),
        ("and_i64", simple("and", "i64"), |a, b| a & b),
        ("masked", kernel("masked", "i64", masked), odd),
        ("guarded", kernel("guarded", "i64", guarded), odd),
        ("pair", kernel("pair", "i64", pair), add),
    ];
    let kernels = String::from_iter(cases.iter().map(|(_, kernel, _)| kernel.as_str()));
    let gpu = HostGpu::new("metal-3.0").option("assume", "reduction");
    let program = gpu.compile(&format!("gpu.module @m {{\n{kernels}}}"));
    for (name, _, apply) in cases {
        let mut operands = operands();
        // Otherwise every bit would end up set, or clear.
        match name {
            "or_i64" => operands
                .iter_mut()
                .for_each(|v| *v &= 0x0f00_00f1_8000_1001),
            "and_i64" => operands
                .iter_mut()
                .for_each(|v| *v |= 0x0f00_00f1_8000_1001),
            _ => {}
        }
        let mut expected = [0, u64::MAX, 0xffff_ffff, 1 << 63];
        let out = Buffer::new(&expected);
        for (n, &operand) in operands.iter().enumerate() {
            expected[n % 4] = apply(expected[n % 4], operand);
        }
        let launch = program
            .kernel(name)
            .grid([2, 1, 1])
            .block([THREADS / 2, 1, 1]);
        let counts = launch.run(&[&out, &Buffer::new(&operands)]);
        assert_eq!(out.to_vec::<u64>(), expected, "{name}");
        assert_eq!(counts.global.compare_exchanges, 0);
    }
}

#[test]
fn a_padded_add_touches_nothing_outside_its_memref() {
    // Adding even -0.0 to a signalling NaN changes its bits.
    const GUARD: u16 = 0x7c01;
    const THREE: u16 = 0x4200;
    let source = "!view = memref<?xf16, strided<[1], offset: ?>>
        gpu.module @m { gpu.func @k(%all: memref<8xf16>, %start: index, %length: index) kernel {
          %view = memref.subview %all[%start][%length][1] : memref<8xf16> to !view
          %i = gpu.thread_id x
          %one = arith.constant 1.0 : f16
          %o = mem.rmw fadd relaxed device %one, %view[%i] assume(reduction) : !view -> f16
          gpu.return
        } }";
    for target in ["sm_80", "gfx942"] {
        let program = HostGpu::new(target).compile(source);
        for (start, length) in [(2usize, 4usize), (1, 4), (2, 3), (1, 5), (3, 1), (4, 1)] {
            let filled = |inside| {
                let mut all = [GUARD; 8];
                all[start..start + length].fill(inside);
                all
            };
            let all = Buffer::new(&filled(0));
            let launch = program.kernel("k").grid([3, 1, 1]).block([length, 1, 1]);
            let counts = launch.run(&[&all, &start, &length]);
            assert_eq!(
                all.to_vec::<u16>(),
                filled(THREE),
                "{target} {start} {length}"
            );
            if target == "gfx942" {
                let at_ends = start % 2 + (start + length) % 2;
                assert_eq!(counts.global.rmws, 3 * (length - at_ends));
            }
        }
    }
}
