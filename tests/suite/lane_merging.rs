//! Merged lanes, run on the host: their updates must be those of some serial order, and fewer.

mod contention;
mod waves;

use crate::support::{
    differential::Format,
    host_gpu::{Buffer, Counts, HostGpu, Launch},
};
use std::collections::{HashMap, HashSet};

const CELLS: usize = 8;
const BLOCKS: usize = 2;

/// An update of `%x` with `%v`.
struct Update {
    ty: &'static str,
    /// The name of an `arith` op, or of one of the bodies in `body`.
    op: &'static str,
    is_used: bool,
}

impl Update {
    fn bits(&self) -> u32 {
        self.ty
            .trim_start_matches(char::is_alphabetic)
            .parse()
            .unwrap()
    }

    fn body(&self) -> String {
        let text = match self.op {
            "subtract_from" => "%y = arith.subi %v, %x : $T\natomic.yield %y : $T",
            "add_if_sum_is_odd" => {
                "%y = arith.addi %x, %v : $T\n%c = arith.trunci %y : $T to i1
                 atomic.yield %y if %c : $T"
            }
            "addf" => "%y = arith.addf %x, %v fastmath<reassoc> : $T\natomic.yield %y : $T",
            _ => "%y = arith.$OP %x, %v : $T\natomic.yield %y : $T",
        };
        text.replace("$OP", self.op)
    }

    /// The plain reference.
    fn apply(&self, x: u64, v: u64) -> u64 {
        if let Some(format) = Format::named(self.ty) {
            let [x, v] = [x, v].map(|bits| format.decode(bits.into()));
            return format.encode(match self.op {
                "addf" => x + v,
                "minnumf" | "minimumf" => x.min(v),
                _ => x.max(v),
            }) as u64;
        }
        let unused = 64 - self.bits();
        let signed = |bits: &u64| (bits << unused) as i64;
        let result = match self.op {
            "addi" => x.wrapping_add(v),
            "subi" => x.wrapping_sub(v),
            "muli" => x.wrapping_mul(v),
            "andi" => x & v,
            "ori" => x | v,
            "xori" => x ^ v,
            "minui" => x.min(v),
            "maxui" => x.max(v),
            "minsi" => std::cmp::min_by_key(x, v, signed),
            "maxsi" => std::cmp::max_by_key(x, v, signed),
            "subtract_from" => v.wrapping_sub(x),
            "add_if_sum_is_odd" => x.wrapping_add(v * ((x ^ v) & 1)),
            other => panic!("no reference for {other}"),
        };
        result << unused >> unused
    }

    /// A value that keeps later updates visible, and float sums exact.
    fn value(&self, random: &mut fastrand::Rng) -> u64 {
        let bit = 1 << random.u32(..self.bits());
        let bits = match (Format::named(self.ty), self.op) {
            (Some(format), "addf") => format.encode(random.i8(-3..=3).into()) as u64,
            (Some(format), _) => format.encode(random.i8(..).into()) as u64,
            (_, "andi") => !bit,
            (_, "ori") => bit,
            (_, "muli") => random.u64(..) | 1,
            _ => random.u64(..),
        };
        bits & u64::MAX >> (64 - self.bits())
    }
}

/// The code around an update. Thread `%t` has `%count` updates to do, from slot `%first` on.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Straight,
    Masked,
    Branch,
    EarlyReturn,
    Loop,
    /// The cells are copied to workgroup memory and back, so it has one block.
    Workgroup,
}

const SLOTS_PER_THREAD: usize = 3;

