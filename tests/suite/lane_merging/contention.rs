//! Matching and backing off each happen where they pay, and nowhere else.

use super::{ADD, CELLS, SLOTS_PER_THREAD, Shape, Update, Work, check, kernel, merging, module};
use crate::support::{
    assert_contains,
    host_gpu::{Buffer, HostGpu},
    opt,
};
use mlir_atomics::{Options, internal};
use mlir_atomics_conversions::plan::Planner;
use mlir_atomics_dialects::{Merging, Operation, Query, mapping};
use mlir_atomics_ir::ValueType;
use std::sync::Arc;

const NONCOMMUTATIVE: Update = Update {
    op: "subtract_from",
    ..ADD
};

/// A kernel whose thread `t` runs `body` on `%cells[%places[t]]`. It may use `%one`.
fn scatter(name: &str, size: &str, before: &str, body: &str) -> String {
    format!(
        "gpu.func @{name}(%cells: memref<{size}xi32>, %places: memref<?xindex>) kernel {{
           %t = gpu.global_id x
           %one = arith.constant 1 : i32
           %cell = memref.load %places[%t] : memref<?xindex>
           {before}
           %old, %new = atomic.modify relaxed device %cells[%cell] : memref<{size}xi32> -> i32 {{
           ^bb0(%x: i32):
             {body}
             atomic.yield %y : i32
           }}
           gpu.return
         }}\n"
    )
}

const INCREMENT: &str = "%y = arith.addi %x, %one : i32";
/// It takes 2^n - 1 to 2^(n+1) - 1, and no instruction does that.
const APPEND_BIT: &str = "%d = arith.addi %x, %x : i32\n%y = arith.addi %d, %one : i32";
/// 3x + 1, which never settles.
const STEP: &str = "%d = arith.addi %x, %x : i32\n%e = arith.addi %d, %x : i32
                    %y = arith.addi %e, %one : i32";
const FENCE: &str = "mem.fence acquire device";

