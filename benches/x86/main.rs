//! Times the x86 code that we generate, beside stock MLIR's and clang's, on one shared location.

mod kernel;
mod sources;

use criterion::{Criterion, SamplingMode, Throughput};
use kernel::Kernel;
use sources::{Operation, Operation::*, operand};
use std::{
    hint,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

/// Atomics per thread in one batch.
const COUNT: u32 = 100_000;
const ROUNDS: usize = 201;
const INITIAL: u32 = 1;
const SKIP: &str = "--assume=skip_unchanged";
const COMPILERS: [&str; 3] = ["ours", "stock", "clang"];

/// The name, the operation, our flags, and the goal for a peer's time over ours.
const CASES: [(&str, Operation, &str, f64); 7] = [
    ("add", Add, "", 1.0 / 1.05),
    ("max", Max, "", 1.0 / 1.05),
    ("or", Or, "", 1.0 / 1.05),
    ("f32 add", FloatAdd, "", 1.0 / 1.05),
    ("multiply", Multiply, "", 1.0 / 1.05),
    ("max, skip_unchanged", Max, SKIP, 4.0),
    ("or, skip_unchanged", Or, SKIP, 4.0),
];

/// Shares its cache line, and the prefetched neighbour, with nothing.
#[repr(align(128))]
struct Location(AtomicU32);

struct Workload {
    threads: u32,
    /// Every operation commutes, so all interleavings end in this value.
    expected: u32,
}

impl Workload {
    fn new(operation: Operation, threads: u32) -> Self {
        let operands = (0..threads).flat_map(|_| 0..COUNT).map(operand);
        let expected = operands.fold(INITIAL, |old, value| operation.apply(old, value));
        Self { threads, expected }
    }

    /// One batch, from the first thread's start to the last one's end.
    fn time(&self, kernel: &Kernel) -> Duration {
        let (location, ready) = (Location(INITIAL.into()), AtomicU32::new(0));
        let work = || {
            // A sleeping barrier would wake the threads too far apart for them to contend.
            ready.fetch_add(1, Relaxed);
            while ready.load(Relaxed) < self.threads {
                hint::spin_loop();
            }
            let start = Instant::now();
            kernel.run(&location.0, COUNT);
            (start, Instant::now())
        };
        let (start, end) = thread::scope(|scope| {
            let others: Vec<_> = (1..self.threads).map(|_| scope.spawn(work)).collect();
            let spans = others.into_iter().map(|other| other.join().unwrap());
            spans.fold(work(), |a, b| (a.0.min(b.0), a.1.max(b.1)))
        });
        assert_eq!(location.0.into_inner(), self.expected);
        end - start
    }

    /// Seconds for each kernel in each round. They take turns, so other load hits them alike.
    fn interleave(&self, kernels: &[Kernel; 3]) -> Vec<[f64; 3]> {
        let round = |round| {
            let mut seconds = [0.0; 3];
            for index in (round..round + 3).map(|turn| turn % 3) {
                seconds[index] = self.time(&kernels[index]).as_secs_f64();
            }
            seconds
        };
        (0..ROUNDS).map(round).collect()
    }
}

fn check_old_values(operation: Operation, kernel: &Kernel) {
    let step = |(old, sum): (u32, u32), value| (operation.apply(old, value), sum.wrapping_add(old));
    let (_, sum) = (0..COUNT).map(operand).fold((INITIAL, 0), step);
    assert_eq!(kernel.run(&INITIAL.into(), COUNT), sum);
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn summarise(rounds: &[[f64; 3]], goal: f64) -> String {
    let nanoseconds = median(rounds.iter().map(|round| round[0])) * 1e9 / f64::from(COUNT);
    let [stock, clang] =
        [1, 2].map(|peer| median(rounds.iter().map(|round| round[peer] / round[0])));
    let verdict = if stock.min(clang) >= goal {
        "met"
    } else {
        "MISSED"
    };
    format!("{nanoseconds:.1} | {stock:.2} | {clang:.2} | {verdict}")
}

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .nresamples(2000)
        .warm_up_time(Duration::from_millis(30))
        .measurement_time(Duration::from_millis(200))
        .configure_from_args();
    let mut rows = Vec::new();
    for (name, operation, flags, goal) in CASES {
        let kernels = [
            Kernel::ours(operation, flags),
            Kernel::stock(operation),
            Kernel::clang(operation),
        ];
        for kernel in &kernels {
            check_old_values(operation, kernel);
        }
        for threads in [1, 2] {
            let workload = Workload::new(operation, threads);
            let mut group = criterion.benchmark_group(format!("{name}/threads={threads}"));
            group.sampling_mode(SamplingMode::Flat);
            group.throughput(Throughput::Elements((COUNT * threads).into()));
            for (compiler, kernel) in COMPILERS.into_iter().zip(&kernels) {
                group.bench_function(compiler, |bencher| {
                    bencher
                        .iter_custom(|batches| (0..batches).map(|_| workload.time(kernel)).sum());
                });
            }
            group.finish();
            let summary = summarise(&workload.interleave(&kernels), goal);
            rows.push(format!("| {name} | {threads} | {summary} |"));
        }
    }
    criterion.final_summary();
    println!("| Operation | Threads | Ours, ns | Stock ÷ ours | clang ÷ ours | Goal |");
    println!("|---|---|---|---|---|---|\n{}", rows.join("\n"));
}
