//! Shuffles and reductions on every GPU, with some lanes missing.

use crate::support::{
    host_air::{Aligned, HostAir},
    opt,
};

#[derive(Clone, Copy, Debug)]
struct Gpu {
    family: &'static str,
    target: &'static str,
    lanes: usize,
}

/// Each has ways of its own to move a word.
fn gpus() -> impl Iterator<Item = Gpu> {
    let all = [
        ("air", "metal-4.1", 32),
        ("nvptx", "sm_90", 32),
        ("amdgpu", "gfx942", 64),
        ("nvptx", "sm_70", 32),
        ("amdgpu", "gfx1100", 32),
        ("amdgpu", "gfx1030:wavefrontsize64+", 64),
    ];
    let count = if super::is_thorough() { all.len() } else { 3 };
    (all.into_iter().take(count)).map(|(family, target, lanes)| Gpu {
        family,
        target,
        lanes,
    })
}

const THREADS: usize = 96;
/// The bits of each thread's input, and then of its result.
type Memory = [[u64; THREADS]; 2];

fn width(ty: &str) -> u32 {
    match ty {
        "vector<2xf16>" => 32,
        _ => ty.trim_start_matches(['b', 'f', 'i']).parse().unwrap(),
    }
}

/// A kernel that makes `%y` of `%x`. Both are of `ty`, and `%own` is the lane as an `i32`.
fn kernel(number: usize, ty: &str, code: &str, lanes: usize) -> String {
    // Every other kernel hides that all its threads come to the op.
    let runs = match number % 2 {
        0 => "arith.constant true",
        _ => "arith.cmpi ult, %group, %groups : index",
    };
    let bits = format!("i{}", width(ty));
    let [narrow, widen] = if bits == "i64" {
        ["llvm.bitcast"; 2]
    } else {
        ["llvm.trunc", "llvm.zext"]
    };
    format!(
        "gpu.func @k{number}(%m: memref<2x{THREADS}xi64>) kernel {{
           %group = gpu.subgroup_id : index
           %groups = gpu.num_subgroups : index
           %lane = gpu.lane_id
           %own = arith.index_cast %lane : index to i32
           %t = affine.apply affine_map<(g, l) -> (g * {lanes} + l)>(%group, %lane)
           %long = affine.load %m[0, symbol(%t)] : memref<2x{THREADS}xi64>
           %bits = {narrow} %long : i64 to {bits}
           %x = llvm.bitcast %bits : {bits} to $T
           %runs = {runs}
           scf.if %runs {{
           {code}
           %y_bits = llvm.bitcast %y : $T to {bits}
           %y_long = {widen} %y_bits : {bits} to i64
           affine.store %y_long, %m[1, symbol(%t)] : memref<2x{THREADS}xi64>
           }}
           gpu.return
         }}\n"
    )
    .replace("$T", ty)
}