fn kernel(name: &str, update: &Update, shape: Shape) -> String {
    let (cells, memory) = match shape {
        Shape::Workgroup => ("%shared", "memref<8x$T, #gpu.address_space<workgroup>>"),
        _ => ("%cells", "memref<8x$T>"),
    };
    let mask = if shape == Shape::Masked {
        "if %is_on"
    } else {
        ""
    };
    let mut step = format!(
        "%cell = memref.load %places[%slot] : memref<?xindex>
         %v = memref.load %values[%slot] : memref<?x$T>
         %old, %new = atomic.modify relaxed device {cells}[%cell] {mask} : {memory} -> $T {{
         ^bb0(%x: $T):
           {}
         }}\n",
        update.body()
    );
    if update.is_used {
        step += "memref.store %old, %olds[%slot] : memref<?x$T>\n";
    }
    let once = step.replace("%slot", "%first");
    let copy = |from: &str, to: &str| {
        format!(
            "gpu.barrier\nscf.if %is_leader {{\nscf.for %i = %c0 to %c8 step %c1 {{
                 %e = memref.load {from}\nmemref.store %e, {to}\n}}\n}}\ngpu.barrier\n"
        )
    };
    let [outer, inner] = [
        "%cells[%i] : memref<8x$T>".into(),
        format!("%shared[%i] : {memory}"),
    ];
    let code = match shape {
        Shape::Straight | Shape::Masked => once,
        Shape::Branch => format!("scf.if %is_on {{\n{once}}}"),
        Shape::EarlyReturn => {
            format!("cf.cond_br %is_on, ^on, ^off\n^off:\ngpu.return\n^on:\n{once}")
        }
        Shape::Loop => format!("scf.for %slot = %first to %end step %c1 {{\n{step}}}"),
        Shape::Workgroup => copy(&outer, &inner) + &once + &copy(&inner, &outer),
    };
    let text = format!(
        "gpu.func @{name}(%cells: memref<8x$T>, %counts: memref<?xindex>, %places: memref<?xindex>,
                          %values: memref<?x$T>, %olds: memref<?x$T>)
             workgroup(%shared: memref<8x$T, #gpu.address_space<workgroup>>) kernel {{
           %c0 = arith.constant 0 : index
           %c1 = arith.constant 1 : index
           %c8 = arith.constant {CELLS} : index
           %slots = arith.constant {SLOTS_PER_THREAD} : index
           %t = gpu.global_id x
           %count = memref.load %counts[%t] : memref<?xindex>
           %first = arith.muli %t, %slots : index
           %end = arith.addi %first, %count : index
           %is_on = arith.cmpi ne, %count, %c0 : index
           %is_leader = arith.cmpi eq, %t, %c0 : index
           {code}
           gpu.return
         }}\n"
    );
    text.replace("$T", update.ty)
}

fn merging(lanes: usize) -> HostGpu {
    HostGpu::new("sm_90")
        .lanes(lanes)
        .option("merge-lanes", "on")
}

fn module(kernels: impl IntoIterator<Item = String>) -> String {
    format!("gpu.module @m {{\n{}}}", String::from_iter(kernels))
}

/// How many updates each thread does, and the cell of each slot.
struct Work {
    counts: Vec<usize>,
    places: Vec<usize>,
}

impl Work {
    /// One update for each thread, in runs of up to `longest` threads on one cell.
    fn in_runs(threads: usize, longest: usize) -> Self {
        let (mut random, mut places, mut cell) = (fastrand::Rng::with_seed(1), Vec::new(), 0);
        while places.len() < threads * SLOTS_PER_THREAD {
            cell = (cell + random.usize(1..CELLS)) % CELLS;
            places.extend(vec![cell; random.usize(1..=longest) * SLOTS_PER_THREAD]);
        }
        let counts = vec![1; threads];
        Self { counts, places }
    }

    /// From this thread on, no two neighbours have the same cell.
    fn scattered_from(mut self, thread: usize) -> Self {
        let (scattered, start) = (
            Self::in_runs(self.counts.len(), 1),
            thread * SLOTS_PER_THREAD,
        );
        self.places.truncate(start);
        self.places.extend(&scattered.places[start..]);
        self
    }

    fn slots(&self) -> impl Iterator<Item = usize> {
        let own = |(thread, &count)| (0..count).map(move |turn| thread * SLOTS_PER_THREAD + turn);
        self.counts.iter().enumerate().flat_map(own)
    }

    /// The updates that reach memory if every whole subgroup merges its runs, or, if it
    /// `may_match` and its cells are out of order, all lanes with one cell.
    fn merged_updates(&self, block: usize, lanes: usize, may_match: bool) -> usize {
        let threads = Vec::from_iter(0..self.counts.len());
        let subgroups = threads.chunks(block).flat_map(|block| block.chunks(lanes));
        let turns =
            subgroups.flat_map(|group| (0..SLOTS_PER_THREAD).map(move |turn| (group, turn)));
        let updates = turns.map(|(group, turn)| {
            let active = group.iter().filter(|&&thread| turn < self.counts[thread]);
            let mut cells =
                Vec::from_iter(active.map(|t| self.places[t * SLOTS_PER_THREAD + turn]));
            if cells.len() == lanes {
                let falls = cells.windows(2).filter(|pair| pair[0] > pair[1]).count();
                if may_match && (lanes * 3 / 16..=lanes * 3 / 4).contains(&falls) {
                    cells.sort_unstable();
                }
                cells.dedup();
            }
            cells.len()
        });
        updates.sum()
    }
}

