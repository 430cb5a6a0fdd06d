//! Threads run compiled bodies against one location.
#![cfg(target_arch = "x86_64")]

use crate::support::{ADD, Library, MULTIPLY, assert_contains, opt, update_with};
use std::{
    sync::{
        Barrier,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    thread,
};

const THREADS: u32 = 4;
/// Enough for the threads to overlap on a busy machine with two cores.
const UPDATES: u32 = 1 << 20;

/// Starts from 1. Gives the final value, and the sum of the old values that the threads saw.
fn race(source: &str, operand: u32) -> (u32, u64) {
    let library = Library::compile(source, &[]);
    let update = library.update::<AtomicU32, u32>("update");
    let (location, start) = (AtomicU32::new(1), Barrier::new(THREADS as usize));
    let work = || {
        start.wait();
        (0..UPDATES)
            .map(|_| u64::from(update(&location, operand)))
            .sum::<u64>()
    };
    let seen = thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|_| scope.spawn(work)).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .sum()
    });
    (location.load(Relaxed), seen)
}

/// What `race` gives if each update happens once.
fn in_series(step: impl Fn(u32) -> u32) -> (u32, u64) {
    (0..THREADS * UPDATES).fold((1, 0), |(old, seen), _| (step(old), seen + u64::from(old)))
}

fn assembly(source: &str) -> String {
    opt(&["--convert-atomic-to-x86", "--emit=asm"], source).success()
}

#[test]
fn a_native_add_loses_no_update() {
    let source = update_with(ADD);
    assert_contains(&assembly(&source), "xadd");
    assert_eq!(race(&source, 3), in_series(|old| old + 3));
}

#[test]
fn a_loop_loses_no_update() {
    let source = update_with(MULTIPLY);
    assert_contains(&assembly(&source), "cmpxchg");
    // The powers of 3 repeat only after 2^30 steps, so a lost one shows.
    assert_eq!(race(&source, 3), in_series(|old| old.wrapping_mul(3)));
}
