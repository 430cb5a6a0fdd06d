//! Loops, calls, branches and orderings around atomics.

use super::case::{Buffer, Case, GROUP, THREADS, draw};

pub fn cases() -> Vec<Case> {
    vec![
        tickets(),
        collatz_steps(),
        branches(),
        hash_set(),
        last_one_sums("last_one_sums_with_fences").on("metal-4.0"),
        last_one_sums("last_one_sums_with_orderings").on("metal-4.1"),
    ]
}

/// No two threads get the same old value.
fn tickets() -> Case {
    Case::new(
        "tickets",
        "(%next: memref<i32>, %taken: memref<256xi32>)",
        "%one = arith.constant 1 : i32
         %ticket = mem.rmw add relaxed device %one, %next[] : memref<i32> -> i32
         %i = arith.index_castui %ticket : i32 to index
         %old = mem.rmw add relaxed device %one, %taken[%i] : memref<256xi32> -> i32",
        vec![
            Buffer::output(&[THREADS as u32]),
            Buffer::output(&[1u32; THREADS]),
        ],
    )
    .on("metal-3.1")
}

/// A call in a loop whose length differs from lane to lane.
fn collatz_steps() -> Case {
    let mut visits = [0u32; 16];
    for mut n in 1..=THREADS {
        while n != 1 {
            visits[n % 16] += 1;
            n = if n & 1 == 0 { n / 2 } else { 3 * n + 1 };
        }
    }
    let source = "gpu.module @kernels {
      func.func @visit(%visits: memref<16xi32>, %n: i32) -> i32 {
        %one = arith.constant 1 : i32
        %three = arith.constant 3 : i32
        %size = arith.constant 16 : i32
        %rest = arith.remui %n, %size : i32
        %i = arith.index_castui %rest : i32 to index
        %old = mem.rmw add relaxed device %one, %visits[%i] : memref<16xi32> -> i32
        %is_odd = arith.trunci %n : i32 to i1
        %next = scf.if %is_odd -> i32 {
          %triple = arith.muli %n, %three : i32
          %up = arith.addi %triple, %one : i32
          scf.yield %up : i32
        } else {
          %down = arith.shrui %n, %one : i32
          scf.yield %down : i32
        }
        return %next : i32
      }
      gpu.func @collatz_steps(%visits: memref<16xi32>) kernel {
        %t = gpu.global_id x
        %one = arith.constant 1 : i32
        %number = arith.index_castui %t : index to i32
        %start = arith.addi %number, %one : i32
        %end = scf.while (%n = %start) : (i32) -> i32 {
          %goes_on = arith.cmpi ne, %n, %one : i32
          scf.condition(%goes_on) %n : i32
        } do {
        ^bb0(%n: i32):
          %next = func.call @visit(%visits, %n) : (memref<16xi32>, i32) -> i32
          scf.yield %next : i32
        }
        gpu.return
      }
    }";
    let buffers = vec![Buffer::output(&visits)];
    Case::of_module("collatz_steps", source.into(), buffers)
}

/// A loop of `cf` branches, whose two carried values swap.
fn branches() -> Case {
    let fibonacci = |steps| (0..steps).fold((0u32, 1), |(a, b), _| (b, a + b)).0;
    let sum: u32 = (0..THREADS).map(|t| fibonacci(t % 16)).sum();
    Case::new(
        "branches",
        "(%sum: memref<i32>)",
        "%zero = arith.constant 0 : i32
         %one = arith.constant 1 : i32
         %mask = arith.constant 15 : i32
         %number = arith.index_castui %t : index to i32
         %steps = arith.andi %number, %mask : i32
         cf.br ^test(%steps, %zero, %one : i32, i32, i32)
         ^test(%left: i32, %a: i32, %b: i32):
         %is_done = arith.cmpi eq, %left, %zero : i32
         cf.cond_br %is_done, ^done, ^step
         ^step:
         %fewer = arith.subi %left, %one : i32
         %c = arith.addi %a, %b : i32
         cf.br ^test(%fewer, %b, %c : i32, i32, i32)
         ^done:
         %old = mem.rmw add relaxed device %a, %sum[] : memref<i32> -> i32",
        vec![Buffer::output(&[sum])],
    )
}

/// Linear probing with compare-exchange. The 32 keys fill the table, and each is inserted once.
fn hash_set() -> Case {
    let keys = Vec::from_iter((0..THREADS as u32).map(|t| 1 + t * 7 % 32 * 12));
    let sum: u32 = keys[..32].iter().sum();
    Case::new(
        "hash_set",
        "(%sums: memref<4xi32>, %keys: memref<256xi32>) workgroup(%table: memref<32xi32, 3>)",
        "%group = gpu.block_id x
         %empty = arith.constant 0 : i32
         %one = arith.constant 1 : index
         %size = arith.constant 32 : index
         %own = arith.remui %t, %size : index
         mem.store relaxed workgroup %empty, %table[%own] : memref<32xi32, 3> -> i32
         gpu.barrier
         %key = memref.load %keys[%t] : memref<256xi32>
         %hash = arith.index_castui %key : i32 to index
         %end, %is_new = scf.while (%probe = %hash) : (index) -> (index, i1) {
           %i = arith.remui %probe, %size : index
           %found, %won = mem.cmpxchg relaxed relaxed workgroup %empty, %key, %table[%i]
               : memref<32xi32, 3> -> i32
           %holder = arith.select %won, %key, %found : i32
           %is_taken = arith.cmpi ne, %holder, %key : i32
           scf.condition(%is_taken) %probe, %won : index, i1
         } do {
         ^bb0(%probe: index, %won: i1):
           %next = arith.addi %probe, %one : index
           scf.yield %next : index
         }
         scf.if %is_new {
           %old = mem.rmw add relaxed device %key, %sums[%group] : memref<4xi32> -> i32
         }",
        vec![
            Buffer::output(&[sum; THREADS / GROUP]),
            Buffer::input(&keys),
        ],
    )
}

/// Each thread publishes a value, and the last to arrive has their sum. All threads take the same
/// path, as lavapipe goes wrong after a fence that only some reach.
fn last_one_sums(name: &str) -> Case {
    let values = draw(THREADS, 1, |random| random.u32(..1000));
    let sum: u32 = values.iter().sum();
    Case::new(
        name,
        "(%sum: memref<i32>, %arrived: memref<i32>, %published: memref<256xi32>,
          %values: memref<256xi32>)",
        "%zero = arith.constant 0 : i32
         %one = arith.constant 1 : i32
         %others = arith.constant 255 : i32
         %v = memref.load %values[%t] : memref<256xi32>
         mem.store relaxed device %v, %published[%t] : memref<256xi32> -> i32
         %before = mem.rmw add acq_rel device %one, %arrived[] : memref<i32> -> i32
         %is_last = arith.cmpi eq, %before, %others : i32
         %first = arith.constant 0 : index
         %step = arith.constant 1 : index
         %end = arith.constant 256 : index
         %total = scf.for %i = %first to %end step %step iter_args(%so_far = %zero) -> i32 {
           %part = mem.load relaxed device %published[%i] : memref<256xi32> -> i32
           %next = arith.addi %so_far, %part : i32
           scf.yield %next : i32
         }
         %share = arith.select %is_last, %total, %zero : i32
         %old = mem.rmw add seq_cst device %share, %sum[] : memref<i32> -> i32",
        vec![
            Buffer::output(&[sum]),
            Buffer::output(&[THREADS as u32]),
            Buffer::output(&values),
            Buffer::input(&values),
        ],
    )
}
