//! The runtime that runs kernels on the host behaves as a GPU does, and reports what would hang one.

use crate::support::{
    assert_contains,
    host_gpu::{Buffer, HostGpu, Launch},
};
use std::time::Duration;

/// Each thread stores the `%result` that `code` makes. `code` starts on line 3.
fn launch(target: &str, lanes: usize, code: &str) -> Launch {
    let source = format!(
        "gpu.module @m {{
         gpu.func @k(%out: memref<?xi32>, %cell: memref<1xi32>) workgroup(%own: memref<1xi32, 3>) kernel {{
           {code}
           memref.store %result, %out[%t] : memref<?xi32>
           gpu.return
         }}
         memref.global \"private\" @shared : memref<1xi32, #gpu.address_space<workgroup>> = uninitialized
         }}"
    );
    let start = "kernel { %t = gpu.global_id x  %id = arith.index_cast %t : index to i32 \
        %c0 = arith.constant 0 : index  %zero = arith.constant 0 : i32  %one = arith.constant 1 : i32 \
        %is_odd = arith.trunci %id : i32 to i1";
    let gpu = HostGpu::new(target).lanes(lanes);
    gpu.compile(&source.replace("kernel {", start)).kernel("k")
}

fn results(launch: &Launch, threads: usize) -> Result<Vec<i32>, String> {
    let out = Buffer::new(&vec![-1; threads]);
    launch.try_run(&[&out, &Buffer::new(&[0])])?;
    Ok(out.to_vec())
}

#[test]
fn each_thread_has_its_ids_and_the_arguments() {
    let per_dimension = ["thread_id", "block_id", "block_dim", "grid_dim"]
        .map(|op| ["x", "y", "z"].map(|dimension| format!("gpu.{op} {dimension}")));
    let others = [
        "gpu.lane_id",
        "gpu.subgroup_id : index",
        "arith.index_cast %n : i16 to index",
    ];
    let queries = per_dimension
        .iter()
        .flatten()
        .map(String::as_str)
        .chain(others);
    let stores = queries.enumerate().map(|(n, query)| {
        format!(
            "%q{n} = {query}\n%at{n} = arith.constant {n} : index
                 memref.store %q{n}, %out[%z, %y, %x, %at{n}] : memref<?x?x?x15xindex>\n"
        )
    });
    let source = format!(
        "gpu.module @m {{ gpu.func @k(%out: memref<?x?x?x15xindex>, %n: i16) kernel {{
           %x = gpu.global_id x\n%y = gpu.global_id y\n%z = gpu.global_id z\n{}gpu.return }} }}",
        String::from_iter(stores)
    );
    let out = Buffer::new(&[0usize; 6 * 3 * 10 * 15]).shaped(&[6, 3, 10, 15]);
    let program = HostGpu::new("gfx942").compile(&source);
    (program.kernel("k").grid([2, 1, 2]).block([5, 3, 3])).run(&[&out, &77i16]);
    for (place, found) in out.to_vec::<usize>().chunks(15).enumerate() {
        let (x, y, z) = (place % 10, place / 10 % 3, place / 30);
        let id = x % 5 + 5 * y + 15 * (z % 3);
        let expected = [
            x % 5,
            y,
            z % 3,
            x / 5,
            0,
            z / 3,
            5,
            3,
            3,
            2,
            1,
            2,
            id % 32,
            id / 32,
            77,
        ];
        assert_eq!(found, expected);
    }
}

#[test]
fn each_block_has_its_own_memory_and_a_barrier_counts_returned_threads() {
    let code = "%shared = memref.get_global @shared : $G
        cf.cond_br %is_odd, ^leave, ^stay
      ^leave:
        gpu.return
      ^stay:
        mem.store relaxed workgroup %zero, %own[%c0] : memref<1xi32, 3> -> i32
        mem.store relaxed workgroup %one, %shared[%c0] : $G -> i32
        gpu.barrier
        %a = mem.rmw add relaxed workgroup %id, %own[%c0] : memref<1xi32, 3> -> i32
        %b = mem.rmw add relaxed workgroup %one, %shared[%c0] : $G -> i32
        gpu.barrier
        %sum = memref.load %own[%c0] : memref<1xi32, 3>
        %count = memref.load %shared[%c0] : $G
        %result = arith.muli %sum, %count : i32"
        .replace("$G", "memref<1xi32, #gpu.address_space<workgroup>>");
    let sum = |block: i32| (block * 70..block * 70 + 70).step_by(2).sum::<i32>();
    let expected = Vec::from_iter((0..140).map(|t| if t % 2 == 1 { -1 } else { sum(t / 70) * 36 }));
    for (target, lanes) in [("sm_90", 32), ("gfx942", 64), ("metal-4.1", 32)] {
        let launch = launch(target, lanes, &code)
            .grid([2, 1, 1])
            .block([70, 1, 1]);
        assert_eq!(results(&launch, 140).unwrap(), expected, "{target}");
    }
}

