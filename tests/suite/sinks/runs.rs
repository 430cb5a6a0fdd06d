//! Each sink on the host's threads: the results, and how few updates reach global memory.

use crate::support::host_gpu::{Buffer, Counts, HostGpu};

const THREADS: usize = 42;
const TURNS: usize = 6;
const UPDATES: usize = THREADS * TURNS;

/// Each thread of one 3-D block runs `site` in a loop, with a key `%i` and a value `%v`.
fn source(out: &str, element: &str, site: &str) -> String {
    format!(
        "gpu.module @m {{
           gpu.func @k(%out: {out}, %keys: memref<?xindex>, %values: memref<?x{element}>) kernel {{
             %x = gpu.thread_id x
             %y = gpu.thread_id y
             %z = gpu.thread_id z
             %first = affine.apply affine_map<(x, y, z) -> (x + 7 * y + 21 * z)>(%x, %y, %z)
             %step = arith.constant {THREADS} : index
             %end = arith.constant {UPDATES} : index
             %zero = arith.constant 0 : index
             %own = memref.load %keys[%first] : memref<?xindex>
             scf.for %t = %first to %end step %step {{
               %i = memref.load %keys[%t] : memref<?xindex>
               %v = memref.load %values[%t] : memref<?x{element}>
               {site}
             }}
             gpu.return
           }}
         }}"
    )
}

fn run(target: &str, source: &str, out: &Buffer, keys: &[usize], values: &Buffer) -> Counts {
    let gpu = HostGpu::new(target)
        .option("combine", "on")
        .option("assume", "reduction,reassoc");
    let launch = gpu.compile(source).kernel("k").block([7, 3, 2]);
    launch.run(&[out, &Buffer::new(keys), values])
}

fn keys_below(limit: usize) -> Vec<usize> {
    let mut random = fastrand::Rng::with_seed(14);
    Vec::from_iter((0..UPDATES).map(|_| random.usize(..limit)))
}

#[test]
fn copies_caches_and_registers_add_up() {
    let add =
        |index, ty| format!("%o = mem.rmw sub relaxed device %v, %out[{index}] : {ty} -> i32");
    let (fixed, dynamic) = ("memref<8xi32>", "memref<?xi32>");
    let last_out = format!("gpu.barrier\n{}", add("%i", dynamic));
    for (ty, site, is_hoisted) in [
        (fixed, add("%i", fixed), false),
        (dynamic, add("%i", dynamic), false),
        (dynamic, last_out, false),
        (dynamic, add("%own", dynamic), true),
    ] {
        let (keys, values) = (keys_below(5), Vec::from_iter(1..=UPDATES as i32));
        let mut expected = [100; 8];
        for (t, value) in values.iter().enumerate() {
            expected[keys[if is_hoisted { t % THREADS } else { t }]] -= value;
        }
        let out = Buffer::new(&[100i32; 8]);
        let counts = run(
            "sm_90",
            &source(ty, "i32", &site),
            &out,
            &keys,
            &Buffer::new(&values),
        );
        assert_eq!(out.to_vec::<i32>(), expected, "{site}");
        assert_eq!(counts.global.rmws, 5, "{site}");
        assert!(
            !is_hoisted || counts.workgroup.rmws <= THREADS,
            "{counts:?}"
        );
    }
}

#[test]
fn keys_that_collide_in_the_cache_go_to_memory() {
    const SLOTS: usize = 1 << 20;
    let site = "%row = memref.subview %out[%i, 0] [1, 2] [1, 1]
                  : memref<?x2xi16> to memref<2xi16, strided<[1], offset: ?>>
                %o = mem.rmw max relaxed device %v, %row[%zero] : memref<2xi16, strided<[1], offset: ?>> -> i16";
    let keys = Vec::from_iter(keys_below(200).iter().map(|key| key << 11));
    let values = Vec::from_iter((0..UPDATES as i16).map(|t| t * 37 % 101 - 50));
    let mut expected = vec![-40i16; SLOTS];
    let out = Buffer::new(&expected).shaped(&[SLOTS / 2, 2]);
    for (key, &value) in keys.iter().zip(&values) {
        expected[2 * key] = expected[2 * key].max(value);
    }
    run(
        "gfx942",
        &source("memref<?x2xi16>", "i16", site),
        &out,
        &keys,
        &Buffer::new(&values),
    );
    assert!(out.to_vec::<i16>() == expected);
}

