//! Runs the final LLVM IR for sm_90 on the host's threads.

use super::{CUDA, EXCHANGED, FOLDED, SM_90, TILED, combine, from_clang};
use crate::support::host_gpu::{Argument, Buffer, Counts, Launch, Program};
use std::sync::LazyLock;

const SLOTS: usize = 100;

static CLANG: LazyLock<String> =
    LazyLock::new(|| combine(&SM_90, from_clang(CUDA, &["-S"])).text());
static PROGRAM: LazyLock<Program> = LazyLock::new(|| Program::of_nvptx_ir(&CLANG));

/// A launch, and what its threads read.
struct Work {
    blocks: usize,
    threads: usize,
    keys: Vec<i32>,
    values: Vec<i32>,
}

impl Work {
    fn new(blocks: usize, threads: usize, items: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(items as u64);
        let most = |item: usize| if item % 80 < 40 { 2 } else { 24 };
        Self {
            blocks,
            threads,
            keys: Vec::from_iter((0..items).map(|item| random.i32(0..most(item)))),
            values: Vec::from_iter((0..items).map(|_| random.i32(-9..30))),
        }
    }

    /// A whole and a partial warp, of which the last threads have no item.
    fn small() -> Self {
        Self::new(2, 40, 75)
    }

    /// Enough blocks to fold four into one, with some left over.
    fn large() -> Self {
        Self::new(4103, 1, 4101)
    }

    /// Some threads make two batches of eight turns, and some have a turn less.
    fn long() -> Self {
        Self::new(1, 35, 35 * 15 + 20)
    }

    fn launch(&self, program: &Program, kernel: &str) -> Launch {
        let launch = program.kernel(kernel).grid([self.blocks, 1, 1]);
        launch.block([self.threads, 1, 1]).blocks_at_once(3)
    }

    fn run(&self, program: &Program, kernel: &str, outputs: &[&dyn Argument]) -> Counts {
        let (keys, values) = (Buffer::new(&self.keys), Buffer::new(&self.values));
        let inputs: [&dyn Argument; 3] = [&keys, &values, &(self.keys.len() as i32)];
        self.launch(program, kernel)
            .run(&[outputs, &inputs].concat())
    }

    /// What a kernel with one array of integers leaves there.
    fn result(&self, kernel: &str) -> Vec<i32> {
        let out = zeros();
        let counts = self.run(&PROGRAM, kernel, &[&out]);
        assert!(counts.workgroup.rmws > 0, "@{kernel} is not combined");
        out.to_vec()
    }

    fn items(&self) -> impl Iterator<Item = (i32, i32)> {
        self.keys.iter().copied().zip(self.values.iter().copied())
    }
}

fn zeros() -> Buffer {
    Buffer::new(&[0i32; SLOTS])
}

fn sums(updates: impl Iterator<Item = (i32, i32)>) -> Vec<i32> {
    let mut slots = vec![0; SLOTS];
    updates.for_each(|(slot, value)| slots[slot as usize] += value);
    slots
}

fn as_floats(sums: Vec<i32>) -> Vec<f32> {
    Vec::from_iter(sums.into_iter().map(|sum| sum as f32))
}

#[test]
fn folded_blocks_make_every_update_once_and_fewer_reach_memory() {
    for work in [Work::small(), Work::large()] {
        let out = zeros();
        let counts = work.run(&PROGRAM, "scatter", &[&out]);
        assert_eq!(out.to_vec::<i32>(), sums(work.items()));
        assert!(counts.global.rmws < work.keys.len() * 3 / 4, "{counts:?}");
    }
}

#[test]
fn a_batch_that_drops_its_updates_is_noticed() {
    let text = combine(&SM_90, TILED).text();
    let faulty = Program::of_nvptx_ir(&text.replace("phi i1 [ true, ", "phi i1 [ false, "));
    let (work, out) = (Work::new(2051, 1, 2051 * 64), zeros());
    work.run(&faulty, "tiled", &[&out]);
    let expected = as_floats(sums(work.items().step_by(32)));
    assert_ne!(out.to_vec::<f32>(), expected);
}

#[test]
fn loops_make_their_batches_and_the_turns_left_over() {
    for work in [Work::small(), Work::long(), Work::new(2051, 1, 5000)] {
        assert_eq!(work.result("strided"), sums(work.items()));
        assert_eq!(work.result("bytes"), sums(work.items()));
        assert_eq!(work.result("total"), sums(work.items().map(|it| (5, it.1))));
    }
}

#[test]
fn values_that_outlive_a_batched_loop_are_those_of_its_last_turn() {
    let (work, out, other) = (Work::long(), zeros(), zeros());
    work.run(&PROGRAM, "counted", &[&out, &other]);
    let is_odd = |&(_, value): &(i32, i32)| value & 1 == 1;
    assert_eq!(out.to_vec::<i32>(), sums(work.items().filter(is_odd)));
    let skipped = work.items().filter(|it| !is_odd(it));
    assert_eq!(other.to_vec::<i32>(), sums(skipped.map(|_| (1, 1))));
}