/// Whether the steps from an old value to a new one, each taken once, lead from `start` to `end`.
fn is_serial(start: u64, steps: &[(u64, u64)], end: u64) -> bool {
    let mut surplus = HashMap::<u64, i32>::new();
    for &(old, new) in steps.iter().chain([&(end, start)]) {
        *surplus.entry(old).or_default() += 1;
        *surplus.entry(new).or_default() -= 1;
    }
    let (mut reached, mut pending) = (HashSet::from([start]), vec![start]);
    while let Some(value) = pending.pop() {
        let next = steps
            .iter()
            .filter(|step| step.0 == value)
            .map(|step| step.1);
        pending.extend(next.filter(|&new| reached.insert(new)));
    }
    (surplus.iter()).all(|(value, &surplus)| surplus == 0 && reached.contains(value))
}

/// Runs the kernel, and compares each cell with the reference.
fn check(launch: &Launch, update: &Update, work: &Work) -> Result<Counts, String> {
    let (size, mut random) = (update.bits() as usize / 8, fastrand::Rng::with_seed(2));
    let pack = |numbers: &[u64]| {
        let bytes = numbers
            .iter()
            .flat_map(|it| it.to_le_bytes().into_iter().take(size));
        Buffer::new(&Vec::from_iter(bytes)).shaped(&[numbers.len()])
    };
    let unpack = |buffer: &Buffer| {
        let number = |bytes: &[u8]| bytes.iter().rfold(0, |sum, &it| sum << 8 | u64::from(it));
        Vec::from_iter(buffer.to_vec::<u8>().chunks(size).map(number))
    };
    let mut draw = |count| Vec::from_iter((0..count).map(|_| update.value(&mut random)));
    let (starts, values) = (draw(CELLS), draw(work.places.len()));
    let (cells, olds) = (pack(&starts), pack(&vec![0; values.len()]));
    let [counts, places] = [&work.counts, &work.places].map(|numbers| Buffer::new(numbers));
    let counted = launch.try_run(&[&cells, &counts, &places, &pack(&values), &olds])?;

    let (ends, olds) = (unpack(&cells), unpack(&olds));
    for (cell, (&start, &end)) in starts.iter().zip(&ends).enumerate() {
        let slots = work.slots().filter(|&slot| work.places[slot] == cell);
        let is_right = if update.is_used {
            let steps = slots.map(|slot| (olds[slot], update.apply(olds[slot], values[slot])));
            is_serial(start, &Vec::from_iter(steps), end)
        } else {
            slots.fold(start, |x, slot| update.apply(x, values[slot])) == end
        };
        if !is_right {
            return Err(format!("no serial order explains cell {cell}"));
        }
    }
    Ok(counted)
}

/// Each op on each type. The result is also left unused where the order cannot show in memory.
fn updates(types: &[&'static str], ops: &[&'static str]) -> Vec<Update> {
    let pairs = types
        .iter()
        .flat_map(|&ty| ops.iter().map(move |&op| (ty, op)));
    let all = pairs.flat_map(|(ty, op)| [true, false].map(|is_used| Update { ty, op, is_used }));
    Vec::from_iter(all.filter(|update| {
        update.is_used || !["subtract_from", "add_if_sum_is_odd"].contains(&update.op)
    }))
}

/// In blocks of one whole subgroup and a partial one. The first has runs, and the second has none.
fn check_kinds(updates: &[Update]) {
    let numbered = || updates.iter().enumerate();
    let source = module(numbered().map(|(n, it)| kernel(&format!("k{n}"), it, Shape::Straight)));
    for lanes in [32, 64] {
        let (program, block) = (merging(lanes).compile(&source), lanes + 3);
        let work = Work::in_runs(BLOCKS * block, lanes * 3 / 4).scattered_from(block);
        for (number, update @ Update { ty, op, is_used }) in numbered() {
            let launch =
                (program.kernel(&format!("k{number}")).grid([BLOCKS, 1, 1])).block([block, 1, 1]);
            let case = format!("{op} on {ty}, {lanes} lanes, used: {is_used}");
            let counts =
                check(&launch, update, &work).unwrap_or_else(|why| panic!("{case}: {why}"));
            // A loop's attempts depend on timing, but without merging each thread has one at least.
            let (rmws, attempts) = (counts.global.rmws, counts.global.compare_exchanges);
            let merged = work.merged_updates(block, lanes, true);
            let is_cut = match rmws {
                0 => (1..BLOCKS * block).contains(&attempts),
                // A float minimum or maximum loads first, and may find nothing to do.
                _ if op.starts_with('m') && op.ends_with('f') => rmws <= merged,
                _ => rmws == merged,
            };
            assert!(is_cut, "{case}: {counts:?}");
        }
    }
}

