//! The stand-in takes valid MSL, and finds faults that are planted in it.

use super::program::{Launch, Program, check};
use crate::support::assert_contains;

const PRELUDE: &str = "#include <metal_stdlib>\nusing namespace metal;\n";

fn kernel(body: &str) -> String {
    format!(
        "{PRELUDE}kernel void k(device uint* p [[buffer(0)]],
                       uint t [[thread_index_in_threadgroup]]) {{
           threadgroup uint tile[64];
           device atomic_uint* a = (device atomic_uint*)p;
           {body}\n}}\n"
    )
}

#[track_caller]
fn assert_refused(target: &str, source: &str, reason: &str) {
    let Err(errors) = check(target, &[source]) else {
        panic!("{target} takes:\n{source}");
    };
    assert_contains(&errors, reason);
}

#[test]
fn a_feature_is_refused_before_the_version_that_adds_it() {
    let fence = "atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst);";
    let acquire = "atomic_load_explicit(a, memory_order_acquire, mem_flags::mem_device);";
    let flags = "atomic_load_explicit(a, memory_order_relaxed, mem_flags::mem_device);";
    let float_add =
        "atomic_fetch_add_explicit((threadgroup atomic_float*)tile, 1.0f, memory_order_relaxed);";
    let features = [
        ("metal-3.0", "bfloat x;", "'bfloat'"),
        ("metal-3.1", fence, "undeclared"),
        ("metal-3.1", "\n#pragma METAL fp math_mode(safe)\n", "3.2"),
        ("metal-4.0", acquire, "undeclared"),
        ("metal-4.0", flags, "no matching function"),
        ("metal-4.0", float_add, "no matching function"),
    ];
    for (target, body, reason) in features {
        assert_refused(target, &kernel(body), reason);
    }
    check("metal-4.1", &features.map(|(_, body, _)| kernel(body))).unwrap();
}

#[test]
fn what_no_version_has_is_refused() {
    let call = |name: &str, pointer: &str| {
        format!("atomic_{name}_explicit(({pointer}*)p, 1, memory_order_relaxed);")
    };
    let no_overload = "no matching function";
    let faults = [
        ("goto end; end:;", "poisoned"),
        ("double x = 0;", "poisoned"),
        ("long long x = 0;", "wider than long"),
        ("uint x; uint* y = &x;", "needs an address space"),
        ("threadgroup uint* q = p;", "cannot initialize"),
        ("*(threadgroup uint*)p = 1;", "changes its address space"),
        ("static uint calls; calls++;", "must be constant"),
        ("threadgroup uint zero = 0;", "automatic variable"),
        ("as_type<ushort>(t);", "size of '__builtin_bit_cast'"),
        ("min(t, 1);", "ambiguous"),
        ("erf(1.0f);", "undeclared"),
        ("bfloat x = sqrt(float(t));", "implicit conversion"),
        ("simd_sum(1ul);", no_overload),
        ("atomic_load_explicit(a, memory_order_acquire);", "relaxed"),
        (&call("fetch_add", "device atomic_ulong"), no_overload),
        (&call("fetch_max", "device atomic_float"), no_overload),
        (&call("fetch_add", "device uint"), no_overload),
    ];
    for (body, reason) in faults {
        assert_refused("metal-4.1", &kernel(body), reason);
    }
    let signatures = [
        ("buffer(0)", "buffer(31)", "cannot be in buffer slot 31"),
        ("buffer(0)", "threadgroup(0)", "cannot be in threadgroup"),
        (" [[buffer(0)]]", "", "needs one attribute"),
        ("index_in_threadgroup", "index_in_grid", "no member named"),
        ("uint t ", "float t ", "static_cast"),
        ("kernel void k", "kernel void device", "error"),
    ];
    for (right, wrong, reason) in signatures {
        assert_refused("metal-4.1", &kernel("").replace(right, wrong), reason);
    }
}

/// What 64 threads leave in a buffer of 64 words, for each body.
fn outcomes(bodies: &[&str]) -> Vec<Result<Vec<u32>, String>> {
    let sources = Vec::from_iter(bodies.iter().map(|body| kernel(body)));
    let launch = |kernel| Launch::of(kernel, 64, vec![vec![0; 256]]);
    let launches = Vec::from_iter((0..bodies.len()).map(launch));
    let outcomes = Program::new("metal-3.2", &sources).unwrap().run(&launches);
    let words = |buffers: Vec<Vec<u8>>| super::words(&buffers[0]);
    Vec::from_iter(outcomes.into_iter().map(|outcome| outcome.map(words)))
}

#[test]
fn a_kernel_that_misbehaves_fails_its_run() {
    let add = |address: &str| {
        format!(
            "atomic_fetch_add_explicit((device atomic_uint*){address}, 1, memory_order_relaxed);"
        )
    };
    let faults = [
        ("p[t + 1] = 1;", "writes next to a buffer"),
        ("tile[t + 1] = 1;", "undefined behaviour"),
        ("ushort x = 65535; p[t] = x * x;", "undefined behaviour"),
        (&add("((ulong)p + 2)"), "misaligned"),
        (&add("(ulong)tile"), "outside its address space"),
    ];
    for (outcome, (_, reason)) in outcomes(&faults.map(|it| it.0)).into_iter().zip(faults) {
        assert_contains(&outcome.unwrap_err(), reason);
    }
}

#[test]
fn the_runner_behaves_as_a_threadgroup_may() {
    let found = outcomes(&[
        "tile[t] = t; threadgroup_barrier(mem_flags::mem_threadgroup); p[t] = tile[63 - t];",
        "uint x = 0;
         if (t % 4 == 0) { x = simd_sum(1u); } else { x = simd_sum(2u); }
         p[t] = x + simd_sum(100u);",
        "p[t] = tile[t];",
        "uint zero = 0;
         atomic_compare_exchange_weak_explicit(a + t, &zero, 1u, memory_order_relaxed,
                                               memory_order_relaxed);",
    ]);
    let found = Vec::from_iter(found.into_iter().map(Result::unwrap));
    assert_eq!(found[0], Vec::from_iter((0..64).rev()));
    assert_eq!(found[1], [3208, 3248, 3248, 3248].repeat(16));
    assert_eq!(found[2], [0xcdcd_cdcd; 64]);
    let has_both = found[3].contains(&0) && found[3].contains(&1);
    assert!(has_both, "a weak compare-exchange fails at times");
}