#[test]
fn a_shuffle_reads_the_lane_that_its_mode_names() {
    type Source = fn(i32) -> i32;
    let modes: [(&str, Source); 4] = [
        ("xor", |t| t ^ 1),
        ("up", |t| t - 1),
        ("down", |t| t + 1),
        ("idx", |_| 1),
    ];
    for (mode, source) in modes {
        let code = format!(
            "%width = arith.constant 64 : i32
             %theirs, %is_valid = gpu.shuffle {mode} %id, %one, %width : i32
             %result = arith.select %is_valid, %theirs, %width : i32"
        );
        let expected = (0..64)
            .map(source)
            .map(|lane| if lane < 0 { 64 } else { lane });
        let found = results(&launch("gfx942", 64, &code), 64).unwrap();
        assert_eq!(found, Vec::from_iter(expected), "{mode}");
    }
}

#[test]
fn lanes_diverge_at_a_branch_and_come_together_after_it() {
    const ODD: i32 = 0xaaaa_aaaa_u32 as i32;
    let code = "%c1 = arith.constant 1 : index
        %c3 = arith.constant 3 : index
        %result = scf.for %i = %c0 to %c3 step %c1 iter_args(%so_far = %zero) -> i32 {
          %all = mem.active_lanes : i32
          %some = scf.if %is_odd -> i32 {
            %odd = mem.active_lanes : i32
            scf.yield %odd : i32
          } else {
            scf.yield %zero : i32
          }
          %absent = arith.xori %all, %some : i32
          scf.yield %absent : i32
        }";
    let found = results(&launch("sm_90", 32, code), 32).unwrap();
    assert_eq!(found, [-1, !ODD].repeat(16));
}

#[test]
fn a_lane_that_spins_does_not_hold_up_the_lane_that_it_waits_for() {
    let code = "scf.if %is_odd {
          %lanes = mem.active_lanes : i32
          mem.store release device %one, %cell[%c0] : memref<1xi32> -> i32
        }
        %result = scf.while : () -> i32 {
          %seen = mem.load acquire device %cell[%c0] : memref<1xi32> -> i32
          %is_clear = arith.cmpi eq, %seen, %zero : i32
          scf.condition(%is_clear) %seen : i32
        } do {
        ^bb0(%unused: i32):
          scf.yield
        }";
    let launch = launch("sm_90", 32, code).block([2, 1, 1]);
    assert_eq!(results(&launch, 2).unwrap(), [1, 1]);

    let alone = launch
        .block([1, 1, 1])
        .time_limit(Duration::from_millis(50));
    assert_contains(&results(&alone, 1).unwrap_err(), "still runs");
}

#[test]
fn a_deadlock_names_the_ops_that_wait() {
    let barriers = "scf.if %is_odd { gpu.barrier } else {
        gpu.barrier }\n%result = arith.constant 0 : i32";
    assert_eq!(
        results(&launch("sm_90", 32, barriers).block([2, 1, 1]), 2).unwrap_err(),
        "deadlock in block 0: thread 1 waits at gpu.barrier on line 3, \
         thread 0 waits at gpu.barrier on line 4"
    );
    let ballot = launch("sm_90", 32, "%result = mem.ballot %is_odd : i32").block([3, 1, 1]);
    assert_contains(
        &results(&ballot, 3).unwrap_err(),
        "waits at mem.ballot on line 3",
    );
}

#[test]
fn a_stray_write_and_a_wrong_argument_are_errors() {
    let launch = launch("sm_90", 32, "%result = arith.constant 0 : i32");
    assert_contains(&results(&launch, 31).unwrap_err(), "outside a buffer");
    let out = Buffer::new(&[0; 32]);
    assert_contains(&launch.try_run(&[&out, &out]).unwrap_err(), "do not fit");
}