#[test]
fn float_extremes_keep_nans_and_zeros_apart() {
    const SIGNALLING: u32 = 0xffa0_0001;
    // Slot `k` starts as `stored[k]`, and gets the two operands of `operands[k]`.
    let stored = [-1.0, 1.0, f32::NAN, -0.0, 0.0, f32::from_bits(SIGNALLING)];
    let operands = [
        [-3.0, -0.0],
        [2.0, -f32::NAN],
        [-5.0, 7.0],
        [0.0, -0.0],
        [-0.0, -0.0],
    ];
    let keys = Vec::from_iter((0..UPDATES).map(|t| t % 5));
    let values = Buffer::new(&Vec::from_iter(
        (0..UPDATES).map(|t| operands[t % 5][t % 2]),
    ));
    for (kind, expected) in [
        ("fmaximum", ["-0.0", "NaN", "NaN", "0.0", "0.0"].as_slice()),
        ("fminimum", &["-3.0", "NaN", "NaN", "-0.0", "-0.0"]),
        ("fmax", &["-0.0", "2.0", "7.0"]),
        ("fmin", &["-3.0", "1.0", "-5.0"]),
    ] {
        let site =
            format!("%o = mem.rmw {kind} relaxed device %v, %out[%i] : memref<6xf32> -> f32");
        let out = Buffer::new(&stored);
        run(
            "sm_90",
            &source("memref<6xf32>", "f32", &site),
            &out,
            &keys,
            &values,
        );
        let found = Vec::from_iter(out.to_vec::<f32>().iter().map(|it| format!("{it:?}")));
        assert_eq!(found[..expected.len()], *expected, "{kind}");
        assert_eq!(out.to_vec::<u32>()[5], SIGNALLING, "{kind}");
    }
}

#[test]
fn products_are_combined() {
    let site = "%o, %n = atomic.modify relaxed device %out[%i] : memref<?xi32> -> i32 {
                ^bb0(%old: i32):
                  %new = arith.muli %v, %old : i32
                  atomic.yield %new : i32
                }";
    let (keys, values) = (
        keys_below(3),
        Vec::from_iter((0..UPDATES as u32).map(|t| 2 * t + 1)),
    );
    let mut expected = [3u32; 4];
    let out = Buffer::new(&expected);
    for (&key, &value) in keys.iter().zip(&values) {
        expected[key] = expected[key].wrapping_mul(value);
    }
    let source = source("memref<?xi32>", "i32", site);
    let counts = run("metal-4.1", &source, &out, &keys, &Buffer::new(&values));
    assert_eq!(out.to_vec::<u32>(), expected);
    assert_eq!(counts.global.compare_exchanges, 3);
}

#[test]
fn a_conditional_update_two_calls_deep_is_combined() {
    let functions = "gpu.module @m {
      func.func @add_odd(%out: memref<?xi32>, %i: index, %v: i32) {
        %is_odd = arith.trunci %v : i32 to i1
        cf.cond_br %is_odd, ^add, ^done
      ^add:
        func.call @add_large(%out, %i, %v) : (memref<?xi32>, index, i32) -> ()
        return
      ^done:
        return
      }
      func.func @add_large(%out: memref<?xi32>, %i: index, %v: i32) {
        %nine = arith.constant 9 : i32
        %is_large = arith.cmpi sgt, %v, %nine : i32
        %o, %n = atomic.modify relaxed device %out[%i] : memref<?xi32> -> i32 {
        ^bb0(%old: i32):
          %new = arith.addi %old, %v : i32
          atomic.yield %new if %is_large : i32
        }
        return
      }";
    let site = "func.call @add_odd(%out, %i, %v) : (memref<?xi32>, index, i32) -> ()";
    let source = source("memref<?xi32>", "i32", site).replace("gpu.module @m {", functions);
    let (keys, values) = (keys_below(3), Vec::from_iter(0..UPDATES as i32));
    let mut expected = [0; 3];
    for t in (11..UPDATES).step_by(2) {
        expected[keys[t]] += values[t];
    }
    let out = Buffer::new(&[0i32; 3]);
    let counts = run("sm_90", &source, &out, &keys, &Buffer::new(&values));
    assert_eq!(out.to_vec::<i32>(), expected);
    assert_eq!(counts.global.rmws, 3);
}
