//! Threads that share work through threadgroup memory, shuffles and reductions.

use super::case::{Buffer, Case, GROUP, THREADS, draw, whole_floats};

/// The lanes of a simdgroup.
const LANES: usize = 32;

type Reduction = (&'static str, fn(&[i32]) -> Option<i32>);
/// The signed kinds come last.
const REDUCTIONS: &[Reduction] = &[
    ("add", |all| Some(all.iter().sum::<i32>() / LANES as i32)),
    ("and", |all| all.iter().copied().reduce(|a, b| a & b)),
    ("or", |all| all.iter().copied().reduce(|a, b| a | b)),
    ("minui", |all| all.iter().copied().min_by_key(|&v| v as u32)),
    ("maxui", |all| all.iter().copied().max_by_key(|&v| v as u32)),
    ("minsi", |all| all.iter().copied().min()),
    ("maxsi", |all| all.iter().copied().max()),
];

pub fn cases() -> Vec<Case> {
    vec![
        tree_sum(),
        dynamic_threadgroup_memory(),
        // Lavapipe's subgroups have at least four lanes, and fewer than Metal's.
        shuffles("subgroup_shuffles_among_4", 4),
        shuffles("subgroup_shuffles_among_32", LANES),
        reductions("subgroup_reductions_of_4_values", 4, &REDUCTIONS[..5]),
        reductions("subgroup_reductions_of_32_values", LANES, REDUCTIONS),
    ]
}

fn tree_sum() -> Case {
    let values = whole_floats(THREADS, 1);
    let sums = Vec::from_iter(values.chunks(GROUP).map(|group| group.iter().sum::<f32>()));
    Case::new(
        "tree_sum",
        "(%sums: memref<4xf32>, %values: memref<256xf32>) workgroup(%tile: memref<64xf32, 3>)",
        "%group = gpu.block_id x
         %lane = gpu.thread_id x
         %zero = arith.constant 0 : index
         %one = arith.constant 1 : index
         %levels = arith.constant 6 : index
         %half = arith.constant 32 : index
         %v = memref.load %values[%t] : memref<256xf32>
         memref.store %v, %tile[%lane] : memref<64xf32, 3>
         scf.for %level = %zero to %levels step %one {
           gpu.barrier
           %distance = arith.shrui %half, %level : index
           %adds = arith.cmpi ult, %lane, %distance : index
           scf.if %adds {
             %other = arith.addi %lane, %distance : index
             %a = memref.load %tile[%lane] : memref<64xf32, 3>
             %b = memref.load %tile[%other] : memref<64xf32, 3>
             %c = arith.addf %a, %b : f32
             memref.store %c, %tile[%lane] : memref<64xf32, 3>
           }
         }
         %is_first = arith.cmpi eq, %lane, %zero : index
         scf.if %is_first {
           %sum = memref.load %tile[%zero] : memref<64xf32, 3>
           memref.store %sum, %sums[%group] : memref<4xf32>
         }",
        vec![Buffer::output(&sums), Buffer::input(&values)],
    )
}

/// A histogram that each threadgroup counts in memory of the launch's size.
fn dynamic_threadgroup_memory() -> Case {
    let data = draw(THREADS, 2, |random| random.u32(..GROUP as u32));
    let mut bins = [0u32; GROUP];
    for &bin in &data {
        bins[bin as usize] += 1;
    }
    let bytes = "memref<?xi8, #gpu.address_space<workgroup>>";
    let counts = "memref<64xi32, #gpu.address_space<workgroup>>";
    let case = Case::new(
        "dynamic_threadgroup_memory",
        "(%bins: memref<64xi32>, %data: memref<256xi32>)",
        &format!(
            "%lane = gpu.thread_id x
             %start = arith.constant 0 : index
             %zero = arith.constant 0 : i32
             %one = arith.constant 1 : i32
             %bytes = gpu.dynamic_shared_memory : {bytes}
             %counts = memref.view %bytes[%start][] : {bytes} to {counts}
             memref.store %zero, %counts[%lane] : {counts}
             gpu.barrier
             %number = memref.load %data[%t] : memref<256xi32>
             %bin = arith.index_castui %number : i32 to index
             %before = mem.rmw add relaxed workgroup %one, %counts[%bin] : {counts} -> i32
             gpu.barrier
             %count = memref.load %counts[%lane] : {counts}
             %old = mem.rmw add relaxed device %count, %bins[%lane] : memref<64xi32> -> i32"
        ),
        vec![Buffer::output(&bins), Buffer::input(&data)],
    );
    Case {
        threadgroup_bytes: size_of_val(&bins) as u32,
        ..case
    }
}

/// Each lane reads another of its `span` neighbours. A lane that would leave them records 0.
fn shuffles(name: &str, span: usize) -> Case {
    let values = draw(THREADS, 3, |random| random.u32(1..));
    let last = span - 1;
    let modes: [(_, _, &dyn Fn(usize) -> Option<usize>); 4] = [
        ("xor", "%last", &|t| Some(t ^ last)),
        ("up", "%one", &|t| (t & last > 0).then(|| t - 1)),
        ("down", "%one", &|t| (t & last < last).then(|| t + 1)),
        ("idx", "%leader", &|t| Some(t & !last)),
    ];
    let mut body = format!(
        "%zero = arith.constant 0 : i32
         %one = arith.constant 1 : i32
         %last = arith.constant {last} : i32
         %width = arith.constant {LANES} : i32
         %lane_id = gpu.lane_id
         %lane = arith.index_castui %lane_id : index to i32
         %place = arith.andi %lane, %last : i32
         %leader = arith.subi %lane, %place : i32
         %up_stays = arith.cmpi ne, %place, %zero : i32
         %down_stays = arith.cmpi ne, %place, %last : i32
         %xor_stays = arith.constant true
         %idx_stays = arith.constant true
         %v = memref.load %values[%t] : memref<256xi32>\n"
    );
    let mut expected = Vec::new();
    for (row, (mode, operand, source)) in modes.into_iter().enumerate() {
        body += &format!(
            "%row{row} = arith.constant {row} : index
             %read{row}, %valid{row} = gpu.shuffle {mode} %v, {operand}, %width : i32
             %counts{row} = arith.andi %valid{row}, %{mode}_stays : i1
             %kept{row} = arith.select %counts{row}, %read{row}, %zero : i32
             memref.store %kept{row}, %out[%row{row}, %t] : memref<4x256xi32>\n"
        );
        expected.extend((0..THREADS).map(|t| source(t).map_or(0, |other| values[other])));
    }
    let signature = "(%out: memref<4x256xi32>, %values: memref<256xi32>)";
    let buffers = vec![Buffer::output(&expected), Buffer::input(&values)];
    Case::new(name, signature, &body, buffers)
}

/// A simdgroup's values repeat every `period` lanes. The sum is divided by the count of lanes, so
/// any multiple of `period` lanes gives the same results.
fn reductions(name: &str, period: usize, kinds: &[Reduction]) -> Case {
    let drawn = draw(THREADS, 4, |random| random.i32(-1000..1000) * period as i32);
    let values = Vec::from_iter((0..THREADS).map(|t| drawn[t / LANES * LANES + t % period]));
    let rows = format!("memref<{}x256xi32>", kinds.len());
    let mut body = "%one = arith.constant 1 : i32
         %lanes = gpu.subgroup_reduce add %one : (i32) -> i32
         %v = memref.load %values[%t] : memref<256xi32>\n"
        .to_owned();
    let mut expected = Vec::new();
    for (row, &(kind, reference)) in kinds.iter().enumerate() {
        let divisor = if kind == "add" { "%lanes" } else { "%one" };
        body += &format!(
            "%row{row} = arith.constant {row} : index
             %all{row} = gpu.subgroup_reduce {kind} %v : (i32) -> i32
             %each{row} = arith.divsi %all{row}, {divisor} : i32
             memref.store %each{row}, %out[%row{row}, %t] : {rows}\n"
        );
        let simdgroups = values.chunks(LANES);
        expected.extend(simdgroups.flat_map(|all| [reference(all).unwrap(); LANES]));
    }
    let signature = &format!("(%out: {rows}, %values: memref<256xi32>)");
    let buffers = vec![Buffer::output(&expected), Buffer::input(&values)];
    Case::new(name, signature, &body, buffers)
}