#[test]
fn only_addresses_out_of_order_are_matched() {
    // A dynamic size makes the keys 64 bits wide.
    let source = module([
        scatter("add", "512", "", INCREMENT),
        scatter("wide_add", "?", "", INCREMENT),
        scatter("append", "?", "", APPEND_BIT),
    ]);
    type Pattern = (&'static str, fn(usize) -> usize, bool);
    let patterns: [Pattern; 7] = [
        ("consecutive", |t| t, false),
        ("reversed", |t| 99 - t, false),
        ("sorted", |t| t / 5, false),
        ("rows", |t| t / 8 * 37 % 11 * 8 + t % 8, false),
        ("distinct", |t| t * 37 % 101, true),
        ("alternating", |t| t % 3, true),
        ("scattered", |t| t * t % 23, true),
    ];
    for lanes in [32, 64] {
        let program = merging(lanes).compile(&source);
        for (pattern, place, is_matched) in patterns {
            let places = Vec::from_iter((0..lanes).map(place));
            let mut visits = vec![0u32; 512];
            places.iter().for_each(|&place| visits[place] += 1);
            let distinct = visits.iter().filter(|&&count| count > 0).count();
            for name in ["add", "wide_add", "append"] {
                let case = format!("{name}, {pattern}, {lanes} lanes");
                let cells = Buffer::new(&[0u32; 512]);
                let counts = program.kernel(name).run(&[&cells, &Buffer::new(&places)]);
                let expected = |&count: &u32| match name {
                    "append" => (1 << count) - 1,
                    _ => count,
                };
                let expected = Vec::from_iter(visits.iter().map(expected));
                assert_eq!(cells.to_vec::<u32>(), expected, "{case}");
                let updates = counts.global.rmws + counts.global.compare_exchanges;
                assert_eq!(updates, distinct, "{case}");
                assert_eq!(counts.matches, lanes * usize::from(is_matched), "{case}");
                assert_eq!(counts.sleeps, 0, "{case}");
            }
        }
    }
}

#[test]
fn a_chip_without_the_row_merges_only_runs() {
    let source = module([kernel("k", &ADD, Shape::Straight)]);
    let work = Work::in_runs(32, 1);
    let rmws = |target| {
        let gpu = HostGpu::new(target).option("merge-lanes", "on");
        let counts = check(&gpu.compile(&source).kernel("k"), &ADD, &work).unwrap();
        counts.global.rmws
    };
    assert_eq!((rmws("sm_80"), rmws("sm_90")), (32, CELLS));
}

/// A fence keeps lanes from merging, so that kernel has the plain loop.
#[test]
fn contended_loops_sleep_and_lose_nothing() {
    let source = module([
        scatter("merged", "2", "", STEP),
        scatter("plain", "2", FENCE, STEP),
    ]);
    let (program, threads) = (HostGpu::new("sm_90").compile(&source), 256);
    let places = Buffer::new(&Vec::from_iter((0..threads).map(|t| t % 2)));
    let expected = (0..threads / 2).fold(0u32, |x, _| x.wrapping_mul(3).wrapping_add(1));
    for name in ["merged", "plain"] {
        let launch = program.kernel(name).block([threads, 1, 1]);
        // The host's scheduler decides which attempts fail.
        let sleeps = || {
            let cells = Buffer::new(&[0u32; 2]);
            let counts = launch.run(&[&cells, &places]);
            assert_eq!(cells.to_vec::<u32>(), [expected; 2], "{name}");
            counts.sleeps
        };
        assert!((0..500).any(|_| sleeps() > 0), "{name}");
    }
}

#[test]
fn results_form_a_serial_order_after_a_sleep() {
    let conditional = Update {
        op: "add_if_sum_is_odd",
        ..ADD
    };
    for update in [NONCOMMUTATIVE, conditional] {
        let source = module([kernel("k", &update, Shape::Loop)]);
        // The last subgroup is partial, so it has the plain loop.
        let threads = 7 * 32 + 20;
        let mut work = Work::in_runs(threads, 1);
        work.counts.fill(SLOTS_PER_THREAD);
        let launch = merging(32).compile(&source).kernel("k");
        let launch = launch.block([threads, 1, 1]);
        let sleeps = || check(&launch, &update, &work).unwrap().sleeps;
        assert!((0..500).any(|_| sleeps() > 0), "{}", update.op);
    }
}

#[test]
fn the_code_and_its_explanation_follow_the_table() {
    let relaxed = scatter("k", "?", "", STEP);
    for (flag, kernel, matches, sleeps) in [
        ("--merge-lanes=auto", relaxed.clone(), true, true),
        ("--merge-lanes=off", relaxed.clone(), false, false),
        ("--target=sm_89", relaxed.clone(), false, false),
        ("-O2", relaxed.replace("relaxed", "acq_rel"), false, false),
        ("-O2", scatter("k", "?", FENCE, STEP), false, true),
        ("-O2", scatter("k", "?", "", INCREMENT), true, false),
    ] {
        let flags = ["--convert-atomic-to-nvptx", "--emit=asm", "--audit"];
        let run = opt(
            &[&flags[..], &["--explain", flag]].concat(),
            module([kernel.clone()]),
        );
        let (remark, case) = (run.stderr.clone(), format!("{flag}\n{kernel}"));
        let ptx = run.success();
        assert_contains(&remark, "becomes");
        assert_eq!(ptx.contains("match.any.sync.b32"), matches, "{case}");
        assert_eq!(remark.contains("no neighbours merge"), matches, "{case}");
        assert_eq!(ptx.contains("nanosleep"), sleeps, "{case}");
        assert_eq!(remark.contains("backs off"), sleeps, "{case}");
    }
}

#[test]
fn a_function_with_very_many_atomics_stays_small() {
    let load = "mem.load relaxed device %cells[%cell] : memref<?xi32> -> i32\n";
    for (loads, adapts) in [(999, true), (1000, false)] {
        let source = module([scatter("k", "?", &load.repeat(loads), STEP)]);
        let flags = [
            "--convert-atomic-to-mem",
            "--legalize-mem",
            "--target=sm_90",
        ];
        let text = opt(&flags, source).success();
        assert_contains(&text, "mem.shuffle");
        assert_eq!(text.contains("match_lanes"), adapts);
        assert_eq!(text.contains("sleep"), adapts);
    }
}

#[test]
fn a_mapping_table_without_the_section_does_neither() {
    let (before, rest) = mapping::TEXT.split_once("[contention]\n").unwrap();
    let older = format!("{before}{}", rest.split_once("\n\n").unwrap().1);
    let query = Query {
        merging: Merging::Auto,
        may_adapt: true,
        ..Query::new(Operation::Update { conditional: false }, ValueType::int(32))
    };
    for (text, expected) in [(mapping::TEXT, true), (&older, false)] {
        let mut options = internal::settings(&Options::default()).plan;
        options.mapping = Arc::new(internal::parse_mapping("mapping.table", text).unwrap());
        let planner = Planner::new(internal::target(&"sm_90".parse().unwrap()), &options);
        let rule = planner.rule(query);
        assert_eq!(planner.merges_matches(rule), expected);
        assert_eq!(planner.back_off(rule).is_some(), expected);
    }
}
