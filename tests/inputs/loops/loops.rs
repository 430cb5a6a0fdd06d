//! As loops.c.
#![no_std]

use core::sync::atomic::{AtomicU32, Ordering::*};

// add: mem.rmw add acq_rel
#[unsafe(no_mangle)]
pub extern "C" fn add(p: &AtomicU32, v: u32) -> u32 {
    let (Ok(old) | Err(old)) = p.fetch_update(Release, Acquire, |x| Some(x.wrapping_add(v)));
    old
}

// stops_early: mem.yield %{{.*}} if
#[unsafe(no_mangle)]
pub extern "C" fn stops_early(p: &AtomicU32, v: u32) -> u32 {
    let next = |x: u32| x.checked_add(v).filter(|&sum| sum < 30000);
    p.fetch_update(Relaxed, Relaxed, next).unwrap_or(u32::MAX)
}

// adds_floats: mem.rmw fadd seq_cst
#[unsafe(no_mangle)]
pub extern "C" fn adds_floats(p: &AtomicU32, v: u32) -> u32 {
    let next = |x| Some((f32::from_bits(x) + v as f32).to_bits());
    p.fetch_update(SeqCst, SeqCst, next).unwrap_or(0)
}