fn load(gpu: Gpu, kernels: impl Iterator<Item = (&'static str, String)>) -> HostAir {
    let text: String = kernels
        .enumerate()
        .map(|(number, (ty, code))| kernel(number, ty, &code, gpu.lanes))
        .collect();
    let pass = format!("--convert-atomic-to-{}", gpu.family);
    let flags = [&pass, "--target", gpu.target, "--emit=llvm", "-O1"];
    let module = opt(&flags, format!("gpu.module @kernels {{\n{text}}}")).success();
    HostAir::load_of_vendor(&module, gpu.lanes)
}

fn launch(air: &HostAir, number: usize, masks: &[u32], inputs: [u64; THREADS]) -> [u64; THREADS] {
    let mut memory: Aligned<Memory> = Aligned([inputs, [0; THREADS]]);
    air.launch(&format!("k{number}"), masks, &mut memory);
    memory.0[1]
}

#[test]
fn shuffles_read_the_right_lane() {
    gpus().for_each(check_shuffles);
}

fn check_shuffles(gpu: Gpu) {
    /// The lane that a lane reads, where that is valid.
    type Source = fn(usize) -> Option<usize>;
    let shuffle = |mode: &str, offset: &str, width: u32| {
        format!(
            "%offset = {offset} : i32  %width = arith.constant {width} : i32
                 %read, %valid = gpu.shuffle {mode} %x, %offset, %width : $T"
        )
    };
    let broadcast = |kind: &str| {
        format!(
            "%seven = arith.constant 7 : i32  %valid = arith.constant true
                 %read = gpu.subgroup_broadcast %x, {kind} : $T"
        )
    };
    let ops: [(String, Source); 10] = [
        (shuffle("xor", "arith.constant 5", 32), |lane| {
            (lane < 32).then_some(lane ^ 5)
        }),
        (
            shuffle("xor", "arith.constant 17", gpu.lanes as u32),
            |lane| Some(lane ^ 17),
        ),
        (shuffle("up", "arith.constant 3", 16), |lane| {
            lane.checked_sub(3).filter(|_| lane < 16)
        }),
        (shuffle("down", "arith.constant 3", 16), |lane| {
            Some(lane + 3).filter(|&it| it < 16)
        }),
        (shuffle("down", "arith.addi %own, %own", 32), |lane| {
            Some(3 * lane).filter(|&it| it < 32)
        }),
        (shuffle("idx", "arith.muli %own, %own", 32), |lane| {
            Some(lane * lane).filter(|&it| it < 32)
        }),
        (shuffle("xor", "arith.constant 65537", 32), |_| None),
        ("%read, %valid = gpu.rotate %x, 3, 8 : $T".into(), |lane| {
            (lane < 8).then_some((lane + 3) % 8)
        }),
        (broadcast("specific_lane %seven"), |_| Some(7)),
        (broadcast("first_active_lane"), |_| Some(0)),
    ];
    let types = ["i8", "bf16", "f32", "i64", "vector<2xf16>"];
    let cases = Vec::from_iter(
        types
            .into_iter()
            .flat_map(|ty| ops.iter().map(move |op| (ty, op))),
    );
    let or_zero = "%zero = llvm.mlir.zero : $T  %y = arith.select %valid, %read, %zero : $T";
    let air = load(
        gpu,
        cases
            .iter()
            .map(|&(ty, (code, _))| (ty, format!("{code}\n{or_zero}"))),
    );
    let mut random = fastrand::Rng::with_seed(1);
    for (number, (ty, (code, source))) in cases.into_iter().enumerate() {
        let inputs = [(); THREADS].map(|()| random.u64(..) >> (64 - width(ty)));
        let expected =
            Vec::from_iter((0..gpu.lanes).map(|lane| source(lane).map_or(0, |it| inputs[it])));
        assert_eq!(
            launch(&air, number, &[u32::MAX; 2], inputs)[..gpu.lanes],
            expected,
            "{gpu:?} {ty} {code}"
        );
    }
}

/// `bf16` is the upper half of an `f32`.
fn join_floats(kind: &str, shift: u32, x: u64, y: u64) -> u64 {
    let [x, y] = [x, y].map(|bits| f32::from_bits((bits as u32) << shift));
    let result = match kind {
        "add" => x + y,
        "mul" => x * y,
        _ if x.is_nan() || y.is_nan() => {
            if kind.ends_with("numf") {
                x.min(y)
            } else {
                f32::NAN
            }
        }
        _ if kind.starts_with("min") == x.total_cmp(&y).is_lt() => x,
        _ => y,
    };
    (result.to_bits() >> shift).into()
}

fn join(kind: &str, ty: &str, x: u64, y: u64) -> u64 {
    let unused = 64 - width(ty);
    let signed = |value: &u64| (value << unused) as i64;
    let result = match kind {
        _ if ty.contains('f') => join_floats(kind, 32 - width(ty), x, y),
        "add" => x.wrapping_add(y),
        "mul" => x.wrapping_mul(y),
        "and" => x & y,
        "or" => x | y,
        "xor" => x ^ y,
        "minui" => x.min(y),
        "maxui" => x.max(y),
        "minsi" => std::cmp::min_by_key(x, y, signed),
        _ => std::cmp::max_by_key(x, y, signed),
    };
    result << unused >> unused
}

/// Floats are such that the order of a sum or a product does not matter.
fn sample(random: &mut fastrand::Rng, kind: &str, ty: &str, round: usize) -> u64 {
    let floats: &[f32] = match (kind, round) {
        ("add", _) => &[-2.0, -1.0, 1.0, 2.0],
        ("mul", _) => &[-1.0, 0.5, 1.0, 2.0],
        (_, 0) => &[-3.0, -1.0, 2.0, 9.0, f32::INFINITY],
        ("minnumf" | "maxnumf", 1) => &[f32::NAN, -f32::NAN],
        (_, 1) => &[0.0, -0.0],
        _ => &[f32::NAN, -f32::NAN, -1.0, 2.0, 3.0],
    };
    let bits = match ty.contains('f') {
        true => u64::from(floats[random.usize(..floats.len())].to_bits()) << 32,
        // High halves are often equal.
        false if round == 1 => (random.i64(-2..2) << 32) as u64 | u64::from(random.u32(..)),
        false => random.u64(..),
    };
    bits >> (64 - width(ty)) | u64::from(kind == "mul" && !ty.contains('f'))
}

#[test]
fn reductions_cover_the_active_lanes() {
    gpus().for_each(check_reductions);
}

fn check_reductions(gpu: Gpu) {
    let lanes = gpu.lanes;
    const INTEGER: &str = "add mul and or xor minui maxui minsi maxsi";
    const FLOAT: &str = "add mul minnumf maxnumf minimumf maximumf";
    // A type, kinds, and the size and stride of a cluster. A larger one is the whole threadgroup.
    let groups = [
        ("i8", INTEGER, lanes, 1),
        ("i64", INTEGER, lanes, 1),
        ("i40", "add minsi", lanes, 1),
        ("f32", FLOAT, lanes, 1),
        ("bf16", "add maximumf", lanes, 1),
        ("i32", "add minsi", 8, 1),
        ("i64", "xor maxui", 4, 4),
        ("f32", "add minnumf maximumf", lanes / 2, 2),
        ("i32", "add", 1, 1),
        ("f32", "add maximumf", THREADS, 1),
        ("i64", "mul", THREADS, 1),
    ];
    let of_group = |(ty, kinds, size, stride): (_, &'static str, _, _)| {
        kinds.split(' ').map(move |kind| (ty, kind, size, stride))
    };
    let cases = Vec::from_iter(groups.into_iter().flat_map(of_group));
    let air = load(
        gpu,
        cases.iter().map(|&(ty, kind, size, stride)| {
            let op = match (size, kind) {
                (THREADS, "mul") => "all_reduce %x uniform { ^bb(%l: $T, %r: $T):
                %p = arith.muli %l, %r : $T  \"gpu.yield\"(%p) : ($T) -> () }"
                    .into(),
                (THREADS, _) => format!("all_reduce {kind} %x uniform {{}}"),
                _ if size == lanes => format!("subgroup_reduce {kind} %x"),
                _ => format!("subgroup_reduce {kind} %x cluster(size = {size}, stride = {stride})"),
            };
            (ty, format!("%y = gpu.{op} : ($T) -> $T"))
        }),
    );
    let mut random = fastrand::Rng::with_seed(2);
    for (number, (ty, kind, size, stride)) in cases.into_iter().enumerate() {
        for round in 0..4 {
            let masks = match (size, round) {
                (THREADS, _) => vec![u32::MAX, u32::MAX, u32::MAX >> (7 * round)],
                (_, 0) => vec![u32::MAX; 2],
                _ => vec![random.u32(..) & random.u32(..) | 1 << 9, random.u32(..)],
            };
            let inputs = [(); THREADS].map(|()| sample(&mut random, kind, ty, round));
            let results = launch(&air, number, &masks, inputs);
            let active = (0..masks.len() * 32).filter(|it| masks[it / 32] >> (it % 32) & 1 == 1);
            let cluster = |thread: usize| (thread / (size * stride), thread % stride);
            let is_nan = |bits: u64| {
                ty.contains('f') && f32::from_bits((bits as u32) << (32 - width(ty))).is_nan()
            };
            for thread in active.clone() {
                let others = active
                    .clone()
                    .filter(|&other| cluster(other) == cluster(thread));
                let expected = others
                    .map(|it| inputs[it])
                    .reduce(|x, y| join(kind, ty, x, y))
                    .unwrap();
                let actual = results[thread];
                assert!(
                    actual == expected || is_nan(actual) && is_nan(expected),
                    "{gpu:?}: {kind} of {size} {ty}, {stride} apart, on {masks:x?}: thread {thread} has {actual:#x}, not {expected:#x}"
                );
            }
        }
    }
}