#[test]
fn every_integer_kind_merges() {
    let ops = [
        "addi", "subi", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui",
    ];
    let mut all = updates(&["i32", "i64"], &ops);
    all.extend(updates(&["i8", "i16"], &["addi", "xori", "minsi"]));
    check_kinds(&all);
}

#[test]
fn every_float_kind_merges() {
    let mut all = updates(
        &["f32"],
        &["addf", "minnumf", "maxnumf", "minimumf", "maximumf"],
    );
    all.extend(updates(&["f16", "bf16", "f64"], &["addf", "maxnumf"]));
    check_kinds(&all);
}

#[test]
fn other_bodies_pass_from_lane_to_lane() {
    let mut all = updates(
        &["i32", "i64"],
        &["muli", "subtract_from", "add_if_sum_is_odd"],
    );
    all.extend(updates(&["i8"], &["muli"]));
    check_kinds(&all);
}

#[test]
fn only_whole_subgroups_merge_whatever_the_control_flow() {
    use Shape::*;
    let all = [("addi", true), ("addi", false), ("subtract_from", true)];
    let all = all.map(|(op, is_used)| Update {
        ty: "i32",
        op,
        is_used,
    });
    let shapes = [Straight, Masked, Branch, EarlyReturn, Loop, Workgroup];
    let cases = || {
        (shapes
            .iter()
            .flat_map(|&shape| all.iter().map(move |it| (it, shape))))
        .enumerate()
    };
    let source = module(cases().map(|(n, (it, shape))| kernel(&format!("k{n}"), it, shape)));
    for lanes in [32, 64] {
        let (program, block) = (merging(lanes).compile(&source), 2 * lanes + 5);
        for (number, (update, shape)) in cases() {
            // Each shape and each update gets runs with one size of subgroup, and none with the other.
            let has_runs = (number + lanes / 32) % 2 == 0;
            let mut work = Work::in_runs(block, if has_runs { 12 } else { 1 });
            // The first subgroup stays whole for a time, and the others do not.
            for (thread, count) in work.counts.iter_mut().enumerate() {
                *count = match shape {
                    Straight | Workgroup => 1,
                    Loop => thread % 2 + if thread < lanes { 2 } else { 0 },
                    _ => usize::from(thread < lanes || thread % 5 != 0),
                };
            }
            let launch = program.kernel(&format!("k{number}")).block([block, 1, 1]);
            let case = format!("{shape:?} {}, {lanes} lanes", update.op);
            let run = |launch| {
                check(&launch, update, &work).unwrap_or_else(|why| panic!("{case}: {why}"))
            };
            let counts = run(launch.clone());
            let updates = if shape == Workgroup {
                counts.workgroup
            } else {
                counts.global
            };
            if update.op == "addi" {
                let expected = work.merged_updates(block, lanes, shape != Workgroup);
                assert_eq!(updates.rmws, expected, "{case}");
            }
            run(launch.split_lanes(number as u64));
        }
    }
}

const ADD: Update = Update {
    ty: "i32",
    op: "addi",
    is_used: true,
};

#[test]
fn a_subgroup_on_one_cell_updates_it_once() {
    let source = module([kernel("k", &ADD, Shape::Straight)]);
    for lanes in [32, 64] {
        let mut work = Work::in_runs(lanes, 1);
        let rmws = |launch: &Launch, work: &Work| check(launch, &ADD, work).unwrap().global.rmws;
        let merged = merging(lanes).compile(&source).kernel("k");
        work.places.fill(3);
        assert_eq!(rmws(&merged, &work), 1);
        let plain = merging(lanes).option("merge-lanes", "off").compile(&source);
        assert_eq!(rmws(&plain.kernel("k"), &work), lanes);
        let split = (0..8).map(|seed| rmws(&merged.clone().split_lanes(seed), &work));
        assert_eq!(
            HashSet::from_iter(split),
            HashSet::<usize>::from([1, lanes])
        );
    }
}

/// Each lane stores the old value that the last lane got.
#[test]
fn a_wrong_merge_is_caught() {
    let right = kernel("k", &ADD, Shape::Straight);
    let store = "memref.store %old,";
    let planted = "%last = arith.constant 31 : i32\n%theirs = mem.shuffle %old, %last : i32
                   memref.store %theirs,";
    let program = merging(32).compile(&module([right.replace(store, planted)]));
    let error = check(&program.kernel("k"), &ADD, &Work::in_runs(32, 8)).unwrap_err();
    assert!(error.starts_with("no serial order"), "{error}");
}
