//! Threads run compiled bodies against one location.
#![cfg(target_arch = "x86_64")]

use crate::support::{ADD, Library, MULTIPLY, assert_contains, opt, update_with};
use std::{
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    thread,
};

const THREADS: usize = 4;
const OPERAND: u32 = 3;
/// A fixed number of updates may be over before a busy machine runs two threads at once. So each
/// thread goes on until others have come between its own updates this often.
const INTERRUPTIONS: u32 = 20_000;
/// Ends a thread on one core, and the last thread on any machine.
const MAX_UPDATES: u64 = 1 << 22;

/// Checks the final value, and the old values that the threads saw, against `step` run in series.
fn race(source: &str, step: fn(u32) -> u32) {
    let library = Library::compile(source, &[]);
    let update = library.update::<AtomicU32, u32>("update");
    let location = AtomicU32::new(1);
    let work = || {
        let (mut updates, mut seen, mut interruptions, mut written) = (0, 0, 0, 1);
        while interruptions < INTERRUPTIONS && updates < MAX_UPDATES {
            let old = update(&location, OPERAND);
            interruptions += u32::from(old != written);
            (updates, seen, written) = (updates + 1, seen + u64::from(old), step(old));
        }
        (updates, seen)
    };
    let tallies = thread::scope(|scope| {
        let threads = [(); THREADS].map(|()| scope.spawn(work));
        threads.map(|thread| thread.join().unwrap())
    });
    let updates: u64 = tallies.iter().map(|tally| tally.0).sum();
    let seen: u64 = tallies.iter().map(|tally| tally.1).sum();
    let in_series = (0..updates).fold((1, 0), |(old, seen), _| (step(old), seen + u64::from(old)));
    assert_eq!((location.load(Relaxed), seen), in_series);
}

fn assembly(source: &str) -> String {
    opt(&["--convert-atomic-to-x86", "--emit=asm"], source).success()
}

#[test]
fn a_native_add_loses_no_update() {
    let source = update_with(ADD);
    assert_contains(&assembly(&source), "xadd");
    race(&source, |old| old + OPERAND);
}

#[test]
fn a_loop_loses_no_update() {
    let source = update_with(MULTIPLY);
    assert_contains(&assembly(&source), "cmpxchg");
    // The powers of 3 repeat only after 2^30 steps, so a lost one shows.
    race(&source, |old| old.wrapping_mul(OPERAND));
}