#[test]
fn a_return_in_mid_turn_loses_no_update() {
    let (work, mut updates) = (Work::long(), Vec::new());
    for thread in 0..work.threads {
        let own = work.items().skip(thread).step_by(work.threads);
        for (key, value) in own.take_while(|&(_, value)| value != 0) {
            updates.extend([(key, value), (key + 1, 1)]);
        }
    }
    assert!(updates.len() < 2 * work.keys.len());
    assert_eq!(work.result("until_zero"), sums(updates.into_iter()));
}

#[test]
fn addresses_before_the_argument_go_straight_to_memory() {
    let (work, out) = (Work::small(), zeros());
    work.run(&PROGRAM, "centred", &[&out.offset(8 * 4)]);
    assert_eq!(out.to_vec::<i32>(), sums(work.items()));
}

#[test]
fn several_sites_and_arrays_keep_apart() {
    for work in [Work::small(), Work::large()] {
        let (out, other) = (zeros(), zeros());
        work.run(&PROGRAM, "two_arrays", &[&out, &other]);
        let updates = work.items().flat_map(|item| [item, (1, -1)]);
        assert_eq!(out.to_vec::<i32>(), sums(updates));
        let mut largest = vec![0; SLOTS];
        for (key, value) in work.items() {
            largest[key as usize] = value.max(largest[key as usize]);
        }
        assert_eq!(other.to_vec::<i32>(), largest);
    }
}

#[test]
fn barriers_and_early_returns_do_not_hold_the_flush_up() {
    let work = Work::small();
    assert_eq!(work.result("reversed"), sums(work.items()));
    let updates = work.items().flat_map(|item| [item, (0, 1)]);
    assert_eq!(work.result("late_barrier"), sums(updates));
}

#[test]
fn adjacent_adds_are_right_whether_or_not_their_row_is_aligned() {
    for (work, shift) in [(Work::small(), 0), (Work::small(), 1), (Work::large(), 0)] {
        let out = zeros();
        let counts = work.run(&PROGRAM, "rows", &[&out.offset(4 * shift as usize)]);
        let row = |(key, value)| (0..4).map(move |it| (4 * key + it + shift, value + it));
        assert_eq!(
            out.to_vec::<f32>(),
            as_floats(sums(work.items().flat_map(row)))
        );
        assert_eq!(counts.workgroup.rmws > 0, shift == 0);
    }
}

#[test]
fn a_field_of_an_argument_and_a_variable_are_anchors() {
    let work = Work::new(2, 40, 80);
    let expected = sums(work.items().map(|(key, _)| (key, 1)));
    let (keys, out) = (Buffer::new(&work.keys), zeros());
    let arguments = Buffer::new(&[keys.address(), out.address()]);
    let counts = work.launch(&PROGRAM, "by_struct").run(&[&arguments]);
    assert!(counts.workgroup.rmws > 0);
    assert_eq!(out.to_vec::<i32>(), expected);

    let out = zeros();
    assert!(work.run(&PROGRAM, "by_variable", &[]).workgroup.rmws > 0);
    PROGRAM
        .kernel("read_variable")
        .block([SLOTS, 1, 1])
        .run(&[&out]);
    assert_eq!(out.to_vec::<i32>(), expected);
}

#[test]
fn a_kernel_in_tritons_shape_is_folded_and_cached() {
    let program = Program::of_nvptx_ir(&combine(&SM_90, TILED).text());
    let (work, out) = (Work::new(3, 32, 150), zeros());
    assert!(work.run(&program, "tiled", &[&out]).workgroup.rmws > 0);
    assert_eq!(out.to_vec::<f32>(), as_floats(sums(work.items())));

    // With one thread, a block takes only the first element of each half.
    let (work, out) = (Work::new(4099, 1, 4099 * 64 - 40), zeros());
    work.run(&program, "tiled", &[&out]);
    assert_eq!(
        out.to_vec::<f32>(),
        as_floats(sums(work.items().step_by(32)))
    );
}

#[test]
fn folded_blocks_take_turns_with_their_own_workgroup_memory() {
    let ran = combine(&SM_90, EXCHANGED);
    assert!(ran.stderr.contains(FOLDED), "{}", ran.stderr);
    let (work, out) = (Work::new(2051, 3, 2051 * 3), zeros());
    let counts = work.run(&Program::of_nvptx_ir(&ran.text()), "exchanged", &[&out]);
    assert!(counts.workgroup.rmws > 0);
    assert_eq!(out.to_vec::<i32>(), sums(work.items()));
}

#[test]
fn a_wrong_guess_at_the_anchor_changes_no_result() {
    let decoy = "%decoy = ptrtoint ptr addrspace(1) %keys to i64\n%last =";
    let ran = combine(&SM_90, EXCHANGED.replace("%last =", decoy));
    assert!(ran.stderr.contains(FOLDED), "{}", ran.stderr);
    let (work, out) = (Work::new(2, 40, 80), zeros());
    work.run(&Program::of_nvptx_ir(&ran.text()), "exchanged", &[&out]);
    assert_eq!(out.to_vec::<i32>(), sums(work.items()));
}
