//! Folded and batched kernels on the host's threads.

use crate::support::host_gpu::{Buffer, HostGpu};

const SLOTS: usize = 4;
/// Adds `%t` to a slot that it loads, and counts the visit with plain accesses.
const WORK: &str = "%key = memref.load %keys[%t] : memref<?xindex>
    %visits = memref.load %seen[%t] : memref<?xindex>
    %more = arith.addi %visits, %one : index
    memref.store %more, %seen[%t] : memref<?xindex>
    %v = arith.index_cast %t : index to i32
    %o = mem.rmw add relaxed device %v, %out[%key] assume(reduction) : memref<4xi32> -> i32";

fn source(body: &str) -> String {
    format!(
        "gpu.module @m {{
           gpu.func @k(%out: memref<4xi32>, %keys: memref<?xindex>, %seen: memref<?xindex>,
                       %n: index, %step: index) kernel {{
             %one = arith.constant 1 : index
             {body}
             gpu.return
           }}
         }}"
    )
}

/// Checks that the items below `count` were each done once, and gives the updates of global memory.
fn run(body: &str, grid: [usize; 3], threads: usize, count: usize, step: usize) -> usize {
    let mut random = fastrand::Rng::with_seed(14);
    let keys = Vec::from_iter((0..count + 8).map(|_| random.usize(..SLOTS)));
    let mut expected = [0i32; SLOTS];
    (0..count).for_each(|t| expected[keys[t]] += t as i32);

    let (out, seen) = (
        Buffer::new(&[0i32; SLOTS]),
        Buffer::new(&vec![0usize; keys.len()]),
    );
    let program = HostGpu::new("sm_90").compile(&source(body));
    let launch = program
        .kernel("k")
        .grid(grid)
        .block([threads, 1, 1])
        .blocks_at_once(16);
    let counts = launch.run(&[&out, &Buffer::new(&keys), &seen, &count, &step]);
    let once = Vec::from_iter((0..keys.len()).map(|t| usize::from(t < count)));
    assert_eq!(seen.to_vec::<usize>(), once, "{body}");
    assert_eq!(out.to_vec::<i32>(), expected, "{body}");
    counts.global.rmws
}

#[test]
fn every_block_of_a_folded_grid_is_done_once() {
    let guard = "%t = gpu.global_id x\n%c = arith.cmpi ult, %t, %n : index";
    let guarded = format!("{guard}\nscf.if %c {{\n{WORK}\n}}");
    let returns = format!(
        "{guard}\n%slot = memref.alloca() : memref<index>
         cf.cond_br %c, ^work, ^early\n^early:\ngpu.return
         ^work:\nmemref.store %t, %slot[] : memref<index>\n{WORK}"
    );
    for body in [&guarded, &returns] {
        let updates = run(body, [1029, 1, 1], 1, 1019, 0);
        assert!(
            updates < 700,
            "{updates} updates, so the blocks did not fold"
        );
    }
    // So many that idle blocks leave by the first test.
    let updates = run(&guarded, [4101, 1, 1], 1, 4100, 0);
    assert!(
        updates < 1100,
        "{updates} updates, so the blocks did not fold"
    );
    // Too few blocks for a batch, and too few to fold.
    run(&guarded, [259, 1, 1], 2, 517, 0);
    run(&guarded, [1, 1, 1], 3, 2, 0);
}

#[test]
fn a_grid_folds_along_its_longest_axis() {
    let body = format!(
        "%x = gpu.block_id x\n%y = gpu.block_id y\n%z = gpu.global_id z
         %width = gpu.grid_dim x\n%height = gpu.grid_dim y
         %t = affine.apply affine_map<(x, y, z)[w, h] -> (x + w * (y + h * z))>(%x, %y, %z)[%width, %height]
         {WORK}"
    );
    for grid in [[2, 173, 3], [1, 2, 519]] {
        let updates = run(&body, grid, 1, 1038, 0);
        assert!(updates < 800, "{updates} updates, so {grid:?} did not fold");
    }
}

#[test]
fn a_batched_loop_makes_each_turn_once() {
    // It carries a value, and its site is under two guards.
    let body = format!(
        "%first = gpu.thread_id x
         %last = scf.for %j = %first to %n step %step iter_args(%t = %first) -> index {{
           %agrees = arith.cmpi eq, %j, %t : index
           scf.if %agrees {{
             %is_past = arith.cmpi uge, %t, %n : index
             scf.if %is_past {{}} else {{\n{WORK}\n}}
           }}
           %next = arith.addi %t, %step : index
           scf.yield %next : index
         }}"
    );
    // The threads differ in how many turns they make. The last step would overflow in a batch.
    for (count, step) in [(0, 5), (38, 5), (103, 5), (5, 1 << 62)] {
        run(&body, [1, 1, 1], 5, count, step);
    }
}
